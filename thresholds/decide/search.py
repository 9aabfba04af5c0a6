"""Search a sweep for a threshold. The result is a point, or a shortfall that says why not.

Only `or_raise`, at the public boundary, turns a shortfall into an error.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from thresholds.core.errors import InfeasibleError
from thresholds.core.metrics import ALL_ROWS, NEGATIVES
from thresholds.core.tally import Array
from thresholds.core.text import count, option, plural
from thresholds.decide.best_cut import best_cut, reported_cut
from thresholds.decide.cases import (
    Qualifying,
    dropped_rows_could_help,
    is_too_weak,
    qualifying,
    qualifying_as_counted,
    usefulness_floors,
)
from thresholds.decide.certify import pvalue_to_fail, pvalue_to_pass
from thresholds.decide.context import Context
from thresholds.decide.evidence import Evidence, clears_in_hindsight, labels_advice, weigh
from thresholds.decide.goal import Goal, Requirement, all_of
from thresholds.decide.point import (
    HANDFUL,
    OperatingPoint,
    point_at_cut,
    reading,
    rule,
    too_few_to_certify,
)
from thresholds.decide.wording import in_brackets

BECAUSE_DROPPED = "because the dropped rows could change the answer"

Found = TypeVar("Found")


@dataclass(frozen=True)
class Shortfall:
    """No threshold meets `goal`, and `closest` comes nearest. Each subclass is one reason."""

    goal: Goal
    closest: OperatingPoint

    @property
    def status(self) -> Literal["fail", "inconclusive"]:
        return "fail"

    def reason(self, *, keywords: bool = True) -> str:
        """Say why. With `keywords`, name each requirement also as the reader typed it."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        return self.closest.context.data.notes()

    def message(self) -> str:
        return " ".join([self.reason(), *self.notes()])


def or_raise(found: Found | Shortfall) -> Found:
    if isinstance(found, Shortfall):
        raise InfeasibleError(found.message(), found.closest)
    return found


def point_or_closest(found: OperatingPoint | Shortfall) -> OperatingPoint:
    return found.closest if isinstance(found, Shortfall) else found


@dataclass(frozen=True)
class UndefinedObjective(Shortfall):
    where: str = ""  # such as " in 'few'"

    def reason(self, *, keywords: bool = True) -> str:
        if not self.closest.n_positives:
            return (
                f"The objective, {self.goal.objective}, cannot be measured{self.where}, because "
                f"the data has no positives. {_limit_false_alarms()}"
            )
        return (
            f"The objective, {self.goal.objective}, is undefined{self.where} at every threshold "
            f"that qualifies{_absent_class(self.closest)}. "
            f"Choose another with {option('maximize')}."
        )


@dataclass(frozen=True)
class TooFewLabels(Shortfall):
    """Some threshold meets the goal as observed, but none can be certified."""

    evidence: tuple[Evidence, ...]

    status = "inconclusive"

    def reason(self, *, keywords: bool = True) -> str:
        in_hindsight = any(map(clears_in_hindsight, self.evidence))
        purpose = " to both choose a threshold and prove it" if in_hindsight else ""
        return (
            f"No threshold {self.goal.reached}: {_too_few(self.closest)}{purpose}. "
            f"The most promising is {_at(self.closest, self.goal.requirements[0])}."
        )

    def notes(self) -> list[str]:
        return [*labels_advice(self.closest, self.evidence), *super().notes()]


@dataclass(frozen=True)
class Withheld(Shortfall):
    """The answer turns on rows that were dropped and not at random, or on the sampling plan."""

    because: str = BECAUSE_DROPPED

    status = "inconclusive"

    def reason(self, *, keywords: bool = True) -> str:
        return f"No threshold is shown to meet {self.goal}, {self.because}."


class Tie(NamedTuple):
    """Rows that share the score at one end of a sweep."""

    rows: int
    score: float


