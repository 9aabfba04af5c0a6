import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import thresholds as th
from tests.coarse_checks import assert_part_of, assert_same, scored
from thresholds.core.binning import edges, store


@pytest.fixture
def small_limits(monkeypatch):
    """Makes a few thousand rows merge and coarsen as often as millions would."""
    monkeypatch.setattr(store, "_WAITING_ROWS", 64)
    monkeypatch.setattr(edges, "capacity", lambda cap: 4 * cap.size)


def fed(*batches, **options):
    counts = th.Accumulator(**options)
    for labels, scores, *weights in batches:
        counts.update(labels, scores, sample_weight=weights[0] if weights else None)
    return counts


def split(rng, parts, *columns):
    cuts = np.sort(rng.integers(0, len(columns[0]), parts))
    return list(zip(*(np.split(column, cuts) for column in columns), strict=True))


@pytest.mark.parametrize("seed", range(12))
def test_any_split_and_order_equals_one_sweep(seed, small_limits):
    rng = np.random.default_rng(seed)
    labels, scores = scored(2000, seed)
    scores = [scores, scores.round(2).astype("f4"), (scores * 99).astype("u1")][seed % 3]
    options = {"lower_is_positive": seed % 2 == 1}
    columns = [labels, scores]
    if seed >= 6:
        options["weight_kind"] = "sampling"
        columns.append(rng.integers(0, 9, 2000) / 7)
    batches = split(rng, 80, *columns)
    workers = [pickle.loads(pickle.dumps(fed(*batches[k::5], **options))) for k in range(5)]
    exact = th.sweep(labels, scores, sample_weight=columns[2] if seed >= 6 else None, **options)
    assert_same(sum(workers).sweep(), exact)
    assert_same((workers[3] + (workers[1] + workers[4]) + sum(workers[:3:2])).sweep(), exact)


@pytest.mark.parametrize("lower", [False, True])
def test_a_capped_result_depends_only_on_the_scores(lower, small_limits):
    rng = np.random.default_rng(0)
    labels, scores = scored(6000)
    options = {"max_thresholds": 60, "keep_thresholds": 0.3, "lower_is_positive": lower}
    whole = fed((labels, scores), **options).sweep()
    assert whole.is_coarse and 50 <= len(whole) <= 60
    exact = th.sweep(labels, scores, lower_is_positive=lower)
    assert_part_of(whole, exact)
    assert whole.at(0.3).tp == exact.at(0.3).tp
    order = scores.argsort()
    batches = split(rng, 50, rng.permutation(labels), scores[order])
    workers = [fed(*batches[k : k + 17], **options) for k in (34, 0, 17)]
    assert sum(workers).sweep().thresholds.tolist() == whole.thresholds.tolist()


def test_a_cap_bounds_the_state(small_limits):
    counts = fed(*(scored(1000, seed) for seed in range(30)), max_thresholds=50)
    assert len(pickle.dumps(counts)) < 20_000


def test_a_named_threshold_survives_a_change_of_type(small_limits):
    labels, scores = scored(3000)
    narrow = np.append(scores[:2000], [0.7] * 5).astype("f4")
    wide = np.append(scores[2005:], [0.7, 0.69999999, 0.70000001])
    labels = np.append(labels, [1, 0, 1])
    options = {"max_thresholds": 20, "keep_thresholds": [0.7]}
    found = fed((labels[:2005], narrow), (labels[2005:], wide), **options).sweep()
    assert found.at(0.7).flagged == (np.concatenate([narrow, wide]) >= 0.7).sum()


