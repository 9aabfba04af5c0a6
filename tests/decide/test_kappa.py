import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score

import thresholds as th

RNG = np.random.default_rng(4)
Y = RNG.random(400) < 0.3
SCORE = (RNG.normal(size=400) + 1.5 * Y).round(1)
WEIGHT = RNG.lognormal(size=400)


def kappas(thresholds, weight=None, rows=slice(None)):
    return [cohen_kappa_score(Y[rows], SCORE[rows] >= t, sample_weight=weight) for t in thresholds]


@pytest.mark.parametrize("weight", [None, WEIGHT, WEIGHT * 1e90])
def test_kappa_and_its_pick_match_scikit_learn(weight):
    s = th.sweep(Y, SCORE, sample_weight=weight)
    expected = kappas(s.thresholds, weight)
    assert s.kappa == approx(expected, abs=1e-12)
    assert s.pick(maximize="kappa").kappa == approx(max(expected))


def test_a_projection_is_a_weight_for_each_class():
    s = th.sweep(Y, SCORE).project(prevalence=0.02, volume=1e6)
    expected = kappas(s.thresholds, np.where(Y, 0.02 / Y.sum(), 0.98 / (~Y).sum()))
    assert s.kappa == approx(expected, abs=1e-12)
    assert s.pick(maximize="kappa").threshold == s.thresholds[np.argmax(expected)]


def test_kappa_is_undefined_only_where_agreement_is_certain():
    with pytest.warns(th.DataWarning):
        s = th.sweep([1, 1, 1], [3, 2, 1])
    assert s.kappa == approx([0, 0, np.nan], nan_ok=True)


def test_groups_resamples_comparisons_and_policies_take_it(tmp_path):
    group, s = np.arange(400) % 2, th.sweep(Y, SCORE)
    picked = th.sweep_groups(Y, SCORE, group).pick(maximize="kappa", per_group=True)
    for name, point in picked.points.items():
        assert point.kappa == approx(max(kappas(s.thresholds, rows=group == name)))
    point = s.pick(maximize="kappa")
    low, high = s.bootstrap(100).pick(maximize="kappa").threshold
    assert low <= point.threshold <= high
    models = {"good": SCORE, "weak": SCORE + np.random.default_rng(5).normal(0, 4, 400)}
    compared = th.compare(Y, models, maximize="kappa", n_resamples=200)
    assert (compared.winner, compared.points["good"].kappa) == ("good", point.kappa)
    point.save(tmp_path / "policy.json")
    stored = th.load_policy(tmp_path / "policy.json").to_dict()
    assert (stored["objective"], stored["format_version"]) == ("kappa", 3)


def test_the_best_grade_of_a_judge(run, shared):
    flags = "--label human --pos-label pass --score judge.score --maximize kappa --json"
    point = run(f"pick {flags}", str(shared / "cases/inputs/judge.jsonl")).json["point"]
    assert (point["threshold"], round(point["kappa"], 3)) == (3, 0.655)
