"""Two models' fixed decisions on the same rows, and how their counts could have come out.

Each row is in one of eight cells, by its class and by which models flag it. A draw gives each row,
or each cluster, an exponential weight, and adds an unseen one of each class on which the models
disagree. For a rate within one class, that makes the bounds those of the exact McNemar test. It
assumes that no cluster that the sample lacks is larger than the largest that it has.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from thresholds.core.metrics import ratio
from thresholds.core.tally import Array, Tally
from thresholds.stats.clusters.sums import bundle
from thresholds.stats.designs import Design
from thresholds.stats.paired import Truth

_CELLS = (2, 2, 2)  # whether positive, flagged by the first model, flagged by the second

# One model's positives and negatives in each draw: those that it flags, and then all of them.
Totals = tuple[Array, Array]


def draw_decisions(
    truth: Truth,
    flagged: tuple[Array, Array],
    design: Design,
    tally: Tally,
    n_draws: int,
    rng: np.random.Generator,
    *,
    unseen_cluster: bool = True,
) -> Iterator[tuple[Totals, Totals]]:
    """The same draws four times: for each model that each class's unseen row could favour."""
    cells = np.ravel_multi_index((truth.positive, *flagged), _CELLS)
    _, false_alarm, miss, _ = design.unseen_weights(tally)
    units, members = np.array([false_alarm, miss], float), tally.members
    if members is None:
        totals, squares = (np.bincount(cells, each, 8) for each in (truth.weights, truth.squares))
        scale = np.nan_to_num(ratio(squares, totals), nan=1)
        drawn = rng.gamma(totals / scale, scale, (n_draws, 8))
    else:
        by_bundle = _by_draw(bundle(members.clusters, rng), cells, truth.weights)
        drawn = rng.standard_exponential((n_draws, len(by_bundle))) @ by_bundle
        largest = np.maximum(units, _largest_cluster(truth, members.clusters))
        units = largest if unseen_cluster else _heaviest_rows(truth)
    units *= [not truth.positive.all(), truth.positive.any()]  # nothing of an absent class
    unseen = rng.exponential(units, (n_draws, 2))
    for sides in product((0, 1), repeat=2):
        table = drawn.reshape(-1, *_CELLS).copy()
        for positive, first in enumerate(sides):
            table[:, positive, first, 1 - first] += unseen[:, positive]
        yield _totals(table.sum(axis=3)), _totals(table.sum(axis=2))


def _row_weights(truth: Truth) -> Array:
    """What one drawn row weighs. A frequency weight of 3 is three rows that weigh 1."""
    return np.ones(len(truth.positive)) if truth.weights is None else truth.squares / truth.weights


def _heaviest_rows(truth: Truth) -> Array:
    """The weight of the heaviest negative, and of the heaviest positive."""
    each = _row_weights(truth)
    return np.array([each[rows].max(initial=0) for rows in (~truth.positive, truth.positive)])


def _largest_cluster(truth: Truth, clusters: Array) -> Array:
    """The most rows of either class in one cluster, weighed as negatives and as positives."""
    copies = None if truth.weights is None else truth.weights / _row_weights(truth)
    sizes = np.bincount(2 * clusters.astype(np.intp) + truth.positive, copies)
    return sizes.max() * _heaviest_rows(truth)


def _by_draw(draws: Array, cells: Array, weights: Array | None) -> Array:
    """The eight totals of each cluster, or of each bundle of clusters."""
    size = 8 * (int(draws.max()) + 1)
    return np.bincount(8 * draws.astype(np.intp) + cells, weights, size).reshape(-1, 8) * 1.0


def _totals(table: Array) -> Totals:
    negatives, positives = table[..., ::-1].cumsum(axis=-1).transpose(1, 0, 2)
    return positives, negatives
