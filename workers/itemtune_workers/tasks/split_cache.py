"""A worker's cache of recent splits, so that a trial starts training immediately."""

from functools import lru_cache

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.dataset_files import load_corpus
from itemtune_trainer.evaluation.splits import Split, make_split, sample_sessions
from itemtune_workers.messages import StudyContext
from itemtune_workers.storage.keys import get_dataset_key
from itemtune_workers.tasks.provided_pairs import load_protocol


@lru_cache(maxsize=2)
def get_split(context: StudyContext) -> Split:
    protocol = load_protocol(context)
    corpus = load_corpus(context.store.fetch_entry(get_dataset_key(context.dataset_storage_id)))
    return make_split(corpus, protocol, context.seed)


@lru_cache(maxsize=2)
def get_training_corpus(context: StudyContext, sample: float) -> Corpus:
    """Return the fraction `sample` of the split's training sessions."""
    corpus = get_split(context).train
    return corpus if sample == 1 else sample_sessions(corpus, sample, context.seed)
