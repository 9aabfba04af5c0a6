"""Divide a log's rows into periods, by their dates, timestamps or whole numbers."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from numbers import Integral
from typing import Any

import numpy as np

from thresholds.core.arguments import choice, whole_number
from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import listing, option, plural
from thresholds.inputs.arrays import Locate, first_rows, library_of, unnamed

UNITS = ("hour", "day", "week", "month")
MOST_PERIODS = 100_000
_EARLIEST, _LATEST = np.datetime64("1900", "us"), np.datetime64("2200", "us")
_UNIX_TIMES_FROM = 1e9  # which is September 2001, in seconds
_MONDAY = np.datetime64("1970-01-05")
_HOUR = 3600 * 10**6  # in microseconds

Every = str | int | None
Start = date | datetime | int


@dataclass(frozen=True)
class Periods:
    """The periods that have rows, in time order."""

    starts: Array
    unit: str  # one of `UNITS`, or "period" for numbers
    ends_unfinished: bool  # whether the times show that the last may still gain rows

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def n_finished(self) -> int:
        return len(self) - 1 if self.ends_unfinished else len(self)

    def start(self, period: int) -> Start:
        return self.starts[period].item()

    def stamp(self, period: int) -> str | int:
        """Write a period's start for JSON, as `since` takes it."""
        start = self.start(period)
        return start if isinstance(start, int) else start.isoformat()

    def name(self, period: int) -> str:
        start = self.start(period)
        if isinstance(start, int):
            return str(start)
        return start.strftime(
            {"hour": "%Y-%m-%d %H:%M", "month": "%Y-%m"}.get(self.unit, "%Y-%m-%d")
        )

    def phrase(self, period: int) -> str:
        """Name a period within a sentence."""
        lead = {"week": "the week of ", "period": "period "}.get(self.unit, "")
        return lead + self.name(period)

    def when(self, period: int) -> str:
        preposition = {"hour": "at", "day": "on"}.get(self.unit, "in")
        return f"{preposition} {self.phrase(period)}"


def read_times(column: Any, time_format: str | None) -> Array:
    """Turn a column of a Python caller's into datetime64 or numbers, as a file's would be."""
    column = unnamed(column)
    kind = getattr(getattr(column, "dtype", None), "kind", None)
    if kind == "M" and library_of(column) == "pandas":  # which gives a zoned time in UTC
        return column.to_numpy("datetime64[us]")
    array = column if kind in ("O", None) else np.asarray(column)
    if isinstance(array, np.ndarray) and array.ndim == 1 and time_format is None:
        if array.dtype.kind == "M":
            return array.astype("datetime64[us]")
        if array.dtype.kind in "iuf":
            return array

    from thresholds.sources.reading.reader import read_time_column

    return read_time_column(column, time_format)


