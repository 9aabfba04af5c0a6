"""Find the columns that a policy decides on: those that the user names, or else its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from thresholds.core.errors import InputError
from thresholds.core.output import Json
from thresholds.core.text import listing, option
from thresholds.decide.policy import Policy
from thresholds.inputs.class_columns import columns_for
from thresholds.inputs.crossing import one_or_all
from thresholds.sources.formats.opening import Field, Source, amount_field
from thresholds.sources.reading.choosing import order_doubt
from thresholds.sources.request import Request
from thresholds.sources.workspace import Workspace


@dataclass(frozen=True)
class PolicyColumns:
    scores: list[Field]  # by class, in the order of the classes
    by: list[Field]
    predicted: Field | None
    value: Field | None
    classes: Sequence[str] = ()

    @classmethod
    def find(cls, policy: Policy, source: Source, request: Request, space: Workspace) -> Self:
        scores = _score_fields(policy, source, request)
        if doubt := order_doubt(scores[0], []):
            space.note(doubt)
        predicted = _predicted_field(policy, source, request, scores[0], space)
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


def _column(source: Source, name: str | int, keyword: str) -> int:
    return source.require(name, f" Name the one to use with {option(keyword)}.")


def _score_fields(policy: Policy, source: Source, request: Request) -> list[Field]:
    by_class = policy.by_class or {"classes": [], "scores": [policy.columns["score"]]}
    classes, stored = by_class["classes"], [name for name in by_class["scores"] if name is not None]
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
    by = policy.columns["by"]
    stored = by if isinstance(by, list) else [by]
    names = request.groupings or [name for name in stored if name is not None]
    is_absent = not names or any(source.find(name) is None for name in names)
    if policy.threshold is not None and is_absent and not request.groupings:
        return []  # All the groups have one threshold.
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
    name = policy.columns["value"] if request.value is None else request.value
    if name is None:
        raise InputError(
            f"The policy flags on probability times value. Name its column with {option('value')}."
        )
    return amount_field(source, _column(source, name, "value"))


def _predicted_field(
    policy: Policy, source: Source, request: Request, score: Field, space: Workspace
) -> Field | None:
    name, stored = request.predicted_class, policy.columns.get("predicted_class")
    if name is None and stored is not None:
        if source.find(policy.columns["score"] or "") == score.column:
            name = stored
        else:  # As in a check, a score of the user's own choice may be a plain probability.
            space.note(
                f"{listing([score.name])} is taken as the probability of the positive class. If it "
                f"is confidence in a predicted class, add {option('predicted_class', stored)}."
            )
    if name is None:
        return None
    if policy.by_class is not None or policy.lower_is_positive or policy.pos_label is None:
        raise InputError(
            "The policy is not on the probability of one named class. "
            f"Give the score that it was picked on, and leave out {option('predicted_class')}."
        )
    return Field(source, _column(source, name, "predicted_class"), "label")
