"""A new floor or ceiling is one row of the metric table, and then works in every output.

Flags and keywords are made when the package is imported. So this copies the package, edits the
table as a maintainer would, and runs the tests of `with_new_limits.py` on that copy.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import thresholds as th

NEW_ROWS = """
    fdr = Metric(
        "The share of flagged rows that are negative: fp / (tp + fp).",
        Share(("fp",), FLAGGED),
        higher_is_better=False,
        when_loosened="rises",
        limits=("max",),
        traded_for="recall",
        label="false discovery rate",
    )
    miss_rate = Metric(
        "The share of positives that are missed: fn / (tp + fn).",
        Share(("fn",), POSITIVES),
        higher_is_better=False,
        when_loosened="falls",
        limits=("max",),
        traded_for="precision",
    )
    false_alarms = Metric(
        "The number of false alarms.",
        lambda c: c.fp,
        higher_is_better=False,
        when_loosened="rises",
        limits=("max",),
        format="count",
    )
    jaccard = Metric(
        "The overlap of the flagged rows and the positives: tp / (tp + fp + fn).",
        lambda c: ratio(c.tp, c.fp + c.n_positives),
        limits=("min",),
        format="decimal",
    )
"""
LAST_ROW = "    value_recall = Metric(\n"
F1_FORMULA = "        FScore(),\n"


def test_a_new_limit_is_one_row_of_the_metric_table(tmp_path):
    shutil.copytree(Path(th.__file__).parent, tmp_path / "thresholds")
    table = tmp_path / "thresholds" / "core" / "metrics.py"
    source = table.read_text("utf-8")
    assert source.count(LAST_ROW) == source.count(F1_FORMULA) == 1
    source = source.replace(LAST_ROW, NEW_ROWS + LAST_ROW)
    source = source.replace(F1_FORMULA, F1_FORMULA + '        limits=("min",),\n')
    table.write_text(source, "utf-8")
    shutil.copy(Path(__file__).with_name("with_new_limits.py"), tmp_path)

    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "with_new_limits.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "MPLBACKEND": "Agg"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
