"""One threshold, with its confusion matrix and all that follows from it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thresholds.core import coarse, cuts
from thresholds.core.arguments import confidence
from thresholds.core.curve import Curve, Origin, Projection
from thresholds.core.metrics import COLUMNS, Confusion
from thresholds.core.output import PathLike, jsonable
from thresholds.core.tally import Array
from thresholds.core.text import Readable
from thresholds.decide.goal import Goal
from thresholds.decide.point_text import describe
from thresholds.decide.policy import Policy
from thresholds.decide.search import NOTHING, unreachable_threshold
from thresholds.decide.unseen import recall_given_up
from thresholds.stats.binomial import Interval
from thresholds.stats.sample import Sample, require_weight_kind


@dataclass(frozen=True, repr=False)
class OperatingPoint(Readable, Confusion[float]):
    """A threshold with its four counts, and every metric under the same name as on a `Sweep`.

    `short_threshold` is a decimal of few digits that makes the same decisions on this data.
    `max_recall_given_up` is the most recall that the same pick could gain on an exact sweep. It is
    0 if the sweep is exact, and NaN on a coarse one if the point was not picked.

    >>> point = th.sweep([1, 0, 1, 0], [0.91, 0.62, 0.43718, 0.2]).pick(min_recall=1)
    >>> point.threshold, point.short_threshold, point.tp, point.fp, point.recall
    (0.43718, 0.437, 2, 1, 1.0)
    """

    threshold: float
    short_threshold: float
    tp: float
    fp: float
    fn: float
    tn: float
    n_positives: float
    n_negatives: float
    max_recall_given_up: float
    _origin: Origin
    _projection: Projection | None
    _sample: Sample
    _has_row_counts: bool
    _rows_flagged: int
    _n_rows: int
    _fingerprint: str
    _score_type: np.dtype[Any]
    _goal: Goal | None = None  # what it was picked for

    @property
    def lower_is_positive(self) -> bool:
        """Whether rows are flagged by `score <= threshold`."""
        return self._origin.lower_is_positive

    @property
    def n_dropped(self) -> int:
        """The number of rows dropped for a missing value."""
        return self._origin.n_dropped

    @property
    def confidence_level(self) -> float | None:
        """The level at which a pick was certified; None if it was not."""
        return None if self._goal is None else self._goal.confidence_level

    def predict(self, scores: Any) -> Array:
        """True for each score that this threshold flags.

        >>> th.sweep([1, 0], [0.8, 0.3]).at(0.5).predict([0.4, 0.5, 0.6])
        array([False,  True,  True])
        """
        return cuts.predict(scores, self.threshold, self.lower_is_positive)

    def interval(self, metric: str, confidence_level: float = 0.95) -> Interval:
        """The exact two-sided (Clopper-Pearson) interval for a rate, from the real counts.

        `metric` is precision, recall, fpr, specificity, fnr, npv, accuracy, flagged_rate or f1.
        The interval takes the threshold as fixed in advance, so it flatters one picked on the
        same data. With sampling weights it is approximate.

        >>> th.sweep([1] * 9 + [0], range(10)).at(0).interval("precision")
        Interval(low=0.554..., high=0.997...)
        """
        alpha = 1 - confidence(confidence_level)
        require_weight_kind(self._has_row_counts)
        return Interval(*map(float, self._sample.bounds(metric, alpha / 2)))

    def to_dict(self) -> dict[str, Any]:
        """The thresholds, counts and metrics as plain values. An undefined metric is None.

        >>> th.sweep([1, 0], [0.8, 0.3]).at(0.5).to_dict()["precision"]
        1.0
        """
        names = ["threshold", "short_threshold", *COLUMNS, "baseline_accuracy", "n_dropped"]
        values = {name: getattr(self, name) for name in names}
        values["cost"] = (self._goal or Goal()).cost(self)
        values.update(
            is_coarse=self._origin.is_coarse, max_recall_given_up=self.max_recall_given_up
        )
        return jsonable(values)

    def save(self, path: PathLike) -> None:
        """Write the threshold and what it was picked for as a policy file.

        >>> th.sweep([1, 0, 1], [0.9, 0.6, 0.4]).pick(min_precision=0.9).save("policy.json")
        >>> th.load_policy("policy.json").threshold
        0.9
        """
        self._policy().save(path)

    @property
    def _stored_threshold(self) -> float:
        return cuts.surviving_text(self.threshold, self._score_type, self.lower_is_positive)

    def _policy(self) -> Policy:
        goal, origin = self._goal or Goal(), self._origin
        projection = self._projection or Projection()
        cells = ("tp", "fp", "fn", "tn")
        return Policy(
            threshold=self._stored_threshold,
            lower_is_positive=origin.lower_is_positive,
            pos_label=jsonable(origin.pos_label),
            columns={
                "label": origin.label,
                "score": origin.score,
                "weight": origin.weight,
                "by": None,
            },
            weighted=origin.positive_rows is not None,
            weight_kind=origin.weight_kind,
            nan_policy=origin.nan_policy,
            requirements=goal.limits,
            confidence_level=goal.confidence_level,
            objective=None if self._goal is None else goal.objective_name,
            cost_fp=None if goal.costs is None else goal.costs[0],
            cost_fn=None if goal.costs is None else goal.costs[1],
            prevalence=projection.prevalence,
            volume=projection.volume,
            counts={cell: getattr(self._sample, cell).total for cell in cells},
            fingerprint=self._fingerprint,
        )

    def __str__(self) -> str:
        return describe(self)


def point_at_threshold(curve: Curve, threshold: Any) -> OperatingPoint:
    """The counts at exactly `threshold`."""
    threshold = cuts.as_threshold(threshold)
    row = cuts.last_flagged_row(curve.thresholds, threshold, curve.lower_is_positive)
    coarse.require_counts_at(curve._tally, threshold, row, curve.lower_is_positive)
    around = coarse.scores_around(curve._tally, row)
    return _point(curve, row, cuts.portable(threshold, *around, curve.lower_is_positive))


def point_at_row(curve: Curve, row: int, goal: Goal | None = None) -> OperatingPoint:
    """A row of a sweep, as picked for `goal`."""
    threshold = unreachable_threshold(curve) if row == NOTHING else curve.thresholds[row].item()
    short = _shorten(curve, row, threshold)
    if goal is not None and callable(goal.maximize):
        goal = replace(goal, maximize="custom")  # a lambda would keep the point from pickling
    point = _point(curve, row, threshold)
    if goal is not None and curve.is_coarse:
        point = replace(point, max_recall_given_up=recall_given_up(curve, row, goal))
    return replace(point, short_threshold=short, _goal=goal)


def _shorten(curve: Curve, row: int, threshold: float) -> float:
    around = coarse.scores_around(curve._tally, row)
    return cuts.shorten(threshold, *around, curve.lower_is_positive)


def _point(curve: Curve, row: int, threshold: float) -> OperatingPoint:
    tp, fp = (np.where(row == NOTHING, 0, totals[row]).item() for totals in (curve.tp, curve.fp))
    short = threshold
    # A threshold that someone typed is already short, and should be shown as typed.
    if float(f"{threshold:.6g}") != threshold:
        short = _shorten(curve, row, threshold)
    return OperatingPoint(
        threshold=threshold,
        short_threshold=short,
        tp=tp,
        fp=fp,
        fn=curve.n_positives - tp,
        tn=curve.n_negatives - fp,
        n_positives=curve.n_positives,
        n_negatives=curve.n_negatives,
        max_recall_given_up=math.nan if curve.is_coarse else 0.0,
        _origin=curve._origin,
        _projection=curve._projection,
        _sample=Sample.of(curve, row),
        _has_row_counts=curve._has_row_counts,
        _rows_flagged=0 if row == NOTHING else curve._rows_flagged(row),
        _n_rows=curve._rows_flagged(-1),
        _fingerprint=curve._fingerprint,
        _score_type=curve.thresholds.dtype,
    )
