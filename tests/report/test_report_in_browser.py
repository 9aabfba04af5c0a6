"""Drag, type and click, and compare what the page shows with the library."""

import json
import re
import shlex
from functools import partial

import numpy as np
import pandas as pd
import pytest

import thresholds as th
from tests.plotting.kinds_of_scores import LABELS, LOGITS, SWEEPS, WEIGHTS, coarse_sweep
from tests.report.samples import rows, three_groups
from thresholds.core.text import count, decimal, percent
from thresholds.decide.goal import Goal
from thresholds.report.model import Model, ScoredRows
from thresholds.report.page import render
from thresholds.report.wording import rows_text

pytestmark = pytest.mark.browser

READ = """() => Object.fromEntries([
    ["threshold", document.querySelector("#threshold").value],
    ...[...document.querySelectorAll("[data-show]")].map((e) => [e.dataset.show, e.textContent]),
])"""


@pytest.fixture(scope="module")
def s(spam):
    return th.sweep(spam["label"], spam["boosting"])


@pytest.fixture(scope="module")
def html(s):
    return s.explore(min_precision=0.9).html


def number(text, sweep):
    if text == "none":
        return -np.inf if sweep.lower_is_positive else np.inf
    text = text.replace("∞", "inf")
    return int(text) if text.lstrip("-").isdigit() else float(text)


def assert_agrees(page, sweep):
    """The page's numbers are the library's, at the threshold that the page shows."""
    shown = page.evaluate(READ)
    point = sweep.at(number(shown["threshold"], sweep))
    expected = {
        cell: rows_text(getattr(point, cell), sweep) for cell in ("tp", "fp", "fn", "tn", "flagged")
    }
    expected["f1"] = decimal(point.f1, 3)
    for rate in ("precision", "recall", "fpr"):
        if np.isnan(value := getattr(point, rate)):
            assert shown[rate].startswith("no ") and not shown[f"{rate}-interval"]
            continue
        limit = re.search(r"([\d.]+)%", shown[f"{rate}-required"])
        level = 0.9 if "one-sided" in shown["intervals"] else 0.95
        written = partial(percent, against=limit and float(limit[1]) / 100)
        expected[rate] = written(value)
        expected[f"{rate}-interval"] = " to ".join(map(written, point.interval(rate, level)))
    assert {key: shown[key] for key in expected} == expected
    assert shown["rule"][2:] in ("", shown["threshold"])
    return point


def type_threshold(page, text):
    page.fill("#threshold", str(text))
    page.press("#threshold", "Enter")


def centre(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def distance_to_line(page, marker, line):
    return page.evaluate(
        """([marker, line]) => {
            const [dot, path] = [marker, line].map((each) => document.querySelector(each));
            const length = path.getTotalLength();
            return Math.min(...Array.from({length: 600}, (_, step) => {
                const {x, y} = path.getPointAtLength(length * step / 599);
                return Math.hypot(x - dot.cx.baseVal.value, y - dot.cy.baseVal.value);
            }));
        }""",
        [marker, line],
    )


def test_dragging_moves_the_numbers_and_every_marker(visit, html, s):
    page = visit(html)
    start = assert_agrees(page, s)
    x, y = centre(page, "#slider")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 200, y, steps=3)
    page.mouse.up()
    point = assert_agrees(page, s)
    trade = f"{start.fp - point.fp} fewer false alarms, {point.fn - start.fn:,} more misses."
    assert page.inner_text("#trade") == f"Against the picked threshold: {trade}"
    for chart in ("#pr", "#roc"):
        assert distance_to_line(page, f"{chart} .marker", f"{chart} .drawn-curve path") < 1
    assert distance_to_line(page, ".marker.precision", ".line.precision") < 1
    shade, cut = (page.get_attribute(*each) for each in [(".shade", "x"), ("#scores .cut", "x1")])
    assert shade == cut


def test_no_pass_is_shown_that_dropped_rows_could_overturn(visit, spam):
    reviewed = np.where(spam["boosting"] >= 0.5, spam["label"], np.nan)
    s = th.sweep(reviewed, spam["boosting"], nan_policy="omit")
    page = visit(s.explore(threshold=0.6, min_precision=0.9).html)
    assert_agrees(page, s)
    assert page.get_attribute("body", "data-status") == "pass"
    page = visit(s.explore(threshold=0.6, min_recall=0.5).html)
    for threshold in (0.6, 0.9):
        type_threshold(page, threshold)
        assert page.get_attribute("body", "data-status") == "inconclusive"


