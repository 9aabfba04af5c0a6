import json
from pathlib import Path

import numpy as np
import pytest

import thresholds as th
from thresholds.decide.policy_use import was_picked_on

VERSION_1 = Path(__file__).parent.parent / "stored" / "fixtures" / "policy_v1.json"


def test_version_1_opens_whole(spam):
    policy = th.load_policy(VERSION_1)
    stored = json.loads(VERSION_1.read_text())
    assert {key: policy.to_dict()[key] for key in stored} == stored
    flagged = policy.predict(spam["boosting"])
    assert flagged[spam["label"] == 1].sum() == stored["counts"]["tp"]
    assert flagged[spam["label"] == 0].sum() == stored["counts"]["fp"]
    assert was_picked_on(policy, th.sweep(spam["label"][::-1], spam["boosting"][::-1]).context)
    assert not was_picked_on(policy, th.sweep(spam["label"][1:], spam["boosting"][1:]).context)


def test_version_3_opens_whole():
    path = VERSION_1.with_name("policy_by_strata_v3.json")
    policy = th.load_policy(path)
    assert (policy.strata, policy.no_cluster) == ((0.8,), True)
    assert policy.to_dict() == json.loads(path.read_text())


@pytest.mark.parametrize("path", sorted(VERSION_1.parent.glob("policy_*.json")))
def test_a_stored_policy_is_saved_again_as_the_same_bytes(tmp_path, path):
    th.load_policy(path).save(tmp_path / "p.json")
    assert (tmp_path / "p.json").read_text("utf-8") == path.read_text("utf-8")


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize(
    "scores",
    [[0.1 + 0.2, 0.3], np.float32([0.7, 0.1]), [2**60 + 1, 2**60], [np.inf, -np.inf]],
)
def test_a_saved_policy_makes_the_same_decisions(tmp_path, scores, lower):
    y = ["é", "b"][:: -1 if lower else 1]
    th.sweep(y, scores, pos_label="é", lower_is_positive=lower).pick().save(tmp_path / "p.json")
    policy = th.load_policy(tmp_path / "p.json")
    assert policy.predict(scores).tolist() == [not lower, lower]
    assert policy.pos_label == "é"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 4, "threshold": {}}, "newer.*Upgrade"),
        ({"strata": [0.5]}, "damaged.*sampling"),
        ({"strata": "0.5"}, "Expected `array.*strata"),
        ({"no_cluster": 1}, "Expected `bool`.*no_cluster"),
        ({"format_version": "1"}, "does not state"),
        ({"threshold": "high"}, r"'high' - at `\$.threshold"),
        ({"threshold": float("nan")}, "NaN is not a finite number"),
        ({"threshold": 10**400}, "not a finite number"),
        ({"threshold": True}, "got `bool`.*threshold"),
        ({"counts": {"tp": -1, "fp": 0, "fn": 0, "tn": 0}}, ">= 0.*counts.tp"),
        ({"threshold": None}, "no threshold"),
        ({"lower_is_positive": "false"}, "Expected `bool`.*lower_is_positive"),
        ({"requirements": {"min_precison": 0.9}}, "'requirements' cannot be"),
        ({"requirements": {"min_precision": 90}}, "damaged.*rate"),
        ({"prevalence": 7}, "damaged.*prevalence"),
        ({"treshold": 0.5}, "unknown field `treshold`"),
        ({"group_thresholds": {"a": 0.1}}, "disagree"),
    ],
)
def test_a_wrong_value_is_refused(tmp_path, change, message):
    (tmp_path / "p.json").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(th.InputError, match=message):
        th.load_policy(tmp_path / "p.json")


@pytest.mark.parametrize(
    "damage",
    [
        lambda raw: raw[:100],
        lambda raw: b"",
        lambda raw: b"\x89PNG\xff",
        lambda raw: b"[" * 100_000,
        lambda raw: b"[]",
        lambda raw: raw.replace(b'"volume"', b'"threshold"'),
        lambda raw: raw.replace(b'"lower_is_positive": false,', b""),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    (tmp_path / "p.json").write_bytes(damage(VERSION_1.read_bytes()))
    with pytest.raises(th.InputError, match=r"p\.json is damaged"):
        th.load_policy(tmp_path / "p.json")


def test_a_file_saved_again_by_a_windows_editor_opens(tmp_path):
    (tmp_path / "p.json").write_text(VERSION_1.read_text(), "utf-8-sig", newline="\r\n")
    assert th.load_policy(tmp_path / "p.json") == th.load_policy(VERSION_1)


@pytest.mark.parametrize("lower", [False, True])
def test_a_float32_policy_holds_for_the_same_scores_saved_as_text(tmp_path, lower):
    scores = np.random.default_rng(0).random(40, np.float32)
    as_text = [float(str(score)) for score in scores]
    s = th.sweep(np.ones(40, bool), scores, lower_is_positive=lower)
    for size in range(1, 41):
        s.pick(max_flagged=size).save(tmp_path / "p.json")
        policy = th.load_policy(tmp_path / "p.json")
        assert [policy.predict(each).sum() for each in (scores, scores.astype(float), as_text)] == [
            size
        ] * 3


def test_a_check_overrides_a_policy_one_field_at_a_time(spam):
    s = th.sweep(spam["label"], spam["boosting"])
    groups = th.sweep_groups(spam["label"], spam["boosting"], spam["capitals"])
    earlier = th.sweep(spam["label"][1:], spam["boosting"][1:])
    point = earlier.project(prevalence=0.01).pick(min_precision=0.3, confidence_level=0.95)
    for subject in (s, groups):
        spelled_out = subject.project(0.01, 1e5).check(
            point.threshold, min_precision=0.3, min_recall=0.1, confidence_level=0.95
        )
        assert (
            subject.project(volume=1e5).check(point, min_recall=0.1).to_dict()
            == spelled_out.to_dict()
        )
    with pytest.raises(th.InputError, match="opposite"):
        th.sweep([0, 1], [1, 2], lower_is_positive=True).check(point)
    with pytest.raises(th.InputError, match="by group"):
        s.check(groups.pick(min_precision=0.9))
