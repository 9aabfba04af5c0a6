"""The page's four charts.

The plotting layer draws the PR and ROC charts, less the parts that the page moves. The two charts
along the scores are plain SVG, which the script can draw again.
"""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self
from xml.etree import ElementTree

import numpy as np
from matplotlib import rc_context, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Annotation

from thresholds.core.cuts import NOTHING
from thresholds.core.output import Json
from thresholds.core.tally import Array, Numbers
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal
from thresholds.decide.point import OperatingPoint
from thresholds.plotting.by_threshold import histogram_bins, in_bins
from thresholds.plotting.curves import draw_pr, draw_roc
from thresholds.plotting.layer import Layer
from thresholds.plotting.panel import Panel
from thresholds.plotting.score_axis import ScoreAxis
from thresholds.plotting.style import MUTED, PALETTE, Setting
from thresholds.report.stops import Stops, with_floor

Draw = Callable[[Axes, Layer], Panel]

WIDTH, HEIGHT = 324, 240  # in points: small, so that the text is still legible on a phone
# The edges of a score chart, and the heights of 0% and 100%, in points from the top left corner.
FRAME = {"left": 48, "right": 318, "top": 5, "bottom": 204, "y0": 200, "y1": 10}
_RARE = 0.02  # a prevalence under which the ROC chart has a log scale
_MOVED_BY_THE_PAGE = {"point", "floor"}
_STYLED_BY_THE_PAGE = re.compile(r"(curve|mark|arrow|chance)(-label)?")
_THEMED = {"#000000": "ink", "#ffffff": "paper", MUTED: "quiet"}
_THEMED |= {color: f"color{place}" for place, color in enumerate(PALETTE)}


@dataclass(frozen=True)
class Chart:
    """A drawn chart. Coordinates are in points from its top left corner, as in its SVG."""

    panel: Panel
    markup: str

    @classmethod
    def of(cls, name: str, draw: Draw, layers: list[Layer], floor: float | None = None) -> Self:
        # The page has its own look, whatever style its author's other plots have.
        look: Setting = {key: value for key, value in rcParamsDefault.items() if key != "backend"}
        with rc_context(
            look | {"svg.fonttype": "none", "svg.hashsalt": name, "path.simplify_threshold": 0.2}
        ):
            figure = Figure((WIDTH / 72, HEIGHT / 72), dpi=72, layout="constrained")
            ax = figure.add_subplot()
            panel = [draw(ax, layer) for layer in layers][-1]
            if floor is not None:
                ax.axhline(floor, gid="floor")  # keeps labels clear of the page's own line
            _strip(panel)
            figure.savefig(drawing := io.BytesIO(), format="svg", transparent=True)
        return cls(panel, _inner_markup(drawing.getvalue()))

    def x(self, values: Numbers) -> Array:
        values = np.atleast_1d(values)
        return self.panel.ax.transData.transform(np.column_stack([values, np.zeros_like(values)]))[
            :, 0
        ]

    @property
    def frame(self) -> dict[str, float]:
        """The edges of the plot, and where 0% and 100% lie along each axis."""
        ax = self.panel.ax
        (left, bottom), (right, top) = ax.bbox.get_points()
        (x0, y0), (x1, y1) = ax.transData.transform([(0, 0), (1, 1)])
        heights = {"top": top, "bottom": bottom, "y0": y0, "y1": y1}
        places = {"left": left, "right": right, "x0": x0, "x1": x1}
        places |= {name: HEIGHT - height for name, height in heights.items()}
        return {name: round(float(np.clip(place, -1e9, 1e9)), 2) for name, place in places.items()}


def draw_charts(contexts: Sequence[Context], goal: Goal, point: OperatingPoint) -> dict[str, Chart]:
    """Draw the PR and ROC charts. The page opens on the first of the `contexts`, at `point`."""
    fixed = Goal(with_floor(goal, None).requirements)
    first, *rivals = map(Layer.of, contexts)
    layers = [replace(first, points=(point,), goal=fixed), *rivals]
    roc = partial(draw_roc, log_fpr=0 < first.context.prevalence < _RARE)
    return {
        "pr": Chart.of("pr", draw_pr, layers, goal.limits.get("min_precision")),
        "roc": Chart.of("roc", roc, layers),
    }


def _strip(panel: Panel) -> None:
    """Remove what the page says in HTML."""
    ax = panel.ax
    ax.set_title("", loc="left")
    panel.subtitle.set_text("")
    if (legend := ax.get_legend()) is not None:
        legend.remove()
    for text in [each for each in ax.texts if each.get_gid() == "point-label"]:
        text.remove()
    for text in ax.texts:  # an arrow is drawn outside its annotation's group
        if isinstance(text, Annotation) and text.arrow_patch is not None:
            text.arrow_patch.set_gid(text.get_gid())
    panel.name_axes(*(re.sub(r" \(share.*", "", n) for n in (ax.get_xlabel(), ax.get_ylabel())))


