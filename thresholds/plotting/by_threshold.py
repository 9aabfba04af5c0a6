"""Plots along the scores: the trade-off, cost, histograms, net benefit and calibration."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes

from thresholds.core.blocks import blocks
from thresholds.core.cuts import NOTHING, total_at
from thresholds.core.errors import InputError
from thresholds.core.metrics import Counts
from thresholds.core.tally import Array
from thresholds.core.text import count, decimal, option, percent
from thresholds.decide.context import Context
from thresholds.plotting import style
from thresholds.plotting.layer import Layer, can_show
from thresholds.plotting.panel import Panel
from thresholds.plotting.placement import Spot
from thresholds.plotting.score_axis import Ruler, ScoreAxis
from thresholds.plotting.style import Pen, Setting
from thresholds.plotting.thinning import FEW, RESOLUTION, visible_cuts

_BINS = 40
_MOST_DOTS = 120
_UNIT = ScoreAxis(Ruler(0.0, 1.0), 0)  # the axis of probabilities


def draw_tradeoff(ax: Axes, layer: Layer) -> Panel:
    context = layer.context
    panel = Panel.on(ax, "tradeoff", layer, "Precision and recall by threshold", "", "")
    axis = _threshold_axis(panel, layer)
    ax.set_ylim(style.RATE_LIMITS)
    style.show_percents(ax.yaxis)
    for each in layer.requirements:
        if each.metric.name in ("precision", "recall"):
            panel.require(layer, each, str(each), y=each.limit)
    cuts = _cuts_along(context, axis, lambda counts: counts.precision)
    x, counts = axis.x(context.thresholds[cuts]), context.counts_at(cuts)
    for metric, pen in _pens(panel, layer, "precision", "recall").items():
        if metric == "recall" and not context.n_positives:
            pen["label"] += panel.worded(" is undefined: no positives")
        _draw_steps(ax, x, getattr(counts, metric), gid=metric, **pen)
        if layer.bootstrap is not None:
            at, low, high = layer.bootstrap.band(metric)
            panel.band(layer, axis.x(at), low, high, color=pen["color"], step="post")
        for point in layer.points:
            across = float(axis.x(point.threshold))
            panel.dot(point, across, getattr(point, metric), color=pen["color"])
    for point in layer.points:
        spots = _draw_cut(panel, layer, axis.x(point.threshold), (0.45, 0.3, 0.6, 0.15, 0.75))
        panel.explain(point, spots, style.rates(point, "precision", "recall", terms=panel.terms))
    panel.show_legend()
    return panel


def draw_cost(ax: Axes, layer: Layer) -> Panel:
    context = layer.context
    assert layer.goal.costs is not None
    per_alarm, per_miss = (
        "its value" if each == "value" else count(each) for each in layer.goal.costs
    )
    cost = layer.goal.cost
    ylabel = f"Total cost (false alarm {per_alarm}, miss {per_miss})"
    panel = Panel.on(ax, "cost", layer, "Cost by threshold", "", ylabel)
    axis = _threshold_axis(panel, layer)
    cuts = _cuts_along(context, axis, cost)
    x, y = axis.x(context.thresholds[cuts]), cost(context.counts_at(cuts))
    nothing = cost(context.counts_at(NOTHING))
    # Flagging everything can cost so much that it would flatten the part worth seeing.
    top = min(max(nothing, y.max()), 3 * min(nothing, y[-1]) or np.inf)
    top = 1.06 * max([top, *map(cost, layer.points)]) or 1
    top = top if panel.n_layers == 1 else max(top, ax.get_ylim()[1])
    ax.set_ylim(-0.02 * top, top)
    style.plain_steps(ax.yaxis)
    ax.yaxis.set_major_formatter("{x:,.10g}")
    for name, level in (("flag nothing", nothing), ("flag everything", y[-1])):
        panel.guide(f"{panel.worded(name)}: {count(level)}", ax.get_xlim(), (level, level))
    name = layer.named(f"lowest cost {count(min(nothing, y.min()))}")
    _draw_steps(ax, x, y, label=name, gid="curve", **panel.pen)
    for point in layer.points:
        total = cost(point)
        panel.point(point, float(axis.x(point.threshold)), total, f"cost {count(total)}")
    panel.show_legend()
    return panel


def draw_scores(ax: Axes, layer: Layer) -> Panel:
    context = layer.context
    panel = Panel.on(ax, "scores", layer, "Scores of each class", "", "Share of the class")
    axis = ScoreAxis.on(panel, layer, style.score_name(context, unnamed="Score"))
    edges, ends = histogram_bins(context, axis)
    top = 0.0 if panel.n_layers == 1 else ax.get_ylim()[1]
    pens = class_pens(panel, layer)
    for pen, totals in zip(pens, (context.tp, context.fp), strict=True):
        shares = in_bins(totals, ends) / (totals[-1] or 1)
        x, y = outline(axis, edges, shares)
        ax.plot(x, y, **pen)
        ax.fill_between(x, y, color=pen["color"], alpha=0.22, linewidth=0)
        top = max(top, min(1.2 * shares.max(), 1.15))
    ax.set_ylim(0, top)
    style.plain_steps(ax.yaxis)
    style.show_percents(ax.yaxis)
    if panel.n_layers == 1 and (rows := each_row(context)) is not None:
        ax.set_ylim(-0.1 * top, top)
        ax.yaxis.set_major_formatter(_share_tick)
        for pen, cuts, depth in zip(pens, rows, (0.033, 0.07), strict=True):
            x, y = axis.x(context.thresholds[cuts]), np.full(len(cuts), -depth * top)
            dots: Pen = {"ms": style.scaled(5.5), "mew": 0, "alpha": 0.65, "gid": "rows"}
            panel.while_alone(*ax.plot(x, y, "o", color=pen["color"], **dots))
    for point in layer.points:
        cut, lower = axis.x(point.threshold), context.lower_is_positive
        text = f"{style.sign(context)} {style.written(point.short_threshold)}"
        spots = _draw_cut(panel, layer, cut, (0.94, 0.8, 0.6))
        panel.caption(panel.worded(f"flagged: {text}") if panel.n_points == 1 else text, spots)
        if panel.n_layers == 1:
            end = ax.get_xlim()[0 if lower else 1]
            shade: Pen = {"color": style.MUTED, "alpha": 0.08, "lw": 0, "zorder": 0.4}
            panel.while_alone(ax.axvspan(float(cut), end, gid="flagged", **shade))
    panel.show_legend()
    return panel


def _share_tick(share: float, position: object) -> str:
    return style.percent_tick(share, position) if share >= 0 else ""


def class_pens(panel: Panel, layer: Layer) -> list[Pen]:
    """Return the line properties and legend entries of the positives and the negatives."""
    pens, context = _pens(panel, layer, "positives", "negatives"), layer.context
    for (name, pen), totals in zip(pens.items(), (context.tp, context.fp), strict=True):
        thin = {} if "linewidth" in layer.pen else style.unless_styled(linewidth=1.3)
        pen.update(thin, label=f"{pen['label']} ({count(totals[-1])})", gid=name)
    return list(pens.values())


def each_row(context: Context) -> list[Array] | None:
    """List the cut of each positive and of each negative, if the counts are of a few real rows."""
    if context.n_rows > _MOST_DOTS or context.is_coarse or context.projection is not None:
        return None
    cuts, sizes = np.arange(len(context)), np.diff([context.tp, context.fp], prepend=0)
    are_rows = np.array_equal(context.tp + context.fp, context.rows_flagged(cuts))
    if not are_rows or (sizes % 1).any():
        return None
    return [np.repeat(cuts, each) for each in sizes.astype(int)]


def in_bins(totals: Array, ends: Array) -> Array:
    """Turn a running total into the amount in each bin of `histogram_bins`."""
    return np.abs(np.diff(total_at(totals, ends - 1)))


def outline(axis: ScoreAxis, edges: Array, heights: Array) -> tuple[Array, Array]:
    """Return the corners of a histogram."""
    return np.repeat(axis.ruler.score(edges), 2), np.r_[0, np.repeat(heights, 2), 0]


def histogram_bins(
    context: Context, axis: ScoreAxis, through: float | None = None
) -> tuple[Array, Array]:
    """Return the positions of a histogram's edges, and the number of cuts stricter than each.

    Even bins are shifted so that an edge falls at the position `through`.
    """
    ruler, half = axis.ruler, 0.018
    first, last = ruler.span
    if len(context) <= 2 * _BINS and (len(context) <= FEW or context.thresholds.dtype.kind != "f"):
        # Grades get a bar each, where even bins would hold one grade or two by turns.
        places = np.unique(ruler.position(axis.x(context.thresholds)))
        half = min(half, np.diff(places).min(initial=1) * 0.45)
        edges = np.ravel(places[:, None] + [-half, half])
    else:
        n_bins = int(np.clip(np.sqrt(context.n_rows), 10, _BINS))
        # The outer bins straddle the ends, where many rows may share one score.
        shift = 0.5 if through is None else (-through * (n_bins - 1)) % 1
        steps = np.arange(-1, n_bins + 1) if shift in (0, 1) else np.arange(n_bins + 1) - shift
        edges = (steps / (n_bins - 1)).clip(-half, 1 + half)
        if ruler.infinite[0]:
            edges = np.r_[first, first + 2 * half, edges]
        if ruler.infinite[1]:
            edges = np.r_[edges, last - 2 * half, last]
    ends = axis.cuts_before(context, edges)
    # The outer bars hold whatever lies beyond them, which is the infinite scores.
    ends[[0, -1]] = (0, len(context)) if context.lower_is_positive else (len(context), 0)
    return edges, ends


def _threshold_axis(panel: Panel, layer: Layer) -> ScoreAxis:
    context = layer.context
    of_several = style.any_score(context.provenance)
    name = style.score_name(context) if panel.n_layers == 1 else of_several
    rule = f"{panel.worded('Flag when')} {name} {style.sign(context)} threshold"
    return ScoreAxis.on(panel, layer, rule if len(panel.signs) == 1 else "Threshold")


def _cuts_along(context: Context, axis: ScoreAxis, height: Callable[[Counts], Array]) -> Array:
    return visible_cuts(context, height, axis.cuts_before(context, np.linspace(0, 1, RESOLUTION)))


def _pens(panel: Panel, layer: Layer, first: str, second: str) -> dict[str, Pen]:
    """Tell two lines apart by colour, or by dash or shade if the colour names the model."""
    pen, prefix = panel.pen, "" if layer.label is None else f"{layer.label}: "
    if layer.label is None and "color" not in layer.pen and panel.n_layers == 1:
        other = style.pen(1) | layer.pen
    else:
        other = {"linestyle": style.DASHED} | pen
    if other == pen:
        other = pen | {"alpha": 0.4 * pen.get("alpha", 1)}
    pens = {first: pen, second: other}
    return {name: each | {"label": prefix + panel.worded(name)} for name, each in pens.items()}


def _draw_steps(ax: Axes, x: Array, y: Array, **pen: Setting) -> None:
    """Draw each cut's value from its own threshold to the next looser one."""
    dots: Pen = {"marker": "o", "markersize": style.scaled(4)} if len(x) <= FEW else {}
    ax.plot(x, y, **{"drawstyle": "steps-post", **dots, **pen})


