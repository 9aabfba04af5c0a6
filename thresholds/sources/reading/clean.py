"""Parse a clean text file once, straight into arrays.

A file is clean if every label is 0, 1 or the like, and every number is written as a sample of them
is. This never explains or repairs anything: at the first row that `loading` would look into, it
gives up and leaves the file to that.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from thresholds.sources.formats.opening import Field
from thresholds.sources.reading.loading import (
    SQL_TYPES,
    Loaded,
    Notation,
    Parser,
    Scan,
    Segment,
    is_huge,
)
from thresholds.sources.workspace import EngineError, reading

# Arrays cannot move to the temporary folder, so they take no more than a table may keep in memory.
MAX_CELLS = 32_000_000


@dataclass(frozen=True)
class Arrays(Loaded):
    """Columns that are in memory. They can be asked for only by alias, and not by other SQL."""

    columns: dict[str, np.ndarray] = field(default_factory=dict)

    def batches(self, wanted: Sequence[str], size: int) -> Iterator[tuple[int, list[np.ndarray]]]:
        for start in range(0, self.rows, size):
            yield start, [self.columns[alias][start : start + size] for alias in wanted]


def load_clean(fields: Sequence[Field], weight: Field | None) -> Arrays | None:
    """Parse a source's labels and some other fields as `load` would, or return None."""
    part, *other_parts = fields[0].source.parts
    if other_parts or not part.is_text:
        return None
    fields = list({each.alias: each for each in fields}.values())
    scan = Scan(part, fields)
    notation = Notation([scan], None, weight)
    parsers = notation.parsers(scan, small_labels=True)
    with reading(part.name):
        are_numbers = all(p.form in ("number", "small label") or p.field.parse for p in parsers)
        if not are_numbers or part.count_rows() * len(fields) > MAX_CELLS:
            return None
        scan = Scan(part, fields, _bare_numbers(scan, notation))
        values = ", ".join(f"{_value(parser, scan)} AS {parser.field.alias}" for parser in parsers)
        checked = ", ".join(map(_checked, parsers))
        try:
            arrays = part.space.arrays(f"SELECT {checked} FROM (SELECT {values} FROM {scan.table})")
        except EngineError:
            return None
        if not (rows := len(arrays[0])) or not part.agrees_on(rows):
            return None
    columns = {each.alias: array for each, array in zip(fields, arrays, strict=True)}
    types = {alias: SQL_TYPES[array.dtype] for alias, array in columns.items()}
    return Arrays([Segment("", rows, part.name, part.place)], types, part.space, columns=columns)


def _bare_numbers(scan: Scan, notation: Notation) -> list[int]:
    """List the part's columns whose text no field needs, since a sample shows only bare numbers."""
    uses = Counter(scan.stored.values())
    return [
        own
        for each, own in scan.stored.items()
        if each.kind == "number"
        and uses[own] == 1
        and notation.is_bare(each)
        and all(map(_is_empty_or_float, each.sample))
        and not (scan.part.parses_booleans and {"0", "1", "0.0", "1.0"} & set(each.sample))
    ]


def _is_empty_or_float(cell: str) -> bool:
    try:
        float(cell or "nan")
    except ValueError:
        return False
    return True


def _value(parser: Parser, scan: Scan) -> str:
    if scan.types[parser.field] != "DOUBLE":
        return parser.sql
    cell = scan.cell(parser.field)
    number = f"coalesce({cell}, 'nan'::DOUBLE)"
    if scan.part.parses_booleans:  # A 0 or 1 may have been false or true, so it stops the query.
        return f"CASE WHEN {cell} = 0 OR {cell} = 1 THEN NULL ELSE {number} END"
    return number


def _checked(parser: Parser) -> str:
    """Return SQL for a value that stops the query wherever a `Survey` would find something.

    A stray row, such as a comment, has no label, so it stops the query too.
    """
    value = parser.field.alias
    if parser.form == "stored":
        return value
    is_odd = f"{value} IS NULL" + (f" OR {is_huge(value)}" if parser.form == "number" else "")
    return f"CASE WHEN {is_odd} THEN error('not clean') ELSE {value} END AS {value}"
