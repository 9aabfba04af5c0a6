"""Place labels where they touch no line, no other label and no edge.

This runs each time a figure is drawn, so it holds at any size, layout and zoom.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from thresholds.core.tally import Array

Spot = tuple[float, float]

_CELL = 1.5  # in points, as are the gaps
_GAPS = (5.5, 8, 11)
_FAR_GAPS = (8, 12, 20, 32, 48, 70)
_DIRECTIONS = ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1))
_LEGEND_PLACES = (
    "lower left",
    "lower right",
    "upper right",
    "upper left",
    "lower center",
    "center left",
    "center right",
    "upper center",
    "center",
)


@dataclass
class Callout:
    """A label for any one of some spots. If it has no room it is hidden, with its `dot`."""

    text: Annotation
    spots: Sequence[Spot]
    rank: int  # lower ranks choose first; rank 0 may move far away and cover lines
    dot: Line2D | None = None


class _Room:
    """Which parts of an Axes are taken, as a grid of lines and a list of boxes."""

    def __init__(self, ax: Axes, point: float) -> None:
        self.bounds, self.point, self.cell = ax.bbox, point, _CELL * point
        self.lines = np.zeros((np.abs(self.bounds.size) // self.cell).astype(int) + 1, bool)
        self.boxes: list[Bbox] = []
        for line in ax.lines:
            if line.get_visible() or line.get_gid() == "mark":  # a mark may have room this time
                self._take_line(line)

        for text in ax.texts:
            if isinstance(text, Annotation) and text.get_gid() == "arrow":
                tip, tail = ax.transData.transform([text.xy, text.xyann])
                middle = tip + (tail - tip) / (np.hypot(*(tail - tip)) or 1) * 5 * point
                self.boxes.append(Bbox([middle - 4.5 * point, middle + 4.5 * point]))

    def _take_line(self, line: Line2D) -> None:
        corners = line.get_transform().transform(np.asarray(line.get_path().vertices))
        corners = corners[np.isfinite(corners).all(axis=1)].clip(-1e4, 3e4)
        if not len(corners):
            return
        if line.get_linestyle() == "None":
            radius = line.get_markersize() * self.point / 2
            if len(corners) == 1:
                self.boxes.append(Bbox([corners[0] - radius, corners[0] + radius]))
        else:
            travelled = np.r_[0, np.hypot(*np.diff(corners, axis=0).T).cumsum()]
            steps = np.r_[np.arange(0, travelled[-1], self.cell / 2), travelled[-1]]
            corners = np.column_stack([np.interp(steps, travelled, side) for side in corners.T])
        cells = self._cells(corners)
        inside = ((cells >= 0) & (cells < self.lines.shape)).all(axis=1)
        self.lines[tuple(cells[inside].T)] = True

    def _cells(self, pixels: Array) -> Array:
        return ((pixels - self.bounds.p0) // self.cell).astype(int)

    def crossings(self, box: Bbox) -> float:
        """How much line a box would cover; infinite if it is cut off or meets another box."""
        around = box.padded(self.point)
        inside = (box.p0 >= self.bounds.p0).all() and (box.p1 <= self.bounds.p1).all()
        if not inside or any(around.overlaps(other) for other in self.boxes):
            return np.inf
        (left, bottom), (right, top) = self._cells(around.get_points()).clip(0)
        return float(self.lines[left : right + 1, bottom : top + 1].sum())


def arrange(
    ax: Axes, callouts: Sequence[Callout], own_legend: Legend | None, renderer: Any
) -> None:
    """Move the legend, if it is ours to move, and then each label to a free place."""
    room = _Room(ax, renderer.points_to_pixels(1))
    legend = ax.get_legend()
    if legend is not None and legend.get_visible():
        if legend is own_legend:
            _place_legend(legend, room, renderer)
        room.boxes.append(legend.get_window_extent(renderer))
    for callout in sorted(callouts, key=lambda each: each.rank):
        shown = _place(callout, ax, room, renderer)
        for artist in filter(None, (callout.text, callout.dot)):
            artist.set_visible(shown)


def _place_legend(legend: Legend, room: _Room, renderer: Any) -> None:
    covered = {}
    for place in _LEGEND_PLACES:
        legend.set_loc(place)
        # The margin leaves room for the labels along a curve.
        box = Bbox.intersection(legend.get_window_extent(renderer).padded(8), room.bounds)
        covered[place] = np.inf if box is None else room.crossings(box)
        if not covered[place]:
            return
    legend.set_loc(min(covered, key=covered.__getitem__))


def _place(callout: Callout, ax: Axes, room: _Room, renderer: Any) -> bool:
    text = callout.text
    text.set_visible(True)
    size = super(Annotation, text).get_window_extent(renderer).size
    best = (np.inf, 0.0, callout.spots[0], (0.0, 0.0), room.bounds)
    for gap, spot, offset, box in _places(callout, ax, room, size):
        crossings = room.crossings(box)
        if crossings < best[0]:
            best = (crossings, gap, spot, offset, box)
        if not crossings:
            break
    crossings, gap, spot, offset, box = best
    if crossings == np.inf or (crossings and callout.rank):
        return False
    text.xy, text.xyann = spot, offset
    if text.arrow_patch is not None:
        text.arrow_patch.set_visible(gap > _FAR_GAPS[1])
    room.boxes.append(box)
    return True


def _places(
    callout: Callout, ax: Axes, room: _Room, size: Array
) -> Iterator[tuple[float, Spot, Spot, Bbox]]:
    """Each place for a label, nearest first: its gap, spot, offset in points, and box."""
    for gap, spot in product(_GAPS if callout.rank else _FAR_GAPS, callout.spots):
        pixel = ax.transData.transform(spot)
        if not room.bounds.padded(1).contains(*pixel):
            continue
        for direction in np.array(_DIRECTIONS):
            shift = direction * (size / 2 + gap * room.point / np.hypot(*direction))
            box = Bbox([pixel + shift - size / 2, pixel + shift + size / 2])
            yield gap, spot, tuple(shift / room.point), box
