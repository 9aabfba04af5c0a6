"""Fit text, labels and legends into an Axes.

All of this runs each time a figure is drawn, so it holds at any size, layout and zoom. Lengths are
in pixels, unless a comment says points.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import Collection, PathCollection, PolyCollection
from matplotlib.gridspec import SubplotSpec
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.offsetbox import VPacker
from matplotlib.path import Path
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox, BboxBase

from thresholds.core.tally import Array
from thresholds.plotting.style import Setting

Spot = tuple[float, float]

_CELL = 1.5  # in points: the side of a cell in the grid of lines
_MOST_DOTS = 1000
_GUIDES = ("chance", "limit", "interval", "each")  # better to write on these than on a curve
_GAPS = (5.5, 8, 11)  # in points, from a spot to its label
_FAR_GAPS = (8, 12, 20, 32, 48, 70, 100)
_DIRECTIONS = ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1))
# These are matplotlib's places for a legend, in the order in which they are tried.
_LOCATIONS: dict[Setting, Setting] = {
    "lower left": "SW",
    "upper left": "NW",
    "lower right": "SE",
    "upper right": "NE",
    "center left": "W",
    "center right": "E",
    "lower center": "S",
    "upper center": "N",
    "center": "C",
}
_LEGEND_MARGIN = 3  # in points
_MOST_OF_THE_HEIGHT = 0.55  # that a legend under the plot may take
_MOST_SHRINKS = 15


@dataclass(frozen=True)
class _Limit:
    share: float  # of the side of the Axes that the text runs along
    wordings: tuple[str, ...]


class Fitting:
    """Keeps text within a small Axes: by a shorter wording if it has one, then by smaller type.

    Each drawing starts afresh, so text grows back with its figure.
    """

    def __init__(self) -> None:
        self._limits: dict[Text, _Limit] = {}
        self._shrunk: list[tuple[Text, float, float]] = []

    def keep_within(self, text: Text, share: float, shorter: str | None = None) -> None:
        wordings = (text.get_text(),) if shorter is None else (text.get_text(), shorter)
        self._limits[text] = _Limit(share, wordings)

    def shrink(self, texts: Iterable[Text], factor: float) -> None:
        for text in texts:
            size = text.get_fontproperties().get_size()
            text.set_fontsize(size * factor)
            self._shrunk.append((text, size, text.get_fontproperties().get_size()))

    def _alike(self, text: Text) -> list[Text]:
        gid = text.get_gid()
        return [each for each in self._limits if each.get_gid() == gid] if gid else [text]

    def restore(self) -> None:
        for text, limit in self._limits.items():
            if text.get_text() in limit.wordings:
                text.set_text(limit.wordings[0])
        while self._shrunk:
            text, before, after = self._shrunk.pop()
            if text.get_fontsize() == after:
                text.set_fontsize(before)

    def fit(self, frame: BboxBase, renderer: RendererBase) -> None:
        """Shorten or shrink each text that the user has not since rewritten or removed.

        Texts that share a gid are of one kind, so they shrink together.
        """
        for text, limit in self._limits.items():
            if text.get_text() not in limit.wordings or text.figure is None:
                continue
            side = 1 if text.get_rotation() == 90 else 0
            room = limit.share * abs(frame.size[side])
            for wording in limit.wordings:
                text.set_text(wording)
                if text.get_window_extent(renderer).size[side] <= room:
                    break
            for _ in range(4):  # hinted type does not shrink in proportion
                if (length := text.get_window_extent(renderer).size[side]) > room:
                    self.shrink(self._alike(text), 0.98 * room / length)


class FittedLines(Artist):
    """An invisible artist that keeps some lines of text within the width of their figure."""

    zorder = -100

    def __init__(self, lines: Iterable[Text]) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._fitting = Fitting()
        for line in lines:
            self._fitting.keep_within(line, 0.96)

    def draw(self, renderer: RendererBase) -> None:
        assert self.figure is not None
        self._fitting.restore()
        self._fitting.fit(self.figure.bbox, renderer)


def walk(corners: Array, stride: float) -> Array:
    """Return points a stride apart along the path through `corners`."""
    travelled = np.r_[0, np.hypot(*np.diff(corners, axis=0).T).cumsum()]
    steps = np.r_[np.arange(0, travelled[-1], stride), travelled[-1]]
    return np.column_stack([np.interp(steps, travelled, side) for side in corners.T])


def _pixels(artist: Artist, path: Path) -> Array:
    """Return the corners of an artist's path, less any that are undefined."""
    pixels = artist.get_transform().transform(np.asarray(path.vertices))
    return pixels[np.isfinite(pixels).all(axis=1)].clip(-1e4, 3e4)


