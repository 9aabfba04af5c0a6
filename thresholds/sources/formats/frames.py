"""Read the tables that Python holds: pandas, polars, Arrow, NumPy and DuckDB."""

import re
import sys
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from zipfile import BadZipFile

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, printable
from thresholds.inputs.arrays import as_array, library_of
from thresholds.sources import vocabulary
from thresholds.sources.formats.nested import as_text
from thresholds.sources.formats.parquet import ParquetPart, is_nested
from thresholds.sources.formats.parts import Part, Wanted, check_width, sample_size
from thresholds.sources.formats.times import name_times
from thresholds.sources.request import Request
from thresholds.sources.workspace import Workspace, engine_errors

# The types that come back from Parquet as they went in.
_KEPT = re.compile(r"BOOLEAN|FLOAT|DOUBLE|U?(?:TINY|SMALL|BIG)INT|U?INTEGER|TIMESTAMP WITH .*")
# Types that DuckDB cannot scan, alone or inside a list or record. They go as text.
_NOT_FOR_DUCKDB = re.compile(r"halffloat|decimal256|Float16|Int128|\bNull\b")
_HALF = ("halffloat", "Float16")


def frame_part(table: Any, name: str, request: Request, space: Workspace) -> Part:
    library = type(table).__module__.partition(".")[0].lstrip("_")
    if library == "duckdb" and hasattr(table, "write_parquet"):
        return _relation_part(table, name, request, space)
    if library == "polars" and hasattr(table, "collect"):
        table = table.collect()
    if library == "pyarrow" and hasattr(table, "read_all"):
        table = table.read_all()
    if hasattr(table, "iloc") and hasattr(table, "columns"):
        return _PandasPart(table, name, space)
    if library in ("polars", "pyarrow") and hasattr(table, "select"):
        return _ArrowPart(table, name, space)
    if isinstance(table, Mapping):
        return _ArraysPart(table, name, space)
    raise InputError(
        f"Cannot read a table from {type(table).__name__}. Give a path, a pandas, polars or Arrow "
        "table, a dict of arrays or a DuckDB relation."
    )


