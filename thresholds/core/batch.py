"""Check rows that arrive in parts. Unlike a whole data set, a part may have nothing left in it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thresholds.core import rows
from thresholds.core.arrays import Locate, check_indexes, either, row_number
from thresholds.core.curve import Origin
from thresholds.core.errors import InputError
from thresholds.core.labels import Coded, as_labels, mark_positives, split_labels
from thresholds.core.rows import NanPolicy, WeightKind
from thresholds.core.tally import Array
from thresholds.core.text import printable

NO_ROWS_LEFT = (
    "No rows are left: each has a missing value or a weight of zero. "
    "Check that these are the right columns."
)


def added_weight(total: float, more: float) -> float:
    if math.isinf(total + more):
        raise InputError("The sum of the weights overflows. Divide the weights by a constant.")
    return total + more


@dataclass(frozen=True, eq=False)
class Batch:
    """The rows that count. `scores` may still be the two columns of `predict_proba`."""

    positive: Array
    scores: Array
    weights: Array | None
    labels: frozenset[Any]
    missing: Array | None  # over the rows as they were given, as is `kept`
    kept: Array | slice

    def __len__(self) -> int:
        return len(self.positive)

    @property
    def n_dropped(self) -> int:
        return 0 if self.missing is None else int(np.count_nonzero(self.missing))

    @property
    def weight(self) -> float:
        return 0.0 if self.weights is None else float(self.weights.sum())


@dataclass(frozen=True)
class Rules:
    """How every batch of one data set is read, and what messages call its columns."""

    pos_label: Any = None
    nan_policy: NanPolicy = "raise"
    weight_kind: WeightKind | None = None
    label: str = "y_true"
    score: str = "y_score"
    weight: str = "sample_weight"

    @classmethod
    def of(cls, origin: Origin, pos_label: Any = None) -> Self:
        """The rules for a table with these columns."""
        names = map(printable, (origin.label, origin.score, origin.weight))
        return cls(pos_label, origin.nan_policy, origin.weight_kind, *names)

    def read(self, y_true: Any, y_score: Any, weights: Any, locate: Locate = row_number) -> Batch:
        """Valid rows. The arrays may share memory with those given."""
        check_indexes({self.label: y_true, self.score: y_score, self.weight: weights})
        columns = [
            (self.label, *as_labels(y_true, self.label)),
            (self.score, *rows._as_scores(y_score, self.score, locate)),
        ]
        if weights is not None:
            weights, unweighed = rows.as_weights(weights, self.weight_kind, self.weight, locate)
            columns.append((self.weight, weights, unweighed))
        if any(len(values) for _, values, _ in columns):
            rows._check_lengths([(name, len(values)) for name, values, _ in columns])
        masks = [(name, mask) for name, _, mask in columns]
        missing = rows.find_missing(masks, self.nan_policy, locate)
        gone = either(missing, None if weights is None or weights.all() else weights == 0)
        kept = slice(None) if gone is None else ~gone

        def locate_kept(index: int) -> str:
            return locate(index if gone is None else int(np.flatnonzero(~gone)[index]))

        positive, labels = self._mark(columns[0][1], kept, locate_kept)
        scores = columns[1][1][kept]  # type: ignore[index]
        if scores.ndim == 2:
            rows._check_probability_matrix(scores, self.score, locate_kept)
        weights = None if weights is None else weights[kept]
        return Batch(positive, scores, weights, frozenset(labels), missing, kept)

    def _mark(self, labels: Any, kept: Array | slice, locate: Locate) -> tuple[Array, list[Any]]:
        coded = isinstance(labels, Coded)
        labels = Coded(labels.codes[kept], labels.values) if coded else labels[kept]
        if not len(labels):
            return np.zeros(0, bool), []
        positive, _, values = mark_positives(labels, self.pos_label, self.label, locate)
        return positive, values

    def settle(self, labels: Iterable[Any]) -> tuple[dict[Any, bool], Any]:
        """Which of the labels of all batches are positive, and the positive label.

        Batches that are each in order can still hold a third label between them.
        """
        ordered = sorted(labels, key=str)
        flags, pos_label = split_labels(ordered, self.pos_label, self.label)
        return dict(zip(ordered, flags, strict=True)), pos_label
