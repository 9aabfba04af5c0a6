"""Clinical terms, the formats that publishers ask for, and figures of several models."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from PIL import Image
from sklearn.metrics import roc_auc_score

import thresholds as th
from tests.plotting.drawn import legend, lines, new_axes, rendered, texts
from thresholds.plotting.saving import KINDS, save_plot
from thresholds.plotting.style import make_opaque

RNG = np.random.default_rng(5)
ILL = RNG.random(600) < 0.4
RISKS = {
    name: 1 / (1 + np.exp(gap / 2 - gap * ILL - RNG.normal(size=600)))
    for name, gap in {"strong": 3, "weak": 1}.items()
}
FOLDS = np.arange(600) % 5
S = th.sweep(ILL, RISKS["strong"])
NOT_CLINICAL = re.compile(r"(?<!average )precision|recall|flag|fpr|alarm|caught|missed", re.I)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def words(plot):
    rendered(plot.figure)
    return "\n".join(text.get_text() for text in plot.figure.findobj(Text))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "groups"])
def test_every_plot_of_a_sweep_can_do_without_the_terms_of_machine_learning(kind):
    point = S.pick(min_precision=0.7, min_recall=0.5, max_fpr=0.2, cost_fp=1, cost_fn=2)
    plot = getattr(S.plot, kind)(point=point, terms="clinical")
    assert NOT_CLINICAL.findall(words(plot)) == [] and "prevalence" in words(plot)


@pytest.mark.parametrize("kind", ["overview", "pr", "roc", "tradeoff"])
def test_so_can_those_of_groups_and_of_models(kind):
    groups = th.sweep_groups(ILL, RISKS["strong"], FOLDS)
    models = th.compare(ILL, RISKS, min_precision=0.6, n_resamples=100)
    for subject, keywords in ((groups, {"point": groups.pick(min_precision=0.6)}), (models, {})):
        found = words(getattr(subject.plot, kind)(terms="clinical", **keywords))
        assert NOT_CLINICAL.findall(found) == [] and "ensitivity" in found


def test_a_clinical_roc_curve_gives_specificity_where_its_axis_has_the_complement():
    point = S.pick(max_fpr=0.1)
    ax = S.plot.roc(point=point, terms="clinical")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("1 \N{MINUS SIGN} specificity", "Sensitivity")
    specificity = np.mean(RISKS["strong"][~ILL] < point.threshold)
    assert texts(ax, "point-label")[0].endswith(f"\nspecificity {specificity:.1%}")
    assert texts(ax, "limit-label") == ["specificity ≥ 90%"]
    assert lines(ax, "limit")[0].get_xdata()[0] == pytest.approx(0.1)


def test_the_users_names_are_not_reworded():
    named = {"recall": RISKS["strong"], "precision": RISKS["weak"]}
    figure = th.compare(ILL, named, min_precision=0.6, n_resamples=100).plot(terms="clinical")
    assert re.search("recall wins on sensitivity at PPV ≥ 60%.* for precision", words(figure))
    deployed = th.compare(ILL, named, policy=S.pick(min_precision=0.6), baseline="recall")
    found = words(deployed.plot(terms="clinical"))
    assert re.search("(recall wins|precision does worse).*: (sensitivity|PPV) ", found)
    ax = th.sweep(ILL, pd.Series(RISKS["weak"], name="recall")).plot.tradeoff(terms="clinical")
    assert ax.get_xlabel().startswith("Positive if recall ≥")


def test_one_axes_has_one_set_of_terms():
    ax = S.plot.tradeoff(label="a", terms="clinical")
    assert legend(S.plot.tradeoff(label="b", ax=ax))[2:] == ["b: PPV", "b: sensitivity"]
    with pytest.raises(th.InputError, match="first plot on it"):
        S.plot.roc(ax=S.plot.roc(), terms="clinical")
    with pytest.raises(th.InputError, match="clinical"):
        S.plot.roc(terms="medical")


def test_confident_predictions_are_accepted_and_not_flagged(tmp_path):
    table = {"label": np.where(ILL, "a", "b"), "guess": "a", "sure": RISKS["strong"]}
    pd.DataFrame(table).to_csv(path := tmp_path / "top.csv", index=False)
    s = th.sweep_table(path, label="label", score="sure", predicted_class="guess", selective=True)
    found, accepted = words(s.plot(point=0.5)), RISKS["strong"] >= 0.5
    rates = f"precision {ILL[accepted].mean():.1%}, coverage {accepted.mean():.1%}"
    assert f"Accept when sure ≥ 0.5: {rates}" in found and "flag" not in found.lower()


def test_the_overview_of_normal_rows_alone_gives_the_one_rate_that_it_has():
    with pytest.warns(th.DataWarning):
        s = th.sweep(np.zeros(100), np.arange(100))
    found = words(s.plot(point=s.pick(max_fpr=0.05)))
    assert "≥ 95: false positive rate 5.0%" in found and "loosest threshold" in found


# PGF needs LaTeX.
@pytest.mark.parametrize(
    "suffix", sorted(set(FigureCanvasBase.get_supported_filetypes()) - {"pgf"})
)
def test_any_format_of_matplotlibs_is_written(tmp_path, caplog, suffix):
    save_plot(S, "roc", path := tmp_path / f"roc.{suffix}", point=0.5)
    written = path.read_bytes()
    assert len(written) > 2000 and "transparency" not in caplog.text
    if suffix == "pdf":
        assert b"/FontFile2" in written and b"/Type3" not in written
    elif suffix in ("ps", "eps"):
        # Matplotlib 3.9 follows each such font with a Type 3 fallback for old printers.
        fonts = re.sub(rb"no TrueType rasterizer.*\n/FontType 3 def", b"", written)
        assert set(re.findall(rb"/FontType (\d+)", fonts)) == {b"42"}
    elif suffix in ("jpg", "tiff"):
        with Image.open(path) as image:
            assert image.size == (960, 720)


def test_a_format_that_needs_a_missing_program_is_refused_in_words(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(th.InputError, match=r"cannot write .*roc\.pgf here"):
        save_plot(S, "roc", tmp_path / "roc.pgf")
    assert list(tmp_path.iterdir()) == []


def test_without_transparency_a_band_keeps_its_pale_colour():
    ax = S.plot.roc(ax=new_axes(), bands=True, color="teal")
    make_opaque(ax.figure)
    pale = 0.8 + 0.2 * np.array(to_rgb("teal"))
    assert ax.collections[0].get_facecolor()[0] == pytest.approx([*pale, 1])


def test_the_command_names_the_fold_means_of_two_models(run):
    pd.DataFrame({"label": ILL, "fold": FOLDS, **RISKS}).to_csv("folds.csv", index=False)
    command = "plot folds.csv --score strong --score weak --by fold --mean --kind roc -o m.svg"
    run(f"{command} --terms clinical")
    picture = Path("m.svg").read_text("utf-8")
    for name, risks in RISKS.items():
        areas = [roc_auc_score(ILL[fold == FOLDS], risks[fold == FOLDS]) for fold in range(5)]
        assert f"{name} (AUC {np.mean(areas):.3f} ± {np.std(areas, ddof=1):.3f})" in picture


def test_the_means_of_models_account_for_each_model(run):
    gappy = np.where(np.arange(600) < 40, np.nan, RISKS["strong"])
    table = {"label": ILL, "fold": FOLDS, "gappy": gappy, "low": -RISKS["weak"]}
    pd.DataFrame(table).to_csv("folds.csv", index=False)
    command = "plot folds.csv --score gappy --score low --by fold --mean --kind roc -o m.svg"
    result = run(f"{command} --keep-unscored")
    assert "40 rows that gappy did not score" in result.out
    assert "--lower-is-positive-for" in result.err
    result = run(f"{command} --drop-missing --lower-is-positive-for low")
    assert "gappy has no score for" in result.out and "no label" not in result.out
    ill, risks, folds = ILL[40:], RISKS["weak"][40:], FOLDS[40:]
    areas = [roc_auc_score(ill[folds == fold], risks[folds == fold]) for fold in range(5)]
    assert f"low (ROC AUC {np.mean(areas):.3f} ±" in Path("m.svg").read_text("utf-8")


@pytest.mark.parametrize("kind", ["pr", "roc", "det", "gain", "net_benefit", "calibration"])
def test_a_plot_without_a_score_axis_names_the_score_column(kind):
    draw = getattr(
        th.sweep("ill", "$strong$", data={"ill": ILL, "$strong$": RISKS["strong"]}).plot, kind
    )
    assert legend(draw())[0].startswith(r"\$strong\$")
    assert legend(draw(label="mine"))[0].startswith("mine")


def test_a_curve_can_still_do_without_a_legend():
    named = th.sweep(ILL, pd.Series(RISKS["weak"], name="weak"))
    assert named.plot.roc(legend="label", marks=False).get_legend() is None
    assert texts(named.plot.confusion(), "subtitle")[0].startswith("weak: 600 rows")


def test_an_overview_claims_a_pick_only_on_the_data_that_gave_it():
    point = S.pick(min_precision=0.9)
    assert "with precision ≥ 90% on this data" in words(S.plot(point=point))
    for other in (th.sweep(ILL, RISKS["weak"]), S.project(prevalence=0.01)):
        found = words(other.plot(point=point))
        assert "Picked" not in found and "precision ≥ 90%" in found


def test_an_overview_takes_a_title_of_two_lines():
    assert S.plot(title="One\nTwo").texts[0].get_text() == "One\nTwo"


def test_only_a_mean_of_groups_takes_a_label():
    with pytest.raises(th.InputError, match="Add mean=True"):
        th.sweep_groups(ILL, RISKS["weak"], FOLDS).plot.roc(label="weak")


def remarks_by_side(comparison):
    """The remarks of the overview that lie wholly left of zero, and wholly right of it."""
    ax = comparison.plot().axes[3]
    renderer = rendered(ax.figure)
    zero = ax.transData.transform((0, 0))[0]
    boxes = {
        text.get_text(): text.get_window_extent(renderer)
        for text in ax.texts
        if text.get_gid() == "remark" and text.get_text()
    }
    return [t for t, b in boxes.items() if b.x1 < zero], [
        t for t, b in boxes.items() if b.x0 > zero
    ]


def test_worse_is_written_on_the_worse_side_of_zero():
    assert remarks_by_side(th.compare(ILL, RISKS, maximize="roc_auc")) == (["worse"], [])
    by_cost = {"cost_fp": 1, "cost_fn": 1, "n_resamples": 100}
    assert remarks_by_side(th.compare(ILL, RISKS, **by_cost)) == ([], ["worse"])
    assert remarks_by_side(th.compare(ILL, RISKS, baseline="weak", **by_cost)) == (["better"], [])


def test_a_gain_that_misses_a_requirement_at_a_deployed_threshold_is_said_on_both_sides():
    policy = th.sweep(ILL[:300], RISKS["strong"][:300]).pick(min_precision=0.97)
    models = {"old": RISKS["strong"][300:], "loose": RISKS["strong"][300:] ** 0.1}
    c = th.compare(ILL[300:], models, policy=policy, baseline="old")
    assert c.regressed["loose"] and c.difference("loose", "old").estimate > 0
    assert remarks_by_side(c) == (["misses precision ≥ 97%"], ["better in recall"])
