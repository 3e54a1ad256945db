"""Users, their roles and their tokens."""

import hashlib
import secrets
from pathlib import Path

from itemtune_service.database.connection import Database
from itemtune_service.database.tables import Token, User
from itemtune_service.database.transaction import Transaction
from itemtune_service.errors import ConflictError, NotFoundError
from itemtune_service.resources.permissions import (
    require_administrator,
    require_user_or_administrator,
)
from itemtune_service.runtime.secret_files import read_or_create_secret, write_secret
from itemtune_service.schemas.requests import NewUser, TokenRequest, UserChange
from itemtune_service.schemas.responses import NewToken, TokenView, UserView

ADMINISTRATOR_NAME = "admin"
LOCAL_TOKEN_NAME = "local"


def hash_secret(secret: str) -> str:
    """Secrets are long and random, so a fast hash without salt is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Users:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create_first_administrator(self, token_path: Path) -> None:
        """Do nothing if there are users, so that a revoked token stays revoked."""
        with self._database.begin_write() as db:
            if not db.users.has_users():
                _register_local_token(db, read_or_create_secret(token_path))

    def reset_local_token(self, token_path: Path) -> None:
        """Replace the administrator's local token, for anyone who can open the database."""
        secret = secrets.token_hex(32)
        with self._database.begin_write() as db:
            _register_local_token(db, secret)
        write_secret(token_path, secret)

    def authenticate_token(self, token: str) -> UserView | None:
        with self._database.begin_read() as db:
            return db.users.find_by_token(hash_secret(token))

    def get_user(self, name: str) -> UserView:
        with self._database.begin_read() as db:
            return UserView.model_validate(db.users.get_user(name))

    def list_users(self) -> list[UserView]:
        with self._database.begin_read() as db:
            return [UserView.model_validate(user) for user in db.users.list_users()]

    def create_user(self, caller: UserView, request: NewUser) -> UserView:
        require_administrator(caller)
        with self._database.begin_write() as db:
            if db.users.find_user(request.name):
                raise ConflictError(f"There is already a user {request.name!r}.")
            user = User(**request.model_dump())
            db.add_row(user)
        return UserView.model_validate(user)

    def change_user(self, caller: UserView, name: str, change: UserChange) -> UserView:
        require_administrator(caller)
        with self._database.begin_write() as db:
            user = db.users.get_user(name)
            for field, value in change.model_dump(exclude_unset=True).items():
                setattr(user, field, value)
            _prevent_lockout(db)
        return UserView.model_validate(user)

    def list_tokens(self, caller: UserView, user_name: str) -> list[TokenView]:
        require_user_or_administrator(caller, user_name)
        with self._database.begin_read() as db:
            tokens = db.users.list_tokens(db.users.get_user(user_name).name)
            return [TokenView.model_validate(token) for token in tokens]

    def issue_token(self, caller: UserView, user_name: str, request: TokenRequest) -> NewToken:
        require_user_or_administrator(caller, user_name)
        secret = secrets.token_hex(32)
        with self._database.begin_write() as db:
            if db.users.find_token(db.users.get_user(user_name).name, request.name):
                raise ConflictError(f"{user_name} already has a token named {request.name!r}.")
            token = Token(digest=hash_secret(secret), user=user_name, name=request.name)
            db.add_row(token)
        return NewToken(**dict(TokenView.model_validate(token)), token=secret)

    def revoke_token(self, caller: UserView, user_name: str, token_name: str) -> None:
        require_user_or_administrator(caller, user_name)
        with self._database.release_disk_reserve(), self._database.begin_write() as db:
            token = db.users.find_token(user_name, token_name)
            if token is None:
                raise NotFoundError("token", token_name)
            db.delete_row(token)
            _prevent_lockout(db)


def _register_local_token(db: Transaction, secret: str) -> None:
    administrator = db.users.find_user(ADMINISTRATOR_NAME) or User(name=ADMINISTRATOR_NAME)
    administrator.role = "administrator"
    db.add_row(administrator)
    if previous_token := db.users.find_token(ADMINISTRATOR_NAME, LOCAL_TOKEN_NAME):
        db.delete_row(previous_token)
    db.add_row(Token(digest=hash_secret(secret), user=ADMINISTRATOR_NAME, name=LOCAL_TOKEN_NAME))


def _prevent_lockout(db: Transaction) -> None:
    if not db.users.has_administrator_token():
        raise ConflictError("That would leave no administrator with a token. Issue another first.")
