"""Files written whole or not at all, and values made fit for strict JSON."""

import errno
import math
import os
import stat
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import printable

PathLike = str | os.PathLike[str]
Json = Any  # what `json` reads or writes. Users index into it, so it has no narrower type.

STANDARD_OUTPUT = "-"
LOCK_SECONDS = 600


def expanded(path: PathLike) -> Path:
    """Expand `~` to the home folder. `Path.expanduser` would fail on a name like `~old.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def destination(path: PathLike) -> str:
    """Return an output's name, for a message."""
    return "standard output" if path == STANDARD_OUTPUT else printable(path)


def write_text(path: PathLike, text: str) -> None:
    with text_file(path) as write:
        write(text)


@contextmanager
def text_file(path: PathLike) -> Iterator[Callable[[str], object]]:
    """Yield a function that adds text, as UTF-8, to a `whole_file`."""
    if path == STANDARD_OUTPUT and not hasattr(sys.stdout, "buffer"):  # as in a notebook
        yield lambda text: print(text, end="")
        return
    with whole_file(path) as stream:
        yield lambda text: stream.write(text.encode("utf-8", "backslashreplace"))


@contextmanager
def whole_file(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block finishes.

    A pipe, a device or a file that the shell has opened for us is added to instead.
    """
    with writing(path):
        if stream := standard_stream(path):
            stream.flush()
            yield stream.buffer
            stream.flush()
        elif target := _file_to_replace(path):
            with _replacing(target) as draft:
                yield draft
        else:
            with expanded(path).open("ab") as device:
                yield device


def check_writable(path: PathLike) -> None:
    """Raise now what `whole_file` would raise on opening, and change nothing."""
    from tempfile import TemporaryFile

    with writing(path):
        if not standard_stream(path) and (target := _file_to_replace(path)):
            TemporaryFile(dir=target.parent).close()


@contextmanager
def locked(path: PathLike) -> Iterator[Path | None]:
    """Wait until no other block holds `path`. Yield the file that a write would replace, if any."""
    from filelock import FileLock, Timeout

    check_writable(path)  # filelock would make a folder that is missing.
    target = None if standard_stream(path) else _file_to_replace(path)
    if target is None:
        yield None
        return
    # Beside the file, since a write replaces that. Whoever shares the file must open it too.
    lock = FileLock(target.with_name(f".{target.name}.lock"), mode=0o666)
    with writing(path):
        try:
            held = lock.acquire(timeout=LOCK_SECONDS)
        except Timeout:
            raise InputError(
                f"Another run is still using {printable(path)}. Try again when it has ended."
            ) from None
    with held:
        yield target if target.exists() else None


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Report a failure to write as bad input."""
    try:
        yield
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        cause = "its folder does not exist" if missing else (error.strerror or str(error)).lower()
        raise InputError(
            f"Cannot write {destination(path)}: {cause}. "
            "Name a file in a folder that exists and that you can write to."
        ) from None


def standard_stream(path: PathLike) -> Any:
    """Return standard output or error, if `path` is a name for it such as /dev/stdout."""
    if path == STANDARD_OUTPUT:
        return sys.stdout
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError, AttributeError):  # Either may be no file at all.
            is_same = os.path.samestat(expanded(path).stat(), os.fstat(stream.buffer.fileno()))
            if is_same and path != os.devnull:
                return stream
    return None


def _file_to_replace(path: PathLike) -> Path | None:
    """Return the file that `path` leads to, existing or not, or None if it is only added to."""
    given = expanded(path)
    if os.path.basename(path) in ("", ".") or given.is_dir():  # noqa: PTH119 (Path drops a last /)
        raise IsADirectoryError("it is a folder's name")
    with suppress(FileNotFoundError):
        mode = given.stat().st_mode
        if not stat.S_ISREG(mode) or given.parent.resolve() == Path("/dev/fd").resolve():
            return None
        if not (mode & 0o222 and os.access(given, os.W_OK)):  # Root has access to everything.
            raise PermissionError(errno.EACCES, "it is read-only")
    return given.resolve()


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    from boltons.fileutils import atomic_save

    # A name of its own, so that neither another run nor a killed one stands in the way.
    part = target.with_name(f".thresholds-{os.urandom(8).hex()}")
    try:
        with atomic_save(str(target), part_file=part.name) as draft:
            if os.name == "posix":
                with suppress(OSError):  # It may be new, and only root may give a file away.
                    old = target.stat()
                    os.fchown(draft.fileno(), -1, old.st_gid)
                    os.fchown(draft.fileno(), old.st_uid, -1)
            yield draft
    finally:
        part.unlink(missing_ok=True)  # boltons leaves it behind when the disk is full.


def jsonable(value: object) -> Json:
    """Convert to plain Python values, with NaN as None and infinities as "inf" and "-inf"."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)
