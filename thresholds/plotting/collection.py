"""`SweepCollection.plot`: the groups' or classes' curves overlaid, and a rate in each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NoReturn, Self

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from thresholds.core.arguments import boolean
from thresholds.core.errors import InputError
from thresholds.core.text import option
from thresholds.decide.contexts import Contexts
from thresholds.decide.goal import Goal
from thresholds.decide.policy_use import GivenThreshold
from thresholds.inputs.groups import group_key
from thresholds.inputs.labels import Label
from thresholds.plotting.accessor import Plots
from thresholds.plotting.calls import PlotMethods, listed_calls
from thresholds.plotting.drawing import style
from thresholds.plotting.drawing.layer import (
    CurveKwargs,
    CurvesKwargs,
    Layer,
    LegendKind,
    Look,
    Scale,
    each_point,
    kwargs_of_each,
)
from thresholds.plotting.group_rates import Floor, GroupRates
from thresholds.plotting.mean import Mean
from thresholds.plotting.overlay import Overlay

Points = GivenThreshold | Iterable[GivenThreshold]


class CollectionPlots(PlotMethods):
    """The plots of groups or classes. Each returns its Axes, and `overview` its Figure.

    Notes
    -----
    `plot()` itself draws the overview. Of many, the plots show the worst few. `ax`, `title`,
    `marks`, `legend` and `scale` are as in `Plots`.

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

    def __init__(self, curves: Contexts) -> None:
        self._curves = curves

    def __repr__(self) -> str:
        return f"Plots of {self._curves.split.kinds}. Call one of: {listed_calls(self)}"

    def __getattr__(self, name: str) -> NoReturn:
        remedy = ""
        if not name.startswith("_") and hasattr(Plots, name):
            remedy = f" Draw that of one sweep: [name].plot.{name}(), or .overall.plot.{name}()."
        raise AttributeError(f"A collection has no plot named {name!r}.{remedy}")

    def overview(
        self,
        *,
        point: GivenThreshold = None,
        min_precision: Floor = None,
        log_fpr: bool = False,
        title: str | None = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        scale: Scale | None = None,
    ) -> Figure:
        """The PR, ROC and trade-off curves, and the plot of `groups`.

        Parameters
        ----------
        point, title, marks, legend, scale : optional
            As for every plot; see `CollectionPlots`.
        min_precision : float or mapping, optional
            Draws a floor, or one for each name.
        log_fpr : bool, default False
            Opens up the small false positive rates that matter for a rare class.

        Returns
        -------
        Figure
            The four plots.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> figure = g.plot.overview(point=0.5)
        """
        look = Look(title, marks=marks, legend=legend, scale=scale)
        rates = GroupRates.of(self._curves, point, min_precision, pick_if_none=True)
        last = partial(rates.draw, beside_curves=True)
        return _Marked([rates]).overlay(look).overview(last, rates.heading, log_fpr)

    def pr(
        self,
        *,
        ax: Axes | None = None,
        point: Points = None,
        min_precision: Floor = None,
        mean: bool = False,
        title: str | None = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Precision against recall for each.

        Parameters
        ----------
        ax, point, title, marks, legend, curve_kwargs : optional
            As for every plot; see `CollectionPlots`.
        min_precision : float or mapping, optional
            Draws a floor, or one for each name.
        mean : bool, default False
            Draws the mean of all the curves and their standard deviation, as for folds.

        Returns
        -------
        Axes
            The plot.

        Examples
        --------
        >>> ax = th.sweep_groups([1, 0, 1, 0], [4, 3, 2, 1], list("aabb")).plot.pr(point=2)
        """
        look = Look(title, marks=marks, legend=legend)
        marked = _Marked.of(self._curves, point, min_precision)
        if boolean("mean", mean):
            return marked.mean("pr", look, curve_kwargs).draw(ax)
        return marked.overlay(look, curve_kwargs).pr(ax).ax

    def roc(
        self,
        *,
        ax: Axes | None = None,
        point: Points = None,
        log_fpr: bool = False,
        mean: bool = False,
        title: str | None = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Recall against the false positive rate for each.

        Parameters
        ----------
        ax, point, title, marks, legend, curve_kwargs : optional
            As for every plot; see `CollectionPlots`.
        log_fpr : bool, default False
            Opens up the small false positive rates that matter for a rare class.
        mean : bool, default False
            Draws the mean of all the curves and their standard deviation, as for folds.

        Returns
        -------
        Axes
            The plot.

        Examples
        --------
        >>> ax = th.sweep_groups([1, 0, 1, 0], [4, 3, 2, 1], list("aabb")).plot.roc()
        """
        look = Look(title, marks=marks, legend=legend)
        marked = _Marked.of(self._curves, point, None)
        if boolean("mean", mean):
            return marked.mean("roc", look, curve_kwargs).draw(ax, boolean("log_fpr", log_fpr))
        return marked.overlay(look, curve_kwargs).roc(ax, log_fpr).ax

    def tradeoff(
        self,
        *,
        ax: Axes | None = None,
        point: Points = None,
        min_precision: Floor = None,
        title: str | None = None,
        scale: Scale | None = None,
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Precision and recall against the threshold for each.

        Parameters
        ----------
        ax, point, title, scale, curve_kwargs : optional
            As for every plot; see `CollectionPlots`.
        min_precision : float or mapping, optional
            Draws a floor, or one for each name.

        Returns
        -------
        Axes
            The plot.

        Examples
        --------
        >>> ax = th.sweep_groups([1, 0, 1, 0], [4, 3, 2, 1], list("aabb")).plot.tradeoff()
        """
        look = Look(title, scale=scale)
        return (
            _Marked.of(self._curves, point, min_precision)
            .overlay(look, curve_kwargs)
            .tradeoff(ax)
            .ax
        )

    def groups(
        self,
        point: GivenThreshold = None,
        *,
        ax: Axes | None = None,
        metric: str | None = None,
        min_precision: Floor = None,
        title: str | None = None,
    ) -> Axes:
        """One rate in each group or class, with its interval: worst first, or in date order.

        Without a point, groups are shown at the overall pick for `min_precision` or the best F1,
        and classes each at their own.

        Parameters
        ----------
        point, ax, title : optional
            As for every plot; see `CollectionPlots`.
        metric : str, optional
            Any rate that has an interval. Left out, it follows the requirements.
        min_precision : float or mapping, optional
            Draws a floor, or one for each name.

        Returns
        -------
        Axes
            The plot.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [4, 3, 2, 1], [2024, 2024, 2025, 2025])
        >>> ax = g.plot.groups(3, metric="recall")
        """
        look = Look(title)
        rates = GroupRates.of(self._curves, point, min_precision, metric, pick_if_none=True)
        height = style.SINGLE_SIZE[1] if rates.is_in_order else 1.9 + 0.24 * len(rates.shown)
        return rates.draw(style.axes_or_new(ax, (7.2, height)), look.title)


@dataclass(frozen=True)
class _Marked:
    """The curves of a collection, with the rates at each threshold that is to be marked."""

    each: Sequence[GroupRates]

    @classmethod
    def of(cls, curves: Contexts, point: Points, min_precision: Floor) -> Self:
        given = each_point(point) or [None]
        return cls([GroupRates.of(curves, each, min_precision) for each in given])

    @property
    def _subtitle(self) -> str:
        curves = self.each[0].curves
        split = curves.split
        if split.kind == "group":
            return f"{style.population(curves.overall)}; {split.counted(len(curves))}"
        return f"{split.counted(len(curves))}, each against the rest"

    def _layer(self, name: Label, color: ColorType | None, look: Look, pen: CurveKwargs) -> Layer:
        points = [rates.points[name] for rates in self.each if rates.points] or None
        curve = self.each[0].curves[name]
        layer = Layer.of(curve, group_key(name) or '""', points, color, look, pen)
        own = (each.for_group(name) for rates in self.each for each in rates.goal.by_group)
        return replace(layer, goal=self._goal, own_limits=tuple(filter(None, own)))

    @property
    def _goal(self) -> Goal:
        """What all the curves are held to."""
        return Goal(tuple(each for rates in self.each for each in rates.goal.shared.requirements))

    def overlay(self, look: Look, curve_kwargs: CurvesKwargs = None) -> Overlay:
        """Of many, those that are worst at the first threshold."""
        first, subtitle = self.each[0], self._subtitle
        if len(first.colors) < len(first.curves):
            subtitle += f": the {len(first.colors)} worst by {first.ranked_by}{first.against}"
        pens = dict(zip(first.curves, kwargs_of_each(curve_kwargs, len(first.curves)), strict=True))
        layers = [
            self._layer(name, color, look, pens[name]) for name, color in first.colors.items()
        ]
        return Overlay(layers, subtitle)

    def mean(self, kind: Literal["pr", "roc"], look: Look, curve_kwargs: CurvesKwargs) -> Mean:
        curves = self.each[0].curves
        split = curves.split
        if any(rates.goal.by_group for rates in self.each):
            raise InputError(
                f"A mean curve cannot be held to limits that differ by {split.kind}. "
                f"Leave out {option('mean', True)}, or the limits."
            )
        (pen,) = kwargs_of_each(curve_kwargs, 1)
        parts = [self._layer(name, None, Look(), None) for name in curves]
        # The curve with the most negatives reaches farthest along a logarithmic axis.
        longest = max(curves.values(), key=lambda curve: curve.n_negatives)
        whole = replace(Layer.of(longest, None, None, None, look, pen), goal=self._goal)
        return Mean.of(kind, whole, parts, split, self._subtitle)
