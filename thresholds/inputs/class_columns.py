"""Pair each class with its column of scores and its rows. The order is never guessed.

Classes are found in the names of columns, such as `cat`, `prob_Cat`, `pCat` or `P(cat)`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import indexOf
from typing import Any

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import listing, on_command_line, option, plural, printable
from thresholds.inputs.arrays import (
    Locate,
    as_array,
    as_numbers,
    either,
    named_columns,
    unnamed,
)
from thresholds.inputs.labels import Label, plain, selective_advice
from thresholds.inputs.spelling import group_key, label_key, require_distinct_keys

Affixes = tuple[str, str]
Classes = Collection[Label] | None  # the class of each score column, as the user gave them

_TILE = 128  # rows that are transposed at a time


@dataclass(frozen=True, eq=False)
class ScoreColumns:
    """Scores with one line per class, the names of the columns, and each line's gaps."""

    lines: Array
    names: list[Label] | None
    gaps: Sequence[Array | None]

    @cached_property
    def missing(self) -> Array | None:
        return reduce(either, self.gaps)


def read_scores(y_score: Any, locate: Locate) -> ScoreColumns:
    named = named_columns(y_score)
    if named is None:
        matrix, gaps = as_numbers(y_score, "y_score", locate)
        _require_several(matrix.shape[1] if matrix.ndim == 2 else 1)
        masks = [None] * matrix.shape[1] if gaps is None else list(gaps.T)
        return ScoreColumns(_transposed(matrix), None, masks)
    _require_several(len(named))
    columns: list[Array] = []
    masks = []
    for name, values in named.items():
        column, gaps = as_numbers(values, printable(name), locate)
        if column.ndim != 1 or (columns and len(column) != len(columns[0])):
            raise InputError(
                f"The scores in {listing([name])} have shape {column.shape}. "
                "Give every class one score for each row."
            )
        columns.append(column)
        masks.append(gaps)
    lines = np.stack(columns)
    for name, column, line in zip(named, columns, lines, strict=True):
        if column.dtype == lines.dtype:
            continue
        was_rounded = (line.astype(column.dtype) != column) & ~np.isnan(column)
        if was_rounded.any():
            raise InputError(
                f"The integers in {listing([name])} are too large to stand beside the other "
                "columns' scores. Give all the columns one type."
            )
    return ScoreColumns(lines, list(named), masks)


def _require_several(n_columns: int) -> None:
    if n_columns < 2:
        raise InputError(
            "y_score needs a column for each class, and two at least. For one score a row, "
            f"use a plain sweep. {selective_advice()}"
        )


def _transposed(matrix: Array) -> Array:
    """Make each column contiguous, a few rows at a time so that they stay in the cache."""
    if matrix.flags.f_contiguous:
        return matrix.T
    lines = np.empty(matrix.shape[::-1], matrix.dtype)
    for start in range(0, len(matrix), _TILE):
        lines[:, start : start + _TILE] = matrix[start : start + _TILE].T
    return lines


def label_columns(y_true: Any, name: str) -> tuple[list[Any], list[Label] | None] | None:
    """Return the columns of multilabel truth and their names, or None for one label a row."""
    y_true = unnamed(y_true)
    named = named_columns(y_true)
    if named is not None:
        names = None if list(named) == list(range(len(named))) else list(named)
        return (list(named.values()), names) if len(named) > 1 else None
    if hasattr(y_true, "toarray"):  # a sparse indicator matrix
        y_true = y_true.toarray()
    if not isinstance(y_true, list | tuple) and len(getattr(y_true, "shape", ())) < 2:
        return None
    matrix, nulls = as_array(y_true, name)
    if matrix.ndim == 1:
        return None
    return list(_transposed(matrix) if nulls is None else np.ma.array(matrix, mask=nulls).T), None


def given_labels(labels: Classes, n_columns: int) -> list[Label]:
    if isinstance(labels, str | set | frozenset) or not isinstance(labels, Collection):
        raise InputError(f"{option('labels')} must list the class of each score column, in order.")
    classes = [plain(label) for label in labels]
    if len(classes) != n_columns or len(set(map(group_key, classes))) != n_columns:
        raise InputError(
            f"{option('labels')} is {listing(classes)}, but there are "
            f"{plural(n_columns, 'score column')}. Name the class of each, once and in order."
        )
    return classes


