"""Brute-force scores of all items for a query, as a dict in the order that breaks ties."""

import math
from collections import Counter

from tests.trainer.support.embeddings import compute_reference_scores

OFFSET_RANGES = {
    "popularity": (0, 0),
    "next_item": (0, 1),
    "sequential_rules": (0, 5),
    "sequential_rules_both_ways": (-5, 5),
}


def weigh_known_items(query, known_items, decay):
    """Return (item, weight) for the known items of `query`. The weights are not normalized."""
    events = [
        event for event in zip(query.items, query.times, strict=True) if event[0] in known_items
    ]
    return [
        (item, decay ** len({later for _, later in events if later > time}))
        for item, time in events
    ]


def count_neighbours(rule, sessions, item):
    scores = Counter()
    if rule == "item_knn":
        counts = Counter(each for session in sessions for each in set(session))
        for session in filter(lambda session: item in session, sessions):
            scores.update({each: 1 / math.sqrt(counts[item] * counts[each]) for each in session})
        return scores
    min_offset, max_offset = OFFSET_RANGES[rule]
    for session in sessions:
        for i, first in enumerate(session):
            for j, neighbour in enumerate(session):
                if first == item and i != j and min_offset <= j - i <= max_offset:
                    scores[neighbour] += 1 / abs(j - i)
    return scores


def score_by_counting(sessions, scoring, query):
    rule, decay = scoring
    counts = Counter(item for session in sessions for item in session)
    weights = [
        (item, weight if rule == "item_knn" else weight / (counts[item] + 5))
        for item, weight in weigh_known_items(query, counts, decay)
    ]
    neighbours = [(count_neighbours(rule, sessions, item), weight) for item, weight in weights]
    return _average_scores([item for item, _ in counts.most_common()], neighbours)


def score_by_vectors(embeddings, scoring, query):
    name, popularity_weight, decay = scoring
    items = embeddings.items.tolist()

    def score_items(item):
        scores = compute_reference_scores(embeddings, name, popularity_weight, items.index(item))
        return dict(zip(items, scores, strict=True))

    weights = weigh_known_items(query, items, decay)
    return _average_scores(items, [(score_items(item), weight) for item, weight in weights])


def _average_scores(items, weighted_scores):
    total_weight = sum(weight for _, weight in weighted_scores)
    return {
        item: sum(scores[item] * weight for scores, weight in weighted_scores) / total_weight
        for item in items
        if weighted_scores
    }
