"""The command line's handling of specific model parameters."""

from collections.abc import Mapping

import click

from itemtune.cli.options import Decorator, combine_options
from itemtune.cli.output.flags import format_flag_name
from itemtune.client.responses import ParameterValue
from itemtune_trainer.models.sgns.parameters import DEFAULTS, META_MODELS

_ALWAYS_PRINTED_NAMES = {"window", "epochs", "subsample", "ns_exponent"}
"""These are the four parameters that the paper tunes."""


def format_parameters(params: Mapping[str, ParameterValue]) -> str:
    """Format `params` as `name=value` pairs, omitting minor parameters that have their default.

    A parameter with no known default, such as one of another model family, is always included.
    """
    defaults = DEFAULTS.to_dict()
    return ", ".join(
        f"{name}={value}"
        for name, value in params.items()
        if name in _ALWAYS_PRINTED_NAMES or name not in defaults or value != defaults[name]
    )


def needs_side_information(params: Mapping[str, ParameterValue]) -> bool:
    """Return whether `params` select a variant of Meta-Prod2vec."""
    return params.get("model") in META_MODELS


def _build_parameter_option(name: str) -> Decorator:
    declaration = DEFAULTS.get_declaration(name)

    def parse_value(text: str) -> float | str:
        return text if text in declaration.choices else float(text)

    return click.option(
        format_flag_name(name), type=parse_value, metavar="VALUE", help=declaration.help
    )


parameter_options = combine_options(*map(_build_parameter_option, DEFAULTS.get_declarations()))
