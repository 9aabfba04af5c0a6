import re
import shlex

import click
import pytest

from thresholds.cli.app import COMMANDS, application


@pytest.fixture(autouse=True)
def _terminal_of_80_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def examples_in(page):
    block = page.split("Examples:\n")[1].split("\n\n")[0]
    return [shlex.split(line) for line in block.replace("\\\n", "").splitlines()]


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_the_short_help_fits_a_screen(run, name):
    short = run(f"{name} -h")
    lines = short.out.splitlines()
    assert short.status == 0
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 80
    assert "--help" in lines[-1]
    assert examples_in(short.out) == examples_in(run(f"{name} --help").out)[:2]


@pytest.mark.parametrize("name", COMMANDS)
def test_the_long_help_has_every_flag_and_example(run, name):
    command = application.get_command(click.Context(application), name)
    page = run(f"{name} --help").out
    taken = [param for param in command.params if param not in command.refused]
    flags = {flag for param in taken for flag in param.opts if flag.startswith("-")}
    if name == "sweep":  # whose --threshold only leads to --at
        flags.remove("--threshold")
    assert flags <= set(re.findall(r"--?[\w-]+", page))
    written = re.findall(r"^ +(thresholds .*)", command.help, re.MULTILINE)
    assert examples_in(page) == list(map(shlex.split, written))


def test_a_usage_error_points_to_the_short_help(run):
    assert "Try 'thresholds pick -h'" in run("pick spam.csv --nonsense").err


def test_help_comes_before_any_complaint(run):
    assert run("apply --help").status == run("pick --min-precision x --help").status == 0
