"""What a pick and a verdict both say of several groups or classes."""

from collections.abc import Mapping, Sequence

from thresholds.core.metrics import Confusion, Metric
from thresholds.core.text import on_command_line, plural
from thresholds.decide.contexts import SetSummary, Split
from thresholds.decide.goal import Goal, all_of
from thresholds.decide.point import HANDFUL, OperatingPoint, reading
from thresholds.decide.wording import in_brackets, notes
from thresholds.inputs.groups import name_list
from thresholds.inputs.labels import Label

MOST_LINES = 30
ALL_ROWS = "(overall)"


def metric_cells(point: OperatingPoint, metric: Metric, limit: float | None = None) -> list[str]:
    found = reading(point, metric, limit)
    return [found.value, in_brackets(found.fraction)]


def own_limits(goal: Goal, name: Label) -> str:
    """Write what is asked of one group and not of all alike, such as "precision >= 80%"."""
    return all_of(filter(None, (each.for_group(name) for each in goal.by_group)))


def rest_note(split: Split, total: int) -> list[str]:
    if total <= MOST_LINES:
        return []
    where = "--json" if on_command_line() else "to_dict()"
    return [f"These are the worst {MOST_LINES} of {split.counted(total)}; {where} has them all."]


def group_notes(
    summary: SetSummary,
    points: Mapping[Label, OperatingPoint],
    *,
    shows_bounds: bool,
    above: str = "",
) -> list[str]:
    """List the notes, first naming the groups whose rates are undefined or rest on few rows."""
    none, few, every = [], [], []
    for name, point in points.items():
        flagged = point.context.rows_flagged
        if flagged == 0:
            none.append(name)
        elif flagged < HANDFUL:
            few.append(name)
        if flagged == point.context.data.n_rows:
            every.append(name)
    split = summary.split
    thin = [
        *one_class_notes(split, points),
        *_naming("Nothing is flagged in", split, none),
        *_naming(f"Fewer than {plural(HANDFUL, 'flagged row')} in", split, few),
        *_naming("Every row is flagged in", split, every),
    ]
    return notes(
        summary.data,
        shows_bounds=shows_bounds,
        on_points=thin,
        on_rows=summary.notes(),
        above=above,
    )


def one_class_notes(split: Split, counts: Mapping[Label, Confusion]) -> list[str]:
    no_positives = [name for name, each in counts.items() if not each.n_positives]
    no_negatives = [name for name, each in counts.items() if not each.n_negatives]
    return [
        *_naming("No positives in", split, no_positives),
        *_naming("No negatives in", split, no_negatives),
    ]


def _naming(lead: str, split: Split, names: Sequence[Label]) -> list[str]:
    return [f"{lead} {split.counted(len(names))}: {name_list(names)}."] if names else []
