"""One `map` that runs here, in local processes or on a Dask cluster, with the same results."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from backbead.core.cache import ArrayCache
from backbead.core.errors import InputError, UsageError
from backbead.parallel import serialization
from backbead.parallel.cluster import Cluster
from backbead.parallel.helpers import Helpers
from backbead.parallel.processes import Processes

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 8
"""Tasks under way for each worker. No more are held, however many there are in all."""
_LOST = "each worker that took it stopped. Is there too little memory? Try fewer workers."


@dataclass(frozen=True)
class Parallelism:
    """Where work runs: in this many processes, or on the Dask scheduler at that address."""

    jobs: int | None = None
    """With None, as many as the work repays."""
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is None:
            return
        if not isinstance(self.jobs, int) or self.jobs < 1:
            raise UsageError(f"jobs is a whole number from 1 up, not {self.jobs}.")
        if self.jobs > 1 and self.cluster is not None:
            raise UsageError("give either jobs or a cluster: a cluster has its own workers.")

    @property
    def is_serial(self) -> bool:
        return self.jobs == 1 and self.cluster is None

    @property
    def is_automatic(self) -> bool:
        return self.jobs is None and self.cluster is None

    def new_cache(self, folder: str | Path | None) -> ArrayCache:
        """A cluster cannot see this machine's temporary folder, so there the current one serves."""
        found = Path(folder) if folder is not None else Path.cwd() if self.cluster else None
        return ArrayCache(found, shared=not (self.is_serial or self.is_automatic))


SERIAL = Parallelism(1)


class Workers(AbstractContextManager["Workers[S]"], Generic[S]):
    """`shared` reaches each worker once, and is the first argument of all work."""

    def __init__(
        self, parallelism: Parallelism, shared: S, *, most: int = 8, least_item_s: float = 0.0
    ) -> None:
        """The last two guide the choice of how many processes to use, where that is left open."""
        self._shared, self._least_item_s = shared, least_item_s
        self._most = most if parallelism.is_automatic else 1
        self._helpers: Helpers | None = None
        self._pool: Processes | Cluster | None = None
        if parallelism.cluster is not None:
            self._pool = Cluster(
                parallelism.cluster, serialization.pack_shared(shared, absolute=True)
            )
        elif parallelism.jobs and parallelism.jobs > 1:
            self._pool = Processes(
                parallelism.jobs, serialization.pack_shared(shared, absolute=False)
            )

    def __exit__(self, failure: object, *_: object) -> None:
        if self._helpers:
            self._helpers.close()
        if isinstance(self._pool, Processes) and failure is not None:
            self._pool.kill()
        if self._pool:
            self._pool.close()

    def map(
        self, work: Callable[[S, T], R], items: Sequence[T], name: Callable[[T], object]
    ) -> Iterator[R]:
        """In the order of `items`. `name` is for the error about an item that kills its worker."""
        for outcome in self.attempt(work, items, name):
            if isinstance(outcome, InputError):
                raise outcome
            yield outcome

    def attempt(
        self, work: Callable[[S, T], R], items: Sequence[T], name: Callable[[T], object]
    ) -> Iterator[R | InputError]:
        """As `map`, but an input error is handed on as that item's result."""
        if (pool := self._pool) is None:
            with closing(Helpers(work, self._shared, items)) as self._helpers:
                yield from self._helpers.attempt(self._most, self._least_item_s)
            return
        under_way: deque[tuple[T, Callable[[], bytes | None]]] = deque()

        def oldest() -> Any:
            item, wait = under_way.popleft()
            if (outcome := wait()) is None:
                return InputError(f"{name(item)}: {_LOST}")
            return serialization.unpack_outcome(outcome)

        for item in items:
            task = serialization.pack((work, item), absolute=isinstance(pool, Cluster))
            under_way.append((item, pool.submit(task)))
            if len(under_way) >= _AHEAD * pool.size:
                yield oldest()
        while under_way:
            yield oldest()
