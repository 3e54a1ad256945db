"""How often the 95% intervals cover the truth, in a seeded simulation on real sessions.

The population is every session that a split can hold out, scored by two fixed models. A draw
samples as many sessions as the split tests on, with replacement, and then up to 10,000 pairs.
"""

import argparse
from pathlib import Path
from typing import get_args

import numpy as np

import itemtune
from benchmarks.support.word2vec import print_header, print_row
from itemtune_trainer.data.arrays import concatenate_ranges
from itemtune_trainer.evaluation.intervals import estimate_difference, estimate_mean
from itemtune_trainer.evaluation.protocol import MAX_PAIRS, Protocol
from itemtune_trainer.protocol_choices import SplitName


def score_population(data: Path, split_name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the hits of two models on all held-out pairs, and each pair's session, sorted."""
    split = itemtune.split(data, split=split_name, validation_size=MAX_PAIRS, test_size=MAX_PAIRS)
    counting = itemtune.fit(split.train, family="cooccurrence", rule="sequential_rules_both_ways")
    embedding = itemtune.fit(split.train, epochs=10)
    hits, sessions = [], []
    for cases in (split.validation, split.test):
        result = itemtune.evaluate(counting, cases, against=embedding)
        hits.append(np.stack([result.ranks, result.against_ranks]) > 0)
        # Under a split by time, a session's validation and test pairs are separate draws.
        sessions.append(2 * cases.pairs.locate_targets(cases.corpus)[0] + len(sessions))
    order = np.argsort(np.concatenate(sessions))
    return np.hstack(hits)[:, order].astype(float), np.concatenate(sessions)[order]


def measure_coverage(hits: np.ndarray, sessions: np.ndarray, draw_count: int) -> np.ndarray:
    """Return the coverage of a mean and of a difference, by session and then by pair."""
    _, starts, lengths = np.unique(sessions, return_index=True, return_counts=True)
    truths = hits[0].mean(), (hits[0] - hits[1]).mean()
    rng, is_covered = np.random.default_rng(0), []
    for _ in range(draw_count):
        drawn = rng.integers(len(starts), size=len(starts) // 2)
        positions = concatenate_ranges(starts[drawn], starts[drawn] + lengths[drawn])
        sample = rng.permutation(len(positions))[: Protocol().test_size]
        first, second = hits[:, None, positions[sample]]
        for units in (np.arange(len(drawn)).repeat(lengths[drawn])[sample], None):
            measures = estimate_mean(first, units), estimate_difference(first, second, units)
            for measure, truth in zip(measures, truths, strict=True):
                is_covered.append(measure.interval[0] <= truth <= measure.interval[1])
    return np.reshape(is_covered, (draw_count, -1)).mean(axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--draws", type=int, default=2000)
    arguments = parser.parse_args()
    print_header("data", "split", "mean", "difference", "mean, by pair", "difference, by pair")
    for path in arguments.files:
        has_dates = itemtune.split(path).test.corpus.has_dates
        for split_name in get_args(SplitName):
            if has_dates or split_name != "time":
                coverage = measure_coverage(*score_population(path, split_name), arguments.draws)
                print_row(path.name, split_name, *(f"{each:.1%}" for each in coverage))


if __name__ == "__main__":
    main()
