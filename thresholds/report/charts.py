"""The PR and ROC charts: drawn by the plotting layer, less the parts that the page moves."""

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

from thresholds.core.tally import Array, Numbers
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal
from thresholds.decide.point import OperatingPoint
from thresholds.plotting.curves import draw_pr, draw_roc
from thresholds.plotting.drawing.layer import Layer
from thresholds.plotting.drawing.panel import Panel
from thresholds.plotting.drawing.style import MUTED, PALETTE, Setting

Draw = Callable[[Axes, Layer], Panel]

WIDTH, HEIGHT = 324, 240  # in points: small, so that the text is still legible on a phone
_RARE = 0.02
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
        return self.panel.ax.transData.transform(np.column_stack([values, values * 0]))[:, 0]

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


def draw_charts(curves: Sequence[Context], goal: Goal, point: OperatingPoint) -> dict[str, Chart]:
    """The first curve is the one on which the page opens, at `point`."""
    fixed = Goal(tuple(each for each in goal.requirements if each.keyword != "min_precision"))
    first, *rivals = map(Layer.of, curves)
    layers = [replace(first, points=(point,), goal=fixed), *rivals]
    roc = partial(draw_roc, log_fpr=0 < first.curve.prevalence < _RARE)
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
    """The contents of an SVG file, made fit to share one page with others."""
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
