"""Evaluate a stored or uploaded model on a dataset, alone or against another."""

from itemtune_trainer.data.dataset_files import load_corpus
from itemtune_trainer.model_evaluation.evaluation import evaluate_models, select_cases
from itemtune_trainer.model_evaluation.schemas import EvaluationSummary
from itemtune_trainer.model_evaluation.word2vec_files import load_any_model
from itemtune_workers.messages import EvaluateModelJob
from itemtune_workers.storage.keys import get_dataset_key


def evaluate_model(job: EvaluateModelJob) -> EvaluationSummary:
    model, *others = (
        load_any_model(job.store.fetch_entry(key) / name) for key, name in job.model_files
    )
    corpus = load_corpus(job.store.fetch_entry(get_dataset_key(job.dataset_storage_id)))
    cases = select_cases(corpus, model, job.options)
    return evaluate_models(model, next(iter(others), None), cases, job.options).summary
