"""`Sweep.plot`: each plot as a method."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from thresholds.core.arguments import boolean, whole_number
from thresholds.core.errors import InputError
from thresholds.core.metrics import Cost
from thresholds.core.text import on_command_line, option, plural
from thresholds.decide.bootstrap import Bootstrap
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal
from thresholds.decide.point import OperatingPoint, goal_of
from thresholds.decide.search import Shortfall, search
from thresholds.plotting import by_threshold, curves, outcomes, style
from thresholds.plotting.docstrings import documented
from thresholds.plotting.layer import CurveKwargs, Layer, LegendKind, Look, Point, Scale
from thresholds.plotting.overlay import MOST_IN_OVERVIEW, draw_overview
from thresholds.plotting.style import axes_or_new
from thresholds.plotting.terms import Terms


class PlotMethods:
    """A base for the classes whose public methods are plots."""

    overview: Callable[..., Figure]
    _subject = "a sweep"

    def __call__(self, *arguments: Any, **keywords: Any) -> Figure:
        """Draw the `overview`, with its keywords."""
        return self.overview(*arguments, **keywords)

    def __repr__(self) -> str:
        calls = [f"{name}()" for name in vars(type(self)) if not name.startswith("_")]
        return f"Plots of {self._subject}. Call one of: {', '.join(calls)}"


class Plots(PlotMethods):
    """The plots of a sweep. Each returns its matplotlib Axes, and `overview` its Figure.

    Notes
    -----
    `plot()` itself draws the overview. The plots share these keywords, where they apply:

    - `ax`: the Axes to draw on; a new figure if left out. A second call on it overlays the first.
    - `label`: the curve's name in the legend. Left out, the score column's, unless an axis has it.
    - `point`: a threshold, or an `OperatingPoint`, whose requirements are drawn too; or a list.
    - `color`: any matplotlib colour.
    - `title`: text in place of the title and the line under it; `""` for none.
    - `terms`: `"clinical"` for the words of a paper on a diagnostic test, such as sensitivity,
      1 - specificity and PPV. An overlay keeps the terms of the first plot on its Axes.
    - `marks`: whether to mark thresholds along the curve. Left out, only while it is the only one.
    - `legend`: what follows the label: the `"area"` under the curve, the area with its confidence
      `"interval"`, or nothing but the `"label"`.
    - `scale`: `"linear"`, `"logit"` or `"log"`, for the score axis. Left out, it suits the scores.
    - `curve_kwargs`: properties of matplotlib's `Line2D`, for the curve.

    Examples
    --------
    >>> spam = th.load_example()
    >>> ax = th.sweep(spam["label"], spam["boosting"]).plot.pr(label="boosting")
    >>> ax = th.sweep(spam["label"], spam["logistic"]).plot.pr(label="logistic", ax=ax)
    >>> ax.figure.savefig("pr.png")
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._layer = partial(Layer.of, context)

    @documented
    def overview(
        self,
        *,
        label: str | None = None,
        point: Point = None,
        color: ColorType | None = None,
        min_precision: float | None = None,
        bands: bool | Bootstrap = False,
        log_fpr: bool = False,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        scale: Scale | None = None,
    ) -> Figure:
        """The PR, ROC and trade-off curves, with the confusion matrix at `point`.

        Without a point it shows the pick for `min_precision`, or else the best F1. With several
        points, the plot of `scores` with `counts` takes the place of the matrix.

        Examples
        --------
        >>> figure = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).plot.overview(min_precision=0.6)
        """
        look = Look(title, terms, marks=marks, legend=legend, scale=scale)
        layer = self._layer(label, point, color, look, min_precision=min_precision, bands=bands)
        log_fpr = boolean("log_fpr", log_fpr)
        layer, remark = _with_point(layer, "overview", MOST_IN_OVERVIEW)
        return draw_overview(layer, remark, log_fpr)

    @documented
    def pr(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Point = None,
        color: ColorType | None = None,
        min_precision: float | None = None,
        bands: bool | Bootstrap = False,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        curve_kwargs: CurveKwargs = None,
    ) -> Axes:
        """Precision against recall, as steps, with thresholds marked along the curve.

        Examples
        --------
        >>> ax = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).plot.pr(point=0.5)
        """
        look = Look(title, terms, marks=marks, legend=legend)
        layer = self._layer(
            label, point, color, look, curve_kwargs, min_precision=min_precision, bands=bands
        )
        return curves.draw_pr(axes_or_new(ax), layer.with_score_name()).ax

    @documented
    def roc(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Point = None,
        color: ColorType | None = None,
        bands: bool | Bootstrap = False,
        log_fpr: bool = False,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        curve_kwargs: CurveKwargs = None,
    ) -> Axes:
        """Recall against the false positive rate, with thresholds marked along the curve.

        Examples
        --------
        >>> ax = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).plot.roc(log_fpr=True)
        """
        look = Look(title, terms, marks=marks, legend=legend)
        layer = self._layer(label, point, color, look, curve_kwargs, bands=bands)
        log_fpr = boolean("log_fpr", log_fpr)
        return curves.draw_roc(axes_or_new(ax), layer.with_score_name(), log_fpr).ax

    @documented
    def tradeoff(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Point = None,
        color: ColorType | None = None,
        min_precision: float | None = None,
        bands: bool | Bootstrap = False,
        title: str | None = None,
        terms: Terms = None,
        scale: Scale | None = None,
        curve_kwargs: CurveKwargs = None,
    ) -> Axes:
        """Precision and recall against the threshold, on a scale that suits the scores.

        Examples
        --------
        >>> ax = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).plot.tradeoff(min_precision=0.9)
        """
        look = Look(title, terms, scale=scale)
        layer = self._layer(
            label, point, color, look, curve_kwargs, min_precision=min_precision, bands=bands
        )
        return by_threshold.draw_tradeoff(axes_or_new(ax), layer).ax

    @documented
    def scores(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Point = None,
        color: ColorType | None = None,
        counts: bool = False,
        title: str | None = None,
        terms: Terms = None,
        scale: Scale | None = None,
        curve_kwargs: CurveKwargs = None,
    ) -> Axes:
        """A histogram of each class's scores, with the cut at `point`. A few rows are dots.

        Parameters
        ----------
        counts : bool, default False
            Draws rows in place of shares of each class, and names the four outcomes of `point`, or
            else of the best F1. Each of several points gets a strip of its own.

        Examples
        --------
        >>> ax = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).plot.scores(point=0.5)
        """
        look = Look(title, terms, scale=scale)
        layer = self._layer(label, point, color, look, curve_kwargs)
        if not boolean("counts", counts):
            return by_threshold.draw_scores(axes_or_new(ax), layer).ax
        layer, _ = _with_point(layer, "scores", outcomes.MOST_STRIPS)
        return outcomes.draw_counts(axes_or_new(ax, outcomes.counts_size(layer)), layer).ax

    @documented
    def confusion(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Point = None,
        color: ColorType | None = None,
        title: str | None = None,
        terms: Terms = None,
    ) -> Axes:
        """The confusion matrix at `point`, or else at the best F1.

        Examples
        --------
        >>> ax = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).plot.confusion(point=0.5)
        """
        layer, _ = _with_point(self._layer(label, point, color, Look(title, terms)), "confusion", 1)
        return outcomes.draw_confusion(axes_or_new(ax), layer.with_score_name()).ax

    @documented
    def det(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Point = None,
        color: ColorType | None = None,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        curve_kwargs: CurveKwargs = None,
    ) -> Axes:
        """The miss rate against the false positive rate, on normal-deviate axes.

        Examples
        --------
        >>> ax = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).plot.det()
        """
        look = Look(title, terms, marks=marks, legend=legend)
        layer = self._layer(label, point, color, look, curve_kwargs)
        return curves.draw_det(axes_or_new(ax), layer.with_score_name()).ax

    @documented
    def gain(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Point = None,
        color: ColorType | None = None,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        curve_kwargs: CurveKwargs = None,
    ) -> Axes:
        """Recall against the share of items flagged, with the lift marked along the curve.

        A sweep with `value` also gets the share of value caught.

        Examples
        --------
        >>> ax = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).plot.gain()
        """
        look = Look(title, terms, marks=marks)
        layer = self._layer(label, point, color, look, curve_kwargs)
        return curves.draw_gain(axes_or_new(ax), layer.with_score_name()).ax

    @documented
    def cost(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Point = None,
        color: ColorType | None = None,
        cost_fp: Cost | None = None,
        cost_fn: Cost | None = None,
        title: str | None = None,
        terms: Terms = None,
        scale: Scale | None = None,
        curve_kwargs: CurveKwargs = None,
    ) -> Axes:
        """Total cost against the threshold, marked at `point` or else at the cheapest.

        Parameters
        ----------
        cost_fp, cost_fn : float or "value", optional
            The cost of one false alarm and of one miss; else those that `point` was picked with.

        Raises
        ------
        InputError
            If there are no costs.

        Examples
        --------
        >>> ax = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).plot.cost(cost_fp=1, cost_fn=5)
        """
        look = Look(title, terms, scale=scale)
        layer = self._layer(label, point, color, look, curve_kwargs)
        costs = Goal.parse(cost_fp=cost_fp, cost_fn=cost_fn).costs or layer.goal.costs
        if costs is None:
            raise InputError(
                f"The cost plot needs {option('cost_fp')} and {option('cost_fn')}: "
                "the cost of one false alarm and of one miss."
            )
        layer, _ = _with_point(replace(layer, goal=Goal(costs=costs).on(self._context)), "cost")
        return by_threshold.draw_cost(axes_or_new(ax), layer).ax

    @documented
    def net_benefit(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Point = None,
        color: ColorType | None = None,
        title: str | None = None,
        terms: Terms = None,
        curve_kwargs: CurveKwargs = None,
    ) -> Axes:
        """The decision curve, against flagging everything or nothing. It needs probabilities.

        Raises
        ------
        InputError
            If the scores are not probabilities.

        References
        ----------
        .. [1] Vickers and Elkin (2006), Medical Decision Making 26, 565-574.

        Examples
        --------
        >>> ax = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).plot.net_benefit()
        """
        layer = self._layer(label, point, color, Look(title, terms), curve_kwargs)
        by_threshold.require_probabilities(self._context, "net_benefit")
        return by_threshold.draw_net_benefit(axes_or_new(ax), layer.with_score_name()).ax

    @documented
    def calibration(
        self,
        *,
        ax: Axes | None = None,
        label: str | None = None,
        point: Point = None,
        color: ColorType | None = None,
        n_bins: int = 10,
        title: str | None = None,
        terms: Terms = None,
        curve_kwargs: CurveKwargs = None,
    ) -> Axes:
        """The share of positives against the mean probability, in bins of equal width.

        Parameters
        ----------
        n_bins : int, default 10
            The number of bins.

        Raises
        ------
        InputError
            If the scores are not probabilities.

        Examples
        --------
        >>> ax = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).plot.calibration(n_bins=2)
        """
        layer = self._layer(label, point, color, Look(title, terms), curve_kwargs)
        n_bins = whole_number("n_bins", n_bins, at_least=1)
        by_threshold.require_probabilities(self._context, "calibration")
        return by_threshold.draw_calibration(axes_or_new(ax), layer.with_score_name(), n_bins).ax


