import copy
import doctest
import io
import json
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pytest
import skops.io as skops
from sklearn.base import clone
from sklearn.ensemble import IsolationForest
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

import thresholds as th
from tests.coarse_checks import assert_part_of, assert_same
from tests.stored.objects import ACCUMULATORS, FIXTURES, SCORE, WEIGHTS, X, Y, made_now
from thresholds import compat
from thresholds.core import stored

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
each_version = pytest.mark.parametrize("version", ["unversioned", "v1"])
RECORDED = json.loads((FIXTURES / "unversioned.json").read_text())


def opened(name, version):
    return pickle.loads((FIXTURES / f"{name}_{version}.pickle").read_bytes())


def part(found, recorded):
    """Later releases add keys."""
    return {key: found[key] for key in recorded}


@pytest.fixture(scope="module")
def made():
    return made_now()


@pytest.mark.parametrize("first", ["accumulator_capped", "search"])
def test_the_fixtures_open_before_anything_is_imported(first):
    """Whichever module a pickle names first must be enough to find all the others."""
    paths = [FIXTURES / f"{first}_unversioned.pickle", *sorted(FIXTURES.glob("*.pickle"))]
    program = "import pickle, sys\nfor p in sys.argv[1:]: print(pickle.load(open(p, 'rb')))"
    arguments = [sys.executable, "-c", program, *paths]
    shown = subprocess.run(arguments, capture_output=True, check=True, text=True).stdout
    assert shown.count("Accumulator of 384 rows") >= 6 and "ThresholdClassifier(" in shown


@each_version
@pytest.mark.parametrize("name", ["classifier", "classifier_weighted"])
def test_a_classifier_opens_whole(name, version, made, tmp_path):
    model, recorded = opened(name, version), RECORDED[name]
    swept, point = made[name].sweep_, made[name].point_
    if model.confidence_level:  # These releases certified the scores of all the folds.
        swept = th.sweep(Y, cross_val_predict(GaussianNB(), X, Y, method="predict_proba")[:, 1])
        point = swept.pick(min_precision=0.8, confidence_level=0.9)
    assert (model.predict_proba(X) == model.estimator_.predict_proba(X)).all()
    assert model.threshold_ == recorded["threshold"]
    assert model.predict(X).sum() == recorded["flagged"]
    assert part(model.point_.to_dict(), recorded["point"]) == recorded["point"]
    # A point keeps the evidence that it was stored with, which for weights differs by release.
    interval = point.interval("precision") if version == "v1" else None
    assert model.point_.interval("precision") == pytest.approx(
        interval or recorded["precision_interval"]
    )
    for key, value in recorded["sweep"].items():
        assert model.sweep_.to_dict()[key] == pytest.approx(value)
    model.point_.save(tmp_path / "policy.json")
    policy = json.loads((tmp_path / "policy.json").read_text())
    same = recorded["policy"].keys() - {"written_by"}
    assert part(policy, same) == part(recorded["policy"], same)

    assert model.get_params().keys() == made[name].get_params().keys()
    assert str(model.point_) == str(point)
    assert str(model.sweep_) == str(swept)
    weights = WEIGHTS if model.weight_kind else None
    assert clone(model).fit(X, Y, weights).threshold_ == pytest.approx(made[name].threshold_)


@each_version
def test_a_search_keeps_its_scorer(version):
    # The fixtures hold the scorer class of scikit-learn 1.9, which an older one cannot run.
    pytest.importorskip("sklearn", minversion="1.9")
    search = opened("search", version)
    assert {"score": search.score(X, Y), "best_params": search.best_params_} == RECORDED["search"]


@each_version
def test_a_coarse_projected_sweep_and_its_pick_open_whole(version, made):
    for found, expected in zip(opened("projected", version), made["projected"], strict=True):
        assert str(found) == str(expected)
    assert found == expected


@each_version
@pytest.mark.parametrize("name", ACCUMULATORS)
def test_an_accumulator_goes_on_counting(name, version):
    options, weights = ACCUMULATORS[name]

    def check(counts, times):
        tiled = None if weights is None else np.tile(weights, times)
        rows = np.tile(Y, times), np.tile(SCORE, times)
        exact = th.sweep(*rows, sample_weight=tiled, weight_kind=options.get("weight_kind"))
        found = counts.sweep()
        assert found.is_coarse == (name == "capped")
        (assert_part_of if found.is_coarse else assert_same)(found, exact)
        assert found.at(0.5).interval("precision") == exact.at(0.5).interval("precision")

    counts, fresh = opened(f"accumulator_{name}", version), th.Accumulator(**options)
    fresh.update(Y, SCORE, sample_weight=weights)
    check(counts + fresh, 2)
    check(fresh + counts, 2)
    check(counts, 1)
    counts.update(Y, SCORE, sample_weight=weights)
    check(counts, 2)


