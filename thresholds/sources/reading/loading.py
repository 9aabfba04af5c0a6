"""Bring the needed columns of a source to where any range of rows can be read quickly.

Parquet with numeric scores stays where it is. All else is parsed into a DuckDB table, which moves
to the temporary folder when it outgrows its share of memory. (For a shortcut, see `clean`.) There
are three steps:

1. A `Scan` finds the cells in one part.
2. A `Notation` parses them alike in every part, as a sample suggests or else as all the rows show.
   A number that is written as text becomes NaN where it is missing, and NULL where unreadable.
3. A `Coding` gives labels and groups codes that mean the same in every batch.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option
from thresholds.inputs.labels import Coded
from thresholds.inputs.spelling import look_alikes
from thresholds.sources import cells
from thresholds.sources.formats.nested import Steps, member_sql
from thresholds.sources.formats.opening import Field
from thresholds.sources.formats.parts import Part
from thresholds.sources.workspace import EngineError, Workspace, literal, reading

_NUMPY_TYPES = {"BOOLEAN": "?", "FLOAT": "f4", "DOUBLE": "f8"}
_NUMPY_TYPES |= {"TINYINT": "i1", "SMALLINT": "i2", "INTEGER": "i4", "BIGINT": "i8"}
_NUMPY_TYPES |= {"UTINYINT": "u1", "USMALLINT": "u2", "UINTEGER": "u4", "UBIGINT": "u8"}
_SURE_COMMA = re.compile(r"-?(?:0,\d+|\d+,(?:\d{1,2}|\d{4,}))%?")
_SURE_POINT = re.compile(r"\d\.(?:\d{1,2}|\d{4,})(?!\d)|^0\.\d")
_NAN = "'nan'::DOUBLE"
# A pattern, since DuckDB plans a join for every long IN list.
_MISSING = "(?i)" + "|".join(
    re.sub(r"[\\.?()]", r"\\\g<0>", word) for word in sorted(cells.MISSING | cells.MAYBE_MISSING)
)
MAX_DISTINCT = 1_000_000
SQL_TYPES = {np.dtype(code): name for name, code in _NUMPY_TYPES.items()}


class Scan:
    """The wanted cells of one part, as they are stored.

    `table` is SQL with a column for each field, and the row number `r` if the part is seekable.
    The part may parse its columns in `doubles` itself.
    """

    def __init__(self, part: Part, fields: list[Field], doubles: Collection[int] = ()) -> None:
        self.part, self.fields, self._doubles, self._is_spent = part, fields, doubles, False
        _require_columns(part, fields)
        kept = {field: part.layout[field.address[0]] for field in fields}
        # The part's own column for each field that is not a partition.
        self.stored = {field: own for field, own in kept.items() if isinstance(own, int)}
        with reading(part.name):
            try:
                self._plan()
            except EngineError:
                if not self.tidy():
                    raise

    @staticmethod
    def cell(field: Field) -> str:
        return f"raw_{field.alias}"

    @staticmethod
    def text(field: Field) -> str:
        """Return SQL for a cell without its currency sign, unless that is inside it, as in 1€50.

        An accounting format writes zero as a sign and a dash, and a negative amount in brackets.
        """
        text, sign = f"CAST({Scan.cell(field)} AS VARCHAR)", field.currency
        if sign is None:
            return text
        unsigned = f"replace({text}, {literal(sign)}, '')" if sign else text
        number = rf"regexp_replace({unsigned}, '^\s*\(\s*([0-9].*)\)\s*$', '-\1')"
        if not sign:
            return number
        inside = literal(rf"[0-9].*\Q{sign}\E.*[0-9]")
        zero = literal(rf"[\s\xa0]*(?:\Q{sign}\E[\s\xa0]*-|-[\s\xa0]*\Q{sign}\E)[\s\xa0]*")
        return f"""CASE WHEN regexp_matches({text}, {inside}) THEN {text}
            WHEN regexp_full_match({text}, {zero}) THEN '0' ELSE {number} END"""

    def rows(self, before: str, after: str = "") -> list[tuple]:
        """Run a query, given as what comes before and after its FROM clause."""
        while True:
            if self._is_spent:
                self._plan()
            self._is_spent = self.part.scans_once
            try:
                return self.part.space.rows(f"{before} FROM {self.table} {after}")
            except EngineError:
                if not self.tidy():
                    raise

    def tidy(self) -> bool:
        """Turn to a more tolerant way to read the part, and return whether there was one."""
        if is_tidied := self.part.tidy():
            self._plan()
        return is_tidied

    def _plan(self) -> None:
        part = self.part
        wanted: dict[int, list[Steps]] = {}
        for field, own in self.stored.items():
            if problem := part.unusable.get(own):
                raise InputError(f"{part.name}: the column {listing([field.name])} {problem}")
            if field.address[1] not in wanted.setdefault(own, []):
                wanted[own].append(field.address[1])
        wanted = wanted or {0: [()]}
        table = part.scan_doubles(wanted, self._doubles) if self._doubles else part.scan(wanted)
        has_members = any(field.address[1] for field in self.fields)
        types = part.space.types(f"FROM {table}") if has_members else {}

        def sql(field: Field) -> str:
            column, steps = field.address
            own = part.layout[column]
            cell = literal(own) if isinstance(own, str) else f"c{own}"
            if field.kind == "text" and isinstance(own, int) and own in part.namers and not steps:
                return part.namers[own](cell)
            return member_sql(cell, types.get(cell, "VARCHAR"), steps)

        select = [f"{sql(field)} AS {self.cell(field)}" for field in self.fields]
        if part.seekable:
            select.append("r")
        self.table = f"(SELECT {', '.join(select)} FROM {table})"
        self.types = dict(zip(self.fields, part.space.types(self.table).values(), strict=False))


def _require_columns(part: Part, fields: list[Field]) -> None:
    """Parts may differ in the columns that are not used."""
    source, columns = fields[0].source, {field.address[0] for field in fields}
    has_some = not columns.isdisjoint(part.layout)
    for column in sorted(columns - part.layout.keys()):
        own = part.add_column(source.headings[column]) if has_some else None
        if own is None:
            other = next(other for other in source.parts if column in other.layout)
            raise InputError(
                f"The parts of {source.name} have different columns: {other.name} has "
                f"{listing([source.columns[column]])}, but {part.name} has "
                f"{listing(part.columns, 12) if any(part.columns) else 'none in that place'}. "
                "Give a pattern that matches only the parts of one table."
            )
        part.layout[column] = own


class Parser(NamedTuple):
    """SQL for a field's value in one part."""

    field: Field
    sql: str
    # What `sql` does. A "number" or "small label" is NULL where the text cannot be read so.
    form: Literal["stored", "text", "number", "small label"]