def _with_point(layer: Layer, kind: str, most: float = math.inf) -> tuple[Layer, str]:
    """Give a layer a point if it has none. Return it, with a sentence on how it was chosen."""
    if len(layer.points) > most:
        if on_command_line():
            counts, table = "--kind scores --counts", "sweep --at"
        else:
            counts, table = "plot.scores(counts=True)", "table()"
        raise InputError(
            f"The {kind} plot has room for the outcomes of {plural(most, 'threshold')}, not "
            f"{len(layer.points)}. {counts} draws up to {outcomes.MOST_STRIPS}, and "
            f"{table} lists any number."
        )
    if layer.points:
        is_one_pick = len(layer.points) == 1 and layer.points[0].context.goal is not None
        return layer, _how_chosen(layer.points[0]) if is_one_pick else ""
    found = search(layer.context, layer.goal)
    if isinstance(found, Shortfall):
        remark = f"No threshold reaches {style.with_signs(layer.goal)}; this is the nearest."
        return replace(layer, points=(found.closest,)), remark
    return replace(layer, points=(found,)), _how_chosen(found)


def _how_chosen(point: OperatingPoint) -> str:
    goal = goal_of(point)
    aims = {"custom": "a custom objective", "f1": "the best F1", "youden": "the best Youden's J"}
    aim = aims.get(goal.objective, goal.aim)
    if goal.requirements and goal.objective == "recall" and not point.n_positives:
        aim = "the loosest threshold"
    within = f" with {style.with_signs(goal)}" if goal.requirements else ""
    if goal.confidence_level is None:
        return f"Picked for {aim}{within} on this data."
    return f"Picked for {aim}{within}, certified at {goal.level}."
