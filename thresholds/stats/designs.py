"""How the rows were sampled. A design turns totals into evidence, and words its own caveat.

Each kind of sampling is one class. Nothing else asks which kind it has.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from thresholds.core.arguments import choice
from thresholds.core.cuts import Cuts, total_at
from thresholds.core.errors import InputError
from thresholds.core.tally import Array, Numbers, Tally
from thresholds.core.text import count, option, plural
from thresholds.stats.binomial import WeightedCount
from thresholds.stats.resampling import Resamples, draw, effective_weights
from thresholds.stats.sample import Sample
from thresholds.stats.strata import Strata, UnseenWeights

WeightKind = Literal["frequency", "sampling"]

_EXACT_COUNTS = 2**53  # from here on a float cannot tell a count from the next


class WeightRule(NamedTuple):
    """`is_broken(weights, floor)` uses only operators and `floor`, so that Spark can run it too."""

    rule: str
    remedy: str
    is_broken: Callable[[Numbers, Callable[[Numbers], Numbers]], Numbers]


@dataclass(frozen=True)
class Design:
    """Independent rows that count alike. The other designs say how they differ from this."""

    weight_kind: ClassVar[WeightKind | None] = None  # its name in arguments and stored files
    is_weighted: ClassVar[bool] = False
    counts_rows: ClassVar[bool] = True  # whether a count is a number of rows
    needs_squares: ClassVar[bool] = False  # whether the tally must total the squared weights
    allows_inference: ClassVar[bool] = True
    is_approximate: ClassVar[bool] = False
    how_drawn: ClassVar[str] = "drawn at random"
    noun: ClassVar[str] = "row"  # what is drawn
    caution: ClassVar[float] = 1  # how many times a resample must vary more, as draws are few
    draws_both_classes: ClassVar[bool] = False  # whether one draw can hold both labels
    # How many times more the positives, and the negatives, vary than as many independent rows.
    class_effects: ClassVar[tuple[float, float]] = (1, 1)

    def to_state(self) -> dict[str, object]:
        """Plain values from which `Provenance.from_state` makes it again."""
        return {"weight_kind": self.weight_kind, "weighted": self.is_weighted}

    def weight_rules(self) -> list[WeightRule]:
        """What it asks of each weight, beyond being finite and not negative."""
        return []

    def check_total_weight(self, total: float, name: str) -> None:
        if math.isinf(total):
            raise InputError(f"The sum of {name} overflows. Divide the weights by a constant.")

    def require_inference(self, asker: str = "A confidence level") -> None:
        """Refuse `asker` if no uncertainty can be told from these rows."""

    def fitted(self, tally: Tally) -> "Design":
        """The design of these very rows."""
        return self

    def as_group_of(self, whole: "Design") -> "Design":
        """Return the design of one group of a sample, given the fitted design of all of it."""
        return self

    def as_held_out_from(self, positive: Array, weights: Array | None) -> "Design":
        """Return the design of rows held out from a sample with these labels and weights."""
        return self

    def pooled(self, most_positives: int, most_negatives: int) -> "Design":
        """The design of several classes' decisions on the same rows."""
        return PooledClasses(self, most_positives, most_negatives)

    def caveats(self) -> list[str]:
        """What a reader of its bounds should know, or why there are none."""
        return []

    @property
    def strata(self) -> tuple[float, ...] | None:
        """The scores at which the sampling rate changes, if they were stated."""
        return None

    def withholds(self) -> str | None:
        """Say why no claim is made about the whole population, or return None if claims are."""
        return None

    def wants_strata(self) -> str | None:
        """Say how the lack of stated strata widens the bounds, or return None if it does not."""
        return None

    def clusters_in(self, tally: Tally, threshold: float) -> dict[str, int]:
        """For each denominator, by noun, the clusters that its rows come from, if there are any."""
        return {}

    def n_draws(self, n_rows: int) -> int:
        """How many things were drawn, to give so many rows."""
        return n_rows

    def rows_flagged(self, tally: Tally, cuts: Cuts) -> Numbers:
        """The real rows behind the counts at some cuts."""
        return total_at(tally.tp, cuts) + total_at(tally.fp, cuts)

    def positive_rows(self, tally: Tally) -> int:
        return int(tally.tp[-1])

    def real_rows(self, rows: int) -> str:
        """What follows a count of so many rows, where the count does not tell how many they are."""
        return ""

    def squares(self, weights: Array) -> Array:
        """What rows of these weights add to a count's variance."""
        return weights

    def sample(self, tally: Tally, cuts: Cuts, fp_cuts: Cuts, threshold: Numbers = None) -> Sample:
        """The evidence with the positives counted at `cuts` and the negatives at `fp_cuts`.

        `threshold` is where the cuts are made, if that is not at a score of the data.
        """
        counts = _cells(tally.tp, tally.fp, cuts, fp_cuts)
        tp, fp, fn, tn = (WeightedCount(count, count, 1.0) for count in counts)
        return Sample(tp, fp, fn, tn)

    def unseen_weights(self, tally: Tally) -> list[float]:
        """What a row missing from tp, fp, fn or tn would weigh, where recall reaches a half."""
        cut = bisect_left(tally.tp, tally.tp[-1] / 2)
        sample = self.sample(tally, cut, cut)
        return [cell.unit for cell in (sample.tp, sample.fp, sample.fn, sample.tn)]

    def resample(self, tally: Tally, n_resamples: int, rng: np.random.Generator) -> Resamples:
        """Bootstrap resamples, at the cuts of `tally`."""
        return draw(tally, self.cell_weights(tally), n_resamples, rng)

    def cell_weights(self, tally: Tally) -> Array:
        """For each class and cut, what one drawn row weighs."""
        return np.ones((2, len(tally.tp)), tally.tp.dtype)