def _inner_markup(svg: bytes) -> str:
    """Make the contents of an SVG file fit to share one page with others."""
    root = ElementTree.fromstring(svg)
    for parent in list(root.iter()):
        parent.tag = parent.tag.rpartition("}")[2]
        for child in list(parent):
            if child.tag.endswith(("metadata", "style")) or child.get("id") in _MOVED_BY_THE_PAGE:
                # A marker's shape is defined where it is first used, and may be used again.
                root.extend(each for each in child.iter() if each.tag.endswith("defs"))
                parent.remove(child)
        for key in [key for key in parent.attrib if key.endswith("}href")]:
            parent.set("href", parent.attrib.pop(key))
        if outline := parent.get("d"):
            parent.set("d", re.sub(r"(\.\d\d)\d+", r"\1", outline))
        if parent.tag == "g" and _STYLED_BY_THE_PAGE.fullmatch(gid := parent.attrib.pop("id", "")):
            parent.set("class", f"drawn-{gid}")
    markup = "".join(ElementTree.tostring(child, encoding="unicode") for child in root)
    markup = re.sub("|".join(_THEMED), lambda color: f"var(--{_THEMED[color[0]]})", markup)
    return re.sub(r"\s+", " ", markup)


@dataclass(frozen=True)
class ScoreCharts:
    """The trade-off and the histogram. Places run from 0 at the left edge to 1 at the right."""

    context: Context
    axis: ScoreAxis
    ticks: list[tuple[float, str]]
    scale: str  # what follows the axis' name

    @classmethod
    def of(cls, context: Context, point: OperatingPoint) -> Self:
        ax, layer = Figure().add_subplot(), replace(Layer.of(context), points=(point,))
        axis = ScoreAxis.on(Panel.on(ax, "scores", layer, "", "", ""), layer, "")
        places = _along(axis, axis.ruler.position(ax.get_xticks())).tolist()
        labels = [each.get_text() for each in ax.get_xticklabels()]
        scale = " (uneven scale)" if ax.get_xlabel() else ""
        return cls(context, axis, list(zip(places, labels, strict=True)), scale)

    def places(self, stops: Stops) -> Array:
        places = _along(self.axis, self.axis.ruler.position(self.axis.x(stops.thresholds)))
        return np.where(stops.cuts == NOTHING, 0 if self.context.lower_is_positive else 1, places)

    def histogram(self) -> dict[str, Json]:
        """Give the edges of the bars, and each one's share of each class."""
        edges, ends = histogram_bins(self.context, self.axis)
        found, tally = {"edges": _along(self.axis, edges).tolist()}, self.context.tally
        for name, totals in (("positives", tally.tp), ("negatives", tally.fp)):
            shares = in_bins(totals, ends) / (totals[-1] or 1)
            found[name] = [float(f"{each:.4g}") for each in shares.tolist()]
        return found

    def first_drawing(self, stops: Stops) -> dict[str, Json]:
        """Draw the lines that show before the script runs. charts.js draws the same ones."""
        counts, bars = self.context.counts_at(stops.cuts), self.histogram()
        x, edges = (_across(np.array(each)) for each in (self.places(stops), bars["edges"]))
        drawn = {name: _steps(x, getattr(counts, name)) for name in ("precision", "recall")}
        step = _step(max(bars["positives"] + bars["negatives"]) or 1)
        for name in ("positives", "negatives"):
            drawn[name] = _steps(np.r_[edges[0], edges], np.r_[0, bars[name], 0] / (5 * step))
        return drawn | {"step": step}


def _along(axis: ScoreAxis, positions: Array) -> Array:
    start, end = axis.ruler.span
    return ((positions - start) / (end - start)).clip(0, 1).round(4)


def _across(places: Array) -> Array:
    return FRAME["left"] + places * (FRAME["right"] - FRAME["left"])


def _steps(x: Array, rates: Array) -> str:
    """Write the SVG path of a step line through the rates that are defined."""
    y = FRAME["y0"] + rates * (FRAME["y1"] - FRAME["y0"])
    spots = np.column_stack([x, y])[~np.isnan(y)].round(1)
    if not len(spots):
        return ""
    is_corner = np.r_[True, np.diff(spots[:, 1]) != 0]
    is_corner[-1] = True
    spots = spots[is_corner]
    return "M{:g} {:g}".format(*spots[0]) + "".join(f"H{x:g}V{y:g}" for x, y in spots.tolist())


def _step(most: float) -> float:
    """Find a round step of which five reach `most`."""
    unit = 10 ** np.floor(np.log10(most / 5))
    return np.ceil(2 * most / 5 / unit) * unit / 2
