"""One `map` that runs here, in local processes or on a Dask cluster, with the same results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from backbead.core.errors import InputError, UsageError
from backbead.tasks import parcels
from backbead.tasks.pools import Cluster, Processes, WorkerLostError

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 8
"""Tasks under way for each worker. No more are held, however many there are in all."""


@dataclass(frozen=True)
class Spread:
    jobs: int = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.jobs, int) or self.jobs < 1:
            raise UsageError(f"jobs is a whole number from 1 up, not {self.jobs}.")
        if self.jobs > 1 and self.cluster is not None:
            raise UsageError("give either jobs or a cluster: a cluster has its own workers.")

    @property
    def is_serial(self) -> bool:
        return self.jobs == 1 and self.cluster is None


SERIAL = Spread()


class Workers(AbstractContextManager["Workers[S]"], Generic[S]):
    """`shared` reaches each worker once, and is the first argument of all work."""

    def __init__(self, spread: Spread, shared: S) -> None:
        self._shared = shared
        self._pool: Processes | Cluster | None = None
        if spread.cluster is not None:
            self._pool = Cluster(spread.cluster, parcels.pack(shared, absolute=True))
        elif spread.jobs > 1:
            self._pool = Processes(spread.jobs, parcels.pack(shared, absolute=False))

    def __exit__(self, failure: object, *_: object) -> None:
        if self._pool:
            self._pool.close(at_once=failure is not None)

    def map(self, work: Callable[[S, T], R], items: Iterable[T]) -> Iterator[R | InputError]:
        """In the order of `items`. An input error is handed on as that item's result."""
        if (pool := self._pool) is None:
            yield from (parcels.attempt(work, self._shared, item) for item in items)
            return
        tasks = (parcels.pack((work, one), absolute=isinstance(pool, Cluster)) for one in items)
        under_way: deque[tuple[Any, bytes]] = deque()
        for task in tasks:
            under_way.append((pool.submit(task), task))
            if len(under_way) >= _AHEAD * pool.size:
                yield _outcome(pool, *under_way.popleft())
        while under_way:
            yield _outcome(pool, *under_way.popleft())


def _outcome(pool: Processes | Cluster, future: Any, task: bytes) -> Any:
    try:
        return parcels.unpack_outcome(pool.result(future, task))
    except WorkerLostError as error:
        return error


def named(error: InputError, subject: object) -> InputError:
    """A lost worker cannot say what it was working on."""
    return InputError(f"{subject}: {error}") if isinstance(error, WorkerLostError) else error
