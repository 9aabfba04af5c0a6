"""Move pages of every kind to random states, run the command that each offers, and compare."""

import json
import random
import re
from functools import cache

import pytest

from tests.report.samples import KINDS
from thresholds.core.text import count, percent

pytestmark = pytest.mark.browser

MOVES = 12
READ = """() => ({
    ...Object.fromEntries(
        [...document.querySelectorAll("[data-show]")].map((e) => [e.dataset.show, e.textContent])),
    status: document.body.dataset.status,
    command: document.querySelector("#command").textContent,
    threshold: document.querySelector("#threshold").value.replace("none", "inf"),
    isGiven: document.querySelector('[data-show=start]')?.textContent === 'given',
    address: location.hash,
    groups: Object.fromEntries([...document.querySelectorAll("#groups tbody tr")]
        .filter((row) => row.checkVisibility())
        .map(({cells}) => [cells[0].firstChild.textContent.trim(), cells[1].textContent])),
})"""
ENTER = """(control, value) => {
    control.value = value;
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, {bubbles: true}));
}"""
CLICK_ONE = "(controls, at) => controls[Math.floor(at * controls.length)]?.click()"
ROWS = {"precision": "flags are right", "recall": "rows are caught", "npv": "unflagged rows"}
ROWS |= {
    "fpr": "negative rows are flagged",
    "flagged_rate": "100 rows are",
    "flagged": "0 rows are",
}


def rows_text(point, cell):
    value = point[cell]
    if sum(point[each] for each in ("tp", "fp", "fn", "tn")) < 100:
        return count(value)
    return "<1" if 1e-9 < value <= 0.5 else f"{abs(value):,.0f}"


def move(page, rng):
    """Events are sent directly, which is quicker than the real ones that the other tests use."""

    def enter(selector, value):
        page.eval_on_selector(selector, ENTER, value)

    def click(selector):
        page.eval_on_selector_all(f"{selector}:enabled", CLICK_ONE, rng.random())

    kind = rng.choice(["drag"] * 3 + ["type", "type", "jump", "field", "field", "tick", "other"])
    if kind == "drag":
        enter("#slider", rng.betavariate(1.5, 1.2))
    elif kind == "type":
        near = page.input_value("#threshold").replace("none", "1")
        enter("#threshold", f"{float(near) * rng.uniform(0.9, 1.1):.5g}")
    elif kind == "jump":
        click("[data-jump]")
    elif kind == "field":
        values = {
            "floor": ["", "0", "100", "50", "80", "65", f"{rng.uniform(20, 95):.1f}"],
            "prevalence": ["", "3", "50", f"{rng.uniform(0.1, 70):.2f}"],
            "volume": ["", "500", "1e6"],
        }
        field = rng.choice(list(values))
        enter(f"#{field}", rng.choice(values[field]))
    elif kind == "tick":
        click("#confident")
    elif (models := page.locator("#model option").all_text_contents()) and rng.random() < 0.7:
        enter("#model", rng.choice(models))
    else:
        click("#reset")


def assert_same_sentence(shown, found, lacks_bounds):
    """The page has the library's verb, requirements and number of groups."""
    basis = r" on this data| as projected| at \d"
    verb, claim = re.search(rf"(meets|misses|may or may not meet) (.*?)(?={basis})", found).groups()
    lead = {"meets": "At (least|most)", "misses": "(Fewer|More) than"}.get(verb, "It is not clear")
    assert re.match(lead, shown)
    limits = re.findall(r"(\w+) [<>]= ([\d.,]+)", claim)
    named = re.findall(r"(?<!in )(?:least|most|than) ([\d.,]+)", shown.replace("in at least", "in"))
    scope = re.search(r" in (every group|\d+ of \d+ groups)|$", claim)[0]
    if least := re.search(r" in at least (\d+) of", shown):
        assert int(least[1]) <= int(re.search(r"in (\d+) of", claim)[1])
    if least or lacks_bounds:  # it names the failures that it can see
        assert set(named) <= {limit for _, limit in limits}
    else:
        assert named == [limit for _, limit in limits] and scope in shown
        assert all(ROWS[metric] in shown for metric, _ in limits)
        assert ("dropped rows" in shown) == ("dropped rows" in found)


