"""itemtune tunes word2vec recommenders.

`fit`, `split` and `evaluate` run in the calling process, and `Client` sends requests to a service.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from itemtune.errors import FailedError, ServiceError
from itemtune_trainer.errors import (
    DataWarning,
    DivergedError,
    InputError,
    ItemtuneError,
    UnknownItemError,
)

if TYPE_CHECKING:
    from itemtune.client.api_client import Client
    from itemtune.evaluation import evaluate, split
    from itemtune.training import fit
    from itemtune_trainer.models.loading import load
    from itemtune_trainer.models.model import Model

__all__ = [
    "Client",
    "DataWarning",
    "DivergedError",
    "FailedError",
    "InputError",
    "ItemtuneError",
    "Model",
    "ServiceError",
    "UnknownItemError",
    "evaluate",
    "fit",
    "load",
    "split",
]

# These are imported on first access, because every command imports this package at startup.
_LAZY_ATTRIBUTE_MODULES = {
    "Client": "itemtune.client.api_client",
    "Model": "itemtune_trainer.models.model",
    "evaluate": "itemtune.evaluation",
    "fit": "itemtune.training",
    "load": "itemtune_trainer.models.loading",
    "split": "itemtune.evaluation",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_ATTRIBUTE_MODULES:
        raise AttributeError(f"module 'itemtune' has no attribute {name!r}")
    return getattr(import_module(_LAZY_ATTRIBUTE_MODULES[name]), name)
