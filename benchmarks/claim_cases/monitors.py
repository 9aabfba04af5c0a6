"""A monitor that is run after every period of a two-year log, or until a fall is noticed.

A log gives the same past however long it grows, so one run on the whole of it stands for them all.
An alarm is wrong if every period up to it met the requirements.
"""

import numpy as np

import thresholds as th
from benchmarks.claim_cases import Case
from thresholds.monitoring.detector import first_alarm

DAYS = 730


def alarm_day(rng, precision, alerts, floor=0.9):
    """The day of the alarm, counted from 0, on a log of labelled alerts. It is inf without one."""
    day = np.repeat(np.arange(len(precision)), alerts)
    labels = rng.random(len(day)) < precision[day]
    found = th.monitor(labels, np.ones(len(day)), day, threshold=1, min_precision=floor)
    return np.inf if found.alarm_at is None else found.alarm_at


def steady(size):
    return lambda rng, days: np.full(days, size)


def uneven(rng, days):
    """About 30 a day, but two days in five are empty and some days have hundreds."""
    return rng.poisson(rng.lognormal(3.2, 1.2, days) * (rng.random(days) < 0.6))


def healthy(name, precision, alerts, floor=0.9, **options):
    def trial(rng):
        rates = np.broadcast_to(precision, DAYS)
        return alarm_day(rng, rates, alerts(rng, DAYS), floor) < np.inf, np.nan

    return Case(f"No false alarm, floor {floor:.1%}".replace(".0%", "%"), name, trial, **options)


def falling(name, start, after, alerts, **options):
    """Precision is 93% until day `start`, and then as `after` lists. Day `start` is the first."""
    precision = np.r_[np.full(start, 0.93), after]
    first_broken = int(np.argmax(precision < 0.9))

    def trial(rng):
        day = alarm_day(rng, precision, alerts(rng, len(precision)))
        return day < first_broken, np.nan if day < first_broken else day - first_broken + 1

    return Case(
        "Alarm after a fall", name, trial, "median {:.0f} days", average=np.median, **options
    )


def dip(name, rate, days, alerts):
    case = falling(name, 200, np.r_[np.full(days, rate), np.full(30, 0.93)], alerts)

    def trial(rng):
        is_wrong, delay = case.trial(rng)
        return is_wrong, delay < np.inf

    return Case("Alarm on a short dip", name, trial, "{:.0%} noticed")


def several_requirements(rng):
    """Precision, recall and the false positive rate are all exactly at their limits."""
    cells = rng.choice(4, 100 * DAYS, p=[0.18, 0.02, 0.045, 0.755])  # tp, fp, fn, tn
    limits = {"min_precision": 0.9, "min_recall": 0.8, "max_fpr": 0.02 / 0.775}
    days = np.arange(len(cells)) // 100
    found = th.monitor(cells % 2 == 0, (cells < 2) * 1.0, days, threshold=1, **limits)
    return found.status == "fail", np.nan


def poor_nights(rng):
    """Each night is at 70% and each day as a whole at 90%. It is run twice a day, for ten days."""
    hours = np.repeat(24 * np.arange(10)[:, None] + [3, 15], [300, 1200], axis=1).ravel()
    labels = rng.random(len(hours)) < np.where(hours % 24 == 3, 0.7, 0.95)
    times = np.datetime64("2026-01-01T00") + hours
    for end in np.flatnonzero(np.diff(hours, append=-1)) + 1:
        found = th.monitor(labels[:end], np.ones(end), times[:end], threshold=1, min_precision=0.9)
        if found.status == "fail":
            return True, np.nan
    return False, np.nan


def poor_weekends(rng):
    """Weekends are at 75% and each week as a whole at 90%. The log starts on any day of one."""
    days = np.repeat(np.arange(rng.integers(7), 7 * 26), 100)
    labels = rng.random(len(days)) < np.where(days % 7 < 5, 0.96, 0.75)
    times = np.datetime64("2026-01-05") + days  # from a Monday
    rule = {"threshold": 1, "min_precision": 0.9, "every": "week"}
    return th.monitor(labels, np.ones(len(days)), times, **rule).status == "fail", np.nan


