"""Real PySpark against the same rows in memory. SPARK_TEST_MASTER names another master."""

import os
import re
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import thresholds as th
from tests.coarse_checks import assert_part_of, assert_same, scored

pytestmark = pytest.mark.spark


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        import pyspark

        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_HOME", pyspark.__path__[0])
        session = (
            pyspark.sql.SparkSession.builder.master(os.getenv("SPARK_TEST_MASTER", "local[2]"))
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
            .getOrCreate()
        )
        yield session
        session.stop()


@pytest.fixture
def both(spark, tmp_path_factory):
    def make(**columns):
        table, path = pa.table(columns), tmp_path_factory.mktemp("table") / "rows.parquet"
        pq.write_table(table, path)
        return spark.read.parquet(str(path)), table

    return make


def test_exact_sweep_and_choice_of_columns(both):
    labels, scores = scored(3000)
    frame, table = both(id=np.arange(3000), label=labels, score=scores.round(3).astype("f4"))
    found = th.sweep_table(frame, max_thresholds=1000)
    assert_same(found, th.sweep_table(table))
    assert "score:" in str(found)


@pytest.mark.parametrize("lower", [False, True])
def test_coarse_sweep_from_a_sample(both, lower):
    labels, scores = scored(120_000)
    scores[:4] = np.inf, -np.inf, -0.0, 0.0
    frame, table = both(**{"y": labels, "a.b `c`": scores.astype("f4")})
    options = {"label": "y", "score": "a.b `c`", "lower_is_positive": lower}
    found = th.sweep_table(frame, max_thresholds=300, keep_thresholds=[0.7], **options)
    exact = th.sweep_table(table, **options)
    assert found.is_coarse and 270 <= len(found) <= 300
    assert_part_of(found, exact)
    assert found.thresholds[:5].tolist() == exact.thresholds[:5].tolist()
    assert found.at(0.7).tp == exact.at(0.7).tp


def test_a_sample_that_comes_out_small(spark, both, monkeypatch):
    labels, scores = scored(50_001)
    frame, table = both(label=labels, score=scores)
    sample = type(frame).sample
    monkeypatch.setattr(type(frame), "sample", lambda *a, **k: sample(*a, **k).limit(49_990))
    found = th.sweep_table(frame, max_thresholds=1000)
    assert len(found) > 900
    assert_part_of(found, th.sweep_table(table))
    assert spark.catalog.listTables() == []


def test_the_strictest_score_is_shared_by_most_rows(both):
    labels, scores = scored(60_000)
    frame, table = both(label=labels, score=np.where(np.arange(60_000) < 1000, scores, 2))
    assert_part_of(th.sweep_table(frame, max_thresholds=100), th.sweep_table(table))


@pytest.mark.parametrize("cap", [None, 20])
def test_an_array_of_floats_is_not_widened(both, cap):
    labels, scores = scored(500)
    scores = np.where(np.arange(500) < 50, 0.7, scores).astype("f4")
    frame, _ = both(label=labels, p=list(np.column_stack([1 - scores, scores])))
    found = th.sweep_table(frame, score="p", max_thresholds=cap, keep_thresholds=0.7)
    assert found.at(0.7).flagged == (scores >= np.float32(0.7)).sum()
    assert_part_of(found, th.sweep(labels, scores))


def test_ignored_labels_and_a_column_for_each_class(both):
    p = np.array([0.9, 0.6, 0.4, 0.2, 0.7])
    frame, _ = both(y=["yes", "no", "yes", "no", "skip"], prob_yes=p, prob_no=1 - p)
    found = th.sweep_table(frame, ignore_label="skip")
    assert (found.roc_auc, found.n_samples, found.n_dropped) == (0.75, 4, 0)
    with pytest.warns(th.DataWarning, match="named for another class"):
        th.sweep_table(frame, label="y", score="prob_no", ignore_label="skip")
    with pytest.raises(th.InputError, match="predicted_class is not for a Spark"):
        th.sweep_table(frame, predicted_class="y")


def test_members_of_structs_are_columns(spark):
    frame = spark.range(4).selectExpr(
        "id % 2 label",
        "named_struct('Score', -id, 'score', id, 'v.2', named_struct('p', id % 2)) model",
        "array(named_struct('label', 'a', 'score', 0.5)) pairs",
    )
    for member, auc in [("model.score", 0.75), ("model.Score", 0.25), ("model.v.2.p", 1)]:
        assert th.sweep_table(frame, score=member).roc_auc == auc
    with pytest.raises(th.InputError, match="Select the number in it"):
        th.sweep_table(frame, score="pairs")


