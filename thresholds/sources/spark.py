"""From a Spark DataFrame to a sweep, with DataFrame operations alone.

Its columns are chosen as those of a file are. One pass checks the rows, with the errors of data in
memory but no row numbers. Another counts on the executors, and only the counts are collected.
"""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyspark
from pyspark.sql import Column, DataFrame, Row, types
from pyspark.sql import functions as sql

from thresholds.api.collection import SweepCollection
from thresholds.api.groups import Counted
from thresholds.api.sweep import Sweep
from thresholds.core.binning.bins import Bins, PendingBins, at_edges, each_score
from thresholds.core.binning.edges import Cap, edges_from_sample, named_thresholds, sample_size
from thresholds.core.errors import InputError, warn
from thresholds.core.tally import Array, amounts_of
from thresholds.core.text import listing, option, plural
from thresholds.decide.incomplete import Incomplete
from thresholds.inputs import labels, rows
from thresholds.inputs.labels import Label
from thresholds.inputs.positive_class import TwoClasses, check_probability_sums
from thresholds.inputs.provenance import Provenance
from thresholds.sources import cells, vocabulary
from thresholds.sources.formats import parts
from thresholds.sources.formats.opening import Field, Source
from thresholds.sources.reading.choosing import make_plan, order_error
from thresholds.sources.request import ColumnRoles, Request
from thresholds.sources.workspace import Workspace
from thresholds.stats.designs import Design, WeightRule

NAME = "The table"
MAX_SPELLINGS = 1000
# About what Spark's default limit on a result, 1 GB, has room for when there are groups.
MAX_EXACT_COUNTS = 10_000_000
# Wide enough that an estimate never makes a sweep coarse that should have been exact.
_ESTIMATE_MARGIN = 1.5
_FLOATS = types.FloatType, types.DoubleType


def sweep_frame(
    frame: Any,
    request: Request,
    max_thresholds: int | None,
    keep_thresholds: float | Iterable[float],
) -> Sweep | SweepCollection:
    """Return the sweep of a DataFrame, or its sweeps by group."""
    named = named_thresholds(keep_thresholds)
    cap = Cap.parse(max_thresholds, named)
    _check_version(frame)
    _check_request(request)
    plain = _plain_columns(_data_frame(frame), request)
    try:
        found = _survey(plain, request.provenance_for(plain.chosen, request.pos_label))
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
        edges = _sampled_edges(found, cap)
    counted = _count(found, edges, grouped=plain.chosen.by is not None)
    if cap is not None:
        counted = counted.within(cap)
    return counted.sweep(plain.chosen.by)


def _check_version(frame: Any) -> None:
    version = pyspark.__version__
    oldest = (4, 0) if ".connect." in type(frame).__module__ else (3, 5)
    if tuple(map(int, version.split(".")[:2])) < oldest:
        raise InputError(
            f"This needs Spark 3.5, or 4.0 through Spark Connect, but PySpark is {version}. "
            "Write the columns as Parquet, and give sweep_table the folder."
        )


def _check_request(request: Request) -> None:
    if len(request.groupings) > 1:
        raise InputError("In Spark, by takes one column. Join several into one with concat_ws.")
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
    for keyword in ("labels", "id", "sheet", "delimiter", "decimal", "encoding", "header"):
        if getattr(request, keyword) is not None:
            remedy = "Join the tables in Spark." if keyword in ("labels", "id") else "Leave it out."
            raise InputError(f"{keyword} is not for a Spark DataFrame. {remedy}")


def _data_frame(frame: Any) -> DataFrame:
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


@dataclass(frozen=True)
class Plain:
    """A frame with the columns `label`, `weight` and `group`, and `score` or `pair`.

    A missing value is null, never NaN. `pair` is an array of the two classes' probabilities.
    """

    frame: DataFrame
    chosen: ColumnRoles
    is_ml_vector: bool

    @property
    def has_pair(self) -> bool:
        return "pair" in self.frame.columns


