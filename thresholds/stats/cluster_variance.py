"""Variances where rows come in clusters, and the design effects that follow from them.

It assumes that clusters are drawn independently. The variance of a total is then estimated from the
clusters' own totals, whatever goes on within them. This module adds those up at many thresholds at
once, for design effects, for the cluster bootstrap and for ROC AUC.

A design effect is how many times more a rate varies because of the clusters. The rate's variance is
found by linearisation (the delta method), once from the clusters' totals and once as if the rows
were independent. The effect is their ratio, by which Korn and Graubard (1998) divide the counts.

Each side of a rate, its hits and its misses, has its own. It is measured at the threshold, but
never taken to be less than its class shows at ordinary thresholds. A sample that happens to lack a
large cluster of false alarms would otherwise look both better and surer than it is.

The constants and the corrections for few or unequal clusters are not Korn and Graubard's. They
are approximations, which docs/evidence.md measures by simulation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thresholds.core import cuts
from thresholds.core.blocks import blocks
from thresholds.core.cuts import cuts_reaching
from thresholds.core.metrics import CELLS, Cell, Share, ratio
from thresholds.core.tally import Array, Members, Numbers, Tally
from thresholds.stats.binomial import WeightedCount

_MOST_BUNDLES = 1000
# The four cells, from a cluster's flagged positives, flagged negatives, positives and negatives.
_TO_CELLS = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [-1, 0, 1, 0], [0, -1, 0, 1]])
_GROWTH = 1.15  # of a class's count, from one measured cut to the next
_FEWEST_TELLING_ROWS = 10  # as a variance: fewer rows cannot show how alike they are
_FEWEST_TELLING_CLUSTERS = 10  # with fewer, a cluster's rows are taken to be copies
_FEW_SEEN = 6  # in a count of fewer clusters than this, an exact bound has room to spare
_CLASS_OF_CELL = np.array([0, 1, 0, 1])  # of tp, fp, fn and tn: 0 is positive and 1 negative


def first_cuts(members: Members, tally: Tally) -> Array:
    """Return the strictest cut that flags each row. The tally may have only some of the cuts."""
    thresholds = tally.thresholds[: tally.n_cuts]
    found = np.empty(len(members.scores), np.min_scalar_type(2 * len(tally.tp)))
    # A binary search that moves all the rows of a block together is three times as fast as
    # `searchsorted`. A row skips the next `step` cuts if even the last of them does not flag it.
    steps = 2 ** np.arange(len(thresholds).bit_length())[::-1]
    for block in blocks(len(found)):
        scores = members.scores[block]
        cut = np.zeros(len(scores), np.intp)
        for step in steps.tolist():
            stricter = thresholds[step - 1 :].take(cut, mode="clip")
            cut += step * ~cuts.flags(scores, stricter, members.lower_is_positive)
        found[block] = cut.clip(max=len(thresholds))
    if members.unscored is not None:
        found[members.unscored] = len(thresholds)
    return found


def class_sizes(clusters: Array, is_negative: Array, weights: Array | None) -> Array:
    """Total each cluster's positives in one line, and its negatives in a second."""
    sizes = np.bincount(2 * clusters + is_negative, weights, 2 * int(clusters.max()) + 2)
    return sizes.reshape(-1, 2).T.astype(float, order="C")


def clusters_on_each_side(members: Members, threshold: float) -> tuple[int, int]:
    """Count the clusters that have a flagged row, and those that have an unflagged one."""
    flagged = cuts.flags(members.scores, threshold, members.lower_is_positive)
    if members.unscored is not None:
        flagged &= ~members.unscored
    # Each cluster has two places: an even one for unflagged rows, and an odd one for flagged.
    seen = np.zeros(2 * members.n_clusters, bool)
    seen[2 * members.clusters + flagged] = True
    return int(seen[1::2].sum()), int(seen[::2].sum())


