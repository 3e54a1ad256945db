from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.models.registry import get_family
from itemtune_workers.messages import StudyContext, TrialJob, TrialSpec
from itemtune_workers.tasks.dispatch import execute_job


def test_a_family_that_the_worker_lacks_is_a_clear_failure():
    context = StudyContext(
        study_id="study",
        store=None,
        dataset_storage_id="dataset",
        family="missing",
        protocol=Protocol(),
        has_provided_pairs=False,
        seed=0,
        max_checkpoint_bytes=0,
    )
    trial = TrialSpec.from_parameters(get_family().parameters_type(), seed=0)
    outcome = execute_job(TrialJob(context, trial))
    assert outcome.error.startswith("the model family 'missing' is not installed")
