import copy
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import thresholds as th

Y, SCORES = [1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]
CONTAINERS = {
    "tuple": tuple,
    "numpy": np.array,
    "column": lambda values: np.array(values)[:, None],
    "masked": np.ma.array,
    "objects": lambda values: np.array(values, object),
    "big-endian": lambda values: (a := np.array(values)).astype(a.dtype.newbyteorder(">")),
    "pandas": pd.Series,
    "nullable": lambda values: pd.Series(values).convert_dtypes(),
    "arrow-backed": lambda values: pd.Series(values).convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda values: pd.Series(values, dtype="category"),
    "frame": pd.DataFrame,
    "polars": pl.Series,
    "polars frame": lambda values: pl.DataFrame({"a": values}),
    "arrow": pa.array,
    "chunked": lambda values: pa.chunked_array([values[:2], values[2:]]),
    "dictionary": lambda values: pa.array(values).dictionary_encode(),
}
WITH_NULLS = {
    "list": list,
    "masked": lambda v: np.ma.array([v[0] if x is None else x for x in v], mask=pd.isna(v)),
    "nullable": lambda values: pd.Series(pd.array(values)),
    "categorical": lambda values: pd.Series(pd.Categorical(pd.array(values))),
    "polars": pl.Series,
    "arrow": pa.array,
    "dictionary": lambda values: pa.array(values).dictionary_encode(),
}


@pytest.mark.parametrize("labels", [Y, [True, False, True, False], ["Yes", "no", "yes", "NO"]])
@pytest.mark.parametrize("kind", CONTAINERS)
def test_every_container_gives_the_same_sweep(kind, labels):
    inputs = [CONTAINERS[kind](values) for values in (labels, SCORES, [1, 2, 3, 4])]
    before = copy.deepcopy(inputs)
    s = th.sweep(inputs[0], inputs[1], sample_weight=inputs[2])
    assert (s.thresholds.tolist(), s.tp.tolist()) == (SCORES, [1, 1, 4, 4])
    for after, original in zip(inputs, before, strict=True):
        assert np.array_equal(np.asarray(after), np.asarray(original))


@pytest.mark.parametrize("labels", [[1, None, 0, 1], ["pos", None, "neg", "pos"]])
@pytest.mark.parametrize("kind", WITH_NULLS)
def test_nulls_are_found_and_large_integers_beside_them_stay_exact(kind, labels):
    y, scores = map(WITH_NULLS[kind], (labels, [2**60 + 1, 5, 2**60, None]))
    with pytest.raises(th.InputError, match="y_true and y_score on 2 rows: row 1, row 3"):
        th.sweep(y, scores)
    s = th.sweep(y, scores, nan_policy="omit")
    assert (s.thresholds.tolist(), s.roc_auc, s.n_dropped) == ([2**60 + 1, 2**60], 1, 2)


@pytest.mark.torch
def test_tensors():
    torch = pytest.importorskip("torch")
    for dtype in (torch.float32, torch.bfloat16):
        scores = torch.tensor(SCORES, dtype=dtype, requires_grad=True)
        assert th.sweep(torch.tensor(Y), scores).roc_auc == 0.75


@pytest.mark.parametrize("number", [Decimal, Fraction, np.longdouble, np.float16])
def test_any_real_numbers(number):
    assert th.sweep(Y, [number(str(score)) for score in SCORES]).roc_auc == 0.75


@pytest.mark.parametrize(
    ("negative", "positive"),
    [(0.0, 1.0), (-1, 1), ("0", "1"), ("FALSE", "True"), ("Negative", "positive"), ("neg", "POS")],
)
def test_labels_beyond_doubt(negative, positive):
    assert th.sweep([positive, negative, positive, negative], SCORES).roc_auc == 0.75
    assert th.sweep([negative] * 4, SCORES).n_positives == 0
    assert th.sweep([positive] * 4, SCORES).n_positives == 4
    assert th.sweep([positive, negative] * 2, SCORES, pos_label=negative).roc_auc == 0.25


def test_the_positive_class_may_be_absent():
    assert th.sweep(["ham"] * 4, SCORES, pos_label="spam").n_positives == 0


def test_rows_of_zero_weight_vanish():
    s = th.sweep(Y, SCORES, sample_weight=[1, 0, 1, 1])
    assert (s.thresholds.tolist(), s.n_dropped) == ([0.9, 0.4, 0.1], 0)


def test_pandas_rows_in_another_order_are_refused():
    y, scores = pd.Series(Y), pd.Series(SCORES)
    with pytest.raises(th.InputError, match="different orders"):
        th.sweep(y, scores[::-1])
    with pytest.raises(th.InputError, match="y_true and sample_weight"):
        th.sweep(y, SCORES, sample_weight=scores[::-1])
    assert th.sweep(y.set_axis([7, 3, 9, 5]), scores).roc_auc == 0.75


