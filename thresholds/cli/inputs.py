"""The flags that say what to read, and the table that they open."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields
from typing import Self

import click

from thresholds.api.collection import SweepCollection
from thresholds.api.sweep import Sweep
from thresholds.cli.options import FILE_FORMAT, Flags
from thresholds.cli.outputs import check_outputs
from thresholds.cli.printing import printed_notes
from thresholds.core.errors import InputError
from thresholds.decide.context import Projection
from thresholds.inputs.groups import By, one_or_all
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import NanPolicy, Provenance, RowOptions
from thresholds.sources.reading.choosing import ColumnDoubt
from thresholds.sources.reading.reader import Table, open_table
from thresholds.sources.request import Request
from thresholds.stats.designs import WeightKind

Subject = Sweep | SweepCollection

_READ_AS_GIVEN = ("pos_label", "weight", "by", "cluster", "no_cluster", "value", *FILE_FORMAT)
_SHARED_WITH_REQUEST = (*_READ_AS_GIVEN, "labels", "classes", "same_order", "predicted_class")


@dataclass(frozen=True)
class Inputs:
    """The flags that say what to read."""

    files: tuple[str, ...]
    label: tuple[str, ...] = ()
    score: tuple[str, ...] = ()
    predicted_class: str | None = None
    pos_label: Label = None
    ignore_label: tuple[Label, ...] = ()
    lower_is_positive: bool = False
    weight: str | None = None
    weight_kind: WeightKind | None = None
    strata: tuple[float | str, ...] = ()  # the word "none" states that there are none
    keep_unscored: bool = False
    drop_missing: bool = False
    by: By = None
    cluster: str | None = None
    no_cluster: bool = False
    value: str | None = None
    rank_by_value: bool = False
    classes: bool = False
    labels: str | None = None
    id: tuple[str, ...] | None = None
    same_order: bool = False
    max_thresholds: int | None = None
    prevalence: float | None = None
    volume: float | None = None
    sheet: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    policy: str | None = None

    @classmethod
    def take(cls, flags: Flags) -> Self:
        """Remove these flags from a command's, which leaves the keywords of `pick`."""
        given = {each.name: flags.pop(each.name) for each in fields(cls) if each.name in flags}
        given["id"], given["by"] = given.get("id") or None, one_or_all(given.get("by", ()))
        return cls(**given)

    @property
    def nan_policy(self) -> NanPolicy:
        return "omit" if self.drop_missing else "unflagged" if self.keep_unscored else "raise"

    @property
    def row_options(self) -> RowOptions:
        strata = [each for each in self.strata if not isinstance(each, str)]
        return {
            "lower_is_positive": self.lower_is_positive,
            "nan_policy": self.nan_policy,
            "weight_kind": self.weight_kind,
            "strata": strata if self.strata else None,
            "ignore_label": self.ignore_label,
            "rank_by_value": self.rank_by_value,
        }

    @property
    def provenance(self) -> Provenance:
        weighted, has_value = self.weight is not None, self.value is not None
        return Provenance.parse(
            self.pos_label, **self.row_options, weighted=weighted, has_value=has_value
        )

    @property
    def projection(self) -> Projection | None:
        return Projection.if_any(self.prevalence, self.volume)

    @property
    def has_several_models(self) -> bool:
        return not self.classes and (len(self.score) > 1 or len(self.files) > 1)

    def project(self, subject: Subject) -> Subject:
        return subject if self.projection is None else subject.project(self.prevalence, self.volume)

    def grouping(self, per_group: bool) -> bool | None:
        """--per-group as the keyword that a collection takes."""
        if per_group and self.by is None:
            raise InputError("--per-group needs groups. Name their column with --by.")
        return per_group or None

    def check(self, *, uses_ids: bool) -> None:
        """Refuse flags that would otherwise be ignored."""
        Projection(self.prevalence, self.volume)
        if self.keep_unscored and self.drop_missing:
            raise InputError(
                "--keep-unscored and --drop-missing do not combine. Give one of them; with the "
                "first, remove any rows that have no label."
            )
        if self.no_cluster and self.cluster is not None:
            raise InputError("--cluster and --no-cluster contradict each other. Give one.")
        if "none" in self.strata and len(self.strata) > 1:
            raise InputError("--strata none says that there are no others. Give it alone.")
        if self.classes and self.by is not None:
            raise InputError("--by and --classes do not combine. Give one of them.")
        if len(self.label) > 1 and not self.classes:
            raise InputError("--label is repeated. Give one, or add --classes for multilabel data.")
        if self.id is not None and not (uses_ids or self.labels or len(self.files) > 1):
            raise InputError(
                "--id matches rows across files, and there is one file. "
                "Add --labels FILE, or leave it out."
            )

    def _can_take(self, settings: Flags) -> bool:
        """Whether the command would run with these flags added."""
        if len(self.files) > 1 or self.policy is not None:
            return False
        if "classes" not in settings:
            return True
        flags = click.get_current_context().params
        one_score = (
            self.by,
            self.max_thresholds,
            self.prevalence,
            self.predicted_class,
            self.value,
        )
        return (
            "classes" in flags
            and not self.keep_unscored
            and all(each is None for each in one_score)
        )

    @contextmanager
    def open(self, outputs: Iterable[str | None], *, uses_ids: bool = False) -> Iterator[Table]:
        self.check(uses_ids=uses_ids)
        request = Request(
            label=self.label[0] if len(self.label) == 1 else self.label or None,
            scores=self.score,
            id=self.id,
            provenance=self.provenance,
            **{name: getattr(self, name) for name in _SHARED_WITH_REQUEST},
        )
        with ExitStack() as stack:
            try:
                table = stack.enter_context(open_table(self.files, request))
            except ColumnDoubt as doubt:
                if not self._can_take(doubt.settings):
                    doubt.settings = {}
                raise
            named = [path for path in (*self.files, self.labels, self.policy) if path is not None]
            check_outputs(outputs, [*table.paths, *named])
            with printed_notes(table.notes):
                yield table
