import math
from dataclasses import replace

import pytest

from itemtune_service.budget.rungs import Rungs
from itemtune_trainer.models.sgns.parameters import DEFAULTS
from tests.support.cost_models import DEFAULT_SPEC, build_cost_model


def build_rungs(cost_model):
    space, support = DEFAULT_SPEC.search_space, DEFAULT_SPEC.halving
    return Rungs.from_budget(1000, math.inf, space, support, cost_model)


def test_a_rung_is_equal_time_not_equal_epochs():
    cost_model = build_cost_model()
    rungs = build_rungs(cost_model)
    cheap, expensive = replace(DEFAULTS, subsample=1e-5, window=1), replace(DEFAULTS, window=15)
    epochs = {point: rungs.get_fidelities(point)[1].resource for point in (cheap, expensive)}
    assert epochs[cheap] > 2 * epochs[expensive]
    for point in (cheap, expensive):
        seconds = cost_model.estimate_training_seconds(replace(point, epochs=epochs[point]))
        assert seconds == pytest.approx(rungs.seconds[1], rel=0.2)


def test_only_large_data_is_searched_on_samples():
    assert build_rungs(build_cost_model()).samples == (1, 1, 1)
    first, second, third = build_rungs(build_cost_model(500_000_000)).samples
    assert 0 < first < second < third < 1
