"""Spreads work over the processor's cores. That helps only with work that lets go of the interpreter, as numpy does."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 4)


def map_on_threads(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yields the results in order. It works only a few items ahead, so a caller that stops early wastes little."""
    if len(items) < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(THREADS, "okeditor-map") as pool:
        started = deque[Future[R]]()
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) > THREADS:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
