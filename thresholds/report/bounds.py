"""The library's bounds on each rate at every stop, for each kind of check that the page offers."""

from dataclasses import replace
from functools import cache

import numpy as np

from thresholds.core.metrics import Metric
from thresholds.core.output import Json
from thresholds.core.tally import Array
from thresholds.decide.context import Context, Projection
from thresholds.decide.evidence import risks
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal, Requirement
from thresholds.decide.point import PointContext, rounded_effective_size
from thresholds.report.opening import at_confidence
from thresholds.report.stops import Stops
from thresholds.report.wording import shown_rates
from thresholds.stats.sample import Sample, widest_bounds

STEP = 1e-6  # of the log-odds in which bounds are stored
END = 99  # the log-odds that stand for a rate of 0 or 1
_PROBES = 0.3141, 0.0271  # prevalences that no data is likely to have exactly


def odds_power(metric: Metric) -> int | None:
    """The power of the prevalence's odds to which a rate's odds are proportional, if any is."""
    hits, misses = (
        {cell in ("tp", "fn") for cell in side} for side in (metric.share.hits, metric.share.misses)
    )
    return hits.pop() - misses.pop() if len(hits) == len(misses) == 1 else None


def bounds_columns(stops: Stops, context: Context, goal: Goal) -> dict[str, Json] | None:
    """For each kind of check and rate, entries of a prevalence and the numbers of two `columns`.

    An entry for "any" prevalence is there only where this design's bounds follow `odds_power`.
    """
    if not context.design.allows_inference:
        return None
    columns: list[Array] = []

    @cache
    def samples(prevalence: float | None) -> list[Sample]:
        projected = context.under(Projection.if_any(prevalence, None))
        return [sample for sample, _ in stops.cases_in(projected)]

    @cache
    def bounds(metric: Metric, alpha: float, prevalence: float | None) -> Array:
        """As they would be at even odds, so that several prevalences share one column."""
        found = np.array(widest_bounds(samples(prevalence), metric, alpha))
        odds = 1 if prevalence is None else prevalence / (1 - prevalence)
        with np.errstate(divide="ignore"):
            shifted = np.log(found) - np.log1p(-found) - (odds_power(metric) or 0) * np.log(odds)
        return shifted.clip(-END, END)

    def number(column: Array) -> int:
        for place, known in enumerate(columns):
            if _are_alike(known, column):
                return place
        columns.append(column)
        return len(columns) - 1

    def entries(metric: Metric, alphas: tuple[float, float]) -> list[Json]:
        def sides(prevalence: float | None) -> list[Array]:
            return [bounds(metric, alpha, prevalence)[side] for side, alpha in enumerate(alphas)]

        if odds_power(metric) == 0:
            return [["any", *map(number, sides(None))]]
        found = {each: sides(each) for each in _named_prevalences(context)}
        listed: list[Json] = [[each, *map(number, both)] for each, both in found.items()]
        if odds_power(metric) and context.tally.tp[-1] and context.tally.fp[-1]:
            first, second = map(sides, _PROBES)
            if all(map(_are_alike, first, second)):
                listed.append(["any", *map(number, first)])
        return listed

    others = tuple(each for each in goal.rates if each.keyword != "min_precision")
    floor = Requirement.parse("min_precision", 0)
    checks = {
        "observed": Goal(),
        "floor": at_confidence(replace(goal, requirements=(floor, *others))),
    }
    if others:
        checks["noFloor"] = at_confidence(replace(goal, requirements=others))
    by_check = {
        name: {metric.name: entries(metric, _alphas(check, metric)) for metric in shown_rates(goal)}
        for name, check in checks.items()
    }
    return by_check | {"columns": list(map(_packed, columns))}


def effective_size_columns(
    stops: Stops, context: Context, goal: Goal
) -> dict[str, tuple[Array, Array]]:
    """If rows come in clusters, those behind each rate at each stop, and how many they are worth.

    The worth is 0 where it cannot be told.
    """
    if not (context.data.from_clusters and context.design.allows_inference):
        return {}
    sample, _ = stops.cases_in(context.under(None))[0]
    points, found = (
        PointContext(context.data, sample, context.rows_flagged(stops.cuts)),
        {},
    )
    for metric in shown_rates(goal):
        rows = np.broadcast_to(points.real_rows(metric.share.of), len(stops.cuts))
        worth = map(
            rounded_effective_size,
            np.broadcast_to(points.effective_size(metric.share), len(rows)),
            rows,
        )
        found[metric.name] = rows, np.fromiter(worth, int)
    return found


def _named_prevalences(context: Context) -> list[float | None]:
    """None, the opening one, and the data's own if it is short enough for a reader to type."""
    own = context.under(None).counts_at(0).prevalence
    named = [None, (context.projection or Projection()).prevalence]
    return [*named, *[own] * (0 < own < 1 and float(f"{own:.6g}") == own)]


def _alphas(goal: Goal, metric: Metric) -> tuple[float, float]:
    """The risks of the lower and the upper bound that a check prints."""
    required = next((each for each in goal.rates if each.metric is metric), None)
    if required is None or (both := risks(goal)) is None:
        alpha = goal.alpha or (1 - USUAL_CONFIDENCE) / 2
        return alpha, alpha
    return both if required.is_floor else both[::-1]


def _are_alike(one: Array, other: Array) -> bool:
    return np.allclose(one, other, rtol=0, atol=STEP, equal_nan=True)


def _packed(log_odds: Array) -> list[int | None]:
    """Whole steps from the last known value, which take half the digits. None is undefined."""
    known, packed = ~np.isnan(log_odds), np.full(len(log_odds), None)
    packed[known] = np.diff(np.round(log_odds[known] / STEP).astype(int), prepend=0)
    return packed.tolist()
