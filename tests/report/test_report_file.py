"""The written page, read without a browser."""

import json
import re
import shlex
from html import unescape

import matplotlib
import numpy as np
import pandas as pd
import pytest

import thresholds as th
from tests.plotting.kinds_of_scores import LABELS, LOGITS, SWEEPS
from tests.report.samples import LONG, data_of, rows, three_groups, verdict_of, words_of
from thresholds.decide.goal import Goal
from thresholds.report.model import Model, ScoredRows
from thresholds.report.page import Embedded, render


def test_the_answer_and_the_curves_need_no_script(spam, tmp_path):
    before = dict(dict.items(matplotlib.rcParams))
    th.sweep(spam["label"], spam["boosting"]).report(tmp_path / "r.html", min_precision=0.9)
    html = (tmp_path / "r.html").read_text("utf-8")
    assert "Truly positive 1,755 caught 58 missed Truly negative 195 false alarms" in words_of(html)
    assert "Pass At least 90 in 100 flags are right, on this data." in words_of(html)
    assert html.count("<svg") == 4 and html.count('class="drawn-curve"') == 2
    assert "Recall</text>" in html
    assert not re.search(r"https?:|\bsrc=", html)
    ids = re.findall(r'\sid="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:url\(|href=")#([\w-]+)', html)) <= set(ids)
    assert dict(dict.items(matplotlib.rcParams)) == before


def test_an_infeasible_goal_opens_at_the_closest_point():
    words = words_of(th.sweep([0, 1, 0], [0.9, 0.8, 0.1]).explore(min_precision=0.8).html)
    assert "No threshold reaches precision ≥ 80%." in words
    assert "Flag when score ≥ 0.8 Fail Fewer than 80 in 100 flags are right" in words


def test_a_large_page_is_small_and_exact_at_every_stop():
    rng = np.random.default_rng(2)
    labels = rng.random(40_000) < 0.3
    scores = (rng.normal(size=len(labels)) + labels).astype(np.float32)
    weights, names = rng.uniform(1, 2, len(labels)), rng.integers(1_500, size=len(labels))
    names[::2] %= 60  # some large groups among many small ones
    options = {"sample_weight": weights, "weight_kind": "sampling"}
    groups = th.sweep_groups(labels, scores, names, **options)
    html = render(
        [Model("a", groups.overall.context, groups=groups.context)], Goal.parse(min_precision=0.6)
    )
    assert len(html.encode()) < 1_000_000
    data = data_of(html)["views"][0]
    stops = data["stops"]
    assert len(stops["label"]) > 300 and len(data["groups"]) >= 200
    for label, tp in zip(stops["label"], stops["counts"]["tp"], strict=True):
        assert tp == pytest.approx(weights[labels & (scores >= float(label))].sum())
    assert "worst of 1,500 groups" in words_of(html)


@pytest.mark.parametrize("lower", [False, True])
def test_mistakes_are_the_most_confident_of_each_class(lower):
    scores = -LOGITS if lower else LOGITS
    ids = np.array([f"row-{number}" for number in range(400)])
    sweep = th.sweep(LABELS, scores, lower_is_positive=lower)
    html = render([Model("m", sweep.context, rows=ScoredRows(ids, LABELS, scores))], Goal())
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
        ({"min_precision": 90}, "write 0.9"),
        ({"threshold": float("nan")}, "must be a number"),
    ],
)
def test_bad_keywords_write_nothing(tmp_path, keywords, message):
    with pytest.raises(th.InputError, match=message):
        SWEEPS["grades"].report(tmp_path / "r.html", **keywords)
    assert not list(tmp_path.iterdir())


def test_a_misspelt_keyword_writes_nothing(tmp_path):
    with pytest.raises(TypeError, match="min_precison"):
        SWEEPS["grades"].report(tmp_path / "r.html", min_precison=0.9)
    assert not list(tmp_path.iterdir())


def test_warnings_follow_the_verdict_as_text():
    html = render([Model("m", SWEEPS["grades"].context, warnings=["Same <b>data</b>."])], Goal())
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
    html = render([Model("m", groups.overall.context, 1, groups.context)], Goal.parse(**keywords))
    assert groups.check(1, **keywords).status == status
    assert groups.overall.check(1, **keywords).passed == (status != "fail")
    assert f'<body data-status="{status}"' in html.replace('"certified"', '"pass"')
    assert results_of(html) == [status] * 3


