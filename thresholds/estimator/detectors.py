"""Outlier detectors, which score normal rows high and never see the labels."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_outlier_detector
from sklearn.utils import Tags

from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import listing, option
from thresholds.inputs.labels import Label

OUTLIER = -1  # what a detector's `predict` calls an anomaly; it calls any other row 1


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
