"""Plots made of several parts: an overview, overlaid curves, and an estimate for each curve."""

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType

from thresholds.core.arguments import boolean
from thresholds.core.text import percent
from thresholds.plotting import style
from thresholds.plotting.by_threshold import draw_tradeoff
from thresholds.plotting.curves import draw_pr, draw_roc
from thresholds.plotting.layer import Layer
from thresholds.plotting.outcomes import draw_confusion, draw_counts
from thresholds.plotting.panel import Panel
from thresholds.plotting.placement import FittedLines
from thresholds.plotting.terms import Vocabulary, in_terms

MOST_IN_OVERVIEW = 4
_MOST_CHANCE_LINES = 3
_MOST_ERROR_BARS = 60
_HEADLINE_RATES: dict[Vocabulary, tuple[str, ...]] = {
    None: ("precision", "recall"),
    "clinical": ("recall", "specificity", "precision"),
    "selective": ("precision", "flagged_rate"),
}
_SIZE = np.array([11, 8.6])  # where a single plot has matplotlib's default size


def draw_overview(layer: Layer, remark: str, log_fpr: bool) -> Figure:
    """Draw the overview of one sweep. `remark` says how its point was chosen."""
    points, context, terms = layer.points, layer.context, layer.terms
    cuts = ", ".join(style.written(point.short_threshold) for point in points)
    name = layer.label or style.score_name(context)
    heading = f"{in_terms(terms, 'Flag when')} {name} {style.sign(context)} {cuts}"
    if len(points) == 1:
        rates = _HEADLINE_RATES[terms] if context.n_positives else ("fpr",)
        heading += f": {', '.join(style.rates(points[0], *rates, terms=terms))}"
        if context.data.has_value:
            heading += f", value caught {percent(points[0].value_recall)}"
    subtitle = f"{style.population(context, terms)}. {in_terms(terms, remark)}"
    figure, (pr, roc, tradeoff, fourth) = _four_axes(layer.look.title, heading, subtitle)
    layer = replace(_untitled(layer), label=None)
    for panel in (
        draw_pr(pr, layer),
        draw_roc(roc, layer, log_fpr),
        draw_tradeoff(tradeoff, layer),
        (draw_confusion if len(points) == 1 else draw_counts)(fourth, layer),
    ):
        panel.heading.close_up()
    return figure


def _untitled(layer: Layer) -> Layer:
    return replace(layer, look=replace(layer.look, title=None))


def _four_axes(title: str | None, heading: str, subtitle: str) -> tuple[Figure, list[Axes]]:
    """Make the figure of an overview. The user's `title` replaces the heading and the subtitle."""
    single = np.array(matplotlib.rcParams["figure.figsize"])
    figure = style.new_figure(tuple(_SIZE * single / style.SINGLE_SIZE))
    height = 0.9
    if title is not None:
        heading = style.as_title(title)
        height = 0.93 if title else 0.98
    layout: style.Pen = {"rect": (0.01, 0.01, 0.98, height), "hspace": 0.05, "wspace": 0.05}
    figure.set_layout_engine("constrained", **layout)
    size = style.scaled(11 if "\n" in heading else 16)
    lines = [figure.text(0.015, 0.955, heading, fontsize=size, fontweight="bold")]
    if title is None:
        lines.append(
            figure.text(0.015, 0.925, subtitle, size=style.scaled(10.5), color=style.MUTED)
        )
    figure.add_artist(FittedLines(lines))
    return figure, list(figure.subplots(2, 2).flat)


