"""Pages made by the command, and a real browser, where there is one."""

import contextlib
import io
import shlex
import shutil
from functools import cache

import pytest

from tests.report.samples import POLICY, report_command, rows
from thresholds.cli import main

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("reports")
    table = rows()
    table.to_csv(path / "customers.csv", index=False)
    table.drop(columns="customer").to_csv(path / "rows.csv", index=False)
    labels = table[["shop", "visit"]].assign(truth=table["label"])
    labels[["truth"]].to_csv(path / "ordered.csv", index=False)
    labels.sample(frac=1, random_state=0).to_csv(path / "shuffled.csv", index=False)
    return path


@pytest.fixture(scope="session")
def command(folder):
    """Run a line beside rows.csv, in this process. Returns its exit status and output."""

    def run(line):
        with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as out:
            return main(shlex.split(line)[1:]), out.getvalue()

    return run


@pytest.fixture(scope="session")
def report(folder, command):
    """The page of a kind, or of some flags."""
    assert command(f"{POLICY} --save policy.json")[0] == 0

    @cache
    def write(kind):
        status, _ = command(report_command(kind))
        assert status in (0, 1, 3)
        return (folder / "report.html").read_text("utf-8")

    return write


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("no Chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Open some HTML as a file. A console error or a request for anything else fails the test."""
    problems, pages = [], []

    def open_page(html, fragment="", *, unfold=True, **options):
        path = tmp_path / f"report{len(pages)}.html"
        path.write_text(html, "utf-8")
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda asked: path.as_uri() in asked.url or problems.append(asked.url))
        page.goto(path.as_uri() + fragment)
        if unfold:
            page.evaluate("document.querySelector('details')?.setAttribute('open', '')")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems
