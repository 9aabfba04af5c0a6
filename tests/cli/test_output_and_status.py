"""Nothing that existed is lost, 1 only means a failed gate, and 4 is never the user's doing."""

import csv
import errno
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from thresholds import InputError
from thresholds.cli import main
from thresholds.cli.app import Outlet

SPAM = "spam.csv --score boosting"
PASSES = f"check {SPAM} --threshold 0.5 --min-precision 90%"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and /dev/full")


@pytest.fixture
def shell(run):
    """Run a line of a shell in the folder of `run`."""

    def run_line(line, **options):
        program = f'thresholds() {{ {shlex.quote(sys.executable)} -B -m thresholds "$@"; }}'
        command = ["sh", "-c", f"{program}; {line}"]
        return subprocess.run(command, **{"capture_output": True, "text": True} | options)

    return run_line


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (f"{PASSES} --markdown", "a.md"),
        (f"{PASSES} --junit", "a.xml"),
        (f"pick {SPAM} --min-recall 0.9 --save", "a.json"),
        (f"sweep {SPAM} -o", "a.csv"),
        (f"report {SPAM} -o", "a.html"),
        (f"compare {SPAM} --score logistic --n-resamples 200 --markdown", "a.md"),
    ],
)
def test_a_dash_is_standard_output_which_then_holds_only_the_file(run, line, name):
    piped, saved = run(line, "-"), run(line, name)
    assert (piped.status, piped.out) == (0, Path(name).read_text("utf-8"))
    assert saved.out.splitlines()[0] in piped.err
    assert files() == [name, "spam.csv"]


@on_linux
@pytest.mark.parametrize("name", ["/dev/stdout", "-", "summary.md"])
def test_a_summary_is_added_to(run, shell, name):
    run(f"{PASSES} --markdown alone.md")
    Path("summary.md").write_bytes(b"earlier\n")
    result = shell(f"thresholds {PASSES} --markdown {name} >> summary.md")
    assert (result.returncode, result.stderr[:4]) == (0, "PASS")
    assert Path("summary.md").read_bytes() == b"earlier\n" + Path("alone.md").read_bytes()


@on_linux
def test_the_step_in_the_manual_s_workflow(run, shell):
    manual = (Path(__file__).parents[2] / "docs" / "ci.md").read_text("utf-8")
    [folded] = re.findall("run: >-\n(.*?)```", manual, re.S)
    step = "GITHUB_STEP_SUMMARY=summary; " + " ".join(folded.split())
    run(f"pick {SPAM} --min-precision 90% --save policy.json")
    assert (shell(step).returncode, Path("summary").read_bytes()) == (2, b"")
    Path("spam.csv").rename("holdout.csv")
    assert shell(step).returncode == 0
    assert Path("summary").read_text("utf-8").startswith("### ✅ Pass")


@on_linux
@pytest.mark.parametrize(
    ("line", "status"),
    [
        (f"pick {SPAM} --lower-is-positive 2>/dev/full", 0),  # which warns
        ("sweep absent.csv 2>/dev/full", 2),
        ("sweep --no-such-flag 2>/dev/full", 2),
        (f"{PASSES} >/dev/full", 2),
        (f"{PASSES} --junit - >/dev/full 2>&1", 2),
        (f"{PASSES} >&- 2>&-", 0),
        (f"sweep {SPAM} -o - >> spam.csv", 2),
    ],
)
def test_a_stream_that_fails_never_reads_as_a_failed_gate(shell, spam_csv, line, status):
    assert shell(f"thresholds {line}").returncode == status
    assert Path("spam.csv").read_bytes() == spam_csv.read_bytes()


@on_linux
@pytest.mark.parametrize("line", ["check spam.csv --policy p.json", "--help", f"sweep {SPAM} -o -"])
def test_a_closed_pipe_leaves_the_status(run, shell, line):
    run(f"pick {SPAM} --min-precision 90% --save p.json")
    assert "Warning" in run("check spam.csv --policy p.json").err
    reader, writer = os.pipe()
    os.close(reader)
    result = shell(f"thresholds {line}", capture_output=False, stdout=writer, stderr=writer)
    os.close(writer)
    assert result.returncode == 0


