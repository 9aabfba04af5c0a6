"""Sweeps that are hard to draw, for the tests of the plots and of the report."""

import numpy as np

import thresholds as th

_rng = np.random.default_rng(0)
LABELS = _rng.random(400) < 0.3
LOGITS = _rng.normal(size=400) + 1.2 * LABELS
WEIGHTS = _rng.uniform(0.5, 3, 400)


def logistic(logits):
    return 1 / (1 + np.exp(-logits))


SWEEPS = {
    "logits": th.sweep(LABELS, LOGITS),
    "crowded": th.sweep(LABELS, logistic(9 * LOGITS).astype(np.float32)),
    "grades": th.sweep(LABELS, np.round(LOGITS + 2.5).clip(1, 5).astype(int)),
    "infinite": th.sweep(LABELS, np.select([LOGITS > 2, LOGITS < -1], [np.inf, -np.inf], LOGITS)),
    "p-values": th.sweep(LABELS, 10 ** -np.exp(LOGITS), lower_is_positive=True),
    "big integers": th.sweep(LABELS, (100 * LOGITS).astype(np.int64) + 2**62),
    "weighted": th.sweep(
        LABELS, np.exp(2 * LOGITS + 5), sample_weight=WEIGHTS, weight_kind="sampling"
    ),
    "projected": th.sweep(LABELS, logistic(LOGITS)).project(0.01, 100_000),
    "tied": th.sweep(LABELS, np.full(400, 0.3)),
    "no positives": th.sweep(np.zeros(400, int), logistic(LOGITS)),
    "no negatives": th.sweep(np.ones(400, int), logistic(LOGITS)),
}


def coarse_sweep(labels, scores, max_thresholds):
    accumulator = th.Accumulator(max_thresholds=max_thresholds)
    accumulator.update(labels, scores)
    return accumulator.sweep()
