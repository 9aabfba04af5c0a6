"""Which column of a matrix belongs to which class. The order is never guessed."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from thresholds.core.arrays import as_array, library_of
from thresholds.core.errors import InputError
from thresholds.core.text import listing, option, plural
from thresholds.decide.names import group_key

_SEPARATORS = "_.-: =([/"


def named_columns(table: Any) -> dict[Any, Any] | None:
    """The columns of a mapping or a frame by name; None for a bare matrix."""
    if isinstance(table, Mapping):
        return dict(table)
    library = library_of(table)
    names = getattr(table, "column_names" if library == "pyarrow" else "columns", None)
    if library not in ("pandas", "polars", "pyarrow") or names is None:
        return None
    if len(set(names)) < len(names):
        raise InputError(f"Some columns share a name: {listing(list(names))}. Rename them.")
    return {name: table[name] for name in names}


def classes_in_names(names: Sequence[Any], classes: Sequence[Any]) -> list[Any] | None:
    """The class that each column is named after, as in "cat" or "prob_cat".

    None when the names say nothing. Names that tell only some of the classes are an error.
    """
    by_key = {group_key(each): each for each in classes}
    keys = [group_key(name) for name in names]
    readings = [keys, without_affixes(keys)]
    for reading in readings:
        if by_key.keys() <= set(reading) and len(set(reading)) == len(reading):
            absent = names if reading is keys else reading
            return [by_key.get(key, name) for key, name in zip(reading, absent, strict=True)]
    if list(names) == list(range(len(names))):  # what pandas calls columns that have no names
        return None
    for reading in readings:
        if by_key.keys() & set(reading):
            unmatched = [key for key in by_key if key not in reading]
            raise InputError(
                f"The score columns, {listing(keys)}, are named after some classes but not "
                f"{listing(unmatched)}. Give one column for each class, and rename them or give "
                f"their classes in order with {option('labels')}."
            )
    return None


def without_affixes(columns: Sequence[Any]) -> list[str]:
    """Names less the words that all of them start or end with."""
    names = [group_key(name) for name in columns]
    start = _shared_start(names)
    end = _shared_start([name[::-1] for name in names]).replace(")", "(").replace("]", "[")
    head, tail = (max(map(shared.rfind, _SEPARATORS)) + 1 for shared in (start, end))
    return [name[head : len(name) - tail] for name in names]


def _shared_start(names: list[str]) -> str:
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in alike)


def columns_for(scores: Any, classes: Sequence[str], known_names: Sequence[str]) -> list[Any]:
    """New scores in the order of `classes`, matched by name where the names tell."""
    named = named_columns(scores)
    if named is None:
        matrix, missing = as_array(scores, "scores")
        source = matrix if missing is None else np.ma.array(matrix, mask=missing)
        columns = list(source.T) if matrix.ndim == 2 else [source]
    elif len(known_names) == len(classes) and named.keys() >= set(known_names):
        return [named[name] for name in known_names]
    else:
        columns = list(named.values())
    if len(columns) != len(classes):
        raise InputError(
            f"scores has {plural(len(columns), 'column')}. "
            f"Give one for each class, in the order {listing(classes)}."
        )
    order = None if named is None else classes_in_names(list(named), classes)
    if order is None:
        return columns
    by_class = dict(zip(order, columns, strict=True))
    return [by_class[each] for each in classes]
