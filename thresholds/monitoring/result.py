"""What a monitor found, as attributes, a table, JSON and text."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from thresholds.api.sweep import Library, frame
from thresholds.core import text
from thresholds.core.markdown import Document
from thresholds.core.metrics import FLAGGED, UNFLAGGED
from thresholds.core.output import Json, jsonable
from thresholds.core.tally import Array
from thresholds.core.text import count, option, percent, plural, stated_percent
from thresholds.decide.evidence import Status
from thresholds.decide.goal import USUAL_CONFIDENCE, all_of
from thresholds.inputs.labels import Label
from thresholds.monitoring.detector import Alarm
from thresholds.monitoring.periods import Periods, Start
from thresholds.monitoring.watches import PeriodCounts, Watch, judged_span

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN = 5  # periods in the text
_LISTED = 10  # periods over a limit


@dataclass(frozen=True, repr=False, eq=False)
class Monitor(Document):
    """What `monitor` found in a log. It is true only on a pass, so `assert m, m` works.

    Attributes
    ----------
    confidence_level : float
        The chance of never raising an alarm while the requirements hold.
    pos_label : label
        The label that counts as positive.
    n_dropped : int
        The number of rows dropped for want of a score.

    Examples
    --------
    >>> m = th.monitor([1, 1, None, 0], [9, 8, 7, 1], [1, 1, 2, 2], threshold=5, min_precision=0.9)
    >>> assert m, m
    """

    _periods: Periods
    _watches: tuple[Watch, ...]
    _strict: PeriodCounts
    _loose: PeriodCounts | None  # at the cleared end of a review zone
    _rule: str
    confidence_level: float
    pos_label: Label
    n_dropped: int

    @property
    def status(self) -> Status:
        """It is "fail" on an alarm, else "pass", or "inconclusive" if nothing could be judged."""
        found = {each.status for each in self._watches}
        if "fail" in found:
            return "fail"
        is_withheld = any(each.would_alarm and each.why_not_judged for each in self._watches)
        return "pass" if "pass" in found and not is_withheld else "inconclusive"

    def __bool__(self) -> bool:
        return self.status == "pass"

    @property
    def alarm_at(self) -> Start | None:
        """The start of the first period with an alarm: a date, a datetime or a number, or None."""
        alarm = self._first_alarm
        return None if alarm is None else self._periods.start(alarm.at)

    @property
    def broken_since(self) -> Start | None:
        """The period in which the fall behind that alarm most likely began. It is an estimate."""
        alarm = self._first_alarm
        return None if alarm is None else self._periods.start(alarm.since)

    @property
    def _first_alarm(self) -> Alarm | None:
        return min((each.alarm for each in self._watches if each.alarm), default=None)

    @property
    def reason(self) -> str:
        """The status in a sentence."""
        if self.status == "inconclusive":
            if doubted := [each.requirement for each in self._watches if each.would_alarm]:
                return f"{self._rule} seems to miss {all_of(doubted)}, but this log cannot show it."
            return f"No requirement on {self._rule} can be judged from this log."
        own = [each for each in self._watches if each.status == self.status]
        required, periods = all_of(each.requirement for each in own), self._periods
        if (alarm := self._first_alarm) is None:
            return f"{self._rule} raised no alarm on {required} in {judged_span(own, periods)}."
        if not any(each.requirement.is_rate for each in own if each.alarm == alarm):
            return f"{self._rule} misses {required}, first {periods.when(alarm.at)}."
        return f"{self._rule} misses {required}, since about {periods.phrase(alarm.since)}."

    def to_frame(self, library: Library = "pandas") -> Any:
        """A table with a row for each period that has rows.

        Parameters
        ----------
        library : {"pandas", "polars"}, default "pandas"
            The kind of frame.

        Returns
        -------
        DataFrame
            `period` (its start), `rows`, `flagged`, `flagged_rate`, `labelled`, and for a zone
            `review_rate`. Each required rate with its labelled rows and 95% interval, as in
            `precision`, `precision_rows`, `precision_low` and `precision_high`. Then `finished`,
            and `alarm`, which stays true once raised.

        Examples
        --------
        >>> m = th.monitor([1, 0, 1], [9, 8, 7], [1, 1, 2], threshold=5, min_precision=0.9)
        >>> m.to_frame()["precision"].tolist()
        [0.5, 1.0]
        """
        starts = self._periods.starts
        starts = starts.astype("datetime64[us]") if starts.dtype.kind == "M" else starts
        return frame({"period": starts, **self._columns()}, library, "to_frame")

    def _columns(self) -> dict[str, Array]:
        counts, places, alarm = self._strict, np.arange(len(self._periods)), self._first_alarm
        columns = {
            "rows": counts.rows,
            "flagged": counts.flagged,
            "flagged_rate": counts.flagged / counts.rows,
            "labelled": counts.labelled,
        }
        if self._loose is not None:
            columns["review_rate"] = (self._loose.flagged - counts.flagged) / counts.rows
        for watch in self._watches:
            if watch.requirement.is_rate:
                name = watch.requirement.metric.name
                columns.setdefault(name, watch.values)
                columns[f"{name}_rows"] = watch.whole * watch.is_seen
                columns[f"{name}_low"], columns[f"{name}_high"] = watch.intervals()
        columns["finished"] = places < self._periods.n_finished
        columns["alarm"] = places >= (len(places) if alarm is None else alarm.at)
        return columns

    def to_dict(self) -> dict[str, Json]:
        """The result as plain values.

        Returns
        -------
        dict
            What `thresholds monitor --json` prints of it. Dates are in ISO 8601.

        Examples
        --------
        >>> m = th.monitor([1, 0, 1], [9, 8, 7], [1, 1, 2], threshold=5, max_flagged=1)
        >>> m.to_dict()["evidence"][0]["periods_over"]
        [1]
        """
        periods, columns = self._periods, self._columns()

        def when(alarm: Alarm | None) -> dict[str, Json]:
            at, since = (None, None) if alarm is None else map(periods.stamp, alarm)
            return {"alarm_at": at, "broken_since": since}

        evidence = [
            {"requirement": each.requirement.keyword, "limit": each.requirement.limit}
            | {"status": each.status, "finding": finding(each, periods), **when(each.alarm)}
            | {"periods_over": [periods.stamp(period) for period in each.periods_over]}
            for each in self._watches
        ]
        lines = zip(*(column.tolist() for column in columns.values()), strict=True)
        table = [
            {"period": periods.stamp(place), **dict(zip(columns, line, strict=True))}
            for place, line in enumerate(lines)
        ]
        return jsonable(
            {"status": self.status, "passed": bool(self), "reason": self.reason}
            | when(self._first_alarm)
            | {"confidence_level": self.confidence_level, "every": periods.unit}
            | {"evidence": evidence, "periods": table}
        )

    def plot(self) -> "Figure":
        """Draw each judged rate by period, with its interval, its limit and any alarm.

        Returns
        -------
        matplotlib Figure
            A panel for each rate, above one for the share that is flagged.

        Examples
        --------
        >>> m = th.monitor([1, 0, 1], [9, 8, 7], [1, 1, 2], threshold=5, min_precision=0.9)
        >>> figure = m.plot()
        """
        from thresholds.monitoring.plots import draw_monitor

        return draw_monitor(self._periods, self._watches, self._columns(), self._rule)

    def _brief(self) -> str:
        """Say less than `str` does, because pytest cuts the middle out of a long one."""
        telling = [each for each in self._watches if each.status != "pass"] or self._watches
        found = (f"{each.requirement}: {finding(each, self._periods)}" for each in telling)
        return " ".join([f"{self.status.upper()}: {self.reason}", *found])

    def _parts(self) -> list[str]:
        lines = [f"{self.status.upper()}: {self.reason}", self._table()]
        for each in self._watches:
            lines.append(text.wrap(f"{each.requirement}: {finding(each, self._periods)}"))
        lines += self._assumptions()
        if self.status == "fail":
            lines.append(f"The alarm stays raised. To start a new watch, give {option('since')}.")
        if self.confidence_level != USUAL_CONFIDENCE:
            risk = stated_percent(round(1 - self.confidence_level, 12))
            lines.append(f"The chance of ever raising a false alarm is at most {risk}.")
        if self.n_dropped:
            lines.append(f"Dropped {plural(self.n_dropped, 'row')} without a score.")
        return lines

    def _table(self) -> str:
        periods, counts = self._periods, self._strict
        shown = range(max(len(periods) - _SHOWN, 0), len(periods))

        def name(i: int) -> str:
            if periods.is_whole[i]:
                return periods.name(i)
            return f"{periods.name(i)} {'in part' if i < periods.n_finished else 'so far'}"

        def shares(parts: Array) -> list[str]:
            return [f"{count(parts[i])} ({percent(parts[i] / counts.rows[i])})" for i in shown]

        columns = {
            periods.unit: [name(i) for i in shown],
            "rows": [count(counts.rows[i]) for i in shown],
            "flagged": shares(counts.flagged),
        }
        if self._loose is not None:
            columns["reviewed"] = shares(self._loose.flagged - counts.flagged)
        columns["labelled"] = [count(counts.labelled[i]) for i in shown]
        for each in self._watches:
            if each.needs_labels and each.is_seen.any():
                rates = [each.reading(slice(i, i + 1)) if each.is_seen[i] else "" for i in shown]
                columns[each.requirement.metric.name] = rates
        return text.table([list(columns), *zip(*columns.values(), strict=True)], indent="  ")

    def _assumptions(self) -> list[str]:
        """Say which unlabelled rows the labelled ones were taken to stand for."""
        lines = []
        for watch in self._watches:
            if watch.status == "not judged" or not watch.needs_labels:
                continue
            if watch.n_in_favour:
                rows_counted = plural(watch.n_in_favour, "row")
                lines.append(
                    f"For {watch.requirement.metric.label}, {rows_counted} without a label count "
                    "in its favour."
                )
            if watch.requirement.share.of in (FLAGGED, UNFLAGGED):
                lines += self._sample_of_one_side(watch)
        return lines

    def _sample_of_one_side(self, watch: Watch) -> list[str]:
        side = watch.requirement.share.of
        counts = self._strict if side is FLAGGED else self._loose or self._strict
        rows = (counts.flagged if side is FLAGGED else counts.unflagged).sum()
        labelled = counts.total(side.cells).sum()
        if labelled == rows:
            return []
        noun = "cleared rows" if counts is self._loose else side.noun
        lines = [
            f"{count(labelled)} of {count(rows)} {noun} have labels, and are taken to be a random "
            f"sample of each {self._periods.unit}'s."
        ]
        if watch.part.sum() == labelled:
            lines.append("None is a mistake. If a blank label means one, fill those in.")
        if early := labelled - watch.whole.sum():
            lines.append(
                f"It leaves out {plural(early, 'mistake')} from before the first correct decision "
                "with a label, in case only mistakes were reported then."
            )
        return lines


def finding(watch: Watch, periods: Periods) -> str:
    """Say what the log shows of one requirement."""
    if not watch.requirement.is_rate and watch.why_not_judged is None:
        return _count_finding(watch, periods)
    at_best = " at best" if watch.n_in_favour else ""
    if watch.why_not_judged is not None:
        said = f"not judged, as {watch.why_not_judged}."
    elif (alarm := watch.alarm) is not None:
        fall = watch.reading(slice(alarm.since, alarm.at + 1))
        said = f"alarm {periods.when(alarm.at)}, at {fall}{at_best}"
        said += "." if alarm.since == alarm.at else f" since {periods.phrase(alarm.since)}."
        if watch.whole[alarm.at + 1 :].any():
            said += f" After that it is {watch.reading(slice(alarm.at + 1, None))}{at_best}."
    else:
        judged = np.flatnonzero(watch.is_seen & periods.is_whole)
        said = f"no alarm, at {watch.reading(periods.is_whole)}{at_best or ' in all'}."
        if judged[-1] < periods.n_finished - _SHOWN:
            said += f" No {periods.unit} after {periods.phrase(judged[-1])} could be judged."
    if watch.would_alarm and watch.whole[-1] and not periods.is_whole[-1]:
        said += f" The unfinished {periods.unit} would raise the alarm if it ended now."
    return said


def _count_finding(watch: Watch, periods: Periods) -> str:
    over = watch.periods_over.tolist()
    if not over:
        return f"met in every {periods.unit}, with at most {count(watch.part.max())}."
    listed = ", ".join(f"{periods.name(i)} ({count(watch.part[i])})" for i in over[-_LISTED:])
    latest = f", of which the last {_LISTED} are" if len(over) > _LISTED else ":"
    return f"over in {plural(len(over), periods.unit)}{latest} {listed}."


def findings(result: Monitor) -> list[tuple[str, str, str]]:
    """List each requirement with its status and what the log shows of it."""
    periods, watches = result._periods, result._watches  # noqa: SLF001
    return [(str(each.requirement), each.status, finding(each, periods)) for each in watches]
