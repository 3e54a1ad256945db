"""The client's methods for users and their tokens."""

from typing import Any, cast

from itemtune.client.http_client import HttpClient
from itemtune.client.request_building import build_path
from itemtune.client.responses import NewTokenDict, TokenDict, UserDict


class UserClient(HttpClient):
    """A part of `Client`. Administrators manage users, and everyone their own tokens."""

    def current_user(self) -> UserDict:
        """Return the user whose token this client has."""
        return cast(UserDict, self.call("GET", "/me"))

    def users(self) -> list[UserDict]:
        """Return all users."""
        return cast(list[UserDict], self.call("GET", "/users"))

    def create_user(
        self, name: str, role: str = "member", max_cores: int | None = None
    ) -> UserDict:
        """Create a user with the role `viewer`, `member` or `administrator`, and no token."""
        body = {"name": name, "role": role, "max_cores": max_cores}
        return cast(UserDict, self.call("POST", "/users", json=body))

    def change_user(self, name: str, **changes: Any) -> UserDict:
        """Update a user's `role` or `max_cores`, where None removes the limit."""
        return cast(UserDict, self.call("PATCH", build_path("users", name), json=changes))

    def tokens(self, user: str) -> list[TokenDict]:
        """Return the tokens of `user`, without their secrets."""
        return cast(list[TokenDict], self.call("GET", build_path("users", user, "tokens")))

    def issue_token(self, user: str, name: str) -> NewTokenDict:
        """Create a token for `user`. Only this response has its secret."""
        path = build_path("users", user, "tokens")
        return cast(NewTokenDict, self.call("POST", path, json={"name": name}))

    def revoke_token(self, user: str, name: str) -> None:
        """Delete a token of `user`, and end the logins that it opened."""
        self.call("DELETE", build_path("users", user, "tokens", name))
