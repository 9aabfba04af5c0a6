"""What a bootstrap tells: intervals for the areas, bands for the curves, the spread of a pick."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thresholds.core import areas, text
from thresholds.core.arguments import choice, confidence, whole_number
from thresholds.core.curve import Curve
from thresholds.core.metrics import METRICS, Matrices, ratio
from thresholds.core.tally import Array, Tally
from thresholds.core.text import Readable
from thresholds.decide.goal import Goal
from thresholds.decide.picking import pick
from thresholds.decide.point import OperatingPoint
from thresholds.decide.search import NOTHING, best_row, unreachable_threshold
from thresholds.decide.verdict import show_interval
from thresholds.stats.binomial import Interval
from thresholds.stats.delong import effective_size, without_variation
from thresholds.stats.resampling import Resamples, generator, outline_rows, percentiles, resample
from thresholds.stats.sample import require_weight_kind


class Band(NamedTuple):
    """Pointwise limits: each holds at its own `x`, not all of them at once."""

    x: Array
    low: Array
    high: Array


@dataclass(frozen=True, repr=False)
class PickSpread(Readable):
    """How a pick moves between samples.

    `threshold` spans the thresholds picked in the resamples. `precision` and `recall` span what
    those thresholds achieve on the whole data. `feasible_rate` is the share of resamples in which
    some threshold qualified.
    """

    point: OperatingPoint
    threshold: Interval
    precision: Interval
    recall: Interval
    feasible_rate: float
    confidence_level: float

    def __str__(self) -> str:
        low, high = self.threshold
        return (
            f"The pick, {self.point.short_threshold!r}, moves between {low:.6g} and {high:.6g} in "
            f"{text.stated_percent(self.confidence_level)} of resamples.\n"
            f"  precision  {show_interval(self.precision)}\n"
            f"  recall     {show_interval(self.recall)}\n"
            f"Some threshold qualifies in {text.percent(self.feasible_rate)} of resamples."
        )


class Bootstrap(Readable):
    """Seeded resamples of a sweep's counts, and the percentile intervals that they give.

    >>> spam = th.load_example()
    >>> resampled = th.sweep(spam["label"], spam["boosting"]).bootstrap(n_resamples=200)
    >>> resampled.average_precision
    Interval(low=0.97..., high=0.98...)
    >>> resampled.pick(min_precision=0.9).threshold
    Interval(low=0.1..., high=0.2...)
    """

    def __init__(self, curve: Curve, n_resamples: int, rng: Any, confidence_level: float) -> None:
        require_weight_kind(curve._has_row_counts)
        self.n_resamples = whole_number("n_resamples", n_resamples, at_least=2)
        self.confidence_level = confidence(confidence_level)
        self._curve = curve
        self._alpha = 1 - self.confidence_level
        self._seed = int(generator(rng).integers(2**63))

    def _draw(self, around: int | None = None) -> Resamples:
        outline = self._curve._tally.take(outline_rows(self._curve._tally, around))
        return resample(outline, self.n_resamples, generator(self._seed))

    @cached_property
    def _resamples(self) -> Resamples:
        return self._draw()

    def _counts(self, tp: Array, fp: Array) -> Matrices:
        """Resampled counts, each line projected as the sweep is."""
        positives, negatives = tp[..., -1:], fp[..., -1:]
        projection = self._curve._projection
        if projection is None:
            return Matrices(tp, fp, positives, negatives)
        expected = projection.totals(positives, negatives)
        return Matrices(
            ratio(tp, positives) * expected[0], ratio(fp, negatives) * expected[1], *expected
        )

    @cached_property
    def average_precision(self) -> Interval:
        """The interval for average precision."""
        return self._area_interval(areas.average_precision, self._curve.average_precision)

    @cached_property
    def roc_auc(self) -> Interval:
        """The interval for ROC AUC."""
        return self._area_interval(areas.roc_auc, self._curve.roc_auc)

    def _area_interval(self, area: Callable[[Array, Array], float], exact: float) -> Interval:
        if math.isnan(exact):
            return Interval(math.nan, math.nan)
        drawn = self._resamples
        counts, outline = (
            self._counts(drawn.tp, drawn.fp),
            self._counts(drawn.tally.tp, drawn.tally.fp),
        )
        draws = np.array([area(tp, fp) for tp, fp in zip(counts.tp, counts.fp, strict=True)])
        # Resamples are drawn on an outline of the sweep, whose small bias is known.
        draws += exact - area(outline.tp, outline.fp)
        low, high = np.clip(percentiles(draws, self._alpha), 0, 1).tolist()
        if high - low < 1e-12:
            positives = effective_size(drawn.tally.tp, drawn.tally.tp_squares)
            return without_variation(exact, positives, self._alpha)
        return Interval(low, high)

    def band(self, metric: str, along: str = "threshold") -> Band:
        """Pointwise limits `(x, low, high)` on a metric, along "threshold", "recall" or "fpr".

        >>> s = th.sweep([1, 0, 1, 1, 0, 0], [6, 5, 4, 3, 2, 1])
        >>> s.bootstrap().band("recall").x
        array([6, 5, 4, 3, 2, 1])
        """
        choice("metric", metric, list(METRICS))
        choice("along", along, ("threshold", "recall", "fpr"))
        drawn = self._resamples
        counts = self._counts(drawn.tp, drawn.fp)
        draws = getattr(counts, metric)
        if along == "threshold":
            return Band(drawn.tally.thresholds, *percentiles(draws, self._alpha))
        x = np.unique(getattr(self._counts(drawn.tally.tp, drawn.tally.fp), along))
        x = x[x > 0] if along == "recall" else x[x >= 0]
        lines = [
            _read_along(along, x, positions, values)
            for positions, values in zip(getattr(counts, along), draws, strict=True)
        ]
        return Band(x, *percentiles(np.array(lines), self._alpha))

    def pick(self, **keywords: Any) -> PickSpread:
        """Pick again in each resample. Takes the keywords of `Sweep.pick`."""
        curve, goal = self._curve, Goal.parse(**keywords)
        point = pick(curve, goal)
        drawn = self._draw(around=best_row(curve, goal))
        picks = [_pick_row(curve, drawn, line, goal) for line in range(self.n_resamples)]
        rows = np.array([row for row in picks if row is not None], int)
        counts = self._counts(drawn.tally.tp, drawn.tally.fp)

        def span(values: Array, at_nothing: float) -> Interval:
            picked = np.where(rows == NOTHING, at_nothing, values[rows])
            return Interval(*map(float, percentiles(picked, self._alpha, "nearest")))

        return PickSpread(
            point=point,
            threshold=span(drawn.tally.thresholds, unreachable_threshold(curve)),
            precision=span(counts.precision, math.nan),
            recall=span(counts.recall, 0.0),
            feasible_rate=len(rows) / self.n_resamples,
            confidence_level=self.confidence_level,
        )

    def __str__(self) -> str:
        sampled = self._curve._origin.weight_kind == "sampling"
        rows = [
            [name, " to ".join(map(text.decimal, interval))]
            for name, interval in [
                ("ROC AUC", self.roc_auc),
                ("average precision", self.average_precision),
            ]
        ]
        return (
            f"{text.stated_percent(self.confidence_level)} intervals from {self.n_resamples:,} "
            f"resamples{' (approximate: sampling weights)' * sampled}\n"
            + text.table(rows, indent="  ")
        )


def _read_along(along: str, x: Array, positions: Array, values: Array) -> Array:
    """One resample's curve at `x`, as it is drawn: steps over recall, lines over fpr."""
    if np.isnan(positions[-1]):
        return np.full(len(x), np.nan)
    if along == "fpr":
        return np.interp(x, positions, values)
    return values[np.minimum(np.searchsorted(positions, x - 1e-12), len(values) - 1)]


def _pick_row(curve: Curve, drawn: Resamples, line: int, goal: Goal) -> int | None:
    """The row of the outline that one resample picks."""
    tp, fp, outline = drawn.tp[line], drawn.fp[line], drawn.tally
    rows = np.flatnonzero(np.diff(tp + fp, prepend=0))
    tally = replace(outline, tp=tp, fp=fp)
    if outline.tp_squares is not None and outline.fp_squares is not None:
        tally = _with_squares_like(tally, outline)
    row = best_row(type(curve)(tally.take(rows), curve._origin, curve._projection), goal)
    return row if row is None or row == NOTHING else int(rows[row])


def _with_squares_like(drawn: Tally, outline: Tally) -> Tally:
    """Squared weights in the proportion that the data has them."""
    return replace(
        drawn,
        tp_squares=drawn.tp * np.nan_to_num(ratio(outline.tp_squares, outline.tp), nan=1),
        fp_squares=drawn.fp * np.nan_to_num(ratio(outline.fp_squares, outline.fp), nan=1),
    )
