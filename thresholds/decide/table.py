"""Chosen metrics at chosen thresholds, with intervals: as columns of numbers, and in words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from thresholds.core import markdown, text
from thresholds.core.arguments import confidence
from thresholds.core.errors import InputError, warn
from thresholds.core.metrics import CELLS, METRICS, Metric, name_among
from thresholds.core.output import Json, jsonable
from thresholds.core.tally import Array
from thresholds.core.text import count, decimal, listing, option, printable, stated_percent
from thresholds.decide.best_cut import best_cut
from thresholds.decide.context import Context, DataSummary
from thresholds.decide.contexts import Contexts
from thresholds.decide.fixed_rate import FixedRate, intervals_at
from thresholds.decide.goal import OBJECTIVES, Goal
from thresholds.decide.point import (
    OperatingPoint,
    action,
    point_at_cut,
    point_at_threshold,
    reading,
    rule,
)
from thresholds.decide.policy_use import GroupThresholds, as_policy, is_reused, single_threshold
from thresholds.decide.search import has_no_aim
from thresholds.decide.wording import Cell, Reading, Row, in_brackets, metric_table, notes
from thresholds.inputs.groups import name_list, shown_name
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key
from thresholds.stats.binomial import Interval
from thresholds.stats.delong import AucMethod

USUAL_METRICS = ("precision", "recall", "specificity", "npv")
_NO_INTERVAL = Interval(np.nan, np.nan)
_FLATTERED = (
    "A threshold in this table was picked on the same data, so its rates and their intervals "
    "flatter it. Say so where you report them, or use fresh data."
)


class RocAuc(NamedTuple):
    """ROC AUC as a column of the table. It is the same at every threshold of a sweep."""

    method: AucMethod
    has_interval: bool = True


_OTHER_NAMES: dict[str, Metric | RocAuc] = {
    "roc_auc": RocAuc("widened"),
    "auc": RocAuc("widened"),
    "auc_delong": RocAuc("delong"),
    "coverage": METRICS["flagged_rate"],
}
Shown = Mapping[str, Metric | RocAuc]  # under the names that the user gave


@dataclass(frozen=True)
class Line:
    """One threshold of a table, in one group or for one model."""

    name: Label
    point: OperatingPoint
    values: Mapping[str, float]
    intervals: Mapping[str, Interval]
    chosen_for: FixedRate | Goal | None  # None if the threshold was given

    @classmethod
    def of(
        cls, name: Label, context: Context, at: object, shown: Shown, level: float | None
    ) -> Self:
        point = _point_for(name, context, at)
        values = {
            heading: each.of(point) if isinstance(each, Metric) else context.roc_auc
            for heading, each in shown.items()
        }
        intervals = {} if level is None else _intervals(context, point, at, shown, level)
        return cls(name, point, values, intervals, at if isinstance(at, FixedRate | Goal) else None)

    def reading(self, heading: str, shown: Metric | RocAuc) -> Reading:
        value = self.values[heading]
        interval = None if np.isnan(value) else self.intervals.get(heading)
        if isinstance(shown, Metric):
            return reading(self.point, shown, interval=interval)._replace(name=heading)
        ends = " to ".join(decimal(end, 3) for end in interval or ())
        return Reading(heading, decimal(value, 3), "", "", ends)

    @property
    def purpose(self) -> str:
        """What the threshold was chosen for, such as "specificity 90%" or "the best youden"."""
        if isinstance(self.chosen_for, Goal):
            return self.chosen_for.aim
        return str(self.chosen_for or "")

    def named(self, threshold: str) -> str:
        return f"{threshold} (for {self.purpose})" if self.purpose else threshold


def _point_for(name: Label, context: Context, at: object) -> OperatingPoint:
    if isinstance(at, FixedRate):
        return point_at_cut(context, at.cut_in(context))
    if not isinstance(at, Goal):
        return point_at_threshold(context, at)
    cut = None if has_no_aim(context, at) else best_cut(context, at.on(context))
    if cut is None:
        where = "" if name is None else f" in {name_list([name])}"
        raise InputError(
            f"{at.objective} is undefined{where} at every threshold. Give a number instead."
        )
    return point_at_cut(context, cut)


def _intervals(
    context: Context, point: OperatingPoint, at: object, shown: Shown, level: float
) -> dict[str, Interval]:
    metrics = [each for each in shown.values() if isinstance(each, Metric) and each.has_interval]
    found: dict[Metric | RocAuc, Interval] = {}
    if isinstance(at, FixedRate):
        free = [each for each in metrics if not at.settles(each)]
        found.update(intervals_at(context, free, at, level).items())
    else:
        found.update((each, point.interval(each.name, level)) for each in metrics)
    for each in shown.values():
        if isinstance(each, RocAuc) and context.can_bound_roc_auc:
            found[each] = context.roc_auc_interval(level, each.method)
    return {heading: found[each] for heading, each in shown.items() if each in found}


def _places(
    subject: Context | Contexts, given: list[object]
) -> list[tuple[Label, Context, object]]:
    """List the name, the context and the threshold of each line."""
    if isinstance(subject, Context):
        own = [single_threshold(p, subject) if (p := as_policy(each)) else each for each in given]
        return [(None, subject, at) for at in own]
    by_group = [GroupThresholds.of(subject, each).own for each in given]
    return [(name, part, each[name]) for name, part in subject.items() for each in by_group]


@dataclass(frozen=True)
class MetricTable:
    """A line for each threshold, or for each threshold of each group, class or model."""

    lines: Sequence[Line]
    shown: Shown
    confidence_level: float | None
    data: DataSummary
    row_notes: Sequence[str]
    is_flattered: bool  # whether it has intervals at a threshold that these rows chose
    kind: str = ""  # what the lines' names are: "group", "class" or "model"
    heading: str = ""  # of the column of those names

    @classmethod
    def of(
        cls,
        subject: Context | Contexts,
        thresholds: object,
        metrics: object,
        confidence_level: object,
    ) -> Self:
        given = [
            parse_objective(each) if isinstance(each, str) and each[:1].isalpha() else each
            for each in _several(thresholds)
        ]
        if not given:
            raise InputError("A table needs a threshold. Give one or more, as in [0.3, 0.5].")
        whole = subject.population if isinstance(subject, Contexts) else subject
        shown = parse_metrics(_usual_metrics(whole) if metrics is None else metrics)
        places = _places(subject, given)
        level = None if confidence_level is None else confidence(confidence_level)
        if level is not None:
            whole.design.require_inference()
        lines = [Line.of(name, part, at, shown, level) for name, part, at in places]
        is_flattered = level is not None and any(
            isinstance(each, Goal) or is_reused(as_policy(each), whole) for each in given
        )
        if is_flattered:
            warn(_FLATTERED)
        if not isinstance(subject, Contexts):
            return cls(lines, shown, level, whole.data, whole.data.notes(), is_flattered)
        split, row_notes = subject.split, subject.summary.notes()
        return cls(
            lines, shown, level, whole.data, row_notes, is_flattered, split.kind, split.heading
        )

    @classmethod
    def of_models(
        cls,
        models: Mapping[str, Context],
        thresholds: Sequence[object],
        metrics: object,
        confidence_level: object,
    ) -> Self:
        """Put several models' tables one under another, by default with their ROC AUC."""
        if metrics is None:
            metrics = ["roc_auc", *_usual_metrics(next(iter(models.values())))]
        tables = {
            name: cls.of(context, thresholds, metrics, confidence_level)
            for name, context in models.items()
        }
        lines = [replace(line, name=name) for name, own in tables.items() for line in own.lines]
        first, *_ = tables.values()
        return replace(
            first, lines=lines, row_notes=notes_on_models(models), kind="model", heading="model"
        )

    def _has_interval(self, heading: str) -> bool:
        return self.confidence_level is not None and self.shown[heading].has_interval

    def columns(self) -> dict[str, Array]:
        columns: dict[str, Array] = {}
        if self.kind:
            columns[self.kind] = np.array([group_key(line.name) for line in self.lines], object)
        if any(line.purpose for line in self.lines):
            columns["for"] = np.array([line.purpose for line in self.lines], object)
        points = [line.point for line in self.lines]
        values = {name: [getattr(at, name) for at in points] for name in ("threshold", *CELLS)}
        for name in self.shown:
            values[name] = [line.values[name] for line in self.lines]
            if self._has_interval(name):
                intervals = [line.intervals.get(name, _NO_INTERVAL) for line in self.lines]
                values[f"{name}_low"] = [each.low for each in intervals]
                values[f"{name}_high"] = [each.high for each in intervals]
        return {**columns, **{name: np.array(column) for name, column in values.items()}}

    def to_dict(self) -> dict[str, Json]:
        columns = jsonable(self.columns())
        lines = zip(*columns.values(), strict=True)
        return {
            "table": [dict(zip(columns, line, strict=True)) for line in lines],
            "confidence_level": self.confidence_level,
            "approximate": self.data.design.is_approximate,
        }

    @property
    def _level(self) -> str:
        return stated_percent(self.confidence_level or 0)

    def to_markdown(self) -> str:
        """Set it as a paper does, with cells such as "63.4% (46.9% to 77.9%)"."""
        lines = [self._cells_for_print(line) for line in self.lines]
        rows = [[cell.heading for cell in lines[0]], *([c.text for c in line] for line in lines)]
        below = [_FLATTERED] if self.is_flattered else []
        if self._common_purpose:
            below.insert(0, f"Each threshold is that for {self._common_purpose}.")
        return markdown.document([text.table(rows), *below, *self.notes()])

    @property
    def _common_purpose(self) -> str:
        purposes = {line.purpose for line in self.lines}
        return purposes.pop() if len(purposes) == 1 < len(self.lines) else ""

    def _cells_for_print(self, line: Line) -> list[Cell]:
        point = line.point
        cells = [Cell(self.heading, shown_name(line.name))] if self.kind else []
        sign, threshold = "≤" if point.lower_is_positive else "≥", repr(point.short_threshold)
        threshold = threshold if self._common_purpose else line.named(threshold)
        if self.kind == "model":
            cells.append(Cell("threshold", f"{sign} {threshold}"))
        else:
            cells.append(Cell(f"{self.data.provenance.score_name} {sign}", threshold))
        cells += [Cell(cell.upper(), count(getattr(point, cell))) for cell in CELLS]
        for name, each in self.shown.items():
            found = line.reading(name, each)
            heading = f"{name} ({self._level} CI)" if self._has_interval(name) else name
            if each == RocAuc("delong"):
                heading = heading.replace(name, "AUC").replace("CI", "CI, DeLong")
            cells.append(Cell(heading, f"{found.value} {in_brackets(found.interval)}".rstrip()))
        return cells

    def notes(self) -> list[str]:
        own, has_intervals = [], self.confidence_level is not None
        if has_intervals:
            note = "Each interval stands alone"
            if any(line.chosen_for is None for line in self.lines):
                note += ", and takes a given threshold as set in advance"
            if any(isinstance(line.chosen_for, FixedRate) for line in self.lines):
                note += ". Those for a fixed rate allow for its threshold being estimated"
            own.append(f"{note}.")
            if lacking := [name for name, each in self.shown.items() if not each.has_interval]:
                own.append(f"There is no interval for {listing(lacking)}.")
            areas = [name for name, each in self.shown.items() if isinstance(each, RocAuc)]
            if any(name not in line.intervals for name in areas for line in self.lines):
                own.append("The AUC has no interval, as rows that are not here could change it.")
        if self.data.provenance.selective and METRICS["accuracy"] in self.shown.values():
            own.append("The accuracy of what is accepted is precision. Accuracy scores the choice.")
        return notes(self.data, shows_bounds=has_intervals, on_points=own, on_rows=self.row_notes)

    def __str__(self) -> str:
        rows = []
        for line in self.lines:
            before = [Cell(f"{action(line.point).lower()} when", line.named(rule(line.point)))]
            if self.kind in ("group", "class"):  # A model's name is in its rule.
                before.insert(0, Cell(self.heading, shown_name(line.name)))
            rows.append(Row(before, [line.reading(*each) for each in self.shown.items()]))
        table = metric_table(
            rows,
            line_for_each="metric",  # since a terminal is narrow
            value_heading="value",
            interval_heading=f"{self._level} interval",
        )
        return "\n".join([table, *self.notes()])


