"""Guesses, from the first labels, at where precision falls to the floor.

They decide where the later labels go. A bad guess costs recall, and never the guarantee.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from thresholds.core.tally import Array
from thresholds.labelling.pool import Pool

_BIN_GROWTH = 1.1
_BINS_PER_BAND = 7  # about a doubling of the rank
_CURVES, _GUESSES = 10_000, 128
_ODD_BANDS = 0.01  # the share of bands that follow no smooth curve, such as wrong rows at the top


@lru_cache(maxsize=1)
def _smooth_curves(n_rows: int) -> tuple[Array, Array]:
    """The last ranks of some bins, and for many curves the log of each bin's share of each class.

    Each curve falls from a ceiling, as a logistic function of the logarithm of the rank.
    """
    steps = np.arange(1 + np.log(n_rows) / np.log(_BIN_GROWTH))
    ends = np.unique(np.minimum(np.ceil(_BIN_GROWTH**steps), n_rows).astype(np.int64))
    where, how_fast, how_noisy = np.random.default_rng(0).uniform(size=(3, _CURVES, 1))
    halfway, steepness = where * np.log(4 * n_rows), 0.8 * 15**how_fast
    middles = np.log(ends - np.diff(ends, prepend=0) / 2)
    shares = (1 - 0.5 * 1e-3**how_noisy) / (1 + np.exp(steepness * (middles - halfway)))
    shares = shares.clip(1e-3).astype(np.float32)
    return ends, np.log([shares, 1 - shares])


@dataclass(frozen=True)
class Guesses:
    """Curves drawn by how well they fit the labels, each as its positives within some reaches."""

    reaches: Array
    hits: Array
    unlabelled: Array  # the rows within each reach that have no label yet

    @classmethod
    def fitted(cls, pool: Pool, rows: Array, positive: Array, rng: np.random.Generator) -> Self:
        ends = _smooth_curves(len(pool))[0]
        before, after = pool.tie_around(pool.reach_of(rows))
        bins = ends.searchsorted(rng.integers(before, after) + 1)  # a tie's rows have no order
        seen = np.array(
            [np.bincount(bins[own], minlength=len(ends)) for own in (positive, ~positive)]
        )
        unlabelled = (np.diff(ends, prepend=0) - seen.sum(axis=0)).clip(0)
        hits = (seen[0] + _likely_shares(len(pool), seen, rng) * unlabelled).cumsum(axis=1)
        reaches, places = pool.reaches_near(ends), np.append(0, ends)
        return cls(
            reaches,
            np.array([np.interp(reaches, places, each) for each in np.pad(hits, [(0, 0), (1, 0)])]),
            reaches - np.sort(after).searchsorted(reaches, "right"),
        )

    def chances(self, last: int, n_labels: int, floor: float, alpha: float) -> Array:
        """Each curve's chance of a pass at each reach, if rows are drawn within the `last`."""
        from scipy.special import ndtr, ndtri

        reaches, rest = self.reaches[: last + 1], self.unlabelled[: last + 1].clip(1)
        drawn = np.clip(n_labels / rest[-1], 1e-9, 1 - 1e-9)
        # An exact test costs about half a label.
        rates = self.hits[:, : last + 1] / reaches - (1 - drawn) / (2 * drawn * rest)
        # The arcsine of a rate's root has the same variance at every rate.
        margin = 2 * (np.arcsin(np.sqrt(rates.clip(0, 1))) - np.arcsin(np.sqrt(floor)))
        return ndtr(margin * reaches * np.sqrt(drawn / (1 - drawn) / rest) + ndtri(alpha))

    def gains(self, n_labels: int, floor: float, alpha: float) -> Array:
        """For each curve and last reach, the positives to be certified, as a share of its most."""
        gains, steps = np.full(self.hits.shape, -1.0), np.diff(self.hits, prepend=0)
        # Nothing is gained short of the rows that can all be labelled, or far past the floor.
        first = max(int(np.sum(self.unlabelled <= n_labels)) - 1, 0)
        hopeful = np.flatnonzero((self.hits >= floor * self.reaches).any(axis=0))
        for last in range(first, min(hopeful.max(initial=first) + 2, len(self.reaches))):
            chances = self.chances(last, n_labels, floor, alpha)
            this_far = np.maximum.accumulate(chances[:, ::-1], axis=1)[:, ::-1]
            gains[:, last] = (steps[:, : last + 1] * this_far).sum(axis=1)
        return gains / np.maximum(gains.max(axis=1, keepdims=True), max(n_labels, 1) * floor)


def _likely_shares(n_rows: int, seen: Array, rng: np.random.Generator) -> Array:
    """Draws from the posterior of each bin's share of positives, given its labels of each class."""
    from scipy.special import betaln, softmax

    logs = _smooth_curves(n_rows)[1]
    band = np.arange(seen.shape[1]) // _BINS_PER_BAND
    by_band = (seen[..., None] * (band[:, None] == np.unique(band))).astype(np.float32)
    shapes = by_band.sum(axis=1) + 0.5  # of Jeffreys' posterior for a band that is on its own
    odd = np.log(_ODD_BANDS, dtype=np.float32) + betaln(*shapes) - np.float32(betaln(0.5, 0.5))
    fit = np.logaddexp((logs @ by_band).sum(axis=0), odd)
    chosen = rng.choice(_CURVES, _GUESSES, p=softmax(fit.sum(axis=1, dtype=float)))
    is_odd = rng.random(fit[chosen].shape) < np.exp(odd - fit[chosen])
    own = rng.beta(shapes[0], shapes[1], is_odd.shape)
    return np.where(is_odd[:, band], own[:, band], np.exp(logs[0, chosen]))
