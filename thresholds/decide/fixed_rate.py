"""One metric where another rate has a given value, such as sensitivity at 90% specificity.

The interval is a percentile bootstrap, in which each resample finds its own threshold. That is
right where the curve is smooth. For a curve that may have a corner, it is extended to every value
that lies in the joint confidence ellipse of the two rates at some threshold. It assumes that the
two rates are about normal at each threshold.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from thresholds.core.arguments import rate
from thresholds.core.cuts import NOTHING
from thresholds.core.errors import InputError
from thresholds.core.metrics import METRICS, Counts, Metric, ratio
from thresholds.core.tally import Array
from thresholds.core.text import listing, on_command_line, stated_percent
from thresholds.decide.bootstrap import require_resamples, worse_and_better
from thresholds.decide.context import Context
from thresholds.stats.binomial import Interval
from thresholds.stats.resampling import Seed, generator, outline_cuts, percentiles

# The rates that only ever move one way, so that a value of one names a place in the sweep.
FIXABLE = [metric for metric in METRICS.values() if metric.is_rate and metric.is_monotone]
_ROUNDING = 1e-12


@dataclass(frozen=True)
class FixedRate:
    """A rate that is held at a value, which then stands for a threshold."""

    metric: Metric
    value: float

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        known = {name: each for each in FIXABLE for name in (each.name, *each.aliases)}
        if len(given) != 1 or next(iter(given)).casefold() not in known:
            instead = f", not {listing(list(given))}" if given else ""
            raise InputError(
                f"Hold one rate fixed, as in specificity=0.9{instead}. "
                f"It can be {', '.join(each.name for each in FIXABLE)}, or another name for one."
            )
        ((name, value),) = given.items()
        keyword = f"at {name}" if on_command_line() else name
        return cls(known[name.casefold()], rate(keyword, value))

    @property
    def calls_for_looser(self) -> bool:
        """Whether loosening the threshold improves the rate, as it does recall."""
        return (self.metric.when_loosened == "rises") == self.metric.higher_is_better

    def beyond(self, counts: Counts) -> Array:
        """Measure how far each cut is past the value. It rises as the threshold loosens."""
        sign = 1 if self.metric.when_loosened == "rises" else -1
        return sign * (self.metric.of(counts) - self.value)

    def cuts_before(self, counts: Counts) -> Array:
        """Count the cuts of each line that come before the value."""
        margin = -_ROUNDING if self.calls_for_looser else _ROUNDING
        return np.count_nonzero(self.beyond(counts) < margin, axis=-1, keepdims=True)

    def cut_in(self, context: Context) -> int:
        """Find the nearest cut at which the rate is at least as good as asked."""
        loosest = context.counts_at(len(context) - 1)
        if np.isnan(self.metric.of(loosest)):
            raise InputError(f"There are no {self.metric.share.of.noun}, so {self} has no meaning.")
        if self.beyond(loosest) < -_ROUNDING:
            raise self._out_of_reach(loosest, "rows without a score are never flagged")
        cut = self.cuts_before(context.counts_at(slice(None))).item()
        if not self.calls_for_looser:
            cut -= 1
        if cut == NOTHING and not context.can_flag_nothing:
            raise self._out_of_reach(context.counts_at(0), "infinite scores are always flagged")
        return cut

    def _out_of_reach(self, nearest: Counts, reason: str) -> InputError:
        reached = self.metric.show(float(self.metric.of(nearest)), self.value)
        return InputError(
            f"No threshold takes {self.metric.label} past {reached}, because {reason}. "
            "Hold it at a value that can be reached."
        )

    def settles(self, metric: Metric) -> bool:
        """Tell whether the metric follows from this rate alone, as fpr does from specificity."""
        return metric in FIXABLE and metric.share.of == self.metric.share.of

    def __str__(self) -> str:
        return f"{self.metric.name} {stated_percent(self.value)}"


def intervals_at(
    context: Context,
    metrics: Iterable[Metric],
    fixed: FixedRate,
    confidence_level: float,
    n_resamples: int = 2000,
    rng: Seed = 0,
) -> dict[Metric, Interval]:
    """Find the interval of each metric at the fixed rate."""
    require_resamples(context, "An interval at a fixed rate")
    if reasons := context.provenance.dropped.warnings():
        raise InputError(" ".join(["No interval is given at a fixed rate.", *reasons]))
    if not (context.n_positives and context.n_negatives):
        return dict.fromkeys(metrics, Interval(np.nan, np.nan))
    cuts, drawing = outline_cuts(context.tally, around=fixed.cut_in(context)), generator(rng)
    drawn = context.design.resample(context.tally.take(cuts), n_resamples, drawing)
    # The steps of the outline that hide thresholds. The unseen rows add a step at each end.
    is_skipped = np.r_[False, np.diff(cuts, prepend=-1) > 1, False]
    resampled = list(worse_and_better(context, drawn, drawing))
    readings = [
        reading
        for counts in resampled
        for reading in _readings(counts, fixed, is_skipped, context.is_coarse)
    ]
    alpha = 1 - confidence_level

    def widest(metric: Metric) -> Interval:
        values = np.hstack([metric.of(reading) for reading in readings])
        ends = [*percentiles(values, alpha)]
        if not fixed.settles(metric):
            ends += [_across_ellipses(fixed.beyond(c), metric.of(c), alpha) for c in resampled]
        found = np.concatenate(ends)
        return Interval(float(np.fmin.reduce(found)), float(np.fmax.reduce(found)))

    return {metric: widest(metric) for metric in metrics}


def _across_ellipses(beyond: Array, values: Array, alpha: float) -> Array:
    """Find the metric's two ends in each cut's ellipse, where the fixed rate has just its value.

    Both arrays have a line for each resample and a column for each cut.
    """
    from scipy.optimize import brentq

    # A right-angled corner is missed past either of its sides, or past its tip.
    radius = brentq(lambda r: math.erfc(r / 2**0.5) / 2 + math.exp(-r * r / 2) / 4 - alpha, -9, 40)
    near = abs(beyond.mean(axis=0)) < radius * beyond.std(axis=0)
    near &= np.isfinite(values).all(axis=0)
    beyond, values = beyond[:, near], values[:, near]
    # Regress the metric on the fixed rate, whose value is `distance` standard errors from the mean.
    distance = -beyond.mean(axis=0) / beyond.std(axis=0)
    standardized = beyond / beyond.std(axis=0) + distance
    slope = (standardized * values).mean(axis=0)
    middle = values.mean(axis=0) + slope * distance
    reach = (values - slope * standardized).std(axis=0) * np.sqrt(radius**2 - distance**2)
    ends = np.array([middle - reach, middle + reach]).round(12)  # alike for a rate and its opposite
    return ends.clip(values.min(axis=0), values.max(axis=0)).ravel()


def _readings(counts: Counts, fixed: FixedRate, is_skipped: Array, is_coarse: bool) -> list[Counts]:
    """Read each resample's counts at the fixed rate, in every sense that ties give the words.

    Tied scores jump past the value. The curve is then a line across the jump, but a threshold must
    stop at the end of it where the rate is at least as good as asked.
    """
    totals = counts.n_positives, counts.n_negatives
    steps = fixed.cuts_before(counts).clip(max=len(is_skipped) - 1)

    def counts_at(cuts: Array) -> Counts:
        tp, fp = (
            np.where(cuts == NOTHING, 0, np.take_along_axis(side, cuts, 1))
            for side in (counts.tp, counts.fp)
        )
        return Counts(tp, fp, *totals)

    start, end = counts_at(steps - 1), counts_at(steps)
    before, after = fixed.beyond(start), fixed.beyond(end)
    exactly = np.nan_to_num(ratio(-before, after - before)).clip(0, 1)
    usable = np.where(is_skipped[steps], exactly, float(fixed.calls_for_looser))
    shares = [(exactly, exactly), (usable, usable)]
    if is_coarse:  # the rows between two kept thresholds may come in any order
        shares += [(0, 1), (1, 0)]
    return [
        Counts(start.tp + tp * (end.tp - start.tp), start.fp + fp * (end.fp - start.fp), *totals)
        for tp, fp in shares
    ]
