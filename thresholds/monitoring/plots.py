"""A monitor's chart: each rate by period, above the share that is flagged."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from thresholds.core.tally import Array
from thresholds.core.text import capitalised, plural
from thresholds.monitoring.periods import Periods
from thresholds.monitoring.watches import Watch, judged_span
from thresholds.plotting import style
from thresholds.plotting.panel import Heading
from thresholds.plotting.placement import Fitting

_WIDTH, _RATE_HEIGHT, _SHARE_HEIGHT = 7.6, 2.6, 1.3


def draw_monitor(
    periods: Periods, watches: Sequence[Watch], columns: Mapping[str, Array], rule: str
) -> Figure:
    rates = [each for each in watches if each.needs_labels and (each.is_seen.any() or each.alarm)]
    others = [each for each in watches if not each.needs_labels and each.status != "not judged"]
    by_count = [each for each in others if not each.requirement.is_rate]
    heights = [_RATE_HEIGHT] * len(rates) + [_SHARE_HEIGHT] * (len(by_count) + 1)
    size = _WIDTH, max(sum(heights), _RATE_HEIGHT) + 1.3
    figure = style.new_figure(style.setting("figure.figsize", size))
    axes = figure.subplots(
        len(heights),
        sharex=True,
        height_ratios=heights,
        squeeze=False,
        gridspec_kw={"hspace": 0.06},
    )[:, 0]
    for ax in axes:
        style.dress(ax)
        style.plain_steps(ax.yaxis)
    for ax, watch in zip(axes, [*rates, *by_count], strict=False):
        if watch.requirement.is_rate:
            _draw_rate(ax, periods, watch)
        else:
            _draw_line(ax, periods, watch.values, style.pen(0))
            ax.set_ylabel("Rows flagged")
        _draw_limit(ax, periods, watch)
    _draw_shares(axes[-1], periods, columns)
    for watch in others:
        if watch.requirement.is_rate:
            _draw_limit(axes[-1], periods, watch)
    for ax in axes[len(rates) :]:
        ax.set_ylim(0, 1.1 * ax.get_ylim()[1])
    _time_axis(axes[-1], periods)

    heading = Heading(axes[0], _title(periods, watches), Fitting())
    labels = plural(columns["labelled"].sum(), "label")
    heading.say(f"{style.as_text(style.with_signs(rule), 90)}; {labels}")
    entries = {
        label: handle
        for ax in axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if entries:
        look = {"ncols": 3, "frameon": False, "fontsize": style.scaled(style.SMALL_SIZE + 0.5)}
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", **look)
    return figure


def _title(periods: Periods, watches: Sequence[Watch]) -> str:
    if alarms := [each.alarm for each in watches if each.alarm]:
        return f"Alarm {periods.when(min(alarms).at)}"
    if all(each.status == "not judged" for each in watches):
        return "No requirement could be judged"
    return f"No alarm in {judged_span(watches, periods)}"


def _draw_rate(ax: Axes, periods: Periods, watch: Watch) -> None:
    """Draw a dot and a bar for each period, so that one with no labels is a gap."""
    if not watch.is_seen.any():  # The alarm rests on the rate at its best.
        watch = replace(watch, is_seen=watch.whole > 0)
    color, is_seen = style.pen(0)["color"], watch.is_seen
    x, (low, high) = periods.starts[is_seen], watch.intervals()
    width = float(np.clip(330 / len(periods), 0.6, 5))
    bars = ax.vlines(x, low[is_seen], high[is_seen], color=color, alpha=0.22, linewidth=width)
    bars.set(label="95% interval", gid="interval", rasterized=len(x) > 2000)
    dots: style.Pen = {"markersize": np.clip(1.6 * width, 2, 5), "markeredgewidth": 0}
    name = f"each {periods.unit}"
    ax.plot(x, watch.values[is_seen], "o", color=color, label=name, gid="rate", **dots)
    if (is_partial := is_seen & ~periods.is_whole).any():
        rings: style.Pen = {"markersize": 5, "markerfacecolor": "white", "color": color}
        spots = periods.starts[is_partial], watch.values[is_partial]
        ax.plot(*spots, "o", label=f"part of one {periods.unit}, not judged", **rings)
    label = watch.requirement.metric.label
    ax.set_ylabel(capitalised(label) + (", at best" if watch.n_in_favour else ""))
    style.show_percents(ax.yaxis)
    # A period of one or two labels should not squeeze all the others.
    is_usual = is_seen & (watch.whole >= np.median(watch.whole[is_seen]) / 2)
    shown = np.r_[low[is_usual], high[is_usual], watch.values[is_seen], watch.requirement.limit]
    bottom, top = shown.min(), shown.max()
    ax.set_ylim(bottom - 0.04 * (top - bottom), top + 0.04 * (top - bottom))


def _draw_limit(ax: Axes, periods: Periods, watch: Watch) -> None:
    requirement, wrong = watch.requirement, style.two_colors()[1]
    name = style.with_signs(f"{requirement.metric.label} {requirement.bound}")
    look: style.Pen = {"color": style.ink(), "linewidth": 1, "linestyle": style.DASHED}
    ax.axhline(requirement.limit, label=name, gid="limit", **look)
    if (alarm := watch.alarm) is None:
        return
    at, since = periods.starts[alarm.at], periods.starts[alarm.since]
    ax.axvline(at, color=wrong, linewidth=1.4, label="alarm", gid="alarm")
    if alarm.since < alarm.at:
        ax.axvspan(since, at, color=wrong, alpha=0.15, linewidth=0, label="the fall that raised it")
    if len(over := watch.periods_over):
        ax.plot(periods.starts[over], watch.part[over], "o", color=wrong, markersize=4, gid="over")


def _draw_shares(ax: Axes, periods: Periods, columns: Mapping[str, Array]) -> None:
    pen = style.pen(0) | {"color": style.MUTED}
    if "review_rate" in columns:
        _draw_line(ax, periods, columns["review_rate"], style.pen(2) | {"label": "reviewed"})
        pen["label"] = "flagged"
    _draw_line(ax, periods, columns["flagged_rate"], pen)
    ax.set_ylabel("Share of rows" if "review_rate" in columns else "Share flagged")
    style.show_percents(ax.yaxis)


def _draw_line(ax: Axes, periods: Periods, values: Array, pen: style.Pen) -> None:
    """Join the periods with a line, and break it where the log has a gap."""
    starts = periods.starts
    steps = np.diff(starts).astype(float)
    gaps = np.flatnonzero(steps > 1.5 * steps.min(initial=np.inf)) + 1
    x, y = np.insert(starts, gaps, starts[gaps]), np.insert(values.astype(float), gaps, np.nan)
    thin: style.Pen = {"linewidth": 1.2, "marker": "o", "markersize": 1.5}
    ax.plot(x, y, **pen | thin)


def _time_axis(ax: Axes, periods: Periods) -> None:
    if periods.starts.dtype.kind != "M":
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:.0f}"))
        ax.set_xlabel("Period")
        return
    # A short log is padded, or its ticks would fall between the periods.
    first, last = periods.starts[[0, -1]]
    if (last - first).astype(int) < 4:
        ax.set_xlim(first - 2, last + 2)
    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