def test_buffers_can_be_reused_and_sums_are_independent():
    labels, scores, weights = np.array([True, False]), np.array([0.9, 0.1]), np.ones(2)
    first = fed((labels, scores, weights))
    labels[:], scores[:], weights[:] = False, 0.5, 7
    total, twin, earlier = first + first, copy.copy(first), first.sweep()
    first.update([1], [0.3])
    assert total.sweep().tp.tolist() == [2, 2]
    assert twin.sweep().thresholds.tolist() == earlier.thresholds.tolist() == [0.9, 0.1]
    assert first.sweep().tp.tolist() == [1, 2, 2]


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (([-1], [0.5]), "found 3"),
        ((["yes"], [0.5]), "found 3"),
        (([1, 0], [0.5]), "Lengths differ"),
        (([], [0.5]), "Lengths differ"),
        (([1], [np.nan]), "Missing values"),
        (([1], [0.5], [-1]), "not negative"),
        (([1], [0.5], [1e308]), "overflows"),
        (([1], [2**53 + 1]), "same type"),
        (([1], [[0.5, 0.9]]), "not class probabilities"),
    ],
)
def test_a_refused_batch_changes_nothing(batch, message):
    counts = fed(([1, 0], [0.8, 0.2], [1e308, 1]))
    before = pickle.dumps(counts)
    with pytest.raises(th.InputError, match=message):
        counts.update(*batch[:2], sample_weight=batch[2] if batch[2:] else None)
    assert pickle.dumps(counts) == before


def test_batches_with_nothing_left_are_fine():
    gaps = ([], []), ([None, 1], [0.5, np.nan]), ([0], [0.7], [0])
    counts = fed(*gaps, nan_policy="omit")
    with pytest.raises(th.InputError, match="no rows"):
        counts.sweep()
    counts.update([1, 0], [3, 2])
    assert_same(counts.sweep(), th.sweep([1, 0, None, None], [3, 2, 1, 1], nan_policy="omit"))
    assert repr(counts) == "Accumulator of 2 rows, and 2 dropped for a missing value"


def test_labels_are_judged_over_all_batches():
    assert fed((["no"], [1]), (["YES"], [2])).sweep().pos_label == "YES"
    with pytest.raises(th.InputError, match="not clear which is positive"):
        fed(([1], [0.5]), ([2], [0.6]))
    with pytest.raises(th.InputError, match="matches no label"):
        fed((["ham"], [1]), pos_label="spma") + fed((["spam"], [2]), pos_label="spma")


@pytest.mark.parametrize(("positive", "other"), [(1, 2), (1, 0), ("spam", "ham"), ("a", "b")])
def test_the_positive_column_waits_for_both_classes(positive, other):
    first, second = ([positive], [[0.8, 0.2]]), ([other], [[0.3, 0.7]])
    exact = th.sweep([positive, other], [[0.8, 0.2], [0.3, 0.7]], pos_label=positive)
    counts = fed(first, pos_label=positive)
    if positive == 1:
        assert counts.sweep().thresholds.tolist() == [0.2]
    assert_same((counts + fed(second, pos_label=positive)).sweep(), exact)
    counts.update(*second)
    assert_same(counts.sweep(), exact)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (np.float32([0.1]), np.float64([0.1]), [float(np.float32(0.1)), 0.1]),
        (np.uint64([2**63 + 1]), np.int64([2**63 - 1]), [2**63 + 1, 2**63 - 1]),
        (np.uint64([2**53 + 1]), np.int8([-1]), [2**53 + 1, -1]),
        ([1], [0.5], [1.0, 0.5]),
        ([-0.0], [0.0], [0.0]),
    ],
)
def test_scores_of_mixed_types_stay_exact(first, second, expected):
    counts = fed(([1], first))
    counts.sweep()
    counts.update([0], second)
    assert repr(counts.sweep().thresholds.tolist()) == repr(expected)


def test_rows_without_weights_weigh_one(small_limits):
    labels, scores = scored(300)
    weights = np.append(np.ones(200), np.full(100, 2.5))
    batches = (labels[:200], scores[:200]), (labels[200:], scores[200:], weights[200:])
    exact = th.sweep(labels, scores, sample_weight=weights, weight_kind="sampling")
    assert_same(fed(*batches, weight_kind="sampling").sweep(), exact)
    with pytest.raises(th.InputError, match="without weights"):
        fed(batches[0], weight_kind="sampling").sweep()


