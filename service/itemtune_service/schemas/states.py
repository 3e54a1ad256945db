"""The states of stored resources, and the transitions of a study."""

from typing import Literal

from itemtune_service.errors import ConflictError

Role = Literal["administrator", "member", "viewer"]
DatasetState = Literal["importing", "ready", "failed", "deleted"]
ModelState = Literal["training", "ready", "failed"]
EvaluationState = Literal["running", "completed", "failed"]
TrialState = Literal["queued", "running", "completed", "failed", "cancelled"]
AttemptState = Literal["running", "completed", "failed", "lost", "interrupted"]
StudyState = Literal["queued", "running", "paused", "completed", "cancelled", "failed"]
StudyEvent = Literal["start", "pause", "resume", "reopen", "complete", "fail", "cancel"]
Stage = Literal["split", "search", "retraining", "reranking", "done"]

UNFINISHED_STATES: tuple[StudyState, ...] = ("queued", "running", "paused")
USABLE_DATASET_STATES: tuple[DatasetState, ...] = ("importing", "ready")

STUDY_TRANSITIONS: dict[StudyEvent, dict[StudyState, StudyState]] = {
    "start": {"queued": "running"},
    "pause": {"queued": "paused", "running": "paused", "paused": "paused"},
    "resume": {"queued": "queued", "running": "running", "paused": "queued"},
    "reopen": {
        "completed": "queued",
        "failed": "queued",
        **{state: state for state in UNFINISHED_STATES},
    },
    "complete": {"queued": "completed", "running": "completed"},
    "fail": {"queued": "failed", "running": "failed", "paused": "failed"},
    "cancel": dict.fromkeys((*UNFINISHED_STATES, "cancelled"), "cancelled"),
}
"""For each event, the state that it leads to from each state that allows it."""

NEXT_STAGE: dict[Stage, Stage] = {
    "split": "search",
    "search": "retraining",
    "retraining": "reranking",
    "reranking": "done",
}
"""The order of an unfinished study's stages. Reopening a study returns it to the search."""


def get_next_state(state: StudyState, event: StudyEvent) -> StudyState:
    """Return the state of a study after `event`, or raise `ConflictError` if it is not allowed."""
    if state not in STUDY_TRANSITIONS[event]:
        raise ConflictError(f"The study is already {state}.")
    return STUDY_TRANSITIONS[event][state]
