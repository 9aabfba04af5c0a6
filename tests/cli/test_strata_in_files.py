import json
from pathlib import Path

import numpy as np
import pytest

SURE = "--score score --weight w --weight-kind sampling --min-precision 90% --confidence 95%"


@pytest.fixture(autouse=True)
def alerts(run, write):
    """Every alert, of which 29 in 30 are right, and one in 100 of the rest."""
    labels = np.r_[np.arange(600) % 30 > 0, np.arange(600) % 300 == 0].astype(int)
    scores = np.r_[np.linspace(0.8, 1, 600), np.linspace(0, 0.79, 600)]
    write("rows.csv", label=labels, score=scores, rival=scores**2, w=[1] * 600 + [100] * 600)


def test_strata_settle_a_pick_and_its_policy_remembers_them(run):
    unstated = run(f"pick rows.csv {SURE}")
    assert unstated.status != 0 and "--strata" in unstated.out + unstated.err
    assert run(f"pick rows.csv {SURE} --strata 0.8 --save policy.json").status == 0
    stored = json.loads(Path("policy.json").read_text())
    assert (stored["format_version"], stored["strata"]) == (3, [0.8])
    assert 0.8 <= stored["threshold"] < 0.801
    assert run("check rows.csv --policy policy.json").status == 0
    assert run("check rows.csv --policy policy.json --score rival").status == 3


def test_a_policy_tells_no_strata_from_unstated_ones(run):
    run("pick rows.csv --score score --weight w --weight-kind sampling --strata none --save p.json")
    assert json.loads(Path("p.json").read_text())["strata"] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"compare rows.csv {SURE} --score rival --strata 0.8", "several models"),
        (f"pick rows.csv {SURE} --strata 0,8", "--strata 0.5 --strata 0.8"),
        (f"pick rows.csv {SURE} --strata none --strata 0.8", "alone"),
        ("pick rows.csv --score score --strata 0.8", "--weight-kind sampling"),
    ],
)
def test_strata_that_cannot_apply_are_refused(run, line, message):
    refused = run(line)
    assert refused.status == 2 and message in refused.err
