"""The operator's settings. Each is read from the environment variable `ITEMTUNE_<NAME>`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ByteSize, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from itemtune_service.runtime.secret_files import read_or_create_secret, write_secret
from itemtune_trainer.errors import InputError
from itemtune_workers.ray_environment import build_ray_environment
from itemtune_workers.storage.s3_store import S3_SCHEME, S3Config, S3Store
from itemtune_workers.storage.store import DirectoryStore, Store

AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
GIB = 2**30


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        validate_default=True,
        env_prefix="ITEMTUNE_",
        env_ignore_empty=True,
        use_attribute_docstrings=True,
    )

    home: AbsolutePath = Path("~/.itemtune")
    """The directory for tokens, the cache and, by default, the database and the store."""
    host: str = "127.0.0.1"
    """The address that the API, or the dashboard of a cluster's head, listens on."""
    port: int = Field(8000, ge=0, le=65535)
    """The port to listen on; 0 takes a free one."""
    database_url: SecretStr | None = None
    """A SQLAlchemy URL; by default, SQLite in the home directory."""

    store: str | None = Field(None, pattern=r"^(/|s3://[^/])")
    """An absolute path, or `s3://bucket/prefix`; by default, a directory in the home directory."""
    s3_endpoint: str | None = Field(None, pattern=r"^https?://")
    """The URL of an S3 server other than Amazon's."""
    s3_region: str = "us-east-1"
    s3_access_key: SecretStr | None = None
    s3_secret_key: SecretStr | None = None
    s3_instance_credentials: bool = False
    """Use each machine's own credentials, which may be fetched from a metadata endpoint."""
    cache_bytes: ByteSize = ByteSize(20 * GIB)
    """The maximum size of each node's cache of an S3 store, unless more is in use."""
    model_cache_bytes: ByteSize = ByteSize(2 * GIB)
    """The total file size of the models that the API process keeps in memory."""
    trunk_bytes: ByteSize = ByteSize(8 * GIB)
    """The maximum size of the checkpoints in the store."""
    import_prefixes: str = ""
    """The comma-separated directories, or URLs with an S3 store, that users may import from."""

    ray_address: str | None = Field(None, pattern=r"^\S+:\d{1,5}$")
    """The host and port of a cluster's head; by default, Ray is embedded."""
    ray_token: SecretStr | None = None
    """The secret that a cluster's nodes share; by default, one kept in the home directory."""
    cores: int | None = Field(None, ge=1)
    """Cores for the embedded Ray, or for a worker; by default, all that the process may use."""
    workers_per_host: int | None = Field(None, ge=1)
    """How many workers divide this host's memory; by default, a worker offers all of it."""
    dashboard_port: int = Field(8265, ge=0, le=65535)
    """The port of Ray's dashboard; the embedded Ray takes a free one if it is in use."""
    dashboard_url: str | None = Field(None, pattern=r"^https?://")
    """The dashboard's public URL, if it is not the address that Ray reports."""
    worker_memory: ByteSize | None = None
    """The largest worker's memory, such as 64GiB; by default, that of the largest one present."""
    autoscale_cores: int = Field(1024, ge=0, le=100_000)
    """The maximum number of cores to request from Ray's autoscaler."""
    hung_after: float = Field(600, gt=0)
    """A task's timeout in seconds, or 20 times its predicted time if that is longer."""

    upload_bytes: ByteSize = ByteSize(8 * GIB)
    """The maximum size of an upload."""
    requests_per_minute: int = Field(30_000, ge=1)
    """The rate limit for each user, on each replica of the service."""
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    def dump_with_secrets(self) -> dict[str, Any]:
        """Return the settings as JSON values, including the secrets, for a child process."""
        secrets = {
            name: value.get_secret_value() for name, value in self if isinstance(value, SecretStr)
        }
        return self.model_dump(mode="json") | secrets

    @property
    def resolved_database_url(self) -> str:
        """`database_url`, or else the URL of the SQLite file in `home`."""
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.home / 'itemtune.db'}"

    @property
    def admin_token_file(self) -> Path:
        return self.home / "admin.token"

    @property
    def ray_token_file(self) -> Path:
        return self.home / "ray.token"

    def ensure_ray_token(self) -> str:
        """Return Ray's token, after ensuring that it is in `ray_token_file`."""
        if self.ray_token:
            write_secret(self.ray_token_file, self.ray_token.get_secret_value())
        elif self.ray_address:
            raise InputError("Set ITEMTUNE_RAY_TOKEN to the same long secret on every node.")
        return read_or_create_secret(self.ray_token_file)

    def build_ray_environment(self) -> dict[str, str]:
        """Return the environment variables for a process that uses Ray."""
        self.ensure_ray_token()
        return build_ray_environment(
            self.home / "ray", token_file=self.ray_token_file, loopback=not self.ray_address
        )

    def open_store(self) -> Store:
        """Return the configured store, or raise `InputError` if its settings are incomplete."""
        if self.store and self.store.startswith(S3_SCHEME):
            config = S3Config(self.s3_endpoint, self.s3_region, self._get_s3_credentials())
            return S3Store(self.store.rstrip("/"), config, self.home / "cache", self.cache_bytes)
        if self.ray_address and not self.store:
            raise InputError("Set ITEMTUNE_STORE to an S3 URL or a directory that all nodes share.")
        return DirectoryStore(Path(self.store or self.home / "store"))

    def _get_s3_credentials(self) -> tuple[str, str] | None:
        if self.s3_access_key and self.s3_secret_key:
            return self.s3_access_key.get_secret_value(), self.s3_secret_key.get_secret_value()
        if not self.s3_instance_credentials:
            raise InputError(
                "An S3 store needs ITEMTUNE_S3_ACCESS_KEY and ITEMTUNE_S3_SECRET_KEY, "
                "or ITEMTUNE_S3_INSTANCE_CREDENTIALS=true."
            )
        return None
