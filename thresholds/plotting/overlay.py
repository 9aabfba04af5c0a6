"""Several sweeps on one Axes, and on the four Axes of an overview."""

import textwrap
from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from thresholds.plotting.by_threshold import draw_tradeoff
from thresholds.plotting.curves import draw_pr, draw_roc
from thresholds.plotting.drawing import style
from thresholds.plotting.drawing.figures import new_figure
from thresholds.plotting.drawing.layer import Layer
from thresholds.plotting.drawing.panel import Panel
from thresholds.plotting.overview import SIZE

_MOST_CHANCE_LINES = 3


def overlay_pr(ax: Axes, layers: Sequence[Layer], context: str) -> Axes:
    _overlay(draw_pr, ax, layers, context)
    chance = [line for line in ax.lines if line.get_gid() == "chance"]
    if len(chance) > _MOST_CHANCE_LINES:
        for artist in [*chance, *(t for t in ax.texts if t.get_gid() == "chance-label")]:
            artist.remove()
    elif len(chance) == len(layers) > 1:  # each curve has its own, so the first is not special
        color = next(line for line in ax.lines if line.get_gid() == "curve").get_color()
        chance[0].set(color=color, linewidth=chance[1].get_linewidth())
        next(t for t in ax.texts if t.get_gid() == "chance-label").set_color(color)
    return ax


def overlay_roc(ax: Axes, layers: Sequence[Layer], context: str, log_fpr: bool) -> Axes:
    _overlay(lambda ax, layer: draw_roc(ax, layer, log_fpr), ax, layers, context)
    return ax


def overlay_tradeoff(ax: Axes, layers: Sequence[Layer], context: str) -> Axes:
    """The legend names each curve once, and the label of the axis says which line is which."""
    panel = _overlay(draw_tradeoff, ax, layers, context)
    for line in ax.lines:
        if line.get_gid() == "recall":
            line.set_label("_recall")
        elif line.get_gid() == "limit":  # later curves may have widened the axis
            line.set_xdata(ax.get_xlim())
        elif line.get_gid() == "precision":
            line.set_label(str(line.get_label()).removesuffix(": precision"))
    cuts = [line for line in ax.lines if line.get_gid() == "cut"]
    if len(cuts) > 1 and len({layer.point.threshold for layer in layers if layer.point}) == 1:
        for line in cuts:
            line.set_color(style.ink())
    ax.set_ylabel("Precision (solid) and recall (dashed)", fontsize=style.TEXT_SIZE)
    panel.show_legend()
    return ax


def _overlay(
    draw: Callable[[Axes, Layer], Panel], ax: Axes, layers: Sequence[Layer], context: str
) -> Panel:
    panel = [draw(ax, layer) for layer in layers][-1]
    panel.set_subtitle(context)
    return panel


def overlay_overview(
    layers: Sequence[Layer],
    last: Callable[[Axes], object],
    heading: str,
    context: str,
    log_fpr: bool,
) -> Figure:
    """The three curves, and whatever `last` draws."""
    figure = new_figure(SIZE)
    figure.set_layout_engine("constrained", rect=(0.01, 0.01, 0.98, 0.9), hspace=0.05, wspace=0.05)
    pr, roc, tradeoff, fourth = figure.subplots(2, 2).flat
    overlay_pr(pr, layers, "")
    overlay_roc(roc, layers, "", log_fpr)
    overlay_tradeoff(tradeoff, layers, "")
    for ax in (pr, roc):
        ax.set_title(ax.get_title("left"), loc="left", size=style.TITLE_SIZE, weight="bold", pad=8)
    last(fourth)
    size = max(11, min(16, 1200 / len(heading)))
    heading = textwrap.fill(heading, 110, max_lines=2, placeholder=" ...")
    figure.text(0.015, 0.955, heading, fontsize=size, fontweight="bold")
    figure.text(0.015, 0.925, context, fontsize=style.TEXT_SIZE + 0.5, color=style.MUTED)
    return figure
