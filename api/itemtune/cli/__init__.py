"""The command line.

To keep `itemtune --help` fast, slow imports (httpx, Rich, Arrow, Numba and the service) are inside
the functions that need them.
"""

import os

import click

from itemtune.cli.commands import (
    datasets,
    evaluate,
    inspect,
    models,
    paper,
    recommend,
    service,
    stored_models,
    studies,
    tune,
    users,
)
from itemtune.cli.error_handling import ErrorHandlingGroup

_COMMANDS = [
    datasets.datasets_group,
    evaluate.evaluate_model,
    inspect.inspect_files,
    models.export_model,
    models.train_model,
    paper.reproduce_paper,
    recommend.recommend_items,
    service.print_token,
    service.run_node,
    service.run_ray_command,
    service.run_service,
    stored_models.models_group,
    studies.studies_group,
    tune.tune_model,
    users.tokens_group,
    users.users_group,
]


@click.group(cls=ErrorHandlingGroup, commands=_COMMANDS)
@click.version_option(package_name="itemtune")
def main() -> None:
    """Find the word2vec parameters that make the best next-item recommender for your data."""
    # No command needs a parallel BLAS, whose threads spin on every core as NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
