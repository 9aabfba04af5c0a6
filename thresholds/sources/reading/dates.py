"""Read a column of times: dates, timestamps, or numbers.

A sample of the cells shows how the column is spelled, and every row must then be spelled so. A time
with a zone becomes UTC. A spelling that can be read in two ways is asked about.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option
from thresholds.sources import cells
from thresholds.sources.formats.opening import Field, Source
from thresholds.sources.workspace import literal

_ISO = re.compile(r"\d{4}-\d\d?-\d\d?")
_TIME_OF_DAY = re.compile(r"[ T,]+\d\d?:\d\d.*")
_DATES = [
    *(mark.join(order) for mark in "/.-" for order in (["%d", "%m", "%Y"], ["%m", "%d", "%Y"])),
    *(mark.join(order) for mark in "/.-" for order in (["%d", "%m", "%y"], ["%m", "%d", "%y"])),
    *("%y/%m/%d", "%y-%m-%d", "%y.%m.%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
]
_CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p"]
_CLOCKS += ["%H:%MZ", "%H:%M%z", "%H:%M:%S%z", "%H:%M:%S %z", "%I:%M%p"]
_PARTS = {"%d": "day", "%m": "month", "%y": "year"}
# Short names of zones are left out, since BST, CST and IST each stand for several.
_CLOCK_AND_ZONE = r"[^:]*:[\d:.,]+ ?(Z|UTC|GMT|[+-][\d:]+|\w+/[\w/]+)?"
_NOT_A_TIME = np.iinfo(np.int64).min  # as NumPy stores NaT


def time_field(source: Source, column: int, time_format: str | None) -> Field:
    """Make a field that loads as microseconds since 1970, or as floats if it holds numbers.

    A cell that is empty or cannot be read is NaT or NaN. `as_times` finishes the loaded array.
    """
    sample = [cell.strip() for cell in source.sample[column] if not cells.is_missing(cell)]
    if time_format is not None:
        formats = [_checked_format(time_format)]
    elif 2 * sum(cells.number(cell) is not None for cell in sample) >= len(sample):
        return Field(source, column, "time", parse=_as_number)
    elif 2 * sum(bool(_ISO.match(cell)) for cell in sample) > len(sample):
        return Field(source, column, "time", parse=_as_iso_time)
    else:
        where = f"{source.name}: the times in {listing([source.columns[column]])}"
        formats = _with_clocks(_date_format(sample, where), sample[0])
    return Field(source, column, "time", parse=partial(_as_formatted_time, formats))


def as_times(loaded: np.ndarray) -> np.ndarray:
    return loaded.view("datetime64[us]") if loaded.dtype == np.int64 else loaded


def _checked_format(spelling: str) -> str:
    """Refuse a format that cannot read back its own year and month, or has minutes but no hour."""
    with suppress(ValueError, re.error):
        written = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC).strftime(spelling)
        read = datetime.strptime(written, spelling)
        if (read.year, read.month) == (2026, 3) and (read.hour or not (read.minute or read.second)):
            return spelling
    raise InputError(
        f"{option('time_format', spelling)} spells no date. Write it like %d/%m/%Y %H:%M, where "
        "%m is the month and %M the minute."
    )


def _date_format(sample: Sequence[str], where: str) -> str:
    """Find the one format that fits the most dates."""
    dates = {_TIME_OF_DAY.sub("", cell) for cell in sample}
    fits = {each: sum(_fits(date, each) for date in dates) for each in _DATES}
    best = [each for each in _DATES if fits[each] == max(fits.values())]
    example = listing(sample[:1])
    if not fits[best[0]]:
        raise InputError(
            f"{where}, such as {example}, are no dates that can be read. Write them like "
            f"2026-03-01, or give their spelling, as in {option('time_format', '%d/%m/%Y %H.%M')}."
        )
    if len(best) > 1 and "%m" in best[0]:  # The name of a month leaves no doubt.
        answers = " or ".join(option("time_format", each) for each in best)
        firsts = " or ".join(f"the {_PARTS[each[:2]]} first" for each in best)
        raise InputError(
            f"{where}, such as {example}, could have {firsts}. Say which, with {answers}."
        )
    return best[0]


def _fits(text: str, spelling: str) -> bool:
    with suppress(ValueError, re.error):  # The second is for a code that comes twice.
        datetime.strptime(text, spelling)
        return True
    return False


def _with_clocks(date: str, example: str = "") -> list[str]:
    """List a date's format with every time of day. The example's comes first, which is quicker."""
    formats = [date, *(f"{date}{gap}{clock}" for gap in (" ", ", ", "T") for clock in _CLOCKS)]
    return sorted(formats, key=lambda each: not _fits(example, each))


def _as_number(cell: str, stored: str) -> str:
    return f"coalesce(TRY_CAST({cell} AS DOUBLE), 'nan')"


def _as_iso_time(cell: str, stored: str) -> str:
    if stored.startswith(("DATE", "TIMESTAMP")):
        return _microseconds(cell)
    text = f"CAST({cell} AS VARCHAR)"
    # The quick cast ignores what follows a time, such as PM, and in some releases an offset.
    is_bare = f"strlen({text}) <= 10 OR regexp_full_match({text}, '[^:]*(:[0-9:.]+Z?)?')"
    is_plain = f"regexp_full_match(trim({text}), {literal(_CLOCK_AND_ZONE)})"
    return _microseconds(
        f"CASE WHEN {is_bare} THEN TRY_CAST({text} AS TIMESTAMP) END",
        f"CASE WHEN {is_plain} THEN TRY_CAST(replace(trim({text}), ',', '.') AS TIMESTAMPTZ) END",
        _parsed(text, _with_clocks("%Y-%m-%d")),
    )


def _as_formatted_time(formats: Sequence[str], cell: str, stored: str) -> str:
    if stored.startswith(("DATE", "TIMESTAMP")):
        return _microseconds(cell)
    if len(formats) == 1 and not re.search("%[HI]", formats[0]):
        formats = _with_clocks(formats[0])
    text = f"CAST({cell} AS VARCHAR)"
    return _microseconds(_parsed(text, formats[:1]), _parsed(text, formats))


def _parsed(text: str, formats: Sequence[str]) -> str:
    return f"try_strptime({text}, [{', '.join(map(literal, formats))}])"


def _microseconds(*tries: str) -> str:
    return f"coalesce({', '.join(f'epoch_us({each})' for each in tries)}, {_NOT_A_TIME})"
