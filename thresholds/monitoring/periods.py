"""Divide a log's rows into periods, by their dates, timestamps or whole numbers."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from numbers import Integral
from typing import Any, Self

import numpy as np

from thresholds.core.arguments import choice, whole_number
from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import listing, option, plural
from thresholds.inputs.arrays import Locate, either, first_rows, library_of, unnamed

UNITS = ("hour", "day", "week", "month")
MOST_PERIODS = 100_000
_EARLIEST, _LATEST = np.datetime64("1900", "us"), np.datetime64("2200", "us")
_UNIX_TIMES_FROM = 1e9  # which is September 2001, in seconds
_DIGITS_OF_DATES = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_MONDAY = np.datetime64("1970-01-05")
_LONGEST = {"hour": 1, "day": 1, "week": 7, "month": 31}  # in hours for an hour, else in days
_DAY = np.timedelta64(1, "D")
_TICKS = {
    "hour": np.timedelta64(1, "m"),
    "day": np.timedelta64(1, "h"),
    "week": _DAY,
    "month": _DAY,
}
_HOUR = 3600 * 10**6  # in microseconds

Every = str | int | None
Start = date | datetime | int


@dataclass(frozen=True)
class Periods:
    """The periods that have rows, in time order."""

    starts: Array
    unit: str  # one of `UNITS`, or "period" for numbers
    begins_late: bool  # whether the times show that the start of the first is missing
    ends_unfinished: bool  # whether the times show that the last may still gain rows

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def n_finished(self) -> int:
        return len(self) - 1 if self.ends_unfinished else len(self)

    @property
    def is_whole(self) -> Array:
        places = np.arange(len(self))
        return (places >= self.begins_late) & (places < self.n_finished)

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
    array = column if kind in ("O", None) else np.asanyarray(column)
    if type(array) is np.ndarray and array.ndim == 1 and time_format is None:
        if array.dtype.kind == "M":
            return array.astype("datetime64[us]")
        if array.dtype.kind in "iuf":
            return array

    from thresholds.sources.reading.reader import read_time_column

    return read_time_column(column, time_format)


def checked_times(times: Array, every: Every, name: str, locate: Locate) -> Array:
    """Refuse a row that cannot be placed in time. Return datetime64[us], or whole numbers."""
    if not len(times):
        raise InputError("The log has no rows.")
    if every is not None and not isinstance(every, Integral):
        choice("every", every, UNITS)
    if times.dtype.kind != "M":
        _refuse_rows(~np.isfinite(times), "is missing or is no number", name, locate)
        _refuse_dates_as_numbers(times, every, name)
        if not (isinstance(every, str) and times.max() >= _UNIX_TIMES_FROM):
            return _whole_numbers(times, every, name, locate)
        _refuse_rows(times < _UNIX_TIMES_FROM, "is no Unix time from 2001 on", name, locate)
        # Seconds, milliseconds, microseconds and nanoseconds are a thousand times apart.
        thousands = int(np.log10(times.min() / _UNIX_TIMES_FROM) // 3)
        microseconds = np.minimum(times * (1e6 / 1000**thousands), 2.0**62)
        times = microseconds.astype(np.int64).view("datetime64[us]")
    elif isinstance(every, Integral):
        raise InputError(f"{name} holds dates, so {option('every')} is one of {listing(UNITS)}.")
    if not (times.min() >= _EARLIEST and times.max() < _LATEST):  # The least is NaT if any is.
        if np.isnat(times).all():
            raise InputError(
                f"No time in {name} can be read. Write them like 2026-03-01 14:30, with any zone "
                f"as an offset, or give their spelling, as in {option('time_format', '%d/%m/%Y')}."
            )
        _refuse_rows(np.isnat(times), "is missing or spelled unlike the others", name, locate)
        is_outside = (times < _EARLIEST) | (times >= _LATEST)
        _refuse_rows(is_outside, "is outside the years 1900 to 2199", name, locate)
    return times


def _refuse_dates_as_numbers(times: Array, every: Every, name: str) -> None:
    """Ask about numbers such as 20260301, unless each is to be a period, which reads alike."""
    sample = [f"{number:.0f}" for number in times[:: max(len(times) // 50, 1)]]
    spelling = _DIGITS_OF_DATES.get(len(sample[0]))
    if spelling is None or every == 1 or (spelling == "%Y%m%d" and every in (None, "day")):
        return
    try:
        years = [datetime.strptime(number, spelling).year for number in sample]
    except ValueError:
        return
    if min(years) >= 1900 and max(years) < 2200:
        raise InputError(
            f"The numbers in {name}, such as {sample[0]}, look like dates. Read them so with "
            f"{option('time_format', spelling)}, or make each a period with {option('every', 1)}."
        )


def _whole_numbers(times: Array, every: Every, name: str, locate: Locate) -> Array:
    if every is None and times.min() >= _UNIX_TIMES_FROM:
        raise InputError(
            f"The numbers in {name}, such as {times[0]:.0f}, could be Unix times or could number "
            f"the periods. For the first give {option('every', 'day')}, and for the second "
            f"{option('every', 1)}."
        )
    may_be_days = every == "day" and np.ptp(times) <= MOST_PERIODS
    if isinstance(every, str) and not may_be_days:
        raise InputError(
            f"{name} holds numbers, which have no {every}s. Give how many make a period, as in "
            f"{option('every', 7)}."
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


@dataclass(frozen=True)
class Span:
    """The times that a log runs over, and the part of them that is watched."""

    earliest: Any
    latest: Any
    since: Any
    until: Any

    @classmethod
    def of(cls, times: Array, since: object, until: object, name: str) -> Self:
        return cls(
            times.min(),
            times.max(),
            None if since is None else _moment("since", since, times, name),
            None if until is None else _moment("until", until, times, name),
        )

    def outside(self, times: Array, name: str) -> Array | None:
        """Mark the rows before `since`, and from `until` on."""
        is_early = None if self.since is None else times < self.since
        outside = either(is_early, None if self.until is None else times >= self.until)
        if outside is not None and outside.all():
            asked = {"since": self.since, "until": self.until}
            given = " ".join(
                option(key, _written(at)) for key, at in asked.items() if at is not None
            )
            first, last = _written(self.earliest), _written(self.latest)
            raise InputError(f"No row is left by {given}: {name} runs from {first} to {last}.")
        return outside


def _written(time: object) -> str:
    return str(np.datetime_as_string(time, "auto") if isinstance(time, np.datetime64) else time)


def _moment(keyword: str, given: object, times: Array, name: str) -> np.datetime64 | int:
    has_dates = times.dtype.kind == "M"
    with suppress(ValueError, OverflowError):
        return _as_time(str(given).strip()) if has_dates else int(str(given))
    like = "a date, such as 2026-03-01" if has_dates else "a whole number"
    raise InputError(f"{option(keyword)} must be {like}, as {name} is, not {listing([given])}.")


def _as_time(written: str) -> np.datetime64:
    # Python takes any character between a date and a time, so a Unix time could pass for both.
    if written[10:11] not in ("", " ", "T"):
        raise ValueError(written)
    time = datetime.fromisoformat(written + "-01" if len(written) == len("2026-03") else written)
    if time.tzinfo is not None:
        time = time.astimezone(UTC).replace(tzinfo=None)
    return np.datetime64(time, "us")


def divide(times: Array, every: Every, span: Span) -> tuple[Periods, Array]:
    """Return the periods of the watched times, and the number of each row's."""
    tick: np.timedelta64 | int  # the least that may be missing from a period that is not whole
    if times.dtype.kind == "M":
        unit = str(every or "day")
        step, hours = ("h", 1) if unit == "hour" else ("D", 24)
        whole, rest = np.divmod(times.view(np.int64), hours * _HOUR)
        steps, of_row = _distinct(whole)
        steps, has_clock = steps.view(f"datetime64[{step}]"), bool(rest.any())
        starts, tick = _calendar_starts(steps, unit), _TICKS[unit]
        end = _calendar_starts(starts[-1] + _LONGEST[unit], unit)
    else:
        length = whole_number("every", every, at_least=1) if isinstance(every, Integral) else 1
        unit, has_clock, tick = "period", False, 1
        steps, of_row = _distinct(times)
        starts = steps // length * length
        end = starts[-1] + length
    begin = span.earliest if span.since is None else max(span.earliest, span.since)
    if span.until is not None and span.until < end:
        is_finished = False
    elif span.latest >= end:
        is_finished = True
    elif has_clock:
        is_finished = span.until == end and span.latest >= end - tick
    else:
        # Several times that are all starts of periods are the periods' names.
        is_finished = steps[-1] + 1 == end or (len(steps) > 1 and (starts == steps).all())
    starts, of_step = np.unique(starts, return_inverse=True)
    if len(starts) > MOST_PERIODS:
        longer = option("every", 1000 if unit == "period" else "month")
        raise InputError(
            f"The log has {len(starts):,} periods, and the most is {MOST_PERIODS:,}. "
            f"Make them longer, as with {longer}."
        )
    periods = Periods(starts, unit, bool(begin >= starts[0] + tick), not is_finished)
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