def test_rows_without_a_score_count_in_the_page(visit, spam):
    scores = np.where(np.arange(len(spam["label"])) % 5, spam["boosting"], np.nan)
    s = th.sweep(spam["label"], scores, nan_policy="unflagged")
    page = visit(s.explore(min_precision=0.9).html)
    page.press("#slider", "Home")
    assert assert_agrees(page, s).recall == pytest.approx(0.8, abs=0.01)


def test_the_command_holds_every_kind_of_limit(visit, s):
    limits = {"min_npv": 0.9, "max_flagged_rate": 0.4, "min_specificity": 0.9}
    page = visit(s.explore(**limits).html)
    for threshold, status in [(0.6, "pass"), (0.1, "fail"), (0.99, "fail")]:
        type_threshold(page, threshold)
        verdict = eval(page.inner_text("#command"), {"s": s})
        assert {each.requirement: each.limit for each in verdict.evidence} == limits
        assert page.get_attribute("body", "data-status") == verdict.status == status


def test_keys_step_through_the_thresholds(visit, html, s):
    page = visit(html)
    row = np.flatnonzero(s.thresholds == s.pick(min_precision=0.9).threshold)[0]
    page.keyboard.press("ArrowRight")
    assert assert_agrees(page, s).flagged == s.flagged[row - 1]
    page.press("#slider", "ArrowLeft")
    page.press("#threshold", "ArrowDown")
    page.press("#threshold", "ArrowLeft")  # moves only the caret
    assert assert_agrees(page, s).flagged == s.flagged[row + 1]
    page.press("#slider", "End")
    assert assert_agrees(page, s).flagged == 0


def test_clicking_a_mark_or_a_tick_goes_to_its_threshold(visit, html, s):
    page = visit(html, viewport={"width": 1200, "height": 2200})
    marked = page.locator("#pr .drawn-mark-label").all_text_contents()[2].strip()
    page.mouse.click(*centre(page, "#pr .drawn-mark >> nth=2"))
    assert assert_agrees(page, s).recall == pytest.approx(s.at(float(marked)).recall, abs=0.005)
    for chart, tick in [("scores", "0.9"), ("tradeoff", "0.1")]:
        page.mouse.click(*centre(page, f"#{chart} text:text-is('{tick}')"))
        assert assert_agrees(page, s).threshold == pytest.approx(float(tick), abs=0.01)


def test_conditions_and_jumps_follow_the_library(visit, html, s):
    page = visit(html)
    for field, text in {"prevalence": "5%", "volume": "100,000", "alarm": "2", "miss": "7"}.items():
        page.fill(f"#{field}", text)
    page.fill("#floor", "80")
    rare = s.project(0.05, 100_000)
    picks = {"f1": {}, "floor": {"min_precision": 0.8}, "cheapest": {"cost_fp": 2, "cost_fn": 7}}
    for jump, keywords in picks.items():
        page.click(f"[data-jump={jump}]")
        point = assert_agrees(page, rare)
        assert point.threshold == rare.pick(**keywords).short_threshold
        assert (
            page.get_attribute("body", "data-status")
            == rare.check(point.threshold, min_precision=0.8).status
        )
    assert page.evaluate(READ)["cost"] == count(point.cost(fp=2, fn=7))
    assert distance_to_line(page, "#pr .marker", ".redrawn .line") < 1.5
    in_color = "#pr path[style*=color0]:visible, #pr use:visible, #pr text[style*=color0]:visible"
    assert page.locator(in_color).count() == 1
    assert page.locator("#pr text:visible", has_text="chance").all_text_contents() == [
        "chance 5.0%"
    ]
    assert eval(page.inner_text("#command"), {"s": s}).point.fp == point.fp
    page.click("#reset")
    assert_agrees(page, s)


