"""What a schema needs besides its fields to build a model: seeds and input files."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

from cachetools import LRUCache

_CACHE_LOCK = threading.Lock()  # at module level, because instances are pickled
_create_caches: Callable[[], dict[str, LRUCache]] = partial(defaultdict, partial(LRUCache, maxsize=4))


class InputFiles:
    """Access to input files by name, and a cache of the objects that are built from them."""

    def __init__(self) -> None:
        self.contents: dict[str, Any] = {}
        """The files that have been read already."""
        self._caches = _create_caches()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_caches": _create_caches()}

    def open(self, name: str) -> Any:
        """Return the file `name` in a form that the readers accept."""
        return self.contents.get(name, name)

    def get_or_compute(self, kind: str, key: Hashable, compute: Callable[[], Any]) -> Any:
        """Return `compute()`, memoized by `key` in the LRU cache `kind`. Adjacent points often share it."""
        with _CACHE_LOCK:
            value = self._caches[kind].get(key)
        if value is None:
            value = compute()  # outside the lock, so that threads build different objects in parallel
            with _CACHE_LOCK:
                self._caches[kind][key] = value
        return value


class BuildContext(NamedTuple):
    """The seeds and input files of one model.

    Attributes
    ----------
    seed : callable
        Maps the name of a random stream, such as "run" or "network", to its seed.
    files : InputFiles
        The files that the parameters name.
    progress : callable, optional
        Follows a search that the model needs, such as for a defence.
    record_result : callable
        Receives the name and the result of such a search.
    """

    seed: Callable[[str], int]
    files: InputFiles
    progress: Callable[[float], None] | None = None
    record_result: Callable[[str, Any], None] = lambda name, result: None

    @classmethod
    def from_seed(cls, seed: Any) -> "BuildContext":
        """Return the context of a single run, in which every stream has the same seed.

        Parameters
        ----------
        seed : int or None

        Returns
        -------
        BuildContext
        """
        return cls(lambda stream: seed, InputFiles())
