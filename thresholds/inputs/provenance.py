"""The options and columns that say how to read rows, and the record of how they were read.

`Options` and `ColumnNames` declare each option and column once. A request for a table, a policy
and a `Provenance` inherit them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Generic, Literal, Self, TypeVar, get_args

import numpy as np

from thresholds.core.arguments import boolean, choice, one_or_many
from thresholds.core.errors import InputError
from thresholds.core.output import Json
from thresholds.core.stored import State
from thresholds.core.tally import Array
from thresholds.core.text import count, option, percent, plural, printable
from thresholds.inputs.arrays import is_list, is_missing
from thresholds.inputs.labels import Coded, Label, plain, split_labels
from thresholds.inputs.selective import RIGHT
from thresholds.inputs.spelling import label_key
from thresholds.stats.clusters import Clustered, UnstatedClusters
from thresholds.stats.designs import Design, PooledClasses, SamplingWeights, WeightKind, design_for
from thresholds.stats.strata import UnseenWeights


@dataclass(frozen=True)
class Dropped:
    """An account of the rows that were dropped for a missing value, and whether by chance.

    `positives` and `negatives` had a label and no score. The `scored` rows had a score.
    """

    positives: int = 0
    negatives: int = 0
    scored: int = 0
    # Where it visibly depends on the label, the shares of positives and of negatives with no score.
    by_label: tuple[float, float] | None = None
    # Where it visibly depends on the score: a threshold, and the shares dropped on each side of it.
    by_score: tuple[float, float, float] | None = None

    @property
    def is_at_random(self) -> bool:
        return self.by_label is None and self.by_score is None

    def unscored(self) -> str:
        """Count the rows without a score, as in "4 positives and 1 negative"."""
        counts = {"positive": self.positives, "negative": self.negatives}
        return " and ".join(plural(rows, noun) for noun, rows in counts.items() if rows)

    def account(self) -> list[str]:
        lacking = []
        if self.positives or self.negatives:
            lacking.append(f"{self.unscored()} had no score")
        if self.scored:
            lacking.append(f"{count(self.scored)} had no label")
        if not lacking:
            return self.warnings()
        then = self.warnings() or ["They are taken to be missing at random."]
        return [f"Of those, {'; '.join(lacking)}.", *then]

    def dependence(self) -> str:
        """Say what shows that the rows are not missing at random."""
        signs = []
        if self.by_label is not None:
            positives, negatives = map(percent, self.by_label)
            signs.append(f"{positives} of positives have no score, and {negatives} of negatives")
        if self.by_score is not None:
            threshold, flagged, unflagged = self.by_score
            signs.append(
                f"{percent(flagged)} of the rows that a threshold of {threshold:.6g} flags were "
                f"dropped, and {percent(unflagged)} of the rest"
            )
        return "; ".join(signs)

    def warnings(self) -> list[str]:
        """If the rows are not missing at random, say so and give the remedies."""
        if self.is_at_random:
            return []
        sentences = [f"The dropped rows are not missing at random: {self.dependence()}."]
        if self.by_label is not None:
            sentences.append(keep_unscored())
        if self.by_score is not None:
            sentences.append(label_the_rest())
        return sentences

    def to_dict(self) -> dict[str, Json]:
        return {
            "unscored_positives": self.positives,
            "unscored_negatives": self.negatives,
            "scored": self.scored,
            "at_random": self.is_at_random,
        }


def keep_unscored() -> str:
    return (
        f"Count rows without a score as never flagged with {option('nan_policy', 'unflagged')}, "
        f"in place of {option('nan_policy', 'omit')}."
    )


def label_the_rest() -> str:
    return (
        "Label the rest, or a random sample of them. With a sample, keep only the labelled rows, "
        f"weigh each by 1 / its chance of a label, and give {option('weight_kind', 'sampling')}."
    )


NanPolicy = Literal["raise", "omit", "unflagged"]
GivenStrata = float | Iterable[float] | None
Ignored = Label | Iterable[Label]
Name = TypeVar("Name")


@dataclass(frozen=True)
class Options:
    """What the user says about how labels and scores are to be read."""

    pos_label: Label = None
    lower_is_positive: bool = False
    nan_policy: NanPolicy = "raise"
    ignore_label: tuple[Label, ...] = ()
    rank_by_value: bool = False
    no_cluster: bool = False  # the rows are independent, even if ids repeat
    selective: bool = False  # a row is positive if its predicted class is right


@dataclass(frozen=True, kw_only=True)
class ColumnNames(Generic[Name]):
    """The optional columns that go with labels and scores.

    A name is empty for cluster ids or amounts that came as an array without one.
    """

    weight: Name | None = None
    cluster: Name | None = None
    predicted_class: Name | None = None  # if it is given, the score is the confidence in it
    value: Name | None = None


def fields_of(kind: type, record: object) -> dict[str, Any]:
    """Return the values that a record holds for the fields of `kind`, as keywords for another."""
    return {each.name: getattr(record, each.name) for each in fields(kind)}


@dataclass(frozen=True, kw_only=True)
class Provenance(ColumnNames[str], Options):
    """How the rows were sampled and read, and from which columns.

    It starts as what the user asked for. Reading the rows settles `pos_label` and `n_dropped`.
    """

    label: str | None = None
    score: str | None = None
    design: Design = field(default_factory=Design)
    n_dropped: int = 0
    dropped: Dropped = field(default_factory=Dropped)
    largest_values: tuple[float, ...] = ()  # of single positives, largest first
    neg_label: Label = field(default=None, compare=False)  # the other label, if one was seen

    @classmethod
    def parse(
        cls,
        pos_label: Label = None,
        lower_is_positive: bool = False,
        nan_policy: NanPolicy = "raise",
        weight_kind: WeightKind | None = None,
        *,
        weighted: bool,
        strata: GivenStrata = None,
        ignore_label: Ignored = None,
        has_value: bool = False,
        rank_by_value: bool = False,
        no_cluster: bool = False,
        selective: bool = False,
    ) -> Self:
        """Check the keywords of a public function, before any row is read."""
        choice("nan_policy", nan_policy, get_args(NanPolicy))
        lower_is_positive = boolean("lower_is_positive", lower_is_positive)
        if selective := boolean("selective", selective):
            _check_selective(pos_label, has_value)
            pos_label = RIGHT
        design = design_for(
            weight_kind, weighted=weighted, strata=strata, lower_is_positive=lower_is_positive
        )
        provenance = cls(
            pos_label=plain(pos_label),
            lower_is_positive=lower_is_positive,
            nan_policy=nan_policy,
            ignore_label=_ignored_labels(ignore_label, pos_label),
            rank_by_value=boolean("rank_by_value", rank_by_value),
            no_cluster=no_cluster,
            selective=selective,
            design=design,
        )
        if provenance.rank_by_value:
            _check_ranking(provenance, has_value)
        return provenance

    def ignores(self, label: Label) -> bool:
        """Match any spelling, since -100 comes from a file as a number and from a flag as text."""
        return any(label_key(label) == label_key(each) for each in self.ignore_label)

    def ignored_rows(self, labels: Array | Coded, missing: Array | None) -> Array | None:
        if not self.ignore_label:
            return None
        if isinstance(labels, Coded):
            return np.array([*map(self.ignores, labels.values), False])[labels.codes]
        ignored = np.isin(labels, [each for each in np.unique(labels) if self.ignores(each)])
        return ignored if missing is None else ignored & ~missing

    @property
    def label_name(self) -> str:
        return "y_true" if self.label is None else printable(self.label)

    @property
    def score_name(self) -> str:
        name = "score" if self.score is None else printable(self.score)
        if self.is_from_confidence:
            name = f"P({printable(self.pos_label)}) from {name}"
        return f"{name} * {self.value_name}" if self.rank_by_value else name

    @property
    def is_from_confidence(self) -> bool:
        """Whether confidence in a predicted class was made the positive class's probability."""
        return self.predicted_class is not None and not self.selective

    @property
    def is_derived(self) -> bool:
        """Whether thresholds apply to a score that is worked out from the given one."""
        return self.rank_by_value or self.is_from_confidence

    @property
    def value_name(self) -> str:
        return printable(self.value or "value")

    @property
    def weight_name(self) -> str:
        return "sample_weight" if self.weight is None else printable(self.weight)

    def settle(self, labels: Iterable[Label]) -> tuple[list[bool], Label]:
        """Split the labels of several batches, which may hold a third label between them."""
        return split_labels(sorted(labels, key=str), self.pos_label, self.label_name)

    def to_state(self) -> State:
        return vars(self) | {"design": self.design.to_state(), "dropped": vars(self.dropped)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        design = _design_from_state(dict(state["design"]))
        return replace(cls(**state), design=design, dropped=Dropped(**state["dropped"]))


def _design_from_state(state: State) -> Design:
    """Undo `Design.to_state`. The designs of related rows are unwrapped one at a time."""
    if clustered := state.pop("clustered", None):
        return Clustered(_design_from_state(state), *clustered[:2])
    if pooled := state.pop("pooled", None):
        return PooledClasses(_design_from_state(state), *pooled)
    if column := state.pop("repeated_ids", None):
        return UnstatedClusters(_design_from_state(state), column)
    unseen, design = state.pop("unseen", None), design_for(**state)
    if unseen and isinstance(design, SamplingWeights):
        return replace(design, unseen=UnseenWeights(**unseen))
    return design


def refuse_strata(design: Design, where: str) -> None:
    if design.strata is not None:
        raise InputError(
            f"{option('strata')} are ranges of one score, so they do not apply to {where}. "
            "Leave it out."
        )


def _check_selective(pos_label: Label, has_value: bool) -> None:
    if pos_label not in (None, RIGHT):
        raise InputError(
            f"With {option('selective')} a row is positive if its prediction is right, whatever "
            f"its class. Leave out {option('pos_label')}."
        )
    if has_value:
        raise InputError(
            f"{option('selective')} counts predictions, and not amounts. "
            f"Leave out {option('value')}."
        )


def _check_ranking(provenance: Provenance, has_value: bool) -> None:
    ranking = option("rank_by_value")
    if not has_value:
        raise InputError(f"{ranking} needs an amount for each row. Add {option('value')}.")
    if provenance.lower_is_positive:
        raise InputError(
            f"{ranking} needs the probability of the positive class, so "
            f"{option('lower_is_positive')} does not apply. If the scores are that of the other "
            "class, give 1 minus each."
        )
    if provenance.design.strata is not None:
        raise InputError(
            f"{option('strata')} are ranges of the score, and {ranking} ranks by something else. "
            "Leave out either."
        )


def _ignored_labels(given: Ignored, pos_label: Label) -> tuple[Label, ...]:
    if given is None:
        return ()
    labels = tuple(map(plain, one_or_many(given)))
    for label in labels:
        if is_list(label) or is_missing(label):
            raise InputError(
                f"{option('ignore_label')} takes labels, not {printable(label)}. "
                f"Drop the rows that have no label with {option('nan_policy', 'omit')}."
            )
        if pos_label is not None and label_key(label) == label_key(pos_label):
            raise InputError(f"{option('ignore_label', label)} names the positive label.")
    return labels
