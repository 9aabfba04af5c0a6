"""What the manual shows is promised, so every name, flag and JSON key in it must exist."""

import re
from pathlib import Path

import click
import pytest

import thresholds as th
from thresholds.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)
FLAGS_OF_OTHER_PROGRAMS = {"--check", "--most"}
FLOOR = "spam.csv --score boosting --min-precision 90%"
# For each command, runs that between them print every key that the manual lists for it.
RUNS = {
    "sweep": ["spam.csv --score boosting", "spam.csv --score boosting --at 0.5"],
    "pick": [FLOOR, f"{FLOOR} --min-recall 1"],
    "check": [FLOOR],
    "apply": ["spam.csv --policy policy.json -o flags.csv"],
    "monitor": ["spam.csv --policy policy.json --time id --every 1000"],
    "triage": [f"{FLOOR} --min-recall 99%"],
    "compare": [f"{FLOOR} --score logistic --policy policy.json"],
    "plot": [f"{FLOOR} --kind confusion", f"{FLOOR} --kind pr --at 0.3"],
}


def test_every_name_in_the_manual_is_exported():
    names = set(re.findall(r"\bth\.(\w+)", MANUAL))
    assert len(names) > 10 and names <= set(th.__all__)


def test_every_flag_in_the_manual_is_taken_by_some_command():
    commands = [app.application.get_command(None, name) for name in app.COMMANDS]
    options = [each for command in [app.application, *commands] for each in command.params]
    taken = {
        flag
        for each in options
        if isinstance(each, click.Option)
        for flag in each.opts + each.secondary_opts
    }
    shown = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*[a-z]", MANUAL))
    assert len(shown) > 40
    assert shown - taken - FLAGS_OF_OTHER_PROGRAMS == set()


def keys_in(value):
    if not isinstance(value, dict):
        return set()
    return set(value).union(*map(keys_in, value.values()))


@pytest.mark.parametrize("command", RUNS)
def test_every_json_key_in_the_manual_is_printed(run, command):
    section = (ROOT / "docs" / "command-line.md").read_text("utf-8").partition("\n## JSON")[2]
    listed = re.search(rf"^\| `{command}`[^|]*\|(.*)", section, re.MULTILINE)[1]
    documented = set(re.findall(r"`(\w+)`", listed)) - {"null"}
    run(f"pick {FLOOR} --save policy.json")
    printed = set().union(
        *(keys_in(run(f"{command} {each} --json").json) for each in RUNS[command])
    )
    assert len(documented) > 3 and documented <= printed


def test_every_export_has_an_example():
    exports = [getattr(th, name) for name in th.__all__ if name != "__version__"]
    assert [each for each in exports if ">>>" not in each.__doc__] == []
