"""`Comparison.plot`: the models' curves overlaid, with the requirements and each one's point."""

import math
from dataclasses import replace
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from thresholds.comparing import text
from thresholds.comparing.deployed import Deployed
from thresholds.comparing.ranking import Ranking
from thresholds.core.text import stated_percent
from thresholds.decide.goal import all_of
from thresholds.plotting import style
from thresholds.plotting.accessor import PlotMethods
from thresholds.plotting.docstrings import documented
from thresholds.plotting.layer import CurvesKwargs, Layer, LegendKind, Look, Scale, kwargs_of_each
from thresholds.plotting.overlay import Estimate, Overlay, draw_listed, span_of
from thresholds.plotting.panel import Panel
from thresholds.plotting.terms import Terms, in_terms


class ComparisonPlots(PlotMethods):
    """The plots of a comparison. Each returns its Axes, and `overview` its Figure.

    Notes
    -----
    `plot()` itself draws the overview. A model that is infeasible has no point. `ax`, `title`,
    `terms`, `legend` and `scale` are as in `Plots`. Intervals have the comparison's level.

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

    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking

    @documented
    def overview(
        self,
        *,
        log_fpr: bool = False,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        scale: Scale | None = None,
    ) -> Figure:
        """The PR, ROC and trade-off curves, and the differences that decide the winner.

        Examples
        --------
        >>> figure = th.compare([1, 0, 1], {"a": [3, 2, 1], "b": [3, 1, 2]}).plot.overview()
        """
        look = Look(title, terms, marks=marks, legend=legend, scale=scale)
        reason = text.reason(self._ranking, partial(in_terms, terms))
        heading = style.as_text(style.with_signs(reason), 400).removesuffix(".")
        last = partial(self._draw_differences, terms=terms)
        return self._overlay(look).overview(last, heading, log_fpr)

    @documented
    def pr(
        self,
        *,
        ax: Axes | None = None,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Precision against recall for each model.

        Examples
        --------
        >>> ax = th.compare([1, 0, 1], {"a": [3, 2, 1], "b": [3, 1, 2]}).plot.pr()
        """
        look = Look(title, terms, marks=marks, legend=legend)
        return self._overlay(look, curve_kwargs).pr(ax).ax

    @documented
    def roc(
        self,
        *,
        ax: Axes | None = None,
        log_fpr: bool = False,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        legend: LegendKind = "area",
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Recall against the false positive rate for each model.

        Examples
        --------
        >>> ax = th.compare([1, 0, 1], {"a": [3, 2, 1], "b": [3, 1, 2]}).plot.roc(log_fpr=True)
        """
        look = Look(title, terms, marks=marks, legend=legend)
        return self._overlay(look, curve_kwargs).roc(ax, log_fpr).ax

    @documented
    def tradeoff(
        self,
        *,
        ax: Axes | None = None,
        title: str | None = None,
        terms: Terms = None,
        marks: bool | None = None,
        scale: Scale | None = None,
        curve_kwargs: CurvesKwargs = None,
    ) -> Axes:
        """Precision and recall against the threshold for each model.

        Examples
        --------
        >>> ax = th.compare([1, 0, 1], {"a": [3, 2, 1], "b": [3, 1, 2]}).plot.tradeoff()
        """
        look = Look(title, terms, marks=marks, scale=scale)
        return self._overlay(look, curve_kwargs).tradeoff(ax).ax

    def _overlay(self, look: Look, curve_kwargs: CurvesKwargs = None) -> Overlay:
        ranking, layers = self._ranking, []
        resampling = min(ranking.n_resamples, 2000), ranking.seed, ranking.confidence_level
        pens = kwargs_of_each(curve_kwargs, ranking.models)
        for name, model in ranking.models.items():
            point = model.point if model.is_feasible and look.marks is not False else None
            layer = Layer.of(model.context, name, point, None, look, pens[name])
            label = layer.label if model.is_feasible else f"{layer.label}, infeasible"
            layers.append(replace(layer, label=label, goal=ranking.goal, resampling=resampling))
        return Overlay(layers, style.population(layers[0].context, look.terms))

    def _draw_differences(self, ax: Axes, terms: Terms) -> None:
        """Draw each model's difference from the reference, with remarks on their side of zero."""
        ranking = self._ranking
        reference, measure = ranking.reference, in_terms(terms, text.measure(ranking.goal))
        level = stated_percent(ranking.confidence_level)
        title = f"Difference from {style.as_text(reference, 28)}"
        in_points = text.number_format(ranking.goal) == "percent"
        unit = ", in points" if in_points else ""
        xlabel = f"Difference in {measure}{unit}, with paired {level} intervals"
        panel = Panel.of(ax, "differences", title, xlabel, "")
        better = -1 if ranking.goal.costs else 1  # the side of zero on which a model is better
        names = [name for name in ranking.order if name != reference]
        estimates = [self._estimate(name, better) for name in names]
        draw_listed(ax, estimates)
        for place, name in enumerate(names):
            for is_ahead, remark in self._remarks(name).items():
                side = better if is_ahead else -better
                font: style.Pen = {"size": style.scaled(style.SMALL_SIZE), "color": style.MUTED}
                font.update(ha="left" if side > 0 else "right", gid="remark")
                panel.write(in_terms(terms, remark), (0.5, place), (6 * side, 7), 0.47, **font)
        ax.axvline(0, color=style.ink(), linewidth=1, gid="zero")
        reach = max(map(abs, span_of(estimates, 0)))
        ax.set_xlim(-reach, reach)  # so that zero is in the middle, with room for remarks each side
        scale = 100 if in_points else 1
        ax.xaxis.set_major_formatter(lambda at, _: _tick(at * scale))

    def _estimate(self, name: str, sign: int) -> Estimate:
        ranking, label = self._ranking, style.as_text(name, 28)
        color = style.pen(list(ranking.models).index(name))["color"]
        if not ranking.models[name].is_feasible:
            return Estimate(label, math.nan, math.nan, math.nan, color)
        found = ranking.difference(name, ranking.reference)
        value, low, high = (sign * each for each in (found.estimate, *found.interval))
        return Estimate(label, value, low, high, color)

    def _remarks(self, name: str) -> dict[bool, str]:
        """Write what is to be said of a model, by whether it goes on the better side of zero."""
        ranking, reference = self._ranking, self._ranking.reference
        if not ranking.models[name].is_feasible:
            return {False: "infeasible"}
        is_ahead = ranking.difference(name, reference).estimate > 0
        if ranking.goal.asks_for_value:
            remarks = {is_ahead: "not tested"}
        elif not isinstance(ranking, Deployed):
            remarks = {is_ahead: text.relation(ranking, name, reference)}
        elif None in ranking.worse_in(name, reference):
            remarks = {False: "worse"}
        elif None in ranking.worse_in(reference, name):
            remarks = {True: f"better in {text.measure(ranking.goal)}"}
        else:
            remarks = {is_ahead: "too close to call"}
        # At a deployed threshold, a gain in what is drawn may come with a miss in what is not.
        if isinstance(ranking, Deployed) and (missed := ranking.missed(name)):
            miss = f"misses {style.with_signs(all_of(missed))}"
            remarks[False] = f"{remarks[False]}\n{miss}" if False in remarks else miss
        return remarks


def _tick(value: float) -> str:
    return f"{value:+,.10g}".replace("-", "\N{MINUS SIGN}") if abs(value) > 1e-12 else "0"
