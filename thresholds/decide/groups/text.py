"""Operating points of several groups or classes, in words and tables."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from thresholds.core import text
from thresholds.core.metrics import Confusion, Metric
from thresholds.core.text import count, on_command_line, plural
from thresholds.decide.context import DataSummary
from thresholds.decide.contexts import Split
from thresholds.decide.goal import Goal, all_of
from thresholds.decide.point import HANDFUL, OperatingPoint, real_rows
from thresholds.inputs.groups import name_list
from thresholds.inputs.labels import Label

MOST_LINES = 30
ALL_ROWS = "(overall)"

Column = tuple[str, bool]  # its heading, and whether it is aligned left
Item = TypeVar("Item")


def metric_cells(point: OperatingPoint, metric: Metric, limit: float | None = None) -> list[str]:
    """A metric's value and the counts behind it, such as "68.2%" and "(161 of 236)"."""
    fraction = metric.fraction(point) + real_rows(point, metric)
    return [metric.show(metric.of(point), limit), fraction and f"({fraction})"]


def own_limits(goal: Goal, name: Label) -> str:
    """What is asked of one group and not of all alike, such as "precision >= 80%"."""
    return all_of(filter(None, (each.for_group(name) for each in goal.by_group)))


def pick_columns(goal: Goal) -> list[Column]:
    """Precision, recall, and whatever else a pick is limited or judged by."""
    pairs = [((each.name, False), ("", True)) for each in goal.shown_metrics(with_objective=True)]
    return [*(column for pair in pairs for column in pair), ("cost", False)]


def pick_cells(point: OperatingPoint, goal: Goal, *, may_miss: bool = False) -> list[str]:
    cells = []
    for metric in goal.shown_metrics(with_objective=True):
        cells += metric_cells(point, metric, goal.limit_on(metric) if may_miss else None)
    return [*cells, "" if goal.costs is None else count(goal.cost(point))]


def grid(columns: Sequence[Column], body: Sequence[Sequence[str]]) -> str:
    """A table without its empty columns.

    A column without a heading holds details of the one before, and the two share its heading.
    """
    kept: list[tuple[str, bool, list[str]]] = []
    for (heading, is_left), cells in zip(columns, zip(*body, strict=True), strict=True):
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
    if total <= MOST_LINES:
        return []
    where = "--json" if on_command_line() else "to_dict()"
    return [f"These are the worst {MOST_LINES} of {split.counted(total)}; {where} has them all."]


def thin_notes(split: Split, points: Mapping[Label, OperatingPoint]) -> list[str]:
    """Name the groups whose rates are undefined or rest on very few rows."""
    flagged = {name: point.context.rows_flagged for name, point in points.items()}
    tests = {
        "Nothing is flagged in": lambda rows: rows == 0,
        f"Fewer than {plural(HANDFUL, 'flagged row')} in": lambda rows: 0 < rows < HANDFUL,
    }
    unflagged = {name: points[name].context.data.n_rows - rows for name, rows in flagged.items()}
    everything = _notes(split, unflagged, {"Every row is flagged in": lambda rows: rows == 0})
    return one_class_notes(split, points) + _notes(split, flagged, tests) + everything


def one_class_notes(split: Split, counts: Mapping[Label, Confusion]) -> list[str]:
    tests = {
        "No positives in": lambda each: not each.n_positives,
        "No negatives in": lambda each: not each.n_negatives,
    }
    return _notes(split, counts, tests)


def _notes(
    split: Split, items: Mapping[Label, Item], tests: Mapping[str, Callable[[Item], bool]]
) -> list[str]:
    found = {
        lead: [name for name, each in items.items() if test(each)] for lead, test in tests.items()
    }
    return [
        f"{lead} {split.counted(len(names))}: {name_list(names)}."
        for lead, names in found.items()
        if names
    ]


def basis_notes(data: DataSummary, *, shows_bounds: bool) -> list[str]:
    notes = (
        [] if data.expected_in is None else [f"Counts are those expected in {data.expected_in}."]
    )
    return notes + data.design.caveats() * shows_bounds
