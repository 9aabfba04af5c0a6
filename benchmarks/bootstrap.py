"""The time that intervals and a certified pick take, beside rapidstats and the sweep itself."""

from contextlib import suppress

import numpy as np
import rapidstats
from harness import duration, print_machine, print_table, ratio, timed
from populations import normal

import thresholds as th

RESAMPLES = 1000


def interval_row(labels, scores):
    """Both start from the rows, so the sweep is part of our time."""
    ours, found = timed(lambda: th.sweep(labels, scores).bootstrap(RESAMPLES).roc_auc)
    peer = rapidstats.Bootstrap(RESAMPLES, seed=0)
    theirs, (low, _, high) = timed(lambda: peer.roc_auc(labels, scores), repeats=1)
    return {
        "thresholds": duration(ours),
        "rapidstats": duration(theirs),
        "Faster by": ratio(theirs, ours),
        "Our interval": f"{found.low:.4f} to {found.high:.4f}",
        "Theirs": f"{low:.4f} to {high:.4f}",
    }


def pick_row(name, population, **requirements):
    labels, scores = population.draw(np.random.default_rng(0), 10_000_000)
    sweeping, _ = timed(lambda: th.sweep(labels, scores))

    def pick_on_a_fresh_sweep():
        sweep = th.sweep(labels, scores)

        def pick():
            with suppress(th.InfeasibleError):
                sweep.pick(confidence_level=0.95, **requirements)

        return timed(pick, repeats=1)[0]

    picking = min(pick_on_a_fresh_sweep() for _ in range(3))
    return {
        "Requirement": name,
        "Sweep": duration(sweeping),
        "Certified pick": duration(picking),
        "Share of the sweep": f"{picking / sweeping:.0%}",
    }


if __name__ == "__main__":
    print_machine("numpy", "scipy", "rapidstats")
    model = normal(0.3, 1.8)
    rows = model.draw(np.random.default_rng(0), 100_000)
    print_table(f"ROC AUC from {RESAMPLES:,} resamples of 100,000 rows", [interval_row(*rows)])
    picks = [
        ("Precision", model, {"min_precision": 0.9}),
        ("Recall", model, {"min_recall": 0.9}),
        ("All three", model, {"min_precision": 0.6, "min_recall": 0.5, "max_fpr": 0.2}),
        ("Precision out of reach", model.capped(0.899), {"min_precision": 0.9}),
    ]
    print_table(
        "A certified pick on ten million rows",
        (pick_row(name, population, **limits) for name, population, limits in picks),
    )
