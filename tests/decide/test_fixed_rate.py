import numpy as np
import pytest
from sklearn.metrics import roc_curve

import thresholds as th


def marker(n=400, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2 == 0
    return y, rng.normal(1.5 * y)


def test_it_agrees_with_a_plain_bootstrap_of_the_rows():
    y, scores = marker(4000)
    rng, found = np.random.default_rng(1), []
    for rows in rng.integers(len(y), size=(1500, len(y))):
        threshold = np.quantile(scores[rows][~y[rows]], 0.9)
        found.append(np.mean(scores[rows][y[rows]] > threshold))
    interval = th.sweep(y, scores).interval_at("sensitivity", specificity=0.9)
    assert interval == pytest.approx(np.quantile(found, [0.025, 0.975]), abs=0.005)


def test_it_is_wider_than_the_interval_at_a_fixed_threshold():
    s = th.sweep(*marker())
    low, high = s.interval_at("recall", fpr=0.1)
    fixed = s.pick(max_fpr=0.1).interval("recall")
    assert low < fixed.low < fixed.high < high


def test_other_names_and_the_other_direction_give_the_same_interval():
    y, scores = marker()
    s = th.sweep(y, scores)
    expected = s.interval_at("recall", fpr=0.1)
    assert s.interval_at("sensitivity", specificity=0.9) == pytest.approx(expected)
    assert th.sweep(y, -scores, lower_is_positive=True).interval_at("tpr", tnr=0.9) == expected
    low, high = s.interval_at("fnr", fpr=0.1)
    assert (1 - high, 1 - low) == pytest.approx(expected)
    assert s.interval_at("fpr", recall=0.8) == pytest.approx(s.interval_at("fpr", fnr=0.2))


def test_a_flawless_sample_leaves_doubt():
    s = th.sweep([1] * 30 + [0] * 3000, range(3030, 0, -1))
    assert s.interval_at("recall", fpr=0.1) == pytest.approx((0.025 ** (1 / 30), 1), abs=0.01)
    # Thirty negatives cannot show where the highest hundredth of them lie.
    s = th.sweep([1] * 3000 + [0] * 30, range(3030, 0, -1))
    assert s.interval_at("recall", fpr=0.01) == (0, 1)


def test_across_a_tie_it_covers_the_line_and_the_usable_threshold():
    y, scores = marker(200_000)
    s, (fpr, recall, _) = th.sweep(y, np.floor(scores)), roc_curve(y, np.floor(scores))
    ends = recall[fpr <= 0.1][-1], np.interp(0.1, fpr, recall)
    assert s.interval_at("recall", fpr=0.1) == pytest.approx(ends, abs=0.006)
    ends = np.interp(0.8, recall, fpr), fpr[recall >= 0.8][0]
    assert s.interval_at("fpr", recall=0.8) == pytest.approx(ends, abs=0.006)


def test_a_coarse_sweep_covers_what_the_exact_one_does():
    y, scores = marker(100_000)
    batches = th.Accumulator(max_thresholds=16)
    batches.update(y, scores)
    low, high = batches.sweep().interval_at("recall", fpr=0.1)
    exact = th.sweep(y, scores).interval_at("recall", fpr=0.1)
    assert low <= exact.low < exact.high <= high


def test_copies_in_clusters_prove_no_more_than_their_originals():
    y, scores = marker()
    plain = th.sweep(y, scores).interval_at("recall", fpr=0.1)
    copied = th.sweep(y.repeat(10), scores.repeat(10), cluster=np.arange(400).repeat(10))
    assert copied.interval_at("recall", fpr=0.1) == pytest.approx(plain, abs=0.03)


def test_precision_follows_a_projection():
    s = th.sweep(*marker()).project(0.01)
    low, high = s.interval_at("precision", recall=0.8)
    assert low < s.pick(min_recall=0.8).precision < high < 0.1


def test_rows_without_a_score_limit_the_recall():
    y, scores = marker()
    s = th.sweep(y, np.where(np.arange(400) < 80, np.nan, scores), nan_policy="unflagged")
    assert 0.8 < s.interval_at("recall", fpr=0.7).high < 0.87
    with pytest.raises(th.InputError, match=r"past 80.0%.*without a score"):
        s.interval_at("fpr", recall=0.9)


@pytest.mark.filterwarnings("ignore::thresholds.DataWarning")
def test_rows_dropped_for_a_reason_withhold_it():
    y, scores = marker()
    s = th.sweep(y, np.where(y & (scores < 1.5), np.nan, scores), nan_policy="omit")
    with pytest.raises(th.InputError, match=r"not missing at random.*unflagged"):
        s.interval_at("recall", fpr=0.1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "Hold one rate fixed"),
        ({"fpr": 0.1, "recall": 0.5}, "Hold one rate fixed"),
        ({"precision": 0.9}, "not 'precision'. It can be recall"),
        ({"specificity": 90}, "specificity"),
    ],
)
def test_a_wrong_question_is_refused(keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.sweep(*marker()).interval_at("recall", **keywords)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_rate_that_infinite_scores_put_out_of_reach_is_refused(sign):
    y, scores = marker()
    scores[np.flatnonzero(~y)[:40]] = np.inf
    s = th.sweep(y, sign * scores, lower_is_positive=sign < 0)
    with pytest.raises(th.InputError, match=r"specificity past 80\.0%.*infinite"):
        s.interval_at("recall", specificity=0.9)
    assert s.interval_at("recall", specificity=0.8).low == 0
