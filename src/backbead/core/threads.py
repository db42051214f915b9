"""Spreading work that libraries do outside Python, such as that on frames, over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_CORES = 8


@cache
def cores() -> int:
    """Those that this process may use. OMP_NUM_THREADS limits them, as it does for libraries."""
    from loky import cpu_count

    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(int(cpu_count()), int(limit) if limit.isdecimal() else _MOST_CORES), 1)


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`, and only a few items ahead."""
    size, under_way = cores(), deque[Future[R]]()
    with ThreadPoolExecutor(size) as threads:
        for item in items:
            under_way.append(threads.submit(work, item))
            if len(under_way) > 2 * size:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
