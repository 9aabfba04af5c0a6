"""The four outcomes of a threshold: as a matrix, and as regions of the classes' scores."""

import re
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import count, percent
from thresholds.decide.context import Context
from thresholds.decide.point import OperatingPoint
from thresholds.plotting import style
from thresholds.plotting.by_threshold import class_pens, each_row, histogram_bins, in_bins, outline
from thresholds.plotting.layer import Layer
from thresholds.plotting.panel import Panel
from thresholds.plotting.score_axis import ScoreAxis
from thresholds.plotting.style import Pen

MOST_STRIPS = 10
# For the positives and then the negatives: the flagged, and the rest.
_CELLS = (("tp", "fn"), ("fp", "tn"))
_NAMES = {
    "tp": "caught (TP)",
    "fn": "missed (FN)",
    "fp": "false alarms (FP)",
    "tn": "rightly left alone (TN)",
}
_GUTTER = 0.015
_DOT, _LINE = 9, 17  # in points, before they are scaled: a row's dot, and a line of text
_SMALLEST_DOT = 4


def draw_confusion(ax: Axes, layer: Layer) -> Panel:
    (point,) = layer.points
    title = f"Outcomes at threshold {style.written(point.short_threshold)}"
    ax.clear()  # two matrices cannot share an Axes
    panel = Panel.on(ax, "confusion", layer, title, "", "")
    if layer.label is not None:
        panel.heading.say(f"{layer.label}: {style.population(layer.context, panel.terms)}")
    right, wrong = style.two_colors()
    wholes = (point.n_positives, "positives"), (point.n_negatives, "negatives")
    for row, (whole, noun) in enumerate(wholes):
        for column, cell in enumerate(_CELLS[row]):
            # Shading by share of the class keeps a rare class from fading out.
            size = getattr(point, cell)
            share, side = size / whole if whole else 0.0, 1 - 2 * _GUTTER
            color = layer.pen.get("color", right) if row == column else wrong
            fill = to_rgba(color, 0.07 + 0.33 * share)
            ax.add_patch(Rectangle((column + _GUTTER, row + _GUTTER), side, side, fc=fill, lw=0))
            detail = f"{percent(share)} of {noun}" if whole else f"no {noun}"
            lines: list[tuple[str, float, float, Pen]] = [
                (count(size), 7, 18, {"gid": "count", "fontweight": "bold"}),
                (_NAMES[cell], -9, style.TEXT_SIZE + 0.5, {"gid": "outcome"}),
                (detail, -24, style.SMALL_SIZE, {"gid": "share", "alpha": 0.8}),
            ]
            for text, lift, points, font in lines:
                spot, offset = ((column + 0.5) / 2, row + 0.5), (0, style.scaled(lift))
                panel.write(
                    panel.worded(text),
                    spot,
                    offset,
                    0.45,
                    ha="center",
                    size=style.scaled(points),
                    **font,
                )
    ax.set(xlim=(0, 2), ylim=(2, 0))
    ax.set_xticks([0.5, 1.5], [panel.worded("Flagged"), panel.worded("Not flagged")])
    classes = [panel.worded("Positive"), panel.worded("Negative")]
    if panel.terms == "clinical":  # where those words are for the result of the test
        classes = ["Cases", "Controls"]
    ax.set_yticks([0.5, 1.5], classes, rotation=90, va="center")
    ax.tick_params(**style.unless_styled(labelsize=style.TEXT_SIZE, labelcolor=style.ink()))
    ax.grid(visible=False)
    return panel


def counts_size(layer: Layer) -> tuple[float, float]:
    """Return the size of a figure with room for a strip for each point."""
    inches = 1.5 * len(layer.points) + 1.6
    return style.SINGLE_SIZE[0], inches if each_row(layer.context) else max(1.15 * inches, 4.8)


@dataclass(frozen=True)
class _Strips:
    """One strip under another, each with positives above its line and negatives below.

    Heights are in the units of the y axis: `up` and `down` for the rows, `line` for a line of text.
    """

    up: float
    down: float
    line: float

    def base(self, number: int) -> float:
        return -number * (self.up + self.down + 3.4 * self.line)

    def edges(self, number: int) -> tuple[float, float]:
        return self.base(number) - self.down - self.line, self.base(number) + self.up + self.line


