"""Judge each model at its own pick, and decide which wins and which has regressed from a baseline.

A model's *merit* is the value of the objective, signed so that higher is better. Both decisions
rest on paired tests of two models' merits: that of `held_out.py`, or for ROC AUC that of
`pairs.py`. Any of several models could regress by chance, so those tests share the chance of error
(Bonferroni). A winner must pass its test against every rival, and more rivals only make that
harder, so each of its tests keeps the level that two models have (an intersection-union test).
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from statistics import NormalDist
from typing import Literal

import numpy as np

from thresholds.comparing.held_out import (
    HeldOutTest,
    Merits,
    can_share_splits,
    held_out_difference,
)
from thresholds.comparing.pairs import (
    Difference,
    Model,
    SharedRows,
    delong_test,
    reversed_difference,
    subtract,
    untested_difference,
    widened_auc_interval,
)
from thresholds.core.errors import InputError
from thresholds.core.metrics import Confusion, name_among
from thresholds.core.tally import Array
from thresholds.core.text import option
from thresholds.decide.best_cut import best_cut
from thresholds.decide.cases import Cases
from thresholds.decide.context import Context, DataSummary
from thresholds.decide.evidence import Status
from thresholds.decide.goal import OBJECTIVES, USUAL_CONFIDENCE, Goal, Requirement
from thresholds.decide.point import OperatingPoint, interval_at
from thresholds.decide.search import Shortfall, point_or_closest, search
from thresholds.decide.verdict import check
from thresholds.stats.binomial import Interval

AVERAGE_PRECISION, ROC_AUC = AREAS = "average_precision", "roc_auc"

# Why a model that has not failed does not pass either.
Doubt = Literal[
    "value",  # the objective totals amounts, which no test covers
    "dropped rows",  # they could change the answer
    "undefined",  # its test is undefined
    "unseen",  # only the allowance for an unseen row or cluster excuses its loss
    "uncertified",  # a confidence level was stated, and it is not shown to meet a requirement
    "missed",  # at a deployed threshold, it misses a requirement, perhaps by chance
    "unproven",  # there, it is worse in a rate whose requirement it is not shown to meet
]


class RocAucGoal(Goal):
    """Models are judged by ROC AUC. The objective only chooses the point that each is shown at."""


def parse_goal(maximize: object = None, **keywords: object) -> Goal:
    """Check the goal of a comparison, whose objective may be an area."""
    if maximize is not None and not callable(maximize):
        maximize = name_among(maximize, "maximize", OBJECTIVES.values(), AREAS)
    if maximize not in AREAS:
        return Goal.parse(maximize, **keywords)
    if given := [keyword for keyword, value in keywords.items() if value is not None]:
        raise InputError(
            f"{option('maximize', maximize)} judges whole curves, and {option(given[0])} is about "
            "one threshold. Leave out either."
        )
    return RocAucGoal(maximize="youden") if maximize == ROC_AUC else Goal()


def judged_by(goal: Goal) -> str:
    """Name the objective of the pick, or average precision when nothing was asked for."""
    if isinstance(goal, RocAucGoal):
        return ROC_AUC
    if goal.requirements or goal.maximize is not None or goal.costs:
        return goal.objective
    return AVERAGE_PRECISION


def _least_merit(goal: Goal) -> float:
    """Give the merit of an infeasible model: it catches nothing, or ranks below all others."""
    return 0.0 if judged_by(goal) == "recall" else -math.inf


@dataclass(frozen=True, eq=False)
class JudgedModel(Model):
    """A model with its pick, or with its nearest point if it is not feasible."""

    status: Status
    point: OperatingPoint
    merit: float
    reason: str | None = None  # why it is not feasible

    @property
    def is_feasible(self) -> bool:
        return self.status == "pass"

    @property
    def flagged(self) -> Array:
        """The decision on each row at `point`."""
        return self.row_cuts <= self.context.cut_at(self.point.threshold)

    @property
    def areas(self) -> dict[str, float]:
        return {AVERAGE_PRECISION: self.context.average_precision, ROC_AUC: self.context.roc_auc}


def judge(context: Context, row_cuts: Array, goal: Goal) -> JudgedModel:
    """Pick a model's threshold. It is feasible if `check` without a threshold would pass it."""

    def infeasible(status: Status, point: OperatingPoint, reason: str) -> JudgedModel:
        return JudgedModel(context, row_cuts, status, point, _least_merit(goal), reason)

    if goal.requirements:
        verdict = check(context, None, replace(goal, maximize=None, costs=None))
        if not verdict:
            return infeasible(verdict.status, verdict.point, verdict.reason)
    found, objective = search(context, goal), judged_by(goal)
    if objective == ROC_AUC and math.isnan(context.roc_auc):
        reason = "ROC AUC is undefined, because the data has one class."
        return infeasible("inconclusive", point_or_closest(found), reason)
    if isinstance(found, Shortfall):
        return infeasible(found.status, found.closest, found.message())
    if objective == AVERAGE_PRECISION and math.isnan(context.average_precision):
        reason = "Average precision is undefined, because the data has no positives."
        return infeasible("inconclusive", found, reason)

    if objective in AREAS:
        merit = getattr(context, objective)
    elif callable(goal.maximize):
        merit = float(goal.merit(context)[best_cut(context, goal)])
    else:
        merit = goal.merit(found)
    return JudgedModel(context, row_cuts, "pass", found, merit)


