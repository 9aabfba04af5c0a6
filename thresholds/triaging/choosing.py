"""Find the review zone with the fewest rows, and put it into words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

import numpy as np

from thresholds.api.sweep import Sweep
from thresholds.core import text
from thresholds.core.arguments import rate
from thresholds.core.cuts import NOTHING
from thresholds.core.errors import InfeasibleError, InputError
from thresholds.core.output import Json, jsonable
from thresholds.core.tally import Array
from thresholds.core.text import count, option, percent, plural, stated_percent
from thresholds.decide.best_cut import reported_cut
from thresholds.decide.cases import qualifying
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal, Limits, Requirement, takes_limits
from thresholds.decide.point import (
    OperatingPoint,
    picked_for,
    point_at_cut,
    thin_evidence,
    too_few_to_certify,
)
from thresholds.decide.search import explain
from thresholds.triaging.ends import End, context_of, ends_at_risk, parts, review_share, split
from thresholds.triaging.zone import (
    REVIEWERS_ARE_RIGHT,
    ReviewZone,
    goal_of_zone,
    rules,
    zone_notes,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Triage(ReviewZone):
    """A `ReviewZone` as `triage` found it, with its counts and its picture.

    Attributes
    ----------
    strict, loose : OperatingPoint
        The flagged end, and the cleared end, at which whatever is not cleared counts as flagged.

    Examples
    --------
    >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
    >>> t = th.triage(s, min_precision=1, min_recall=1)
    >>> t.strict.precision, t.loose.recall
    (1.0, 1.0)
    """

    strict: OperatingPoint
    loose: OperatingPoint
    _context: Context
    _why_closed: dict[str, str]  # by the action of each end that decides nothing

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw both classes on the score axis, with the three zones.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default a new figure.

        Returns
        -------
        matplotlib Axes
            The picture.

        Examples
        --------
        >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
        >>> ax = th.triage(s, min_precision=1, min_recall=1).plot()
        """
        from thresholds.triaging.plots import draw_zone

        return draw_zone(ax, self._context, self.strict, self.loose)

    def to_dict(self) -> dict[str, Json]:
        """The zone with its counts, as plain values.

        Returns
        -------
        dict
            What `thresholds triage --json` prints of it.

        Examples
        --------
        >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
        >>> th.triage(s, min_precision=1, min_recall=1).to_dict()["zones"]["review"]["rows"]
        2
        """
        zones = {
            action: part._asdict() | {"why_closed": self._why_closed.get(action)}
            for action, part in parts(self.strict, self.loose).items()
        }
        return jsonable(
            {"review_rate": self.review_rate, "zones": zones}
            | {"strict": self.strict.to_dict(), "loose": self.loose.to_dict()}
            | {"requirements": goal_of_zone(self).limits, "confidence_level": self.confidence_level}
            | {"max_review_rate": self.max_review_rate}
        )

    def _parts(self) -> list[str]:
        goal, data = goal_of_zone(self), self.strict.context.data
        flag, clear = rules(self)
        headline = f"Review {percent(self.review_rate)} of rows"
        if not self.review_rate:
            headline = "Review nothing: one threshold meets every requirement"
        lines = [headline, self._table(flag, clear)]
        for action, reason in self._why_closed.items():
            lines.append(text.wrap(f"It {action}s nothing. {reason}"))
        met = tuple(each for each in goal.requirements if (flag if each.wants_strict else clear))
        if any(each.is_rate for each in met):
            promised = Goal(met, confidence_level=self.confidence_level)
            lines.append(promised.how_chosen(too_few_to_certify(data, promised, groups=2)))
        if flag is not None:
            lines += thin_evidence(self.strict)
        if clear is not None and self.review_rate:
            lines.append(REVIEWERS_ARE_RIGHT)
        if data.unscored_rows:
            lines.append(f"The review includes {plural(data.unscored_rows, 'row')} with no score.")
        return lines + zone_notes(self.strict, shows_bounds=goal.alpha is not None)

    def _table(self, flag: str | None, clear: str | None) -> str:
        strict, loose = self.strict, self.loose
        at_strict, at_loose = (goal.rates for goal in split(goal_of_zone(self)))
        described = {
            "flag": (flag, plural(strict.fp, "false alarm"), _observed(at_strict, strict)),
            "review": ("otherwise", "", ""),
            "clear": (clear, f"{count(loose.fn)} missed", _observed(at_loose, loose)),
        }
        lines = [["action", "when", "rows", "share", "positives", "mistakes", ""]]
        for action, part in parts(strict, loose).items():
            rule, mistakes, observed = described[action]
            if rule is None:
                rule, mistakes, observed = "never", "", ""
            share = percent(part.rows / strict.n_samples)
            counts = [count(part.rows), share, count(part.positives)]
            lines.append([action, rule, *counts, mistakes, observed])
        return text.table(lines, left=(0, 1, 5, 6), indent="  ")


