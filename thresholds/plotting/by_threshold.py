"""Plots along the score axis: the trade-off, the cost, and the classes' scores."""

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


def draw_tradeoff(ax: Axes, layer: Layer) -> Panel:
    curve = layer.context
    panel = Panel.on(ax, "tradeoff", layer, "Precision and recall by threshold", "", "")
    axis = _threshold_axis(panel, layer)
    ax.set_ylim(style.RATE_LIMITS)
    style.show_percents(ax.yaxis)
    for each in layer.requirements:
        if each.metric.name in ("precision", "recall"):
            panel.require(layer, each, str(each), y=each.limit)
    cuts = _cuts_along(curve, axis, lambda counts: counts.precision)
    x, counts = axis.x(curve.thresholds[cuts]), curve.counts_at(cuts)
    for metric, pen in _pens(panel, layer, "precision", "recall").items():
        if metric == "recall" and not curve.n_positives:
            pen["label"] += " is undefined: no positives"
        _draw_steps(ax, x, getattr(counts, metric), gid=metric, **pen)
        if layer.bootstrap is not None:
            at, low, high = layer.bootstrap.band(metric)
            panel.band(layer, axis.x(at), low, high, color=pen["color"], step="post")
        for point in layer.points:
            across = float(axis.x(point.threshold))
            panel.dot(point, across, getattr(point, metric), color=pen["color"])
    for point in layer.points:
        spots = _draw_cut(panel, layer, axis.x(point.threshold), (0.45, 0.3, 0.6, 0.15, 0.75))
        panel.explain(point, spots, style.rates(point, "precision", "recall"))
    panel.show_legend()
    return panel


def draw_cost(ax: Axes, layer: Layer) -> Panel:
    curve = layer.context
    assert layer.goal.costs is not None
    per_alarm, per_miss = (
        "its value" if each == "value" else count(each) for each in layer.goal.costs
    )
    cost = layer.goal.cost
    ylabel = f"Total cost (false alarm {per_alarm}, miss {per_miss})"
    panel = Panel.on(ax, "cost", layer, "Cost by threshold", "", ylabel)
    axis = _threshold_axis(panel, layer)
    cuts = _cuts_along(curve, axis, cost)
    x, y = axis.x(curve.thresholds[cuts]), cost(curve.counts_at(cuts))
    nothing = cost(curve.counts_at(NOTHING))
    # Flagging everything can cost so much that it would flatten the part worth seeing.
    top = min(max(nothing, y.max()), 3 * min(nothing, y[-1]) or np.inf)
    top = 1.06 * max([top, *map(cost, layer.points)]) or 1
    top = top if panel.n_layers == 1 else max(top, ax.get_ylim()[1])
    ax.set_ylim(-0.02 * top, top)
    style.plain_steps(ax.yaxis)
    ax.yaxis.set_major_formatter("{x:,.10g}")
    for name, level in (("flag nothing", nothing), ("flag everything", y[-1])):
        panel.guide(f"{name}: {count(level)}", ax.get_xlim(), (level, level))
    name = layer.named(f"lowest cost {count(min(nothing, y.min()))}")
    _draw_steps(ax, x, y, label=name, gid="curve", **panel.pen)
    for point in layer.points:
        total = cost(point)
        panel.point(point, float(axis.x(point.threshold)), total, f"cost {count(total)}")
    panel.show_legend()
    return panel


def draw_scores(ax: Axes, layer: Layer) -> Panel:
    curve = layer.context
    panel = Panel.on(ax, "scores", layer, "Scores of each class", "", "Share of the class")
    axis = ScoreAxis.on(panel, layer, style.score_name(curve, unnamed="Score"))
    edges, ends = histogram_bins(curve, axis)
    top = 0.0 if panel.n_layers == 1 else ax.get_ylim()[1]
    pens = class_pens(panel, layer)
    for pen, totals in zip(pens, (curve.tp, curve.fp), strict=True):
        shares = in_bins(totals, ends) / (totals[-1] or 1)
        x, y = outline(axis, edges, shares)
        ax.plot(x, y, **pen)
        ax.fill_between(x, y, color=pen["color"], alpha=0.22, linewidth=0)
        top = max(top, min(1.2 * shares.max(), 1.15))
    ax.set_ylim(0, top)
    style.plain_steps(ax.yaxis)
    style.show_percents(ax.yaxis)
    if panel.n_layers == 1 and (rows := each_row(curve)) is not None:
        ax.set_ylim(-0.1 * top, top)
        ax.yaxis.set_major_formatter(_share_tick)
        for pen, cuts, depth in zip(pens, rows, (0.033, 0.07), strict=True):
            x, y = axis.x(curve.thresholds[cuts]), np.full(len(cuts), -depth * top)
            dots: Pen = {"ms": style.scaled(5.5), "mew": 0, "alpha": 0.65, "gid": "rows"}
            panel.while_alone(*ax.plot(x, y, "o", color=pen["color"], **dots))
    for point in layer.points:
        cut, lower = axis.x(point.threshold), curve.lower_is_positive
        text = f"{style.sign(curve)} {style.written(point.short_threshold)}"
        spots = _draw_cut(panel, layer, cut, (0.94, 0.8, 0.6))
        panel.caption("flagged: " * (panel.n_points == 1) + text, spots)
        if panel.n_layers == 1:
            end = ax.get_xlim()[0 if lower else 1]
            shade = ax.axvspan(float(cut), end, color=style.MUTED, alpha=0.08, lw=0, gid="flagged")
            panel.while_alone(shade)
    panel.show_legend()
    return panel


