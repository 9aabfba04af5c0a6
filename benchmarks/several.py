"""The speed of comparisons, groups, classes, label plans and clusters.

Run all of it, or name a part: speed, classes, label_plan, clusters.
"""

import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from harness import duration, in_child, print_machine, print_table, ratio, timed
from sklearn.metrics import average_precision_score

import thresholds as th

FLOOR = {"min_precision": 0.9}

Row = dict[str, object]


def models(
    rng: np.random.Generator, n: int, separations: list[float]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Normal scores whose classes lie `separations` apart, with errors that are correlated."""
    y, shared = rng.random(n) < 0.3, 0.5**0.5 * rng.normal(size=n)
    scores = (d * y + shared + 0.5**0.5 * rng.normal(size=n) for d in separations)
    return y, {f"model {place}": each for place, each in enumerate(scores)}


def _time(work: Callable[[], Any]) -> str:
    return duration(timed(work, repeats=1)[0])


def speed() -> list[Row]:
    rng = np.random.default_rng(0)
    y, two = models(rng, 10**6, [2.5, 2.5])
    times = {
        "Compare 2 models on 1 million rows at a floor, and print": _time(
            lambda: str(th.compare(y, two, **FLOOR))
        ),
        "The same by average precision": _time(lambda: str(th.compare(y, two))),
    }
    y, twenty = models(np.random.default_rng(1), 5000, [2.5] * 20)
    pair = dict(list(twenty.items())[:2])
    for name, finish in [("find the winner", attrgetter("winner")), ("print", str)]:
        few, many = (
            timed(lambda each=each, finish=finish: finish(th.compare(y, each, **FLOOR)), 2)[0]
            for each in (pair, twenty)
        )
        times[f"Compare 20 models on 5,000 rows, and {name}"] = (
            f"{duration(many)} ({ratio(many, few)} two models)"
        )
    y, one = models(rng, 10**7, [3.5])
    groups = rng.integers(10_000, size=len(y))
    seconds, g = timed(lambda: th.sweep_groups(y, one["model 0"], groups), repeats=1)
    times |= {
        "Sweep 10,000 groups over 10 million rows": duration(seconds),
        "Check a threshold in each, and print": _time(lambda: str(g.check(2, **FLOOR))),
        "The same at 95% confidence": _time(
            lambda: str(g.check(2, confidence_level=0.95, **FLOOR))
        ),
        "Pick one threshold for all": _time(lambda: g.pick(**FLOOR)),
        "Pick one for each": _time(lambda: g.pick(per_group=True, **FLOOR)),
        "Certify one for all": _time(lambda: g.pick(min_precision=0.7, confidence_level=0.95)),
    }
    return [{"Task": task, "Time": time} for task, time in times.items()]


def clusters() -> list[Row]:
    """A sweep and a certified pick, on rows in random order with ten to a cluster."""

    def rows(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rng = np.random.default_rng(0)
        ids = rng.integers(n // 10, size=n)
        y, shared = rng.random(n // 10) < 0.3, 0.8 * rng.normal(size=n // 10)
        return y[ids], (2.5 * y + shared)[ids] + 0.6 * rng.normal(size=n), ids

    def certify(y: np.ndarray, scores: np.ndarray, ids: np.ndarray | None) -> None:
        th.sweep(y, scores, cluster=ids).pick(confidence_level=0.95, **FLOOR)

    lines = []
    for n, spacing, kind in [
        (10**6, 1, "0, 1, 2 ..."),
        (10**7, 1, "0, 1, 2 ..."),
        (10**7, 10**6, "Scattered integers"),
    ]:
        y, scores, ids = rows(n)
        plain, clustered = (
            timed(partial(certify, y, scores, each))[0] for each in (None, ids * spacing)
        )
        tracemalloc.start()
        certify(y, scores, ids * spacing if spacing > 1 else ids)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        lines.append(
            {
                "Rows": f"{n:,}",
                "Ids": kind,
                "Plain": duration(plain),
                "Clustered": duration(clustered),
                "Ratio": ratio(clustered, plain),
                "Peak bytes a row": round(peak / n),
            }
        )
    return lines


def label_plan() -> list[Row]:
    """Each step of a plan with 1,000 labels, beside a sweep of the same rows."""
    rng = np.random.default_rng(0)
    y = rng.random(10**7) < 0.01
    scores = rng.normal(size=len(y)) + 3.5 * y

    def whole() -> th.OperatingPoint:
        plan = th.plan_labels(scores, budget=1000, **FLOOR)
        while len(rows := plan.next_rows()):
            plan.record(rows, y[rows])
        return plan.pick()

    sweep = timed(lambda: th.sweep(y, scores))[0]
    times = {
        "A sweep": sweep,
        "A plan and its first round": timed(lambda: th.plan_labels(scores, budget=1000, **FLOOR))[
            0
        ],
        "A plan, all its rounds and the pick": timed(whole)[0],
    }
    return [
        {"Ten million scores": task, "Time": duration(time), "Sweeps": f"{time / sweep:.1f}"}
        for task, time in times.items()
    ]


def classes() -> list[Row]:
    rng = np.random.default_rng(0)
    y, scores = rng.integers(1000, size=50_000), rng.normal(size=(50_000, 1000))
    scores[np.arange(len(y)), y] += 3
    ours, found = timed(lambda: th.sweep_classes(y, scores).average_precision(), repeats=2)
    theirs, expected = timed(lambda: average_precision_score(y, scores), repeats=1)
    return [
        {
            "Macro average precision": "1,000 classes, 50,000 rows",
            "thresholds": duration(ours),
            "scikit-learn": duration(theirs),
            "Faster by": ratio(theirs, ours),
            "Difference": f"{abs(found - expected):.0e}",
        }
    ]


PARTS = {
    "speed": ("Comparison and groups", lambda: in_child(speed)),
    "classes": ("Classes", lambda: in_child(classes)),
    "label_plan": ("A label plan", lambda: in_child(label_plan)),
    "clusters": ("Clusters", lambda: in_child(clusters)),
}

if __name__ == "__main__":
    print_machine("numpy", "scikit-learn")
    for part in sys.argv[1:] or PARTS:
        title, rows = PARTS[part]
        print_table(title, rows())
