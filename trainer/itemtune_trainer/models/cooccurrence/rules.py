"""The counting rules."""

from typing import Literal, NamedTuple


class Rule(NamedTuple):
    """The contribution of an item's occurrence to the scores of its neighbours."""

    max_distance_before: int = 0
    max_distance_after: int = 0
    distance_exponent: float = 1
    """A neighbour scores `1 / distance ** distance_exponent`."""
    unit: Literal["event", "session", "basket"] = "event"
    """A session or a basket of tied events counts each of its items once, also with itself."""
    weighting: Literal["none", "cosine", "inverse_length"] = "none"
    fill: Literal["popular", "recent"] = "popular"
    """The items that pad a top-K list with fewer than K neighbours."""


MAX_KNN_DISTANCE = 500
"""Items further apart in a session do not co-occur, so that its cost is linear in its length."""

RULES = {
    "popularity": Rule(),
    "recent_popularity": Rule(fill="recent"),
    "next_item": Rule(0, 1),
    "sequential_rules": Rule(0, 5),
    "sequential_rules_both_ways": Rule(5, 5),
    "item_knn": Rule(MAX_KNN_DISTANCE, MAX_KNN_DISTANCE, 0, "session", "cosine"),
}
