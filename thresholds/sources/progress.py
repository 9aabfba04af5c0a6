"""A progress bar on standard error, shown only on a terminal and only once the wait is long."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE_SECONDS = 1.0
_screen = threading.Lock()


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar. Without a total, the bar only pulses.

    Only the outermost of nested bars is drawn.
    """
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done
        done += amount

    if not (sys.stderr and sys.stderr.isatty() and _screen.acquire(blocking=False)):
        yield advance
        return
    finished = threading.Event()
    painter = threading.Thread(
        target=_paint, args=(description, total, lambda: done, finished), daemon=True
    )
    painter.start()
    try:
        yield advance
    finally:
        finished.set()
        _screen.release()
        painter.join()


def _paint(
    description: str, total: float | None, done: Callable[[], float], finished: threading.Event
) -> None:
    if finished.wait(PATIENCE_SECONDS):
        return
    from rich import progress as bars
    from rich.console import Console

    clock = bars.TimeRemainingColumn() if total else bars.TimeElapsedColumn()
    text = bars.TextColumn("{task.description}", markup=False)
    with bars.Progress(
        *(text, bars.BarColumn(), bars.TaskProgressColumn(), clock),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(description, total=total, completed=int(done()))
        while not finished.wait(0.1):
            bar.update(task, completed=done())
