import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import thresholds as th
from thresholds.decide import certify
from thresholds.decide.certify import certified_cuts
from thresholds.decide.goal import Goal

SURE = {"confidence_level": 0.95}


def customers(seed=0, n_clusters=400, shared=0.7):
    rng = np.random.default_rng(seed)
    ids = np.repeat(np.arange(n_clusters), rng.geometric(1 / 6, n_clusters))
    y = (rng.random(n_clusters) < 0.35)[ids]
    noise = shared**0.5 * rng.normal(size=n_clusters)[ids]
    return y, 3 * y + noise + (1 - shared) ** 0.5 * rng.normal(size=len(ids)), ids


def answers(sweep):
    point = sweep.pick(min_precision=0.8, **SURE)
    verdict = sweep.check(1.5, min_recall=0.91, **SURE)
    return (
        (point.threshold, point.interval("precision"), point.interval("f1")),
        (verdict.status, verdict.labels_needed, verdict.evidence[0].interval),
        (sweep.roc_auc_interval(), sweep.bootstrap(200).average_precision),
    )


def test_counts_stay_those_of_the_rows_and_bounds_widen():
    y, scores, ids = customers()
    plain, clustered = th.sweep(y, scores), th.sweep(y, scores, cluster=ids)
    pd.testing.assert_frame_equal(plain.to_frame(), clustered.to_frame())
    assert (plain.n_clusters, clustered.n_clusters) == (None, 400)
    for metric in ("precision", "recall", "fpr", "npv", "accuracy", "f1"):
        narrow, wide = (np.ptp(each.at(1.5).interval(metric)) for each in (plain, clustered))
        assert 1.5 < wide / narrow < 5  # exact copies in these sizes would give over 3.3


def test_clusters_of_one_row_give_the_plain_answers_exactly():
    y, scores, _ = customers()
    ids = np.random.default_rng(0).permutation(len(y)) * 1000
    assert answers(th.sweep(y, scores, cluster=ids)) == answers(th.sweep(y, scores))
    models = {"a": scores, "b": scores.round()}
    plain, single = (th.compare(y, models, n_resamples=200, cluster=c) for c in (None, ids))
    assert plain.difference("a", "b") == single.difference("a", "b")
    assert "No two rows share a cluster" in str(th.sweep(y, scores, cluster=ids).at(1))


def test_copies_of_every_row_add_no_evidence():
    y, scores, _ = customers(shared=0)
    ids = np.arange(len(y))
    repeated = th.sweep(y.repeat(7), scores.repeat(7), cluster=ids.repeat(7))
    counted = th.sweep(
        y, scores, sample_weight=np.full(len(y), 7), weight_kind="frequency", cluster=ids
    )
    once = th.sweep(y, scores)
    for copies in (repeated, counted):
        for metric in ("precision", "recall", "npv", "flagged_rate"):
            expected = once.at(1.5).interval(metric)
            assert copies.at(1.5).interval(metric) == pytest.approx(expected, abs=2e-4)
        projected = (each.project(0.02).at(2.5).interval("precision") for each in (copies, once))
        assert next(projected) == pytest.approx(next(projected), abs=1e-3)
    worth = repeated.at(1.5).to_dict()["clusters"]
    assert worth["rows"] == 7 * worth["clusters"] == 7 * once.at(1.5).flagged
    assert worth["worth"] == pytest.approx(worth["clusters"], rel=0.01)


def test_many_small_clusters_of_unrelated_rows_cost_little():
    y, scores, _ = customers(n_clusters=4000, shared=0)
    ids = np.random.default_rng(1).permutation(len(y)) // 5
    plain, clustered = (
        th.sweep(y, scores, cluster=c).pick(min_precision=0.95, **SURE) for c in (None, ids)
    )
    assert 0 <= plain.recall - clustered.recall < 0.005


@pytest.mark.parametrize(
    "spell",
    [
        lambda ids: ids * 10**15 - 7,
        lambda ids: ids + 0.5,
        lambda ids: 2**63 + ids.astype(np.uint64),
        lambda ids: [f"c{each}" for each in ids],
        lambda ids: pd.Series(ids).astype(str).astype("category"),
        lambda ids: pl.Series(ids).cast(pl.String),
    ],
)
def test_ids_may_be_numbers_or_text(spell):
    y, scores, ids = customers()
    found, expected = (answers(th.sweep(y, scores, cluster=c)) for c in (spell(ids), ids))
    np.testing.assert_allclose(found[2], expected[2])
    assert found[:2] == expected[:2]


