"""Choosing, naming and joining columns."""

import pytest
from sklearn.metrics import roc_auc_score

from tests.sources.reading import CLEAN, LABELS, SCORES, assert_clean, lines, read, refusal, save

OTHER_LABELS = [1, 1, 0, 0, 0]
OTHER_SCORES = [0.1, 0.2, 0.8, 0.4, 0.3]
ROW_NUMBERS = [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "table",
    [
        {"label": LABELS, "prediction": OTHER_LABELS, "score": SCORES},
        {"y_true": LABELS, "is_mobile": OTHER_LABELS, "y_pred": SCORES},
        {"n": ROW_NUMBERS, "fraud": LABELS, "boosting": SCORES},
        {"user_id": [9, 4, 7, 1, 3], "class": LABELS, "m": SCORES, "sex": list("fmffm")},
        {"label": LABELS, "fraudProbability": SCORES, "size": [3.5, 80.1, 2.2, 9.0, 7.5]},
    ],
    ids=str,
)
def test_a_choice_beyond_doubt(table):
    assert_clean(table)


@pytest.mark.parametrize(
    ("table", "offered"),
    [
        ({"label": LABELS, "groundtruth": OTHER_LABELS, "p": SCORES}, "--label groundtruth"),
        ({"label": LABELS, "score": OTHER_LABELS, "p": SCORES}, "--label score"),
        ({"home": LABELS, "won": [0, 1, 0.5, 1, 0], "p": SCORES}, "--label won"),
        ({"label": LABELS, "score": SCORES, "new model": OTHER_SCORES}, "--score 'new model'"),
        ({"label": LABELS, "prediction": OTHER_LABELS}, "no column looks like the scores"),
        ({"label": LABELS, "row": ROW_NUMBERS}, "no column looks like the scores"),
        (
            {"label": LABELS, "pred": LABELS, "confidence": [0.9, 0.8, 0.6, 0.5, 1]},
            "--predicted-class pred",
        ),
        ({"id": ROW_NUMBERS, "score": SCORES}, "--labels"),
    ],
)
def test_doubt_lists_the_candidates(table, offered):
    assert offered in refusal(table)


def test_a_sorted_file_is_judged_on_more_than_its_start(tmp_path):
    rows = "0,0,0.1\n" * 30_000 + "1,1,0.9\n" * 10_000
    assert "--label fraud" in refusal(save(tmp_path, "label,fraud,score\n" + rows))


def test_names_and_positions(tmp_path):
    path = save(tmp_path, 'Y True,"p\'""(x)[0]",a,a\n' + lines("{y},{s},{i},{s}\n"))
    assert assert_clean(path, label="y_true", scores=("p'\"(x)[0]",)).chosen.label == "Y True"
    assert assert_clean(path, label=1, scores=("4",), weight=3).weights == ROW_NUMBERS
    assert "position of the one you mean: 3, 4" in refusal(path, scores=("a",))
    assert "Did you mean 'Y True'?" in refusal(path, label="Y Ture")
    assert "both the label and a score" in refusal(path, label=1, scores=(1,))
    assert "more than once" in refusal(path, scores=(2, 2))


@pytest.mark.parametrize("form", ["{}", "prob_{}", ".pred_{}", "{} score", "P({})"])
def test_class_columns_are_found_by_name(form):
    table = {"id": [1, 2, 3], "truth": ["cat", "Big dog", "none"]}
    table |= {form.format(name): [0.1, 0.2, 0.7] for name in ("none", "big dog", "cat")}
    chosen = read(table, classes=True).chosen
    assert chosen.scores == tuple(table)[2:]
    assert chosen.classes == ("none", "Big dog", "cat")


def test_classes_by_number(tmp_path):
    path = save(tmp_path, "label,0,1,2\n2,0.1,0.2,0.7\n0,0.5,0.3,0.2\n1,0.1,0.8,0.1\n")
    assert read(path, classes=True).chosen.classes == (0, 1, 2)
    assert read(path, classes=True, scores=("2", "0", "1")).chosen.classes == (2, 0, 1)
    absent = {"label": [0, 2], "p0": [0.1, 0.2], "p1": [0.1, 0.2], "p2": [0.8, 0.6]}
    assert read(absent, classes=True).chosen.classes == (0, 1, 2)


