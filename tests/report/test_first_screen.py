"""What a reader meets first, and what the controls there do."""

import json

import numpy as np
import pandas as pd
import pytest

import thresholds as th
from tests.report.samples import LONG, rows
from thresholds.decide.goal import Goal
from thresholds.decide.verdict import check
from thresholds.report.model import Model
from thresholds.report.page import render

pytestmark = pytest.mark.browser

LAPTOP = {"viewport": {"width": 1280, "height": 800}}
EVERY_STATUS = """() => {
    const before = { ...state };
    const found = everyStop.map((stop) => {
        Object.assign(state, { stop, threshold: stops.label[stop] });
        return [state.threshold, verdict().finding.status];
    });
    Object.assign(state, before);
    return found;
}"""


def is_in_view(page, selector):
    box = page.locator(selector).bounding_box()
    return box is not None and 0 <= box["y"] <= 800 - box["height"]


@pytest.mark.parametrize(
    "kind",
    ["plain", "confident", "out of reach", "groups", "costs", "value", "projected", "models"],
)
def test_the_first_screen_holds_the_whole_answer(visit, report, kind):
    page = visit(report(kind), unfold=False, **LAPTOP)
    parts = ["h1", ".badge", "#slider", "#matrix", "#tradeoff svg"]
    assert [each for each in parts if not is_in_view(page, each)] == []
    for field in page.locator(".field input").all():
        assert field.is_visible() == bool(field.input_value())
    assert page.is_visible("#confident") == page.is_checked("#confident")
    assert page.is_hidden("[data-jump=f1]") and page.locator(".badge").count() == 1


def test_no_move_turns_nothing_qualifies_into_a_pass(visit, spam):
    s = th.sweep(spam["label"], spam["logistic"])
    page = visit(s.explore(min_precision=0.96, confidence_level=0.95).html)
    for floor in ("96", "96.1", "97"):
        page.fill("#floor", floor)
        statuses = {status for _, status in page.evaluate(EVERY_STATUS)}
        assert "uncertified" in statuses or floor == "97"
        assert not statuses & {"pass", "certified"}
    page.fill("#floor", "96")
    page.press("#slider", "ArrowLeft")
    assert page.inner_text(".badge") == "Not certified"
    with pytest.raises(th.InfeasibleError):
        eval(page.inner_text("#command"), {"s": s})


@pytest.mark.parametrize("floor", [0.7, 0.62, 0.8])
def test_a_found_threshold_passes_exactly_where_the_search_allows(visit, report, floor):
    page, s = visit(report("confident")), th.sweep(rows()["label"], rows()["good"])
    page.fill("#floor", f"{100 * floor:g}")
    goal = Goal.parse(min_precision=floor, confidence_level=0.9)
    for threshold, status in page.evaluate(EVERY_STATUS)[::3]:
        expected = check(s.context, float(threshold), goal, on_own_rows=True).status
        assert {"certified": "pass", "uncertified": "inconclusive"}.get(status, status) == expected


def test_in_groups_a_found_threshold_passes_only_where_each_group_allows(visit, report):
    page, table = visit(report("confident groups")), rows()
    page.fill("#floor", "55")  # for which the page has no bounds of the groups
    goal = Goal.parse(min_precision=0.55, min_recall=0.3, confidence_level=1 - 0.05 / 3)
    parts = [th.sweep(part["label"], part["good"]).context for _, part in table.groupby("region")]
    found = page.evaluate(EVERY_STATUS)[::15]
    assert {status for _, status in found} == {"certified", "uncertified"}
    for threshold, status in found:
        verdicts = (check(part, float(threshold), goal, on_own_rows=True) for part in parts)
        assert (status == "certified") == all(verdicts)


def test_a_given_threshold_alone_passes_on_its_own_bounds(visit, report):
    page = visit(report("given"))
    page.fill("#floor", "55.5")
    assert page.inner_text(".badge") == "Pass"
    page.press("#slider", "ArrowRight")
    assert page.inner_text(".badge") == "Not certified"


@pytest.mark.parametrize("kind", ["given", "certified for F1", "no floor", "clusters"])
def test_the_offered_pick_is_that_of_the_certified_button(visit, report, command, kind):
    page = visit(report(kind))
    page.fill("#floor", "55")
    _, out = command(page.text_content("#pick") + " --json")
    point = json.loads(out)["point"]
    expected = "none found" if point is None else str(point["short_threshold"])
    assert page.inner_text("[data-jump=certified] b") == expected and page.is_hidden("#pick")
    page.fill("#floor", "99.1")
    assert "--min-precision 0.991" in page.inner_text("#search")


def test_the_certified_button_follows_the_floor_and_dragging_gets_no_further(visit, spam):
    s = th.sweep(spam["label"], spam["boosting"])
    page = visit(s.explore(min_precision=0.9, confidence_level=0.95).html, unfold=False)
    for floor in (95, 96):
        page.fill("#floor", str(floor))
        page.click("[data-jump=certified]")
        picked = s.pick(min_precision=floor / 100, confidence_level=0.95)
        green = [each for each, status in page.evaluate(EVERY_STATUS) if status == "certified"]
        assert page.inner_text(".badge") == "Certified"
        assert float(page.input_value("#threshold")) == picked.short_threshold
        assert s.at(float(green[-1])).tp == picked.tp


