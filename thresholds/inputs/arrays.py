"""Turn lists, NumPy, pandas, polars, Arrow and tensors into arrays, losing nothing on the way."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np

from thresholds.core.blocks import each_block
from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import listing

Locate = Callable[[int], str]

_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # all that are exact


def row_number(index: int) -> str:
    return f"row {index}"


def first_rows(places: Array, locate: Locate) -> str:
    """Name the first few rows, as in "line 4, line 9, line 12 and more"."""
    named = ", ".join(locate(int(place)) for place in places[:3])
    return f"{named} and more" if len(places) > 3 else named


def library_of(values: object) -> str:
    """Return the package that defines a value's type, found without importing anything."""
    return _library_of_type(type(values))  # type: ignore[arg-type]


@lru_cache(maxsize=64)
def _library_of_type(own: type) -> str:
    packages = [kind.__module__.partition(".")[0] for kind in own.__mro__]
    known = (name for name in packages if name in ("pandas", "polars", "pyarrow", "torch"))
    return next(known, packages[0])


@dataclass(frozen=True, eq=False)
class Named:
    """A column with its name, where its own type has no place for one."""

    name: str
    values: Any


def unnamed(column: Any) -> Any:
    return column.values if isinstance(column, Named) else column


def column_name(column: object) -> str | None:
    """Return a column's name, for output and policy files."""
    name = None
    if isinstance(column, Named) or library_of(column) in ("pandas", "polars"):
        name = getattr(column, "name", None)
    elif isinstance(column, Mapping) and len(column) == 1:
        (name,) = column
    return name if isinstance(name, str) and name else None


def column_names(table: Any) -> list[Any] | None:
    """List the columns of a mapping, or of a frame in memory. Return None for anything else."""
    library = library_of(table)
    if library in ("pandas", "polars", "pyarrow"):
        listed = "column_names" if library == "pyarrow" else "columns"
        is_table = hasattr(type(table), listed) and hasattr(type(table), "shape")
        return list(getattr(table, listed)) if is_table else None
    return list(table) if isinstance(table, Mapping) else None


def is_missing(value: object) -> bool:
    if value is None or value is np.ma.masked:
        return True
    try:
        return bool(value != value)
    except TypeError:  # pandas.NA has no truth value
        return True


def either(first: Array | None, second: Array | None) -> Array | None:
    """Return the union of two masks, where None stands for an empty one."""
    if first is None or second is None:
        return second if first is None else first
    return first | second


def as_array(values: Any, name: str) -> tuple[Array, Array | None]:
    """Return an array of one or two dimensions, and a mask of any nulls that its type marks."""
    values = unnamed(values)
    if isinstance(values, Mapping) and len(values) == 1:
        return as_array(next(iter(values.values())), name)
    if library_of(values) in ("pandas", "polars") and not hasattr(type(values), "shape"):
        raise InputError(
            f"{name} is a {type(values).__name__}, not a column. Give values that are in memory, "
            "as .collect() makes of a lazy frame."
        )
    try:
        array, nulls = _convert(values)
        # JAX and TensorFlow have these types.
        if array.dtype.type.__name__.startswith(("bfloat", "float8")):
            array = array.astype(np.float32)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot read {name} as an array ({error}). Give one value per row, held on the CPU."
        ) from None
    if array.ndim == 0:
        raise InputError(
            f"{name} is a {type(values).__name__}, not a sequence. Give a list, array or column."
        )
    if array.ndim > 2:
        raise InputError(f"{name} has shape {array.shape}. Give one value per row.")
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0], None if nulls is None else nulls.ravel()
    return array, nulls


def _convert(values: Any) -> tuple[Array, Array | None]:
    if isinstance(values, np.ma.MaskedArray):
        return np.asarray(values.data), np.ma.getmaskarray(values)
    if isinstance(values, list | tuple):
        return _from_sequence(values), None
    library = library_of(values)
    if library == "torch":
        values = values.detach()
        return np.asarray(values.float() if "bfloat" in str(values.dtype) else values), None
    if library in ("pandas", "polars") and values.shape[1:] == (1,):
        values = values.iloc[:, 0] if library == "pandas" else values.to_series()
    # Left alone, each library turns integers with nulls into floats, which rounds large ones.
    if library == "pandas" and values.ndim == 1:
        if not isinstance(values.dtype, np.dtype) and values.isna().any():
            return _around_nulls(values.dropna(), values.isna())
    elif library == "polars" and len(values.shape) == 1 and values.null_count():
        return _around_nulls(values.drop_nulls(), values.is_null())
    elif library == "pyarrow" and getattr(values, "null_count", None):
        if str(values.type) in ("string_view", "binary_view"):  # Arrow cannot filter these types.
            return np.asarray(values), np.asarray(values.is_null())
        return _around_nulls(values.drop_null(), values.is_null())
    return np.asarray(values), None


