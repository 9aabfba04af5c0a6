"""The verdict of a check at every stop, for the script to look up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thresholds.core.output import Json
from thresholds.core.tally import Array
from thresholds.decide.context import Context
from thresholds.decide.evidence import differs_by_case, met_and_missed, risks
from thresholds.decide.goal import Goal
from thresholds.report.stops import Stops, runs

# Of several outcomes, the latest here decides. Only the script ever finds one unknown.
OUTCOMES = ("pass", "inconclusive", "withheld", "unknown", "fail")
PASS, INCONCLUSIVE, WITHHELD, UNKNOWN, FAIL = range(len(OUTCOMES))


def outcomes(stops: Stops, context: Context, goal: Goal, groups: int = 1) -> Array:
    """The outcome of each requirement at each stop, in rows that are one of so many `groups`."""
    cases, found = stops.cases_in(context), []
    for each in goal.requirements:
        met, missed = met_and_missed(each, cases, risks(goal, groups), context.rounding)
        left_open = np.where(differs_by_case(each.metric, cases), WITHHELD, INCONCLUSIVE)
        found.append(np.where(met, PASS, np.where(missed, FAIL, left_open)))
    return np.array(found)


@dataclass(frozen=True)
class Verdicts:
    """At each stop: each requirement's worst outcome, and how many groups fail or are left open."""

    by_requirement: Array
    overall: Array
    n_failing: Array
    n_open: Array

    @classmethod
    def of(cls, stops: Stops, whole: Context, groups: Sequence[Context], goal: Goal) -> Self:
        overall = outcomes(stops, whole, goal)
        worst = np.zeros_like(overall) if groups else overall
        n_failing, n_open = np.zeros((2, len(stops.cuts)), int)
        for group in groups:
            own = outcomes(stops, group, goal, len(groups))
            worst, outcome = np.maximum(worst, own), own.max(axis=0)
            n_failing += outcome == FAIL
            n_open += (outcome != PASS) & (outcome != FAIL)
        return cls(worst, overall.max(axis=0), n_failing, n_open)

    def columns(self) -> dict[str, Json]:
        return {
            "each": list(map(runs, self.by_requirement)),
            "overall": runs(self.overall),
            "failing": runs(self.n_failing),
            "open": runs(self.n_open),
        }
