import shlex
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from tests.monitoring.test_monitor import make_log, watch

WATCH = "--threshold 0.5 --min-precision 90% --time date"
LOG = make_log(days=40, rows=60)
LOG.loc[(LOG.p < 0.5) | (LOG.index % 3 == 0), "y"] = None
TABLE = LOG.rename(columns={"y": "label", "p": "score", "t": "date"})

WRITERS = {
    "log.csv": lambda d, path: d.to_csv(path, index=False),
    "log.parquet": lambda d, path: d.to_parquet(path),
    "log.jsonl": lambda d, path: d.to_json(path, orient="records", lines=True, date_format="iso"),
    "log.xlsx": lambda d, path: d.to_excel(path, index=False),
    "german.csv": lambda d, path: d.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "named.csv": lambda d, path: d.to_csv(path, index=False, date_format="%b %d, %Y"),
    "offset.csv": lambda d, path: d.to_csv(
        path, index=False, date_format="%Y-%m-%dT02:00:00+02:00"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_what_python_does(run, name):
    WRITERS[name](TABLE, name)
    found, expected = run(f"monitor {name} {WATCH} --json"), watch(LOG).to_dict()
    assert (found.status, found.json["alarm_at"]) == (1, expected["alarm_at"])
    assert found.json["periods"] == expected["periods"]


def test_labels_may_come_in_a_file_of_their_own(run):
    TABLE.drop(columns="label").to_csv("log.csv", index_label="id")
    TABLE.label.dropna().to_csv("labels.csv", index_label="id")
    found = run(f"monitor log.csv --labels labels.csv --id id {WATCH} --json")
    assert found.json["periods"] == watch(LOG).to_dict()["periods"]


def test_the_answer_to_an_ambiguous_date_works(run):
    TABLE[:600].to_csv("log.csv", index=False, date_format="%d/%m/%Y %H:%M")
    asked = run(f"monitor log.csv {WATCH}")
    assert asked.status == 2 and "--time-format %d/%m/%Y or --time-format %m/%d/%Y" in asked.err
    found = run(f"monitor log.csv {WATCH} --time-format %d/%m/%Y --json")
    assert found.json["periods"][-1]["period"] == "2026-01-10"


def test_one_date_spelled_otherwise_is_named_by_its_line(run):
    table = TABLE.assign(date=TABLE.date.astype(str))
    table.loc[1000, "date"] = "01/02/26"
    table.to_csv("log.csv", index=False)
    found = run(f"monitor log.csv {WATCH}")
    assert found.status == 2 and "line 1,002" in found.err


def test_statuses_and_files_for_ci(run):
    TABLE.to_csv("log.csv", index=False)
    found = run(f"monitor log.csv {WATCH} --min-recall 50% --junit j.xml --markdown m.md -o c.png")
    suite = ElementTree.parse("j.xml").getroot()[0]
    assert (found.status, suite.get("failures"), suite.get("skipped")) == (1, "1", "1")
    assert "Not judged" in Path("m.md").read_text() and Path("c.png").stat().st_size
    assert run(f"monitor log.csv {WATCH} --until 2026-01-30").status == 0
    blind = run(
        "monitor log.csv --threshold 0.5 --min-recall 50% --time date --junit j.xml -o c.png"
    )
    assert blind.status == 3 and ElementTree.parse("j.xml").getroot().get("failures") == "1"
    TABLE.assign(label=None).to_csv("log.csv", index=False)
    assert run(f"monitor log.csv {WATCH}").status == 3


def test_a_policy_needs_only_the_column_of_times(run):
    run("pick spam.csv --score boosting --min-precision 90% --prevalence 30% --save policy.json")
    spam = pd.read_csv("spam.csv").sample(frac=1, random_state=0)
    spam.assign(batch=[row // 100 for row in range(len(spam))]).to_csv("log.csv", index=False)
    found = run("monitor log.csv --policy policy.json --time batch --json")
    assert (found.status, found.json["projection"], len(found.json["periods"])) == (0, None, 47)


def test_repeated_ids_are_asked_about(run):
    TABLE.assign(customer_id=TABLE.index % 50).to_csv("log.csv", index=False)
    assert "--no-cluster" in run(f"monitor log.csv {WATCH}").err
    assert run(f"monitor log.csv {WATCH} --no-cluster").status == 1


@pytest.mark.parametrize(
    "flags", ["--by g", "--classes", "--weight w", "--cluster c", "--volume 9"]
)
def test_other_features_are_refused_in_words(run, flags):
    found = run(f"monitor spam.csv {WATCH} {flags}")
    assert found.status == 2 and f"monitor takes no {shlex.split(flags)[0]}. " in found.err
    assert flags.split()[0] + " " not in run("monitor --help").out


def test_an_inconclusive_check_may_be_allowed_and_a_failure_may_not(run, write):
    run("pick spam.csv --score boosting --min-precision 90% --confidence 95% --save policy.json")
    for name, hits in [("near.csv", 91), ("bad.csv", 70)]:
        write(name, label=[1] * hits + [0] * (150 - hits), boosting=[0.9] * 100 + [0.1] * 50)
    near = run("check near.csv --policy policy.json")
    assert near.status == 3
    assert all(word in near.out for word in ("healthy", "--allow-inconclusive", "monitor"))
    allowed = run("check near.csv --policy policy.json --allow-inconclusive --junit j.xml --json")
    assert (allowed.status, allowed.json["status"]) == (0, "inconclusive")
    assert ElementTree.parse("j.xml").getroot().get("failures") == "0"
    assert run("check bad.csv --policy policy.json --allow-inconclusive --junit j.xml").status == 1
    assert ElementTree.parse("j.xml").getroot().get("failures") == "1"
