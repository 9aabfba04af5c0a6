"""The parts that every result prints: one table of metrics, and one list of notes."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from thresholds.core import text
from thresholds.decide.context import DataSummary

Column = tuple[str, bool]  # its heading, and whether it is aligned left


class Cell(NamedTuple):
    """Some text in a table, with the heading of its column."""

    heading: str
    text: str
    is_number: bool = False


class Reading(NamedTuple):
    """One metric at one threshold, in words. A part that does not apply is empty."""

    name: str
    value: str  # "68.2%"
    fraction: str  # "161 of 236"
    counts: str  # "161 of 236 flagged"
    interval: str  # "61.9% to 74.1%"
    required: str = ""  # ">= 90%"
    status: str = ""


class Row(NamedTuple):
    """What a table says of one threshold: its `readings`, and the cells on either side of them."""

    before: Sequence[Cell]
    readings: Sequence[Reading]
    after: Sequence[Cell] = ()


def metric_table(
    rows: Sequence[Row],
    *,
    line_for_each: Literal["row", "metric"] = "row",
    value_heading: str = "",
    interval_heading: str = "",
) -> str:
    """Lay out the metrics at some thresholds. A column that is empty throughout is left out.

    A line for each row suits many groups or models, and puts each metric under its own name. A
    line for each metric suits few thresholds, and has room for longer counts and for requirements.
    """
    if line_for_each == "row":
        return _grid_of([_across(row, interval_heading) for row in rows])
    lines = [line for row in rows for line in _down(row, value_heading, interval_heading)]
    columns = [cells for cells in zip(*lines, strict=True) if any(c.text for c in cells)]
    body = [[cell.text for cell in line] for line in zip(*columns, strict=True)]
    headings = [cells[0].heading for cells in columns]
    left = [place for place, cells in enumerate(columns) if not cells[0].is_number]
    headed = [
        line
        for row in rows
        for line in _down(row, value_heading or "value", interval_heading, "metric", "result")
    ]
    return text.table(
        [headings, *body] if any(headings) else body,
        left=left,
        indent="  ",
        cells=_grid_of(headed).cells,
    )


def _grid_of(lines: Sequence[Sequence[Cell]]) -> text.Table:
    return grid(
        [(cell.heading, not cell.is_number) for cell in lines[0]],
        [[cell.text for cell in line] for line in lines],
    )


def _across(row: Row, interval_heading: str) -> list[Cell]:
    cells = list(row.before)
    for reading in row.readings:
        cells += [
            Cell(reading.name, reading.value, is_number=True),
            Cell("", in_brackets(reading.fraction)),
            Cell(interval_heading, reading.interval),
        ]
    return [*cells, *row.after]


def _down(
    row: Row,
    value_heading: str,
    interval_heading: str,
    name_heading: str = "",
    status_heading: str = "",
) -> list[list[Cell]]:
    lines, before, after = [], row.before, row.after
    for reading in row.readings:
        cells = [
            Cell(name_heading, reading.name),
            Cell(value_heading, reading.value, is_number=True),
            Cell("", in_brackets(reading.counts)),
            Cell(interval_heading, reading.interval),
            Cell("required", reading.required),
            Cell(status_heading, reading.status),
        ]
        lines.append([*before, *cells, *after])
        # The row's own cells are written on its first line only.
        before = [cell._replace(text="") for cell in before]
        after = [cell._replace(text="") for cell in after]
    return lines


def in_brackets(detail: str) -> str:
    return f"({detail})" if detail else ""


def grid(columns: Sequence[Column], body: Sequence[Sequence[str]]) -> text.Table:
    """Lay out a table without its empty columns.

    A column without a heading holds details of the one before, and the two share its heading.
    """
    kept: list[tuple[str, bool, list[str]]] = []
    for (heading, is_left), cells in zip(columns, zip(*body, strict=True), strict=True):
        if any(cells) and heading:
            kept.append((heading, is_left, list(cells)))
        elif any(cells):
            heading, _, values = kept.pop()
            width = max(map(len, values))
            joined = [f"{value:>{width}} {cell}" for value, cell in zip(values, cells, strict=True)]
            kept.append((heading, True, joined))
    lines = list(zip(*([heading, *cells] for heading, _, cells in kept), strict=True))
    left = [place for place, (_, is_left, _) in enumerate(kept) if is_left]
    return text.table(lines, left=left, indent="  ")


def notes(
    data: DataSummary,
    *,
    shows_bounds: bool,
    on_points: Iterable[str] = (),
    on_rows: Iterable[str] | None = None,
    above: str = "",
    suggest_strata: bool = True,
) -> list[str]:
    """List what a reader could not tell from a result's numbers, in the order of every result.

    `on_points` are the result's remarks on its thresholds. `on_rows` replaces the data's own
    account of its rows, for classes or models that each lost different ones. What the text `above`
    the notes has already said of the projection or of the sampling plan is not said again.
    A result that takes no strata must not `suggest_strata`.
    """
    found = list(on_points)
    above = above.replace("\n", " ")  # long prose is printed one sentence a line
    if data.expected_in is not None and data.expected_in not in above:
        found.append(f"Counts are those expected in {data.expected_in}.")
    if shows_bounds:
        reasons = (data.design.why_withheld(), data.design.why_strata_would_help())
        given = [reason.casefold() for reason in reasons if reason and reason in above]
        for caveat in data.design.caveats(suggest_strata=suggest_strata):
            if not any(reason in caveat.casefold() for reason in given):
                found.append(caveat)
    return [*found, *(data.notes() if on_rows is None else on_rows)]
