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
from thresholds.sources.formats.opening import Field, Source, amount_field
from thresholds.sources.reading.choosing import check_list_order
from thresholds.sources.request import Request, stored_names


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
    if name is None:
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
