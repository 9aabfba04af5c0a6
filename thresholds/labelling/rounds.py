"""Which rows each round asks for, and what the labels prove. docs/labelling.md has the argument."""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np

from thresholds.core.arguments import confidence, rate, whole_number
from thresholds.core.cuts import Threshold, as_threshold, portable
from thresholds.core.errors import InputError, warn
from thresholds.core.tally import Array, Numbers
from thresholds.core.text import count, option, plural, stated_percent
from thresholds.decide.evidence import Status
from thresholds.labelling.pool import Pool, PoolCount, hits_needed
from thresholds.stats.binomial import NEVER, rows_for_power, rows_to_pass

MOST_LABELS = 200_000
# These affect how much recall is kept, and never the guarantee.
_STEERING_SHARES = 0.10, 0.12  # of a budget of up to 1,000. A larger one needs smaller shares.
_SECOND_LOOK = 1.5  # how far the second round reaches, over the best reach of a guess
_EARLY_RISK = 0.1  # the share of the risk that an audit spends on each early look
_CUT_GROWTH = 1.005


@dataclass(frozen=True)
class Terms:
    """What a plan is for. With a `threshold` it audits that one, and without it searches."""

    budget: int
    min_precision: float
    confidence_level: float
    threshold: Threshold | None
    seed: int

    @classmethod
    def parse(
        cls,
        budget: object,
        min_precision: object,
        confidence_level: object,
        threshold: object,
        seed: int,
    ) -> Self:
        size = whole_number("budget", budget, at_least=1)
        if size > MOST_LABELS:
            raise InputError(
                f"{option('budget')} can be at most {count(MOST_LABELS)}. With more labels, take a "
                "random sample and pick from its sweep."
            )
        floor = rate("min_precision", min_precision, inclusive=False)
        audited = None if threshold is None else as_threshold(threshold)
        return cls(size, floor, confidence(confidence_level), audited, seed)

    def __str__(self) -> str:
        floor, level = map(stated_percent, (self.min_precision, self.confidence_level))
        return f"precision >= {floor} at {level} confidence"

    @property
    def alpha(self) -> float:
        return 1 - self.confidence_level


