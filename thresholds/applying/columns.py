"""Find the columns that a policy decides on: those that the user names, or else its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from thresholds.core.errors import InputError
from thresholds.core.output import Json
from thresholds.core.text import listing, option
from thresholds.decide.policy import Policy
from thresholds.inputs.class_columns import columns_for
from thresholds.inputs.groups import one_or_all
from thresholds.sources.formats.opening import Field, Source, StoredName, amount_field
from thresholds.sources.reading.choosing import order_doubt
from thresholds.sources.request import Request


@dataclass(frozen=True)
class PolicyColumns:
    scores: list[Field]  # by class, in the order of the classes
    by: list[Field]
    predicted: Field | None
    value: Field | None
    classes: Sequence[str] = ()

    @classmethod
    def find(cls, policy: Policy, source: Source, request: Request) -> Self:
        scores = _score_fields(policy, source, request)
        label = stored_name(policy, "label")
        column = None if label is None else source.find(label)
        labels = [] if column is None else [Field(source, column, "label")]
        if doubt := order_doubt(scores[0], labels):
            raise InputError(doubt)
        predicted = _predicted_field(policy, source, request, scores[0])
        by, value = _group_fields(policy, source, request), _value_field(policy, source, request)
        return cls(scores, by, predicted, value, (policy.by_class or {}).get("classes", ()))

    def fields(self) -> dict[str, Json]:
        """With the keys that other commands' `columns` have."""
        scores = [field.name for field in self.scores]
        return {
            "score": scores[0] if len(scores) == 1 else None,
            "scores": scores,
            "by": one_or_all([field.name for field in self.by]),
            "predicted_class": self.predicted and self.predicted.name,
            "value": self.value and self.value.name,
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


def stored_name(policy: Policy, role: str) -> StoredName | None:
    name = policy.columns.get(role)
    return None if name is None else StoredName(name)


def stored_names(names: str | Sequence[str] | None) -> tuple[StoredName, ...]:
    """What a policy holds for a role that may have several columns."""
    return tuple(map(StoredName, [names] if isinstance(names, str) else names or ()))


def _column(source: Source, name: str | int, keyword: str) -> int:
    return source.require(name, f" Name the one to use with {option(keyword)}.")


def _score_fields(policy: Policy, source: Source, request: Request) -> list[Field]:
    by_class = policy.by_class or {"classes": [], "scores": policy.columns["score"]}
    classes, stored = by_class["classes"], stored_names(by_class["scores"])
    each = f" once for each class, in the order {listing(classes, 20)}" if classes else ""
    if not (request.scores or stored):
        raise InputError(
            f"The policy does not name its scores. Give {option('score')}{each}. "
            f"The columns of {source.name} are {listing(source.columns, 20)}."
        )
    columns = [_column(source, name, "score") for name in request.scores or stored]
    if classes and len(columns) == 1:
        columns = source.members.get(columns[0], columns)
    fields = {source.columns[column]: Field(source, column, "number") for column in columns}
    if not len(fields) == len(columns) == max(len(classes), 1):
        raise InputError(f"Give {option('score')}{each or ' once: the policy has one score'}.")
    if classes and request.scores:
        return columns_for(fields, classes, stored)
    return list(fields.values())


def _group_fields(policy: Policy, source: Source, request: Request) -> list[Field]:
    if policy.group_thresholds is None or policy.by_class is not None:
        if request.groupings:
            raise InputError(f"The policy was not picked by group. Leave out {option('by')}.")
        return []
    stored = stored_names(policy.columns["by"])
    if policy.threshold is not None:  # It applies to any group.
        for name in request.groupings:
            _column(source, name, "by")
        return []
    names = request.groupings or stored
    if not names:
        raise InputError(f"The policy was picked by group. Name their column with {option('by')}.")
    fields = [Field(source, _column(source, name, "by"), "text") for name in names]
    # Columns with the same values would swap their groups' thresholds unnoticed.
    is_swapped = any(f.name in stored and stored.index(f.name) != i for i, f in enumerate(fields))
    if is_swapped or not len({field.column for field in fields}) == len(fields) == len(stored):
        each = f" for each of {listing(stored)}, in that order" if len(stored) > 1 else ""
        raise InputError(f"To match the policy's groups, give {option('by')} once{each}.")
    return fields


def _value_field(policy: Policy, source: Source, request: Request) -> Field | None:
    if not policy.rank_by_value:
        if request.value is not None:
            raise InputError(f"The policy flags on the scores alone. Leave out {option('value')}.")
        return None
    name = stored_name(policy, "value") if request.value is None else request.value
    if name is None:
        raise InputError(
            f"The policy flags on probability times value. Name its column with {option('value')}."
        )
    return amount_field(source, _column(source, name, "value"))


def _predicted_field(
    policy: Policy, source: Source, request: Request, score: Field
) -> Field | None:
    """The policy's column holds whatever the scores are now called. An empty name means none."""
    stored = stored_name(policy, "predicted_class")
    name = stored if request.predicted_class is None else request.predicted_class
    if request.predicted_class is None and stored and source.find(stored) is None:
        raise InputError(
            f"The policy is on confidence in the predicted class, but {source.name} has no column "
            f"{listing([name])}. Name it with {option('predicted_class')}, or if "
            f"{listing([score.name])} is the probability of the positive class, give "
            f"{option('predicted_class')} ''."
        )
    if not name:
        return None
    if policy.by_class is not None or policy.lower_is_positive or policy.pos_label is None:
        raise InputError(
            "The policy is not on the probability of one named class. "
            f"Give the score that it was picked on, and leave out {option('predicted_class')}."
        )
    return Field(source, _column(source, name, "predicted_class"), "label")
