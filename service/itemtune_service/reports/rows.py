"""The rows of a study's report, and the source of each row's parameters."""

from collections.abc import Mapping

from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.models.family import RowSpec


def get_row_specs(spec: StudySpec, has_side: bool) -> dict[str, RowSpec]:
    """Return the rows that need training, in the report's order. The baselines follow them."""
    rows = {"best": RowSpec("Tuned")}
    if current := spec.current_parameters:
        rows["current"] = RowSpec("Current settings", current)
    rows["defaults"] = RowSpec("Out of the box", spec.defaults)
    # The default search spends its budget on the winner, unless it is to follow the paper.
    if spec.search.method != "auto" or spec.protocol.preset == "paper":
        rows |= spec.model_family.get_report_rows(spec.search_space, spec.defaults, has_side)
    return rows


def get_reranked_row_titles(spec: StudySpec) -> Mapping[str, str]:
    """Return the rows of the stage `reranking`. The first is the model, and the rest ablations."""
    family = spec.reranking_family
    return family.reranking.row_titles if family and family.reranking else {}