def assert_pick_agrees(shown, picked):
    """An uncertified threshold is answered by the pick, which is another threshold or none."""
    assert shown["status"] == "uncertified" and "pass" not in shown["groups"].values()
    assert picked["confidence_level"] is not None
    if picked["feasible"] and "no certified threshold for these" not in shown["detail"]:
        assert picked["point"]["short_threshold"] != float(shown["threshold"])


def assert_same_verdict(shown, found):
    for cell in ("tp", "fp", "fn", "tn"):
        assert shown[cell] == rows_text(found["point"], cell)
    for total in {"value_caught", "value_missed"} & found["point"].keys():
        assert shown[total] == count(found["point"][total])
    for name, status in shown["groups"].items():
        assert status in (found["groups"][name]["status"], "not checked", "not certified")
    limits = {each["requirement"][4:]: each for each in found.get("evidence", [])}
    for rate, each in limits.items():
        if each["interval"] and shown[f"{rate}-interval"] != "not computed":
            ends = [percent(e, against=each["limit"]) for e in each["interval"] if e is not None]
            assert shown[f"{rate}-interval"] == " to ".join(ends)
    if shown["status"] == "unknown":
        assert re.search("floor|prevalence|volume", shown["address"])
        return
    assert shown["status"].replace("certified", "pass") == found["status"]
    assert shown["badge"] == shown["status"].capitalize()
    if shown["status"] == "pass" and found["confidence_level"]:
        assert shown["isGiven"] and "threshold" not in shown["address"]
    flags = dict(re.findall(r"--(prevalence|volume) (\S+)", shown["command"]))
    assert ("projected to" in shown["headline"]) == bool(flags)
    if list(flags) == ["volume"]:
        assert f"to {count(float(flags['volume']))} rows" in shown["headline"]
    trivial = "ing every row"  # flagging or accepting
    assert (trivial in shown["detail"]) == (trivial in found["reason"])
    unbounded = any(shown.get(f"{rate}-interval") == "not computed" for rate in limits)
    assert_same_sentence(
        shown["headline"], found["reason"], unbounded and found["confidence_level"]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_and_its_command_agree(visit, report, command, kind):
    # A window that shows little has little to paint.
    page = visit(report(kind), viewport={"width": 320, "height": 100})
    rng, statuses, check = random.Random(kind), [], cache(command)
    for _ in range(MOVES):
        shown = page.evaluate(READ)
        if shown["status"] == "none":
            assert page.is_hidden("#command")
        else:
            status, out = check(f"{shown['command']} --json")
            assert status in (0, 1, 3), shown["command"]
            is_pick = shown["command"].startswith("thresholds pick")
            (assert_pick_agrees if is_pick else assert_same_verdict)(shown, json.loads(out))
        statuses.append(shown["status"])
        move(page, rng)
    assert statuses.count("unknown") < MOVES
    shown = page.evaluate(READ)
    page.reload()
    assert page.evaluate(READ) == shown


@pytest.mark.parametrize(
    "kind",
    [
        "plain",
        "several limits",
        "projected",
        "lower",
        "clusters",
        "models",
        "sampled groups",
        "value",
        "ranked by value",
    ],
)
def test_the_script_starts_from_what_python_wrote(visit, report, kind):
    page, still = visit(report(kind)), visit(report(kind), java_script_enabled=False)
    assert page.evaluate(READ) | {"command": ""} == still.evaluate(READ)
    tables = "[...document.querySelectorAll('.list')].map((table) => table.innerText)"
    assert page.evaluate(tables) == still.evaluate(tables)
    drawn = """[...document.querySelectorAll('.marker, .bars, #tradeoff .line')]
        .flatMap((e) => ["x", "y", "width", "height"].map((side) => e.getBBox()[side]))"""
    assert page.evaluate(drawn) == pytest.approx(still.evaluate(drawn), abs=0.2)