def _observed(rates: Iterable[Requirement], point: OperatingPoint) -> str:
    return ", ".join(each.observed(point) for each in rates)


@takes_limits
def triage(
    sweep: Sweep,
    *,
    confidence_level: float | None = None,
    max_review_rate: float | None = None,
    **limits: Unpack[Limits],
) -> Triage:
    """Find two thresholds that meet the requirements and leave the fewest rows to review.

    Parameters
    ----------
    sweep : Sweep
        The scores and labels, with any weights, clusters or projection.
    confidence_level : float, optional
        Certify both ends: the chance that either misses a rate is at most 1 less this.
    max_review_rate : float, optional
        The largest share of these rows that may be reviewed.
    **limits
        Requirements. Those that want a strict threshold, such as `min_precision` and `max_fpr`,
        bind the flagged end. `min_recall` and `min_npv` bind the cleared end, and count a reviewed
        positive as caught. Each end needs one.

    Returns
    -------
    Triage
        The zone. An end whose requirements cannot be met decides nothing.

    Raises
    ------
    InfeasibleError
        If even the smallest zone is over `max_review_rate`. Its `closest` is that zone.

    Examples
    --------
    >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
    >>> t = th.triage(s, min_precision=1, min_recall=1)
    >>> t.strict.threshold, t.loose.threshold, t.review_rate
    (0.8, 0.5, 0.333...)
    """
    context = context_of(sweep)
    goal = Goal.parse(confidence_level=confidence_level, **limits).on(context)
    most = None if max_review_rate is None else rate("max_review_rate", max_review_rate)
    zone = _smallest_zone(context, goal, most)
    if most is not None and zone.review_rate > most + 1e-12:
        raise InfeasibleError(
            f"No zone that {goal.reached} reviews at most {stated_percent(most)} of the rows "
            f"({option('max_review_rate')}). The least possible is "
            f"{percent(zone.review_rate, against=most)}.",
            zone,
        )
    return zone


def _smallest_zone(context: Context, goal: Goal, max_review_rate: float | None) -> Triage:
    ends = End.both(context, goal)
    goals = [end.goal.shared_among(ends_at_risk(*ends)) for end in ends]
    # An infinite threshold stands for an end that decides nothing.
    is_finite = np.isfinite(context.thresholds)
    allowed = [qualifying(end.context, own).cuts for end, own in zip(ends, goals, strict=True)]
    may_flag, may_clear = (each & is_finite for each in allowed)
    cuts: tuple[int | None, int | None]
    if (meets_both := may_flag & may_clear).any():
        cuts = (reported_cut(context, goal, meets_both),) * 2
    else:
        cuts = _nearest_cuts(context, may_flag, may_clear)

    points, why_closed = [], {}
    for end, own, cut, qualifies in zip(ends, goals, cuts, allowed, strict=True):
        if cut is None:
            points.append(picked_for(end.closed(), own))
            why_closed[end.action] = _why_closed(end, own, qualifies)
        else:
            points.append(point_at_cut(end.context, cut, own))
    strict, loose = points
    share = review_share(strict, loose)
    return Triage(strict, loose, share, goal.confidence_level, max_review_rate, context, why_closed)


def _nearest_cuts(
    context: Context, may_flag: Array, may_clear: Array
) -> tuple[int | None, int | None]:
    """Pair the allowed cuts that have the fewest rows between them. None closes an end.

    Precision and NPV can dip and recover, so each loose cut is tried with the strict one before it.
    """
    last = len(context) - 1  # which clears no row
    strict = np.append(NOTHING, np.flatnonzero(may_flag))
    loose = np.append(np.flatnonzero(may_clear[:last]), last)
    strict = strict[np.searchsorted(strict, loose, side="right") - 1]
    best = np.argmin(context.counts_at(loose).flagged - context.counts_at(strict).flagged)
    first, second = int(strict[best]), int(loose[best])
    return None if first == NOTHING else first, None if second == last else second


def _why_closed(end: End, goal: Goal, qualifies: Array) -> str:
    if not qualifies.any():
        halves = "" if goal == end.goal else "Each end gets half of the risk. "
        return halves + explain(end.context, goal).reason()
    if end.action == "clear" and not qualifies[:-1].any():
        return f"No threshold that clears any row {goal.reached}."
    return f"No threshold that {goal.reached} fits beside the other end's."


def zone_meets(sweep: Sweep, goal: Goal) -> bool:
    """Tell whether a zone can meet a goal at both of its ends."""
    try:
        zone = triage(sweep, confidence_level=goal.confidence_level, **goal.limits)
    except InputError:  # The goal or the data is not of a kind that a zone takes.
        return False
    return None not in rules(zone)