def _around_nulls(present: Any, nulls: Any) -> tuple[Array, Array]:
    """Put the values that are present back in their rows, and return a mask of the others."""
    present, nulls = np.asarray(present), np.asarray(nulls)
    array = np.zeros((len(nulls), *present.shape[1:]), present.dtype)
    array[~nulls] = present
    if array.dtype == object:
        array[nulls] = None
    return array, np.broadcast_to(nulls, array.shape[::-1]).T


def _from_sequence(values: Any) -> Array:
    if values and isinstance(values[0], str):
        return np.fromiter(values, object, len(values))
    array = np.asarray(values)
    # NumPy makes text of numbers that stand beside text, and floats of integers beside floats.
    if array.dtype.kind in "US" or (array.dtype == np.float64 and (abs(array) >= 2**53).any()):
        return np.array(values, dtype=object)
    return array


def as_numbers(values: Any, name: str, locate: Locate = row_number) -> tuple[Array, Array | None]:
    """Return real numbers in their own precision, and a mask of the missing ones if any are."""
    array, missing = _lists_as_matrix(*as_array(values, name), name)
    if array.dtype.kind in "OUST" or (array.dtype.kind == "f" and array.dtype.itemsize > 8):
        array, missing = _from_objects(array, missing, name, locate)
    if array.dtype.kind == "b":
        array = array.view(np.uint8)
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} holds {array.dtype} values. Convert them to real numbers.")
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.kind == "f" and array.size and _has_nan(array):
        missing = either(missing, np.isnan(array))
    return array, missing if missing is not None and missing.any() else None


def as_written(numbers: Array) -> Array:
    """Return numbers as float64, as text would give them: a float32 0.6 is 0.6, not 0.60000002.

    Arithmetic on these has one result, whichever kind of file the numbers came from.
    """
    wide = numbers.astype(np.float64, copy=False)
    if numbers.dtype not in (np.float16, np.float32):
        return wide
    size = abs(wide)
    is_usual = (size > 1e-12) & (size < 1e6) & (numbers.dtype == np.float32)
    others = ~is_usual & (size > 0)
    distinct, which = np.unique(numbers[others], return_inverse=True)
    wide[others] = distinct.astype(str).astype(np.float64)[which]
    # Printing is slow, so round the usual ones to six digits, and to more until each reads back.
    left = np.flatnonzero(is_usual)
    places = 5 - np.floor(np.log10(size[left])).astype(int)
    while len(left):
        scale = _POWERS_OF_TEN[places]
        rounded = np.rint(wide[left] * scale) / scale
        reads_back = rounded.astype(np.float32) == numbers[left]
        wide[left[reads_back]] = rounded[reads_back]
        left, places = left[~reads_back], places[~reads_back] + 1
    return wide


def _has_nan(array: Array) -> bool:
    """Look for NaN by the minimum, which one NaN makes NaN. That spares clean data a mask."""
    return any(each_block(lambda block: math.isnan(array[block].min()), len(array)))


def _lists_as_matrix(array: Array, nulls: Array | None, name: str) -> tuple[Array, Array | None]:
    """Make a matrix of a column whose cells hold lists of one length. Leave any other as it is."""
    if array.dtype != object or array.ndim != 1:
        return array, nulls
    listed = np.fromiter(map(is_list, array), bool, len(array))
    if len({len(cell) for cell in array[listed]}) != 1 or not all(map(is_missing, array[~listed])):
        return array, nulls
    return _around_nulls(as_array(list(array[listed]), name)[0], ~listed)


def is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) == 1


