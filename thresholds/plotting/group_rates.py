"""One rate in each group or class at its threshold, and which of many are worth showing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from thresholds.core.errors import InputError
from thresholds.core.metrics import Metric, Quotient, metric_named
from thresholds.core.text import percent, stated_percent
from thresholds.decide.context import Context
from thresholds.decide.contexts import Contexts, SetSummary
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal, Requirement
from thresholds.decide.groups.pick import GroupPick
from thresholds.decide.groups.search import search_groups, under_own_names
from thresholds.decide.groups.text import metric_cells
from thresholds.decide.point import WITH_INTERVALS, OperatingPoint, point_at_threshold
from thresholds.decide.policy_use import GivenThreshold, GroupThresholds, as_policy
from thresholds.decide.search import Shortfall, point_or_closest, search
from thresholds.inputs.groups import group_key
from thresholds.inputs.labels import Label
from thresholds.plotting.drawing import style
from thresholds.plotting.drawing.estimates import Estimate, draw_in_order, draw_listed, span_of
from thresholds.plotting.drawing.layer import each_point
from thresholds.plotting.drawing.panel import Panel

Floor = float | Mapping[Label, float | None] | None

_MOST_IN_SEQUENCE = 13
_WORST_FEW = 5
_RATES = [metric for metric in WITH_INTERVALS if not isinstance(metric.formula, Quotient)]
_MOST_LISTED = 20
_MOST_IN_ORDER = 750  # two years of days


@dataclass(frozen=True, eq=False)
class GroupRates:
    """One rate in each group or class at its threshold.

    `common` is the overall point of a single threshold. `points` is empty if there is none.
    """

    curves: Contexts
    goal: Goal
    metric: Metric
    common: OperatingPoint | None
    points: dict[Label, OperatingPoint]

    @classmethod
    def of(
        cls,
        curves: Contexts,
        point: GivenThreshold,
        min_precision: Floor,
        metric: str | None = None,
        *,
        pick_if_none: bool = False,
    ) -> Self:
        point, *others = each_point(point) or [None]
        if others:
            raise InputError(
                f"This plot shows each {curves.split.kind} at one threshold, not at "
                f"{len(others) + 1}. Give one, or a kind that marks several: pr, roc, tradeoff."
            )
        policy = as_policy(point)
        limits = {} if policy is None else dict(policy.requirements)
        if min_precision is not None:
            limits["min_precision"] = min_precision
        absent = () if point is None else GroupThresholds.of(curves, point).absent
        goal = under_own_names(curves, Goal.parse_for_groups(**limits), [*map(group_key, absent)])
        default = next((each.metric.name for each in goal.rates), "precision")
        common, points = None, {}
        if point is None and pick_if_none and curves.split.kind == "class":
            points = {
                name: point_or_closest(search(curve, goal.for_group(name)))
                for name, curve in curves.items()
            }
        elif point is not None or pick_if_none:
            given = GroupThresholds.of(curves, _picked(curves, goal) if point is None else point)
            common = None if given.common is None else _common(curves.overall, given.common, point)
            parts = curves.items()
            points = {name: point_at_threshold(part, given.own[name]) for name, part in parts}
        if common is None and all(goal.for_group(name).is_met(at) for name, at in points.items()):
            # Thresholds of their own hold every group at the limit, so the objective tells more.
            default = goal.objective if goal.requirements or point is None else default
        shown = metric_named(metric or default, among=_RATES)
        return cls(curves, goal, shown, common, points)

    @property
    def _whole(self) -> SetSummary:
        return self.curves.summary

    @cached_property
    def worst_first(self) -> list[Label]:
        """By the rate, or by ROC AUC when there is no threshold. The undefined come last."""
        sign = 1 if not self.points or self.metric.higher_is_better else -1

        def goodness(name: Label) -> float:
            point = self.points.get(name)
            value = self.curves[name].roc_auc if point is None else self.metric.of(point)
            return math.inf if math.isnan(value) else sign * value

        return sorted(self.curves, key=goodness)

    def worst(self, number: int) -> list[Label]:
        """Judged by the better end of each interval, or tiny groups would crowd out the rest."""
        names = self.worst_first
        if len(names) <= number or not self.points:
            return names[:number]
        chosen = set(sorted(names, key=self._at_best.__getitem__)[:number])
        return [name for name in names if name in chosen]

    @cached_property
    def _at_best(self) -> dict[Label, float]:
        """Limits that differ are taken off, or a lower rate that meets would hide a miss."""
        sign, found = 1 if self.metric.higher_is_better else -1, {}
        has_intervals = self._whole.data.design.allows_inference
        for name, point in self.points.items():
            ends = point.interval(self.metric.name) if has_intervals else [self.metric.of(point)]
            best = max(sign * end for end in ends)
            best -= sign * self._limit_of(name) if self.against else 0
            found[name] = math.inf if math.isnan(best) else best
        return found

    @property
    def against(self) -> str:
        """What follows the name of the rate, where the worst are told by limits that differ."""
        differs = self.points and self._requirement in self.goal.by_group
        return " against their limits" if differs else ""

    def _requirement_of(self, name: Label) -> Requirement | None:
        return self._requirement and self._requirement.for_group(name)

    def _limit_of(self, name: Label) -> float:
        own = self._requirement_of(name)
        return math.nan if own is None else own.limit

    @property
    def ranked_by(self) -> str:
        return self.metric.label if self.points else "ROC AUC"

    @property
    def is_in_order(self) -> bool:
        return self._whole.split.is_ordered and len(self.curves) <= _MOST_IN_ORDER

    @property
    def shown(self) -> list[Label]:
        return list(self.curves) if self.is_in_order else self.worst(_MOST_LISTED)

    @property
    def _requirement(self) -> Requirement | None:
        return next((each for each in self.goal.requirements if each.metric == self.metric), None)

    @property
    def _where(self) -> str:
        if self.common is None:
            return f"at each {self._whole.split.kind}'s own threshold"
        overall = self.curves.overall
        cut = style.written(self.common.short_threshold)
        return f"at {style.score_name(overall)} {style.sign(overall)} {cut}"

    @property
    def heading(self) -> str:
        name = self.worst(_MOST_LISTED)[0]
        worst = percent(self.metric.of(self.points[name]))
        lead = "at worst"
        if self.common is not None:
            lead = f"{percent(self.metric.of(self.common))} overall,"
        group = style.as_text(group_key(name))
        return f"{_capital(self.ranked_by)} {self._where}: {lead} {worst} in {group}"

    @cached_property
    def colors(self) -> dict[Label, ColorType | None]:
        """The curves to draw. A long sequence goes from light to dark; others take turns."""
        names = list(self.curves)
        if len(names) <= len(style.PALETTE):
            return dict.fromkeys(names)
        if not self._whole.split.is_ordered or len(names) > _MOST_IN_SEQUENCE:
            return dict.fromkeys(self.worst(_WORST_FEW))
        shades = map(tuple, colormaps["viridis"](np.linspace(0.9, 0, len(names))))
        return {
            name: style.MUTED if name is None else shade
            for name, shade in zip(names, shades, strict=True)
        }

    def draw(self, ax: Axes, title: str | None = None, beside_curves: bool = False) -> Axes:
        """Beside the curves each has its curve's colour. Otherwise a miss has the second colour."""
        split, rate = self._whole.split, _capital(self.ranked_by)
        by = style.as_text(split.column or split.kind)
        estimates = [self._estimate(name, beside_curves) for name in self.shown]
        level = stated_percent(USUAL_CONFIDENCE)
        label = rate
        if self._whole.data.design.allows_inference:
            rough = "approximate " * self._whole.data.design.is_approximate
            label += f", with {rough}{level} intervals"
        names = ("", label) if self.is_in_order else (label, "")
        panel = Panel.of(ax, "groups", f"{rate} by {by}", *names)
        if self.is_in_order:
            draw_in_order(ax, estimates, len(estimates) - (None in self.curves))
        else:
            draw_listed(ax, estimates)
        low, high = span_of(estimates, *self._draw_guides(ax))
        if not beside_curves and self._requirement is not None:
            _name_colors(ax, estimates)
        panel.show_legend(below=True)
        limits = max(low, style.RATE_LIMITS[0]), min(high, style.RATE_LIMITS[1])
        (ax.set_ylim if self.is_in_order else ax.set_xlim)(limits)
        style.show_percents(ax.yaxis if self.is_in_order else ax.xaxis)
        panel.heading.say(self._subtitle())
        if title is not None:
            panel.heading.replace(title)
        return ax

    def _estimate(self, name: Label, beside_curves: bool) -> Estimate:
        point, requirement = self.points[name], self._requirement_of(name)
        value, low, high = self.metric.of(point), math.nan, math.nan
        if self._whole.data.design.allows_inference:
            low, high = point.interval(self.metric.name)
        color, missed = style.two_colors()
        if beside_curves and name in self.colors:
            color = self.colors[name] or style.pen(list(self.colors).index(name))["color"]
        elif beside_curves:
            color = style.MUTED
        elif requirement and not requirement.is_met(point, self.curves[name].rounding):
            color = missed
        remark = f"{percent(value)} {metric_cells(point, self.metric)[1]}"
        return Estimate(style.as_text(group_key(name), 28), value, low, high, color, remark)

    def _draw_guides(self, ax: Axes) -> list[float]:
        """The limit and the overall rate, as lines that a legend names."""
        line = ax.axhline if self.is_in_order else ax.axvline
        marks: list[float] = []
        if self.against:
            marks = [self._limit_of(name) for name in self.shown]
            places, name = range(len(marks)), f"each {self._whole.split.kind}'s limit"
            x, y, tick = (places, marks, "_") if self.is_in_order else (marks, places, "|")
            pen: style.Pen = {"ms": style.scaled(13), "mew": 1.3, "zorder": 4}
            ax.plot(x, y, tick, color=style.ink(), label=name, gid="limit", **pen)
        elif (requirement := self._requirement) is not None:
            name, limit = style.with_signs(requirement), requirement.limit
            line(limit, color=style.ink(), ls=(0, (1, 2)), lw=1, label=name, gid="limit")
            marks.append(limit)
        if self.common is not None and not math.isnan(value := self.metric.of(self.common)):
            name = f"overall {percent(value)}"
            line(value, color=style.MUTED, ls=(0, (4, 3)), lw=0.9, label=name, gid="overall")
            marks.append(value)
        return marks

    def _subtitle(self) -> str:
        split, total = self._whole.split, len(self.curves)
        parts = [_capital(self._where)]
        if len(self.shown) < total:
            parts.append(f"the {len(self.shown)} worst of {split.counted(total)}{self.against}")
        undefined = sum(math.isnan(self.metric.of(each)) for each in self.points.values())
        if undefined and (self.is_in_order or len(self.shown) < total):
            marker = " (\N{MULTIPLICATION SIGN})" * self.is_in_order
            parts.append(f"undefined in {undefined:,}{marker}")
        if self._whole.data.expected_in is not None:
            parts.append(f"expected in {self._whole.data.expected_in}")
        return "; ".join(parts)


def _name_colors(ax: Axes, estimates: list[Estimate]) -> None:
    for color, meaning in zip(style.two_colors(), ("meets", "misses"), strict=True):
        if any(each.color == color for each in estimates):
            ax.plot([], [], "o", color=color, markersize=style.scaled(6), label=meaning)


def _picked(curves: Contexts, goal: Goal) -> float:
    """The pick for all the rows; or for every group, if their limits differ. Else the nearest."""
    if not goal.by_group:
        return point_or_closest(search(curves.overall, goal)).short_threshold
    found = search_groups(curves, goal, per_group=False)
    point = found.closest if isinstance(found, Shortfall) else found.point
    assert point is not None
    return point.short_threshold


def _common(overall: Context, threshold: object, given: GivenThreshold) -> OperatingPoint:
    """The overall point, which keeps the short threshold of a pick made on this data."""
    picked = given.point if isinstance(given, GroupPick) else given
    fingerprint = overall.data.fingerprint
    if isinstance(picked, OperatingPoint) and picked.context.data.fingerprint == fingerprint:
        threshold = picked.short_threshold
    return point_at_threshold(overall, threshold)


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
