"""Which parts of an Axes are taken, at the size at which it is being drawn."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import Collection, PathCollection, PolyCollection
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.offsetbox import VPacker
from matplotlib.patches import Rectangle
from matplotlib.path import Path
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox, BboxBase

from thresholds.core.tally import Array
from thresholds.plotting.style import Setting

# Keep our text within a small Axes: by a shorter wording if there is one, then by smaller type.


@dataclass(frozen=True)
class _Limit:
    share: float  # of the side of the Axes that the text runs along
    wordings: tuple[str, ...]


class Fitting:
    """Each drawing starts afresh, so text grows back with its figure."""

    def __init__(self) -> None:
        self._limits: dict[Text, _Limit] = {}
        self._shrunk: list[tuple[Text, float, float]] = []

    def keep_within(self, text: Text, share: float, shorter: str | None = None) -> None:
        wordings = text.get_text(), *filter(None, [shorter])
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
        """Text that the user has since rewritten or removed is left alone.

        Texts that share a gid are of one kind, so they shrink together.
        """
        for text, limit in self._limits.items():
            if text.get_text() not in limit.wordings or text.figure is None:
                continue
            side = int(text.get_rotation() == 90)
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


_CELL = 1.5  # in points
_MOST_DOTS = 1000
_GUIDES = ("chance", "limit", "interval", "each")  # better to write on these than on a curve


def walk(corners: Array, stride: float) -> Array:
    """Points a stride apart along the path through `corners`."""
    travelled = np.r_[0, np.hypot(*np.diff(corners, axis=0).T).cumsum()]
    steps = np.r_[np.arange(0, travelled[-1], stride), travelled[-1]]
    return np.column_stack([np.interp(steps, travelled, side) for side in corners.T])


def _finite(pixels: Array) -> Array:
    return pixels[np.isfinite(pixels).all(axis=1)].clip(-1e4, 3e4)


class Room:
    """Lines are kept as a grid of cells, dots and text as boxes, and shaded areas as outlines."""

    def __init__(self, ax: Axes, texts: Iterable[Text], renderer: RendererBase) -> None:
        self.point = np.asarray(renderer.points_to_pixels(1)).item()
        self.bounds, self.cell = ax.bbox.frozen(), _CELL * self.point
        self.corners = self.bounds.get_points()
        self.lines = np.zeros((np.abs(self.bounds.size) // self.cell).astype(int) + 1)
        self.data = np.zeros(self.lines.shape, bool)  # all but the lines of chance
        self.boxes = np.empty((0, 2, 2))
        self.areas: list[Path] = []
        for line in ax.lines:
            if line.get_visible() or line.get_gid() == "mark":  # a mark may have room this time
                self._take_line(line)
        for collection in ax.collections:
            if collection.get_visible():
                self._take_collection(collection)
        for text in texts:
            self.take_box(text.get_window_extent(renderer))
        for text in ax.texts:
            if isinstance(text, Annotation) and text.get_gid() == "arrow":
                tip, tail = ax.transData.transform([text.xy, text.xyann])
                middle = tip + (tail - tip) / (np.hypot(*(tail - tip)) or 1) * 5 * self.point
                self._take_dots(middle[None], 9)

    def _take_line(self, line: Line2D) -> None:
        corners = _finite(line.get_transform().transform(np.asarray(line.get_path().vertices)))
        if line.get_linestyle() == "None":
            self._take_dots(corners, line.get_markersize())
        else:
            weight = 0.2 if line.get_gid() in _GUIDES else 1
            self.take_path(corners, weight, is_data=line.get_gid() != "chance")

    def _take_collection(self, collection: Collection) -> None:
        if isinstance(collection, PathCollection):
            spots = collection.get_offset_transform().transform(collection.get_offsets())
            self._take_dots(_finite(spots), np.sqrt(collection.get_sizes().max(initial=0)))
            return
        for path in collection.get_paths():
            corners = _finite(collection.get_transform().transform(np.asarray(path.vertices)))
            self.take_path(corners, 0, is_data=True)
            if isinstance(collection, PolyCollection) and len(corners):
                self.areas.append(Path(corners))

    def _take_dots(self, middles: Array, size: float) -> None:
        self.data[self._inside(middles)] = True
        if len(middles) <= _MOST_DOTS:
            radius = size * self.point / 2
            self.boxes = np.r_[self.boxes, np.stack([middles - radius, middles + radius], axis=1)]

    def take_box(self, box: Bbox) -> None:
        self.boxes = np.r_[self.boxes, [box.get_points()]]

    def take_path(self, corners: Array, weight: float, *, is_data: bool = False) -> None:
        if len(corners):
            cells = self._inside(walk(corners, self.cell / 2))
            self.lines[cells] += weight
            self.data[cells] |= is_data

    def _cells(self, pixels: Array) -> Array:
        return ((pixels - self.corners[0]) // self.cell).astype(int)

    def _inside(self, pixels: Array) -> tuple[Array, ...]:
        cells = self._cells(pixels)
        return tuple(cells[((cells >= 0) & (cells < self.lines.shape)).all(axis=1)].T)

    def _around(self, box: Bbox) -> Array:
        return box.get_points() + self.point * np.array([[-1], [1]])

    def _under(self, box: Bbox) -> tuple[slice, slice]:
        (left, bottom), (right, top) = self._cells(self._around(box)).clip(0)
        return slice(left, right + 1), slice(bottom, top + 1)

    def crossings(self, box: Bbox) -> float:
        """How much line a box would cover; infinite if it is cut off or meets another box."""
        corners, around = box.get_points(), self._around(box)
        inside = (corners[0] >= self.corners[0]).all() and (corners[1] <= self.corners[1]).all()
        meets = ((self.boxes[:, 0] < around[1]) & (self.boxes[:, 1] > around[0])).all(1).any()
        return np.inf if meets or not inside else float(self.lines[self._under(box)].sum())

    def hides_data(self, box: Bbox) -> bool:
        """Whether a box would cover any of a curve, a requirement, a band or a bar."""
        return bool(self.data[self._under(box)].any()) or any(
            area.contains_point((box.x0, box.y0)) for area in self.areas
        )


# Place labels where they touch no line, no other label and no edge.
#
# This runs each time a figure is drawn, so it holds at any size, layout and zoom.

Spot = tuple[float, float]

_GAPS = (5.5, 8, 11)  # in points
_FAR_GAPS = (8, 12, 20, 32, 48, 70, 100)
_DIRECTIONS = ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1))


@dataclass
class Callout:
    """A label for any one of some spots. If it has no room it is hidden, with its `dot`."""

    text: Annotation
    spots: Sequence[Spot]
    rank: int  # lower ranks choose first; rank 0 may move far away and cover lines
    dot: Line2D | None = None


def arrange(ax: Axes, callouts: Sequence[Callout], room: Room, renderer: RendererBase) -> None:
    """Move each label to a free place."""
    for callout in sorted(callouts, key=lambda each: each.rank):
        shown = _place(callout, ax, room, renderer)
        for artist in filter(None, (callout.text, callout.dot)):
            artist.set_visible(shown)


def _place(callout: Callout, ax: Axes, room: Room, renderer: RendererBase) -> bool:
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
    if crossings == np.inf or (crossings and callout.rank):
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
    """Each place for a label, nearest first: its gap, spot, offset in points, and box."""
    for gap, spot in product(_GAPS if callout.rank else _FAR_GAPS, callout.spots):
        pixel = ax.transData.transform(spot)
        if not room.bounds.padded(1).contains(*pixel):
            continue
        for direction in np.array(_DIRECTIONS):
            shift = direction * (size / 2 + gap * room.point / np.hypot(*direction))
            # Sliding back inside the Axes finds room beside a spot that is near an edge.
            margin = size / 2 + 1
            middle = (pixel + shift).clip(room.corners[0] + margin, room.corners[1] - margin)
            may_slide = gap * room.point if callout.rank else np.inf
            if np.abs(middle - pixel - shift).max() <= may_slide:
                box = Bbox([middle - size / 2, middle + size / 2])
                yield gap, spot, tuple((middle - pixel) / room.point), box


# Put a legend where it covers no data: inside the Axes if there is room, and else under it.

# As shares of the free width and height: corners first, then edges, then the inside.
_PLACES = sorted(
    product((0, 1, 0.5, 0.25, 0.75), (0, 1, *np.linspace(0.05, 0.95, 19))),
    key=lambda place: sum(0 < share < 1 for share in place),
)
_MARGIN = 4  # in points: room for the labels along a curve, given up if nothing else fits
_MOST_OF_THE_HEIGHT = 0.55


def place_inside(ax: Axes, legend: Legend, room: Room, renderer: RendererBase) -> bool:
    """False if there is no room. Only a legend with a background may lie on a line of chance."""
    _set_columns(legend, 1)
    size = np.array(legend.get_window_extent(renderer).size)
    best, fewest = None, np.inf if legend.get_frame_on() else 1e-9
    for margin, place in product(room.point * np.array([_MARGIN, 1]), np.array(_PLACES)):
        first, last = room.corners[0] + margin, room.corners[1] - margin - size
        corner = first + place * (last - first)
        box = Bbox([corner, corner + size]).padded(margin - room.point)
        if (crossings := room.crossings(box)) < fewest and not room.hides_data(box):
            best, fewest = corner, crossings
        if not fewest:
            break
    if best is not None:
        _move(ax, legend, best)
    return best is not None


def place_below(ax: Axes, legend: Legend, fitting: Fitting, renderer: RendererBase) -> None:
    """The Axes gives up the height, for this drawing only, so any layout has room for it."""
    point, frame = np.asarray(renderer.points_to_pixels(1)).item(), ax.bbox.frozen()
    labels = (axis.get_tightbbox(renderer) for axis in (ax.xaxis, ax.yaxis))
    outer = Bbox.union([frame, *filter(None, labels)])
    size = _pack(legend, frame.width, renderer)
    excess = max(size[0] / outer.width, size[1] / (_MOST_OF_THE_HEIGHT * frame.height))
    if excess > 1:
        # The handles and gaps stay as they are, so the text must give up more than its share.
        fitting.shrink([legend.get_title(), *legend.get_texts()], excess**-1.3)
        size = _pack(legend, frame.width, renderer)
    lift = min(size[1] + _MARGIN * point, 0.8 * frame.height)
    # The background of the Axes has been painted already, at its full height.
    figure: Setting = ax.figure
    Rectangle(tuple(frame.p0), *frame.size, fc=figure.get_facecolor(), lw=0).draw(renderer)
    smaller = Bbox.from_extents(frame.x0, frame.y0 + lift, frame.x1, frame.y1)
    # Through the class, since saving with bbox_inches="tight" turns off the Axes' own method.
    Axes.apply_aspect(ax, smaller.transformed(figure.transSubfigure.inverted()))
    if ax.axison and ax.get_frame_on():
        ax.patch.draw(renderer)
    left = max(outer.x0, min(frame.x0 + (frame.width - size[0]) / 2, frame.x1 - size[0]))
    _move(ax, legend, np.array([left, outer.y0]))


def _pack(legend: Legend, width: float, renderer: RendererBase) -> Array:
    """Set a legend in as few lines as a width allows. Returns its size."""
    n_entries = len(legend.get_texts())
    for n_lines in range(1, n_entries + 1):
        _set_columns(legend, -(-n_entries // n_lines))
        if (box := legend.get_window_extent(renderer)).width <= width:
            break
    return np.array(box.size)


def _set_columns(legend: Legend, number: int) -> None:
    """`Legend.set_ncols` has no effect once the legend is built, so move its boxes."""
    body: Setting = legend.get_children()[0].get_children()[-1]
    columns = body.get_children()
    entries, gap = [each for column in columns for each in column.get_children()], columns[0].sep
    columns[:] = [
        VPacker(0, gap, children=[entries[each] for each in share])
        for share in np.array_split(range(len(entries)), number)
    ]


def _move(ax: Axes, legend: Legend, corner: Array) -> None:
    x, y = (corner - ax.bbox.p0) / ax.bbox.size
    legend.set_loc((x, y))
