import math
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import binom, binomtest

import thresholds as th
from thresholds.monitoring import detector

RULE = {"threshold": 0.5, "min_precision": 0.9}


def make_log(seed=0, days=60, falls_on=30, rows=100):
    """Half the rows are flagged. Precision is 95% and then 70%, and NPV is 90%."""
    rng = np.random.default_rng(seed)
    day, score = np.repeat(np.arange(days), rows), rng.random(days * rows)
    chance = np.where(score >= 0.5, np.where(day < falls_on, 0.95, 0.7), 0.1)
    label = (rng.random(len(day)) < chance).astype(float)
    return pd.DataFrame({"y": label, "p": score, "t": np.datetime64("2026-01-01") + day})


def watch(log, **keywords):
    return th.monitor("y", "p", "t", data=log, **(keywords or RULE))


def evidence(found):
    return {each["requirement"]: each for each in found.to_dict()["evidence"]}


def mixture(hits, misses, floor):
    """The sum that the proof is about, from binomial probabilities and with no recursion."""
    total = 100 / (100 + len(hits))
    for ratio, weight in zip(detector._ODDS_RATIOS, detector._WEIGHTS, strict=True):  # noqa: SLF001
        rate = floor / (floor + (1 - floor) * ratio)
        each = binom.pmf(hits, hits + misses, rate) / binom.pmf(hits, hits + misses, floor)
        for k in range(len(hits)):
            total += weight * 100 / ((100 + k) * (101 + k)) * each[k:].prod()
    return total


@pytest.mark.parametrize("seed", range(8))
def test_the_alarm_is_where_the_mixture_first_reaches_one_over_alpha(seed):
    rng = np.random.default_rng(seed)
    floor, sizes = rng.choice([0.3, 0.9, 0.99]), rng.poisson(40, 40) * (rng.random(40) < 0.8)
    hits = rng.binomial(sizes, np.where(np.arange(40) < 15, floor, floor - 0.1))
    sums = [mixture(hits[:t], (sizes - hits)[:t], floor) for t in range(1, 41)]
    expected = next((t for t, total in enumerate(sums) if total >= 20), None)
    alarm = detector.first_alarm(hits, sizes - hits, floor, 0.05)
    assert (alarm and alarm.at) == expected


def test_a_fall_is_found_and_dated():
    found = watch(make_log())
    assert (found.status, bool(found)) == ("fail", False)
    assert date(2026, 1, 31) <= found.alarm_at <= date(2026, 2, 3)
    assert abs((found.broken_since - date(2026, 1, 31)).days) <= 1
    assert str(found.alarm_at) in repr(found)
    healthy = watch(make_log(falls_on=60))
    assert (healthy.status, healthy.alarm_at, bool(healthy)) == ("pass", None, True)


def test_the_table_counts_as_pandas_does():
    log = make_log()
    log.loc[::3, "y"] = np.nan
    table, flagged = watch(log).to_frame(), log[log.p >= 0.5].groupby("t").y
    assert table.period.tolist() == sorted(set(log.t))
    assert table.flagged.tolist() == flagged.size().tolist()
    assert table.labelled.tolist() == log.groupby("t").y.count().tolist()
    np.testing.assert_allclose(table.precision, flagged.mean())
    exact = binomtest(int(flagged.sum().iloc[0]), flagged.count().iloc[0]).proportion_ci()
    np.testing.assert_allclose([table.precision_low[0], table.precision_high[0]], exact)
    assert watch(log).to_frame("polars").columns == list(table.columns)


@pytest.mark.parametrize("every", ["hour", "day", "week", "month"])
def test_a_longer_log_in_any_order_has_the_same_past(every):
    log = make_log(days=100)
    log["t"] += pd.to_timedelta(np.tile(np.arange(100) * 14, 100), "min")
    whole = watch(log.sample(frac=1, random_state=0), **RULE, every=every)
    assert whole.status == "fail"
    for end in range(150, len(log), 370):
        table = watch(log[:end], **RULE, every=every).to_frame()
        past = table[table.finished]
        assert len(past) == len(table) - 1
        pd.testing.assert_frame_equal(past, whole.to_frame()[: len(past)])


