"""The errors with which the service rejects a request or ends a study."""

from itemtune_trainer.errors import ItemtuneError


class NotFoundError(ItemtuneError):
    def __init__(self, resource_type: str, id: str) -> None:
        super().__init__(f"There is no {resource_type} {id!r:.80}.")


class ConflictError(ItemtuneError):
    """The request is valid, but not in the resource's current state."""


class ForbiddenError(ItemtuneError):
    """The caller's role does not allow the request."""


class StudyError(ItemtuneError):
    """A study cannot continue."""
