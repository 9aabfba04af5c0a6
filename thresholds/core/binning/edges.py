"""Where a coarse sweep divides the scores. Nothing here sees a label or a weight.

An edge is the lowest score that a bin may hold. Where the scores can be read twice, the edges are
chosen from a sample of them.

Other scores are seen only once, and in any order. Edges chosen from the first batches would not
suit the later ones, nor match another worker's. So those scores fall on a fixed grid, whose cells
join in pairs whenever too many are occupied. The result depends only on which scores were seen.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from thresholds.core import cuts
from thresholds.core.arguments import one_or_many, whole_number
from thresholds.core.binning.bins import Divide, at_edges, each_score
from thresholds.core.cuts import Threshold
from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import option, plural

EXACT = -1  # the level at which each score has a cell of its own


@dataclass(frozen=True)
class Cap:
    """The most cuts that a sweep may have, and the thresholds at which it must have counts."""

    size: int
    named: tuple[Threshold, ...] = ()

    @classmethod
    def parse(cls, max_thresholds: object, keep_thresholds: object) -> Self | None:
        """Check the arguments. An exact sweep has counts at every threshold, and so no cap."""
        named = named_thresholds(keep_thresholds)
        if max_thresholds is None:
            return None
        size = whole_number("max_thresholds", max_thresholds, at_least=2)
        if size < len(named) + 2:
            raise InputError(
                f"{option('max_thresholds', size)} leaves no room for the strictest score, the "
                f"loosest and {plural(len(named), 'named threshold')}. "
                f"Raise it to {len(named) + 2} or more."
            )
        return cls(size, named)

    @classmethod
    def automatic(cls, room: float, named: tuple[Threshold, ...]) -> Self:
        """Choose a cap for a caller who set none, with room for only so many thresholds."""
        return cls(int(max(min(10_000, room), 100)) + len(named), named)


def named_thresholds(given: object) -> tuple[Threshold, ...]:
    """Check one threshold or many, and drop any repeats."""
    checked = map(cuts.as_threshold, one_or_many(given))
    # Equal numbers of different types may cut float32 scores at different places.
    return tuple({(type(value), value): value for value in checked}.values())


def choose_edges(
    low: Array,
    high: Array,
    rows: Array,
    cap: Cap,
    lower_is_positive: bool,
    fenced: Array | None = None,
) -> Array:
    """Choose edges for `cap.size` bins at most, from ascending scores or bins and the rows in each.

    Half of the bins hold equal numbers of rows. The other half grow geometrically from the strict
    end, so a precision floor is resolved as finely on rare positives as on common ones.

    A score that fills a bin gets one to itself, where its ties are known to be ties. If it is
    `fenced`, it may have neighbours that are not listed, so its edges lie right against it.
    """
    order = slice(None, None, 1 if lower_is_positive else -1)
    below, above = low[order], successor(high)[order]
    loose_side, strict_side = (above, below) if lower_is_positive else (below, above)
    fenced = np.zeros(len(low), bool) if fenced is None else fenced[order]
    flagged = np.concatenate([[0], rows[order].cumsum()])
    # A scale from 0 to 1, half linear and half logarithmic. Bins are equal steps along it.
    position = (flagged / flagged[-1] + np.log1p(flagged) / np.log1p(flagged[-1])) / 2
    widths, room = np.diff(position), cap.size - 1 - len(cap.named)

    def edges(steps: int) -> Array:
        # A bin ends with each score that completes a step, and before one that fills a step alone.
        ends = np.diff(np.floor(position * steps)) > 0
        fills = widths * steps >= 1
        ends[:-1] |= fills[1:] & ~fenced[1:]
        ends[-1] &= fills[-1] & fenced[-1]
        ends[0] = True  # The strictest score is always a threshold.
        fences = strict_side[1:][(fills & fenced)[1:]]
        return np.unique(np.concatenate([loose_side[ends], fences]))

    # Ties use up steps without using up room, so there may be more steps than room.
    trials = np.unique(np.geomspace(1, 64 * cap.size, 4096).astype(np.int64)).tolist()
    fitting = bisect_left(trials, True, key=lambda steps: len(edges(steps)) > room)
    chosen = edges(trials[fitting - 1] if fitting else 0)
    return np.union1d(chosen, named_edges(cap.named, low.dtype, lower_is_positive))


def successor(scores: Array) -> Array:
    """Return the next score above each that its type can hold. The highest stays as it is."""
    if scores.dtype.kind == "f":
        with np.errstate(over="ignore", under="ignore"):
            return np.nextafter(scores, scores.dtype.type(math.inf))
    return scores + (scores < np.iinfo(scores.dtype).max)


def named_edges(thresholds: Iterable[Threshold], dtype: np.dtype, lower_is_positive: bool) -> Array:
    """Return the ascending edges that part the scores as comparing with each threshold does."""
    edges = [_named_edge(threshold, dtype, lower_is_positive) for threshold in thresholds]
    return np.unique(np.array(edges, dtype))


def _named_edge(threshold: Threshold, dtype: np.dtype, lower_is_positive: bool) -> Threshold:
    def is_above(score: Threshold) -> bool:
        is_flagged = cuts.flags(dtype.type(score), threshold, lower_is_positive)
        return bool(is_flagged) != lower_is_positive

    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            nearest = np.array([threshold], dtype)
        return nearest[0] if is_above(nearest[0]) else successor(nearest)[0]
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    while low < high:  # `bisect` cannot index a range this long.
        middle = (low + high) // 2
        low, high = (low, middle) if is_above(middle) else (middle + 1, high)
    return low


def sample_size(n_rows: int, cap: Cap) -> int:
    """Return how many of the strictest scores to fetch, and how many more to draw at random.

    Just past the strictest, a drawn score must stand for fewer rows than a bin there holds.
    """
    return max(50_000, 20 * cap.size, math.isqrt(n_rows * cap.size // 40))


def edges_from_sample(
    strictest: Array, drawn: Array, n_rows: int, cap: Cap, lower_is_positive: bool
) -> Array:
    """Choose edges from the strictest scores, and a random sample that stands for the rest."""
    last = strictest.max() if lower_is_positive else strictest.min()
    rest = drawn[cuts.flags(last, drawn, lower_is_positive)]
    scores, places = np.unique(np.concatenate([strictest, rest]), return_inverse=True)
    stands_for = max((n_rows - len(strictest)) / max(len(rest), 1), 1e-9)
    rows = np.bincount(places, np.repeat([1, stands_for], [len(strictest), len(rest)]))
    seen_often = (np.bincount(places) > 2) & cuts.flags(last, scores, lower_is_positive)
    return choose_edges(scores, scores, rows, cap, lower_is_positive, fenced=seen_often)


def capacity(cap: Cap) -> int:
    """Allow many more cells than thresholds, so that the final edges can follow the data."""
    return max(1 << 18, 16 * cap.size)


def level_for(ascending: Array, cap: Cap, at_least: int) -> int:
    """Return the finest level at which these scores fit."""
    if at_least == EXACT and len(each_score(ascending)) <= capacity(cap):
        return EXACT
    keys = _keys(ascending)
    # A cell is a key without its last `level` bits, so neighbours part where a higher bit differs.
    changes = (keys[1:] ^ keys[:-1]).view(np.uint64)

    def fits(level: int) -> bool:
        return int(np.count_nonzero(changes >> level)) < capacity(cap)

    return bisect_left(range(64), True, lo=max(at_least, 0), key=fits)


def on_grid(level: int, cap: Cap, lower_is_positive: bool) -> Divide:
    """Return a division with a bin for each occupied cell, parted again at each named threshold."""
    if level == EXACT:
        return each_score
    # A later batch may widen the scores to float64, which moves the cut that a threshold makes.
    named = [*cap.named, *map(np.float64, cap.named)]

    def divide(ascending: Array) -> Array:
        parted = at_edges(named_edges(named, ascending.dtype, lower_is_positive))(ascending)
        starts = np.sort(np.concatenate([each_score(_keys(ascending) >> level), parted]))
        return starts[each_score(starts)]  # np.union1d hashes them, which takes ten times as long

    return divide


def _keys(scores: Array) -> Array:
    """Map scores to rising integers, evenly in the logarithm of the distance to 0 and to 1.

    The bits of a positive float, read as an integer, are nearly linear in its logarithm. Each
    term is halved so that their sum cannot overflow.
    """
    values = scores.astype(np.float64)
    from_zero = np.abs(values).view(np.int64) >> 1
    from_one = np.clip(1 - values, 2.0**-54, 0.5).view(np.int64) >> 1
    half = np.float64(0.5).view(np.int64) >> 1
    return np.where(values < 0, -from_zero, from_zero) + (half - from_one)
