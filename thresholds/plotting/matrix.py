"""The confusion matrix at one threshold."""

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from thresholds.core.metrics import ratio
from thresholds.core.text import count, percent
from thresholds.plotting.drawing import style
from thresholds.plotting.drawing.layer import Layer
from thresholds.plotting.drawing.numbers import written
from thresholds.plotting.drawing.panel import Panel

_GUTTER = 0.015


def draw_confusion(ax: Axes, layer: Layer) -> Panel:
    point = layer.point
    assert point is not None
    title = f"Outcomes at threshold {written(point.short_threshold)}"
    ax.clear()  # two matrices cannot share an Axes
    panel = Panel.on(ax, "confusion", layer, title, "", "")
    if layer.label is not None:
        panel.set_subtitle(f"{layer.label}: {style.population(layer.curve)}")
    right = layer.color or style.BLUE
    cells = [
        (0, 0, "caught", point.tp, right),
        (1, 0, "missed", point.fn, style.ORANGE),
        (0, 1, "false alarms", point.fp, style.ORANGE),
        (1, 1, "rightly left alone", point.tn, right),
    ]
    for column, row, name, size, color in cells:
        whole, noun = ((point.n_positives, "positives"), (point.n_negatives, "negatives"))[row]
        # Shading by share of the class keeps a rare class from fading out.
        share = float(ratio(size, whole)) if whole else 0.0
        fill, side = to_rgba(color, 0.07 + 0.33 * share), 1 - 2 * _GUTTER
        ax.add_patch(Rectangle((column + _GUTTER, row + _GUTTER), side, side, fc=fill, lw=0))
        x, detail = column + 0.5, f"{percent(share)} of {noun}" if whole else f"no {noun}"
        ax.text(x, row + 0.44, count(size), ha="center", fontsize=18, fontweight="bold")
        ax.text(x, row + 0.51, name, ha="center", va="top", fontsize=style.TEXT_SIZE + 0.5)
        ax.text(x, row + 0.68, detail, ha="center", va="top", fontsize=style.SMALL_SIZE, alpha=0.8)
    ax.set(xlim=(0, 2), ylim=(2, 0))
    ax.set_xticks([0.5, 1.5], ["Flagged", "Not flagged"])
    ax.set_yticks([0.5, 1.5], ["Positive", "Negative"], rotation=90, va="center")
    ax.tick_params(labelsize=style.TEXT_SIZE, labelcolor=style.ink())
    ax.grid(visible=False)
    return panel
