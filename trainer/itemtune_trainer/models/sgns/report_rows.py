"""The rows of the paper's Table 1, as rows of a study's report."""

from dataclasses import replace

from itemtune_trainer.models.family import RowSpec, SpaceView
from itemtune_trainer.models.sgns.parameters import DEFAULTS, META_MODELS, SgnsParameters


def build_paper_rows(
    space: SpaceView, defaults: SgnsParameters, has_side: bool
) -> dict[str, RowSpec]:
    alpha = DEFAULTS.ns_exponent
    has_alpha, varies_alpha = space.has_value("ns_exponent", alpha), space.is_varied("ns_exponent")
    rows = {
        "fixed_alpha": RowSpec(
            f"Optimised, α held at {alpha}",
            constraints={"model": ("sgns",), "ns_exponent": (alpha,)},
            unavailable_reason=None if has_alpha else f"The space does not have α = {alpha}.",
        ),
        "fully_optimised": RowSpec(
            "Fully optimised",
            partial_title="Optimised, any α",
            constraints={"model": ("sgns",)},
            is_same_as_best=list(space.get_values("model") or ()) == ["sgns"],
            unavailable_reason=None if varies_alpha else "The space holds α fixed.",
        ),
    }
    if has_side:
        has_meta_model = any(space.has_value("model", model) for model in META_MODELS)
        rows["meta_published"] = RowSpec(
            "Meta-Prod2vec, as published",
            parameters=replace(defaults, model="meta_interleaved", window=3, epochs=10),
        )
        rows["meta_optimised"] = RowSpec(
            "Meta-Prod2vec, optimised",
            constraints={"model": META_MODELS},
            unavailable_reason=None if has_meta_model else "The space has no Meta-Prod2vec model.",
        )
    return rows
