"""Sampling designs: how the rows were drawn, and so what evidence their totals are.

Each kind of sampling is one class, and nothing else asks which kind it has. A design turns a
tally into a `Sample` at any cut, draws bootstrap resamples, and words its own caveats.

- `Design` and `FrequencyWeights` assume independent rows, whose counts are binomial.
- `SamplingWeights` assumes independent rows drawn at unequal rates. Its bounds are the F interval
  for a ratio of two weighted counts (Fay, 1999); see also `strata`.
- `PooledClasses` lets the decisions that several classes make on one row depend on each other.
- `clusters.Clustered` assumes only that whole clusters are independent.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from thresholds.core.arguments import choice
from thresholds.core.cuts import Cuts, total_at
from thresholds.core.errors import InputError
from thresholds.core.tally import Array, Numbers, Tally
from thresholds.core.text import capitalised, count, option, plural
from thresholds.stats.binomial import WeightedCount
from thresholds.stats.resampling import Resamples, draw, effective_weights
from thresholds.stats.sample import Sample
from thresholds.stats.strata import Strata, UnseenWeights

WeightKind = Literal["frequency", "sampling"]

_EXACT_COUNTS = 2**53  # from here on a float cannot tell a count from the next


class WeightRule(NamedTuple):
    """A condition on each weight, with the words for its error.

    `is_broken(weights, floor)` uses only operators and `floor`, so that Spark can run it too.
    """

    rule: str
    remedy: str
    is_broken: Callable[[Numbers, Callable[[Numbers], Numbers]], Numbers]


@dataclass(frozen=True)
class Design:
    """Independent rows that count alike. The other designs say how they differ from this."""

    @property
    def weight_kind(self) -> WeightKind | None:
        """The name of its weights in arguments and stored files."""
        return None

    @property
    def is_weighted(self) -> bool:
        return False

    @property
    def counts_rows(self) -> bool:
        """Whether a count is a number of rows, and not a sum of arbitrary weights."""
        return True

    @property
    def needs_squares(self) -> bool:
        """Whether the tally must also total the squared weights, which give a count's variance."""
        return False

    @property
    def allows_inference(self) -> bool:
        """Whether enough is known of the sampling to give any interval or test."""
        return True

    @property
    def is_approximate(self) -> bool:
        return False

    @property
    def how_drawn(self) -> str:
        """The words that follow "more rows" in advice on the size of a sample."""
        return "drawn at random"

    @property
    def noun(self) -> str:
        """The sampling unit, which is the thing that is drawn: a row, or such as a customer."""
        return "row"

    @property
    def caution(self) -> float:
        """The factor by which a variance is raised because it was estimated from few units."""
        return 1

    @property
    def draws_both_classes(self) -> bool:
        """Whether one sampling unit can hold both positives and negatives."""
        return False

    @property
    def class_effects(self) -> tuple[float, float]:
        """The design effects of the positives and of the negatives.

        A design effect is a variance divided by that of as many independent rows.
        """
        return 1, 1

    def to_state(self) -> dict[str, object]:
        """Return plain values from which `Provenance.from_state` makes it again."""
        return {"weight_kind": self.weight_kind, "weighted": self.is_weighted}

    def weight_rules(self) -> list[WeightRule]:
        """Return what it asks of each weight, beyond being finite and not negative."""
        return []

    def check_total_weight(self, total: float, name: str) -> None:
        if math.isinf(total):
            raise InputError(f"The sum of {name} overflows. Divide the weights by a constant.")

    def require_inference(self, asker: str = "A confidence level") -> None:
        """Refuse `asker` if no uncertainty can be told from these rows."""

    def fitted(self, tally: Tally) -> "Design":
        """Return the design with whatever it must measure from the rows of this tally."""
        return self

    def as_group_of(self, whole: "Design") -> "Design":
        """Return the design of one group of a sample, given the fitted design of all of it."""
        return self

    def as_held_out_from(self, positive: Array, weights: Array | None) -> "Design":
        """Return the design of rows held out from a sample with these labels and weights."""
        return self

    def pooled(self, most_positives: int, most_negatives: int) -> "Design":
        """Return the design of several classes' decisions on the same rows."""
        return PooledClasses(self, most_positives, most_negatives)

    def caveats(self, *, suggest_strata: bool = True) -> list[str]:
        """Say what a reader of its bounds should know, or why there are none."""
        return []

    @property
    def strata(self) -> tuple[float, ...] | None:
        """The scores at which the sampling rate changes, if they were stated."""
        return None

    def why_withheld(self) -> str | None:
        """Say why no claim is made about the whole population, or return None if claims are."""
        return None

    def why_strata_would_help(self) -> str | None:
        """Say how the lack of stated strata widens the bounds, or return None if it does not."""
        return None

    def clusters_in(self, tally: Tally, threshold: float) -> dict[str, int]:
        """Count the clusters in each rate's denominator, by its noun, if there are clusters."""
        return {}

    def n_draws(self, n_rows: int) -> int:
        """Count the sampling units that were drawn to give so many rows."""
        return n_rows

    def rows_flagged(self, tally: Tally, cuts: Cuts) -> Numbers:
        """Count the rows that some cuts flag, whatever they weigh."""
        return total_at(tally.tp, cuts) + total_at(tally.fp, cuts)

    def positive_rows(self, tally: Tally) -> int:
        return int(tally.tp[-1])

    def real_rows(self, rows: int) -> str:
        """Return the words that follow a weighted count to say how many rows it holds."""
        return ""

    def squares(self, weights: Array) -> Array:
        """Return what rows of these weights add to a count's variance."""
        return weights

    def sample(self, tally: Tally, cuts: Cuts, fp_cuts: Cuts, threshold: Numbers = None) -> Sample:
        """Return the evidence with the positives counted at `cuts` and the negatives at `fp_cuts`.

        `threshold` is where the cuts are made, if that is not at a score of the data.
        """
        counts = _cells(tally.tp, tally.fp, cuts, fp_cuts)
        tp, fp, fn, tn = (WeightedCount(count, count, 1.0) for count in counts)
        return Sample(tp, fp, fn, tn)

    def unseen_weights(self, tally: Tally) -> list[float]:
        """Return what one more row in tp, fp, fn or tn would weigh, where recall reaches a half."""
        cut = bisect_left(tally.tp, tally.tp[-1] / 2)
        sample = self.sample(tally, cut, cut)
        return [cell.unit for cell in (sample.tp, sample.fp, sample.fn, sample.tn)]

    def resample(self, tally: Tally, n_resamples: int, rng: "np.random.Generator") -> Resamples:
        """Draw bootstrap resamples, at the cuts of `tally`."""
        return draw(tally, self.cell_weights(tally), n_resamples, rng)

    def cell_weights(self, tally: Tally) -> Array:
        """Return what one resampled row weighs, for each class and cut."""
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

    def caveats(self, *, suggest_strata: bool = True) -> list[str]:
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
        state = super().to_state()
        if self.stated is not None:
            state |= vars(self.stated)
        state["unseen"] = None if self.unseen is None else vars(self.unseen)
        return state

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

    def why_withheld(self) -> str | None:
        if self.stated is None or self.unseen is None or not self.unseen.is_empty.any():
            return None
        empty = self.stated.describe(int(self.unseen.is_empty.argmax()))
        return f"the stratum of scores {empty} has no rows"

    def _heavy_row_anywhere(self) -> str | None:
        """Say what an unseen row may weigh, if neither strata nor labels confine the heavy rows."""
        if self.stated is not None or self.unseen is None or self.unseen.goes_by_label:
            return None
        return f"an unseen row may weigh {count(self.unseen.weights.max())} at any score"

    def why_strata_would_help(self) -> str | None:
        cause = self._heavy_row_anywhere()
        if cause is None:
            return None
        return (
            f"{cause}. For one model, {option('strata')} can give the scores at which the "
            "sampling rate changes"
        )

    def caveats(self, *, suggest_strata: bool = True) -> list[str]:
        notes = ["With sampling weights, bounds are approximate."]
        heavy = self.why_strata_would_help() if suggest_strata else self._heavy_row_anywhere()
        if empty := self.why_withheld():
            notes.append(f"{capitalised(empty)}, so rates that depend on it have no bounds.")
        elif heavy:
            notes.append(f"{capitalised(heavy)}.")
        return notes

    def squares(self, weights: Array) -> Array:
        return weights**2

    def sample(self, tally: Tally, cuts: Cuts, fp_cuts: Cuts, threshold: Numbers = None) -> Sample:
        """Give each cell an unseen row of the largest weight that the cell could hold.

        That makes a rate's bounds the F interval for a ratio of two weighted counts (Fay, 1999),
        which extends the gamma interval for one (Fay and Feuer, 1997).
        """
        assert tally.tp_squares is not None and tally.fp_squares is not None
        totals = _cells(tally.tp, tally.fp, cuts, fp_cuts)
        squares = _cells(tally.tp_squares, tally.fp_squares, cuts, fp_cuts)
        unseen = self.unseen or UnseenWeights.of(tally, self.stated)
        # For each class, the last stratum that is flagged and the first that is not. They are one
        # stratum unless the threshold is on a boundary. Without strata, all scores are stratum 0.
        tp_last = fn_first = fp_last = tn_first = 0
        if self.stated is not None:
            tp_last, fn_first = self.stated.around(tally, cuts, threshold)
            fp_last, tn_first = self.stated.around(tally, fp_cuts, threshold)
        tp_unit, fn_unit = unseen.on_each_side(0, tp_last, fn_first)
        fp_unit, tn_unit = unseen.on_each_side(1, fp_last, tn_first)
        tp, fp, fn, tn = map(WeightedCount, totals, squares, (tp_unit, fp_unit, fn_unit, tn_unit))
        unsampled = unseen.empty_on_each_side(
            np.maximum(tp_last, fp_last), np.minimum(fn_first, tn_first)
        )
        return Sample(tp, fp, fn, tn, is_monotone=False, unsampled=unsampled)

    def cell_weights(self, tally: Tally) -> Array:
        return effective_weights(tally)