class _Table(Source):
    """A DataFrame, with the members of its structs as further columns."""

    def __init__(self, given: DataFrame) -> None:
        super().__init__(NAME, NAME, list(given.columns), [])
        # By position, since Spark reads dots and backticks in a name as syntax.
        frame = given.toDF(*(f"c{i}" for i in range(len(given.columns))))
        columns = [frame[name] for name in frame.columns]
        for place, own in enumerate(frame.schema):
            for suffix, member in _members(columns[place], own.dataType):
                self.members.setdefault(place, []).append(len(columns))
                self.headings.append(self.headings[place] + suffix)
                columns.append(member.alias(f"c{len(columns)}"))
        self.frame = frame.select(*columns)

    @cached_property
    def sample(self) -> list[list[str]]:
        texts = [
            sql.coalesce(self.frame[field.name].cast("string"), sql.lit(""))
            if isinstance(field.dataType, types.AtomicType)
            else sql.lit("")
            for field in self.frame.schema
        ]
        rows = self.frame.select(*texts).take(parts.sample_size(len(texts)))
        if not rows:
            raise InputError(f"{NAME} has no rows.")
        return [list(column) for column in zip(*rows, strict=True)]


def _members(column: Column, kind: types.DataType) -> Iterator[tuple[str, Column]]:
    if isinstance(kind, types.StructType):
        # Names that differ only in case would be ambiguous to Spark.
        numbered = [types.StructField(f"m{i}", each.dataType) for i, each in enumerate(kind)]
        column = column.cast(types.StructType(numbered))
        for name, field in zip(kind.names, numbered, strict=True):
            inner = list(_members(column[field.name], field.dataType))
            for suffix, member in inner or [("", column[field.name])]:
                yield f".{name}{suffix}", member


def _plain_columns(given: DataFrame, request: Request) -> Plain:
    source = _Table(given)
    kinds = [field.dataType for field in source.frame.schema]
    probability = source.find("probability")  # What a Spark ML classifier writes.
    if not request.scores and probability is not None and _is_vector(kinds[probability]):
        request = replace(request, scores=(source.columns[probability],))
    with Workspace() as space:
        plan = make_plan([source], None, request, space)
    for note in space.notes:
        warn(note)
    [score] = plan.scores.values()
    is_pair = _is_pair(kinds[score.column])
    for name, kind in zip(source.columns, kinds, strict=True):
        if is_pair and _is_pair(kind) and name != score.name and vocabulary.lists_classes(name):
            raise order_error(source, name, score.name)

    def column(field: Field) -> tuple[Column, types.DataType, str]:
        return source.frame[field.column], kinds[field.column], field.name

    weight = _number(*column(plan.weight)) if plan.weight else sql.lit(1)
    group = _group(*column(plan.by[0])) if plan.by else sql.lit(None).cast("string")
    frame = source.frame.select(
        _label(*column(plan.labels[0])).alias("label"),
        _pair(*column(score)).alias("pair") if is_pair else _number(*column(score)).alias("score"),
        weight.cast("double").alias("weight"),
        group.alias("group"),
    )
    return Plain(frame, plan.chosen(), _is_vector(kinds[score.column]))


def _is_pair(kind: types.DataType) -> bool:
    return _is_vector(kind) or isinstance(kind, types.ArrayType)


def _is_vector(kind: types.DataType) -> bool:
    return type(kind).__name__ == "VectorUDT"


def _without_nan(column: Column, kind: types.DataType) -> Column:
    return sql.when(~sql.isnan(column), column) if isinstance(kind, _FLOATS) else column


def _number(column: Column, kind: types.DataType, name: str) -> Column:
    if isinstance(kind, types.BooleanType):
        return column.cast("tinyint")
    if isinstance(kind, types.DecimalType | types.NullType):
        return column.cast("double")
    if not isinstance(kind, types.NumericType):
        is_plain = isinstance(kind, types.AtomicType)
        raise InputError(
            f"{NAME}: the column {listing([name])} holds {kind.simpleString()} values. "
            + ("Cast it to double." if is_plain else "Select the number in it as a column.")
        )
    return _without_nan(column, kind)


