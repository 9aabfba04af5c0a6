"""Search a sweep for a threshold. The result is a point, or a shortfall that says why not.

Only `or_raise`, at the public boundary, turns a shortfall into an error.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from thresholds.core.cuts import NOTHING
from thresholds.core.errors import InfeasibleError
from thresholds.core.metrics import METRICS
from thresholds.core.tally import Array
from thresholds.core.text import count, option, plural
from thresholds.decide.best_cut import (
    Qualifying,
    best_cut,
    qualifying,
    qualifying_as_counted,
    reported_cut,
)
from thresholds.decide.certify import pvalue_to_fail, pvalue_to_pass, rules_out
from thresholds.decide.context import Context
from thresholds.decide.evidence import Evidence, clears_in_hindsight, labels_advice, weigh
from thresholds.decide.goal import Goal, Requirement, all_of
from thresholds.decide.incomplete import cases_of
from thresholds.decide.point import (
    HANDFUL,
    OperatingPoint,
    describe_counts,
    point_at_cut,
    rule,
    too_few_to_certify,
)

BECAUSE_DROPPED = "because the dropped rows could change the answer"
_LEAST_OF_USE = 0.1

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
        """`keywords` names each requirement as it was typed too, for a reader who did type it."""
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
        return (
            f"The objective, {self.goal.objective}, is undefined{self.where} at every threshold "
            f"that qualifies{_absent_class(self.closest)}. "
            f"Choose another with {option('maximize')}."
        )


@dataclass(frozen=True)
class TooFewLabels(Shortfall):
    """Some threshold meets the goal as observed, but none can be certified."""

    evidence: tuple[Evidence, ...]

    @property
    def status(self) -> Literal["inconclusive"]:
        return "inconclusive"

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

    @property
    def status(self) -> Literal["inconclusive"]:
        return "inconclusive"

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
        binding, *kept = (
            f"{each} ({option(each.keyword)})" if keywords else str(each)
            for each in (self.binding, *self.kept)
        )
        fewest = self.fewest_flagged
        scope = f" that flags {plural(fewest, 'row')} or more" if fewest else ""
        reason = f"No threshold{scope} reaches {binding}"
        reason += f" together with {' and '.join(kept)}" if kept else ""
        if np.isnan(self.binding.metric.of(self.closest)):
            reason += f": it is undefined{_absent_class(self.closest)}."
        else:
            reason += f". The nearest is {_at(self.closest, self.binding)}."
        if self.tie is not None:
            reason += f" {self._about(self.tie)}"
        if self.goal.confidence_level is None:
            return reason
        return f"No threshold {self.goal.reached}: {self._cause()}. {reason}"

    def _cause(self) -> str:
        too_few = too_few_to_certify(self.closest.context.data, self.goal)
        if too_few and not self.is_certain:
            return f"the labels are too few, since {too_few}"
        if self.tie is not None:
            return "too many scores tie"
        if not self.is_certain:
            return f"the model looks too weak, though {_too_few(self.closest)} to be sure"
        useful = all_of(_of_use(self.goal))
        return f"the model is too weak wherever {useful}" if useful else "the model is too weak"

    def _about(self, tie: Tie) -> str:
        rows = plural(self.closest.context.data.n_rows, "row")
        return (
            f"No threshold can split the {tie.rows:,} of {rows} that tie at {tie.score!r}. If the "
            "scores were rounded or capped, use the raw ones, such as logits."
        )


def search(curve: Context, goal: Goal) -> OperatingPoint | Shortfall:
    """The best point that meets the goal, or why there is none."""
    context = curve
    goal = goal.on(context)
    allowed = qualifying(context, goal)
    cut = best_cut(curve, goal, allowed)
    if cut is not None:
        return point_at_cut(context, cut, goal)
    if allowed.cuts.any():
        return UndefinedObjective(goal, point_at_cut(context, int(allowed.cuts.argmax())))
    return explain(curve, goal)


def explain(curve: Context, goal: Goal, groups: int = 1) -> Shortfall:
    """Why no cut qualifies. So many `groups` share the risk of a false failure."""
    context, *completed = cases_of(curve)
    if completed:
        alone = qualifying_as_counted(context, goal.shared_among(groups)).cuts
        if alone.any():
            return Withheld(goal, point_at_cut(context, reported_cut(curve, goal, alone)))
    found = _explain_as_counted(curve, goal, groups)
    if found.status == "inconclusive" and (reason := why_withheld(found.closest, goal)):
        return Withheld(goal, found.closest, f"because {reason}")
    if found.status == "fail" and not all(_is_hopeless(case, goal, groups) for case in completed):
        return Withheld(goal, found.closest)
    return found


def why_withheld(point: OperatingPoint, goal: Goal) -> str:
    """How the sampling plan keeps a required rate in doubt; empty if it is not the cause."""
    if goal.alpha is None:
        return ""
    design, sample = point.context.data.design, point.context.sample
    if any(sample.proportion(each.metric.share).is_withheld for each in goal.rates):
        return design.withholds()
    if not design.wants_strata():
        return ""
    # Strata are the cause only if unseen rows like the seen ones would settle the matter.
    alike = sample.with_unseen_like_seen()
    pvalue = min(pvalue_to_pass(alike, goal.rates), pvalue_to_fail(alike, goal.rates))
    return design.wants_strata() if pvalue <= goal.alpha else ""


def _is_hopeless(context: Context, goal: Goal, groups: int) -> bool:
    if goal.alpha is None:
        return not qualifying_as_counted(context, goal).cuts.any()
    return is_too_weak(context, goal, goal.alpha / groups)


def _explain_as_counted(curve: Context, goal: Goal, groups: int) -> Shortfall:
    context = curve
    if goal.alpha is None:
        return _out_of_reach(curve, goal, np.ones(len(context), bool))
    counts, among = context.counts_at(slice(None)), _convincing_cuts(context, goal)
    if (met := among & goal.is_met(counts, context.rounding)).any():
        closest = point_at_cut(context, _most_promising_cut(context, goal, met))
        return TooFewLabels(goal, closest, weigh(closest, goal, context.rounding, proved=False))
    first = int(among.argmax())
    fewest = first and min(HANDFUL, context.positive_rows, int(context.rows_flagged(first)))
    is_certain = is_too_weak(context, goal, goal.alpha / groups)
    return replace(_out_of_reach(curve, goal, among), fewest_flagged=fewest, is_certain=is_certain)


def is_too_weak(context: Context, goal: Goal, alpha: float) -> bool:
    """Whether every threshold that could be of use is shown to miss the goal.

    No sample rules out a precision on a handful of rows. Such a threshold is set aside only if it
    is shown to be of no use, and that test takes its own share of `alpha`.
    """
    every = np.arange(NOTHING, len(context))
    cuts = every[goal.sizes.is_met(context.counts_at(every), context.rounding)]
    limits = [*goal.rates, *_of_use(goal)]
    return not len(cuts) or rules_out(
        context, limits, alpha / len(limits), range(cuts[0], cuts[-1] + 1)
    )


def _of_use(goal: Goal) -> list[Requirement]:
    """The least that a threshold must keep of what the goal trades away and does not limit."""
    traded = {each.metric.traded_for for each in goal.rates if not each.metric.is_monotone}
    free = [
        metric for name, metric in METRICS.items() if name in traded and not goal.limit_on(metric)
    ]
    return [Requirement(metric, True, _LEAST_OF_USE) for metric in free]


def _convincing_cuts(context: Context, goal: Goal) -> Array:
    """A mask that leaves out the ends of a sweep, where a rate rests on a handful of rows."""

    def first_to_flag(rows: int) -> int:
        """The last cut if none does, as when most rows have no score."""
        return bisect_left(range(len(context) - 1), rows, key=context.rows_flagged)

    start, stop = first_to_flag(min(HANDFUL, context.positive_rows)), len(context)
    if any(not (each.wants_strict or each.metric.is_monotone) for each in goal.rates):
        negatives = context.n_rows - context.positive_rows
        too_many = context.n_rows - min(HANDFUL, negatives) + 1
        if context.rows_flagged(stop - 1) >= too_many:
            stop = max(first_to_flag(too_many), start + 1)
    mask = np.zeros(len(context), bool)
    mask[start:stop] = True
    return mask


def spread_out(cuts: Array, most: int) -> Array:
    """No more than `most` of some cuts, closest together at the strict end."""
    if len(cuts) <= most:
        return cuts
    return cuts[np.unique(np.geomspace(1, len(cuts), most).astype(int) - 1)]


def _most_promising_cut(context: Context, goal: Goal, among: Array) -> int:
    cuts = spread_out(np.flatnonzero(among), 2000)
    return int(cuts[np.argmin(pvalue_to_pass(context.sample_at(cuts), goal.rates))])


def _out_of_reach(curve: Context, goal: Goal, among: Array) -> OutOfReach:
    """Find the requirement that binds, and the cut that comes nearest while meeting the rest."""
    context = curve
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
    cut = best_cut(curve, Goal(goal.requirements), Qualifying(nearest))
    first = int((nearest if nearest.any() else among).argmax())
    closest = point_at_cut(context, first if cut is None else cut)
    tie = None if met[binding].any() else _tie_in_the_way(context, binding, closest)
    return OutOfReach(goal, closest, binding, tuple(kept), tie=tie)


def _tie_in_the_way(context: Context, binding: Requirement, closest: OperatingPoint) -> Tie | None:
    """A tie at the end that `binding` favours, if it is most of the nearest point's rows there."""
    if context.is_coarse:  # whose cuts are ranges of scores
        return None
    flagged, last = closest.context.rows_flagged, len(context) - 1
    if binding.wants_strict:
        cut, tied, rows = 0, context.rows_flagged(0), flagged
    elif binding.metric.is_monotone:  # best where every row is flagged, ties or not
        return None
    else:
        tied = context.rows_flagged(last) - context.rows_flagged(last - 1)
        cut, rows = last, context.n_rows - flagged
    is_most = tied >= max(HANDFUL, rows / 2)
    return Tie(int(tied), context.threshold_at(cut)) if is_most else None


def _too_few(point: OperatingPoint) -> str:
    data = point.context.data
    return f"the {data.design.noun if data.from_clusters else 'label'}s are too few"


def _at(point: OperatingPoint, requirement: Requirement) -> str:
    if not requirement.is_rate:
        return f"{rule(point)}, with {count(point.flagged)} flagged"
    counts = describe_counts(point, requirement.metric)
    return f"{rule(point)}, with {requirement.observed(point)} ({counts})"


def _absent_class(point: OperatingPoint) -> str:
    if point.n_positives and point.n_negatives:
        return ""
    return f", because the data has no {'negatives' if point.n_positives else 'positives'}"
