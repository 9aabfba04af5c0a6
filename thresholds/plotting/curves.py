"""One rate against another: PR, ROC, DET and gain, and the mean of several PR or ROC curves."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from thresholds.core.cuts import NOTHING
from thresholds.core.metrics import METRICS, Confusion, Counts
from thresholds.core.tally import Array, Numbers
from thresholds.core.text import decimal, percent, stated_percent
from thresholds.decide.bootstrap import Bootstrap
from thresholds.decide.context import Context
from thresholds.decide.contexts import Split
from thresholds.decide.goal import Requirement
from thresholds.decide.point import HANDFUL
from thresholds.plotting import style
from thresholds.plotting.layer import Layer, can_show
from thresholds.plotting.panel import Panel
from thresholds.plotting.placement import Spot, walk
from thresholds.plotting.style import Setting
from thresholds.plotting.terms import CLINICAL_COMPLEMENTS
from thresholds.plotting.thinning import FEW, RESOLUTION, cuts_at_shares, visible_cuts

_RECALL = "Recall (share of positives caught)"
_FPR = "False positive rate (share of negatives flagged)"
_NEAR_ZERO = np.geomspace(1e-9, 0.5, 200)
DIAGONAL = np.unique(np.r_[0, _NEAR_ZERO, 1 - _NEAR_ZERO, 1])  # fine enough for bent axes
_DET_END = 0.98
_TOP_SHARES = (0.0001, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75)
AREAS = {"roc_auc": ("ROC AUC", "AUC"), "average_precision": ("average precision", "AP")}
_KEY = "thresholds, rising along the arrows"
_SPREAD = "± 1 standard deviation"
_MOST_FAINT = 50
# Distances are shares of the Axes' side.
_STRIDE = 0.02
_SPACING = 0.17
_CLEARANCE = 0.05


def _pr_panel(ax: Axes, layer: Layer) -> Panel:
    """Set up a PR plot with its guides, ready for a curve."""
    ylabel = "Precision (share of flagged that are positive)"
    panel = Panel.on(ax, "pr", layer, "Precision against recall", _RECALL, ylabel)
    _rate_axes(panel)
    _draw_limits(panel, layer, "recall", "precision")
    return panel


def _draw_chance_precision(panel: Panel, chance: float) -> None:
    """Draw the precision of flagging at random, which overlaid curves may not share."""
    pen = {} if panel.n_layers == 1 else {"color": panel.pen["color"], "linewidth": 0.6}
    panel.guide(f"chance {percent(chance)}", (0, 1), (chance, chance), **pen)


def draw_pr(ax: Axes, layer: Layer) -> Panel:
    context, panel = layer.context, _pr_panel(ax, layer)
    if not context.n_positives:
        return _undefined(panel, layer, "recall")
    _draw_chance_precision(panel, context.prevalence)
    cuts = visible_cuts(context, lambda counts: counts.precision)
    counts = context.counts_at(cuts)
    # The first step runs level from zero recall: its area is the first term of average precision.
    x, y = np.r_[0, counts.recall], np.r_[counts.precision[0], counts.precision]
    name = _entry(panel, layer, "average_precision")
    ax.plot(x, y, label=name, gid="curve", **{"drawstyle": "steps-pre", **panel.pen})
    _draw_band(panel, layer, "precision", "recall", step="pre")
    return _annotate(panel, layer, cuts, "recall", "precision")


def _roc_panel(ax: Axes, layer: Layer, log_fpr: bool) -> Panel:
    """Set up a ROC plot with its guides, ready for a curve."""
    context = layer.context
    panel = Panel.on(ax, "log roc" if log_fpr else "roc", layer, "ROC curve", _FPR, _RECALL)
    _rate_axes(panel)
    if log_fpr and context.n_negatives:
        _log_fpr_axis(panel, _smallest_share(context.fp))
    _draw_limits(panel, layer, "fpr", "recall")
    if context.n_positives and context.n_negatives:
        panel.guide("chance", DIAGONAL, DIAGONAL)
    return panel


def draw_roc(ax: Axes, layer: Layer, log_fpr: bool = False) -> Panel:
    context, panel = layer.context, _roc_panel(ax, layer, log_fpr)
    if not (context.n_positives and context.n_negatives):
        return _undefined(panel, layer, "fpr" if context.n_positives else "recall")
    cuts = _draw_from_nothing(panel, layer, "fpr", "recall", _entry(panel, layer, "roc_auc"))
    _draw_band(panel, layer, "recall", "fpr")
    return _annotate(panel, layer, cuts, "fpr", "recall")


def draw_det(ax: Axes, layer: Layer) -> Panel:
    context = layer.context
    ylabel = "Miss rate (share of positives missed)"
    panel = Panel.on(ax, "det", layer, "Misses against false alarms (DET)", _FPR, ylabel)
    _rate_axes(panel)
    if not (context.n_positives and context.n_negatives):
        return _undefined(panel, layer, "fpr" if context.n_positives else "fnr")
    if panel.is_new("scales"):
        _probit_axes(ax, min(_smallest_share(context.fp), 1 / context.positive_rows))
    if any(max(point.fpr, point.fnr) > _DET_END for point in layer.points):
        ax.set(xlim=(None, 1 - ax.get_xlim()[0]), ylim=(None, 1 - ax.get_ylim()[0]))
    _draw_limits(panel, layer, "fpr", "fnr")
    panel.guide("chance", DIAGONAL, 1 - DIAGONAL)
    cuts = _draw_from_nothing(panel, layer, "fpr", "fnr", _entry(panel, layer, "roc_auc"))
    return _annotate(panel, layer, cuts, "fpr", "fnr")


def draw_gain(ax: Axes, layer: Layer) -> Panel:
    context = layer.context
    xlabel = "Share of all items flagged, strongest scores first"
    panel = Panel.on(ax, "gain", layer, "Gain and lift", xlabel, _RECALL)
    shows_value = context.data.total_value > 0
    _rate_axes(panel)
    _draw_limits(panel, layer, "flagged_rate", "recall")
    if not context.n_positives:
        return _undefined(panel, layer, "recall")
    panel.guide("chance (lift 1)", (0, 1), (0, 1))
    counts = context.counts_at(visible_cuts(context))
    heights = np.interp(_TOP_SHARES, np.r_[0, counts.flagged_rate], np.r_[0, counts.recall])
    gains = dict(zip(_TOP_SHARES, heights, strict=True))
    detail = f"lift {gains[0.1] / 0.1:.3g} in the top 10%"
    if shows_value:
        detail = f"{panel.worded('positives')}, {detail}"
    _draw_from_nothing(panel, layer, "flagged_rate", "recall", layer.named(detail))
    if shows_value:
        _draw_value_gain(panel, layer)
    if panel.n_layers == 1:
        x, y = (0, context.prevalence, 1), (0, 1, 1)
        ideal = ax.plot(x, y, color=style.MUTED, linewidth=0.6, label="perfect ranking", zorder=1.8)
        panel.while_alone(*ideal)
    last = (0.0, 0.0)
    for share, gain in gains.items():
        is_reached = share <= counts.flagged_rate[-1]  # rows with no score end a curve early
        if panel.wants_marks(layer) and is_reached and math.dist((share, gain), last) > 0.16:
            panel.mark(layer, share, gain, f"lift {gain / share:.3g}")
            last = share, gain
    for point in layer.points:
        details = style.rates(point, "flagged_rate", "recall", terms=panel.terms)
        if shows_value:
            details.append(f"value caught {percent(point.value_recall)}")
        elif point.flagged:
            details.append(f"lift {point.lift:.3g}")
        panel.point(point, point.flagged_rate, point.recall, *details)
    panel.show_legend()
    return panel


def _draw_value_gain(panel: Panel, layer: Layer) -> None:
    """Draw the share of value caught, dashed in the colour of its curve."""
    context = layer.context
    assert context.tally.tp_value is not None
    # One large amount makes a step that cuts spread by rows would slant.
    steps = cuts_at_shares(context.tally.tp_value, np.linspace(0, 1, RESOLUTION))
    cuts = np.union1d(visible_cuts(context), np.r_[steps, steps - 1].clip(0, len(context) - 1))
    counts = context.counts_at(np.r_[NOTHING, cuts])
    pen: style.Pen = {**panel.pen, "linestyle": style.DASHED}
    top = np.interp(0.1, counts.flagged_rate, counts.value_recall)
    name = layer.named(f"value, {percent(top)} in the top 10%")
    panel.ax.plot(counts.flagged_rate, counts.value_recall, label=name, gid="value", **pen)
    panel.name_axes(y=panel.worded("Share of positives, or of their value, caught"))
    for point in layer.points:
        panel.dot(point, point.flagged_rate, point.value_recall)


def _entry(panel: Panel, layer: Layer, area: str) -> str | None:
    """Write a curve's entry in the legend, with as much on its area as was asked for."""
    context, (name, short) = layer.context, AREAS[area]
    value = getattr(context, area)
    if layer.look.legend == "label":
        return layer.label
    if layer.look.legend == "area":
        return layer.named(f"{panel.worded(name)} {decimal(value, 3)}")
    digits, span = 2, "no interval"
    if can_show(context, "interval"):
        resamples = layer.bootstrap or Bootstrap(context, *layer.resampling)
        level = resamples.confidence_level
        low, high = (
            context.roc_auc_interval(level) if area == "roc_auc" else getattr(resamples, area)
        )
        if high - low < 0.05:
            digits = 4 if high - low < 0.005 else 3
        span = f"{decimal(low, digits)} to {decimal(high, digits)}"
        title = style.if_approximate(f"{stated_percent(level)} intervals", context)
        if panel.legend_title is None:
            panel.legend_title = title
        elif title != panel.legend_title:
            span += f"; {style.if_approximate(stated_percent(level), context)}"
    detail = f"{short} {decimal(value, digits)} ({span})"
    return detail if layer.label is None else f"{layer.label}, {detail}"