def _share_tick(share: float, position: object) -> str:
    return style.percent_tick(share, position) if share >= 0 else ""


def class_pens(panel: Panel, layer: Layer) -> list[Pen]:
    """How the positives and the negatives are outlined, and what the legend calls them."""
    pens, curve = _pens(panel, layer, "positives", "negatives"), layer.context
    for (name, pen), totals in zip(pens.items(), (curve.tp, curve.fp), strict=True):
        thin = {} if "linewidth" in layer.pen else style.unless_styled(linewidth=1.3)
        pen.update(thin, label=f"{pen['label']} ({count(totals[-1])})", gid=name)
    return list(pens.values())


def each_row(curve: Context) -> list[Array] | None:
    """The cut of each positive and of each negative, if the counts are of a few real rows."""
    context = curve
    if context.n_rows > _MOST_DOTS or curve.is_coarse or context.projection is not None:
        return None
    cuts, sizes = np.arange(len(curve)), np.diff([curve.tp, curve.fp], prepend=0)
    are_rows = np.array_equal(curve.tp + curve.fp, context.rows_flagged(cuts))
    if not are_rows or (sizes % 1).any():
        return None
    return [np.repeat(cuts, each) for each in sizes.astype(int)]


def in_bins(totals: Array, ends: Array) -> Array:
    return np.abs(np.diff(total_at(totals, ends - 1)))


def outline(axis: ScoreAxis, edges: Array, heights: Array) -> tuple[Array, Array]:
    """The corners of a histogram."""
    return np.repeat(axis.ruler.score(edges), 2), np.r_[0, np.repeat(heights, 2), 0]


def histogram_bins(
    curve: Context, axis: ScoreAxis, through: float | None = None
) -> tuple[Array, Array]:
    """The positions of a histogram's edges, and the number of cuts stricter than each.

    Even bins are shifted so that an edge falls at the position `through`.
    """
    ruler, half = axis.ruler, 0.018
    first, last = ruler.span
    if len(curve) <= 2 * _BINS and (len(curve) <= FEW or curve.thresholds.dtype.kind != "f"):
        # Grades get a bar each, where even bins would hold one grade or two by turns.
        places = np.unique(ruler.position(axis.x(curve.thresholds)))
        half = min(half, np.diff(places).min(initial=1) * 0.45)
        edges = np.ravel(places[:, None] + [-half, half])
    else:
        n_bins = int(np.clip(np.sqrt(curve.n_rows), 10, _BINS))
        # The outer bins straddle the ends, where many rows may share one score.
        shift = 0.5 if through is None else -through * (n_bins - 1) % 1 or 1
        steps = np.arange(n_bins + 1 + (shift == 1)) - shift
        edges = (steps / (n_bins - 1)).clip(-half, 1 + half)
        below, above = [first, first + 2 * half], [last - 2 * half, last]
        edges = np.r_[below * ruler.infinite[0], edges, above * ruler.infinite[1]]
    ends = axis.cuts_before(curve, edges)
    # The outer bars hold whatever lies beyond them, which is the infinite scores.
    ends[[0, -1]] = (0, len(curve)) if curve.lower_is_positive else (len(curve), 0)
    return edges, ends


def _threshold_axis(panel: Panel, layer: Layer) -> ScoreAxis:
    curve = layer.context
    of_several = style.any_score(curve.provenance)
    name = style.score_name(curve) if panel.n_layers == 1 else of_several
    rule = f"Flag when {name} {style.sign(curve)} threshold"
    return ScoreAxis.on(panel, layer, rule if len(panel.signs) == 1 else "Threshold")


def _cuts_along(curve: Context, axis: ScoreAxis, height: Callable[[Counts], Array]) -> Array:
    return visible_cuts(curve, height, axis.cuts_before(curve, np.linspace(0, 1, RESOLUTION)))


def _pens(panel: Panel, layer: Layer, first: str, second: str) -> dict[str, Pen]:
    """Two lines differ by colour. If that names the model, they differ by dash or by shade."""
    pen, prefix = panel.pen, "" if layer.label is None else f"{layer.label}: "
    if layer.label is None and "color" not in layer.pen and panel.n_layers == 1:
        other = style.pen(1) | layer.pen
    else:
        other = pen | ({} if "linestyle" in pen else {"linestyle": style.DASHED})
    if other == pen:
        other = pen | {"alpha": 0.4 * pen.get("alpha", 1)}
    return {first: pen | {"label": prefix + first}, second: other | {"label": prefix + second}}


def _draw_steps(ax: Axes, x: Array, y: Array, **pen: Setting) -> None:
    """A cut's value holds from its own threshold until the next looser one."""
    dots: Pen = {"marker": "o", "markersize": style.scaled(4)} if len(x) <= FEW else {}
    ax.plot(x, y, **{"drawstyle": "steps-post", **dots, **pen})


def _draw_cut(panel: Panel, layer: Layer, x: Array, heights: Sequence[float]) -> list[Spot]:
    """A line at a chosen threshold. Returns the spots at some heights on it, for its text."""
    color = style.ink() if layer.label is None else panel.pen["color"]
    panel.ax.axvline(float(x), color=color, linewidth=0.9, zorder=1.9, gid="cut")
    return [(float(x), height * panel.ax.get_ylim()[1]) for height in heights]


# Plots that read the scores as probabilities: calibration and net benefit.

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
    curve, share = layer.context, layer.context.prevalence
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
    curve = layer.context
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
