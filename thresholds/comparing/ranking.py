"""Several models on the same rows: which wins, and which has regressed from a baseline.

Both rest on paired tests of two models. Any of several models could regress by chance, so those
tests share the risk (Bonferroni). A winner must pass its test against every rival, and more rivals
only make that harder, so each of its tests keeps the level that two models have.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations
from statistics import NormalDist
from typing import Literal

import numpy as np

from thresholds.comparing.held_out import Merits
from thresholds.comparing.judging import ROC_AUC, JudgedModel, judged_by, swing
from thresholds.comparing.paired import Truth, delong_test
from thresholds.comparing.paired_bootstrap import (
    Difference,
    bootstrap_differences,
    can_split_together,
    leads_in_plain_splits,
    merits_in_splits,
    reversed_difference,
)
from thresholds.core.tally import Array
from thresholds.decide.context import DataSummary
from thresholds.decide.evidence import Status
from thresholds.decide.goal import Goal

# Why a model that has not failed does not pass either.
Doubt = Literal["untested", "dropped rows", "undefined", "unseen", "missed", "unproven"]


@dataclass(frozen=True, eq=False)
class Ranking:
    """The checked terms of a comparison, and the outcome."""

    truth: Truth
    models: Mapping[str, JudgedModel]
    goal: Goal
    baseline: str | None
    confidence_level: float
    n_resamples: int
    seed: int
    kept: Array | None  # which of the rows as given were compared, if not all
    _differences: dict[tuple[str, str], Difference] = field(default_factory=dict)

    @staticmethod
    def claims_per_model(goal: Goal) -> int:
        return 1

    @classmethod
    def tail(cls, confidence_level: float, n_models: int, goal: Goal) -> float:
        """The risk allowed to each claim that one model is worse than another."""
        return (1 - confidence_level) / n_models / cls.claims_per_model(goal)

    @property
    def risk(self) -> float:
        return self.tail(self.confidence_level, len(self.models), self.goal)

    @property
    def winning_risk(self) -> float:
        return self.tail(self.confidence_level, 2, self.goal)

    @property
    def withheld(self) -> str | None:
        """Why no model can be shown to beat another in the objective, if none can."""
        if self.goal.asks_for_value and not self.truth.withheld:
            return "amounts carry no guarantee"
        return self.truth.withheld

    def meets(self, name: str) -> bool:
        return self.models[name].is_feasible

    def difference(self, first: str, second: str, *, to_win: bool = False) -> Difference:
        """It is corrected for the number of models, unless it is `to_win` against them all."""
        names = list(self.models)
        if names.index(first) > names.index(second):
            return reversed_difference(self.difference(second, first, to_win=to_win))
        pair = first, second
        known = self._uncorrected if to_win and len(names) > 2 else self._differences
        if pair not in known:
            self._differences[pair], self._uncorrected[pair] = bootstrap_differences(
                replace(self.truth, withheld=self.withheld),
                [self.models[name] for name in pair],
                self.goal,
                (self.risk, self.winning_risk),
                partial(self._merits, *pair),
            )
        return known[pair]

    @cached_property
    def _uncorrected(self) -> dict[tuple[str, str], Difference]:
        return {}

    def _merits(self, *pair: str) -> list[Merits]:
        if can_split_together(self.models[pair[0]]):
            return [self._merits_of_all[name] for name in pair]
        return self._split(pair)

    @cached_property
    def _merits_of_all(self) -> dict[str, Merits]:
        return dict(zip(self.models, self._split(self.models), strict=True))

    def _split(self, names: Iterable[str]) -> list[Merits]:
        models = [self.models[name] for name in names]
        return merits_in_splits(
            self.truth, models, self.goal, self.risk, self.n_resamples, self.seed
        )

    def __getstate__(self) -> dict[str, object]:
        """A lambda does not pickle, so what needs the user's objective is worked out first."""
        if not callable(self.goal.maximize):
            return vars(self)
        for first, second in combinations(self.models, 2):
            self.difference(first, second)
        return {**vars(self), "doubts": self.doubts, "goal": self.goal.without_function()}

    def beats(self, first: str, second: str, *, to_win: bool = False) -> bool:
        """Whether the first is feasible, ahead on this data, and ahead beyond chance."""
        if not self._is_ahead(first, second):
            return False
        least = self.difference(first, second, to_win=to_win).interval.low
        return least > self._swing(first, second)

    def _is_ahead(self, first: str, second: str) -> bool:
        one, other = self.models[first], self.models[second]
        return one.is_feasible and (not other.is_feasible or one.merit > other.merit)

    def _swing(self, *names: str) -> float:
        return sum(self._swings[name] for name in names)

    @cached_property
    def _swings(self) -> dict[str, float]:
        return {name: swing(model.curve, self.goal) for name, model in self.models.items()}

    def turns_on_dropped_rows(self, first: str, second: str) -> bool:
        """Whether they could decide if the first beats the second."""
        most = self._swing(first, second)
        return most > 0 and -most <= self.difference(first, second).interval.low <= most

    @cached_property
    def status(self) -> Status:
        if self.regressed:
            return "fail"
        if self.leader is None:
            all_fail = all(each.status == "fail" for each in self.models.values())
            return "fail" if all_fail else "inconclusive"
        return "inconclusive" if self.doubts else "pass"

    def status_of(self, name: str) -> Status:
        """One model's part in `status`. Where some have regressed, only they are to blame."""
        return "pass" if self.regressed and not self.has_regressed(name) else self.status

    @property
    def rests_on_dropped_rows(self) -> bool:
        """Whether they could make feasible a model that has not failed its check."""
        return any(self._swings[name] for name, m in self.models.items() if m.status != "fail")

    @property
    def candidates(self) -> list[str]:
        """The models that could replace the baseline."""
        return [] if self.baseline is None else [n for n in self.models if n != self.baseline]

    @cached_property
    def doubts(self) -> dict[str, Doubt]:
        """The candidates that may be worse than the baseline in a way that the rows cannot show."""
        found = {name: self._doubt(name) for name in self.candidates}
        return {name: doubt for name, doubt in found.items() if doubt is not None}

    def _doubt(self, name: str) -> Doubt | None:
        if self.withheld:
            return "untested"
        if self.turns_on_dropped_rows(self.reference, name):
            return "dropped rows"
        if self.has_regressed(name) or self._is_copy(name):
            return None
        if self._is_undefined(name):
            return "undefined"
        return "unseen" if self._loses_plain_test(name) else None

    def _is_copy(self, name: str) -> bool:
        return self.models[name].ranks_like(self.models[self.reference])

    def _is_undefined(self, name: str) -> bool:
        return self.lone_class is not None

    @cached_property
    def lone_class(self) -> str | None:
        """A class that lies in one row or cluster, so that nothing shows how it varies."""
        truth, members = self.truth, self.models[self.reference].curve.tally.members
        for noun, rows in (("positives", truth.positive), ("negatives", ~truth.positive)):
            if members is not None:
                n_draws = len(np.unique(members.clusters[rows]))
            elif truth.weights is not None and self.data.design.counts_rows:
                n_draws = truth.weights[rows].sum()
            else:
                n_draws = np.count_nonzero(rows)
            if n_draws == 1:
                return noun
        return None

    def _loses_plain_test(self, name: str) -> bool:
        """Whether the baseline would beat a model, but for a row or cluster that was not drawn.

        Allowing for one keeps a failure honest, but it can hide any loss, so it earns no pass.
        """
        if not self._is_ahead(self.reference, name):
            return False
        pair = one, other = self.models[self.reference], self.models[name]
        if judged_by(self.goal) == ROC_AUC:
            gap = one.curve.roc_auc - other.curve.roc_auc
            z = delong_test(self.truth, one.ranked, other.ranked, gap, 2 * self.risk).statistic
            return math.isnan(z) or z > NormalDist().inv_cdf(1 - self.risk)
        return leads_in_plain_splits(
            self.truth, pair, self.goal, self.risk, self.n_resamples, self.seed
        )

    @cached_property
    def order(self) -> list[str]:
        """The feasible models, best first, and then the rest."""
        models = self.models
        return sorted(models, key=lambda n: (not models[n].is_feasible, -models[n].merit))

    @property
    def leader(self) -> str | None:
        return self.order[0] if self.models[self.order[0]].is_feasible else None

    @property
    def data(self) -> DataSummary:
        return next(iter(self.models.values())).curve.data

    @property
    def reference(self) -> str:
        """The model that the others are reported against."""
        return self.order[0] if self.baseline is None else self.baseline

    @cached_property
    def rivals(self) -> list[str]:
        """The models from which the leader cannot be told apart."""
        first, *rest = self.order
        return [name for name in rest if not self.beats(first, name, to_win=True)]

    @property
    def winner(self) -> str | None:
        return None if self.rivals else self.leader

    def has_regressed(self, name: str) -> bool:
        """Whether the baseline beats a model. Missing a requirement by chance is not enough."""
        return (
            self.baseline is not None and self.baseline != name and self.beats(self.baseline, name)
        )

    @property
    def regressed(self) -> list[str]:
        return [name for name in self.models if self.has_regressed(name)]

    @property
    def reported_pairs(self) -> list[tuple[str, str]]:
        """Each model against the baseline, or else the best against each."""
        pairs = [(name, self.reference) for name in self.order if name != self.reference]
        return [(b, a) for a, b in pairs] if self.baseline is None else pairs
