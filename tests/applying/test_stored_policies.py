"""A policy finds its columns by name, and decides alike by every path and number type."""

import numpy as np
import pandas as pd
import pytest

import thresholds as th
from thresholds.inputs.arrays import as_written


def applied(run, file, *flags):
    result = run(f"apply {file} --policy p.json -o out.csv", *flags)
    assert result.status == 0, result.err
    return pd.read_csv("out.csv")["flagged"].astype(bool).tolist()


@pytest.mark.parametrize("kind", ["f2", "f4"])
def test_narrow_floats_widen_to_what_they_print_as(kind):
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 256, 20_000 * np.dtype(kind).itemsize, np.uint8).view(kind)
    numbers = np.r_[bits[np.isfinite(bits)], rng.random(20_000).astype(kind)]
    assert as_written(numbers).tolist() == [float(str(each)) for each in numbers]


@pytest.mark.parametrize("kind", ["f2", "f4"])
@pytest.mark.parametrize("picked_on", ["a.parquet", "a.csv"])
def test_ranking_by_value_decides_alike_on_parquet_and_csv(run, write, kind, picked_on):
    columns = {"y": [1, 1, 1, 0, 0], "p": [0.9, 0.7, 0.3, 0.2, 0.1], "eur": [50, 19.9, 46.5, 9, 1]}
    write("a.csv", **columns)
    narrow = pd.DataFrame(columns).astype({"p": kind, "eur": "f4"})
    narrow.to_parquet("a.parquet")
    reading = "--label y --score p --value eur --rank-by-value"
    run(f"pick {picked_on} {reading} --min-recall 1 --save p.json")
    policy, wanted = th.load_policy("p.json"), [True, True, True, False, False]
    assert policy.threshold == 0.7 * 19.9
    assert applied(run, "a.csv") == applied(run, "a.parquet") == wanted
    assert policy.predict(narrow["p"], value=narrow["eur"]).tolist() == wanted


@pytest.mark.parametrize(
    "scores",
    [
        pd.Series([0.9, 0.8, 0.7, 0.6], dtype="f2"),
        pd.Series([0.9, 0.8, 0.7, 0.6], dtype="f4").astype("category"),
        pd.Series([0.9, 0.8, 0.7, 0.6], dtype="Float32"),
        pd.Series([0.9, 0.8, 0.7, 0.6], dtype="f4").astype("Sparse[float32]"),
        pd.Series(list(np.float32([0.9, 0.8, 0.7, 0.6])), dtype=object),
    ],
    ids=lambda scores: str(scores.dtype),
)
@pytest.mark.parametrize(("threshold", "flagged"), [(0.8, 2), (0.7, 3)])
def test_every_path_flags_a_score_that_prints_as_the_threshold(run, scores, threshold, flagged):
    frame = pd.DataFrame({"y": [1, 0, 1, 0], "p": scores})
    th.sweep([1, 0], pd.Series([1.0, 0.0], name="p")).at(threshold).save("p.json")
    assert th.load_policy("p.json").predict(scores).sum() == flagged
    assert th.sweep(frame["y"], scores).at(threshold).flagged == flagged
    tables = [frame, {"y": frame["y"].to_numpy(), "p": np.asarray(scores)}]
    if not isinstance(scores.dtype, pd.SparseDtype):
        frame.to_parquet("a.parquet")
        assert sum(applied(run, "a.parquet")) == flagged
        tables += ["a.parquet", pytest.importorskip("pyarrow").Table.from_pandas(frame)]
    for table in tables:
        assert th.sweep_table(table, label="y", score="p").at(threshold).flagged == flagged


def test_confidence_in_a_class_decides_alike_on_parquet_and_csv(run):
    sure = np.random.default_rng(1).uniform(0.5, 1, 40).astype("f4")
    frame = pd.DataFrame({"y": ["spam", "ham"] * 20, "pred": "ham", "conf": sure})
    frame.to_parquet("a.parquet")
    frame.to_csv("a.csv")
    reading = "--label y --pos-label spam --score conf --predicted-class pred"
    for recall in (0.3, 0.5, 0.7, 0.9):
        run(f"pick a.parquet {reading} --min-recall {recall} --save p.json")
        counts = th.load_policy("p.json").counts
        assert applied(run, "a.csv") == applied(run, "a.parquet")
        assert sum(applied(run, "a.csv")) == counts["tp"] + counts["fp"]


def test_float32_groups_find_their_thresholds_from_any_source(run):
    frame = pd.DataFrame({"y": [1, 0, 1, 0], "p": [0.9, 0.6, 0.5, 0.1]})
    frame["dose"] = np.float32([0.1, 0.1, 0.7, 0.7])
    frame.to_parquet("a.parquet")
    frame.to_csv("a.csv")
    wanted = [True, False, True, False]
    th.sweep_groups(frame["y"], frame["p"], frame["dose"]).pick(per_group=True).save("p.json")
    assert applied(run, "a.csv") == applied(run, "a.parquet") == wanted
    run("pick a.csv --label y --score p --by dose --per-group --save p.json")
    assert th.load_policy("p.json").predict(frame["p"], frame["dose"]).tolist() == wanted


