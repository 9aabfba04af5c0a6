"""Judge every model at one threshold that is already deployed, and not each at its own pick.

Each model is checked against the requirements there, and each pair is compared by a paired Bayesian
bootstrap of their decisions. A draw gives each row, or each cluster, an exponential weight, and
adds an unseen one of each class on which the models disagree. For a rate within one class, that
gives the bounds of McNemar's exact test. It assumes independent rows or clusters, and that none
that the sample lacks is larger than the largest that it has.

If these very rows chose the threshold, it may be a lucky one. The chance of error is then shared
among all the thresholds that could have been chosen (Bonferroni).
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from thresholds.comparing.pairs import (
    Difference,
    SharedRows,
    percentile_difference,
    reversed_difference,
    subtract,
    untested_difference,
)
from thresholds.comparing.ranking import Doubt, JudgedModel, Ranking
from thresholds.core.cuts import NOTHING
from thresholds.core.errors import InputError
from thresholds.core.metrics import Confusion, Counts, ratio
from thresholds.core.tally import Array
from thresholds.core.text import listing, on_command_line, option
from thresholds.decide.cases import Measure
from thresholds.decide.context import Context
from thresholds.decide.evidence import Status, overall_status, weigh
from thresholds.decide.goal import OBJECTIVES, Goal, Requirement
from thresholds.decide.point import OperatingPoint, cases_at, point_at_cut, point_at_threshold
from thresholds.decide.policy import Policy
from thresholds.decide.policy_use import keywords_under, single_threshold
from thresholds.stats.binomial import Interval
from thresholds.stats.cluster_variance import bundle

# What two models are tested on: a requirement's metric, or with None the objective.
Criterion = Requirement | None

# Each row is in one of eight cells: whether it is positive, and whether each model flags it.
_CELLS = (2, 2, 2)


def require_one_threshold(policy: Policy) -> None:
    if policy.group_thresholds is not None:
        check = "`check --policy` and --score" if on_command_line() else "its collection's check"
        raise InputError(
            "This policy was picked by group or class, and a comparison is over all the rows. "
            f"Judge each model with {check}."
        )


def baseline_under(policy: Policy, names: Sequence[str]) -> str:
    """Find the model that the policy was picked for. Their order is no evidence of it."""
    if policy.columns["score"] not in names:
        raise InputError(
            f"The policy does not tell which of {listing(names)} is deployed. "
            f"Name that one with {option('baseline')}."
        )
    return str(policy.columns["score"])


def goal_under(
    policy: Policy,
    maximize: object = None,
    cost_fp: object = None,
    cost_fn: object = None,
    **limits: object,
) -> Goal:
    """Take a policy's requirements and objective, wherever the caller gives none."""
    require_one_threshold(policy)
    keywords = keywords_under(policy, None, **limits) | {"confidence_level": None}
    cost_fp = policy.cost_fp if cost_fp is None else cost_fp
    cost_fn = policy.cost_fn if cost_fn is None else cost_fn
    goal = Goal.parse(cost_fp=cost_fp, cost_fn=cost_fn, **keywords)
    if not goal.costs:
        objective = policy.objective if policy.objective in OBJECTIVES else goal.objective
        goal = replace(goal, maximize=objective)
    lacks_function = policy.objective == "custom" and not goal.costs  # a policy stores none
    if maximize is None and not lacks_function:
        return goal
    if not (lacks_function or goal.asks_for_value):
        raise InputError(
            f"{option('maximize')} picks a threshold, but the policy has one. Leave out either."
        )
    if maximize is None or callable(maximize):
        raise InputError(
            "Models at a deployed threshold cannot be tested on a function. "
            f"Name a metric to test them on, as in {option('maximize', 'f1')}."
        )
    return Goal.parse(maximize, **keywords)


def judge_at(context: Context, row_cuts: Array, goal: Goal, policy: Policy) -> JudgedModel:
    """Judge a model at a policy's threshold. It has a point there even if it misses a limit."""
    point = point_at_threshold(context, single_threshold(policy, context))
    merit = goal.on(context).merit(point)
    return JudgedModel(context, row_cuts, "pass", point, -math.inf if math.isnan(merit) else merit)