def _draw_cut(panel: Panel, layer: Layer, x: Array, heights: Sequence[float]) -> list[Spot]:
    """Draw a line at a threshold, and return the spots at some heights on it, for its text."""
    color = style.ink() if layer.label is None else panel.pen["color"]
    panel.ax.axvline(float(x), color=color, linewidth=0.9, zorder=1.9, gid="cut")
    return [(float(x), height * panel.ax.get_ylim()[1]) for height in heights]


def require_probabilities(context: Context, kind: str) -> None:
    if context.provenance.rank_by_value:
        raise InputError(
            f"The {kind} plot needs probabilities, but this sweep is on probability times value. "
            f"Leave out {option('rank_by_value')}."
        )
    low, high = sorted(context.thresholds[[0, -1]].tolist())
    if low < 0 or high > 1:
        raise InputError(
            f"The {kind} plot needs probabilities, but the scores run from {low:.6g} to "
            f"{high:.6g}. Give scores from 0 to 1, such as those of predict_proba, "
            "or draw the tradeoff plot, which takes any scores."
        )


def _risk(context: Context, scores: Array | float) -> Array:
    """Return the chance of a positive, which is 1 - score where low scores are positive."""
    risks = np.asarray(scores, float)
    return 1 - risks if context.lower_is_positive else risks