def _rate_axes(panel: Panel) -> None:
    if panel.n_layers == 1:
        panel.ax.set(xlim=style.RATE_LIMITS, ylim=style.RATE_LIMITS)
        style.show_percents(panel.ax.xaxis, panel.ax.yaxis)


def _smallest_share(totals: Array) -> float:
    return float(totals[np.searchsorted(totals, 0, side="right")] / totals[-1])


def _log_fpr_axis(panel: Panel, smallest: float) -> None:
    """Make the x axis logarithmic down to the smallest rate, then linear so that 0 has a place."""
    ax = panel.ax
    decades = int(np.clip(np.ceil(-np.log10(smallest) - 1e-9), 2, 8))
    if ax.get_xscale() == "symlog":
        decades = max(decades, round(-np.log10(ax.xaxis.get_transform().linthresh)))  # type: ignore[attr-defined]
    ax.set_xscale("symlog", linthresh=10.0**-decades, linscale=0.6)
    ax.set_xlim(-0.15 * 10.0**-decades, 1.25)
    exponents = np.arange(0, decades + 1, 2 if decades > 5 else 1)
    ax.set_xticks([0, *10.0 ** -exponents[::-1]])
    panel.name_axes(x=panel.worded("False positive rate (log scale)"))
    ax.minorticks_off()
    style.show_percents(ax.xaxis)


