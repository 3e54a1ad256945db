"""The models that the API process keeps in memory."""

from collections import OrderedDict
from dataclasses import dataclass, field
from threading import Lock
from typing import TYPE_CHECKING

from itemtune_trainer.models.export.files import SAVED_MODEL
from itemtune_workers.storage.keys import get_model_key
from itemtune_workers.storage.store import Store

if TYPE_CHECKING:
    from itemtune_trainer.models.model import Model


@dataclass
class _Entry:
    loading_lock: Lock = field(default_factory=Lock)
    model: Model | None = None
    file_bytes: int = 0


class ModelCache:
    """Loads each model once, and evicts the least recently used while they exceed `max_bytes`.

    A model counts as the size of its file. The latest one stays even if it alone is too large.
    """

    def __init__(self, store: Store, max_bytes: int) -> None:
        self._store = store
        self._max_bytes = max_bytes
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._entries_lock = Lock()

    def fetch_model(self, storage_id: str) -> Model:
        with self._entries_lock:
            entry = self._entries.setdefault(storage_id, _Entry())
            self._entries.move_to_end(storage_id)
        with entry.loading_lock:  # calls to other models do not wait
            if entry.model is None:
                entry.model, entry.file_bytes = self._load_model(storage_id)
                self._evict_models()
            return entry.model

    def discard_model(self, storage_id: str) -> None:
        with self._entries_lock:
            self._entries.pop(storage_id, None)

    def _load_model(self, storage_id: str) -> tuple[Model, int]:
        from itemtune_trainer.models.loading import load  # slow to import, and few calls need it

        path = self._store.fetch_entry(get_model_key(storage_id)) / SAVED_MODEL
        return load(path), path.stat().st_size

    def _evict_models(self) -> None:
        with self._entries_lock:
            total_bytes = sum(entry.file_bytes for entry in self._entries.values())
            # An entry that is still loading must stay, or the next call would load it again.
            loaded_ids = [id for id, entry in self._entries.items() if entry.file_bytes]
            for storage_id in loaded_ids[:-1]:
                if total_bytes > self._max_bytes:
                    total_bytes -= self._entries.pop(storage_id).file_bytes
