"""The results of a model's `recommend`."""

from itertools import islice, starmap
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import to_arrow
from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.ranking.ranker import TopK


class Recommendation(NamedTuple):
    id: str
    score: float
    label: str | None

    @property
    def is_fallback(self) -> bool:
        """Whether this is a popular item, listed because the model knows no item of the query."""
        return False


class FallbackRecommendation(Recommendation):
    __slots__ = ()

    @property
    def is_fallback(self) -> bool:
        return True


class RecommendationList(list[Recommendation]):
    """The answer to one query, best item first."""

    is_fallback = False


class FallbackList(RecommendationList):
    is_fallback = True


def build_recommendation_lists(
    catalogue: pa.Table, lists: TopK, is_fallback: NDArray[np.bool_]
) -> list[RecommendationList]:
    """Return each of `lists`, whose items are rows of `catalogue`, with its ids and labels."""
    is_listed = lists.items != NO_ITEM
    rows = to_arrow(lists.items[is_listed])
    ids, labels = (catalogue[name].take(rows).to_pylist() for name in ("id", "label"))
    fields = zip(ids, lists.scores[is_listed].tolist(), labels, strict=True)
    return [
        FallbackList(starmap(FallbackRecommendation, islice(fields, length)))
        if is_fallback_list
        else RecommendationList(starmap(Recommendation, islice(fields, length)))
        for length, is_fallback_list in zip(is_listed.sum(axis=1), is_fallback, strict=True)
    ]
