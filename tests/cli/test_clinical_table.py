import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import thresholds as th

BOTH = "sweep spam.csv --score boosting --score logistic"


@pytest.mark.parametrize(
    ("objective", "shown"),
    [
        ("youden", "precision recall specificity youden"),
        ("balanced_accuracy", "precision recall specificity balanced_accuracy"),
        ("LR+", "precision recall fpr positive_likelihood_ratio"),
        ("kappa", "precision recall accuracy kappa"),
        ("f1", "precision recall f1"),
    ],
)
def test_a_pick_shows_the_rates_of_its_objective(run, objective, shown):
    lines = run(f"pick spam.csv --score boosting --maximize {objective}").out.splitlines()
    assert [
        line.split()[0] for line in lines if line[:2] == "  " and line[2].isalpha()
    ] == shown.split()


def test_one_command_gives_the_table_of_proc(run, shared):
    cases = json.loads((shared / "data/reference.json").read_text())["binary"]
    result = run(
        "sweep --label outcome --pos-label Poor --score s100b --score ndka --score wfns "
        "--at youden --metrics AUC_DeLong,sensitivity,specificity,PPV --confidence 95% "
        "--markdown t.md --json",
        str(shared / "data/asah.csv"),
    )
    assert [line["model"] for line in result.json["table"]] == ["s100b", "ndka", "wfns"]
    for line in result.json["table"]:
        case = cases[f"asah_{line['model']}"]
        (cut,) = case["youden"]["value"]
        assert line["AUC_DeLong"] == approx(case["auc"]["value"])
        assert line["threshold"] == float(cut["lowest_flagged_score_exact"])
        assert line["specificity"] == approx(cut["specificity"])
        intervals = {
            "AUC_DeLong": case["delong_ci95"],
            "PPV": cut["precision_ci95"],
            "sensitivity": cut["recall_ci95"],
        }
        for name, expected in intervals.items():
            assert [line[f"{name}_low"], line[f"{name}_high"]] == approx(expected["value"])
    assert result.err.count("flatter") == Path("t.md").read_text("utf-8").count("flatter") == 1


def test_an_objective_stands_for_its_pick_in_each_group():
    spam = th.load_example()
    groups = th.sweep_groups(spam["label"], spam["boosting"], spam["capitals"])
    best = groups.pick(maximize="mcc", per_group=True).thresholds
    assert groups.table("MCC").set_index("group")["threshold"].to_dict() == best
    with pytest.warns(th.DataWarning, match="picked on the same data"):
        table = groups.overall.table([0.5, "f1"], confidence_level=0.9)
    assert list(table["threshold"]) == [0.5, groups.overall.pick().threshold]
    assert list(table["for"]) == ["", "the best f1"]


@pytest.mark.parametrize("flags", ["", "--keep-unscored", "--weight w", "--prevalence 5%"])
def test_each_model_is_what_it_would_be_alone(run, flags):
    spam = pd.read_csv("spam.csv")
    spam["w"], spam["low"] = 1 + spam.index % 3, -spam["logistic"]
    spam.loc[::50, "boosting"] = np.nan
    spam.to_csv("a.csv", index=False)
    start = f"sweep a.csv --at youden --json {flags}"
    start += "" if "unscored" in flags else " --drop-missing"
    both = run(f"{start} --score boosting --score low --lower-is-positive-for low").json
    for line, own in zip(both["table"], ["boosting", "low --lower-is-positive"], strict=True):
        alone = run(f"{start} --score {own}").json
        assert alone["table"][0].items() <= line.items()
        assert both["models"][line["model"]].items() <= alone.items()
        assert line["roc_auc"] == alone["roc_auc"]


def test_several_models_share_one_summary_and_one_file(run):
    result, spam = run(f"{BOTH} -o all.csv"), th.load_example()
    assert result.out.startswith("2 models: 4,601 rows, 1,813 positive (39.4%)\n")
    for name, written in pd.read_csv("all.csv").groupby("model"):
        s = th.sweep(spam["label"], spam[name])
        assert list(written["tp"]) == list(s.tp)
        assert "{:.4f}  {:.4f} to {:.4f}".format(s.roc_auc, *s.roc_auc_interval()) in result.out


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (f"{BOTH} --by capitals", "--by is for one model"),
        (f"{BOTH} --max-thresholds 50", "--max-thresholds is for one model"),
        (f"{BOTH} --lower-is-positive-for logstic", "Did you mean 'logistic'?"),
        ("sweep spam.csv --at yoden", "Did you mean 'youden'?"),
        ("sweep spam.csv --at 0,5", "Write it like 0.62"),
        ("sweep spam.csv --score boosting --at value_caught", "--value"),
    ],
)
def test_what_a_table_cannot_do_is_refused(run, line, said):
    result = run(line)
    assert result.status == 2
    assert said in result.err


@pytest.mark.filterwarnings("ignore::thresholds.DataWarning")
def test_the_summary_has_an_interval_only_where_it_holds():
    spam = th.load_example()
    y, score = np.array(spam["label"]), np.array(spam["boosting"])
    s = th.sweep(y, score)
    assert "(95% interval {:.4f} to {:.4f})".format(*s.roc_auc_interval()) in str(s)
    lost = th.sweep(y, np.where((y == 1) & (score < 0.9), np.nan, score), nan_policy="omit")
    for withheld in (lost, th.sweep(y, score, sample_weight=y + 1), th.sweep(y * 0, score)):
        assert "interval" not in str(withheld)
    assert lost.table(0.5, metrics="auc", confidence_level=0.95)["auc_low"].isna().all()
