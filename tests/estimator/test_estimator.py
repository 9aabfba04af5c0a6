"""ThresholdClassifier and make_scorer, against scikit-learn's own parts."""

import pickle
import subprocess
import sys
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    IsolationForest,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    RidgeClassifier,
)
from sklearn.metrics import average_precision_score, get_scorer, precision_recall_curve
from sklearn.metrics import make_scorer as make_sklearn_scorer
from sklearn.model_selection import (
    BaseCrossValidator,
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    RepeatedKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, OneClassSVM
from sklearn.utils.estimator_checks import (
    check_estimator,
    check_sample_weight_equivalence_on_dense_data,
)

import thresholds as th

X, Y = make_classification(400, 6, weights=[0.7], class_sep=1.5, random_state=0)
WORDS = np.where(Y, "fraud", "ok")  # the positive label sorts first
WEIGHTS = np.random.default_rng(0).integers(1, 4, len(Y))
GROUPS = np.arange(len(Y)) // 20


def fitted(estimator=None, y=Y, fit=None, **keywords):
    estimator = GaussianNB() if estimator is None else estimator
    return th.ThresholdClassifier(estimator, **keywords).fit(X, y, **(fit or {}))


def out_of_fold(estimator=None, **keywords):
    estimator = GaussianNB() if estimator is None else estimator
    return cross_val_predict(estimator, X, Y, method="predict_proba", **keywords)[:, 1]


def assert_swept(model, scores, weights=None):
    expected = th.sweep(Y, scores, sample_weight=weights)
    np.testing.assert_allclose(model.sweep_.thresholds, expected.thresholds)
    np.testing.assert_array_equal(model.sweep_.tp, expected.tp)


def most_recall(y, scores, floor, weights=None):
    precision, recall, _ = precision_recall_curve(y, scores, sample_weight=weights)
    return recall[precision >= floor].max()


class BinaryRidge(RidgeClassifier):
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = tags.classifier_tags.multi_label = False
        return tags


def weights_check_is_sound():
    """scikit-learn 1.6 relabels the two copies of its data differently for binary classifiers."""
    try:
        check_sample_weight_equivalence_on_dense_data("ridge", BinaryRidge())
    except AssertionError:
        return False
    return True


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [GaussianNB(), RidgeClassifier()])
def test_passes_the_estimator_checks(estimator):
    results = check_estimator(th.ThresholdClassifier(estimator, cv=2), on_fail=None)
    # This one wants predict to cut at 0.5. TunedThresholdClassifierCV is excused from it too.
    excused = ["check_classifiers_train"]
    if not weights_check_is_sound():
        excused.append("check_sample_weight_equivalence")
    failed = [each["check_name"] for each in results if each["status"] == "failed"]
    assert [name for name in failed if not name.startswith(tuple(excused))] == []
    assert sum(each["status"] == "passed" for each in results) > 45


def test_picks_out_of_fold_and_predicts_with_a_refit():
    model, scores = fitted(min_precision=0.9), out_of_fold()
    assert_swept(model, scores)
    assert model.point_.recall == most_recall(Y, scores, 0.9)
    refit = GaussianNB().fit(X, Y).predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(X), refit)
    np.testing.assert_array_equal(model.predict(X), refit[:, 1] >= model.threshold_)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"maximize": "mcc"},
        {"cost_fp": 1, "cost_fn": 9},
        {"min_recall": 0.9, "min_flagged": 200},
        {"max_fpr": 0.1, "max_flagged": 50},
    ],
)
def test_takes_the_arguments_of_pick(keywords):
    expected = th.sweep(Y, out_of_fold()).pick(**keywords).threshold
    assert fitted(**keywords).threshold_ == pytest.approx(expected)


