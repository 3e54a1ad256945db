"""Validation of a spec at submission: its dataset, budget, warm start and provided pairs.

They are not part of `StudySpec`'s own validation, which a stored study must always pass.
"""

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.budget.estimates import estimate_min_cpu_seconds
from itemtune_service.database.tables import Dataset
from itemtune_service.database.transaction import Transaction
from itemtune_service.reports.rows import get_row_specs
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.errors import FieldError, InputError
from itemtune_trainer.evaluation.leakage import check_validation_test_overlap
from itemtune_trainer.option_references import reference_option


def check_provided_pairs(spec: StudySpec) -> None:
    try:
        check_validation_test_overlap(spec.protocol)
    except InputError as error:
        raise FieldError("protocol.test", error.template) from None


def get_usable_dataset(db: Transaction, spec: StudySpec) -> Dataset:
    """Return the spec's dataset, which is ready or being imported."""
    dataset = db.datasets.find_dataset(spec.dataset)
    if dataset is None or dataset.state == "deleted":
        raise FieldError("dataset", f"there is no dataset {spec.dataset!r}")
    if dataset.state == "failed":
        raise FieldError("dataset", f"its import failed: {dataset.error_template}")
    return dataset


def check_warm_start(db: Transaction, spec: StudySpec) -> None:
    if not (earlier_id := spec.search.start_from):
        return
    earlier_study = db.studies.find_study(earlier_id)
    if earlier_study is None:
        raise FieldError("search.start_from", f"there is no study {earlier_id!r}")
    if (family := earlier_study.spec.family) != spec.family:
        raise FieldError("search.start_from", f"that study's family is {family}, not {spec.family}")


def check_budget_suffices(spec: StudySpec, cost_model: CostModel, has_side: bool) -> None:
    """Reject a CPU budget that even the smallest study would exceed."""
    if not spec.search.cpu_seconds:
        return
    row_specs = get_row_specs(spec, has_side).values()
    fixed_points = {row_spec.parameters for row_spec in row_specs if row_spec.parameters}
    min_seconds = estimate_min_cpu_seconds(spec, cost_model, fixed_points)
    if spec.search.cpu_seconds < min_seconds:
        raise FieldError(
            "search.cpu_seconds",
            f"this dataset needs a budget of at least {min_seconds:g}, for the split, the "
            "baselines, one trial and the report's final trials",
        )


def check_dataset_supports(spec: StudySpec, dataset: Dataset) -> None:
    """Reject a spec that needs dates or side information which its imported dataset lacks."""
    assert dataset.profile, "The dataset is ready."
    if spec.protocol.split == "time" and not dataset.profile.has_dates:
        options = f"{reference_option('time')} or {reference_option('time_unit')}"
        raise FieldError("protocol.split", f"the dataset has no dates; import it with {options}")
    if dataset.has_side:
        return
    current = spec.current_parameters
    for name, declaration in spec.defaults.get_declarations().items():
        for choice in declaration.choices_needing_side:
            reason = f'"{choice}" needs a dataset imported with {reference_option("side")}'
            if spec.search_space.has_value(name, choice):
                raise FieldError(f"space.{name}", reason)
            if current and current[name] == choice:
                raise FieldError(f"current.{name}", reason)