def _from_objects(
    array: Array, nulls: Array | None, name: str, locate: Locate
) -> tuple[Array, Array]:
    items = array.ravel().tolist()
    missing = np.zeros(len(items), bool) if nulls is None else nulls.flatten()
    for index, item in enumerate(items):
        if isinstance(item, np.ndarray | list) or (not missing[index] and not _is_number(item)):
            raise InputError(
                f"{name} must hold numbers, but {locate(index // (array.size // len(array)))} "
                f"is {listing([item])}. Convert the column to numbers, one for each row."
            )
        missing[index] |= is_missing(item)
    present = [item for item, absent in zip(items, missing, strict=True) if not absent]
    exact = _narrow(present, name)
    numbers = np.zeros(len(items), exact.dtype)
    numbers[~missing] = exact
    return numbers.reshape(array.shape), missing.reshape(array.shape)


def _is_number(item: object) -> bool:
    return isinstance(item, Real | Decimal | np.bool_) or is_missing(item)


def _narrow(numbers: list[Any], name: str) -> Array:
    """Give Python numbers a NumPy type that keeps the different ones apart."""
    if all(isinstance(number, Integral) for number in numbers):
        whole = [int(number) for number in numbers]
        for dtype in (np.int64, np.uint64):
            limits = np.iinfo(dtype)
            if limits.min <= min(whole, default=0) and max(whole, default=0) <= limits.max:
                return np.array(whole, dtype)
    if set(map(type, numbers)) in ({np.float16}, {np.float32}):
        return np.array(numbers)
    try:
        floats = [float(number) for number in numbers]
    except OverflowError:
        floats = [math.inf]
    if len(floats) < len(numbers) or len(set(floats)) < len(set(numbers)):
        raise InputError(
            f"{name} holds numbers that neither a 64-bit integer nor a 64-bit float can tell "
            "apart. Pass their ranks instead."
        )
    return np.array(floats)


def check_indexes(columns: Mapping[str, Any]) -> None:
    """Refuse pandas columns that hold the same rows in different orders."""
    columns = {name: unnamed(column) for name, column in columns.items()}
    indexes = {
        name: column.index
        for name, column in columns.items()
        if library_of(column) == "pandas" and hasattr(column, "iloc")
    }
    for (name, index), (other_name, other) in combinations(indexes.items(), 2):
        if index.equals(other) or len(index) != len(other) or index.nlevels != other.nlevels:
            continue
        if index.isin(other).all() and other.isin(index).all():
            raise InputError(
                f"The indexes of {name} and {other_name} hold the same keys in different orders, "
                "so their rows may not match. Pair them by key with .reindex(), "
                "or by position with .to_numpy()."
            )


def named_columns(table: Any) -> dict[Any, Any] | None:
    """Return the named columns of a mapping, a frame or a list of records; None for a matrix."""
    table = unnamed(table)
    if (names := column_names(table)) is None:
        return _record_columns(table)
    if len(set(names)) < len(names):
        raise InputError(f"Some columns share a name: {listing(names)}. Rename them.")
    return {name: table[name] for name in names}


def _record_columns(cells: Any) -> dict[Any, Any] | None:
    """Make columns of rows like `{"spam": 0.9, ...}` or `[{"label": "spam", "score": 0.9}]`."""
    kind = getattr(cells, "dtype", getattr(cells, "type", None))
    if library_of(cells) == "pyarrow" and getattr(kind, "num_fields", False):
        cells = cells.to_pylist()
    elif library_of(cells) == "polars" and kind is not None and kind.is_nested():
        cells = cells.to_list()
    elif not (
        isinstance(cells, list | tuple) or (getattr(kind, "kind", "") == "O" and is_list(cells))
    ):
        return None
    if not _record(next((cell for cell in cells if cell is not None), None)):
        return None
    records = [_record(cell) for cell in cells]
    names = dict.fromkeys(name for record in records for name in record)
    if names.keys() >= {"label", "score"}:
        raise InputError(
            "Each row has one label and its score, which is confidence in the predicted class. Ask "
            "the model for every label's score, or give sweep_table the two as columns and name "
            "the labels with predicted_class."
        )
    return {name: [record.get(name) for record in records] for name in names}


def _record(cell: Any) -> Mapping[Any, Any]:
    """Return the scores in one cell by name. It is empty for a cell that is no record."""
    if isinstance(cell, Mapping):
        return cell
    pairs: Any = cell if is_list(cell) else ()
    if not all(isinstance(pair, Mapping) and {"label", "score"} <= pair.keys() for pair in pairs):
        return {}
    return pairs[0] if len(pairs) == 1 else {pair["label"]: pair["score"] for pair in pairs}
