"""Files, pyplot, notebooks and bad input."""

import os
import pickle
import re
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import thresholds as th
from tests.plotting.kinds_of_scores import LABELS, LOGITS, SWEEPS
from thresholds.core.text import command_line_wording
from thresholds.plotting.accessor import Plots
from thresholds.plotting.saving import KINDS, save_plot

S = SWEEPS["grades"]
INLINE = "module://matplotlib_inline.backend_inline"


def test_kinds_names_every_plot_without_loading_matplotlib():
    assert set(KINDS) - {"groups"} == {name for name in vars(Plots) if not name.startswith("_")}
    code = "import sys, thresholds.plotting.saving; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_saving_leaves_pyplot_and_its_settings_alone(tmp_path, name, start):
    before = dict(dict.items(matplotlib.rcParams))
    save_plot(S, "roc", tmp_path / name, point=3, min_precision=None, bands=None)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert not pyplot.get_fignums()
    assert dict(dict.items(matplotlib.rcParams)) == before


@pytest.mark.parametrize(
    ("kind", "name", "keywords", "message"),
    [
        ("rock", "a.png", {}, "Did you mean 'roc'"),
        ("pr", "a.doc", {}, r"End it in \.png"),
        ("pr", "absent/a.png", {}, "folder does not exist"),
        ("det", "a.png", {"bands": True}, "cannot use --bands.*overview, pr, roc, tradeoff"),
        ("cost", "a.png", {}, "needs --cost-fp and --cost-fn"),
        ("calibration", "a.png", {}, "needs probabilities.*from 1 to 5"),
        ("net_benefit", "a.png", {}, "needs probabilities"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, kind, name, keywords, message):
    (tmp_path / "a.png").write_text("earlier")
    with command_line_wording(), pytest.raises(th.InputError, match=message):
        save_plot(S, kind, tmp_path / name, **keywords)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"min_precision": 90}, "write 0.9"),
        ({"point": "high"}, "must be a number"),
        ({"point": SWEEPS["p-values"].at(0.1)}, "lower_is_positive"),
        ({"bands": SWEEPS["logits"].bootstrap()}, "another sweep"),
        ({"bands": 0.95}, "True or False"),
        ({"color": "loud"}, "matplotlib colour"),
        ({"ax": [1, 2]}, "one matplotlib Axes"),
        ({"point": []}, "point is empty"),
        ({"point": [3, None]}, "must be a number"),
        ({"title": False}, 'For none, give ""'),
        ({"marks": "no"}, "True or False"),
        ({"legend": "intervals"}, "Did you mean 'interval'"),
        ({"curve_kwargs": ":"}, "must map"),
        ({"curve_kwargs": {"linestile": ":"}}, "linestile.*Line2D"),
        ({"curve_kwargs": {"linestyle": "wavy"}}, "wavy"),
        ({"curve_kwargs": {"gid": "mine"}}, "cannot set gid"),
    ],
)
def test_a_bad_keyword_opens_no_figure(keywords, message):
    with pytest.raises(th.InputError, match=message):
        S.plot.pr(**keywords)
    assert not pyplot.get_fignums()


GROUPS = th.sweep_groups(LABELS, LOGITS, [0, 1] * 200)
MODELS = th.compare(LABELS, {"a": LOGITS, "b": LOGITS.round()}, n_resamples=50)


@pytest.mark.parametrize("subject", [S, GROUPS, MODELS])
def test_calling_plot_draws_the_overview(subject):
    figure = subject.plot(title="Mine")
    assert figure.texts[0].get_text() == "Mine"
    titles = [[ax.get_title("left") for ax in f.axes] for f in (figure, subject.plot.overview())]
    assert titles[0] == titles[1] and len(titles[0]) == 4


def test_groups_say_where_the_other_plots_are():
    with pytest.raises(AttributeError, match=re.escape("[name].plot.scores()")):
        GROUPS.plot.scores(counts=True)


def test_two_kinds_cannot_share_an_axes_until_it_is_cleared():
    ax = S.plot.pr(ax=Figure().add_subplot())
    with pytest.raises(th.InputError, match="holds a pr plot"):
        S.plot.roc(ax=ax)
    ax.clear()
    assert S.plot.roc(ax=ax).get_title("left") == "ROC curve"


def test_a_new_figure_is_the_current_one_and_pickles():
    ax = SWEEPS["crowded"].plot.tradeoff()
    assert pyplot.gca() is ax
    assert pickle.loads(pickle.dumps(ax.figure)).axes[0].get_xlim() == ax.get_xlim()


@pytest.mark.parametrize("name", [r"$\bad{$ x", "_private", "<a> & $5 to $10"])
def test_names_stay_text(tmp_path, name):
    s = th.sweep(LABELS, pd.Series(LOGITS, name=name))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        save_plot(s, "tradeoff", tmp_path / "a.svg", label=name)
    texts = ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")
    assert sum(name in text.text for text in texts) == 3  # the axis and two legend entries


@pytest.mark.notebook
def test_each_figure_appears_once_in_a_notebook():
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    setup = "import thresholds as th; s = th.sweep([1, 0, 1], [3, 2, 1])"
    calls = ["s.plot.pr()", "s.plot.overview()", "figure = s.plot.overview()"]
    cells = [nbformat.v4.new_code_cell(code) for code in (setup, *calls)]
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbclient.NotebookClient(notebook).execute(env={**os.environ, "MPLBACKEND": INLINE})
    images = [sum("image/png" in out.get("data", ()) for out in c.outputs) for c in notebook.cells]
    assert images == [0, 1, 1, 1]
