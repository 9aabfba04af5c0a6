import json
import re
from pathlib import Path

import numpy as np
import pytest

import thresholds as th


@pytest.fixture
def files(run, write):
    rng = np.random.default_rng(0)
    for name, n in (("a.csv", 300), ("b.csv", 3000)):
        y = (rng.random(n) < 0.4).astype(int)
        old = 1 / (1 + np.exp(1.5 - 3 * y - rng.normal(size=n)))
        write(name, label=y, old=old, new=old**1.1, g=rng.choice(["x", "y"], n), amount=y + 5)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("by", ["", "--by g", "--by g --per-group"])
def test_a_policy_prints_the_threshold_of_its_file_in_every_command(run, by):
    printed = [run(f"pick a.csv --score old --min-precision 80% {by} --save p.json").out]
    stored = json.loads(Path("p.json").read_text())
    lines = ["check a.csv", "check b.csv", "plot b.csv"]
    if stored["threshold"] is not None:
        lines.append("apply b.csv")
        printed.append(repr(th.load_policy("p.json")))
    if not by:
        lines += ["report b.csv", "compare b.csv --score old --score new"]
        printed.append(run(f"sweep b.csv --score old --at {stored['threshold']}").out)
    printed += [run(f"{line} --policy p.json").out for line in lines]
    for threshold in (stored["group_thresholds"] or {"": stored["threshold"]}).values():
        assert len(repr(threshold)) > 12
        for text in printed:
            assert repr(threshold) in re.findall(r"0\.\d+", text), text


@pytest.mark.parametrize("command", ["sweep", "check"])
def test_a_bare_threshold_leads_to_at(run, command):
    result = run(f"{command} spam.csv --score boosting --threshold 0.5")
    assert result.status == 2
    assert "--at 0.5" in result.err
    assert "boosting >= 0.5" in run("sweep spam.csv --score boosting --at 0.5").out


def test_a_bare_threshold_leads_to_at_in_python():
    with pytest.raises(th.InputError, match=r"use at\(0.5\)"):
        th.sweep([1, 0], [0.8, 0.3]).check(0.5)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("line", ["pick", "check --threshold 0.5", "pick --by g", "check --by g"])
def test_amounts_get_a_caveat_only_beside_a_guarantee(run, line):
    line += " b.csv --score old --value amount --min-precision 70%"
    assert "totals of value" not in run(line).out.lower()
    assert run(f"{line} --confidence 95%").out.count("does not cover totals of value") == 1


def test_a_summary_ends_with_its_table():
    spam = th.load_example()
    s = th.sweep(spam["label"], spam["boosting"])
    assert str(s).splitlines()[-1].split()[2] == "100.0%"
    assert "qualifies" not in str(s.bootstrap(50).pick())


def test_without_positives_only_false_alarms_are_shown():
    with pytest.warns(th.DataWarning):
        s = th.sweep(np.zeros(1000, int), np.arange(1000))
    heading, first = str(s).splitlines()[3:5]
    assert heading.split() == ["flag", "at", ">=", "fpr", "false", "alarms"]
    assert first.split() == ["999", "0.1%", "1"]
    assert "recall" not in str(s.bootstrap(50).pick(max_fpr=0.05))


def test_a_model_card_has_the_saved_threshold_and_a_sum_has_no_float_noise():
    s = th.sweep([1, 0, 1, 0], [0.91, 0.62, 0.4371812345678912, 0.2])
    point = s.pick(min_recall=1)
    assert "0.4371812345678912" in point.to_markdown() and "0.4371812" not in str(point)
    assert str(s.at(0.1 + 0.2)).startswith("Flag when score >= 0.3\n")
    ax = s.plot.confusion(point=0.4371812345678912)
    assert ax.get_title("left").endswith("0.437181\N{HORIZONTAL ELLIPSIS}")
