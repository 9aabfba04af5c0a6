from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import from_dtype
from sklearn.metrics import roc_curve

from thresholds.core import blocks
from thresholds.core.kernel import repeats, sorting
from thresholds.core.kernel.counting import count, rank

DTYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


def brute_force(positive, scores, weights, lower):
    """Every column of a tally, in Python's own numbers, one threshold at a time."""
    rows = list(zip(positive.tolist(), scores.tolist(), weights.tolist(), strict=True))
    thresholds = sorted({score for _, score, _ in rows}, reverse=not lower)
    flagged = [[(y, w) for y, s, w in rows if (s <= t if lower else s >= t)] for t in thresholds]
    return {
        "thresholds": thresholds,
        "tp": [sum(w for y, w in part if y) for part in flagged],
        "fp": [sum(w for y, w in part if not y) for part in flagged],
        "rows": [len(part) for part in flagged],
        "tp_squares": [sum(w * w for y, w in part if y) for part in flagged],
        "fp_squares": [sum(w * w for y, w in part if not y) for part in flagged],
    }


def guarded(array, stride=1):
    """A read-only view with this stride, so that any write to an input raises."""
    view = np.repeat(array, abs(stride))[::stride]
    view.flags.writeable = False
    return view


def assert_exact(positive, scores, lower):
    weights = guarded(np.arange(len(scores)) % 7 + 0.25)  # Their sums are exact in any order.
    plain = count(positive, scores, lower_is_positive=lower)
    expected = brute_force(positive, scores, np.ones(len(scores), int), lower)
    for name in ("thresholds", "tp", "fp"):
        assert getattr(plain, name).tolist() == expected[name]
    assert plain.tp.dtype == plain.fp.dtype == np.int64
    assert plain.rows is plain.tp_squares is plain.fp_squares is None

    weighted = count(positive, scores, weights, lower_is_positive=lower, squares=True)
    columns = {name: column.tolist() for name, column in weighted.sums.items()}
    columns["thresholds"] = weighted.thresholds.tolist()
    assert weighted.positive_rows == positive.sum()
    assert columns == brute_force(positive, scores, weights, lower)
    assert (weighted.tp.dtype, weighted.rows.dtype.kind) == (np.float64, "i")

    values = guarded(np.arange(len(scores)) % 5 * 1.5, -1)
    for own, without, amounts in ((None, plain, values), (weights, weighted, weights * values)):
        valued = count(positive, scores, own, values, lower_is_positive=lower, squares=True).sums
        totals = brute_force(positive, scores, amounts, lower)
        assert valued.pop("tp_value").tolist() == totals["tp"]
        assert valued.pop("fp_value").tolist() == totals["fp"]
        assert valued.keys() == without.sums.keys()
        for name, column in valued.items():
            np.testing.assert_array_equal(column, without.sums[name], strict=True)

    distinct, row_index = rank(scores, lower_is_positive=lower)
    assert distinct.tolist() == expected["thresholds"]
    assert row_index.tolist() == [expected["thresholds"].index(s) for s in scores.tolist()]

    for thresholds in (plain.thresholds, weighted.thresholds, distinct):
        assert thresholds.dtype == scores.dtype
        assert not np.signbit(thresholds[thresholds == 0]).any()


def landmarks(dtype):
    """The scores at which a sort key changes character, and their nearest neighbours."""
    if dtype.kind != "f":
        info = np.iinfo(dtype)
        centres = [info.min, -(2**53), 0, 2**24, 2**53, 2**63, info.max]
        near = (centre + step for centre in centres for step in (-2, -1, 0, 1, 2))
        return np.array([value for value in near if info.min <= value <= info.max], dtype)
    info = np.finfo(dtype)
    with np.errstate(over="ignore"):
        centres = np.array([0, info.tiny, 0.5, 1, 1.5, 2, 2.0**53, info.max], dtype)
        near = [np.nextafter(centres, dtype.type(way)) for way in (-np.inf, np.inf)]
    values = np.concatenate([centres, *near])
    return np.concatenate([values, -values])