def test_an_alarm_stays_until_a_new_watch():
    log = pd.concat(
        [make_log(), make_log(1, 200, 200).assign(t=lambda d: d.t + pd.Timedelta(days=60))]
    )
    assert watch(log).alarm_at == watch(make_log()).alarm_at
    for since in ("2026-03-02", date(2026, 3, 2), pd.Timestamp("2026-03-02 01:00+01:00")):
        again = watch(log, **RULE, since=since)
        assert (again.status, len(again.to_frame())) == ("pass", 200)
    assert len(watch(log, **RULE, until="2026-01-11").to_frame()) == 10
    with pytest.raises(th.InputError, match="runs from 2026-01-01 to 2026-09-17"):
        watch(log, **RULE, since="2027-01-01")


def test_an_unfinished_period_is_shown_and_not_judged():
    log = make_log(days=13, falls_on=11, rows=1000)  # It falls on a Monday, and ends on Tuesday.
    found = watch(log, **RULE, every="week")
    assert found.status == "pass"
    assert "2026-01-12 so far" in str(found) and "would raise the alarm" in str(found)
    until_sunday = make_log(days=18, falls_on=11, rows=1000)
    assert watch(until_sunday, **RULE, every="week").alarm_at == date(2026, 1, 12)
    assert watch(log, **RULE, every="month").status == "inconclusive"


def test_labels_on_flagged_rows_judge_precision_and_no_rate_of_a_class():
    log = make_log(falls_on=60)
    audited = np.arange(len(log)) % 20 == 0
    for kept in (log.p >= 0.5, (log.p >= 0.5) | audited):
        partial = log.assign(y=log.y.where(kept))
        found = watch(partial, **RULE, min_recall=0.8, max_fpr=0.1)
        statuses = [each["status"] for each in evidence(found).values()]
        assert (found.status, statuses) == ("pass", ["pass", "not judged", "not judged"])
        assert watch(partial, threshold=0.5, max_fpr=0.1).status == "inconclusive"


def test_a_log_of_alerts_alone_is_not_taken_for_a_model_that_flags_everything():
    alerts = make_log(falls_on=60).query("p >= 0.5")
    found = watch(alerts, **RULE, max_fpr=0.1, max_flagged_rate=0.6)
    assert [each["status"] for each in evidence(found).values()] == ["pass", *["not judged"] * 2]


def test_complaints_are_not_taken_for_a_sample():
    log = make_log(falls_on=60)
    complaints = log.assign(y=log.y.where((log.p >= 0.5) != (log.y == 1)))
    assert watch(complaints, **RULE, min_npv=0.8).status == "inconclusive"
    # They may also be a model that is always wrong, so another limit cannot make it a pass.
    assert watch(complaints, **RULE, max_flagged=500).status == "inconclusive"


def test_old_complaints_raise_no_alarm_once_a_sample_is_labelled():
    def sampled_from_february(log):
        is_mistake = (log.p >= 0.5) != (log.y == 1)
        return watch(log.assign(y=log.y.where(is_mistake | (log.t >= "2026-02-01"))))

    healthy = sampled_from_february(make_log(falls_on=60))
    assert healthy.status == "pass" and "in the 29 of 60 days" in healthy.reason
    assert "It leaves out" in str(healthy)
    assert sampled_from_february(make_log(falls_on=40)).broken_since == date(2026, 2, 10)


@pytest.mark.parametrize("name", ["min_precision", "min_npv", "min_recall", "max_fpr"])
def test_no_later_row_moves_an_alarm_whichever_rows_have_labels(name):
    rule = {"threshold": 1, name: 0.1 if name == "max_fpr" else 0.9}
    for seed in range(25):
        rng, days = np.random.default_rng(seed), np.repeat(np.arange(6), 20)
        flagged, positive, labelled = (
            rng.random(120) < rng.choice([0, 0.5, 1], 6)[days] for _ in range(3)
        )
        log = pd.DataFrame({"y": np.where(labelled, positive, np.nan), "p": flagged * 1, "t": days})
        at = watch(log, **rule).alarm_at
        for last in range(5):
            expected = at if at is not None and at <= last else None
            assert watch(log[log.t <= last], **rule).alarm_at == expected


def test_a_blank_label_is_no_negative():
    labels = ["fraud", "", " ", "fraud"] * 30
    found = th.monitor(labels, [1] * 120, [1] * 120, **RULE, pos_label="fraud")
    assert (found.status, found.to_frame().labelled[0]) == ("pass", 60)