def numpy_part(path: Path, name: str, stem: str, space: Workspace) -> Part:
    """Load an .npy file, whose columns are named after it, or an .npz file."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            arrays = dict(loaded) if isinstance(loaded, Mapping) else {stem: loaded}
    except (ValueError, EOFError, BadZipFile, zlib.error) as error:
        raise InputError(
            f"{name} cannot be read ({printable(error)}). If it holds Python objects, save it "
            "with a type of numbers or text; otherwise it is damaged or cut short."
        ) from None
    if isinstance(loaded, np.ndarray) and loaded.dtype.names:
        arrays = {field: loaded[field] for field in loaded.dtype.names}
    return _ArraysPart(arrays, name, space)


class _MemoryPart(Part):
    """Only the columns asked for reach DuckDB, so the others may hold anything."""

    def _select(self, columns: Sequence[int]) -> object:
        raise NotImplementedError

    def _values(self, column: int, rows: list[int]) -> list[object]:
        raise NotImplementedError

    def scan(self, wanted: Wanted) -> str:
        view, columns = self.space.new_name(), list(wanted)
        with engine_errors():
            self.space.connection.register(view, self._select(columns))
        return f"{view} AS part({', '.join(f'c{i}' for i in columns)})"

    def sample(self) -> list[list[str]]:
        size = min(self.estimated_rows, sample_size(len(self.columns)))
        # At random, since an even stride can fall in step with the data.
        rows = sorted(np.random.default_rng(0).choice(self.estimated_rows, size, False).tolist())
        columns = [self._texts(i, rows) for i in range(len(self.columns))]
        return list(map(list, zip(*columns, strict=True)))

    def _texts(self, column: int, rows: list[int]) -> list[str]:
        try:
            return list(map(as_text, self._values(column, rows)))
        except (ValueError, TypeError, OverflowError):  # That matters only if it is used.
            return [""] * len(rows)


class _PandasPart(_MemoryPart):
    def __init__(self, frame: Any, name: str, space: Workspace) -> None:
        levels = [level for level in frame.index.names if level is not None]
        self._series = [frame.iloc[:, i] for i in range(frame.shape[1])]
        levels = [level for level in levels if level not in frame.columns]
        self._series += [frame.index.get_level_values(level).to_series() for level in levels]
        super().__init__(name, list(map(str, [*frame.columns, *levels])), len(frame), space)
        self.halves = {i for i, each in enumerate(self._series) if each.dtype == np.float16}

    def _select(self, columns: Sequence[int]) -> object:
        import pandas as pd

        def plain(series: Any) -> Any:
            series = series.reset_index(drop=True)
            if series.dtype == "category" and series.cat.categories.dtype.kind == "f":
                series = series.astype(series.cat.categories.dtype)
            if isinstance(series.dtype, pd.SparseDtype) and series.dtype.kind == "f":
                series = series.sparse.to_dense()
            if series.dtype == np.float16:
                return series.astype(np.float32)
            if series.dtype.kind in "biuf" and not isinstance(series.dtype, pd.SparseDtype):
                return series
            has_lists = pd.api.types.infer_dtype(series) in ("mixed", "unknown-array")
            texts = series.astype(object).map(as_text) if has_lists else series.astype(str)
            return texts.astype(object).where(series.notna(), None)

        return pd.DataFrame({f"c{i}": plain(self._series[i]) for i in columns})

    def _values(self, column: int, rows: list[int]) -> list[object]:
        return self._series[column].iloc[rows].tolist()


class _ArrowPart(_MemoryPart):
    scans_once = True  # DuckDB 1 uses up the stream.

    def __init__(self, table: Any, name: str, space: Workspace) -> None:
        self._table = table
        self._is_polars = not hasattr(table, "column_names")
        names = table.columns if self._is_polars else table.column_names
        super().__init__(name, list(names), len(table), space)
        self._types = table.dtypes if self._is_polars else table.schema.types
        for i, kind in enumerate(self._types):
            zone = getattr(kind, "time_zone" if self._is_polars else "tz", None)
            name_times(self, i, zone, getattr(kind, "freq", None))
        self.halves = {i for i, kind in enumerate(self._types) if str(kind) in _HALF}

    def _select(self, columns: Sequence[int]) -> object:
        picked = {f"c{i}": self._scannable(i) for i in columns}
        table = type(self._table)(picked) if self._is_polars else self._table.from_pydict(picked)
        # Offered by Arrow's C interface alone, for which DuckDB needs no pyarrow.
        return SimpleNamespace(__arrow_c_stream__=table.__arrow_c_stream__)

    def _scannable(self, column: int) -> object:
        kind = str(self._types[column])
        values = self._table.to_series(column) if self._is_polars else self._table.column(column)
        if kind in _HALF:
            return values.cast(sys.modules["polars"].Float32 if self._is_polars else "float32")
        if _NOT_FOR_DUCKDB.search(kind):
            return list(map(as_text, values.to_list() if self._is_polars else values.to_pylist()))
        return values

    def _values(self, column: int, rows: list[int]) -> list[object]:
        if self._is_polars:
            return self._table.to_series(column).gather(rows).to_list()
        values = self._table.column(column)
        return [values[row].as_py() for row in rows]


class _ArraysPart(_MemoryPart):
    def __init__(self, arrays: Mapping[object, Any], name: str, space: Workspace) -> None:
        columns = [each for key, values in arrays.items() for each in _vectors(values, str(key))]
        self._arrays = [array for _, array in columns]
        lengths = sorted({len(array) for array in self._arrays})
        if len(lengths) > 1:
            raise InputError(f"The columns of {name} differ in length: {listing(lengths)}.")
        indexes = [values.index for values in arrays.values() if hasattr(values, "iloc")]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise InputError(
                f"The Series in {name} have different indexes. Align them in a DataFrame first."
            )
        super().__init__(name, [key for key, _ in columns], max(lengths, default=0), space)
        self.halves = {i for i, array in enumerate(self._arrays) if array.dtype == np.float16}
        for i, array in enumerate(self._arrays):
            if array.ndim > 1:  # Images, perhaps.
                self.unusable[i] = f"has shape {array.shape}; it needs one value a row."
                self._arrays[i] = np.full(len(array), None)

    def _select(self, columns: Sequence[int]) -> object:
        def plain(array: np.ndarray) -> np.ndarray:
            if array.dtype.kind == "f":
                array = np.ma.filled(array, np.nan)
                return array.astype("f4" if array.itemsize <= 4 else "f8", order="C", copy=False)
            # DuckDB 1 would drop a mask, so masked integers go as text, which can be null.
            if array.dtype.kind in "biuf" and not np.ma.is_masked(array):
                return array.astype(array.dtype.newbyteorder("="), order="C", copy=False)
            values = (array.astype(str) if array.dtype.kind in "SM" else array).tolist()
            return np.array([None if _is_null(v) else as_text(v) for v in values], dtype=object)

        return {f"c{i}": plain(self._arrays[i]) for i in columns}

    def _values(self, column: int, rows: list[int]) -> list[object]:
        return self._arrays[column][rows].tolist()


def _is_null(value: object) -> bool:
    is_nan = isinstance(value, float) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _vectors(values: Any, column: str) -> list[tuple[str, np.ndarray]]:
    """Name an array after its column, or each column of a matrix like `proba.1`."""
    if library_of(values) == "torch" or "bfloat" in str(getattr(values, "dtype", "")):
        values, _ = as_array(values, column)
    try:
        array = np.asanyarray(values)
    except ValueError:
        array = np.asarray(values, dtype=object)
    if isinstance(values, list | tuple) and array.dtype.kind == "U":
        array = np.asarray(values, dtype=object)  # Keeps a NaN among names from becoming "nan".
    if array.ndim > 1 and array.dtype == object and any(isinstance(v, dict) for v in array.flat):
        array = np.fromiter(values, object)  # Each row's list of records is one cell.
    if not array.ndim:
        raise InputError(f"The column {listing([column])} is one value; it needs one for each row.")
    if array.ndim != 2 or array.shape[1] == 1:
        return [(column, array[:, 0] if array.ndim == 2 else array)]
    check_width(array.shape[1], listing([column]))
    return [(f"{column}.{i}", array[:, i]) for i in range(array.shape[1])]


def _relation_part(relation: Any, name: str, request: Request, space: Workspace) -> Part:
    """The query runs just once, into a Parquet file, since what it reads may give its rows once."""
    cells = []
    for i, (column, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        if _is_unused(column, request):
            cells.append(f"NULL::VARCHAR AS c{i}")
        elif _KEPT.fullmatch(str(kind)) or (is_nested(str(kind)) and "HUGEINT" not in str(kind)):
            cells.append(f"#{i} AS c{i}")
        else:
            cells.append(f"#{i}::VARCHAR AS c{i}")
    path = space.new_file()
    with engine_errors():
        # The alias makes positions count the columns that a join gives, and not those it takes.
        relation.set_alias("given").project(", ".join(cells)).write_parquet(str(path))
    part = ParquetPart(path, name, request, space)
    part.columns = list(relation.columns)
    return part


def _is_unused(column: str, request: Request) -> bool:
    """Tell whether a relation's column can be left unwritten, which saves the time of long text."""
    if request.label is None or not request.scores or vocabulary.count_known([column]):
        return False
    own = vocabulary.squeezed(column)
    asked = (vocabulary.squeezed(str(name)) for name in request.columns)
    return not any(n.isdecimal() or n.startswith(own) or own.startswith(n) for n in asked)
