"""The permission checks for each role. Each `require_` function raises `ForbiddenError`."""

from itemtune_service.errors import ForbiddenError
from itemtune_service.schemas.responses import UserView


def require_member(caller: UserView) -> None:
    if caller.role == "viewer":
        raise ForbiddenError("A viewer can only read. Ask an administrator for the role member.")


def require_administrator(caller: UserView) -> None:
    if caller.role != "administrator":
        raise ForbiddenError("Only an administrator may do this.")


def require_user_or_administrator(caller: UserView, user_name: str) -> None:
    if caller.role != "administrator" and caller.name != user_name:
        raise ForbiddenError(f"Only {user_name} or an administrator may do this.")


def is_owner(caller: UserView, owner: str) -> bool:
    """Return whether `caller` passes `require_owner`."""
    try:
        require_owner(caller, owner)
    except ForbiddenError:
        return False
    return True


def require_owner(caller: UserView, owner: str) -> None:
    require_member(caller)
    require_user_or_administrator(caller, owner)
