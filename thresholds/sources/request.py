"""What the caller asks of a table, and what was chosen in answer."""

from dataclasses import dataclass, field
from typing import Any

from thresholds.inputs.groups import By
from thresholds.inputs.provenance import Provenance

ColumnName = str | int
"""A column's name, or its position counted from 1."""


@dataclass(frozen=True)
class Request:
    """The columns to read and how. Whatever is left out is worked out from the table."""

    label: ColumnName | tuple[ColumnName, ...] | None = None
    scores: tuple[ColumnName, ...] = ()
    weight: ColumnName | None = None
    by: ColumnName | tuple[ColumnName, ...] | None = None
    cluster: ColumnName | None = None
    no_cluster: bool = False
    value: ColumnName | None = None
    id: ColumnName | tuple[ColumnName, ...] | None = None
    same_order: bool = False
    needs_labels: bool = True
    is_copied: bool = False  # its rows will be written again, so none may be left out
    predicted_class: ColumnName | None = None
    labels: Any = None
    pos_label: object = None
    classes: bool = False
    sheet: str | int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    # How the rows will be read, which bears on the choice of columns and on joins.
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def ids(self) -> list[ColumnName]:
        return _each(self.id)

    @property
    def groupings(self) -> list[ColumnName]:
        return _each(self.by)

    @property
    def columns(self) -> list[ColumnName]:
        """Every column that is named."""
        named = (self.label, self.scores, self.weight, self.by, self.cluster, self.id)
        return [
            column
            for names in (*named, self.predicted_class, self.value)
            for column in _each(names)
        ]


def _each(names: ColumnName | tuple[ColumnName, ...] | None) -> list[ColumnName]:
    return [] if names is None else list(names) if isinstance(names, tuple | list) else [names]


@dataclass(frozen=True)
class ColumnRoles:
    """The columns used, as the table spells them.

    `label` is a tuple for multilabel data. `scores` are the keys of `Columns.scores`. For
    multiclass data `classes` holds the label that each score stands for, when the names tell.
    """

    label: str | tuple[str, ...]
    scores: tuple[str, ...]
    weight: str | None = None
    by: By = None
    classes: tuple[object, ...] | None = None
    score_columns: tuple[str, ...] = ()  # what each model's own file calls its scores
    label_source: int = 0  # which of the files the labels came from
    cluster: str | None = None
    no_cluster: bool = False
    repeated_ids: str | None = None  # a column that may hold clusters, though nobody said so
    predicted_class: str | None = None
    value: str | None = None
    label_in_doubt: bool = False  # by their names, the labels could be the model's predictions
