"""The sampling design of rows that come in clusters.

It assumes that clusters are drawn independently. A claim about a rate must pass two tests. One is
the exact binomial test on counts divided by their design effect (Korn and Graubard, 1998). The
other allows for one more cluster that is wholly wrong, however alike the seen ones look, after
Gaffke (2005). Both are approximations, which docs/evidence.md measures by simulation.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from thresholds.core.cuts import Cuts, cuts_at
from thresholds.core.errors import InputError
from thresholds.core.metrics import ALL_ROWS, CELLS, FLAGGED, NEGATIVES, POSITIVES, UNFLAGGED
from thresholds.core.tally import Array, Numbers, Tally
from thresholds.core.text import listing, option, plural
from thresholds.stats import cluster_sums
from thresholds.stats.design_effects import DesignEffects, measured_cuts
from thresholds.stats.designs import Design, RelatedRows
from thresholds.stats.resampling import Resamples
from thresholds.stats.sample import Sample

_PARTS = POSITIVES, NEGATIVES, ALL_ROWS


@dataclass(frozen=True)
class Clustered(RelatedRows):
    """Clusters are drawn independently, and the rows of one may be as alike as they please.

    `counts` has the number of clusters with a positive, with a negative, and in all.
    """

    owner: str  # of a cluster's rows, such as "customer"
    counts: tuple[int, ...] = ()
    thresholds: Array = field(default_factory=lambda: np.zeros(0), compare=False)
    effects: DesignEffects | None = field(default=None, compare=False)  # at those thresholds

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(is_approximate=True, noun=self.owner)
        if (effects := self.effects) is not None:
            vars(self).update(caution=effects.caution.max(), class_effects=tuple(effects.usual))
            positive, negative, every = self.counts
            vars(self).update(draws_both_classes=positive + negative > every)

    def to_state(self) -> dict[str, object]:
        return self.rows.to_state() | {"clustered": (self.owner, self.counts)}

    def fitted(self, tally: Tally) -> Design:
        assert tally.members is not None
        rows, cuts = self.rows.fitted(tally), measured_cuts(tally)
        outline, apart = tally.take(cuts), rows.sample(tally, cuts, cuts)
        cells = [getattr(apart, cell) for cell in CELLS]
        by_cell = np.array([(cell.total, cell.squares) for cell in cells], float)
        totals, squares = by_cell.transpose(1, 2, 0)
        products, sizes = cluster_sums.cell_products(tally.members, outline)
        parts = [*sizes, sizes.sum(axis=0)]
        counts = tuple(int(np.count_nonzero(part)) for part in parts)
        effects = DesignEffects.measure(totals, squares, products, sizes)
        scored = outline.thresholds[: len(cuts) - outline.ends_unscored]
        return replace(self, rows=rows, counts=counts, thresholds=scored, effects=effects)

    def pooled(self, most_positives: int, most_negatives: int) -> Design:
        return self  # a row's decisions are all in its cluster

    def caveats(self) -> list[str]:
        if not self.allows_inference:
            return self.rows.caveats()
        own = (
            f"Bounds allow for the {plural(self.counts[-1], self.owner)} and for one more that is "
            "wholly wrong. They are approximate."
        )
        return [own, *self.rows.caveats()]

    def clusters_in(self, tally: Tally, threshold: float) -> dict[str, int]:
        assert tally.members is not None
        counts = *cluster_sums.clusters_on_each_side(tally.members, threshold), *self.counts
        return {
            of.noun: count for of, count in zip((FLAGGED, UNFLAGGED, *_PARTS), counts, strict=True)
        }

    def n_draws(self, n_rows: int) -> int:
        return self.counts[-1]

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
        return replace(apart, effects=self.effects.between(first, last))

    def unseen_weights(self, tally: Tally) -> list[float]:
        assert self.effects is not None
        sizes = np.maximum(self.class_effects, self.effects.unseen[0])
        return (np.tile(sizes, 2) * self.rows.unseen_weights(tally)).tolist()

    def resample(self, tally: Tally, n_resamples: int, rng: np.random.Generator) -> Resamples:
        assert tally.members is not None
        bundles = cluster_sums.bundle(tally.members.clusters, rng)
        totals = cluster_sums.running_totals(tally.members, tally, bundles)
        # Fewer draws vary more, as they should where clusters are few (Rao and Wu, 1988).
        n_bundles = totals.shape[1]
        n_draws = max(int(n_bundles / self.caution), 1)
        drawn = rng.multinomial(n_draws, np.full(n_bundles, 1 / n_bundles), n_resamples)
        return Resamples(tally, *(drawn.astype(float) @ totals * (n_bundles / n_draws)))

    def cell_weights(self, tally: Tally) -> Array:
        return self.rows.cell_weights(tally) * np.c_[list(self.class_effects)]


@dataclass(frozen=True)
class UnstatedClusters(RelatedRows):
    """Rows of a table whose ids repeat, where nobody has said whether those are clusters."""

    column: str

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(allows_inference=False)

    def to_state(self) -> dict[str, object]:
        return self.rows.to_state() | {"repeated_ids": self.column}

    def require_inference(self, asker: str = "A confidence level") -> None:
        raise InputError(f"{asker} needs to know whether rows are independent. {self._question}")

    def caveats(self) -> list[str]:
        return [f"No interval is shown. {self._question}"]

    @property
    def _question(self) -> str:
        return (
            f"The ids in {listing([self.column])} repeat. Add {option('cluster', self.column)} if "
            f"rows that share one are related, or {option('cluster', False)} if they are not."
        )