def test_an_older_spark_is_refused_before_the_scan(spark, monkeypatch):
    monkeypatch.setattr("pyspark.__version__", "3.4.4")
    with pytest.raises(th.InputError, match=r"needs Spark 3\.5.*is 3\.4\.4"):
        th.sweep_table(spark.range(3).selectExpr("raise_error('scanned')"))


def test_clusters_are_refused_before_the_scan(spark):
    frame = spark.range(3).selectExpr("id", "id > 0 AS label", "double(raise_error('x')) AS score")
    with pytest.raises(th.InputError, match="cluster needs every row"):
        th.sweep_table(frame, label="label", score="score", cluster="id")


def test_integers_stay_exact(both):
    labels, scores = scored(2000)
    frame, table = both(label=labels, score=2**62 + scores.argsort().argsort())
    found = th.sweep_table(frame, label="label", score="score", max_thresholds=50)
    assert len(found) > 40
    assert_part_of(found, th.sweep_table(table, label="label", score="score"))


@pytest.mark.parametrize("cap", [None, 40, 800])
def test_groups_weights_text_labels_and_gaps(both, cap):
    rng = np.random.default_rng(1)
    labels, scores = scored(1000)
    groups = rng.choice(np.array(["a", " a", "b", "", None]), 1000)
    scores[:9], groups[:3] = np.nan, "gone"
    text = np.where(labels, rng.choice(["Spam", "spam "], 1000), "ham").astype(object)
    text[20:22] = None, "NA"
    frame, table = both(y=text, s=scores, w=rng.integers(0, 4, 1000) / 3, g=groups)
    options = {"label": "y", "score": "s", "weight": "w", "by": "g", "pos_label": "spam"}
    options.update(nan_policy="omit", weight_kind="sampling")
    found = th.sweep_table(frame, max_thresholds=cap, **options)
    exact = th.sweep_table(table, **options)
    assert list(found) == list(exact) and found.to_dict()["empty_groups"] == ["gone"]
    assert found.overall.is_coarse == (cap == 40)
    for name in exact:
        assert_part_of(found[name], exact[name])
    assert_part_of(found.overall, exact.overall)


@pytest.mark.parametrize("cap", [None, 60])
@pytest.mark.parametrize("strata", [None, [0.6]])
def test_sampling_weights_give_the_bounds_that_arrays_do(both, strata, cap):
    rng = np.random.default_rng(2)
    scores = rng.random(1500)
    labels = rng.random(1500) < scores**2
    weights = np.where(scores < 0.6, rng.choice([20.0, 50.0], 1500), 2.0)
    frame, _ = both(y=labels, s=scores, w=weights)
    options = {"weight_kind": "sampling", "strata": strata, "cluster": False}
    coarse = {"max_thresholds": cap, "keep_thresholds": [0.3, 0.7]}
    found = th.sweep_table(frame, label="y", score="s", weight="w", **options, **coarse)
    exact = th.sweep(labels, scores, sample_weight=weights, **options)
    assert found.is_coarse == (cap is not None)
    for threshold in (0.3, 0.7):
        for metric in ("precision", "recall", "specificity"):
            ours, theirs = (each.at(threshold).interval(metric) for each in (found, exact))
            assert 0 < theirs[0] < theirs[1] and ours == pytest.approx(theirs)


@pytest.mark.parametrize("nan_policy", ["omit", "unflagged"])
@pytest.mark.parametrize("by", [None, "g"])
def test_rows_missing_for_a_reason_get_the_same_verdict(both, nan_policy, by):
    labels, scores = scored(1000)
    known = labels.astype(float)
    if nan_policy == "omit":
        known[scores < np.quantile(scores, 0.2)] = np.nan
    scores[np.flatnonzero(known == 1)[::3]] = np.nan
    frame, table = both(y=known, s=scores, g=np.arange(1000) % 2)
    options = {"label": "y", "score": "s", "by": by, "nan_policy": nan_policy}
    found, exact = (
        th.sweep_table(each, **options).check(np.nanmin(scores), min_recall=0.9)
        for each in (frame, table)
    )
    assert found.status == {"omit": "inconclusive", "unflagged": "fail"}[nan_policy]
    assert found.to_dict() == exact.to_dict()


def test_thins_on_the_driver_just_above_the_cap(both):
    labels, scores = scored(110)
    frame, table = both(label=labels, score=scores)
    found = th.sweep_table(frame, label="label", score="score", max_thresholds=100)
    assert found.is_coarse and len(found) <= 100
    assert_part_of(found, th.sweep_table(table))


