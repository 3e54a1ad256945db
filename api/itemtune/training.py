"""Training one model in this process, with no service and no Ray."""

import os
from typing import Any

from itemtune.data_sources import TrainingSessions, load_corpus
from itemtune.validation_errors import validate_options
from itemtune_trainer.data.ties import detect_tie_rule
from itemtune_trainer.errors import InputError
from itemtune_trainer.models.manifest import DEFAULT_FAMILY, ModelProtocol
from itemtune_trainer.models.model import Model
from itemtune_trainer.models.parameters import Value
from itemtune_trainer.models.recipe import ModelRecipe
from itemtune_trainer.models.registry import get_family
from itemtune_trainer.protocol_choices import Exclusion, QueryKind, TieRule


def fit(
    sessions: Any,
    *,
    seed: int = 1,
    threads: int = 1,
    side: str | os.PathLike[str] | None = None,
    import_options: dict[str, Any] | None = None,
    family: str = DEFAULT_FAMILY,
    query: QueryKind | None = None,
    exclude: Exclusion | None = None,
    ties: TieRule | None = None,
    **parameters: Value,
) -> Model:
    """Train a model, by default skip-gram with negative sampling, and return it.

    Args:
        sessions: An iterable of lists of ids; a source that the importer reads: a path, a pandas
            or Polars frame, or an Arrow table; or the `train` of a split, with its protocol.
        seed: The random seed. With one thread, a seed always gives the same vectors.
        threads: The number of training threads.
        side: The path of a table of items and their side information.
        import_options: The importer's options, by name.
        family: The kind of model, such as `hybrid`.
        query: The queries that the model is for, as in a study's protocol.
        exclude: What the model never recommends, as in a study's protocol.
        ties: Whether events that share a time keep their order. By default, the data decides.
        **parameters: The model's parameters, such as `window` and `epochs`.

    Raises:
        InputError: The data, an option or a parameter is invalid.

    Warns:
        DataWarning: The importer selected a column or dropped rows.
    """
    params = get_family(family).parameters_type.from_dict(parameters).to_dict()
    arguments = {"query": query, "exclude": exclude, "ties": ties}
    protocol = {name: value for name, value in arguments.items() if value is not None}
    validate_options(ModelProtocol, protocol)
    is_split = isinstance(sessions, TrainingSessions) and not (side or import_options)
    if is_split:
        corpus, recorded_options = sessions.corpus, sessions.import_options
        protocol = sessions.protocol.model_dump(include=set(ModelProtocol.model_fields)) | protocol
    else:
        corpus, recorded_options = load_corpus(sessions, side, import_options or {})
        protocol.setdefault("ties", detect_tie_rule(corpus))
    recipe = ModelRecipe.model_validate(
        protocol | {"family": family, "params": params, "seed": seed}
    )

    def train_model(recipe: ModelRecipe) -> Model:
        manifest = recipe.build_manifest(recorded_options)
        return Model.from_training(corpus, manifest, threads, is_split=is_split)

    try:
        return train_model(recipe)
    except InputError:
        if "subsample" in parameters or "subsample" not in params:
            raise
    # In a few sessions every item is frequent, so the default subsampling can discard all pairs.
    return train_model(recipe.model_copy(update={"params": {**params, "subsample": 0.0}}))