def unlabelled_catches(recall):
    """One row in 100 is positive, and only 40% of the flagged rows have labels."""

    def trial(rng):
        is_positive = rng.random(200 * DAYS) < 0.01
        is_flagged = rng.random(200 * DAYS) < np.where(is_positive, recall, 0.001)
        labels = np.where(is_flagged & (rng.random(200 * DAYS) < 0.6), np.nan, is_positive)
        days = np.arange(200 * DAYS) // 200
        found = th.monitor(labels, is_flagged * 1.0, days, threshold=1, min_recall=0.8)
        is_alarm = found.status == "fail"
        return (is_alarm, np.nan) if recall >= 0.8 else (False, is_alarm)

    return trial


def late_labels(delay_of_hits, delay_of_misses):
    """Each day's run sees the labels that have come in, which rewrites the recent past."""

    def trial(rng):
        days = 180
        day = np.repeat(np.arange(days), 30)
        is_hit = rng.random(len(day)) < 0.9
        known_on = day + rng.geometric(1 / np.where(is_hit, delay_of_hits, delay_of_misses)) - 1
        for today in range(days):
            hits, misses = (
                np.bincount(day[(known_on <= today) & side], minlength=today + 1)
                for side in (is_hit, ~is_hit)
            )
            if first_alarm(hits, misses, 0.9, 0.05):
                return True, np.nan
        return False, np.nan

    return trial


def to(rate, days=150):
    return np.full(days, rate)


CASES = [
    healthy("At the floor, 30 labelled alerts a day", 0.9, steady(30), samples=2000, quick=200),
    healthy("At the floor, 200 a day", 0.9, steady(200)),
    healthy("At the floor, 2 a day", 0.9, steady(2), samples=2000),
    healthy("At the floor, uneven volumes and empty days", 0.9, uneven, samples=2000, quick=200),
    healthy("Swings between 90% and 94%", 0.92 + 0.02 * np.sin(np.arange(DAYS) / 20), steady(30)),
    healthy("At the floor, 30 a day", 0.2, steady(30), 0.2),
    healthy("At the floor, 200 a day", 0.999, steady(200), 0.999),
    Case("No false alarm, three limits", "Each at its limit, 100 rows a day", several_requirements),
    Case(
        "No false alarm, run at midday too", "Poor nights, days at the floor", poor_nights, quick=20
    ),
    Case("No false alarm, by week", "Poor weekends, any first day", poor_weekends, quick=50),
    Case("No false alarm, recall 80%", "At the floor, catches unlabelled", unlabelled_catches(0.8)),
    Case(
        "Alarm on recall", "At 70%, catches unlabelled", unlabelled_catches(0.7), "{:.0%} noticed"
    ),
    Case("No false alarm, late labels", "A week late, whatever the label", late_labels(7, 7)),
    *(
        falling(f"To {rate:.0%} on day {day}, {size} a day", day, to(rate), steady(size))
        for rate, size in [(0.8, 30), (0.85, 30), (0.85, 200)]
        for day in (90, 500)
    ),
    falling("To 80% on day 90, uneven volumes and empty days", 90, to(0.8), uneven),
    falling("To 89% on day 90, 1,000 a day", 90, to(0.89), steady(1000), samples=300),
    falling("Drifts down a point a month, 30 a day", 90, 0.93 - np.arange(500) / 3000, steady(30)),
    dip("Three days at 60%, 30 a day", 0.6, 3, steady(30)),
    dip("Five days at 80%, 30 a day", 0.8, 5, steady(30)),
    dip("One day at 75%, 200 a day", 0.75, 1, steady(200)),
    Case(
        "Assumption broken: late labels",
        "Positives two weeks late, negatives at once",
        late_labels(14, 1),
        samples=100,
    ),
]
