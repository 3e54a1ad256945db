"""Numba's JIT compiler, with a disk cache that never returns stale code."""

import ast
import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

type Count = tuple[int, ...]
"""A constant of compiled code: `len(count)`. Numba compiles a function for each tuple length."""

_IMPORT_ROOT = Path(__file__).parents[2]
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def to_count(value: int) -> Count:
    return (0,) * value


def jit_kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` for calls from Python. It releases the GIL, and cannot allocate arrays."""
    # Without Numba's runtime, passing an array costs no atomic reference count.
    dispatcher = njit(function, _nrt=False, **_OPTIONS)
    with suppress(RuntimeError):  # no cache directory is writable: compile in each process
        dispatcher._cache = _ContentAddressedCache(function)
    return dispatcher


def jit_inline(function: Callable[..., Any]) -> Any:
    """Compile `function` into its compiled callers, so that vectors stay in registers."""
    return njit(function, _nrt=False, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


class _ContentAddressedCache(FunctionCache):  # type: ignore[misc]
    """A cache whose file names are digests of the sources, the argument types and the CPU.

    Numba's own cache ignores edits to a callee's file. It also numbers its files through one index,
    so two machines that save concurrently can each load the other's code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._source_digest = _hash_with_imports(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Link only Numba's runtime. Its own method imports the whole compiler, and SciPy."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        """Select the cache file. Numba calls this before each load and save, under its lock."""
        description = repr((self._source_digest, signature, codegen.magic_tuple()))
        key = hashlib.sha256(description.encode()).hexdigest()[:32]
        name = f"{self._impl.filename_base}.{key}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, self._source_digest)
        return key


@cache
def _hash_with_imports(source: Path) -> str:
    sources = [source]
    for path in sources:
        sources.extend(
            imported for imported in _find_imported_files(path) if imported not in sources
        )
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@cache
def _find_imported_files(source: Path) -> list[Path]:
    """Return the files that `source` imports from the trainer, or from its own directory."""
    paths = []
    for name in _iter_imported_names(ast.parse(source.read_bytes())):
        root = _IMPORT_ROOT if name.startswith("itemtune_trainer") else source.parent
        module = root.joinpath(*name.split("."))
        paths += [module.with_suffix(".py"), module / "__init__.py"]
    return [path for path in paths if path.is_file()]


def _iter_imported_names(module: ast.Module) -> Iterator[str]:
    for node in module.body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