def _probit(rate: Array, edge: float) -> Array:
    from scipy.special import ndtri

    return ndtri(np.clip(edge + rate * (1 - 2 * edge), edge / 100, 1 - edge / 100))


def _unprobit(deviate: Array, edge: float) -> Array:
    from scipy.special import ndtr

    return (ndtr(deviate) - edge) / (1 - 2 * edge)


def _probit_axes(ax: Axes, smallest: float) -> None:
    """Scale both axes by normal deviates, drawn in a little so that 0% and 100% have a place."""
    edge = float(np.clip(smallest / 3, 1e-6, 1e-3))
    functions = partial(_probit, edge=edge), partial(_unprobit, edge=edge)
    has_room = min(ax.bbox.size) * 72 / ax.figure.dpi > style.scaled(220)
    small = [tick for tick in (1e-4, 1e-3) if tick > 8 * edge and has_room]
    ticks = [0, *small, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95]
    ax.set_xscale("function", functions=functions)
    ax.set_yscale("function", functions=functions)
    ax.set(xticks=ticks, yticks=ticks, xlim=(-0.3 * edge, _DET_END), ylim=(-0.3 * edge, _DET_END))
    style.show_percents(ax.xaxis, ax.yaxis)


def _draw_limits(panel: Panel, layer: Layer, across: str, up: str) -> None:
    """Draw each requirement on either of the two metrics, or on the complement of one."""
    for each in layer.requirements:
        for axis, name in {"x": across, "y": up}.items():
            metric = METRICS[name]
            if each.is_rows_flagged and name == "flagged_rate":
                panel.require(
                    layer, each, str(each), **{axis: each.limit / layer.context.n_samples}
                )
            elif each.is_rate and each.metric.share.of is metric.share.of:
                shown = each
                if each.metric is not metric:
                    shown = Requirement(metric, not each.is_floor, 1 - each.limit)
                named = shown
                if panel.terms == "clinical" and name in CLINICAL_COMPLEMENTS:
                    named = Requirement(METRICS[CLINICAL_COMPLEMENTS[name]], True, 1 - shown.limit)
                words = f"{named.metric.label} {named.bound}"
                panel.require(layer, each, words, **{axis: shown.limit})


