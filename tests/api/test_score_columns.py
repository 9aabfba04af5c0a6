"""Which of several numbers for a row is the score, in arrays and frames."""

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import thresholds as th

pytestmark = pytest.mark.filterwarnings("error::thresholds.DataWarning")

POSITIVE = np.array([1, 0, 1, 0, 0])
P = np.array([0.875, 0.625, 0.5, 0.25, 0.125])
WORDS = np.array(["ham", "spam"])[POSITIVE]


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("labels", "pos_label", "names"),
    [
        (("ham", "spam"), "spam", ("ham", "spam")),
        (("ok", "fraud"), "fraud", ("P(ok)", "P(Fraud)")),
        (("ham", "spam"), "spam", ("p_not_spam", "p_spam")),
        (("ham", "spam"), "spam", ("other", "spam")),
        ((0, 1), None, ("NEGATIVE", "POSITIVE")),
        ((2, 7), 7, ("class_2", "class_7")),
    ],
)
def test_names_outrank_order(form, labels, pos_label, names):
    y = np.array(labels)[POSITIVE]
    columns = [(names[0], 1 - P), (names[1], P)]
    for order in (columns, columns[::-1]):
        scores = form(dict(order))
        assert th.sweep(y, scores, pos_label=pos_label).thresholds.tolist() == P.tolist()
    batches = th.Accumulator(pos_label=pos_label)
    for row in range(len(y)):
        batches.update(y[[row]], form({name: p[[row]] for name, p in columns[::-1]}))
    assert batches.sweep().thresholds.tolist() == P.tolist()


def test_numbered_columns_follow_the_sorted_labels_and_other_names_are_refused():
    for y, names in [(POSITIVE + 1, [0, 1]), (POSITIVE, ["V1", "V2"])]:
        scores = pd.DataFrame(np.c_[1 - P, P], columns=names)
        assert th.sweep(y, scores, pos_label=y[0]).thresholds.tolist() == P.tolist()
    with pytest.raises(th.InputError, match="not named after the labels"):
        th.sweep(POSITIVE, {"clean": 1 - P, "toxic": P})


@pytest.mark.parametrize("column", [pd.Series, pl.Series, pa.array])
def test_lists_records_and_pairs_in_cells(column):
    lists = [[1 - p, p] for p in P.tolist()]
    records = [{"spam": p, "ham": 1 - p} for p in P.tolist()]
    pairs = [
        [{"label": name, "score": row[name]} for name in sorted(row, key=row.get)]
        for row in records
    ]
    for cells in (lists, records, pairs):
        found = th.sweep(
            [*WORDS, "ham"], column([*cells, None]), pos_label="spam", nan_policy="unflagged"
        )
        assert (found.thresholds.tolist(), found.n_samples) == (P.tolist(), 6)
    assert th.sweep_classes(WORDS, column(pairs))["spam"].thresholds.tolist() == P.tolist()
    with pytest.raises(th.InputError, match="confidence in the predicted class"):
        th.sweep(WORDS, column([row[1:] for row in pairs]), pos_label="spam")


def test_bfloat16():
    scores = P.astype(ml_dtypes.bfloat16)
    assert th.sweep(POSITIVE, scores).thresholds.tolist() == P.tolist()


@pytest.mark.torch
def test_a_dict_of_tensors():
    import torch

    p = torch.tensor(P, dtype=torch.bfloat16, requires_grad=True)
    assert th.sweep(POSITIVE, {"yes": p, "no": 1 - p}).thresholds.tolist() == P.tolist()
    table = {"label": torch.tensor(POSITIVE), "score": p}
    assert th.sweep_table(table).thresholds.tolist() == P.tolist()


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_numbers_as_text_sort_two_ways(form):
    labels = [str(number) for number in range(11)]
    scores = form(np.eye(11)[[sorted(labels).index(label) for label in labels]] * np.arange(2, 13))
    with pytest.raises(th.InputError, match="in order with labels"):
        th.sweep_classes(labels, scores)
    with pytest.warns(th.DataWarning, match="distinct scores"):
        assert th.sweep_classes(labels, scores, sorted(labels)).accuracy == 1


def test_labels_cut_from_the_scores_leave_no_margin():
    scores = np.random.default_rng(0).random(200)
    with pytest.warns(th.DataWarning, match="the model's own prediction"):
        th.sweep(scores > 0.3, scores)
    assert th.sweep(scores > 0.3, scores + (scores > 0.3)).roc_auc == 1