def test_the_direction_of_the_scores_changes_nothing():
    y, scores, ids = customers()
    high, low = (
        th.sweep(y, scores, cluster=ids),
        th.sweep(y, -scores, cluster=ids, lower_is_positive=True),
    )
    assert high.at(1.5).interval("precision") == low.at(-1.5).interval("precision")
    assert high.roc_auc_interval() == low.roc_auc_interval()
    assert high.bootstrap(100).roc_auc == low.bootstrap(100).roc_auc


def test_a_row_without_a_score_counts_as_one_that_scores_lowest():
    y, scores, ids = customers()
    lost = ids % 9 == 0
    kept = th.sweep(y, np.where(lost, np.nan, scores), cluster=ids, nan_policy="unflagged")
    lowest = th.sweep(y, np.where(lost, -99, scores), cluster=ids)
    assert kept.at(1.5).interval("recall") == pytest.approx(lowest.at(1.5).interval("recall"))
    assert kept.roc_auc_interval() == pytest.approx(lowest.roc_auc_interval())


@pytest.mark.parametrize("limit", [{"min_precision": 0.9}, {"min_recall": 0.8}, {"min_npv": 0.9}])
def test_testing_blocks_of_cuts_certifies_what_testing_each_does(limit, monkeypatch):
    y, scores, ids = customers(3)
    context, rates = th.sweep(y, scores, cluster=ids).context, Goal.parse(**limit).rates
    by_blocks = certified_cuts(context, rates, 0.05)
    monkeypatch.setattr(certify, "_BLOCKS", 10**9)
    assert by_blocks.any() and np.array_equal(by_blocks, certified_cuts(context, rates, 0.05))


def test_a_certified_pick_passes_its_own_check_and_says_what_the_rows_are_worth():
    y, scores, ids = customers()
    sweep = th.sweep(y, scores, cluster=pd.Series(ids, name="CustomerID"))
    point = sweep.pick(min_precision=0.9, **SURE)
    assert sweep.check(point.threshold, min_precision=0.9, **SURE)
    flagged = ids[scores >= point.threshold]
    assert f"{len(flagged)} flagged rows from {len(set(flagged))} customers, worth about" in str(
        point
    )


def test_as_many_clusters_as_are_said_to_be_needed_usually_pass():
    def check(seed, n_clusters):
        y, scores, ids = customers(seed, n_clusters)
        return th.sweep(y, scores, cluster=ids).check(1.5, min_precision=0.85, **SURE)

    # A pilot whose precision is near the true 88.3%, since the plan takes it for the truth.
    pilots = (check(seed, 300) for seed in range(200))
    pilot = next(v for v in pilots if v.labels_needed and abs(v.point.precision - 0.883) < 0.001)
    needed = pilot.evidence[0].clusters_needed
    assert f"about {needed:,} clusters with {pilot.evidence[0].rows_needed:,} rows" in str(pilot)
    assert 0.65 <= np.mean([check(seed, needed).passed for seed in range(60)]) <= 0.95


def sites(n_sites, size, misses):
    """Sites of positives that are exactly alike."""
    scores = np.tile((np.arange(size) >= misses) + np.linspace(0, 0.1, size), n_sites)
    return th.sweep(np.ones(len(scores)), scores, cluster=np.arange(n_sites).repeat(size))


@pytest.mark.parametrize("level", [0.9, 0.99])
@pytest.mark.parametrize("misses", [0, 30])
@pytest.mark.parametrize("n_sites", [1, 2, 5, 12, 100])
def test_however_alike_the_sites_look_a_bound_is_no_higher_than_gaffkes(n_sites, misses, level):
    """With equal values, Gaffke's bound is that value times the smallest likely Beta(n, 1)."""
    gaffke = (1 - misses / 500) * ((1 - level) / 2) ** (1 / n_sites)
    low = sites(n_sites, 500, misses).at(0.5).interval("recall", level).low
    assert low <= gaffke + 0.002
    assert low >= gaffke - 0.01 or n_sites < 100


def test_few_sites_are_called_too_few_and_as_many_as_are_advised_pass():
    limits = {"min_recall": 0.9, **SURE}
    verdict = sites(12, 200, 6).check(0.5, **limits)
    needed = verdict.evidence[0].clusters_needed
    assert verdict.status == "inconclusive" and 40 < needed < 70
    assert sites(needed, 200, 6).check(0.5, **limits)
    with pytest.raises(th.InfeasibleError, match="the clusters are too few"):
        sites(12, 200, 6).pick(**limits)