class FrequencyWeights(Design):
    """A weight of 3 is three independent rows."""

    weight_kind = "frequency"
    is_weighted = True

    def weight_rules(self) -> list[WeightRule]:
        remedy = f"For inverse sampling rates use {option('weight_kind', 'sampling')}."
        rule = "Frequency weights must be whole numbers"
        return [WeightRule(rule, remedy, lambda weights, floor: weights != floor(weights))]

    def check_total_weight(self, total: float, name: str) -> None:
        super().check_total_weight(total, name)
        if total >= _EXACT_COUNTS:
            raise InputError(
                f"Frequency weights must add up to less than 2**53, but the sum of {name} is "
                f"{total:.3g}. If they are not counts of rows, use "
                f"{option('weight_kind', 'sampling')}."
            )


class _RowsWithWeights(Design):
    """A row is one row whatever it weighs, so the tally counts the rows apart."""

    is_weighted = True
    counts_rows = False

    def rows_flagged(self, tally: Tally, cuts: Cuts) -> Numbers:
        assert tally.rows is not None
        return total_at(tally.rows, cuts)

    def positive_rows(self, tally: Tally) -> int:
        assert tally.positive_rows is not None
        return tally.positive_rows

    def real_rows(self, rows: int) -> str:
        return f"; {plural(rows, 'real row')}"


class UnstatedWeights(_RowsWithWeights):
    """Weights of an unknown kind, from which no uncertainty can be told."""

    allows_inference = False

    def require_inference(self, asker: str = "A confidence level") -> None:
        raise InputError(
            f"{asker} on weighted data needs to know what the weights are. Add "
            f"{option('weight_kind', 'frequency')} if a weight of 3 is three rows, or "
            f"{option('weight_kind', 'sampling')} if they are inverse sampling rates."
        )

    def caveats(self) -> list[str]:
        remedy = f"Add {option('weight_kind')} to see an interval for each rate."
        return [f"The kind of weights was not stated. {remedy}"]


@dataclass(frozen=True)
class SamplingWeights(_RowsWithWeights):
    """Each weight is the inverse of the rate at which its row was sampled."""

    stated: Strata | None = None
    unseen: UnseenWeights | None = field(default=None, compare=False)  # once it is fitted

    weight_kind = "sampling"
    needs_squares = True
    is_approximate = True
    how_drawn = "sampled like these"

    def weight_rules(self) -> list[WeightRule]:
        def is_extreme(weights: Array, _: object) -> Array:  # their squares must be summed too
            return (weights > 1e100) | ((weights > 0) & (weights < 1e-100))

        rule = "Sampling weights must lie within 1e-100 and 1e100"
        return [WeightRule(rule, "Rescale them.", is_extreme)]

    def to_state(self) -> dict[str, object]:
        stated = {} if self.stated is None else vars(self.stated)
        return super().to_state() | stated | {"unseen": self.unseen and vars(self.unseen)}

    def fitted(self, tally: Tally) -> Design:
        if self.unseen is not None and self.unseen.is_inherited:
            return self
        return replace(self, unseen=UnseenWeights.of(tally, self.stated))

    def as_group_of(self, whole: Design) -> Design:
        # A group may draw none of the heavy rows that the other groups show to exist. Stated
        # strata say where such rows would be, and leave each group free to have its own rates.
        while isinstance(whole, RelatedRows):
            whole = whole.rows
        assert isinstance(whole, SamplingWeights) and whole.unseen is not None
        if self.stated is not None:
            return self
        return replace(self, unseen=replace(whole.unseen, is_inherited=True))

    def as_held_out_from(self, positive: Array, weights: Array | None) -> Design:
        assert weights is not None
        by_class = (weights[rows & (weights > 0)] for rows in (positive, ~positive))
        if all(len(np.unique(own)) <= 1 for own in by_class):
            return self  # Any rows of both classes show all the weights that there are.
        return replace(self, unseen=UnseenWeights.inherited(weights.max()))

    @property
    def strata(self) -> tuple[float, ...] | None:
        return None if self.stated is None else self.stated.strata

    def withholds(self) -> str | None:
        if self.stated is None or self.unseen is None or not self.unseen.is_empty.any():
            return None
        empty = self.stated.describe(int(self.unseen.is_empty.argmax()))
        return f"the stratum of scores {empty} has no rows"

    def wants_strata(self) -> str | None:
        if self.stated is not None or self.unseen is None or self.unseen.goes_by_label:
            return None
        return (
            f"an unseen row may weigh {count(self.unseen.weights.max())} at any score. For one "
            f"model, {option('strata')} can give the scores at which the sampling rate changes"
        )

    def caveats(self) -> list[str]:
        if reason := self.withholds():
            return [
                f"With sampling weights, bounds are approximate. Since {reason}, the rates that "
                "depend on that stratum have no bounds."
            ]
        if reason := self.wants_strata():
            return [f"With sampling weights, bounds are approximate, and {reason}."]
        return ["With sampling weights, bounds are approximate."]

    def squares(self, weights: Array) -> Array:
        return weights**2

    def sample(self, tally: Tally, cuts: Cuts, fp_cuts: Cuts, threshold: Numbers = None) -> Sample:
        """Each cell's unseen row has the largest weight that the cell could hold.

        That makes a rate's bounds the F interval for a ratio of two weighted counts (Fay, 1999),
        which extends the gamma interval for one (Fay and Feuer, 1997).
        """
        assert tally.tp_squares is not None and tally.fp_squares is not None
        totals = _cells(tally.tp, tally.fp, cuts, fp_cuts)
        squares = _cells(tally.tp_squares, tally.fp_squares, cuts, fp_cuts)
        unseen = self.unseen or UnseenWeights.of(tally, self.stated)
        of_positives, of_negatives = (
            (0, 0) if self.stated is None else self.stated.around(tally, each, threshold)
            for each in (cuts, fp_cuts)
        )
        tp_unit, fn_unit = unseen.on_each_side(0, *of_positives)
        fp_unit, tn_unit = unseen.on_each_side(1, *of_negatives)
        tp, fp, fn, tn = map(WeightedCount, totals, squares, (tp_unit, fp_unit, fn_unit, tn_unit))
        unsampled = unseen.empty_on_each_side(
            np.maximum(of_positives[0], of_negatives[0]),
            np.minimum(of_positives[1], of_negatives[1]),
        )
        return Sample(tp, fp, fn, tn, is_monotone=False, unsampled=unsampled)

    def cell_weights(self, tally: Tally) -> Array:
        return effective_weights(tally)