def test_too_many_counts_turn_coarse_with_a_warning(both, monkeypatch):
    monkeypatch.setattr("thresholds.sources.spark.MAX_EXACT_COUNTS", 500)
    labels, scores = scored(2000)
    frame, table = both(label=labels, score=scores)
    with pytest.warns(UserWarning, match="keeps at most 250 thresholds"):
        found = th.sweep_table(frame, label="label", score="score")
    assert_part_of(found, th.sweep_table(table))


def test_output_of_a_spark_ml_classifier(both):
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.evaluation import BinaryClassificationEvaluator
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import functions as sql

    labels, scores = scored(500)
    frame, _ = both(label=labels.astype(float), x=scores)
    frame = VectorAssembler(inputCols=["x"], outputCol="features").transform(frame)
    output = LogisticRegression(maxIter=3).fit(frame).transform(frame)
    matrix = np.array([row.probability.toArray() for row in output.collect()])
    found = th.sweep_table(output)
    assert_same(found, th.sweep(labels, matrix))
    assert found.roc_auc == pytest.approx(BinaryClassificationEvaluator(numBins=0).evaluate(output))
    assert_same(th.sweep_table(output, pos_label=0), th.sweep(labels, matrix, pos_label=0))

    holed = output.withColumn("probability", sql.when(sql.col("x") < 0.5, sql.col("probability")))
    assert th.sweep_table(holed, nan_policy="omit").n_dropped == (scores >= 0.5).sum()
    with pytest.raises(th.InputError, match="not class probabilities"):
        th.sweep_table(output, score="rawPrediction")
    with pytest.raises(th.InputError, match="holds 1 value in a row"):
        th.sweep_table(output, score="features")
    named = output.withColumn("label", sql.when(sql.col("label") == 1, "yes").otherwise("no"))
    with pytest.raises(th.InputError, match="orders probability by label index"):
        th.sweep_table(named)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"s": [0.1, np.nan, None, 0.4], "y": [None, 1, None, 1]}, {}),
        ({"y": [0, 1, 2, 1]}, {}),
        ({"y": ["spam", "ham", "ham", "ham"]}, {}),
        ({"y": ["spam", "ham", "ham", "ham"]}, {"pos_label": "eggs"}),
        ({"w": [1.0, -2.0, np.inf, 1.0]}, {}),
        ({"w": [1.0, None, 1.0, 1.0]}, {}),
        ({"w": [0.5, 0.5, 1.0, 1.0]}, {"weight_kind": "frequency"}),
        ({"w": [1e200, 1.0, 1.0, 1.0]}, {"weight_kind": "sampling"}),
        ({"w": [0.0] * 4}, {}),
        ({}, {"score": "ss"}),
    ],
)
def test_errors_are_those_of_a_table_in_memory(both, columns, options):
    clean = {"y": [0, 1, 0, 1], "s": [0.1, 0.2, 0.3, 0.4], "w": [1.0] * 4}
    messages = []
    for source in both(**clean | columns):
        with pytest.raises(th.InputError) as caught:
            th.sweep_table(source, **{"label": "y", "score": "s", "weight": "w"} | options)
        text = re.sub(r"row \d+ is", "one is", str(caught.value))
        messages.append(re.sub(r"(: |, |, first at )row \d+", "", text))
    assert messages[0] == messages[1]


def test_what_only_spark_can_get_wrong(spark, both):
    frame, _ = both(label=[0, 1], score=[0.1, 0.2], text=["0.1", "0.2"])
    for source, options, message in [
        (frame, {"score": "text"}, "Cast it to double"),
        (frame.selectExpr("label", "array(text, text) p"), {"score": "p"}, "Cast it to double"),
        (frame, {"delimiter": ";"}, "delimiter is not for a Spark DataFrame"),
        (frame.where("label > 1"), {"label": "label", "score": "score"}, "no rows"),
        (frame.groupBy("label"), {}, "Give a DataFrame"),
        (spark.readStream.format("rate").load(), {}, "streaming"),
        (spark.range(2000).selectExpr("id", "id / 7 s"), {"label": 1, "score": 2}, "swapped"),
    ]:
        with pytest.raises(th.InputError, match=message):
            th.sweep_table(source, **options)


def test_scores_in_the_order_of_a_list_of_classes_are_refused(both):
    frame, _ = both(y=[1, 0], labels=[["a", "b"], ["b", "a"]], scores=[[0.9, 0.1], [0.8, 0.2]])
    with pytest.raises(th.InputError, match="the list 'labels'"):
        th.sweep_table(frame, label="y", score="scores")


def test_labels_have_the_spellings_that_they_have_in_arrays(both):
    frame, _ = both(y=["Not ok", "ok", "not_ok", "OK "], p=[0.9, 0.7, 0.4, 0.1])
    assert th.sweep_table(frame, label="y", pos_label="not-ok").tp.tolist() == [1, 1, 2, 2]
