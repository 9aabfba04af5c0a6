"""Redraw the gallery from the built-in spam scores: python plots/redraw.py

The picture of the report needs Playwright, and Chromium on PATH.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from PIL import Image

import thresholds as th
from thresholds.api.example import EXAMPLE_FILE
from thresholds.monitoring.example import made_up_log

GALLERY = Path(__file__).parent
MODELS = ("boosting", "logistic", "naive_bayes")
JOURNAL = {
    "font.family": "STIXGeneral",
    "font.size": 8,
    "figure.figsize": (85 / 25.4, 85 / 25.4),
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1,
}
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def spam_sweep(score, **keywords):
    return th.sweep_table(EXAMPLE_FILE, label="label", score=score, **keywords)


def thirty_emails():
    """The made-up emails of the first notebook."""
    spam = [0.98, 0.95, 0.92, 0.88, 0.84, 0.79, 0.74, 0.58, 0.42, 0.27, 0.12]
    other = [0.81, 0.62, 0.38, *np.linspace(0.01, 0.31, 16).round(2)]
    return th.sweep([1] * 11 + [0] * 19, spam + other)


def journal_figure(labels, scores):
    lines = [{"color": "black", "linestyle": dashes} for dashes in ("-", "--", ":")]
    with pyplot.style.context(JOURNAL):
        comparison = th.compare(labels, scores)
        return comparison.plot.roc(
            terms="clinical", marks=False, title="", legend="interval", curve_kwargs=lines
        )


def plots():
    """Each plot's name, with its Axes or Figure."""
    s, logistic, spam = spam_sweep("boosting"), spam_sweep("logistic"), th.load_example()
    point = s.pick(min_precision=0.9)
    yield "overview", s.plot.overview(point=point)
    title = "30 emails at a lower, a baseline and a higher threshold"
    yield "outcomes", thirty_emails().plot.scores(counts=True, point=[0.35, 0.5, 0.7], title=title)
    yield "pr", logistic.plot.pr(point=logistic.pick(min_precision=0.9), bands=True)
    yield "roc", logistic.plot.roc(point=0.5)
    yield "roc_log", s.plot.roc(point=s.pick(max_fpr=0.01), log_fpr=True)
    for kind in ("tradeoff", "scores", "confusion", "det"):
        yield kind, getattr(s.plot, kind)(point=point)
    rare = s.project(prevalence=0.05, volume=100_000)
    yield "counts", rare.plot.scores(counts=True, point=point)
    yield "gain", rare.plot.gain()
    yield "cost", s.plot.cost(cost_fp=5, cost_fn=1)
    yield (
        "net_benefit",
        logistic.plot.net_benefit(ax=s.plot.net_benefit(label="boosting"), label="logistic"),
    )
    yield "calibration", logistic.plot.calibration()
    scores = {name: spam[name] for name in MODELS}
    yield "compare", th.compare(spam["label"], scores, min_precision=0.9).plot.overview()
    yield "journal", journal_figure(spam["label"], scores)
    tenths = np.random.default_rng(0).permutation(len(spam["label"])) % 10
    yield "mean", th.sweep_groups(spam["label"], spam["logistic"], tenths).plot.pr(mean=True)
    yield "groups", spam_sweep("boosting", by="capitals").plot.overview(min_precision=0.9)
    plan = th.plan_labels(spam["boosting"], budget=400, min_precision=0.9)
    while len(rows := plan.next_rows()):
        plan.record(rows, spam["label"][rows])
    yield "label_plan", plan.plot()
    yield "triage", th.triage(s, min_precision=0.97, min_recall=0.98, confidence_level=0.95).plot()
    certified = s.pick(min_precision=0.9, confidence_level=0.95)
    log = made_up_log()
    yield "monitor", th.monitor("label", "boosting", "date", data=log, policy=certified).plot()


def photograph_report(picture):
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder, "report.html")
        spam_sweep("boosting").report(report, min_precision=0.9, confidence_level=0.95)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1200, "height": 725})
        page.goto(report.as_uri())
        page.screenshot(path=picture)


def shrink(picture):
    """A palette makes the file much smaller."""
    with Image.open(picture) as image:
        small = image.convert("RGB").quantize(
            256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE
        )
    small.save(picture, optimize=True)


def main():
    for name, plot in plots():
        plot.figure.savefig(GALLERY / f"{name}.png", dpi=240 if name == "journal" else 120)
        pyplot.close(plot.figure)
        shrink(GALLERY / f"{name}.png")
    if shutil.which("chromium") is None:
        print("report.png was left as it is: there is no chromium on PATH.")
        return
    photograph_report(GALLERY / "report.png")
    shrink(GALLERY / "report.png")


if __name__ == "__main__":
    main()
