"""Train a model on all of a dataset, including the held-out events, and store it."""

import shutil

from itemtune_trainer.data.dataset_files import load_corpus
from itemtune_trainer.models.export.files import SAVED_MODEL, TOP_K
from itemtune_trainer.models.export.top_k_table import write_top_k
from itemtune_trainer.models.loading import load
from itemtune_trainer.models.manifest import Manifest
from itemtune_trainer.models.model import Model
from itemtune_workers.messages import AddTopKJob, TrainModelJob
from itemtune_workers.storage.keys import get_dataset_key, get_model_key, get_staged_model_key


def train_model(job: TrainModelJob) -> Manifest:
    corpus = load_corpus(job.store.fetch_entry(get_dataset_key(job.dataset_storage_id)))
    model = Model.from_training(corpus, job.recipe.build_manifest(job.import_options))
    get_key = get_staged_model_key if job.top_k else get_model_key
    with job.store.create_entry(get_key(job.storage_id)) as directory:
        model.save(directory / SAVED_MODEL, min_depth=job.top_k)
    return model.manifest


def add_top_k(job: AddTopKJob) -> Manifest:
    with job.store.create_entry(get_model_key(job.storage_id)) as directory:
        staged_directory = job.store.fetch_entry(get_staged_model_key(job.storage_id))
        model = load(shutil.copyfile(staged_directory / SAVED_MODEL, directory / SAVED_MODEL))
        write_top_k(model, directory / TOP_K, job.top_k, job.threads)
    return model.manifest
