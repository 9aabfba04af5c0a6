"""One rate in each group or class at its threshold, and the plot of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from matplotlib.axes import Axes

from thresholds.core.arguments import choice
from thresholds.core.curve import Curve
from thresholds.core.errors import InfeasibleError
from thresholds.core.inputs.names import group_key
from thresholds.core.metrics import METRICS
from thresholds.core.text import percent, stated_percent
from thresholds.decide.evidence import USUAL_CONFIDENCE
from thresholds.decide.goal import Goal, Requirement
from thresholds.decide.groups import group_text
from thresholds.decide.groups.checking import thresholds_by_name
from thresholds.decide.groups.curve_set import CurveSet
from thresholds.decide.groups.group_pick import GroupPick
from thresholds.decide.picking import pick
from thresholds.decide.point import OperatingPoint, point_at_threshold
from thresholds.decide.policy_use import as_policy
from thresholds.plotting.drawing import style
from thresholds.plotting.drawing.estimates import Estimate, draw_in_order, draw_listed, span_of
from thresholds.plotting.drawing.numbers import written

_RATES = (
    "precision",
    "recall",
    "fpr",
    "specificity",
    "fnr",
    "npv",
    "accuracy",
    "flagged_rate",
    "f1",
)
_NAMES = {**style.NAMES, "flagged_rate": "share flagged", "npv": "NPV", "f1": "F1"}
_MOST_LISTED = 20
_MOST_IN_ORDER = 750  # two years of days


@dataclass(frozen=True, eq=False)
class GroupRates:
    """`common` is the overall point of a single threshold. `points` is empty if there is none."""

    curves: CurveSet
    goal: Goal
    metric: str
    common: OperatingPoint | None
    points: dict[Any, OperatingPoint]

    @classmethod
    def of(
        cls,
        curves: CurveSet,
        point: Any,
        min_precision: float | None,
        metric: str | None = None,
        *,
        pick_if_none: bool = False,
    ) -> Self:
        policy = as_policy(point)
        limits = {} if policy is None else dict(policy.requirements)
        if min_precision is not None:
            limits["min_precision"] = min_precision
        goal = Goal.parse(**limits)  # type: ignore[arg-type]
        default = next(iter(goal.rate_limits), "precision")
        common, points = None, {}
        if point is None and pick_if_none and curves._split.kind == "class":
            points = {name: _pick_or_nearest(curve, goal) for name, curve in curves.items()}
        elif point is not None or pick_if_none:
            given = (
                _pick_or_nearest(curves.overall, goal).short_threshold if point is None else point
            )
            threshold, own = thresholds_by_name(curves, given)
            common = None if threshold is None else _common(curves.overall, threshold, point)
            points = {name: point_at_threshold(curves[name], own[name]) for name in curves}
        if common is None and all(goal.is_met(each) for each in points.values()):
            # Thresholds of their own hold every group at the limit, so the objective tells more.
            default = str(goal.objective) if goal.requirements or point is None else default
        return cls(curves, goal, choice("metric", metric or default, _RATES), common, points)

    @cached_property
    def worst_first(self) -> list[Any]:
        """By the rate, or by ROC AUC when there is no threshold. The undefined come last."""
        sign = 1 if not self.points or METRICS[self.metric].higher_is_better else -1

        def standing(name: Any) -> float:
            point = self.points.get(name)
            value = self.curves[name].roc_auc if point is None else getattr(point, self.metric)
            return math.inf if math.isnan(value) else sign * value

        return sorted(self.curves, key=standing)

    def worst(self, number: int) -> list[Any]:
        """Chosen by the kind end of each interval, or tiny groups would crowd out the real news."""
        names = self.worst_first
        if len(names) <= number or not self.points or not self.curves._first._has_row_counts:
            return names[:number]
        chosen = set(sorted(names, key=self._at_best.__getitem__)[:number])
        return [name for name in names if name in chosen]

    @cached_property
    def _at_best(self) -> dict[Any, float]:
        higher_is_better = METRICS[self.metric].higher_is_better
        intervals = {name: point.interval(self.metric) for name, point in self.points.items()}
        return {
            name: math.inf if math.isnan(low) else high if higher_is_better else -low
            for name, (low, high) in intervals.items()
        }

    @property
    def ranked_by(self) -> str:
        return _NAMES.get(self.metric, self.metric) if self.points else "ROC AUC"

    @property
    def is_in_order(self) -> bool:
        return self.curves._split.is_ordered and len(self.curves) <= _MOST_IN_ORDER

    @property
    def shown(self) -> list[Any]:
        return list(self.curves) if self.is_in_order else self.worst(_MOST_LISTED)

    @property
    def _requirement(self) -> Requirement | None:
        return next((each for each in self.goal.requirements if each.metric == self.metric), None)

    @property
    def _where(self) -> str:
        if self.common is None:
            return f"at each {self.curves._split.kind}'s own threshold"
        overall = self.curves.overall
        cut = written(self.common.short_threshold)
        return f"at {style.score_name(overall)} {style.sign(overall)} {cut}"

    @property
    def heading(self) -> str:
        name = self.worst(_MOST_LISTED)[0]
        worst = percent(getattr(self.points[name], self.metric))
        whole = "" if self.common is None else percent(getattr(self.common, self.metric))
        return (
            f"{_capital(self.ranked_by)} {self._where}: {whole and f'{whole} overall, '}"
            f"{'' if whole else 'at worst '}{worst} in {style.as_text(group_key(name))}"
        )

    def draw(self, ax: Axes, colors: Mapping[Any, Any] | None = None) -> Axes:
        """`colors` are those of curves beside the plot. Without them a miss is orange."""
        split, rate = self.curves._split, _capital(self.ranked_by)
        by = style.as_text(split.column or split.kind)
        estimates = [self._estimate(name) for name in self.shown]
        if colors is not None:
            estimates = [
                replace(each, color=colors.get(name, style.MUTED))
                for name, each in zip(self.shown, estimates, strict=True)
            ]
        level = stated_percent(USUAL_CONFIDENCE)
        origin = self.curves._first._origin
        label = rate
        if self.curves._first._has_row_counts:
            rough = "approximate " * (origin.weight_kind == "sampling")
            label += f", with {rough}{level} intervals"
        if self.is_in_order:
            style.dress(ax, f"{rate} by {by}", "", label)
            draw_in_order(ax, estimates, len(estimates) - (None in self.curves))
        else:
            style.dress(ax, f"{rate} by {by}", label, "")
            draw_listed(ax, estimates)
        low, high = span_of(estimates, *self._draw_guides(ax))
        if colors is None and self._requirement is not None:
            _name_colors(ax, estimates)
        if ax.get_legend_handles_labels()[0]:
            place: Any = "best" if self.is_in_order else "upper left"
            font = style.SMALL_SIZE + 0.5
            ax.legend(
                loc=place,
                ncols=4,
                fontsize=font,
                edgecolor="none",
                borderaxespad=0,
                columnspacing=1.2,
            )
        limits = max(low, style.RATE_LIMITS[0]), min(high, style.RATE_LIMITS[1])
        (ax.set_ylim if self.is_in_order else ax.set_xlim)(limits)
        style.show_percents(ax.yaxis if self.is_in_order else ax.xaxis)
        style.subtitle(ax, self._context())
        return ax

    def _estimate(self, name: Any) -> Estimate:
        point, requirement = self.points[name], self._requirement
        low, high = point.interval(self.metric) if point._has_row_counts else (math.nan, math.nan)
        value = getattr(point, self.metric)
        misses = requirement is not None and not requirement.is_met(
            point, self.curves[name]._rounding
        )
        remark = f"{percent(value)} {group_text.metric_cells(point, self.metric, None)[1]}"
        color = style.ORANGE if misses else style.BLUE
        return Estimate(style.as_text(group_key(name), 28), value, low, high, color, remark)

    def _draw_guides(self, ax: Axes) -> list[float]:
        """The limit and the overall rate, as lines that a legend names."""
        line = ax.axhline if self.is_in_order else ax.axvline
        marks = []
        if (requirement := self._requirement) is not None:
            name = style.with_signs(requirement)
            line(
                requirement.limit, color=style.ink(), ls=(0, (1, 2)), lw=1, label=name, gid="limit"
            )
            marks.append(requirement.limit)
        if self.common is not None and not math.isnan(value := getattr(self.common, self.metric)):
            name = f"overall {percent(value)}"
            line(value, color=style.MUTED, ls=(0, (4, 3)), lw=0.9, label=name, gid="overall")
            marks.append(value)
        return marks

    def _context(self) -> str:
        split, total = self.curves._split, len(self.curves)
        parts = [_capital(self._where)]
        if len(self.shown) < total:
            parts.append(f"the {len(self.shown)} worst of {split.counted(total)}")
        undefined = sum(math.isnan(getattr(each, self.metric)) for each in self.points.values())
        if undefined and (self.is_in_order or len(self.shown) < total):
            parts.append(
                f"undefined in {undefined:,}" + " (\N{MULTIPLICATION SIGN})" * self.is_in_order
            )
        if self.curves._expected_in is not None:
            parts.append(f"expected in {self.curves._expected_in}")
        return "; ".join(parts)


def _name_colors(ax: Axes, estimates: list[Estimate]) -> None:
    for color, meaning in ((style.BLUE, "meets"), (style.ORANGE, "misses")):
        if any(each.color == color for each in estimates):
            ax.plot([], [], "o", color=color, markersize=6, label=meaning)


def _common(overall: Curve, threshold: float, given: Any) -> OperatingPoint:
    """The overall point, which keeps the short threshold of a pick made on this data."""
    picked = given.point if isinstance(given, GroupPick) else given
    if isinstance(picked, OperatingPoint) and picked._fingerprint == overall._fingerprint:
        threshold = picked.short_threshold
    return point_at_threshold(overall, threshold)


def _pick_or_nearest(curve: Curve, goal: Goal) -> OperatingPoint:
    try:
        return pick(curve, goal)
    except InfeasibleError as error:
        return error.closest


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
