"""What a bootstrap tells: intervals for the areas, bands for the curves, the spread of a pick.

The method is the percentile bootstrap, drawn from the counts and not from the rows. A resample
holds only what the data has, so each limit also allows for one unseen row of each class. Those have
exponential weights, which gives a single rate the bounds of Clopper and Pearson (1934). It assumes
that the rows were drawn as the sweep's design says.
"""

import math
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from thresholds.core import areas, text
from thresholds.core.arguments import confidence, whole_number
from thresholds.core.cuts import NOTHING
from thresholds.core.errors import InputError
from thresholds.core.metrics import Counts, Metric, metric_named
from thresholds.core.output import Json, jsonable
from thresholds.core.tally import Array
from thresholds.core.text import Readable
from thresholds.decide.best_cut import best_cut
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal
from thresholds.decide.point import OperatingPoint
from thresholds.decide.search import or_raise, search
from thresholds.stats.binomial import Interval, show_interval
from thresholds.stats.resampling import (
    Resamples,
    Seed,
    generator,
    outline_cuts,
    percentiles,
    read_between,
    with_unseen_rows,
)

Area = Callable[[Array, Array], float]


class Band(NamedTuple):
    """Pointwise limits: each holds at its own `x`, not all of them at once.

    Attributes
    ----------
    x, low, high : ndarray
        The places along the curve, and the limits at each.
    """

    x: Array
    low: Array
    high: Array


@dataclass(frozen=True, repr=False)
class PickSpread(Readable):
    """How a pick moves between samples.

    Attributes
    ----------
    point : OperatingPoint
        The pick on the data itself.
    threshold : Interval
        The span of the thresholds picked in the resamples.
    precision, recall : Interval
        The span of what those thresholds achieve on the whole data.
    feasible_rate : float
        The share of resamples in which some threshold qualified.
    confidence_level : float
        The share of resamples that each span holds.
    """

    point: OperatingPoint
    threshold: Interval
    precision: Interval
    recall: Interval
    feasible_rate: float
    confidence_level: float

    def to_dict(self) -> dict[str, Json]:
        """The attributes, without the point, as plain values.

        Returns
        -------
        dict
            Fit for strict JSON.

        Examples
        --------
        >>> s = th.sweep([1, 1, 0, 0] * 20, [4, 3, 2, 1] * 20)
        >>> s.bootstrap(100).pick().to_dict()["threshold"]
        [3.0, 3.0]
        """
        names = ("threshold", "precision", "recall", "feasible_rate", "confidence_level")
        return jsonable({name: getattr(self, name) for name in names})

    def __str__(self) -> str:
        low, high = self.threshold
        level, short = text.stated_percent(self.confidence_level), self.point.short_threshold
        # The span is of scores, and a short threshold may lie in the gap beside them.
        is_inside = float(f"{low:.6g}") <= short <= float(f"{high:.6g}")
        pick = short if is_inside else self.point.threshold
        lines = []
        if self.feasible_rate:
            span = f"between {low:.6g} and {high:.6g}"
            lines.append(f"The pick, {pick!r}, moves {span} in {level} of resamples.")
        if self.feasible_rate and self.point.n_positives:
            lines.append(f"  precision  {show_interval(self.precision)}")
            lines.append(f"  recall     {show_interval(self.recall)}")
        if self.feasible_rate < 1:
            share = text.percent(self.feasible_rate)
            lines.append(f"Some threshold qualifies in {share} of resamples.")
        return "\n".join([*lines, *self.point.context.data.design.caveats()])


