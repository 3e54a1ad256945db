"""Train one model, and evaluate it under each of a trial's scorings."""

import time

from itemtune_trainer.evaluation.evaluator import Evaluator
from itemtune_trainer.evaluation.results import select_best
from itemtune_trainer.models.family import TrainingSettings
from itemtune_trainer.models.registry import get_family
from itemtune_workers.messages import TrialJob, TrialResult
from itemtune_workers.tasks.checkpoints import fit_with_checkpoints
from itemtune_workers.tasks.split_cache import get_split, get_training_corpus


def run_trial(job: TrialJob) -> TrialResult:
    context, trial = job.context, job.trial
    family = get_family(trial.family or context.family)
    split, corpus = get_split(context), get_training_corpus(context, trial.sample)
    settings = TrainingSettings(trial.seed, job.threads, split.protocol)
    start_seconds = time.process_time()
    if trial.resume_from is None:
        ranker = family.fit_model(corpus, trial.parameters, settings)
    else:
        ranker = fit_with_checkpoints(job, family, corpus, settings)
    training_seconds = time.process_time() - start_seconds

    evaluator = Evaluator(ranker, split, context.coverage_query_count)
    evaluations = evaluator.evaluate_validation(trial.scorings)
    if trial.is_final:
        # Only the winner's test results are read, but computing them now avoids retraining it.
        best_scoring = select_best(evaluations, context.protocol.objective)
        evaluations = evaluator.add_test_results(evaluations, coverage_scorings=[best_scoring])
    return TrialResult(evaluations, family.version, training_seconds)
