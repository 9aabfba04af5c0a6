"""Sums over clusters, against loops over each cluster and each pair of rows."""

import numpy as np
import pytest
from scipy.stats import t

import thresholds as th
from thresholds.stats import cluster_variance
from thresholds.stats.delong import placements_of_rows, spread_of_placements


def clustered_rows(seed, n=300, n_clusters=40):
    rng = np.random.default_rng(seed)
    ids = rng.integers(n_clusters, size=n)
    y = rng.random(n) < rng.random(n_clusters)[ids]
    scores = np.round(y + rng.normal(size=n_clusters)[ids] + rng.normal(size=n), 1)
    return rng, y, scores, ids


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n", [300, 70_000])
def test_products_of_cells_are_those_of_each_clusters_confusion_matrix(lower, weighted, n):
    rng, y, scores, ids = clustered_rows(n, n)
    scores[:5], weights = [np.nan, np.nan, np.inf, -np.inf, np.nan], rng.uniform(1, 9, n)
    options = {"lower_is_positive": lower, "nan_policy": "unflagged", "cluster": ids}
    tally = th.sweep(
        y, scores, sample_weight=weights if weighted else None, **options
    ).context.tally
    outline = tally.take(np.r_[0 : len(tally.tp) - 2 : 9, -2, -1])
    products, _ = cluster_variance.cell_products(tally.members, outline)
    for threshold, found in zip(outline.thresholds[:-1], products, strict=False):
        flagged = scores <= threshold if lower else scores >= threshold
        cells = np.array([y & flagged, ~y & flagged, y & ~flagged, ~y & ~flagged])
        cells = cells * (weights if weighted else 1)
        matrices = [cells[:, ids == each].sum(axis=1) for each in set(ids)]
        expected = sum(np.outer(each, each) for each in matrices)
        np.testing.assert_allclose(found, expected, atol=1e-11 * expected.max())


def obuchowski(y, ids, outranks):
    """Her formula (4), from the matrix that says which positive outranks which negative."""
    auc, (m, n), names = outranks.mean(), outranks.shape, sorted(set(ids))
    of_positives = np.array([(outranks[ids[y] == i].mean(axis=1) - auc).sum() for i in names])
    of_negatives = np.array([(outranks[:, ids[~y] == i].mean(axis=0) - auc).sum() for i in names])
    i10, i01, total = len(set(ids[y])), len(set(ids[~y])), len(names)
    s10 = i10 / ((i10 - 1) * m) * (of_positives**2).sum()
    s01 = i01 / ((i01 - 1) * n) * (of_negatives**2).sum()
    s11 = total / (total - 1) * (of_positives * of_negatives).sum()
    return s10 / m + s01 / n + 2 * s11 / (m * n)


def outranking(y, scores):
    return (np.sign(np.subtract.outer(scores[y], scores[~y])) + 1) / 2


@pytest.mark.parametrize("seed", range(3))
def test_the_variance_of_roc_auc_is_obuchowskis_and_the_interval_no_narrower(seed):
    _, y, scores, ids = clustered_rows(seed)
    sweep = th.sweep(y, scores, cluster=ids)
    tally, expected = sweep.context.tally, obuchowski(y, ids, outranking(y, scores))
    placements = placements_of_rows(tally, y, cluster_variance.first_cuts(tally.members, tally))
    assert spread_of_placements(tally.members, placements).variance == pytest.approx(expected)
    low, high = sweep.roc_auc_interval()
    margin = 1.96 * expected**0.5
    assert low < sweep.roc_auc - margin and sweep.roc_auc + margin < high
    plain = sweep.roc_auc_interval(method="delong")
    assert 1 < (plain.high - plain.low) / (2 * margin) < 1.4


@pytest.mark.parametrize("seed", range(3))
def test_the_paired_test_is_obuchowskis(seed):
    rng, y, scores, ids = clustered_rows(seed)
    other = scores + rng.normal(size=len(y))
    gaps = outranking(y, scores) - outranking(y, other)
    found = th.compare(y, {"a": scores, "b": other}, cluster=ids).auc_test("a", "b")
    assert found.statistic == pytest.approx(gaps.mean() / obuchowski(y, ids, gaps) ** 0.5)
    sizes = [np.bincount(ids[rows]) for rows in (y, ~y)]
    freedom = min(each.sum() ** 2 / (each**2).sum() for each in sizes) - 1
    assert found.pvalue == pytest.approx(2 * t.sf(abs(found.statistic), freedom))


@pytest.mark.parametrize("n_clusters", [200, 5000])
def test_resamples_vary_as_a_sum_over_clusters_does(n_clusters):
    rng, y, scores, ids = clustered_rows(0, 8 * n_clusters, n_clusters)
    context = th.sweep(y, scores, cluster=ids).context
    drawn = context.design.resample(context.tally, 4000, rng).tp[:, context.cut_at(1.0)]
    caught = np.bincount(ids, y & (scores >= 1))
    assert drawn.mean() == pytest.approx(caught.sum(), rel=0.01)
    assert drawn.var() == pytest.approx(len(caught) * caught.var(), rel=0.15)
