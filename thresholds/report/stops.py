"""The thresholds that the slider can stop at, with the counts, verdicts and bounds at each.

The page's script does no statistics. All that it may need is worked out here, by the code that
`check` uses, and stored as columns with an entry for each stop.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from itertools import pairwise
from typing import Self

import numpy as np

from thresholds.core import coarse
from thresholds.core.cuts import NOTHING, portable
from thresholds.core.metrics import CELLS, Metric
from thresholds.core.output import Json
from thresholds.core.tally import Array
from thresholds.decide.cases import Cases
from thresholds.decide.context import Context, Projection
from thresholds.decide.evidence import risks
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal, parse_limits
from thresholds.decide.point import HANDFUL, OperatingPoint, PointContext, rounded_effective_size
from thresholds.plotting.score_axis import ScoreAxis
from thresholds.plotting.style import roundest
from thresholds.plotting.thinning import spread_cuts
from thresholds.report.wording import shown_rates, threshold_text

# Of several outcomes, the latest here decides. Only the script finds one uncertified or unknown.
OUTCOMES = ("pass", "uncertified", "inconclusive", "withheld", "unknown", "fail")
PASS, _, INCONCLUSIVE, WITHHELD, _, FAIL = range(len(OUTCOMES))

STEP = 1e-6  # of the log-odds in which bounds are stored
END = 99  # the log-odds that stand for a rate of 0 or 1
_PROBES = 0.3141, 0.0271  # prevalences that no data is likely to have exactly


@dataclass(frozen=True, eq=False)
class Stops:
    """Cuts of a sweep, strictest first, with a short threshold that gives exactly each one."""

    context: Context
    cuts: Array
    labels: list[float]

    @classmethod
    def of(
        cls, context: Context, axis: ScoreAxis, limit: int, named: Mapping[int, float | None]
    ) -> Self:
        """Keep every cut, or about `limit` of them. Those that are `named` are always kept."""
        labels: dict[int, float] = {}
        cuts = np.arange(len(context))
        if len(context) > limit:
            even = axis.cuts_before(context, np.linspace(0, 1, limit // 6)).clip(
                max=len(context) - 1
            )
            cuts = np.union1d(spread_cuts(context, limit // 6), even)
            if not context.is_coarse:
                labels = _round_stops(context, cuts, limit)
                cuts = cuts[[0, -1]]
        for cut in {*cuts.tolist(), *named} - {NOTHING, *labels}:
            labels[cut] = context.shorten(context.threshold_at(cut), cut)
        labels |= {cut: label for cut, label in named.items() if label is not None}
        if context.can_flag_nothing:
            labels.setdefault(NOTHING, context.unreachable_threshold)
        order = sorted(labels)
        return cls(context, np.array(order), [labels[cut] for cut in order])

    def index(self, point: OperatingPoint) -> int:
        return int(np.searchsorted(self.cuts, self.context.cut_at(point.threshold)))

    @property
    def is_complete(self) -> bool:
        return not self.context.is_coarse and int((self.cuts >= 0).sum()) == len(self.context)

    @property
    def thresholds(self) -> Array:
        """The loosest score that each stop flags. The entry for flagging nothing is a filler."""
        return self.context.thresholds[self.cuts]

    def cuts_in(self, context: Context) -> Array:
        """Find the cut of each stop in some of the same rows, such as a group."""
        return np.where(self.cuts == NOTHING, NOTHING, context.cuts_at(self.thresholds))

    def cases_in(self, context: Context, thresholds: Array | None = None) -> Cases:
        """Gather the evidence of some rows at each stop's label, or at other such `thresholds`."""
        if thresholds is None:
            thresholds = self._like_scores(self.labels)
        return Cases.at(context, self.cuts_in(context), thresholds)

    def _like_scores(self, thresholds: Sequence[float]) -> Array:
        with np.errstate(over="ignore"):
            return np.array(thresholds, np.result_type(self.context.thresholds, 0.0))

    @cached_property
    def _next_scores(self) -> list[float | None]:
        return [_next_score(self.context, cut) for cut in self.cuts.tolist()]

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """The strictest and the loosest threshold that flags the rows of each stop."""
        beyond = self.context.unreachable_threshold
        own = self._like_scores([self.context.threshold_at(cut) for cut in self.cuts.tolist()])
        after = self._like_scores([-beyond if each is None else each for each in self._next_scores])
        return own, np.nextafter(after, own)

    def depend_on_exact_threshold(self, context: Context) -> Array:
        """Mark the stops where thresholds that flag the same rows have different evidence.

        They may lie among rows without a label, or in different strata of weights.
        """
        differ = np.zeros(len(self.cuts), bool)
        if context.design.is_approximate or context.left_out.unlabelled is not None:
            strict, loose = (self.cases_in(context, end) for end in self._ends)
            for one, other in zip(strict.samples, loose.samples, strict=True):
                for cell in CELLS:
                    for name, values in vars(getattr(one, cell)).items():
                        differ |= values != getattr(getattr(other, cell), name)
                for ours, theirs in zip(one.unsampled, other.unsampled, strict=True):
                    differ |= ours != theirs
        return differ

    def columns(self) -> dict[str, Json]:
        """Describe each stop to the script. Scores go as text, to keep big integers exact."""
        tally, cuts = self.context.tally, self.cuts.tolist()
        own = [None if cut == NOTHING else tally.thresholds[cut].item() for cut in cuts]
        after = zip(self._next_scores, [*own[1:], None], strict=True)
        seen, *completed = self.cases_in(self.context.unprojected).every_counts
        values = self.context.unprojected.values_at(self.cuts)
        counts = {"tp": seen.tp, "fp": seen.fp}
        if values:
            counts |= {"tpValue": values.tp, "fpValue": values.fp}
        return {
            "label": [threshold_text(label) for label in self.labels],
            # Zero stands for what the page can work out: the label, and the next stop's own score.
            "own": [_score_text(*pair) for pair in zip(own, self.labels, strict=True)],
            "beyond": [_score_text(*pair) for pair in after],
            "counts": {name: column.tolist() for name, column in counts.items()},
            "completed": [
                {name: runs(getattr(counts, name)) for name in CELLS} for counts in completed
            ],
            "thin": [runs(each.astype(int)) for each in self.thinness()],
        }

    def thinness(self) -> tuple[Array, Array]:
        """Mark where precision rests on a handful of rows: as counted, and at a set prevalence.

        That may magnify the few rows of one class.
        """
        flagged = self.context.rows_flagged(self.cuts)
        sample = self.context.sample_at(self.cuts)
        fewer = np.minimum(sample.tp.effective()[0], sample.fp.effective()[0])
        is_few = (flagged > 0) & (flagged < HANDFUL)
        return is_few, is_few | ((flagged > 0) & (fewer < HANDFUL))


