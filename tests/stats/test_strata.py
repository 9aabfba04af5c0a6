"""Bounds under sampling weights, and the largest weight that they allow for in each cell."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import f

import thresholds as th
from thresholds.decide.certify import certified_cuts, pvalue_to_pass
from thresholds.decide.goal import Goal

LIMITS = [
    {"min_precision": 0.7},
    {"min_recall": 0.7},
    {"max_fpr": 0.3},
    {"min_npv": 0.7},
    {"max_flagged_rate": 0.6},
    {"min_precision": 0.6, "min_recall": 0.4},
]


def band(low, high, rows, positives, weight, negative_weight=None):
    """Evenly spaced scores, among which the positives are evenly spread."""
    labels = np.diff(np.arange(rows + 1) * positives // rows) > 0
    weights = np.where(labels, weight, negative_weight or weight)
    return np.array([labels, np.linspace(low, high, rows), weights])


def swept(*bands, **options):
    labels, scores, weights = np.hstack(bands)
    return th.sweep(labels, scores, sample_weight=weights, weight_kind="sampling", **options)


def unseen(sweep, threshold):
    """What an unseen row weighs in tp, fp, fn and tn."""
    sample = sweep.at(threshold).context.sample
    return [cell.unit for cell in (sample.tp, sample.fp, sample.fn, sample.tn)]


def test_the_bounds_are_the_f_interval_for_a_ratio_of_weighted_counts():
    def bound_on_odds(top, bottom, largest):
        bottom = np.r_[bottom, largest]
        freedom = [2 * each.sum() ** 2 / (each**2).sum() for each in (top, bottom)]
        return top.sum() / bottom.sum() * f.ppf(0.025, *freedom)

    bands = band(0.8, 1, 200, 190, 1), band(0.5, 0.79, 40, 20, 9), band(0, 0.49, 100, 2, 70)
    labels, scores, weights = np.hstack(bands)
    hits, alarms = (weights[(scores >= 0.5) & (labels == label)] for label in (1, 0))
    low, high = bound_on_odds(hits, alarms, 9), 1 / bound_on_odds(alarms, hits, 9)
    expected = low / (1 + low), high / (1 + high)
    assert swept(*bands, strata=[0.8, 0.5]).at(0.5).interval("precision") == approx(expected)


@pytest.mark.parametrize("threshold", [0.9, 0.85, 0.5])
def test_heavy_rows_far_below_leave_precision_as_it_is(threshold):
    top = band(0.9, 1, 500, 490, 20)
    interval = (
        swept(top, band(0, 0.2, 200, 0, 8000), strata=0.5).at(threshold).interval("precision")
    )
    assert interval == approx(th.sweep(*top[:2]).at(threshold).interval("precision"))
    assert interval == approx((0.964, 0.990), abs=5e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_threshold_past_the_last_light_row_allows_for_the_next_stratum(sign):
    rows = np.hstack([band(0.9, 1, 1000, 950, 1), band(0, 0.82, 300, 3, 100)]) * [[1], [sign], [1]]
    sweep = swept(rows, lower_is_positive=sign < 0, strata=[sign * 0.9])
    assert unseen(sweep, sign * 0.9) == approx([1, 1, 100, 100])
    assert unseen(sweep, sign * 0.86) == approx([100] * 4)


def test_a_threshold_is_not_rounded_into_the_next_stratum():
    last = band(0.90099, 0.90099, 1, 1, 1)
    sweep = swept(band(0.901, 0.91, 1000, 980, 1), last, band(0, 0.89, 300, 3, 100), strata=0.90099)
    point = sweep.pick(min_precision=0.9, confidence_level=0.95)
    assert point.short_threshold == 0.90099


@pytest.mark.parametrize(
    ("top", "bottom", "expected"),
    [
        ((1, 100), (3, 1, 100), [1, 100, 1, 100]),  # by label
        ((1, 1), (0, 50, 50), [1, 1, 50, 50]),  # by score, with no heavy positive drawn
        ((1, 3), (3, 10, 30), [1, 3, 10, 30]),  # by both
        ((1, 3), (0, 10, 30), [1, 3, 30, 30]),  # nothing shows that low positives are lighter
        ((1, 1), (30, 1, 50), [1, 1, 1, 50]),  # every positive, and negatives by score
        ((40, 40), (3, 1, 1), [40, 40, 1, 1]),  # heavy at the top
    ],
)
def test_each_cell_allows_for_the_largest_weight_of_its_class_and_side(top, bottom, expected):
    sweep = swept(band(0.502, 1, 200, 180, *top), band(0, 0.498, 200, *bottom), strata=0.5)
    assert unseen(sweep, 0.5) == approx(expected)


@pytest.mark.parametrize(
    ("top", "bottom", "expected"),
    [
        ((180, 1, 100), (3, 1, 100), [1, 100, 1, 100]),  # by label alone
        ((180, 1, 1), (3, 50, 50), [50] * 4),
        ((180, 1, 3), (3, 10, 30), [30] * 4),
        ((200, 1, 1), (0, 50, 50), [50] * 4),  # by label, or as well by score
    ],
)
def test_without_strata_an_unseen_row_is_as_heavy_as_any(top, bottom, expected):
    assert unseen(swept(band(0.502, 1, 200, *top), band(0, 0.498, 200, *bottom)), 0.5) == approx(
        expected
    )


def test_no_strata_says_that_classes_that_never_meet_were_sampled_by_label():
    sweep = swept(band(0.502, 1, 200, 200, 1), band(0, 0.498, 200, 0, 50), strata=[])
    assert unseen(sweep, 0.5) == approx([1, 50, 1, 50])


def test_a_class_that_a_stratum_lacks_is_as_much_heavier_as_elsewhere():
    sweep = swept(band(0.502, 1, 200, 200, 1), band(0, 0.498, 200, 5, 10, 30), strata=0.5)
    assert unseen(sweep, 0.5) == approx([1, 3, 10, 30])


@pytest.mark.parametrize("path", ["arrays", "batches", "coarse", "file", "streamed"])
def test_one_heavy_row_among_tied_light_ones_counts_by_every_path(path, tmp_path):
    rows = np.hstack([band(2, 2, 50, 40, 1), band(1, 1, 900, 9, 1), band(1, 1, 1, 0, 100)])
    labels, scores, weights = np.hstack([rows, band(0, 0.9, 50, 0, 7)])
    options = {"weight_kind": "sampling", "strata": [1, 2]}
    if path in ("coarse", "streamed"):
        options |= {"max_thresholds": 20, "keep_thresholds": [1, 2]}
    if path == "arrays":
        sweep = th.sweep(labels, scores, sample_weight=weights, **options)
    elif path in ("batches", "coarse"):
        parts = [th.Accumulator(**options) for _ in range(3)]
        for start, part in enumerate(parts):
            part.update(labels[start::3], scores[start::3], sample_weight=weights[start::3])
        sweep = pickle.loads(pickle.dumps(sum(parts))).sweep()
    else:
        file, table = tmp_path / "rows.csv", np.c_[labels, scores, weights]
        np.savetxt(file, table, "%g", ",", header="label,score,w", comments="")
        sweep = th.sweep_table(file, weight="w", **options)
    assert unseen(sweep, 2) == approx([1, 1, 100, 100])
    assert unseen(sweep, 1) == approx([100, 100, 7, 7])
    assert unseen(pickle.loads(pickle.dumps(sweep)), 1) == approx([100, 100, 7, 7])


def test_float32_scores_on_a_boundary_are_in_the_flagged_stratum():
    labels, scores, weights = np.hstack([band(0.7, 1, 200, 190, 1), band(0, 0.6, 50, 1, 40)])
    sweep = th.sweep(
        labels, scores.astype("f4"), sample_weight=weights, weight_kind="sampling", strata=0.7
    )
    for threshold in (0.7, sweep.thresholds[199]):
        assert unseen(sweep, threshold) == approx([1, 1, 40, 40])


def test_a_stratum_without_rows_withholds_what_rests_on_it():
    sweep = swept(band(0.8, 1, 500, 495, 1), band(0, 0.3, 500, 0, 2), strata=[0.8, 0.4])
    level = {"confidence_level": 0.95}
    assert sweep.check(0.8, min_precision=0.9, **level)
    for verdict in (
        sweep.check(0.7, min_precision=0.9, **level),
        sweep.check(0.8, min_recall=0.5, **level),
        sweep.check(0.8, min_npv=0.5, **level),
        sweep.project(0.1).check(0.8, min_precision=0.5, **level),
        sweep.check(min_recall=0.5, **level),
    ):
        assert verdict.status == "inconclusive"
        assert "from 0.4 to 0.8 has no rows" in verdict.reason
    assert sweep.check(0.4, min_npv=0.9, **level)
    assert sweep.pick(min_precision=0.9, **level).threshold >= 0.8
    assert sweep.at(0.8).interval("recall") == sweep.roc_auc_interval() == (0, 1)
    with pytest.raises(th.InputError, match="has no rows"):
        sweep.bootstrap()


def test_a_result_that_wants_strata_says_so_and_is_settled_by_them():
    bands = band(0.8, 1, 600, 580, 1), band(0, 0.79, 600, 2, 100)
    limits = {"min_precision": 0.9, "confidence_level": 0.95}
    for threshold in (0.8, None):
        verdict = swept(*bands).check(threshold, **limits)
        assert verdict.status == "inconclusive" and "strata" in verdict.reason
        assert swept(*bands, strata=0.8).check(threshold, **limits)
    too_near = swept(*bands).check(0.8, min_precision=0.965, confidence_level=0.95)
    assert too_near.status == "inconclusive" and "strata" not in too_near.reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight_kind": "frequency", "strata": 0.5}, "weight_kind='sampling'"),
        ({"weight_kind": "sampling", "strata": ["high"]}, "strata"),
        ({"weight_kind": "sampling", "strata": [0.5, np.inf]}, "infinite"),
        (
            {"weight_kind": "sampling", "strata": 0.5, "value": [1, 2], "rank_by_value": True},
            "ranks",
        ),
    ],
)
def test_strata_that_cannot_apply_are_refused(options, message):
    with pytest.raises(th.InputError, match=message):
        th.sweep([0, 1], [0.2, 0.9], sample_weight=[2, 1], **options)


def test_a_row_too_light_to_show_in_the_totals_leaves_no_cell_weightless():
    sweep = swept([[0, 0], [2, 1], [1e9, 1e-9]])
    assert min(unseen(sweep, 0)) > 0


def test_a_projected_precision_allows_for_unseen_positives():
    """Three more low positives would halve recall, and with it the odds of an alert being right."""
    sweep = swept(band(0.5, 1, 1000, 900, 1), band(0, 0.499, 500, 0, 300)).project(0.01)
    point = sweep.at(0.5)
    low = point.interval("precision").low
    assert low / (1 - low) < 0.5 * point.precision / (1 - point.precision)


@pytest.mark.parametrize("limits", LIMITS)
def test_equal_weights_certify_what_no_weights_do(limits):
    rng = np.random.default_rng(0)
    labels = rng.random(3000) < 0.4
    scores = rng.normal(2 * labels).round(2)
    sweeps = th.sweep(labels, scores), swept([labels, scores, np.full(3000, 0.37)])
    plain, weighted = (each.pick(confidence_level=0.95, **limits).threshold for each in sweeps)
    assert weighted == plain


def awkward_rows(rng):
    """Weights that depend on the score, on the label and on neither, each in some samples."""
    n = rng.integers(100, 1500)
    labels = rng.random(n) < rng.uniform(0.3, 0.7)
    scores = rng.normal(rng.uniform(1, 4) * labels).round(rng.choice([1, 9]))
    weights = rng.choice([1, 1, 5, 60], 3)[np.digitize(scores, np.sort(rng.uniform(0, 3, 2)))]
    weights = weights * np.where(labels, *rng.choice([1, 1, 10], 2))
    weights = weights * np.where(rng.random(n) < 0.005, rng.choice([1, 30, 300]), 1)
    return np.array([labels, scores, weights * rng.lognormal(0, rng.choice([0, 0.5]), n)])


@settings(max_examples=100)
@given(st.integers(0, 2**32), st.sampled_from(LIMITS), st.sampled_from([None, 0.3]))
def test_a_certified_pick_passes_its_own_check(seed, limits, prevalence):
    sweep = swept(awkward_rows(np.random.default_rng(seed)), strata=[1, 2] if seed % 2 else None)
    sweep = sweep.project(prevalence) if prevalence else sweep
    context, rates = sweep.context, Goal.parse(**limits).rates
    cuts = np.flatnonzero(certified_cuts(context, rates, 0.05))
    assert (pvalue_to_pass(context.sample_at(cuts), rates) <= 0.05).all()
    if len(cuts):
        point = sweep.pick(confidence_level=0.95, **limits)
        for threshold in (point.threshold, point.short_threshold):
            assert sweep.check(threshold, confidence_level=0.95, **limits)


def test_a_common_threshold_stays_out_of_a_stratum_that_one_group_did_not_draw():
    gapped = np.hstack([band(0.9, 1, 500, 490, 1), band(0, 0.8, 300, 3, 100)])
    labels, scores, weights = np.hstack([gapped, band(0.85, 1, 800, 790, 1)])
    groups = th.sweep_groups(
        labels,
        scores,
        ["a"] * 800 + ["b"] * 800,
        sample_weight=weights,
        weight_kind="sampling",
        strata=[0.9, 0.85],
    )
    limits = {"min_precision": 0.9, "confidence_level": 0.95}
    point = groups.pick(**limits).point
    assert point.threshold == approx(0.9, abs=0.002)
    assert groups.check(point.short_threshold, **limits)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize(("n_rows", "digits"), [(500, 1), (500, 12), (300_000, 1)])
def test_the_heaviest_row_of_each_score_is_kept_however_the_rows_are_counted(n_rows, digits, lower):
    rng = np.random.default_rng(0)
    scores, weights = rng.normal(size=n_rows).round(digits), rng.lognormal(size=n_rows)
    sweep = swept([rng.random(n_rows) < 0.3, scores, weights], lower_is_positive=lower)
    expected = [weights[scores == score].max() for score in sweep.thresholds]
    assert sweep.context.tally.heaviest.tolist() == expected