@pytest.mark.parametrize("wrap, cv", [(FrozenEstimator, 5), (lambda model: model, "prefit")])
def test_a_fitted_model_is_judged_on_held_out_rows_and_left_alone(wrap, cv):
    trained = GaussianNB().fit(X[:50], Y[:50])
    scores = trained.predict_proba(X)[:, 1]
    model = fitted(wrap(trained), cv=cv, min_precision=0.9, fit={"sample_weight": WEIGHTS})
    assert_swept(model, scores, WEIGHTS)
    np.testing.assert_array_equal(model.predict_proba(X)[:, 1], scores)
    assert WEIGHTS[model.predict(X) == 1].sum() == model.point_.flagged


@pytest.mark.parametrize("estimator, sign", [(GaussianNB(), 1), (RidgeClassifier(), -1)])
def test_a_positive_label_that_sorts_first(estimator, sign):
    cv = KFold(3)
    words = fitted(estimator, WORDS, pos_label="fraud", min_precision=0.9, cv=cv)
    numbers = fitted(estimator, min_precision=0.9, cv=cv)
    assert words.threshold_ == pytest.approx(sign * numbers.threshold_)
    np.testing.assert_array_equal(words.predict(X), np.where(numbers.predict(X), "fraud", "ok"))


@pytest.mark.parametrize("pos_label", ["fraud", "ok"])
def test_the_point_its_policy_and_the_scorer_agree_with_predict(pos_label, tmp_path):
    trained = RidgeClassifier().fit(X, WORDS)
    goal = {"pos_label": pos_label, "min_precision": 0.9}
    model = fitted(trained, WORDS, cv="prefit", **goal)
    flagged = model.predict(X) == pos_label
    model.point_.save(tmp_path / "policy.json")
    for rule in (model.point_, th.load_policy(tmp_path / "policy.json")):
        np.testing.assert_array_equal(rule.predict(model.decision_function(X)), flagged)
    recall = flagged[pos_label == WORDS].mean()
    assert th.make_scorer(**goal)(trained, X, WORDS) == pytest.approx(recall) and recall > 0.5


def test_doubtful_labels_are_never_guessed_in_silence(recwarn):
    assert fitted(y=np.where(Y, "Yes", "no")).sweep_.pos_label == "Yes"
    assert not recwarn
    with pytest.warns(UserWarning, match="taking .ok. as positive"):
        assert fitted(y=WORDS).sweep_.pos_label == "ok"
    for goal in ({"min_recall": 0.9}, {"cost_fp": 1, "cost_fn": 9}):
        with pytest.raises(th.InputError, match="not clear which is positive"):
            fitted(y=WORDS, **goal)
    with pytest.raises(th.InputError, match="not clear which is positive"):
        th.make_scorer(min_recall=0.9)(GaussianNB().fit(X, WORDS), X, WORDS)


def test_a_model_that_is_worse_than_chance_gets_a_warning():
    with pytest.warns(th.DataWarning, match="worse than chance") as caught:
        fitted(GaussianNB().fit(X, 1 - Y), cv="prefit")
    assert [each.filename for each in caught] == [__file__]


def test_response_method():
    model = fitted(LogisticRegression(), response_method="decision_function")
    assert_swept(model, cross_val_predict(LogisticRegression(), X, Y, method="decision_function"))
    assert not hasattr(fitted(RidgeClassifier()), "predict_proba")


def test_a_model_that_has_no_scores_until_it_is_fitted():
    stack = StackingClassifier([("bayes", GaussianNB())], cv=2)
    explicit = clone(stack).set_params(final_estimator=LogisticRegression())
    assert_swept(fitted(stack, cv=2), out_of_fold(explicit, cv=2))


def test_a_precomputed_kernel_is_split_both_ways():
    model = th.ThresholdClassifier(SVC(kernel="precomputed")).fit(X @ X.T, Y)
    assert model.threshold_ == pytest.approx(fitted(SVC(kernel="linear")).threshold_, abs=1e-3)