class _Deficit(NamedTuple):
    least: float  # the lower bound on how far a model trails
    shift: float  # the most that dropped rows could change that


@dataclass(frozen=True, eq=False)
class Deployed(Ranking):
    """A ranking in which a model can be worse in the objective, or in a rate that it misses."""

    has_stated_level: bool = False  # whether the policy or the caller gave the confidence level
    n_choices: int = 1  # how many thresholds the deployed one was picked from on these rows
    _gaps: dict[tuple[str, str, float], Mapping[Criterion, Difference]] = field(
        default_factory=dict
    )

    @property
    def threshold(self) -> float:
        return self.models[self.reference].point.threshold

    @cached_property
    def matching(self) -> dict[str, OperatingPoint]:
        """The point at which each candidate comes nearest to flagging as many as the baseline."""
        wanted, points = self.models[self.reference].point.flagged, {}
        for name in self.candidates:
            context = self.models[name].context
            cuts = np.arange(NOTHING if context.can_flag_nothing else 0, len(context))
            nearest = cuts[abs(context.counts_at(cuts).flagged - wanted).argmin()]
            points[name] = point_at_cut(context, int(nearest))
        return points

    # One model against the requirements.

    def meets(self, name: str) -> bool:
        return not self.missed(name)

    def shown_to_miss(self, name: str) -> list[Requirement]:
        return [each for each in self.missed(name) if self._check(name, each) == "fail"]

    def not_shown_to_meet(self, name: str) -> list[Requirement]:
        return [each for each in self.goal.requirements if self._check(name, each) != "pass"]

    def _check(self, name: str, requirement: Requirement) -> Status:
        """Test a requirement. A limit on a count is tested as one on its share of the rows."""
        model, rate = self.models[name], requirement.as_rate(self.data.n_samples)
        if not rate.is_rate:  # a floor on F1, say, which no test covers
            return "inconclusive"
        # A pass has half of the chance of error. Any false failure fails the gate, so all the
        # checks share the other half.
        goal = Goal((rate,), confidence_level=self.confidence_level)
        goal = goal.shared_among(2 * self.n_choices)
        n_checks = len(self.models) * len(self.goal.requirements)
        (found,) = weigh(model.point, goal, model.context.rounding, groups=n_checks)
        return found.status

    # The test of two models.

    @staticmethod
    def alpha_among(confidence_level: float, n_models: int, goal: Goal) -> float:
        return (1 - confidence_level) / n_models / (1 + len(goal.requirements))

    @property
    def criteria(self) -> list[Criterion]:
        return [None, *self.goal.requirements]

    def _measure(self, criterion: Criterion) -> Measure:
        """Make a function from counts to a number, of which higher is better."""
        if criterion is None:
            return self.goal.merit
        sign = 1 if criterion.is_floor else -1
        return lambda counts: sign * criterion.metric.of(counts)

    def difference(self, first: str, second: str, *, to_win: bool = False) -> Difference:
        return self.gaps(first, second, to_win=to_win)[None]

    def gaps(
        self, first: str, second: str, *, to_win: bool = False
    ) -> Mapping[Criterion, Difference]:
        """Bound how much better the first model is by each criterion."""
        alpha = self.alpha(to_win=to_win)
        if (first, second, alpha) not in self._gaps:
            one, other = sorted((first, second), key=list(self.models).index)
            found = self._test_decisions(one, other, alpha, plain=False)
            self._gaps[one, other, alpha] = found
            self._gaps[other, one, alpha] = {
                each: reversed_difference(gap) for each, gap in found.items()
            }
        return self._gaps[first, second, alpha]

    def _test_decisions(
        self, first: str, second: str, alpha: float, *, plain: bool
    ) -> dict[Criterion, Difference]:
        """Test each criterion. In a `plain` test an unseen row is as light as any that was seen."""
        one, other = self.models[first], self.models[second]
        context, rng = one.context, np.random.default_rng(self.seed)
        unseen = _lightest_rows(self.rows) if plain else _unseen_weights(self.rows, context)
        drawn = list(_draw_counts(self.rows, one, other, unseen, self.n_resamples, rng))
        found: dict[Criterion, Difference] = {}
        for criterion in self.criteria:
            measure = self._measure(criterion)
            estimate = float(_gap(measure, one.point, other.point))
            if criterion is None and self.goal.asks_for_value:
                found[criterion] = untested_difference(estimate)
                continue
            gaps = np.array([_gap(measure, *pair)[:, 0] for pair in drawn])
            gap = percentile_difference(estimate, gaps.min(axis=0), gaps.max(axis=0), alpha)
            if self.n_choices > 1 and math.isfinite(estimate):
                gap = _stretched(gap, alpha, self.n_choices, _range_of(measure, context))
            found[criterion] = gap
        return found

    def _deficits(
        self, name: str, other: str, *, to_win: bool = False
    ) -> dict[Criterion, _Deficit]:
        """Find how far a model trails in the objective, and in each rate that it surely misses."""
        gaps, deficits = self.gaps(other, name, to_win=to_win), {}
        cases = [cases_at(self.models[each].point) for each in (name, other)]
        for criterion in (None, *self.shown_to_miss(name)):
            if (least := gaps[criterion].interval.low) > -math.inf:
                shift = sum(each.largest_shift(self._measure(criterion)) for each in cases)
                deficits[criterion] = _Deficit(least, shift)
        return deficits

    def worse_in(self, name: str, other: str, *, to_win: bool = False) -> list[Criterion]:
        deficits = self._deficits(name, other, to_win=to_win)
        return [each for each, deficit in deficits.items() if deficit.least > deficit.shift]

    def beats(self, first: str, second: str, *, to_win: bool = False) -> bool:
        is_better = bool(self.worse_in(second, first, to_win=to_win))
        return is_better and not self.worse_in(first, second, to_win=to_win)

    def turns_on_dropped_rows(self, first: str, second: str) -> bool:
        deficits = self._deficits(second, first).values()
        return any(shift > 0 and abs(least) <= shift for least, shift in deficits)

    # The winner, and the gate.

    @property
    def winner(self) -> str | None:
        best = self.order[0]
        if self.goal.asks_for_value or self.rivals or self.not_shown_to_meet(best):
            return None
        return best

    def has_regressed(self, name: str) -> bool:
        """A gain in one criterion excuses no loss in another: that trade is for a new pick."""
        return name in self.candidates and bool(self.worse_in(name, self.reference))

    @cached_property
    def status(self) -> Status:
        return overall_status([self.status_of(name) for name in self.models])

    def status_of(self, name: str) -> Status:
        if name == self.baseline:  # which is not on trial
            return "pass"
        if self.has_regressed(name) or self.shown_to_miss(name):
            return "fail"
        return "inconclusive" if name in self.doubts else "pass"

    def unproven(self, name: str) -> list[Requirement]:
        """List the requirements that a model is not shown to meet, and does worse in."""
        gaps = self.gaps(self.reference, name)
        return [each for each in self.not_shown_to_meet(name) if gaps[each].interval.low > 0]

    def uncertified(self, name: str) -> list[Requirement]:
        if not self.has_stated_level:
            return []
        return [each for each in self.not_shown_to_meet(name) if each.is_rate]

    def _doubt(self, name: str) -> Doubt | None:
        if self.missed(name):
            return "missed"
        return "unproven" if self.unproven(name) else super()._doubt(name)

    def _is_copy(self, name: str) -> bool:
        return np.array_equal(self.models[name].flagged, self.models[self.reference].flagged)

    def _is_undefined(self, name: str) -> bool:
        merits = self.models[name].merit, self.models[self.reference].merit
        return max(merits) == -math.inf or super()._is_undefined(name)

    def _loses_plain_test(self, name: str) -> bool:
        gaps = self._test_decisions(self.reference, name, self.alpha(), plain=True)
        return any(gaps[each].interval.low > 0 for each in (None, *self.not_shown_to_meet(name)))


