"""Expiring browser logins, each created from an API token.

Browsers send a cookie to every port of a host, so the cookie's secret only allows reading. A
write also needs the login's write key, which the browser keeps in origin-scoped storage.
"""

import secrets
import time

from itemtune_service.database.connection import Database
from itemtune_service.database.tables import Login
from itemtune_service.resources.users import hash_secret
from itemtune_service.schemas.responses import UserView

LOGIN_SECONDS = 12 * 3600


class Logins:
    def __init__(self, database: Database) -> None:
        self._database = database

    def sign_in(self, token: str, write_key: str) -> str | None:
        """Create a login and return its secret, or return None if `token` is not valid.

        With an empty `write_key`, the login can only read.
        """
        token_digest, secret = hash_secret(token), secrets.token_hex(32)
        with self._database.begin_read() as db:  # so that a wrong token never takes the write lock
            if db.users.find_by_token(token_digest) is None:
                return None
        # On a full disk, users must be able to sign in and delete something.
        with self._database.release_disk_reserve(), self._database.begin_write() as db:
            if db.users.find_by_token(token_digest) is None:
                return None
            db.users.delete_expired_logins()
            login = Login(
                digest=hash_secret(secret),
                token=token_digest,
                write_key_digest=hash_secret(write_key) if write_key else None,
                expires_at=time.time() + LOGIN_SECONDS,
            )
            db.add_row(login)
        return secret

    def authenticate_login(self, secret: str, write_key: str | None = None) -> UserView | None:
        """Return the user of an unexpired login. Unless `write_key` is None, it must match too."""
        write_key_digest = None if write_key is None else hash_secret(write_key)
        with self._database.begin_read() as db:
            return db.users.find_by_login(hash_secret(secret), write_key_digest)

    def sign_out(self, secret: str) -> None:
        with self._database.release_disk_reserve(), self._database.begin_write() as db:
            db.users.delete_login(hash_secret(secret))
