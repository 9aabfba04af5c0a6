"""Where a plan's labels went, and what they show of precision at each threshold."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from thresholds.core.cuts import Threshold
from thresholds.core.text import count, percent, plural, stated_percent
from thresholds.inputs.provenance import Provenance
from thresholds.labelling.pool import Pool
from thresholds.labelling.rounds import Progress
from thresholds.plotting import style
from thresholds.plotting.panel import Heading
from thresholds.plotting.placement import Fitting

_SIZE = (6.4, 5.6)
_MOST_CUTS = 120
_TICK_GAP = 0.14  # of the axis


def draw_plan(progress: Progress, provenance: Provenance) -> Figure:
    figure = style.new_figure(style.setting("figure.figsize", _SIZE))
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[5, 2])
    for ax in (top, bottom):
        style.dress(ax)
    terms, n_rows = progress.terms, len(progress.pool.scores)
    heading = Heading(top, "What the labels show", Fitting())
    heading.say(f"{plural(len(progress.labels), 'label')} among {plural(n_rows, 'row')}")
    strictest = _draw_labels(bottom, progress)
    _threshold_axis(bottom, progress.pool, strictest, provenance)
    _draw_precision(top, progress)
    if terms.threshold is not None:
        _mark(top, bottom, progress.audited, "audited", terms.threshold)
    elif not progress.waiting and (reach := progress.certified_reach()):
        _mark(top, bottom, reach, "pick", progress.pool.short_threshold(reach))
    figure.legend(
        loc="outside lower center", ncols=3, frameon=False, fontsize=style.scaled(style.SMALL_SIZE)
    )
    return figure


def _mark(top: Axes, bottom: Axes, reach: int, role: str, threshold: Threshold) -> None:
    name = f"{role}: {style.written(float(threshold))}"
    top.axvline(reach, color=style.ink(), linewidth=1, label=name, gid="point")
    bottom.axvline(reach, color=style.ink(), linewidth=1)


def _threshold_axis(ax: Axes, pool: Pool, strictest: float, provenance: Provenance) -> None:
    """Space thresholds by the log of the rows flagged, since the strict end is a sliver."""
    ax.set_xscale("log")
    ax.set_xlim(*sorted([1.15 * len(pool), strictest], reverse=not provenance.lower_is_positive))
    ticks: dict[int, str] = {}
    step = (len(pool) / strictest) ** _TICK_GAP
    for rank in np.geomspace(strictest * 1.2, len(pool), 40).tolist():
        nearby = pool.ranked[[int(rank / 1.2), min(int(rank * 1.2), len(pool) - 1)]].tolist()
        threshold = style.roundest(*sorted(nearby))
        flagged = pool.flagged_by(threshold)
        if flagged >= max(ticks, default=0) * step:
            ticks[flagged] = f"{style.written(threshold)}\n{count(flagged)}"
    ax.set_xticks(list(ticks), list(ticks.values()))
    ax.xaxis.set_minor_locator(NullLocator())
    name = "" if provenance.score is None else f" on {style.as_text(provenance.score)}"
    ax.set_xlabel(f"Threshold{name}, and under it the rows flagged (log scale)")


def _draw_labels(ax: Axes, progress: Progress) -> float:
    """Draw a line of dots for each round, and return the strictest rank that the axis needs.

    The few dots beyond that rank stand at the edge.
    """
    pool, rng = progress.pool, np.random.default_rng(0)
    rows = np.array([row for each in progress.rounds for row in each.rows])
    sizes = [len(each.rows) for each in progress.rounds]
    heights = np.repeat(np.arange(len(sizes)), sizes) + rng.uniform(-0.3, 0.3, len(rows))
    before, after = pool.tie_around(pool.reach_of(rows))
    ranks = rng.uniform(np.maximum(before, after / 2), after)  # spread out over a tie
    ranks = ranks.clip(max(np.quantile(ranks, 0.02), 1))
    labels = np.array([progress.labels.get(row) for row in rows.tolist()], float)
    right, wrong = style.two_colors()
    for name, own, color, marker in [
        ("labelled positive", labels == 1, right, "o"),
        ("labelled negative", labels == 0, wrong, "x"),
        ("waiting", np.isnan(labels), style.MUTED, "."),
    ]:
        if own.any():
            look: style.Pen = {
                "markersize": 3,
                "markeredgewidth": 0.8 if marker == "x" else 0,
                "alpha": 0.7,
            }
            ax.plot(ranks[own], heights[own], marker, color=color, label=name, gid=name, **look)
    names = [f"Round {n}: {count(size)}" for n, size in enumerate(sizes, 1)]
    ax.set_yticks(range(len(sizes)), names)
    ax.set_ylim(len(sizes) - 0.4, -0.6)
    ax.grid(visible=False, axis="y")
    return float(ranks.min()) / 1.1


def _draw_precision(ax: Axes, progress: Progress) -> None:
    terms, floor = progress.terms, progress.terms.min_precision
    ax.set_ylabel("Precision on the pool")
    style.show_percents(ax.yaxis)
    style.plain_steps(ax.yaxis)
    floor_name = f"floor {stated_percent(floor)}"
    ax.axhline(floor, color=style.MUTED, linestyle="--", linewidth=1, label=floor_name)
    ax.set_ylim(max(floor - max(1 - floor, 0.02), 0), 1 + (1 - floor) / 10)
    evidence = [each.reach for each in progress.finished_rounds if each.reach]
    if not evidence:
        note = "No round has given evidence yet"
        ax.text(0.5, 0.7, note, transform=ax.transAxes, ha="center", color=style.MUTED)
        return
    ranks = np.geomspace(max(min(ax.get_xlim()), evidence[-1] / 50), evidence[-1], _MOST_CUTS)
    reaches = progress.pool.reaches_near(ranks.clip(max=evidence[-1]))
    reaches = reaches[progress.count_within(reaches).drawn > 0]
    seen = progress.count_within(reaches)
    risk = terms.alpha if terms.threshold is None else progress.audit()[1]
    estimate, bound = seen.estimate / reaches, seen.lower_bound(risk) / reaches
    pen: style.Pen = style.pen(0) | {"marker": "o" if len(reaches) < 20 else "", "markersize": 4}
    name = f"lower bound at {percent(1 - risk).replace('.0%', '%')}"
    ax.plot(reaches, bound, label=name, gid="bound", **pen)
    pen.update(linewidth=1, linestyle=":")
    ax.plot(reaches, estimate, label="estimate", gid="estimate", **pen)
    ax.set_ylim(bottom=min(ax.get_ylim()[0], max(bound.max(initial=0) - 0.05, 0)))