def cell_products(members: Members, outline: Tally) -> tuple[Array, Array]:
    """Return the clusters' cross-products of cells at each cut, and their sizes by class.

    `products[cut, i, j]` is the sum over clusters of a cluster's count in cell i times its count
    in cell j. A table of every cluster at every cut would be too large, but the sums are running
    totals too: a row that takes its cluster's count from `a` to `a + 1` adds `2a + 1` to the sum
    of that count's squares. So it is enough to know what a row's cluster holds as the row joins.
    """
    # Sort the rows by cluster and then by slot, which is a cut and a class. All three are packed
    # into one integer, because NumPy sorts those much faster than it finds an order.
    n_slots = 2 * len(outline.tp)
    bits = n_slots.bit_length()
    kind = np.min_scalar_type(members.n_clusters << bits)
    keys = members.clusters.astype(kind)
    keys <<= bits
    keys |= 2 * first_cuts(members, outline) + ~members.positive
    weights = members.weights
    if weights is None:
        keys.sort()
    else:
        order = keys.argsort()
        keys, weights = keys[order], weights[order]
    sizes = class_sizes(keys >> bits, keys & 1, weights)

    # For each slot, total its rows' weights times four amounts of their own clusters: the flagged
    # positives so far, the flagged negatives so far, all the positives and all the negatives.
    steps = np.zeros((4, n_slots))
    in_earlier_clusters = sizes.cumsum(axis=1) - sizes
    carried = np.zeros((2, 1))  # the running totals at the end of the last block
    for block in blocks(len(keys)):
        packed = keys[block].astype(np.intp)
        clusters, slots = packed >> bits, packed & ((1 << bits) - 1)
        weight = 1.0 if weights is None else weights[block]
        is_negative = slots & 1
        amounts = np.array([1 - is_negative, is_negative]) * weight
        running = amounts.cumsum(axis=1) + carried
        carried = running[:, -1:]
        # The row itself counts half, since adding the transpose below doubles `a + 1/2`.
        so_far = running - amounts / 2 - in_earlier_clusters.take(clusters, axis=1)
        for line, held in zip(steps, [*so_far, *sizes.take(clusters, axis=1)], strict=True):
            line += np.bincount(slots, weight * held, n_slots)

    # The products of those four amounts. Only the flagged ones change from cut to cut.
    products = np.zeros((len(outline.tp), 4, 4))
    products[:, :2] = steps.T.reshape(-1, 2, 4).cumsum(axis=0)
    products += products.transpose(0, 2, 1)
    products[:, 2:, 2:] = sizes @ sizes.T
    return _TO_CELLS @ products @ _TO_CELLS.T, sizes


def bundle(clusters: Array, rng: "np.random.Generator") -> Array:
    """Deal the clusters into bundles at random, and return each row's bundle.

    The bundles are independent as the clusters are, so a total has the same variance.
    Resampling bundles costs the same for a million clusters as for a thousand.
    """
    first_row = np.full(clusters.max() + 1, len(clusters))
    np.minimum.at(first_row, clusters, np.arange(len(clusters)))
    # In order of appearance, so that the draws do not depend on how the ids were written.
    present = first_row.argsort()[: np.count_nonzero(first_row < len(clusters))]
    bundles = np.zeros(len(first_row), np.intp)
    bundles[present] = rng.permutation(len(present)) % _MOST_BUNDLES
    return bundles[clusters]


def running_totals(members: Members, outline: Tally, bundles: Array) -> Array:
    """Return running totals at the cuts of an outline, indexed by class, bundle and cut."""
    shape = 2, int(bundles.max()) + 1, len(outline.tp)
    # Each row's place in the flattened array. Negatives are class 1.
    slots = (~members.positive * shape[1] + bundles) * shape[2] + first_cuts(members, outline)
    totals = np.bincount(slots, members.weights, np.prod(shape))
    return totals.reshape(shape).cumsum(axis=2, dtype=float)


def equal_clusters(sizes: Array) -> Array:
    """Return Kish's effective number of clusters, for each line of sizes."""
    squares = (sizes**2).sum(axis=-1)
    return sizes.sum(axis=-1) ** 2 / np.where(squares > 0, squares, 1)


def measured_cuts(tally: Tally) -> Array:
    """Choose the cuts at which to measure, closest together where any count is small."""
    last = len(tally.tp) - 1
    n_rows = tally.tp[-1] + tally.fp[-1] if tally.rows is None else tally.rows[-1]
    # Shares of a class that shrink geometrically from a half to less than one row. They are
    # marked off from both ends of the sweep, and for both classes.
    shares = 0.5 / _GROWTH ** np.arange(1 + np.log(n_rows) / np.log(_GROWTH))
    found = [np.array([0, max(last - 1, 0), last])]
    for totals in (tally.tp, tally.fp):
        marks = np.concatenate([shares, 1 - shares]) * totals[-1]
        found.append(cuts_reaching(totals, marks).clip(max=last))
    return np.unique(np.concatenate(found))