def _pair(column: Column, kind: types.DataType, name: str) -> Column:
    if isinstance(kind, types.ArrayType):
        # Each keeps its type: a float of 0.7, once widened, is less than 0.7.
        return sql.transform(column, lambda each: _number(each, kind.elementType, name))
    from pyspark.ml.functions import vector_to_array

    return sql.when(column.isNotNull(), vector_to_array(column))


def _label(column: Column, kind: types.DataType, name: str) -> Column:
    if not isinstance(kind, types.AtomicType | types.NullType):
        raise InputError(
            f"{NAME}: the column {listing([name])} holds lists or records. Give one value per row."
        )
    if isinstance(kind, (types.BooleanType, types.IntegralType, *_FLOATS)):
        return _without_nan(column, kind)
    return column.cast("string")


def _group(column: Column, kind: types.DataType, name: str) -> Column:
    text = sql.btrim(_label(column, kind, name).cast("string"), sql.lit(cells.SPACES))
    return sql.when(text != "", text)


@dataclass(frozen=True)
class Survey:
    """The checked rows, and how many they are.

    `frame` has the columns `positive`, `score`, `weight`, `group`, `missing`, `kept` and
    `partial`, which says whether a row that is not kept is "unscored" or "unlabelled".
    """

    frame: DataFrame
    provenance: Provenance  # with its positive label settled
    n_kept: int
    # These are estimates, made for each label apart and good to about 5%.
    n_scores: int  # at least so many distinct scores
    n_cells: int  # at most so many distinct pairs of a group and a score
    n_groups: int


def _survey(plain: Plain, provenance: Provenance) -> Survey:
    """Check every row in one pass, which returns a line for each spelling of a label."""
    lines = plain.frame.groupBy("label").agg(*_measures(plain, provenance)).take(MAX_SPELLINGS + 1)
    if len(lines) > MAX_SPELLINGS:
        raise InputError(
            f"Expected two labels in {provenance.label_name} but found more than "
            f"{MAX_SPELLINGS:,}. Check that labels and scores are not swapped."
        )
    if not lines:
        raise InputError("It has no rows.")
    if ignored := [x.label for x in lines if x.label is not None and provenance.ignores(x.label)]:
        lines = [line for line in lines if line.label not in ignored]
        is_ignored = sql.coalesce(sql.col("label").isin(ignored), sql.lit(False))
        plain = replace(plain, frame=plain.frame.where(~is_ignored))
    if not lines:
        raise InputError(rows.NO_ROWS_LEFT)
    lines.sort(key=lambda line: (line.label is not None, line.label))
    coded = _code([line.label for line in lines])
    labelled = [line for line, code in zip(lines, coded.codes, strict=True) if code >= 0]
    _check_weights(lines, provenance)
    if plain.has_pair and (size := next((x.odd_size for x in lines if x.odd_size is not None), 0)):
        raise InputError(
            f"{provenance.score_name} holds {plural(size, 'value')} in a row. "
            "Give one score per row or the probabilities of two classes."
        )
    _check_missing(lines, labelled, provenance)
    codes = coded.codes[coded.codes >= 0]
    sizes = np.bincount(codes, [line.kept + line.unscored for line in labelled])
    values = [value for value, size in zip(coded.values, sizes, strict=True) if size]
    if not values:
        raise InputError(rows.NO_ROWS_LEFT)
    if not any(line.kept for line in labelled):
        raise InputError(rows.NO_SCORES)
    if len(values) > 2:
        raise labels.too_many_labels(values, provenance.label_name, sizes[sizes > 0])
    flags, pos_label = labels.split_labels(values, provenance.pos_label, provenance.label_name)
    hits = {value for value, flag in zip(values, flags, strict=True) if flag}
    positives = [x.label for x, c in zip(labelled, codes, strict=True) if coded.values[c] in hits]
    score = sql.col("score")
    if plain.has_pair:
        sums = np.array([line.worst_sum for line in labelled if line.kept])
        check_probability_sums(sums, provenance.score_name, lambda _: "one row")
        score = sql.get("pair", _positive_column(values, pos_label, plain, provenance))
    return Survey(
        _marked(plain, provenance, score, [line.label for line in labelled], positives),
        replace(provenance, pos_label=pos_label),
        n_kept=sum(line.kept for line in labelled),
        n_scores=max(line.scores for line in labelled),
        n_cells=sum(line.cells for line in labelled),
        n_groups=max(line.groups for line in labelled),
    )


