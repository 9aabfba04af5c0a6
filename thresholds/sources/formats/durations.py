"""Durations in Parquet, which stores them as bare integers."""

import base64
import struct
from collections.abc import Iterator
from contextlib import suppress

_DURATION = 18  # in the union Type of Arrow's Schema.fbs


def duration_text(cell: str, digits: int) -> str:
    """SQL for a count of units of 10**-digits seconds, as hours, minutes and seconds."""
    s, fraction = f"abs({cell}) // {10**digits}", f"abs({cell}) % {10**digits}"
    clock = f"printf('%02d:%02d:%02d', {s} // 3600, {s} // 60 % 60, {s} % 60)"
    rest = f"if({fraction} = 0, '', printf('.%0{digits or 1}d', {fraction}))"
    return f"if({cell} < 0, '-', '') || {clock} || {rest}"


def duration_digits(arrow_schema: bytes) -> Iterator[tuple[int, int]]:
    """Each column of durations, and the decimal places of a second that its unit stands for.

    Parquet has no such type, and DuckDB does not read the FlatBuffer in which Arrow notes it.
    """

    def number(form: str, at: int) -> int:
        return struct.unpack_from(f"<{form}", data, at)[0]

    def follow(at: int) -> int:
        return at + number("I", at)

    def member(table: int, slot: int) -> int:
        """Where a table's member is, or 0 if it has its default value."""
        layout, entry = table - number("i", table), 4 + 2 * slot
        offset = number("H", layout + entry) if entry < number("H", layout) else 0
        return offset and table + offset

    with suppress(ValueError, struct.error):
        data = base64.b64decode(arrow_schema)[8:]
        schema = follow(member(follow(0), 2))
        fields = follow(member(schema, 1))
        for column in range(number("I", fields)):
            field = follow(fields + 4 + 4 * column)
            if number("B", member(field, 2)) == _DURATION:
                unit = member(follow(member(field, 3)), 0)
                yield column, 3 * (number("H", unit) % 4 if unit else 1)
