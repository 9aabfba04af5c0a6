"""The sampling design of rows that come in clusters."""

from dataclasses import dataclass, field, replace

import numpy as np

from thresholds.core.cuts import Cuts, cuts_at
from thresholds.core.metrics import (
    ALL_ROWS,
    CELLS,
    FLAGGED,
    NEGATIVES,
    POSITIVES,
    UNFLAGGED,
    Denominator,
)
from thresholds.core.tally import Array, Numbers, Tally
from thresholds.core.text import percent, plural, stated_percent
from thresholds.stats.clusters import sums
from thresholds.stats.clusters.effects import DesignEffects, measured_cuts
from thresholds.stats.designs import Design, RelatedRows
from thresholds.stats.resampling import Resamples
from thresholds.stats.sample import Sample

# No claim rests on fewer clusters, or on rows of which one cluster has a larger share.
FEWEST_CLUSTERS = 10
LARGEST_SHARE = 0.25

_PARTS = POSITIVES, NEGATIVES, ALL_ROWS


@dataclass(frozen=True)
class Clustered(RelatedRows):
    """Clusters are drawn independently, and the rows of one may be as alike as they please.

    `counts` and `largest` describe the clusters of the positives, of the negatives and of all rows.
    """

    owner: str  # of a cluster's rows, such as "customer"
    counts: tuple[int, ...] = ()
    largest: tuple[float, ...] = ()  # the share in one cluster, or 0 if no two rows share one
    thresholds: Array = field(default_factory=lambda: np.zeros(0), compare=False)
    effects: DesignEffects | None = field(default=None, compare=False)  # at those thresholds

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(is_approximate=True, noun=self.owner)
        if (effects := self.effects) is not None:
            vars(self).update(caution=effects.caution.max(), class_effects=tuple(effects.usual))

    def to_state(self) -> dict[str, object]:
        return self.rows.to_state() | {"clustered": (self.owner, self.counts, self.largest)}

    def fitted(self, tally: Tally) -> Design:
        assert tally.members is not None
        cuts = measured_cuts(tally)
        outline, apart = tally.take(cuts), self.rows.sample(tally, cuts, cuts)
        cells = [getattr(apart, cell) for cell in CELLS]
        by_cell = np.array([(cell.total, cell.squares) for cell in cells], float)
        totals, squares = by_cell.transpose(1, 2, 0)
        products, sizes = sums.cell_products(tally.members, outline)
        parts = [*sizes, sizes.sum(axis=0)]
        counts = tuple(int(np.count_nonzero(part)) for part in parts)
        n_rows = int(self.rows_flagged(tally, len(tally.tp) - 1))
        positives = self.positive_rows(tally)
        largest = tuple(
            float(part.max() / part.sum()) if rows > count else 0.0
            for part, count, rows in zip(
                parts, counts, (positives, n_rows - positives, n_rows), strict=True
            )
        )
        is_thin = np.array(counts[:2]) < FEWEST_CLUSTERS
        effects = DesignEffects.measure(totals, squares, products, sizes, is_thin)
        scored = outline.thresholds[: len(cuts) - outline.ends_unscored]
        return replace(self, counts=counts, largest=largest, thresholds=scored, effects=effects)

    def pooled(self, most_positives: int, most_negatives: int) -> Design:
        return self  # a row's decisions are all in its cluster

    def caveats(self) -> list[str]:
        if not self.allows_inference:
            return self.rows.caveats()
        own = f"Bounds allow for the {plural(self.counts[-1], self.owner)}, and are approximate."
        if reason := self.withholds(ALL_ROWS):
            return [f"Nothing is claimed beyond this data, because {reason}."]
        thin = [
            f"Nothing is claimed about {of.noun} alone, ROC AUC or a winner, because {reason}."
            for of in (POSITIVES, NEGATIVES)
            if (reason := self.withholds(of))
        ]
        return [own, *thin, *self.rows.caveats()]

    def withholds(self, *among: Denominator) -> str:
        for of in (of for of in (ALL_ROWS, *among) if of in _PARTS):
            count, largest = self.counts[_PARTS.index(of)], self.largest[_PARTS.index(of)]
            if largest and count < FEWEST_CLUSTERS:
                few = plural(count, self.owner)
                return f"the {of.noun} come from only {few}, and {FEWEST_CLUSTERS} are needed"
            if largest > LARGEST_SHARE:
                return (
                    f"one {self.owner} has {percent(largest)} of the {of.noun}, and none may have "
                    f"over {stated_percent(LARGEST_SHARE)}"
                )
        return ""

    def clusters_in(self, tally: Tally, threshold: float) -> dict[str, int]:
        assert tally.members is not None
        counts = *sums.clusters_on_each_side(tally.members, threshold), *self.counts
        return {
            of.noun: count for of, count in zip((FLAGGED, UNFLAGGED, *_PARTS), counts, strict=True)
        }

    def n_draws(self, n_rows: int) -> int:
        return self.counts[-1]

    def real_rows(self, rows: int) -> str:
        return self.rows.real_rows(rows)

    def squares(self, weights: Array) -> Array:
        return self.rows.squares(weights)

    def sample(self, tally: Tally, cuts: Cuts, fp_cuts: Cuts, threshold: Numbers = None) -> Sample:
        apart = self.rows.sample(tally, cuts, fp_cuts, threshold)
        if tally.members is None or self.effects is None:  # dropped rows, which join a sample
            return apart
        strict, loose = (
            tally.thresholds[end(cuts, fp_cuts).clip(0)] for end in (np.minimum, np.maximum)
        )
        first, last = (
            cuts_at(self.thresholds, np.asarray(at), tally.members.lower_is_positive).clip(0)
            for at in (strict, loose)
        )
        last = np.minimum(last + (self.thresholds[last] != loose), len(self.thresholds) - 1)
        withheld = tuple(of.noun for of in _PARTS if self.withholds(of))
        return replace(apart, effects=self.effects.between(first, last), withheld=withheld)

    def unseen_weights(self, tally: Tally) -> list[float]:
        return (np.tile(self.class_effects, 2) * self.rows.unseen_weights(tally)).tolist()

    def resample(self, tally: Tally, n_resamples: int, rng: np.random.Generator) -> Resamples:
        assert tally.members is not None
        bundles = sums.bundle(tally.members.clusters, rng)
        totals = sums.running_totals(tally.members, tally, bundles)
        # Fewer draws vary more, as they should where clusters are few (Rao and Wu, 1988).
        n_bundles = totals.shape[1]
        n_draws = max(int(n_bundles / self.caution), 1)
        drawn = rng.multinomial(n_draws, np.full(n_bundles, 1 / n_bundles), n_resamples)
        return Resamples(tally, *(drawn.astype(float) @ totals * (n_bundles / n_draws)))

    def cell_weights(self, tally: Tally) -> Array:
        return self.rows.cell_weights(tally) * np.c_[list(self.class_effects)]
