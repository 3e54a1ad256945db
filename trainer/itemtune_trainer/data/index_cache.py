"""The lookup structures that a model derives from its data on first use."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any, Self, cast


class IndexCache:
    """Builds each index once, however many threads ask for it. A pickled copy is empty.

    With `functools.cached_property`, concurrent first calls would each build an index of their own.
    """

    def __init__(self) -> None:
        self._indexes: dict[Hashable, Any] = {}
        self._lock = RLock()  # one index may be built from another

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()

    def get_or_build[Index](self, key: Hashable, build_index: Callable[[], Index]) -> Index:
        if key not in self._indexes:
            with self._lock:
                if key not in self._indexes:
                    self._indexes[key] = build_index()
        return cast(Index, self._indexes[key])