def test_a_certificate_stays_with_its_threshold_and_conditions(visit, html, s):
    page = visit(html)
    page.click("[data-jump=certified]")
    certified = s.pick(min_precision=0.9, confidence_level=0.95)
    assert page.inner_text(".badge") == "Certified" and assert_agrees(page, s).tp == certified.tp
    assert page.evaluate(READ)["precision-interval"].startswith("90.")
    assert "confidence_level=0.95" in page.inner_text("#command")
    for field, text, opening in [("#prevalence", "45", ""), ("#floor", "85.5", "90")]:
        page.fill(field, text)
        assert page.inner_text(".badge") == "Not certified"
        assert "see the command" in page.inner_text("[data-jump=certified]")
        assert eval(page.inner_text("#command"), {"s": s}).recall > certified.recall
        page.fill(field, opening)
        assert page.inner_text(".badge") == "Certified"
    for threshold, badge in [(0.16, "Inconclusive"), (0.351, "Certified"), (0.05, "Fail")]:
        type_threshold(page, threshold)
        assert page.inner_text(".badge") == badge
        status = eval(page.inner_text("#command"), {"s": s}).status
        assert status == badge.lower().replace("certified", "pass")


def test_a_missing_certificate_gives_its_true_reason(visit, report):
    page, hint = visit(report("no requirement")), "[data-jump=certified] b"
    assert page.inner_text(hint) == "needs a minimum"
    page.fill("#floor", "70.5")
    assert page.inner_text(hint) == "see the command"
    page = visit(report("--score good --min-precision 70% --prevalence 0.1%"))
    assert page.inner_text(hint) == "none found"
    page.fill("#prevalence", "")
    assert page.inner_text(hint) == "see the command"


def test_entries_are_read_as_meant_and_echoed_as_entered(visit):
    page = visit(SWEEPS["logits"].explore(min_precision=0.9).html)
    for field, typed, echo in [
        ("volume", "100 000", "volume=100000)"),
        ("volume", "1e6", "volume=1000000)"),
        ("volume", "2,500", "volume=2500)"),
        ("prevalence", "1,5", "prevalence=0.015,"),
        ("prevalence", "0.25 %", "projected to 0.25% prevalence"),
        ("floor", "7", "min_precision=0.07)"),
        ("alarm", "149.99", "false alarm costs 149.99,"),
    ]:
        page.fill(f"#{field}", "")
        page.type(f"#{field}", typed)
        assert echo in page.inner_text("main")
    type_threshold(page, "0,5")
    assert page.inner_text("h1").endswith("≥ 0.5")


def test_a_refused_entry_keeps_and_names_the_value_before_it(visit):
    page = visit(SWEEPS["logits"].explore(min_precision=0.9).html)
    before = page.evaluate(READ)
    for field, typed, kept in [
        ("floor", "150", "90%"),
        ("prevalence", "100", "it unset"),
        ("volume", "100.000", "it unset"),
        ("miss", "5x", "it unset"),
    ]:
        page.locator(f"#{field}").select_text()
        page.keyboard.type(typed)
        assert page.get_attribute(f"#{field}", "aria-invalid") == "true"
        assert page.inner_text("#problem").endswith(f"The page keeps {kept}.")
    type_threshold(page, "0.5.1")
    assert "not a number" in page.inner_text("#message")
    assert page.evaluate(READ) == before | {"threshold": "0.5.1"}


def test_arrow_keys_work_from_a_typed_value_and_after_a_click_on_a_table(visit, report):
    page = visit(report("groups"), viewport={"width": 360, "height": 700})
    scores = np.unique(rows()["good"])
    page.fill("#threshold", "0.8")
    page.press("#threshold", "ArrowUp")
    assert page.evaluate(READ)["flagged"] == str((rows()["good"] > scores[scores >= 0.8][0]).sum())
    before = float(page.input_value("#threshold"))
    page.click("#groups tbody td >> nth=0")
    page.keyboard.press("ArrowRight")
    assert float(page.input_value("#threshold")) > before


def test_thresholds_and_counts_read_as_plain_words(visit):
    page = visit(th.sweep([1, 0, 1, 0], [3.0, 2.0, 1.0, 2.4e-5]).explore().html)
    seen = []
    page.press("#slider", "End")
    for _ in range(5):
        seen.append(page.inner_text("h1"))
        page.press("#slider", "ArrowLeft")
    shown = ["3", "2", "1", "0.000024"]
    assert seen == ["Flag nothing", *(f"Flag when score ≥ {each}" for each in shown)]
    type_threshold(page, 2)
    assert "false alarm" in page.inner_text("#matrix")
    assert "false alarms" not in page.inner_text("#matrix")


