"""Where a table can be read two ways it is refused, and the flag that is named settles it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import thresholds as th
from tests.sources.reading import LABELS, SCORES, assert_clean, read, refusal, save

OTHER = [1, 1, 0, 0, 0]


@pytest.mark.parametrize("name", ["true_nli", "gold_rush", "label_v2", "obs.window", "resultOld"])
@pytest.mark.parametrize("words", [(0, 1), ("fine", "bad")])
def test_part_of_a_name_does_not_pick_the_labels(name, words):
    table = {"expert": [words[y] for y in LABELS], name: OTHER, "score": SCORES}
    message = refusal(table)
    assert "--label expert" in message and f"--label {name}" in message
    assert_clean({name: LABELS, "score": SCORES, "size": [3.5, 1.5, 4.5, 1.2, 5.5]})


EXPERTS = {
    "a stray word": ["yes", "no"] * 30 + ["unsure"],
    "a third number": [1, 0] * 30 + [2],
    "a draw": [1, 0] * 30 + [0.5],
    "other words": ["fine", "bad"] * 30 + ["skipped"],
    "two fractions": [1, 2] * 29 + [1, 1.5, 2.5],
    "many remarks": ["yes", "no"] * 15 + [f"see note {i}" for i in range(31)],
    "no positive yet": [0] * 61,
}


def beside_an_expert(name, expert):
    rng = np.random.default_rng(0)
    return {"expert": EXPERTS[expert], name: rng.integers(2, size=61), "score": rng.random(61)}


@pytest.mark.parametrize("expert", EXPERTS)
def test_strays_hide_no_rival_to_part_of_a_name(expert):
    assert "--label expert" in refusal(beside_an_expert("true_nli", expert))


@pytest.mark.parametrize("name", ["label", "nli"])
@pytest.mark.parametrize("expert", ["a stray word", "a draw"])
def test_a_stray_hides_no_column_of_yes_and_no(name, expert):
    assert "--label expert" in refusal(beside_an_expert(name, expert))


def test_three_whole_numbers_rival_any_name_but_a_whole_one():
    assert "--label expert" in refusal(beside_an_expert("nli", "a third number"))
    assert read(beside_an_expert("label", "a third number")).chosen.label == "label"


def test_many_strays_hide_no_column_that_is_named_label():
    table = beside_an_expert("true_nli", "many remarks")
    table["label"] = table.pop("expert")
    assert "--label label" in refusal(table)


@pytest.mark.parametrize("name", ["y_true", "Ground Truth", "actualClass", "gold_label"])
def test_a_whole_name_picks_the_labels(name):
    assert_clean({"is_mobile": OTHER, name: LABELS, "score": SCORES})


def test_part_of_a_name_does_not_pick_the_classes():
    table = {"expert": list("abcab"), "true_nli": list("aabcc")}
    table |= {f"p_{name}": SCORES for name in "abc"}
    assert "--label expert" in refusal(table, classes=True)


def test_a_letter_that_ends_a_code_is_no_word():
    assert_clean({"ST2P": [6, 2, 8, 1, 2], "target": LABELS, "predicted_probability": SCORES})
    assert "--label churn" in refusal({"churn": LABELS, "stayed_5y": OTHER, "p": SCORES})


def test_the_other_class_s_score_is_taken_only_by_name():
    table = {"y": ["yes", "no", "yes", "no", "no"], "prob_no": SCORES}
    assert "--score prob_no" in refusal(table)
    assert read(table, scores=("prob_no",)).scores == SCORES


def with_amounts(folder, amounts, score="0.5"):
    rows = "".join(f"{i % 2};{score};{amount}\n" for i, amount in enumerate(amounts))
    return save(folder, "label;score;amount\n" + rows)


@pytest.mark.parametrize("score", ["0.5", "0,5"])
@pytest.mark.parametrize(
    "amounts", [["€12.500", "€1.200"], ["7"] * 9000 + ["12.500"] + ["7"] * 9000], ids=len
)
def test_a_point_that_may_separate_thousands_needs_the_flag(tmp_path, amounts, score):
    path = with_amounts(tmp_path, amounts, score)
    assert "--decimal comma or --decimal point" in refusal(path, value="amount")
    for mark, amount in (("point", 12.5), ("comma", 12_500)):
        got = read(path, value="amount", decimal=mark)
        assert amount in got.columns.values and set(got.scores) == {0.5}


@pytest.mark.parametrize(("score", "weight"), [("0.5", "12.500"), ("0,5", "12,500")])
def test_a_weight_that_may_be_thousands_needs_the_flag(tmp_path, score, weight):
    path = with_amounts(tmp_path, ["7"] * 9000 + [weight] + ["7"] * 9000, score)
    assert "--decimal comma or --decimal point" in refusal(path, weight="amount")
    for mark in ".,":
        got = read(path, weight="amount", decimal=mark)
        assert got.weights[9000] == (12.5 if mark in weight else 12_500)
        assert set(got.scores) == {0.5}


@pytest.mark.parametrize("other", ["0.125", "1.5"])
def test_weights_that_their_column_settles(tmp_path, other):
    got = read(with_amounts(tmp_path, ["12.500", other]), weight="amount")
    assert got.weights == [12.5, float(other)]


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_weights_that_are_stored_as_numbers_need_no_flag(tmp_path, name):
    frame = pd.DataFrame({"label": [1, 0], "score": [0.9, 0.1], "w": [1.125, 12.375]})
    path = tmp_path / name
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        frame.to_excel(path, index=False)
    assert read(path, weight="w").weights == [1.125, 12.375]


def test_a_decimal_mark_that_does_not_fit_is_to_be_left_out(tmp_path):
    stored = {"label": LABELS, "score": SCORES}
    assert refusal(stored, decimal=".").endswith("Leave it out.")
    assert_clean(stored)
    path = save(tmp_path, "label,score\n1,1.250\n0,0.5\n")
    assert refusal(path, decimal=",").endswith("leave that option out.")
    assert read(path).scores == [1.25, 0.5]


def test_a_comma_in_an_amount_is_not_decimal_because_the_scores_have_one(tmp_path):
    path = with_amounts(tmp_path, ["$12,500", "$3"], "0,5")
    assert "can be read two ways" in refusal(path, value="amount")
    got = read(path, value="amount", decimal="point")
    assert (got.columns.values.tolist(), got.scores) == ([12_500, 3], [0.5, 0.5])


@pytest.mark.parametrize(
    ("amounts", "total"),
    [
        (["12.500"] * 9000 + ["0.25"] + ["12.500"] * 9000, 225_000.25),
        (["12.500"] * 9000 + ["0,25"] + ["12.500"] * 9000, 225_000_000.25),
        (["$12,500", "$3"], 12_503),
        (["₹1,23,456", "₹12,34,567.50"], 1_358_023.5),
        (["12,50 zł", "1 000,25 zł"], 1012.75),
        (["(12.50)", "2"], -10.5),
        (["$ (1,000.50)", "($2)"], -1002.5),
    ],
    ids=lambda each: str(each)[:30],
)
def test_amounts_that_their_whole_column_settles(tmp_path, amounts, total):
    got = read(with_amounts(tmp_path, amounts), value="amount")
    assert (got.columns.values.sum(), got.notes) == (total, [])


def test_results_past_a_limit_are_not_to_be_emptied(tmp_path):
    message = refusal(save(tmp_path, "sick,marker\n1,8.5\n0,<2\n0,3.5\n1,4.5\n"))
    assert "a number past that limit" in message and "empty" not in message


@pytest.mark.parametrize("most", [None, 1000])
def test_a_label_with_no_row_of_scores_is_a_row_without_a_score(most):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": np.arange(200), "y": rng.random(200) < 0.4, "team": [0, 1] * 100})
    rows["score"] = np.where(rng.random(200) < 0.2, np.nan, rng.random(200) + rows.y / 2)
    scored, truth = rows.dropna(), rows[["id", "y", "team"]][::-1]
    keywords = {"labels": truth, "id": "id", "label": "y", "max_thresholds": most}
    with pytest.raises(th.InputError, match="nan_policy='unflagged'"):
        th.sweep_table(scored[["id", "score"]], **keywords)
    keywords["nan_policy"] = "unflagged"
    found = th.sweep_table(scored[["id", "score"]], **keywords)
    assert found.roc_auc == pytest.approx(roc_auc_score(rows.y, rows.score.fillna(-1)))
    with pytest.raises(th.InputError, match="move that column"):
        th.sweep_table(scored[["id", "score", "team"]], by="team", **keywords)


def test_ids_that_are_spelled_two_ways_are_not_rows_without_a_score():
    scores, truth = {"id": ["1", "2"], "score": [0.1, 0.9]}, {"id": ["01", "2"], "y": [0, 1]}
    with pytest.raises(th.InputError, match="Both must hold the same rows"):
        th.sweep_table(scores, labels=truth, id="id", nan_policy="unflagged")


def test_weights_beside_a_part_of_the_labels_must_stand_for_the_rest():
    scores = {"id": list("abcde"), "score": SCORES}
    truth = {"id": list("abcd"), "y": LABELS[:4], "w": [1, 2, 1, 1]}
    keywords = {"labels": truth, "id": "id", "weight": "w", "nan_policy": "omit"}
    with pytest.raises(th.InputError, match="weight_kind='sampling'"):
        th.sweep_table(scores, **keywords)
    assert th.sweep_table(scores, **keywords, weight_kind="sampling").n_negatives == 3


def test_weights_in_two_tables_must_agree():
    scores, truth = {"score": SCORES, "w": [1] * 5}, {"y": LABELS, "w": [1, 1, 9, 1, 1]}
    assert "disagree for 1 row" in refusal(scores, labels=truth, same_order=True, weight="w")


def test_labels_that_may_be_the_prediction_are_taken_only_by_name():
    table = {"label": [score > 0.6 for score in SCORES], "prediction": SCORES}
    with pytest.raises(th.InputError, match="label='label'"):
        th.sweep_table(table)
    assert th.sweep_table(table, label="label").roc_auc == 1