@dataclass(frozen=True, eq=False)
class DesignEffects:
    """What the clusters show at the measured cuts.

    The first three arrays are indexed by cut and then by cell. The measured cuts from `first` to
    `last` enclose the cut that is asked about. Both are arrays if there are many such cuts.
    """

    totals: Array
    squares: Array  # the variances that they would have in independent rows
    products: Array  # see `cell_products`
    usual: Array  # for each class, the effect at ordinary thresholds
    caution: Array  # for each class, a factor for the error in measuring an effect
    unseen: Array  # for each class, the rows in an unseen cluster: alone, and beside the other
    skew: Array  # for each class, how many times heavier than the usual an unseen cluster can be
    first: Numbers = 0
    last: Numbers = 0

    @classmethod
    def measure(cls, totals: Array, squares: Array, products: Array, sizes: Array) -> Self:
        """Measure each class's effects. `sizes` has each cluster's positives and negatives."""
        # The last cut flags every row, so its tp and fp are the whole classes. Their ratio of
        # variances is the size of the average row's cluster, and the effect of exact copies.
        of_copies = np.maximum(_over(products[-1].diagonal(), squares[-1])[:2], 1)

        # Where the data cannot show how alike a cluster's rows are, they are taken to be copies.
        seen = np.array([_usual_effect(totals, squares, products, own) for own in (0, 1)])
        has_few_clusters = np.count_nonzero(sizes, axis=1) < _FEWEST_TELLING_CLUSTERS
        usual = np.where(has_few_clusters | np.isnan(seen), of_copies, seen.clip(1))

        # Student's t in place of the normal, as Korn and Graubard (1998) have it, to first order.
        # It fades out as clusters shrink to single rows, whose variance needs no estimate.
        degrees_of_freedom = np.maximum(equal_clusters(sizes) - 1, 1)
        caution = 1 + 4 * (1 - 1 / of_copies) / degrees_of_freedom

        # Among n clusters, Gaffke's bound makes the unseen one up to 1 + 3 / (n - 1) times larger.
        unseen = of_copies * (1 + 3 * caution) / 4
        # A class that was hardly seen may come in clusters as large as the other's.
        of_any_class = np.where(has_few_clusters, products[-1].sum() / squares[-1].sum(), 0)
        unseen = np.array([unseen, np.maximum(unseen, of_any_class)])

        # sum(n**3) * sum(n) / sum(n**2)**2 is 1 for equal sizes n, and grows with their skewness.
        squared = sizes**2
        unequal = _over(np.vecdot(squared, sizes) * sizes.sum(axis=1), squared.sum(axis=1) ** 2)
        # Doubled, because a sample that lacks a large cluster also looks more equal than it should.
        # Sizes matter only as far as a cluster's rows are alike, which the last factor says.
        skew = 1 + 2 * (unequal.clip(1) - 1) * (1 - 1 / usual)
        return cls(totals, squares, products, usual * caution, caution, unseen, skew)

    def between(self, first: Numbers, last: Numbers) -> Self:
        """Select the measured cuts from `first` to `last`.

        For a single point the others are dropped, so that a stored point stays small.
        """
        if np.ndim(first):
            return replace(self, first=first, last=last)
        kept = {
            name: getattr(self, name)[first : last + 1]
            for name in ("totals", "squares", "products")
        }
        return replace(self, **kept, first=0, last=int(last - first))

    def usual_for(self, cell: Cell) -> float:
        """Return the least effect on a cell: that of its class at ordinary thresholds."""
        return self.usual[_CLASS_OF_CELL[CELLS.index(cell)]]

    def unseen_for(self, cell: Cell, mixes_classes: bool) -> float:
        """Return the rows that a cell would gain from an unseen cluster that fell wholly in it."""
        return self.unseen[int(mixes_classes), _CLASS_OF_CELL[CELLS.index(cell)]]

    def skewed(self, count: WeightedCount, cells: Sequence[Cell]) -> WeightedCount:
        """Make a count's unseen cluster one of the large ones, once many have been seen.

        Where sizes differ, a count that came out low most likely lacks a large cluster. The weight
        that corrects for that is the sum of the sizes' cubes over that of their squares.
        """
        skew = self.skew[_CLASS_OF_CELL[np.isin(CELLS, cells)]].max()
        # The weight starts to rise once the count holds `_FEW_SEEN` clusters.
        unit = np.clip(2 * count.total / _FEW_SEEN - count.unit, count.unit, skew * count.unit)
        return replace(count, unit=unit)

    def measured(self, share: Share, scales: Array, by_class: bool) -> list[Numbers]:
        """Return the largest effect on the hits, and on the misses, among the enclosing cuts.

        `by_class` is for a projection that divides each count by its class's total.
        """
        is_hit, is_miss = np.isin(CELLS, share.hits), np.isin(CELLS, share.misses)
        scale_of_cell = scales[_CLASS_OF_CELL]
        hits = self._log_slopes(np.where(is_hit, scale_of_cell, 0), by_class)
        misses = self._log_slopes(np.where(is_miss, scale_of_cell, 0), by_class)
        # The log odds of the rate are log(hits) - log(misses). Their variance is the sum of two
        # parts: the covariance of each side's logarithm with its lead over the other side's.
        effects = []
        for cells, own, other in [(is_hit, hits, misses), (is_miss, misses, hits)]:
            # Clusters that hold both hits and misses move them together, which steadies the rate.
            clustered, independent = _covariances(self.products, self.squares, own, own - other)
            effect = np.where(independent > 1e-20, ratio(clustered, independent), 0)
            effects.append(self._largest(effect) * self.caution[_CLASS_OF_CELL[cells]].max())
        return effects

    def _log_slopes(self, amounts: Array, by_class: bool) -> Array:
        """Differentiate the logarithm of a weighted sum of the cells by each cell, at each cut."""
        slopes = _over(amounts, self.totals @ amounts[:, None])
        if not by_class:
            return slopes
        # A row in any cell also adds to its class's total, and so shrinks that class's part of
        # the sum. Adding tp to fn and fp to tn gives those parts, and the totals.
        part, whole = (each[:, :2] + each[:, 2:] for each in (slopes * self.totals, self.totals))
        return slopes - _over(part, whole)[:, _CLASS_OF_CELL]

    def _largest(self, values: Array) -> Numbers:
        """Return the maximum of `values[first : last + 1]` for each pair of ends."""
        # `reduceat` reduces from each index to the next, so every second result is a wanted one.
        # The appended value only makes the last index valid.
        ends = np.stack([self.first, self.last + 1], axis=-1)
        return np.maximum.reduceat(np.append(values, 0), ends.ravel()).reshape(ends.shape)[..., 0]


