"""From a command's files and flags to sweeps, with a record of what was read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, Self

from thresholds.analysis.suspicions import suspicions
from thresholds.cli.outputs import check_outputs
from thresholds.cli.printing import warn
from thresholds.core.curve import Curve, Projection
from thresholds.core.errors import InputError
from thresholds.core.rows import NanPolicy, WeightKind, check_row_options
from thresholds.core.text import listing
from thresholds.sources.reader import Chosen, Request, Table, open_table
from thresholds.sources.tables import sweep_open_table


@dataclass(frozen=True)
class Inputs:
    """The flags that say what to read."""

    files: tuple[str, ...]
    label: tuple[str, ...] = ()
    score: tuple[str, ...] = ()
    pos_label: Any = None
    lower_is_positive: bool = False
    weight: str | None = None
    weight_kind: WeightKind | None = None
    drop_missing: bool = False
    by: str | None = None
    classes: bool = False
    labels: str | None = None
    id: str | None = None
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
    def take(cls, flags: dict[str, Any]) -> Self:
        """Remove these flags from a command's, which leaves the keywords of `pick`."""
        return cls(
            **{each.name: flags.pop(each.name) for each in fields(cls) if each.name in flags}
        )

    @property
    def nan_policy(self) -> NanPolicy:
        return "omit" if self.drop_missing else "raise"

    @property
    def projection(self) -> Projection | None:
        if self.prevalence is None and self.volume is None:
            return None
        return Projection(self.prevalence, self.volume)

    @property
    def has_several_models(self) -> bool:
        return not self.classes and (len(self.score) > 1 or len(self.files) > 1)

    def project(self, subject: Any) -> Any:
        return subject if self.projection is None else subject.project(self.prevalence, self.volume)

    def check(self, *, uses_ids: bool) -> None:
        """Refuse flags that would otherwise be ignored."""
        check_row_options(self.nan_policy, self.weight_kind, weighted=self.weight is not None)
        Projection(self.prevalence, self.volume)
        if self.classes and self.by is not None:
            raise InputError("--by and --classes do not combine. Give one of them.")
        if len(self.label) > 1 and not self.classes:
            raise InputError("--label is repeated. Give one, or add --classes for multilabel data.")
        if self.id is not None and not (uses_ids or self.labels or len(self.files) > 1):
            raise InputError(
                "--id matches rows across files, and there is one file. "
                "Add --labels FILE, or leave it out."
            )

    @contextmanager
    def open(self, outputs: Iterable[str | None], *, uses_ids: bool = False) -> Iterator[Table]:
        self.check(uses_ids=uses_ids)
        request = Request(
            label=self.label[0] if len(self.label) == 1 else self.label or None,
            scores=self.score,
            **{name: getattr(self, name) for name in _SHARED_WITH_REQUEST},
        )
        with open_table(self.files, request) as table:
            named = [path for path in (*self.files, self.labels, self.policy) if path is not None]
            check_outputs(outputs, [*table.paths, *named])
            yield table
            for note in table.notes:
                warn(note)


_SHARED_WITH_REQUEST = {f.name for f in fields(Request)} & {f.name for f in fields(Inputs)} - {
    "label"
}


@dataclass(frozen=True)
class Reading:
    """Which file and columns a result came from."""

    name: str
    columns: Chosen
    pos_label: Any  # None when each class takes its turn

    def fields(self) -> dict[str, Any]:
        chosen = self.columns
        score = chosen.scores[0] if len(chosen.scores) == 1 else chosen.scores
        columns = {"label": chosen.label, "score": score, "weight": chosen.weight, "by": chosen.by}
        return {"columns": columns, "pos_label": self.pos_label}

    def __str__(self) -> str:
        chosen = self.columns
        labels = listing([chosen.label] if isinstance(chosen.label, str) else chosen.label)
        positive = "" if self.pos_label is None else f" ({listing([self.pos_label])} is positive)"
        parts = [f"labels from {labels}{positive}", f"scores from {listing(chosen.scores)}"]
        if chosen.weight is not None:
            parts.append(f"weights from {listing([chosen.weight])}")
        return f"Read {self.name}: {', '.join(parts)}."


def read_sweep(
    inputs: Inputs, outputs: Iterable[str | None], keep_thresholds: Sequence[float] = ()
) -> tuple[Any, Reading]:
    """One model's sweep, or its sweeps by group or class, projected if that was asked."""
    if inputs.has_several_models:
        raise InputError(
            "This command takes one model: one FILE and one --score. For several models use "
            "`thresholds compare`. For parts of one table give their folder, or a pattern in "
            "quotes such as 'parts/*.csv'."
        )
    with inputs.open(outputs) as table:
        subject = sweep_of(table, inputs, keep_thresholds)
    return subject, reading_of(table, subject)


def sweep_of(table: Table, inputs: Inputs, keep_thresholds: Sequence[float]) -> Any:
    subject = sweep_open_table(
        table,
        lower_is_positive=inputs.lower_is_positive,
        nan_policy=inputs.nan_policy,
        weight_kind=inputs.weight_kind,
        max_thresholds=inputs.max_thresholds,
        keep_thresholds=keep_thresholds,
        fit_memory=True,
        notify=warn,
    )
    warn_of_suspicions(whole(subject))
    return inputs.project(subject)


def whole(subject: Any) -> Curve | None:
    """The sweep of all the rows; None for classes, which have no such thing."""
    return subject if isinstance(subject, Curve) else getattr(subject, "overall", None)


def reading_of(table: Table, subject: Any) -> Reading:
    curve = whole(subject)
    return Reading(table.name, table.chosen, None if curve is None else curve.pos_label)


def warn_of_suspicions(*curves: Curve | None) -> None:
    found = (each for curve in curves if curve is not None for each in suspicions(curve))
    for suspicion in dict.fromkeys(found):
        warn(suspicion)
