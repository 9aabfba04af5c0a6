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
from thresholds.stats.cluster_variance import (
    DesignEffects,
    bundle,
    cell_products,
    clusters_on_each_side,
    measured_cuts,
    running_totals,
)
from thresholds.stats.designs import Design, RelatedRows
from thresholds.stats.resampling import Resamples
from thresholds.stats.sample import Sample


@dataclass(frozen=True)
class Clustered(RelatedRows):
    """Clusters are drawn independently, and the rows of one may be as alike as they please.

    `counts` has the number of clusters with a positive, with a negative, and in all.
    """

    owner: str  # of a cluster's rows, such as "customer"
    counts: tuple[int, ...] = ()
    thresholds: Array = field(default_factory=lambda: np.zeros(0), compare=False)
    effects: DesignEffects | None = field(default=None, compare=False)  # at those thresholds

    is_approximate = True

    @property
    def noun(self) -> str:
        return self.owner

    @property
    def caution(self) -> float:
        return 1 if self.effects is None else self.effects.caution.max()

    @property
    def class_effects(self) -> tuple[float, float]:
        if self.effects is None:
            return 1, 1
        of_positives, of_negatives = self.effects.usual
        return of_positives, of_negatives

    @property
    def draws_both_classes(self) -> bool:
        if self.effects is None:
            return False
        with_positive, with_negative, every = self.counts
        return with_positive + with_negative > every

    def to_state(self) -> dict[str, object]:
        return self.rows.to_state() | {"clustered": (self.owner, self.counts)}

    def fitted(self, tally: Tally) -> Design:
        assert tally.members is not None
        rows = self.rows.fitted(tally)
        # Design effects are measured at a few hundred cuts, which make an outline of the sweep.
        cuts = measured_cuts(tally)
        outline = tally.take(cuts)
        # A design effect compares the variance that the cells would have in independent rows...
        independent = rows.sample(tally, cuts, cuts)
        cells = [getattr(independent, cell) for cell in CELLS]
        by_cell = np.array([(cell.total, cell.squares) for cell in cells], float)
        totals, squares = by_cell.transpose(1, 2, 0)  # Each is indexed by cut, then by cell.
        # ...with the one that they have from cluster to cluster.
        products, sizes = cell_products(tally.members, outline)
        effects = DesignEffects.measure(totals, squares, products, sizes)

        counts = tuple(int(np.count_nonzero(part)) for part in [*sizes, sizes.sum(axis=0)])
        thresholds = outline.thresholds[: outline.n_cuts]
        return replace(self, rows=rows, counts=counts, thresholds=thresholds, effects=effects)

    def pooled(self, most_positives: int, most_negatives: int) -> Design:
        return self  # a row's decisions are all in its cluster

    def caveats(self, *, suggest_strata: bool = True) -> list[str]:
        of_weights = self.rows.caveats(suggest_strata=suggest_strata)
        if not self.allows_inference:
            return of_weights
        own = (
            f"Bounds allow for the {plural(self.counts[-1], self.owner)} and for one more that is "
            "wholly wrong. They are approximate."
        )
        return [own, *of_weights]

    def clusters_in(self, tally: Tally, threshold: float) -> dict[str, int]:
        assert tally.members is not None
        counts = *clusters_on_each_side(tally.members, threshold), *self.counts
        denominators = FLAGGED, UNFLAGGED, POSITIVES, NEGATIVES, ALL_ROWS
        return {each.noun: count for each, count in zip(denominators, counts, strict=True)}

    def n_draws(self, n_rows: int) -> int:
        return self.counts[-1]

    def sample(self, tally: Tally, cuts: Cuts, fp_cuts: Cuts, threshold: Numbers = None) -> Sample:
        independent = self.rows.sample(tally, cuts, fp_cuts, threshold)
        if tally.members is None or self.effects is None:  # These are dropped rows, without ids.
            return independent
        # The effects are those of the measured cuts that enclose the cuts asked about.
        strict = tally.thresholds[np.minimum(cuts, fp_cuts).clip(0)]
        loose = tally.thresholds[np.maximum(cuts, fp_cuts).clip(0)]
        lower_is_positive = tally.members.lower_is_positive
        first = cuts_at(self.thresholds, np.asarray(strict), lower_is_positive).clip(0)
        last = cuts_at(self.thresholds, np.asarray(loose), lower_is_positive).clip(0)
        # A threshold between two measured ones needs the looser of them too.
        last = np.where(self.thresholds[last] == loose, last, last + 1)
        last = np.minimum(last, len(self.thresholds) - 1)
        return replace(independent, effects=self.effects.between(first, last))

    def unseen_weights(self, tally: Tally) -> list[float]:
        assert self.effects is not None
        # What goes unseen is a whole cluster. Its size depends on the class, not on the side.
        sizes = np.maximum(self.class_effects, self.effects.unseen[0])
        return (np.tile(sizes, 2) * self.rows.unseen_weights(tally)).tolist()

    def resample(self, tally: Tally, n_resamples: int, rng: "np.random.Generator") -> Resamples:
        assert tally.members is not None
        # This is the cluster bootstrap: whole clusters are drawn, with replacement.
        bundles = bundle(tally.members.clusters, rng)
        totals = running_totals(tally.members, tally, bundles)
        # Fewer draws vary more, as they should where clusters are few (Rao and Wu, 1988).
        n_bundles = totals.shape[1]
        n_draws = max(int(n_bundles / self.caution), 1)
        drawn = rng.multinomial(n_draws, np.full(n_bundles, 1 / n_bundles), n_resamples)
        tp, fp = drawn.astype(float) @ totals * (n_bundles / n_draws)  # scaled to the full size
        return Resamples(tally, tp, fp)

    def cell_weights(self, tally: Tally) -> Array:
        of_positives, of_negatives = self.class_effects
        return self.rows.cell_weights(tally) * [[of_positives], [of_negatives]]


@dataclass(frozen=True)
class UnstatedClusters(RelatedRows):
    """Rows of a table whose ids repeat, where nobody has said whether those are clusters."""

    column: str

    allows_inference = False

    def to_state(self) -> dict[str, object]:
        return self.rows.to_state() | {"repeated_ids": self.column}

    def require_inference(self, asker: str = "A confidence level") -> None:
        raise InputError(f"{asker} needs to know whether rows are independent. {self._question}")

    def caveats(self, *, suggest_strata: bool = True) -> list[str]:
        return [f"No interval is shown. {self._question}"]

    @property
    def _question(self) -> str:
        return (
            f"The ids in {listing([self.column])} repeat. Add {option('cluster', self.column)} if "
            f"rows that share one are related, or {option('cluster', False)} if they are not."
        )
