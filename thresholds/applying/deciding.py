"""Run a policy over a file that has no labels, a batch of rows at a time.

It decides on the columns that the user names, or else on its own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.output import Json
from thresholds.core.tally import Array
from thresholds.core.text import listing, option, plural, printable
from thresholds.decide.policy import Policy, predicted_sides
from thresholds.inputs.arrays import Locate, as_numbers, first_rows
from thresholds.inputs.class_columns import columns_for
from thresholds.inputs.groups import cross, name_list, one_or_all
from thresholds.inputs.labels import Coded
from thresholds.inputs.positive_class import from_confidence
from thresholds.inputs.spelling import match_keys
from thresholds.inputs.values import checked_values, times_value
from thresholds.sources.formats.opening import Field, Source, amount_field
from thresholds.sources.reading.choosing import check_list_order
from thresholds.sources.reading.loading import (
    Loaded,
    check_decimal_applies,
    group_coding,
    label_coding,
    load,
)
from thresholds.sources.request import Request, stored_names
from thresholds.sources.workspace import Workspace, engine_errors, progress, reading

BATCH_CELLS = 2_000_000


@dataclass(frozen=True)
class PolicyColumns:
    scores: list[Field]  # by class, in the order of the classes
    by: list[Field]
    predicted: Field | None
    value: Field | None
    classes: Sequence[str] = ()

    @classmethod
    def find(cls, policy: Policy, source: Source, given: Request) -> Self:
        """`given` holds the user's flags, which override the policy's names."""
        merged = given.under(policy)
        scores = _score_fields(policy, source, given, merged)
        label = one_or_all(stored_names(policy.columns["label"]))
        column = source.find(label) if isinstance(label, str) else None
        labels = [] if column is None else [Field(source, column, "label")]
        check_list_order(scores[0], labels)
        predicted = _predicted_field(policy, source, given, merged, scores[0])
        by = _group_fields(policy, source, given, merged)
        value = _value_field(policy, source, given, merged)
        return cls(scores, by, predicted, value, (policy.by_class or {}).get("classes", ()))

    def fields(self) -> dict[str, Json]:
        """Return the names for JSON, under the keys that the other commands use."""
        scores = [field.name for field in self.scores]
        return {
            "score": scores[0] if len(scores) == 1 else None,
            "scores": scores,
            "by": one_or_all([field.name for field in self.by]),
            "predicted_class": self.predicted.name if self.predicted else None,
            "value": self.value.name if self.value else None,
        }

    def __str__(self) -> str:
        text = f"scores from {listing([field.name for field in self.scores])}"
        if self.classes:
            text += f" for the classes {listing(self.classes)}, in that order"
        if self.predicted:
            text += f" as confidence in {listing([self.predicted.name])}"
        if self.value:
            text += f", value from {listing([self.value.name])}"
        if self.by:
            text += f", groups from {listing([field.name for field in self.by])}"
        return text


def _column(source: Source, name: str | int, keyword: str) -> int:
    return source.require(name, f" Name the one to use with {option(keyword)}.")


def _score_fields(policy: Policy, source: Source, given: Request, merged: Request) -> list[Field]:
    classes = policy.by_class["classes"] if policy.by_class else []
    each = f" once for each class, in the order {listing(classes, 20)}" if classes else ""
    if not merged.scores:
        raise InputError(
            f"The policy does not name its scores. Give {option('score')}{each}. "
            f"The columns of {source.name} are {listing(source.columns, 20)}."
        )
    columns = [_column(source, name, "score") for name in merged.scores]
    if classes and len(columns) == 1:
        columns = source.members.get(columns[0], columns)
    fields = {source.columns[column]: Field(source, column, "number") for column in columns}
    if not len(fields) == len(columns) == max(len(classes), 1):
        raise InputError(f"Give {option('score')}{each or ' once: the policy has one score'}.")
    if policy.by_class and given.scores:
        return columns_for(fields, classes, policy.by_class["scores"])
    return list(fields.values())


def _group_fields(policy: Policy, source: Source, given: Request, merged: Request) -> list[Field]:
    if policy.group_thresholds is None or policy.by_class is not None:
        if given.groupings:
            raise InputError(f"The policy was not picked by group. Leave out {option('by')}.")
        return []
    stored = stored_names(policy.columns["by"])
    if policy.threshold is not None:  # It applies to any group.
        for name in given.groupings:
            _column(source, name, "by")
        return []
    names = merged.groupings
    if not names:
        raise InputError(f"The policy was picked by group. Name their column with {option('by')}.")
    fields = [Field(source, _column(source, name, "by"), "text") for name in names]
    # Columns with the same values would swap their groups' thresholds unnoticed.
    is_swapped = any(f.name in stored and stored.index(f.name) != i for i, f in enumerate(fields))
    if is_swapped or not len({field.column for field in fields}) == len(fields) == len(stored):
        each = f" for each of {listing(stored)}, in that order" if len(stored) > 1 else ""
        raise InputError(f"To match the policy's groups, give {option('by')} once{each}.")
    return fields


def _value_field(policy: Policy, source: Source, given: Request, merged: Request) -> Field | None:
    if not policy.rank_by_value:
        if given.value is not None:
            raise InputError(f"The policy flags on the scores alone. Leave out {option('value')}.")
        return None
    if merged.value is None:
        raise InputError(
            f"The policy flags on probability times value. Name its column with {option('value')}."
        )
    return amount_field(source, _column(source, merged.value, "value"))


def _predicted_field(
    policy: Policy, source: Source, given: Request, merged: Request, score: Field
) -> Field | None:
    """The policy's column holds whatever the scores are now called. An empty name means none."""
    name = merged.predicted_class
    if name is None or policy.selective:  # To accept a prediction takes only its confidence.
        return None
    if given.predicted_class is None and source.find(name) is None:
        raise InputError(
            f"The policy is on confidence in the predicted class, but {source.name} has no column "
            f"{listing([name])}. Name it with {option('predicted_class')}, or if "
            f"{listing([score.name])} is the probability of the positive class, give "
            f"{option('predicted_class')} ''."
        )
    if policy.by_class is not None or policy.lower_is_positive or policy.pos_label is None:
        raise InputError(
            "The policy is not on the probability of one named class. "
            f"Give the score that it was picked on, and leave out {option('predicted_class')}."
        )
    return Field(source, _column(source, name, "predicted_class"), "label")


