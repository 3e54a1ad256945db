"""The errors that the client raises."""

from http import HTTPStatus

from itemtune_trainer.errors import ItemtuneError


class ServiceError(ItemtuneError):
    """The service rejected a request, or could not be reached.

    Attributes:
        status: The HTTP status code, or None if there was no response.
        problem_type: The `type` of the response's problem details, if it has them.
    """

    def __init__(
        self, message: str, status: int | None = None, problem_type: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.problem_type = problem_type

    @property
    def is_transient(self) -> bool:
        """Whether a retry of the same request may succeed."""
        return (
            self.status is None
            or self.status == HTTPStatus.TOO_MANY_REQUESTS
            or self.status >= HTTPStatus.INTERNAL_SERVER_ERROR
        )


class FailedError(ItemtuneError):
    """An import, a study or a training failed or was cancelled."""
