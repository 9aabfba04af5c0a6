"""Judge each requirement over the periods of a log, from the rows that can speak for it."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from thresholds.core.metrics import ALL_ROWS, FLAGGED, UNFLAGGED, Cell, Share, ratio
from thresholds.core.tally import Array
from thresholds.core.text import count, option, percent, stated_percent
from thresholds.decide.goal import USUAL_CONFIDENCE, Requirement
from thresholds.monitoring.detector import Alarm, first_alarm
from thresholds.monitoring.periods import Periods
from thresholds.stats.binomial import Proportion, WeightedCount

# A rate of a class needs labels on this share of the flagged rows, and of the others.
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class PeriodCounts:
    """The rows of each period at one threshold."""

    tn: Array
    fn: Array
    unflagged_unlabelled: Array
    fp: Array
    tp: Array
    flagged_unlabelled: Array

    @classmethod
    def of(cls, period: Array, n_periods: int, is_flagged: Array, labels: Array) -> Self:
        """Count rows whose `labels` are 0 for a negative, 1 for a positive and 2 for none."""
        cell = labels + 3 * is_flagged.view(np.int8)
        return cls(*np.bincount(6 * period + cell, minlength=6 * n_periods).reshape(-1, 6).T)

    @property
    def flagged(self) -> Array:
        return self.tp + self.fp + self.flagged_unlabelled

    @property
    def unflagged(self) -> Array:
        return self.tn + self.fn + self.unflagged_unlabelled

    @property
    def rows(self) -> Array:
        return self.flagged + self.unflagged

    @property
    def labelled(self) -> Array:
        return self.tp + self.fp + self.tn + self.fn

    def total(self, cells: tuple[Cell, ...]) -> Array:
        return np.sum([getattr(self, cell) for cell in cells], axis=0)

    def unlabelled_beside(self, cell: Cell) -> Array:
        """Count the rows that would be in a cell if their missing labels put them there."""
        return self.flagged_unlabelled if cell in FLAGGED.cells else self.unflagged_unlabelled


@dataclass(frozen=True)
class Watch:
    """One requirement through the log.

    For a rate, `part` and `whole` are its labelled rows in each period, or zero in a period that
    cannot judge it. For a number of flagged rows, they are that number and all the rows.
    """

    requirement: Requirement
    part: Array
    whole: Array
    alarm: Alarm | None = None
    would_alarm: bool = False  # if the unfinished period ended now
    why_not_judged: str | None = None

    @property
    def status(self) -> Literal["pass", "fail", "not judged"]:
        if self.why_not_judged is not None:
            return "not judged"
        return "pass" if self.alarm is None else "fail"

    @property
    def values(self) -> Array:
        return ratio(self.part, self.whole) if self.requirement.is_rate else self.part

    @property
    def needs_labels(self) -> bool:
        return self.requirement.is_rate and self.requirement.share.of is not ALL_ROWS

    def intervals(self) -> tuple[Array, Array]:
        """Find each period's own exact 95% interval, which no alarm rests on."""
        part, rest = (WeightedCount(n, n, 1) for n in (self.part, self.whole - self.part))
        return Proportion(part, rest).bounds((1 - USUAL_CONFIDENCE) / 2)

    def reading(self, periods: slice) -> str:
        """Write the rate over some periods, such as "93.3% (28 of 30)"."""
        part, whole = self.part[periods].sum(), self.whole[periods].sum()
        rate = percent(part / whole, against=self.requirement.limit)
        return f"{rate} ({count(part)} of {count(whole)})"

    @property
    def periods_over(self) -> Array:
        """The periods in which a limit on the flagged rows is broken."""
        is_judged = self.why_not_judged is None and not self.requirement.is_rate
        return np.flatnonzero((self.part > self.requirement.limit) & is_judged)


def watch_count(requirement: Requirement, counts: PeriodCounts, *, is_stored: bool) -> Watch:
    """A count is known exactly and only grows, so even an unfinished period can break its limit."""
    watch = Watch(requirement, counts.flagged, counts.rows)
    if is_stored:
        why = "it is for as many rows as the threshold was picked on"
        if not requirement.is_floor:
            why += f". Give the limit for one period with {option(requirement.keyword)}"
        return replace(watch, why_not_judged=why)
    over = watch.periods_over.tolist()
    return replace(watch, alarm=Alarm(over[0], over[0])) if over else watch


def watch_rate(
    requirement: Requirement, counts: PeriodCounts, periods: Periods, alpha: float
) -> Watch:
    share, finished = requirement.share, periods.n_finished
    hits, misses, lack = _usable_rows(share, counts)
    part = hits if requirement.is_floor else misses
    watch = Watch(requirement, part, hits + misses)
    if not watch.whole.any():
        return replace(watch, why_not_judged=lack)
    tested = hits
    if share.of not in (FLAGGED, UNFLAGGED, ALL_ROWS):
        # The few rows with no label count in the requirement's favour, whatever the cause.
        tested = hits + np.where(watch.whole > 0, counts.unlabelled_beside(share.hits[0]), 0)
    alarm = first_alarm(tested, misses, requirement.floor, alpha)
    if alarm is not None and alarm.at < finished:
        return replace(watch, alarm=alarm)
    # The start of a period need not be like the whole of it, as a night is not like a day.
    watch = replace(watch, would_alarm=alarm is not None)
    if not watch.whole[:finished].any():
        why = f"no {periods.unit} that could judge it has finished yet"
        return replace(watch, why_not_judged=why)
    return watch


def _usable_rows(share: Share, counts: PeriodCounts) -> tuple[Array, Array, str]:
    """Count a rate's hits and misses in the periods that can judge it, and say why none could.

    Whether a period can depends on no later one, so that a longer log has the same past.
    """
    hits, misses = counts.total(share.hits), counts.total(share.misses)
    # A log of alerts alone would look like a threshold that flags everything.
    is_usable = counts.unflagged.cumsum() > 0
    lack = "the log has only flagged rows. Add the others"
    if share.of in (FLAGGED, UNFLAGGED):
        unlabelled = counts.unlabelled_beside(share.hits[0])
        # Labels that are all mistakes, on only some rows, are complaints and not a sample.
        is_usable = (hits.cumsum() > 0) | (unlabelled == 0)
        lack = f"no {share.of.noun} have labels"
        if misses.any():
            lack = f"only the mistakes among the {share.of.noun} have labels"
        lack += ". Label a random sample of them"
    elif share.of is ALL_ROWS:
        hits, misses = (
            counts.flagged if cells[0] in FLAGGED.cells else counts.unflagged
            for cells in (share.hits, share.misses)
        )
    elif is_usable.any():
        is_usable &= counts.tp + counts.fp >= NEARLY_ALL * counts.flagged
        is_usable &= counts.tn + counts.fn >= NEARLY_ALL * counts.unflagged
        lack = (
            f"it needs labels on {stated_percent(NEARLY_ALL)} of a period's rows, flagged or not. "
            "Label every row of a random sample, and monitor that sample"
        )
        if is_usable.any():
            lack = f"the log has no {share.of.noun}"
    return hits * is_usable, misses * is_usable, lack
