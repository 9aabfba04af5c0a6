"""Models judged at one threshold that is already deployed, and not each at its own pick.

Each model is checked against the requirements there, and each pair is compared by the paired tests
of `comparing/deployed.py`. If these very rows chose the threshold, it may be a lucky one, so
the risk is shared among all the thresholds that could have been chosen (Bonferroni).
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from statistics import NormalDist

import numpy as np

from thresholds.comparing.judging import JudgedModel
from thresholds.comparing.paired import Truth
from thresholds.comparing.paired_bootstrap import (
    Difference,
    between_draws,
    less,
    reversed_difference,
    untested,
)
from thresholds.comparing.ranking import Doubt, Ranking
from thresholds.core.cuts import NOTHING
from thresholds.core.errors import InputError
from thresholds.core.metrics import Confusion, Counts, ratio
from thresholds.core.tally import Array, Numbers, Tally
from thresholds.core.text import listing, on_command_line, option
from thresholds.decide.context import Context
from thresholds.decide.evidence import Status, overall_status, weigh
from thresholds.decide.goal import OBJECTIVES, Goal, Requirement
from thresholds.decide.point import OperatingPoint, cases_at, point_at_cut, point_at_threshold
from thresholds.decide.policy import Policy
from thresholds.decide.policy_use import keywords_under, single_threshold
from thresholds.stats.binomial import Interval
from thresholds.stats.cluster_sums import bundle
from thresholds.stats.designs import Design

# Two models' fixed decisions on the same rows, and how their counts could have come out.
#
# Each row is in one of eight cells, by its class and by which models flag it. A draw gives each
# row or cluster an exponential weight, and adds an unseen one of each class on which the models
# disagree. For a rate within one class, that makes the bounds those of the exact McNemar test. It
# assumes that no cluster that the sample lacks is larger than the largest that it has.

_CELLS = (2, 2, 2)  # whether positive, flagged by the first model, flagged by the second

# One model's positives and negatives in each draw: those that it flags, and then all of them.
Totals = tuple[Array, Array]


def draw_decisions(
    truth: Truth,
    flagged: tuple[Array, Array],
    design: Design,
    tally: Tally,
    n_draws: int,
    rng: np.random.Generator,
    *,
    plain: bool,
) -> Iterator[tuple[Totals, Totals]]:
    """The same draws four times: for each model that each class's unseen row could favour.

    In a `plain` test the unseen rows are only as heavy as the lightest that were seen.
    """
    cells = np.ravel_multi_index((truth.positive, *flagged), _CELLS)
    _, false_alarm, miss, _ = design.unseen_weights(tally)
    units, members = np.array([false_alarm, miss], float), tally.members
    if members is None:
        totals, squares = (np.bincount(cells, each, 8) for each in (truth.weights, truth.squares))
        scale = np.nan_to_num(ratio(squares, totals), nan=1)
        drawn = rng.gamma(totals / scale, scale, (n_draws, 8))
    else:
        by_bundle = _by_draw(bundle(members.clusters, rng), cells, truth.weights)
        drawn = rng.standard_exponential((n_draws, len(by_bundle))) @ by_bundle
        units = np.maximum(units, _largest_cluster(truth, members.clusters))
    if plain:
        weights = _row_weights(truth)
        classes = ~truth.positive, truth.positive
        units = np.array([weights[rows].min(initial=weights.max()) for rows in classes])
    units *= [not truth.positive.all(), truth.positive.any()]  # nothing of an absent class
    unseen = rng.exponential(units, (n_draws, 2))
    for sides in product((0, 1), repeat=2):
        table = drawn.reshape(-1, *_CELLS).copy()
        for positive, first in enumerate(sides):
            table[:, positive, first, 1 - first] += unseen[:, positive]
        yield _totals(table.sum(axis=3)), _totals(table.sum(axis=2))


def _row_weights(truth: Truth) -> Array:
    """What one drawn row weighs. A frequency weight of 3 is three rows that weigh 1."""
    return np.ones(len(truth.positive)) if truth.weights is None else truth.squares / truth.weights


def _heaviest_rows(truth: Truth) -> Array:
    """The weight of the heaviest negative, and of the heaviest positive."""
    each = _row_weights(truth)
    return np.array([each[rows].max(initial=0) for rows in (~truth.positive, truth.positive)])


def _largest_cluster(truth: Truth, clusters: Array) -> Array:
    """The most rows of either class in one cluster, weighed as negatives and as positives."""
    copies = None if truth.weights is None else truth.weights / _row_weights(truth)
    sizes = np.bincount(2 * clusters.astype(np.intp) + truth.positive, copies)
    return sizes.max() * _heaviest_rows(truth)


def _by_draw(draws: Array, cells: Array, weights: Array | None) -> Array:
    """The eight totals of each cluster, or of each bundle of clusters."""
    size = 8 * (int(draws.max()) + 1)
    return np.bincount(8 * draws.astype(np.intp) + cells, weights, size).reshape(-1, 8) * 1.0


def _totals(table: Array) -> Totals:
    negatives, positives = table[..., ::-1].cumsum(axis=-1).transpose(1, 0, 2)
    return positives, negatives


# What two models are tested on: a requirement's metric, or with None the objective.
Criterion = Requirement | None


def require_one_threshold(policy: Policy) -> None:
    if policy.group_thresholds is not None:
        check = "`check --policy` and --score" if on_command_line() else "its collection's check"
        raise InputError(
            "This policy was picked by group or class, and a comparison is over all the rows. "
            f"Judge each model with {check}."
        )


def baseline_under(policy: Policy, names: Sequence[str]) -> str:
    """The model that the policy was picked for. The order of the models is no evidence of it."""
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
    """A policy's requirements and objective, wherever the caller gives none."""
    require_one_threshold(policy)
    keywords = keywords_under(policy, None, **limits) | {"confidence_level": None}
    cost_fp = policy.cost_fp if cost_fp is None else cost_fp
    cost_fn = policy.cost_fn if cost_fn is None else cost_fn
    goal = Goal.parse(cost_fp=cost_fp, cost_fn=cost_fn, **keywords)
    if not goal.costs:
        objective = policy.objective if policy.objective in OBJECTIVES else goal.objective
        goal = replace(goal, maximize=objective)
    is_lost = policy.objective == "custom" and not goal.costs  # a policy stores no function
    if maximize is None and not is_lost:
        return goal
    if not (is_lost or goal.asks_for_value):
        raise InputError(
            f"{option('maximize')} picks a threshold, but the policy has one. Leave out either."
        )
    if maximize is None or callable(maximize):
        raise InputError(
            "Models at a deployed threshold cannot be tested on a function. "
            f"Name a metric to test them on, as in {option('maximize', 'f1')}."
        )
    return Goal.parse(maximize, **keywords)


