"""Each shape in which models write their scores gives the right answer, or none."""

import json
import re
import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

import thresholds as th
from tests.sources.reading import read, refusal
from thresholds.cli import main
from thresholds.sources import tables

CLASSES = [(0, 1), (False, True), ("no", "yes"), ("ham", "spam"), ("safe", "abuse"), (2, 1)]


@dataclass
class Model:
    """Some rows whose right reading is known."""

    rng: np.random.Generator
    classes: tuple
    positive: np.ndarray
    p: np.ndarray

    @classmethod
    def drawn(cls, seed):
        rng = np.random.default_rng(seed)
        positive = rng.permutation(np.arange(rng.choice([40, 300])) % rng.choice([2, 5]) == 0)
        logit = rng.normal(rng.choice([0.8, 1.5]) * (2 * positive - 1), 1.5)
        return cls(rng, CLASSES[seed % len(CLASSES)], positive, (1 / (1 + np.exp(-logit))).round(4))

    def named(self, flags):
        return [self.classes[int(flag)] for flag in flags]

    @property
    def by_class(self):
        """Each class and its probability, in any order."""
        pairs = [(self.classes[0], (1 - self.p).round(4)), (self.classes[1], self.p)]
        return dict(pairs[:: self.rng.choice([1, -1])])

    @property
    def vectors(self):
        """Numbers index a vector. Where words stand in it, only the model knows."""
        columns = self.by_class
        order = list(columns) if isinstance(self.classes[0], str) else sorted(columns)
        return np.column_stack([columns[each] for each in order]).tolist()

    @property
    def confidence(self):
        return np.maximum(self.p, 1 - self.p).round(4)

    def save(self, suffix, **columns):
        truth = {str(self.rng.choice(["actual", "y_true", "gold"])): self.named(self.positive)}
        frame, path = pd.DataFrame(truth | columns), f"scores.{suffix}"
        if suffix == "parquet":
            pq.write_table(pa.table(truth | columns), path)
        elif suffix == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        else:
            frame.iloc[:, self.rng.permutation(frame.shape[1])].to_csv(path, index=False)
        return path


def a_column_for_each_class(model):
    form = model.rng.choice(["{}", "prob_{}", ".pred_{}", "P({})", "{} score"])
    return model.save("csv", **{form.format(name): p for name, p in model.by_class.items()})


def those_beside_the_prediction_and_its_confidence(model):
    columns = {f"score_{name}": p for name, p in model.by_class.items()}
    predicted = model.named(model.p >= 0.5)
    return model.save("csv", predicted=predicted, confidence=model.confidence, **columns)


def confidence_in_the_prediction(model):
    names = [("pred", "score"), ("prediction_label", "prediction_score"), ("guess", "sureness")]
    predicted, confidence = names[model.rng.integers(len(names))]
    columns = {predicted: model.named(model.p >= 0.5), confidence: model.confidence}
    return model.save(model.rng.choice(["csv", "parquet"]), **columns)


def a_probability_beside_the_prediction(model):
    cut = model.rng.choice([0.3, 0.5, 0.8])
    return model.save("csv", prediction=model.named(model.p >= cut), confidence=model.p)


def nested_members(model):
    records = pd.DataFrame({str(name): p for name, p in model.by_class.items()}).to_dict("records")
    return model.save(model.rng.choice(["jsonl", "parquet"]), scores=records)


def pairs_with_the_best_first(model):
    records = pd.DataFrame({str(name): p for name, p in model.by_class.items()}).to_dict("records")
    ranked = [sorted(record.items(), key=lambda pair: -pair[1]) for record in records]
    pairs = [[{"label": name, "score": p} for name, p in row] for row in ranked]
    return model.save(model.rng.choice(["jsonl", "parquet"]), output=pairs)


def the_best_pair_alone(model):
    best = zip(model.named(model.p >= 0.5), model.confidence, strict=True)
    return model.save("jsonl", output=[[{"label": str(name), "score": p}] for name, p in best])


def lists_in_cells(model):
    return model.save(model.rng.choice(["csv", "jsonl", "parquet"]), probabilities=model.vectors)


def what_spark_ml_saves(model):
    def dense(rows):
        return [{"type": 1, "size": None, "indices": None, "values": row} for row in rows]

    vectors = model.vectors
    return model.save(
        "parquet",
        features=dense(model.rng.random((len(vectors), 3)).tolist()),
        rawPrediction=dense((20 * np.array(vectors)).tolist()),
        probability=dense(vectors),
        prediction=np.argmax(vectors, axis=1).astype(float),
    )


def two_logits(model):
    shift, half = model.rng.normal(0, 3, len(model.p)), np.log(model.p / (1 - model.p)) / 2
    no, yes = model.classes
    return model.save("csv", **{f"logit_{no}": shift - half, f"logit_{yes}": shift + half})