@st.composite
def labelled_scores(draw):
    dtype = np.dtype(draw(st.sampled_from(["f8", "f8", "f4", *DTYPES])))
    kinds = [from_dtype(dtype, allow_nan=False), st.sampled_from(list(landmarks(dtype)))]
    if dtype.kind == "f":
        kinds += [st.floats(-top, top, width=8 * dtype.itemsize) for top in (1, 40)]
    values = draw(st.sampled_from([*kinds, st.one_of(kinds)]))
    pool = draw(st.lists(values, min_size=1, max_size=12))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    scores = rng.choice(np.array(pool, dtype), draw(st.integers(1, 50)))
    positive = rng.random(len(scores)) < draw(st.sampled_from([0.5, 0.1, 0, 1]))
    stride = draw(st.sampled_from([1, 2, -1]))
    return guarded(positive, stride), guarded(scores, stride)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    labelled_scores(),
    st.booleans(),
    st.sampled_from([1, 3, 8, 64]),
    st.sampled_from([0, 1, 4]),
    st.integers(1, 5),
)
def test_any_scores_match_brute_force(data, lower, block_size, slot_bits, n_cores):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "ROWS_FOR_A_THREAD", 1)
        patch.setattr(blocks, "n_cores", lambda: n_cores)
        patch.setattr(repeats, "SPAN", 20)
        patch.setattr(blocks, "BLOCK_SIZE", block_size)
        if slot_bits:  # A tiny table that is never given up on: collisions and misses abound.
            patch.setattr(repeats, "MIN_ROWS", 1)
            patch.setattr(repeats, "SLOT_BITS", slot_bits)
            patch.setattr(repeats, "SAMPLE_SIZE", 4)
            patch.setattr(repeats, "MAX_MISS_RATE", 1)
        assert_exact(*data, lower)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
def test_landmarks_up_to_every_magnitude(dtype, lower, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 16)
    rng = np.random.default_rng(0)
    values = landmarks(np.dtype(dtype))
    sizes = np.abs(values.astype(float))
    for largest in np.unique(sizes):
        for smallest in (0, min(largest, 0.25)):
            scores = rng.permutation(np.tile(values[(smallest <= sizes) & (sizes <= largest)], 2))
            assert_exact(guarded(rng.random(len(scores)) < 0.5), guarded(scores), lower)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("spread", [30, 3_000, 300_000])
def test_scores_closer_than_the_keys_can_tell(spread, lower, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 16)
    rng = np.random.default_rng(spread)
    scores = np.append(1 + rng.integers(spread, size=150) * 2.0**-52, [-np.inf, np.inf])
    assert_exact(rng.random(len(scores)) < 0.5, scores, lower)


def test_a_process_that_treats_subnormals_as_zero_avoids_label_keys(monkeypatch):
    monkeypatch.setattr(sorting.math, "ulp", lambda _: 0.0)
    monkeypatch.delattr(sorting, "_pack_labels")
    assert_exact(np.array([True, False, True]), np.array([0.0, 0.0, 0.5]), lower=False)