def runs(values: Array) -> list[Json]:
    """Run-length encode a column, as the stops where it changes and what it changes to."""
    at = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return [at.tolist(), values[at].tolist()]


def _score_text(score: float | None, implied: float | None) -> str | int:
    return 0 if score is None or score == implied else repr(score)


def _next_score(context: Context, cut: int) -> float | None:
    """Find the strictest score that a cut leaves unflagged."""
    scores, place = coarse.scores_around(context.scored, cut)
    return scores[place + 1].item() if place + 1 < len(scores) else None


def _round_stops(context: Context, cuts: Array, limit: int) -> dict[int, float]:
    """Label a round threshold between each two cuts, and those that a reader is likely to type."""
    scores = context.thresholds[cuts].tolist()
    between = [roundest(*sorted(pair)) for pair in pairwise(scores)]
    stops = {}
    for value in [*between, *_likely(context, limit // 4)]:
        cut = context.cut_at(value)
        if cut != NOTHING:
            stops[cut] = portable(value, context.thresholds, cut, context.lower_is_positive)
    return stops


def _likely(context: Context, most: int) -> Iterable[float]:
    """List the multiples of a power of ten across the bulk of the scores, such as 0.01 to 0.99."""
    low, high = sorted(
        context.thresholds[[len(context) // 1000, -1 - len(context) // 1000]].tolist()
    )
    if not 1e-12 * max(abs(low), abs(high)) < high - low < 1e15:
        return []
    exponent = int(np.ceil(np.log10((high - low) / most)))
    if context.thresholds.dtype.kind != "f":
        step = 10 ** max(exponent, 0)
        return range(low // step * step, high + 1, step)
    first, last = (round(end / 10.0**exponent) for end in (low, high))
    return [float(f"{digits}e{exponent}") for digits in range(first, last + 1)]


def outcomes(stops: Stops, context: Context, goal: Goal, groups: int = 1) -> Array:
    """Judge each requirement at each stop, in rows that are one of so many `groups`."""
    cases, found = stops.cases_in(context), []
    for each in goal.requirements:
        met, missed = cases.met_and_missed(each, risks(goal, groups), context.rounding)
        left_open = np.where(cases.could_change(each.metric), WITHHELD, INCONCLUSIVE)
        found.append(np.where(met, PASS, np.where(missed, FAIL, left_open)))
    return np.array(found)


def worst_outcomes(stops: Stops, parts: Sequence[Context], goal: Goal) -> list[Json]:
    """Give each requirement's worst outcome in some groups, at each stop."""
    worst = reduce(np.maximum, (outcomes(stops, part, goal, len(parts)) for part in parts))
    return list(map(runs, worst))


def with_floor(goal: Goal, floor: float | None) -> Goal:
    """Return the goal as it is when the reader changes or clears the floor on precision."""
    return replace(goal, requirements=parse_limits(goal.limits | {"min_precision": floor}))


def at_confidence(goal: Goal) -> Goal:
    """Return the goal as it is when the reader asks for confidence."""
    return replace(goal, confidence_level=goal.confidence_level or USUAL_CONFIDENCE)


def odds_power(metric: Metric) -> int | None:
    """Find the power of the prevalence's odds to which a rate's odds are proportional, if any.

    It is 1 for precision, -1 for NPV, and 0 for a rate within one class, such as recall.
    """

    def power(cells: Iterable[str]) -> int | None:
        if set(cells) <= {"tp", "fn"}:
            return 1
        return 0 if set(cells) <= {"fp", "tn"} else None

    of_hits, of_misses = power(metric.share.hits), power(metric.share.misses)
    return None if of_hits is None or of_misses is None else of_hits - of_misses


def bounds_columns(stops: Stops, context: Context, goal: Goal) -> dict[str, Json] | None:
    """Bound each rate at every stop, for each kind of check that the page offers.

    A rate has a list of entries. Each is a prevalence, and the places in "columns" of the lower and
    the upper bound. An entry for "any" prevalence is there only where this design's bounds follow
    `odds_power`, so that the script can move them to the prevalence that the reader types.
    """
    if not context.design.allows_inference:
        return None
    columns: list[Array] = []

    @cache
    def cases(prevalence: float | None) -> Cases:
        return stops.cases_in(context.under(Projection.if_any(prevalence, None)))

    @cache
    def bounds(metric: Metric, alpha: float, prevalence: float | None) -> Array:
        """Give them as log-odds at a prevalence of 50%, so that prevalences can share a column."""
        found = np.array(cases(prevalence).bounds(metric, alpha))
        odds = 1 if prevalence is None else prevalence / (1 - prevalence)
        with np.errstate(divide="ignore"):
            shifted = np.log(found) - np.log1p(-found) - (odds_power(metric) or 0) * np.log(odds)
        return shifted.clip(-END, END)

    def number(column: Array) -> int:
        """Store a column unless it is stored already, and return its place."""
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

    checks = {"observed": Goal(), "floor": at_confidence(with_floor(goal, 0))}
    if with_floor(goal, None).rates:
        checks["noFloor"] = at_confidence(with_floor(goal, None))
    by_check = {
        name: {metric.name: entries(metric, _alphas(check, metric)) for metric in shown_rates(goal)}
        for name, check in checks.items()
    }
    return by_check | {"columns": list(map(_packed, columns))}


def effective_size_columns(stops: Stops, context: Context, goal: Goal) -> dict[str, Json]:
    """For clustered rows, give each rate's denominator and effective sample size at each stop.

    The size is 0 where it cannot be told.
    """
    if not (context.data.is_clustered and context.design.allows_inference):
        return {}
    sample = stops.cases_in(context.unprojected).sample
    points = PointContext(context.data, sample, context.rows_flagged(stops.cuts))
    found = {}
    for metric in shown_rates(goal):
        rows = np.broadcast_to(points.real_rows(metric.share.of), len(stops.cuts))
        sizes = np.broadcast_to(points.effective_size(metric.share), len(rows))
        rounded = np.fromiter(map(rounded_effective_size, sizes, rows), int)
        found[metric.name] = [runs(rows), runs(rounded)]
    return found


def _named_prevalences(context: Context) -> list[float | None]:
    """List None, the opening prevalence, and the data's own if a reader could type it."""
    own = context.unprojected.counts_at(0).prevalence
    named = [None, (context.projection or Projection()).prevalence]
    if 0 < own < 1 and float(f"{own:.6g}") == own:
        named.append(own)
    return named


def _alphas(goal: Goal, metric: Metric) -> tuple[float, float]:
    """Return the risks of the lower and the upper bound that a check prints."""
    required = next((each for each in goal.rates if each.metric is metric), None)
    if required is None or (both := risks(goal)) is None:
        alpha = goal.alpha or (1 - USUAL_CONFIDENCE) / 2
        return alpha, alpha
    return both if required.is_floor else both[::-1]


def _are_alike(one: Array, other: Array) -> bool:
    return np.allclose(one, other, rtol=0, atol=STEP, equal_nan=True)


def _packed(log_odds: Array) -> list[int | None]:
    """Delta-encode a column in whole steps, which takes half the digits. None is undefined."""
    known, packed = ~np.isnan(log_odds), np.full(len(log_odds), None)
    packed[known] = np.diff(np.round(log_odds[known] / STEP).astype(int), prepend=0)
    return packed.tolist()
