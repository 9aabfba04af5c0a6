"""The two charts along a model's scores. They are plain SVG, which the script can draw again."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from matplotlib.figure import Figure

from thresholds.core.cuts import NOTHING
from thresholds.core.output import Json
from thresholds.core.tally import Array
from thresholds.decide.context import Context
from thresholds.decide.point import OperatingPoint
from thresholds.plotting.by_threshold import histogram_bins, in_bins
from thresholds.plotting.drawing.layer import Layer
from thresholds.plotting.drawing.panel import Panel
from thresholds.plotting.drawing.ruler import ScoreAxis
from thresholds.report.stops import Stops

# The edges of each plot, and the heights of 0% and 100%, in points from the top left corner.
FRAME = {"left": 48, "right": 318, "top": 5, "bottom": 204, "y0": 200, "y1": 10}


@dataclass(frozen=True)
class ScoreCharts:
    """Places along the axis run from 0 at its left edge to 1 at its right."""

    curve: Context
    axis: ScoreAxis
    ticks: list[tuple[float, str]]
    scale: str  # what follows the axis' name, such as " (log scale)"

    @classmethod
    def of(cls, curve: Context, point: OperatingPoint) -> Self:
        ax, layer = Figure().add_subplot(), replace(Layer.of(curve), points=(point,))
        axis = ScoreAxis.on(Panel.on(ax, "scores", layer, "", "", ""), layer, "")
        places = _along(axis, axis.ruler.position(ax.get_xticks())).tolist()
        labels = [each.get_text() for each in ax.get_xticklabels()]
        return cls(curve, axis, list(zip(places, labels, strict=True)), ax.get_xlabel())

    def places(self, stops: Stops) -> Array:
        places = _along(self.axis, self.axis.ruler.position(self.axis.x(stops.thresholds)))
        return np.where(stops.cuts == NOTHING, 0 if self.curve.lower_is_positive else 1, places)

    def histogram(self) -> dict[str, Json]:
        """The edges of the bars, and each one's share of each class."""
        edges, ends = histogram_bins(self.curve, self.axis)
        found, tally = {"edges": _along(self.axis, edges).tolist()}, self.curve.tally
        for name, totals in (("positives", tally.tp), ("negatives", tally.fp)):
            shares = in_bins(totals, ends) / (totals[-1] or 1)
            found[name] = [float(f"{each:.4g}") for each in shares.tolist()]
        return found

    def first_drawing(self, stops: Stops) -> dict[str, Json]:
        """The lines before the script runs, or without it. charts.js draws the same ones."""
        counts, bars = self.curve.counts_at(stops.cuts), self.histogram()
        x, edges = (_across(np.array(each)) for each in (self.places(stops), bars["edges"]))
        drawn = {name: _steps(x, getattr(counts, name)) for name in ("precision", "recall")}
        step, top = _scale(max(bars["positives"] + bars["negatives"]))
        for name in ("positives", "negatives"):
            drawn[name] = _steps(np.r_[edges[0], edges], np.r_[0, bars[name], 0] / top)
        ticks = [(each / top, f"{100 * each:g}%") for each in np.arange(0, top * 1.001, step)]
        return drawn | {"ticks": ticks}


def _along(axis: ScoreAxis, positions: Array) -> Array:
    start, end = axis.ruler.span
    return ((positions - start) / (end - start)).clip(0, 1).round(4)


def _across(places: Array) -> Array:
    return FRAME["left"] + places * (FRAME["right"] - FRAME["left"])


def _steps(x: Array, rates: Array) -> str:
    y = FRAME["y0"] + rates * (FRAME["y1"] - FRAME["y0"])
    spots = np.column_stack([x, y])[~np.isnan(y)].round(1)
    if not len(spots):
        return ""
    is_corner = np.r_[True, np.diff(spots[:, 1]) != 0]
    is_corner[-1] = True
    spots = spots[is_corner]
    return "M{:g} {:g}".format(*spots[0]) + "".join(f"H{x:g}V{y:g}" for x, y in spots.tolist())


def _scale(most: float) -> tuple[float, float]:
    """A round step of which five or fewer reach `most`, and the height that they reach."""
    unit = 10 ** np.floor(np.log10((most or 1) / 5))
    step = next(each * unit for each in (1, 2, 5, 10) if 5 * each * unit >= (most or 1))
    return step, step * max(np.ceil(most / step), 1)