def _draw_from_nothing(panel: Panel, layer: Layer, across: str, up: str, name: str | None) -> Array:
    """Draw straight lines from flagging nothing through each threshold, and return the cuts."""
    context, cuts = layer.context, visible_cuts(layer.context)
    tp, fp = np.r_[0, context.tp[cuts]], np.r_[0, context.fp[cuts]]
    if panel.ax.get_xscale() != "linear":
        tp, fp = _subdivided(tp, fp)
    counts = Counts(tp, fp, context.n_positives, context.n_negatives)
    panel.ax.plot(*_spot(counts, across, up), label=name, gid="curve", **panel.pen)
    return cuts


def _subdivided(tp: Array, fp: Array) -> tuple[Array, Array]:
    """Add points along the straight line that tied scores make, so that a bent axis bends it."""
    index = np.arange(len(tp))
    slanted = index[:-1][(np.diff(tp) > tp[-1] / 200) & (np.diff(fp) > 0)]
    near_ends = np.geomspace(1e-6, 0.5, 40)
    between = np.union1d(index, slanted[:, None] + np.r_[near_ends, 1 - near_ends])
    return np.interp(between, index, tp), np.interp(between, index, fp)


def _draw_band(panel: Panel, layer: Layer, metric: str, along: str, **step: Setting) -> None:
    if layer.bootstrap is not None:
        x, low, high = layer.bootstrap.band(metric, along)
        if step:  # the first step, like the curve's, runs from zero
            x, low, high = np.r_[0, x], np.r_[low[0], low], np.r_[high[0], high]
        elif panel.ax.get_xscale() != "linear":
            fine = np.union1d(x, DIAGONAL[x[0] < DIAGONAL])
            x, low, high = fine, np.interp(fine, x, low), np.interp(fine, x, high)
        panel.band(layer, x, low, high, color=panel.pen["color"], **step)


def _undefined(panel: Panel, layer: Layer, metric: str) -> Panel:
    absent = panel.worded("negatives" if layer.context.n_positives else "positives")
    panel.note(f"The data has no {absent},\nso {panel.worded(METRICS[metric].label)} is undefined.")
    if layer.label is not None:
        panel.ax.plot([], [], label=layer.named(f"no {absent}"), **panel.pen)
    panel.show_legend()
    return panel


def _spot(counts: Confusion, across: str, up: str) -> tuple[Numbers, Numbers]:
    return getattr(counts, across), getattr(counts, up)


def _annotate(panel: Panel, layer: Layer, cuts: Array, across: str, up: str) -> Panel:
    """Add the marks, the chosen points and the legend to a curve."""
    spots = [_spot(point, across, up) for point in layer.points]
    if panel.wants_marks(layer):
        avoid = [spot for spot in spots if not np.isnan(spot).any()]
        _mark_thresholds(panel, layer, cuts, across, up, avoid)
    for point, spot in zip(layer.points, spots, strict=True):
        panel.point(point, *spot, *style.rates(point, up, across, terms=panel.terms))
        if np.isnan(spot).any():
            threshold = style.written(point.short_threshold)
            panel.note(panel.worded(f"Threshold {threshold} flags nothing."))
    panel.show_legend()
    return panel