def _distance_to_qualify(point: OperatingPoint, goal: Goal) -> float:
    """Total how far a point falls short of each requirement.

    A rate counts at its worse bound, or a few lucky rows would put a poor model first.
    """
    distance = 0.0
    for each in goal.requirements:
        margin = each.margin(point)
        bounds = interval_at(point, each.metric, goal.alpha or 1 - USUAL_CONFIDENCE)
        if each.is_rate and bounds is not None:
            margin = bounds.low - each.limit if each.is_floor else each.limit - bounds.high
        distance += math.inf if math.isnan(margin) else max(-margin, 0.0)
    return distance


def _largest_shift(context: Context, goal: Goal) -> float:
    """Find the most by which rows that were dropped, and not at random, could move a merit."""
    if not context.dropped_rows_matter:
        return 0.0
    if callable(goal.maximize) or goal.asks_for_value:
        return math.inf
    if judged_by(goal) == ROC_AUC:
        return _share_of_pairs_dropped(context)
    cases = Cases.at(context, np.arange(len(context)))
    if judged_by(goal) == AVERAGE_PRECISION:  # by about the share of positives that they may hold
        return 1 - context.n_positives / cases.largest(lambda counts: counts.n_positives)

    def best_merit(counts: Confusion) -> float:
        return np.fmax.reduce(goal.merit(counts)[goal.is_met(counts)], initial=_least_merit(goal))

    return cases.largest_shift(best_merit)


def _share_of_pairs_dropped(context: Context) -> float:
    """Find the largest share of the pairs of a positive and a negative that hold a dropped row."""
    unscored, unlabelled = context.left_out
    seen = np.array([context.tally.tp[-1], context.tally.fp[-1]], float)
    known = seen + (0 if unscored is None else [unscored.tp[-1], unscored.fp[-1]])
    unknown = 0 if unlabelled is None else unlabelled.tp[-1] + unlabelled.fp[-1]
    return float(1 - seen.prod() / ((known + unknown).prod() or 1))