@dataclass(frozen=True)
class OutOfReach(Shortfall):
    """No threshold meets `binding` as observed, among those that meet the `kept` requirements."""

    binding: Requirement
    kept: tuple[Requirement, ...]
    fewest_flagged: int = 0  # thresholds that flag fewer rows were left out
    is_certain: bool = True  # at a confidence level, whether chance is ruled out
    tie: Tie | None = None

    @property
    def status(self) -> Literal["fail", "inconclusive"]:
        return "fail" if self.is_certain else "inconclusive"

    def reason(self, *, keywords: bool = True) -> str:
        if not self.closest.n_positives and not self.binding.is_rows_flagged:
            return self._without_positives()
        binding, *kept = (
            f"{each} ({option(each.keyword)})" if keywords else str(each)
            for each in (self.binding, *self.kept)
        )
        fewest = self.fewest_flagged
        scope = f" that flags {plural(fewest, 'row')} or more" if fewest else ""
        reason = f"No threshold{scope} reaches {binding}"
        if kept:
            reason += f" together with {' and '.join(kept)}"
        if np.isnan(self.binding.metric.of(self.closest)):
            reason += f": it is undefined{_absent_class(self.closest)}."
        else:
            reason += f". The nearest is {_at(self.closest, self.binding)}."
        if self.tie is not None:
            reason += f" {self._about(self.tie)}"
        if self.goal.confidence_level is None:
            return reason
        return f"No threshold {self.goal.reached}: {self._cause()}. {reason}"

    def _without_positives(self) -> str:
        """No model is at fault here: the limit is of the wrong kind, or the rows are too few."""
        lead = f"No threshold {self.goal.reached}"
        if any(each.metric.share.of not in (NEGATIVES, ALL_ROWS) for each in self.goal.rates):
            return f"{lead}, because the data has no positives. {_limit_false_alarms()}"
        reason = f"{lead}. The nearest is {_at(self.closest, self.binding)}."
        if self.tie is not None:
            return f"{reason} {self._about(self.tie)}"
        too_few = too_few_to_certify(self.closest.context.data, self.goal)
        if self.goal.alpha is not None and too_few is not None:
            return f"{reason} The rows are too few: {too_few}."
        return reason if self.kept else f"{reason} So low a rate needs more normal rows."

    def _cause(self) -> str:
        too_few = too_few_to_certify(self.closest.context.data, self.goal)
        if too_few is not None and not self.is_certain:
            return f"the labels are too few, since {too_few}"
        if self.tie is not None:
            return "too many scores tie"
        if not self.is_certain:
            return f"the model looks too weak, though {_too_few(self.closest)} to be sure"
        useful = all_of(usefulness_floors(self.goal))
        return f"the model is too weak wherever {useful}" if useful else "the model is too weak"

    def _about(self, tie: Tie) -> str:
        rows = plural(self.closest.context.data.n_rows, "row")
        return (
            f"No threshold can split the {tie.rows:,} of {rows} that tie at {tie.score!r}. If the "
            "scores were rounded or capped, use the raw ones, such as logits."
        )


def search(context: Context, goal: Goal) -> OperatingPoint | Shortfall:
    """Find the best point that meets the goal, or why there is none."""
    goal = goal.on(context)
    allowed = qualifying(context, goal)
    cut = None if has_no_aim(context, goal) else best_cut(context, goal, allowed)
    if cut is not None:
        return point_at_cut(context, cut, goal)
    if allowed.cuts.any():
        return UndefinedObjective(goal, point_at_cut(context, int(allowed.cuts.argmax())))
    return explain(context, goal)


def has_no_aim(context: Context, goal: Goal) -> bool:
    """Tell whether the objective is zero at every cut for want of positives."""
    return goal.objective in ("f1", "kappa") and not context.n_positives


def explain(context: Context, goal: Goal, groups: int = 1) -> Shortfall:
    """Find why no cut qualifies. So many `groups` share the risk of a false failure."""
    if context.dropped_rows_matter:
        alone = qualifying_as_counted(context, goal.shared_among(groups)).cuts
        if alone.any():
            return Withheld(goal, point_at_cut(context, reported_cut(context, goal, alone)))
    found = _explain_as_counted(context, goal, groups)
    if found.status == "inconclusive":
        if (reason := why_withheld(found.closest, goal)) is not None:
            return Withheld(goal, found.closest, f"because {reason}")
    elif dropped_rows_could_help(context, goal, groups):
        return Withheld(goal, found.closest)
    return found


def why_withheld(point: OperatingPoint, goal: Goal) -> str | None:
    """Say how the sampling plan keeps a required rate in doubt, if it is the cause."""
    if goal.alpha is None:
        return None
    design, sample = point.context.data.design, point.context.sample
    if any(sample.proportion(each.metric.share).is_withheld for each in goal.rates):
        return design.why_withheld()
    if design.why_strata_would_help() is None:
        return None
    # Strata are the cause only if unseen rows like the seen ones would settle the matter.
    alike = sample.with_unseen_like_seen()
    pvalue = min(pvalue_to_pass(alike, goal.rates), pvalue_to_fail(alike, goal.rates))
    return design.why_strata_would_help() if pvalue <= goal.alpha else None


