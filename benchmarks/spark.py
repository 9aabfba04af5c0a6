"""`sweep_table` on a Spark DataFrame beside Spark ML's BinaryClassificationEvaluator.

`python benchmarks/spark.py [MILLIONS_OF_ROWS [MASTER]]`, with 2 and "local[2]" by default.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyspark
from harness import duration, print_machine, print_table, ratio, timed
from large import CAP, write_parquet
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import DataFrame, SparkSession

import thresholds as th


def start(master: str, folder: str) -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_HOME=pyspark.__path__[0])
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": folder,
        "spark.sql.warehouse.dir": folder,
    }
    return SparkSession.builder.master(master).config(map=settings).getOrCreate()


def evaluator(frame: DataFrame) -> float:
    return BinaryClassificationEvaluator(rawPredictionCol="score").evaluate(frame)


def ours(cap: int | None, frame: DataFrame) -> float:
    return th.sweep_table(frame, label="label", score="score", max_thresholds=cap).roc_auc


def compare(frame: DataFrame, exact_auc: float) -> Iterator[dict[str, object]]:
    methods = {
        "BinaryClassificationEvaluator, 1,000 bins": evaluator,
        f"sweep_table, {CAP:,} thresholds": partial(ours, CAP),
        "sweep_table, no cap": partial(ours, None),
    }
    baseline = None
    for name, method in methods.items():
        method(frame.sample(0.02, seed=0))  # Java compiles on first use.
        seconds, auc = timed(partial(method, frame), repeats=1)
        baseline = baseline or seconds
        yield {
            "Method": name,
            "Time": duration(seconds),
            "Speed": ratio(baseline, seconds),
            "AUC error": f"{abs(auc - exact_auc):.1e}",
        }


def main(millions: str = "2", master: str = "local[2]") -> None:
    print_machine("pyspark")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scores.parquet")
        write_parquet(path, int(millions))
        exact_auc = th.sweep_table(path).roc_auc
        with start(master, folder) as session:
            rows = compare(session.read.parquet(str(path)), exact_auc)
            print_table(f"{millions} million continuous scores on {master}", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
