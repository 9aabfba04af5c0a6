"""Fixtures for the tests and for the examples in docstrings."""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import thresholds as th

NO_REFERENCE_DATA = "the reference data in ../shared is absent"

# Looking for examples in a module imports it.
collect_ignore_glob = [] if find_spec("pyspark") else ["thresholds/sources/spark.py"]

# Stored classes name `thresholds` as their module, so their examples are found there, once loaded.
for name in th.__all__:
    getattr(th, name)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if a missing tool skips a test")


def pytest_sessionfinish(session):
    if session.config.getoption("--no-skips"):
        skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
        if any(NO_REFERENCE_DATA not in str(report.longrepr) for report in skipped or []):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _docstring_examples(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(th=th, np=np)
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout, which the project may not ship."""
    folder = Path(__file__).resolve().parent.parent / "shared"
    if not (folder / "data" / "reference.json").exists():
        pytest.skip(NO_REFERENCE_DATA)
    return folder


@pytest.fixture(scope="session")
def spam_csv():
    return Path(th.__file__).parent / "data" / "spam_scores.csv"


@pytest.fixture(scope="session")
def spam():
    return th.load_example()
