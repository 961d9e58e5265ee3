"""A printed rule, read back as text, selects exactly its segment's rows in pandas."""

import pickle
import re
from functools import reduce
from operator import and_

import duckdb
import numpy as np
import pandas as pd
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.data.pandas_compat import table_from_frame

from orangecontrib.infogain import DataError, ID3Learner
from orangecontrib.infogain.core.tree.predict import predict
from orangecontrib.infogain.formatting.thresholds import format_round_range_labels
from orangecontrib.infogain.formatting.values import format_class
from orangecontrib.infogain.tree import simplification
from orangecontrib.infogain.tree.outputs import build_predictions_table
from orangecontrib.infogain.tree.segments import build_segments_table

NUMBER = r"(-?[\d.]+(?:e[-+]?\d+)?)"
INTEGER = r"(-?\d+)"
NUMERIC_PATTERNS = {
    f"{NUMBER} < @ <= {NUMBER}": lambda x, low, high: (x > low) & (x <= high),
    f"@ <= {NUMBER}": lambda x, high: x <= high,
    f"@ > {NUMBER}": lambda x, low: x > low,
    f"@ is over {INTEGER}": lambda x, low: x > low,
    f"@ is up to {INTEGER}": lambda x, high: x <= high,
    f"@ is {INTEGER} or more": lambda x, low: x >= low,
    f"@ is {INTEGER} to {INTEGER}": lambda x, low, high: x.between(low, high),
    f"@ is {INTEGER}": lambda x, value: x == value,
}


def evaluate_condition(frame, text):
    """Return the mask of the rows of `frame` that the printed condition `text` describes."""
    name = max((name for name in frame if f" {name} " in f" {text}"), key=len)
    column = frame[name]
    text, blank_count = re.subn("(, or is| or) blank$", "", text.replace(name, "@", 1))
    is_blank = column.isna() & bool(blank_count)
    if text in ("@ is blank", "@ is not blank"):
        return column.notna() if "not" in text else column.isna()
    if pd.api.types.is_numeric_dtype(column):
        for pattern, compare in NUMERIC_PATTERNS.items():
            if match := re.fullmatch(pattern, text):
                return compare(column, *map(float, match.groups())) | is_blank
        pytest.fail(f"Unknown numeric condition: {text}")
    negation, values = re.fullmatch("@ is (not |none of )?(.+)", text).groups()
    is_listed = column.isin(re.split(", | or ", values))
    return (column.notna() & ~is_listed if negation else is_listed) | is_blank


def evaluate_conditions(frame, texts):
    masks = (evaluate_condition(frame, text) for text in texts)
    return reduce(and_, masks, pd.Series(True, frame.index)).to_numpy()


def assert_rule_is_exact_and_minimal(frame, texts, expected_mask):
    assert np.array_equal(evaluate_conditions(frame, texts), expected_mask), texts
    for text in texts:
        other_texts = [other for other in texts if other != text]
        assert evaluate_conditions(frame, other_texts).sum() > expected_mask.sum(), texts


def make_frame(seed, row_count=800):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "visits": rng.poisson(1.2, row_count).astype(float),
            "balance": rng.integers(-400, 400, row_count) * 7.0,
            "price": rng.lognormal(2, 1, row_count).round(3),
            "region": pd.Categorical(rng.choice(list("ABCDEFGHJK"), row_count)),
        }
    )
    frame["fee"] = (frame.price * 0.1 + rng.random(row_count)).round(4)
    frame["amount"] = (
        3 * (frame.visits > 0)
        + 2 * (frame.price > 9) * (frame.balance > 0)
        - 3 * frame.region.isin(list("ABC"))
        + frame.fee.clip(upper=3)
        + rng.normal(-2, 1, row_count)
    )
    if seed % 2:
        for name in ("visits", "price", "region"):
            frame.loc[rng.random(row_count) < 0.08, name] = np.nan
    return frame


def convert_frame(frame):
    """Return `frame` as a table whose target is the last column."""
    table = table_from_frame(frame)
    *features, target = table.domain.attributes
    return table.transform(Domain(features, target))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("preset", "of"),
    [("compact", "yes"), ("compact", "low"), ("cart", "high"), ("id3", "no"), ("c45", "yes")],
)
def test_printed_conditions_select_exactly_the_rows_and_none_is_redundant(seed, preset, of):
    frame = make_frame(seed)
    amounts = frame.amount
    if of in ("yes", "no"):
        frame["amount"] = pd.Categorical(np.where(amounts > 0, "yes", "no"))
        amounts = frame.amount == of
    data = convert_frame(frame)
    model = ID3Learner(preset, max_depth=4)(data)
    leaves = model.leaves(data)
    segments = pickle.loads(pickle.dumps(model)).segments(of)
    assert [segment.rule for segment in segments] == [item.rule for item in model.segments(of)]
    assert len(segments) > 2
    for segment in segments:
        mask = evaluate_conditions(frame, segment.conditions)
        assert_rule_is_exact_and_minimal(frame, segment.conditions, leaves == segment.leaf)
        assert segment.rule.startswith(f"If {' and '.join(segment.conditions)}, then")
        assert (segment.rows, segment.total) == pytest.approx((mask.sum(), amounts[mask].sum()))


