"""`thresholds label`, with round files as people send them back."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import thresholds as th
from thresholds.core import output

PLAN = "label pool.csv --plan plan.json"
START = f"{PLAN} --id item --budget 300 --min-precision 85%"


@pytest.fixture
def pool(run):
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.2
    items = [f"{n:06d}" for n in range(len(y))]
    rows = pd.DataFrame({"item": items, "text": "=1+1, café", "score": rng.normal(3.5 * y)})
    rows.to_csv("pool.csv", index=False)
    return rows.assign(y=y).set_index("item")


def filled(path, pool):
    rows = pd.read_csv(path, dtype=str)
    return rows.assign(label=np.where(pool["y"][rows["item"]], "yes", "no"))


def test_three_rounds_give_the_library_s_pick_and_a_policy(run, pool):
    assert run(f"{START} --carry text -o 1.csv").status == 0
    first = pd.read_csv("1.csv", dtype=str)
    assert list(first) == ["item", "text", "label"]
    assert set(first["text"]) == {"'=1+1, café"}
    assert Path("1.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert not pool["score"][first["item"]].is_monotonic_decreasing
    for number in (1, 2, 3):
        filled(f"{number}.csv", pool).to_csv("back.csv", index=False)
        done = run(f"{PLAN} --labels back.csv -o {number + 1}.csv --save policy.json --json")
        assert (done.status, done.json["finished"]) == (0, number == 3)
        assert Path("policy.json").exists() == (number == 3)
    plan = th.plan_labels(pool["score"], budget=300, min_precision=0.85)
    while len(rows := plan.next_rows()):
        plan.record(rows, pool["y"].to_numpy()[rows])
    assert done.json["point"] == plan.pick().to_dict()
    assert th.load_plan("plan.json", pool["score"], ids=pool.index).pick().tp == plan.pick().tp
    assert "Recall is unknown" in run(f"{PLAN} --export all.csv --plot plan.png").out
    assert Path("plan.png").read_bytes().startswith(b"\x89PNG")
    exported = pd.read_csv("all.csv", dtype={"item": str})
    assert exported["label"].tolist() == pool["y"][exported["item"]].tolist()
    assert len(exported) == 300
    pool.rename(columns={"y": "label"}).to_csv("later.csv")
    assert "precision >= 85%" in run("check later.csv --policy policy.json").out


def as_excel(rows):
    rows.assign(item=rows["item"].astype(int)).to_excel("back.xlsx", index=False)
    return "back.xlsx"


def as_csv(change, **options):
    def save(rows):
        change(rows).to_csv("back.csv", index=False, **options)
        return "back.csv"

    return save


SPELLINGS = {"yes": ["Yes ", "TRUE", "1", "y"], "no": ["NO", "false", "0", "n"]}


@pytest.mark.parametrize(
    "save",
    [
        as_excel,
        as_csv(lambda rows: rows.sort_values("label"), sep=";", encoding="cp1252"),
        as_csv(lambda rows: rows.assign(item=rows["item"].astype(float)), encoding="utf-16"),
        as_csv(lambda rows: rows.assign(item="'" + rows["item"], notes="hm").iloc[:, ::-1]),
        as_csv(lambda rows: rows.rename(columns=str.title).reindex(range(35))),
        as_csv(
            lambda rows: rows.assign(
                label=[SPELLINGS[x][n % 4] for n, x in enumerate(rows["label"])]
            )
        ),
    ],
)
def test_a_round_comes_back_as_people_save_it(run, pool, save):
    run(f"{START} --carry text -o 1.csv")
    assert run(f"{PLAN} --labels {save(filled('1.csv', pool))} -o 2.csv").status == 0
    labels = th.load_plan("plan.json", pool["score"]).to_frame()
    assert len(labels) == 30
    assert labels["label"].tolist() == pool["y"][labels["id"]].tolist()


def test_rows_left_empty_or_deleted_are_asked_for_again(run, pool):
    run(f"{START} -o 1.csv")
    rows = filled("1.csv", pool)
    rows.loc[2:3, "label"] = ["", "?"]
    rows[2:].to_csv("back.csv", index=False)
    assert "still lacks 4 of its 30" in run(f"{PLAN} --labels back.csv -o again.csv").out
    assert pd.read_csv("again.csv", dtype=str)["item"].tolist() == rows["item"][:4].tolist()
    assert run(f"{PLAN} --save policy.json").status == 3


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda rows: rows.assign(item="9" + rows["item"]), "", "did not ask for 30 of its 30"),
        (lambda rows: rows.assign(item="1.23457E+17"), "", "spreadsheet has rounded"),
        (lambda rows: rows.assign(item=rows["item"].where(rows.index > 0)), "", "and no id"),
        (lambda rows: rows.assign(label="unsure"), "", "meant by 'unsure' (item '"),
        (lambda rows: rows.rename(columns={"label": "spam"}), "", "no column 'label'"),
        (lambda rows: rows, "-o 1.csv", "may hold labels"),
        (lambda rows: rows, "--export 1.csv", "may hold labels"),
        (lambda rows: rows, "--pos-label no", "another --pos-label"),
        (lambda rows: rows, "-o back.csv", "is an input"),
        (lambda rows: rows, "--budget 500", "another --budget"),
        (lambda rows: rows, "--lower-is-positive", "another --lower-is-positive"),
        (lambda rows: rows, "--carry score", "must not show the score"),
    ],
)
def test_a_wrong_file_or_flag_leaves_the_plan_untouched(run, pool, change, flags, message):
    run(f"{START} -o 1.csv")
    rows = filled("1.csv", pool)
    rows[:5].to_csv("1.csv", index=False)
    run(f"{PLAN} --labels 1.csv")
    change(rows).to_csv("back.csv", index=False)
    before, refused = Path("plan.json").read_bytes(), run(f"{PLAN} --labels back.csv {flags}")
    assert (refused.status, Path("plan.json").read_bytes()) == (2, before)
    assert message in refused.err


def test_a_changed_pool_is_refused_and_the_same_command_is_not(run, pool):
    run(f"{START} -o 1.csv")
    assert run(f"{START} -o 1.csv --seed 0").status == 0
    pool.sort_values("score").to_csv("pool.csv")
    assert "not the pool" in run(f"{PLAN} -o 2.csv").err


def test_ids_that_differ_only_in_zeros_are_never_guessed(run, write):
    write("pool.csv", item=["7", "007", "-x", "#8"], score=[4, 3, 2, 1])
    run(f"{START} -o 1.csv")
    write("back.csv", item=["7"], label=["no"])
    assert "could be any of" in run(f"{PLAN} --labels back.csv").err
    write("back.csv", item=["7", "007", "'-x", "#8"], label=["yes", "yes", "no", "no"])
    assert run(f"{PLAN} --labels back.csv --json").json["point"]["threshold"] == 3


def test_an_audit_without_ids_exits_as_a_check_does(run, pool):
    for threshold, status in [(2.5, 0), (0, 1)]:
        plan = f"label pool.csv --plan {status}.json"
        run(f"{plan} --threshold {threshold} --budget 800 --min-precision 85% -o {status}.csv")
        rows = pd.read_csv(f"{status}.csv")
        rows.assign(label=pool["y"].to_numpy()[rows["row"] - 1]).to_csv("back.csv", index=False)
        done = run(f"{plan} --labels back.csv -o next.csv --json")
        assert (done.status, done.json["passed"], done.json["finished"]) == (
            status,
            not status,
            True,
        )


def test_the_decimal_mark_may_be_named_in_words(run, pool):
    pool.reset_index()[["item", "score"]].to_csv("pool.csv", sep=";", decimal=",", index=False)
    assert run(f"{START} --decimal comma -o round1.csv").status == 0


def test_the_format_flags_describe_the_pool_and_not_the_round(run, pool):
    pool.to_csv("pool.csv", sep=";", encoding="cp1252")
    flags = "--delimiter ; --encoding cp1252"
    run(f"{START} {flags} --carry text -o 1.csv")
    filled("1.csv", pool).to_csv("1.csv", index=False, encoding="utf-8-sig")
    assert run(f"{PLAN} {flags} --labels 1.csv --json").json["labelled"] == 30


def test_a_decimal_mark_is_refused_where_no_number_is_text(run, pool):
    pool.reset_index().to_parquet("pool.csv")
    assert "numbers written as text" in run(f"{START} --decimal comma").err


def test_labels_sent_to_standard_output_stand_alone(run, pool):
    run(f"{START} -o 1.csv")
    filled("1.csv", pool).to_csv("1.csv", index=False)
    done = run(f"{PLAN} --labels 1.csv --export -")
    assert len(done.out.splitlines()) == 31 and "Recorded 30 labels" in done.err


def test_a_skipped_title_is_mentioned_beside_an_error(run):
    Path("pool.csv").write_text("Export of May\n\nitem,score\na,0.5\na,0.7\n")
    refused = run(START)
    assert "above the table" in refused.err and "repeats 1 id" in refused.err


def test_runs_at_once_keep_each_other_s_labels(run, pool):
    run(f"{START} -o 1.csv")
    rows = filled("1.csv", pool)
    for n in range(3):
        rows[9 * n : 9 * n + 9].to_csv(f"part{n}.csv", index=False)
    command = [sys.executable, "-m", "thresholds", *PLAN.split(), "--labels"]
    runs = [subprocess.Popen([*command, f"part{n}.csv"], stdout=subprocess.PIPE) for n in range(3)]
    assert all(b"Recorded 9 labels" in each.communicate()[0] for each in runs)
    assert run(f"{PLAN} --json").json["labelled"] == 27


def test_a_plan_that_stays_locked_is_refused(run, pool, monkeypatch):
    run(f"{START} -o 1.csv")
    monkeypatch.setattr(output, "LOCK_SECONDS", 0)
    with output.locked("plan.json"):
        assert "Another run is still using plan.json" in run(PLAN).err
    assert run(PLAN).status == 3


def test_a_plan_s_folder_is_not_made(run, pool):
    assert "folder does not exist" in run(START.replace("plan.json", "no/plan.json")).err
    assert not Path("no").exists()


def test_a_slip_is_corrected_until_its_round_is_complete(run, pool):
    run(f"{START} --pos-label spam -o 1.csv")
    rows = filled("1.csv", pool).replace({"yes": "spam", "no": "ham"})
    spam = rows[rows["label"] == "spam"]
    spam.assign(label="ham").to_csv("slip.csv", index=False)
    assert "of which 0 positive" in run(f"{PLAN} --labels slip.csv").out
    rows.to_csv("back.csv", index=False)
    assert f"Corrected {len(spam)} labels" in run(f"{PLAN} --labels back.csv").out
    assert "once its round is complete" in run(f"{PLAN} --labels slip.csv").err
    assert th.load_plan("plan.json", pool["score"]).to_frame()["label"].sum() == len(spam)


def test_a_mistyped_word_does_not_complete_a_round(run, pool):
    run(f"{START} --pos-label spam -o 1.csv")
    rows = filled("1.csv", pool).replace({"yes": "spam", "no": "ham"})
    spam = rows[rows["label"] == "spam"]
    rows.drop(spam.index).to_csv("ham.csv", index=False)
    run(f"{PLAN} --labels ham.csv")
    spam.assign(label="spma").to_csv("back.csv", index=False)
    refused = run(f"{PLAN} --labels back.csv -o 2.csv")
    assert refused.status == 2 and "meant by 'spma'" in refused.err
    spam.to_csv("back.csv", index=False)
    assert f"of which {len(spam)} positive" in run(f"{PLAN} --labels back.csv -o 2.csv").out


@pytest.mark.parametrize(("positive", "negative"), [("spam", "ham"), ("0", "1"), ("yes", "no")])
def test_an_export_is_read_back_and_corrections_are_in_the_json(run, pool, positive, negative):
    run(f"{START} --pos-label {positive} -o 1.csv")
    rows = filled("1.csv", pool).replace({"yes": positive, "no": negative})
    rows[:20].to_csv("back.csv", index=False)
    run(f"{PLAN} --labels back.csv --export all.csv")
    before = Path("plan.json").read_bytes()
    assert run(f"{PLAN} --labels all.csv --json").json["corrected"] == []
    assert Path("plan.json").read_bytes() == before
    exported = pd.read_csv("all.csv", dtype={"item": str})
    exported.loc[:1, "label"] ^= 1
    exported.to_csv("all.csv", index=False)
    assert run(f"{PLAN} --labels all.csv --json").json["corrected"] == list(exported["item"][:2])


def test_the_positive_label_can_be_named_until_a_label_is_recorded(run, pool):
    run(f"{START} -o 1.csv")
    rows = filled("1.csv", pool).replace({"yes": "spam", "no": "ham"})
    rows[:20].to_csv("a.csv", index=False)
    rows[20:].to_csv("b.csv", index=False)
    assert "--pos-label" in run(f"{PLAN} --labels a.csv").err
    run(f"{PLAN} --labels a.csv --pos-label spam")
    assert run(f"{PLAN} --labels b.csv --json").json["labelled"] == 30
    labels = th.load_plan("plan.json", pool["score"]).to_frame()
    assert labels["label"].tolist() == pool["y"][labels["id"]].tolist()


def test_an_export_replaces_an_earlier_export(run, pool):
    run(f"{START} -o 1.csv --export all.csv")
    for part in (slice(10, 20), slice(None)):
        filled("1.csv", pool)[part].to_csv("back.csv", index=False)
        assert run(f"{PLAN} --labels back.csv --export all.csv").status == 3
    assert len(pd.read_csv("all.csv")) == 30


def test_a_remembered_column_is_never_a_position(run, write):
    write("pool.csv", item=["a", "b"], text=[7, 8], **{"2": [0.9, 0.1]})
    run(f"{START} --score 2 --carry text --header")
    write("pool.csv", item=["a", "b"], other=[0.9, 0.1], text=[7, 8])
    assert "no column '2'" in run(f"{PLAN} --header").err
