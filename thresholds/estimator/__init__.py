"""Thresholds for scikit-learn: a classifier that picks one, and a scorer for model selection."""

from thresholds.estimator.classifier import ThresholdClassifier
from thresholds.estimator.scorer import make_scorer

__all__ = ["ThresholdClassifier", "make_scorer"]