@pytest.mark.parametrize("seed", range(4))
def test_rule_of_a_new_row_is_true_of_it_even_between_printed_and_fitted_thresholds(seed):
    model = ID3Learner("cart", max_depth=5)(convert_frame(make_frame(seed, row_count=120)))
    frame = make_frame(100 + 2 * seed, row_count=3000)
    frame.loc[::9, "visits"] -= 0.4
    data = convert_frame(frame)
    features = model.extract_features(data)
    table = build_predictions_table(model, data, features, predict(model.tree, features), None)
    rules = pd.Series(table.get_column("Rule"))
    simplified_rules = set(model.rule_extractor.iter_rules())
    assert set(rules) - simplified_rules
    assert rules.isin(simplified_rules).mean() > 0.7
    for rule, rows in frame.groupby(rules):
        texts = rule.removeprefix("If ").partition(", then")[0].split(" and ")
        assert evaluate_conditions(rows, texts).all(), rule


def test_low_segments_ascend_and_share_the_losses():
    data = convert_frame(make_frame(0))
    model = ID3Learner()(data)
    segments = model.segments(of="low")
    totals = pd.Series(data.Y).groupby(model.leaves(data)).agg(["mean", "sum"]).sort_values("mean")
    losses = totals["sum"].clip(upper=0)
    assert [segment.leaf for segment in segments] == totals.index.tolist()
    shares = [segment.running_share for segment in segments]
    assert shares == pytest.approx((losses.cumsum() / losses.sum()).tolist())
    assert np.isnan([segment.lift for segment in segments]).all()
    with pytest.raises(DataError, match="'high' or 'low'"):
        model.segments(of="yes")


def test_rule_leads_with_the_strongest_condition_and_states_the_class_looked_for():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 60, 4000), "calls": rng.integers(0, 10, 4000)})
    rates = np.where(frame.age >= 30, np.where(frame.calls == 0, 0.45, 0.25), 0.0)
    frame["left"] = pd.Categorical(np.where(rng.random(4000) < rates, "Yes", "No"))
    model = ID3Learner("cart", max_leaves=3)(convert_frame(frame))
    best = model.segments(of="Yes")[0]
    assert model.tree.splits.feature[0] == 0
    assert best.conditions == ["calls is 0", "age is 30 or more"]
    assert best.rule.endswith(f"then left is Yes in {best.rate:.0%} of rows.")
    table = build_segments_table(model.rule_extractor, 1)
    assert table.metas[0, 0] == best.rule
    assert "Confidence" not in table.domain
    assert f"{best.rate:.0%} Yes" in model.to_dot(of="Yes")


def test_long_value_list_is_named_by_its_shorter_side():
    region = DiscreteVariable("region", list("ABCDEFGHJK"))
    codes = np.arange(400) % 10
    domain = Domain([region], DiscreteVariable("y", ["no", "yes"]))
    for rare_codes, names in (([0, 1], "A, B"), ([8, 9], "J, K")):
        data = Table.from_numpy(domain, codes[:, None], np.isin(codes, rare_codes))
        segment = ID3Learner("cart")(data).segments(of="no")[0]
        assert segment.conditions == [f"region is none of {names}"]


@pytest.mark.parametrize(
    ("values", "cuts", "expected"),
    [
        ([0, 1, 2, 5], [0.5, 1.5], ["0", "1", "2 or more"]),
        ([0.2, 0.3, 0.4, 0.5], [0.25, 0.45], ["0.2", "over 0.2, up to 0.4", "over 0.4"]),
        ([10, 2480, 2530, 9000], [2505], ["up to 2500", "over 2500"]),
        ([3, 96, 104, 250], [100.5], ["up to 100", "101 or more"]),
        ([1, 68.7, 70.2, 106.6, 107], [69.45, 106.8], ["up to 70", "70 to 106.8", "over 106.8"]),
    ],
)
def test_range_labels_are_as_round_as_the_values_allow(values, cuts, expected):
    assert format_round_range_labels(ContinuousVariable("x"), cuts, np.array(values)) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["0", "1"], ["not paid", "paid"]),
        (["TRUE", "FALSE"], ["paid", "not paid"]),
        (["1", "2"], ["paid = 1", "paid = 2"]),
    ],
)
def test_boolean_class_is_named_after_the_target(values, expected):
    assert [format_class(DiscreteVariable("paid", values), index) for index in (0, 1)] == expected


