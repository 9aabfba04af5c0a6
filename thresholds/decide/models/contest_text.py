"""Who won a comparison and how each model did, as sentences."""

import math
from collections.abc import Sequence

from thresholds.core.text import count, decimal, percent, printable, stated_percent
from thresholds.decide.goal import Goal
from thresholds.decide.models.contest import Contest
from thresholds.decide.models.standing import AVERAGE_PRECISION, judged_by

_NOT_SHARES = (AVERAGE_PRECISION, "f1", "mcc", "youden", "lift")


def shown(name: str) -> str:
    return printable(name, 60)


def all_of(names: Sequence[str]) -> str:
    *most, last = map(shown, names)
    return f"{', '.join(most)} and {last}" if most else last


def measure(goal: Goal) -> str:
    """Such as "recall"."""
    name = judged_by(goal)
    return "your objective" if name == "custom" else name.replace("_", " ")


def _criterion(goal: Goal) -> str:
    """Such as "recall at precision >= 90%"."""
    return measure(goal) + (f" at {goal}" if goal.requirements else "")


def _merit(contest: Contest, name: str) -> str:
    value, kind = contest.standings[name].merit, judged_by(contest.goal)
    if kind == "cost":
        return count(0.0 - value)
    if kind == "custom":
        return f"{value:.6g}"
    return decimal(value) if kind in _NOT_SHARES else percent(value)


def _gap(goal: Goal, value: float) -> str:
    """A difference of merits in the measure's own units: a higher cost is a plus."""
    kind = judged_by(goal)
    value = 0.0 - value if kind == "cost" else value
    if kind in ("cost", "custom") or math.isinf(value):
        return f"{value:+,.0f}" if abs(value) >= 100 else f"{value:+.3g}"
    return signed(value, 4) if kind in _NOT_SHARES else signed(100 * value, 1)


def unit(goal: Goal) -> str:
    return "" if judged_by(goal) in (*_NOT_SHARES, "cost", "custom") else " points"


def signed(value: float, digits: int) -> str:
    """With more digits if it would read as zero, since its sign is the finding."""
    if value and abs(value) < 10**-digits:
        digits = min(-math.floor(math.log10(abs(value))), 12)
    return f"{value:+.{digits}f}"


def difference(contest: Contest, first: str, second: str) -> str:
    goal, found = contest.goal, contest.difference(first, second)
    for able, unable, share in ((first, second, found.ahead), (second, first, found.behind)):
        if contest.standings[able].is_feasible and not contest.standings[unable].is_feasible:
            return (
                f"{shown(unable)} is infeasible; "
                f"{shown(able)} is ahead in {percent(share)} of resamples"
            )
    if not all(map(math.isfinite, (found.estimate, *found.interval))):
        return f"{shown(first)} is ahead in {percent(found.ahead)} of resamples"
    ends = found.interval[::-1] if goal.costs else found.interval
    basis = ", uncertified" if goal.confidence_level is not None else ""
    low, high = (_gap(goal, end) for end in ends)
    return f"{_gap(goal, found.estimate)}{unit(goal)} ({low} to {high}{basis})"


def _reach(goal: Goal) -> str:
    return f"reaches {goal}" if goal.alpha is None else f"can be certified for {goal}"


def reason(contest: Contest) -> str:
    goal, leader = contest.goal, contest.leader
    feasible = [name for name in contest.ranking if contest.standings[name].is_feasible]
    level = f"{stated_percent(contest.confidence_level)} confidence"
    if leader is None:
        if not goal.requirements:
            return f"No winner. {contest.standings[contest.ranking[0]].reason}"
        lucky = goal.alpha is None and any(s.status != "fail" for s in contest.standings.values())
        return f"No winner: no model {_reach(goal)}{' on more than a few rows' * lucky}."
    if len(feasible) == 1 and contest.winner is not None:
        return f"{shown(leader)} wins: it is the only model that {_reach(goal)}."
    if len(feasible) == 1:
        return (
            f"No winner: only {shown(leader)} {_reach(goal)} on this data, but it and "
            f"{all_of(contest.rivals)} are too close to call at {level}."
        )
    if contest.winner is not None:
        return (
            f"{shown(leader)} wins on {_criterion(goal)}: {_merit(contest, leader)} against "
            f"{_merit(contest, feasible[1])} for {shown(feasible[1])}."
        )
    close = all_of([leader, *contest.rivals])
    if len(contest.entrants) == 1 + len(contest.rivals) > 2:
        close = f"all {len(contest.entrants)} models"
    return f"No winner: {close} are too close to call on {_criterion(goal)}, at {level}."


def finding(contest: Contest, name: str) -> str:
    standing, baseline = contest.standings[name], contest.baseline
    if not standing.is_feasible:
        return standing.reason
    line = f"{_criterion(contest.goal)} is {_merit(contest, name)}"
    line = line[0].upper() + line[1:]
    other = contest.reference
    if other == name:
        return f"{line}{', the best on this data' if baseline is None else ' (the baseline)'}."
    links = {"better": "better than", "worse": "worse than"}
    link = links.get(relation(contest, name, other), "not shown to differ from")
    return f"{line}, {link} {shown(other)}: {difference(contest, name, other)}."


def relation(contest: Contest, name: str, other: str) -> str:
    if contest.beats(name, other):
        return "better"
    return "worse" if contest.beats(other, name) else "too close to call"
