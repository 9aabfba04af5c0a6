"""Each metric, defined once for a whole sweep and for a single point."""

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

import numpy as np

from thresholds.core.arguments import amount

Values = TypeVar("Values")

METRICS: dict[str, "Metric"] = {}


class Metric:
    """A named formula over the four counts, computed on first use."""

    def __init__(self, formula: Callable[[Any], Any], *, higher_is_better: bool) -> None:
        self.formula = formula
        self.higher_is_better = higher_is_better
        self.name = formula.__name__
        self.__doc__ = formula.__doc__
        METRICS[self.name] = self

    @overload
    def __get__(self, counts: None, owner: type) -> Self: ...
    @overload
    def __get__(self, counts: "Confusion[Values]", owner: type) -> Values: ...
    def __get__(self, counts: Any, owner: type) -> Any:
        if counts is None:
            return self
        value = vars(counts)[self.name] = _settled(self.formula(counts))
        return value


def _benefit(formula: Callable[[Any], Any]) -> Metric:
    return Metric(formula, higher_is_better=True)


def _measure(formula: Callable[[Any], Any]) -> Metric:
    return Metric(formula, higher_is_better=False)


def _settled(value: Any) -> Any:
    """An array made read-only, or a Python number."""
    return read_only(value) if np.ndim(value) else np.asarray(value).item()


def read_only(array: Any) -> Any:
    array.flags.writeable = False
    return array


def ratio(part: Any, whole: Any) -> Any:
    """A quotient that is NaN for 0 / 0, without a warning."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(part, whole)


class Confusion(Generic[Values]):
    """The metrics of a confusion matrix, or of an array of them. Undefined ones are NaN."""

    tp: Values
    fp: Values
    fn: Values
    tn: Values
    n_positives: float
    n_negatives: float

    @property
    def n_samples(self) -> float:
        """The number of rows; their total weight if weighted; the volume if projected."""
        return self.n_positives + self.n_negatives

    @property
    def prevalence(self) -> float:
        """The share of positives."""
        return _settled(ratio(self.n_positives, self.n_samples))

    @property
    def baseline_accuracy(self) -> float:
        """The accuracy of always answering the larger class."""
        return _settled(ratio(np.maximum(self.n_positives, self.n_negatives), self.n_samples))

    @_benefit
    def precision(self: Any) -> Any:
        """The share of flagged rows that are positive: tp / (tp + fp)."""
        return ratio(self.tp, self.tp + self.fp)

    @_benefit
    def recall(self: Any) -> Any:
        """The share of positives that are flagged: tp / (tp + fn)."""
        return ratio(self.tp, self.n_positives)

    @_measure
    def fpr(self: Any) -> Any:
        """The false positive rate, the share of negatives that are flagged: fp / (fp + tn)."""
        return ratio(self.fp, self.n_negatives)

    @_benefit
    def specificity(self: Any) -> Any:
        """The share of negatives that are left alone: tn / (fp + tn)."""
        return ratio(self.tn, self.n_negatives)

    @_measure
    def fnr(self: Any) -> Any:
        """The false negative rate, the share of positives that are missed: fn / (tp + fn)."""
        return ratio(self.fn, self.n_positives)

    @_benefit
    def npv(self: Any) -> Any:
        """The share of unflagged rows that are negative: tn / (tn + fn)."""
        return ratio(self.tn, self.tn + self.fn)

    @_benefit
    def accuracy(self: Any) -> Any:
        """The share of right decisions. Read it beside `baseline_accuracy`."""
        return ratio(self.tp + self.tn, self.n_samples)

    @_benefit
    def balanced_accuracy(self: Any) -> Any:
        """The mean of recall and specificity."""
        return (self.recall + self.specificity) / 2

    @_benefit
    def f1(self: Any) -> Any:
        """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn)."""
        return self.fbeta(1)

    @_benefit
    def mcc(self: Any) -> Any:
        """Matthews' correlation between the decisions and the labels, from -1 to 1."""
        # Written in ratios, because the usual product of four counts overflows.
        flagged = ratio(self.n_positives, self.tp + self.fp)
        unflagged = ratio(self.n_negatives, self.tn + self.fn)
        with np.errstate(invalid="ignore"):
            return self.youden * np.sqrt(flagged * unflagged)

    @_benefit
    def youden(self: Any) -> Any:
        """Youden's J: recall - fpr."""
        return self.recall - self.fpr

    @_benefit
    def lift(self: Any) -> Any:
        """How many times better than chance: precision / prevalence."""
        return ratio(self.precision, self.prevalence)

    @_measure
    def flagged(self: Any) -> Any:
        """The number of rows flagged: tp + fp."""
        return self.tp + self.fp

    @_measure
    def flagged_rate(self: Any) -> Any:
        """The share of all rows that are flagged."""
        return ratio(self.flagged, self.n_samples)

    def fbeta(self: Any, beta: float) -> Any:
        """The F score in which recall counts `beta` times as much as precision.

        >>> th.sweep([1, 0, 1], [0.9, 0.5, 0.2]).at(0.9).fbeta(2)
        0.555...
        """
        weight = amount("beta", beta) ** 2
        return _settled(
            ratio((1 + weight) * self.tp, weight * self.n_positives + self.tp + self.fp)
        )

    def cost(self: Any, *, fp: float, fn: float) -> Any:
        """The total cost, given the cost of one false alarm (`fp`) and of one miss (`fn`).

        >>> th.sweep([1, 0, 1], [0.9, 0.5, 0.2]).cost(fp=1, fn=10)
        array([10., 11.,  1.])
        """
        return _settled(amount("cost_fp", fp) * self.fp + amount("cost_fn", fn) * self.fn)


class Matrices(Confusion[Any]):
    """Metrics for bare counts of any shape, such as resampled ones."""

    def __init__(self, tp: Any, fp: Any, n_positives: Any, n_negatives: Any) -> None:
        self.tp, self.fp, self.n_positives, self.n_negatives = tp, fp, n_positives, n_negatives
        self.fn, self.tn = n_positives - tp, n_negatives - fp


COLUMNS = ("tp", "fp", "fn", "tn", *METRICS)
