"""Check labels, scores and weights together, and keep the rows that count.

The errors are functions of their own where Spark, which counts the faults elsewhere, shares them.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from thresholds.core.blocks import each_block
from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import option, plural, printable
from thresholds.inputs.arrays import (
    Locate,
    as_numbers,
    check_indexes,
    column_name,
    either,
    first_rows,
    named_columns,
    row_number,
)
from thresholds.inputs.class_columns import read_scores
from thresholds.inputs.labels import (
    Coded,
    Label,
    as_labels,
    label_codes,
    mark_positives,
)
from thresholds.inputs.positive_class import TwoClasses, check_probability_sums
from thresholds.inputs.provenance import Provenance
from thresholds.inputs.spelling import label_key
from thresholds.stats.designs import WeightRule

NO_ROWS_LEFT = (
    "No rows are left: each has a missing value, an ignored label or a weight of zero. "
    "Check that these are the right columns."
)
NO_SCORES = "No row has a score. Check that this is the right column."
FINITE_WEIGHTS = WeightRule(
    "Weights must be finite and not negative",
    "Correct or remove those rows.",
    lambda weights, _: (weights < 0) | (weights == math.inf),
)

Values = TypeVar("Values", bound=Array | Coded)


class Gaps(NamedTuple):
    """What decides whether a column's rows count: how many it has, and which have no value."""

    name: str
    length: int
    missing: Array | None
    may_stay: bool = False  # a score, whose rows can be kept as never flagged


