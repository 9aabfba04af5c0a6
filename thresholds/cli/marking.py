"""The threshold that a plot or a report shows, and what to say about it."""

from dataclasses import dataclass
from typing import Any

from thresholds.cli.printing import Exit
from thresholds.cli.reading import whole
from thresholds.cli.settings import Settings
from thresholds.core.errors import InfeasibleError
from thresholds.core.text import count, wrap
from thresholds.decide.point import OperatingPoint


@dataclass(frozen=True)
class Mark:
    """`point` is what to draw, and `account` says what it is. None if nothing was asked."""

    point: Any = None
    account: object = None
    feasible: bool = True

    @property
    def exit_status(self) -> Exit:
        return Exit.DONE if self.feasible else Exit.FAIL

    def fields(self) -> dict[str, Any]:
        is_one_point = self.feasible and isinstance(self.point, OperatingPoint)
        point = self.point.to_dict() if is_one_point else None
        return {"feasible": self.feasible, "point": point}


def mark(subject: Any, settings: Settings, *, always: bool = False) -> Mark:
    """The given threshold with its verdict, or the pick. Groups are shown at the overall pick."""
    curve, goal = whole(subject), settings.goal()
    if settings.is_fixed:
        settings.warn_if_reused(subject)
        has_one_point = curve is not None and settings.threshold is not None
        point: Any = curve.at(settings.threshold) if has_one_point else settings.cut
        account = [point] if has_one_point else []
        if goal.requirements:
            level = goal.confidence_level
            account = [subject.check(settings.cut, confidence_level=level, **goal.limits)]
        if goal.costs is not None and has_one_point:
            cost = point.cost(fp=goal.costs[0], fn=goal.costs[1])
            account.append(f"The total cost is {count(cost)}.")
        return Mark(point, "\n".join(map(str, account)) or None)
    if not (settings.keywords or always):
        return Mark()
    try:
        picked = (subject if curve is None else curve).pick(**settings.keywords)
    except InfeasibleError as error:
        return Mark(error.closest, wrap(f"INFEASIBLE: {error}"), feasible=False)
    return Mark(picked, picked)
