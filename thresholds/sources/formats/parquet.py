"""Read a Parquet file in place, with what pandas and Arrow noted about its columns."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from thresholds.core.text import listing
from thresholds.sources.formats.nested import MAX_ITEMS
from thresholds.sources.formats.parts import Part, Wanted, sample_size
from thresholds.sources.formats.times import duration_digits, duration_text, name_times
from thresholds.sources.request import Request
from thresholds.sources.workspace import EngineError, Workspace

_WIDEST_DECIMAL = 38
_COLUMNS_AT_ONCE = 5_000  # DuckDB reserves room for each.


def is_nested(kind: str) -> bool:
    return kind.endswith("]") or kind.startswith(("STRUCT", "MAP"))


class _Tree(NamedTuple):
    """A column of the file's schema, with all that is nested in it."""

    name: str
    digits: int  # of its widest decimal
    is_half: bool
    has_twins: bool  # members whose names differ only in case


class ParquetPart(Part):
    def __init__(self, path: Path, name: str, request: Request, space: Workspace) -> None:
        self._literal = file = space.file_literal(path)
        self._file = f"read_parquet({file}, hive_partitioning = false"
        self._types = list(space.types(f"FROM {self._file})").values())
        [(rows,)] = space.rows(f"SELECT count(*) FROM {self._file})")
        # DuckDB renames a column that differs from another only in case, so ask the file.
        details = "name, num_children, precision, logical_type"
        schema = iter(space.rows(f"SELECT {details} FROM parquet_schema({file})"))
        trees = [_next_tree(schema) for _ in range(next(schema)[1])]
        super().__init__(name, [tree.name for tree in trees], rows, space)
        self._rounded: dict[int, str] = {}  # These columns can be read, but not copied.
        for i, tree in enumerate(trees):
            self._note_limits(i, tree)
        self.seekable = "file_row_number" not in map(str.lower, self.columns)
        pandas = self._metadata("pandas")
        written = _pandas_types(pandas)
        for i, (column, kind) in enumerate(zip(self.columns, self._types, strict=True)):
            zone, period = written.get(column, (None, None))
            is_zoned = kind == "TIMESTAMP WITH TIME ZONE"
            name_times(self, i, (zone or "UTC") if is_zoned else None, period)
        self._n_stored = len(self.columns)
        self._index = ""  # SQL for one more column
        index = _range_index(pandas, rows, request.is_copied)
        if self.seekable and index and index[0] not in self.columns:
            heading, ids = index
            self._index = f"{ids.start} + r * {ids.step} AS c{self._n_stored}"
            self.columns.append(heading)
            self._types.append("BIGINT")

    def _metadata(self, key: str) -> bytes:
        query = f"SELECT value FROM parquet_kv_metadata({self._literal}) WHERE key = '{key}'"
        return next((value for (value,) in self.space.rows(query)), b"")

    def _note_limits(self, column: int, tree: _Tree) -> None:
        """Record how DuckDB would misread a column, if it would."""
        import duckdb

        if tree.is_half:
            self.halves.add(column)
        if tree.has_twins:
            problem = "is in a struct whose members' names differ only in case. Rename one."
            self.unusable[column] = problem
        if tree.digits > _WIDEST_DECIMAL:
            # DuckDB 1 misreads these, and later versions round them to doubles.
            problems = self.unusable if duckdb.__version__.startswith("1.") else self._rounded
            problems[column] = (
                f"holds decimals of over {_WIDEST_DECIMAL} digits. Save them as doubles or text."
            )

    def scan(self, wanted: Wanted) -> str:
        names = ", ".join(f"c{i}" for i in range(self._n_stored))
        if not self.seekable:
            return f"{self._file}) AS part({names})"
        table = f"{self._file}, file_row_number = true) AS part({names}, r)"
        return f"(SELECT *, {self._index} FROM {table})" if self._index else table

    def whole(self, *, typed: bool) -> str:
        self.unusable |= self._rounded
        durations = dict(duration_digits(self._metadata("ARROW:schema")))
        cells = []
        for i, (name, kind) in enumerate(zip(self.columns, self._types, strict=True)):
            cell, column = f"c{i}", f"The column {listing([name])}"
            if i in durations and kind == "BIGINT" and typed:
                unit = ("seconds", "milliseconds", "microseconds", "nanoseconds")[durations[i] // 3]
                self.space.note(f"{column} holds durations, which are written as whole {unit}.")
            elif i in durations and kind == "BIGINT":
                cell = duration_text(cell, durations[i])
            elif i in self.namers and not (typed and "TIME ZONE" in kind):
                cell = self.namers[i](cell)
            cells.append(f"{cell} AS c{i}")
        return f"(SELECT {', '.join(cells)} FROM {self.scan({})})"

    def sample(self) -> list[list[str]]:
        texts = [self._text(f"c{i}", kind) for i, kind in enumerate(self._types)]
        starts = range(0, len(texts), _COLUMNS_AT_ONCE)
        batches = [self._readable(texts[start : start + _COLUMNS_AT_ONCE]) for start in starts]
        return [list(chain(*pieces)) for pieces in zip(*batches, strict=True)]

    def _readable(self, texts: list[str]) -> list[list[str]]:
        with suppress(EngineError):
            return self._sampled(texts)
        for i, text in enumerate(texts):  # A column that cannot be read matters only if it is used.
            try:
                self._sampled([text])
            except EngineError:
                texts[i] = "''"
        return self._sampled(texts)

    def _text(self, cell: str, kind: str) -> str:
        """Write SQL for a cell's text, but not of embeddings or images, which are slow to read."""
        if kind in ("FLOAT[]", "DOUBLE[]"):
            first = self.space.rows(f"SELECT len({cell}) FROM {self.scan({})} LIMIT 1")
            if any((length or 0) > MAX_ITEMS for (length,) in first):
                return "'[...]'"
        if not is_nested(kind):
            return f"coalesce(CAST({cell} AS VARCHAR), '')"
        return "'{...}'" if " BLOB" in kind else f"coalesce(CAST(to_json({cell}) AS VARCHAR), '')"

    def _sampled(self, texts: list[str]) -> list[list[str]]:
        query = f"SELECT {', '.join(texts)} FROM {self.scan({})}"
        size, rows = sample_size(len(self.columns)), self.estimated_rows
        if not self.seekable or rows <= size:
            return [list(row) for row in self.space.rows(f"{query} LIMIT {size}")]
        size //= 3
        return [
            list(row)
            for start in (0, (rows - size) // 2, rows - size)
            for row in self.space.rows(f"{query} WHERE r >= {start} AND r < {start + size}")
        ]


def _next_tree(schema: Iterator[tuple]) -> _Tree:
    name, n_children, precision, logical_type = next(schema)
    if not n_children:
        return _Tree(name, precision or 0, str(logical_type).startswith("Float16"), False)
    children = [_next_tree(schema) for _ in range(n_children)]
    names, digits, halves, twins = zip(*children, strict=True)
    has_twins = any(twins) or len(set(map(str.lower, names))) < n_children
    return _Tree(name, max(digits), all(halves), has_twins)


def _pandas_types(note: bytes) -> dict[str, tuple[str | None, str | None]]:
    """Return the time zone and the kind of period that pandas noted for each column."""
    types = {}
    with suppress(ValueError, LookupError, TypeError):
        for column in json.loads(note)["columns"]:
            period = re.fullmatch(r"period\[([\w-]+)\]", column["numpy_type"])
            zone = (column["metadata"] or {}).get("timezone")
            types[column["field_name"]] = zone, period[1] if period else None
    return types


def _range_index(note: bytes, rows: int, is_copied: bool) -> tuple[str, range] | None:
    """pandas stores an index of evenly spaced ids only in its note, and not as a column."""
    with suppress(ValueError, LookupError, TypeError):
        [index] = json.loads(note)["index_columns"]
        ids = range(index["start"], index["stop"], index["step"])
        if len(ids) == rows and index["name"] is not None:
            return str(index["name"]), ids
        if len(ids) == rows and ids != range(rows) and is_copied:
            return "__index_level_0__", ids  # pandas gives this name to any other unnamed index.
    return None