def _marked(
    plain: Plain, provenance: Provenance, score: Column, known: list[Label], positives: list[Label]
) -> DataFrame:
    label = sql.col("label")
    no_label, no_score = sql.isnull(label) | ~label.isin(known), _lacks_score(plain)
    needs_score = sql.lit(provenance.nan_policy != "unflagged")
    missing = no_label | sql.isnull("weight") | (no_score & needs_score)
    weighs = sql.coalesce(sql.col("weight") > 0, sql.lit(False))
    partial = sql.when(no_score & ~no_label, "unscored").when(no_label & ~no_score, "unlabelled")
    return plain.frame.select(
        sql.coalesce(label.isin(positives), sql.lit(False)).alias("positive"),
        score.alias("score"),
        "weight",
        "group",
        missing.alias("missing"),
        (weighs & ~no_label & ~no_score).alias("kept"),
        sql.when(weighs, partial).alias("partial"),
    )


def _lacks_score(plain: Plain) -> Column:
    if not plain.has_pair:
        return sql.isnull("score")
    total = sql.get("pair", 0) + sql.get("pair", 1)
    return sql.isnull(total) | sql.isnan(total)


def _weight_rules(provenance: Provenance) -> list[WeightRule]:
    return [rows.FINITE_WEIGHTS, *provenance.design.weight_rules()]


def _measures(plain: Plain, provenance: Provenance) -> list[Column]:
    no_score, no_weight = _lacks_score(plain), sql.isnull("weight")
    stays = sql.lit(provenance.nan_policy == "unflagged")
    kept = ~no_score & (sql.col("weight") > 0)
    score = sql.when(kept, sql.get("pair", 1) if plain.has_pair else sql.col("score"))
    measures = {
        "rows": sql.count("*"),
        "no_score": sql.count_if(no_score),
        "no_weight": sql.count_if(no_weight),
        "gaps": sql.count_if(no_weight | (no_score & ~stays)),
        "unscored": sql.count_if(no_score & stays & (sql.col("weight") > 0)),
        "kept": sql.count_if(kept),
        "weight": sql.sum("weight"),
        "scores": sql.approx_count_distinct(score),
    }
    measures.update(cells=measures["scores"], groups=sql.lit(1))
    if plain.chosen.by is not None:
        measures["cells"] = sql.approx_count_distinct(sql.xxhash64("group", score))
        measures["groups"] = sql.approx_count_distinct("group")
    for number, rule in enumerate(_weight_rules(provenance)):
        # Spark's floor overflows a 64-bit integer, and rint tells a whole number just as well.
        fault = rule.is_broken(sql.col("weight"), sql.rint)
        measures[f"faults{number}"] = sql.count_if(fault)
        measures[f"example{number}"] = sql.min(sql.when(fault, sql.col("weight")))
    if plain.has_pair:
        size, total = sql.array_size("pair"), sql.get("pair", 0) + sql.get("pair", 1)
        measures["odd_size"] = sql.max(sql.when(size != 2, size))
        measures["worst_sum"] = sql.max_by(total, sql.when(kept, sql.abs(total - 1)))
    return [measure.alias(name) for name, measure in measures.items()]


def _code(spellings: list[Label]) -> labels.Coded:
    """Number the labels. As in a file, case does not matter and NA is missing."""
    present = [each for each in spellings if each is not None]
    codes, values = list(range(len(present))), present
    if any(isinstance(each, str) for each in present):
        codes, values = cells.merge_labels(list(map(str, present)), many=False)
    return labels.Coded(np.array([-1] * (len(spellings) - len(present)) + codes, int), values)


def _check_weights(lines: list[Row], provenance: Provenance) -> None:
    for number, rule in enumerate(_weight_rules(provenance)):
        if faulty := [line for line in lines if line[f"faults{number}"]]:
            n_rows = sum(line[f"faults{number}"] for line in faulty)
            example = min(line[f"example{number}"] for line in faulty)
            raise rows.weight_error(rule, provenance.weight_name, n_rows, "one", example)
    total = sum(line.weight or 0 for line in lines)
    provenance.design.check_total_weight(total, provenance.weight_name)


