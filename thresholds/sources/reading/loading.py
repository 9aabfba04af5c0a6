"""Bring the needed columns of a source to where any range of rows can be read quickly.

Parquet with numeric scores stays where it is. All else is parsed into a DuckDB table, which moves
to the temporary folder when it outgrows its share of memory. Columns of text are read as codes
that mean the same in every batch.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option
from thresholds.inputs.labels import Coded
from thresholds.inputs.spelling import look_alikes
from thresholds.sources import cells
from thresholds.sources.formats.opening import Field
from thresholds.sources.reading import parsing
from thresholds.sources.reading.parsing import NUMPY_TYPES, Notation, Scan, Survey
from thresholds.sources.workspace import EngineError, Workspace, reading

MAX_DISTINCT = 1_000_000
_SQL_TYPES = {np.dtype(code): name for name, code in NUMPY_TYPES.items()}


@dataclass(frozen=True)
class Segment:
    """A query whose column `r` numbers its rows from 0."""

    query: str
    rows: int
    name: str
    place: Callable[[int], str]


@dataclass(frozen=True)
class Loaded:
    """The parsed columns of one source or several, with the SQL type of each."""

    segments: list[Segment]
    types: dict[str, str]
    space: Workspace
    decimal_marks: frozenset[str] = frozenset()  # of the numbers that were written as text

    @property
    def rows(self) -> int:
        return sum(segment.rows for segment in self.segments)

    def gather(self, query: Callable[[str], str]) -> str:
        """Make a table of what a query gives on each part, with `r` running on from part to part.

        One query over a union of a thousand parts would take seconds to plan.
        """
        table, start = self.space.new_name(), 0
        for segment in self.segments:
            rows = f"(SELECT * REPLACE (r + {start} AS r) FROM ({segment.query}))"
            verb = f"INSERT INTO {table}" if start else f"CREATE TABLE {table} AS"
            with reading(segment.name):
                self.space.rows(f"{verb} {query(rows)}")
            start += segment.rows
        return table

    def batches(self, wanted: Sequence[str], size: int) -> Iterator[tuple[int, list[np.ndarray]]]:
        """Yield the first row of each batch, and an array for each SQL expression."""
        select = ", ".join(f"{cell} AS out{i}" for i, cell in enumerate(wanted))
        offset = 0
        for segment in self.segments:
            for start in range(0, segment.rows, size):
                rows = f" WHERE r >= {start} AND r < {start + size}" if size < segment.rows else ""
                with reading(segment.name):
                    arrays = self.space.arrays(f"SELECT {select} FROM ({segment.query}){rows}")
                yield offset + start, arrays
            offset += segment.rows

    def locate(self, row: int) -> str:
        for segment in self.segments:
            if row < segment.rows:
                break
            row -= segment.rows
        place = segment.place(row)
        return place if len(self.segments) == 1 else f"{place} of {segment.name}"


def load(
    fields: Sequence[Field], decimal: str | None, space: Workspace, weight: Field | None = None
) -> Loaded:
    """Parse some fields of one source. `weight` says which of them holds weights, if any does."""
    source, fields = fields[0].source, list({field.alias: field for field in fields}.values())
    scans = [Scan(part, fields) for part in source.parts]
    notation = Notation(scans, decimal, weight)
    tables = [space.new_name() for _ in scans]
    # Parse as the sample suggests. If any row tells otherwise, decide again from all of them.
    staged = [_stage(*each, notation) for each in zip(scans, tables, strict=True)]
    if any(found.has_unreadable_numbers or found.huge for _, found in staged):
        notation.correct([found for _, found in staged])
        staged = [_stage(*each, notation) for each in zip(scans, tables, strict=True)]
    for scan, table, (_, found) in zip(scans, tables, staged, strict=True):
        if found.has_unreadable_numbers:
            for field in parsing.text_numbers(notation.parsers(scan)):
                _check_readable(field, scan, table, decimal)
    segments = [segment for segment, _ in staged if segment.rows]
    own_types = [space.types(segment.query) for segment in segments]
    if not segments:
        raise InputError(f"{source.name} has no rows.")
    types = {f.alias: _common_type({own[f.alias] for own in own_types}) for f in fields}
    casts = ", ".join(f"CAST({alias} AS {kind}) AS {alias}" for alias, kind in types.items())
    segments = [replace(s, query=f"SELECT r, {casts} FROM ({s.query})") for s in segments]
    return Loaded(segments, types, space, frozenset(notation.marks.values()))


def check_decimal_applies(decimal: str | None, loads: Sequence[Loaded], name: str) -> None:
    if decimal and not any(decimal in loaded.decimal_marks for loaded in loads):
        raise InputError(
            f"{option('decimal')} is for numbers written as text with that mark, and {name} has "
            "none. Leave it out."
        )


def _common_type(types: set[str]) -> str:
    if "VARCHAR" in types:
        return "VARCHAR"
    return _SQL_TYPES[np.result_type(*(NUMPY_TYPES[name] for name in types))]


def _stage(scan: Scan, table: str, notation: Notation) -> tuple[Segment, Survey]:
    """Parse a part's rows: in place if that is quick, or else into the table, made anew."""
    part, space, small_labels = scan.part, scan.part.space, True
    with reading(part.name):
        while True:
            parsers = notation.parsers(scan, small_labels and not part.seekable)
            values = ", ".join(f"{parser.sql} AS {parser.field.alias}" for parser in parsers)
            if part.seekable and not parsing.text_numbers(parsers):
                query = f"SELECT r, {values} FROM {scan.table}"
                return Segment(query, part.estimated_rows, part.name, part.place), Survey()
            space.rows(f"DROP TABLE IF EXISTS {table}")
            [(rows,)] = scan.rows(f"CREATE TABLE {table} AS SELECT {values}")
            if not part.agrees_on(rows):
                if scan.tidy():
                    continue
                raise EngineError(f"{rows:,} rows were read, which is not all that it holds")
            found = parsing.survey(parsers, scan, table)
            if found.has_other_labels:
                small_labels = False
            elif not (found.has_stray_rows and scan.tidy()):
                query = f"SELECT rowid AS r, * FROM {table}"
                return Segment(query, rows, part.name, part.place), found


