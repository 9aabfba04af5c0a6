"""Which of a classifier's classes is positive, and its scores for that class.

Outlier detectors need care, because they score normal rows high and never see the labels.
"""

from itertools import product
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator, is_outlier_detector
from sklearn.utils import Tags

from thresholds.core.arguments import choice
from thresholds.core.errors import InputError, warn
from thresholds.core.tally import Array
from thresholds.core.text import listing, option
from thresholds.inputs.labels import Label, plain, split_labels
from thresholds.inputs.spelling import known_pair

ResponseMethod = Literal["auto", "predict_proba", "decision_function"]

_METHODS = ("predict_proba", "decision_function")
OUTLIER = -1  # what a detector's `predict` calls an anomaly; it calls any other row 1


def methods_to_try(response_method: object) -> tuple[str, ...]:
    chosen = choice("response_method", response_method, ("auto", *_METHODS))
    return _METHODS if chosen == "auto" else (chosen,)


def scoring_method(given: BaseEstimator, fitted: BaseEstimator, response_method: object) -> str:
    """Prefer a method that every fold's model will have. A stack has none until it is fitted."""
    methods = methods_to_try(response_method)
    for model, method in product((given, fitted), methods):
        if hasattr(model, method):
            return method
    remedy = f"Use another classifier, or another {option('response_method')}."
    if is_outlier_detector(given):
        remedy = "Use a detector's decision function, and give LocalOutlierFactor novelty=True."
    raise InputError(
        f"{type(given).__name__} has no {' or '.join(methods)}, so it gives no scores to "
        f"threshold. {remedy}"
    )


def positive_label(model: Any, classes: Array, pos_label: Label, *, may_guess: bool) -> Label:
    """Choose the positive label as `sweep` does, except that a detector's is its own -1.

    Where the labels leave doubt, `may_guess` takes the second instead of asking.
    """
    if pos_label is None and is_detector(model) and has_detector_labels(classes):
        return OUTLIER
    labels = [plain(label) for label in classes]
    if may_guess and pos_label is None and known_pair(labels) is None:
        warn(
            f"Of the labels {listing(labels)}, taking {listing(labels[1:])} as positive, as "
            f"scikit-learn does. Say which is meant with {option('pos_label')}.",
            UserWarning,
        )
        return labels[1]
    return split_labels(labels, pos_label, "y")[1]


def respond(model: BaseEstimator, features: Any, method: str) -> Array:
    return np.asarray(getattr(model, method)(features))


def positive_scores(response: Array, classes: Array, pos_label: Label) -> tuple[Array, bool]:
    """Return the scores in the model's own units, and whether low ones point to `pos_label`."""
    column = [plain(label) for label in classes].index(pos_label)
    if response.ndim == 2 and response.shape[1] == 2:
        return response[:, column], False
    return response.ravel(), column == 0


def is_detector(model: Any) -> bool:
    """Whether the model scores anomalies low. PyOD's score them high, and lack `score_samples`."""
    return hasattr(model, "score_samples") and is_outlier_detector(model)


def has_detector_labels(classes: Array) -> bool:
    """Whether the labels are those of a detector's own `predict`."""
    return set(classes.tolist()) <= {OUTLIER, 1}


def anomaly_label(classes: Array, pos_label: Label) -> Label:
    """The anomalies are the positive class, unless the labels are the detector's own."""
    return OUTLIER if has_detector_labels(classes) else pos_label


def check_anomaly_label(labels: Array, anomaly: Label, normality: Array) -> None:
    """Refuse a label that is both the more common and, to the detector, the more normal."""
    is_anomaly = labels == anomaly
    is_most_rows = 0.5 < is_anomaly.mean() < 1
    if is_most_rows and np.median(normality[is_anomaly]) > np.median(normality[~is_anomaly]):
        raise InputError(
            f"The label {listing([anomaly])} was taken to mean an anomaly, but most rows have it "
            "and the detector finds them the more normal. Label the anomalies 1 and the other "
            f"rows 0, and leave out {option('pos_label')}."
        )


class NegatedDetector(BaseEstimator):
    """A fitted outlier detector whose decision function is higher for anomalies."""

    def __init__(self, detector: Any) -> None:
        self.detector = detector

    def decision_function(self, X: Any) -> Array:
        return -self.detector.decision_function(X)

    @property
    def n_features_in_(self) -> int:
        return self.detector.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.detector.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        return tags
