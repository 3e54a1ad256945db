"""Cost models of imaginary datasets, for tests of the search and the budget policy."""

import numpy as np

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.data.corpus_summary import CorpusSummary, Histogram

DEFAULT_SPEC = StudySpec(dataset="any")


def build_cost_model(event_count=2_000_000):
    """Return the model of sessions of ten events over 100,000 items with Zipf's distribution."""
    counts = event_count / 12 / np.arange(1, 100_001)
    summary = CorpusSummary(
        item_counts=Histogram.from_values(counts.astype(np.int64)),
        side_counts=Histogram(),
        session_lengths=Histogram(means=[10], sizes=[event_count // 10]),
    )
    return CostModel.from_spec(DEFAULT_SPEC, summary, summary.session_count)