@dataclass(frozen=True, eq=False)
class PartialRows:
    """Rows that are not in the sweep for want of a value, with the values that they do have."""

    places: Array  # among the rows as given
    weights: Array | None
    labels: Array = field(default_factory=lambda: np.zeros(0, np.int8))  # as `label_codes` has them
    scores: Mapping[str, np.ma.MaskedArray] = field(default_factory=dict)
    values: Array | None = None  # only of rows that count, though they have no score


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows that count, of a whole data set or of one batch, scored by one model or more.

    `select_rows` finds which they are. Their labels and scores are then filled in.
    """

    provenance: Provenance
    n_given: int
    missing: Array | None  # dropped on request; like `kept`, a mask over the rows as given
    kept: Array | None  # not missing, ignored or of zero weight; None when every row is
    locate: Locate  # takes an index among the kept rows
    weights: Array | None
    labels: Sequence[Label] = ()  # the distinct ones
    positive: Array = field(default_factory=lambda: np.zeros(0, bool))
    scores: Mapping[str, Array] = field(default_factory=dict)
    unscored: Mapping[str, Array] = field(default_factory=dict)  # masks of kept rows, by model
    partial: PartialRows | None = None
    clusters: Array | None = None  # over the rows as given
    values: Array | None = None

    def __len__(self) -> int:
        return self.n_given if self.kept is None else int(np.count_nonzero(self.kept))

    @property
    def score(self) -> Array:
        """The first model's scores."""
        return next(iter(self.scores.values()))

    @property
    def total_weight(self) -> float:
        return 0.0 if self.weights is None else float(self.weights.sum())

    def require_some(self) -> None:
        """Refuse a data set that has no row left. Only a batch may be empty."""
        if not self.n_given:
            raise InputError(
                "The input is empty: it has no rows. Give at least one label and score."
            )
        if not len(self):
            raise InputError(NO_ROWS_LEFT)

    def keep(self, column: Values) -> Values:
        """Take the rows that count from a column over the rows as given."""
        return column if self.kept is None else column[self.kept]  # type: ignore[return-value]

    def labelled(self, column: Array | Coded, missing: Array | None, name: str) -> Self:
        """Mark the positives, from a column over the rows as given."""
        rows, labels, pos_label = self, self.keep(column), self.provenance.pos_label
        if len(labels):
            positive, pos_label, seen = mark_positives(labels, pos_label, name, self.locate)
            provenance = with_labels(self.provenance, pos_label, seen)
            rows = replace(self, provenance=provenance, labels=seen, positive=positive)
        if self.partial is None:
            return rows
        at = self.partial.places
        codes = label_codes(column[at], None if missing is None else missing[at], pos_label)
        return replace(rows, partial=replace(self.partial, labels=codes))

    def with_scores(self, columns: Mapping[str, tuple[Array, Array | None]]) -> Self:
        """Add each model's scores, which come with a mask of missing ones, for all given rows."""
        unscored, partial = {}, self.partial
        if self.provenance.nan_policy == "unflagged":
            gaps = {
                name: self.keep(each) for name, (_, each) in columns.items() if each is not None
            }
            unscored = {name: mask for name, mask in gaps.items() if mask.any()}
        if partial is not None:
            partial = replace(
                partial,
                scores={name: _masked(*column, partial.places) for name, column in columns.items()},
            )
        scores = {name: self.keep(array) for name, (array, _) in columns.items()}
        return replace(self, scores=scores, unscored=unscored, partial=partial)

    def with_column(self, name: str, column: int) -> Self:
        """Take one column of a model's score matrix as its scores."""
        partial = self.partial
        if partial is not None:
            masked = np.ma.asarray(partial.scores[name][:, column])
            partial = replace(partial, scores={**partial.scores, name: masked})
        scores = {**self.scores, name: self.scores[name][:, column]}
        return replace(self, scores=scores, partial=partial)

    @property
    def classes(self) -> TwoClasses:
        pos_label = self.provenance.pos_label
        return TwoClasses(self.labels, 1 if pos_label is None else pos_label)

    def of_model(self, name: str) -> Self:
        """Keep one model's scores alone."""
        partial = self.partial
        if partial is not None:
            partial = replace(partial, scores={name: partial.scores[name]})
        provenance = replace(self.provenance, score=name)
        return replace(
            self, provenance=provenance, scores={name: self.scores[name]}, partial=partial
        )

    def scored(self) -> Self:
        """Return the rows that the first model scored, with any others as the `partial` ones."""
        name = next(iter(self.scores))
        if (gaps := self.unscored.get(name)) is None:
            return self
        kept = np.ones(self.n_given, bool) if self.kept is None else self.kept.copy()
        places = np.flatnonzero(kept)[gaps]
        kept[places] = False
        no_scores, lost = {name: np.ma.masked_all(len(places))}, self.take(np.flatnonzero(gaps))
        labels = lost.positive.astype(np.int8)
        return replace(
            self,
            kept=kept,
            weights=_some(self.weights, ~gaps),
            values=_some(self.values, ~gaps),
            positive=self.positive[~gaps],
            scores={name: self.score[~gaps]},
            unscored={},
            partial=PartialRows(places, lost.weights, labels, no_scores, lost.values),
        )

    def take(self, some: Array) -> Self:
        """Return some of the kept rows, as a data set of their own."""
        return type(self)(
            self.provenance,
            n_given=len(some),
            missing=None,
            kept=None,
            locate=row_number,
            weights=_some(self.weights, some),
            values=_some(self.values, some),
            positive=self.positive[some],
            scores={name: scores[some] for name, scores in self.scores.items()},
        )

    def number_groups(self, groups: Coded) -> tuple[Array, dict[int, int]]:
        """Number each given row's group from 1, or 0 for none, and count what each dropped."""
        _check_lengths([Gaps("y_true", self.n_given, None), Gaps("groups", len(groups), None)])
        n_numbers = len(groups.values) + 1
        # NumPy sorts narrow integers by radix, in linear time.
        numbers = groups.codes.astype(np.min_scalar_type(n_numbers)) + 1  # -1 wraps round to 0
        lost = numbers[:0] if self.missing is None else numbers[self.missing]
        dropped = np.bincount(lost, minlength=n_numbers)
        is_given = np.zeros(n_numbers, bool)
        each_block(lambda block: is_given.put(numbers[block], True), len(numbers))
        return numbers, {
            number: int(dropped[number]) for number in np.flatnonzero(is_given).tolist()
        }


def with_labels(provenance: Provenance, pos_label: Label, seen: Iterable[Label]) -> Provenance:
    """Record the positive label, and the other one of those that were seen."""
    others = sorted((each for each in seen if label_key(each) != label_key(pos_label)), key=str)
    return replace(provenance, pos_label=pos_label, neg_label=next(iter(others), None))