def test_positives_from_few_clusters_blur_recall_but_not_the_false_positive_rate():
    y, scores, ids = customers()
    sweep = th.sweep(y, scores, cluster=np.where(y, ids % 5, ids + 5))
    assert sweep.at(1).interval("recall").low < 0.025 ** (1 / 5)
    assert sweep.check(2, max_fpr=0.1, **SURE)


def test_a_class_that_was_not_seen_may_come_in_clusters_too():
    ids = np.arange(100).repeat(20)
    sweep = th.sweep(np.zeros(2000), np.linspace(0, 1, 2000), cluster=ids)
    assert sweep.at(2).interval("npv").low == pytest.approx(0.025 ** (1 / 100), abs=0.005)


def test_each_group_and_class_has_the_evidence_of_its_own_rows():
    y, scores, ids = customers()
    groups = np.random.default_rng(0).integers(3, size=len(y))
    by_group = th.sweep_groups(y, scores, groups, cluster=ids)
    by_class = th.sweep_classes(y.astype(int), np.c_[-scores, scores], cluster=ids)
    whole = answers(th.sweep(y, scores, cluster=ids))
    assert answers(by_group.overall) == answers(by_class[1]) == whole
    own = groups == 2
    assert answers(by_group[2]) == answers(th.sweep(y[own], scores[own], cluster=ids[own]))
    pooled = th.sweep(np.r_[~y, y], np.r_[-scores, scores], cluster=np.r_[ids, ids])
    assert by_class.overall.at(1).interval("precision") == pooled.at(1).interval("precision")


def test_a_sweep_keeps_no_view_of_the_callers_arrays_and_survives_a_pickle():
    y, scores, ids = customers()
    sweep = th.sweep(y, scores, cluster=ids)
    expected, point = answers(sweep), sweep.at(1.5)
    y[:], scores[:], ids[:] = False, 0, 0
    assert answers(sweep) == answers(pickle.loads(pickle.dumps(sweep))) == expected
    again = pickle.loads(pickle.dumps(point))
    assert (again.interval("npv"), str(again)) == (point.interval("npv"), str(point))
    assert b"thresholds." not in pickle.dumps((sweep, point))


@pytest.mark.parametrize("nan_policy", ["raise", "omit", "unflagged"])
@pytest.mark.parametrize("ids", [["a", None, "a", None], [1, np.nan, 1, np.nan]])
def test_a_missing_id_is_an_error_that_names_the_rows(ids, nan_policy):
    with pytest.raises(th.InputError, match="missing on 2 rows: row 1, row 3"):
        th.sweep([1, 0, 1, 0], [4, 3, 2, 1], cluster=ids, nan_policy=nan_policy)


def test_a_row_that_is_dropped_needs_no_id():
    sweep = th.sweep([1, None, 1, 0], [4, 3, 2, 1], cluster=[1, None, 1, 2], nan_policy="omit")
    assert sweep.n_clusters == 2


def test_what_cannot_carry_clusters_refuses_them():
    table = {"label": [1, 0, 1], "score": [3, 2, 1], "user": [1, 1, 2]}
    with pytest.raises(th.InputError, match="accumulator keeps only counts"):
        th.Accumulator().update(table["label"], table["score"], cluster=table["user"])
    with pytest.raises(th.InputError, match="coarse sweep keeps none"):
        th.sweep_table(table, cluster="user", max_thresholds=100)
    with pytest.raises(th.InputError, match="cluster has 2 rows"):
        th.sweep(table["label"], table["score"], cluster=[1, 2])
    with pytest.raises(th.InputError, match="data=df"):
        th.sweep(table["label"], table["score"], cluster="user")


def test_checking_a_clustered_pick_without_clusters_is_refused():
    y, scores, ids = customers()
    point, fresh = th.sweep(y, scores, cluster=ids).pick(min_precision=0.9, **SURE), customers(1)
    with pytest.raises(th.InputError, match=r"clustered rows.*cluster=False"):
        th.sweep(*fresh[:2]).check(point)
    assert th.sweep(*fresh[:2], cluster=False).check(point, min_precision=0.5)
    with warnings.catch_warnings(action="error"):
        th.sweep(*fresh[:2], cluster=fresh[2]).check(point)


def test_rows_dropped_for_a_reason_still_withhold_a_projected_pick():
    y, scores, ids = customers()
    sweep = th.sweep(np.where(scores < 1, np.nan, y), scores, cluster=ids, nan_policy="omit")
    with pytest.raises(th.InfeasibleError, match="dropped rows"):
        sweep.project(0.1).pick(min_recall=0.9, **SURE)