@each_version
def test_an_accumulator_still_waits_for_its_second_class(version):
    counts = opened("accumulator_one_class", version)
    counts.update(["spam"], [[0.3, 0.7]])
    rows = ["ham", "ham", None, "spam"], [0.2, 0.6, 0.5, 0.7]
    assert_same(counts.sweep(), th.sweep(*rows, pos_label="spam", nan_policy="omit"))


def test_new_pickles_name_no_module_of_ours_but_the_package(made):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(made))).load()
    ours = {pair for pair in named if pair[0].startswith("thresholds")}
    assert ours == {("thresholds", n) for n in ("_blank", "_objective_at_pick", "_UncachedScorer")}


def test_skops_opens_what_it_saved_and_names_only_the_package(made):
    detector = th.ThresholdClassifier(IsolationForest(n_estimators=5), min_recall=0.5).fit(X, Y)
    saved = skops.dumps(made | {"detector": detector})
    types = skops.get_untrusted_types(data=saved)
    ours = {name.rpartition(".")[0] for name in types if name.startswith("thresholds")}
    assert ours == {"thresholds"}
    found = skops.loads(saved, trusted=types)
    assert found["search"].score(X, Y) == made["search"].score(X, Y)
    assert found["classifier"].point_ == made["classifier"].point_
    assert (found["classifier"].predict(X) == made["classifier"].predict(X)).all()
    assert (found["detector"].predict(X) == detector.predict(X)).all()
    assert_same(found["accumulator_plain"].sweep(), made["accumulator_plain"].sweep())


@pytest.mark.parametrize("name", ["Accumulator", "OperatingPoint", "Sweep", "ThresholdClassifier"])
def test_the_examples_of_a_stored_class(name, monkeypatch, tmp_path):
    """doctest passes over a class that gives the package as its module."""
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    finder = doctest.DocTestFinder()
    for example in finder.find(getattr(th, name), module=False, globs={"th": th, "np": np}):
        runner.run(example)
    assert runner.tries and not runner.failures


def test_a_pickle_from_a_newer_release_is_refused(monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(stored, "VERSION", compat.VERSION + 1)
        written = pickle.dumps(th.Accumulator())
    with pytest.raises(th.InputError, match=r"newer release.*Upgrade thresholds"):
        pickle.loads(written)


class Tagged(th.Accumulator):
    def __init__(self, tag):
        super().__init__()
        self.tag = tag


class WithOwnState(Tagged):
    def __getstate__(self):
        return vars(self).copy()


class Cautious(th.ThresholdClassifier):
    pass


def through_joblib(value):
    file = io.BytesIO()
    joblib.dump(value, file)
    file.seek(0)
    return joblib.load(file)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, through_joblib])
@pytest.mark.parametrize("subclass", [Tagged, WithOwnState])
def test_subclasses_and_copies(subclass, duplicate, made):
    counts = subclass("monday")
    counts.update([1, 0], [0.9, 0.1])
    twin = duplicate(counts)
    twin.update([1], [0.5])
    assert (type(twin), twin.tag) == (subclass, "monday")
    assert (len(counts.sweep()), len(twin.sweep())) == (2, 3)

    model = Cautious(GaussianNB(), min_specificity=0.9).fit(X, Y)
    twin = duplicate(model)
    assert type(twin) is Cautious and vars(twin).keys() == vars(model).keys()
    assert twin.point_ == model.point_ and (twin.predict(X) == model.predict(X)).all()
    for result in made["projected"]:
        assert str(duplicate(result)) == str(result)


def test_a_clustered_sweep_with_sampling_weights_and_its_point_open_whole():
    sweep, point = opened("clustered", "v1")
    now = th.sweep(
        Y, SCORE, sample_weight=WEIGHTS + 1, weight_kind="sampling", cluster=np.arange(len(Y)) // 3
    )
    expected = now.at(point.threshold)
    assert (point.tp, point.fp, sweep.n_clusters) == (expected.tp, expected.fp, now.n_clusters)
    assert sweep.at(point.threshold).interval("recall") == pytest.approx(
        tuple(expected.interval("recall")), abs=0.02
    )
    low, high = point.interval("recall")
    assert low < point.recall < high and "clusters" in str(point)