def _check_missing(lines: list[Row], labelled: list[Row], provenance: Provenance) -> None:
    no_label = sum(line.rows for line in lines) - sum(line.rows for line in labelled)
    n_missing = no_label + sum(line.gaps for line in labelled)
    if not n_missing or provenance.nan_policy == "omit":
        return
    has_gaps = {
        provenance.label_name: no_label > 0,
        provenance.score_name: provenance.nan_policy == "raise" and any(x.no_score for x in lines),
        provenance.weight_name: any(line.no_weight for line in lines),
    }
    names = [name for name in has_gaps if has_gaps[name]]
    only_scores = names == [provenance.score_name]
    raise rows.missing_error(provenance, names, n_missing, may_stay=only_scores)


def _positive_column(
    values: list[Label], pos_label: Label, plain: Plain, provenance: Provenance
) -> int:
    if plain.is_ml_vector and not set(values) <= {0, 1}:
        raise InputError(
            f"Spark ML orders {provenance.score_name} by label index, which the labels "
            f"{listing(values)} in {provenance.label_name} do not tell. "
            f"Give the column of indexes, 0 and 1, as {option('label')}."
        )
    return TwoClasses(values, pos_label).column_in_order()


def _sampled_edges(found: Survey, cap: Cap) -> Array:
    """Place edges by a random sample, and by all the scores at the strict end."""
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


def _count(found: Survey, edges: Array | None, *, grouped: bool) -> Counted:
    """Count between `edges`, or at every distinct score without them."""
    score, is_unlabelled = sql.col("score"), sql.col("partial") == "unlabelled"
    frame = found.frame.withColumn("score", sql.when(sql.col("kept") | is_unlabelled, score))
    # Unlabelled rows, which may be most of them, are binned by five digits of their scores. Other
    # rows that do not count meet in a bin with no score.
    rounded = sql.format_string("%.4e", score.cast("double"))
    bins_by = {"bin": sql.when(sql.col("kept"), sql.col("bin"))}
    bins_by["digits"] = sql.when(is_unlabelled, rounded)
    keys = ["bin", "digits", "kept", "partial", "group"]
    amounts = _amounts(found.provenance.design)
    measures = {"low": sql.min(score), "high": sql.max(score), **amounts}
    measures["dropped"] = sql.count_if("missing")
    with _binned(frame, edges) as binned:
        by_bin = binned.withColumns(bins_by).groupBy(*keys)
        lines = by_bin.agg(*(measure.alias(name) for name, measure in measures.items()))
        table = pa.Table.from_batches(_collect(lines))

    # Rows without a group have the number 0.
    groups = table["group"].combine_chunks().dictionary_encode()
    names = [None, *groups.dictionary.to_pylist()]
    numbers = groups.indices.fill_null(-1).to_numpy() + 1
    lost = np.bincount(numbers, table["dropped"].to_numpy())
    dropped = {number: int(lost[number]) for number in np.unique(numbers).tolist()}

    def pending(is_wanted: Array) -> PendingBins:
        some = table.filter(is_wanted)
        if not len(some):
            return PendingBins()
        low, high = (some[name].fill_null(0).to_numpy() for name in ("low", "high"))
        sums = {name: some[name].to_numpy().astype(np.float64) for name in amounts}
        return PendingBins([Bins(low, high, sums, numbers[is_wanted] if grouped else None)])

    divide = each_score if edges is None else at_edges(edges)
    partial = table["partial"].fill_null("").to_numpy(zero_copy_only=False)
    incomplete = Incomplete(pending(partial == "unscored"), pending(partial == "unlabelled"))
    bins = pending(table["kept"].to_numpy()).merge(divide)
    return Counted(bins, divide, found.provenance, names, dropped, incomplete)


def _amounts(design: Design) -> dict[str, Column]:
    """Return the aggregate that makes each of `Bins.sums`."""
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
