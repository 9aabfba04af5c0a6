"""A label plan holds labels that may exist nowhere else, so no other output may replace it."""

import shutil
from pathlib import Path

import pytest

import thresholds as th

PLAN = Path(__file__).parent.parent / "stored" / "fixtures" / "plan_v1.json"
DATA = "spam.csv --score boosting"


@pytest.mark.parametrize(
    "command",
    [
        f"pick {DATA} --min-recall 1 --save",
        f"check {DATA} --min-recall 1 --junit",
        f"sweep {DATA} --at 0.5 --markdown",
        f"label {DATA} --plan new.json --budget 400 --min-precision 90% --save",
    ],
)
def test_no_output_of_a_command_replaces_a_plan(run, command):
    shutil.copy(PLAN, "labels.json")
    refused = run(f"{command} labels.json")
    assert refused.status == 2 and "labels.json is a label plan" in refused.err
    assert Path("labels.json").read_bytes() == PLAN.read_bytes()


def test_a_policy_replaces_any_file_but_a_plan(tmp_path):
    point, path = th.sweep([1, 0], [0.8, 0.3]).pick(), tmp_path / "saved.json"
    for earlier in (b"", b"[1]", b"\xff\x00\xfe", b'{"format": "threshold-sweep policy"}'):
        path.write_bytes(earlier)
        point.save(path)
        assert th.load_policy(path).threshold == 0.8
    shutil.copy(PLAN, path)
    with pytest.raises(th.InputError, match="is a label plan"):
        point.save(path)
    assert path.read_bytes() == PLAN.read_bytes()
