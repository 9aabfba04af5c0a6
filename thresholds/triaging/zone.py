"""A review zone as a rule: it decides on new scores, is checked on new rows, and is stored."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
from msgspec import Struct, convert

from thresholds.api.sweep import Sweep
from thresholds.core import cuts
from thresholds.core.arguments import rate
from thresholds.core.errors import InputError
from thresholds.core.markdown import Document
from thresholds.core.output import Json, PathLike, jsonable
from thresholds.core.tally import Array
from thresholds.core.text import percent, stated_percent, wrap
from thresholds.decide import verdict
from thresholds.decide.evidence import Evidence, labels_advice, overall_status, requirement_of
from thresholds.decide.goal import Goal, Limits, takes_limits
from thresholds.decide.json_files import (
    POLICY_FILE,
    ZONE_FILE,
    read_json,
    refuse_replacing_plan,
    write_json,
)
from thresholds.decide.point import OperatingPoint, policy_of, reading
from thresholds.decide.policy import Policy, parse_policy
from thresholds.decide.policy_use import (
    is_reused,
    keywords_under,
    projected_under,
    single_threshold,
    warn_if_reused,
)
from thresholds.decide.verdict import Outcome, Verdict
from thresholds.decide.wording import Cell, Row, metric_table, notes
from thresholds.inputs.arrays import column_names
from thresholds.triaging.ends import End, context_of, ends_at_risk, review_share, split

REVIEWERS_ARE_RIGHT = "A reviewed positive counts as caught, which assumes the reviewers are right."
_END_NAMES = {"flag": "flagged", "clear": "cleared"}


@dataclass(frozen=True, repr=False)
class ReviewZone(Document):
    """Two thresholds, with review between them. Get one with `triage` or `load_triage`.

    Attributes
    ----------
    strict, loose : OperatingPoint or Policy
        Rows are flagged from `strict.threshold` on, and cleared short of `loose.threshold`. The
        threshold of an end that decides nothing is infinite. A loaded zone has policies here.
    review_rate : float
        The share of rows between the two, on the data that they were picked on.
    confidence_level, max_review_rate : float or None
        As they were asked for.

    Examples
    --------
    >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
    >>> th.triage(s, min_precision=1, min_recall=1).save("triage.json")
    >>> th.load_triage("triage.json")
    Review zone: flag when score >= 0.8, clear when score < 0.5, picked for precision >= 100% and
    recall >= 100%
    """

    strict: OperatingPoint | Policy
    loose: OperatingPoint | Policy
    review_rate: float
    confidence_level: float | None
    max_review_rate: float | None

    @cached_property
    def policies(self) -> tuple[Policy, Policy]:
        """The flagged end and the cleared end. The second flags whatever is not cleared."""
        return _policy_of_end(self.strict), _policy_of_end(self.loose)

    def actions(self, scores: Any, *, data: Any = None) -> Array:
        """Decide on new scores.

        Parameters
        ----------
        scores : array_like or DataFrame
            One score for each row, or a table that has the column of scores.
        data : DataFrame, Arrow table or dict, optional
            The table, where `scores` names a column.

        Returns
        -------
        ndarray of str
            "flag", "review" or "clear" for each row. A row without a score is reviewed.

        Examples
        --------
        >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
        >>> th.triage(s, min_precision=1, min_recall=1).actions([0.85, 0.7, 0.2, None]).tolist()
        ['flag', 'review', 'clear', 'review']
        """
        return np.select(flagged_and_cleared(self, scores, data), ["flag", "clear"], "review")[()]

    @takes_limits
    def check(
        self, sweep: Sweep, *, confidence_level: float | None = None, **limits: Unpack[Limits]
    ) -> "ZoneVerdict":
        """Judge both ends on other rows.

        Parameters
        ----------
        sweep : Sweep
            The later rows.
        confidence_level : float, optional
            By default the zone's own.
        **limits
            Requirements, such as `min_precision`, that replace or add to the zone's own.

        Returns
        -------
        ZoneVerdict
            A pass if both ends pass. An end that decides nothing is not judged.

        Examples
        --------
        >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
        >>> t = th.triage(s, min_precision=1, min_recall=1)
        >>> t.check(th.sweep([1, 0, 1, 0], [0.95, 0.7, 0.4, 0.2])).status
        'fail'
        """
        policy, context = joined(self), context_of(sweep)
        goal = Goal.parse(**keywords_under(policy, confidence_level, **limits))
        ends = End.both(projected_under(policy, context, context.projection), goal)
        warn_if_reused(policy, context)
        verdicts = {}
        for end, own in zip(ends, self.policies, strict=True):
            if (threshold := single_threshold(own, end.context)) != end.closed_at:
                verdicts[end.action] = verdict.check(
                    end.context,
                    threshold,
                    end.goal,
                    groups=ends_at_risk(*ends),
                    on_own_rows=is_reused(policy, context),
                )
        if not verdicts:
            raise InputError("This zone sends every row to review, so there is nothing to check.")
        status = overall_status([each.status for each in verdicts.values()])
        reasons = [
            f"At the {_END_NAMES[action]} end, {each.reason}"
            for action, each in verdicts.items()
            if each.status == status
        ]
        points = (verdicts[e.action].point if e.action in verdicts else e.closed() for e in ends)
        return ZoneVerdict(status, " ".join(reasons), goal, verdicts, review_share(*points), self)

    def to_dict(self) -> dict[str, Json]:
        """The content of the file.

        Returns
        -------
        dict
            Its format, what was asked for, and the two policies.

        Examples
        --------
        >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
        >>> th.triage(s, min_precision=1, min_recall=1).save("triage.json")
        >>> th.load_triage("triage.json").to_dict()["loose"]["threshold"]
        0.5
        """
        strict, loose = (policy.to_dict() for policy in self.policies)
        content = {key: getattr(self, key) for key in _File.__struct_fields__}
        head = {"format": ZONE_FILE.name, "format_version": ZONE_FILE.version}
        return jsonable(head | content | {"strict": strict, "loose": loose})

    def save(self, path: PathLike) -> None:
        """Write the zone as JSON, for `load_triage` and for `--policy`.

        Parameters
        ----------
        path : str or path-like
            The file, which is written whole or not at all.

        Examples
        --------
        >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
        >>> th.triage(s, min_precision=1, min_recall=1).save("triage.json")
        """
        refuse_replacing_plan(path)
        write_json(path, ReviewZone.to_dict(self))

    def _parts(self) -> list[str]:
        flag, clear = rules(self)
        flags = f"flag when {flag}" if flag else "flag nothing"
        clears = f"clear when {clear}" if clear else "clear nothing"
        line = f"Review zone: {flags}, {clears}, picked for {goal_of_zone(self)}"
        level = self.confidence_level
        return [line if level is None else f"{line} at {stated_percent(level)} confidence"]


def _policy_of_end(end: OperatingPoint | Policy) -> Policy:
    """A new row without a score is reviewed, whatever became of such rows in the pick."""
    policy = policy_of(end) if isinstance(end, OperatingPoint) else end
    return replace(policy, nan_policy="unflagged")


def joined(zone: ReviewZone) -> Policy:
    """Make one policy that says how to read rows for a zone, and all that is required of them."""
    strict, loose = zone.policies
    requirements = {**strict.requirements, **loose.requirements}
    return replace(strict, requirements=requirements, confidence_level=zone.confidence_level)


def goal_of_zone(zone: ReviewZone) -> Goal:
    return Goal.parse(**keywords_under(joined(zone)))


def rules(zone: ReviewZone) -> tuple[str | None, str | None]:
    """Write when a row is flagged and when it is cleared. An end that decides nothing has None."""
    strict, loose = zone.policies
    name, is_lower = strict.score_name, strict.lower_is_positive
    first, second = (
        end.short_threshold if isinstance(end, OperatingPoint) else end.threshold
        for end in (zone.strict, zone.loose)
    )
    flag = f"{name} {'<=' if is_lower else '>='} {first!r}"
    clear = f"{name} {'>' if is_lower else '<'} {second!r}"
    return flag if _is_finite(strict) else None, clear if _is_finite(loose) else None


def _is_finite(end: Policy) -> bool:
    return end.threshold is not None and math.isfinite(end.threshold)


def flagged_and_cleared(zone: ReviewZone, scores: Any, data: Any = None) -> list[Array]:
    strict, loose = zone.policies
    loosest = math.inf if loose.lower_is_positive else -math.inf
    is_flagged = strict.predict(scores, data=data)
    if data is None and len(column_names(scores) or ()) > 1:  # whose column has been questioned
        data, scores = scores, loose.columns["score"]
    has_score, is_kept = (
        each.predict(scores, data=data) for each in (replace(loose, threshold=loosest), loose)
    )
    # An infinite score would reach the infinite threshold of an end that flags nothing.
    return [is_flagged & _is_finite(strict), has_score & ~is_kept]


@dataclass(frozen=True, repr=False)
class ZoneVerdict(Outcome):
    """The outcome of checking a review zone. It is true only on a pass.

    Attributes
    ----------
    status : {"pass", "fail", "inconclusive"}
        The worse outcome of the two ends.
    reason : str
        Why, in a sentence for each end that decided it.
    verdicts : dict of Verdict
        The verdict on each end that decides anything, under "flag" and "clear".
    review_rate : float
        The share of these rows that the zone sends to review. It is reported, and not judged.

    Examples
    --------
    >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
    >>> t = th.triage(s, min_precision=1, min_recall=1)
    >>> t.check(th.sweep([1, 0, 1, 0], [0.95, 0.7, 0.4, 0.2])).verdicts["flag"].status
    'pass'
    """

    verdicts: dict[str, Verdict]
    review_rate: float
    _zone: ReviewZone

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        """An entry for each requirement that was judged."""
        return tuple(each for end in self.verdicts.values() for each in end.evidence)

    def to_dict(self) -> dict[str, Json]:
        """The verdict as plain values.

        Returns
        -------
        dict
            What `thresholds check --json` prints of it.

        Examples
        --------
        >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
        >>> t = th.triage(s, min_precision=1, min_recall=1)
        >>> t.check(th.sweep([1, 0], [0.7, 0.2])).to_dict()["review_rate"]
        0.5
        """
        points = [each.point for each in self.verdicts.values()]
        return verdict.outcome_fields(self, points) | {
            "review_rate": self.review_rate,
            "evidence": [each.to_dict() for each in self.evidence],
            "verdicts": {action: each.to_dict() for action, each in self.verdicts.items()},
        }

    def _parts(self) -> list[str]:
        lines = [wrap(self._headline), self._table()]
        then, limit = percent(self._zone.review_rate), self._zone.max_review_rate
        share = f"It reviews {percent(self.review_rate)} of these rows, against {then} when picked"
        if limit is not None and self.review_rate > limit:
            share += f" and a limit of {stated_percent(limit)}"
        lines.append(f"{share}.")
        for end in self.verdicts.values():
            if end.status == self.status == "inconclusive":
                lines += labels_advice(end.point, end.evidence)
        if "clear" in self.verdicts:
            lines.append(REVIEWERS_ARE_RIGHT)
        point = next(iter(self.verdicts.values())).point
        return [*dict.fromkeys(lines), *zone_notes(point, shows_bounds=True)]

    def _table(self) -> str:
        rows = []
        for action, end in self.verdicts.items():
            readings = [
                reading(end.point, required.metric, each.limit, each.interval)._replace(
                    required=required.bound, status=each.status
                )
                for each in end.evidence
                for required in [requirement_of(each)]
            ]
            rows.append(Row([Cell("end", action)], readings))
        data = next(iter(self.verdicts.values())).point.context.data
        kind = "interval" if self.confidence_level is None else "one-sided bounds"
        return metric_table(
            rows,
            line_for_each="metric",
            value_heading="observed" if data.projection is None else "projected",
            interval_heading=f"{self._goal.level} {kind}",
        )


def zone_notes(point: OperatingPoint, *, shows_bounds: bool) -> list[str]:
    """List the usual notes on the data, but for the one that calls unscored rows never flagged."""
    return notes(replace(point.context.data, unscored_rows=0), shows_bounds=shows_bounds)


class _File(Struct, forbid_unknown_fields=True):
    """The keys of format 1, as in docs/triage.md."""

    confidence_level: float | None
    max_review_rate: float | None
    review_rate: float
    strict: dict[str, Any]
    loose: dict[str, Any]


def load_triage(path: PathLike) -> ReviewZone:
    """Read a file written by `ReviewZone.save` or `thresholds triage --save`.

    Parameters
    ----------
    path : str or path-like
        The file of the review zone.

    Returns
    -------
    ReviewZone
        The two thresholds, with what they were picked for.

    Raises
    ------
    InputError
        If the file cannot be read, is damaged, or is in a newer format.

    Examples
    --------
    >>> s = th.sweep([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.5, 0.3, 0.1])
    >>> th.triage(s, min_precision=1, min_recall=1).save("triage.json")
    >>> th.load_triage("triage.json").loose.threshold
    0.5
    """
    return read_json(path, {ZONE_FILE: parse_zone})


def parse_zone(content: dict[str, Json]) -> ReviewZone:
    del content["format"], content["format_version"]
    file = convert(content, _File)
    if not (POLICY_FILE.can_read(file.strict) and POLICY_FILE.can_read(file.loose)):
        raise ValueError("an end is no policy that this release reads")
    strict, loose = parse_policy(file.strict), parse_policy(file.loose)
    share = rate("review_rate", file.review_rate)
    zone = ReviewZone(strict, loose, share, file.confidence_level, file.max_review_rate)
    shared = ("lower_is_positive", "pos_label", "columns", "prevalence", "volume", "ignore_label")
    if any(getattr(strict, name) != getattr(loose, name) for name in shared):
        raise ValueError("its two ends were not picked on the same columns")
    if strict.group_thresholds or loose.group_thresholds or "value" in strict.columns:
        raise ValueError("its ends have groups or amounts")
    if not cuts.flags(strict.threshold, loose.threshold, strict.lower_is_positive):
        raise ValueError("it would clear scores that it flags")
    at_strict, at_loose = split(goal_of_zone(zone))
    if (at_strict.limits, at_loose.limits) != (strict.requirements, loose.requirements):
        raise ValueError("a requirement is at the wrong end")
    return zone
