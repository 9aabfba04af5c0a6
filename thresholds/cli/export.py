"""Write every row of a sweep as CSV or TSV."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.output import whole_file
from thresholds.core.tally import Array
from thresholds.core.text import printable
from thresholds.sources.progress import progress

_DELIMITERS = {".csv": ",", ".tsv": "\t", "": ","}
_ROWS_AT_ONCE = 20_000


def delimiter_for(path: str) -> str:
    delimiter = _DELIMITERS.get(Path(path).suffix.lower())
    if delimiter is None:
        raise InputError(f"Cannot write a table as {printable(path)}. End it in .csv or .tsv.")
    return delimiter


def write_table(path: str, columns: Mapping[str, Array]) -> None:
    length = len(columns["threshold"])
    with whole_file(path) as stream, progress(f"Writing {printable(path)}", length) as advance:
        text = io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="")
        writer = csv.writer(text, delimiter=delimiter_for(path), lineterminator="\n")
        writer.writerow(columns)
        for start in range(0, length, _ROWS_AT_ONCE):
            block = (column[start : start + _ROWS_AT_ONCE] for column in columns.values())
            writer.writerows(zip(*map(_cells, block), strict=True))
            advance(_ROWS_AT_ONCE)
        text.detach()


def _cells(column: Array) -> list[object]:
    """Numbers in full, an undefined metric as an empty cell, and names that stay text."""
    if column.dtype.kind in "OU":
        return [_defused(name) for name in column.tolist()]
    cells = column.tolist()
    for row in np.flatnonzero(column != column):
        cells[row] = None
    return cells


def _defused(name: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    if not isinstance(name, str) or not name.startswith(("=", "+", "-", "@", "\t", "\r")):
        return name
    return name if name[1:].replace(".", "", 1).isdecimal() and name[0] == "-" else f"'{name}"