def _explain_as_counted(context: Context, goal: Goal, groups: int) -> Shortfall:
    if goal.alpha is None:
        return _out_of_reach(context, goal, np.ones(len(context), bool))
    counts, among = context.counts_at(slice(None)), _convincing_cuts(context, goal)
    if (met := among & goal.is_met(counts, context.rounding)).any():
        closest = point_at_cut(context, _most_promising_cut(context, goal, met))
        return TooFewLabels(goal, closest, weigh(closest, goal, context.rounding, proved=False))
    first = int(among.argmax())
    fewest = 0
    if first > 0:
        fewest = min(HANDFUL, context.positive_rows, int(context.rows_flagged(first)))
    is_certain = is_too_weak(context, goal, goal.alpha / groups)
    return replace(
        _out_of_reach(context, goal, among), fewest_flagged=fewest, is_certain=is_certain
    )


def _convincing_cuts(context: Context, goal: Goal) -> Array:
    """Mark all cuts but the ends of a sweep, where a rate rests on a handful of rows."""

    def first_to_flag(rows: int) -> int:
        """Fall back on the last cut if none flags so many, as when most rows have no score."""
        return bisect_left(range(len(context) - 1), rows, key=context.rows_flagged)

    start, stop = first_to_flag(min(HANDFUL, context.positive_rows)), len(context)
    if any(each.wants_loose and not each.metric.is_monotone for each in goal.rates):
        negatives = context.n_rows - context.positive_rows
        too_many = context.n_rows - min(HANDFUL, negatives) + 1
        if context.rows_flagged(stop - 1) >= too_many:
            stop = max(first_to_flag(too_many), start + 1)
    mask = np.zeros(len(context), bool)
    mask[start:stop] = True
    return mask


def spread_out(cuts: Array, most: int) -> Array:
    """Keep no more than `most` of some cuts, closest together at the strict end."""
    if len(cuts) <= most:
        return cuts
    return cuts[np.unique(np.geomspace(1, len(cuts), most).astype(int) - 1)]


def _most_promising_cut(context: Context, goal: Goal, among: Array) -> int:
    cuts = spread_out(np.flatnonzero(among), 2000)
    return int(cuts[np.argmin(pvalue_to_pass(context.sample_at(cuts), goal.rates))])


def _out_of_reach(context: Context, goal: Goal, among: Array) -> OutOfReach:
    """Find the requirement that binds, and the cut that comes nearest while meeting the rest."""
    counts = context.counts_at(slice(None))
    met = {each: among & each.is_met(counts, context.rounding) for each in goal.requirements}
    # One that fails alone binds before one that only conflicts with others.
    binding, *others = sorted(met, key=lambda each: met[each].any())
    kept: list[Requirement] = []
    for other in others:
        if (among & met[other]).any():
            among, kept = among & met[other], [*kept, other]
    if (among & met[binding]).any():
        dropped = next(other for other in others if other not in kept)
        among, kept, binding = among & met[binding], [*kept, binding], dropped
    margins = binding.margin(counts)
    nearest = among & (margins == np.fmax.reduce(margins[among]))
    cut = best_cut(context, Goal(goal.requirements), Qualifying(nearest))
    first = int((nearest if nearest.any() else among).argmax())
    closest = point_at_cut(context, first if cut is None else cut)
    tie = None if met[binding].any() else _tie_in_the_way(context, binding, closest)
    return OutOfReach(goal, closest, binding, tuple(kept), tie=tie)


def _tie_in_the_way(context: Context, binding: Requirement, closest: OperatingPoint) -> Tie | None:
    """Find a tie at the end that `binding` favours, if it is most of the nearest point's rows."""
    if context.is_coarse:  # whose cuts are ranges of scores
        return None
    flagged, last = closest.context.rows_flagged, len(context) - 1
    if binding.wants_strict:
        cut, tied, rows = 0, context.rows_flagged(0), flagged
    elif binding.wants_loose and not binding.metric.is_monotone:
        tied = context.rows_flagged(last) - context.rows_flagged(last - 1)
        cut, rows = last, context.n_rows - flagged
    else:  # it is best where every row is flagged, ties or not, or at neither end
        return None
    is_most = tied >= max(HANDFUL, rows / 2)
    return Tie(int(tied), context.threshold_at(cut)) if is_most else None


def _too_few(point: OperatingPoint) -> str:
    data = point.context.data
    return f"the {data.design.noun if data.is_clustered else 'label'}s are too few"


def _at(point: OperatingPoint, requirement: Requirement) -> str:
    if requirement.is_rows_flagged:
        return f"{rule(point)}, with {count(point.flagged)} flagged"
    counts = in_brackets(reading(point, requirement.metric).counts)
    return f"{rule(point)}, with {requirement.observed(point)} {counts}".rstrip()


def _limit_false_alarms() -> str:
    return f"For a threshold from normal rows alone, give only {option('max_fpr')}."


def _absent_class(point: OperatingPoint) -> str:
    if point.n_positives and point.n_negatives:
        return ""
    return f", because the data has no {'negatives' if point.n_positives else 'positives'}"
