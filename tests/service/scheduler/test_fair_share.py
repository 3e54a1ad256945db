from itemtune_workers.messages import Failure

HUGE_GRID = {
    "window": list(range(1, 121)),
    "negatives": list(range(1, 81)),
    "min_count": list(range(1, 31)),
    "epochs": 1,
}
SLOW_GRID = {"window": list(range(1, 10)), "epochs": 10_000, "dim": 2048}


def test_another_user_gets_the_first_core_that_a_huge_grid_frees(harness):
    huge_id = harness.start_study(space=HUGE_GRID, priority=1000)
    assert harness.get_study(huge_id)["estimate"]["points"] == 288_000
    small_id = harness.create_study(client=harness.other, priority=-1000)
    harness.finish_task(outcome=Failure("Any outcome frees the core."))
    for _ in range(3):
        assert harness.list_running_study_ids() == [huge_id, small_id]
        harness.finish_task(harness.cluster.running_tasks[-1])


def test_users_alternate_on_one_core_however_many_studies_they_have(harness):
    harness.restart_scheduler(cores=1)
    own_ids = [harness.create_study() for _ in range(3)]
    other_id = harness.create_study(client=harness.other)
    harness.run_round()
    scheduled_ids = []
    for _ in range(6):
        scheduled_ids += harness.list_running_study_ids()
        harness.finish_task()
    assert scheduled_ids == [own_ids[0], other_id, own_ids[1], other_id, own_ids[2], other_id]


def test_priority_orders_one_users_studies(harness):
    harness.start_study(points=9)
    high_priority_id = harness.create_study(points=9, priority=1)
    for _ in range(4):
        harness.finish_task()
    assert harness.list_running_study_ids() == [high_priority_id, high_priority_id]


def test_core_limits_bound_the_held_cores_and_the_autoscalers_demand(harness):
    harness.restart_scheduler(cores=8)
    harness.admin.patch("/users/other", json={"max_cores": 3})
    own_id = harness.start_study(space=SLOW_GRID, max_cores=2)
    other_id = harness.start_study(client=harness.other, space=SLOW_GRID)
    assert [harness.list_running_study_ids().count(id) for id in (own_id, other_id)] == [2, 3]
    assert harness.cluster.core_demand == 5
    harness.admin.patch("/users/other", json={"max_cores": None})
    harness.run_round()
    assert harness.list_running_study_ids().count(other_id) == 6
    assert harness.cluster.core_demand == 11


def test_a_short_study_asks_the_autoscaler_for_no_more_cores_than_it_can_use(harness):
    harness.start_study(space=None, search={"cpu_seconds": 5})
    assert harness.cluster.core_demand == 1


def test_threads_stay_within_a_studys_core_limit(harness):
    harness.restart_scheduler(cores=8)
    harness.cluster.max_node_cores = 8
    harness.start_study(threads=8, max_cores=3)
    assert [(task.cores, task.job.threads) for task in harness.cluster.running_tasks] == [(3, 3)]
