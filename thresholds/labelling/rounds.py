"""Which rows each round of a label plan asks for, and what the labels prove.

A *search* has three rounds. The first two only steer: curves of precision are fitted to their
labels, to choose the *reach* of the third: how many of the top rows it draws from. That one is a
simple random sample of the unlabelled rows within its reach, so it gives an exact hypergeometric
test of each stricter threshold. Those are tested by fixed-sequence testing, from strict to loose,
in three sequences that share the risk by Bonferroni's inequality. A sequence ends at its first
failure, so it errs only by passing its first bad threshold. The sequences are settled before the
third round is labelled, so a bad fit costs recall and never the guarantee.

An *audit* is a group-sequential test of one threshold. It looks up to four times at a growing
random sample of the flagged rows, and the risks of its looks add up to the whole.

Both assume only that the labels are right. Their claims are about the pool, and not about later
data. docs/methods.md gives the argument in full.
"""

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
_SECOND_LOOK = 1.5  # how far the second round reaches, as a multiple of a curve's best reach
_EARLY_RISK = 0.1  # the share of the risk that an audit spends on each early look
_CUT_GROWTH = 1.005  # from one tested reach to the next
_MOST_CUTS = 800
_NEARLY_AS_SURE = 0.02  # the chance of a pass that a sequence gives up to start further on