def judge_at(curve: Context, row_cuts: Array, goal: Goal, policy: Policy) -> JudgedModel:
    """Every model has a point there, whether or not it meets the requirements."""
    context = curve
    point = point_at_threshold(context, single_threshold(policy, context))
    merit = goal.on(context).merit(point)
    return JudgedModel(curve, row_cuts, "pass", point, -math.inf if math.isnan(merit) else merit)


@dataclass(frozen=True, eq=False)
class Deployed(Ranking):
    """A model is worse than another in the objective, or in a rate that it is shown to miss."""

    _gaps: dict[tuple[str, str, float], Mapping[Criterion, Difference]] = field(
        default_factory=dict
    )

    n_choices: int = 1  # how many thresholds the deployed one was picked from on these rows

    @staticmethod
    def claims_per_model(goal: Goal) -> int:
        return 1 + len(goal.requirements)

    @property
    def threshold(self) -> float:
        return self.models[self.reference].point.threshold

    @property
    def criteria(self) -> list[Criterion]:
        return [None, *self.goal.requirements]

    def measure(self, criterion: Criterion) -> Callable[[Confusion], Numbers]:
        """From counts to a number, of which higher is better."""
        if criterion is None:
            return self.goal.merit
        return lambda counts: criterion.metric.of(counts) * (1 if criterion.is_floor else -1)

    def difference(self, first: str, second: str, *, to_win: bool = False) -> Difference:
        return self.gaps(first, second, to_win=to_win)[None]

    def gaps(
        self, first: str, second: str, *, to_win: bool = False
    ) -> Mapping[Criterion, Difference]:
        """How much better the first model is by each criterion."""
        risk = self.winning_risk if to_win else self.risk
        if (first, second, risk) not in self._gaps:
            one, other = sorted((first, second), key=list(self.models).index)
            found = self._test(self.models[one], self.models[other], risk)
            self._gaps[one, other, risk] = found
            self._gaps[other, one, risk] = {
                each: reversed_difference(gap) for each, gap in found.items()
            }
        return self._gaps[first, second, risk]

    def _test(
        self, one: JudgedModel, other: JudgedModel, risk: float, *, plain: bool = False
    ) -> dict[Criterion, Difference]:
        context, rng = one.curve, np.random.default_rng(self.seed)
        flagged = one.flagged, other.flagged
        drawn = [
            [context.resampled_counts(*totals) for totals in pair]
            for pair in draw_decisions(
                self.truth,
                flagged,
                context.design,
                context.tally,
                self.n_resamples,
                rng,
                plain=plain,
            )
        ]

        def test(criterion: Criterion) -> Difference:
            measure = self.measure(criterion)

            def gap(*pair: Confusion) -> Array:  # an undefined rate is the worst there is
                return less(*(np.nan_to_num(measure(each), nan=-np.inf) for each in pair))

            estimate = float(gap(one.point, other.point))
            if self.truth.withheld or (criterion is None and self.withheld):
                return untested(estimate)
            gaps = np.array([gap(*pair)[:, 0] for pair in drawn])
            found = between_draws(estimate, gaps.min(axis=0), gaps.max(axis=0), risk)
            return _among_choices(found, risk, self.n_choices, _range_of(measure, context))

        return {each: test(each) for each in self.criteria}

    def missed(self, name: str) -> list[Requirement]:
        """The requirements that a model is seen to miss, which may be chance."""
        model = self.models[name]
        rounding = model.curve.rounding
        return [each for each in self.goal.requirements if not each.is_met(model.point, rounding)]

    def meets(self, name: str) -> bool:
        return not self.missed(name)

    def _check(self, name: str, requirement: Requirement) -> Status:
        """A limit on a count is tested as one on its share of the rows."""
        model, rate = self.models[name], requirement.as_rate(self.data.n_samples)
        # A pass has half of the risk. Any false failure fails the gate, so those share a half.
        goal = Goal((rate,), confidence_level=self.confidence_level).shared_among(
            2 * self.n_choices
        )
        n_checks = len(self.models) * len(self.goal.requirements)
        (found,) = weigh(model.point, goal, model.curve.rounding, groups=n_checks)
        return found.status

    def shown_to_miss(self, name: str) -> list[Requirement]:
        return [each for each in self.missed(name) if self._check(name, each) == "fail"]

    def is_shown_to_meet(self, name: str) -> bool:
        return not self.not_shown_to_meet(name)

    def _deficits(
        self, name: str, other: str, *, to_win: bool = False
    ) -> dict[Criterion, tuple[float, float]]:
        """The least by which a model trails, and the most that dropped rows could change that."""
        gaps = self.gaps(other, name, to_win=to_win)
        points = [self.models[each].point for each in (name, other)]
        return {
            each: (
                gaps[each].interval.low,
                sum(cases_at(at).largest_shift(self.measure(each)) for at in points),
            )
            for each in (None, *self.shown_to_miss(name))
            if gaps[each].interval.low > -math.inf
        }

    def worse_in(self, name: str, other: str, *, to_win: bool = False) -> list[Criterion]:
        deficits = self._deficits(name, other, to_win=to_win)
        return [each for each, (gap, most) in deficits.items() if gap > most]

    def beats(self, first: str, second: str, *, to_win: bool = False) -> bool:
        is_better = bool(self.worse_in(second, first, to_win=to_win))
        return is_better and not self.worse_in(first, second, to_win=to_win)

    @property
    def winner(self) -> str | None:
        best = self.order[0]
        return None if self.withheld or self.rivals or not self.is_shown_to_meet(best) else best

    def has_regressed(self, name: str) -> bool:
        """A gain in one criterion excuses no loss in another: that trade is for a new pick."""
        return name != self.reference and bool(self.worse_in(name, self.reference))

    def turns_on_dropped_rows(self, first: str, second: str) -> bool:
        deficits = self._deficits(second, first).values()
        return any(most > 0 and abs(gap) <= most for gap, most in deficits)

    def not_shown_to_meet(self, name: str) -> list[Requirement]:
        return [each for each in self.goal.requirements if self._check(name, each) != "pass"]

    def unproven(self, name: str) -> list[Requirement]:
        """The requirements that a model is not shown to meet, and is worse in than the baseline."""
        gaps = self.gaps(self.reference, name)
        return [each for each in self.not_shown_to_meet(name) if gaps[each].interval.low > 0]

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
        gaps = self._test(self.models[self.reference], self.models[name], self.risk, plain=True)
        return any(gaps[each].interval.low > 0 for each in (None, *self.not_shown_to_meet(name)))

    def status_of(self, name: str) -> Status:
        """The baseline is not on trial, so it passes."""
        if name == self.reference:
            return "pass"
        if self.has_regressed(name) or self.shown_to_miss(name):
            return "fail"
        return "inconclusive" if name in self.doubts else "pass"

    @cached_property
    def status(self) -> Status:
        return overall_status([self.status_of(name) for name in self.models])

    @cached_property
    def order(self) -> list[str]:
        models = self.models
        return sorted(models, key=lambda name: (not self.meets(name), -models[name].merit))

    @cached_property
    def matching(self) -> dict[str, OperatingPoint]:
        """Where each other model flags as many rows as the baseline, or comes nearest to that."""
        wanted, points = self.models[self.reference].point.flagged, {}
        for name, model in self.models.items():
            if name != self.reference:
                context = model.curve
                cuts = np.arange(NOTHING if context.can_flag_nothing else 0, len(context))
                nearest = cuts[abs(context.counts_at(cuts).flagged - wanted).argmin()]
                points[name] = point_at_cut(context, int(nearest))
        return points


def _among_choices(found: Difference, risk: float, n_choices: int, widest: float) -> Difference:
    """No draws reach so small a risk, so the interval is stretched as a normal one would be."""
    if n_choices == 1 or not math.isfinite(found.estimate):
        return found
    stretch = NormalDist().inv_cdf(risk / n_choices) / NormalDist().inv_cdf(risk)
    low, high = (found.estimate + stretch * (end - found.estimate) for end in found.interval)
    widest = max(widest, *map(abs, found.interval))
    return replace(found, interval=Interval(max(low, -widest), min(high, widest)))


def _range_of(measure: Callable[[Confusion], Numbers], context: Context) -> float:
    """How far apart any two models can be: each flags all or none of each class."""
    positives, negatives = context.n_positives, context.n_negatives
    tp, fp = np.array(list(product((0, positives), (0, negatives)))).T
    extremes = measure(Counts(tp, fp, positives, negatives))
    return float(np.fmax.reduce(extremes) - np.fmin.reduce(extremes))
