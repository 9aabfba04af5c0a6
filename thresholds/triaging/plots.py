"""The picture of a review zone: both classes on the score axis, cut into three."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import count, percent, plural
from thresholds.decide.context import Context
from thresholds.decide.point import OperatingPoint
from thresholds.plotting import style
from thresholds.plotting.by_threshold import class_pens, each_row, histogram_bins, in_bins, outline
from thresholds.plotting.layer import Layer
from thresholds.plotting.outcomes import stacked
from thresholds.plotting.panel import Panel
from thresholds.plotting.score_axis import ScoreAxis
from thresholds.plotting.style import Pen
from thresholds.triaging.ends import parts, review_share

_SIZE = (7.2, 4.6)
# Each class has a height of 1. A funnel joins each zone, however narrow, to its caption above.
_BOTTOM, _ZONES_TOP, _CAPTIONS_BOTTOM, _TOP = -1.1, 1.1, 1.4, 2.25
_DOT = 10  # in points


def draw_zone(
    ax: Axes | None, context: Context, strict: OperatingPoint, loose: OperatingPoint
) -> Axes:
    ax = style.axes_or_new(ax, _SIZE)
    share = review_share(strict, loose)
    title = f"Review {percent(share)} of rows" if share else "One threshold, and no review"
    panel = Panel.of(ax, "review zone", title, "", "")
    if panel.n_layers:
        raise InputError("Two review zones cannot share an Axes. Pass another, or clear this one.")
    layer = Layer.of(context)
    panel.begin(layer)
    axis = ScoreAxis.on(panel, layer, style.score_name(context, unnamed="Score"))
    pens, rows = class_pens(panel, layer), each_row(context)
    if rows is None or not _draw_dots(ax, context, axis, pens, rows):
        _draw_bars(ax, context, axis, pens)
    ax.axhline(0, color=style.MUTED, linewidth=0.8, gid="classes")
    ax.set(ylim=(_BOTTOM, _TOP), yticks=[])
    ax.grid(visible=False)
    cuts = sorted(_cut_position(context, axis, point) for point in (strict, loose))
    _draw_zones(panel, cuts, strict, loose)
    panel.show_legend(below=True)
    return ax


def _draw_dots(
    ax: Axes, context: Context, axis: ScoreAxis, pens: list[Pen], rows: list[Array]
) -> bool:
    """Draw a dot for each row, unless they would pile up too high."""
    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    size = style.scaled(_DOT)
    step = 1.4 * size * (_TOP - _BOTTOM) / height
    scores = [axis.x(context.thresholds[cuts]) for cuts in rows]
    levels = [stacked(axis.ruler.position(each), 1.1 * size / width) + 0.75 for each in scores]
    if max(each.max(initial=0) for each in levels) * step > 1:
        return False
    for pen, x, level, side in zip(pens, scores, levels, (1, -1), strict=True):
        dots: Pen = {"linestyle": "none", "marker": "o", "markersize": 0.85 * size, "zorder": 3}
        ax.plot(x, side * level * step, **pen | dots)
    ax.set_ylabel("One dot for each row", y=1 / 3)
    return True


def _draw_bars(ax: Axes, context: Context, axis: ScoreAxis, pens: list[Pen]) -> None:
    """Draw each class on its own scale, so that a rare one can be seen."""
    edges, ends = histogram_bins(context, axis)
    for pen, totals, side in zip(pens, (context.tp, context.fp), (1, -1), strict=True):
        sizes = in_bins(totals, ends)
        x, y = outline(axis, edges, side * sizes / (sizes.max() or 1))
        ax.plot(x, y, **pen)
        ax.fill_between(x, y, color=pen["color"], alpha=0.45, linewidth=0)
    ax.set_ylabel("Each class on its own scale", y=1 / 3)


def _cut_position(context: Context, axis: ScoreAxis, point: OperatingPoint) -> float:
    """Place a cut between the scores on each side of it, as a share of the axis.

    It stays near its threshold, but off the dot of a row that is at it.
    """
    cut, (first, last) = context.cut_at(point.threshold), axis.ruler.span
    if np.isinf(point.threshold):
        return float(point.threshold > 0)
    if cut == len(context) - 1:
        return float(context.lower_is_positive)
    sides = axis.ruler.position(axis.x(context.thresholds[cut : cut + 2]))
    own, other = (sides - first) / (last - first)
    return float(own + np.clip((other - own) / 2, -0.02, 0.02))


def _draw_zones(
    panel: Panel, cuts: list[float], strict: OperatingPoint, loose: OperatingPoint
) -> None:
    ax, is_lower = panel.ax, strict.lower_is_positive
    edges = [0, *cuts, 1]
    shades = [(style.MUTED, 0.04), (style.PALETTE[4], 0.2), (style.MUTED, 0.16)]
    zones = list(zip(_captions(strict, loose), shades, strict=True))
    across = ax.get_yaxis_transform()
    for place, (lines, (color, alpha)) in enumerate(zones[::-1] if is_lower else zones):
        heights = [_BOTTOM, _ZONES_TOP, _CAPTIONS_BOTTOM, _TOP]
        left = [edges[place]] * 2 + [place / 3] * 2
        right = [edges[place + 1]] * 2 + [(place + 1) / 3] * 2
        corners = np.column_stack([left + right[::-1], heights + heights[::-1]])
        look: Pen = {"facecolor": color, "alpha": alpha, "linewidth": 0, "zorder": 0.9}
        ax.add_artist(Polygon(corners, transform=across, gid="zone", **look))
        for number, line in enumerate(lines):
            spot, offset = ((place + 0.5) / 3, _TOP), (0, style.scaled(-17 - 15 * number))
            font: Pen = {"size": style.scaled(style.SMALL_SIZE + 1), "ha": "center"}
            weight = "normal" if number else "bold"
            panel.write(line, spot, offset, 0.32, gid="caption", fontweight=weight, **font)
    for cut in cuts:
        if 0 < cut < 1:
            look = {"color": style.ink(), "linewidth": 1.1, "transform": across, "gid": "cut"}
            ax.plot([cut, cut], [_BOTTOM, _ZONES_TOP], scalex=False, scaley=False, **look)


def _captions(strict: OperatingPoint, loose: OperatingPoint) -> list[list[str]]:
    """Write the lines above the cleared rows, the reviewed rows and the flagged rows."""
    flagged, reviewed, cleared = parts(strict, loose).values()

    def size(rows: float) -> str:
        return f"{plural(rows, 'row')} ({percent(rows / strict.n_samples)})"

    flag_sign, clear_sign = "≤>" if strict.lower_is_positive else "≥<"
    flag, clear = ["Flag nothing"], ["Clear nothing"]
    if np.isfinite(strict.threshold):
        rule = f"Flag {flag_sign} {style.written(strict.short_threshold)}"
        flag = [rule, size(flagged.rows), plural(flagged.mistakes, "false alarm")]
    if np.isfinite(loose.threshold):
        rule = f"Clear {clear_sign} {style.written(loose.short_threshold)}"
        clear = [rule, size(cleared.rows), f"{count(cleared.mistakes)} missed"]
    return [clear, ["Review", size(reviewed.rows), plural(reviewed.positives, "positive")], flag]
