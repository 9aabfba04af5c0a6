"""Sums over the clusters of a tally's rows: their sizes, products, resamples and variances."""

from collections.abc import Sequence

import numpy as np

from thresholds.core import cuts
from thresholds.core.blocks import blocks
from thresholds.core.tally import Array, Members, Tally
from thresholds.stats.spread import Spread

_MOST_BUNDLES = 1000
# The four cells, from a cluster's flagged positives, flagged negatives, positives and negatives.
_TO_CELLS = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [-1, 0, 1, 0], [0, -1, 0, 1]])


def first_cuts(members: Members, tally: Tally) -> Array:
    """The strictest cut that flags each row. The tally may be an outline of the rows' own."""
    thresholds = tally.thresholds[:-1] if tally.ends_unscored else tally.thresholds
    found = np.empty(len(members.scores), np.min_scalar_type(2 * len(tally.tp)))
    steps = 1 << np.arange(len(thresholds).bit_length())[::-1]
    for block in blocks(len(found)):  # a binary search in step, thrice as fast as `searchsorted`
        scores = members.scores[block]
        cut = np.zeros(len(scores), np.intp)
        for step in steps.tolist():
            stricter = thresholds[step - 1 :].take(cut, mode="clip")
            cut += step * ~cuts.flags(scores, stricter, members.lower_is_positive)
        found[block] = cut.clip(max=len(thresholds))
    if members.unscored is not None:
        found[members.unscored] = len(thresholds)
    return found


def _class_sizes(clusters: Array, is_negative: Array, weights: Array | None) -> Array:
    """Each cluster's positives, and its negatives."""
    sizes = np.bincount(2 * clusters + is_negative, weights, 2 * int(clusters.max()) + 2)
    return sizes.reshape(-1, 2).T.astype(float, order="C")


def clusters_on_each_side(members: Members, threshold: float) -> tuple[int, int]:
    """How many clusters have a flagged row, and how many an unflagged one."""
    flagged = cuts.flags(members.scores, threshold, members.lower_is_positive)
    if members.unscored is not None:
        flagged &= ~members.unscored
    seen = np.zeros(2 * members.n_clusters, bool)
    seen[2 * members.clusters + flagged] = True
    return int(seen[1::2].sum()), int(seen[::2].sum())


def cell_products(members: Members, outline: Tally) -> tuple[Array, Array]:
    """At each cut, the sum over clusters of each of their four counts times each other; and the
    clusters' sizes by class.

    The sums are running totals too. A row that takes its cluster's count from `a` to `a + 1` adds
    `2a + 1` to the sum of that count's squares.
    """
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
    sizes = _class_sizes(keys >> bits, keys & 1, weights)

    # By cut and class of the row: its weight times what its cluster holds, the row half counted.
    steps = np.zeros((4, n_slots))
    before, carried = sizes.cumsum(axis=1) - sizes, np.zeros((2, 1))
    for block in blocks(len(keys)):
        packed = keys[block].astype(np.intp)
        clusters, slots = packed >> bits, packed & ((1 << bits) - 1)
        weight = 1.0 if weights is None else weights[block]
        is_negative = slots & 1
        amounts = np.array([1 - is_negative, is_negative]) * weight
        running = amounts.cumsum(axis=1) + carried
        carried = running[:, -1:]
        so_far = running - amounts / 2 - before.take(clusters, axis=1)
        for line, held in zip(steps, [*so_far, *sizes.take(clusters, axis=1)], strict=True):
            line += np.bincount(slots, weight * held, n_slots)

    products = np.zeros((len(outline.tp), 4, 4))
    products[:, :2] = steps.T.reshape(-1, 2, 4).cumsum(axis=0)
    products += products.transpose(0, 2, 1)
    products[:, 2:, 2:] = sizes @ sizes.T
    return _TO_CELLS @ products @ _TO_CELLS.T, sizes


def bundle(clusters: Array, rng: np.random.Generator) -> Array:
    """Each row's bundle of clusters. Bundles made at random vary as much as their clusters do.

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
    """For each class and bundle, its running total at the cuts of an outline."""
    shape = 2, int(bundles.max()) + 1, len(outline.tp)
    slots = (~members.positive * shape[1] + bundles) * shape[2] + first_cuts(members, outline)
    totals = np.bincount(slots, members.weights, np.prod(shape))
    return totals.reshape(shape).cumsum(axis=2, dtype=float)


def spread_of_placements(
    members: Members, placements: Array, least: Sequence[float] = (0, 0)
) -> Spread:
    """For ROC AUC, or a difference of two, from each row's placement (Obuchowski, 1997).

    Each class's part of the variance is raised to its `least`, with their correlation kept.
    """
    weights = np.ones(len(placements)) if members.weights is None else members.weights
    sizes, sums = _class_sizes(members.clusters, ~members.positive, members.weights), []
    counts, n_all = np.count_nonzero(sizes, axis=1), np.count_nonzero(sizes.sum(axis=0))
    if counts.min() < 2:
        return Spread(np.inf)
    for rows in (members.positive, ~members.positive):
        shares, values = weights[rows] / weights[rows].sum(), placements[rows]
        deviations = shares * (values - shares @ values)
        sums.append(np.bincount(members.clusters[rows], deviations, members.n_clusters))
    products = np.array(sums) @ np.array(sums).T
    seen = products.diagonal() * counts / (counts - 1)
    parts, covariance = np.maximum(seen, least), products[0, 1] * n_all / (n_all - 1)
    variance = parts.sum() + 2 * covariance * np.sqrt(parts.prod() / (seen.prod() or np.inf))
    return Spread(float(variance), max(float(equal_clusters(sizes).min()) - 1, 1))


def equal_clusters(sizes: Array) -> Array:
    """For each line of sizes, how many clusters of one size would be as informative (Kish)."""
    squares = (sizes**2).sum(axis=-1)
    return sizes.sum(axis=-1) ** 2 / np.where(squares > 0, squares, 1)
