"""The variance of ROC AUC from counts, and its confidence interval.

A row's *placement* is the share of the other class that it is ranked correctly against, with ties
counting half. ROC AUC is the mean placement of either class, and its variance is the sum of the
variances of those two means (DeLong, DeLong and Clarke-Pearson, 1988). Rows with one score and
one label have one placement, so the counts are enough.

It assumes independent rows, or independent clusters of them.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple, get_args

import numpy as np

from thresholds.core.tally import Array, Members, Tally
from thresholds.stats.binomial import Interval, times_odds
from thresholds.stats.cluster_variance import class_sizes, equal_clusters, first_cuts
from thresholds.stats.designs import Design

AucMethod = Literal["widened", "delong"]
AUC_METHODS = get_args(AucMethod)


class Spread(NamedTuple):
    """The variance of an estimate, and the degrees of freedom with which that is known."""

    variance: float
    freedom: float = math.inf

    def among(self, size: float) -> "Spread":
        """Limit the degrees of freedom to those of a sample of this size."""
        return Spread(self.variance, min(self.freedom, max(size - 1, 1)))

    def margin(self, alpha: float) -> float:
        """Return half the width of a two-sided interval."""
        return student_quantile(1 - alpha / 2, self.freedom) * math.sqrt(self.variance)

    def pvalue(self, estimate: float) -> float:
        """Return the two-sided p-value of the hypothesis that the true value is zero."""
        from scipy.special import stdtr

        return 2 * float(stdtr(self.freedom, -abs(estimate) / math.sqrt(self.variance)))


def student_quantile(probability: float, freedom: float) -> float:
    """Return a quantile of Student's t.

    Every summary needs one, and SciPy takes longer to import than a summary takes to make. With
    enough degrees of freedom the Cornish-Fisher expansion is right to seven digits.
    """
    z = NormalDist().inv_cdf(probability)
    if freedom < max(8 * z**2, 30):
        from scipy.special import stdtrit

        return float(stdtrit(freedom, probability))
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term * (1 / freedom) ** power for power, term in enumerate(terms))


def placements(tp: Array, fp: Array) -> tuple[Array, Array]:
    """Return the placement of a positive at each score, and that of a negative.

    They are the share of negatives that the score outranks, and of positives that outrank it.
    """

    def share_above(totals: Array) -> Array:
        # A running total includes the rows that tie with the score, and those count half.
        return (totals - np.diff(totals, prepend=0) / 2) / totals[-1]

    return 1 - share_above(fp), share_above(tp)


def variance_of_mean(values: Array, weights: Array, squares: Array) -> float:
    """Return the variance of a weighted mean, from each value's weights and their squares."""
    total = float(weights.sum())
    size = total**2 / float(squares.sum())  # Kish's effective sample size
    if size <= 1:
        return math.inf
    deviations = values - np.average(values, weights=weights)
    # For equal weights this is the sample variance, with its n - 1, divided by n.
    return float(np.dot(squares, deviations**2)) / total**2 * size / (size - 1)


def placements_of_rows(tally: Tally, positive: Array, row_cuts: Array) -> Array:
    """Return each row's placement, given the cut at which it is first flagged."""
    of_positives, of_negatives = placements(tally.tp, tally.fp)
    return np.where(positive, of_positives[row_cuts], of_negatives[row_cuts])


def auc_spread(tally: Tally, effects: Sequence[float] = (1, 1)) -> Spread:
    """Return the variance of ROC AUC. `effects` has the design effect of each class."""
    classes = [(tally.tp, tally.tp_squares), (tally.fp, tally.fp_squares)]
    variances = []
    for values, (totals, squares), effect in zip(
        placements(tally.tp, tally.fp), classes, effects, strict=True
    ):
        weights = np.diff(totals, prepend=0)
        # Unweighted, each row's square is 1, so the squares add up to the count.
        squared = weights if squares is None else np.diff(squares, prepend=0)
        variances.append(effect * variance_of_mean(values, weights, squared))
    if (members := tally.members) is None:
        return Spread(sum(variances))
    # Few clusters can look alike by chance, so the variance from the design effects is a floor.
    of_rows = placements_of_rows(tally, members.positive, first_cuts(members, tally))
    return spread_of_placements(members, of_rows, least=variances)


