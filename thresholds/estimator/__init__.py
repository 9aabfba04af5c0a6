"""Thresholds for scikit-learn: a classifier that picks one, and a scorer for model selection."""

from thresholds.estimator.classifier import ThresholdClassifier
from thresholds.estimator.responses import NegatedDetector as _NegatedDetector
from thresholds.estimator.scorer import UncachedScorer as _UncachedScorer
from thresholds.estimator.scorer import make_scorer
from thresholds.estimator.scorer import objective_at_pick as _objective_at_pick

__all__ = [
    "ThresholdClassifier",
    "_NegatedDetector",
    "_UncachedScorer",
    "_objective_at_pick",
    "make_scorer",
]

# A stored model finds these in the package itself, so that their modules can move. Pickle records
# `__qualname__`, and skops `__name__`.
for _name in ("ThresholdClassifier", "_NegatedDetector", "_UncachedScorer", "_objective_at_pick"):
    _stored = globals()[_name]
    _stored.__module__ = "thresholds"
    _stored.__name__ = _stored.__qualname__ = _name
