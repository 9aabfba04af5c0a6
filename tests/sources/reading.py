"""What the reader's tests share."""

from types import SimpleNamespace

import numpy as np
import pytest

from thresholds import InputError
from thresholds.core.text import command_line_wording
from thresholds.inputs.labels import Coded
from thresholds.sources.reading.reader import open_table
from thresholds.sources.request import Request
from thresholds.sources.tables import rows_of

LABELS = [1, 0, 1, 0, 0]
SCORES = [0.93, 0.5, 0.25, 0.125, 0.7]


def lines(template, labels=LABELS, scores=SCORES):
    """One line a row. The template may use {y}, {s}, {c} (a decimal comma) and {i}."""
    return "".join(
        template.format(y=y, s=s, c=str(s).replace(".", ","), i=i)
        for i, (y, s) in enumerate(zip(labels, scores, strict=True), 1)
    )


CLEAN = "label,score\n" + lines("{y},{s}\n")


def save(folder, content, name="data.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def plain(column):
    """A column as a list, with None for what is missing."""
    if isinstance(column, Coded):
        return [None if code < 0 else column.values[code] for code in column.codes]
    if isinstance(column, dict):
        return {name: plain(values) for name, values in column.items()}
    if column is None:
        return None
    return [None if value != value else value for value in np.ma.asarray(column).tolist()]


def read(*sources, **request):
    with command_line_wording(), open_table(sources, Request(**request)) as table:
        columns = table.read()
    models = plain(columns.scores)
    return SimpleNamespace(
        labels=plain(columns.labels),
        scores=next(iter(models.values())),
        models=models,
        weights=plain(columns.weights),
        groups=plain(columns.groups),
        columns=columns,
        rows=lambda: rows_of(columns, table.request),
        chosen=table.chosen,
        notes=table.notes,
        paths=table.paths,
    )


def assert_clean(*sources, **request):
    got = read(*sources, **request)
    assert (got.labels, got.scores) == (LABELS, SCORES)
    return got


def refusal(*sources, **request):
    """The message for input that fails anywhere up to the checked rows."""
    with (
        pytest.raises(InputError) as caught,
        command_line_wording(),
        open_table(sources, Request(**request)) as table,
    ):
        rows_of(table.read(), table.request)
    return str(caught.value)