@pytest.mark.parametrize("labelled", [0, 0.4, 0.8])
def test_rare_positives_whose_catches_lack_labels_raise_no_false_alarm(labelled):
    def status(seed, recall):
        rng = np.random.default_rng(seed)
        is_positive = rng.random(365 * 200) < 0.01
        is_flagged = rng.random(365 * 200) < np.where(is_positive, recall, 0.001)
        labels = np.where(is_flagged & (rng.random(365 * 200) >= labelled), np.nan, is_positive)
        days = np.arange(365 * 200) // 200
        found = th.monitor(labels, is_flagged * 1.0, days, threshold=1, min_recall=0.8)
        return str(found).partition(":")[0]

    assert sum(status(seed, 0.8) == "FAIL" for seed in range(20)) <= 1
    assert status(0, 0.6) == "FAIL"


def poor_weekends(first, last):
    """Each week is at 92%, with weekdays at 96% and weekends at 82%."""
    days = pd.date_range(first, last).repeat(500)
    is_hit = np.arange(len(days)) % 50 < np.where(days.day_of_week < 5, 48, 41)
    return pd.DataFrame({"y": is_hit, "p": 1.0, "t": days})


def test_a_part_of_a_first_period_is_shown_and_not_judged():
    log, weekly = poor_weekends("2026-02-02", "2026-03-15"), RULE | {"every": "week"}
    for found in (
        watch(log, **weekly, since="2026-03-01"),
        watch(log[log.t > "2026-02-27"], **weekly),
    ):
        assert found.status == "pass" and "2026-02-23 in part" in str(found)
        assert "in 2 weeks" in found.reason
    assert watch(log, **weekly | {"min_precision": 0.95}, since="2026-03-02").alarm_at == date(
        2026, 3, 2
    )
    monday = poor_weekends("2026-03-02", "2026-03-02")
    assert watch(monday, **weekly | {"min_precision": 0.99}).status == "inconclusive"


def test_until_shows_that_a_period_is_over():
    log = make_log(days=70, falls_on=31)
    log["t"] += pd.Timedelta(hours=12)
    monthly = RULE | {"every": "month", "since": "2026-02-01"}
    for rows in log, log[log.t < "2026-03-01"]:
        assert watch(rows, **monthly, until="2026-03-01").status == "fail"
    assert watch(log, **monthly, until="2026-02-20").status == "inconclusive"
    assert watch(log[log.t < "2026-02-20"], **monthly, until="2026-03-01").status == "inconclusive"


def test_the_headline_counts_only_the_periods_that_were_judged():
    log = make_log(falls_on=60)
    found = watch(log.assign(y=log.y.where(log.t < "2026-01-11")))
    assert "in the 10 of 60 days that could be judged" in found.reason
    assert th.monitor(None, log.p, log.t, threshold=0.5, max_flagged=20).status == "fail"