def multiclass_order(found: Sequence[Label], scores: ScoreColumns, labels: Classes) -> list[Label]:
    """Find the class of each column: from `labels`, from its name, or from the sorted labels."""
    require_distinct_keys(found, "labels")
    n_columns = len(scores.lines)
    if labels is not None:
        classes = given_labels(labels, n_columns)
        keys = set(map(group_key, classes))
        if unknown := [label for label in found if group_key(label) not in keys]:
            raise InputError(
                f"The labels {listing(unknown)} are not in {option('labels')}, which is "
                f"{listing(classes)}. Give every class a score column, or leave out those rows "
                f"with {option('ignore_label')}."
            )
        _refuse_contradiction(classes, scores.names)
        return classes
    named = None if scores.names is None else classes_in_names(scores.names, found)
    are_sortable = len({isinstance(label, str) for label in found}) <= 1
    if named is None and not (are_sortable and len(found) == n_columns):
        raise InputError(
            f"There are {plural(n_columns, 'score column')} and {plural(len(found), 'label')} "
            f"({listing(found)}), so it is not clear which column is which. {naming_advice()}"
        )
    classes = named or sorted(found)  # type: ignore[type-var]
    if named is None or scores.names == list(range(n_columns)):
        _refuse_two_orders(classes)
    return classes


def _refuse_two_orders(classes: list[Label]) -> None:
    """Refuse numbers as text: scikit-learn puts "10" before "2", and a network after "9"."""
    texts = [label for label in classes if isinstance(label, str) and label.isdecimal()]
    if len(texts) > 1 and sorted(texts) != sorted(texts, key=int):
        raise InputError(
            "The labels are numbers written as text, which sort one way as text and another as "
            f"numbers, so it is not clear which score column is which. {naming_advice()}"
        )


def _refuse_contradiction(classes: list[Label], names: list[Label] | None) -> None:
    if names is None or names == list(range(len(names))):
        return
    try:
        named = classes_in_names(names, classes)
    except InputError:
        return  # names that tell only some classes are what `labels` is for
    if named is not None and named != classes:
        raise InputError(
            f"{option('labels')} is {listing(classes)}, but the columns are named "
            f"{listing(names)}. Put them in one order, or leave out {option('labels')}."
        )


def multilabel_order(
    n_labels: int, label_names: list[Label] | None, scores: ScoreColumns, labels: Classes
) -> tuple[Sequence[Label], list[int]]:
    """Find each score column's class and the place of its labels, by name or else by position."""
    n_columns = len(scores.lines)
    if n_labels != n_columns:
        raise InputError(
            f"There are {plural(n_labels, 'label column')} and "
            f"{plural(n_columns, 'score column')}. Give one of each for every class."
        )
    places = list(range(n_columns))
    if label_names is not None and scores.names is not None:
        for known in (label_names, without_affixes(label_names)):
            if (named := classes_in_names(scores.names, known)) is not None:
                places = [indexOf(known, each) for each in named]
                break
    if labels is not None:
        classes = given_labels(labels, n_columns)
        _refuse_contradiction(classes, scores.names or label_names)
        return classes, places
    if label_names is not None:
        return [label_names[place] for place in places], places
    return scores.names or places, places


def classes_in_names(names: Sequence[Label], classes: Sequence[Label]) -> list[Label] | None:
    """Find the class that each column is named after, as in "cat" or "prob_cat".

    The result is None if the names say nothing. Names that tell only some classes are an error.
    """
    keys = [group_key(name) for name in names]
    forms = [keys, without_affixes(keys)]
    for key in (group_key, label_key):
        for form in forms:
            if (order := _one_family(form, classes, key)) is not None:
                # A class that no row has keeps the column's own name, which may be a number.
                return [
                    name if each == text and each not in classes else each
                    for each, text, name in zip(order, keys, names, strict=True)
                ]
    if list(names) == list(range(len(names))):  # what pandas calls columns that have no names
        return None
    if _hint_at(forms, classes):
        raise InputError(
            f"The score columns, {listing(keys)}, seem to be named after some classes, but not "
            f"one for each of {listing(classes)}. {naming_advice()}"
        )
    return None


