"""Check every row of a Spark DataFrame in one pass that returns a line for each label.

The errors are those of data in memory, less the row numbers, which a DataFrame does not have.
"""

from dataclasses import dataclass, replace

import numpy as np
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as sql

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option, plural
from thresholds.inputs import labels, rows
from thresholds.inputs.labels import Label
from thresholds.inputs.positive_class import TwoClasses, check_probability_sums
from thresholds.inputs.provenance import Provenance
from thresholds.sources import cells
from thresholds.sources.spark.columns import Plain
from thresholds.stats.designs import WeightRule

MAX_SPELLINGS = 1000


@dataclass(frozen=True)
class Survey:
    """`frame` has the columns `positive`, `score`, `weight`, `group`, `missing`, `kept` and
    `partial`, which says whether a row that is not kept is "unscored" or "unlabelled".
    """

    frame: DataFrame
    provenance: Provenance  # with its positive label settled
    n_kept: int
    # These are estimates, made for each label apart and good to about 5%.
    n_scores: int  # at least so many distinct scores
    n_cells: int  # at most so many distinct pairs of a group and a score
    n_groups: int


def survey(plain: Plain, provenance: Provenance) -> Survey:
    lines = plain.frame.groupBy("label").agg(*_measures(plain, provenance)).take(MAX_SPELLINGS + 1)
    if len(lines) > MAX_SPELLINGS:
        raise InputError(
            f"Expected two labels in {provenance.label_name} but found more than {MAX_SPELLINGS:,}. "
            "Check that labels and scores are not swapped."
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
    _check_missing(lines, labelled, provenance)
    sizes = np.bincount(
        coded.codes[coded.codes >= 0], [line.kept + line.staying for line in labelled]
    )
    values = [value for value, size in zip(coded.values, sizes, strict=True) if size]
    if not values:
        raise InputError(rows.NO_ROWS_LEFT)
    if not any(line.kept for line in labelled):
        raise InputError(rows.NO_SCORES)
    if len(values) > 2:
        raise labels.too_many_labels(values, provenance.label_name, sizes[sizes > 0])
    flags, pos_label = labels.split_labels(values, provenance.pos_label, provenance.label_name)
    hits = {value for value, flag in zip(values, flags, strict=True) if flag}
    codes = coded.codes[coded.codes >= 0]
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
    missing = (
        no_label | sql.isnull("weight") | (no_score & sql.lit(provenance.nan_policy != "unflagged"))
    )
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
        "staying": sql.count_if(no_score & stays & (sql.col("weight") > 0)),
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
    """Text is read as in a file, where case does not matter and NA is missing."""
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
    provenance.design.check_total_weight(
        sum(line.weight or 0 for line in lines), provenance.weight_name
    )


def _check_missing(lines: list[Row], labelled: list[Row], provenance: Provenance) -> None:
    if size := next((x.odd_size for x in lines if getattr(x, "odd_size", None) is not None), None):
        raise InputError(
            f"{provenance.score_name} holds {plural(size, 'value')} in a row. Give one score per row "
            "or the probabilities of two classes."
        )
    no_label = sum(line.rows for line in lines) - sum(line.rows for line in labelled)
    gaps = {
        provenance.label_name: no_label,
        provenance.score_name: sum(line.no_score for line in lines)
        * (provenance.nan_policy == "raise"),
        provenance.weight_name: sum(line.no_weight for line in lines),
    }
    missing = no_label + sum(line.gaps for line in labelled)
    if missing and provenance.nan_policy != "omit":
        names = [name for name, count in gaps.items() if count]
        raise rows.missing_error(
            provenance, names, missing, may_stay=names == [provenance.score_name]
        )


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
