"""What reading a table runs on: a DuckDB connection, a temporary folder and a progress bar."""

import errno
import glob
import itertools
import math
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from thresholds.core.blocks import n_cores
from thresholds.core.errors import InputError
from thresholds.core.text import printable

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Past this, DuckDB moves what it holds to the temporary folder.
MEMORY_LIMIT = "512MB"
# Each thread holds buffers of its own, which must fit in that limit.
MAX_THREADS = 4
PATIENCE_SECONDS = 1.0  # before a progress bar shows
_screen = threading.Lock()
# Only writing can fail in these ways, and only the temporary folder is written to.
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EROFS)
_NOT_WRITTEN = re.compile(r"Could not (?:write|truncate)|Failed to create directory")


class EngineError(Exception):
    """DuckDB could not read the data. Whoever knows which file it was words the message."""


def literal(text: str) -> str:
    """Quote text for SQL. Parameters would do, but binding one makes DuckDB import pandas."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def engine_errors() -> Iterator[None]:
    """Turn DuckDB's errors into Python's and ours."""
    import duckdb

    try:
        yield
    except (duckdb.Error, RuntimeError, UnicodeDecodeError) as error:
        if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        if isinstance(error, duckdb.OutOfMemoryException):
            raise MemoryError(str(error)) from None
        if isinstance(error, duckdb.IOException) and _NOT_WRITTEN.search(str(error)):
            # The cause comes last, unless DuckDB has wrapped its message in JSON.
            raise _no_room(re.findall(r": (\w[\w /]*)", str(error))[-1]) from None
        raise EngineError(printable(str(error).partition("\n")[0], 300)) from error


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report a failure to read as bad input, under the name of what was being read."""
    try:
        yield
    except EngineError as error:
        raise InputError(
            f"{name} cannot be read; it may be damaged or cut short. ({error})"
        ) from None
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise _no_room(error.strerror) from None
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None


def _no_room(cause: object) -> InputError:
    return InputError(
        f"A temporary file cannot be written ({printable(cause)}). "
        "Set TMPDIR to a folder with room for the unpacked table."
    )


class Workspace(ExitStack):
    """What one open table owns. Leaving it closes the connection and removes the folder."""

    def __init__(self) -> None:
        super().__init__()
        self.notes: list[str] = []
        self._numbers = itertools.count()

    @cached_property
    def folder(self) -> Path:
        try:
            # Windows cannot remove a file that is open, and that must not hide the real error.
            folder = tempfile.TemporaryDirectory(prefix="thresholds-", ignore_cleanup_errors=True)
        except OSError as error:
            raise _no_room(error.strerror) from None
        return Path(self.enter_context(folder))

    @cached_property
    def connection(self) -> "DuckDBPyConnection":
        import duckdb

        settings: dict[str, str | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(self.folder / "spill"),
            "memory_limit": MEMORY_LIMIT,
            "threads": min(MAX_THREADS, n_cores()),
        }
        connection = duckdb.connect(config=settings)
        self.callback(connection.close)
        self.callback(connection.interrupt)
        connection.execute("SET enable_progress_bar = false")
        # It would fetch a row group's whole column at once, which may not fit.
        connection.execute("SET disable_parquet_prefetching = true")
        connection.execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")  # Not the machine's.
        return connection

    def new_name(self) -> str:
        return f"item{next(self._numbers)}"

    def new_file(self) -> Path:
        return self.folder / self.new_name()

    def keep(self, stream: IO[bytes], limit: float = math.inf) -> Path:
        """Copy a stream to a new file, and stop once it has passed the limit."""
        path = self.new_file()
        with path.open("wb") as file:
            while file.tell() <= limit and (block := stream.read(1 << 20)):
                file.write(block)
        return path

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def file_literal(self, path: Path) -> str:
        """Return SQL for exactly this file, where DuckDB would take a path as a pattern."""
        name = str(path.absolute())
        if os.name == "posix" and ("\\" in name or not name.isprintable()):
            link = self.new_file()
            link.symlink_to(name)
            name = str(link)
        return literal(glob.escape(name))

    def rows(self, sql: str) -> list[tuple]:
        with engine_errors():
            return self.connection.execute(sql).fetchall()

    def arrays(self, sql: str) -> list[np.ndarray]:
        with engine_errors():
            return list(map(np.asanyarray, self.connection.execute(sql).fetchnumpy().values()))

    def types(self, query: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self.rows(f"DESCRIBE {query}")}


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar. Without a total, the bar only pulses.

    It is drawn on standard error, if that is a terminal and the wait is long. Of nested bars, only
    the outermost is drawn.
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
    columns = text, bars.BarColumn(), bars.TaskProgressColumn(), clock
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, completed=int(done()))
        while not finished.wait(0.1):
            bar.update(task, completed=done())
