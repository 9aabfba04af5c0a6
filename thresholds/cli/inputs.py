"""The flags that say what to read, and the table that they open."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from typing import Self

import click

from thresholds.api.collection import SweepCollection
from thresholds.api.sweep import Sweep
from thresholds.cli.options import Flags
from thresholds.cli.outputs import check_outputs
from thresholds.cli.printing import printed_notes
from thresholds.core.errors import InputError
from thresholds.core.text import listing, printable
from thresholds.decide.context import Projection
from thresholds.decide.policy import Policy
from thresholds.inputs.groups import one_or_all
from thresholds.inputs.provenance import NanPolicy, fields_of
from thresholds.sources.reading.choosing import ColumnDoubt
from thresholds.sources.reading.reader import Table, open_table
from thresholds.sources.request import Request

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
            if self.no_cluster_is_stored and (column := table.repeated_ids()):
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
