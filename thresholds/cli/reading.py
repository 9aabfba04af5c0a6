"""From a command's files to sweeps, with a record of what was read."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from thresholds.api.diagnostics import refuse_own_prediction, warn_about
from thresholds.api.sweep import Sweep
from thresholds.cli.inputs import Inputs, Subject
from thresholds.cli.options import Flags
from thresholds.cli.printing import warn
from thresholds.comparing.comparison import Comparison, compare_rows
from thresholds.core.errors import InputError
from thresholds.core.output import Json
from thresholds.core.text import listing
from thresholds.inputs.labels import Label
from thresholds.inputs.rows import Rows
from thresholds.sources.reading.reader import Columns, Table
from thresholds.sources.request import ColumnRoles
from thresholds.sources.tables import rows_of, sweep_open_table


@dataclass(frozen=True)
class Reading:
    """Which file and columns a result came from."""

    name: str
    columns: ColumnRoles
    pos_label: Label  # None when each class takes its turn
    n_dropped: int
    inputs: Inputs

    @property
    def label_columns(self) -> list[str]:
        label = self.columns.label
        return [label] if isinstance(label, str) else list(label)

    def fields(self) -> dict[str, Json]:
        chosen = self.columns
        labels = self.label_columns
        columns = {
            "label": labels[0] if len(labels) == 1 else None,
            "score": chosen.scores[0] if len(chosen.scores) == 1 else None,
            "labels": labels,
            "scores": chosen.scores,
            "weight": chosen.weight,
            "by": chosen.by,
            "cluster": chosen.cluster,
            "predicted_class": chosen.predicted_class,
            "value": chosen.value,
        }
        projection = self.inputs.projection
        return {
            "columns": columns,
            "pos_label": self.pos_label,
            "ignore_label": [str(label) for label in self.inputs.request.ignore_label],
            "lower_is_positive": self.inputs.request.lower_is_positive,
            "rank_by_value": self.inputs.request.rank_by_value,
            "projection": None if projection is None else asdict(projection),
            "n_dropped": self.n_dropped,
        }

    def __str__(self) -> str:
        chosen = self.columns
        labels = listing(self.label_columns)
        positive = "" if self.pos_label is None else f" ({listing([self.pos_label])} is positive)"
        parts = [f"labels from {labels}{positive}", f"scores from {listing(chosen.scores)}"]
        if self.inputs.request.ignore_label:
            parts[0] += f" less the rows labelled {listing(self.inputs.request.ignore_label)}"
        if chosen.predicted_class is not None:
            parts[1] += f" as confidence in {listing([chosen.predicted_class])}"
        if chosen.weight is not None:
            parts.append(f"weights from {listing([chosen.weight])}")
        if chosen.value is not None:
            parts.append(f"value from {listing([chosen.value])}")
        if chosen.cluster is not None:
            parts.append(f"clusters from {listing([chosen.cluster])}")
        return f"Read {self.name}: {', '.join(parts)}."


def read_sweep(
    inputs: Inputs, outputs: Iterable[str | None], keep_thresholds: Sequence[float] = ()
) -> tuple[Subject, Reading]:
    """Read one model's sweep, or its sweeps by group or class, and project it if asked."""
    if inputs.has_several_models:
        raise InputError(
            "This command takes one model: one FILE and one --score. For several models use "
            "`thresholds compare`. For parts of one table give their folder, or a pattern in "
            "quotes such as 'parts/*.csv'."
        )
    with inputs.open(outputs) as table:
        subject = sweep_of(table, inputs, keep_thresholds)
    return subject, reading_of(table, inputs, subject)


def sweep_of(table: Table, inputs: Inputs, keep_thresholds: Sequence[float]) -> Subject:
    subject = sweep_open_table(
        table,
        max_thresholds=inputs.max_thresholds,
        keep_thresholds=keep_thresholds,
        fit_memory=True,
        notify=warn,
    )
    if table.chosen.label_in_doubt:
        refuse_own_prediction(subject.context)
    return inputs.project(warn_about(subject))


def read_comparison(
    inputs: Inputs, outputs: Iterable[str | None], keywords: Flags, *, uses_ids: bool = False
) -> tuple[Comparison, Reading, Columns]:
    if keywords.get("lower_is_positive_for") and (
        inputs.request.lower_is_positive or inputs.request.predicted_class
    ):
        other = "--lower-is-positive" if inputs.request.lower_is_positive else "--predicted-class"
        raise InputError(
            f"{other} sets every model's direction, and --lower-is-positive-for sets one's. "
            "Leave out either."
        )
    with inputs.open(outputs, uses_ids=uses_ids) as table:
        columns = table.read()
        rows = rows_of(columns, inputs.request)
    reading = Reading(
        table.name, table.chosen, rows.provenance.pos_label, rows.provenance.n_dropped, inputs
    )
    return comparison_of(rows, inputs, keywords), reading, columns


def comparison_of(rows: Rows, inputs: Inputs, keywords: Flags) -> Comparison:
    if inputs.max_thresholds is not None:
        raise InputError("Comparing models needs every row. Leave out --max-thresholds.")
    return compare_rows(rows, projection=inputs.projection, **keywords)


def whole(subject: Subject) -> Sweep | None:
    """Return the sweep of all the rows, or None for classes, which have no such thing."""
    if isinstance(subject, Sweep):
        return subject
    return subject.overall if subject.context.split.kind == "group" else None


def reading_of(table: Table, inputs: Inputs, subject: Subject) -> Reading:
    sweep = whole(subject)
    pos_label = None if sweep is None else sweep.pos_label
    return Reading(table.name, table.chosen, pos_label, subject.n_dropped, inputs)