def checked_times(times: Array, every: Every, name: str, locate: Locate) -> Array:
    """Refuse a row that cannot be placed in time. Return datetime64[us], or whole numbers."""
    if every is not None and not isinstance(every, Integral):
        choice("every", every, UNITS)
    if times.dtype.kind != "M":
        _refuse_rows(~np.isfinite(times), "is missing or is no number", name, locate)
        if not (isinstance(every, str) and times.min() >= _UNIX_TIMES_FROM):
            return _whole_numbers(times, every, name, locate)
        # Seconds, milliseconds, microseconds and nanoseconds are a thousand times apart.
        thousands = int(np.log10(times.min() / _UNIX_TIMES_FROM) // 3)
        microseconds = np.minimum(times * (1e6 / 1000**thousands), 2.0**62)
        times = microseconds.astype(np.int64).view("datetime64[us]")
    elif isinstance(every, Integral):
        raise InputError(f"{name} holds dates, so {option('every')} is one of {listing(UNITS)}.")
    if not (times.min() >= _EARLIEST and times.max() < _LATEST):  # The least is NaT if any is.
        _refuse_rows(np.isnat(times), "is missing or spelled unlike the others", name, locate)
        is_outside = (times < _EARLIEST) | (times >= _LATEST)
        _refuse_rows(is_outside, "is outside the years 1900 to 2199", name, locate)
    return times


def _whole_numbers(times: Array, every: Every, name: str, locate: Locate) -> Array:
    if every is None and times.min() >= _UNIX_TIMES_FROM:
        raise InputError(
            f"The numbers in {name}, such as {times[0]:.0f}, could be Unix times or could number "
            f"the periods. For the first give {option('every', 'day')}, and for the second "
            f"{option('every', 1)}."
        )
    if every not in (None, "day") and isinstance(every, str):
        raise InputError(
            f"{name} holds numbers, which have no {every}s. Give how many make a period, as in "
            f"{option('every', 7)}, or read them as dates, as in {option('time_format', '%Y%m%d')}."
        )
    is_unfit = (times != np.floor(times)) | (np.abs(times) > 2**53)
    _refuse_rows(is_unfit, "is neither a date nor a whole number of up to 15 digits", name, locate)
    return times.astype(np.int64)


def _refuse_rows(is_bad: Array, fault: str, name: str, locate: Locate) -> None:
    if len(places := np.flatnonzero(is_bad)):
        raise InputError(
            f"The time in {name} {fault} on {plural(len(places), 'row')}: "
            f"{first_rows(places, locate)}. Correct or remove those rows."
        )


def rows_between(times: Array, since: object, until: object, name: str) -> Array:
    """Mark the rows from `since` on, and before `until`. Either may be None."""
    kept = np.ones(len(times), bool)
    if since is not None:
        kept &= times >= _moment("since", since, times, name)
    if until is not None:
        kept &= times < _moment("until", until, times, name)
    if not kept.any():
        ends = np.array([times.min(), times.max()])
        first, last = np.datetime_as_string(ends, "auto") if ends.dtype.kind == "M" else ends
        asked = {"since": since, "until": until}
        given = " ".join(option(key, str(time)) for key, time in asked.items() if time is not None)
        raise InputError(f"No row is left by {given}: {name} runs from {first} to {last}.")
    return kept


def _moment(keyword: str, given: object, times: Array, name: str) -> np.datetime64 | int:
    has_dates = times.dtype.kind == "M"
    with suppress(ValueError):
        return _as_time(str(given)) if has_dates else int(str(given))
    like = "a date, such as 2026-03-01" if has_dates else "a whole number"
    raise InputError(f"{option(keyword)} must be {like}, as {name} is, not {listing([given])}.")


def _as_time(written: str) -> np.datetime64:
    time = datetime.fromisoformat(written + "-01" if len(written) == len("2026-03") else written)
    if time.tzinfo is not None:
        time = time.astimezone(UTC).replace(tzinfo=None)
    return np.datetime64(time, "us")


def divide(times: Array, every: Every) -> tuple[Periods, Array]:
    """Return the periods, and the number of each row's."""
    if times.dtype.kind == "M":
        unit = str(every or "day")
        step, hours = ("h", 1) if unit == "hour" else ("D", 24)
        whole, rest = np.divmod(times.view(np.int64), hours * _HOUR)
        steps, of_row = _distinct(whole)
        steps, has_clock = steps.view(f"datetime64[{step}]"), bool(rest.any())
        starts, next_start = _calendar_starts(steps, unit), _calendar_starts(steps[-1] + 1, unit)
    else:
        length = whole_number("every", every, at_least=1) if isinstance(every, Integral) else 1
        unit, has_clock = "period", False
        steps, of_row = _distinct(times)
        starts, next_start = steps // length * length, (steps[-1] + 1) // length * length
    # Times that are all starts of periods cannot show that the last is still running.
    is_unfinished = has_clock or ((starts != steps).any() and next_start == starts[-1])
    starts, of_step = np.unique(starts, return_inverse=True)
    if len(starts) > MOST_PERIODS:
        longer = option("every", 1000 if unit == "period" else "month")
        raise InputError(
            f"The log has {len(starts):,} periods, and the most is {MOST_PERIODS:,}. "
            f"Make them longer, as with {longer}."
        )
    periods = Periods(starts, unit, bool(is_unfinished))
    return periods, of_row if len(starts) == len(steps) else of_step[of_row]


def _calendar_starts(steps: Array, unit: str) -> Array:
    if unit == "week":
        return steps - (steps - _MONDAY) % np.timedelta64(7, "D")
    return steps.astype("datetime64[M]").astype(steps.dtype) if unit == "month" else steps


def _distinct(numbers: Array) -> tuple[Array, Array]:
    """Return the distinct numbers in order, and each row's place among them."""
    lowest = numbers.min()
    if numbers.max() - lowest > max(len(numbers), MOST_PERIODS):
        return np.unique(numbers, return_inverse=True)
    # Counting is several times quicker than the sort in `unique`.
    offsets = numbers - lowest
    is_present = np.bincount(offsets) > 0
    places = offsets if is_present.all() else (is_present.cumsum() - 1)[offsets]
    return np.flatnonzero(is_present) + lowest, places
