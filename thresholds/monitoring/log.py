"""`monitor`: check a log's columns and what is asked of it, and count each period."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, Unpack, runtime_checkable

import numpy as np

from thresholds.core import cuts
from thresholds.core.arguments import confidence
from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import option, printable
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal, Limits, Requirement, takes_limits
from thresholds.decide.policy import Policy
from thresholds.decide.policy_use import as_policy
from thresholds.inputs.arrays import (
    Locate,
    as_numbers,
    check_indexes,
    column_name,
    either,
    row_number,
)
from thresholds.inputs.frames import takes_names
from thresholds.inputs.labels import Coded, Label, as_labels, mark_positives
from thresholds.inputs.provenance import Ignored, NanPolicy, Options, Provenance
from thresholds.inputs.rows import Gaps, select_rows
from thresholds.monitoring.periods import Every, Span, checked_times, divide, read_times
from thresholds.monitoring.result import Monitor
from thresholds.monitoring.watches import PeriodCounts, watch_count, watch_rate

_UNLABELLED = 2


@runtime_checkable
class HasTwoEnds(Protocol):
    """A review zone, whose branch this one does not import."""

    @property
    def policies(self) -> tuple[Policy, Policy]: ...


@dataclass(frozen=True)
class Terms:
    """What is watched. Only a review zone has a `loose` threshold, short of which it clears."""

    strict: cuts.Threshold
    loose: cuts.Threshold | None
    goal: Goal
    stored_counts: tuple[Requirement, ...]  # a policy's limits on rows, which know no period
    confidence_level: float
    policy: Policy | None

    @classmethod
    def of(
        cls, policy: object, threshold: object, confidence_level: object, limits: Mapping[str, Any]
    ) -> Self:
        if (policy is None) == (threshold is None):
            raise InputError(f"Give either {option('policy')} or {option('threshold')} to watch.")
        given = Goal.parse(**limits)
        if "min_flagged" in given.limits:
            raise InputError(
                f"A monitor judges a ceiling on the flagged rows, and no floor, since it cannot "
                f"tell a quiet period from a partial one. Leave out {option('min_flagged')}."
            )
        ends = [] if policy is None else _ends_of(policy)
        stored: dict[str, Any] = {}
        for end in ends:
            decides_nothing = len(ends) == 2 and end.threshold in (math.inf, -math.inf)
            if not decides_nothing:
                stored |= end.requirements
        goal = Goal.parse(**stored | given.limits)
        if not goal.requirements:
            raise InputError(
                f"A monitor needs something to watch. Give a requirement, such as "
                f"{option('min_precision')} or {option('max_flagged')}."
            )
        if confidence_level is None:
            own = getattr(policy, "confidence_level", None)
            confidence_level = max(own or 0, USUAL_CONFIDENCE)
        level = confidence(confidence_level)
        stored_counts = (r for r in goal.count_limits.requirements if r.keyword not in given.limits)
        first = ends[0] if ends else None
        strict = cuts.as_threshold(threshold if first is None else first.threshold)
        loose = ends[1].threshold if len(ends) == 2 else None
        return cls(strict, loose, goal, tuple(stored_counts), level, first)

    @property
    def clears(self) -> bool:
        return self.loose is not None and math.isfinite(self.loose)


def _ends_of(given: object) -> list[Policy]:
    ends = given.policies if isinstance(given, HasTwoEnds) else [as_policy(given)]
    if ends[0] is None:
        raise InputError(
            "policy takes a pick, a review zone, or what load_policy or load_triage returns. "
            "Give a number as threshold."
        )
    policy, instead = ends[0], f"{option('threshold')} and the requirements"
    if policy.group_thresholds is not None:
        raise InputError(
            "A monitor watches one threshold on all the rows, and this policy is by group or "
            f"class. Monitor each one's rows alone, with its {instead}."
        )
    if policy.rank_by_value:
        raise InputError(
            "A monitor takes no amounts, and this policy flags on probability times value. Log "
            f"that product as the score, and give {instead}."
        )
    if policy.weighted or "cluster" in policy.columns:
        kind = "weighted" if policy.weighted else "clustered"
        raise InputError(
            f"A monitor takes independent rows of equal weight, and this policy was picked on "
            f"{kind} ones. If the log's labelled rows are a simple random sample, give {instead}."
        )
    return [end for end in ends if end is not None]


@takes_names("y_true", "y_score", "time")
@takes_limits
def monitor(
    y_true: Any,
    y_score: Any,
    time: Any,
    *,
    data: Any = None,
    policy: Any = None,
    threshold: float | None = None,
    every: Every = None,
    since: object = None,
    until: object = None,
    confidence_level: float | None = None,
    pos_label: Label = None,
    lower_is_positive: bool = False,
    nan_policy: NanPolicy | None = None,
    ignore_label: Ignored = None,
    time_format: str | None = None,
    **limits: Unpack[Limits],
) -> Monitor:
    """Say whether a log shows that a deployed threshold has stopped meeting its requirements.

    Parameters
    ----------
    y_true : array_like or str
        The labels, with None, NaN or "" where a row has none. It may be None if no row has one.
    y_score : array_like or str
        The scores.
    time : array_like or str
        Each row's date, timestamp or whole number. A time with a zone counts in UTC.
    data : DataFrame, Arrow table or mapping, optional
        The table whose columns the first three arguments name.
    policy : Policy, OperatingPoint or ReviewZone, optional
        The threshold with its requirements and options. Any projection is set aside.
    threshold : float, optional
        The threshold, if there is no `policy`.
    every : {"hour", "day", "week", "month"} or int, optional
        The length of a period: by default a day, or each whole number. With a unit, numbers
        from a billion up are Unix times.
    since : date, datetime, str or int, optional
        Start a new watch here, and leave out the earlier rows.
    until : date, datetime, str or int, optional
        Leave out the rows from here on, such as those whose labels are still coming in.
    confidence_level : float, optional
        The chance of never raising a false alarm. By default 0.95, or a policy's if that is higher.
    pos_label, lower_is_positive, ignore_label
        As in `sweep`.
    nan_policy : {"raise", "omit", "unflagged"}, optional
        What to do with a row that has no score. By default the policy's, or else "raise".
    time_format : str, optional
        How times that are text are spelled, such as "%d/%m/%Y".
    **limits
        Requirements, which replace or add to the policy's. `max_flagged` is for each period.

    Returns
    -------
    Monitor
        The status, the period of any alarm, and the counts of each period.

    Notes
    -----
    While the requirements hold in every period, the chance of ever raising an alarm is at most
    1 - `confidence_level`, however often a growing log is looked at. Each period's labelled rows
    must be a random sample of its flagged rows (for precision) or of its unflagged ones (for NPV).

    Examples
    --------
    >>> labels = [1] * 30 + [1, 0] * 30
    >>> days = [1] * 30 + [2] * 30 + [3] * 30
    >>> m = th.monitor(labels, [0.9] * 90, days, threshold=0.5, min_precision=0.9)
    >>> m.status, m.alarm_at
    ('fail', 2)
    """
    terms = Terms.of(policy, threshold, confidence_level, limits)
    _refuse_predicted_class(terms.policy)
    stored = terms.policy or Options()
    given = Provenance.parse(
        stored.pos_label if pos_label is None else pos_label,
        lower_is_positive or stored.lower_is_positive,
        nan_policy or stored.nan_policy,
        weighted=False,
        ignore_label=stored.ignore_label if ignore_label is None else ignore_label,
    )
    if terms.policy is not None and given.lower_is_positive != stored.lower_is_positive:
        raise InputError("The policy flags high scores. Leave out lower_is_positive.")
    check_indexes({"y_true": y_true, "y_score": y_score, "time": time})
    provenance = replace(given, label=column_name(y_true), score=column_name(y_score))
    times = read_times(time, time_format)
    log = Log(provenance, y_true, y_score, times, column_name(time) or "time")
    return watch_log(log, terms, every, since, until)


def _refuse_predicted_class(policy: Policy | None) -> None:
    if policy is None or "predicted_class" not in policy.columns:
        return
    needed = "the positive label's probability as the scores"
    if policy.selective:
        needed = "whether each prediction is right as the labels, missing where that is not known"
    raise InputError(
        "This policy reads a column of predicted classes, which only the command `thresholds "
        f"monitor` takes. Here, give {needed}, with threshold and the requirements."
    )


@dataclass(frozen=True)
class Log:
    provenance: Provenance
    labels: Any
    scores: Any
    times: Array
    time_name: str
    locate: Locate = row_number


def watch_log(log: Log, terms: Terms, every: Every, since: object, until: object) -> Monitor:
    provenance, locate, time_name = log.provenance, log.locate, printable(log.time_name)
    scores, unscored = as_numbers(log.scores, provenance.score_name, locate)
    if scores.ndim != 1:
        raise InputError(f"y_score has shape {scores.shape}. Give one score for each row.")
    labels = np.full(len(scores), _UNLABELLED, np.int8)
    if log.labels is not None:
        labels, provenance = _label_codes(log.labels, provenance, locate)
    columns = [
        Gaps(provenance.label_name, len(labels), None),
        Gaps(provenance.score_name, len(scores), unscored, may_stay=True),
        Gaps(time_name, len(log.times), None),
    ]
    times = checked_times(log.times, every, time_name, locate)
    span = Span.of(times, since, until, time_name)
    rows = select_rows(provenance, columns, None, locate, span.outside(times, time_name))
    rows.require_some()
    periods, of_row = divide(rows.keep(times), every, span)

    def counted(is_flagged: Array, *, flags_unscored: bool) -> PeriodCounts:
        if unscored is not None:
            is_flagged[unscored] = flags_unscored
        return PeriodCounts.of(of_row, len(periods), rows.keep(is_flagged), rows.keep(labels))

    is_lower, loose = provenance.lower_is_positive, None
    is_flagged = cuts.flags(scores, terms.strict, is_lower)
    if terms.loose is not None:
        is_flagged &= math.isfinite(terms.strict)  # or else the zone flags no score, however high
        loose = counted(cuts.flags(scores, terms.loose, is_lower), flags_unscored=True)
    strict = counted(is_flagged, flags_unscored=False)
    # Every rate takes its share of the risk, even one that only later labels could judge.
    alpha = (1 - terms.confidence_level) / max(len(terms.goal.rates), 1)
    # A log of alerts alone would look like a threshold that flags everything.
    widest = loose if loose and terms.clears else strict
    has_every_row = widest.unflagged.cumsum() > 0
    watches = []
    for each in terms.goal.requirements:
        if each.is_rate:
            counts = loose if loose and each.wants_loose else strict
            watches.append(watch_rate(each, counts, periods, alpha, has_every_row))
        else:
            watches.append(watch_count(each, strict, is_stored=each in terms.stored_counts))
    return Monitor(
        periods,
        tuple(watches),
        strict,
        loose,
        _rule(terms, provenance),
        terms.confidence_level,
        provenance.pos_label,
        rows.provenance.n_dropped,
    )


def _rule(terms: Terms, provenance: Provenance) -> str:
    name, is_lower = provenance.score_name, provenance.lower_is_positive
    flag = f"{name} {'<=' if is_lower else '>='} {terms.strict}"
    if not terms.clears:
        return flag
    if math.isinf(terms.strict):
        return f"clearing {name} {'>' if is_lower else '<'} {terms.loose}"
    return f"{flag} (review from {terms.loose})"


def _label_codes(given: Any, provenance: Provenance, locate: Locate) -> tuple[Array, Provenance]:
    """Code each label as `PeriodCounts` takes it. One that is blank or ignored counts as none."""
    labels, missing = as_labels(given, provenance.label_name)
    if isinstance(labels, Coded):
        is_blank = np.array([not str(value).strip() for value in labels.values] + [False])
        missing = either(missing, is_blank[labels.codes] if is_blank.any() else None)
    missing = either(missing, provenance.ignored_rows(labels, missing))
    codes = np.full(len(labels), _UNLABELLED, np.int8)
    places = np.arange(len(labels)) if missing is None else np.flatnonzero(~missing)
    if not len(places):
        return codes, provenance
    is_positive, pos_label, _ = mark_positives(
        labels if missing is None else labels[places],
        provenance.pos_label,
        provenance.label_name,
        lambda row: locate(int(places[row])),
    )
    codes[slice(None) if missing is None else places] = is_positive
    return codes, replace(provenance, pos_label=pos_label)
