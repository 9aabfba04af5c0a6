"""The two ends of a review zone, each of which is an ordinary pick or check.

Requirements that want a strict threshold bind the flagged end, and the others bind the cleared end.
There, whatever is not cleared counts as flagged, which assumes that the reviewers are right. The
ends share the risk of a confidence level equally (Bonferroni).
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from thresholds.core.cuts import NOTHING
from thresholds.core.errors import InputError
from thresholds.core.text import option
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal, Requirement
from thresholds.decide.point import OperatingPoint, point_at


@dataclass(frozen=True)
class End:
    action: str  # "flag" or "clear"
    context: Context
    goal: Goal  # at the whole zone's confidence level

    @classmethod
    def both(cls, context: Context, goal: Goal) -> tuple[Self, Self]:
        strict, loose = split(goal)
        return cls("flag", context, strict), cls("clear", _unscored_reviewed(context), loose)

    @property
    def closed_at(self) -> float:
        """The threshold at which this end decides nothing."""
        beyond = self.context.unreachable_threshold
        return beyond if self.action == "flag" else -beyond

    def closed(self) -> OperatingPoint:
        cut = NOTHING if self.action == "flag" else len(self.context) - 1
        return point_at(self.context, cut, self.closed_at, self.closed_at)


class Part(NamedTuple):
    """The rows that get one action."""

    rows: float
    positives: float
    mistakes: float


def parts(strict: OperatingPoint, loose: OperatingPoint) -> dict[str, Part]:
    return {
        "flag": Part(strict.flagged, strict.tp, strict.fp),
        "review": Part(max(loose.flagged - strict.flagged, 0), max(loose.tp - strict.tp, 0), 0),
        "clear": Part(loose.fn + loose.tn, loose.fn, loose.fn),
    }


def review_share(strict: OperatingPoint, loose: OperatingPoint) -> float:
    return parts(strict, loose)["review"].rows / strict.n_samples


def split(goal: Goal) -> tuple[Goal, Goal]:
    """Divide a goal between the flagged end and the cleared end."""

    def part(own: list[Requirement]) -> Goal:
        has_rates = any(each.is_rate for each in own)
        return Goal(tuple(own), confidence_level=goal.confidence_level if has_rates else None)

    strict = [each for each in goal.requirements if each.wants_strict]
    loose = [each for each in goal.requirements if each.wants_loose and each.is_rate]
    for each in goal.requirements:
        if each not in strict + loose:
            raise InputError(f"{option(each.keyword)} binds neither end of a zone. Leave it out.")
    if not (strict and loose):
        raise InputError(
            f"A review zone needs a requirement for what it flags, such as "
            f"{option('min_precision')} or {option('max_fpr')}, and one for what it clears, "
            f"{option('min_recall')} or {option('min_npv')}. For one end alone, use pick."
        )
    return part(strict), part(loose)


def ends_at_risk(*ends: End) -> int:
    """Count the ends that a confidence level covers, which share its risk."""
    return max(1, sum(end.goal.alpha is not None for end in ends))


def context_of(sweep: Any) -> Context:
    """Take a sweep's context, and refuse what a zone cannot be made for."""
    context = getattr(sweep, "context", None)
    if not isinstance(context, Context):
        raise InputError(
            "A review zone is for one model's sweep of two classes, and not for groups, classes or "
            "a comparison. Give it the result of sweep, or one group's or class's own."
        )
    if context.provenance.value is not None:
        raise InputError(f"A review zone counts rows, not amounts. Leave out {option('value')}.")
    return context


def _unscored_reviewed(context: Context) -> Context:
    """Move the rows without a score to the first cut, since they are never cleared."""
    tally, provenance = context.tally, context.provenance
    if not tally.ends_unscored:
        return context
    if context.design.is_weighted and not context.design.counts_rows:
        raise InputError(
            "Under sampling weights, a review zone needs a score on every row. Remove the rows "
            "that have none: they go to review whatever the thresholds are."
        )
    moved: dict[str, Any] = {
        name: total[:-1] + (total[-1] - total[-2]) for name, total in tally.sums.items()
    }
    if (members := tally.members) is not None and members.unscored is not None:
        scores = np.where(members.unscored, context.thresholds[0], members.scores)
        moved["members"] = replace(members, scores=scores, unscored=None)
    tally = replace(context.scored, **moved)
    provenance = replace(provenance, design=provenance.design.fitted(tally))
    return Context(tally, provenance, context.projection, context.left_out)
