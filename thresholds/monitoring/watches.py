"""Judge each requirement over the periods of a log, from the rows that can speak for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from thresholds.core.metrics import ALL_ROWS, FLAGGED, UNFLAGGED, Cell, Share, ratio
from thresholds.core.tally import Array
from thresholds.core.text import count, option, percent, plural, stated_percent
from thresholds.decide.goal import USUAL_CONFIDENCE, Requirement
from thresholds.monitoring.detector import Alarm, first_alarm
from thresholds.monitoring.periods import Periods
from thresholds.stats.binomial import Proportion, WeightedCount

# To pass, a rate of a class needs labels on this share of the flagged rows, and of the others.
NEARLY_ALL = 0.9
_ONLY_ALERTS = "the log has only rows that were flagged or reviewed. Add the others"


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

    For a rate, `part` and `whole` are the rows that it is tested on in each period. For a number of
    flagged rows, they are that number and all the rows.
    """

    requirement: Requirement
    part: Array
    whole: Array
    is_seen: Array  # whether each period has enough labels to show its rate
    n_in_favour: int = 0  # rows without a label that were counted as hits
    alarm: Alarm | None = None
    would_alarm: bool = False  # on rows that are not judged
    why_not_judged: str | None = None

    @property
    def status(self) -> Literal["pass", "fail", "not judged"]:
        if self.why_not_judged is not None:
            return "not judged"
        return "pass" if self.alarm is None else "fail"

    @property
    def values(self) -> Array:
        if not self.requirement.is_rate:
            return self.part
        return np.where(self.is_seen, ratio(self.part, self.whole), np.nan)

    @property
    def needs_labels(self) -> bool:
        return self.requirement.is_rate and self.requirement.share.of is not ALL_ROWS

    def intervals(self) -> tuple[Array, Array]:
        """Find each period's own exact 95% interval, which no alarm rests on."""
        sizes = self.part * self.is_seen, (self.whole - self.part) * self.is_seen
        part, rest = (WeightedCount(n, n, 1) for n in sizes)
        return Proportion(part, rest).bounds((1 - USUAL_CONFIDENCE) / 2)

    def reading(self, periods: slice | Array) -> str:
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
    watch = Watch(requirement, counts.flagged, counts.rows, counts.rows > 0)
    if is_stored:
        why = "it is for as many rows as the threshold was picked on"
        if not requirement.is_floor:
            why += f". Give the limit for one period with {option(requirement.keyword)}"
        return replace(watch, why_not_judged=why)
    over = watch.periods_over.tolist()
    return replace(watch, alarm=Alarm(over[0], over[0])) if over else watch


def watch_rate(
    requirement: Requirement,
    counts: PeriodCounts,
    periods: Periods,
    alpha: float,
    has_every_row: Array,
) -> Watch:
    """Test a rate. `has_every_row` marks the periods in which the log is more than its alerts.

    Only misses may be left out on account of a label or a score, since leaving out hits would
    raise false alarms. No later row has a say in that, so that a longer log has the same alarm.
    """
    share = requirement.share
    if share.of in (FLAGGED, UNFLAGGED):
        rows = _of_one_side(share, counts)
    elif share.of is ALL_ROWS:
        rows = _of_all_rows(counts, has_every_row)
    else:
        rows = _of_one_class(share, counts, has_every_row)
    part = rows.hits if requirement.is_floor else rows.misses
    watch = Watch(requirement, part, rows.hits + rows.misses, rows.is_seen, rows.n_in_favour)

    # A part of a period need not be like the whole of it, as a night is not like a day.
    is_tested = np.arange(len(periods)) >= periods.begins_late
    hits, misses = rows.hits * is_tested, rows.misses * is_tested
    alarm = first_alarm(hits, misses, requirement.floor, alpha)
    if alarm is not None and periods.is_whole[alarm.at]:
        since = max(alarm.since, int(is_tested.argmax()))
        return replace(watch, alarm=Alarm(alarm.at, since))
    if rows.complaints is not None:  # They may as well be a model that is always wrong.
        alarm = first_alarm(hits, rows.complaints * is_tested, requirement.floor, alpha)
    watch = replace(watch, would_alarm=alarm is not None)
    if rows.complaints is not None or not rows.is_seen.any():
        return replace(watch, why_not_judged=rows.lack)
    if not (rows.is_seen & periods.is_whole).any():
        why = f"the log has no whole {periods.unit} that could judge it"
        return replace(watch, why_not_judged=why)
    return watch


class _Rows(NamedTuple):
    """A rate's hits and misses in each period, and what the log lacks if no period shows it."""

    hits: Array
    misses: Array
    is_seen: Array
    lack: str
    n_in_favour: int = 0
    complaints: Array | None = None  # all the misses, if the log has nothing else


def _of_one_side(share: Share, counts: PeriodCounts) -> _Rows:
    """Take the labelled rows for a random sample of the flagged rows, or of the others."""
    hits, misses = counts.total(share.hits), counts.total(share.misses)
    # Until the first hit, the labels may be on only the rows that someone complained of.
    has_gaps = counts.unlabelled_beside(share.hits[0]).cumsum() > 0
    sampled = np.where(has_gaps & (hits.cumsum() == 0), 0, misses)
    lack, complaints = f"no {share.of.noun} have labels", None
    if misses.any() and not hits.any() and has_gaps.any():
        lack = f"every label on the {share.of.noun} is a mistake, as if only those were reported"
        complaints = misses
    lack += ". Label a random sample of them"
    return _Rows(hits, sampled, hits + sampled > 0, lack, complaints=complaints)


def _of_all_rows(counts: PeriodCounts, has_every_row: Array) -> _Rows:
    """The only limit on a share of all the rows is a ceiling on those that are flagged."""
    return _Rows(counts.unflagged, counts.flagged * has_every_row, has_every_row, _ONLY_ALERTS)


def _of_one_class(share: Share, counts: PeriodCounts, has_every_row: Array) -> _Rows:
    """Count each row without a label in the rate's favour, which holds whatever the cause."""
    unlabelled = counts.unlabelled_beside(share.hits[0])
    hits, misses = counts.total(share.hits) + unlabelled, counts.total(share.misses) * has_every_row
    is_seen = has_every_row.copy()
    sides = [(counts.tp + counts.fp, counts.flagged), (counts.tn + counts.fn, counts.unflagged)]
    for labelled, rows in sides:
        is_seen &= labelled >= NEARLY_ALL * rows
    # A period with no rows on one side says nothing of how that side is labelled.
    if any(rows.any() and not labelled[is_seen].any() for labelled, rows in sides):
        is_seen[:] = False
    if not has_every_row.any():
        lack = _ONLY_ALERTS
    elif is_seen.any():
        lack = f"the log has no {share.of.noun}"
    else:
        lack = (
            f"it needs labels on {stated_percent(NEARLY_ALL)} of a period's rows, flagged or not. "
            "Label every row of a random sample, and monitor that sample"
        )
    return _Rows(hits, misses, is_seen & (hits + misses > 0), lack, int(unlabelled.sum()))


def judged_span(watches: Sequence[Watch], periods: Periods) -> str:
    """Say how many periods some requirement was judged in, such as "10 of 30 days"."""
    judged = [
        each.is_seen & periods.is_whole if each.requirement.is_rate else each.is_seen
        for each in watches
        if each.status != "not judged"
    ]
    n_judged, n_whole = int(np.any(judged, axis=0).sum()), int(periods.is_whole.sum())
    if n_judged >= n_whole:
        return plural(n_judged, periods.unit)
    return f"the {n_judged:,} of {plural(n_whole, periods.unit)} that could be judged"