def _mark_thresholds(
    panel: Panel, layer: Layer, cuts: Array, across: str, up: str, avoid: Sequence[Spot]
) -> None:
    """Mark round thresholds where they fall on the curve through `cuts`, clear of `avoid`."""
    context = layer.context
    spots = panel.fractions(*_spot(context.counts_at(cuts), across, up))
    shown = ((spots >= 0) & (spots <= 1)).all(axis=1)
    if len(context) > 100:  # the first few cuts are erratic, and nobody should cut there
        shown &= cuts >= bisect_left(range(len(context)), HANDFUL, key=context.rows_flagged)
    if not shown.any():
        return
    cuts, spots = cuts[shown], spots[shown]
    taken = [panel.fractions(*spot)[0] for spot in avoid]
    for cut, value in _round_thresholds(context, cuts, spots):
        x, y = _spot(context.counts_at(cut), across, up)
        spot = panel.fractions(x, y)[0]
        clearance = _CLEARANCE if len(context) > FEW else _STRIDE / 2
        if all(np.hypot(*(spot - other)) > clearance for other in taken):
            taken.append(spot)
            dot = panel.mark(layer, x, y, style.written(value))
            if panel.n_layers == 1 and panel.is_new(_KEY):
                dot.set_label(_KEY)
    if len(context) > 1:
        start = spots[0] if cuts[0] else None
        _draw_arrows(panel, layer, np.array(taken), start)


def _progress(spots: Array) -> Array:
    """Measure how far along the curve each spot is, in strides that step over its jitter."""
    stations, (last_x, last_y) = [0], spots[0]
    for index, (x, y) in enumerate(spots.tolist()):
        if (x - last_x) ** 2 + (y - last_y) ** 2 > _STRIDE**2:
            stations.append(index)
            last_x, last_y = x, y
    travelled = np.r_[0, np.hypot(*np.diff(spots[stations], axis=0).T).cumsum()]
    return np.interp(np.arange(len(spots)), stations, travelled)


def _round_thresholds(context: Context, cuts: Array, spots: Array) -> list[tuple[int, float]]:
    """Choose evenly spaced cuts, each with a round threshold that gives exactly its counts."""
    thresholds = context.thresholds

    def own(cut: int) -> tuple[int, float]:
        return cut, context.shorten(context.threshold_at(cut), cut)

    if len(context) <= FEW:
        return [own(cut) for cut in cuts.tolist()]
    # A score that many rows share is a corner of the curve, reached by a leap.
    leaps = np.hypot(*np.diff(spots, axis=0).T) > _SPACING * 0.7
    crowded_top = cuts[0] == 0 and context.rows_flagged(0) > context.n_rows / 50
    found = [own(cut) for cut in cuts[np.r_[crowded_top, leaps]].tolist()]
    progress = _progress(spots)
    n_marks = int(np.clip(progress[-1] / _SPACING, 3, 10))
    for place in range(n_marks):
        window = progress[-1] * (place + np.array([0.2, 0.8])) / n_marks
        first, stop = np.searchsorted(progress, window)
        if stop - first < 2 or context.is_coarse:
            found.append(own(int(cuts[np.abs(progress - window.mean()).argmin()])))
        else:
            value = style.roundest(*sorted(thresholds[cuts[[first, stop - 1]]].tolist()))
            found.append((max(context.cut_at(value), 0), value))
    return found


