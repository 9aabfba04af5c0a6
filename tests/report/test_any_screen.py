"""The page on a phone, in the dark, on paper, for a screen reader, and in Firefox."""

import shutil
import subprocess

import pytest

from tests.report.samples import LONG

pytestmark = pytest.mark.browser

BUSY = ["models", "dropped in groups", "several limits", "costs", "projected", "out of reach"]


def phone(width=390):
    return {"viewport": {"width": width, "height": 740}, "has_touch": True, "is_mobile": True}


def swipe(page, selector, right, down):
    """Move a finger from a quarter of the way along an element."""
    page.locator(selector).scroll_into_view_if_needed()
    box, touch = page.locator(selector).bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 4, box["y"] + box["height"] / 2
    # The first move is the sideways drift with which a scroll often starts.
    path = [(x, y), (x + 1, y), *((x + 1 + right * n / 8, y + down * n / 8) for n in range(1, 9))]
    for step, (x, y) in enumerate(path):
        kind = "touchMove" if step else "touchStart"
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@pytest.mark.parametrize("selector", ["#tradeoff svg", "#pr svg", ".track"])
def test_a_scroll_is_only_a_scroll_and_a_sideways_drag_moves(visit, report, selector):
    page = visit(report("plain"), **phone())
    before = page.input_value("#threshold")
    swipe(page, selector, 90, 2)
    dragged, top = page.input_value("#threshold"), page.evaluate("scrollY")
    assert dragged != before and f"threshold={dragged}" in page.evaluate("location.hash")
    swipe(page, selector, 4, -120)
    page.wait_for_function("(top) => scrollY > top + 50", arg=top)
    assert page.input_value("#threshold") == dragged


@pytest.mark.parametrize(("kind", "width"), [("confident groups", 390), ("clusters", 320)])
def test_nothing_shifts_under_the_finger(visit, report, kind, width):
    page = visit(report(kind), **phone(width))
    page.locator("#floor").scroll_into_view_if_needed()
    tops = "findAll('#slider, #trade, .fields input').map((e) => e.getBoundingClientRect().y)"
    before = page.evaluate(tops)
    set_value = "(e, value) => { e.value = value; e.dispatchEvent(new Event('input')) }"
    moves = [("#slider", str(place / 10)) for place in range(11)]
    for selector, value in [
        *moves,
        ("#prevalence", "1"),
        ("#floor", "150"),
        ("#floor", ""),
        *moves,
    ]:
        page.eval_on_selector(selector, set_value, value)
        assert page.evaluate(tops) == pytest.approx(before, abs=1)


def test_a_tap_after_typing_reaches_its_button(visit, report):
    page = visit(report("confident"), **phone())
    page.fill("#threshold", "0.99999")
    box = page.locator("[data-jump=f1]").bounding_box()
    page.touchscreen.tap(box["x"] + 9, box["y"] + 4)
    assert page.input_value("#threshold") == page.inner_text("[data-jump=f1] b")


@pytest.mark.parametrize("kind", BUSY)
def test_the_narrowest_phone_shows_whole_names_and_the_deciding_numbers(visit, report, kind):
    page = visit(report(kind), "#volume=250000000", **phone(320))
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    cut_off = """findAll("#matrix td, .field, .jumps button, .now p, #rates td, #trade")
        .filter((e) => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1)
        .map((e) => e.textContent)"""
    assert page.evaluate(cut_off) == []
    for deciding in page.locator(".scroll tbody td:nth-child(3):visible").all():
        box = deciding.bounding_box()
        assert box["x"] + box["width"] <= 320 - 15
    if kind == "costs":
        assert f"{page.inner_text('#cost b')} total cost" in page.text_content("#mover")
    if kind == "models":
        names = page.locator("#groups tbody th:visible").all_inner_texts()
        assert sorted(names) == [f"{LONG}1", f"{LONG}2", "US"]
    lines = "findAll('#command span').map((e) => e.getBoundingClientRect().height)"
    assert len(set(page.evaluate(lines))) == 1


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("kind", ["models", "dropped in groups", "clusters"])
def test_axe_finds_nothing_serious(visit, report, kind, scheme):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = visit(report(kind), "#prevalence=5&miss=x" * (kind == "clusters"), color_scheme=scheme)
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (background == "rgb(255, 255, 255)") == (scheme == "light")
    found = axe.run(page).response["violations"]
    assert [each for each in found if each["impact"] in ("serious", "critical")] == []


def test_the_first_printed_page_holds_the_conditions(visit, report, tmp_path):
    if shutil.which("pdftotext") is None:
        pytest.skip("no pdftotext on PATH")
    page = visit(report("clusters"), "#prevalence=1&threshold=0.9&confidence=no")
    page.pdf(path=tmp_path / "r.pdf")
    command = ["pdftotext", "-l", "1", tmp_path / "r.pdf", "-"]
    text = " ".join(subprocess.check_output(command, text=True).split())
    for expected in ("≥ 0.9", "projected to 1% prevalence", "independent ones", "90 customers"):
        assert expected in text
    assert "shortcuts" not in text
    assert "--cluster customer" in page.inner_text("#command")


def test_the_page_works_in_firefox(report, command, tmp_path):
    marionette = pytest.importorskip("marionette_driver.marionette")
    keys = pytest.importorskip("marionette_driver.keys").Keys
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("no Firefox on PATH")
    (path := tmp_path / "r.html").write_text(report("models"), "utf-8")
    firefox = marionette.Marionette(
        bin=program, port=0, headless=True, gecko_log=str(tmp_path / "log"), workspace=str(tmp_path)
    )
    try:
        firefox.start_session()
        firefox.navigate(f"{path.as_uri()}#model=good&floor=60")

        def element(selector):
            return firefox.find_element("css selector", selector)

        assert "60 in 100" in element("#verdict").text
        badges = set()
        for threshold in ("0.8", "-1"):
            element("#threshold").clear()
            element("#threshold").send_keys(threshold, keys.ENTER)
            status, _ = command(element("#command").text)
            badges.add((element(".badge").text, status))
        assert badges == {("Pass", 0), ("Fail", 1)}
        firefox.refresh()
        assert element("h1").text.endswith("-1")
    finally:
        firefox.cleanup()
