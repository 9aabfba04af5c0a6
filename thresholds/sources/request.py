"""What the caller asks of a table, what a policy adds to that, and which columns were chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from thresholds.core.errors import InputError
from thresholds.core.text import option
from thresholds.decide.policy import Policy
from thresholds.inputs.groups import By, one_or_all
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import ColumnNames, Options, Provenance, fields_of
from thresholds.stats.clusters import UnstatedClusters
from thresholds.stats.designs import WeightKind

ColumnName = str | int
"""A column's name, or its position counted from 1."""


class StoredName(str):
    """A column's name from a saved file. Unlike one that is typed, it is never a position."""


@dataclass(frozen=True, kw_only=True)
class Request(ColumnNames[ColumnName], Options):
    """The columns to read and how. Whatever is left out is worked out from the table."""

    label: ColumnName | tuple[ColumnName, ...] | None = None
    scores: tuple[ColumnName, ...] = ()
    by: ColumnName | tuple[ColumnName, ...] | None = None
    classes: bool = False
    time: ColumnName | None = None  # of a log, whose rows need not all have labels
    time_format: str | None = None
    weight_kind: WeightKind | None = None
    strata: tuple[float, ...] | None = None  # empty if the user states that there are none
    # A second table that holds the labels, and how rows are matched across tables.
    labels: Any = None
    id: ColumnName | tuple[ColumnName, ...] | None = None
    same_order: bool = False
    # The format of a file.
    sheet: str | int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    # What the table is opened for.
    needs_labels: bool = True
    is_copied: bool = False  # its rows will be written again, so none may be left out
    needs_every_column: bool = False  # even a key that only one line of a large JSON file has

    @cached_property
    def provenance(self) -> Provenance:
        """How the rows will be read. Asking for it checks the options."""
        if self.selective and self.classes:
            raise InputError(
                f"{option('selective')} judges each row's one prediction, and {option('classes')} "
                "a score for every class. Leave out either."
            )
        if self.selective and self.predicted_class is None:
            raise InputError(
                f"{option('selective')} needs the predictions. Name their column with "
                f"{option('predicted_class')}."
            )
        return Provenance.parse(
            **fields_of(Options, self),
            weight_kind=self.weight_kind,
            strata=self.strata,
            weighted=self.weight is not None,
            has_value=self.value is not None,
        )

    def provenance_for(self, chosen: "ColumnRoles", pos_label: Label) -> Provenance:
        """Add what opening the table has settled: the columns and the positive label."""
        provenance = replace(self, pos_label=pos_label).provenance
        design = provenance.design
        if chosen.repeated_ids is not None:
            design = UnstatedClusters(design, chosen.repeated_ids)
        return replace(
            provenance,
            **fields_of(ColumnNames, chosen),
            label=chosen.label if isinstance(chosen.label, str) else None,
            score=chosen.scores[0],
            design=design,
        )

    def under(self, policy: Policy) -> Self:
        """Take from a policy each option and column that this request leaves out.

        An empty name for the weights or the predicted class says that these rows have none.
        """
        names = {role: stored_names(name) for role, name in policy.columns.items()}
        if policy.by_class is not None:
            names["label"] = stored_names(policy.by_class["labels"]) or names["label"]
            names["score"] = stored_names(policy.by_class["scores"]) or names["score"]
        stored = fields_of(Options, policy)
        stored["scores"] = names.pop("score")
        stored["classes"] = policy.by_class is not None
        stored |= {role: one_or_all(columns) for role, columns in names.items()}

        if self.selective:  # A policy that was picked on `y == predicted` has True there.
            stored["pos_label"] = None
        # What the user says about clusters, in either way, replaces what the policy says.
        if self.no_cluster or self.cluster is not None:
            stored |= {"cluster": None, "no_cluster": False}
        has_weights = stored["weight"] if self.weight is None else self.weight
        if has_weights:
            stored["weight_kind"] = policy.weight_kind
            # Strata are ranges of the policy's own score, and of no other.
            has_own_score = self.scores in ((), stored["scores"])
            if has_own_score and self.weight_kind in (None, policy.weight_kind):
                stored["strata"] = policy.strata

        blank = Request()
        left_out = [name for name in stored if getattr(self, name) == getattr(blank, name)]
        merged = replace(self, **{name: stored[name] for name in left_out})
        return replace(
            merged, weight=merged.weight or None, predicted_class=merged.predicted_class or None
        )

    @property
    def has_many_labels(self) -> bool:
        """Whether the column of labels may hold any number of classes."""
        return self.classes or self.selective

    @property
    def ids(self) -> list[ColumnName]:
        return _each(self.id)

    @property
    def groupings(self) -> list[ColumnName]:
        return _each(self.by)

    @property
    def columns(self) -> list[ColumnName]:
        """Every column that is named."""
        roles = [self.label, self.scores, self.by, self.id, self.time]
        roles += fields_of(ColumnNames, self).values()
        return [column for names in roles for column in _each(names)]


def stored_names(names: str | Sequence[str] | None) -> tuple[StoredName, ...]:
    """Mark the names that a policy holds for one role as stored."""
    return tuple(map(StoredName, [names] if isinstance(names, str) else names or ()))


def _each(names: ColumnName | tuple[ColumnName, ...] | None) -> list[ColumnName]:
    if names is None:
        return []
    return list(names) if isinstance(names, tuple | list) else [names]


@dataclass(frozen=True, kw_only=True)
class ColumnRoles(ColumnNames[str]):
    """The columns used, as the table spells them.

    `label` is a tuple for multilabel data. `scores` are the keys of `Columns.scores`. For
    multiclass data `classes` holds the label that each score stands for, when the names tell.
    """

    label: str | tuple[str, ...]
    scores: tuple[str, ...]
    by: By = None
    classes: tuple[object, ...] | None = None
    score_columns: tuple[str, ...] = ()  # what each model's own file calls its scores
    label_source: int = 0  # which of the files the labels came from
    repeated_ids: str | None = None  # a column that may hold clusters, though nobody said so
    label_in_doubt: bool = False  # by their names, the labels could be the model's predictions