def test_weights_count_in_training_and_in_the_pick():
    scores = out_of_fold(params={"sample_weight": WEIGHTS})
    assert_swept(fitted(fit={"sample_weight": list(WEIGHTS)}), scores, WEIGHTS)
    assert_swept(
        fitted(make_pipeline(GaussianNB()), fit={"sample_weight": WEIGHTS}), scores, WEIGHTS
    )
    with pytest.warns(UserWarning, match="not in training"):
        model = fitted(KNeighborsClassifier(), fit={"sample_weight": WEIGHTS})
    assert_swept(model, out_of_fold(KNeighborsClassifier()), WEIGHTS)


MEMBERS = [("bayes", GaussianNB()), ("linear", LogisticRegression()), ("none", "drop")]
SMOOTHINGS = {"var_smoothing": [1e-9, 1.0]}


@pytest.mark.parametrize(
    "wrapper, keyword",
    [
        (VotingClassifier(MEMBERS, voting="soft"), "sample_weight"),
        (StackingClassifier(MEMBERS, GaussianNB(), cv=2), "sample_weight"),
        (RFE(LogisticRegression(), step=3), "sample_weight"),
        (GridSearchCV(GaussianNB(), SMOOTHINGS, cv=2), "sample_weight"),
        (GridSearchCV(make_pipeline(GaussianNB()), {}, cv=2), "gaussiannb__sample_weight"),
        (make_pipeline(GridSearchCV(GaussianNB(), {}, cv=2)), "gridsearchcv__sample_weight"),
    ],
)
def test_weights_pass_through_wrappers(wrapper, keyword):
    model = fitted(wrapper, cv=2, fit={"sample_weight": WEIGHTS})
    assert_swept(model, out_of_fold(wrapper, cv=2, params={keyword: WEIGHTS}), WEIGHTS)
    assert not np.allclose(model.predict_proba(X), clone(wrapper).fit(X, Y).predict_proba(X))


@pytest.mark.parametrize(
    "wrapper",
    [
        VotingClassifier([*MEMBERS, ("near", KNeighborsClassifier())], voting="soft"),
        StackingClassifier(MEMBERS, KNeighborsClassifier(), cv=2),
        GridSearchCV(KNeighborsClassifier(), {}, cv=2),
        OneVsRestClassifier(GaussianNB()),
    ],
)
def test_a_wrapper_that_would_refuse_weights_trains_without_them(wrapper):
    with pytest.warns(UserWarning, match="not in training"):
        model = fitted(wrapper, cv=2, fit={"sample_weight": WEIGHTS})
    assert_swept(model, out_of_fold(wrapper, cv=2), WEIGHTS)


@pytest.mark.parametrize("cv, same", [(GroupKFold(4), GroupKFold(4)), (4, StratifiedGroupKFold(4))])
def test_groups_stay_in_one_fold(cv, same):
    assert_swept(fitted(cv=cv, fit={"groups": GROUPS}), out_of_fold(cv=same, groups=GROUPS))


def test_rows_that_no_fold_tests_are_left_out():
    assert fitted(cv=TimeSeriesSplit(3)).sweep_.n_samples == 300


def test_metadata_routing_reaches_the_model_and_the_folds():
    metadata = {"sample_weight": WEIGHTS, "groups": GROUPS}
    expected = fitted(cv=GroupKFold(3), fit=metadata).threshold_
    with config_context(enable_metadata_routing=True):
        inner = GaussianNB().set_fit_request(sample_weight=True)
        pipeline = make_pipeline(th.ThresholdClassifier(inner, cv=GroupKFold(3)))
        assert pipeline.fit(X, Y, **metadata)[-1].threshold_ == expected
        scorer = th.make_scorer(min_precision=0.9).set_score_request(sample_weight=True)
        found = cross_validate(pipeline, X, Y, cv=GroupKFold(2), scoring=scorer, params=metadata)
    assert found["test_score"].min() > 0.5


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


class ByGroup(BaseCrossValidator):
    """A splitter that uses groups and makes no request."""

    def get_n_splits(self, X=None, y=None, groups=None):
        return 2

    def split(self, X, y=None, groups=None):
        return PredefinedSplit(groups % 2).split()


