"""Where the page opens, what it has certified, and the mistakes that it lists."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import thresholds as th
from tests.report.samples import LONG, data_of, rows, verdict_of, words_of
from thresholds.decide.goal import Goal
from thresholds.report.certified import USUAL_FLOORS
from thresholds.report.charts import ScoreCharts
from thresholds.report.mistakes import mistakes
from thresholds.report.model import Model, ScoredRows
from thresholds.report.page import MOST_MODELS, render
from thresholds.report.stops import Stops
from thresholds.report.wording import short_names


def scored(n, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.random(n) < 0.4
    return labels, rng.normal(size=n) + 2.5 * labels, rng


@pytest.mark.parametrize("kind", ["large", "lower", "clusters", "groups", "costs", "recall"])
def test_the_certified_picks_are_those_of_pick_at_every_usual_floor(kind):
    labels, scores, rng = scored(20_000 if kind == "large" else 1500)
    others = {"costs": {"cost_fp": 3, "cost_fn": 1}, "recall": {"min_recall": 0.6}}.get(kind, {})
    if kind == "groups":
        s = th.sweep_groups(labels, scores, rng.integers(3, size=len(labels)))
        model = Model("m", s.overall.context, groups=s.context)
    else:
        cluster = rng.integers(500, size=len(labels)) if kind == "clusters" else None
        is_lower = kind == "lower"
        s = th.sweep(
            labels, -scores if is_lower else scores, lower_is_positive=is_lower, cluster=cluster
        )
        model = Model("m", s.context)
    view = data_of(render([model], Goal.parse(min_precision=0.8, **others)))["views"][0]
    found = {floor: stop for floor, stop, _ in view["certified"]}
    assert len(USUAL_FLOORS) == 52 and found[0.5] is not None and found[0.999] is None
    for floor in USUAL_FLOORS:
        keywords = {"min_precision": floor, "confidence_level": 0.95, **others}
        if found[floor] is None:
            with pytest.raises(th.InfeasibleError):
                s.pick(**keywords)
        else:
            picked = s.pick(**keywords)
            point = picked.point if kind == "groups" else picked
            assert float(view["stops"]["label"][found[floor]]) == point.short_threshold


def test_groups_open_at_the_pick_that_suits_them_all(command, report):
    flags = "--label label --score good --by visit --min-precision 70%"
    _, picked = command(f"thresholds pick rows.csv {flags} --json")
    status, out = command(f"thresholds report rows.csv {flags} --json")
    point = json.loads(picked)["point"]
    assert (status, json.loads(out)["point"]) == (0, point)
    assert f"≥ {point['short_threshold']} Pass" in words_of(report(flags))
    assert "4 groups by “visit”: “0”, “1”, “2” and others" in verdict_of(report(flags))


@pytest.fixture
def two_models(folder):
    """The model that is better over all the rows has group b the wrong way round."""
    labels, scores, rng = scored(2000)
    is_b = np.arange(len(labels)) < 100
    table = {
        "label": labels.astype(int),
        "sharp": np.where(is_b, -scores, 2 * scores + 3 * labels),
        "even": scores + rng.normal(size=len(labels)) / 2,
        "g": np.where(is_b, "b", "a"),
    }
    pd.DataFrame(table).to_csv(folder / "two.csv", index=False)
    return "two.csv --label label --by g --min-precision 90%"


def test_a_floor_that_a_group_cannot_reach_gives_the_reason_of_pick(command, folder, two_models):
    _, picked = command(f"thresholds pick {two_models} --score sharp --json")
    status, out = command(f"thresholds report {two_models} --score sharp")
    reason = json.loads(picked)["reason"]
    assert status == 1 and reason in " ".join(out.split())
    assert reason.replace(">=", "≥") in words_of((folder / "report.html").read_text("utf-8"))


def test_models_open_on_one_that_passes_every_group(command, folder, two_models):
    status, out = command(f"thresholds report {two_models} --score sharp --score even")
    words = words_of((folder / "report.html").read_text("utf-8"))
    said = "That is over all the rows. Models that can pass in every group: even."
    assert status == 0 and "sharp wins" in out and said in " ".join(out.split()) and said in words
    assert re.search(r"Flag when even ≥ \S+ Pass", words)
    impossible = f"{two_models} --min-recall 97% --score sharp --score even"
    status, out = command(f"thresholds report {impossible}")
    assert status == 1 and "in every group: none." in " ".join(out.split())


def test_the_nearest_to_qualifying_comes_first_with_its_reason(report):
    html = report("--score distance --score weak --score good --min-precision 99% --confidence 95%")
    assert [view["name"] for view in data_of(html)["views"]] == ["good", "weak", "distance"]
    assert "This page shows the nearest to qualifying." in words_of(html)
    assert len(re.findall(r"falls short<small>\w", html)) == 3


def test_the_demo_opens_on_its_certified_pick(command, folder):
    command("thresholds demo -o demo")
    threshold = th.load_policy(folder / "demo/policy.json").threshold
    html = (folder / "demo/report.html").read_text("utf-8")
    assert f"≥ {threshold:.3} Certified" in words_of(html)


def test_the_certified_picks_crowd_out_no_model():
    labels, scores, rng = scored(3000)
    sweeps = (th.sweep(labels, scores + rng.normal(size=3000) / 2) for _ in range(MOST_MODELS))
    models = [Model(f"{LONG}{n}", s.context) for n, s in enumerate(sweeps)]
    html = render(models, Goal.parse(min_precision=0.8))
    views = data_of(html)["views"]
    assert len(views) == MOST_MODELS and len(html.encode()) < 1_000_000
    assert len(views[0]["certified"]) == 52 and views[-1]["certified"][0][0] == 0.8


def test_every_group_is_held_at_fewer_stops():
    labels, scores, rng = scored(60_000)
    groups = th.sweep_groups(labels, scores, rng.integers(70, size=len(labels)))
    model = Model("m", groups.overall.context, groups=groups.context)
    html = render([model], Goal.parse(min_precision=0.8))
    view = data_of(html)["views"][0]
    assert len(view["certified"]) == len(USUAL_FLOORS)
    assert len(view["groups"]) == 70 and len(view["stops"]["label"]) > 200
    assert len(html.encode()) < 1_000_000


def test_the_pick_for_every_group_is_a_stop_wherever_the_page_opens():
    labels, scores, rng = scored(40_000)
    groups = th.sweep_groups(labels, scores, rng.integers(5, size=len(labels)))
    model = Model("m", groups.overall.context, 0, groups.context)
    counts = data_of(render([model], Goal.parse(min_precision=0.83)))["views"][0]["stops"]["counts"]
    picked = groups.pick(min_precision=0.83).point
    assert (picked.tp, picked.fp) in zip(counts["tp"], counts["fp"], strict=True)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("amounts", ["none", "random", "with the score"])
def test_the_listed_mistakes_are_the_worst_at_every_stop(lower, amounts):
    labels, scores, rng = scored(300)
    values = {"none": None, "random": rng.random(300), "with the score": np.exp(scores)}[amounts]
    sign = -1 if lower else 1
    s = th.sweep(labels, sign * scores, lower_is_positive=lower)
    stops = Stops.of(s.context, ScoreCharts.of(s.context, s.pick()).axis, 100, {})
    listed, start = ScoredRows(np.arange(300), labels, sign * scores, values), len(stops.cuts) // 2
    for positive in (False, True):
        lines, n_held = mistakes(listed, stops, start, 60, positive), 0
        badness = values if values is not None else -scores if positive else scores
        for stop, threshold in enumerate(stops.labels):
            shown = [each.cells[0] for each in lines if each.first <= stop <= each.last]
            if shown and shown[0].startswith("The page holds"):
                assert amounts == "with the score" and stop != start and len(shown) == 1
                continue
            is_wrong = (labels == positive) & ((scores >= sign * threshold) != positive)
            worst = sorted(np.flatnonzero(is_wrong), key=lambda row: -badness[row])[:10]
            assert shown == list(map(str, worst))
            n_held += 1
        assert n_held > 10


def test_unscored_positives_are_listed_as_missed(report):
    html = report("--score gappy --keep-unscored --id id --threshold -1")
    table, listed = rows(), words_of(html[html.index('<section id="mistakes"') :])
    unscored = table[table["gappy"].isna()]
    assert f"for want of a score: {len(unscored)}." in listed
    shown = re.findall(r'data-last="\d+"><th scope="row">([^<]+)</th><td>no score', html)
    assert shown == unscored["id"][:10].tolist()


def test_mistakes_have_their_amounts_and_rounded_scores(report):
    html = report("--score good --value amount --rank-by-value --id id --threshold 20")
    table = rows().eval("rank = good * amount").query("label == 1 and rank < 20")
    costliest = table.loc[table["amount"].idxmax()]
    shown = re.findall(r'\d"><th scope="row">([^<]+)</th><td>(.*?)</td><td>(.*?)</td>', html)
    name, amount, score = shown[10]
    assert name == costliest["id"] and float(amount) == pytest.approx(costliest["amount"], rel=0.01)
    assert score == f"{costliest['rank']:.6g}"


def test_a_listed_score_has_six_digits_unless_it_would_read_as_one():
    scores = np.array([2240.5723204799997, 1.61528123, 1, 0.9999999123, 0.99367686, 0])
    s = th.sweep([0] * 5 + [1], scores)
    listed = ScoredRows(np.arange(6), scores == 0, scores)
    html = render([Model("m", s.context, 0, rows=listed)], Goal())
    shown = re.findall(r'\d"><th scope="row">\d</th><td>(.*?)</td>', html)
    assert shown == ["2240.57", "1.61528", "1", "0.999999912", "0.993677"]


def test_a_cost_by_value_is_put_in_words(report):
    costs = "A false alarm costs 9, and a miss costs the row's value."
    assert costs in words_of(report("ranked by value"))


@pytest.mark.parametrize(
    ("negative", "positive", "expected"),
    [
        ("ham", "spam", "Truly “spam” .* Truly “ham”"),
        ("no", "yes", "Truly positive .* Truly negative"),
        ("2", "7", "Truly positive .* Truly negative"),
        ("{a}", "<i>{b}", "Truly “<i>{b}” .* Truly “{a}”"),
    ],
)
def test_rows_are_called_by_their_labels(negative, positive, expected):
    s = th.sweep([positive, negative] * 2, [4, 3, 2, 1], pos_label=positive)
    words = words_of(s.explore(min_recall=0.5).html)
    called = re.search(r"Truly (\S+)", words)[1]
    assert re.search(expected, words) and f"At least 50 in 100 {called} rows are caught" in words


def test_the_first_screen_explains_its_terms(report):
    words = words_of(report("confident")).partition("How good that is")[0]
    for expected in (
        "of flags are right (precision)",
        "of positive rows are caught (recall)",
        "each row whose score is at or above the threshold",
        "A positive is a row where “label” is “1”.",
        "Best F1 balances precision and recall",
        "certified best choice to trust on new data",
    ):
        assert expected in words


def test_a_selective_rule_accepts(report):
    words = words_of(report("selective"))
    assert "Accept when sureness ≥" in words and "A flag here means that the prediction" in words


def test_groups_that_fail_for_different_reasons_are_not_said_to_fail_for_both():
    groups = th.sweep_groups([1, 0, 1, 1], [1, 1, 1, 0], list("aabb"))
    model = Model("m", groups.overall.context, 1, groups.context)
    verdict = verdict_of(render([model], Goal.parse(min_precision=0.9, min_recall=0.9)))
    assert "flags are right or fewer than 90 in 100 positive rows are caught in 2 of 2" in verdict


def test_the_script_stays_small(report):
    html = report("plain")
    assert len(html[html.rindex("<script>") :].encode()) <= 39_874


def test_projected_counts_are_whole_numbers_alike():
    labels, scores, _ = scored(2000)
    rare = th.sweep(labels, scores).project(0.01, 100_000)
    point = rare.at(1.1)
    assert point.fn < 100 and point.fn != round(point.fn)
    assert f"{point.tp:.0f} caught {point.fn:.0f} missed" in words_of(rare.explore(1.1).html)


def test_a_floor_that_needs_no_model_says_so(report):
    assert "Flagging every row would pass too" in verdict_of(
        report("--score good --min-precision 20%")
    )
    assert "every row" not in verdict_of(report("plain"))


def test_long_names_differ_when_cut():
    names = [f"{LONG}1", f"{LONG}2", f"{LONG[:30]}b{LONG}", f"{LONG[:30]}c{LONG}", "US"]
    cut = short_names(names)
    assert len(set(cut)) == 5 and max(map(len, cut)) <= 27 and cut[-1] == "US"