def read_rows(
    provenance: Provenance,
    y_true: Any,
    scores: Mapping[str, Any],
    weights: ArrayLike | None,
    locate: Locate = row_number,
) -> Rows:
    """Read a whole data set. `scores` has each model's scores, by its name in messages."""
    rows = read_batch(provenance, y_true, scores, weights, locate)
    rows.require_some()
    if any(mask.all() for mask in rows.unscored.values()):
        raise InputError(NO_SCORES)
    for name, array in rows.scores.items():
        if array.ndim == 2:
            rows = rows.with_column(name, rows.classes.column_in_order())
    return rows


def read_batch(
    provenance: Provenance,
    y_true: Any,
    scores: Mapping[str, Any],
    weights: ArrayLike | None,
    locate: Locate = row_number,
) -> Rows:
    """Read part of a data set, which may be empty or of one class.

    The result may share the user's memory. Its scores may still be the two columns of
    `predict_proba`, if they have no telling names.
    """
    first, *others = scores
    provenance = replace(
        provenance,
        label=provenance.label or column_name(y_true),
        score=provenance.score or column_name(scores[first]),
        weight=provenance.weight or column_name(weights),
    )
    label_name, titles = provenance.label_name, {name: printable(name) for name in scores}
    if not others:  # One model's key is only the name of its argument.
        titles[first] = printable(column_name(scores[first]) or first)
    check_indexes({label_name: y_true, **scores, provenance.weight_name: weights})
    labels, labels_missing = as_labels(y_true, label_name)
    tables = {name: named_columns(values) for name, values in scores.items()}
    given = {
        name: _as_scores(values, tables[name], titles[name], locate)
        for name, values in scores.items()
    }
    columns = [Gaps(label_name, len(labels), labels_missing)]
    columns += [Gaps(titles[name], len(a), gaps, True) for name, (a, gaps) in given.items()]
    ignored = provenance.ignored_rows(labels, labels_missing)
    rows = select_rows(provenance, columns, weights, locate, ignored).with_scores(given)
    for name, array in rows.scores.items():
        if array.ndim == 2:
            sums = np.where(rows.unscored.get(name, False), 1, array.sum(axis=1, dtype=np.float64))
            check_probability_sums(sums, name, rows.locate)
    rows = rows.labelled(labels, labels_missing, label_name)
    for name, table in tables.items():
        column = rows.classes.named_column([*table]) if table and len(table) == 2 else None
        if column is not None:
            rows = rows.with_column(name, column)
    return rows


def select_rows(
    provenance: Provenance,
    columns: list[Gaps],
    given: ArrayLike | None,
    locate: Locate = row_number,
    ignored: Array | None = None,
) -> Rows:
    """Check the weights, if any are `given`, and find the rows that count."""
    weights = weightless = None
    if given is not None:
        weights, weights_missing, weightless = _as_weights(given, provenance, locate)
        columns = [*columns, Gaps(provenance.weight_name, len(weights), weights_missing)]
    _check_lengths(columns)
    if ignored is not None:  # such a row is no part of the data, so it may lack anything
        columns = [
            each if each.missing is None else each._replace(missing=each.missing & ~ignored)
            for each in columns
        ]
        weightless = either(weightless, ignored)
    missing = _find_missing(columns, provenance, locate)
    if missing is not None:
        provenance = replace(provenance, n_dropped=int(np.count_nonzero(missing)))
    if (gone := either(missing, weightless)) is None:
        return Rows(provenance, columns[0].length, missing, None, locate, weights)
    kept = ~gone

    def locate_kept(index: int) -> str:
        return locate(int(np.flatnonzero(kept)[index]))

    # A row without a weight stands for nothing, so it is no loss.
    lost = np.flatnonzero(gone & ~weightless if weightless is not None else gone)
    partial = PartialRows(lost, _some(weights, lost)) if len(lost) else None
    return Rows(
        provenance, len(kept), missing, kept, locate_kept, _some(weights, kept), partial=partial
    )


def _some(column: Array | None, rows: Array) -> Array | None:
    return None if column is None else column[rows]


def _masked(scores: Array, missing: Array | None, places: Array) -> np.ma.MaskedArray:
    masked = np.ma.array(scores[places], mask=False)
    if missing is not None:
        masked[missing[places]] = np.ma.masked
    return masked


