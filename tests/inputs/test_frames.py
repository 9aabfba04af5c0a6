"""Columns by name, with `data`, and the wrong calls that someone with a frame types first."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import thresholds as th

rng = np.random.default_rng(0)
Y = rng.random(400) < 0.4
P = (0.3 * Y + 0.7 * rng.random(400)).round(3)
COLUMNS = {
    "y": np.where(Y, "yes", "no").tolist(),
    "p": P,
    "q": rng.random(400),
    "p_yes": P,
    "p_no": 1 - P,
    "w": rng.integers(1, 4, 400),
    "amount": rng.integers(1, 500, 400),
    "customer": rng.integers(0, 150, 400),
    "region": rng.choice(["north", "south"], 400).tolist(),
}
TABLES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "dict": dict,
    "dict of Series": lambda table: {k: pd.Series(v, name="other") for k, v in table.items()},
}


@pytest.fixture(params=TABLES)
def make(request):
    return TABLES[request.param]


@pytest.fixture
def df(make):
    return make(COLUMNS)


def saved(pick, tmp_path):
    pick.save(tmp_path / "policy.json")
    return th.load_policy(tmp_path / "policy.json")


def test_names_give_the_same_counts_and_reach_the_text_and_the_policy(df, tmp_path):
    names = {"sample_weight": "w", "cluster": "customer", "value": "amount"}
    s = th.sweep("y", "p", data=df, weight_kind="frequency", **names)
    arrays = {keyword: COLUMNS[name] for keyword, name in names.items()}
    assert s.to_dict() == th.sweep(COLUMNS["y"], P, weight_kind="frequency", **arrays).to_dict()
    assert s.roc_auc == pytest.approx(roc_auc_score(Y, P, sample_weight=COLUMNS["w"]))
    assert str(s.at(0.5)).startswith("Flag when p >= 0.5")
    assert saved(pickle.loads(pickle.dumps(s)).pick(), tmp_path).columns == {
        **{"label": "y", "score": "p", "weight": "w", "by": None},
        **{"cluster": "customer", "value": "amount"},
    }


def test_names_and_columns_mix(df):
    expected = pytest.approx(roc_auc_score(Y, P))
    assert th.sweep(COLUMNS["y"], "p", data=df, cluster=False).roc_auc == expected
    assert th.sweep(y_score=P, y_true="y", data=df).roc_auc == expected
    assert th.sweep("y", ["p_yes", "p_no"], data=df).roc_auc == expected
    assert th.sweep(["y"], ["p"], data=df).roc_auc == expected


def test_labels_that_are_also_names_of_columns_stay_labels(make):
    df = make({"cat": [0.9, 0.2, 0.6], "dog": [0.1, 0.8, 0.4]})
    assert th.sweep_classes(["cat", "dog", "cat"], ["dog", "cat"], data=df).accuracy == 1


def test_classes_plans_and_batches_take_names(df, tmp_path):
    classes = th.sweep_classes("y", ["p_yes", "p_no"], data=df)
    assert classes["yes"].roc_auc == pytest.approx(roc_auc_score(Y, P))
    plan = th.plan_labels("p", data=df, ids="customer", budget=200, min_precision=0.7)
    plain = th.plan_labels(P, budget=200, min_precision=0.7)
    np.testing.assert_array_equal(plan.next_rows(), plain.next_rows())
    plan.save(tmp_path / "plan.json")
    assert str(th.load_plan(tmp_path / "plan.json", "p", data=df, ids="customer")) == str(plan)
    counts = th.Accumulator()
    counts.update("y", "p", data=df, sample_weight="w")
    assert str(counts.sweep()) == str(th.sweep("y", "p", data=df, sample_weight="w"))


def test_a_pandas_index_and_numbered_columns_have_names_too():
    df = pd.DataFrame(COLUMNS)
    by_index = th.sweep("y", "p", data=df.set_index("customer"), cluster="customer")
    assert by_index.n_clusters == df["customer"].nunique()
    assert th.sweep(0, 1, data=pd.DataFrame({0: Y, 1: P})).roc_auc == by_index.roc_auc


def test_a_table_of_one_column_is_that_column(make):
    s = th.sweep(make({"y": COLUMNS["y"]}), make({"p": P}))
    assert s.roc_auc == pytest.approx(roc_auc_score(Y, P))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("th.sweep(df, 'y', 'p')", "th.sweep('y', 'p', data=df)"),
        ("th.sweep(df)", "th.sweep(Y_TRUE, Y_SCORE, data=df)"),
        (
            "th.sweep_classes(df, 'y', ['p_no', 'p_yes'])",
            "th.sweep_classes('y', ['p_no', 'p_yes'], data=df)",
        ),
    ],
)
def test_a_wrong_call_is_answered_with_one_that_works(df, typed, meant):
    with pytest.raises(TypeError) as raised:
        eval(typed)
    assert str(raised.value).endswith(f"Write {meant}.")
    assert eval(meant, {"th": th, "df": df, "Y_TRUE": "y", "Y_SCORE": "p"}) is not None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("th.sweep(df, 'y', 'p', sample_weight='w')", "th.sweep('y', 'p', data=df, ...)"),
        ("th.sweep(df, label='y', score='p')", "th.sweep(Y_TRUE, Y_SCORE, data=df, ...)"),
        ("th.sweep(df, y_true='y', y_score='p')", "th.sweep(Y_TRUE, Y_SCORE, data=df, ...)"),
        ("th.plan_labels(df, 'p', budget=200)", "th.plan_labels('p', data=df, ...)"),
    ],
)
def test_the_right_call_leaves_room_for_the_keywords(df, typed, meant):
    with pytest.raises(TypeError) as raised:
        eval(typed)
    assert str(raised.value).endswith(f"Write {meant}.")


@pytest.mark.parametrize(
    "given", [pl.LazyFrame(COLUMNS), pl.col("p"), pd.DataFrame(COLUMNS).groupby("region")["p"]]
)
def test_what_holds_no_values_yet_is_refused(given):
    point = th.sweep("y", "p", data=COLUMNS).at(0.5)
    for call in (point.predict, lambda x: th.sweep(x, P), lambda x: th.sweep_groups(Y, P, x)):
        with pytest.raises(th.InputError, match=f"is a {type(given).__name__}, not a column"):
            call(given)


def test_a_series_of_lists_names_no_groups():
    with pytest.raises(th.InputError, match="groups holds lists"):
        th.sweep_groups([1, 0], [0.9, 0.1], pd.Series([["a"], ["a", "b"]]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("th.sweep('y', 'p')", "y_true is 'y', not a column.* data=df"),
        ("th.sweep(Y, P, value='amount')", "value is 'amount', not a column.* data=df"),
        ("th.sweep('y', 'p', data=df, cluster='custmer')", "for cluster. Did you mean 'customer'"),
        ("th.sweep_classes('y', ['yes', 'no'], data=df)", "no column 'yes' for y_score"),
        ("th.sweep('y', ['p', 'p'], data=df)", "names a column twice"),
        ("th.sweep('y', 'p', data='scores.csv')", "not a str.* use sweep_table"),
        ("th.sweep('y', 'p', data=pl.LazyFrame(COLUMNS))", "not a LazyFrame.* use sweep_table"),
        ("th.sweep('y', 'p', data=pd.DataFrame(COLUMNS)[['y', 'p', 'p']])", "share the name 'p'"),
    ],
)
def test_a_name_that_cannot_be_looked_up_says_why(df, call, message):
    with pytest.raises(th.InputError, match=message):
        eval(call)


def test_named_columns_in_different_orders_are_refused():
    df = {"y": pd.Series(Y), "p": pd.Series(P).sort_values()}
    with pytest.raises(th.InputError, match="same keys in different orders"):
        th.sweep("y", "p", data=df)


def test_groups_and_models_take_names(df, tmp_path):
    groups = th.sweep_groups("y", "p", "region", data=df)
    north = np.array(COLUMNS["region"]) == "north"
    assert groups["north"].roc_auc == pytest.approx(roc_auc_score(Y[north], P[north]))
    assert saved(groups.pick(), tmp_path).columns["by"] == "region"
    assert len(th.sweep_groups("y", "p", ["region", "w"], data=df)) == 6
    assert th.compare("y", ["q", "p"], data=df, maximize="roc_auc").winner == "p"
    with pytest.raises(TypeError, match=r"th.sweep_groups\('y', 'p', 'region', data=df\)"):
        th.sweep_groups(df, "y", "p", "region")
    with pytest.raises(TypeError, match=r"th.compare\('y', \['p', 'q'\], data=df\)"):
        th.compare(df, "y", ["p", "q"])


def test_names_reach_errors_and_plots(make):
    with pytest.raises(th.InputError, match=r"Missing values .* in y and p on 2 rows"):
        th.sweep("y", "p", data=make({"y": [1, None, 0], "p": [0.5, 0.4, None]}))
    assert " p " in th.sweep("y", "p", data=make(COLUMNS)).plot.tradeoff().get_xlabel()


def test_a_pick_and_its_policy_find_scores_and_amounts(df, tmp_path):
    point = th.sweep("y", "p", data=df, value="amount", rank_by_value=True).at(100.5)
    for rule in (point, saved(point, tmp_path)):
        np.testing.assert_array_equal(rule.predict(df), P * COLUMNS["amount"] >= 100.5)
        other = rule.predict("q", data=df, value="customer")
        np.testing.assert_array_equal(other, COLUMNS["q"] * COLUMNS["customer"] >= 100.5)


@pytest.mark.parametrize("by", ["region", ["region", "w"]])
def test_a_pick_and_its_policy_find_groups(df, tmp_path, by):
    picked = th.sweep_groups("y", "p", by, data=df).pick(min_recall=0.8, per_group=True)
    names = COLUMNS["region"]
    if by != "region":
        names = zip(names, COLUMNS["w"], strict=True)
    expected = np.greater_equal(P, [picked.thresholds[name] for name in names])
    for rule in (picked, saved(picked, tmp_path)):
        np.testing.assert_array_equal(rule.predict(df), expected)


def test_a_policy_finds_each_class(df, tmp_path):
    picked = th.sweep_classes("y", ["p_yes", "p_no"], data=df).pick()
    expected = np.column_stack([COLUMNS[f"p_{c}"] >= t for c, t in picked.thresholds.items()])
    policy = saved(picked, tmp_path)
    np.testing.assert_array_equal(policy.predict(df), expected)
    np.testing.assert_array_equal(policy.predict(["p_no", "p_yes"], data=df), expected)


def test_a_policy_turns_confidence_into_the_probability_that_it_is_on(make, tmp_path):
    predicted, confidence = np.where(P >= 0.5, "yes", "no").tolist(), np.maximum(P, 1 - P).round(3)
    df = make({"label": COLUMNS["y"], "pred": predicted, "confidence": confidence})
    policy = saved(th.sweep_table(df, predicted_class="pred").at(0.3), tmp_path)
    np.testing.assert_array_equal(policy.predict(df), P >= 0.3)
    np.testing.assert_array_equal(policy.predict(P), P >= 0.3)
    with pytest.warns(th.DataWarning, match="pass the whole table"):
        policy.predict(pd.Series(confidence, name="confidence"))
    with pytest.warns(th.DataWarning, match="pass the whole table"):
        policy.predict(make({"confidence": confidence}))


def test_a_table_that_lacks_the_scores_is_refused_but_one_column_is_taken_as_it_is(make):
    point = th.sweep("y", "p", data=COLUMNS).at(0.5)
    with pytest.raises(th.InputError, match="no column 'p' for scores"):
        point.predict(make({"y": Y, "q": P}))
    with pytest.raises(th.InputError, match=r"had no name.* The columns are 'y', 'p'"):
        th.sweep(Y, P).at(0.5).predict(make(COLUMNS))
    np.testing.assert_array_equal(point.predict(make({"q": P})), P >= 0.5)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_series_made_from_a_column_does_not_pass_for_it(frame):
    df = frame(COLUMNS)
    assert th.sweep("y", df["p"], data=df).at(0.5).predict(df).sum() == (P >= 0.5).sum()
    with pytest.raises(th.InputError, match="had no name"):
        th.sweep("y", df["p"] * 0.99, data=df).at(0.5).predict(df)
    with pytest.warns(th.DataWarning, match="something made from it"):
        th.sweep(df["y"], df["p"] / 2).at(0.25).predict(df)


def test_names_may_come_from_the_frame_or_under_the_models_own():
    df = pd.DataFrame(COLUMNS)
    expected = th.compare("y", ["p", "q"], data=df).to_dict()
    assert th.compare("y", df.columns[1:3], data=df).to_dict() == expected
    renamed = th.compare("y", {"old": "p", "new": "q"}, data=df)
    assert renamed.points["old"].tp == th.sweep(Y, P).pick().tp
