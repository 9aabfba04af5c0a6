"""Chosen metrics at chosen thresholds, with intervals: as columns of numbers, and in words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thresholds.core.arguments import confidence
from thresholds.core.errors import InputError, warn
from thresholds.core.metrics import CELLS, Metric, metric_named
from thresholds.core.output import Json, jsonable
from thresholds.core.tally import Array
from thresholds.core.text import count, listing, option, stated_percent
from thresholds.decide.context import Context, DataSummary
from thresholds.decide.contexts import Contexts, SetSummary
from thresholds.decide.fixed_rate import FixedRate, intervals_at
from thresholds.decide.point import OperatingPoint, point_at_cut, point_at_threshold, reading, rule
from thresholds.decide.policy_use import GroupThresholds, as_policy, is_reused, single_threshold
from thresholds.decide.wording import Cell, Reading, Row, in_brackets, metric_table, notes
from thresholds.inputs.groups import shown_name
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key
from thresholds.stats.binomial import Interval

USUAL_METRICS = ("precision", "recall", "specificity", "npv")
_NO_INTERVAL = Interval(np.nan, np.nan)


@dataclass(frozen=True)
class Line:
    """One threshold of a table, in one group."""

    group: Label
    point: OperatingPoint
    intervals: Mapping[Metric, Interval]
    fixed: FixedRate | None = None  # the rate that chose the threshold

    @classmethod
    def of(
        cls, group: Label, context: Context, at: object, metrics: list[Metric], level: float | None
    ) -> Self:
        if isinstance(at, FixedRate):
            point = point_at_cut(context, at.cut_in(context))
            free = [metric for metric in metrics if not at.settles(metric)]
            return cls(group, point, intervals_at(context, free, at, level) if level else {}, at)
        point = point_at_threshold(context, at)
        intervals = {each: point.interval(each.name, level) for each in metrics} if level else {}
        return cls(group, point, intervals)

    def reading(self, metric: Metric) -> Reading:
        is_defined = not np.isnan(metric.of(self.point))
        interval = self.intervals.get(metric) if is_defined else None
        return reading(self.point, metric, interval=interval)

    def named(self, threshold: str) -> str:
        return threshold if self.fixed is None else f"{threshold} (for {self.fixed})"


@dataclass(frozen=True)
class MetricTable:
    """A line for each threshold, or with `groups` for each group and threshold."""

    lines: Sequence[Line]
    metrics: Mapping[str, Metric]  # under the names that the user gave
    confidence_level: float | None
    data: DataSummary
    groups: SetSummary | None

    @classmethod
    def of(
        cls,
        subject: Context | Contexts,
        thresholds: object,
        metrics: object,
        confidence_level: object,
    ) -> Self:
        named, given = parse_metrics(metrics), _several(thresholds)
        if not given:
            raise InputError("A table needs a threshold. Give one or more, as in [0.3, 0.5].")
        if isinstance(subject, Contexts):
            whole, groups = subject.population, subject.summary
            by_group: list[Mapping[Label, object]] = [
                dict.fromkeys(subject, each)
                if isinstance(each, FixedRate)
                else GroupThresholds.of(subject, each).own
                for each in given
            ]
            places = [(name, part, own[name]) for name, part in subject.items() for own in by_group]
        else:
            whole, groups, places = subject, None, []
            for each in given:
                threshold = single_threshold(policy, whole) if (policy := as_policy(each)) else each
                places.append((None, whole, threshold))
        level = None if confidence_level is None else confidence(confidence_level)
        if level is not None:
            whole.design.require_inference()
        bounded = [metric for metric in named.values() if metric.has_interval]
        lines = [Line.of(name, part, at, bounded, level) for name, part, at in places]
        if level is not None and any(is_reused(as_policy(each), whole) for each in given):
            warn(
                "A threshold in this table was picked on the same data, so its rates and their "
                "intervals flatter it. Say so where you report them, or use fresh data."
            )
        return cls(lines, named, level, whole.data, groups)

    def columns(self) -> dict[str, Array]:
        points = [line.point for line in self.lines]
        columns: dict[str, Array] = {}
        if self.groups is not None:
            columns[self.groups.split.kind] = np.array(
                [group_key(line.group) for line in self.lines], object
            )
        if any(line.fixed for line in self.lines):
            columns["for"] = np.array([str(line.fixed or "") for line in self.lines], object)
        values = {name: [getattr(at, name) for at in points] for name in ("threshold", *CELLS)}
        for name, metric in self.metrics.items():
            values[name] = [metric.of(point) for point in points]
            if self.confidence_level is not None and metric.has_interval:
                intervals = [line.intervals.get(metric, _NO_INTERVAL) for line in self.lines]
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

    def _group_cells(self, line: Line) -> list[Cell]:
        if self.groups is None:
            return []
        return [Cell(self.groups.split.heading, shown_name(line.group))]

    def for_print(self) -> list[list[str]]:
        """Set it as a paper does: headings, then cells such as "63.4% (46.9% to 77.9%)"."""
        provenance, lines = self.data.provenance, []
        flag_when = f"{provenance.score_name} {'≤' if provenance.lower_is_positive else '≥'}"
        for line in self.lines:
            cells = self._group_cells(line)
            cells.append(Cell(flag_when, line.named(repr(line.point.short_threshold))))
            cells += [Cell(cell.upper(), count(getattr(line.point, cell))) for cell in CELLS]
            for heading, metric in self.metrics.items():
                if self.confidence_level is not None and metric.has_interval:
                    heading += f" ({self._level} CI)"
                found = line.reading(metric)
                cells.append(Cell(heading, f"{found.value} {in_brackets(found.interval)}".rstrip()))
            lines.append(cells)
        headings = [cell.heading for cell in lines[0]]
        return [headings, *([cell.text for cell in cells] for cells in lines)]

    def notes(self) -> list[str]:
        own, has_intervals = [], self.confidence_level is not None
        if has_intervals:
            note = "Each interval stands alone"
            if any(line.fixed is None for line in self.lines):
                note += ", and takes a given threshold as set in advance"
            if any(line.fixed for line in self.lines):
                note += ". Those for a fixed rate allow for its threshold being estimated"
            own.append(f"{note}.")
            if lacking := [name for name, each in self.metrics.items() if not each.has_interval]:
                own.append(f"There is no interval for {listing(lacking)}.")
        on_rows = (self.groups or self.data).notes()
        return notes(self.data, shows_bounds=has_intervals, on_points=own, on_rows=on_rows)

    def __str__(self) -> str:
        rows = []
        for line in self.lines:
            before = [*self._group_cells(line), Cell("flag when", line.named(rule(line.point)))]
            found = [line.reading(each)._replace(name=name) for name, each in self.metrics.items()]
            rows.append(Row(before, found))
        table = metric_table(
            rows,
            line_for_each="metric",  # since a terminal is narrow
            value_heading="value",
            interval_heading=f"{self._level} interval",
        )
        return "\n".join([table, *self.notes()])


def parse_metrics(metrics: object) -> dict[str, Metric]:
    """Find each metric, under the name given. The four counts are in every table anyway."""
    names = USUAL_METRICS if metrics is None else _several(metrics)
    named = {
        str(name): metric_named(name, "metrics")
        for name in names
        if str(name).casefold() not in CELLS
    }
    if not named:
        raise InputError(f"{option('metrics')} names no metric. Name one, such as recall.")
    return named


def _several(given: object) -> list[object]:
    """Make a list of one thing or of several."""
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        return [given]
    return list(np.atleast_1d(given) if isinstance(given, np.ndarray) else given)