@dataclass(frozen=True)
class Decisions:
    """`table` has a line for each row and filler (`Part.fillers`), and the columns `aliases`."""

    table: str
    aliases: list[str]
    n_rows: int
    n_fillers: int
    n_unscored: int
    n_flagged: int  # rows with any flag
    flagged_by_score: list[int]
    is_zone: bool = False  # then the two columns say what is flagged, and what is cleared

    @property
    def cells(self) -> list[str]:
        """SQL for each column that is added to a copy."""
        if not self.is_zone:
            return self.aliases
        flagged, cleared = self.aliases
        return [f"CASE WHEN {flagged} THEN 'flag' WHEN {cleared} THEN 'clear' ELSE 'review' END"]

    @property
    def is_flagged(self) -> str:
        """SQL for whether a row has any flag."""
        return self.aliases[0] if self.is_zone else " OR ".join(self.aliases)


class Applier:
    """An applier loads the columns that a policy needs, and names the file's lines in errors."""

    def __init__(
        self,
        policy: Policy,
        columns: PolicyColumns,
        decimal: str | None,
        space: Workspace,
        zone: Callable[[Array], list[Array]] | None = None,
    ) -> None:
        """A review `zone` turns scores into what is flagged and what is cleared."""
        self._zone = zone
        # `_groups` crosses the groups, so the policy must not look for their columns by name.
        self._policy = replace(policy, columns={**policy.columns, "by": None})
        self._columns, self._space = columns, space
        self._source = columns.scores[0].source
        self._name = self._source.name
        self._fields = [
            *columns.scores,
            *columns.by,
            *filter(None, [columns.predicted, columns.value]),
        ]
        self._loaded, self._codings = Loaded([], {}, space), {}
        if not self._source.sample[0]:  # There is only a header.
            return
        with progress(f"Reading {self._name}"), reading(self._name):
            self._loaded = loaded = load(self._fields, decimal, space)
            self._codings = {field: group_coding(loaded, field) for field in columns.by}
            if columns.predicted:
                self._codings[columns.predicted] = label_coding(loaded, [columns.predicted], False)
        check_decimal_applies(decimal, [loaded], self._name)

    def decide(self) -> Decisions:
        space, n_rows = self._space, self._loaded.rows
        table, view = space.new_name(), space.new_name()
        aliases = [f"flag{i}" for i in range(2 if self._zone else len(self._columns.scores))]
        space.rows(f"CREATE TABLE {table} ({', '.join(f'{each} BOOLEAN' for each in aliases)})")
        select = [
            self._codings[field].numbering(field.alias) if field in self._codings else field.alias
            for field in self._fields
        ]

        def store(flags: Array) -> None:
            with engine_errors():
                space.connection.register(view, dict(zip(aliases, flags, strict=True)))
            space.rows(f"INSERT INTO {table} FROM {view}")

        fillers = self._fillers()
        n_unscored, n_flagged, by_score = 0, 0, np.zeros(len(aliases), int)
        with progress("Deciding", n_rows) as advance:
            for start, arrays in self._loaded.batches(select, BATCH_CELLS // len(select)):
                stored = {f: f.as_stored(a) for f, a in zip(self._fields, arrays, strict=True)}
                flags, unscored = self._batch(stored, start)
                among = fillers[(start <= fillers) & (fillers < start + flags.shape[1])]
                store(np.ascontiguousarray(np.insert(flags, among - start, False, axis=1)))
                n_unscored += unscored
                n_flagged += int(np.count_nonzero(flags[0] if self._zone else flags.any(axis=0)))
                by_score += [np.count_nonzero(line) for line in flags]
                advance(len(arrays[0]))
        store(np.zeros((len(aliases), np.count_nonzero(fillers == n_rows)), bool))
        counts = n_rows, len(fillers), n_unscored, n_flagged
        return Decisions(table, aliases, *counts, by_score.tolist(), self._zone is not None)

    def _fillers(self) -> Array:
        """Count the rows, of all parts, that precede each record that holds nothing to decide."""
        sizes = {segment.name: segment.rows for segment in self._loaded.segments}
        places, start = [], 0
        for part in self._source.parts:
            places += [start + place for place in part.fillers]
            start += sizes.get(part.name, 0)
        return np.array(places, int)

    def _batch(self, arrays: dict[Field, Array], start: int) -> tuple[Array, int]:
        """Return a line of decisions for each score, and how many rows lack a score."""

        def locate(row: int) -> str:
            return self._loaded.locate(start + int(row))

        try:
            scores = [self._scores(field, arrays, locate) for field in self._columns.scores]
            unscored = self._count_unscored(scores, locate)
            if self._zone is not None:
                return np.array(self._zone(scores[0])), unscored
            groups = self._groups(arrays, locate)
            if (by_class := self._policy.by_class) is not None:
                named = dict(zip(by_class["scores"] or by_class["classes"], scores, strict=True))
                return self._policy.predict(named).T, unscored
            value = self._amounts(scores[0], arrays, locate)
            return self._policy.predict(scores[0], groups, value=value)[np.newaxis], unscored
        except InputError as error:
            stop, n_rows = start + len(arrays[self._fields[0]]), self._loaded.rows
            scope = f" Reading stopped after {stop:,} of {n_rows:,} rows." if stop < n_rows else ""
            raise InputError(f"{self._name}: {error}{scope}") from None

    def _scores(self, field: Field, arrays: dict[Field, Array], locate: Locate) -> Array:
        scores, predicted = arrays[field], self._columns.predicted
        if predicted is None:
            return scores
        codes = self._codings[predicted].decode(arrays[predicted]).codes
        return from_confidence(scores, codes, self._predicted_sides, listing([field.name]), locate)

    @cached_property
    def _predicted_sides(self) -> list[bool]:
        """For each predicted class, this says whether it is the positive one."""
        field = self._columns.predicted
        assert field is not None
        return predicted_sides(
            self._policy,
            self._codings[field].values,
            field.name,
            lambda remark: self._space.note(f"{self._name}: {remark}"),
        )

    def _count_unscored(self, scores: Sequence[Array], locate: Locate) -> int:
        gaps = {
            printable(field.name): missing
            for field, column in zip(self._columns.scores, scores, strict=True)
            if (missing := as_numbers(column, field.name)[1]) is not None
        }
        rows = np.flatnonzero(np.any(list(gaps.values()), axis=0))
        if len(rows) and self._policy.nan_policy != "unflagged":
            predicted = self._columns.predicted
            names = [*gaps, printable(predicted.name)] if predicted else list(gaps)
            raise InputError(
                f"Missing values (NaN or null) in {' or '.join(names)} on "
                f"{plural(len(rows), 'row')}: {first_rows(rows, locate)}. Fill them in or remove "
                "those rows. To leave such rows unflagged, pick the policy with "
                f"{option('nan_policy', 'unflagged')}."
            )
        return len(rows)

    def _amounts(self, scores: Array, arrays: dict[Field, Array], locate: Locate) -> Array | None:
        """Check the amounts before `predict` does, which could not name columns and lines."""
        if (field := self._columns.value) is None:
            return None
        name = printable(self._columns.scores[0].name)
        values = checked_values(arrays[field], printable(field.name), locate)
        times_value(*as_numbers(scores, name), values, name, locate)
        return values

    def _groups(self, arrays: dict[Field, Array], locate: Locate) -> Coded | None:
        if not (by := self._columns.by):
            return None
        groups = cross({field.name: self._codings[field].decode(arrays[field]) for field in by}, {})
        # A missing group has the code -1, so here every code is moved up by one.
        known, values = self._policy.group_thresholds or {}, [None, *groups.values]
        present = np.flatnonzero(np.bincount(groups.codes.astype(np.intp) + 1))
        keys = match_keys([values[number] for number in present], known)
        if unseen := [number for number in present if values[number] not in keys]:
            rows = np.flatnonzero(np.isin(groups.codes, np.array(unseen) - 1))
            raise InputError(
                f"The policy has not seen the {'groups' if len(unseen) > 1 else 'group'} "
                f"{name_list(values[number] for number in unseen)}, on "
                f"{first_rows(rows, locate)}. It knows {listing(list(known))}. Remove those rows, "
                "or pick again on data that has every group."
            )
        return groups
