"""Bring the needed columns of a source to where any range of rows can be read quickly.

Parquet with numeric scores stays where it is. All else is parsed once into a DuckDB table, which
moves to the temporary folder when it outgrows its share of memory.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option
from thresholds.sources import cells
from thresholds.sources.formats.opening import Member, Source
from thresholds.sources.reading import parsing
from thresholds.sources.workspace import EngineError, Workspace, literal, reading

_NUMPY_TYPES = {
    **{"BOOLEAN": "?", "FLOAT": "f4", "DOUBLE": "f8"},
    **{"TINYINT": "i1", "SMALLINT": "i2", "INTEGER": "i4", "BIGINT": "i8"},
    **{"UTINYINT": "u1", "USMALLINT": "u2", "UINTEGER": "u4", "UBIGINT": "u8"},
}
_SQL_TYPES = {np.dtype(code): name for name, code in _NUMPY_TYPES.items()}


@dataclass(frozen=True)
class Field:
    """A column of a source, wanted as a "number", a "label" or "text"."""

    column: int
    kind: str

    @property
    def alias(self) -> str:
        return f"{self.kind}{self.column}"


@dataclass(frozen=True)
class Segment:
    """A query whose column `r` numbers its rows from 0."""

    query: str
    rows: int
    name: str
    place: Callable[[int], str]


@dataclass(frozen=True)
class Loaded:
    segments: list[Segment]
    types: dict[str, str]
    has_text_numbers: bool = False

    @property
    def rows(self) -> int:
        return sum(segment.rows for segment in self.segments)

    def gather(self, query: Callable[[str], str], space: Workspace) -> str:
        """A new table of what a query gives on each part, with `r` running on from part to part.

        One query over a union of a thousand parts would take seconds to plan.
        """
        table, start = space.new_name(), 0
        for segment in self.segments:
            rows = f"(SELECT * REPLACE (r + {start} AS r) FROM ({segment.query}))"
            verb = f"INSERT INTO {table}" if start else f"CREATE TABLE {table} AS"
            with reading(segment.name):
                space.rows(f"{verb} {query(rows)}")
            start += segment.rows
        return table

    def locate(self, row: int) -> str:
        for segment in self.segments:
            if row < segment.rows:
                break
            row -= segment.rows
        place = segment.place(row)
        return place if len(self.segments) == 1 else f"{place} of {segment.name}"


def load(source: Source, fields: Sequence[Field], decimal: str | None, space: Workspace) -> Loaded:
    fields = list(dict.fromkeys(fields))
    parts, has_text_numbers = [], False
    for member in source.members:
        with reading(member.part.name):
            loader = _PartLoader(source, member, fields, decimal, space)
            parts.append(loader.load())
        has_text_numbers |= bool(loader.parsed)
    parts = [(segment, types) for segment, types in parts if segment.rows]
    if not parts:
        raise InputError(f"{source.name} has no rows.")
    types = {f.alias: _common_type({own[f.alias] for _, own in parts}) for f in fields}
    casts = ", ".join(f"CAST({alias} AS {kind}) AS {alias}" for alias, kind in types.items())
    segments = [
        Segment(f"SELECT r, {casts} FROM ({part.query})", part.rows, part.name, part.place)
        for part, _ in parts
    ]
    return Loaded(segments, types, has_text_numbers)


def _common_type(types: set[str]) -> str:
    if "VARCHAR" in types:
        return "VARCHAR"
    return _SQL_TYPES[np.result_type(*(_NUMPY_TYPES[name] for name in types))]


class _PartLoader:
    def __init__(
        self,
        source: Source,
        member: Member,
        fields: list[Field],
        decimal: str | None,
        space: Workspace,
    ) -> None:
        self.source, self.member, self.part, self.space = source, member, member.part, space
        self.fields, self.decimal = fields, decimal
        self.columns = [field.column for field in fields]
        self.table = space.new_name()
        self.own_types = member.types(self.columns)
        texts = [
            f for f in fields if f.kind == "number" and self.own_types[f.column] not in _NUMPY_TYPES
        ]
        sample = [cell for field in texts[:20] for cell in source.sample[field.column][:100]]
        form = partial(parsing.any_form, decimal=decimal) if decimal else parsing.usual_form(sample)
        # The numbers that are stored as text, and the SQL that now reads each.
        self.parsed = {field: form(self._text(field)) for field in texts}
        self.usual_labels: dict[Field, str] = {}

    def load(self) -> tuple[Segment, dict[str, str]]:
        if self.part.seekable and not self.parsed:
            query, rows = self._query("r, "), self.part.estimated_rows
        else:
            if not self._stage_with_usual_labels():
                self._stage()
                if self._has_stray_rows() and self.part.tidy():
                    self._stage()
            if self.parsed:
                self._settle_numbers()
            query = f"SELECT rowid AS r, * FROM {self.table}"
            [(rows,)] = self.space.rows(f"SELECT count(*) FROM {self.table}")
        return Segment(query, rows, self.part.name, self.part.place), self.space.types(query)

    def _text(self, field: Field) -> str:
        return f"CAST({self.member.cell(field.column)} AS VARCHAR)"

    def _expression(self, field: Field) -> str:
        cell, kind = self.member.cell(field.column), self.own_types[field.column]
        if sql := self.parsed.get(field) or self.usual_labels.get(field):
            return sql
        if field.kind == "text" and kind in ("FLOAT", "DOUBLE"):
            return f"nullif({self._text(field)}, 'nan')"
        if field.kind == "text" or kind not in _NUMPY_TYPES:
            return self._text(field)
        return f"CAST({cell} AS TINYINT)" if (field.kind, kind) == ("number", "BOOLEAN") else cell

    def _query(self, first: str = "") -> str:
        cells = ", ".join(f"{self._expression(field)} AS {field.alias}" for field in self.fields)
        return f"SELECT {first}{cells} FROM {self.member.scan(self.columns)}"

    def _stage(self) -> None:
        self.space.rows(f"DROP TABLE IF EXISTS {self.table}")
        try:
            self.space.rows(f"CREATE TABLE {self.table} AS {self._query()}")
        except EngineError:
            if not self.part.tidy():
                raise
            self._stage()

    def _stage_with_usual_labels(self) -> bool:
        """Succeeds when every row has a label that the sample showed, so none is stray."""
        for field in self.fields:
            if field.kind == "label" and self.own_types[field.column] == "VARCHAR":
                sample = self.source.sample[field.column]
                if sql := parsing.usual_labels(self._text(field), sample):
                    self.usual_labels[field] = sql
        if self.usual_labels:
            self._stage()
            if any(self._any_row(f"{field.alias} IS NULL") for field in self.usual_labels):
                self.usual_labels = {}
        return bool(self.usual_labels)

    def _any_row(self, test: str) -> bool:
        return bool(self.space.rows(f"SELECT 1 FROM {self.table} WHERE {test} LIMIT 1"))

    def _has_stray_rows(self) -> bool:
        """Whether some row may be blank, a comment or the header again: it has no number."""
        tests = [f"coalesce(isnan({field.alias}), true)" for field in self.parsed]
        for field in self.fields:
            if field.kind != "number" and self.own_types[field.column] == "VARCHAR":
                heading = literal(self.source.headings[field.column])
                text = f"coalesce({parsing.trimmed(field.alias)}, '')"
                stray = f"({text} IN ('', {heading}) OR regexp_matches({text}, '^[-#/%=:]'))"
                if isinstance(self.member.layout[field.column], int):
                    tests.append(stray)
        return bool(tests) and self._any_row(" AND ".join(tests[:100]))

    def _survey(self) -> dict[Field, tuple[int, float]]:
        """For each parsed column: how many cells are unreadable, and the largest size."""
        aggregates = ", ".join(
            f"count(*) - count({a}), max(CASE WHEN isfinite({a}) THEN abs({a}) ELSE 0 END)"
            for a in (field.alias for field in self.parsed)
        )
        [row] = self.space.rows(f"SELECT {aggregates} FROM {self.table}")
        return {field: row[2 * i : 2 * i + 2] for i, field in enumerate(self.parsed)}

    def _settle_numbers(self) -> None:
        survey = self._survey()
        odd = [field for field, (unreadable, _) in survey.items() if unreadable]
        if odd and self.decimal is None:
            for field, mark in zip(self.parsed, self._decimal_marks(), strict=True):
                self.parsed[field] = parsing.any_form(self._text(field), mark)
            self._stage()
            survey = self._survey()
        for field, (unreadable, _) in survey.items():
            if unreadable:
                raise self._unreadable(field, unreadable)
        huge = [field for field, (_, largest) in survey.items() if (largest or 0) >= 2**53]
        if sum(map(self._read_as_integers, huge)):
            self._stage()

    def _aggregate(self, aggregates: list[str]) -> tuple:
        scan = self.member.scan(self.columns)
        return self.space.rows(f"SELECT {', '.join(aggregates)} FROM {scan}")[0]

    def _decimal_marks(self) -> list[str]:
        """The mark of each parsed column, judged on all of its cells."""
        texts = list(map(self._text, self.parsed))
        if not any(self._aggregate([f"bool_or(contains({text}, ','))" for text in texts])):
            return ["."] * len(texts)
        row = self._aggregate([sql for text in texts for sql in parsing.Marks.aggregates(text)])
        seen = [parsing.Marks(*row[i : i + 4]) for i in range(0, len(row), 4)]
        return [
            marks.decimal(seen, f"{self.part.name}: {self._column(field)}")
            for field, marks in zip(self.parsed, seen, strict=True)
        ]

    def _column(self, field: Field) -> str:
        return f"the column {listing([self.source.columns[field.column]])}"

    def _read_as_integers(self, field: Field) -> bool:
        whole = parsing.whole_number(self._text(field))
        others, low, high = self._aggregate(
            [
                f"count(*) FILTER ({whole} IS NULL AND NOT isnan({self.parsed[field]}))",
                f"min({whole})",
                f"max({whole})",
            ]
        )
        for kind, floor, ceiling in (("BIGINT", -(2**63), 2**63), ("UBIGINT", 0, 2**64)):
            if not others and floor <= low and high < ceiling:
                self.parsed[field] = f"CAST({whole} AS {kind})"
                return True
        return False

    def _unreadable(self, field: Field, count: int) -> InputError:
        [(row,)] = self.space.rows(
            f"SELECT min(rowid) FROM {self.table} WHERE {field.alias} IS NULL"
        )
        scan = self.member.scan(self.columns)
        [(cell,)] = self.space.rows(f"SELECT {self._text(field)} FROM {scan} LIMIT 1 OFFSET {row}")
        others = f", the first of {count:,} such cells" if count > 1 else ""
        advice = f"Correct it, or empty it and drop such rows with {option('nan_policy', 'omit')}."
        if self.decimal and cells.number(cell) is not None:
            advice = f"Check {option('decimal', 'point' if self.decimal == '.' else 'comma')}."
        elif cell.lstrip().startswith(("[", "{")):
            advice = "Save the positive class's score in a column of its own."
        return InputError(
            f"{self.part.name}: {listing([cell])} on {self.part.place(row)} of "
            f"{self._column(field)} is not a number{others}. {advice}"
        )
