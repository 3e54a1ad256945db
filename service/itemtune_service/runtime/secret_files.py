"""Files that hold tokens. They are written atomically, and only their owner can read them."""

import secrets
from pathlib import Path

from itemtune_trainer.atomic_files import create_directories, write_atomically


def read_or_create_secret(path: Path) -> str:
    """Return the secret in `path`, generating it first if the file does not exist."""
    if not path.exists():
        write_secret(path, secrets.token_hex(32), overwrite=False)
    return path.read_text().strip()


def write_secret(path: Path, secret: str, *, overwrite: bool = True) -> None:
    """Write `secret` to `path`. Without `overwrite`, an existing file is kept."""
    create_directories(path.parent, mode=0o700)
    with write_atomically(path, overwrite=overwrite) as temporary_path:
        temporary_path.touch(mode=0o600)
        temporary_path.write_text(secret)