def _lines_of(ax: Axes) -> list[Line2D]:
    """Return the visible lines, and the hidden marks too, which may have room this time."""
    return [line for line in ax.lines if line.get_visible() or line.get_gid() == "mark"]


class Room:
    """The parts of an Axes that are taken: lines as a grid of cells, dots and text as boxes."""

    def __init__(self, ax: Axes, texts: Iterable[Text], renderer: RendererBase) -> None:
        self.point = np.asarray(renderer.points_to_pixels(1)).item()
        self.bounds, self.cell = ax.bbox.frozen(), _CELL * self.point
        self.corners = self.bounds.get_points()
        self.lines = np.zeros((np.abs(self.bounds.size) // self.cell).astype(int) + 1)
        self.boxes = np.empty((0, 2, 2))
        for line in _lines_of(ax):
            corners = _pixels(line, line.get_path())
            if line.get_linestyle() == "None":
                self._take_dots(corners, line.get_markersize())
            else:
                self.take_path(corners, 0.2 if line.get_gid() in _GUIDES else 1)
        for dots in ax.collections:
            if isinstance(dots, PathCollection) and dots.get_visible():
                self._take_dots(*_scattered(dots))
        for text in texts:
            self.take_box(text.get_window_extent(renderer))
        for text in ax.texts:
            if isinstance(text, Annotation) and text.get_gid() == "arrow":
                tip, tail = ax.transData.transform([text.xy, text.xyann])
                middle = tip + (tail - tip) / (np.hypot(*(tail - tip)) or 1) * 5 * self.point
                self._take_dots(middle[None], 9)

    def _take_dots(self, middles: Array, size: float) -> None:
        if len(middles) <= _MOST_DOTS:
            radius = size * self.point / 2
            self.boxes = np.r_[self.boxes, np.stack([middles - radius, middles + radius], axis=1)]

    def take_box(self, box: Bbox) -> None:
        self.boxes = np.r_[self.boxes, [box.get_points()]]

    def take_path(self, corners: Array, weight: float) -> None:
        if len(corners):
            cells = self._cells(walk(corners, self.cell / 2))
            is_inside = ((cells >= 0) & (cells < self.lines.shape)).all(axis=1)
            self.lines[tuple(cells[is_inside].T)] += weight

    def _cells(self, pixels: Array) -> Array:
        return ((pixels - self.corners[0]) // self.cell).astype(int)

    def crossings(self, box: Bbox) -> float:
        """Return how much line a box would cover, or infinity if it is cut off or meets another."""
        corners, around = box.get_points(), box.padded(self.point).get_points()
        is_inside = (corners[0] >= self.corners[0]).all() and (corners[1] <= self.corners[1]).all()
        meets = ((self.boxes[:, 0] < around[1]) & (self.boxes[:, 1] > around[0])).all(axis=1).any()
        if meets or not is_inside:
            return np.inf
        (left, bottom), (right, top) = self._cells(around).clip(0)
        return float(self.lines[left : right + 1, bottom : top + 1].sum())


def _scattered(dots: PathCollection) -> tuple[Array, float]:
    """Return the middles of a scatter plot's dots, and the largest diameter in points."""
    middles = dots.get_offset_transform().transform(dots.get_offsets())
    return middles[np.isfinite(middles).all(axis=1)], np.sqrt(dots.get_sizes().max(initial=0))


class Priority(IntEnum):
    """The order in which labels choose their places."""

    CAPTION = 0  # It alone may move far away, on a leader line, and may cover lines.
    MARK = 1
    GUIDE = 2


@dataclass
class Callout:
    """A label for any one of some spots. If it has no room it is hidden, with its `dot`."""

    text: Annotation
    spots: Sequence[Spot]
    priority: Priority
    dot: Line2D | None = None

    @property
    def is_caption(self) -> bool:
        return self.priority is Priority.CAPTION


def arrange(ax: Axes, callouts: Sequence[Callout], room: Room, renderer: RendererBase) -> None:
    """Move each label to a free place."""
    for callout in sorted(callouts, key=lambda each: each.priority):
        shown = _place(callout, ax, room, renderer)
        callout.text.set_visible(shown)
        if callout.dot is not None:
            callout.dot.set_visible(shown)


def _place(callout: Callout, ax: Axes, room: Room, renderer: RendererBase) -> bool:
    """Move a label to the nearest place that covers least, and tell whether it may be shown."""
    text = callout.text
    text.set_visible(True)
    size = np.array(Text.get_window_extent(text, renderer).size)  # without its leader line
    best = (np.inf, 0.0, callout.spots[0], (0.0, 0.0), room.bounds)
    for gap, spot, offset, box in _places(callout, ax, room, size):
        crossings = room.crossings(box)
        if crossings < best[0]:
            best = (crossings, gap, spot, offset, box)
        if not crossings:
            break
    crossings, gap, spot, offset, box = best
    if crossings == np.inf or (crossings and not callout.is_caption):
        return False
    text.xy, text.xyann = spot, offset
    if text.arrow_patch is not None:
        text.arrow_patch.set_visible(gap > _FAR_GAPS[1])
        room.take_path(np.array([ax.transData.transform(spot), (box.p0 + box.p1) / 2]), 1)
    room.take_box(box)
    return True


def _places(
    callout: Callout, ax: Axes, room: Room, size: Array
) -> Iterator[tuple[float, Spot, Spot, Bbox]]:
    """Yield each place for a label, nearest first: its gap, spot, offset in points, and box."""
    for gap, spot in product(_FAR_GAPS if callout.is_caption else _GAPS, callout.spots):
        pixel = ax.transData.transform(spot)
        if not room.bounds.padded(1).contains(*pixel):
            continue
        for direction in np.array(_DIRECTIONS):
            shift = direction * (size / 2 + gap * room.point / np.hypot(*direction))
            # Sliding back inside the Axes finds room beside a spot that is near an edge.
            margin = size / 2 + 1
            middle = (pixel + shift).clip(room.corners[0] + margin, room.corners[1] - margin)
            if callout.is_caption or np.abs(middle - pixel - shift).max() <= gap * room.point:
                box = Bbox([middle - size / 2, middle + size / 2])
                yield gap, spot, tuple((middle - pixel) / room.point), box


class LegendLocator:
    """Puts a legend where it covers no data: inside the Axes if there is room, and else under it.

    Matplotlib's `loc="best"` covers data when no place is clear. An "outside" legend belongs to a
    whole figure and needs constrained layout, which a user's Axes may lack. So this is an Axes
    locator, which matplotlib asks for the Axes' position before it lays out or paints anything.
    """

    def __init__(self, ax: Axes, legend: Legend, *, below: bool) -> None:
        earlier: Setting = ax.get_axes_locator()  # an inset has one
        self.earlier: Setting = earlier.earlier if isinstance(earlier, LegendLocator) else earlier
        self._legend, self._below = legend, below
        self._fitting = Fitting()
        self._ax = ax

    def get_subplotspec(self) -> SubplotSpec | None:
        """Let `tight_layout` find the Axes' place in its grid."""
        return self._ax.get_subplotspec()

    def __call__(self, _ax: object, renderer: RendererBase) -> Bbox:
        ax = self._ax
        whole = self.earlier(ax, renderer) if self.earlier else ax.get_position(original=True)
        legend = self._legend
        if legend is not ax.get_legend() or not legend.get_visible():
            return whole
        ax.apply_aspect(whole)
        self._fitting.restore()
        if not self._below:
            _set_columns(legend, 1)
            if (location := _clear_location(ax, legend, renderer)) is not None:
                legend.set_loc(location)
                return whole
        return self._place_below(ax, renderer)

    def _place_below(self, ax: Axes, renderer: RendererBase) -> Bbox:
        """Put the legend where the label of the x axis was, and return what is left of the Axes."""
        legend, frame = self._legend, ax.bbox.frozen()
        labels = [axis.get_tightbbox(renderer) for axis in (ax.xaxis, ax.yaxis)]
        outer = Bbox.union([frame, *(box for box in labels if box is not None)])
        width, height = _pack(legend, frame.width, renderer)
        for _ in range(_MOST_SHRINKS):
            if width <= outer.width and height <= _MOST_OF_THE_HEIGHT * frame.height:
                break
            self._fitting.shrink([legend.get_title(), *legend.get_texts()], 0.9)
            width, height = _pack(legend, frame.width, renderer)
        lift = min(height + _LEGEND_MARGIN * ax.figure.dpi / 72, 0.8 * frame.height)
        rest = Bbox.from_extents(frame.x0, frame.y0 + lift, frame.x1, frame.y1)
        position = rest.transformed(ax.figure.transSubfigure.inverted())
        ax.apply_aspect(position)
        left = max(outer.x0, min(frame.x0 + (frame.width - width) / 2, frame.x1 - width))
        x, y = ax.transAxes.inverted().transform((left, outer.y0))
        legend.set_loc((x, y))
        return position


def _clear_location(ax: Axes, legend: Legend, renderer: RendererBase) -> Setting:
    """Return the first of matplotlib's locations at which a legend hides no data, if any.

    Where there is no better place, a legend with a background may lie on a line of chance.
    """
    point = ax.figure.dpi / 72
    inner = ax.bbox.padded(-legend.borderaxespad * legend.prop.get_size_in_points() * point)
    extent = legend.get_window_extent(renderer)
    if extent.width > inner.width or extent.height > inner.height:
        return None
    drawn: list[Line2D | Collection] = [*_lines_of(ax)]
    drawn += [each for each in ax.collections if each.get_visible()]
    chance = [each for each in drawn if each.get_gid() == "chance"]
    data = [each for each in drawn if each.get_gid() != "chance"]
    on_chance = None
    for location, anchor in _LOCATIONS.items():
        box = extent.anchored(anchor, inner)
        if any(_touches(box.padded(_LEGEND_MARGIN * point), each, point) for each in data):
            continue
        if not any(_touches(box, each, point) for each in chance):
            return location
        on_chance = on_chance or location
    return on_chance if legend.get_frame_on() else None


def _touches(box: Bbox, artist: Line2D | Collection, point: float) -> bool:
    """Tell whether a box covers any of a line, a dot or a shaded area."""
    if isinstance(artist, PathCollection):
        middles, size = _scattered(artist)
        return box.padded(size * point / 2).count_contains(middles) > 0
    if isinstance(artist, Line2D) and artist.get_linestyle() == "None":
        middles, size = _pixels(artist, artist.get_path()), artist.get_markersize()
        return box.padded(size * point / 2).count_contains(middles) > 0
    paths = [artist.get_path()] if isinstance(artist, Line2D) else artist.get_paths()
    is_filled = isinstance(artist, PolyCollection)
    return any(Path(_pixels(artist, path)).intersects_bbox(box, is_filled) for path in paths)


def _pack(legend: Legend, width: float, renderer: RendererBase) -> Array:
    """Set a legend in as few lines as a width allows, and return its size."""
    n_entries = len(legend.get_texts())
    n_columns = 1
    while n_columns < n_entries:
        _set_columns(legend, n_columns + 1)
        if legend.get_window_extent(renderer).width > width:
            break
        n_columns += 1
    n_lines = math.ceil(n_entries / n_columns)
    _set_columns(legend, math.ceil(n_entries / n_lines))
    return np.array(legend.get_window_extent(renderer).size)


def _set_columns(legend: Legend, number: int) -> None:
    """Move a legend's entries into columns, since `set_ncols` does nothing once it is built."""
    body: Setting = legend.get_children()[0].get_children()[-1]
    columns = body.get_children()
    entries, gap = [each for column in columns for each in column.get_children()], columns[0].sep
    columns[:] = [
        VPacker(0, gap, children=[entries[each] for each in share])
        for share in np.array_split(range(len(entries)), number)
    ]