SHAPES = {
    "probabilities": lambda z: 1 / (1 + np.exp(-z)),
    "saturated": lambda z: 1 / (1 + np.exp(-30 * z)),
    "logits": lambda z: z,
    "float32": lambda z: z.astype(np.float32),
    "rounded": lambda z: z.round(2),
    "tied at first": lambda z: np.where(np.arange(len(z)) < len(z) // 2, z.round(), z),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weighted", [False, True])
def test_full_size_blocks_match_scikit_learn(shape, weighted):
    rng = np.random.default_rng(1)
    positive = rng.random(repeats.MIN_ROWS + 5) < 0.3
    scores = SHAPES[shape](rng.normal(size=len(positive)) + positive)
    weights = rng.random(len(scores)) + 0.01 if weighted else None
    assert (repeats.merge_repeats(positive, scores, weights, False) is not None) == (
        shape == "rounded"
    )
    tally = count(positive, scores, weights)
    fpr, tpr, thresholds = roc_curve(
        positive, scores, sample_weight=weights, drop_intermediate=False
    )
    assert np.array_equal(tally.thresholds, thresholds[1:])
    assert np.allclose(tally.tp / tally.tp[-1], tpr[1:], rtol=1e-11, atol=0)
    assert np.allclose(tally.fp / tally.fp[-1], fpr[1:], rtol=1e-11, atol=0)


def test_a_heavy_class_does_not_swamp_a_light_one():
    positive = np.arange(6) % 2 == 0
    tally = count(positive, -np.arange(6.0), np.where(positive, 1e200, 1e-200))
    assert tally.tp.tolist() == list(accumulate([1e200, 0] * 3))
    assert tally.fp.tolist() == list(accumulate([0, 1e-200] * 3))
    assert tally.tp_squares is tally.fp_squares is None


def test_weighted_totals_never_decrease_across_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 5)
    rng = np.random.default_rng(2)
    positive, weights = rng.random(2000) < 0.5, 10 ** rng.uniform(-18, 3, 2000)
    tally = count(positive, -np.arange(2000), weights)
    for totals, member in ((tally.tp, positive), (tally.fp, ~positive)):
        steps = np.diff(totals, prepend=0)
        assert (steps >= 0).all()
        assert (steps[~member] == 0).all()


@pytest.mark.parametrize("weights", [None, np.ones(5000)])
def test_few_thresholds_keep_no_large_buffer_alive(weights):
    scores = np.arange(5000) % 3 / 2
    tally = count(scores > 0, scores, weights)
    columns = [tally.thresholds, *tally.sums.values(), rank(scores)[0]]
    assert all(column.base is None for column in columns)


@pytest.mark.parametrize("shape", [*SHAPES, "infinite", "huge"])
@pytest.mark.parametrize("weighted", [False, True])
def test_any_number_of_threads_gives_the_same_bits(monkeypatch, shape, weighted):
    for module, name, small in [(blocks, "BLOCK_SIZE", 500), (blocks, "ROWS_FOR_A_THREAD", 1000)]:
        monkeypatch.setattr(module, name, small)
    monkeypatch.setattr(repeats, "MIN_ROWS", 1)
    monkeypatch.setattr(repeats, "SPAN", 3000)
    monkeypatch.setattr(repeats, "SAMPLE_SIZE", 2000)
    rng = np.random.default_rng(0)
    positive, z = rng.random(20_011) < 0.3, rng.normal(size=20_011)
    odd = {"infinite": np.inf, "huge": 1e300}
    scores = SHAPES[shape](z) if shape in SHAPES else np.where(abs(z) > 2, z * odd[shape], z)
    weights = rng.lognormal(size=len(z)) if weighted else None

    def columns(n_cores):
        monkeypatch.setattr(blocks, "n_cores", lambda: n_cores)
        tally = count(positive, scores, weights, squares=True)
        return [each.tobytes() for each in (tally.thresholds, *tally.sums.values(), *rank(scores))]

    assert columns(1) == columns(2) == columns(3) == columns(7) == columns(64)


def test_infinite_scores_keep_the_quick_sort(monkeypatch):
    monkeypatch.delattr(sorting, "_pack_rows")
    scores = np.array([np.inf, -30.0, 0.5, -np.inf, np.inf])
    tally = count(np.array([True, False, True, False, False]), scores)
    assert (tally.thresholds.tolist(), tally.tp.tolist()) == (
        [np.inf, 0.5, -30, -np.inf],
        [1, 2, 2, 2],
    )


@pytest.mark.parametrize("n_distinct", [5_000, 200_000])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_the_estimate_of_distinct_scores_is_near(n_distinct, dtype):
    scores = np.random.default_rng(0).integers(n_distinct, size=400_000)
    scores = (scores if dtype == "i8" else scores / n_distinct).astype(dtype)
    found = repeats.about_how_many(np.array_split(scores, 7))
    assert found == pytest.approx(len(np.unique(scores)), rel=0.3)


@pytest.mark.parametrize("n_groups", [1, 3, 40, 700])
@pytest.mark.parametrize("n_rows", [0, 1, 2000])
def test_each_group_gets_its_own_rows_in_order(monkeypatch, n_rows, n_groups):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 50)
    monkeypatch.setattr(blocks, "ROWS_FOR_A_THREAD", 1)
    rng = np.random.default_rng(n_groups)
    numbers = guarded(2 * rng.integers(n_groups, size=n_rows, dtype=np.uint16))
    columns = guarded(rng.random(n_rows), -1), guarded(rng.random(n_rows) < 0.5, 2)
    found = sorting.split_by_group(numbers, *columns)
    assert list(found) == sorted(set(numbers.tolist()))
    for number, own in found.items():
        for some, column in zip(own, columns, strict=True):
            np.testing.assert_array_equal(some, column[numbers == number], strict=True)
