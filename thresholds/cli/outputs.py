"""The files that commands write: checks on their paths, and a sweep as a table."""

import csv
import os
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.output import (
    STANDARD_OUTPUT,
    PathLike,
    check_writable,
    destination,
    expanded,
    text_file,
)
from thresholds.core.tally import Array
from thresholds.core.text import printable
from thresholds.decide.json_files import refuse_replacing_plan
from thresholds.sources.cells import defused
from thresholds.sources.workspace import progress

_DELIMITERS = {".csv": ",", ".tsv": "\t", "": ","}
_LINES_AT_ONCE = 20_000


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[PathLike]) -> None:
    """Refuse, before any work, an output that would destroy an input or cannot be written."""
    paths = [path for path in outputs if path is not None]
    flags = click.get_current_context().params
    if STANDARD_OUTPUT in paths and flags.get("as_json"):
        raise InputError("--json and '-' would both write to standard output. Name a file instead.")
    inputs = list(inputs)
    read = {_identity(path, dash=0) for path in inputs}
    written = set()
    for path in paths:
        check_writable(path)
        identity, name = _identity(path, dash=1), destination(path)
        if identity in read and isinstance(identity, tuple):
            raise InputError(
                f"Writing to {name} would spoil a file that is an input. Name another."
            )
        if folder := next((given for given in inputs if _would_be_part(path, given)), None):
            raise InputError(
                f"{name} would be read as a part of {printable(folder)} next time, and its rows "
                "would count twice. Write it somewhere else."
            )
        if identity in written:
            raise InputError(f"There are two outputs to {name}. Give each its own file.")
        written.add(identity)
        if path != flags.get("plan_path"):  # `label` does update its own plan
            refuse_replacing_plan(path)


def _would_be_part(output: str, given: PathLike) -> bool:
    """Whether an input is a folder or a pattern that would take in this output."""
    source, path = expanded(given), expanded(output)
    if "-" in (output, given) or source.is_file():
        return False
    if path.suffix.lower() not in (".csv", ".tsv", ".parquet", ".pq", ".json", ".txt", ""):
        return False
    source, path = source.resolve(), path.resolve()
    if "**" in source.parts:
        return fnmatch(str(path), str(source).replace(f"**{os.sep}", "*"))
    return source in path.parents or any(each.match(str(source)) for each in (path, *path.parents))


def _identity(path: PathLike, dash: int) -> tuple[int, int] | str:
    """Identify a file under any of its names: by inode, or by path if it is new or a device.

    `dash` is the descriptor that "-" stands for.
    """
    with suppress(OSError):
        status = os.fstat(dash) if path == "-" else expanded(path).stat()
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return os.path.realpath(expanded(path))


def delimiter_for(path: str) -> str:
    delimiter = _DELIMITERS.get(Path(path).suffix.lower())
    if delimiter is None:
        other = ", or name it with --markdown" if path.lower().endswith(".md") else ""
        raise InputError(
            f"Cannot write a table as {printable(path)}. End it in .csv or .tsv{other}."
        )
    return delimiter


def delimiter_unless_parquet(path: str) -> str | None:
    suffix = Path(path).suffix.lower()
    if suffix not in (*_DELIMITERS, ".parquet", ".pq"):
        raise InputError(
            f"Cannot write rows as {printable(path)}. End it in .csv, .tsv or .parquet."
        )
    return _DELIMITERS.get(suffix)


def write_table(path: str, columns: Mapping[str, Array]) -> None:
    """Write columns as CSV or TSV."""
    with text_file(path) as write:
        _write_lines(write, path, columns)


def table_text(path: str, columns: Mapping[str, Array]) -> str:
    """Return what `write_table` would write."""
    lines: list[str] = []
    _write_lines(lines.append, path, columns)
    return "".join(lines)


def _write_lines(write: Callable[[str], object], path: str, columns: Mapping[str, Array]) -> None:
    length = len(next(iter(columns.values())))
    # The writer quotes a cell for a carriage return only if its own lines end in one.
    lines = SimpleNamespace(write=lambda line: write(line.removesuffix("\r\n") + "\n"))
    writer = csv.writer(lines, delimiter=delimiter_for(path), lineterminator="\r\n")
    with progress(f"Writing {destination(path)}", length) as advance:
        writer.writerow(map(defused, columns))
        for start in range(0, length, _LINES_AT_ONCE):
            block = (column[start : start + _LINES_AT_ONCE] for column in columns.values())
            writer.writerows(zip(*map(_cells, block), strict=True))
            advance(_LINES_AT_ONCE)


def _cells(column: Array) -> list[object]:
    """Keep numbers in full and names as text, and leave an undefined metric empty."""
    if column.dtype.kind in "OU":
        return [defused(name) for name in column.tolist()]
    cells = column.tolist()
    for row in np.flatnonzero(column != column):  # NaN
        cells[row] = None
    return cells