def _draw_arrows(panel: Panel, layer: Layer, marks: Array, start: Array | None) -> None:
    """Put arrowheads where the curve is straightest and farthest from a mark."""
    line = panel.lines("curve")[-1]
    corners = panel.fractions(*np.asarray(line.get_path().vertices).T).clip(0, 1)
    if start is not None:
        corners = corners[np.hypot(*(corners - start).T).argmin() :]
    if not layer.context.lower_is_positive:
        corners = corners[::-1]
    path = walk(corners, _STRIDE / 2)
    if len(path) < 10 or not len(marks):
        return
    tails, heads = path[:-6], path[6:]
    straightness = np.hypot(*(heads - tails).T) / (3 * _STRIDE)
    inside = ((heads > 0.01) & (heads < 0.99)).all(axis=1)
    room = np.linalg.norm(heads[:, None] - marks, axis=2).min(axis=1).clip(max=0.1)
    onward = (heads - tails) @ (path[-1] - path[0]) > 0
    merit = np.where(inside, room * straightness**2 * np.where(onward, 1, 0.1), 0)
    color = panel.pen["color"]
    head = {"arrowstyle": "-|>,head_length=0.6,head_width=0.3", "linewidth": 0, "color": color}
    to_data = (panel.ax.transAxes - panel.ax.transData).transform
    for half in np.array_split(np.arange(len(heads)), 2):
        middle = np.hanning(len(half) + 2)[1:-1] ** 0.25
        best = half[(merit[half] * middle).argmax()]
        arrow = panel.ax.annotate(
            "",
            tuple(to_data(heads[best])),
            tuple(to_data(tails[best])),
            arrowprops={**head, "shrinkA": 0, "shrinkB": 0, "mutation_scale": style.scaled(15)},
            gid="arrow",
            in_layout=False,
        )
        if layer.look.marks is None:
            panel.while_alone(arrow)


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

    def draw(self, ax: Axes | None, log_fpr: bool = False) -> Axes:
        ax, whole, is_roc = style.axes_or_new(ax), self.whole, self.kind == "roc"
        before = [text.get_text() for text in ax.texts if text.get_gid() == "subtitle"]
        panel = _roc_panel(ax, whole, log_fpr) if is_roc else _pr_panel(ax, whole)
        if not is_roc:
            chance = np.mean([each.context.prevalence for each in self.parts])
            _draw_chance_precision(panel, float(chance))
        panel.heading.say(self.subtitle if before in ([], [self.subtitle]) else "")
        if whole.label is not None:  # the entry then no longer says that it is a mean
            title = f"mean of {self.split.counted(len(self.parts))}"
            is_shared = panel.legend_title in (None, title)
            panel.legend_title = title if is_shared else f"means of {self.split.kinds}"
        corners = [self._corners(each.context) for each in self.parts]
        x = self._places(corners, log_fpr)
        heights = np.array([self._read(*each, x) for each in corners])
        mean, spread = heights.mean(axis=0), heights.std(axis=0, ddof=1)
        color, steps = panel.pen["color"], "default" if is_roc else "steps-pre"
        if len(heights) <= _MOST_FAINT and panel.n_layers == 1:
            faint: style.Pen = {"color": color, "lw": 0.6, "alpha": 0.3, "drawstyle": steps}
            panel.while_alone(*ax.plot(x, heights.T, gid="each", **faint))
        ax.plot(x, mean, label=self._entry(panel), gid="curve", **{"drawstyle": steps, **panel.pen})
        low, high = (mean - spread).clip(0), (mean + spread).clip(max=1)
        band = ax.fill_between(
            x, low, high, step=None if is_roc else "pre", color=color, gid="band"
        )
        band.set(alpha=0.2, linewidth=0, label=_SPREAD if panel.is_new(_SPREAD) else None)
        self._draw_points(panel)
        panel.show_legend()
        return ax

    def _corners(self, context: Context) -> tuple[Array, Array]:
        counts = context.counts_at(visible_cuts(context, lambda counts: counts.precision))
        if self.kind == "roc":
            return np.r_[0, counts.fpr], np.r_[0, counts.recall]
        return counts.recall, counts.precision

    def _places(self, corners: list[tuple[Array, Array]], log_fpr: bool) -> Array:
        """Choose the x values: where any curve turns, or a fine grid, as far as all reach."""
        x = np.unique(np.concatenate([[0], *(x for x, _ in corners)]))
        end = min(x[-1] for x, _ in corners)  # rows with no score end a curve early
        if len(x) > 4 * RESOLUTION:
            x = np.union1d(np.linspace(0, end, 4 * RESOLUTION), DIAGONAL)
        elif log_fpr:
            x = np.union1d(x, DIAGONAL)
        return np.repeat(x[x <= end], 2 if self.kind == "roc" else 1)

    def _read(self, x: Array, y: Array, at: Array) -> Array:
        """Read a curve's heights. On ROC each place comes twice: before a rise, and after it."""
        if self.kind == "pr":
            return y[np.searchsorted(x, at)]
        places = at[::2]
        first, after = np.searchsorted(x, places), np.interp(places, x, y)
        return np.column_stack([np.where(x[first] == places, y[first], after), after]).ravel()

    def _entry(self, panel: Panel) -> str:
        whole, area = self.whole, "roc_auc" if self.kind == "roc" else "average_precision"
        name = whole.label or f"mean of {self.split.counted(len(self.parts))}"
        if whole.look.legend == "label":
            return name
        areas = np.array([getattr(each.context, area) for each in self.parts])
        spread = f"{decimal(areas.mean(), 3)} ± {decimal(areas.std(ddof=1), 3)}"
        return replace(whole, label=name).named(f"{panel.worded(AREAS[area][0])} {spread}")

    def _draw_points(self, panel: Panel) -> None:
        """Draw each group's own point, since a threshold has no one place on the mean."""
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