def _as_scores(
    values: ArrayLike, table: Mapping[Label, Any] | None, name: str, locate: Locate
) -> tuple[Array, Array | None]:
    if table and len(table) == 2:
        check_indexes({f"{name}[{key!r}]": column for key, column in table.items()})
        matrix = read_scores(table, locate)
        return matrix.lines.T, matrix.missing
    array, missing = as_numbers(values, name, locate)
    if array.ndim == 1:
        return array, missing
    if array.shape[1] != 2:
        raise InputError(
            f"{name} has shape {array.shape}. Give one score per row or the two columns of "
            "predict_proba; for several classes use sweep_classes."
        )
    return array, None if missing is None else missing[:, 0] | missing[:, 1]


def _as_weights(
    values: ArrayLike, provenance: Provenance, locate: Locate
) -> tuple[Array, Array | None, Array | None]:
    """Return valid float64 weights, with masks of the missing ones and of those that are zero."""
    name = provenance.weight_name
    array, missing = as_numbers(values, name, locate)
    if array.ndim != 1:
        raise InputError(f"{name} has shape {array.shape}. Give one weight per row.")
    weights = array.astype(np.float64, copy=False)
    if missing is not None:
        weights = np.where(missing, 0.0, weights)

    def enforce(rule: WeightRule) -> None:
        bad = np.flatnonzero(rule.is_broken(weights, np.floor))
        if len(bad):
            raise weight_error(rule, name, len(bad), locate(int(bad[0])), weights[bad[0]])

    def survey(block: slice) -> tuple[float, float]:
        with np.errstate(over="ignore", invalid="ignore"):
            return float(weights[block].sum()), float(weights[block].min())

    found = each_block(survey, len(weights))
    total, lightest = sum(each for each, _ in found), min((each for _, each in found), default=1)
    if not math.isfinite(total) or lightest < 0:  # spares clean data the masks
        enforce(FINITE_WEIGHTS)
    provenance.design.check_total_weight(float(total), name)
    for rule in provenance.design.weight_rules():
        enforce(rule)
    return weights, missing, weights == 0 if lightest == 0 else None


def weight_error(rule: WeightRule, name: str, n_rows: int, row: str, weight: float) -> InputError:
    return InputError(
        f"{rule.rule}, but {name} breaks that on {plural(n_rows, 'row')}: "
        f"{row} is {weight:g}. {rule.remedy}"
    )


def _check_lengths(columns: list[Gaps]) -> None:
    if len({column.length for column in columns}) > 1:
        found = ", ".join(f"{name} has {plural(length, 'row')}" for name, length, *_ in columns)
        raise InputError(f"Lengths differ: {found}. Give one value of each for every row.")


def _find_missing(columns: list[Gaps], provenance: Provenance, locate: Locate) -> Array | None:
    """Mark the rows to drop for a missing value in any column, or raise if none may be dropped."""
    gaps = [column for column in columns if column.missing is not None and column.missing.any()]
    gaps = [each for each in gaps if not (each.may_stay and provenance.nan_policy == "unflagged")]
    missing = reduce(either, (column.missing for column in gaps), None)
    if missing is None or provenance.nan_policy == "omit":
        return missing
    rows = np.flatnonzero(missing)
    names, may_stay = [each.name for each in gaps], all(each.may_stay for each in gaps)
    raise missing_error(provenance, names, len(rows), may_stay, f": {first_rows(rows, locate)}")


def missing_error(
    provenance: Provenance, names: list[str], n_rows: int, may_stay: bool, where: str = ""
) -> InputError:
    drop, keep = option("nan_policy", "omit"), option("nan_policy", "unflagged")
    remedy = f"Fill them in, or drop those rows with {drop}."
    if may_stay:
        remedy = f"Count those rows as never flagged with {keep}, or drop them with {drop}."
    elif provenance.nan_policy == "unflagged":
        remedy = f"Fill them in, or drop every row that lacks a label or a score with {drop}."
    return InputError(
        f"Missing values (NaN or null) in {' and '.join(names)} on {plural(n_rows, 'row')}{where}. "
        + remedy
    )