@pytest.mark.parametrize(
    ("y", "scores", "keywords", "message"),
    [
        ([], [], {}, "empty"),
        (Y, SCORES[:3], {}, "y_true has 4 rows, y_score has 3 rows"),
        ([0, 1, 2, 1], SCORES, {}, "found 3: 0, 1, 2"),
        ([0, 1, 0.5, 1], SCORES, {"pos_label": 1}, "third label"),
        ([-1, 0, 1, 1], SCORES, {}, "found 3"),
        (["yes", "false"] * 2, SCORES, {}, "not clear which is positive"),
        (["a", "b", "a", float("nan")], SCORES, {"pos_label": "a"}, "Missing.*row 3"),
        (Y, SCORES, {"pos_label": 2}, "matches no label"),
        (Y, SCORES, {"pos_label": "one"}, "matches no label"),
        (["spam"] * 4, SCORES, {"pos_label": 1}, "matches no label"),
        (np.linspace(0, 1, 30), np.ones(30), {}, "swapped"),
        (np.eye(4), SCORES, {}, "sweep_classes"),
        (Y, [0.9, "high", 0.4, 0.1], {}, "row 1 is 'high'"),
        (Y, [1j] * 4, {}, "complex"),
        (Y, [2**70, 2**70 + 1, 0, 1], {}, "tell apart"),
        (Y, [2**60, 2**60 + 1, 0.5, 1], {}, "tell apart"),
        (Y, np.ones((4, 2)), {}, "sums to 2"),
        (Y, np.ones((4, 3)), {}, "sweep_classes"),
        (Y, [[1], [1, 2], [1], [1]], {}, "one value per row"),
        (Y, iter(SCORES), {}, "not a sequence"),
        (Y, [np.nan] * 4, {"nan_policy": "omit"}, "No rows are left"),
        (Y, SCORES, {"sample_weight": [1, -1, 1, 1]}, "not negative.*row 1 is -1"),
        (Y, SCORES, {"sample_weight": [1, np.inf, 1, 1]}, "finite"),
        (Y, SCORES, {"sample_weight": [1e308] * 4}, "overflows"),
        (Y, SCORES, {"sample_weight": [0] * 4}, "weight of zero"),
        (Y, SCORES, {"sample_weight": SCORES, "weight_kind": "frequency"}, "whole numbers"),
        (Y, SCORES, {"sample_weight": [1e200] * 4, "weight_kind": "sampling"}, "Rescale"),
        (Y, SCORES, {"weight_kind": "sampling"}, "without weights"),
        (Y, SCORES, {"nan_policy": "drop"}, "raise, omit"),
        (Y, SCORES, {"lower_is_positive": "no"}, "True or False"),
    ],
)
def test_bad_input_names_its_cause(y, scores, keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.sweep(y, scores, **keywords)


def test_frequency_weights_must_add_up_exactly():
    options = {"weight_kind": "frequency"}
    with pytest.raises(th.InputError, match=r"less than 2\*\*53"):
        th.sweep([1, 0], [2, 1], sample_weight=[2**53, 1], **options)
    counts = th.Accumulator(**options)
    counts.update([1, 0], [2, 1], sample_weight=[2**52, 1])
    with pytest.raises(th.InputError, match=r"less than 2\*\*53"):
        counts.update([1], [2], sample_weight=[2**52])
    assert counts.sweep().n_positives == 2**52


@pytest.mark.parametrize("convert", [np.array, list, pl.Series, lambda x: np.array(x, object)])
@pytest.mark.parametrize("n_spam", [1, 900, 1999])
def test_long_columns_of_two_words(convert, n_spam):
    is_spam = np.random.default_rng(0).permutation(2000) < n_spam
    words, scores = np.where(is_spam, "spam", "ham").tolist(), is_spam + np.arange(2000) / 1500
    s = th.sweep(convert(words), scores, pos_label="spam")
    assert (s.tp.tolist(), type(s.pos_label)) == (th.sweep(is_spam, scores).tp.tolist(), str)


@pytest.mark.parametrize(
    ("stray", "message"),
    [
        ("eggs", "found 3"),
        (None, "row 7"),
        (np.nan, "row 7"),
        (pd.NA, "row 7"),
        (np.ones(2), "lists"),
    ],
)
def test_one_stray_cell_among_many_words_is_seen(stray, message):
    words = ["ham", "ham", "spam"] * 1000
    words[7] = stray
    with pytest.raises(th.InputError, match=message):
        th.sweep(words, range(3000), pos_label="spam")