def test_the_address_keeps_the_state(visit, report):
    page = visit(report("models"))
    page.select_option("#model", "weak")
    page.fill("#prevalence", "12.5")
    page.fill("#floor", "")
    page.check("#rows")
    type_threshold(page, 1.25)
    fragment = page.evaluate("location.hash")
    sent = visit(report("models"), fragment)
    assert sent.inner_text("main") == page.inner_text("main") and sent.is_checked("#rows")
    assert sent.inner_text("h1") == "Flag when weak ≥ 1.25"
    assert "before the conditions changed" in sent.inner_text("#comparison")
    assert "a model that did not win" in sent.inner_text("#comparison")
    sent.click("#reset")
    sent.evaluate("location.hash = 'model=other&floor=150'")
    sent.wait_for_selector("#message:has-text('a model that this page lacks')")
    assert "keeps 70%" in sent.inner_text("#problem") and "good" in sent.inner_text("h1")


def test_the_histogram_can_count_items(visit, report):
    page = visit(report("projected"))
    heights = "['positives', 'negatives'].map((n) => find(`.bars.${n}`).getBBox().height)"
    positives, negatives = page.evaluate(heights)
    assert positives > negatives / 2
    page.check("#rows")
    positives, negatives = page.evaluate(heights)
    assert 20 < positives < negatives / 3 and "cut off" in page.text_content("#scores .height")
    page.fill("#prevalence", "60")
    positives, negatives = page.evaluate(heights)
    assert positives > negatives and page.text_content("#scores .height") == "Rows"


def test_a_perfect_model_lists_no_mistakes(visit):
    labels, scores = np.arange(40) >= 20, np.arange(40)
    listed = ScoredRows(scores, labels, scores)
    page = visit(render([Model("m", th.sweep(labels, scores).context, rows=listed)], Goal()))
    assert page.locator("#mistakes tr:visible").count() == 0
    assert "No false alarms." in page.inner_text("#mistakes")
    type_threshold(page, 18)
    assert page.locator("#mistakes tbody th:visible").all_inner_texts() == ["19", "18"]


