"""The three curves and the confusion matrix in one figure."""

from typing import Any

from matplotlib.figure import Figure

from thresholds.core.text import percent
from thresholds.plotting.by_threshold import draw_tradeoff
from thresholds.plotting.curves import draw_pr, draw_roc
from thresholds.plotting.drawing import style
from thresholds.plotting.drawing.figures import new_figure
from thresholds.plotting.drawing.layer import Layer
from thresholds.plotting.drawing.numbers import written
from thresholds.plotting.matrix import draw_confusion

SIZE = (11, 8.6)


def draw_overview(layer: Layer, name: str | None, remark: str, log_fpr: bool) -> Figure:
    """`remark` says how the point was chosen."""
    point, curve = layer.point, layer.curve
    assert point is not None
    figure = new_figure(SIZE)
    figure.set_layout_engine("constrained", rect=(0.01, 0.01, 0.98, 0.9), hspace=0.05, wspace=0.05)
    pr, roc, tradeoff, matrix = figure.subplots(2, 2).flat
    panels = (
        draw_pr(pr, layer),
        draw_roc(roc, layer, log_fpr),
        draw_tradeoff(tradeoff, layer),
        draw_confusion(matrix, layer),
    )
    for panel in panels:
        panel.set_subtitle("")
        title = panel.ax.get_title("left")
        panel.ax.set_title(title, loc="left", fontsize=style.TITLE_SIZE, fontweight="bold", pad=8)
    heading = (
        f"Flag when {name or style.score_name(curve)} {style.sign(curve)} "
        f"{written(point.short_threshold)}: "
        f"precision {percent(point.precision)}, recall {percent(point.recall)}"
    )
    _write_line(figure, 0.955, heading, 16, fontweight="bold")
    context = f"{style.population(curve)}. {remark}"
    _write_line(figure, 0.925, context, style.TEXT_SIZE + 0.5, color=style.MUTED)
    return figure


def _write_line(figure: Figure, height: float, line: str, size: float, **font: Any) -> None:
    """A line across the top, in smaller type if it would not fit."""
    text = figure.text(0.015, height, line, fontsize=size, **font)
    text.set_fontsize(size * min(1, 0.92 * figure.bbox.width / text.get_window_extent().width))
