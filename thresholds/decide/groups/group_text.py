"""Operating points of several groups or classes, in words and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from thresholds.core import text
from thresholds.core.inputs.names import name_list
from thresholds.core.text import count, on_command_line, plural
from thresholds.decide import point_text
from thresholds.decide.goal import Goal
from thresholds.decide.groups.curve_set import Split
from thresholds.decide.point import OperatingPoint

MOST_ROWS = 30
ALL_ROWS = "(overall)"


def table_metrics(goal: Goal) -> list[str]:
    """Precision, recall, and whatever else a pick is limited or judged by."""
    metrics = dict.fromkeys([*point_text.shown_metrics(goal), goal.objective_name])
    return [metric for metric in metrics if metric not in ("cost", "custom")]


def metric_cells(point: OperatingPoint, metric: str, goal: Goal | None) -> list[str]:
    """A metric's value and the counts behind it, such as "68.2%" and "(161 of 236)"."""
    behind = point_text.counts_behind(point, metric)
    share = "" if metric in ("accuracy", "flagged") else " ".join(behind.split()[:3])
    return [point_text.shown_value(point, metric, goal), share and f"({share})"]


def grid(columns: Sequence[tuple[str, bool]], rows: Sequence[Sequence[str]]) -> str:
    """A table, given each column's heading and whether it is aligned left. Empty columns go.

    A column without a heading holds details of the one before, and the two share its heading.
    """
    kept: list[tuple[str, bool, list[str]]] = []
    for (heading, is_left), cells in zip(columns, zip(*rows, strict=True), strict=True):
        if any(cells) and heading:
            kept.append((heading, is_left, list(cells)))
        elif any(cells):
            heading, _, values = kept.pop()
            width = max(map(len, values))
            joined = [f"{value:>{width}} {cell}" for value, cell in zip(values, cells, strict=True)]
            kept.append((heading, True, joined))
    lines = list(zip(*([heading, *cells] for heading, _, cells in kept), strict=True))
    left = [place for place, (_, is_left, _) in enumerate(kept) if is_left]
    return text.table(lines, left=left, indent="  ")


def rest_note(split: Split, total: int) -> list[str]:
    if total <= MOST_ROWS:
        return []
    where = "--json" if on_command_line() else "to_dict()"
    return [f"These are the worst {MOST_ROWS} of {split.counted(total)}; {where} has them all."]


def thin_notes(split: Split, points: Mapping[Any, OperatingPoint]) -> list[str]:
    """Name the groups whose rates are undefined or rest on very few rows."""
    handful = plural(point_text.HANDFUL, "flagged row")
    tests = {
        "Nothing is flagged in": lambda point: point._rows_flagged == 0,
        f"Fewer than {handful} in": lambda point: 0 < point._rows_flagged < point_text.HANDFUL,
    }
    return one_class_notes(split, points) + _notes(split, points, tests)


def one_class_notes(split: Split, counts: Mapping[Any, Any]) -> list[str]:
    tests = {
        "No positives in": lambda each: not each.n_positives,
        "No negatives in": lambda each: not each.n_negatives,
    }
    return _notes(split, counts, tests)


def _notes(split: Split, counts: Mapping[Any, Any], tests: Mapping[str, Any]) -> list[str]:
    found = {
        lead: [name for name, each in counts.items() if test(each)] for lead, test in tests.items()
    }
    return [
        f"{lead} {split.counted(len(names))}: {name_list(names)}."
        for lead, names in found.items()
        if names
    ]


def basis_notes(point: OperatingPoint, projection: str | None, *, uses_bounds: bool) -> list[str]:
    notes = [] if projection is None else [f"Counts are those expected in {projection}."]
    if uses_bounds and point._origin.weight_kind == "sampling":
        notes.append("With sampling weights, bounds and guarantees are approximate.")
    return notes


def cost_cell(point: OperatingPoint, goal: Goal) -> str:
    return "" if goal.costs is None else count(-merit(point, goal))


def merit(point: OperatingPoint, goal: Goal) -> float:
    """The objective at a point, higher being better. F1 stands in for the user's own function."""
    if goal.costs is not None:
        return -goal.cost(point)
    return getattr(point, "f1" if goal.objective_name == "custom" else goal.objective_name)