def notes_on_models(models: Mapping[str, Context]) -> list[str]:
    """Give once what is true of every model's rows, and the rest under each model's name."""
    own = {name: context.data.notes() for name, context in models.items()}
    first, *_ = own.values()
    shared = [note for note in first if all(note in each for each in own.values())]
    apart = {name: [note for note in each if note not in shared] for name, each in own.items()}
    return [
        *(f"{printable(name)}: {' '.join(each)}" for name, each in apart.items() if each),
        *shared,
    ]


def _usual_metrics(context: Context) -> Sequence[str]:
    return ("precision", "coverage") if context.provenance.selective else USUAL_METRICS


def parse_objective(name: str) -> Goal:
    """Make the goal of the pick that a word such as "youden" stands for."""
    keyword = "at" if text.on_command_line() else "thresholds"
    return Goal(maximize=name_among(name, keyword, OBJECTIVES.values()))


def parse_metrics(metrics: object) -> Shown:
    """Find each metric, under the name given. The four counts are in every table anyway."""
    known: Shown = {**METRICS, **_OTHER_NAMES}
    shown = {
        str(name): known[name_among(name, "metrics", METRICS.values(), _OTHER_NAMES)]
        for name in _several(metrics)
        if str(name).casefold() not in CELLS
    }
    if not shown:
        raise InputError(f"{option('metrics')} names no metric. Name one, such as recall.")
    return shown


def _several(given: object) -> list[object]:
    """Make a list of one thing or of several."""
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        return [given]
    return list(np.atleast_1d(given) if isinstance(given, np.ndarray) else given)
