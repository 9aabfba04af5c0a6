"""The flags that say what to read, the sweeps that they give, and a record of what was read."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, fields, replace
from typing import TYPE_CHECKING, Self, cast

import click

from thresholds.api.collection import SweepCollection
from thresholds.api.diagnostics import refuse_own_prediction, warn_about, warn_about_each
from thresholds.api.groups import group_rows
from thresholds.api.sweep import Sweep, sweep_rows
from thresholds.cli.options import Flags
from thresholds.cli.outputs import check_outputs
from thresholds.cli.printing import printed_notes, warn
from thresholds.core.arguments import choice
from thresholds.core.errors import InputError
from thresholds.core.output import Json
from thresholds.core.text import listing, printable
from thresholds.decide.context import Context, Projection
from thresholds.decide.contexts import Contexts
from thresholds.decide.policy import Policy
from thresholds.inputs.groups import one_or_all
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import NanPolicy, fields_of
from thresholds.inputs.rows import Rows
from thresholds.sources.reading.choosing import ColumnDoubt
from thresholds.sources.reading.reader import Columns, Table, open_table
from thresholds.sources.request import ColumnRoles, Request
from thresholds.sources.tables import rows_of, sweep_open_table

if TYPE_CHECKING:
    from thresholds.comparing.comparison import Comparison

Subject = Sweep | SweepCollection


@dataclass(frozen=True)
class Inputs:
    """The files of a command, how to read them, and the production conditions."""

    files: tuple[str, ...]
    request: Request
    max_thresholds: int | None = None
    prevalence: float | None = None
    volume: float | None = None
    policy: str | None = None
    no_cluster_is_stored: bool = False  # whether the policy says so, and no flag does

    @classmethod
    def take(cls, flags: Flags) -> Self:
        """Remove these flags from a command's, which leaves the keywords of `pick`."""
        request = Request(
            label=one_or_all(flags.pop("label")),
            scores=flags.pop("score"),
            by=one_or_all(flags.pop("by", ())),
            id=flags.pop("id") or None,
            nan_policy=_nan_policy(flags.pop("keep_unscored"), flags.pop("drop_missing")),
            strata=_strata(flags.pop("strata")),
            **_take_fields(Request, flags),
        )
        return cls(request=request, **_take_fields(cls, flags))

    def as_flags(self) -> Flags:
        """Undo `take`: return the values of the flags that would give these inputs."""
        request = self.request
        flags = fields_of(Inputs, self) | fields_of(Request, request)
        flags["score"] = request.scores
        flags["keep_unscored"] = request.nan_policy == "unflagged"
        flags["drop_missing"] = request.nan_policy == "omit"
        if request.strata == ():
            flags["strata"] = "none"
        return flags

    def under(self, policy: Policy) -> Self:
        """Merge these flags with a policy, and refuse what it could not be checked on."""
        name, given, merged = printable(self.policy), self.request, self.request.under(policy)
        if given.lower_is_positive and not policy.lower_is_positive:
            raise InputError(f"{name} flags high scores. Leave out --lower-is-positive.")
        if given.rank_by_value and not policy.rank_by_value:
            raise InputError(f"{name} flags on the scores alone. Leave out --rank-by-value.")
        if policy.rank_by_value and merged.value is None:
            raise InputError(
                f"{name} flags on probability times value. Name its column with --value."
            )
        if policy.group_thresholds is not None and merged.by is None and not merged.classes:
            raise InputError(f"{name} was picked by group. Name the column of groups with --by.")
        if policy.weighted and given.weight is None and merged.weight is None:
            raise InputError(
                f"{name} was picked on weighted data. Name the column of weights with --weight, "
                "or give --weight '' if these rows have none."
            )
        if self.has_several_models:  # The policy's strata are ranges of one model's scores.
            merged = replace(merged, strata=given.strata)
        return replace(
            self,
            request=merged,
            no_cluster_is_stored=merged.no_cluster and not given.no_cluster,
            prevalence=policy.prevalence if self.prevalence is None else self.prevalence,
            volume=policy.volume if self.volume is None else self.volume,
        )

    @property
    def projection(self) -> Projection | None:
        return Projection.if_any(self.prevalence, self.volume)

    @property
    def has_several_models(self) -> bool:
        return not self.request.classes and (len(self.request.scores) > 1 or len(self.files) > 1)

    def project(self, subject: Subject) -> Subject:
        return subject if self.projection is None else subject.project(self.prevalence, self.volume)

    def grouping(self, per_group: bool) -> bool | None:
        """Turn --per-group into the keyword that a collection takes."""
        if per_group and self.request.by is None:
            raise InputError("--per-group needs groups. Name their column with --by.")
        return per_group or None

    def check(self, *, uses_ids: bool) -> None:
        """Refuse flags that would otherwise be ignored."""
        Projection(self.prevalence, self.volume)
        request = self.request
        if request.no_cluster and request.cluster is not None:
            raise InputError("--cluster and --no-cluster contradict each other. Give one.")
        if request.classes and request.by is not None:
            raise InputError("--by and --classes do not combine. Give one of them.")
        if isinstance(request.label, tuple) and not request.classes:
            raise InputError("--label is repeated. Give one, or add --classes for multilabel data.")
        if request.id is not None and not (uses_ids or request.labels or len(self.files) > 1):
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
        request = self.request
        for_one_score = (
            request.by,
            request.predicted_class,
            request.value,
            self.max_thresholds,
            self.prevalence,
        )
        return (
            "classes" in click.get_current_context().params
            and request.nan_policy != "unflagged"
            and all(each is None for each in for_one_score)
        )

    @contextmanager
    def open(self, outputs: Iterable[str | None], *, uses_ids: bool = False) -> Iterator[Table]:
        self.check(uses_ids=uses_ids)
        with ExitStack() as stack:
            try:
                table = stack.enter_context(open_table(self.files, self.request))
            except ColumnDoubt as doubt:
                if not self._can_take(doubt.settings):
                    doubt.settings = {}
                raise
            others = [path for path in (self.request.labels, self.policy) if path is not None]
            check_outputs(outputs, [*table.paths, *self.files, *others])
            if self.no_cluster_is_stored and (column := table.repeated_ids):
                table.notes.append(
                    f"The ids in {listing([column])} repeat, but {printable(self.policy)} was "
                    "picked with --no-cluster, so the rows are taken as independent. If they are "
                    "related, name that column with --cluster."
                )
            with printed_notes(table.notes):
                yield table


