"""A sweep as the package sees it: its totals, direction, sampling design and projection.

Metrics come from `Context.counts_at`, which gives the counts as projected. Claims come from
`Context.sample_at`, which keeps the real rows, so that a projection never adds evidence.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from thresholds.core import areas, coarse, cuts
from thresholds.core.arguments import amount, factor, rate
from thresholds.core.cuts import Cuts, Threshold, total_at
from thresholds.core.errors import InputError
from thresholds.core.metrics import Confusion, Counts, ValueTotals, ratio, read_only
from thresholds.core.output import Json
from thresholds.core.stored import State
from thresholds.core.tally import Array, Members, Numbers, Tally
from thresholds.core.text import count, option, percent, plural, stated_percent
from thresholds.inputs.provenance import Provenance
from thresholds.stats.binomial import Interval
from thresholds.stats.delong import AucMethod, auc_interval
from thresholds.stats.designs import Design
from thresholds.stats.resampling import Resamples
from thresholds.stats.sample import Sample

COARSE_MARK = "coarse:"  # starts the fingerprint of a coarse sweep
_FEW_IS_ONE_IN = 5  # value is concentrated if a fifth of the positives hold most of it
EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Projection:
    """Production conditions. What is None stays as it is in the data."""

    prevalence: float | None = None
    volume: float | None = None

    def __post_init__(self) -> None:
        if self.prevalence is not None:
            share = rate("prevalence", self.prevalence, inclusive=False)
            object.__setattr__(self, "prevalence", factor("prevalence", share))
        if self.volume is not None:
            size = amount("volume", self.volume, allow_zero=False)
            object.__setattr__(self, "volume", factor("volume", size))

    @classmethod
    def if_any(cls, prevalence: float | None, volume: float | None) -> Self | None:
        return None if prevalence is None and volume is None else cls(prevalence, volume)

    def totals(self, positives: Numbers, negatives: Numbers) -> tuple[Numbers, Numbers]:
        """Work out the expected numbers of positives and negatives, given those in the data."""
        size = positives + negatives
        volume = size if self.volume is None else self.volume
        share = positives / size if self.prevalence is None else self.prevalence
        return volume * share, volume - volume * share

    def describe(self, volume: float) -> str:
        """Put it into words, such as "100,000 items at 1% prevalence"."""
        if self.prevalence is None:
            return f"{count(volume)} items"
        return f"{count(volume)} items at {stated_percent(self.prevalence)} prevalence"


@dataclass(frozen=True)
class DataSummary:
    """What a pick or a verdict remembers of its data. It holds no totals, so it stays small."""

    provenance: Provenance
    projection: Projection | None
    is_coarse: bool
    n_rows: int
    positive_rows: int
    n_samples: float
    score_type: np.dtype
    fingerprint: str
    unscored_rows: int = 0
    total_value: float = 0.0  # of the real positives

    @property
    def has_value(self) -> bool:
        return self.provenance.value is not None

    @property
    def concentration(self) -> dict[str, Json] | None:
        """The fewest positives that hold most of the value, and their share, if they are few."""
        shares = np.cumsum(self.provenance.largest_values) / (self.total_value or 1)
        rows = int(np.count_nonzero(shares <= 0.5)) + 1
        if rows > min(len(shares), max(self.positive_rows // _FEW_IS_ONE_IN, 1)):
            return None
        return {"rows": rows, "share": min(float(shares[rows - 1]), 1.0)}

    @property
    def design(self) -> Design:
        return self.provenance.design

    @property
    def n_clusters(self) -> int | None:
        return None if self.provenance.cluster is None else self.design.n_draws(self.n_rows)

    @property
    def is_clustered(self) -> bool:
        return self.design.noun != "row"

    @property
    def from_clusters(self) -> str:
        """The words that follow the number of rows, such as " from 212 customers"."""
        clusters = plural(self.design.n_draws(self.n_rows), self.design.noun)
        return f" from {clusters}" if self.is_clustered else ""

    @property
    def expected_in(self) -> str | None:
        """The production conditions in words, if the counts are projected."""
        return None if self.projection is None else self.projection.describe(self.n_samples)

    @property
    def basis(self) -> str:
        """What a statement about the counts is true of: the rows, or their projection."""
        return "on this data" if self.projection is None else f"as projected to {self.expected_in}"

    def notes(self) -> list[str]:
        """List what was done to the rows, and what their counts cannot show."""
        notes = []
        if self.provenance.n_dropped:
            notes.append(
                f"Dropped {plural(self.provenance.n_dropped, 'row')} with a missing value."
            )
            notes += self.provenance.dropped.account()
        if self.unscored_rows:
            rows = plural(self.unscored_rows, "row")
            notes.append(f"Counted {rows} without a score as never flagged.")
        if self.n_clusters == self.n_rows and not self.design.is_approximate:
            notes.append("No two rows share a cluster, so they count as independent.")
        if self.is_coarse:
            notes.append(
                "Coarse sweep: counts are exact, but thresholds between the kept ones were not "
                "seen."
            )
        return notes + self.value_notes()

    def value_notes(self) -> list[str]:
        few = self.concentration
        if few is None:
            return []
        return [
            f"A few rows hold most of the value: {percent(few['share'])} is in "
            f"{few['rows']} of the {plural(self.positive_rows, 'positive')}. "
            "New data may differ widely."
        ]


class LeftOut(NamedTuple):
    """The dropped rows that have only a label, and those that have only a score."""

    unscored: Tally | None = None
    unlabelled: Tally | None = None


NONE_LEFT_OUT = LeftOut()


class Context(Confusion[Array]):
    """A sweep as the package sees it: its counts and metrics, and how its rows came about.

    `tally` always holds the real counts. `tp`, `fp` and their totals are as projected.

    `left_out` has the dropped rows, if they are visibly not missing at random.
    """

    def __init__(
        self,
        tally: Tally,
        provenance: Provenance,
        projection: Projection | None = None,
        left_out: LeftOut = NONE_LEFT_OUT,
    ) -> None:
        self.tally, self.provenance = tally, provenance
        self.projection, self.left_out = projection, left_out
        self.design, self.lower_is_positive = provenance.design, provenance.lower_is_positive
        self.is_coarse = isinstance(tally, coarse.CoarseTally)
        self.scored = scored = tally.take(slice(-1)) if tally.ends_unscored else tally
        self.n_positives, self.n_negatives = real = tally.tp[-1].item(), tally.fp[-1].item()
        tp, fp = tally.tp, tally.fp
        if projection is not None:
            self.n_positives, self.n_negatives = projection.totals(*real)
            # Dividing first makes the last cut's counts exactly the expected totals.
            tp, fp = tp / (real[0] or 1) * self.n_positives, fp / (real[1] or 1) * self.n_negatives
        self.ranked = read_only(tp), read_only(fp)  # with any rows that have no score ranked last
        self.thresholds = read_only(scored.thresholds)
        self.tp, self.fp = tp[: len(scored.tp)], fp[: len(scored.tp)]
        self._values = self.values_at(slice(None))

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.tally, self.provenance, self.projection, self.left_out)

    def __len__(self) -> int:
        return len(self.tp)

    @property
    def dropped_rows_matter(self) -> bool:
        """Whether a claim must allow for dropped rows, as they are not missing at random."""
        return any(tally is not None for tally in self.left_out)

    def under(self, projection: Projection | None) -> Self:
        """Replace the projection, or with None remove it."""
        return type(self)(self.tally, self.provenance, projection, self.left_out)

    @cached_property
    def unprojected(self) -> Self:
        return self.under(None)

    def project(self, prevalence: float | None = None, volume: float | None = None) -> Self:
        """Project to production. A condition that is not given stays as it was projected."""
        if prevalence is None and volume is None:
            raise InputError(f"Give {option('prevalence')}, {option('volume')} or both.")
        earlier = self.projection or Projection()
        projection = Projection(
            earlier.prevalence if prevalence is None else prevalence,
            earlier.volume if volume is None else volume,
        )
        if projection.prevalence is not None and not (self.n_positives and self.n_negatives):
            raise InputError(
                f"The data has no {'negatives' if self.n_positives else 'positives'}, so it cannot "
                f"show another prevalence. Add such rows, or leave out {option('prevalence')}."
            )
        return self.under(projection)

    def to_state(self) -> State:
        return {
            "tally": _tally_state(self.tally),
            "origin": self.provenance.to_state(),
            "projection": None if self.projection is None else vars(self.projection),
            "left_out": [None if each is None else _tally_state(each) for each in self.left_out],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        counted, provenance = _tally_from(state["tally"]), Provenance.from_state(state["origin"])
        left_out = LeftOut(
            *(None if each is None else _tally_from(each) for each in state["left_out"])
        )
        projection = None if state["projection"] is None else Projection(**state["projection"])
        provenance = replace(provenance, design=provenance.design.fitted(counted))
        return cls(counted, provenance, projection, left_out)

    @cached_property
    def fn(self) -> Array:  # type: ignore[override]
        return read_only(self.n_positives - self.tp)

    @cached_property
    def tn(self) -> Array:  # type: ignore[override]
        return read_only(self.n_negatives - self.fp)

    # Summary scores. `Sweep` says what each means.

    @cached_property
    def roc_auc(self) -> float:
        return areas.roc_auc(self.tally.tp, self.tally.fp)

    @cached_property
    def average_precision(self) -> float:
        return areas.average_precision(*self.ranked, len(self))

    @cached_property
    def equal_error_rate(self) -> float:
        return areas.equal_error_rate(self.tally.tp, self.tally.fp, len(self))

    @cached_property
    def roc_auc_bounds(self) -> tuple[float, float]:
        if isinstance(self.tally, coarse.CoarseTally):
            return coarse.roc_auc_bounds(self.tally)
        return self.roc_auc, self.roc_auc

    @cached_property
    def average_precision_bounds(self) -> tuple[float, float]:
        if isinstance(self.tally, coarse.CoarseTally):
            return coarse.average_precision_bounds(self.tally, *self.ranked)
        return self.average_precision, self.average_precision

    @property
    def can_bound_roc_auc(self) -> bool:
        """Whether its interval holds for all the rows, of which it knows none that were dropped."""
        is_known = self.design.allows_inference and self.design.why_withheld() is None
        return is_known and self.provenance.dropped.is_at_random

    def roc_auc_interval(self, level: float = 0.95, method: AucMethod = "widened") -> Interval:
        self.design.require_inference()
        low, high = auc_interval(self.tally, self.design, self.roc_auc, 1 - level, method)
        unseen = self.roc_auc_bounds[1] - self.roc_auc  # between the cuts of a coarse sweep
        return Interval(max(low - unseen, 0.0), min(high + unseen, 1.0))

    @cached_property
    def log_loss(self) -> float:
        return self._loss(areas.log_loss)

    @cached_property
    def brier(self) -> float:
        return self._loss(areas.brier)

    def _loss(self, mean: Callable[[Array, Array, Array], float]) -> float:
        """Average a loss. Where low scores are positive, they are a negative's probability."""
        if self.is_coarse or self.tally.ends_unscored or self.provenance.rank_by_value:
            return math.nan
        classes = (self.fp, self.tp) if self.lower_is_positive else (self.tp, self.fp)
        return mean(self.thresholds, *classes)

    # Between thresholds and cuts.

    def cut_at(self, threshold: Threshold) -> int:
        """Find the cut that holds the counts at a threshold, comparing as a score would."""
        return cuts.cut_at(self.thresholds, threshold, self.lower_is_positive)

    def cuts_at(self, scores: Numbers) -> Numbers:
        return cuts.cuts_at(self.thresholds, scores, self.lower_is_positive)

    @property
    def unreachable_threshold(self) -> float:
        return -math.inf if self.lower_is_positive else math.inf

    @property
    def can_flag_nothing(self) -> bool:
        """Whether some threshold flags no row. None is strict enough for an infinite score."""
        return bool(self.thresholds[0] != self.unreachable_threshold)

    def threshold_at(self, cut: int) -> float:
        return self.unreachable_threshold if cut == cuts.NOTHING else self.thresholds[cut].item()

    def shorten(self, threshold: float, cut: int, groups: Sequence["Context"] = ()) -> float:
        """Find a short threshold with the same counts and evidence, here and in all `groups`."""
        around = coarse.scores_around(self.scored, cut)
        short = cuts.shorten(threshold, *around, self.lower_is_positive)
        for lost in filter(None, (each.left_out.unlabelled for each in (self, *groups))):
            cut_at = partial(cuts.cut_at, lost.thresholds, lower_is_positive=self.lower_is_positive)
            if cut_at(short) != cut_at(threshold):
                return threshold  # rounding would flag rows whose labels are unknown
        if self.design.is_approximate:  # rounding may carry it into another stratum of weights
            for each in (self, *groups):
                own = each.cut_at(threshold)
                if each.sample_at(own, threshold=short) != each.sample_at(own, threshold=threshold):
                    return threshold
        return short

    # Counts, as projected.

    def counts_at(self, cuts: Cuts | slice, fp_cuts: Cuts | None = None) -> Counts:
        """Count at some cuts. Negatives counted at `fp_cuts` give a range's best or worst case."""
        tp, fp = (self.tp, self.fp) if isinstance(cuts, slice) else self.ranked
        tp, fp = total_at(tp, cuts), total_at(fp, cuts if fp_cuts is None else fp_cuts)
        return Counts(tp, fp, self.n_positives, self.n_negatives, self.values_at(cuts, fp_cuts))

    def values_at(self, cuts: Cuts | slice, fp_cuts: Cuts | None = None) -> ValueTotals | None:
        """Total the amounts in those counts. A projection scales them as it does the rows."""
        tp, fp = self.tally.tp_value, self.tally.fp_value
        if tp is None or fp is None:
            return None
        cuts = slice(*cuts.indices(len(self))) if isinstance(cuts, slice) else cuts
        total = tp[-1].item()
        tp, fp = total_at(tp, cuts), total_at(fp, cuts if fp_cuts is None else fp_cuts)
        if self.projection is None:
            return ValueTotals(tp, fp, total)
        positive, negative = self.scales
        return ValueTotals(tp * positive, fp * negative, total * positive)

    @property
    def scales(self) -> tuple[float, float]:
        """What the projection makes of one positive, and of one negative."""

        def scale(expected: float, real: Array) -> float:
            # A resample may lack a class of which its projection still expects some.
            return expected / real[-1].item() if expected and real[-1] else 1.0

        return scale(self.n_positives, self.tally.tp), scale(self.n_negatives, self.tally.fp)

    @cached_property
    def rounding(self) -> float:
        """The relative error that the counts may carry: none when they are whole numbers."""
        tally, error = self.tally, 0.0 if self.projection is None else 8 * EPSILON
        if tally.rows is None:
            return error
        is_small = self.n_positives + self.n_negatives < 2**53
        if is_small and all((totals == np.floor(totals)).all() for totals in (tally.tp, tally.fp)):
            return error
        return error + EPSILON * (8 + int(tally.rows[-1]))

    # Evidence, which rests on the real counts.

    def rows_flagged(self, cuts: Cuts) -> Numbers:
        return self.design.rows_flagged(self.tally, cuts)

    @cached_property
    def n_rows(self) -> int:
        return int(self.rows_flagged(len(self.tally.tp) - 1))

    @property
    def positive_rows(self) -> int:
        return self.design.positive_rows(self.tally)

    def sample_at(
        self, cuts: Cuts, fp_cuts: Cuts | None = None, *, threshold: Numbers = None
    ) -> Sample:
        """Gather the evidence for cuts that are made at `threshold`, or at their own scores."""
        fp_cuts = cuts if fp_cuts is None else fp_cuts
        sample = self.design.sample(self.tally, cuts, fp_cuts, threshold)
        if self.projection is None:
            return sample
        positive, negative = self.scales
        is_set = self.projection.prevalence is not None
        return replace(
            sample, positive_scale=positive, negative_scale=negative, has_set_prevalence=is_set
        )

    def resampled_counts(self, tp: Array, fp: Array) -> Counts:
        """Project each line of resampled running totals as the sweep is projected."""
        positives, negatives = tp[..., -1:], fp[..., -1:]
        if self.projection is None:
            return Counts(tp, fp, positives, negatives)
        expected = self.projection.totals(positives, negatives)
        # A class that was not drawn stays absent, so that its rates are undefined.
        tp = np.nan_to_num(ratio(tp, positives)) * expected[0]
        fp = np.nan_to_num(ratio(fp, negatives)) * expected[1]
        return Counts(tp, fp, tp[..., -1:], fp[..., -1:])

    def resampled(self, drawn: Resamples, line: int) -> tuple[Self, Array]:
        """Make one resample a context like this one, and list the cuts of `drawn` that it has."""
        tally, kept = drawn.as_tally(line)
        return type(self)(tally, self.provenance, self.projection), kept

    @cached_property
    def data(self) -> DataSummary:
        return DataSummary(
            self.provenance,
            self.projection,
            self.is_coarse,
            self.n_rows,
            self.positive_rows,
            self.n_positives + self.n_negatives,
            self.thresholds.dtype,
            self._fingerprint(),
            self.n_rows - int(self.rows_flagged(len(self) - 1)),
            0.0 if self.tally.tp_value is None else self.tally.tp_value[-1].item(),
        )

    def _fingerprint(self) -> str:
        """Tell one data set from another, in any row order, from a spread of running totals."""
        step = math.ceil(len(self) / 1024)
        digest = hashlib.sha256(str(len(self)).encode())
        for array in (self.tally.thresholds, self.tally.tp, self.tally.fp):
            # Single precision hides how the scores were stored and the weights were summed.
            with np.errstate(over="ignore"):
                digest.update(array[::-step].astype("<f4").tobytes())
        return (COARSE_MARK if self.is_coarse else "") + digest.hexdigest()[:32]


def _tally_state(tally: Tally) -> State:
    return vars(tally) | {"members": None if tally.members is None else asdict(tally.members)}


def _tally_from(state: State) -> Tally:
    members = None if state.get("members") is None else Members(**state["members"])
    kind = coarse.CoarseTally if "strictest" in state else Tally
    return replace(kind(**state), members=members)