def test_column_names_carry_over():
    batch = pd.Series([1, 0], name="fraud"), pd.Series([0.9, 0.1], name="risk")
    assert "risk >= 0.5" in str(fed(batch, batch).sweep().at(0.5))


def test_only_like_accumulators_add():
    with pytest.raises(th.InputError, match="differ in lower_is_positive and max_thresholds"):
        th.Accumulator() + th.Accumulator(lower_is_positive=True, max_thresholds=9)
    with pytest.raises(TypeError):
        1 + th.Accumulator()


@pytest.mark.parametrize(
    ("labels", "scores", "message"),
    [
        ([0, 2], [0.1, 0.2], "labels in y_true are 0, 2"),
        ([1, -1], [0.1, 0.2], "two labels"),
        ([0, np.nan], [0.1, 0.2], "Missing"),
        ([0, 1], [0.1, np.nan], "Missing"),
        ([0, 1], [0.1], "Lengths"),
    ],
)
def test_a_late_batch_is_checked_like_the_first(labels, scores, message):
    counts = th.Accumulator()
    for _ in range(3):
        counts.update(np.array([0, 1, 1]), np.array([0.2, 0.9, 0.5]))
    with pytest.raises(th.InputError, match=message):
        counts.update(np.array(labels), np.array(scores))
    assert counts.sweep().tp.tolist() == [3, 6, 6]


@pytest.mark.parametrize("pos_label", [None, 0])
@pytest.mark.parametrize("digits", [1, 4, 17])
def test_thousands_of_small_batches_in_one_buffer(pos_label, digits):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=160_000)
    scores = (rng.random(len(y)) + (y == (pos_label is None))).round(digits)
    counts, buffer = th.Accumulator(pos_label=pos_label), np.empty(64)
    for start in range(0, len(y), 64):
        buffer[:] = scores[start : start + 64]
        counts.update(y[start : start + 64], buffer)
    found, expected = counts.sweep(), th.sweep(y, scores, pos_label=pos_label)
    assert found.to_dict() == expected.to_dict() and np.array_equal(found.fp, expected.fp)
    assert (len(pickle.dumps(counts)) < 1_000_000) == (digits < 17)


@pytest.mark.parametrize("cap", [None, 2])
@pytest.mark.parametrize("kind", [None, "frequency", "sampling"])
@pytest.mark.parametrize("nan_policy", ["unflagged", "omit"])
def test_only_rows_without_a_score_have_weights(nan_policy, kind, cap):
    options = {"nan_policy": nan_policy, "weight_kind": kind}
    y, scores = [1, 0, 1, 1, 0], [0.9, 0.6, 0.4, np.nan, np.nan]
    batches = (y[:3], scores[:3]), (y[3:], scores[3:], [2, 5])
    found = fed(*batches, max_thresholds=cap, **options).sweep()
    whole = th.sweep(y, scores, sample_weight=[1, 1, 1, 2, 5], **options)
    assert (found.n_positives, found.n_negatives) == (
        (4, 6) if nan_policy == "unflagged" else (2, 1)
    )
    assert found.at(0.4).recall == whole.at(0.4).recall
    if kind is not None:
        assert found.at(0.4).interval("recall") == whole.at(0.4).interval("recall")


@pytest.mark.parametrize("first, second", [([[0.2, 0.8]], [0.1]), ([0.8], [[0.9, 0.1]])])
def test_a_batch_that_leaves_the_positive_column_unclear_changes_nothing(first, second):
    counts = fed(([1], first), pos_label=1)
    with pytest.raises(th.InputError, match="which column"):
        counts.update([1, "other"], second * 2)
    counts.update([0], [0.3])
    assert str(counts) == "Accumulator of 2 rows"
    assert counts.sweep().thresholds.tolist() == [0.8, 0.3]
