"""Write zoned times, periods and durations in SQL, where they are not stored as they are shown.

Times and periods are written as pandas prints them, so a group has one name in every format.
"""

import base64
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from thresholds.sources.formats.parts import Part
from thresholds.sources.workspace import literal

_DURATION = 18  # in the union Type of Arrow's Schema.fbs
# A period is stored as a count from 1970.
_MONTH = "(DATE '1970-01-01' + to_months(CAST({} AS INTEGER)))"
_WEEK = "CAST(DATE '1969-12-22' + CAST(7 * {} AS INTEGER) AS VARCHAR)"
_PERIODS = {
    "Y-DEC": "CAST(1970 + {0} AS VARCHAR)",
    "Q-DEC": f"year({_MONTH.format('3 * {0}')}) || 'Q' || quarter({_MONTH.format('3 * {0}')})",
    "M": f"strftime({_MONTH}, '%Y-%m')",
    "W-SUN": f"{_WEEK.format('{0}')} || '/' || {_WEEK.format('{0} + 6')}",
    "D": "CAST(DATE '1970-01-01' + CAST({} AS INTEGER) AS VARCHAR)",
}


def name_times(part: Part, column: int, zone: str | None, period: str | None) -> None:
    """Tell a part how to name the cells of a column with this time zone or period, if either."""
    if zone:
        part.namers[column] = partial(_zoned, zone)
    elif period and (template := _PERIODS.get(period.replace("A-", "Y-"))):
        part.namers[column] = template.format
    elif period:
        part.unusable[column] = f"holds periods of the kind {period}. Save them as text."


def _zoned(zone: str, cell: str) -> str:
    utc = f"timezone('UTC', {cell})"
    local = f"timezone({literal(zone)}, {cell})"
    if fixed := re.fullmatch(r"([+-])(\d\d:\d\d)", zone):
        local = f"({utc} {fixed[1]} INTERVAL '{fixed[2]}:00')"
    minutes = f"date_diff('minute', {utc}, {local})"
    return (
        f"replace(strftime({local}, '%Y-%m-%d %H:%M:%S.%f'), '.000000', '') "
        f"|| if({minutes} < 0, '-', '+') "
        f"|| printf('%02d:%02d', abs({minutes}) // 60, abs({minutes}) % 60)"
    )


def duration_text(cell: str, digits: int) -> str:
    """Write SQL that shows a count of 10**-digits seconds as hours, minutes and seconds."""
    s, fraction = f"abs({cell}) // {10**digits}", f"abs({cell}) % {10**digits}"
    clock = f"printf('%02d:%02d:%02d', {s} // 3600, {s} // 60 % 60, {s} % 60)"
    rest = f"if({fraction} = 0, '', printf('.%0{digits or 1}d', {fraction}))"
    return f"if({cell} < 0, '-', '') || {clock} || {rest}"


def duration_digits(arrow_schema: bytes) -> Iterator[tuple[int, int]]:
    """Yield each Parquet column of durations, with its unit as decimal places of a second.

    Parquet has no such type, and DuckDB does not read the FlatBuffer in which Arrow notes it.
    """

    def number(form: str, at: int) -> int:
        return struct.unpack_from(f"<{form}", data, at)[0]

    def follow(at: int) -> int:
        return at + number("I", at)

    def member(table: int, slot: int) -> int:
        """Find a table's member. It is at 0 if it has its default value."""
        layout, entry = table - number("i", table), 4 + 2 * slot
        offset = number("H", layout + entry) if entry < number("H", layout) else 0
        return table + offset if offset else 0

    with suppress(ValueError, struct.error):
        data = base64.b64decode(arrow_schema)[8:]
        schema = follow(member(follow(0), 2))
        fields = follow(member(schema, 1))
        for column in range(number("I", fields)):
            field = follow(fields + 4 + 4 * column)
            if number("B", member(field, 2)) == _DURATION:
                unit = member(follow(member(field, 3)), 0)
                yield column, 3 * (number("H", unit) % 4 if unit else 1)