def test_every_rule_of_a_large_tree_is_minimal_and_survives_pickling():
    frame = make_frame(2, row_count=1500)
    data = convert_frame(frame)
    model = ID3Learner("cart", max_leaves=600)(data)
    segments = model.segments()
    leaves = model.leaves(data)
    assert len(segments) == 600
    for segment in sorted(segments, key=lambda segment: segment.rows)[:100]:
        assert_rule_is_exact_and_minimal(frame, segment.conditions, leaves == segment.leaf)
    loaded_segments = pickle.loads(pickle.dumps(model)).segments()
    assert [item.rule for item in loaded_segments] == [item.rule for item in segments]


def test_rules_beyond_the_limit_stay_exact_and_equal_those_of_a_loaded_model(monkeypatch):
    monkeypatch.setattr(simplification, "_MAX_RULES", 40)
    frame = make_frame(2, row_count=1500)
    data = convert_frame(frame)
    model = ID3Learner("cart", max_leaves=200)(data)
    rule_order = model.rule_extractor.training_metadata.wording.rule_order
    assert sum(bool(rule_order.get_rule_nodes(node)) for node in range(len(model.tree))) < 40
    leaves = model.leaves(data)
    for segment in model.segments():
        mask = evaluate_conditions(frame, segment.conditions)
        assert np.array_equal(mask, leaves == segment.leaf)
    loaded_segments = pickle.loads(pickle.dumps(model)).segments()
    assert [item.rule for item in loaded_segments] == [item.rule for item in model.segments()]


def make_nested_frame():
    """The rows of plan A have no price between 31.7 and 44.3, but those of plan B have many."""
    rng = np.random.default_rng(0)
    plans = np.repeat(["A", "B"], [400, 2000])
    prices = np.concatenate(
        [rng.uniform(10, 31.7, 200), rng.uniform(44.3, 60, 200), rng.uniform(10, 60, 2000)]
    )
    amounts = np.where(plans == "A", 100.5 + 10 * (prices > 38), 0.0)
    return pd.DataFrame({"plan": pd.Categorical(plans), "price": prices, "amount": amounts})


@pytest.mark.parametrize("preset", ["compact", "cart"])
@pytest.mark.parametrize(("scale", "expected"), [(1, "40"), (2e-6, "0.00008")])
def test_threshold_is_as_round_as_the_rows_of_its_node_allow(preset, scale, expected):
    frame = make_nested_frame()
    frame["price"] *= scale
    best = ID3Learner(preset)(convert_frame(frame)).segments()[0]
    assert best.conditions == ["plan is A", f"price > {expected}"]


def test_compact_model_and_its_sql_use_the_printed_thresholds():
    model = ID3Learner("compact")(convert_frame(make_nested_frame()))
    frame = make_nested_frame().assign(price=np.tile(np.linspace(30, 46, 400), 6))
    data = convert_frame(frame)
    for segment in model.segments():
        mask = evaluate_conditions(frame, segment.conditions)
        assert np.array_equal(mask, model.leaves(data) == segment.leaf)
    predictions = duckdb.from_df(frame).select(model.to_sql()).fetchall()
    assert np.ravel(predictions) == pytest.approx(model(data))


def test_long_list_leads_with_the_commonest_values_of_its_segment():
    counts = {f"c{index:02}": 60 for index in range(20)} | {"c07": 900, "c04": 500, "c15": 2000}
    frame = pd.DataFrame({"country": pd.Categorical(np.repeat([*counts], [*counts.values()]))})
    frame["amount"] = 10.0 * (frame.country.cat.codes < 8)
    model = pickle.loads(pickle.dumps(ID3Learner("cart")(convert_frame(frame))))
    high, low = model.segments()
    extractor = model.rule_extractor
    assert high.conditions == ["country is c07, c04, c00, c01, c02, c03, c05 or c06"]
    assert extractor.format_edge_label(high.leaf) == "8 values (c07, c04, …)"
    assert extractor.format_path(low.leaf, True) == "country is none of 8 values (c07, c04, …)"


def test_shortened_rule_names_the_columns_that_it_omits():
    model = ID3Learner("cart", max_depth=7)(convert_frame(make_frame(0)))
    segment = max(model.segments(), key=lambda segment: len(segment.conditions))
    text = model.rule_extractor.format_path(segment.leaf, max_length=1)
    first_condition = segment.conditions[0].replace("<=", "≤")
    shown_text, omitted_text = text.split(", narrowed by ")
    assert shown_text == first_condition
    omitted = model.rule_extractor.get_path_conditions(segment.leaf)[1:]
    assert omitted_text.replace(" and", ",").split(", ") == [item.variable.name for item in omitted]
