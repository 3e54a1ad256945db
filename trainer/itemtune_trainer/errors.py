"""The user-facing errors. Each message names the cause and the remedy."""

from itemtune_trainer.option_references import find_option_names, render_template, spell_as_keyword


class ItemtuneError(Exception):
    """The base of every error whose message is written for users."""

    @property
    def template(self) -> str:
        """The message with its option references unrendered. Use it to wrap or forward an error."""
        return super().__str__()

    @property
    def options(self) -> list[str]:
        """The names of the import options that the message refers to."""
        return find_option_names(self.template)

    def __str__(self) -> str:
        return render_template(self.template, spell_as_keyword)


class InputError(ItemtuneError, ValueError):
    """The data or the settings cannot be used as given."""


class FieldError(InputError):
    """One field of a request is invalid."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field = field
        self.reason = reason


class UnknownItemError(InputError):
    """The model knows none of a query's items."""


class DivergedError(ItemtuneError, ArithmeticError):
    """The training diverged: its weights overflowed, or its loss is too high."""


class DataWarning(UserWarning):
    """The importer chose a column, dropped rows or has a note about the data."""
