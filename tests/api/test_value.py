"""Amounts beside the counts, against sums made row by row."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thresholds as th
from thresholds.sources import tables

pytestmark = pytest.mark.filterwarnings("ignore::thresholds.DataWarning")

ROWS = st.lists(
    st.tuples(st.booleans(), st.integers(0, 8), st.integers(0, 50), st.integers(1, 3)),
    min_size=1,
    max_size=25,
)


def by_hand(y, flagged, amounts):
    """The amounts caught, in false alarms, and missed."""
    cells = y & flagged, ~y & flagged, y & ~flagged
    return [sum(amounts[cell].tolist()) for cell in cells]


@pytest.fixture(scope="module")
def fraud():
    rng = np.random.default_rng(1)
    chance = rng.beta(0.3, 4, 3000)
    columns = {"y": rng.random(3000) < chance, "p": chance.round(3)}
    columns |= {"amount": rng.lognormal(3, 1.5, 3000).round(), "w": rng.integers(1, 4, 3000)}
    return pd.DataFrame(columns | {"shop": rng.choice(list("abc"), 3000)})


@given(ROWS, st.sampled_from(["high", "low", "ranked"]), st.booleans())
def test_totals_and_costs_at_every_threshold(rows, rule, weighted):
    y, eighths, amounts, weights = map(np.array, zip(*rows, strict=True))
    options = {"lower_is_positive": rule == "low", "rank_by_value": rule == "ranked"}
    weights = weights if weighted else None
    s = th.sweep(y, eighths / 8, value=amounts, sample_weight=weights, **options)
    scores = eighths / 8 * (amounts if rule == "ranked" else 1)
    plain = th.sweep(y, scores, sample_weight=weights, lower_is_positive=rule == "low")
    assert (s.tp.tolist(), s.fp.tolist(), s.tp.dtype) == (
        plain.tp.tolist(),
        plain.fp.tolist(),
        plain.tp.dtype,
    )
    weighed, costs = amounts * (weights if weighted else 1), []
    for cut, threshold in enumerate(s.thresholds):
        flagged = scores <= threshold if rule == "low" else scores >= threshold
        caught, wasted, missed = by_hand(y, flagged, weighed)
        point = s.at(threshold)
        assert (s.value_caught[cut], s.value_missed[cut]) == (caught, missed)
        assert point.value_recall == pytest.approx(
            caught / ((caught + missed) or np.nan), nan_ok=True
        )
        assert point.cost(fp="value", fn=2) == wasted + 2 * point.fn
        assert point.predict(eighths / 8, value=amounts).tolist() == flagged.tolist()
        costs.append(3 * point.fp + missed)
    cheapest = s.pick(cost_fp=3, cost_fn="value")
    assert cheapest.cost(fp=3, fn="value") == min(*costs, weighed[y].sum())


def test_a_capacity_stays_in_rows_and_ranking_catches_more(fraud):
    plain, ranked = (
        th.sweep(fraud.y, fraud.p, value=fraud.amount, rank_by_value=ranks).pick(max_flagged=200)
        for ranks in (False, True)
    )
    assert 150 < plain.flagged <= 200 and 150 < ranked.flagged <= 200
    best = fraud.loc[(fraud.p * fraud.amount).nlargest(200).index]
    assert ranked.value_caught == best.amount[best.y].sum() > 1.3 * plain.value_caught
    assert "p * amount >=" in str(ranked) and "most value caught" in str(ranked)


def test_value_stands_in_for_recall():
    y, scores, amounts = [1, 0, 0, 1, 0], [5, 4, 3, 2, 1], [9, 1, 1, 0, 1]
    assert th.sweep(y, scores).pick(max_flagged=4).threshold == 2
    s = th.sweep(y, scores, value=amounts)
    assert s.pick(max_flagged=4).threshold == 5
    assert s.pick(max_flagged=4, maximize="recall").threshold == 2


def test_guarantees_are_those_of_the_rows(fraud):
    asked = {"min_precision": 0.3, "confidence_level": 0.95}
    plain, valued = (
        th.sweep(fraud.y, fraud.p, value=v).pick(**asked) for v in (None, fraud.amount + 1)
    )
    assert valued.threshold == plain.threshold
    assert valued.interval("precision") == plain.interval("precision")
    assert "does not cover" in str(valued) and "does not cover" not in str(plain)
    with pytest.raises(th.InputError):
        valued.interval("value_recall")


def test_a_projection_scales_each_class(fraud):
    s = th.sweep(fraud.y, fraud.p, value=fraud.amount)
    seen, expected = s.at(0.2), s.project(0.01, 1e6).at(0.2)
    assert expected.value_caught == pytest.approx(seen.value_caught * expected.tp / seen.tp)
    assert expected.cost(fp="value", fn=0) == pytest.approx(
        seen.cost(fp="value", fn=0) * expected.fp / seen.fp
    )


def test_rows_without_a_score_are_value_missed():
    s = th.sweep(
        [1, 1, 0, 0],
        [0.5, np.nan, 0.1, np.nan],
        value=[10, 90, 5, 7],
        nan_policy="unflagged",
        rank_by_value=True,
    )
    assert (s.thresholds.tolist(), s.value_missed.tolist()) == ([5, 0.5], [90, 90])
    assert s.to_dict()["value_concentration"] == {"rows": 1, "share": 0.9}
    assert s.at(1).predict([np.nan, 0.2], value=[50, 50]).tolist() == [False, True]


@pytest.mark.parametrize(
    ("amounts", "weights", "found"),
    [
        ([1000, 900] + [10] * 98, None, {"rows": 2, "share": 1900 / 2880}),
        ([10] * 100, None, None),
        (list(range(100)), None, None),
        ([10] * 100, ("sampling", [500] + [1] * 99), {"rows": 1, "share": 500 / 599}),
        ([10] * 100, ("frequency", [500] + [1] * 99), None),
    ],
)
def test_it_says_when_a_few_rows_hold_most_of_the_value(amounts, weights, found):
    kind, weights = weights or (None, None)
    options = {"weight_kind": kind, "sample_weight": weights and [*weights, 1]}
    s = th.sweep([1] * 100 + [0], range(101, 0, -1), value=[*amounts, 1e9], **options)
    assert s.to_dict()["value_concentration"] == s.pick().to_dict()["value_concentration"] == found
    assert ("A few rows hold most" in str(s)) == ("A few rows" in str(s.pick())) == bool(found)


@pytest.mark.parametrize(
    ("bad", "fault"),
    [(-1, "negative"), (np.nan, "missing"), (None, "missing"), (np.inf, "infinite")],
)
@pytest.mark.parametrize("nan_policy", ["raise", "omit", "unflagged"])
def test_a_bad_amount_names_its_rows(bad, fault, nan_policy):
    with pytest.raises(th.InputError, match=f"{fault} on 2 rows: row 1, row 3"):
        th.sweep([1, 0, 1, 0], [4, 3, 2, 1], value=[1, bad, 1, bad], nan_policy=nan_policy)


def test_a_row_that_does_not_count_needs_no_amount():
    y, amounts = [1, -100, 0, None], [5, np.nan, 1, -1]
    s = th.sweep(
        y, [0.9] * 4, value=amounts, ignore_label=-100, nan_policy="omit", rank_by_value=True
    )
    assert s.value_caught.tolist() == [5, 5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: th.sweep([1, 0], [2, 0.5], value=[1, 1], rank_by_value=True),
            "probabilities.*row 0 is 2",
        ),
        (lambda: th.sweep([1, 0], [1, 0], rank_by_value=True), "needs an amount"),
        (
            lambda: th.sweep([1], [1], value=[1], rank_by_value=True, lower_is_positive=True),
            "1 minus",
        ),
        (lambda: th.sweep([1, 0], [1, 0], value=[1]), "each of the 2 rows"),
        (lambda: th.sweep([1, 0], [1, 0], value="amount"), "data=df"),
        (lambda: th.sweep([1, 0], [1, 0]).value_caught, "no amounts"),
        (lambda: th.sweep([1, 0], [1, 0]).pick(cost_fp=1, cost_fn="value"), "with value"),
        (lambda: th.sweep([1, 0], [1, 0]).pick(maximize="value_caught"), "with value"),
        (lambda: th.sweep([1, 0], [1, 0]).pick(cost_fp=1, cost_fn=[3, 4]), "as value"),
        (lambda: th.sweep([1, 0], [1, 0]).pick().predict([1], value=[1]), "without amounts"),
        (lambda: th.Accumulator().update([1], [1], value=[1]), "sweep_table"),
        (
            lambda: th.sweep([1, 0], [1, 0], value=[1, 1]).bootstrap().band("value_recall"),
            "resamples",
        ),
        (
            lambda: (
                th.sweep([1, 0], [1, 0], value=[1, 1]).bootstrap().pick(maximize="value_caught")
            ),
            "in rows",
        ),
        (
            lambda: th.sweep([1, 0], [1, 0], value=[1, 1], rank_by_value=True).plot.calibration(),
            "times value",
        ),
    ],
)
def test_what_cannot_work_is_refused(call, message):
    with pytest.raises(th.InputError, match=message):
        call()


def test_only_a_sweep_with_amounts_has_their_columns(fraud):
    s = th.sweep(fraud.y, fraud.p, value=fraud.amount)
    assert s.to_frame()["value_caught"].tolist() == s.value_caught.tolist()
    plain = th.sweep(fraud.y, fraud.p)
    assert "value_caught" not in plain.to_frame() and not hasattr(plain, "value_caught")


def test_groups_add_up_and_pick_by_their_own_costs(fraud):
    groups = th.sweep_groups(fraud.y, fraud.p, fraud.shop, value=fraud.amount, rank_by_value=True)
    assert sum(s.at(4).value_caught for s in groups.values()) == groups.overall.at(4).value_caught
    picked = groups.pick(cost_fp=4, cost_fn="value", per_group=True)
    flagged = picked.predict(fraud.p, fraud.shop, value=fraud.amount)
    for name, own in fraud.groupby("shop"):
        alone = th.sweep(own.y, own.p, value=own.amount, rank_by_value=True)
        assert picked.points[name].threshold == alone.pick(cost_fp=4, cost_fn="value").threshold
        assert picked.points[name].value_caught == own.amount[own.y & flagged[own.index]].sum()
        assert groups[name].to_dict() == alone.to_dict()
    assert "value_recall" in str(picked)


@pytest.mark.parametrize("cap", [10**6, 40])
@pytest.mark.parametrize("options", [{}, {"weight": "w", "rank_by_value": True}])
def test_a_streamed_table_has_the_same_totals(fraud, monkeypatch, cap, options):
    monkeypatch.setattr(tables, "BATCH_ROWS", 700)
    table = fraud.assign(p=fraud.p.mask(fraud.index % 50 == 0), amount=fraud.amount**2)
    options = options | {"label": "y", "score": "p", "value": "amount", "nan_policy": "unflagged"}
    exact, found = (
        th.sweep_table(table, by="shop", max_thresholds=n, **options) for n in (None, cap)
    )
    assert found.overall.is_coarse == (cap == 40)
    for whole, s in zip(
        [exact.overall, *exact.values()], [found.overall, *found.values()], strict=True
    ):
        for name in ("value_caught", "value_missed"):
            assert getattr(s, name).tolist() == [getattr(whole.at(t), name) for t in s.thresholds]
        assert s.to_dict()["value_concentration"] == whole.to_dict()["value_concentration"] != None  # noqa: E711


def test_a_policy_records_the_ranking_and_asks_for_the_amounts(fraud, tmp_path):
    s = th.sweep(fraud.y, fraud.p, value=fraud.amount, rank_by_value=True)
    point = s.pick(cost_fp=4, cost_fn="value", max_flagged=900)
    point.save(tmp_path / "p.json")
    policy = th.load_policy(tmp_path / "p.json")
    assert (policy.rank_by_value, policy.cost_fn, policy.columns["value"]) == (
        True,
        "value",
        "amount",
    )
    assert policy.to_dict()["format_version"] == 2
    assert policy.predict(fraud.p, value=fraud.amount).sum() == point.flagged
    assert policy.predict(1.0, value=1e6)
    assert s.check(policy).point.value_caught == point.value_caught
    with pytest.raises(th.InputError, match="Pass the amounts"):
        policy.predict(fraud.p)
    with pytest.raises(th.InputError, match="scores alone"):
        th.sweep(fraud.y, fraud.p, value=fraud.amount).check(policy)
    with pytest.raises(th.InputError, match="Leave out rank_by_value"):
        s.check(th.sweep(fraud.y, fraud.p).pick(max_flagged=900))


def test_a_stored_policy_by_value_opens_whole():
    path = Path(__file__).parent.parent / "stored" / "fixtures" / "policy_by_value_v2.json"
    policy = th.load_policy(path)
    assert policy.to_dict() == json.loads(path.read_text())
    assert policy.predict([0.5, 0.5], value=[19, 20]).tolist() == [False, True]


def test_amounts_survive_a_pickle(fraud):
    s = th.sweep(fraud.y, fraud.p, value=fraud.amount, rank_by_value=True).project(volume=50)
    for each in (s, s.pick(cost_fp=4, cost_fn="value")):
        again = pickle.loads(pickle.dumps(each))
        assert (again.to_dict(), str(again)) == (each.to_dict(), str(each))


def test_only_rows_make_a_winner(fraud):
    noisy = np.random.default_rng(0).permutation(fraud.p)
    models = {"good": fraud.p, "noisy": noisy}
    plain, valued = (
        th.compare(fraud.y, models, max_flagged=300, value=v) for v in (None, fraud.amount)
    )
    assert (valued.winner, valued.difference(*models)) == ("good", plain.difference(*models))
    assert "On this data good catches the most value" in valued.reason
    by_cost = th.compare(
        fraud.y, models, value=fraud.amount, cost_fp=4, cost_fn="value", baseline="good"
    )
    assert (by_cost.winner, by_cost.status) == (None, "inconclusive")
    assert "no guarantee" in str(by_cost) and "good costs the least" in by_cost.reason


def test_the_plots_draw_the_amounts(fraud):
    s = th.sweep(fraud.y, fraud.p, value=fraud.amount)

    def heights(ax, gid):
        return next(line for line in ax.lines if line.get_gid() == gid).get_ydata().tolist()

    assert heights(s.plot.gain(), "value") == [0, *s.value_recall]
    assert (
        heights(s.plot.cost(cost_fp=4, cost_fn="value"), "curve")
        == (4 * s.fp + s.value_missed).tolist()
    )


def test_weighted_amounts_that_overflow_are_refused():
    with pytest.raises(th.InputError, match="value times sample_weight overflows"):
        th.sweep([1, 0], [0.9, 0.1], value=[1e100, 1], sample_weight=[1e250, 1])
