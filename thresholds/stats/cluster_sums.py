"""Sums over the clusters of a tally's rows, from which their variances are found.

Where clusters are drawn independently, the variance of a total is estimated from the clusters' own
totals, whatever goes on within them. This module adds those up at many thresholds at once, for
`design_effects`, for the cluster bootstrap and for ROC AUC.
"""

import numpy as np

from thresholds.core import cuts
from thresholds.core.blocks import blocks
from thresholds.core.tally import Array, Members, Tally

_MOST_BUNDLES = 1000
# The four cells, from a cluster's flagged positives, flagged negatives, positives and negatives.
_TO_CELLS = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [-1, 0, 1, 0], [0, -1, 0, 1]])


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


def bundle(clusters: Array, rng: np.random.Generator) -> Array:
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