def _risk_name(context: Context) -> str:
    return " (1 \N{MINUS SIGN} score)" if context.lower_is_positive else ""


def draw_net_benefit(ax: Axes, layer: Layer) -> Panel:
    """Draw Vickers and Elkin's decision curve: (tp - fp * t / (1 - t)) / n at each threshold t."""
    context, prevalence = layer.context, layer.context.prevalence
    xlabel = f"Threshold probability{_risk_name(context)}"
    ylabel = "Net benefit (true positives per 100 items)"
    panel = Panel.on(ax, "net_benefit", layer, "Decision curve", xlabel, ylabel)
    top = max(106 * prevalence or 1, 0 if panel.n_layers == 1 else ax.get_ylim()[1])
    style.show_percents(ax.xaxis)
    style.plain_steps(ax.yaxis)

    def benefit(tp: Array | float, fp: Array | float, risk: Array) -> Array:
        risk = risk.clip(0, 1 - 1e-12)
        return 100 * (tp - fp * risk / (1 - risk)) / context.n_samples

    grid = np.union1d(np.linspace(0, 1, RESOLUTION), np.geomspace(1e-5, 1, RESOLUTION))
    risks, tp, fp = _counts_by_risk(context, grid)
    benefits = benefit(tp, fp, risks)
    # For a rare class, all that matters happens at small probabilities.
    useful = [prevalence, *risks[benefits > top / 50][-1:]]
    useful += [_risk(context, point.threshold) for point in layer.points]
    right = min(1.5 * max(useful), 1) if prevalence else 1
    right = max(right, 0 if panel.n_layers == 1 else ax.get_xlim()[1] / 1.02)
    ax.set(xlim=(-0.02 * right, 1.02 * right), ylim=(-0.15 * top, top))
    panel.guide(panel.worded("flag nothing"), (0, 1), (0, 0), linestyle="-")
    everything = benefit(context.n_positives, context.n_negatives, grid).clip(-top)
    panel.guide(panel.worded("flag everything"), grid, everything)
    name = layer.label or panel.worded("flag by score")
    ax.plot(risks, benefits.clip(-top), label=name, gid="curve", **panel.pen)
    for point in layer.points:
        risk = _risk(context, point.threshold).clip(0, 1)
        height = float(benefit(point.tp, point.fp, risk))
        shown = max(height, ax.get_ylim()[0])
        panel.point(point, float(risk), shown, f"net benefit {count(height)}")
    panel.show_legend()
    return panel


