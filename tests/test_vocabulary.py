"""Aliases, likelihood ratios, the equal error rate, and limits on specificity, NPV and volume."""

import json

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import class_likelihood_ratios, roc_curve

import thresholds as th
from benchmarks.populations import normal, projected, random_rows
from thresholds.cli import main

ALIASES = {"sensitivity": "recall", "tpr": "recall", "ppv": "precision", "tnr": "specificity"}
NEW_LIMITS = {"min_specificity": 0.95, "min_npv": 0.95, "max_flagged_rate": 0.3}


@pytest.fixture(scope="module")
def s(spam):
    return th.sweep(spam["label"], spam["logistic"])


@pytest.fixture(scope="module")
def groups(spam):
    return th.sweep_groups(spam["label"], spam["logistic"], spam["capitals"])


@pytest.mark.parametrize(("alias", "name"), ALIASES.items())
def test_an_alias_works_wherever_a_metric_is_named(s, groups, alias, name):
    np.testing.assert_array_equal(getattr(s, alias), getattr(s, name))
    assert s.at(0.5).interval(alias) == s.at(0.5).interval(name)
    assert s.pick(maximize=alias, min_flagged=900) == s.pick(maximize=name, min_flagged=900)
    assert s.pick(**{f"min_{alias}": 0.8}) == s.pick(**{f"min_{name}": 0.8})
    resampled = s.bootstrap(20)
    np.testing.assert_array_equal(resampled.band(alias, "tpr"), resampled.band(name, "recall"))
    titles = [groups.plot.groups(0.5, metric=each).get_title("left") for each in (alias, name)]
    assert titles[0] == titles[1] != ""


def test_an_alias_overrides_a_policy_and_may_not_repeat_a_requirement(s):
    verdict = s.check(s.pick(min_recall=0.8), min_sensitivity=0.99)
    assert [(each.requirement, each.limit) for each in verdict.evidence] == [("min_recall", 0.99)]
    with pytest.raises(th.InputError, match="two names for one requirement"):
        s.pick(min_recall=0.8, min_tpr=0.9)


def test_an_unknown_keyword_is_a_type_error_that_lists_the_requirements(s):
    with pytest.raises(TypeError, match=r"'min_precison'. The requirements are min_precision"):
        s.pick(min_precison=0.9)


def test_likelihood_ratios_match_scikit_learn(s, spam):
    point = s.at(0.4)
    expected = class_likelihood_ratios(spam["label"], spam["logistic"] >= 0.4)
    found = point.positive_likelihood_ratio, point.negative_likelihood_ratio
    assert found == pytest.approx(expected)


def point_with(tp, positives, fp, negatives):
    weights = [tp, fp, positives - tp, negatives - fp]
    s = th.sweep([1, 0, 1, 0], [1, 1, 0, 0], sample_weight=weights, weight_kind="frequency")
    return s.at(1)


@pytest.mark.parametrize(("positives", "negatives"), [(8, 30), (25, 6)])
def test_likelihood_ratio_intervals_cover_by_enumeration(positives, negatives):
    tp, fp = np.meshgrid(np.arange(positives + 1), np.arange(negatives + 1))
    points = [point_with(a, positives, b, negatives) for a, b in zip(tp.flat, fp.flat, strict=True)]
    ratios = {
        "positive_likelihood_ratio": lambda recall, fpr: recall / fpr,
        "negative_likelihood_ratio": lambda recall, fpr: (1 - recall) / (1 - fpr),
    }
    for name, true in ratios.items():
        low, high = np.array([point.interval(name) for point in points]).T
        for recall in (0.05, 0.3, 0.6, 0.9, 0.99):
            for fpr in (0.002, 0.05, 0.2, 0.5, 0.9):
                chance = binom.pmf(tp, positives, recall) * binom.pmf(fp, negatives, fpr)
                wrong = (low > true(recall, fpr)) | (high < true(recall, fpr))
                assert chance.ravel()[wrong].sum() <= 0.05


def test_a_likelihood_ratio_interval_is_near_the_log_method_on_large_counts():
    ratio, spread = 0.8 / 0.1, 1.96 * np.sqrt(1 / 8000 - 1 / 10_000 + 1 / 2000 - 1 / 20_000)
    found = point_with(8000, 10_000, 2000, 20_000).interval("positive_likelihood_ratio")
    assert found == pytest.approx(ratio * np.exp([-spread, spread]), rel=1e-3)


def test_a_likelihood_ratio_without_false_alarms_has_a_lower_bound():
    low, high = point_with(40, 50, 0, 100).interval("positive_likelihood_ratio")
    assert 15 < low < 0.8 / 0.036 and high == np.inf


@pytest.mark.parametrize("digits", [0, 1, 6])
@pytest.mark.parametrize("lower", [False, True])
def test_the_equal_error_rate_interpolates(spam, digits, lower):
    scores = spam["naive_bayes" if lower else "logistic"].round(digits)
    fpr, tpr, _ = roc_curve(spam["label"], scores)
    steps = np.arange(len(fpr))
    at = brentq(lambda step: np.interp(step, steps, fpr + tpr - 1), 0, steps[-1])
    s = th.sweep(spam["label"], -scores if lower else scores, lower_is_positive=lower)
    assert s.equal_error_rate == pytest.approx(np.interp(at, steps, fpr))