class ByDay(ByGroup):
    __metadata_request__split: ClassVar = {"day": True}

    def split(self, X, y=None, groups=None, day=None):
        return PredefinedSplit(day % 2).split()


def test_a_splitter_gets_what_it_requests(routing):
    renamed = GroupKFold(2).set_split_request(groups="customer")
    by_customer = cross_val_predict(
        GaussianNB(), X, Y, cv=renamed, params={"customer": GROUPS}, method="predict_proba"
    )[:, 1]
    assert_swept(fitted(cv=renamed, fit={"customer": GROUPS}), by_customer)
    assert_swept(fitted(cv=renamed, fit={"customer": GROUPS, "groups": Y}), by_customer)
    alternate = out_of_fold(cv=PredefinedSplit(GROUPS % 2), params={})
    assert_swept(fitted(cv=ByDay(), fit={"day": GROUPS}), alternate)
    assert_swept(fitted(cv=ByGroup(), fit={"groups": GROUPS}), alternate)
    for model in (th.ThresholdClassifier, TunedThresholdClassifierCV):
        inner = model(GaussianNB(), cv=renamed)
        params = {"customer": GROUPS, "groups": np.arange(len(Y)) % 2}
        found = cross_validate(inner, X, Y, cv=GroupKFold(2), params=params, error_score="raise")
        assert found["test_score"].min() > 0.8


def test_groups_for_an_outer_splitter_leave_a_fitted_model_alone(routing):
    model = th.ThresholdClassifier(FrozenEstimator(GaussianNB().fit(X, Y)), min_recall=0.9)
    found = cross_validate(
        model, X, Y, cv=GroupKFold(2), params={"groups": GROUPS}, return_estimator=True
    )
    train, _ = next(GroupKFold(2).split(X, Y, GROUPS))
    assert found["estimator"][0].threshold_ == model.fit(X[train], Y[train]).threshold_


FAMILY = np.random.default_rng(0).permutation(np.arange(len(Y)).repeat(3))  # three copies of each
CERTIFIED = {"min_precision": 0.8, "confidence_level": 0.95}


@pytest.mark.parametrize("cv", [3, GroupKFold(3), "splits", "prefit", "frozen"])
@pytest.mark.parametrize("by_group", [True, None])
def test_groups_as_clusters_give_the_pick_of_a_clustered_sweep(cv, by_group):
    features, y, model = X[FAMILY], Y[FAMILY], GaussianNB()
    ids = pd.Series([f"c{each}" for each in FAMILY], FAMILY + 7, name="customer")
    splitter = GroupKFold(3, shuffle=True, random_state=0) if cv == 3 else GroupKFold(3)
    folds = list(splitter.split(features, y, ids))
    test, train = folds[0]  # The first of three folds trains, and the other two are held out.
    trained = clone(model).fit(features[train], y[train])
    if cv == "splits":
        cv = folds
    elif isinstance(cv, str):
        test = np.arange(len(y))
        model, cv = (FrozenEstimator(trained), 5) if cv == "frozen" else (trained, cv)
    found = th.ThresholdClassifier(model, cv=cv, cluster_by_group=by_group, **CERTIFIED)
    found = pickle.loads(pickle.dumps(found.fit(features, y, groups=ids)))
    y, scores, ids = y[test], trained.predict_proba(features[test]), ids.iloc[test]
    expected = th.sweep(y, scores, cluster=ids).pick(**CERTIFIED)
    assert found.threshold_ == expected.threshold
    interval, naive = found.point_.interval("recall"), th.sweep(y, scores).at(found.threshold_)
    assert interval == expected.interval("recall") and interval[0] < naive.interval("recall")[0]
    assert found.sweep_.n_clusters == ids.nunique() and "customers" in str(found.point_)


def test_groups_are_no_clusters_if_it_is_told_so():
    model = fitted(cluster_by_group=False, fit={"groups": GROUPS}, **CERTIFIED)
    assert model.sweep_.n_clusters is None


