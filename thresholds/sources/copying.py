"""Write a source's rows again, as they were and in order, with decisions beside them."""

from collections import Counter
from pathlib import Path

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option
from thresholds.sources.formats.opening import Source
from thresholds.sources.formats.parquet import is_nested
from thresholds.sources.formats.parts import Part
from thresholds.sources.formulas import defused_sql
from thresholds.sources.workspace import Workspace, identifier, literal, reading

_SIGNED = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"}
_NEVER_A_FORMULA = {*_SIGNED, *(f"U{kind}" for kind in _SIGNED), "FLOAT", "DOUBLE", "BOOLEAN"}
_ROW_GROUP_BYTES = 16_000_000
_FEWEST_ROWS, _MOST_ROWS = 2_048, 122_880  # in a row group: DuckDB's least, and its usual


class Copy:
    """A source's stored columns, and then the `added` ones. No `delimiter` means Parquet.

    Make it before any rows are loaded, since it may change how a part is read.
    """

    def __init__(
        self, source: Source, added: list[str], delimiter: str | None, space: Workspace
    ) -> None:
        self._source, self.delimiter, self._space = source, delimiter, space
        _add_rare_columns(source)
        self._columns = [i for i in range(len(source.headings)) if i not in source.addresses]
        # Only text can have a heading that is empty or repeated.
        names = source.headings if delimiter and any(source.headings) else source.columns
        own, new = [names[i] for i in self._columns], set(map(str.lower, added))
        if taken := [name for name in own if name.lower() in new]:
            raise InputError(
                f"{source.name} has a column {listing(taken[:1])} already. "
                f"Give the decisions another name with {option('decision_column')}."
            )
        self.headings = [*own, *added]
        counts = Counter(map(str.lower, self.headings))
        twins = [name for name in self.headings if counts[name.lower()] > 1]
        if twins and delimiter is None:  # DuckDB would rename them.
            raise InputError(
                f"The columns {listing(twins)} differ only in case, and would lose their names in "
                "Parquet. Rename one, or write CSV."
            )

    def write(self, decisions: str, flags: list[str], *, only_flagged: bool) -> Path:
        """A temporary file. Delimited text comes without its header.

        `decisions` is a table with a line for each row, whose columns `flags` are the added ones.
        """
        cells = [*(f"k{i}" for i in self._columns), *flags]
        # The join would pad the shorter side, and leave rows with the decisions of others.
        test = f"""CASE WHEN is_row IS NULL OR {flags[0]} IS NULL
            THEN error('its rows changed while it was read')
            ELSE {" OR ".join(flags) if only_flagged else "true"} END"""
        with reading(self._source.name):
            rows = self._rows()
            if self.delimiter is None:
                named = zip(cells, self.headings, strict=True)
                cells = [f"{cell} AS {identifier(name)}" for cell, name in named]
                options = self._parquet_options(rows)
            else:
                options = f"FORMAT csv, HEADER false, DELIMITER {literal(self.delimiter)}"
            joined = f"(SELECT *, true AS is_row FROM ({rows})) POSITIONAL JOIN {decisions}"
            return self._saved(f"SELECT {', '.join(cells)} FROM {joined} WHERE {test}", options)

    def _saved(self, query: str, options: str) -> Path:
        path = self._space.new_file()
        self._space.rows(f"COPY ({query}) TO {literal(str(path))} ({options})")
        return path

    def _parquet_options(self, rows: str) -> str:
        """DuckDB holds whole row groups while it writes, so long rows need short ones."""
        some = f"(FROM ({rows}) LIMIT 100) AS line"
        [(longest,)] = self._space.rows(f"SELECT max(strlen(CAST(line AS VARCHAR))) FROM {some}")
        size = min(max(_ROW_GROUP_BYTES // (longest or 1), _FEWEST_ROWS), _MOST_ROWS)
        return f"FORMAT parquet, ROW_GROUP_SIZE {size}"

    def _rows(self) -> str:
        """A query of all the parts, in which column i is named ki."""
        parts, space = self._source.parts, self._space
        stored = [self._stored(part) for part in parts]
        common = {i: self._common_type(i, [cells for _, cells in stored]) for i in self._columns}
        queries = [
            f"SELECT {', '.join(f'{self._cell(cells.get(i), common[i])} AS k{i}' for i in common)} "
            f"FROM {table}"
            for table, cells in stored
        ]
        if len(parts) == 1:
            return queries[0]
        pieces = []  # A union of a thousand parts would hold them all open, and be slow to plan.
        for part, query in zip(parts, queries, strict=True):
            with reading(part.name):
                pieces.append(space.file_literal(self._saved(query, self._parquet_options(query))))
        return f"FROM read_parquet([{', '.join(pieces)}], hive_partitioning = false)"

    def _stored(self, part: Part) -> tuple[str, dict[int, tuple[str, str]]]:
        """A part's table, and the SQL and the type of each of the source's columns that it has."""
        with reading(part.name):
            table = part.scan({own: {(): False} for own in range(len(part.columns))})
            types = self._space.types(f"FROM {table}")
        cells = {}
        for column, own in part.layout.items():
            if isinstance(own, str):
                cells[column] = f"nullif({literal(own)}, '')", "VARCHAR"
            elif problem := part.unusable.get(own) or part.uncopyable.get(own):
                raise InputError(
                    f"{part.name}: the column {listing([part.columns[own]])} {problem}"
                )
            elif own in part.namers and (self.delimiter or "TIME ZONE" not in types[f"c{own}"]):
                cells[column] = part.namers[own](f"c{own}"), "VARCHAR"
            elif types[f"c{own}"] != '"NULL"':
                cells[column] = f"c{own}", types[f"c{own}"]
        return table, cells

    def _common_type(self, column: int, parts: list[dict[int, tuple[str, str]]]) -> str:
        """One that loses nothing of any part. Left to DuckDB, a long id could become a double."""
        types = {cells[column][1] for cells in parts if column in cells} or {"VARCHAR"}
        if len(types) == 1:
            return types.pop()
        if types <= _SIGNED or types <= {"FLOAT", "DOUBLE"}:
            return "BIGINT" if types <= _SIGNED else "DOUBLE"
        if self.delimiter is None:
            self._space.note(
                f"The parts of {self._source.name} store {listing([self._source.columns[column]])} "
                f"as {listing(sorted(types))}, so it is written as text."
            )
        return "VARCHAR"

    def _cell(self, stored: tuple[str, str] | None, wanted: str) -> str:
        sql, kind = stored or (f"CAST(NULL AS {wanted})", wanted)
        text = f"CAST({f'to_json({sql})' if is_nested(kind) else sql} AS VARCHAR)"
        if self.delimiter and wanted not in _NEVER_A_FORMULA:
            return defused_sql(text)
        # By way of text, since a float32 0.7 that is simply widened falls below 0.7.
        return sql if kind == wanted else f"CAST({text} AS {wanted})"


def _add_rare_columns(source: Source) -> None:
    """Those that a sample of the rows did not show."""
    for part in source.parts:
        known = len(part.columns)
        with reading(part.name):
            part.find_all_columns()
        for own, name in enumerate(part.columns[known:], known):
            part.layout[_place_for(name, part, source)] = own


def _place_for(name: str, part: Part, source: Source) -> int:
    for column, heading in enumerate(source.headings):
        if heading == name and column not in part.layout and column not in source.addresses:
            return column
    source.columns.append(name)
    source.headings.append(name)
    source.sample.append([""] * len(source.sample[0]))
    return len(source.headings) - 1
