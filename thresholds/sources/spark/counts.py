"""Count on the executors, with DataFrame operations alone, and collect only the counts."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from thresholds.api.groups import Counted
from thresholds.core.binning.bins import Bins, PendingBins, at_edges, each_score
from thresholds.core.binning.edges import Cap, edges_from_sample, sample_size
from thresholds.core.tally import Array, amounts_of
from thresholds.decide.incomplete import Incomplete
from thresholds.inputs.labels import Label
from thresholds.sources.spark.survey import Survey
from thresholds.stats.designs import Design


def sampled_edges(found: Survey, cap: Cap) -> Array:
    """Edges from a random sample, and from all the scores at the strict end, which it locates."""
    lower_is_positive = found.provenance.lower_is_positive
    scores = found.frame.where("kept").select("score")
    size = sample_size(found.n_kept, cap)
    share = min(size / found.n_kept, 1.0)
    drawn = np.sort(np.concatenate(_scores(scores.sample(fraction=share, seed=0))))
    strictest = drawn
    if share < 1:
        rank = max(int(len(drawn) * share), 1)  # A sample has only about the size asked for.
        last = drawn[rank if lower_is_positive else -1 - rank]
        # Strictly beyond it, so that a score shared by a billion rows is not collected.
        score = sql.col("score")
        beyond = score < last.item() if lower_is_positive else score > last.item()
        strictest = np.concatenate([*_scores(scores.where(beyond)), [last]])
    return edges_from_sample(strictest, drawn, found.n_kept, cap, lower_is_positive)


def _scores(frame: DataFrame) -> list[Array]:
    return [batch["score"].to_numpy() for batch in _collect(frame)]


def _collect(frame: DataFrame) -> list[pa.RecordBatch]:
    if hasattr(type(frame), "toArrow"):
        return frame.toArrow().to_batches()
    # Spark 3.5 has no public way: `toPandas` rounds large integers that stand beside a null.
    return frame._collect_as_arrow()  # type: ignore[operator, unused-ignore] # noqa: SLF001


def count(found: Survey, edges: Array | None, *, grouped: bool) -> Counted:
    """The counts between `edges`, or at every distinct score without them."""
    score, is_unlabelled = sql.col("score"), sql.col("partial") == "unlabelled"
    frame = found.frame.withColumn("score", sql.when(sql.col("kept") | is_unlabelled, score))
    # Unlabelled rows, which may be most of them, are binned by five digits of their scores. Other
    # rows that do not count meet in a bin with no score.
    rounded = sql.format_string("%.4e", score.cast("double"))
    bins_by = {"bin": sql.when(sql.col("kept"), sql.col("bin"))}
    bins_by["digits"] = sql.when(is_unlabelled, rounded)
    keys = ["bin", "digits", "kept", "partial", *["group"] * grouped]
    amounts = _amounts(found.provenance.design)
    measures = {"low": sql.min(score), "high": sql.max(score), **amounts}
    measures["dropped"] = sql.count_if("missing")
    with _binned(frame, edges) as binned:
        lines = binned.withColumns(bins_by).groupBy(*keys)
        table = pa.Table.from_batches(
            _collect(lines.agg(*(m.alias(name) for name, m in measures.items())))
        )

    names, numbers = _number_groups(table) if grouped else ([None], np.zeros(len(table), np.int32))
    lost = np.bincount(numbers, table["dropped"].to_numpy())
    dropped = {number: int(lost[number]) for number in np.unique(numbers).tolist()}

    def pile(lines: Array) -> PendingBins:
        some = table.filter(lines)
        low, high = (some[name].fill_null(0).to_numpy() for name in ("low", "high"))
        sums = {name: some[name].to_numpy().astype(np.float64) for name in amounts}
        return PendingBins(
            [Bins(low, high, sums, numbers[lines] if grouped else None)][: len(some)]
        )

    divide = each_score if edges is None else at_edges(edges)
    partial = table["partial"].fill_null("").to_numpy(zero_copy_only=False)
    incomplete = Incomplete(pile(partial == "unscored"), pile(partial == "unlabelled"))
    bins = pile(table["kept"].to_numpy()).merge(divide)
    return Counted(bins, divide, found.provenance, names, dropped, incomplete)


def _amounts(design: Design) -> dict[str, Column]:
    """What makes each of `Bins.sums`."""
    positive = sql.col("positive")
    sums = {"positive_rows": sql.count_if(positive), "negative_rows": sql.count_if(~positive)}
    if design.is_weighted:
        amounts = amounts_of(positive.cast("double"), sql.col("weight"), design.needs_squares)
        sums |= {name: sql.sum(amount) for name, amount in amounts.items()}
    if design.needs_squares:
        sums["heaviest"] = sql.max("weight")
    return sums


@contextmanager
def _binned(frame: DataFrame, edges: Array | None) -> Iterator[DataFrame]:
    """Number the bins by a binary search, unrolled into one expression for each step.

    Spark ML's Bucketizer would round integers above 2**53, and needs Spark ML on the cluster.
    """
    if edges is None:
        yield frame.withColumn("bin", sql.col("score"))
        return
    depth = len(edges).bit_length()
    padded = np.pad(edges, (0, 2**depth - 1 - len(edges)), "edge")
    # A view of one row, sent as text. A literal array would cross to Java an element at a time,
    # and swell the plan.
    session, view = frame.sparkSession, f"thresholds_edges_{uuid4().hex}"
    kind = frame.schema["score"].dataType.simpleString()
    session.sql(
        f"SELECT * FROM VALUES (CAST(split(:edges, ',') AS ARRAY<{kind}>))",
        {"edges": ",".join(map(repr, padded.tolist()))},
    ).createTempView(view)
    try:
        array = sql.expr(f"(SELECT * FROM {view})")
        frame, place = frame.withColumn("bin", sql.lit(0)), sql.col("bin")
        for step in (2**level for level in reversed(range(depth))):
            reached = sql.get(array, place + (step - 1)) <= sql.col("score")
            frame = frame.withColumn("bin", place + sql.when(reached, step).otherwise(0))
        yield frame
    finally:
        session.catalog.dropTempView(view)


def _number_groups(table: pa.Table) -> tuple[list[Label], Array]:
    """The names, with None first for no group, and the number of each line's."""
    coded = table["group"].combine_chunks().dictionary_encode()
    return [None, *coded.dictionary.to_pylist()], coded.indices.fill_null(-1).to_numpy() + 1