def test_a_zones_queue_is_not_taken_for_all_the_rows():
    spam = pd.DataFrame(th.load_example()).sample(frac=1, random_state=0)
    zone = th.triage(th.sweep("label", "boosting", data=spam), max_fpr=0.02, min_recall=0.99)
    queue = spam[zone.actions(spam) != "clear"]
    found = th.monitor(queue.label, queue.boosting, np.arange(len(queue)) // 100, policy=zone)
    assert found.status == "inconclusive"


@pytest.mark.parametrize(
    ("written", "hour"),
    [
        ("2026-01-01 08:24 PM", 20),
        ("2026-01-01 08:24:10 PM", 20),
        ("2026-01-01 8:24pm", 20),
        ("2026/01/01 08:24:10+02:00", 6),
        ("2026-01-01 08:24:10,123", 8),
        ("2026-01-01T08:24:10.123Z", 8),
        ("2026-01-01 08:24:10 UTC", 8),
        ("2026-01-01 08:24:10-05", 13),
        ("2026-01-01 08:24-05:00", 13),
        ("2026-01-01 08:24:10 America/New_York", 13),
    ],
)
def test_nothing_after_the_time_of_day_is_ignored(written, hour):
    found = th.monitor([1], [1], [written], **RULE, every="hour")
    assert found.to_frame().period[0] == datetime(2026, 1, 1, hour)


def test_a_few_missing_labels_cannot_raise_an_alarm_on_recall():
    # Recall is exactly 80%, and 8% of the catches have no label.
    cells = np.tile(np.repeat([0, 1, 2, 3], [736, 64, 200, 3000]), 30)
    labels = np.array([1, np.nan, 1, 0])[cells]
    days = np.arange(len(cells)) // 4000
    assert th.monitor(labels, (cells < 2) * 1.0, days, threshold=1, min_recall=0.8).status == "pass"
    assert (
        th.monitor(labels, (cells < 2) * 1.0, days, threshold=1, min_recall=0.85).status == "fail"
    )


@pytest.mark.parametrize(
    "limit",
    [
        {"min_recall": 0.95},
        {"max_fpr": 0.1},
        {"min_specificity": 0.9},
        {"min_npv": 0.95},
        {"max_flagged_rate": 0.4},
        {"min_precision": 1},
    ],
)
def test_each_kind_of_limit_can_raise_the_alarm_either_way_up(limit):
    log = make_log()
    found = watch(log, threshold=0.5, **limit)
    turned = watch(log.assign(p=-log.p), threshold=-0.5, lower_is_positive=True, **limit)
    assert found.status == "fail" and found.alarm_at == turned.alarm_at


def test_a_limit_on_rows_is_for_each_period_unless_it_is_a_policys():
    log = make_log(falls_on=60)
    sizes = log[log.p >= 0.5].groupby("t").size()
    over = [str(day.date()) for day in sizes.index[sizes > 57]]
    found = watch(log, threshold=0.5, max_flagged=57)
    assert evidence(found)["max_flagged"]["periods_over"] == over != []
    assert str(found.alarm_at) == over[0] and all(day in str(found) for day in over)
    point = th.sweep(log.y[:100], log.p[:100]).pick(max_flagged=40)
    assert watch(log, policy=point).status == "inconclusive"
    assert watch(log, policy=point, max_flagged=100).status == "pass"


def test_a_policy_brings_its_options_and_not_its_projection():
    log = make_log().assign(y=lambda d: d.y.map({1: "bad", 0: "good"}), p=lambda d: -d.p)
    swept = th.sweep(log.y[:3000], log.p[:3000], pos_label="bad", lower_is_positive=True)
    point = swept.project(prevalence=0.6, volume=10).pick(min_precision=0.9)
    options = {"pos_label": "bad", "lower_is_positive": True, "min_precision": 0.9}
    expected = watch(log, threshold=point.threshold, **options)
    assert watch(log, policy=point).to_dict() == expected.to_dict()


def test_rows_without_a_score_or_with_an_ignored_label():
    log = make_log()
    log.loc[:9, "p"], log.loc[10:14, "y"] = np.nan, -1
    with pytest.raises(th.InputError, match="on 10 rows"):
        watch(log, **RULE, ignore_label=-1)
    for nan_policy, rows in [("omit", 90), ("unflagged", 100)]:
        first = watch(log, **RULE, ignore_label=-1, nan_policy=nan_policy).to_frame().iloc[0]
        assert (first.rows, first.labelled) == (rows, rows - 5)
        assert first.flagged == (log.p[:100] >= 0.5).sum()
    assert watch(log, **RULE, ignore_label=-1, since="2026-01-02").n_dropped == 0
    point = th.sweep(log.y, log.p, ignore_label=-1, nan_policy="omit").pick(min_precision=0.8)
    assert watch(log, policy=point).n_dropped == 10
    with pytest.raises(th.InputError, match="on 10 rows"):
        watch(log, policy=point, nan_policy="raise")


SPELLINGS = {
    "dates": lambda t: list(t.dt.date),
    "datetimes": lambda t: list(t.dt.to_pydatetime()),
    "text": lambda t: t.astype(str),
    "day first": lambda t: t.dt.strftime("%d/%m/%Y").to_numpy(str),
    "month first": lambda t: t.dt.strftime("%m/%d/%y %I:%M %p"),
    "zoned": lambda t: t.dt.tz_localize("UTC").dt.tz_convert("America/Lima"),
    "polars": lambda t: pl.Series(t.dt.date.tolist()),
    "arrow": pa.array,
    "periods": lambda t: t.dt.to_period("D"),
    "index": pd.DatetimeIndex,
    "seconds": lambda t: t.to_numpy("datetime64[s]").astype(int),
    "milliseconds": lambda t: t.to_numpy("datetime64[ms]").astype(float),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_of_time_gives_the_same(spell):
    log = make_log(days=40, rows=30)
    found = th.monitor(log.y, log.p, spell(log.t), **RULE, every="day")
    assert found.to_dict() == watch(log).to_dict()


def test_numbers_are_periods_in_their_own_order():
    found = th.monitor([1] * 4, [1] * 4, [10, 9, 100, 2], **RULE)
    assert found.to_frame().period.tolist() == [2, 9, 10, 100]
    weeks = th.monitor([1] * 4, [1] * 4, [0, 6, 7, 9], **RULE, every=7).to_frame()
    assert (weeks.period.tolist(), weeks.finished.tolist()) == ([0, 7], [True, False])
    hours = [datetime(2026, 1, 1, hour) for hour in (1, 2)]
    assert (
        th.monitor([0, 1], [1, 1], hours, threshold=1, min_precision=1, every="hour").alarm_at
        == hours[0]
    )


@pytest.mark.parametrize(
    ("times", "keywords", "message"),
    [
        (["01/02/2026", "01/03/2026"], {}, "day first or the month first.*'%d/%m/%Y' or"),
        (["2026-01-01", None], {}, "missing.*row 1"),
        (["2026-01-01", "9999-12-31"], {}, "outside the years"),
        (["soon", "later"], {}, "no dates"),
        ([1.5, 2], {}, "neither a date nor a whole number"),
        ([1, math.nan], {}, "missing"),
        ([1_800_000_000] * 2, {}, "could be Unix times"),
        ([1_800_000_000, 0], {"every": "day"}, "no Unix time.*row 1"),
        ([5, 900_000], {"every": "day"}, "have no days"),
        ([2026010120, 2026010121], {"every": "day"}, "look like dates.*%Y%m%d%H"),
        ([20260101, 20260102], {"every": 7}, "look like dates"),
        (["26.01.01", "26.01.02"], {}, "the day first or the year first"),
        (["2026-01-01 10:00:00 BST"] * 2, {}, "zone as an offset"),
        (["13/01/2026"] * 2, {"time_format": "%Y/%m/%d"}, "No time in"),
        *(
            (["13/01/2026"] * 2, {"time_format": slip}, "spells no date")
            for slip in ("%d/%M/%Y", "%d/%m/%Q", "DD/MM/YYYY", "%d/%d/%Y", "%Y-%m-%M")
        ),
        ([1, 2], {"every": "week"}, "have no weeks"),
        ([1, 2], {"every": "daily"}, "Choose from"),
        ([1, 2], {"every": 0}, "1 or more"),
        (["2026-01-01"] * 2, {"every": 7}, "holds dates"),
        ([1, 2], {"since": "2026-01-01"}, "a whole number"),
        *(
            (["2026-01-01"] * 2, {"since": slip}, "must be a date")
            for slip in (1770101200000, "2026-01-01+01:00", "0001-01-01T00:00+01:00")
        ),
        (np.ma.array([1, 2], mask=[0, 1]), {}, "missing.*row 1"),
        (np.array([], int), {}, "no rows"),
        ([1, 2, 3], {}, "Lengths differ"),
        ([1, 2], {"min_flagged": 3}, "no floor"),
        ([1, 2], {"min_precision": None}, "something to watch"),
        ([1, 2], {"threshold": None}, "either policy or threshold"),
    ],
)
def test_bad_input_is_refused(times, keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.monitor([1, 0], [0.9, 0.1], times, **RULE | keywords)


def test_policies_that_a_monitor_cannot_watch_are_refused():
    log = make_log().assign(g=lambda d: d.index % 2, c=lambda d: d.index // 2)
    picks = {
        "by group": th.sweep_groups(log.y, log.p, log.g).pick(),
        "weighted": th.sweep(log.y, log.p, sample_weight=log.g + 1).pick(),
        "clustered": th.sweep(log.y, log.p, cluster=log.c).pick(),
        "no amounts": th.sweep(log.y, log.p, value=log.c, rank_by_value=True).pick(),
        "predicted classes": th.sweep_table(
            {"y": [1, 0], "p": [0.9, 0.8], "c": [1, 0]}, label="y", score="p", predicted_class="c"
        ).pick(),
    }
    for message, pick in picks.items():
        with pytest.raises(th.InputError, match=message):
            watch(log, policy=pick, min_precision=0.9)


def test_the_chart_shows_the_rates_the_floor_and_the_alarm():
    found = watch(make_log())
    rates, shares = found.plot().axes
    lines, table = {line.get_gid(): line for line in rates.lines}, found.to_frame()
    np.testing.assert_allclose(lines["rate"].get_ydata(), table.precision)
    assert lines["limit"].get_ydata()[0] == 0.9
    assert lines["alarm"].get_xdata()[0] == np.datetime64(found.alarm_at)
    np.testing.assert_allclose(shares.lines[0].get_ydata(), table.flagged_rate)