def _take_fields(kind: type, flags: Flags) -> Flags:
    """Remove and return the flags that are named for fields of a record."""
    return {each.name: flags.pop(each.name) for each in fields(kind) if each.name in flags}


def _nan_policy(keep_unscored: bool, drop_missing: bool) -> NanPolicy:
    if keep_unscored and drop_missing:
        raise InputError(
            "--keep-unscored and --drop-missing do not combine. Give one of them; with the "
            "first, remove any rows that have no label."
        )
    if keep_unscored:
        return "unflagged"
    return "omit" if drop_missing else "raise"


def _strata(given: tuple[float | str, ...]) -> tuple[float, ...] | None:
    if not given:
        return None
    if "none" in given and len(given) > 1:
        raise InputError("--strata none says that there are no others. Give it alone.")
    return tuple(each for each in given if not isinstance(each, str))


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
            "selective": self.inputs.request.selective,
            "n_dropped": self.n_dropped,
        }

    def __str__(self) -> str:
        chosen = self.columns
        labels = listing(self.label_columns)
        positive = "" if self.pos_label is None else f" ({listing([self.pos_label])} is positive)"
        if self.inputs.request.selective:
            positive = " (a right prediction is positive)"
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
    check_guessed_labels(table, [subject.context])
    return inputs.project(warn_about(subject))


def check_guessed_labels(table: Table, models: Iterable[Context | Contexts]) -> None:
    """Refuse a column that was taken for the labels, if it is one of the models' predictions."""
    if table.chosen.label_in_doubt:
        for model in models:
            refuse_own_prediction(model)


def read_comparison(
    inputs: Inputs, outputs: Iterable[str | None], keywords: Flags, *, uses_ids: bool = False
) -> tuple[Comparison, Reading, Columns]:
    _require_one_direction(inputs, keywords.get("lower_is_positive_for") or ())
    with inputs.open(outputs, uses_ids=uses_ids) as table:
        columns = table.read()
        rows = rows_of(columns, inputs.request)
    comparison = comparison_of(rows, inputs, keywords)
    check_guessed_labels(table, comparison.context.contexts.values())
    sweep = next(iter(comparison.sweeps.values()))
    return comparison, reading_of(table, inputs, sweep), columns