def draw_counts(ax: Axes, layer: Layer) -> Panel:
    """Draw a strip for each point, divided in four by its cut and by the classes."""
    context, n_strips = layer.context, len(layer.points)
    panel = Panel.of(ax, "counts", "Outcomes by score", "", "", layer.terms)
    if panel.n_layers:
        raise InputError(
            "Two plots of counts cannot share an Axes. Pass another, or clear this one."
        )
    panel.begin(layer)
    axis = ScoreAxis.on(panel, layer, style.score_name(context, unnamed="Score"))
    pens = class_pens(panel, layer)
    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    line = min(style.scaled(_LINE), height / n_strips / 5.5)
    room = height / n_strips - 3.4 * line  # in points, for the rows of one strip
    strips = _draw_dots(ax, layer, axis, pens, width, room, line)
    if strips is None:
        strips = _draw_bars(panel, layer, axis, pens, room, line)
    for number, point in enumerate(layer.points):
        _name_regions(panel, axis, point, pens, strips, number, line)
    ax.set_ylim(strips.edges(n_strips - 1)[0], strips.edges(0)[1] + 1.1 * strips.line)
    ax.grid(visible=False)
    panel.show_legend(below=True)
    return panel


def _draw_dots(
    ax: Axes, layer: Layer, axis: ScoreAxis, pens: list[Pen], width: float, room: float, line: float
) -> _Strips | None:
    """Draw a dot at each row's score, filled if it is flagged. Return None if they do not fit."""
    context, rows = layer.context, each_row(layer.context)
    if rows is None:
        return None
    scores = [axis.x(context.thresholds[cuts]) for cuts in rows]
    for size in style.scaled(1) * np.arange(_DOT, _SMALLEST_DOT - 1, -1):
        gap = size * np.ptp(axis.ruler.span) / width
        levels = [stacked(axis.ruler.position(each), gap) + 0.75 for each in scores]
        up, down = (each.max(initial=0.75) + 0.75 for each in levels)
        if (up + down) * size * 1.05 <= room:
            break
    else:
        return None
    step = min(room / (up + down), 1.25 * size)  # in points, from one level to the next
    spare = (room / step - up - down) / 2
    strips = _Strips(up + spare, down + spare, line / step)
    for number, point in enumerate(layer.points):
        last = context.cut_at(point.threshold)
        for pen, cuts, x, level, side, cells in zip(
            pens, rows, scores, levels, (1, -1), _CELLS, strict=True
        ):
            y, fills = strips.base(number) + side * level, (pen["color"], ax.get_facecolor())
            for cell, kept, fill in zip(cells, (cuts <= last, cuts > last), fills, strict=True):
                dots: Pen = {"marker": "o", "markersize": 0.85 * size, "markerfacecolor": fill}
                dots.update(pen, linestyle="none", gid=cell, zorder=3)
                if number > 0 or cell != cells[0]:
                    del dots["label"]
                ax.plot(x[kept], y[kept], **dots)
    ax.set_yticks([])
    ax.set_ylabel("One dot for each row")
    return strips


def stacked(positions: Array, gap: float) -> Array:
    """Find, for each of some positions in order, the lowest level at which it touches no other."""
    levels, lasts = np.zeros(len(positions)), np.full(len(positions), np.inf)
    for index, position in enumerate(positions):
        levels[index] = level = np.argmax(np.abs(lasts - position) >= gap)
        lasts[level] = position
    return levels


def _draw_bars(
    panel: Panel, layer: Layer, axis: ScoreAxis, pens: list[Pen], room: float, line: float
) -> _Strips:
    """Draw both classes on one scale, darker where they are flagged."""
    ax, context = panel.ax, layer.context
    bins = [_bins_cut_at(context, axis, point) for point in layer.points]
    sizes = [[in_bins(totals, ends) for totals in (context.tp, context.fp)] for _, ends in bins]
    up, down = (float(max(each[side].max() for each in sizes)) for side in (0, 1))
    strips = _Strips(up, down, line * (up + down) / room)
    for number, ((edges, ends), point) in enumerate(zip(bins, layer.points, strict=True)):
        base, last = strips.base(number), context.cut_at(point.threshold)
        flagged = np.maximum(ends[:-1], ends[1:]) <= last + 1
        for pen, heights, side, cells in zip(pens, sizes[number], (1, -1), _CELLS, strict=True):
            x, y = outline(axis, edges, side * heights)
            (edge,) = ax.plot(x, base + y, **pen)
            if number > 0:
                edge.set_label(None)
            for cell, kept, alpha in zip(cells, (flagged, ~flagged), (0.7, 0.15), strict=True):
                x, y = outline(axis, edges, np.where(kept, side * heights, 0))
                ax.fill_between(x, base, base + y, color=pen["color"], alpha=alpha, lw=0, gid=cell)
    data = context.data
    is_rows = data.projection is None and not data.design.is_weighted
    n_ticks = max(2, min(8, int(room / line / 1.3)))
    ticks = MaxNLocator(n_ticks, steps=[1, 2, 5, 10], integer=is_rows).tick_values(-down, up)
    shown = [each for each in np.asarray(ticks) if -down - strips.line <= each <= up + strips.line]
    places = [strips.base(number) + each for number in range(len(bins)) for each in shown]
    ax.set_yticks(places, [count(abs(each)) for each in shown] * len(bins))
    if is_rows:
        noun = "Rows"
    elif data.projection is None:
        noun = "Weight"
    else:
        noun = "Expected items"
    panel.name_axes(y=f"{noun} in each bar")
    return strips