def spread_of_placements(
    members: Members, placements: Array, least: Sequence[float] = (0, 0)
) -> Spread:
    """Return the variance of ROC AUC, or of a difference of two, in clusters (Obuchowski, 1997).

    It is DeLong's variance with the rows' deviations first added up within each cluster. It has
    a part for each class, and a covariance from the clusters that hold both. Each part is raised
    to its `least`, with their correlation kept.
    """
    weights = np.ones(len(placements)) if members.weights is None else members.weights
    sizes = class_sizes(members.clusters, ~members.positive, members.weights)
    n_by_class = np.count_nonzero(sizes, axis=1)
    n_clusters = np.count_nonzero(sizes.sum(axis=0))
    if n_by_class.min() < 2:  # One cluster shows nothing of how clusters vary.
        return Spread(np.inf)

    # For each class, how far each cluster pulls the mean placement away from the estimate.
    pulls = []
    for rows in (members.positive, ~members.positive):
        shares, values = weights[rows] / weights[rows].sum(), placements[rows]
        deviations = shares * (values - shares @ values)
        pulls.append(np.bincount(members.clusters[rows], deviations, members.n_clusters))
    products = np.array(pulls) @ np.array(pulls).T

    # n / (n - 1) makes up for measuring the deviations from the sample's own mean.
    seen = products.diagonal() * n_by_class / (n_by_class - 1)
    covariance = products[0, 1] * n_clusters / (n_clusters - 1)
    parts = np.maximum(seen, least)
    raised_by = np.sqrt(parts.prod() / seen.prod()) if seen.prod() else 0
    variance = parts.sum() + 2 * covariance * raised_by
    return Spread(float(variance), max(float(equal_clusters(sizes).min()) - 1, 1))


def smaller_class(tally: Tally, design: Design) -> float:
    """Return the size of the smaller class, counted in unseen rows or clusters."""
    _, false_alarm, miss, _ = design.unseen_weights(tally)
    return min(float(tally.tp[-1]) / miss, float(tally.fp[-1]) / false_alarm)


def auc_interval(
    tally: Tally, design: Design, auc: float, alpha: float, method: AucMethod = "widened"
) -> Interval:
    """Return DeLong's interval or, if it is "widened", the span of that and two others.

    A sample that lacks its share of badly ranked rows has both too high an area and too small a
    variance. The logit scale, with Student's t, allows for having too few of them, and
    `without_variation` for having none.
    """
    if math.isnan(auc):
        return Interval(math.nan, math.nan)
    if design.why_withheld() is not None:
        return Interval(0.0, 1.0)
    spread = auc_spread(tally, design.class_effects)
    ends = [auc - spread.margin(alpha), auc + spread.margin(alpha)]
    if method == "widened":
        size = smaller_class(tally, design)
        # An unseen cluster of both labels spoils the pairs of its positives and of its negatives.
        ends += without_variation(auc, size / 2 if design.draws_both_classes else size, alpha)
        if 0 < auc < 1:
            margin = spread.among(size).margin(alpha)
            # The logit's slope is 1 / (auc * (1 - auc)). Beyond 700, exp would overflow.
            odds = math.exp(min(margin / (auc * (1 - auc)), 700))
            ends += [times_odds(auc, 1 / odds), times_odds(auc, odds)]
    return Interval(max(0.0, float(min(ends))), min(1.0, float(max(ends))))


def without_variation(estimate: float, size: float, alpha: float) -> Interval:
    """Bound a mean of values in [0, 1] of which `size` independent ones all agreed.

    A share of other values large enough to move the mean further would very likely have shown.
    """
    # If only this share of the population agreed, the whole sample would with chance alpha / 2.
    # The rest may all be 0, or all be 1.
    agreeing = (alpha / 2) ** (1 / size)
    return Interval(estimate * agreeing, 1 - (1 - estimate) * agreeing)
