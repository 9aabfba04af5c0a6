"""Time to draw and save ten million thresholds, beside scikit-learn's displays, and the report."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import duration, print_machine, print_table, ratio, timed
from matplotlib.figure import Figure
from sklearn.metrics import PrecisionRecallDisplay, RocCurveDisplay

import thresholds as th
from thresholds.plotting.saving import KINDS, save_plot
from thresholds.plotting.style import SINGLE_SIZE

ROWS = 10_000_000
DISPLAYS = {
    "pr": lambda s: PrecisionRecallDisplay(precision=s.precision[::-1], recall=s.recall[::-1]),
    "roc": lambda s: RocCurveDisplay(fpr=s.fpr, tpr=s.recall),
}


def example():
    rng = np.random.default_rng(0)
    labels = rng.random(ROWS) < 0.05
    return th.sweep(labels, 1 / (1 + np.exp(3 - 1.5 * rng.normal(size=ROWS) - 4 * labels)))


def uncached(s):
    """The same counts, with no metric or area computed yet."""
    return th.Sweep(s.context.under(None))


def draw(s, kind, path):
    costs = {"cost_fp": 1, "cost_fn": 10} if kind == "cost" else {}
    save_plot(uncached(s), kind, path, point=0.5, **costs)


def draw_with_scikit_learn(s, kind, path):
    figure = Figure(SINGLE_SIZE, layout="constrained")
    DISPLAYS[kind](uncached(s)).plot(ax=figure.add_subplot())
    figure.savefig(path, dpi=150)


def plot_row(s, kind, path):
    seconds, _ = timed(partial(draw, s, kind, path), 2)
    row = {"Plot": kind, "threshold-sweep": duration(seconds), "scikit-learn": "", "Ratio": ""}
    if kind in DISPLAYS:
        peer, _ = timed(partial(draw_with_scikit_learn, s, kind, path), 2)
        row |= {"scikit-learn": duration(peer), "Ratio": ratio(peer, seconds)}
    return row


def report_row(s, path):
    seconds, _ = timed(lambda: uncached(s).report(path, min_precision=0.9), 2)
    size = f"{path.stat().st_size / 1000:,.0f} kB"
    return {"Thresholds": f"{len(s):,}", "Time": duration(seconds), "Size": size}


def main():
    print_machine("numpy", "matplotlib", "scikit-learn")
    s, spam = example(), th.load_example()
    with tempfile.TemporaryDirectory() as folder:
        rows = (
            plot_row(s, kind, Path(folder, "plot.png")) for kind in KINDS if hasattr(s.plot, kind)
        )
        print_table(f"From counts at {len(s):,} thresholds to a PNG file", rows)
        sweeps = th.sweep(spam["label"], spam["boosting"]), s
        print_table("The report", (report_row(each, Path(folder, "r.html")) for each in sweeps))


if __name__ == "__main__":
    main()