def test_groups_without_a_requirement_get_no_command_until_one_is_set(visit, report, command):
    page = visit(report("groups and no requirement"))
    assert page.is_hidden("#command")
    page.fill("#floor", "50")
    assert page.inner_text(".badge") == "Pass" and command(page.inner_text("#command"))[0] == 0


def test_most_caught_suits_every_group(visit, report, command):
    flags = "--label label --score good --by region --min-precision"
    page = visit(report(f"{flags} 70% --threshold 0.1"))
    for floor in (70, 62.5, 80):
        page.fill("#floor", str(floor))
        page.click("[data-jump=floor]")
        picked = json.loads(command(f"thresholds pick rows.csv {flags} {floor}% --json")[1])
        assert page.inner_text(".badge") == "Pass"
        assert page.inner_text(".totals [data-show=flagged]") == str(picked["point"]["flagged"])


def test_a_limit_that_has_no_field_stays_in_view(visit, report):
    page = visit(report("several limits"), "#threshold=0", unfold=False, **LAPTOP)
    assert "recall ≥ 50%" in page.inner_text("#limits") and is_in_view(page, "#limits")


def test_failing_groups_come_first_and_the_verdict_names_them(visit):
    # The last group is the best at a threshold of 3, and the only one to fail at 1.
    labels, scores, names = [], [], []
    for group in range(300):
        labels += [1] * 9 + [0] * 3
        scores += [5] * 9 + ([2, 2, 2] if group == 299 else [4, 0, 0])
        names += [f"g{group}"] * 12
    groups = th.sweep_groups(labels, scores, names)
    model = Model("m", groups.overall.context, 3, groups.context)
    page = visit(render([model], Goal.parse(min_precision=0.8)), "#threshold=1")
    for floor in ("80", "85"):
        page.fill("#floor", floor)
        assert "in 1 of 300 groups (“g299”), on this data." in page.inner_text("#verdict")
        assert page.inner_text("#groups tbody tr").split()[:2] == ["g299", "fail"]
    page.fill("#floor", "70")
    assert page.inner_text(".badge") == "Pass"


def test_typing_a_threshold_leaves_the_page_still_and_answers_beside_the_box(visit, report):
    page = visit(report("plain"), **LAPTOP)
    page.locator("#pr").scroll_into_view_if_needed()
    top, box = page.locator("#pr").bounding_box()["y"], page.locator("#threshold").bounding_box()
    page.mouse.click(box["x"] + 9, box["y"] + 9, click_count=3)
    page.keyboard.type("50%\n")
    assert page.locator("#pr").bounding_box()["y"] == top
    assert is_in_view(page, "#message") and "not a number" in page.inner_text("#message")


@pytest.mark.parametrize("kind", ["plain", "lower"])
def test_flag_less_and_flag_more_take_a_step(visit, report, kind):
    page = visit(report(kind))
    before = int(page.inner_text(".totals [data-show=flagged]"))
    page.click("button:has-text('Flag less')")
    assert before - 15 < int(page.inner_text(".totals [data-show=flagged]")) < before
    page.click("button:has-text('Flag more')")
    assert int(page.inner_text(".totals [data-show=flagged]")) == before


def test_the_total_cost_and_the_saving_stand_beside_the_counts(visit, report):
    page, s = visit(report("plain"), **LAPTOP), th.sweep(rows()["label"], rows()["good"])
    assert page.is_disabled("[data-jump=cheapest]") and page.is_hidden("#cost")
    page.fill("#miss", "9")
    page.click("[data-jump=cheapest]")
    least, picked = s.cost(fp=1, fn=9).min(), s.pick(min_precision=0.7).cost(fp=1, fn=9)
    saving = (
        f"Total cost {least:.0f}, which saves {picked - least:.0f} against the picked threshold"
    )
    assert saving in page.inner_text("#cost") and is_in_view(page, "#cost")


def test_the_verdict_follows_the_volume_at_the_opening_threshold(visit, report):
    page = visit(report("value"))
    for typed, basis in [("1e6", "when projected to 1,000,000 rows."), ("", "on this data.")]:
        page.fill("#volume", typed)
        assert page.inner_text("[data-show=headline]").endswith(basis)


def test_a_floor_below_one_asks_whether_a_percentage_was_meant(visit, report):
    page = visit(report("plain"))
    page.fill("#floor", "0.95")
    assert "Did you mean 95%?" in page.inner_text("#problem")
    assert "70 in 100" in page.inner_text("#verdict")
    page.fill("#floor", "0.95%")
    page.reload()
    assert "0.95 in 100" in page.inner_text("#verdict") and page.is_hidden("#problem")


def test_on_a_phone_long_names_differ_and_the_verdict_shrinks_back(visit, command, folder):
    table = rows()
    names = [f"{LONG}1".replace(",", ""), f"{LONG}2".replace(",", "")]
    columns = {"label": table["label"], names[0]: table["good"], names[1]: np.tanh(table["weak"])}
    pd.DataFrame(columns).to_csv(folder / "long.csv", index=False)
    command(f"thresholds report long.csv --score '{names[0]}' --score '{names[1]}' --min-recall .5")
    html = (folder / "report.html").read_text("utf-8")
    page = visit(html, viewport={"width": 360, "height": 700})
    options = page.locator("#model option").all_text_contents()
    assert len({each[:27] for each in options}) == 2
    height = page.locator("#verdict").bounding_box()["height"]
    page.fill("#prevalence", "1")
    assert page.locator("#verdict").bounding_box()["height"] > height
    page.fill("#prevalence", "")
    assert page.locator("#verdict").bounding_box()["height"] == height