def test_the_order_of_classes_is_never_guessed():
    table = {"label": ["a", "b"], "x": [0.1, 0.2], "z": [0.9, 0.8]}
    assert "once for each class" in refusal(table, classes=True)
    assert read(table, classes=True, scores=("x", "z")).chosen.classes is None
    twice = {"label": ["a", "b"]} | {n: [0.1, 0.2] for n in ("p_a", "p_b", "logit_a", "logit_b")}
    assert "several sets" in refusal(twice, classes=True)


def test_multilabel():
    table = {"rude": LABELS, "spam": OTHER_LABELS, "p_spam": OTHER_SCORES, "p_rude": SCORES}
    got = read(table, label=("rude", "spam"), classes=True)
    assert got.labels == {"rude": LABELS, "spam": OTHER_LABELS}
    assert list(got.models.items()) == [("p_rude", SCORES), ("p_spam", OTHER_SCORES)]


def test_labels_from_another_file(tmp_path):
    scores = save(tmp_path, "id,score\n" + lines("{i},{s}\n"))
    truth = {"ID": [5.0, " 4", "3\xa0", " 2.0 ", 1.0], "label": LABELS[::-1], "team": list("edcba")}
    got = assert_clean(scores, labels=truth, id="id", by="team")
    assert got.groups == list("abcde")
    assert got.columns.ids.tolist() == list("12345")
    assert "--id" in refusal(scores, labels=truth)
    assert "id '4'" in refusal(scores, labels=truth | {"label": [1, None, 0, 0, 1]}, id="id")


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        ([1, 2, 3, 3, 5], "repeats 1 id, such as '3'"),
        ([1, 2, 3, 8, 9], "has 2 ids that the table of labels lacks, such as '4', '5'"),
        ([1, 2, 3, 4, 5, 6], "the table of labels has 1 id that"),
        ([1, 2, None, 4, 5], "empty in 1 row, first on row 3"),
    ],
)
def test_ids_must_match_one_to_one(ids, cause):
    truth = {"id": ids, "label": [*LABELS, 1][: len(ids)]}
    assert cause in refusal({"id": ROW_NUMBERS, "score": SCORES}, labels=truth, id="id")


def test_one_model_a_file(tmp_path):
    def model(name, column, labels, scores):
        rows = lines("{i},{y},{s}\n", labels, scores).splitlines()[::-1]
        return save(tmp_path, "\n".join([f"id,label,{column}", *rows]), name)

    old = save(tmp_path, "id,label,score\n" + lines("{i},{y},{s}\n"), "old.csv")
    new = model("new.csv", "score", [y == 1 for y in LABELS], OTHER_SCORES)
    assert read(old, new, id="id").models == {"old": SCORES, "new": OTHER_SCORES}
    other = model("new.csv", "boosting", LABELS, OTHER_SCORES)
    assert read(old, other, id="id").chosen.scores == ("score", "boosting")
    wrong = model("new.csv", "score", OTHER_LABELS, OTHER_SCORES)
    assert "disagree for 2 ids, such as '2', '3'" in refusal(old, wrong, id="id")
    assert "--id" in refusal(old, save(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("name", "options", "rows", "dropped", "auc"),
    [
        ("cr_line_ends_text_labels.csv", {"pos_label": "buyer"}, 100, 0, 0.840177133655394),
        ("mlnet_question_marks.txt", {"scores": ("Score",)}, 683, 16, 0.996136303667684),
        ("no_header_spaces_nan.txt", {}, 947, 53, 0.961511953671133),
        ("nab_anomaly_scores.csv", {"scores": ("anomaly_score",)}, 2000, 0, 0.550188396488975),
    ],
)
def test_files_from_the_wild(shared, name, options, rows, dropped, auc):
    got = read(shared / "cases" / "files" / name, **options, nan_policy="omit").rows()
    assert (len(got.positive), got.provenance.n_dropped) == (rows, dropped)
    assert roc_auc_score(got.positive, *got.scores.values()) == pytest.approx(auc, abs=1e-14)


def test_draws_are_a_third_label(shared):
    path = shared / "cases" / "files" / "nfl_half_labels.csv"
    assert "0.5, is on 8 rows" in refusal(path, label="result1", scores=("elo_prob1",))
    assert "cannot be sure" in refusal(path)