class Survey(NamedTuple):
    """How the parsed rows contradict the sample, if they do."""

    has_other_labels: bool = False
    # A stray row has no number, so it may be blank, a comment or the header again.
    has_stray_rows: bool = False
    # The columns with a cell that is no number.
    unreadable: tuple[Field, ...] = ()
    # The columns with numbers beyond 2**53, where doubles skip whole numbers.
    huge: tuple[Field, ...] = ()


class Notation:
    """How a table's numbers are written."""

    def __init__(self, scans: list[Scan], decimal: str | None, weight: Field | None) -> None:
        self._scans, self._decimal, self._weight = scans, decimal, weight
        fields = scans[0].fields
        self._mixed = {f for f in fields if len({scan.types[f] for scan in scans}) > 1}
        self._texts = [f for f in fields if f.kind == "number" and self._in_text(f)]
        sample = [cell for field in self._texts[:20] for cell in field.sample[:100]]
        self._usually_commas = any(map(_SURE_COMMA.fullmatch, sample))
        self._usually_percents = any(cell.endswith("%") for cell in sample)
        # Each column's decimal mark, once it has been named or found in all the rows.
        self.marks = dict.fromkeys(self._texts, decimal) if decimal else {}
        self._whole: dict[Field, str] = {}

    def _is_text(self, field: Field, scan: Scan) -> bool:
        """Integers beside another type go by their text too, which keeps large ones exact."""
        stored = scan.types[field]
        return stored not in _NUMPY_TYPES or (field in self._mixed and "INT" in stored)

    def _in_text(self, field: Field) -> list[Scan]:
        return [scan for scan in self._scans if self._is_text(field, scan)]

    def is_bare(self, field: Field) -> bool:
        """Return whether the usual form of a column's numbers needs nothing but a cast."""
        return not (self._usually_commas or self._usually_percents or self._may_be_thousands(field))

    def parsers(self, scan: Scan, small_labels: bool = False) -> list[Parser]:
        return [self._parser(field, scan, small_labels) for field in scan.fields]

    def _parser(self, field: Field, scan: Scan, small_labels: bool) -> Parser:
        sql, text, stored = scan.cell(field), scan.text(field), scan.types[field]
        if field.parse is not None:
            return Parser(field, field.parse(sql, stored), "stored")
        if field in self._whole:
            return Parser(field, f"CAST({_whole(text)} AS {self._whole[field]})", "stored")
        if field.kind == "number" and self._is_text(field, scan):
            return Parser(field, self._number(field, text), "number")
        may_be_small = small_labels and (field.kind, stored) == ("label", "VARCHAR")
        if may_be_small and (small := _usual_labels(text, field.sample)):
            return Parser(field, small, "small label")
        if field.kind == "text" and stored in ("FLOAT", "DOUBLE"):
            # One missing value makes pandas store a part's 7 as 7.0.
            text = rf"regexp_replace({text}, '\.0$', '')" if field in self._mixed else text
            sql = f"CASE WHEN NOT isnan({sql}) THEN {text} END"
        elif field.kind == "text" or stored not in _NUMPY_TYPES:
            sql = text
        elif (field.kind, stored) == ("number", "BOOLEAN"):
            sql = f"CAST({sql} AS TINYINT)"
        elif stored == "FLOAT" and field in self._mixed:
            sql = f"CAST({text} AS DOUBLE)"  # Simply widened, 0.7 would fall below 0.7.
        return Parser(field, sql, "text" if stored == "VARCHAR" else "stored")

    def _number(self, field: Field, text: str) -> str:
        """DuckDB alone would take 2024_01 and +-1 for numbers."""
        is_odd = f"(contains({text}, '_') OR contains({text}, '+-'))"
        is_odd += f" AND regexp_matches({text}, '[0-9]_|[+]-')"
        mark = self.marks.get(field)
        number = _any_form(text, mark) if mark else self._usual_form(field, text)
        return f"CASE WHEN {is_odd} THEN NULL ELSE {number} END"

    def _usual_form(self, field: Field, cell: str) -> str:
        """Read only the one form that a sample of the table's numbers shows, which is quick."""
        text = _commas_as_points(cell) if self._usually_commas else cell
        if self._may_be_thousands(field) and not any(map(_SURE_POINT.search, field.sample)):
            text = f"CASE WHEN NOT contains({cell}, '.') THEN {cell} END"  # Any mark is in doubt.
        if self._usually_percents:
            text = f"replace({text}, '%', 'e-2')"
        return (
            f"coalesce(TRY_CAST({text} AS DOUBLE), "
            f"CASE WHEN {cell} IS NULL OR {_matches(cell, _MISSING)} THEN {_NAN} END)"
        )

    def _may_be_thousands(self, field: Field) -> bool:
        """Return whether these are amounts or weights as text, where 12.500 may well be 12,500."""
        is_quantity = field.currency is not None or field is self._weight
        return is_quantity and any(scan.types[field] == "VARCHAR" for scan in self._scans)

    def correct(self, surveys: list[Survey]) -> None:
        """Change the notation to suit all the rows of all the parts."""
        if any(found.unreadable for found in surveys):
            has_comma = f"contains(concat({', '.join(map(Scan.text, self._texts))}), ',')"
            commas = any(s.rows("SELECT 1", f"WHERE {has_comma} LIMIT 1") for s in self._scans)
            # Each column takes a pass over the rows, which is spared where none can be in doubt.
            seen = {}
            for field in self._texts:
                is_in_doubt = commas or self._decimal or self._may_be_thousands(field)
                seen[field] = _Marks.of(field, self._in_text(field) if is_in_doubt else [])
            sure = {mark for marks in seen.values() for mark in marks.sure}
            self.marks = {field: self._mark(field, marks, sure) for field, marks in seen.items()}
        for field in {field for found in surveys for field in found.huge}:
            self._keep_exact(field)

    def _mark(self, field: Field, own: "_Marks", in_table: set[str]) -> str:
        """Return a column's decimal mark, from its own cells, the request, or the other columns."""
        if self._decimal and (own.unsure or not own.sure):
            return self._decimal
        if len(own.sure) > 1:
            raise InputError(
                f"{_the_column(field)} has both decimal points and decimal commas, as in "
                f"{listing([own.sure['.'], own.sure[',']])}. Write them all one way."
            )
        if own.sure or not own.unsure:
            return next(iter(own.sure), ".")
        mark = next(iter(in_table), ".")
        is_clear = len(in_table) == 1 if "," in own.unsure else "," not in in_table
        if not is_clear or (self._may_be_thousands(field) and mark in own.unsure):
            raise InputError(
                f"{_the_column(field)} has numbers such as {listing([min(own.unsure.values())])}, "
                f"which can be read two ways. Name the decimal mark with "
                f"{option('decimal', 'comma')} or {option('decimal', 'point')}."
            )
        return mark

    def _keep_exact(self, field: Field) -> None:
        """Whole numbers stay exact beyond 2**53, where doubles do not."""
        space, text = self._scans[0].part.space, Scan.text(field)
        table = space.new_name()
        space.rows(f"CREATE TABLE {table} (whole HUGEINT)")
        for scan in self._scans:
            is_present = f"isnan({self._number(field, text)}) IS NOT TRUE"
            scan.rows(f"INSERT INTO {table} SELECT {_whole(text)}", f"WHERE {is_present}")
        query = f"SELECT count(*) - count(whole), min(whole), max(whole) FROM {table}"
        [(others, low, high)] = space.rows(query)
        for kind, floor, ceiling in (("BIGINT", -(2**63), 2**63), ("UBIGINT", 0, 2**64)):
            if not others and floor <= low and high < ceiling:
                self._whole[field] = kind
                return
        query = f"SELECT count(DISTINCT whole) > count(DISTINCT whole::DOUBLE) FROM {table}"
        if space.rows(query) == [(True,)]:
            raise InputError(
                f"{_the_column(field)} holds numbers that neither a 64-bit integer nor a 64-bit "
                "float can tell apart. Save their ranks instead."
            )


def _the_column(field: Field) -> str:
    return f"{field.source.name}: the column {listing([field.name])}"


def _whole(text: str) -> str:
    digits = rf"regexp_extract({text}, '^ *([+-]?[0-9]+)(?:\.0)? *$', 1)"
    return f"TRY_CAST({digits} AS HUGEINT)"


def _survey(parsers: list[Parser], scan: Scan, table: str) -> Survey:
    """Check the table that these parsers gave, in one query."""
    numbers = [parser.field for parser in parsers if parser.form == "number"]
    labels = [parser.field for parser in parsers if parser.form == "small label"]
    texts = [parser.field for parser in parsers if parser.form == "text"]
    stray = [f"coalesce(isnan({field.alias}), true)" for field in numbers]
    stray += [_may_be_stray(field) for field in texts if field in scan.stored]
    looks_for_strays = stray and not labels and scan.part.may_have_stray_rows
    tests = [
        [f"{field.alias} IS NULL" for field in labels],
        [" AND ".join(stray[:100])] if looks_for_strays else [],
        [f"{field.alias} IS NULL" for field in numbers],
        [is_huge(field.alias) for field in numbers],
    ]
    lists = ("[" + ", ".join(f"bool_or({test})" for test in group) + "]" for group in tests)
    query = f"SELECT {', '.join(lists)} FROM {table} GROUP BY ()"
    [(others, strays, unreadable, huge)] = scan.part.space.rows(query)
    unreadable, huge = tuple(compress(numbers, unreadable)), tuple(compress(numbers, huge))
    return Survey(any(others), any(strays), unreadable, huge)


def is_huge(number: str) -> str:
    return f"isfinite({number}) AND abs({number}) >= {2**53}"


def _may_be_stray(field: Field) -> str:
    text = f"coalesce({_trimmed(field.alias)}, '')"
    heading = literal(field.source.headings[field.column])
    return f"({text} IN ('', {heading}) OR regexp_matches({text}, '^[-#/%=:]'))"


def _usual_labels(cell: str, sample: list[str]) -> str | None:
    """Return SQL for labels such as 0 and 1 in one byte, which is quicker than text."""
    spellings = set(sample)
    if len(spellings) > 4:
        return None
    values = {text: cells.label_value(text) for text in spellings}
    if not all(value in (-1, 0, 1) for value in values.values()):
        return None
    if spellings <= {"0", "1"}:
        values = {"0": 0, "1": 1}
    kind = "BOOLEAN" if all(isinstance(value, bool) for value in values.values()) else "TINYINT"
    cases = " ".join(f"WHEN {literal(text)} THEN ({v:d})::{kind}" for text, v in values.items())
    return f"CASE {cell} {cases} END"


def _any_form(cell: str, decimal: str) -> str:
    """Read a number in any form. DuckDB tries each on the cells that the cheaper ones left."""
    text = _tidy(cell)
    digits = f"regexp_replace({text}, {literal(cells.SEPARATORS[decimal])}, '', 'g')"
    digits = f"replace(replace({digits}, ',', '.'), '%', 'e-2')"
    return f"""coalesce(
        TRY_CAST({_commas_as_points(cell) if decimal == "," else cell} AS DOUBLE),
        CASE WHEN {cell} IS NULL THEN {_NAN} END,
        TRY_CAST(regexp_extract(lower(trim({cell})), {literal(cells.WRAPPED)}, 1) AS DOUBLE),
        TRY_CAST(CASE WHEN {_matches(text, cells.NUMBER[decimal])} THEN {digits}
                      WHEN {_matches(text, _MISSING)} THEN 'nan'
                      WHEN NOT contains({text}, '.') THEN {text} END AS DOUBLE))"""