def _gap(measure: Measure, first: Confusion, second: Confusion) -> Array:
    """Subtract a measure of two models' counts. An undefined rate is the worst there is."""
    return subtract(*(np.nan_to_num(measure(each), nan=-np.inf) for each in (first, second)))


def _stretched(found: Difference, alpha: float, n_choices: int, widest: float) -> Difference:
    """Share `alpha` among choices. No draws reach so far, so stretch as for a normal interval."""
    stretch = NormalDist().inv_cdf(alpha / n_choices) / NormalDist().inv_cdf(alpha)
    low, high = (found.estimate + stretch * (end - found.estimate) for end in found.interval)
    widest = max(widest, *map(abs, found.interval))
    return replace(found, interval=Interval(max(low, -widest), min(high, widest)))


def _range_of(measure: Measure, context: Context) -> float:
    """Find how far apart any two models can be, when each flags all or none of each class."""
    positives, negatives = context.n_positives, context.n_negatives
    tp, fp = np.array(list(product((0, positives), (0, negatives)))).T
    extremes = measure(Counts(tp, fp, positives, negatives))
    return float(np.fmax.reduce(extremes) - np.fmin.reduce(extremes))


# The bootstrap. Whatever is given by class has the negatives first.


def _draw_counts(
    rows: SharedRows,
    first: JudgedModel,
    second: JudgedModel,
    unseen_weights: Array,
    n_draws: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Counts, Counts]]:
    """Yield both models' counts in the same draws, for each way that the unseen rows could go."""
    context = first.context
    cells = np.ravel_multi_index((rows.positive, first.flagged, second.flagged), _CELLS)
    if (members := context.tally.members) is None:  # a sum of exponential weights is a gamma
        totals, squares = (np.bincount(cells, each, 8) for each in (rows.weights, rows.squares))
        scale = np.nan_to_num(ratio(squares, totals), nan=1)
        drawn = rng.gamma(totals / scale, scale, (n_draws, 8))
    else:
        bundles = bundle(members.clusters, rng).astype(np.intp)
        totals = np.bincount(8 * bundles + cells, rows.weights, 8 * (bundles.max() + 1))
        by_bundle = totals.reshape(-1, 8).astype(float)
        drawn = rng.standard_exponential((n_draws, len(by_bundle))) @ by_bundle
    is_present = np.array([not rows.positive.all(), rows.positive.any()])
    unseen = rng.exponential(np.where(is_present, unseen_weights, 0), (n_draws, 2))

    def counts(table: Array) -> Counts:  # from draws by class and by one model's decision
        negatives, positives = table[..., ::-1].cumsum(axis=-1).transpose(1, 0, 2)
        return context.resampled_counts(positives, negatives)

    for first_flags in product((0, 1), repeat=2):
        table = drawn.reshape(-1, *_CELLS).copy()
        for label, flags in enumerate(first_flags):
            table[:, label, flags, 1 - flags] += unseen[:, label]
        yield counts(table.sum(axis=3)), counts(table.sum(axis=2))


def _unseen_weights(rows: SharedRows, context: Context) -> Array:
    """Weigh an unseen row of each class, or a cluster as large as the largest of either class."""
    _, false_alarm, miss, _ = context.design.unseen_weights(context.tally)
    if (members := context.tally.members) is None:
        return np.array([false_alarm, miss], float)
    weights = _row_weights(rows)
    copies = None if rows.weights is None else rows.weights / weights
    largest = np.bincount(2 * members.clusters.astype(np.intp) + rows.positive, copies).max()
    heaviest = np.array([weights[mask].max(initial=0) for mask in (~rows.positive, rows.positive)])
    return np.maximum([false_alarm, miss], largest * heaviest)


def _lightest_rows(rows: SharedRows) -> Array:
    weights = _row_weights(rows)
    return np.array([weights[mask].min(initial=np.inf) for mask in (~rows.positive, rows.positive)])


def _row_weights(rows: SharedRows) -> Array:
    """Find what one drawn row weighs. A frequency weight of 3 is three rows that weigh 1."""
    return np.ones(len(rows.positive)) if rows.weights is None else rows.squares / rows.weights