def test_a_certificate_is_not_shown_as_one_for_each_group():
    groups = three_groups()
    goal = Goal.parse(min_precision=0.8, confidence_level=0.95)
    words = words_of(render([Model("m", groups.overall.context, groups=groups.context)], goal))
    assert "It is not clear that at least 80 in 100 flags are right in 3 of 3 groups" in words
    assert "Nothing qualifies." in words


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("projected", ["when projected to 3% prevalence", "Projected to 100,000 rows"]),
        ("sampled", ["sampling weights from “w”", "bounds are approximate"]),
        ("clusters", ["flagged rows from", "independent ones", "allow for the 90 customers"]),
        ("few clusters", ["Inconclusive", "allow for the 3 ", "one more that is wholly wrong"]),
        ("--score good --weight w --cluster customer", ["The data holds 90 customers."]),
        ("empty stratum", ["The stratum of scores from 2.2 to 2.8 has no rows"]),
        ("repeated ids", ["The ids in 'customer' repeat"]),
        ("--score sureness", ["looks like confidence", "--predicted-class guess"]),
        ("unscored", ["without a score as never flagged"]),
        ("dropped scores", ["rows with a missing value", "not missing at random"]),
        ("emptied group", ["Inconclusive", "No rows are left in 1 group"]),
        ("reversed", ["worse than chance"]),
    ],
)
def test_conditions_and_warnings_stand_in_the_verdict(report, kind, expected):
    assert [each for each in expected if each not in verdict_of(report(kind))] == []


def test_the_page_has_every_warning_that_the_terminal_had(command, folder, capsys):
    lines = ["A <b>title</b>", "", "label,score", "0,0.9", "1,0.2", "0,0.6", "1,0.4"]
    (folder / "titled.csv").write_text("\n".join(lines))
    command("thresholds report titled.csv")
    warnings = capsys.readouterr().err.splitlines()
    verdict = verdict_of((folder / "report.html").read_text("utf-8"))
    assert len(warnings) == 2 and [verdict.count(each) for each in warnings] == [1, 1]


def results_of(html):
    return re.findall(r'<td class="word">(\w+)', html)


def test_no_group_passes_on_rates_that_its_dropped_rows_could_overturn(report):
    flags = "--score gappy --drop-missing --by region --threshold 0.528 --min-recall"
    assert "because the dropped rows" in verdict_of(report(f"{flags} 70%"))
    assert results_of(report(f"{flags} 70%")) == ["inconclusive"] * 3


def test_a_group_of_too_few_clusters_shows_no_pass_and_says_why(report):
    flags = "--score good --min-precision 40% --confidence 95% --threshold 0.7"
    html = report(f"{flags} --cluster visit --by region")
    assert verdict_of(html).startswith("Inconclusive") and "pass" not in results_of(html)
    assert re.search("allow for the 4 .* one more that is wholly wrong", verdict_of(html))


def test_limits_that_differ_by_group_are_refused_in_words(command, folder, capsys):
    limits = " ".join(f"--min-recall {visit}={50 + visit}%" for visit in range(4))
    flags = f"rows.csv --label label --score good --by visit {limits}"
    assert command(f"thresholds pick {flags} --save own.json")[0] == 0
    for given in (flags, "rows.csv --policy own.json"):
        assert command(f"thresholds report {given} -o refused.html")[0] == 2
        assert "--min-recall differs by group" in capsys.readouterr().err
    assert not (folder / "refused.html").exists()


@pytest.mark.parametrize("flag", ["--maximize roc_auc", "--lower-is-positive-for distance"])
def test_terms_that_only_compare_takes_are_refused(command, capsys, flag):
    flags = f"rows.csv --label label --score good --score distance {flag}"
    assert command(f"thresholds report {flags}")[0] == 2
    assert flag.split()[0] in capsys.readouterr().err


def test_a_page_from_python_warns_of_a_reversed_score():
    assert "worse than chance" in verdict_of(th.sweep(LABELS, -LOGITS).explore().html)


@pytest.mark.parametrize(
    "flags",
    [
        "--score weak --score good --min-precision 70%",
        "--score distance --score good --min-precision 80% --min-recall 40%",
        "--score distance --score weak --min-precision 99% --min-recall 90%",
        "--score weak --score good --cost-fp 1 --cost-fn 5",
    ],
)
def test_several_models_open_on_the_best_and_exit_as_compare_does(command, folder, flags):
    status, out = command(f"thresholds compare rows.csv --label label {flags} --json")
    compared = json.loads(out)
    reported, out = command(f"thresholds report rows.csv --label label {flags} --json")
    html, winner = (folder / "report.html").read_text("utf-8"), compared["winner"]
    assert reported == status == (winner is None)
    assert compared["reason"].replace(">=", "≥") in words_of(html.partition("<h1>")[0])
    if winner is not None:
        assert f"Flag when {winner} ≥" in words_of(html)
        assert json.loads(out)["point"] == compared["models"][winner]["point"]


