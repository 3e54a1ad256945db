"""The layout of the store. The keys of stored data must not change."""

import hashlib
import json

EVENTS_DIRECTORY = "events"
SIDE_DIRECTORY = "side"
"""The subdirectories of an upload."""
CHECKPOINTS_PREFIX = "trunks"


def get_upload_key(storage_id: str) -> str:
    return f"uploads/{storage_id}"


def get_dataset_key(storage_id: str) -> str:
    return f"datasets/{storage_id}"


def get_model_key(storage_id: str) -> str:
    return f"models/{storage_id}"


def get_staged_model_key(storage_id: str) -> str:
    """A trained model is kept here until its top-K table is ready."""
    return f"models/staged-{storage_id}"


def get_pairs_key(study_id: str) -> str:
    return f"pairs/{study_id}"


def get_checkpoints_key(study_id: str) -> str:
    return f"{CHECKPOINTS_PREFIX}/{study_id}"


def compute_digest(*values: object) -> str:
    """Return a short hash of JSON values, which is the same in every process."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]