class Recorder(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        self.seen_, self.weights_ = X, sample_weight
        return super().fit(X, y, sample_weight)


def unseen_by(model):
    return ~np.isin(X[:, 0], model.estimator_.seen_[:, 0])


@pytest.mark.parametrize(
    "cv, n_trained",
    [
        (5, 160),
        (2, 200),
        (KFold(4, shuffle=True, random_state=1), 200),
        (TimeSeriesSplit(3), 200),
        ([(np.arange(100), np.arange(100, 400))], 100),
    ],
)
def test_the_model_that_predicts_is_the_one_that_was_certified(cv, n_trained):
    model = fitted(Recorder(), cv=cv, **CERTIFIED)
    test, scores = unseen_by(model), model.estimator_.predict_proba(X)[:, 1]
    assert len(model.estimator_.seen_) == n_trained
    assert model.point_ == th.sweep(Y[test], scores[test]).pick(**CERTIFIED)
    np.testing.assert_array_equal(model.predict_proba(X)[:, 1], scores)
    np.testing.assert_array_equal(model.predict(X), scores >= model.threshold_)


def test_a_model_that_differs_at_every_fit_flags_what_was_counted():
    held_out = np.arange(100, 400)
    model = fitted(RandomForestClassifier(10), cv=[(np.arange(100), held_out)], **LOOSE)
    assert model.predict(X[held_out]).sum() == model.point_.flagged


LOOSE = {"min_recall": 0.5, "confidence_level": 0.95}


def test_a_time_series_is_certified_on_its_later_rows_and_keeps_its_gap():
    model = fitted(Recorder(), cv=TimeSeriesSplit(3, gap=10), **LOOSE)
    np.testing.assert_array_equal(model.estimator_.seen_, X[:190])
    assert model.sweep_.n_samples == 200


@pytest.mark.parametrize("cv", [5, KFold(5), StratifiedKFold(5)])
def test_held_out_rows_come_from_all_over_the_table(cv):
    by_quarter = unseen_by(fitted(Recorder(), cv=cv, **LOOSE)).reshape(4, -1).mean(axis=1)
    assert by_quarter == pytest.approx(0.6, abs=0.15)


def test_frequency_weights_are_divided_between_training_and_testing():
    counts = {"weight_kind": "frequency", "fit": {"sample_weight": 50 * WEIGHTS}}
    model, total = fitted(Recorder(), **counts, **LOOSE), 50 * WEIGHTS.sum()
    assert not unseen_by(model).any() and len(model.sweep_) == len(Y)
    assert model.estimator_.weights_.sum() + model.sweep_.n_samples == total
    assert model.sweep_.n_samples == pytest.approx(0.6 * total, rel=0.02)
    with pytest.raises(th.InputError, match="Give cv a number"):
        fitted(cv=KFold(), **counts, **LOOSE)


@pytest.mark.parametrize("keywords", [{"confidence_level": 0.9}, {"cv": TimeSeriesSplit(2)}])
def test_a_number_flagged_is_out_of_all_the_rows(keywords):
    model = fitted(min_precision=0.6, max_flagged=60, **keywords)
    share = model.sweep_.at(model.threshold_).flagged_rate
    assert 58 <= share * len(Y) <= 60


def test_a_certified_model_takes_the_whole_of_a_precomputed_kernel():
    model = th.ThresholdClassifier(SVC(kernel="precomputed"), **LOOSE).fit(X @ X.T, Y)
    linear = fitted(SVC(kernel="linear"), **LOOSE)
    found = model.decision_function(X[:30] @ X.T)
    np.testing.assert_allclose(found, linear.decision_function(X[:30]), atol=0.01)
    np.testing.assert_array_equal(model.predict(X[:30] @ X.T), found >= model.threshold_)


def test_weights_that_it_declined_train_the_model_and_stay_out_of_the_pick(routing):
    inner = GaussianNB().set_fit_request(sample_weight=True)
    model = th.ThresholdClassifier(inner, min_precision=0.9).set_fit_request(sample_weight=False)
    weights = np.where(Y, 20.0, 1.0)
    found = make_pipeline(model).fit(X, Y, sample_weight=weights)[-1]
    assert_swept(found, out_of_fold(inner, params={"sample_weight": weights}))


def test_the_pick_and_the_model_may_have_weights_of_their_own(routing):
    inner = GaussianNB().set_fit_request(sample_weight=True)
    pipeline = make_pipeline(th.ThresholdClassifier(inner).set_fit_request(sample_weight="pick"))
    with pytest.raises(th.InputError, match="train_weight"):
        pipeline.fit(X, Y, sample_weight=WEIGHTS)
    inner.set_fit_request(sample_weight="train_weight")
    found = pipeline.fit(X, Y, pick=WEIGHTS, train_weight=1 + 9 * Y)[-1]
    assert_swept(found, out_of_fold(inner, params={"train_weight": 1 + 9 * Y}), WEIGHTS)


IS_ANOMALY = np.arange(400) % 20 == 0
POINTS = np.random.default_rng(1).normal(size=(400, 6)) * np.where(IS_ANOMALY, 6, 1)[:, None]
DETECTORS = [
    IsolationForest(n_estimators=20, random_state=0),
    OneClassSVM(nu=0.3),
    LocalOutlierFactor(novelty=True),
    make_pipeline(StandardScaler(), LocalOutlierFactor(novelty=True)),
    FrozenEstimator(OneClassSVM().fit(POINTS[~IS_ANOMALY])),
]
# The label of an anomaly, that of a normal row, and `pos_label`.
CODINGS = [
    (1, 0, None),
    (True, False, None),
    (-1, 1, None),
    (-1, 1, -1),
    (0, 1, 0),
    ("z", "a", "z"),
]


@pytest.mark.parametrize("anomaly, normal, pos_label", CODINGS)
@pytest.mark.parametrize("detector", DETECTORS)
def test_an_outlier_detector_flags_the_anomalies(detector, anomaly, normal, pos_label):
    y, goal = np.where(IS_ANOMALY, anomaly, normal), {"min_recall": 0.8, "pos_label": pos_label}
    model = th.ThresholdClassifier(detector, **goal).fit(POINTS, y)
    flagged = model.predict(POINTS) == anomaly
    assert flagged[IS_ANOMALY].mean() >= 0.5 and IS_ANOMALY[flagged].mean() >= 0.9
    for scored in (model, model.estimator_):
        np.testing.assert_array_equal(
            model.point_.predict(scored.decision_function(POINTS)), flagged
        )
    assert get_scorer("roc_auc")(model, POINTS, y) > 0.95 and model.n_features_in_ == 6

    trained = clone(detector).fit(POINTS, y)
    precision, recall, _ = precision_recall_curve(IS_ANOMALY, -trained.decision_function(POINTS))
    best = precision[recall >= 0.8].max()
    assert th.make_scorer(**goal)(trained, POINTS, y) == best > 0.9


def test_the_inliers_of_a_detector_may_be_the_positive_class():
    y, goal = np.where(IS_ANOMALY, -1, 1), {"min_recall": 0.95, "pos_label": 1}
    trained = clone(DETECTORS[0]).fit(POINTS)
    model = th.ThresholdClassifier(trained, cv="prefit", **goal).fit(POINTS, y)
    assert model.point_.precision == th.make_scorer(**goal)(trained, POINTS, y) == 1


@pytest.mark.parametrize("anomaly, normal", [(0, 1), (1, -1)])
def test_a_label_that_cannot_mean_an_anomaly_is_refused(anomaly, normal):
    y, trained = np.where(IS_ANOMALY, anomaly, normal), DETECTORS[-1]
    with pytest.raises(th.InputError, match="Label the anomalies 1"):
        th.ThresholdClassifier(trained, min_recall=0.8).fit(POINTS, y)
    with pytest.raises(th.InputError, match="Label the anomalies 1"):
        th.make_scorer(min_recall=0.8)(trained, POINTS, y)


class Distance(BaseEstimator):
    """A detector after the fashion of PyOD, which scores anomalies high."""

    def fit(self, X, y=None):
        return self

    def decision_function(self, X):
        return np.linalg.norm(X, axis=1)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        return tags


def test_a_detector_that_scores_anomalies_high_is_not_turned_round():
    model = th.ThresholdClassifier(Distance(), min_recall=0.8).fit(POINTS, IS_ANOMALY)
    assert model.point_.precision == 1


@pytest.mark.parametrize("frozen", [False, True])
def test_clusters_are_routed_to_it(routing, frozen):
    inner = FrozenEstimator(GaussianNB().fit(X, Y)) if frozen else GaussianNB()
    model = th.ThresholdClassifier(inner, cluster_by_group=True)
    found = cross_validate(
        model, X, Y, cv=GroupKFold(2), params={"groups": GROUPS}, return_estimator=True
    )
    assert [each.sweep_.n_clusters for each in found["estimator"]] == [10, 10]


def test_in_a_pipeline_and_a_search_on_a_frame():
    frame = pd.DataFrame(X, columns=list("abcdef"), index=np.arange(len(Y))[::-1])
    model = th.ThresholdClassifier(GaussianNB(), cv=2)
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), model)
    grid = {"thresholdclassifier__min_recall": [0.3, 0.99]}
    search = GridSearchCV(pipeline, grid, scoring="recall", cv=2, error_score="raise")
    best = search.fit(frame, pd.Series(Y, frame.index)).best_estimator_[-1]
    assert best.min_recall == 0.99
    assert list(best.feature_names_in_) == list("abcdef")