@pytest.mark.parametrize(("code", "failure"), [(errno.EINVAL, ""), (errno.EIO, "broken")])
def test_a_closed_pipe_as_windows_reports_it(code, failure):
    def fail():
        raise OSError(code, "Broken")

    reader, writer = os.pipe()
    with os.fdopen(reader), os.fdopen(writer, "w") as stream:
        stream.flush = fail
        outlet = Outlet(stream)
        outlet.write(b"PASS")
        del stream.flush
    assert outlet.failure == failure


@pytest.mark.parametrize(
    ("raised", "status"), [(BaseException("a panic"), 4), (OSError(24, "Too many open files"), 2)]
)
def test_no_error_escapes_as_status_1(run, monkeypatch, raised, status):
    def fail(*_):
        raise raised

    monkeypatch.setattr("thresholds.cli.settings.search", fail)
    assert run(f"pick {SPAM}").status == status


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"pick {SPAM} --save new/", "folder's name"),
        (f"pick {SPAM} --save new/.", "folder's name"),
        (f"pick {SPAM} --save loop", "symbolic links"),
        (f"pick {SPAM} --save locked", "read-only"),
        (f"pick {SPAM} --save locked/p.json", "not a directory"),
        (f"pick {SPAM} --save - --json", "both write to standard output"),
        (f"{PASSES} --junit - --markdown -", "two outputs"),
        (f"plot {SPAM} -o -", "image format"),
        ("demo -o -", "a folder"),
        (f"pick {SPAM} --volume 1e308", "--volume must be from"),
        (f"pick {SPAM} --prevalence 1e-320", "--prevalence must be from"),
        (f"pick {SPAM} --prevalence 1e999999999%", "cannot read"),
        (f"pick {SPAM} --cost-fp 1e308 --cost-fn 1", "Scale both down"),
    ],
)
def test_an_impossible_request_exits_2_and_changes_nothing(run, line, message):
    Path("loop").symlink_to("loop")
    Path("locked").write_text("old")
    Path("locked").chmod(0o444)
    result = run(line)
    assert (result.status, result.out) == (2, "") and message in result.err
    assert (files(), Path("locked").read_text()) == (["locked", "loop", "spam.csv"], "old")


@pytest.mark.parametrize(
    "change",
    [
        {"volume": 1e308},
        {"volume": 1e-320},
        {"threshold": 10**400},
        {"requirements": {"max_flagged": 10**400}},
        {"group_thresholds": {"a": -(10**400)}, "threshold": None},
    ],
)
def test_an_absurd_policy_is_damaged(run, change):
    saved = json.loads(run(f"pick {SPAM} --min-precision 90% --save -").out)
    Path("p.json").write_text(json.dumps(saved | change))
    result = run("check spam.csv --policy p.json")
    assert result.status == 2 and "p.json is damaged" in result.err


def test_a_name_may_start_with_a_tilde(run):
    Path("spam.csv").rename("~no such user.csv")
    flags = "--score boosting --min-precision 90%"
    assert run(f"pick {flags} --save ~policy.json", "~no such user.csv").status == 0
    assert run("check --policy ~policy.json", "~no such user.csv").status == 0


@pytest.mark.parametrize("delimiter, name", [(",", "t.csv"), ("\t", "t.tsv")])
def test_a_line_break_in_a_group_stays_in_its_cell(run, delimiter, name):
    groups = ["a\r=1+1", "b\n=2", "c\r\nd"]
    records = [{"label": y, "score": y / 2, "g": g} for g in groups for y in (0, 1)]
    pd.DataFrame(records).to_parquet("d.parquet")
    assert run(f"sweep d.parquet --by g -o {name}").status == 0
    with Path(name).open(newline="") as table:
        assert not table.readline().endswith("\r\n")
        assert [row[0] for row in csv.reader(table, delimiter=delimiter)] == sorted(groups * 2)