def _left_to_rows(name: str) -> Any:
    """Pass on a property or a method to the design in `rows`."""
    return property(attrgetter(f"rows.{name}"))


@dataclass(frozen=True)
class RelatedRows(Design):
    """Rows that depend on each other. How they are weighted is left to the design in `rows`."""

    rows: Design

    weight_kind = _left_to_rows("weight_kind")
    is_weighted = _left_to_rows("is_weighted")
    counts_rows = _left_to_rows("counts_rows")
    needs_squares = _left_to_rows("needs_squares")
    allows_inference = _left_to_rows("allows_inference")
    is_approximate = _left_to_rows("is_approximate")
    how_drawn = _left_to_rows("how_drawn")
    strata = _left_to_rows("strata")
    require_inference = _left_to_rows("require_inference")
    weight_rules = _left_to_rows("weight_rules")
    check_total_weight = _left_to_rows("check_total_weight")
    why_withheld = _left_to_rows("why_withheld")
    why_strata_would_help = _left_to_rows("why_strata_would_help")
    real_rows = _left_to_rows("real_rows")
    squares = _left_to_rows("squares")
    sample = _left_to_rows("sample")
    rows_flagged = _left_to_rows("rows_flagged")
    positive_rows = _left_to_rows("positive_rows")

    def fitted(self, tally: Tally) -> Design:
        return replace(self, rows=self.rows.fitted(tally))

    def as_group_of(self, whole: Design) -> Design:
        return replace(self, rows=self.rows.as_group_of(whole))


