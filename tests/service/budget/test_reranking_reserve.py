from itemtune_service.budget.cost_model import CostModel
from itemtune_service.budget.reranking import RerankingReserve
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.data.corpus_summary import CorpusSummary, Histogram

SUMMARY = CorpusSummary(
    item_counts=Histogram(means=[20], sizes=[40_000]),
    side_counts=Histogram(),
    session_lengths=Histogram(means=[5], sizes=[160_000]),
)


def create_reserve(total_seconds, blocked_cores=1):
    spec = StudySpec(dataset="any", search={"cpu_seconds": total_seconds})
    cost_model = CostModel.from_spec(spec, SUMMARY, SUMMARY.session_count)
    return RerankingReserve.from_budget(spec, cost_model, total_seconds, blocked_cores)


def test_the_reserve_pays_for_the_plan_on_a_large_winner():
    reserve = create_reserve(90)
    winner = reserve.spec.defaults.with_values({"dim": 512})
    plan = reserve.select_trials(winner, 1, reserve.estimate_seconds([winner]) + 1e-9, ())
    assert plan == reserve.select_trials(winner, 1, 1e9, ())
    assert list(plan) == ["hybrid", "hybrid_without_embeddings"]


def test_under_a_wall_clock_limit_one_trial_must_fit_the_time_left():
    wall_seconds, core_count = 30, 8
    reserve = create_reserve(wall_seconds * core_count, core_count)
    plan = reserve.select_trials(reserve.spec.defaults, 1, 1e9, ())
    seconds = reserve.cost_model.estimate_trial_seconds(plan["hybrid"])
    assert seconds < wall_seconds / 2
    assert reserve.estimate_seconds([reserve.spec.defaults]) >= 0.99 * core_count * seconds


def test_a_completed_plan_is_kept_when_the_budget_is_lowered():
    winner = StudySpec(dataset="any").defaults
    plan = create_reserve(1000).select_trials(winner, 1, 1000, ())
    digests = {trial.digest for trial in plan.values()}
    assert create_reserve(1).select_trials(winner, 1, -50, digests) == plan