@dataclass(frozen=True)
class Overlay:
    """Several curves and their subtitle, which the plots of groups and of models both draw."""

    layers: Sequence[Layer]
    subtitle: str

    def pr(self, ax: Axes | None) -> Panel:
        panel = self._draw(draw_pr, ax)
        chance = panel.lines("chance")
        names = [text for text in panel.ax.texts if text.get_gid() == "chance-label"]
        if len(chance) > _MOST_CHANCE_LINES:
            for artist in [*chance, *names]:
                artist.remove()
        elif len(chance) == len(self.layers) > 1:  # each has its own, so the first is not special
            color = panel.lines("curve")[0].get_color()
            chance[0].set(color=color, linewidth=chance[1].get_linewidth())
            names[0].set_color(color)
        return panel

    def roc(self, ax: Axes | None, log_fpr: bool) -> Panel:
        return self._draw(partial(draw_roc, log_fpr=boolean("log_fpr", log_fpr)), ax)

    def tradeoff(self, ax: Axes | None) -> Panel:
        """Name each curve once in the legend, and say on the axis which line is which."""
        panel = self._draw(draw_tradeoff, ax)
        precisions, recalls = panel.lines("precision"), panel.lines("recall")
        for line in panel.lines("limit"):  # later curves may have widened the axis
            line.set_xdata(panel.ax.get_xlim())
        for line in recalls:
            line.set_label("_recall")
        for line, layer in zip(precisions[-len(self.layers) :], self.layers, strict=True):
            side = panel.worded(f"flags {style.sign(layer.context)}")
            line.set_label(layer.named(side) if len(panel.signs) > 1 else layer.label)
        thresholds = {tuple(each.threshold for each in layer.points) for layer in self.layers}
        if len(self.layers) > 1 and len(thresholds) == 1:
            for line in panel.lines("cut"):
                line.set_color(style.ink())
        pairs = zip(precisions, recalls, strict=True)
        looks = {"dashed" if a.get_alpha() == b.get_alpha() else "faint" for a, b in pairs}
        precision = "Precision (solid)" if looks == {"dashed"} else "Precision"
        panel.name_axes(y=panel.worded(f"{precision} and recall ({' or '.join(sorted(looks))})"))
        panel.show_legend()
        return panel

    def overview(self, last: Callable[[Axes], object], heading: str, log_fpr: bool) -> Figure:
        """Draw the three curves, and let `last` draw on the fourth Axes."""
        log_fpr = boolean("log_fpr", log_fpr)
        heading = textwrap.fill(heading, 110, max_lines=2, placeholder=" ...")
        title = self.layers[0].look.title
        figure, (pr, roc, tradeoff, fourth) = _four_axes(title, heading, self.subtitle)
        bare = Overlay([_untitled(layer) for layer in self.layers], "")
        bare.pr(pr).heading.close_up()
        bare.roc(roc, log_fpr).heading.close_up()
        bare.tradeoff(tradeoff)
        last(fourth)
        return figure

    def _draw(self, draw: Callable[[Axes, Layer], Panel], ax: Axes | None) -> Panel:
        ax = style.axes_or_new(ax)
        for layer in self.layers:
            panel = draw(ax, layer)
        panel.heading.say(self.subtitle)
        return panel


@dataclass(frozen=True)
class Estimate:
    """A value with its interval, any of which may be NaN. `name` is escaped for matplotlib."""

    name: str
    value: float
    low: float
    high: float
    color: ColorType
    remark: str = ""


def draw_listed(ax: Axes, estimates: Sequence[Estimate]) -> None:
    """Draw estimates one under another, with any remark at the right."""
    places = range(len(estimates))
    for place, each in enumerate(estimates):
        pen: style.Pen = {"color": each.color, "solid_capstyle": "round"}
        ax.plot([each.low, each.high], [place, place], lw=2.2, alpha=0.55, gid="interval", **pen)
        ax.plot(
            each.value, place, "o", color=each.color, markersize=style.scaled(7), gid="estimate"
        )
        ax.annotate(
            each.remark,
            (1, place),
            (8, 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            va="center",
            fontsize=style.scaled(style.SMALL_SIZE),
            color=style.MUTED,
            gid="remark",
        )
    ax.set_yticks(places, [each.name for each in estimates], color=style.ink())
    ax.set_ylim(len(estimates) - 0.4, -0.6)
    style.plain_steps(ax.xaxis)
    ax.grid(visible=False, axis="y")


def draw_in_order(ax: Axes, estimates: Sequence[Estimate], n_joined: int) -> None:
    """Draw estimates from left to right, with a line through the first `n_joined`."""
    x = np.arange(len(estimates))
    value, low, high = np.array([(each.value, each.low, each.high) for each in estimates]).T
    colors = [each.color for each in estimates]
    is_few = len(x) <= _MOST_ERROR_BARS
    ax.plot(x[:n_joined], value[:n_joined], color=style.MUTED, linewidth=0.8, gid="trend")
    ax.vlines(x, low, high, colors, lw=2.2 if is_few else 1, alpha=0.5 if is_few else 0.2)
    ax.scatter(x, value, 42 if is_few else 7, colors, zorder=3, gid="estimate")
    undefined = x[np.isnan(value)]
    if len(undefined):
        at_foot = np.full(len(undefined), 0.02)
        blend = ax.get_xaxis_transform()
        ax.plot(undefined, at_foot, "x", ms=5, color=style.MUTED, transform=blend, gid="undefined")
    names = [each.name for each in estimates]
    has_every_tick = len(x) <= 14
    if has_every_tick:
        ax.set_xticks(x, names)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(10, integer=True))
        ax.xaxis.set_major_formatter(lambda at, _: names[round(at)] if 0 <= at < len(x) else "")
    n_characters = max(map(len, names)) * (len(x) if has_every_tick else 12)
    if n_characters > 50:
        ax.tick_params(axis="x", labelrotation=40)
        for label in ax.get_xticklabels():
            label.set(ha="right", rotation_mode="anchor")
    ax.set_xlim(-0.5 - len(x) / 100, len(x) * 1.01 - 0.5)
    style.plain_steps(ax.yaxis)
    ax.grid(visible=False, axis="x")


def span_of(estimates: Sequence[Estimate], *marks: float) -> tuple[float, float]:
    """Return limits that hold every interval and some marks, with a margin."""
    numbers = [*marks, *(end for each in estimates for end in (each.value, each.low, each.high))]
    finite = [number for number in numbers if math.isfinite(number)] or [0, 1]
    room = (max(finite) - min(finite)) * 0.06 or 0.05
    return min(finite) - room, max(finite) + room
