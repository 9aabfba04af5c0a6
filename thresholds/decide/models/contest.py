"""Several models on the same rows: which wins, and which has regressed from a baseline."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

from thresholds.decide.goal import Goal
from thresholds.decide.models.paired_bootstrap import Difference, Entrant, bootstrap_difference
from thresholds.decide.models.standing import Standing
from thresholds.stats.paired import Truth


@dataclass(frozen=True, eq=False)
class Contest:
    """The checked terms of a comparison, and the outcome."""

    truth: Truth
    entrants: Mapping[str, Entrant]
    standings: Mapping[str, Standing]
    goal: Goal
    baseline: str | None
    confidence_level: float
    n_resamples: int
    seed: int
    _differences: dict[tuple[str, str], Difference] = field(default_factory=dict)

    @staticmethod
    def tail(confidence_level: float, n_models: int) -> float:
        """The risk allowed to each claim that one model beats another.

        A false winner must seem to beat the truly best of the rest, and any model could be it.
        """
        return (1 - confidence_level) / n_models

    def difference(self, first: str, second: str) -> Difference:
        names = list(self.entrants)
        if names.index(first) > names.index(second):
            return self.difference(second, first)._reversed()
        if (first, second) not in self._differences:
            pair = self.entrants[first], self.entrants[second]
            tail = self.tail(self.confidence_level, len(names))
            self._differences[first, second] = bootstrap_difference(
                self.truth, pair, self.goal, tail, self.n_resamples, self.seed
            )
        return self._differences[first, second]

    def __getstate__(self) -> dict[str, object]:
        """A lambda does not pickle, so what needs the user's objective is worked out first."""
        if not callable(self.goal.maximize):
            return vars(self)
        for first, second in combinations(self.entrants, 2):
            self.difference(first, second)
        return {**vars(self), "goal": replace(self.goal, maximize="custom")}

    def beats(self, first: str, second: str) -> bool:
        """Whether the first is feasible, ahead on this data, and ahead beyond chance."""
        one, other = self.standings[first], self.standings[second]
        leads = one.is_feasible and (one.merit > other.merit or not other.is_feasible)
        return leads and self.difference(first, second).interval.low > 0

    @cached_property
    def ranking(self) -> list[str]:
        """The feasible models, best first, and then the rest."""
        standings = self.standings
        return sorted(standings, key=lambda n: (not standings[n].is_feasible, -standings[n].merit))

    @property
    def leader(self) -> str | None:
        return self.ranking[0] if self.standings[self.ranking[0]].is_feasible else None

    @property
    def reference(self) -> str:
        """The model that the others are reported against."""
        return self.ranking[0] if self.baseline is None else self.baseline

    @cached_property
    def rivals(self) -> list[str]:
        """The models from which the leader cannot be told apart."""
        first, *rest = self.ranking
        return [name for name in rest if not self.beats(first, name)]

    @property
    def winner(self) -> str | None:
        return None if self.rivals else self.leader

    def has_regressed(self, name: str) -> bool:
        """Whether the baseline beats a model. Missing a requirement by chance is not enough."""
        return (
            self.baseline is not None and self.baseline != name and self.beats(self.baseline, name)
        )