def test_the_equal_error_rate_at_the_extremes():
    rates = [th.sweep(y, [2, 1]).equal_error_rate for y in ([1, 0], [0, 1], [1, 1])]
    np.testing.assert_array_equal(rates, [0, 1, np.nan])


@pytest.mark.parametrize("level", [None, 0.95])
def test_a_pick_is_the_mirror_image_of_one_for_the_other_class(level):
    labels, scores = normal(0.6, 2.5).draw(np.random.default_rng(0), 3000)
    ours, mirror = th.sweep(labels, scores), th.sweep(~labels, -scores)
    point = ours.pick(min_npv=0.9, confidence_level=level)
    other = mirror.pick(min_precision=0.9, confidence_level=level)
    assert (point.tn, point.fn) == (other.tp, other.fp)
    point = ours.pick(min_specificity=0.9, confidence_level=level)
    other = mirror.pick(min_recall=0.9, confidence_level=level, maximize="specificity")
    assert (point.tn, point.fn) == (other.tp, other.fp)


def true_rates(population, thresholds, prevalence):
    _, recall, fpr = population.rates(np.array(thresholds), prevalence)
    missed, cleared = prevalence * (1 - recall), (1 - prevalence) * (1 - fpr)
    return {
        "min_specificity": 1 - fpr,
        "min_npv": cleared / (cleared + missed),
        "max_flagged_rate": 1 - cleared - missed,
    }


@pytest.mark.parametrize(("keyword", "limit"), NEW_LIMITS.items())
@pytest.mark.parametrize("is_projected", [False, True])
def test_a_certified_limit_holds_where_the_usual_pick_does_not(keyword, limit, is_projected):
    population, rng = normal(0.4, 2), np.random.default_rng(1)
    draw = projected(population, 900, 600, 0.4) if is_projected else random_rows(population, 1500)
    sweeps, missed = [draw(rng) for _ in range(150)], {}
    for level in (None, 0.9):
        picks = [each.pick(**{keyword: limit}, confidence_level=level).threshold for each in sweeps]
        true = true_rates(population, picks, 0.4)[keyword]
        missed[level] = np.sum(true < limit if keyword.startswith("min") else true > limit)
    assert binom.sf(missed[0.9] - 1, len(sweeps), 0.1) > 0.01
    assert missed[None] > 0.3 * len(sweeps)


def test_an_npv_on_a_few_unflagged_rows_may_be_luck():
    s = th.sweep([1, 0] * 50 + [0, 0], range(102, 0, -1))
    verdict = s.check(min_npv=0.99)
    assert verdict.status == "inconclusive" and "only 3 unflagged rows" in verdict.reason
    assert s.check(min_npv=0.99, max_flagged=100).passed


def test_flagging_nothing_is_no_way_round_a_certified_npv():
    s = th.sweep([1] * 9 + [0] * 991, np.r_[np.arange(9) + 990.5, np.arange(991)])
    costs = {"cost_fp": 1000, "cost_fn": 0, "min_npv": 0.99}
    assert s.check(np.inf, min_npv=0.99).passed
    assert s.check(s.pick(**costs, confidence_level=0.95)).passed


@pytest.mark.parametrize(("keyword", "limit"), NEW_LIMITS.items())
def test_a_new_limit_works_wherever_a_requirement_does(spam, s, groups, keyword, limit):
    wanted, sign = {keyword: limit}, 1 if keyword.startswith("min") else -1
    features, labels = spam["logistic"][:, None], spam["label"]
    models = {name: spam[name] for name in ("logistic", "boosting")}
    model = th.ThresholdClassifier(LogisticRegression(), **wanted).fit(features, labels)
    points = [
        s.pick(**wanted),
        s.check(**wanted).point,
        model.point_,
        *groups.pick(**wanted).points.values(),
        *th.compare(labels, models, n_resamples=50, **wanted).points.values(),
    ]
    assert all(sign * (getattr(point, keyword[4:]) - limit) >= 0 for point in points)
    objective = points[0].specificity if keyword == "min_npv" else points[0].recall
    assert th.make_scorer(**wanted)(model.estimator_, features, labels) == objective


@pytest.mark.parametrize(
    ("flags", "version"),
    [
        ("--min-sensitivity 90%", 1),
        ("--maximize ppv --min-flagged 500", 1),
        ("--min-specificity 90%", 2),
        ("--min-npv 95% --confidence 95%", 2),
        ("--max-flagged-rate 2%", 2),
        ("--maximize positive_likelihood_ratio --min-recall 50%", 2),
    ],
)
def test_a_policy_is_written_in_the_oldest_format_that_holds_it(tmp_path, spam_csv, flags, version):
    path = tmp_path / "policy.json"
    command = ["pick", str(spam_csv), "--score", "boosting", *flags.split(), "--save", str(path)]
    assert main(command) == 0
    assert json.loads(path.read_text())["format_version"] == version
    assert main(["check", str(spam_csv), "--policy", str(path)]) == 0


def test_a_floor_on_specificity_is_drawn_as_a_ceiling_on_the_false_positive_rate(s):
    ax = s.plot.roc(point=s.pick(min_specificity=0.95))
    (line,) = (each for each in ax.lines if each.get_gid() == "limit")
    assert line.get_xdata() == pytest.approx([0.05, 0.05])
