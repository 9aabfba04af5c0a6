"""Keep a spreadsheet from running a cell of a CSV file, by one rule in Python and in SQL."""

import re

from thresholds.sources import cells
from thresholds.sources.workspace import literal

_STARTS = "=+-@\t\r\n"
_NEGATIVE_NUMBER = f"(?i)-(?:{cells.NUMBER['.']}|{cells.NUMBER[',']}|inf|infinity)"


def defused(cell: object, mark: str = "'") -> object:
    """With a mark that it is text, if it starts like a formula and is no negative number."""
    if not isinstance(cell, str) or not cell.startswith(tuple(_STARTS)):
        return cell
    return cell if re.fullmatch(_NEGATIVE_NUMBER, cell) else mark + cell


def defused_sql(text: str, mark: str) -> str:
    starts = " OR ".join(f"starts_with({text}, {literal(each)})" for each in _STARTS)
    is_number = f"regexp_full_match({text}, {literal(_NEGATIVE_NUMBER)})"
    return (
        f"CASE WHEN ({starts}) AND NOT {is_number} THEN {literal(mark)} || {text} ELSE {text} END"
    )
