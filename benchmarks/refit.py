"""How often `ThresholdClassifier` misses a precision floor of 90% on new data.

    python benchmarks/refit.py [MODEL ...]

The figures are seeded. Each row's chance of being positive is known, so the true precision of a
fitted classifier is the mean of those chances over the fresh rows that it flags.
"""

import sys

import numpy as np
from harness import print_table
from populations import seeded
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import thresholds as th

FLOOR, ROWS, FRESH_ROWS, SAMPLES = 0.9, 1500, 20_000, 200
MODELS = {
    "logistic": LogisticRegression(),
    "boosting": HistGradientBoostingClassifier(learning_rate=0.3, max_iter=12, max_depth=3),
    # Its scores grow with the number of training rows, which is the hard case for a refit.
    "shrunken": LinearSVC(C=1e-4),
}


def draw(rng, n_rows):
    """Features, labels, and each row's chance of being positive."""
    features = rng.normal(size=(n_rows, 6))
    a, b, c = features.T[:3]
    chance = expit(3 * a + 2 * b + a * c - 1.5)
    return features, rng.random(n_rows) < chance, chance


def classifiers(model, features, labels):
    """Each way to spend the same rows: its name, the classifier, and the rows to fit that on."""
    certified = {"min_precision": FLOOR, "confidence_level": 0.95}
    yield "Refit, usual", th.ThresholdClassifier(model, min_precision=FLOOR), slice(None)
    yield "Refit, certified", th.ThresholdClassifier(model, **certified), slice(None)
    frozen = FrozenEstimator(clone(model).fit(features[::2], labels[::2]))
    yield "Half held out, certified", th.ThresholdClassifier(frozen, **certified), slice(1, None, 2)


def measure(name):
    rng, outcomes = seeded(name), {}
    for _ in range(SAMPLES):
        (features, labels, _), (fresh, _, chance) = draw(rng, ROWS), draw(rng, FRESH_ROWS)
        for way, classifier, rows in classifiers(MODELS[name], features, labels):
            try:
                hits = chance[classifier.fit(features[rows], labels[rows]).predict(fresh)]
            except th.InfeasibleError:
                hits = chance[:0]
            missed = hits.sum() < FLOOR * len(hits)
            outcomes.setdefault(way, []).append((missed, hits.sum() / chance.sum()))
    means = {way: np.mean(found, axis=0) for way, found in outcomes.items()}
    return {"Model": name} | {way: f"{m:.1%} ({recall:.2f})" for way, (m, recall) in means.items()}


if __name__ == "__main__":
    with threadpool_limits(1):
        title = f"Misses (and mean true recall), {SAMPLES} samples of {ROWS:,} rows"
        print_table(title, map(measure, sys.argv[1:] or MODELS))