TOLD_BY_NAMES = [
    a_column_for_each_class,
    those_beside_the_prediction_and_its_confidence,
    confidence_in_the_prediction,
    a_probability_beside_the_prediction,
    nested_members,
    pairs_with_the_best_first,
    the_best_pair_alone,
]
TOLD_BY_ORDER = [lists_in_cells, what_spark_ml_saves]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command, and gives its JSON or None, the command it suggests or None, and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(list(words))
        out, err = capsys.readouterr()
        hint = re.search(r"^  thresholds (.*)$", err, re.MULTILINE)
        assert status in (0, 2), err
        return json.loads(out) if status == 0 else None, hint and shlex.split(hint[1]), err

    return run


@pytest.mark.parametrize("seed", range(len(CLASSES)))
@pytest.mark.parametrize("shape", [*TOLD_BY_NAMES, *TOLD_BY_ORDER, two_logits])
def test_following_the_hints_gives_the_right_answer(command, shape, seed):
    model = Model.drawn(seed + len(shape.__name__))
    found, hint, said = command(
        "sweep", shape(model), "--pos-label", str(model.classes[1]), "--json"
    )
    if hint:
        found, _, said = command(*hint)
        assert found, said
    can_be_told = shape in TOLD_BY_NAMES or (shape in TOLD_BY_ORDER and model.classes == (0, 1))
    if not can_be_told:
        assert (found, hint) == (None, None)
        assert said.count("  --score ") >= 2
    else:
        assert found, said
        assert found["roc_auc"] == pytest.approx(roc_auc_score(model.positive, model.p))
        assert said == ""


ANIMALS = "truth,p_cat,p_ant,p_bee\nant,.1,.8,.1\nbee,.2,.2,.6\ncat,.5,.3,.2\nbee,.6,.1,.3\n"


def test_classes_are_suggested_only_where_that_runs(command, tmp_path):
    (tmp_path / "a.csv").write_text(ANIMALS)
    found, *_ = command(*command("sweep", "a.csv", "--json")[1])
    assert found["accuracy"] == 0.75
    for words in (["report"], ["sweep", "--max-thresholds", "9"], ["sweep", "--prevalence", "1%"]):
        _, hint, said = command(*words, "a.csv")
        assert hint is None and "--classes" in said
    found, *_ = command("sweep", "a.csv", "--ignore-label", "cat", "--pos-label", "bee", "--json")
    assert found["columns"]["score"] == "p_bee"


Y = ["yes", "no", "yes", "no", "no"]
P = np.array([0.9, 0.6, 0.4, 0.2, 0.1])


def test_the_other_class_s_column_draws_a_warning_unless_low_scores_are_flagged():
    table = {"y": Y, "prob_no": 1 - P, "prob_yes": P}
    assert "Use --score prob_yes" in read(table, scores=("prob_no",)).notes[0]
    assert "--lower-is-positive" in refusal({"y": Y, "prob_no": 1 - P})
    assert read({"y": Y, "no_show_prob": P}).notes == []
    assert th.sweep_table(table, lower_is_positive=True).roc_auc == pytest.approx(5 / 6)


def test_numbered_columns_are_classes_only_if_they_sum_to_one():
    y = [1, 0, 1, 0, 0]
    assert read({"y": y, "score_0": 1 - P, "score_1": P}).chosen.scores == ("score_1",)
    assert read({"y": y, "lp_0": np.log(1 - P), "lp_1": np.log(P)}).chosen.scores == ("lp_1",)
    two_models = {"y": y, "score_0": P**2, "score_1": P}
    assert "--score score_0" in refusal(two_models)
    assert read(two_models, scores=("score_0",)).notes == []


def test_features_put_no_plain_score_in_doubt():
    smokes = np.array([1, 1, 0, 0, 1])
    table = {"y_true": Y, "smoker_no": 1 - smokes, "smoker_yes": smokes, "score": P}
    assert read(table | {"embedding": pd.Series(list(np.c_[P, P**2]))}).chosen.scores == ("score",)


def test_which_class_is_positive_is_asked_before_the_score():
    message = refusal({"y": list("aBaBB"), "p_a": P, "p_b": 1 - P})
    assert "--pos-label B or --pos-label a" in message


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("is_nested", [False, True])
def test_scores_in_the_order_of_a_list_of_classes_are_not_taken_by_position(
    command, suffix, is_nested
):
    model = Model.drawn(0)
    columns = {
        "labels": [["a b", "c"] if p >= 0.5 else ["c", "a b"] for p in model.p],
        "scores": np.c_[model.confidence, 1 - model.confidence].tolist(),
    }
    path = model.save(
        suffix, **({"out": pd.DataFrame(columns).to_dict("records")} if is_nested else columns)
    )
    label = "1" if suffix != "csv" else pd.read_csv(path).select_dtypes(int).columns[0]
    prefix, words = "out." * is_nested, ["sweep", path, "--label", label, "--json"]
    for more in ([], ["--classes"], *(["--score", f"{prefix}scores{at}"] for at in ("", ".0"))):
        found, hint, said = command(*words, *more)
        assert (found, hint) == (None, None) and f"the list '{prefix}labels'" in said


def test_one_hot_labels_beside_a_list_of_scores():
    y = np.array([[1, 0], [0, 1], [1, 0], [0, 1], [0, 1]])
    table = pa.table({"labels": y.tolist(), "scores": np.c_[P, 1 - P].tolist()})
    assert read(table, label="labels.0", scores=("scores.0",)).notes == []
    assert "cannot be sure" in refusal(table, label="labels.0")
    assert read(table, label="labels.1").chosen.scores == ("scores.1",)