@on_linux
@pytest.mark.parametrize("name", ["a.pdf", "a.png"])
def test_a_full_disk_inside_an_image(shell, name):
    Path(name).write_text("old")
    result = shell(f"ulimit -f 4; thresholds plot {SPAM} --kind roc -o {name}")
    assert result.returncode == 2 and f"Cannot write {name}: file too large" in result.stderr
    assert (files(), Path(name).read_text()) == ([name, "spam.csv"], "old")


@on_linux
@pytest.mark.parametrize(("handler", "status"), [("SIG_DFL", 130), ("SIG_IGN", 0)])
def test_a_hang_up_while_writing_leaves_no_draft_and_nohup_holds(run, handler, status):
    program = f"""
import os, signal, thresholds.cli.outputs as outputs
signal.signal(signal.SIGHUP, signal.{handler})
cells = outputs._cells
outputs._cells = lambda column: os.kill(os.getpid(), {signal.SIGHUP}) or cells(column)
from thresholds.cli import run; run()
"""
    command = [sys.executable, "-c", program, *f"sweep {SPAM} -o t.csv".split()]
    assert subprocess.run(command, capture_output=True).returncode == status
    assert files() == ["spam.csv"] + ["t.csv"] * (status == 0)


@on_linux
@pytest.mark.parametrize("line", ["plot --kind roc -o a.svg", "report -o a.html"])
def test_a_notebook_s_back_end_and_latex_do_not_matter(run, shell, line):
    run(f"{line} {SPAM}")
    usual = (written := Path(line.split()[-1])).read_bytes()
    written.unlink()
    Path("matplotlibrc").write_text("text.usetex: True\n")
    result = shell(f"export MPLBACKEND=not_installed_here; thresholds {line} {SPAM}")
    assert (result.returncode, result.stderr) == (0, "")
    assert written.read_bytes() == usual


@pytest.mark.parametrize("name", ["非\u3000承認", "a\xa0b", "می\u200cروم", "👩\u200d💻"])
def test_a_name_in_any_script_is_shown_and_can_be_pasted(run, name):
    rows = [f"{name},0.9", "other,0.2", f"{name},0.7"]
    Path("d.csv").write_text(
        "g,label,score\n" + "".join(f"{name},{row}\n" for row in rows), "utf-8"
    )
    suggested = run("sweep d.csv").err.replace(" or --", "\n--").split("Name it: ")[1]
    flags = next(shlex.split(line.rstrip(".")) for line in suggested.split("\n") if name in line)
    assert run("sweep d.csv --json", *flags).json["roc_auc"] == 1
    run("check d.csv --by g --threshold 0.5 --min-recall 1 --junit a.xml", *flags)
    assert name in [case.get("name") for case in ElementTree.parse("a.xml").iter("testcase")]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["d.csv"], ":\n  thresholds sweep d.csv --score 'a b'\n"),
        (["--", "d.csv"], ":\n  thresholds sweep --score 'a b' -- d.csv\n"),
        (["-"], ", add --score 'a b'\n"),
        (["a\nb.csv"], ", add --score 'a b'\n"),
        (["d.csv"] * 400, ", add --score 'a b'\n"),
    ],
)
def test_a_command_is_suggested_only_if_it_can_be_pasted(run, monkeypatch, arguments, hint):
    def ask(*_):
        error = InputError("Which?")
        error.settings = {"score": "a b"}
        raise error

    for reader in ("read_sweep", "read_models"):
        monkeypatch.setattr(f"thresholds.cli.commands.sweep.{reader}", ask)
    assert run("sweep", *arguments).err == f"Error: Which?\nFor instance{hint}"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("pi", "plain,pick"),
        ("pick d.csv --min-prec", "plain,--min-precision"),
        ("pick d.csv --volume 1 --volume x --boot", "plain,--bootstrap"),
        ("nonsense --vers", "plain,--version"),
        ("check d", "file,d"),
        ("check d.csv --policy p", "file,p"),
    ],
)
def test_shell_completion(monkeypatch, capsys, typed, offered):
    monkeypatch.setenv("_THRESHOLDS_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"thresholds {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    with pytest.raises(SystemExit, match="0"):
        main([])
    assert capsys.readouterr() == (f"{offered}\n", "")