@dataclass(frozen=True)
class PooledClasses(RelatedRows):
    """Every class's decisions on the same rows.

    One row's decisions may all go together, so its `most_positives` count as one draw that is so
    many times as heavy, and so do its `most_negatives`.
    """

    most_positives: int
    most_negatives: int

    @property
    def class_effects(self) -> tuple[float, float]:
        most = max(self.most_positives, self.most_negatives)
        return most, most

    def to_state(self) -> dict[str, object]:
        return self.rows.to_state() | {"pooled": (self.most_positives, self.most_negatives)}

    def caveats(self, *, suggest_strata: bool = True) -> list[str]:
        pooled = (
            "The classes share their rows, so bounds on all of them pooled err on the wide side."
        )
        return [pooled, *self.rows.caveats(suggest_strata=suggest_strata)]

    def sample(self, tally: Tally, cuts: Cuts, fp_cuts: Cuts, threshold: Numbers = None) -> Sample:
        independent = self.rows.sample(tally, cuts, fp_cuts, threshold)
        positives, negatives = self.most_positives, self.most_negatives
        return replace(
            independent,
            tp=independent.tp.inflated(positives, positives),
            fn=independent.fn.inflated(positives, positives),
            fp=independent.fp.inflated(negatives, negatives),
            tn=independent.tn.inflated(negatives, negatives),
        )

    def cell_weights(self, tally: Tally) -> Array:
        return self.rows.cell_weights(tally) * [[self.most_positives], [self.most_negatives]]


def _cells(positives: Array, negatives: Array, cuts: Cuts, fp_cuts: Cuts) -> list[Numbers]:
    """Split a running sum of each class into its parts in tp, fp, fn and tn."""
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
    """Return the design that a user's arguments describe."""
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
