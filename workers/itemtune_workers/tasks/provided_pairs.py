"""A study's provided validation and test pairs, which are stored once for all of its tasks."""

from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_workers.messages import StorePairsJob, StudyContext
from itemtune_workers.storage.keys import get_pairs_key

FILE_NAME = "protocol.json"


def store_pairs(job: StorePairsJob) -> None:
    with job.context.store.create_entry(get_pairs_key(job.context.study_id)) as directory:
        (directory / FILE_NAME).write_text(job.protocol.model_dump_json(), encoding="utf-8")


def load_protocol(context: StudyContext) -> Protocol:
    """Return the study's protocol, with its provided pairs if it has any."""
    if not context.has_provided_pairs:
        return context.protocol
    directory = context.store.fetch_entry(get_pairs_key(context.study_id))
    return Protocol.model_validate_json((directory / FILE_NAME).read_bytes())
