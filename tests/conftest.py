import json
import shutil
from dataclasses import dataclass

import pytest

from thresholds.cli import main


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not strict JSON")

        content = json.loads(self.out, parse_constant=refuse)
        assert content["schema_version"] == 1
        return content


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, spam_csv):
    """Run a command in a fresh folder that holds spam.csv. Extra arguments are not split."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(spam_csv, "spam.csv")

    def run_command(line, *arguments):
        status = main([*line.split(), *arguments])
        return Run(status, *capsys.readouterr())

    return run_command


@pytest.fixture
def write(tmp_path):
    def write_csv(name, **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        (tmp_path / name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))

    return write_csv
