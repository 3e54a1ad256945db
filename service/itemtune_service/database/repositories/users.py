"""Users, their tokens and their logins."""

import time
from collections.abc import Sequence

from sqlalchemy import bindparam, delete, select

from itemtune_service.database.repositories.base import Repository
from itemtune_service.database.tables import Login, Token, User
from itemtune_service.errors import NotFoundError
from itemtune_service.schemas.responses import UserView

_SELECT_BY_TOKEN = select(User).join(Token).where(Token.digest == bindparam("digest"))
_SELECT_CORE_LIMITS = select(User.name, User.max_cores).where(User.max_cores.is_not(None))


class UserRepository(Repository):
    def find_user(self, name: str) -> User | None:
        return self._session.get(User, name)

    def get_user(self, name: str) -> User:
        if user := self.find_user(name):
            return user
        raise NotFoundError("user", name)

    def list_users(self) -> Sequence[User]:
        return self._session.scalars(select(User).order_by(User.name)).all()

    def has_users(self) -> bool:
        return self._session.scalar(select(User.name).limit(1)) is not None

    def get_core_limits(self) -> dict[str, int]:
        """Return `max_cores` by name, for the users who have one."""
        return self._fetch_mapping(_SELECT_CORE_LIMITS)

    def find_by_token(self, digest: str) -> UserView | None:
        row = self._execute_directly(_SELECT_BY_TOKEN, {"digest": digest}).first()
        return UserView.model_validate(row) if row else None

    def find_token(self, user_name: str, token_name: str) -> Token | None:
        return self._session.scalar(select(Token).filter_by(user=user_name, name=token_name))

    def list_tokens(self, user_name: str) -> Sequence[Token]:
        query = select(Token).filter_by(user=user_name).order_by(Token.name)
        return self._session.scalars(query).all()

    def has_administrator_token(self) -> bool:
        query = select(Token.name).join(User).where(User.role == "administrator")
        return self._session.scalar(query.limit(1)) is not None

    def find_by_login(self, digest: str, write_key_digest: str | None) -> UserView | None:
        """Return the user of an unexpired login. A `write_key_digest` must match too."""
        query = select(User).join(Token).join(Login)
        query = query.where(Login.digest == digest, Login.expires_at > time.time())
        if write_key_digest is not None:
            query = query.where(Login.write_key_digest == write_key_digest)
        row = self._execute_directly(query).first()
        return UserView.model_validate(row) if row else None

    def delete_login(self, digest: str) -> None:
        self._session.execute(delete(Login).filter_by(digest=digest))

    def delete_expired_logins(self) -> None:
        self._session.execute(delete(Login).where(Login.expires_at < time.time()))
