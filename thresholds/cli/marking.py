"""The threshold that a plot or a report shows, and what to say about it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from thresholds.api.diagnostics import curves_of
from thresholds.api.sweep import Sweep
from thresholds.cli.inputs import Subject
from thresholds.cli.printing import Exit
from thresholds.cli.reading import whole
from thresholds.cli.settings import Settings
from thresholds.core.errors import DataWarning
from thresholds.core.output import Json
from thresholds.core.text import count, wrap
from thresholds.decide.point import OperatingPoint
from thresholds.decide.policy_use import GivenThreshold
from thresholds.decide.search import Shortfall


@dataclass(frozen=True)
class Mark:
    """`point` is what to draw, and the `account` says what it is.

    `feasible` is None unless a threshold was searched for, and `status` unless one was judged.
    """

    point: GivenThreshold = None
    account: Sequence[object] = ()
    feasible: bool | None = None
    status: str | None = None

    @property
    def exit_status(self) -> Exit:
        return Exit.FAIL if self.feasible is False else Exit.DONE

    def fields(self) -> dict[str, Json]:
        shown = None if self.feasible is False else self.point
        point = shown.to_dict() if isinstance(shown, OperatingPoint) else None
        return {"feasible": self.feasible, "status": self.status, "point": point}


def mark(subject: Subject, settings: Settings, *, always: bool) -> Mark:
    """The given threshold with its verdict; else the pick, if there is a goal or `always`."""
    if settings.is_fixed:
        return _given(subject, settings)
    if settings.keywords or always:
        return _picked(subject, settings)
    return Mark(account=curves_of(subject.context)[0].data.notes())


def _given(subject: Subject, settings: Settings) -> Mark:
    curve, goal = whole(subject), settings.goal()
    point = None if curve is None or settings.threshold is None else curve.at(settings.threshold)
    account: list[object] = [point] if point else []
    verdict = settings.check(subject) if goal.requirements else None
    if verdict is not None:
        account = [verdict]
    if goal.costs is not None and point:
        account.append(f"The total cost is {count(goal.cost(point))}.")
    status = None if verdict is None else verdict.status
    return Mark(point or settings.judged, account, status=status)


def _picked(subject: Subject, settings: Settings) -> Mark:
    """Groups are shown at the overall pick, which is where a weak one stands out."""
    limits_differ = bool(settings.goal().by_group)  # then all the rows together have none
    found = settings.search(subject if limits_differ else whole(subject) or subject)
    if isinstance(found, Shortfall):
        return Mark(found.closest, [wrap(f"INFEASIBLE: {found.message()}")], feasible=False)
    is_final = limits_differ or settings.inputs.request.classes or not settings.goal().requirements
    if isinstance(subject, Sweep) or is_final:
        return Mark(found, [found], feasible=True)
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # the note says so
        verdict = subject.check(found)
    note = "That pick is for all the rows together; `pick --by` seeks one that suits every group."
    return Mark(found, [found, note, wrap(f"By group: {verdict.reason}")], True, verdict.status)
