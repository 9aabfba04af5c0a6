"""`Comparison.plot`: the models' curves overlaid, with the requirements and each one's point."""

import math
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from thresholds.comparing import text
from thresholds.comparing.ranking import Ranking
from thresholds.core.text import stated_percent
from thresholds.plotting import style
from thresholds.plotting.accessor import PlotMethods
from thresholds.plotting.layer import (
    CurvesKwargs,
    Layer,
    LegendKind,
    Look,
    Scale,
    kwargs_of_each,
)
from thresholds.plotting.overlay import Estimate, Overlay, draw_listed, span_of
from thresholds.plotting.panel import Panel


class ComparisonPlots(PlotMethods):
    """The plots of a comparison. Each returns its Axes, and `overview` its Figure.

    Notes
    -----
    `plot()` itself draws the overview. A model that is infeasible has no point. `ax`, `title`,
    `legend` and `scale` are as in `Plots`, and intervals have the comparison's confidence level.

    - `marks`: `False` leaves out each model's point; `True` also marks thresholds along its curve.
    - `curve_kwargs`: properties of matplotlib's `Line2D` for every curve, or a list with those of
      each model.

    Examples
    --------
    >>> spam = th.load_example()
    >>> models = {name: spam[name] for name in ("boosting", "logistic")}
    >>> th.compare(spam["label"], models, min_precision=0.9).plot.pr().figure.savefig("pr.png")
    """

    _subject = "a comparison"

    def __init__(self, ranking: Ranking, reason: str) -> None:
        self._ranking, self._reason = ranking, reason

    def overview(
        self,
        *,
        log_fpr: bool = False,
        title: str | None = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        scale: Scale | None = None,
    ) -> Figure:
        """The PR, ROC and trade-off curves, and the differences that decide the winner.

        Parameters
        ----------
        title, marks, legend, scale : optional
            As for every plot; see `ComparisonPlots`.
        log_fpr : bool, default False
            Opens up the small false positive rates that matter for a rare class.

        Returns
        -------
        Figure
            The four plots.

        Examples
        --------
        >>> figure = th.compare([1, 0, 1], {"a": [3, 2, 1], "b": [3, 1, 2]}).plot.overview()
        """
        look = Look(title, marks=marks, legend=legend, scale=scale)
        heading = style.as_text(style.with_signs(self._reason), 400)
        return self._overlay(look).overview(
            self._draw_differences, heading.removesuffix("."), log_fpr
        )

    def pr(
        self,
        *,
        ax: Axes | None = None,
        title: str | None = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Precision against recall for each model.

        Parameters
        ----------
        ax, title, marks, legend, curve_kwargs : optional
            As for every plot; see `ComparisonPlots`.

        Returns
        -------
        Axes
            The plot.

        Examples
        --------
        >>> ax = th.compare([1, 0, 1], {"a": [3, 2, 1], "b": [3, 1, 2]}).plot.pr()
        """
        look = Look(title, marks=marks, legend=legend)
        return self._overlay(look, curve_kwargs).pr(ax).ax

    def roc(
        self,
        *,
        ax: Axes | None = None,
        log_fpr: bool = False,
        title: str | None = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Recall against the false positive rate for each model.

        Parameters
        ----------
        ax, title, marks, legend, curve_kwargs : optional
            As for every plot; see `ComparisonPlots`.
        log_fpr : bool, default False
            Opens up the small false positive rates that matter for a rare class.

        Returns
        -------
        Axes
            The plot.

        Examples
        --------
        >>> ax = th.compare([1, 0, 1], {"a": [3, 2, 1], "b": [3, 1, 2]}).plot.roc(log_fpr=True)
        """
        look = Look(title, marks=marks, legend=legend)
        return self._overlay(look, curve_kwargs).roc(ax, log_fpr).ax

    def tradeoff(
        self,
        *,
        ax: Axes | None = None,
        title: str | None = None,
        marks: bool | None = None,
        scale: Scale | None = None,
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Precision and recall against the threshold for each model.

        Parameters
        ----------
        ax, title, marks, scale, curve_kwargs : optional
            As for every plot; see `ComparisonPlots`.

        Returns
        -------
        Axes
            The plot.

        Examples
        --------
        >>> ax = th.compare([1, 0, 1], {"a": [3, 2, 1], "b": [3, 1, 2]}).plot.tradeoff()
        """
        look = Look(title, marks=marks, scale=scale)
        return self._overlay(look, curve_kwargs).tradeoff(ax).ax

    def _overlay(self, look: Look, curve_kwargs: CurvesKwargs = None) -> Overlay:
        ranking, layers = self._ranking, []
        resampling = min(ranking.n_resamples, 2000), ranking.seed, ranking.confidence_level
        pens = kwargs_of_each(curve_kwargs, len(ranking.models))
        for (name, model), pen in zip(ranking.models.items(), pens, strict=True):
            point = model.point if model.is_feasible and look.marks is not False else None
            layer = Layer.of(model.context, name, point, None, look, pen)
            label = layer.label if model.is_feasible else f"{layer.label}, infeasible"
            layers.append(replace(layer, label=label, goal=ranking.goal, resampling=resampling))
        return Overlay(layers, style.population(layers[0].context))

    def _draw_differences(self, ax: Axes) -> None:
        ranking = self._ranking
        reference, measure = ranking.reference, text.measure(ranking.goal)
        level = stated_percent(ranking.confidence_level)
        title = f"Difference from {style.as_text(reference, 28)}"
        in_points = text.number_format(ranking.goal) == "percent"
        unit = ", in points" if in_points else ""
        Panel.of(
            ax,
            "differences",
            title,
            f"Difference in {measure}{unit}, with paired {level} intervals",
            "",
        )
        estimates = [self._estimate(name) for name in ranking.order if name != reference]
        draw_listed(ax, estimates)
        ax.axvline(0, color=style.ink(), linewidth=1, gid="zero")
        ax.set_xlim(span_of(estimates, 0))
        scale = 100 if in_points else 1
        ax.xaxis.set_major_formatter(lambda at, _: _tick(at * scale))

    def _estimate(self, name: str) -> Estimate:
        ranking, label = self._ranking, style.as_text(name, 28)
        color = style.pen(list(ranking.models).index(name))["color"]
        if not ranking.models[name].is_feasible:
            return Estimate(label, math.nan, math.nan, math.nan, color, "infeasible")
        found = ranking.difference(name, ranking.reference)
        sign = -1 if ranking.goal.costs else 1
        value, low, high = (sign * each for each in (found.estimate, *found.interval))
        remark = text.relation(ranking, name, ranking.reference)
        return Estimate(label, value, low, high, color, remark)


def _tick(value: float) -> str:
    return f"{value:+,.10g}".replace("-", "\N{MINUS SIGN}") if abs(value) > 1e-12 else "0"