@pytest.mark.parametrize("name", SWEEPS)
def test_every_kind_of_score(visit, name):
    sweep = SWEEPS[name]
    html = sweep.explore(min_recall=0.5, cost_fp=1, cost_fn=3).html
    page, still = visit(html), visit(html, java_script_enabled=False)
    assert page.evaluate(READ) == still.evaluate(READ)
    markers = "[...document.querySelectorAll('.marker')].map((e) => e.getBBox().x + e.getBBox().y)"
    assert page.evaluate(markers) == pytest.approx(still.evaluate(markers), abs=0.1)
    for place in ("0", "0.3", "0.6", "1"):
        page.fill("#slider", place)
        assert_agrees(page, sweep)
    scores = sweep.thresholds[[0, len(sweep) // 2, -1]].tolist()
    for typed in [*scores, scores[1] + 1, f"{scores[1]:.7g}", "-inf", "inf"]:
        type_threshold(page, typed)
        assert_agrees(page, sweep)
        if name != "weighted":  # whose evidence can differ between two scores
            assert number(page.evaluate(READ)["threshold"], sweep) == number(str(typed), sweep)


@pytest.mark.parametrize("is_coarse", [False, True])
def test_a_typed_threshold_is_exact_or_replaced(visit, is_coarse):
    rng = np.random.default_rng(3)
    labels = rng.random(60_000) < 0.1
    scores = 1 / (1 + np.exp(2 - rng.normal(size=len(labels)) - 2 * labels))
    exact = th.sweep(labels, scores)
    page = visit((coarse_sweep(labels, scores, 200) if is_coarse else exact).explore().html)
    replaced = 0
    for typed in rng.uniform(0.05, 0.9, 8).round(6).tolist():
        type_threshold(page, typed)
        moved = assert_agrees(page, exact).threshold != typed
        assert moved == (f"cannot judge {typed}" in page.text_content("#message"))
        replaced += moved
    assert replaced
    if not is_coarse:
        type_threshold(page, 0.62)
        assert assert_agrees(page, exact).threshold == 0.62


def test_groups_and_mistakes_follow_the_threshold(visit):
    groups = th.sweep_groups(LABELS, LOGITS, np.arange(400) % 3, sample_weight=WEIGHTS)
    model = Model(
        "m",
        groups.overall.context,
        groups=groups.context,
        rows=ScoredRows(np.arange(400), LABELS, LOGITS),
    )
    page = visit(render([model], Goal.parse(min_precision=0.6)))
    assert page.inner_text(".badge") == "Pass"
    page.fill("#prevalence", "20")
    type_threshold(page, 2)
    for row in page.locator("#groups tbody tr").all_inner_texts():
        name, status, _, recall, tp, fn, fp, *_ = row.split("\t")
        point = groups.project(0.2)[int(name)].at(2)
        assert [tp, fn, fp] == [
            rows_text(each, groups.overall) for each in (point.tp, point.fn, point.fp)
        ]
        assert (recall, status == "pass") == (percent(point.recall), point.precision >= 0.6)
    alarms = page.locator(".side:not([data-positive]) [data-first]:visible").count()
    assert 0 < alarms == (LOGITS[~LABELS] >= 2).sum() < 10


def test_groups_that_the_page_cannot_judge_get_no_pass(visit, report):
    groups, goal = three_groups(), Goal.parse(min_precision=0.3, confidence_level=0.95)
    page = visit(render([Model("m", groups.overall.context, 1, groups.context)], goal))
    assert page.locator("#groups td.word").all_inner_texts() == ["pass"] * 3
    page.fill("#floor", "31")
    assert page.inner_text(".badge") == "Not checked"
    assert page.locator("#groups td.word").all_inner_texts() == ["not checked"] * 3
    many = th.sweep_groups([1, 0] * 1100, [1, 0] * 1100, np.arange(2200) // 2)
    page = visit(
        render([Model("m", many.overall.context, 1, many.context)], Goal.parse(min_precision=0.9))
    )
    assert page.inner_text(".badge") == "Pass"
    page.fill("#floor", "80")
    assert page.inner_text(".badge") == "Not checked"
    type_threshold(page, 0)
    assert "in at least 1,000 of 1,100 groups" in page.inner_text("#verdict")


def test_the_certified_jump_suits_every_group_at_any_usual_floor(visit, report, command):
    flags = "--label label --score good --by region --min-precision"
    page = visit(report(f"{flags} 55%"))
    for floor in (55, 50, 62):
        page.fill("#floor", str(floor))
        page.click("[data-jump=certified]")
        _, out = command(f"thresholds pick rows.csv {flags} {floor}% --confidence 95% --json")
        assert float(page.input_value("#threshold")) == json.loads(out)["point"]["short_threshold"]
        assert page.inner_text(".badge") == "Certified"
        assert page.locator("#groups td.word").all_inner_texts() == ["pass"] * 3


def test_names_stay_text_and_the_copied_command_runs(visit, command, folder):
    name = "</script><i>it's {named} $& --x"
    columns = {"y": LABELS, name: LOGITS, "<b>": -LOGITS, "g": [name, "b"] * 200, "id": name}
    pd.DataFrame(columns).to_csv(folder / "my scores.csv", index=False)
    flags = shlex.join(["my scores.csv", "--score", "<b>", "--score", name, "--label", "y"])
    command(f"thresholds report {flags} --by g --id id")
    html = (folder / "report.html").read_text("utf-8")
    page = visit(html, permissions=["clipboard-read", "clipboard-write"])
    assert page.locator("i").count() == 0 and page.title().endswith(name)
    for part in ("h1", "#groups", "#comparison", "#models", "#mistakes", "#pr .key"):
        assert name in page.inner_text(part)
    type_threshold(page, -0.25)
    page.fill("#prevalence", "7")
    page.fill("#floor", "50")
    page.click("#command + button")
    assert page.inner_text("#command + button") == "Copied"
    _, out = command(page.evaluate("navigator.clipboard.readText()") + " --json")
    assert percent(json.loads(out)["point"]["precision"]) == page.evaluate(READ)["precision"]


def test_the_page_works_inside_a_notebook_frame(visit):
    frame = visit(SWEEPS["grades"].explore(4)._repr_html_()).frame_locator("iframe")
    frame.locator("#slider").press("ArrowRight")
    assert frame.locator("h1").inner_text().endswith("5")
