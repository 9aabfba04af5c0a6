"""Plots that read the scores as probabilities: calibration and net benefit."""

import numpy as np
from matplotlib.axes import Axes

from thresholds.core.blocks import blocks
from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import count, decimal, option, percent
from thresholds.decide.context import Context
from thresholds.plotting.drawing import style
from thresholds.plotting.drawing.layer import Layer, can_show
from thresholds.plotting.drawing.panel import Panel
from thresholds.plotting.drawing.ruler import Ruler, ScoreAxis
from thresholds.plotting.drawing.thinning import RESOLUTION, visible_cuts

_UNIT = ScoreAxis(Ruler(0.0, 1.0), 0)


def require_probabilities(curve: Context, kind: str) -> None:
    if curve.provenance.rank_by_value:
        raise InputError(
            f"The {kind} plot needs probabilities, but this sweep is on probability times value. "
            f"Leave out {option('rank_by_value')}."
        )
    low, high = sorted(curve.thresholds[[0, -1]].tolist())
    if low < 0 or high > 1:
        raise InputError(
            f"The {kind} plot needs probabilities, but the scores run from {low:.6g} to "
            f"{high:.6g}. Give scores from 0 to 1, such as those of predict_proba, "
            "or draw the tradeoff plot, which takes any scores."
        )


def _risk(curve: Context, scores: Array | float) -> Array:
    """The chance of a positive. Where low scores are positive, they are that of a negative."""
    risks = np.asarray(scores, float)
    return 1 - risks if curve.lower_is_positive else risks


def _risk_name(curve: Context) -> str:
    return " (1 \N{MINUS SIGN} score)" if curve.lower_is_positive else ""


def draw_net_benefit(ax: Axes, layer: Layer) -> Panel:
    """Vickers and Elkin's decision curve: (tp - fp * t / (1 - t)) / n at each threshold t."""
    curve, share = layer.curve, layer.curve.prevalence
    xlabel = f"Threshold probability{_risk_name(curve)}"
    ylabel = "Net benefit (true positives per 100 items)"
    panel = Panel.on(ax, "net_benefit", layer, "Decision curve", xlabel, ylabel)
    top = max(106 * share or 1, 0 if panel.n_layers == 1 else ax.get_ylim()[1])
    style.show_percents(ax.xaxis)
    style.plain_steps(ax.yaxis)

    def benefit(tp: Array | float, fp: Array | float, risk: Array) -> Array:
        risk = risk.clip(0, 1 - 1e-12)
        return 100 * (tp - fp * risk / (1 - risk)) / curve.n_samples

    grid = np.union1d(np.linspace(0, 1, RESOLUTION), np.geomspace(1e-5, 1, RESOLUTION))
    risks, tp, fp = _counts_by_risk(curve, grid)
    benefits = benefit(tp, fp, risks)
    # For a rare class, all that matters happens at small probabilities.
    useful = [share, *risks[benefits > top / 50][-1:]]
    useful += [_risk(curve, point.threshold) for point in layer.points]
    right = min(1.5 * max(useful), 1) if share else 1
    right = max(right, 0 if panel.n_layers == 1 else ax.get_xlim()[1] / 1.02)
    ax.set(xlim=(-0.02 * right, 1.02 * right), ylim=(-0.15 * top, top))
    panel.guide("flag nothing", (0, 1), (0, 0), linestyle="-")
    everything = benefit(curve.n_positives, curve.n_negatives, grid).clip(-top)
    panel.guide("flag everything", grid, everything)
    name = layer.label or "flag by score"
    ax.plot(risks, benefits.clip(-top), label=name, gid="curve", **panel.pen)
    for point in layer.points:
        risk = _risk(curve, point.threshold).clip(0, 1)
        height = float(benefit(point.tp, point.fp, risk))
        shown = max(height, ax.get_ylim()[0])
        panel.point(point, float(risk), shown, f"net benefit {count(height)}")
    panel.show_legend()
    return panel


def _counts_by_risk(curve: Context, grid: Array) -> tuple[Array, Array, Array]:
    """Rising risks with tp and fp at each: at every visible score, just above it, and between."""
    breaks = _UNIT.cuts_before(curve, grid)
    cuts = visible_cuts(curve, breaks=breaks)[::-1]
    scores = _risk(curve, curve.thresholds[cuts])
    risks = np.unique(np.r_[grid, scores, np.nextafter(scores, 2)])
    risks = risks[risks <= 0.99]  # beyond it, one false alarm swings the curve off the plot
    counts, place = curve.counts_at(cuts), np.searchsorted(scores, risks)
    return risks, np.r_[counts.tp, 0][place], np.r_[counts.fp, 0][place]


def draw_calibration(ax: Axes, layer: Layer, n_bins: int) -> Panel:
    curve = layer.curve
    xlabel = f"Predicted probability{_risk_name(curve)}"
    panel = Panel.on(ax, "calibration", layer, "Calibration", xlabel, "Share that are positive")
    ax.set(xlim=style.RATE_LIMITS, ylim=style.RATE_LIMITS)
    style.show_percents(ax.xaxis, ax.yaxis)
    panel.guide("perfectly calibrated", (0, 1), (0, 1))
    edges = np.unique(np.r_[0, _UNIT.cuts_before(curve, np.arange(1, n_bins) / n_bins), len(curve)])
    predicted = _mean_risks(curve, edges)
    observed = curve.sample_at(edges - 1).proportions_between(Context.precision.share)
    detail = f"Brier score {decimal(curve.brier, 3)}"
    name = layer.named("approximate: coarse sweep" if curve.is_coarse else detail)
    pen: style.Pen = {"marker": "o", "markersize": style.scaled(5), **panel.pen}
    ax.plot(predicted, observed.rate, label=name, gid="curve", **pen)
    design = curve.design
    if design.allows_inference and can_show(curve, "interval"):
        low, high = observed.lower_bound(0.025), observed.upper_bound(0.025)
        name = "95% interval of each bin" + ", approximate" * design.is_approximate
        bars = ax.plot(
            [predicted, predicted],
            [low, high],
            color=panel.pen["color"],
            linewidth=3,
            alpha=0.3,
            gid="interval",
            solid_capstyle="butt",
        )
        if panel.is_new(name):
            bars[0].set_label(name)
    for point in layer.points:
        risk = float(_risk(curve, point.threshold).clip(0, 1))
        panel.limit(f"threshold {percent(risk)}", x=risk)
    panel.show_legend()
    return panel


def _mean_risks(curve: Context, edges: Array) -> Array:
    """The mean prediction among the rows from each edge to the next."""
    weighted, weights = np.zeros(len(edges) - 1), np.zeros(len(edges) - 1)
    before = 0.0
    for block in blocks(len(curve)):
        flagged = curve.counts_at(block).flagged
        sizes, before = np.diff(flagged, prepend=before), flagged[-1]
        bins = np.searchsorted(edges, np.arange(block.start, block.stop), side="right") - 1
        weighted += np.bincount(bins, sizes * _risk(curve, curve.thresholds[block]), len(weights))
        weights += np.bincount(bins, sizes, len(weights))
    return weighted / np.where(weights > 0, weights, np.nan)
