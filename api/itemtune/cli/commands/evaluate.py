"""The `evaluate` command, which is also the release gate."""

import sys
import warnings
from pathlib import Path
from typing import Any, cast, get_args

import click

from itemtune.cli import options
from itemtune.cli.error_handling import ExitCode
from itemtune.cli.model_references import fetch_model_paths
from itemtune.cli.output.console import print_result, print_status
from itemtune.cli.output.evaluations import format_evaluation
from itemtune.cli.output.flags import spell_as_flag
from itemtune.cli.study_spec import PROTOCOL_FLAG_NAMES, protocol_options
from itemtune.client.responses import EvaluationSummaryDict
from itemtune_trainer.errors import DataWarning
from itemtune_trainer.model_evaluation.schemas import EvaluationOptions
from itemtune_trainer.models.export.files import SAVED_MODEL, ModelFile

_SAMPLING_NAMES = ("sample_size", "seed")


@click.command("evaluate")
@click.argument("model_reference", metavar="MODEL")
@options.files_argument
@click.option("--against", metavar="MODEL", help="Another model, to compare with case by case.")
@click.option(
    "--fail-if-worse",
    is_flag=True,
    help="Exit with 5 if the interval of the objective's difference lies below zero.",
)
@protocol_options
@options.combine_options(
    *(options.build_field_option(EvaluationOptions, name) for name in _SAMPLING_NAMES)
)
@click.option("--no-inherit", is_flag=True, help="Ignore the model's import options.")
@options.json_option
@options.connection_options
@options.import_options
def evaluate_model(
    model_reference: str,
    files: tuple[Path, ...],
    against: str | None,
    fail_if_worse: bool,
    no_inherit: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Score MODEL on every step of every session in FILE, under the model's protocol.

    MODEL is an export, a saved model, a word2vec file, or a stored model's id or name. FILE is read
    with the model's import options, except its period and sample. Flags override both. With
    --split, the cases are the test cases that a study has.
    """
    from itemtune import evaluate
    from itemtune.data_sources import inherit_options
    from itemtune_trainer.model_evaluation.word2vec_files import load_any_model

    if fail_if_worse and not against:
        raise click.UsageError("--fail-if-worse needs --against, the model to compare with.")
    import_options = options.pop_import_options(flags)
    evaluation_options = options.pop_provided_flags(flags, *PROTOCOL_FLAG_NAMES, *_SAMPLING_NAMES)
    references = list(filter(None, (model_reference, against)))
    with fetch_model_paths(references, options.pop_connection_flags(flags)) as paths:
        model, *others = map(load_any_model, paths)
        for path in paths:
            _warn_about_vector_file(path)

    inherited = {} if no_inherit else inherit_options(files, model.manifest.import_options)
    if names := sorted(inherited.keys() - import_options.keys()):
        inherited_flags = " ".join(spell_as_flag(name, str(inherited[name])) for name in names)
        print_status(f"Import options from the model: {inherited_flags}")
    with warnings.catch_warnings(record=True, action="always", category=DataWarning) as notes:
        result = evaluate(
            model,
            list(files),
            against=next(iter(others), None),
            import_options=inherited | import_options,
            inherit=False,
            **evaluation_options,
        )
    for line in (line for note in notes for line in str(note.message).splitlines()):
        print_status(line)
    print_result(cast(EvaluationSummaryDict, result), format_evaluation, as_json=as_json)
    if fail_if_worse and result["is_worse"]:
        sys.exit(ExitCode.MODEL_IS_WORSE)


def _warn_about_vector_file(path: Path) -> None:
    is_in_export = path.name in get_args(ModelFile) and (path.parent / SAVED_MODEL).exists()
    if is_in_export and path.name != SAVED_MODEL:
        print_status(
            f"Note: {path.name} is ranked by cosine similarity, which may not be the export's "
            f"scoring. Pass {path.parent} to evaluate the export itself."
        )