def _bins_cut_at(context: Context, axis: ScoreAxis, point: OperatingPoint) -> tuple[Array, Array]:
    """Make bins with an edge at the threshold, so that no bar holds rows of two outcomes."""
    at = float(axis.ruler.position(axis.x(point.threshold)))
    edges, ends = histogram_bins(context, axis, through=at)
    flagged = context.cut_at(point.threshold) + 1
    # Rows tied at the threshold belong to the flagged side, whichever way a position was rounded.
    is_strict = edges < at if context.lower_is_positive else edges > at
    ends = np.where(is_strict, np.minimum(ends, flagged), np.maximum(ends, flagged))
    ends[np.isclose(edges, at, rtol=0, atol=1e-12)] = flagged
    ends[[0, -1]] = (0, len(context)) if context.lower_is_positive else (len(context), 0)
    return edges, ends


def _name_regions(
    panel: Panel,
    axis: ScoreAxis,
    point: OperatingPoint,
    pens: list[Pen],
    strips: _Strips,
    number: int,
    line: float,
) -> None:
    """Draw the cut of one strip, and write its four counts and its rates."""
    ax, lower = panel.ax, point.lower_is_positive
    (bottom, top), (left, right) = strips.edges(number), ax.get_xlim()
    cut = float(np.clip(axis.x(point.threshold), left, right))
    ax.axhline(strips.base(number), color=style.MUTED, linewidth=0.8, gid="classes")
    ends = bottom + strips.line, top - strips.line  # clear of the regions' names
    ax.plot([cut, cut], ends, color=style.ink(), linewidth=1.1, gid="cut")
    flagged_end, other_end = (left, right) if lower else (right, left)
    for end, alpha in ((flagged_end, 0.14), (other_end, 0.03)):
        shade = Rectangle((cut, bottom), end - cut, top - bottom, lw=0, zorder=0.9)
        ax.add_patch(shade).set(facecolor=style.MUTED, alpha=alpha)
    size = line * (style.SMALL_SIZE + 1) / _LINE
    for pen, cells, height in zip(pens, _CELLS, (top, bottom), strict=True):
        middle = height + strips.line * (0.55 if height == bottom else -0.55)
        for cell, is_right in zip(cells, (not lower, lower), strict=True):
            number_of = count(getattr(point, cell))
            name = panel.worded(_NAMES[cell])
            if number_of == "1":
                name = re.sub(r"s\b", "", name)  # each name has one plural at most
            x, shift, align = (1, -4, "right") if is_right else (0, 4, "left")
            font: Pen = {"ha": align, "va": "center", "size": size, "color": pen["color"]}
            share = 0.53 if cell == "tn" else 0.42
            panel.write(f"{number_of} {name}", (x, middle), (shift, 0), share, gid="region", **font)
    precision, recall = style.rates(point, "precision", "recall", terms=panel.terms)
    rule = f"{'≤' if lower else '≥'} {style.written(point.short_threshold)}"
    of_flagged, of_positives = (
        f"({count(point.tp)} of {count(whole)})" for whole in (point.flagged, point.n_positives)
    )
    full = f"{panel.worded('Flag')} {rule}: {precision} {of_flagged}, {recall} {of_positives}"
    shorter = f"{rule}: {precision}, {recall}"
    panel.write(full, (0, top), (1, 0.25 * line), 0.99, shorter, size=size, gid="rule")