@pytest.mark.parametrize("command", ["apply", "check --min-recall 0.5"])
@pytest.mark.parametrize("role", ["score", "by", "value"])
def test_a_stored_name_is_never_a_position(run, write, command, role):
    columns = {"y": [1, 0, 1, 0], "score": [0.9, 0.6, 0.5, 0.1], "by": [1, 1, 0, 0]}
    columns["value"] = [1, 0.5, 1, 0.5]
    names = {name: "1" if name == role else name for name in columns}
    write("a.csv", **{names[name]: cells for name, cells in columns.items()})
    flags = " ".join(f"--{name} {names[name]}" for name in ("score", "by", "value"))
    assert not run(f"pick a.csv --label y {flags} --rank-by-value --per-group --save p.json").status
    assert run(f"{command} a.csv --policy p.json").status == 0
    write(
        "b.csv",
        id=[1, 0, 1, 0],
        **{f"{name}s" if name == role else name: cells for name, cells in columns.items()},
    )
    refused = run(f"{command} b.csv --policy p.json")
    assert refused.status == 2 and "has no column '1'" in refused.err
    assert run(f"{command} b.csv --policy p.json --{role} {role}s").status == 0


@pytest.fixture
def by_predicted_class(run, write):
    truth, said = ["spam", "spam", "ham", "ham"], ["spam", "spam", "spam", "ham"]
    write("a.csv", y=truth, pred=said, sure=[0.95, 0.8, 0.6, 0.9])
    reading = "--label y --pos-label spam --score sure --predicted-class pred"
    assert run(f"pick a.csv {reading} --min-precision 1 --save p.json").status == 0


@pytest.mark.usefixtures("by_predicted_class")
def test_a_renamed_confidence_keeps_the_policys_predicted_class(run, write):
    write("b.csv", y=["spam", "ham"], pred=["spam", "ham"], conf=[0.9, 0.99])
    assert applied(run, "b.csv", "--score", "conf") == [True, False]
    assert run("check b.csv --policy p.json --score conf --json").json["point"]["fp"] == 0


@pytest.mark.usefixtures("by_predicted_class")
def test_a_plain_probability_under_such_a_policy_must_be_stated(run, write):
    write("b.csv", y=["spam", "ham"], p=[0.9, 0.6])
    refused = run("apply b.csv --policy p.json --score p")
    assert refused.status == 2 and "--predicted-class ''" in refused.err
    assert applied(run, "b.csv", "--score", "p", "--predicted-class", "") == [True, False]
    assert run("check b.csv --policy p.json --score p").status == 2
    assert run("check b.csv --policy p.json --score p --predicted-class", "").status == 0


@pytest.mark.usefixtures("by_predicted_class")
@pytest.mark.parametrize("said", ["LABEL_1", "LABEL_0", "true"])
def test_predictions_of_another_scheme_are_refused(run, write, said):
    write("b.csv", pred=[said] * 2, sure=[0.9, 0.99])
    assert "spell the classes alike" in run("apply b.csv --policy p.json").err


def test_one_shared_threshold_applies_to_new_groups(run, write):
    write("a.csv", y=[1, 0, 1, 0], p=[0.9, 0.3, 0.7, 0.1], day=["mon", "mon", "tue", "tue"])
    run("pick a.csv --label y --score p --by day --min-recall 1 --save p.json")
    write("b.csv", y=[1, 0, 1], p=[0.7, 0.6, 0.2], day=["wed", "wed", "thu"])
    wanted = [True, False, False]
    assert applied(run, "b.csv") == applied(run, "b.csv", "--by", "day") == wanted
    assert th.load_policy("p.json").predict([0.7, 0.6, 0.2], list("xyz")).tolist() == wanted
    groups = run("check b.csv --policy p.json --json").json["groups"]
    assert {name: each["status"] for name, each in groups.items()} == {"wed": "pass", "thu": "fail"}


def test_a_policy_from_unnamed_weights_asks_for_them(run, write):
    y, p = pd.Series([1, 0, 1], name="y"), pd.Series([0.9, 0.8, 0.7], name="p")
    th.sweep(y, p, sample_weight=[1, 1, 2]).pick(min_precision=0.6).save("p.json")
    write("b.csv", y=y, p=p, w=[1, 9, 1])
    assert run("check b.csv --policy p.json").status == 2
    assert run("check b.csv --policy p.json --weight w").status == 1
    assert run("check b.csv --policy p.json --weight", "").status == 0


@pytest.mark.usefixtures("by_predicted_class")
def test_a_batch_of_one_predicted_class_must_be_of_the_policys_two(run, write):
    write("ham.csv", pred=["ham", "ham"], sure=[0.9, 0.99])
    write("junk.csv", pred=["junk", "junk"], sure=[0.9, 0.99])
    assert applied(run, "ham.csv") == [False, False]
    refused = run("apply junk.csv --policy p.json -o out.csv")
    assert refused.status == 2 and "'spam', 'ham'" in refused.err.replace(" and", ",")