def read_folds(
    inputs: Inputs, outputs: Iterable[str | None], lower_for: Mapping[str, bool]
) -> tuple[dict[str, SweepCollection], Reading]:
    """Read each of several models' sweeps by group, on the rows that they all share."""
    from thresholds.comparing.comparison import split_by_model

    _require_one_direction(inputs, lower_for)
    with inputs.open(outputs) as table:
        columns = table.read()
        rows = rows_of(columns, inputs.request)
    assert columns.groups is not None
    by = table.chosen.by
    models = {
        name: cast(SweepCollection, inputs.project(group_rows(own, columns.groups, by)))
        for name, own in split_by_model(rows, lower_for).items()
    }
    contexts = [model.context.overall for model in models.values()]
    check_guessed_labels(table, contexts)
    warn_about_each(contexts, are_models=True)
    return models, reading_of(table, inputs, next(iter(models.values())))


def _require_one_direction(inputs: Inputs, lower_for: Collection[str]) -> None:
    request = inputs.request
    is_from_confidence = request.predicted_class and not request.selective
    if lower_for and (request.lower_is_positive or is_from_confidence):
        other = "--lower-is-positive" if request.lower_is_positive else "--predicted-class"
        raise InputError(
            f"{other} sets every model's direction, and --lower-is-positive-for sets one's. "
            "Leave out either."
        )


def refuse_direction_by_model(lower_for: object) -> None:
    if lower_for:
        raise InputError(
            "--lower-is-positive-for names one of several models. For a single one, use "
            "--lower-is-positive."
        )


def comparison_of(rows: Rows, inputs: Inputs, keywords: Flags) -> Comparison:
    from thresholds.comparing.comparison import compare_rows

    if inputs.max_thresholds is not None:
        raise InputError("Comparing models needs every row. Leave out --max-thresholds.")
    return compare_rows(rows, projection=inputs.projection, **keywords)


def read_models(
    inputs: Inputs, outputs: Iterable[str | None], lower_for: Collection[str]
) -> tuple[dict[str, Sweep], Reading]:
    """Read each of several models' sweeps. Those named in `lower_for` flag low scores."""
    _require_one_direction(inputs, lower_for)
    if inputs.request.by is not None or inputs.max_thresholds is not None:
        flag = "--max-thresholds" if inputs.request.by is None else "--by"
        raise InputError(f"{flag} is for one model. Leave it out, or give one FILE and --score.")
    turned = replace(inputs, request=replace(inputs.request, lower_is_positive=True))
    with inputs.open(outputs) as table:
        columns = table.read()
        for name in lower_for:
            choice("lower_is_positive_for", name, list(columns.scores))
        models = {
            name: cast(Sweep, sweep_alone(columns, name, turned if name in lower_for else inputs))
            for name in columns.scores
        }
    contexts = [model.context for model in models.values()]
    check_guessed_labels(table, contexts)
    warn_about_each(contexts, are_models=True)
    return models, reading_of(table, inputs, next(iter(models.values())))


def columns_alone(columns: Columns, name: str) -> Columns:
    """Take one model's columns, with the rows that only its rivals lack, as `check` would."""
    chosen = replace(columns.chosen, scores=(name,))
    return replace(columns, chosen=chosen, scores={name: columns.scores[name]})


def sweep_alone(columns: Columns, name: str, inputs: Inputs) -> Subject:
    rows = rows_of(columns_alone(columns, name), inputs.request)
    if columns.groups is None:
        return inputs.project(sweep_rows(rows))
    return inputs.project(group_rows(rows, columns.groups, columns.chosen.by))


def whole(subject: Subject) -> Sweep | None:
    """Return the sweep of all the rows, or None for classes, which have no such thing."""
    if isinstance(subject, Sweep):
        return subject
    return subject.overall if subject.context.split.kind == "group" else None


def reading_of(table: Table, inputs: Inputs, subject: Subject) -> Reading:
    sweep = whole(subject)
    pos_label = None if sweep is None else sweep.pos_label
    return Reading(table.name, table.chosen, pos_label, subject.n_dropped, inputs)
