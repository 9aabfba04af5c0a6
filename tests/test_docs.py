"""The manual's commands and Python sessions give the output that it shows."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from thresholds.cli import main
from thresholds.cli.outputs import write_table
from thresholds.monitoring.example import made_up_log

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(console|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def page_name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=page_name
)
def test_examples(page, tmp_path, monkeypatch, capsys, spam_csv):
    monkeypatch.chdir(tmp_path)
    shutil.copy(spam_csv, tmp_path)
    write_table("spam_log.csv", made_up_log())
    names = {}
    for kind, body in BLOCK.findall(page.read_text("utf-8")):
        if kind == "pycon":
            session = doctest.DocTestParser().get_doctest(body, names, page.name, None, 0)
            report = []
            runner = doctest.DocTestRunner(optionflags=LOOSELY, verbose=False)
            assert not runner.run(session, out=report.append, clear_globs=False).failed, report[0]
            names = session.globs
            continue
        for example in re.split(r"^\$ ", body.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            line, _, shown = example.partition("\n")
            program, *arguments = shlex.split(line)
            assert program == "thresholds"
            capsys.readouterr()
            status = main(arguments)
            out, err = capsys.readouterr()
            assert status != 4 and (status == 2) == shown.startswith("Error"), err
            outputs = (out, err + out)  # a page may leave out the warnings
            matches = (doctest.OutputChecker().check_output(shown, o, LOOSELY) for o in outputs)
            assert any(matches), f"$ {line}\n{err}{out}"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "plots" / "README.md"], ids=page_name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text("utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
