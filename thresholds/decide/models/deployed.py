"""Models judged at one threshold that is already deployed, and not each at its own pick."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from thresholds.core.cuts import NOTHING
from thresholds.core.errors import InputError
from thresholds.core.metrics import Confusion, Cost, ratio
from thresholds.core.tally import Array, Numbers
from thresholds.core.text import on_command_line, option
from thresholds.curves.context import Context, context_of
from thresholds.curves.curve import Curve
from thresholds.decide.certify import pvalue_to_fail
from thresholds.decide.evidence import Status
from thresholds.decide.goal import OBJECTIVES, Goal, Requirement
from thresholds.decide.models.judging import JudgedModel
from thresholds.decide.models.paired_bootstrap import (
    Difference,
    between_draws,
    less,
    reversed_difference,
)
from thresholds.decide.models.ranking import Ranking
from thresholds.decide.point import OperatingPoint, point_at_cut, point_at_threshold
from thresholds.decide.policy import Policy
from thresholds.decide.policy_use import keywords_under, single_threshold
from thresholds.stats.binomial import Interval
from thresholds.stats.paired_decisions import draw_decisions

# What two models are tested on: a requirement's metric, or with None the objective.
Criterion = Requirement | None


def require_one_threshold(policy: Policy) -> None:
    if policy.group_thresholds is not None:
        check = "`check --policy` and --score" if on_command_line() else "its collection's check"
        raise InputError(
            "This policy was picked by group or class, and a comparison is over all the rows. "
            f"Judge each model with {check}."
        )


def goal_under(
    policy: Policy,
    maximize: object = None,
    cost_fp: object = None,
    cost_fn: object = None,
    **limits: object,
) -> Goal:
    """A policy's requirements and objective, wherever the caller gives none."""
    require_one_threshold(policy)
    if maximize is not None:
        raise InputError(
            f"{option('maximize')} picks a threshold, but the policy has one. Leave out either."
        )
    keywords = keywords_under(policy, None, **limits) | {"confidence_level": None}
    keywords["cost_fp"] = policy.cost_fp if cost_fp is None else cost_fp
    keywords["cost_fn"] = policy.cost_fn if cost_fn is None else cost_fn
    goal = Goal.parse(**keywords)
    objective = policy.objective if policy.objective in OBJECTIVES else goal.objective
    if goal.costs:
        return goal
    return replace(goal, maximize="recall" if OBJECTIVES[objective].of_value else objective)


def judge_at(curve: Curve, row_cuts: Array, goal: Goal, policy: Policy) -> JudgedModel:
    """Every model has a point there, whether or not it meets the requirements."""
    context = context_of(curve)
    point = point_at_threshold(context, single_threshold(policy, context))
    merit = _tested_goal(goal.on(context), context).merit(point)
    return JudgedModel(curve, row_cuts, "pass", point, -math.inf if math.isnan(merit) else merit)


def _tested_goal(goal: Goal, context: Context) -> Goal:
    """No test covers amounts, so a cost of "value" is that of the average row of its class."""
    totals = context.tally
    if goal.costs is None or totals.tp_value is None or totals.fp_value is None:
        return goal

    def in_rows(cost: Cost, amounts: Array, rows: Array) -> float:
        return float(np.nan_to_num(ratio(amounts[-1], rows[-1])) if cost == "value" else cost)

    alarm = in_rows(goal.costs[0], totals.fp_value, totals.fp)
    miss = in_rows(goal.costs[1], totals.tp_value, totals.tp)
    return replace(goal, costs=(alarm, miss))


@dataclass(frozen=True, eq=False)
class Deployed(Ranking):
    """A model is worse than another in the objective, or in a requirement that it also misses."""

    _gaps: dict[tuple[str, str], Mapping[Criterion, Difference]] = field(default_factory=dict)

    @staticmethod
    def claims_per_model(goal: Goal) -> int:
        return 1 + len(goal.requirements)

    @property
    def withheld(self) -> str:
        return self.truth.withheld

    @property
    def threshold(self) -> float:
        return self.models[self.reference].point.threshold

    @property
    def criteria(self) -> list[Criterion]:
        return [None, *self.goal.requirements]

    def measure(self, criterion: Criterion) -> Callable[[Confusion], Numbers]:
        """From counts to a number, of which higher is better."""
        if criterion is None:
            return _tested_goal(self.goal, self._context).merit
        return lambda counts: criterion.metric.of(counts) * (1 if criterion.is_floor else -1)

    @property
    def _context(self) -> Context:
        return context_of(self.models[self.reference].curve)

    def difference(self, first: str, second: str) -> Difference:
        return self.gaps(first, second)[None]

    def gaps(self, first: str, second: str) -> Mapping[Criterion, Difference]:
        """How much better the first model is by each criterion."""
        if (first, second) not in self._gaps:
            one, other = sorted((first, second), key=list(self.models).index)
            found = self._gaps[one, other] = self._test(self.models[one], self.models[other])
            self._gaps[other, one] = {each: reversed_difference(gap) for each, gap in found.items()}
        return self._gaps[first, second]

    def _test(self, one: JudgedModel, other: JudgedModel) -> dict[Criterion, Difference]:
        context, rng = self._context, np.random.default_rng(self.seed)
        flagged, members = (one.flagged, other.flagged), context.tally.members
        drawn = [
            [context.resampled_counts(*totals) for totals in pair]
            for pair in draw_decisions(
                self.truth, flagged, context.design, members, self.n_resamples, rng
            )
        ]

        def test(measure: Callable[[Confusion], Numbers]) -> Difference:
            def gap(*pair: Confusion) -> Array:  # an undefined rate is the worst there is
                return less(*(np.nan_to_num(measure(each), nan=-np.inf) for each in pair))

            estimate = float(gap(one.point, other.point))
            if self.withheld:
                return Difference(estimate, Interval(-math.inf, math.inf), math.nan, math.nan)
            gaps = np.array([gap(*pair)[:, 0] for pair in drawn])
            return between_draws(estimate, gaps.min(axis=0), gaps.max(axis=0), self.risk)

        return {each: test(self.measure(each)) for each in self.criteria}

    def missed(self, name: str) -> list[Requirement]:
        """The requirements that a model misses on this data."""
        model = self.models[name]
        rounding = context_of(model.curve).rounding
        return [each for each in self.goal.requirements if not each.is_met(model.point, rounding)]

    def meets(self, name: str) -> bool:
        return not self.missed(name)

    def _deficits(self, name: str, other: str) -> dict[Criterion, tuple[float, float]]:
        """The least by which a model trails, and the most that dropped rows could change that."""
        gaps, points = self.gaps(other, name), [self.models[each].point for each in (name, other)]
        return {
            each: (gaps[each].interval.low, sum(_swing(at, self.measure(each)) for at in points))
            for each in (None, *self.missed(name))
        }

    def worse_in(self, name: str, other: str) -> list[Criterion]:
        return [each for each, (gap, most) in self._deficits(name, other).items() if gap > most]

    def beats(self, first: str, second: str) -> bool:
        return bool(self.worse_in(second, first)) and not self.worse_in(first, second)

    def has_regressed(self, name: str) -> bool:
        """A gain in one criterion excuses no loss in another: that trade is for a new pick."""
        return name != self.reference and bool(self.worse_in(name, self.reference))

    def turns_on_dropped_rows(self, first: str, second: str) -> bool:
        deficits = self._deficits(second, first).values()
        return any(most > 0 and abs(gap) <= most for gap, most in deficits)

    @cached_property
    def all_fall_short(self) -> bool:
        """Whether every model is shown to miss some requirement."""
        size = self.data.n_samples
        rates = [each.as_rate(size) for each in self.goal.requirements]
        cases = (case for each in self.models.values() for case in context_of(each.point).cases)
        return bool(rates) and all(pvalue_to_fail(case, rates) <= self.risk for case in cases)

    @cached_property
    def status(self) -> Status:
        if self.regressed or self.all_fall_short:
            return "fail"
        return "inconclusive" if self.is_gate_open else "pass"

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
                context = context_of(model.curve)
                cuts = np.arange(NOTHING if context.can_flag_nothing else 0, len(context))
                nearest = cuts[abs(context.counts_at(cuts).flagged - wanted).argmin()]
                points[name] = point_at_cut(context, int(nearest))
        return points


def _swing(point: OperatingPoint, measure: Callable[[Confusion], Numbers]) -> float:
    """The most by which rows that were dropped, and not at random, could move a measure."""
    moves = [abs(measure(case.counts()) - measure(point)) for case in context_of(point).completed]
    return float(np.nan_to_num(moves).max(initial=0))
