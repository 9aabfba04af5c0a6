"""From a Spark DataFrame to a sweep. This module imports without PySpark or PyArrow."""

import warnings
from collections.abc import Iterable
from typing import Any, Unpack

from thresholds.api.collection import SweepCollection
from thresholds.api.sweep import Sweep
from thresholds.core.binning.edges import Cap, named_thresholds
from thresholds.core.errors import InputError, import_optional
from thresholds.core.text import plural
from thresholds.inputs.provenance import RowOptions
from thresholds.sources.reading.reader import table_provenance
from thresholds.sources.request import Request

# About what Spark's default limit on a result, 1 GB, has room for when there are groups.
MAX_EXACT_COUNTS = 10_000_000
# Wide enough that an estimate never makes a sweep coarse that should have been exact.
_ESTIMATE_MARGIN = 1.5
_FOR_FILES = ("labels", "id", "sheet", "delimiter", "decimal", "encoding", "header")


def sweep_frame(
    frame: Any,
    request: Request,
    max_thresholds: int | None,
    keep_thresholds: float | Iterable[float],
    **options: Unpack[RowOptions],
) -> Sweep | SweepCollection:
    import_optional("pyarrow", "A Spark DataFrame")
    from thresholds.sources.spark import counts as spark_counts
    from thresholds.sources.spark.columns import NAME, plain_columns
    from thresholds.sources.spark.survey import survey

    named = named_thresholds(keep_thresholds)
    cap = Cap.parse(max_thresholds, named)
    plain = plain_columns(_checked(frame, request), request)
    provenance, by = table_provenance(plain.chosen, request.pos_label, **options), plain.chosen.by
    try:
        found = survey(plain, provenance)
    except InputError as error:
        raise InputError(f"{NAME}: {error}") from None
    if cap is None and found.n_cells > MAX_EXACT_COUNTS:
        cap = Cap.automatic(MAX_EXACT_COUNTS / (found.n_groups + 1), named)
        warnings.warn(
            f"An exact sweep may collect more than {MAX_EXACT_COUNTS:,} counts, so this one "
            f"keeps at most {plural(cap.size, 'threshold')}. Set that number with max_thresholds.",
            stacklevel=4,
        )
    edges = None
    if cap is not None and found.n_scores > _ESTIMATE_MARGIN * cap.size + 100:
        edges = spark_counts.sampled_edges(found, cap)
    counted = spark_counts.count(found, edges, grouped=by is not None)
    if cap is not None:
        counted = counted.within(cap)
    return counted.sweep(by)


def _checked(frame: Any, request: Request) -> Any:
    from pyspark import __version__
    from pyspark.sql import DataFrame

    release = tuple(map(int, __version__.split(".")[:2]))
    if release < ((4, 0) if ".connect." in type(frame).__module__ else (3, 5)):
        raise InputError(
            f"This needs Spark 3.5, or 4.0 through Spark Connect, but PySpark is {__version__}. "
            "Write the columns as Parquet, and give sweep_table the folder."
        )
    if request.cluster is not None:
        raise InputError(
            "cluster needs every row, and Spark sends only counts. Write the columns as Parquet, "
            "or a random sample of whole clusters, and give sweep_table the folder."
        )
    if request.value is not None:
        raise InputError(
            "value is not for a Spark DataFrame. Write the columns as Parquet, and give "
            "sweep_table the folder, which it reads in bounded memory."
        )
    if request.same_order:
        raise InputError("A Spark DataFrame's rows have no order. Join the tables in Spark.")
    if request.predicted_class is not None:
        raise InputError(
            "predicted_class is not for a Spark DataFrame. Add a column that holds the confidence "
            "where the positive class is predicted, and 1 minus it elsewhere, and name it as score."
        )
    for keyword in _FOR_FILES:
        if getattr(request, keyword) is not None:
            remedy = "Join the tables in Spark." if keyword in _FOR_FILES[:2] else "Leave it out."
            raise InputError(f"{keyword} is not for a Spark DataFrame. {remedy}")
    if not isinstance(frame, DataFrame) and hasattr(frame, "to_spark"):  # pandas on Spark
        frame = frame.to_spark()
    if not isinstance(frame, DataFrame):
        raise InputError(f"Cannot read a table from {type(frame).__name__}. Give a DataFrame.")
    if frame.isStreaming:
        raise InputError(
            "A streaming DataFrame has no end to count to. "
            "In foreachBatch, give each batch's columns to an Accumulator."
        )
    return frame