@dataclass(frozen=True, eq=False)
class Ranking:
    """The checked terms of a comparison, and its outcome.

    A test `to_win` is one of those that a winner must all pass. Any other is corrected for the
    number of models.
    """

    rows: SharedRows
    models: Mapping[str, JudgedModel]
    goal: Goal
    baseline: str | None
    confidence_level: float
    n_resamples: int
    seed: int
    kept: Array | None  # which of the rows as given were compared, if not all
    _differences: dict[tuple[str, str, float], Difference] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        """A lambda does not pickle, so what needs the user's objective is worked out first."""
        if not callable(self.goal.maximize):
            return vars(self)
        for first, second in combinations(self.models, 2):
            self.difference(first, second)
        return {"doubts": self.doubts, **vars(self), "goal": self.goal.without_function()}

    # The models.

    @property
    def contexts(self) -> dict[str, Context]:
        return {name: model.context for name, model in self.models.items()}

    @property
    def data(self) -> DataSummary:
        return next(iter(self.models.values())).context.data

    def meets(self, name: str) -> bool:
        """Tell whether a model meets the requirements."""
        return self.models[name].is_feasible

    def missed(self, name: str) -> list[Requirement]:
        """List the requirements that a model is seen to miss, which may be chance."""
        model = self.models[name]
        rounding = model.context.rounding
        return [each for each in self.goal.requirements if not each.is_met(model.point, rounding)]

    @cached_property
    def order(self) -> list[str]:
        """The models that meet the requirements, best first, then the nearest to meeting them."""

        def place(name: str) -> tuple[bool, float, float]:
            model = self.models[name]
            if model.is_feasible:
                return not self.meets(name), 0.0, -model.merit
            distance = _distance_to_qualify(model.point, self.goal)
            return True, distance, -np.nan_to_num(model.context.average_precision)

        return sorted(self.models, key=place)

    @property
    def leader(self) -> str | None:
        """The best model on this data, if any is feasible."""
        return self.order[0] if self.models[self.order[0]].is_feasible else None

    @property
    def reference(self) -> str:
        """The model that the others are reported against."""
        return self.order[0] if self.baseline is None else self.baseline

    @property
    def candidates(self) -> list[str]:
        """The models that could replace the baseline."""
        return [] if self.baseline is None else [n for n in self.models if n != self.baseline]

    @property
    def reported_pairs(self) -> list[tuple[str, str]]:
        """Each model against the baseline, or else the best against each."""
        others = [name for name in self.order if name != self.reference]
        if self.baseline is None:
            return [(self.reference, name) for name in others]
        return [(name, self.baseline) for name in others]

    # The test of two models.

    @staticmethod
    def alpha_among(confidence_level: float, n_models: int, goal: Goal) -> float:
        """Share the chance of error among the claims that one model is worse than another."""
        return (1 - confidence_level) / n_models

    def alpha(self, *, to_win: bool = False) -> float:
        return self.alpha_among(self.confidence_level, 2 if to_win else len(self.models), self.goal)

    def difference(self, first: str, second: str, *, to_win: bool = False) -> Difference:
        """Bound the first model's merit less the second's."""
        names = list(self.models)
        if names.index(first) > names.index(second):
            return reversed_difference(self.difference(second, first, to_win=to_win))
        key = first, second, self.alpha(to_win=to_win)
        if key not in self._differences:
            alphas = self.alpha(), self.alpha(to_win=True)  # the same splits serve both
            for alpha, found in zip(alphas, self._test_merits(first, second, alphas), strict=True):
                self._differences[first, second, alpha] = found
        return self._differences[key]

    def _test_merits(self, first: str, second: str, alphas: tuple[float, ...]) -> list[Difference]:
        pair = one, other = self.models[first], self.models[second]
        if one.ranks_like(other):
            return [Difference(0.0, Interval(0.0, 0.0), 0.0, 0.0) for _ in alphas]
        test = self._held_out_test()
        estimate = float(subtract(*(judge(m.context, m.row_cuts, test.goal).merit for m in pair)))
        if self.goal.asks_for_value:
            return [untested_difference(estimate) for _ in alphas]
        if judged_by(self.goal) == ROC_AUC:  # which picks nothing, and has a formula
            estimate = estimate if one.is_feasible else math.nan
            intervals = [widened_auc_interval(self.rows, one, other, alpha) for alpha in alphas]
            return [Difference(estimate, each, math.nan, math.nan) for each in intervals]
        if can_share_splits(one):
            merits = [self._merits_of_all[first], self._merits_of_all[second]]
        else:
            merits = test.merits(pair)
        return [held_out_difference(estimate, merits[0], merits[1], alpha) for alpha in alphas]

    def _held_out_test(self) -> HeldOutTest:
        # A certified pick adds its own caution and noise, which say nothing of the better model.
        return HeldOutTest(
            self.rows,
            replace(self.goal, confidence_level=None),
            by_average_precision=judged_by(self.goal) == AVERAGE_PRECISION,
            least_merit=_least_merit(self.goal),
            alpha=self.alpha(),
            n_splits=self.n_resamples,
            seed=self.seed,
        )

    @cached_property
    def _merits_of_all(self) -> dict[str, Merits]:
        merits = self._held_out_test().merits(list(self.models.values()))
        return dict(zip(self.models, merits, strict=True))

    @cached_property
    def _shifts(self) -> dict[str, float]:
        """The most by which dropped rows could move each model's merit."""
        return {name: _largest_shift(each.context, self.goal) for name, each in self.models.items()}

    def _is_ahead(self, first: str, second: str) -> bool:
        one, other = self.models[first], self.models[second]
        return one.is_feasible and (not other.is_feasible or one.merit > other.merit)

    def beats(self, first: str, second: str, *, to_win: bool = False) -> bool:
        """Tell whether the first model is ahead by more than chance and dropped rows explain."""
        if not self._is_ahead(first, second):
            return False
        least = self.difference(first, second, to_win=to_win).interval.low
        return least > self._shifts[first] + self._shifts[second]

    def turns_on_dropped_rows(self, first: str, second: str) -> bool:
        """Tell whether the dropped rows could decide if the first model beats the second."""
        shift = self._shifts[first] + self._shifts[second]
        return shift > 0 and abs(self.difference(first, second).interval.low) <= shift

    @property
    def dropped_rows_could_help(self) -> bool:
        """Whether they could make feasible a model that has not failed its check."""
        return any(self._shifts[name] for name, m in self.models.items() if m.status != "fail")

    # The winner.

    @cached_property
    def rivals(self) -> list[str]:
        """The models from which the leader cannot be told apart."""
        first, *rest = self.order
        return [name for name in rest if not self.beats(first, name, to_win=True)]

    @property
    def winner(self) -> str | None:
        return None if self.rivals else self.leader

    # The gate.

    def has_regressed(self, name: str) -> bool:
        """Tell whether the baseline beats a model. A miss that may be chance is too little."""
        return name in self.candidates and self.beats(self.reference, name)

    @property
    def regressed(self) -> list[str]:
        return [name for name in self.models if self.has_regressed(name)]

    @cached_property
    def status(self) -> Status:
        if self.regressed:
            return "fail"
        if self.leader is None:
            all_fail = all(each.status == "fail" for each in self.models.values())
            return "fail" if all_fail else "inconclusive"
        return "inconclusive" if self.doubts else "pass"

    def status_of(self, name: str) -> Status:
        """Give one model's part in `status`. Where some have regressed, only they are to blame."""
        return "pass" if self.regressed and not self.has_regressed(name) else self.status

    @cached_property
    def doubts(self) -> dict[str, Doubt]:
        """The candidates that may be worse than the baseline in a way that the rows cannot show."""
        found = {name: self._doubt(name) for name in self.candidates}
        return {name: doubt for name, doubt in found.items() if doubt is not None}

    def _doubt(self, name: str) -> Doubt | None:
        if self.goal.asks_for_value:
            return "value"
        if self.turns_on_dropped_rows(self.reference, name):
            return "dropped rows"
        if self.has_regressed(name) or self._is_copy(name):
            return None
        if self._is_undefined(name):
            return "undefined"
        if self._loses_plain_test(name):
            return "unseen"
        return "uncertified" if self.uncertified(name) else None

    def uncertified(self, name: str) -> list[Requirement]:
        """List the requirements that a model must be shown to meet and is not, as in `check`."""
        if self.goal.confidence_level is None or self.meets(name):
            return []
        return list(self.goal.requirements)

    def _is_copy(self, name: str) -> bool:
        return self.models[name].ranks_like(self.models[self.reference])

    def _is_undefined(self, name: str) -> bool:
        return self.lone_class is not None

    @cached_property
    def lone_class(self) -> Literal["positives", "negatives"] | None:
        """A class that lies in one row or cluster, so that nothing shows how it varies."""
        if self._n_draws(self.rows.positive) == 1:
            return "positives"
        return "negatives" if self._n_draws(~self.rows.positive) == 1 else None

    def _n_draws(self, mask: Array) -> int:
        """Count the independent rows, or the clusters, that some rows come from."""
        if (members := self.models[self.reference].context.tally.members) is not None:
            return len(np.unique(members.clusters[mask]))
        if self.rows.weights is not None and self.data.design.counts_rows:
            return int(self.rows.weights[mask].sum())
        return int(np.count_nonzero(mask))

    def _loses_plain_test(self, name: str) -> bool:
        """Tell whether the baseline would beat a model, but for an unseen row or cluster.

        Allowing for one keeps a failure honest, but it can hide any loss, so it earns no pass.
        """
        if not self._is_ahead(self.reference, name):
            return False
        baseline, model = self.models[self.reference], self.models[name]
        if judged_by(self.goal) == ROC_AUC:
            z = delong_test(self.rows, baseline, model, 2 * self.alpha()).statistic
            return math.isnan(z) or z > NormalDist().inv_cdf(1 - self.alpha())
        return self._held_out_test().leads_plainly(baseline, model)