class Bootstrap(Readable):
    """Seeded resamples of a sweep's counts, and the intervals that they give.

    Attributes
    ----------
    n_resamples : int
        The number of resamples.
    confidence_level : float
        The level of its intervals and bands.

    Notes
    -----
    A resample can hold only rows that the data has, so plain percentiles are too sure of a model
    whose mistakes are rare. As an exact binomial bound does, each limit here also allows for
    unseen rows: a negative that outscores every row and a positive that trails them all, or the
    reverse.

    Examples
    --------
    >>> spam = th.load_example()
    >>> resampled = th.sweep(spam["label"], spam["boosting"]).bootstrap(n_resamples=200)
    >>> resampled.average_precision
    Interval(low=0.96..., high=0.98...)
    >>> resampled.pick(min_precision=0.9).threshold
    Interval(low=0.1..., high=0.2...)
    """

    n_resamples: int
    confidence_level: float
    context: Context
    _as_sweep: Callable[[Context], object]
    _seed: int

    def __init__(
        self,
        context: Context,
        n_resamples: int,
        rng: Seed,
        confidence_level: float,
        as_sweep: Callable[[Context], object] = copy,
    ) -> None:
        """Set up the resampling. `as_sweep` makes what a user's objective is called with."""
        require_resamples(context, "A bootstrap")
        vars(self).update(
            n_resamples=whole_number("n_resamples", n_resamples, at_least=2),
            confidence_level=confidence(confidence_level),
            context=context,
            _as_sweep=as_sweep,
            _seed=int(generator(rng).integers(2**63)),
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A bootstrap is read-only: cannot set {name}.")

    @property
    def _alpha(self) -> float:
        return 1 - self.confidence_level

    def _draw(self, around: int | None = None) -> Resamples:
        outline = self.context.tally.take(outline_cuts(self.context.tally, around))
        return self.context.design.resample(outline, self.n_resamples, generator(self._seed))

    @cached_property
    def _resamples(self) -> Resamples:
        return self._draw()

    @cached_property
    def average_precision(self) -> Interval:
        """The interval for average precision."""
        # Resamples have one more cut at each end, and the last lies past any unscored rows.
        outline = self._resamples.tally
        n_cuts = outline.n_cuts + 1 if outline.ends_unscored else None
        own = partial(areas.average_precision, n_cuts=outline.n_cuts)
        drawn = partial(areas.average_precision, n_cuts=n_cuts)
        return self._area_interval("average_precision", own, drawn)

    @cached_property
    def roc_auc(self) -> Interval:
        """The interval for ROC AUC."""
        return self._area_interval("roc_auc", areas.roc_auc, areas.roc_auc)

    def _area_interval(self, name: str, of_outline: Area, of_resample: Area) -> Interval:
        exact = getattr(self.context, name)
        if math.isnan(exact):
            return Interval(math.nan, math.nan)
        outline = self.context.resampled_counts(self._resamples.tally.tp, self._resamples.tally.fp)
        # Resamples are drawn on an outline of the sweep, whose small bias is known.
        bias = of_outline(outline.tp, outline.fp) - exact
        worse, better = (
            percentiles(np.array(list(map(of_resample, counts.tp, counts.fp))) - bias, self._alpha)
            for counts in worse_and_better(self.context, self._resamples, self._seed + 1)
        )
        # A coarse sweep knows its own area only within bounds.
        least, most = getattr(self.context, f"{name}_bounds")
        low, high = worse[0] - (exact - least), better[1] + (most - exact)
        return Interval(float(np.clip(low, 0, least)), float(np.clip(high, most, 1)))

    def band(self, metric: str, along: str = "threshold") -> Band:
        """Pointwise limits on a metric.

        Parameters
        ----------
        metric : str
            The name or alias of any metric.
        along : {"threshold", "recall", "fpr"}, default "threshold"
            What the band runs along.

        Returns
        -------
        Band
            The arrays `x`, `low` and `high`.

        Examples
        --------
        >>> s = th.sweep([1, 0, 1, 1, 0, 0], [6, 5, 4, 3, 2, 1])
        >>> s.bootstrap().band("recall").x
        array([6, 5, 4, 3, 2, 1])
        """
        shown = metric_named(metric)
        if along != "threshold":
            along = metric_named(along, "along", (Counts.recall, Counts.fpr)).name
        outline = self._resamples.tally
        x, seen = outline.thresholds, self.context.resampled_counts(outline.tp, outline.fp)
        if along != "threshold":
            x = np.unique(getattr(seen, along))
            x = x[x > 0] if along == "recall" else x[x >= 0]
        ends = [
            percentiles(self._read(counts, shown, along, x), self._alpha)
            for counts in worse_and_better(self.context, self._resamples, self._seed + 1)
        ]
        if along == "threshold":  # unseen rows must not lift a count off the data's own
            ends.append((shown.of(seen),) * 2)
        lows, highs = zip(*ends, strict=True)
        reached = slice(None)
        if outline.ends_unscored:  # no threshold gets as far as the rows without a score
            if along == "threshold":
                reached = slice(len(x) - 1)
            else:
                reached = slice(np.searchsorted(x, getattr(seen, along)[-2], "right"))
        return Band(x[reached], np.fmin.reduce(lows)[reached], np.fmax.reduce(highs)[reached])

    def _read(self, counts: Counts, metric: Metric, along: str, x: Array) -> Array:
        """Read each resample's curve at `x`, as it is drawn: steps over recall, lines over fpr."""
        values = metric.of(counts)
        if along == "threshold":
            return values[:, 1:-1]
        # Where the outline skips thresholds, the many small steps between make a line too.
        sloped = np.r_[False, np.diff(outline_cuts(self.context.tally), prepend=-1) > 1, False]
        if along == "fpr":
            return read_between(getattr(counts, along), values, x, "right", np.ones_like(sloped))
        return read_between(getattr(counts, along), values, x - 1e-12, "left", sloped)

    def pick(self, **keywords: object) -> PickSpread:
        """Pick again in each resample.

        Parameters
        ----------
        **keywords
            Those of `Sweep.pick`.

        Returns
        -------
        PickSpread
            How far the pick moves.

        Raises
        ------
        InfeasibleError
            If no threshold meets the requirements on the data itself.

        Examples
        --------
        >>> th.sweep([1, 1, 0, 0] * 20, [4, 3, 2, 1] * 20).bootstrap(100).pick().feasible_rate
        1.0
        """
        context, goal = self.context, Goal.parse(**keywords).calling_on(self._as_sweep)
        point = or_raise(search(context, goal))
        if goal.asks_for_value:
            raise InputError(
                "Amounts are too uneven to resample, so a bootstrap cannot pick by value. "
                "Leave it out, or give an objective in rows."
            )
        drawn = self._draw(around=best_cut(context, goal))
        picks = [_picked_cut(context, drawn, line, goal) for line in range(self.n_resamples)]
        cuts = np.array([cut for cut in picks if cut is not None], int)
        counts = self.context.resampled_counts(drawn.tally.tp, drawn.tally.fp)

        def span(values: Array, at_nothing: float) -> Interval:
            picked = np.where(cuts == NOTHING, at_nothing, values[cuts])
            return Interval(*map(float, percentiles(picked, self._alpha)))

        return PickSpread(
            point=point,
            threshold=span(drawn.tally.thresholds, self.context.unreachable_threshold),
            precision=span(counts.precision, math.nan),
            recall=span(counts.recall, 0.0),
            feasible_rate=len(cuts) / self.n_resamples,
            confidence_level=self.confidence_level,
        )

    def __str__(self) -> str:
        intervals = {"ROC AUC": self.roc_auc, "average precision": self.average_precision}
        rows = [[name, " to ".join(map(text.decimal, ends))] for name, ends in intervals.items()]
        level = text.stated_percent(self.confidence_level)
        heading = f"{level} intervals from {self.n_resamples:,} resamples"
        return "\n".join([heading, text.table(rows, indent="  "), *self.context.design.caveats()])


def require_resamples(context: Context, asker: str) -> None:
    context.design.require_inference(asker)
    if (reason := context.design.why_withheld()) is not None:
        raise InputError(f"{asker} would mislead, because {reason}. Label some of its rows.")


def worse_and_better(context: Context, drawn: Resamples, rng: Seed) -> Iterator[Counts]:
    """Yield the resamples with unseen rows ranked wrongly, and then with them ranked rightly."""
    tp, fp, fn, tn = context.design.unseen_weights(context.tally)
    amounts = generator(rng).exponential(size=(2, len(drawn.tp)))
    # Nothing is invented about a class that is absent.
    is_present = [[context.n_positives > 0], [context.n_negatives > 0]]
    positive, negative = np.where(is_present, amounts, 0.0)
    worse = (0, negative * fp), (positive * fn, 0)
    better = (positive * tp, 0), (0, negative * tn)
    for ends in (worse, better):
        yield context.resampled_counts(*with_unseen_rows(drawn, *ends))


def _picked_cut(context: Context, drawn: Resamples, line: int, goal: Goal) -> int | None:
    """Find the cut of the outline that one resample picks."""
    resample, cuts = context.resampled(drawn, line)
    cut = best_cut(resample, goal)
    return cut if cut is None or cut == NOTHING else int(cuts[cut])
