import re

import pytest
from markdown_it import MarkdownIt

import thresholds as th

LABELS, SCORES = [1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.4, 0.2, 0.1]
NAMES = ["<img src=x>", "a|b", "[x](y)", "**b** `c`", "1. one", "- item", "# h", "a\nb", "&amp;"]


def rendered(markdown):
    """Return the text of each paragraph and cell, and the kinds of markup around them."""
    tokens = MarkdownIt().enable("table").parse(markdown)
    inline = [token.children for token in tokens if token.type == "inline"]
    kinds = {each.tag for each in [*tokens, *(child for run in inline for child in run)]}
    kinds |= {child.type for run in inline for child in run if child.type == "html_inline"}
    return ["".join(child.content for child in run) for run in inline], kinds - {""}


def test_a_verdict_is_its_answer_a_table_and_the_notes():
    verdict = th.sweep(LABELS, SCORES).check(0.5, min_precision=0.9)
    assert verdict.to_markdown().splitlines() == [
        "**FAIL: score &gt;= 0.5 misses precision &gt;= 90% on this data.**",
        "",
        "| metric | observed | 95% interval | required | result |",
        "|---|---|---|---|---|",
        "| precision | 66.7% (2 of 3 flagged) | 9.4% to 99.2% | &gt;= 90% | fail |",
        "| recall | 66.7% (2 of 3 positives) | 9.4% to 99.2% |  |  |",
        "",
        "1 false alarm, 1 missed",
        "",
        "This rests on only 3 flagged rows in the data.",
    ]


def results(name):
    import pandas as pd

    scores = pd.Series(SCORES, name=name)
    one, groups = th.sweep(LABELS, scores), th.sweep_groups(LABELS, scores, [name, "z"] * 3)
    return [
        one.at(0.5),
        one.pick(min_recall=1),
        one.check(0.5, min_recall=0.5, confidence_level=0.95),
        groups.pick(per_group=True),
        groups.check(0.5, min_recall=1),
    ]


@pytest.mark.parametrize("name", NAMES)
def test_markdown_says_all_that_print_does_and_names_stay_text(name):
    for result in results(name):
        texts, kinds = rendered(result.to_markdown())
        assert kinds == {"p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
        words = iter(" ".join(texts).split())
        assert all(word in words for word in str(result).split())
        assert re.sub("\n", r"\\n", name) in " ".join(texts)
