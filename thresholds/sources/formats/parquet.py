"""A Parquet file, read in place."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from thresholds.sources.formats.nested import MAX_ITEMS
from thresholds.sources.formats.parts import Part, Wanted, sample_size
from thresholds.sources.formats.times import name_times
from thresholds.sources.workspace import EngineError, Workspace

_WIDEST_DECIMAL = 38


def is_nested(kind: str) -> bool:
    return kind.endswith("]") or kind.startswith(("STRUCT", "MAP"))


class ParquetPart(Part):
    def __init__(self, path: Path, name: str, space: Workspace) -> None:
        file = space.file_literal(path)
        self._file = f"read_parquet({file}, hive_partitioning = false"
        self._types = list(space.types(f"FROM {self._file})").values())
        [(rows,)] = space.rows(f"SELECT count(*) FROM {self._file})")
        # DuckDB renames a column that differs from another only in case, so ask the file.
        schema = space.rows(f"SELECT name, num_children, precision FROM parquet_schema({file})")
        columns = _columns(schema, may_round=True)
        super().__init__(name, [column for column, _ in columns], rows, space)
        self.unusable = {i: problem for i, (_, problem) in enumerate(columns) if problem}
        exact = enumerate(_columns(schema, may_round=False))
        self.uncopyable = {i: problem for i, (_, problem) in exact if problem}
        self.seekable = "file_row_number" not in map(str.lower, self.columns)
        written = _pandas_types(file, space)
        for i, (column, kind) in enumerate(zip(self.columns, self._types, strict=True)):
            zone, period = written.get(column, (None, None))
            is_zoned = kind == "TIMESTAMP WITH TIME ZONE"
            name_times(self, i, zone or "UTC" if is_zoned else None, period)

    def scan(self, wanted: Wanted) -> str:
        names = ", ".join(f"c{i}" for i in range(len(self.columns)))
        if self.seekable:
            return f"{self._file}, file_row_number = true) AS part({names}, r)"
        return f"{self._file}) AS part({names})"

    def sample(self) -> list[list[str]]:
        texts = [self._text(f"c{i}", kind) for i, kind in enumerate(self._types)]
        with suppress(EngineError):
            return self._some(texts)
        for i, text in enumerate(texts):  # A column that cannot be read matters only if it is used.
            try:
                self._some([text])
            except EngineError:
                texts[i] = "''"
        return self._some(texts)

    def _text(self, cell: str, kind: str) -> str:
        """Embeddings and images are slow to read, and hold no scores."""
        if kind in ("FLOAT[]", "DOUBLE[]"):
            first = self.space.rows(f"SELECT len({cell}) FROM {self.scan({})} LIMIT 1")
            if any((length or 0) > MAX_ITEMS for (length,) in first):
                return "'[...]'"
        if not is_nested(kind):
            return f"coalesce(CAST({cell} AS VARCHAR), '')"
        return "'{...}'" if " BLOB" in kind else f"coalesce(CAST(to_json({cell}) AS VARCHAR), '')"

    def _some(self, texts: list[str]) -> list[list[str]]:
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


def _columns(schema: list[tuple], *, may_round: bool) -> list[tuple[str, str | None]]:
    nodes = iter(schema)
    return [_next_column(nodes, may_round) for _ in range(next(nodes)[1])]


def _next_column(schema: Iterator[tuple], may_round: bool) -> tuple[str, str | None]:
    """The name of the next column of a schema's tree, and why DuckDB would misread it, if so."""
    import duckdb

    name, n_children, precision = next(schema)
    children = [_next_column(schema, may_round) for _ in range(n_children or 0)]
    # DuckDB 1 misreads these, and later versions round them to doubles.
    if (precision or 0) > _WIDEST_DECIMAL and (
        duckdb.__version__.startswith("1.") or not may_round
    ):
        return (
            name,
            f"holds decimals of over {_WIDEST_DECIMAL} digits. Save them as doubles or text.",
        )
    if len({child.lower() for child, _ in children}) < len(children):
        return name, "is in a struct whose members' names differ only in case. Rename one."
    return name, next((problem for _, problem in children if problem), None)


def _pandas_types(file: str, space: Workspace) -> dict[str, tuple[str | None, str | None]]:
    """The time zone and the kind of period that pandas noted for each column."""
    query = f"SELECT value FROM parquet_kv_metadata({file}) WHERE key = 'pandas'"
    types = {}
    for (note,) in space.rows(query):
        with suppress(ValueError, LookupError, TypeError):
            for column in json.loads(note)["columns"]:
                period = re.fullmatch(r"period\[([\w-]+)\]", column["numpy_type"])
                zone = (column["metadata"] or {}).get("timezone")
                types[column["field_name"]] = zone, period[1] if period else None
    return types