def test_clones_and_pickles():
    model = fitted(FrozenEstimator(GaussianNB().fit(X, Y)), min_precision=0.9)
    assert clone(model).fit(X, Y).threshold_ == model.threshold_
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict(X), model.predict(X))
    assert copy.point_ == model.point_


def test_a_floor_out_of_reach_raises_and_leaves_it_unfitted():
    model = th.ThresholdClassifier(GaussianNB(), min_precision=0.999, confidence_level=0.95)
    with pytest.raises(th.InfeasibleError, match="60% of the data that cv held out"):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


TRAINED = GaussianNB().fit(X, Y)


@pytest.mark.parametrize(
    "keywords, message",
    [
        ({"min_precision": 90}, "write 0.9"),
        ({"estimator": LinearRegression()}, "no predict_proba or decision_function"),
        ({"estimator": LocalOutlierFactor()}, "novelty=True"),
        ({"y": np.arange(len(Y)) % 3}, "Only binary"),
        ({"y": WORDS, "pos_label": "spam"}, "spam"),
        ({"cv": RepeatedKFold(n_splits=2, n_repeats=2)}, "400 rows more than once"),
        ({"cv": KFold(2), "y": np.sort(Y)}, "only one class"),
        ({"cluster_by_group": True}, r"fit\(X, y, groups=ids\)"),
        ({"cluster_by_group": "customer"}, "True or False"),
        (
            {"cluster_by_group": True, "cv": list(KFold(3).split(X)), "fit": {"groups": GROUPS}},
            "both trains on and tests 1 group.*GroupKFold",
        ),
        (
            {"cluster_by_group": True, "fit": {"groups": [*GROUPS[:-1], None]}},
            "missing on 1 row: row 399",
        ),
        ({"cv": "prefitted"}, "prefit"),
        ({"cv": "prefit"}, "already be fitted"),
        ({"estimator": TRAINED, "cv": "prefit", "y": Y + 1}, "fitted on 0.* 1"),
        ({"estimator": TRAINED, "cv": "prefit", "fit": {"groups": GROUPS}}, "groups.*no effect"),
        ({"estimator": FrozenEstimator(TRAINED), "cv": KFold()}, "cv.*no effect"),
        ({"fit": {"sample_weight": -WEIGHTS}}, "not negative"),
        (
            {"min_recall": 0.5, "confidence_level": 0.9, "fit": {"sample_weight": WEIGHTS}},
            "weight_kind",
        ),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(ValueError, match=message):
        fitted(**keywords)


def test_the_scorer_gives_recall_at_the_floor():
    scorer = pickle.loads(pickle.dumps(th.make_scorer(min_precision=0.95)))
    scores = TRAINED.predict_proba(X)[:, 1]
    assert scorer(TRAINED, X, Y) == most_recall(Y, scores, 0.95)
    weighted = scorer(TRAINED, X, Y, sample_weight=WEIGHTS)
    assert weighted == pytest.approx(most_recall(Y, scores, 0.95, WEIGHTS))


def test_the_scorer_gives_zero_out_of_reach():
    assert th.make_scorer(min_precision=0.9, min_recall=0.9)(TRAINED, X, 1 - Y) == 0
    assert th.make_scorer(min_precision=0.9)(TRAINED, X[Y == 0], Y[Y == 0]) == 0


@pytest.mark.parametrize("estimator", [GaussianNB(), RidgeClassifier()])
def test_the_scorer_follows_the_positive_label(estimator):
    expected = th.make_scorer(min_recall=0.9)(clone(estimator).fit(X, Y), X, Y)
    model = clone(estimator).fit(X, WORDS)
    assert th.make_scorer(min_recall=0.9, pos_label="fraud")(model, X, WORDS) == expected
    labels = np.where(Y, "Yes", "no")
    with pytest.raises(th.InputError, match="pos_label"):
        th.make_scorer()(clone(estimator).fit(X, labels), X, labels)


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("pos_label", ["fraud", "ok"])
@pytest.mark.parametrize(
    "other",
    [
        get_scorer("neg_log_loss"),
        th.make_scorer(min_recall=0.9, pos_label="fraud"),
        make_sklearn_scorer(
            average_precision_score, response_method="predict_proba", pos_label="fraud"
        ),
    ],
)
def test_beside_other_scorers_each_scores_as_it_does_alone(order, pos_label, other):
    def scored(scorers):
        found = cross_validate(GaussianNB(), X, WORDS, cv=2, scoring=dict(scorers))
        return {key: value.tolist() for key, value in found.items() if key.startswith("test_")}

    ours = "ours", th.make_scorer(min_precision=0.9, pos_label=pos_label)
    alone = scored([ours]) | scored([("other", other)])
    assert scored(order([ours, ("other", other)])) == alone
    assert min(alone["test_ours"]) > 0.5


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_scorer_goes_wherever_those_of_scikit_learn_do():
    scorer = th.make_scorer(min_precision=0.9)
    assert LogisticRegressionCV(Cs=2, cv=2, scoring=scorer).fit(X, Y).score(X, Y) > 0.5
    scoring = {"ours": scorer, "auc": "roc_auc"}
    search = GridSearchCV(GaussianNB(), SMOOTHINGS, scoring=scoring, refit="ours", cv=2)
    assert clone(search).fit(X, Y, sample_weight=WEIGHTS).best_score_ > 0.5
    assert type(clone(search).scoring["ours"]) is type(scorer)


def test_a_search_selects_by_the_scorer():
    scorer = th.make_scorer(min_precision=0.9)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [200, 15]}, scoring=scorer, cv=2)
    assert search.fit(X, Y).best_params_ == {"n_neighbors": 15}


def test_the_scorer_refuses_bad_arguments_before_a_search_starts():
    with pytest.raises(th.InputError, match="min_precision"):
        th.make_scorer(min_precision=90)


def test_works_without_scikit_learn():
    script = """
import sys
import thresholds
assert "sklearn" not in sys.modules
del sys.modules["thresholds"]
sys.modules["sklearn"] = None
from thresholds import *
import thresholds
thresholds.make_scorer()
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'make_scorer needs sklearn. Install it with: pip install ".[sklearn]"' in run.stderr
