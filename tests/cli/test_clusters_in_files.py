import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import thresholds as th
from tests.api.test_clusters import customers

SURE = "--min-precision 90% --confidence 95%"


@pytest.fixture
def frame(run):
    y, scores, ids = customers()
    rows = pd.DataFrame({"patient_id": ids, "label": y.astype(int), "score": scores})
    rows = rows.sample(frac=1, random_state=0)
    rows.to_csv("rows.csv", index=False)
    return rows


def test_a_file_gives_the_pick_of_its_arrays_however_its_ids_are_written(run, frame):
    sweep = th.sweep(frame["label"], frame["score"], cluster=frame["patient_id"])
    expected = sweep.pick(min_precision=0.9, confidence_level=0.95).to_dict()
    frame.to_parquet("rows.parquet")
    forms = np.resize(["{}", "{}.0", " {} "], len(frame))
    frame["patient_id"] = [
        form.format(each) for form, each in zip(forms, frame["patient_id"], strict=True)
    ]
    frame.to_csv("untidy.csv", index=False)
    for name in ("rows.csv", "rows.parquet", "untidy.csv"):
        found = run(f"pick {name} {SURE} --cluster patient_id --json").json
        assert found["point"]["clusters"] == pytest.approx(expected["clusters"])
        assert (found["columns"]["cluster"], found["approximate"]) == ("patient_id", True)


def test_a_policy_remembers_the_column_in_a_format_that_older_installs_refuse(run, frame):
    run(f"pick rows.csv {SURE} --cluster patient_id --save policy.json")
    stored = json.loads(Path("policy.json").read_text())
    assert (stored["format_version"], stored["columns"]["cluster"]) == (2, "patient_id")
    assert "patients, worth about" in run("check rows.csv --policy policy.json").out
    frame.drop(columns="patient_id").to_csv("bare.csv", index=False)
    refused = run("check bare.csv --policy policy.json")
    assert refused.status == 2 and "patient_id" in refused.err and "--no-cluster" in refused.err
    assert run("check bare.csv --policy policy.json --no-cluster").status == 0


def test_a_policy_says_so_when_it_takes_repeated_ids_as_independent(run, frame):
    run(f"pick rows.csv {SURE} --no-cluster --save policy.json")
    frame.drop(columns="patient_id").to_csv("bare.csv", index=False)
    note = "ids in 'patient_id' repeat, but policy.json was picked with --no-cluster"
    assert note in run("check rows.csv --policy policy.json").err
    for rest in ("bare.csv", "rows.csv --no-cluster", "rows.csv --cluster patient_id"):
        checked = run(f"check {rest} --policy policy.json")
        assert checked.status != 2 and "repeat" not in checked.err


@pytest.mark.parametrize("cell", ["", "NA", "null"])
def test_a_missing_id_names_its_line(run, write, cell):
    write("gap.csv", user=["a", "a", cell, "b"], label=[1, 0, 1, 0], score=[0.9, 0.2, 0.7, 0.1])
    refused = run("sweep gap.csv --cluster user --drop-missing")
    assert refused.status == 2 and "missing on 1 row: line 4" in refused.err


@pytest.mark.parametrize("name", ["patient_id", "rowIndex", "ID", "order_key", "site", "StudyUID"])
def test_repeated_ids_get_no_claim_until_they_are_explained(run, frame, name):
    frame.rename(columns={"patient_id": name}).to_csv("rows.csv", index=False)
    refused = run(f"pick rows.csv {SURE} --save policy.json")
    assert (refused.status, refused.out) == (2, "") and not Path("policy.json").exists()
    assert f"--cluster {name} " in refused.err and "--no-cluster" in refused.err
    assert run(f"pick rows.csv {SURE} --cluster {name}").status == 0


@pytest.mark.parametrize("name", ["age", "paid", "monkey", "index_of_refraction"])
def test_other_columns_may_repeat(run, frame, name):
    frame.rename(columns={"patient_id": name}).to_csv("other.csv", index=False)
    plain, said = (
        run(f"pick other.csv {SURE} --json"),
        run(f"pick rows.csv {SURE} --no-cluster --json"),
    )
    assert (plain.status, plain.err, plain.json) == (0, "", said.json)


def test_every_command_and_python_withhold_their_claims_on_repeated_ids(run, frame):
    frame.assign(rival=frame["score"].round()).to_csv("two.csv", index=False)
    for line in (
        f"check rows.csv --threshold 2 {SURE}",
        f"check rows.csv --threshold 2 {SURE} --max-thresholds 50",
        f"report rows.csv {SURE} -o page.html",
        "compare two.csv --score score --score rival",
    ):
        assert "--no-cluster" in run(line).err
        assert run(f"{line} --no-cluster").status != 2
    observed = run("check rows.csv --threshold 2 --min-precision 90% --json")
    assert (observed.status, observed.json["evidence"][0]["interval"]) == (0, None)
    unexplained = pickle.loads(pickle.dumps(th.sweep_table("rows.csv")))
    with pytest.raises(th.InputError, match="cluster=False"):
        unexplained.roc_auc_interval()
    independent = th.sweep(frame["label"], frame["score"]).roc_auc_interval()
    assert th.sweep_table("rows.csv", cluster=False).roc_auc_interval() == independent


def test_ids_that_repeat_only_across_parts_are_noticed(run, frame):
    Path("days").mkdir()
    for day, rows in frame.groupby(frame.groupby("patient_id").cumcount().clip(upper=4)):
        rows.drop_duplicates("patient_id").to_csv(f"days/{day}.csv", index=False)
    assert "--no-cluster" in run(f"pick days {SURE}").err


def test_a_policy_remembers_that_the_ids_are_no_clusters(run, frame):
    run(f"pick rows.csv {SURE} --no-cluster --save policy.json")
    stored = json.loads(Path("policy.json").read_text())
    assert (stored["format_version"], stored["no_cluster"]) == (3, True)
    assert run("check rows.csv --policy policy.json").status == 0
    assert "patients, worth" in run("check rows.csv --policy policy.json --cluster patient_id").out
    assert run(f"pick rows.csv {SURE} --no-cluster --cluster patient_id").status == 2


def test_no_hint_without_a_confidence_level_or_without_repeats(run, frame):
    frame.assign(patient_id=np.arange(len(frame))).to_csv("single.csv", index=False)
    assert run("pick rows.csv --min-precision 90%").err == ""
    assert run(f"pick single.csv {SURE}").err == ""
    assert run(f"pick rows.csv {SURE} --cluster patient_id").err == ""


def test_too_many_clustered_rows_are_not_told_to_go_coarse(run, write, monkeypatch):
    monkeypatch.setattr("thresholds.sources.tables.available_memory", lambda: 10)
    write("a.csv", label=[1, 0, 1], score=[0.9, 0.2, 0.4], user=list("aab"))
    refused = run("sweep a.csv --cluster user")
    assert refused.status == 2 and "sample of whole clusters" in refused.err
    assert "--max-thresholds" not in refused.err