def test_the_last_of_many_models_is_drawn_if_it_wins_and_every_one_fits(command, folder):
    rng, table = np.random.default_rng(0), rows(n=3000)[["id", "label", "region", "good"]]
    weaker = {f"{LONG}{n}": table["good"] + rng.normal(size=len(table)) for n in range(11)}
    table.assign(**weaker).to_csv(folder / "many.csv", index=False)
    scores = shlex.join(word for name in [*weaker, "good"] for word in ("--score", name))
    command(f"thresholds report many.csv {scores} --id id --by region --cost-fp 1 --cost-fn 3")
    html = (folder / "report.html").read_text("utf-8")
    names = [view["name"] for view in data_of(html)["views"]]
    assert names[0] == "good" and sorted(names[1:]) == sorted(weaker)
    assert len(html.encode()) < 1_000_000
    cost = th.sweep(table["label"], table["good"]).cost(fp=1, fn=3).min()
    assert "Model Result Total cost" in words_of(re.sub("<t[hd]", r" \g<0>", html))
    assert f'good</th> <td class="word">wins<small></small></td><td>{cost:,.0f}<' in " ".join(
        html.split()
    )


def test_the_command_reads_each_model_from_its_own_file(command, folder):
    table = rows()
    table[["id", "weak"]].rename(columns={"weak": "score"}).to_csv(folder / "old.csv", index=False)
    new = table[["id", "label", "good"]].rename(columns={"good": "score"})
    new.to_csv(folder / "new.csv", index=False)
    reading = "--id id --label label --score score --pos-label 1 --encoding utf-8 --header"
    command(f"thresholds report old.csv new.csv {reading} --min-recall 60%")
    for view in data_of((folder / "report.html").read_text("utf-8"))["views"]:
        assert all(flag in view["command"] for flag in ("--pos-label 1", "--encoding", "--header"))
        stops, start = view["stops"], view["start"]
        _, out = command(
            f"{view['command']} --threshold {stops['label'][start]} --min-recall 60% --json"
        )
        assert json.loads(out)["point"]["fp"] == stops["counts"]["fp"][start]


def test_a_threshold_that_these_rows_chose_gets_no_pass_from_its_own_bounds(command, folder):
    """The best of many thresholds clears its own bounds here, and none can be certified."""
    labels = [1] * 20 + [0] + [1] * 26 + [0] * 60
    table = pd.DataFrame({"label": labels, "score": range(len(labels), 0, -1)})
    table.to_csv(folder / "lucky.csv", index=False)
    goal = "--min-precision 90% --confidence 95%"
    assert command(f"thresholds check lucky.csv --threshold 61 {goal}")[0] == 0
    command("thresholds pick lucky.csv --maximize f1 --save lucky.json")
    command(f"thresholds report lucky.csv {goal}")
    assert verdict_of((folder / "report.html").read_text("utf-8")).startswith("Not certified")
    command(f"thresholds report lucky.csv --policy lucky.json {goal}")
    html = (folder / "report.html").read_text("utf-8")
    assert verdict_of(html).startswith("Inconclusive")
    assert data_of(html)["views"][0]["opened"]["policy"] == "lucky.json"
    assert command(f"thresholds check lucky.csv --policy lucky.json {goal}")[0] == 3


def test_ties_among_the_mistakes_are_counted():
    labels, scores = np.arange(100) < 40, np.where(np.arange(100) < 65, 1.0, 0.0)
    listed = ScoredRows(np.arange(100), labels, scores)
    html = render([Model("m", th.sweep(labels, scores).context, rows=listed)], Goal())
    assert "25 rows tie at 1." in words_of(html)


def test_a_group_without_positives_says_so():
    groups = th.sweep_groups([1, 1, 0, 0], [4, 3, 2, 1], list("aabb"))
    html = render(
        [Model("m", groups.overall.context, 3, groups.context)], Goal.parse(min_precision=0.9)
    )
    assert re.search(r"b</bdi><small>no positives.*?fail</td><td>no flagged rows<", html)