def id_cell(cell: str) -> str:
    """Return SQL for an id as text. pandas turns 7 into 7.0, which is the same id."""
    whole = rf"regexp_replace({_trimmed(cell)}, '^(-?[0-9]+)\.0$', '\1')"
    return f"CASE WHEN contains({cell}, '.0') THEN {whole} ELSE {_trimmed(cell)} END"


def _trimmed(cell: str) -> str:
    """Remove stray spaces. DuckDB's trim is slow, so it sees only the cells that may need it."""
    is_bare = f"ascii({cell}) BETWEEN 33 AND 126 AND ascii(right({cell}, 1)) BETWEEN 33 AND 126"
    return f"CASE WHEN {is_bare} THEN {cell} ELSE trim({cell}, {literal(cells.SPACES)}) END"


def _tidy(cell: str) -> str:
    text = f"lower(trim({cell}, {literal(cells.PADDING)}))"
    plain = f"translate({text}, '{cells.FANCY}', '{cells.PLAIN}')"
    return f"CASE WHEN strlen({cell}) = length({cell}) THEN {text} ELSE {plain} END"


def _matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def _commas_as_points(cell: str) -> str:
    return f"CASE WHEN NOT contains({cell}, '.') THEN replace({cell}, ',', '.') END"


class _Marks(NamedTuple):
    """For the point and the comma, a cell of one column that has it."""

    sure: dict[str, str]  # where it can only be the decimal mark
    unsure: dict[str, str]  # such as 1.234 and 1,234, which are numbers either way

    @classmethod
    def of(cls, field: Field, scans: list[Scan]) -> "_Marks":
        cell = Scan.text(field)
        text = f"lower(trim({cell}, {literal(cells.PADDING + cells.MINUS)}))"
        point, comma = (_matches(text, cells.NUMBER[mark]) for mark in ".,")
        marks = f"contains({cell}, '.'), contains({cell}, ',')"
        query = f"SELECT {marks}, {point}, {comma}, min({cell})"
        rest = f"WHERE contains({cell}, '.') OR contains({cell}, ',') GROUP BY ALL ORDER BY ALL"
        found = cls({}, {})
        for scan in scans:
            for has_point, has_comma, fits_point, fits_comma, example in scan.rows(query, rest):
                examples = found.unsure if fits_point and fits_comma else found.sure
                if has_point and fits_point:
                    examples["."] = example
                if has_comma and fits_comma:
                    examples[","] = example
        return found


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
    if any(found.unreadable or found.huge for _, found in staged):
        notation.correct([found for _, found in staged])
        staged = [_stage(*each, notation) for each in zip(scans, tables, strict=True)]
    for scan, table, (_, found) in zip(scans, tables, staged, strict=True):
        if found.unreadable:
            raise _not_a_number(found.unreadable[0], scan, table, decimal)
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
    return SQL_TYPES[np.result_type(*(_NUMPY_TYPES[name] for name in types))]


def _stage(scan: Scan, table: str, notation: Notation) -> tuple[Segment, Survey]:
    """Parse a part's rows: in place if that is quick, or else into the table, made anew."""
    part, space, small_labels = scan.part, scan.part.space, True
    with reading(part.name):
        while True:
            parsers = notation.parsers(scan, small_labels and not part.seekable)
            values = ", ".join(f"{parser.sql} AS {parser.field.alias}" for parser in parsers)
            if part.seekable and all(parser.form != "number" for parser in parsers):
                query = f"SELECT r, {values} FROM {scan.table}"
                return Segment(query, part.estimated_rows, part.name, part.place), Survey()
            space.rows(f"DROP TABLE IF EXISTS {table}")
            [(rows,)] = scan.rows(f"CREATE TABLE {table} AS SELECT {values}")
            if not part.agrees_on(rows):
                if scan.tidy():
                    continue
                raise EngineError(f"{rows:,} rows were read, which is not all that it holds")
            found = _survey(parsers, scan, table)
            if found.has_other_labels:
                small_labels = False
            elif not (found.has_stray_rows and scan.tidy()):
                query = f"SELECT rowid AS r, * FROM {table}"
                return Segment(query, rows, part.name, part.place), found


def _not_a_number(field: Field, scan: Scan, table: str, decimal: str | None) -> InputError:
    part, unreadable = scan.part, f"{table} WHERE {field.alias} IS NULL"
    [(count, row)] = part.space.rows(f"SELECT count(*), min(rowid) FROM {unreadable}")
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
    return InputError(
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