@dataclass(frozen=True)
class Round:
    """A round that only steers has no `reach`. Any other is drawn at random within its reach.

    Its `starts` are the reaches from which tests walk, each with its share of the risk.
    """

    rows: list[int]
    reach: int | None = None
    starts: list[tuple[int, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Progress:
    """A plan so far. Only its last round can lack labels."""

    terms: Terms
    pool: Pool
    rounds: list[Round]
    labels: dict[int, bool]

    @property
    def waiting(self) -> list[int]:
        return [row for each in self.rounds[-1:] for row in each.rows if row not in self.labels]

    @property
    def open_rows(self) -> set[int]:
        """The rows of the unfinished round. No draw and no result rests on their labels yet."""
        return set(self.rounds[-1].rows) if self.waiting else set()

    @property
    def finished_rounds(self) -> list[Round]:
        return self.rounds[:-1] if self.waiting else self.rounds

    @property
    def most_rounds(self) -> int:
        if self.terms.threshold is not None:
            return len(self._looks())
        return 1 if len(self.pool) <= self.terms.budget else 1 + len(_STEERING_SHARES)

    def with_labels(self, labels: dict[int, bool]) -> Progress:
        """With more labels, and with the next round if they finish one."""
        found = Progress(self.terms, self.pool, list(self.rounds), self.labels | labels)
        while not found.waiting and not found.is_over():
            found.rounds.append(found.next_round())
        return found

    def count_within(self, reaches: Numbers) -> PoolCount:
        """What the finished rounds tell of the rows within some reaches."""
        counts = []
        for is_evidence in (False, True):
            rounds = [each for each in self.finished_rounds if bool(each.reach) == is_evidence]
            rows, positive = self._labelled([row for each in rounds for row in each.rows])
            ends = self.pool.reach_of(rows)
            counts += [
                np.sort(own).searchsorted(reaches, "right") for own in (ends, ends[positive])
            ]
        return PoolCount(reaches, *counts)

    def _labelled(self, rows: list[int]) -> tuple[Array, Array]:
        return np.array(rows, np.int64), np.array([self.labels[row] for row in rows], bool)

    def is_over(self) -> bool:
        if self.terms.threshold is None:
            return any(each.reach for each in self.rounds)
        return len(self.rounds) >= self.most_rounds or self.audit()[0] != "inconclusive"

    def next_round(self) -> Round:
        rng = np.random.default_rng([self.terms.seed, len(self.rounds)])
        if self.terms.threshold is not None:
            reach, looks = self.audited, self._looks()
            is_last = len(self.rounds) == len(looks) - 1
            risk = 1 - _EARLY_RISK * len(self.rounds) if is_last else _EARLY_RISK
            size, starts = looks[len(self.rounds)] - len(self.labels), [(reach, risk)]
        elif len(self.rounds) < self.most_rounds - 1:
            return Round(self.pool.draw(self._steering_reaches(rng), self.labels, rng))
        else:
            size = self.terms.budget - len(self.labels)
            reach, starts = self._route(size, rng)
        rows = self.pool.draw(np.full(min(size, reach), reach), self.labels, rng)
        return Round(rows, reach, starts)

    # A search.

    def _guesses(self, rng: np.random.Generator) -> Guesses:
        return Guesses.fitted(self.pool, *self._labelled(sorted(self.labels)), rng)

    def _steering_reaches(self, rng: np.random.Generator) -> Array:
        terms, pool = self.terms, self.pool
        sizes = _steering_sizes(terms.budget)
        if not self.rounds:  # evenly over the logarithm of the rank
            doublings = max(round(math.log2(len(pool) / (terms.budget / 5))), 1)
            halvings = np.arange(sizes[0]) * (doublings + 1) // sizes[0]
            return pool.reach_within(len(pool) / 2.0**halvings)
        guesses = self._guesses(rng)
        gains = guesses.gains(terms.budget - sum(sizes), terms.min_precision, terms.alpha)
        best = guesses.reaches[gains.argmax(axis=1)]
        return pool.reach_within(rng.choice(best, sizes[1]) * _SECOND_LOOK)

    def _route(
        self, n_labels: int, rng: np.random.Generator
    ) -> tuple[int, list[tuple[int, float]]]:
        """The reach of the round that gives the evidence, and where its walks start."""
        if not self.rounds:
            return len(self.pool), [(len(self.pool), 1.0)]
        guesses, aim = self._guesses(rng), (self.terms.min_precision, self.terms.alpha)
        last = int(guesses.gains(n_labels, *aim).mean(axis=0).argmax())
        chances = guesses.chances(last, n_labels, *aim).mean(axis=0)
        reach = int(guesses.reaches[last])
        surest = int(guesses.reaches[np.flatnonzero(chances >= chances.max() - 0.02)[-1]])
        return reach, [(surest // 2, 0.3), (surest, 0.5), (math.isqrt(surest * reach), 0.2)]

    def tested_reaches(self) -> Array:
        """The reaches that a search tests. They depend on no label of its last round."""
        reach = self.rounds[-1].reach
        assert reach is not None
        steps = np.arange(1 + math.log(reach) / math.log(_CUT_GROWTH))
        return self.pool.reaches_near(reach / _CUT_GROWTH ** steps[:800])

    def certified_reach(self) -> int:
        """Of a finished search: the reach of its pick, or 0 if it has none."""
        floor, reaches = self.terms.min_precision, self.tested_reaches()
        pvalues = self.count_within(reaches).pvalue(hits_needed(reaches, floor))
        added, risk, passed = np.zeros(len(reaches)), 0.0, []
        for first, share in self.rounds[-1].starts:
            added[reaches.searchsorted(first)] += share * self.terms.alpha
        for reach, pvalue, more in zip(reaches, pvalues, added, strict=True):
            risk = risk + more if pvalue <= risk + more else 0.0  # a walk ends at its first failure
            if risk:
                passed.append(reach)
        # Where the labelled positives alone meet the floor, nothing is left to chance.
        ends = self.pool.reach_of(np.fromiter(self.labels, np.int64))
        are_sure = self.count_within(ends).least_hits >= hits_needed(ends, floor)
        good = np.unique(np.r_[0, passed, ends[are_sure]].astype(np.int64))
        return int(good[self.count_within(good).most_hits.argmax()])

    # An audit.

    @property
    def audited(self) -> int:
        """The rows that the audited threshold flags."""
        return self.pool.flagged_by(self.terms.threshold)

    def _looks(self) -> list[int]:
        """The labels that it has by the end of each round."""
        terms = self.terms
        most = min(terms.budget, self.audited)
        fewest = rows_to_pass(0, terms.min_precision, terms.alpha)
        return [*(size for size in (most // 8, most // 4, most // 2) if size >= fewest), most]

    def audit(self) -> tuple[Status, float]:
        """The verdict after the finished rounds, and the risk of the last look."""
        risks = [self.terms.alpha * each.starts[0][1] for each in self.finished_rounds]
        risk = risks[-1] if risks else 0.0
        seen = self.count_within(self.audited)
        needed = hits_needed(self.audited, self.terms.min_precision)
        if seen.pvalue(needed) <= risk:
            return "pass", risk
        is_short = seen.reversed().pvalue(self.audited - needed + 1) <= risk
        return "fail" if is_short else "inconclusive", risk


def _steering_sizes(budget: int) -> list[int]:
    scaled = min(budget, 10 * budget ** (2 / 3))
    return [math.ceil(round(share * scaled, 6)) for share in _STEERING_SHARES]


def start(terms: Terms, pool: Pool) -> Progress:
    """A plan that has no round yet."""
    if terms.threshold is None:
        _check_budget(terms, len(pool))
        return Progress(terms, pool, [], {})
    flagged = pool.flagged_by(terms.threshold)
    if not flagged:
        raise InputError(
            f"{option('threshold', terms.threshold)} flags no row, so there is nothing to audit. "
            f"The strictest score is {pool.ranked[0]:.6g}."
        )
    _check_budget(terms, flagged)
    # As a plain number that flags the same rows, however the scores are stored next time.
    plain = portable(terms.threshold, pool.ranked, flagged - 1, pool.lower_is_positive)
    return Progress(replace(terms, threshold=plain), pool, [], {})


def _check_budget(terms: Terms, n_rows: int) -> None:
    """Before any label is spent, say if so few cannot show the floor among so many rows."""
    floor, alpha, kept = terms.min_precision, terms.alpha, 1.0
    if terms.threshold is None:  # a search also steers, and shares its risk among its walks
        alpha, kept = alpha / 2, 1 - sum(_STEERING_SHARES)
    good = (1 + floor) / 2
    among_many = rows_for_power(good, floor, alpha) or NEVER
    ample = min(math.ceil(among_many / (1 + among_many / n_rows) / kept), n_rows)
    if terms.budget >= ample:
        return

    def is_enough(labels: int) -> bool:
        flawless = PoolCount(n_rows, 0, 0, int(labels * kept), int(labels * kept))
        return bool(flawless.pvalue(hits_needed(n_rows, floor)) <= alpha)

    fewest = bisect_left(range(ample), True, key=is_enough)
    budget = f"A budget of {plural(terms.budget, 'label')}"
    advice = f"About {count(ample)} would do where the true precision is {stated_percent(good)}."
    if terms.budget < fewest:
        raise InputError(
            f"{budget} cannot show {terms}: that takes {count(fewest)}, even if every one is "
            f"positive. {advice} Raise {option('budget')}, or lower {option('min_precision')}."
        )
    warn(f"{budget} can show {terms} only where the model is well above it. {advice}")


# Guesses, from the first labels, at where precision falls to the floor.
#
# They decide where the later labels go. A bad guess costs recall, and never the guarantee.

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
