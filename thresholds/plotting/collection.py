"""`SweepCollection.plot`: the groups' or classes' curves overlaid, and a rate in each."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, NoReturn, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from thresholds.core.arguments import boolean
from thresholds.core.errors import InputError
from thresholds.core.metrics import Metric, Quotient, metric_named
from thresholds.core.text import capitalised, option, percent, stated_percent
from thresholds.decide.context import Context, DataSummary
from thresholds.decide.contexts import Contexts
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal, Requirement
from thresholds.decide.group_pick import GroupPick, search_groups, under_own_names
from thresholds.decide.point import WITH_INTERVALS, OperatingPoint, point_at_threshold, reading
from thresholds.decide.policy_use import GivenThreshold, GroupThresholds, as_policy
from thresholds.decide.search import Shortfall, point_or_closest, search
from thresholds.decide.wording import in_brackets
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key
from thresholds.plotting import style
from thresholds.plotting.accessor import PlotMethods, Plots
from thresholds.plotting.curves import Mean
from thresholds.plotting.docstrings import documented
from thresholds.plotting.layer import (
    CurveKwargs,
    CurvesKwargs,
    Layer,
    LegendKind,
    Look,
    Scale,
    each_point,
    kwargs_of_each,
)
from thresholds.plotting.overlay import Estimate, Overlay, draw_in_order, draw_listed, span_of
from thresholds.plotting.panel import Panel
from thresholds.plotting.terms import Terms, in_terms

Points = GivenThreshold | Iterable[GivenThreshold]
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

    contexts: Contexts
    goal: Goal
    metric: Metric
    common: OperatingPoint | None
    points: dict[Label, OperatingPoint]

    @classmethod
    def of(
        cls,
        contexts: Contexts,
        point: GivenThreshold,
        min_precision: Floor,
        metric: str | None = None,
        *,
        pick_if_none: bool = False,
    ) -> Self:
        """Count each group at `point`. With `pick_if_none`, pick thresholds if there is none."""
        point, *others = each_point(point) or [None]
        if others:
            raise InputError(
                f"This plot shows each {contexts.split.kind} at one threshold, not at "
                f"{len(others) + 1}. Give one, or a kind that marks several: pr, roc, tradeoff."
            )
        policy = as_policy(point)
        limits = {} if policy is None else dict(policy.requirements)
        if min_precision is not None:
            limits["min_precision"] = min_precision
        absent = () if point is None else GroupThresholds.of(contexts, point).absent
        goal = under_own_names(contexts, Goal.parse_for_groups(**limits), [*map(group_key, absent)])
        default = next((each.metric.name for each in goal.rates), "precision")
        common, points = None, {}
        if point is None and pick_if_none and contexts.split.kind == "class":
            points = {
                name: point_or_closest(search(context, goal.for_group(name)))
                for name, context in contexts.items()
            }
        elif point is not None or pick_if_none:
            chosen = _picked(contexts, goal) if point is None else point
            given = GroupThresholds.of(contexts, chosen)
            if given.common is not None:
                common = _common(contexts.overall, given.common, point)
            for name, context in contexts.items():
                points[name] = point_at_threshold(context, given.own[name])
        if common is None and all(goal.for_group(name).is_met(at) for name, at in points.items()):
            # Thresholds of their own hold every group at the limit, so the objective tells more.
            default = goal.objective if goal.requirements or point is None else default
        shown = metric_named(metric or default, among=_RATES)
        return cls(contexts, goal, shown, common, points)

    @property
    def _data(self) -> DataSummary:
        return self.contexts.summary.data

    @cached_property
    def worst_first(self) -> list[Label]:
        """The names, sorted by the rate, or by ROC AUC without a threshold. Undefined is last."""
        sign = 1 if not self.points or self.metric.higher_is_better else -1

        def merit(name: Label) -> float:
            point = self.points.get(name)
            value = self.contexts[name].roc_auc if point is None else self.metric.of(point)
            return math.inf if math.isnan(value) else sign * value

        return sorted(self.contexts, key=merit)

    def worst(self, number: int) -> list[Label]:
        """Choose the worst by the better end of each interval, or tiny groups would crowd in."""
        names = self.worst_first
        if len(names) <= number or not self.points:
            return names[:number]
        chosen = set(sorted(names, key=self._best_cases.__getitem__)[:number])
        return [name for name in names if name in chosen]

    @cached_property
    def _best_cases(self) -> dict[Label, float]:
        """The better end of each interval, less the group's own limit if the limits differ."""
        sign, found = 1 if self.metric.higher_is_better else -1, {}
        has_intervals = self._data.design.allows_inference
        for name, point in self.points.items():
            ends = point.interval(self.metric.name) if has_intervals else [self.metric.of(point)]
            best = max(sign * end for end in ends)
            if self.limits_differ:
                best -= sign * self._limit_of(name)
            found[name] = math.inf if math.isnan(best) else best
        return found

    @property
    def limits_differ(self) -> bool:
        """Whether each group has a limit of its own on the rate that is shown."""
        return bool(self.points) and self._requirement in self.goal.by_group

    def _requirement_of(self, name: Label) -> Requirement | None:
        return None if self._requirement is None else self._requirement.for_group(name)

    def _limit_of(self, name: Label) -> float:
        own = self._requirement_of(name)
        return math.nan if own is None else own.limit

    def ranked_by(self, terms: Terms) -> str:
        return in_terms(terms, self.metric.label if self.points else "ROC AUC")

    @property
    def is_in_order(self) -> bool:
        return self.contexts.split.is_ordered and len(self.contexts) <= _MOST_IN_ORDER

    @property
    def shown(self) -> list[Label]:
        return list(self.contexts) if self.is_in_order else self.worst(_MOST_LISTED)

    @property
    def _requirement(self) -> Requirement | None:
        return next((each for each in self.goal.requirements if each.metric == self.metric), None)

    @property
    def _where(self) -> str:
        if self.common is None:
            return f"at each {self.contexts.split.kind}'s own threshold"
        overall = self.contexts.overall
        cut = style.written(self.common.short_threshold)
        return f"at {style.score_name(overall)} {style.sign(overall)} {cut}"

    def heading(self, terms: Terms) -> str:
        name = self.worst(_MOST_LISTED)[0]
        worst = percent(self.metric.of(self.points[name]))
        lead = "at worst"
        if self.common is not None:
            lead = f"{percent(self.metric.of(self.common))} overall,"
        group = style.as_text(group_key(name))
        return f"{capitalised(self.ranked_by(terms))} {self._where}: {lead} {worst} in {group}"

    @cached_property
    def colors(self) -> dict[Label, ColorType | None]:
        """The groups to draw, with their colours. None stands for the next of the palette."""
        names = list(self.contexts)
        if len(names) <= len(style.PALETTE):
            return dict.fromkeys(names)
        if not self.contexts.split.is_ordered or len(names) > _MOST_IN_SEQUENCE:
            return dict.fromkeys(self.worst(_WORST_FEW))
        shades = map(tuple, colormaps["viridis"](np.linspace(0.9, 0, len(names))))
        return {
            name: style.MUTED if name is None else shade
            for name, shade in zip(names, shades, strict=True)
        }

    def draw(self, ax: Axes, look: Look, beside_curves: bool = False) -> Axes:
        """Draw the rates in the colours of the curves beside them, or else by meets and misses."""
        split, rate = self.contexts.split, capitalised(self.ranked_by(look.terms))
        by = style.as_text(split.column or split.kind)
        estimates = [self._estimate(name, beside_curves) for name in self.shown]
        level = stated_percent(USUAL_CONFIDENCE)
        label = rate
        if self._data.design.allows_inference:
            rough = "approximate " if self._data.design.is_approximate else ""
            label += f", with {rough}{level} intervals"
        names = ("", label) if self.is_in_order else (label, "")
        panel = Panel.of(ax, "groups", f"{rate} by {by}", *names)
        if self.is_in_order:
            # The rows with no group come last, and are no part of the sequence.
            draw_in_order(ax, estimates, sum(name is not None for name in self.shown))
        else:
            draw_listed(ax, estimates)
        low, high = span_of(estimates, *self._draw_guides(ax, look.terms))
        if not beside_curves and self._requirement is not None:
            _name_colors(ax, estimates)
        panel.show_legend(below=True)
        limits = max(low, style.RATE_LIMITS[0]), min(high, style.RATE_LIMITS[1])
        if self.is_in_order:
            ax.set_ylim(limits)
            style.show_percents(ax.yaxis)
        else:
            ax.set_xlim(limits)
            style.show_percents(ax.xaxis)
        panel.heading.say(self._subtitle())
        if look.title is not None:
            panel.heading.replace(look.title)
        return ax

    def _estimate(self, name: Label, beside_curves: bool) -> Estimate:
        point, requirement = self.points[name], self._requirement_of(name)
        value, low, high = self.metric.of(point), math.nan, math.nan
        if self._data.design.allows_inference:
            low, high = point.interval(self.metric.name)
        color, missed = style.two_colors()
        if beside_curves and name in self.colors:
            color = self.colors[name] or style.pen(list(self.colors).index(name))["color"]
        elif beside_curves:
            color = style.MUTED
        elif requirement and not requirement.is_met(point, self.contexts[name].rounding):
            color = missed
        remark = f"{percent(value)} {in_brackets(reading(point, self.metric).fraction)}"
        return Estimate(style.as_text(group_key(name), 28), value, low, high, color, remark)

    def _draw_guides(self, ax: Axes, terms: Terms) -> list[float]:
        """Draw the limit and the overall rate as lines that the legend names, and return them."""
        line = ax.axhline if self.is_in_order else ax.axvline
        marks: list[float] = []
        if self.limits_differ:
            marks = [self._limit_of(name) for name in self.shown]
            places, name = range(len(marks)), f"each {self.contexts.split.kind}'s limit"
            x, y, tick = (places, marks, "_") if self.is_in_order else (marks, places, "|")
            pen: style.Pen = {"ms": style.scaled(13), "mew": 1.3, "zorder": 4}
            ax.plot(x, y, tick, color=style.ink(), label=name, gid="limit", **pen)
        elif (requirement := self._requirement) is not None:
            name, limit = in_terms(terms, style.with_signs(requirement)), requirement.limit
            line(limit, color=style.ink(), ls=(0, (1, 2)), lw=1, label=name, gid="limit")
            marks.append(limit)
        if self.common is not None and not math.isnan(value := self.metric.of(self.common)):
            name = f"overall {percent(value)}"
            line(value, color=style.MUTED, ls=(0, (4, 3)), lw=0.9, label=name, gid="overall")
            marks.append(value)
        return marks

    def _subtitle(self) -> str:
        split, total = self.contexts.split, len(self.contexts)
        parts = [capitalised(self._where)]
        if len(self.shown) < total:
            worst = f"the {len(self.shown)} worst of {split.counted(total)}"
            parts.append(f"{worst} against their limits" if self.limits_differ else worst)
        undefined = sum(math.isnan(self.metric.of(each)) for each in self.points.values())
        if undefined and (self.is_in_order or len(self.shown) < total):
            marker = " (\N{MULTIPLICATION SIGN})" if self.is_in_order else ""
            parts.append(f"undefined in {undefined:,}{marker}")
        if self._data.expected_in is not None:
            parts.append(f"expected in {self._data.expected_in}")
        return "; ".join(parts)


