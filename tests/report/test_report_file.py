"""The written page, read without a browser."""

import json
import re
from html import unescape

import matplotlib
import numpy as np
import pytest

import thresholds as th
from tests.plotting.kinds_of_scores import LABELS, LOGITS, SWEEPS
from tests.report.samples import three_groups
from thresholds.decide.goal import Goal
from thresholds.report.page import Embedded, render


def data_of(html):
    return json.loads(re.search(r'id="data">(.*?)</script>', html).group(1))


def words_of(html):
    body = re.sub(r"<(script|style)\b.*?</\1>|<[^>]+>", "", html, flags=re.DOTALL)
    return " ".join(unescape(body).split())


def test_the_answer_and_the_curves_need_no_script(spam, tmp_path):
    before = dict(dict.items(matplotlib.rcParams))
    th.sweep(spam["label"], spam["boosting"]).report(tmp_path / "r.html", min_precision=0.9)
    html = (tmp_path / "r.html").read_text("utf-8")
    assert "Of 4,601 items: 1,755 caught, 58 missed, 195 false alarms." in words_of(html)
    assert "Pass Meets precision ≥ 90% on this data." in words_of(html)
    assert html.count("<svg") == 4 and html.count('class="drawn-curve"') == 2
    assert not re.search(r"https?:|\bsrc=", html)
    ids = re.findall(r'\sid="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:url\(|href=")#([\w-]+)', html)) <= set(ids)
    assert dict(dict.items(matplotlib.rcParams)) == before


def test_an_infeasible_goal_opens_at_the_closest_point():
    words = words_of(th.sweep([0, 1, 0], [0.9, 0.8, 0.1]).explore(min_precision=0.8).html)
    assert "No threshold reaches precision ≥ 80%." in words
    assert "Flag when score ≥ 0.8 Of 3 items: 1 caught, 0 missed, 1 false alarm. Fail" in words


def test_a_large_page_is_small_and_exact_at_every_stop():
    rng = np.random.default_rng(2)
    labels = rng.random(40_000) < 0.3
    scores = (rng.normal(size=len(labels)) + labels).astype(np.float32)
    weights, names = rng.uniform(1, 2, len(labels)), rng.integers(1_500, size=len(labels))
    names[::2] %= 60  # some large groups among many small ones
    options = {"sample_weight": weights, "weight_kind": "sampling"}
    groups = th.sweep_groups(labels, scores, names, **options)
    rivals = {f"m{n}": th.sweep(labels, scores + rng.normal(size=len(labels))) for n in range(8)}
    html = render(
        {"a": groups.overall, **rivals}, goal=Goal.parse(min_precision=0.6), groups=groups
    )
    assert len(html.encode()) < 1_000_000
    data = data_of(html)
    stops = data["stops"]
    assert len(stops["label"]) > 300 and len(data["groups"]) >= 50
    for label, tp in zip(stops["label"], stops["tp"], strict=True):
        assert tp == pytest.approx(weights[labels & (scores >= float(label))].sum())
    assert "worst of 1,500 groups" in words_of(html)


@pytest.mark.parametrize("lower", [False, True])
def test_mistakes_are_the_most_confident_of_each_class(lower):
    scores = -LOGITS if lower else LOGITS
    ids = np.array([f"row-{number}" for number in range(400)])
    models = {"m": th.sweep(LABELS, scores, lower_is_positive=lower)}
    html = render(models, goal=Goal(), mistakes=(ids, LABELS, scores))
    order = np.argsort(-LOGITS)
    expected = [*ids[order[~LABELS[order]][:10]], *ids[order[LABELS[order]][::-1][:10]]]
    assert re.findall(r"row-\d+", html) == expected


def test_a_notebook_gets_the_same_page_in_a_frame():
    shown = Embedded('<p title="a &amp; b">≥</p>')
    assert unescape(re.search(r'srcdoc="([^"]*)"', shown._repr_html_()).group(1)) == shown.html


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"threshold": 3, "maximize": "f1"}, "one is given"),
        ({"min_precison": 0.9}, "Did you mean 'min_precision'"),
        ({"min_precision": 90}, "write 0.9"),
        ({"threshold": float("nan")}, "must be a number"),
    ],
)
def test_bad_keywords_write_nothing(tmp_path, keywords, message):
    with pytest.raises(th.InputError, match=message):
        SWEEPS["grades"].report(tmp_path / "r.html", **keywords)
    assert not list(tmp_path.iterdir())


def test_warnings_follow_the_verdict_as_text():
    html = render({"m": SWEEPS["grades"]}, goal=Goal(), warnings=["Same <b>data</b>."])
    assert "Warning: Same <b>data</b>." in words_of(html.partition("</header>")[0])


def test_the_name_must_suit_a_page(tmp_path):
    with pytest.raises(th.InputError, match=r"Name it r\.html"):
        SWEEPS["grades"].report(tmp_path / "r.pdf")
    assert not list(tmp_path.iterdir())
    for name in ("r.HTM", "r"):
        SWEEPS["grades"].report(tmp_path / name)
        assert (tmp_path / name).exists()


@pytest.mark.parametrize(
    ("floor", "status"), [(0.3, "pass"), (0.8, "inconclusive"), (0.999, "fail")]
)
def test_groups_get_the_verdict_of_a_check_at_the_confidence_level(floor, status):
    groups = three_groups()
    keywords = {"min_precision": floor, "confidence_level": 0.95}
    html = render({"m": groups.overall}, goal=Goal.parse(**keywords), threshold=1, groups=groups)
    assert groups.check(1, **keywords).status == status
    assert groups.overall.check(1, **keywords).passed == (status != "fail")
    assert f'id="verdict" data-status="{status}"' in html
    assert re.findall(r'<td class="word">(\w+)', html) == [status] * 3


def test_a_certificate_is_not_shown_as_one_for_each_group():
    groups = three_groups()
    goal = Goal.parse(min_precision=0.8, confidence_level=0.95)
    words = words_of(render({"m": groups.overall}, goal=goal, groups=groups))
    assert "Only overall Holds precision ≥ 80% for the rows overall at 95% confidence." in words
    assert "0 pass, 3 inconclusive, 0 fail" in words