def _check_readable(field: Field, scan: Scan, table: str, decimal: str | None) -> None:
    part = scan.part
    [(count, row)] = part.space.rows(
        f"SELECT count(*), min(rowid) FROM {table} WHERE {field.alias} IS NULL"
    )
    if not count:
        return
    select = f"SELECT {scan.text(field)}, CAST({scan.cell(field)} AS VARCHAR)"
    [(cell, as_written)] = scan.rows(select, f"LIMIT 1 OFFSET {row}")
    others = f", the first of {count:,} such cells" if count > 1 else ""
    advice = "Correct it, or empty it if the number is missing."
    if decimal and cells.number(cell) is not None:
        advice = f"Write it with the mark that {option('decimal')} names, or leave that option out."
    elif cell.lstrip().startswith(("<", ">", "\u2264", "\u2265")):
        advice = (
            "Write a result that is past a limit as a number past that limit, such as 0.9 for <1. "
            "Such rows are the lowest or the highest, so leaving them out would bias the result."
        )
    elif field.currency is not None:
        advice = "Write every amount as a plain number, in one currency."
    elif members := field.source.members.get(field.column):
        advice = f"Name one of its members: {listing([field.source.columns[i] for i in members])}."
    elif cell.lstrip().startswith(("[", "{")):
        advice = "Save the positive class's score in a column of its own."
    raise InputError(
        f"{part.name}: {listing([as_written])} on {part.place(row)} of "
        f"the column {listing([field.name])} is not a number{others}. {advice}"
    )


@dataclass(frozen=True)
class Coding:
    """A DuckDB enum numbers each spelling, and `codes` merges those that mean the same."""

    enum: str
    codes: np.ndarray  # the last is for NULL
    values: Sequence[object]

    def numbering(self, alias: str) -> str:
        """Return SQL for the index into `codes`."""
        null = len(self.codes) - 1
        if not null:
            return "0"
        number = f"enum_code(CAST(CAST({alias} AS VARCHAR) AS {self.enum}))"
        return f"CAST(coalesce({number}, {null}) AS {'UTINYINT' if null < 255 else 'UINTEGER'})"

    def decode(self, numbers: np.ndarray) -> Coded:
        return Coded(self.codes[numbers], self.values)


def label_coding(loaded: Loaded, fields: list[Field], many: bool) -> Coding:
    """Return one coding for the labels in all of these fields."""
    enum, spellings = _spellings(loaded, fields)
    return _coding(enum, *cells.merge_labels(spellings, many))


def group_coding(loaded: Loaded, field: Field) -> Coding:
    """Names stay as written, less stray spaces: 007 is not 7, and NA may be a region."""
    enum, spellings = _spellings(loaded, [field])
    names = [spelling.strip(cells.SPACES) for spelling in spellings]
    written = set(names)
    # A no-break space looks like any other, so it makes no new group.
    names = [plain if (plain := name.replace("\xa0", " ")) in written else name for name in names]
    codes = {group: code for code, group in enumerate(sorted(set(names) - {""}))}
    if twins := look_alikes(codes):
        loaded.space.note(
            f"{field.source.name}: {listing(twins)} in {listing([field.name])} are separate "
            "groups, though they read alike. If they are one, spell them one way."
        )
    return _coding(enum, [codes.get(group, -1) for group in names], list(codes))


def _coding(enum: str, codes: list[int], values: Sequence[object]) -> Coding:
    return Coding(enum, np.array([*codes, -1], np.int8 if len(values) < 128 else np.int32), values)


def _spellings(loaded: Loaded, fields: list[Field]) -> tuple[str, list[str]]:
    """Make an enum of the fields' distinct texts, and return its name and those texts."""
    space, field = loaded.space, fields[-1]
    texts = ", ".join(f"CAST({each.alias} AS VARCHAR)" for each in fields)
    cell = field.alias if len(fields) == 1 else f"unnest([{texts}])"
    limit = f"LIMIT {MAX_DISTINCT + 2}"
    table = loaded.gather(lambda rows: f"SELECT DISTINCT {cell} AS v FROM {rows} {limit}")
    ordered = f"SELECT DISTINCT CAST(v AS VARCHAR) FROM {table} WHERE v IS NOT NULL ORDER BY 1"
    spellings = [text for (text,) in space.rows(f"{ordered} {limit}")]
    if len(spellings) > MAX_DISTINCT:
        raise InputError(
            f"{field.source.name}: the column {listing([field.name])} has more than "
            f"{MAX_DISTINCT:,} distinct values, too many for labels or groups. "
            "Check that it is the right column."
        )
    enum = space.new_name()
    if spellings:
        space.rows(f"CREATE TYPE {enum} AS ENUM ({ordered})")
    return enum, spellings