def _counts_by_risk(context: Context, grid: Array) -> tuple[Array, Array, Array]:
    """Return rising risks with their tp and fp: at each visible score, just above, and between."""
    breaks = _UNIT.cuts_before(context, grid)
    cuts = visible_cuts(context, breaks=breaks)[::-1]
    scores = _risk(context, context.thresholds[cuts])
    risks = np.unique(np.r_[grid, scores, np.nextafter(scores, 2)])
    risks = risks[risks <= 0.99]  # beyond it, one false alarm swings the curve off the plot
    counts, place = context.counts_at(cuts), np.searchsorted(scores, risks)
    return risks, np.r_[counts.tp, 0][place], np.r_[counts.fp, 0][place]


def draw_calibration(ax: Axes, layer: Layer, n_bins: int) -> Panel:
    context = layer.context
    xlabel = f"Predicted probability{_risk_name(context)}"
    panel = Panel.on(ax, "calibration", layer, "Calibration", xlabel, "Share that are positive")
    ax.set(xlim=style.RATE_LIMITS, ylim=style.RATE_LIMITS)
    style.show_percents(ax.xaxis, ax.yaxis)
    panel.guide("perfectly calibrated", (0, 1), (0, 1))
    edges = np.unique(
        np.r_[0, _UNIT.cuts_before(context, np.arange(1, n_bins) / n_bins), len(context)]
    )
    predicted = _mean_risks(context, edges)
    observed = context.sample_at(edges - 1).proportions_between(Context.precision.share)
    detail = f"Brier score {decimal(context.brier, 3)}"
    name = layer.named("approximate: coarse sweep" if context.is_coarse else detail)
    pen: style.Pen = {"marker": "o", "markersize": style.scaled(5), **panel.pen}
    ax.plot(predicted, observed.rate, label=name, gid="curve", **pen)
    if context.design.allows_inference and can_show(context, "interval"):
        low, high = observed.lower_bound(0.025), observed.upper_bound(0.025)
        name = style.if_approximate("95% interval of each bin", context)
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
        risk = float(_risk(context, point.threshold).clip(0, 1))
        panel.limit(f"threshold {percent(risk)}", x=risk)
    panel.show_legend()
    return panel


def _mean_risks(context: Context, edges: Array) -> Array:
    """Return the mean prediction among the rows from each edge to the next."""
    weighted, weights = np.zeros(len(edges) - 1), np.zeros(len(edges) - 1)
    before = 0.0
    for block in blocks(len(context)):
        flagged = context.counts_at(block).flagged
        sizes, before = np.diff(flagged, prepend=before), flagged[-1]
        bins = np.searchsorted(edges, np.arange(block.start, block.stop), side="right") - 1
        weighted += np.bincount(
            bins, sizes * _risk(context, context.thresholds[block]), len(weights)
        )
        weights += np.bincount(bins, sizes, len(weights))
    return weighted / np.where(weights > 0, weights, np.nan)
