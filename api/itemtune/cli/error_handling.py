"""Conversion of exceptions and signals to error messages and exit codes."""

import io
import signal
import sys
from enum import IntEnum
from http import HTTPStatus
from typing import Any, NoReturn

import click
from pydantic import ValidationError

from itemtune.cli.output.flags import render_with_flags
from itemtune.errors import FailedError, ServiceError
from itemtune.validation_errors import format_validation_error
from itemtune_trainer.errors import ItemtuneError


class ExitCode(IntEnum):
    FAILED = 1
    INVALID_INPUT = 2
    SERVICE_UNAVAILABLE = 3
    PERMISSION_DENIED = 4
    MODEL_IS_WORSE = 5
    INTERRUPTED = 130


class ErrorHandlingGroup(click.Group):
    """A command group that reports expected errors with a message instead of a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Item ids may contain characters that the output's encoding cannot represent.
            sys.stdout.reconfigure(errors="backslashreplace")
        # SIGTERM raises KeyboardInterrupt too, so that unwinding the stack stops child processes.
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, signal.default_int_handler)

        try:
            return super().invoke(ctx)
        except KeyboardInterrupt as interrupt:
            for note in getattr(interrupt, "__notes__", ()):
                click.echo(note, err=True)
            sys.exit(ExitCode.INTERRUPTED)
        except ValidationError as error:
            _exit_with_error(format_validation_error(error), ExitCode.INVALID_INPUT)
        except ItemtuneError as error:
            _exit_with_error(error.template, _get_exit_code(error))
        except BrokenPipeError:
            raise  # Click handles this without printing a message.
        except OSError as error:
            _exit_with_error(str(error), ExitCode.FAILED)


def _exit_with_error(message_template: str, exit_code: ExitCode) -> NoReturn:
    click.echo(f"Error: {render_with_flags(message_template)}", err=True)
    sys.exit(exit_code)


def _get_exit_code(error: ItemtuneError) -> ExitCode:
    match error:
        case FailedError():
            return ExitCode.FAILED
        case ServiceError(is_transient=True):
            return ExitCode.SERVICE_UNAVAILABLE
        case ServiceError(status=HTTPStatus.UNAUTHORIZED | HTTPStatus.FORBIDDEN):
            return ExitCode.PERMISSION_DENIED
        case _:
            return ExitCode.INVALID_INPUT
