"""Signs of life during long work. They go to standard error, and only on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
SILENT_SECONDS = 0.5


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def notice(text: str) -> None:
    """Say why the user has to wait."""
    if _on_terminal():
        print(text, file=sys.stderr, flush=True)


def tracked(items: Sequence[Item], title: str) -> Iterator[Item]:
    """The items, with a bar once going through them has taken a while."""
    deadline, done = time.monotonic() + SILENT_SECONDS, 0
    while done < len(items) and time.monotonic() < deadline:
        yield items[done]
        done += 1
    if done < len(items):
        with progress_bar(title) as show:
            for i in range(done, len(items)):
                show(i / len(items))
                yield items[i]


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Show a bar that goes away at the end. Yields a function that takes the share done."""
    if not _on_terminal():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda share: bar.update(task, completed=share)
