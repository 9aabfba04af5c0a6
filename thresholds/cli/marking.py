"""The threshold that a plot or a report shows, and what to say about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from thresholds.cli.printing import Exit
from thresholds.cli.reading import whole
from thresholds.cli.settings import Settings
from thresholds.core.errors import InfeasibleError
from thresholds.core.text import count, wrap
from thresholds.decide.point import OperatingPoint
from thresholds.decide.point_text import data_notes


@dataclass(frozen=True)
class Mark:
    """`point` is what to draw, and the `account` says what it is.

    `feasible` is None unless a threshold was searched for, and `status` unless one was judged.
    """

    point: Any = None
    account: Sequence[object] = ()
    feasible: bool | None = None
    status: str | None = None

    @property
    def exit_status(self) -> Exit:
        return Exit.FAIL if self.feasible is False else Exit.DONE

    def fields(self) -> dict[str, Any]:
        is_one_point = self.feasible is not False and isinstance(self.point, OperatingPoint)
        point = self.point.to_dict() if is_one_point else None
        return {"feasible": self.feasible, "status": self.status, "point": point}


def mark(subject: Any, settings: Settings, *, always: bool) -> Mark:
    """The given threshold with its verdict; else the pick, if there is a goal or `always`."""
    if settings.is_fixed:
        return _given(subject, settings)
    if settings.keywords or always:
        return _picked(subject, settings)
    curve = whole(subject)
    return Mark(account=data_notes((subject._first if curve is None else curve)._origin))


def _given(subject: Any, settings: Settings) -> Mark:
    curve, goal = whole(subject), settings.goal()
    has_one_point = curve is not None and settings.threshold is not None
    point: Any = curve.at(settings.threshold) if has_one_point else settings.cut
    account, status = [point] if has_one_point else [], None
    if goal.requirements:
        verdict = subject.check(settings.cut, confidence_level=goal.confidence_level, **goal.limits)
        account, status = [verdict], verdict.status
    if goal.costs is not None and has_one_point:
        account.append(f"The total cost is {count(goal.cost(point))}.")
    return Mark(point, account, status=status)


def _picked(subject: Any, settings: Settings) -> Mark:
    """Groups are shown at the overall pick, which is where a weak one stands out."""
    curve, goal = whole(subject), settings.goal()
    try:
        picked = (subject if curve is None else curve).pick(**settings.keywords)
    except InfeasibleError as error:
        return Mark(error.closest, [wrap(f"INFEASIBLE: {error}")], feasible=False)
    if settings.inputs.by is None or not goal.requirements:
        return Mark(picked, [picked], feasible=True)
    verdict = subject.check(picked)
    note = "That pick is for all the rows together; `pick --by` seeks one that suits every group."
    return Mark(picked, [picked, note, wrap(f"By group: {verdict.reason}")], True, verdict.status)