@dataclass(frozen=True)
class RelatedRows(Design):
    """Rows that go together, and that the `rows` design says how to count."""

    rows: Design

    def __post_init__(self) -> None:
        shared = (
            "weight_kind",
            "is_weighted",
            "counts_rows",
            "needs_squares",
            "allows_inference",
            "is_approximate",
            "how_drawn",
        )
        vars(self).update({name: getattr(self.rows, name) for name in shared})

    def require_inference(self, asker: str = "A confidence level") -> None:
        self.rows.require_inference(asker)

    def weight_rules(self) -> list[WeightRule]:
        return self.rows.weight_rules()

    def check_total_weight(self, total: float, name: str) -> None:
        self.rows.check_total_weight(total, name)

    def fitted(self, tally: Tally) -> Design:
        return replace(self, rows=self.rows.fitted(tally))

    def as_group_of(self, whole: Design) -> Design:
        return replace(self, rows=self.rows.as_group_of(whole))

    @property
    def strata(self) -> tuple[float, ...] | None:
        return self.rows.strata

    def withholds(self) -> str | None:
        return self.rows.withholds()

    def wants_strata(self) -> str | None:
        return self.rows.wants_strata()

    def real_rows(self, rows: int) -> str:
        return self.rows.real_rows(rows)

    def squares(self, weights: Array) -> Array:
        return self.rows.squares(weights)

    def sample(self, tally: Tally, cuts: Cuts, fp_cuts: Cuts, threshold: Numbers = None) -> Sample:
        return self.rows.sample(tally, cuts, fp_cuts, threshold)

    def rows_flagged(self, tally: Tally, cuts: Cuts) -> Numbers:
        return self.rows.rows_flagged(tally, cuts)

    def positive_rows(self, tally: Tally) -> int:
        return self.rows.positive_rows(tally)


@dataclass(frozen=True)
class PooledClasses(RelatedRows):
    """Every class's decisions on the same rows.

    One row's decisions may all go together, so its `most_positives` count as one draw that is so
    many times as heavy, and so do its `most_negatives`.
    """

    most_positives: int
    most_negatives: int

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(class_effects=(max(self.most_positives, self.most_negatives),) * 2)

    def to_state(self) -> dict[str, object]:
        return self.rows.to_state() | {"pooled": (self.most_positives, self.most_negatives)}

    def caveats(self) -> list[str]:
        pooled = (
            "The classes share their rows, so bounds on all of them pooled err on the wide side."
        )
        return [pooled, *self.rows.caveats()]

    def sample(self, tally: Tally, cuts: Cuts, fp_cuts: Cuts, threshold: Numbers = None) -> Sample:
        apart = self.rows.sample(tally, cuts, fp_cuts, threshold)
        tp, fn = (
            cell.inflated(self.most_positives, self.most_positives) for cell in (apart.tp, apart.fn)
        )
        fp, tn = (
            cell.inflated(self.most_negatives, self.most_negatives) for cell in (apart.fp, apart.tn)
        )
        return replace(apart, tp=tp, fp=fp, fn=fn, tn=tn)

    def cell_weights(self, tally: Tally) -> Array:
        return self.rows.cell_weights(tally) * [[self.most_positives], [self.most_negatives]]


def _cells(positives: Array, negatives: Array, cuts: Cuts, fp_cuts: Cuts) -> list[Numbers]:
    """A running sum of each class, as its parts in tp, fp, fn and tn."""
    tp, fp = total_at(positives, cuts), total_at(negatives, fp_cuts)
    return [tp, fp, positives[-1].item() - tp, negatives[-1].item() - fp]


_BY_WEIGHT_KIND = {
    str(design.weight_kind): design for design in (FrequencyWeights(), SamplingWeights())
}
WEIGHT_KINDS = tuple(_BY_WEIGHT_KIND)


def design_for(
    weight_kind: object,
    *,
    weighted: bool,
    strata: float | Iterable[float] | None = None,
    lower_is_positive: bool = False,
) -> Design:
    """The design that a user's arguments describe."""
    if strata is not None and weight_kind != "sampling":
        raise InputError(
            f"{option('strata')} says where the sampling rate changes, so it needs "
            f"{option('sample_weight')} and {option('weight_kind', 'sampling')}."
        )
    if weight_kind is None:
        return UnstatedWeights() if weighted else Design()
    design = _BY_WEIGHT_KIND[choice("weight_kind", weight_kind, WEIGHT_KINDS)]
    if not weighted:
        raise InputError(
            f"{option('weight_kind')} was given without weights. "
            f"Add {option('sample_weight')}, or leave it out."
        )
    return design if strata is None else SamplingWeights(Strata.parse(strata, lower_is_positive))