@pytest.mark.parametrize("words", [("SAFE", "INJECTION"), ("b", "a")])
def test_confidence_is_noticed_where_predictions_are_spelled_unlike_the_labels(words):
    model = Model.drawn(0)
    table = {"y_true": model.positive, "pred": np.take(words, (model.p >= 0.5) * 1)}
    confident = table | {"score": model.confidence}
    assert "--predicted-class pred" in refusal(confident)
    assert "may be confidence" in read(confident, scores=("score",)).notes[0]
    assert read(table | {"score": model.p}).notes == []


def test_alerts_beside_another_flag_are_not_confidence():
    rng = np.random.default_rng(0)
    score = rng.uniform(0.5, 1, 400)
    y = rng.random(400) < 2 * score - 1
    for name in ("is_mobile", "old_decision"):
        got = read({"y_true": y, name: rng.random(400) < 0.5, "score": score})
        assert (got.chosen.scores, got.notes) == (("score",), [])


def test_a_copy_of_the_labels_is_never_offered_as_the_predicted_class():
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.4
    p = 1 / (1 + np.exp(-rng.normal(2 * y - 1)))
    table = {"y_true": y, "audited": y, "guess": p > 0.5, "sureness": np.maximum(p, 1 - p)}
    (note,) = read(table, scores=("sureness",)).notes
    assert "--predicted-class guess" in note


def test_too_few_alerts_to_tell_get_both_readings_and_no_command(command):
    columns = {"y": [1, 0, 1, 0], "old_prediction": [1, 0, 1, 0], "score": [0.9, 0.7, 0.6, 0.8]}
    pd.DataFrame(columns).to_csv("a.csv", index=False)
    _, hint, said = command("sweep", "a.csv")
    assert hint is None and said.count("--score score ") == 2


CONFIDENT = {
    "truth": [1, 0, 1, 0, 1],
    "pred": ["LABEL_1", "LABEL_0", "LABEL_0", "LABEL_1", None],
    "conf": [0.9, 0.93, 0.81, 0.6, 0.7],
}
AS_CONFIDENCE = {"score": "conf", "predicted_class": "pred", "nan_policy": "unflagged"}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_confidence_becomes_the_probability_that_it_spells(dtype, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 2)
    table = CONFIDENT | {"conf": np.array(CONFIDENT["conf"], dtype)}
    for most in (None, 10):
        found = th.sweep_table(table, **AS_CONFIDENCE, max_thresholds=most)
        assert found.thresholds.tolist() == [0.9, 0.6, 0.19, 0.07]
        assert found.at(0.19).recall == 2 / 3


@pytest.mark.parametrize(
    ("change", "keywords", "cause"),
    [
        ({"conf": [0.9, 0.1, 0.3, 0.6, 0.5]}, {}, "leave out predicted_class"),
        ({"conf": [90, 93, 81, 60, 70]}, {}, "from 0 to 1"),
        ({"pred": list("abbab")}, {}, "spell the classes alike"),
        ({}, {"lower_is_positive": True}, "does not apply"),
        ({}, {"label": "pred", "pos_label": "LABEL_1"}, "both the label and the predicted class"),
    ],
)
def test_what_cannot_be_confidence_is_refused(change, keywords, cause):
    with pytest.raises(th.InputError, match=cause):
        th.sweep_table(CONFIDENT | change, **AS_CONFIDENCE, **keywords)


def test_a_policy_remembers_how_its_rows_were_read(command):
    model = Model.drawn(2)
    truth = [*model.named(model.positive[:-5]), *["unsure"] * 5]
    columns = {"y": truth, "pred": model.named(model.p >= 0.5), "conf": model.confidence}
    pd.DataFrame(columns).to_csv("a.csv", index=False)
    reading = ["--predicted-class", "pred", "--ignore-label", "unsure", "--label", "y"]
    picked, *_ = command(
        "pick", "a.csv", *reading, "--min-recall", "90%", "--save", "p.json", "--json"
    )
    checked, *_ = command("check", "a.csv", "--policy", "p.json", "--json")
    assert checked["point"]["tp"] == picked["point"]["tp"] and checked["picked_on_this_data"]
    policy = th.load_policy("p.json")
    assert policy.to_dict()["format_version"] == 3 and "P(yes) from conf" in str(policy)
    assert policy.predict(model.p[:-5]).sum() == picked["point"]["flagged"]


def test_a_label_that_is_the_score_cut_looks_like_a_prediction(command):
    pd.DataFrame({"label": P > 0.5, "predict": P}).to_csv("a.csv", index=False)
    found, _, said = command("sweep", "a.csv", "--json")
    assert found is None and "the model's own prediction" in said
    assert command("sweep", "a.csv", "--label", "label", "--json")[0]["roc_auc"] == 1
    pd.DataFrame({"actual": P > 0.5, "predict": P}).to_csv("a.csv", index=False)
    assert command("sweep", "a.csv", "--json")[2] == ""
