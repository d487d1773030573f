"""Work on the pieces of a long job on all cores, in order, holding only a few at a time."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def cores() -> int:
    """How many threads are worth starting."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    work: Callable[[Piece, threading.Event], Result], pieces: Iterable[Piece]
) -> Iterator[Result]:
    """The results. The event tells `work` that nobody waits for it any more."""
    from concurrent.futures import Future, ThreadPoolExecutor  # a small query needs none

    stop, waiting, threads = threading.Event(), deque[Future[Result]](), min(cores(), 8)
    with ThreadPoolExecutor(threads) as pool:
        try:
            for piece in pieces:
                waiting.append(pool.submit(work, piece, stop))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