def naming_advice() -> str:
    advice = "Name each score column after its class, as in prob_cat"
    if on_command_line():  # where --labels is a file
        return f"{advice}."
    return f"{advice}, or give their classes in order with {option('labels')}."


def _one_family(
    names: list[str], classes: Sequence[Label], key: Callable[[Label], str]
) -> list[Label] | None:
    """Return each column's class, if the names follow one pattern and include every class."""
    found = families(dict(enumerate(names)), classes, key)
    for affixes in sorted(found, key=lambda affixes: len("".join(affixes))):
        stems = [stem_of(name, affixes) for name in names]
        fits = None not in stems and len(set(map(key, stems))) == len(names)
        if fits and is_complete(found[affixes], classes):
            return [found[affixes].get(column, stem) for column, stem in enumerate(stems)]
    return None


def _hint_at(forms: list[list[str]], classes: Sequence[Label]) -> bool:
    """Return whether a name has a class for a word, or each class lies within exactly one name."""
    if any(families(dict(enumerate(names)), classes, label_key) for names in forms):
        return True
    names = list(map(label_key, forms[0]))
    return all(sum(key in name for name in names) == 1 for key in map(label_key, classes))


def columns_for(scores: Any, classes: Sequence[str], known_names: Sequence[str]) -> list[Any]:
    """Put new scores in the order of `classes`, matched by name where the names tell."""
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


def families(
    names: Mapping[int, str], classes: Sequence[Label], key: Callable[[Label], Label]
) -> dict[Affixes, dict[int, Label]]:
    """For each prefix and suffix, map the columns that hold a class between them to that class.

    `key` is equal for the spellings that count as one class.
    """
    known = {key(each): each for each in classes}
    found: dict[Affixes, dict[int, Label]] = defaultdict(dict)
    for column, name in names.items():
        for affixes, stem in readings(name):
            if (stem_key := key(stem)) in known:
                found[affixes].setdefault(column, known[stem_key])
    return dict(found)


def is_complete(family: Mapping[int, Label], classes: Sequence[Label]) -> bool:
    """Return whether each class has exactly one column."""
    return len(family) == len(set(family.values())) == len(classes)


def stem_of(name: str, affixes: Affixes) -> str | None:
    """Return what stands between a prefix and a suffix; None if the name lacks them."""
    prefix, suffix = affixes
    stem = name.removeprefix(prefix).removesuffix(suffix)
    return stem if name == prefix + stem + suffix else None


def without_affixes(columns: Sequence[Label]) -> list[str]:
    """Strip names of the words that all of them start or end with."""
    names = [group_key(name) for name in columns]
    starts = [{name[:i] for i in [0, *_word_breaks(name)]} for name in names]
    prefix = max(set.intersection(*starts), key=len)
    names = [name.removeprefix(prefix) for name in names]
    ends = [{name[i:] for i in [*_word_breaks(name), len(name)]} for name in names]
    suffix = max(set.intersection(*ends), key=len)
    return [name.removesuffix(suffix) for name in names]


def _word_breaks(name: str) -> list[int]:
    """Find where one word of a name ends and the next begins."""
    return [
        i
        for i in range(1, len(name))
        if not name[i - 1].isalnum()
        or not name[i].isalnum()
        or (name[i - 1].islower() and not name[i].islower())
        or (name[i - 1].isalpha() and name[i].isdigit())
    ]


def readings(name: str) -> list[tuple[Affixes, str]]:
    """List the ways to take a name as a class with a prefix, a suffix or brackets around it."""
    breaks = _word_breaks(name)
    stems = [(0, len(name))] + [(i, len(name)) for i in breaks] + [(0, i) for i in breaks]
    stems += [(i, len(name) - 1) for i in breaks if name[-1] in ")]"]
    return [((name[:a], name[b:]), name[a:b]) for a, b in stems if name[a:b] == name[a:b].strip()]