def _usual_effect(totals: Array, squares: Array, products: Array, own: int) -> float:
    """Return the effect on the share of a class that is flagged, averaged over that share.

    `own` is 0 for the positives and 1 for the negatives. The result is NaN if so few rows differ
    in score that their likeness does not show.
    """
    flagged = _over(totals[:, own], totals[-1, own])
    # Up to a constant, these are the share's derivatives by its flagged and its unflagged cell.
    slopes = np.zeros(totals.shape)
    slopes[:, own], slopes[:, own + 2] = 1 - flagged, -flagged
    clustered, independent = _covariances(products, squares, slopes, slopes)
    row_weight = _over(squares[-1, own], totals[-1, own])
    if independent.max() <= _FEWEST_TELLING_ROWS * row_weight**2:
        return np.nan
    # Both variances are integrated over the share by the trapezoid rule, in which a cut counts
    # for the step before it and the step after it.
    steps = np.diff(flagged, prepend=0)
    steps[:-1] += steps[1:]
    return steps @ clustered / (steps @ independent)


def _covariances(products: Array, squares: Array, one: Array, other: Array) -> tuple[Array, Array]:
    """Return the covariance of two weighted sums of cells: in clusters, and in independent rows.

    At each cut it is `one @ C @ other`, where C is the cells' covariance matrix. For independent
    rows that is diagonal.
    """
    return np.einsum("ci,cij,cj->c", one, products, other), (one * squares * other).sum(axis=1)


def _over(top: Array, bottom: Array) -> Array:
    """Divide, with 0 for a denominator of 0."""
    return top / np.where(bottom > 0, bottom, np.inf)
