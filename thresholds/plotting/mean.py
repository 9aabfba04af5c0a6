"""The mean of several groups' ROC or PR curves, with their spread."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from matplotlib.axes import Axes

from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import decimal, option
from thresholds.decide.context import Context
from thresholds.decide.contexts import Split
from thresholds.plotting import curves
from thresholds.plotting.drawing import style
from thresholds.plotting.drawing.layer import Layer
from thresholds.plotting.drawing.panel import Panel
from thresholds.plotting.drawing.thinning import RESOLUTION, visible_cuts

_MOST_FAINT = 50
_SPREAD = "± 1 standard deviation"


@dataclass(frozen=True)
class Mean:
    """Curves averaged at each x, so that the mean's area is the mean of theirs.

    `whole` says how to draw the mean. `parts` are the groups that have a curve.
    """

    kind: Literal["pr", "roc"]
    whole: Layer
    parts: Sequence[Layer]
    split: Split
    subtitle: str

    @classmethod
    def of(
        cls,
        kind: Literal["pr", "roc"],
        whole: Layer,
        layers: Sequence[Layer],
        split: Split,
        subtitle: str,
    ) -> Self:
        name = option("mean", True)
        if whole.look.legend == "interval":
            raise InputError(
                f"{name} shows how the {split.kinds} spread, and has no confidence interval: folds "
                f"share their training rows. Leave out {option('legend', 'interval')}, or {name}."
            )
        if whole.look.marks:
            raise InputError(
                f"A mean curve has no thresholds to mark. Leave out {option('marks', True)}."
            )
        needs = ("n_positives", "n_negatives")[: 1 + (kind == "roc")]
        parts = [each for each in layers if all(getattr(each.curve, need) for need in needs)]
        if len(parts) < 2:
            having = " and ".join(need.removeprefix("n_") for need in needs)
            raise InputError(
                f"{name} needs two {split.kinds} with {having}, and the data has {len(parts)}. "
                "Leave it out."
            )
        if len(parts) < len(layers):
            subtitle += f", less {len(layers) - len(parts):,} with no curve"
        return cls(kind, whole, parts, split, subtitle)

    def draw(self, ax: Axes | None, log_fpr: bool = False) -> Axes:
        ax, whole, is_roc = style.axes_or_new(ax), self.whole, self.kind == "roc"
        panel = curves.roc_panel(ax, whole, log_fpr) if is_roc else curves.pr_panel(ax, whole)
        if not is_roc:
            chance = np.mean([each.curve.prevalence for each in self.parts])
            curves.draw_chance_precision(panel, float(chance))
        panel.heading.say(self.subtitle if panel.n_layers == 1 else "")
        corners = [self._corners(each.curve) for each in self.parts]
        x = self._places(corners, log_fpr)
        heights = np.array([self._read(*each, x) for each in corners])
        mean, spread = heights.mean(axis=0), heights.std(axis=0, ddof=1)
        color, steps = panel.pen["color"], "default" if is_roc else "steps-pre"
        for each in heights if len(heights) <= _MOST_FAINT and panel.n_layers == 1 else []:
            faint = ax.plot(x, each, color=color, lw=0.6, alpha=0.3, drawstyle=steps, gid="each")
            panel.while_alone(*faint)
        ax.plot(x, mean, label=self._entry(), gid="curve", **{"drawstyle": steps, **panel.pen})
        low, high = (mean - spread).clip(0), (mean + spread).clip(max=1)
        band = ax.fill_between(
            x, low, high, step=None if is_roc else "pre", color=color, gid="band"
        )
        band.set(alpha=0.2, linewidth=0, label=_SPREAD if panel.is_new(_SPREAD) else None)
        self._draw_points(panel)
        panel.show_legend()
        return ax

    def _corners(self, curve: Context) -> tuple[Array, Array]:
        counts = curve.counts_at(visible_cuts(curve, lambda counts: counts.precision))
        if self.kind == "roc":
            return np.r_[0, counts.fpr], np.r_[0, counts.recall]
        return counts.recall, counts.precision

    def _places(self, corners: list[tuple[Array, Array]], log_fpr: bool) -> Array:
        """Where any curve turns, or a fine grid, as far as all of them reach."""
        x = np.unique(np.concatenate([[0], *(x for x, _ in corners)]))
        end = min(x[-1] for x, _ in corners)  # rows with no score end a curve early
        if len(x) > 4 * RESOLUTION:
            x = np.union1d(np.linspace(0, end, 4 * RESOLUTION), curves.DIAGONAL)
        elif log_fpr:
            x = np.union1d(x, curves.DIAGONAL)
        return np.repeat(x[x <= end], 2 if self.kind == "roc" else 1)

    def _read(self, x: Array, y: Array, at: Array) -> Array:
        """A curve as it is drawn. On ROC each place comes twice: before a rise, and after it."""
        if self.kind == "pr":
            return y[np.searchsorted(x, at)]
        places = at[::2]
        first, after = np.searchsorted(x, places), np.interp(places, x, y)
        return np.column_stack([np.where(x[first] == places, y[first], after), after]).ravel()

    def _entry(self) -> str:
        whole, area = self.whole, "roc_auc" if self.kind == "roc" else "average_precision"
        name = whole.label or f"mean of {self.split.counted(len(self.parts))}"
        if whole.look.legend == "label":
            return name
        areas = np.array([getattr(each.curve, area) for each in self.parts])
        spread = f"{decimal(areas.mean(), 3)} ± {decimal(areas.std(ddof=1), 3)}"
        return replace(whole, label=name).named(f"{curves.AREAS[area][0]} {spread}")

    def _draw_points(self, panel: Panel) -> None:
        """Each group's own point, since a threshold has no one place on the mean."""
        across, up = ("fpr", "recall") if self.kind == "roc" else ("recall", "precision")
        for points in zip(*(each.points for each in self.parts), strict=True):
            thresholds = {each.threshold for each in points}
            name = f"each {self.split.kind} at its own threshold"
            if len(thresholds) == 1:
                name = f"each {self.split.kind} at {style.written(points[0].short_threshold)}"
            x, y = ([getattr(each, rate) for each in points] for rate in (across, up))
            pen: style.Pen = {"ms": style.scaled(5), "mew": 0.5, "mec": panel.ax.get_facecolor()}
            label = name if panel.is_new(name) else None
            color = style.ink() if panel.n_layers == 1 else panel.pen["color"]
            shape = panel.shape_of(name)
            panel.ax.plot(x, y, shape, color=color, label=label, zorder=5, gid="point", **pen)
