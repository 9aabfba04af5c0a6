"""SQL that turns a column of text into numbers: NaN where missing, NULL where unreadable."""

from dataclasses import dataclass

from thresholds.sources import cells
from thresholds.sources.workspace import literal

_NAN = "'nan'::DOUBLE"
_MISSING = ", ".join(map(literal, sorted(cells.MISSING | cells.MAYBE_MISSING)))


def _tidy(cell: str) -> str:
    return f"replace(lower(trim({cell}, {literal(cells.PADDING)})), '{cells.MINUS}', '-')"


def _matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def number_sql(cell: str, decimal: str) -> str:
    """Cheapest forms first: DuckDB tries each only on the cells that the last one left."""
    text = _tidy(cell)
    inner = f"regexp_extract({text}, {literal(cells.WRAPPED)}, 1)"
    digits = f"regexp_replace({text}, {literal(cells.SEPARATORS[decimal])}, '', 'g')"
    digits = f"replace(replace({digits}, ',', '.'), '%', 'e-2')"
    usual = cell
    if decimal == ",":
        usual = f"CASE WHEN NOT contains({cell}, '.') THEN replace({cell}, ',', '.') END"
    return f"""coalesce(
        TRY_CAST({usual} AS DOUBLE),
        CASE WHEN {cell} IS NULL THEN {_NAN} END,
        TRY_CAST(CASE WHEN {_matches(text, cells.NUMBER[decimal])} THEN {digits}
                      WHEN {text} IN ({_MISSING}) THEN 'nan'
                      WHEN NOT contains({text}, '.') THEN {text} END AS DOUBLE),
        TRY_CAST({inner} AS DOUBLE))"""


def plain_number_sql(cell: str) -> str:
    """Only numbers as programs write them, which leave no doubt about the decimal mark."""
    return (
        f"coalesce(TRY_CAST({cell} AS DOUBLE), "
        f"CASE WHEN {cell} IS NULL OR lower({cell}) IN ({_MISSING}) THEN {_NAN} END)"
    )


def whole_number_sql(cell: str) -> str:
    """Exact beyond 2**53, where doubles are not. NULL for anything but a whole number."""
    text = _tidy(cell)
    return f"CASE WHEN {_matches(text, r'[+-]?[0-9]+')} THEN TRY_CAST({text} AS HUGEINT) END"


@dataclass(frozen=True)
class Marks:
    """A cell that shows each way of writing numbers, if the column has one."""

    point: str | None = None
    comma: str | None = None
    # Such as 1,234 and 1.234, which are numbers either way.
    either_comma: str | None = None
    either_point: str | None = None


def marks_sql(cell: str) -> list[str]:
    """Aggregates that fill `Marks`."""
    text = f"CASE WHEN contains({cell}, ',') OR contains({cell}, '.') THEN {_tidy(cell)} END"
    either = r"[+-]?[1-9][0-9]{0,2}[%s][0-9]{3}\W*"
    point, comma = (_matches(text, cells.NUMBER[mark]) for mark in ".,")
    tests = [f"{point} AND NOT {comma}", f"{comma} AND NOT {point}"]
    tests += [_matches(text, either % mark) for mark in ",."]
    return [f"min({cell}) FILTER ({test})" for test in tests]