def _name_colors(ax: Axes, estimates: list[Estimate]) -> None:
    for color, meaning in zip(style.two_colors(), ("meets", "misses"), strict=True):
        if any(each.color == color for each in estimates):
            ax.plot([], [], "o", color=color, markersize=style.scaled(6), label=meaning)


def _picked(contexts: Contexts, goal: Goal) -> float:
    """Pick a threshold for all rows, or for every group if limits differ, or else the nearest."""
    if not goal.by_group:
        return point_or_closest(search(contexts.overall, goal)).short_threshold
    found = search_groups(contexts, goal, per_group=False)
    point = found.closest if isinstance(found, Shortfall) else found.point
    assert point is not None
    return point.short_threshold


def _common(overall: Context, threshold: object, given: GivenThreshold) -> OperatingPoint:
    """Return the overall point, which keeps the short threshold of a pick made on this data."""
    picked = given.point if isinstance(given, GroupPick) else given
    fingerprint = overall.data.fingerprint
    if isinstance(picked, OperatingPoint) and picked.context.data.fingerprint == fingerprint:
        threshold = picked.short_threshold
    return point_at_threshold(overall, threshold)


class CollectionPlots(PlotMethods):
    """The plots of groups or classes. Each returns its Axes, and `overview` its Figure.

    Notes
    -----
    `plot()` itself draws the overview. Of many, the plots show the worst few. `ax`, `title`,
    `terms`, `marks`, `legend` and `scale` are as in `Plots`.

    - `label`: the name of a mean curve, such as that of its model.
    - `point`: a threshold, a mapping from each name to one, a pick or a `Policy`. `pr`, `roc` and
      `tradeoff` also take a list of these.
    - `curve_kwargs`: properties of matplotlib's `Line2D` for every curve, or a list with those of
      each group or class.

    Examples
    --------
    >>> spam = th.load_example()
    >>> g = th.sweep_groups(spam["label"], spam["boosting"], spam["capitals"])
    >>> g.plot.groups(0.174, min_precision=0.9).figure.savefig("groups.png")
    """

    def __init__(self, contexts: Contexts) -> None:
        self._contexts = contexts
        self._subject = contexts.split.kinds

    def __getattr__(self, name: str) -> NoReturn:
        remedy = ""
        if not name.startswith("_") and hasattr(Plots, name):
            remedy = f" Draw that of one sweep: [name].plot.{name}(), or .overall.plot.{name}()."
        raise AttributeError(f"A collection has no plot named {name!r}.{remedy}")

    @documented
    def overview(
        self,
        *,
        point: GivenThreshold = None,
        min_precision: Floor = None,
        log_fpr: bool = False,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        scale: Scale | None = None,
    ) -> Figure:
        """The PR, ROC and trade-off curves, and the plot of `groups`.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> figure = g.plot.overview(point=0.5)
        """
        look = Look(title, terms, marks=marks, legend=legend, scale=scale)
        rates = GroupRates.of(self._contexts, point, min_precision, pick_if_none=True)
        last = partial(rates.draw, look=Look(terms=terms), beside_curves=True)
        return _MarkedCurves([rates]).overlay(look).overview(last, rates.heading(terms), log_fpr)

    @documented
    def pr(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Points = None,
        min_precision: Floor = None,
        mean: bool = False,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Precision against recall for each.

        Examples
        --------
        >>> ax = th.sweep_groups([1, 0, 1, 0], [4, 3, 2, 1], list("aabb")).plot.pr(point=2)
        """
        look = Look(title, terms, marks=marks, legend=legend)
        marked = _MarkedCurves.of(self._contexts, point, min_precision)
        if _is_mean(mean, label):
            return marked.mean("pr", label, look, curve_kwargs).draw(ax)
        return marked.overlay(look, curve_kwargs).pr(ax).ax

    @documented
    def roc(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Points = None,
        log_fpr: bool = False,
        mean: bool = False,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Recall against the false positive rate for each.

        Examples
        --------
        >>> ax = th.sweep_groups([1, 0, 1, 0], [4, 3, 2, 1], list("aabb")).plot.roc()
        """
        look = Look(title, terms, marks=marks, legend=legend)
        marked = _MarkedCurves.of(self._contexts, point, None)
        log_fpr = boolean("log_fpr", log_fpr)
        if _is_mean(mean, label):
            return marked.mean("roc", label, look, curve_kwargs).draw(ax, log_fpr)
        return marked.overlay(look, curve_kwargs).roc(ax, log_fpr).ax

    @documented
    def tradeoff(
        self,
        *,
        ax: Axes | None = None,
        point: Points = None,
        min_precision: Floor = None,
        title: str | None = None,
        terms: Terms = None,
        scale: Scale | None = None,
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Precision and recall against the threshold for each.

        Examples
        --------
        >>> ax = th.sweep_groups([1, 0, 1, 0], [4, 3, 2, 1], list("aabb")).plot.tradeoff()
        """
        look = Look(title, terms, scale=scale)
        marked = _MarkedCurves.of(self._contexts, point, min_precision)
        return marked.overlay(look, curve_kwargs).tradeoff(ax).ax

    @documented
    def groups(
        self,
        point: GivenThreshold = None,
        *,
        ax: Axes | None = None,
        metric: str | None = None,
        min_precision: Floor = None,
        title: str | None = None,
        terms: Terms = None,
    ) -> Axes:
        """One rate in each group or class, with its interval: worst first, or in date order.

        Without a point, groups are shown at the overall pick for `min_precision` or the best F1,
        and classes each at their own.

        Parameters
        ----------
        metric : str, optional
            Any rate that has an interval. Left out, it follows the requirements.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [4, 3, 2, 1], [2024, 2024, 2025, 2025])
        >>> ax = g.plot.groups(3, metric="recall")
        """
        look = Look(title, terms)
        rates = GroupRates.of(self._contexts, point, min_precision, metric, pick_if_none=True)
        height = style.SINGLE_SIZE[1] if rates.is_in_order else 1.9 + 0.24 * len(rates.shown)
        return rates.draw(style.axes_or_new(ax, (7.2, height)), look)


def _is_mean(mean: bool, label: str | None) -> bool:
    if not boolean("mean", mean) and label is not None:
        raise InputError(
            "label names a mean curve, and these curves have names of their own. "
            "Add mean=True, or leave it out."
        )
    return bool(mean)


@dataclass(frozen=True)
class _MarkedCurves:
    """The curves of a collection, with the rates at each threshold that is to be marked."""

    rates: Sequence[GroupRates]

    @classmethod
    def of(cls, contexts: Contexts, point: Points, min_precision: Floor) -> Self:
        given = each_point(point) or [None]
        return cls([GroupRates.of(contexts, each, min_precision) for each in given])

    def _subtitle(self, terms: Terms) -> str:
        contexts = self.rates[0].contexts
        split = contexts.split
        if split.kind == "group":
            return f"{style.population(contexts.overall, terms)}; {split.counted(len(contexts))}"
        return f"{split.counted(len(contexts))}, each against the rest"

    def _layer(self, name: Label, color: ColorType | None, look: Look, pen: CurveKwargs) -> Layer:
        points = [rates.points[name] for rates in self.rates if rates.points] or None
        context = self.rates[0].contexts[name]
        layer = Layer.of(context, group_key(name) or '""', points, color, look, pen)
        limits = [each.for_group(name) for rates in self.rates for each in rates.goal.by_group]
        own = tuple(limit for limit in limits if limit is not None)
        return replace(layer, goal=self._goal, own_limits=own)

    @property
    def _goal(self) -> Goal:
        """The requirements that all the curves share."""
        return Goal(tuple(each for rates in self.rates for each in rates.goal.shared.requirements))

    def overlay(self, look: Look, curve_kwargs: CurvesKwargs = None) -> Overlay:
        """Overlay the curves. Of many, keep those that are worst at the first threshold."""
        first, subtitle = self.rates[0], self._subtitle(look.terms)
        if len(first.colors) < len(first.contexts):
            subtitle += f": the {len(first.colors)} worst by {first.ranked_by(look.terms)}"
            if first.limits_differ:
                subtitle += " against their limits"
        pens = kwargs_of_each(curve_kwargs, first.contexts)
        layers = [
            self._layer(name, color, look, pens[name]) for name, color in first.colors.items()
        ]
        return Overlay(layers, subtitle)

    def mean(
        self, kind: Literal["pr", "roc"], label: str | None, look: Look, curve_kwargs: CurvesKwargs
    ) -> Mean:
        contexts, asked = self.rates[0].contexts, option("mean", True)
        split, subtitle = contexts.split, self._subtitle(look.terms)
        if any(rates.goal.by_group for rates in self.rates):
            raise InputError(
                f"A mean curve cannot be held to limits that differ by {split.kind}. "
                f"Leave out {asked}, or the limits."
            )
        if look.legend == "interval":
            raise InputError(
                f"{asked} shows how the {split.kinds} spread, and has no confidence interval: "
                f"folds share their training rows. Leave out {option('legend', 'interval')}, or "
                f"{asked}."
            )
        if look.marks:
            raise InputError(
                f"A mean curve has no thresholds to mark. Leave out {option('marks', True)}."
            )
        names, having = [name for name in contexts if contexts[name].n_positives], "positives"
        if kind == "roc":
            names = [name for name in names if contexts[name].n_negatives]
            having = "positives and negatives"
        if len(names) < 2:
            raise InputError(
                f"{asked} needs two {split.kinds} with {having}, and the data has {len(names)}. "
                "Leave it out."
            )
        if len(names) < len(contexts):
            subtitle += f", less {len(contexts) - len(names):,} with no curve"
        pen = kwargs_of_each(curve_kwargs, [label])[label]
        parts = [self._layer(name, None, Look(), None) for name in names]
        # The curve with the most negatives reaches farthest along a logarithmic axis.
        longest = max(contexts.values(), key=lambda context: context.n_negatives)
        whole = replace(Layer.of(longest, label, None, None, look, pen), goal=self._goal)
        return Mean(kind, whole, parts, split, subtitle)