# The curves that steer a search.
_BIN_GROWTH = 1.1  # from one bin's last rank to the next one's
_BINS_PER_BAND = 7  # about a doubling of the rank
_PRIOR_CURVES, _POSTERIOR_CURVES = 10_000, 128
_ODD_BANDS = 0.01  # the share of bands that follow no smooth curve, such as wrong rows at the top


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
    """The rows that are asked for together.

    A round that only steers has no `reach`. Any other is a random sample within its reach, and its
    `starts` are the reaches at which sequences of tests begin, each with its share of the risk.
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
        """The rows that were asked for and have no label yet."""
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
        """Add labels, and draw the next round if they finish one."""
        found = Progress(self.terms, self.pool, list(self.rounds), self.labels | labels)
        while not found.waiting and not found.is_over():
            found.rounds.append(found.next_round())
        return found

    def count_within(self, reaches: Numbers) -> PoolCount:
        """Count the labels that the finished rounds have within each reach."""

        def labels_and_hits(rounds: list[Round]) -> tuple[Numbers, Numbers]:
            rows, positive = self._labelled([row for each in rounds for row in each.rows])
            ends = self.pool.reach_of(rows)
            labels = np.sort(ends).searchsorted(reaches, "right")
            return labels, np.sort(ends[positive]).searchsorted(reaches, "right")

        steering = [each for each in self.finished_rounds if each.reach is None]
        sampled = [each for each in self.finished_rounds if each.reach is not None]
        return PoolCount(reaches, *labels_and_hits(steering), *labels_and_hits(sampled))

    def _labelled(self, rows: list[int]) -> tuple[Array, Array]:
        return np.array(rows, np.int64), np.array([self.labels[row] for row in rows], bool)

    def is_over(self) -> bool:
        if self.terms.threshold is None:
            return any(each.reach for each in self.rounds)
        return len(self.rounds) >= self.most_rounds or self.audit()[0] != "inconclusive"

    def next_round(self) -> Round:
        """Draw a round. The seed and the labels so far settle its rows."""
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
            reach, starts = self._design_last_round(size, rng)
        rows = self.pool.draw(np.full(min(size, reach), reach), self.labels, rng)
        return Round(rows, reach, starts)

    # A search.

    def _fit_curves(self, rng: np.random.Generator) -> FittedCurves:
        return FittedCurves.of(self.pool, *self._labelled(sorted(self.labels)), rng)

    def _steering_reaches(self, rng: np.random.Generator) -> Array:
        """Choose, for each row of a steering round, the reach within which it is drawn."""
        terms, pool = self.terms, self.pool
        sizes = _steering_sizes(terms.budget)
        if not self.rounds:  # evenly over the logarithm of the rank
            doublings = max(round(math.log2(len(pool) / (terms.budget / 5))), 1)
            halvings = np.arange(sizes[0]) * (doublings + 1) // sizes[0]
            return pool.reach_within(len(pool) / 2.0**halvings)
        curves = self._fit_curves(rng)
        gains = curves.gains(terms.budget - sum(sizes), terms.min_precision, terms.alpha)
        best = curves.reaches[gains.argmax(axis=1)]
        return pool.reach_within(rng.choice(best, sizes[1]) * _SECOND_LOOK)

    def _design_last_round(
        self, n_labels: int, rng: np.random.Generator
    ) -> tuple[int, list[tuple[int, float]]]:
        """Choose the reach of the round that gives the evidence, and where its sequences start."""
        if not self.rounds:  # The budget covers the whole pool.
            return len(self.pool), [(len(self.pool), 1.0)]
        curves, floor, alpha = self._fit_curves(rng), self.terms.min_precision, self.terms.alpha
        last = int(curves.gains(n_labels, floor, alpha).mean(axis=0).argmax())
        chances = curves.chances(last, n_labels, floor, alpha).mean(axis=0)
        reach = int(curves.reaches[last])
        is_likely = chances >= chances.max() - _NEARLY_AS_SURE
        surest = int(curves.reaches[np.flatnonzero(is_likely)[-1]])
        # Half the risk starts where a pass is surest, and the rest on each side in case it is not.
        return reach, [(surest // 2, 0.3), (surest, 0.5), (math.isqrt(surest * reach), 0.2)]

    def tested_reaches(self) -> Array:
        """List the reaches that a search tests. They depend on no label of its last round."""
        reach = self.rounds[-1].reach
        assert reach is not None
        steps = np.arange(1 + math.log(reach) / math.log(_CUT_GROWTH))
        return self.pool.reaches_near(reach / _CUT_GROWTH ** steps[:_MOST_CUTS])

    def certified_reach(self) -> int:
        """Return the reach that a finished search picks, or 0 if it certifies none."""
        # Where the labelled positives alone meet the floor, nothing is left to chance.
        ends = self.pool.reach_of(np.fromiter(self.labels, np.int64))
        are_sure = self.count_within(ends).least_hits >= hits_needed(ends, self.terms.min_precision)
        certified = np.unique(np.r_[0, self._passed_reaches(), ends[are_sure]].astype(np.int64))
        # Take the one that could catch the most, and of several the strictest.
        return int(certified[self.count_within(certified).most_hits.argmax()])

    def _passed_reaches(self) -> list[int]:
        """Run the sequences of tests. A test that passes hands its risk on to the next."""
        reaches = self.tested_reaches()
        pvalues = self.count_within(reaches).pvalue(hits_needed(reaches, self.terms.min_precision))
        starting_risks = np.zeros(len(reaches))
        for first, share in self.rounds[-1].starts:
            starting_risks[reaches.searchsorted(first)] += share * self.terms.alpha
        risk, passed = 0.0, []
        for reach, pvalue, starting in zip(reaches, pvalues, starting_risks, strict=True):
            risk += starting
            if risk > 0 and pvalue <= risk:
                passed.append(reach)
            else:
                risk = 0.0
        return passed

    # An audit.

    @property
    def audited(self) -> int:
        """The number of rows that the audited threshold flags."""
        return self.pool.flagged_by(self.terms.threshold)

    def _looks(self) -> list[int]:
        """List the labels at each look, leaving out early looks that could not give a pass."""
        terms = self.terms
        most = min(terms.budget, self.audited)
        fewest = rows_to_pass(0, terms.min_precision, terms.alpha)
        return [*(size for size in (most // 8, most // 4, most // 2) if size >= fewest), most]

    def audit(self) -> tuple[Status, float]:
        """Return the status after the finished rounds, and the risk of the latest look."""
        risks = [self.terms.alpha * each.starts[0][1] for each in self.finished_rounds]
        risk = risks[-1] if risks else 0.0
        seen = self.count_within(self.audited)
        needed = hits_needed(self.audited, self.terms.min_precision)
        if seen.pvalue(needed) <= risk:
            return "pass", risk
        too_many_negatives = self.audited - needed + 1
        if seen.reversed().pvalue(too_many_negatives) <= risk:
            return "fail", risk
        return "inconclusive", risk


def _steering_sizes(budget: int) -> list[int]:
    """Return the labels of each steering round."""
    scaled = min(budget, 10 * budget ** (2 / 3))
    return [math.ceil(round(share * scaled, 6)) for share in _STEERING_SHARES]


def start(terms: Terms, pool: Pool) -> Progress:
    """Check the terms against the pool, and return a plan that has no round yet."""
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
    # Keep a plain number that flags the same rows, however the scores are stored next time.
    plain = portable(terms.threshold, pool.ranked, flagged - 1, pool.lower_is_positive)
    return Progress(replace(terms, threshold=plain), pool, [], {})


def _check_budget(terms: Terms, n_rows: int) -> None:
    """Before any label is spent, say if so few cannot show the floor among so many rows."""
    floor, alpha, kept = terms.min_precision, terms.alpha, 1.0
    if terms.threshold is None:  # a search also steers, and shares its risk among its sequences
        alpha, kept = alpha / 2, 1 - sum(_STEERING_SHARES)
    good = (1 + floor) / 2
    among_many = rows_for_power(good, floor, alpha) or NEVER
    # The finite population correction: a smaller pool needs fewer labels.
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


@dataclass(frozen=True)
class FittedCurves:
    """Draws from the posterior of how the positives lie along the ranks, given the labels so far.

    The approximations here only decide where later labels go. No claim rests on them.
    """

    reaches: Array
    hits: Array  # for each curve, the positives within each reach
    unlabelled: Array  # the rows within each reach that have no label yet

    @classmethod
    def of(cls, pool: Pool, rows: Array, positive: Array, rng: np.random.Generator) -> Self:
        ends, _ = _prior_curves(len(pool))
        before, after = pool.tie_around(pool.reach_of(rows))
        bins = ends.searchsorted(rng.integers(before, after) + 1)  # A tie's rows have no order.
        positives = np.bincount(bins[positive], minlength=len(ends))
        negatives = np.bincount(bins[~positive], minlength=len(ends))
        unlabelled = (np.diff(ends, prepend=0) - positives - negatives).clip(0)
        shares = _posterior_shares(len(pool), np.array([positives, negatives]), rng)
        hits_at_ends = (positives + shares * unlabelled).cumsum(axis=1)
        reaches = pool.reaches_near(ends)
        hits = [np.interp(reaches, np.append(0, ends), np.append(0, each)) for each in hits_at_ends]
        labelled = np.sort(after).searchsorted(reaches, "right")
        return cls(reaches, np.array(hits), reaches - labelled)

    def chances(self, last: int, n_labels: int, floor: float, alpha: float) -> Array:
        """Estimate each curve's chance of a pass at each reach, up to the one numbered `last`.

        It is a normal approximation to the test's power, if `n_labels` are drawn within that one.
        """
        from scipy.special import ndtr, ndtri

        reaches, rest = self.reaches[: last + 1], self.unlabelled[: last + 1].clip(1)
        drawn = np.clip(n_labels / rest[-1], 1e-9, 1 - 1e-9)  # the sampling fraction
        # An exact test costs about half a label.
        rates = self.hits[:, : last + 1] / reaches - (1 - drawn) / (2 * drawn * rest)
        # The arcsine of a rate's root has the same variance at every rate.
        margin = 2 * (np.arcsin(np.sqrt(rates.clip(0, 1))) - np.arcsin(np.sqrt(floor)))
        return ndtr(margin * reaches * np.sqrt(drawn / (1 - drawn) / rest) + ndtri(alpha))

    def gains(self, n_labels: int, floor: float, alpha: float) -> Array:
        """Estimate the positives certified, for each curve and each reach of the last round.

        Each is a share of the most for its curve, so that hopeful curves do not outweigh the rest.
        A reach that is not worth trying has a negative gain.
        """
        gains, steps = np.full(self.hits.shape, -1.0), np.diff(self.hits, prepend=0)
        # Nothing is gained short of the rows that can all be labelled, or far past the floor.
        first = max(int(np.sum(self.unlabelled <= n_labels)) - 1, 0)
        hopeful = np.flatnonzero((self.hits >= floor * self.reaches).any(axis=0))
        for last in range(first, min(hopeful.max(initial=first) + 2, len(self.reaches))):
            chances = self.chances(last, n_labels, floor, alpha)
            # A reach's positives are caught if it passes, or a looser one does.
            this_far = np.maximum.accumulate(chances[:, ::-1], axis=1)[:, ::-1]
            gains[:, last] = (steps[:, : last + 1] * this_far).sum(axis=1)
        return gains / np.maximum(gains.max(axis=1, keepdims=True), max(n_labels, 1) * floor)


@lru_cache(maxsize=1)
def _prior_curves(n_rows: int) -> tuple[Array, Array]:
    """Return the last rank of each bin, and the log of a class's share by class, curve and bin.

    The share of positives falls from a ceiling, as a logistic function of the log of the rank.
    """
    steps = np.arange(1 + np.log(n_rows) / np.log(_BIN_GROWTH))
    ends = np.unique(np.minimum(np.ceil(_BIN_GROWTH**steps), n_rows).astype(np.int64))
    where, how_fast, how_noisy = np.random.default_rng(0).uniform(size=(3, _PRIOR_CURVES, 1))
    halfway, steepness = where * np.log(4 * n_rows), 0.8 * 15**how_fast
    ceiling = 1 - 0.5 * 1e-3**how_noisy
    middles = np.log(ends - np.diff(ends, prepend=0) / 2)
    shares = ceiling / (1 + np.exp(steepness * (middles - halfway)))
    shares = shares.clip(1e-3).astype(np.float32)
    return ends, np.log([shares, 1 - shares])


def _posterior_shares(n_rows: int, seen: Array, rng: np.random.Generator) -> Array:
    """Draw each bin's share of positives, given the positives and the negatives `seen` in each.

    Prior curves are resampled by their likelihood. A band of bins whose labels fit a curve badly
    may leave it, and then has a share of its own under Jeffreys' prior.
    """
    from scipy.special import betaln, softmax

    _, log_shares = _prior_curves(n_rows)
    band = np.arange(seen.shape[1]) // _BINS_PER_BAND
    is_in_band = band[:, None] == np.unique(band)
    by_band = np.where(is_in_band, seen[..., None], 0).astype(np.float32)
    shapes = by_band.sum(axis=1) + 0.5  # of the beta posterior for a band that is on its own
    # These are log likelihoods: of a band on its own, and of each band under each curve.
    odd = np.log(_ODD_BANDS, dtype=np.float32) + betaln(*shapes) - np.float32(betaln(0.5, 0.5))
    fit = np.logaddexp((log_shares @ by_band).sum(axis=0), odd)
    chosen = rng.choice(_PRIOR_CURVES, _POSTERIOR_CURVES, p=softmax(fit.sum(axis=1, dtype=float)))
    is_odd = rng.random(fit[chosen].shape) < np.exp(odd - fit[chosen])
    own = rng.beta(shapes[0], shapes[1], is_odd.shape)
    return np.where(is_odd[:, band], own[:, band], np.exp(log_shares[0, chosen]))
