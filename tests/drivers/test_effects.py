"""The effects of `DriverLearner`, against pandas, scikit-learn and simulations."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from orangecontrib.infogain import DataError, DriverLearner
from orangecontrib.infogain.drivers.edges import parse_edges
from orangecontrib.infogain.drivers.findings import describe_finding
from orangecontrib.infogain.drivers.outputs import build_scored_table
from tests.drivers.simulations import (
    PLAN_EFFECTS,
    create_customers,
    create_table,
    simulate_customers,
)
from tests.support import DATASETS_DIRECTORY, load_table, requires_datasets, set_weights


def get_levels(model, name):
    (effect,) = (effect for effect in model.get_effects() if effect.feature == name)
    return {level.label: level for level in effect.levels}


def get_driver_names(model):
    return [effect.feature for effect in model.get_effects()]


def test_levels_alone_equal_a_pivot_table(kernel_mode):
    frame, _ = simulate_customers(0, 1500)
    frame.loc[::7, "plan"] = None
    levels = get_levels(DriverLearner()(create_table(frame, "left")), "plan")
    pivot = (frame["left"] == "yes").groupby(frame["plan"].fillna("blank")).agg(["size", "mean"])
    assert {name: level.row_count for name, level in levels.items()} == dict(pivot["size"])
    rates = {name: level.observed for name, level in levels.items()}
    assert rates == pytest.approx(dict(pivot["mean"]))


def test_rate_with_others_equal_is_the_mean_prediction_with_every_row_in_the_level():
    frame, _ = simulate_customers(1)
    model = DriverLearner()(create_table(frame, "left"))
    for name, level in get_levels(model, "plan").items():
        data = create_table(frame.assign(plan=name), "left")
        # The mean over 400 quantiles of a monotonic function is within 1/800 of the exact mean.
        assert level.adjusted == pytest.approx(model(data, 1)[:, 1].mean(), abs=1 / 800)


def test_gain_equals_the_difference_between_two_logistic_regressions():
    frame, _ = simulate_customers(2, 20_000)
    model = DriverLearner(bin_edges={"tenure": [12]})(create_table(frame, "left"))
    plans = pd.get_dummies(frame["plan"])
    losses = [
        log_loss(frame["left"], LogisticRegression(C=1e6).fit(x, frame["left"]).predict_proba(x))
        for x in (plans, plans.assign(is_new=frame["tenure"] <= 12))
    ]
    gains = {effect.feature: effect.gain for effect in model.get_effects()}
    assert gains["tenure"] == pytest.approx((losses[0] - losses[1]) / np.log(2), rel=0.01)


def test_confounded_column_gets_no_effect_and_ranges_cover_the_truth():
    models = [DriverLearner()(create_customers(seed)) for seed in range(40)]
    assert sum(sorted(get_driver_names(model)) == ["plan", "tenure"] for model in models) >= 38
    is_covered = []
    for model in models:
        levels = get_levels(model, "plan")
        weights = [levels[name].row_count for name in PLAN_EFFECTS]
        center = np.average(list(PLAN_EFFECTS.values()), weights=weights)
        for name, effect in PLAN_EFFECTS.items():
            is_covered.append(levels[name].low <= effect - center <= levels[name].high)
    assert np.mean(is_covered) >= 0.9


@pytest.mark.parametrize("target_kind", ["class", "number", "skewed"])
@pytest.mark.parametrize("rows_per_customer", [1, 8])
def test_noise_gives_no_driver(target_kind, rows_per_customer):
    false_alarm_count = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(400, 6)).round(2), columns=list("abcdef"))
        frame["store"] = rng.choice(list("pqrstuvw"), 400)
        frame["y"] = {
            "class": rng.choice(["yes", "no"], 400, p=[0.3, 0.7]),
            "number": rng.normal(size=400),
            "skewed": rng.lognormal(0, 1.5, 400),
        }[target_kind]
        frame["customer_id"] = rng.permutation(400) + 1000
        frame = frame.loc[frame.index.repeat(rows_per_customer)].reset_index(drop=True)
        frame["basket"] = rng.normal(size=len(frame))
        false_alarm_count += bool(DriverLearner()(create_table(frame, "y")).drivers)
    assert false_alarm_count <= 1


def test_blank_whose_effect_only_offsets_another_blank_is_not_quoted():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"debts": rng.integers(0, 3, 9000), "loans": rng.integers(0, 3, 9000)})
    group = rng.choice(["known", "one blank", "both blank"], 9000, p=[0.8, 0.12, 0.08])
    rates = np.select([group == "one blank", group == "both blank"], [0.01, 0.2], 0.1)
    rates += (group == "known") * 0.06 * (frame["debts"] + frame["loans"])
    frame["debts"] = frame["debts"].where(group == "known")
    frame["loans"] = frame["loans"].where(group != "both blank")
    frame["y"] = np.where(rng.random(9000) < rates, "yes", "no")
    effects = {
        item.feature: item for item in DriverLearner()(create_table(frame, "y")).get_effects()
    }
    assert max(effects["loans"].levels, key=lambda level: level.effect).label == "blank"
    assert [level.label for level in effects["loans"].find_extreme_levels()] == ["0", "2 or more"]


def test_finding_gives_the_statistics_alone_if_other_drivers_hide_the_effect():
    rng = np.random.default_rng(0)
    is_senior = rng.random(3000) < 0.5
    is_trained = rng.random(3000) < np.where(is_senior, 0.1, 0.9)
    frame = pd.DataFrame({"trained": np.where(is_trained, "yes", "no"), "senior": is_senior * 1})
    frame["sales"] = 100 + 22 * is_trained + 20 * is_senior + rng.normal(0, 5, 3000)
    model = DriverLearner()(create_table(frame, "sales"))
    means = frame.groupby("trained")["sales"].mean()
    text = describe_finding(model, model.get_effects())
    assert "higher where “trained” is yes than where it is no. Alone they have " in text
    assert f"{model.format_value(means['yes'])} and {model.format_value(means['no'])}" in text


@pytest.mark.parametrize(("rare_effect", "expected"), [(600, "bulk"), (70, "large")])
def test_rare_level_is_quoted_if_it_carries_much_of_the_effect(rare_effect, expected):
    rng = np.random.default_rng(0)
    sizes = pd.Series(np.repeat(["small", "large", "bulk"], [6_000, 3_860, 140]))
    profits = sizes.map({"small": 0, "large": 50, "bulk": rare_effect}) + rng.normal(0, 30, 10_000)
    model = DriverLearner()(create_table(pd.DataFrame({"size": sizes, "y": profits}), "y"))
    assert f"is {expected} than where it is small" in describe_finding(model, model.get_effects())


def test_probabilities_are_calibrated_on_new_rows():
    model = DriverLearner()(create_customers(3))
    frame, log_odds = simulate_customers(4)
    probabilities = model(create_table(frame, "left"), model.Probs)[:, 1]
    assert np.abs(probabilities - expit(log_odds)).mean() < 0.025


@pytest.mark.parametrize("table_name", ["heart_disease", "housing"])
def test_reasons_add_up_to_the_score(table_name):
    data = Table(table_name)
    model = DriverLearner()(data)
    scored = build_scored_table(model, data, model.extract_features(data))
    parts = [scored.get_column(f"{name} adds") for name in get_driver_names(model)]
    total = scored.get_column("Baseline") + np.sum(parts, axis=0)
    is_number = data.domain.class_var.is_continuous
    assert total == pytest.approx(model(data) if is_number else logit(model(data, 1)[:, 1]))
    strongest = np.array(get_driver_names(model))[np.argmax(parts, axis=0)]
    for name, text, top in zip(
        strongest, scored.get_column("Raised by"), np.max(parts, axis=0), strict=True
    ):
        assert text.startswith(f"{name} is ") if top > 0 else not text


def test_columns_can_be_left_out_forced_in_and_given_edges():
    data = create_customers(5)
    assert get_driver_names(DriverLearner(excluded_columns="tenure")(data)) == ["plan", "spend"]
    assert "region" in get_driver_names(DriverLearner(forced_columns="region")(data))
    assert len(DriverLearner(driver_count=1)(data).drivers) == 1
    assert len(DriverLearner(driver_count=4)(data).drivers) == 4
    model = DriverLearner(bin_edges={"tenure": [24, 6]})(data)
    assert list(get_levels(model, "tenure")) == ["up to 6", "7 to 24", "25 or more"]


@pytest.mark.parametrize("text", ["6; 24.5", "24.5 6", "6, 24.5", "6;24,5;", "6,24.5"])
def test_typed_edges_have_any_separator(text):
    assert parse_edges(create_customers(0, 50).domain["tenure"], text) == [6, 24.5]


def test_weights_count_as_rows():
    data = create_customers(6, 1500)
    weights = np.arange(len(data)) % 3 + 1
    levels = get_levels(DriverLearner(weights="counts")(set_weights(data, weights)), "plan")
    for code, name in enumerate(data.domain["plan"].values):
        mask = data.get_column("plan") == code
        assert levels[name].row_count == pytest.approx(weights[mask].sum())
        assert levels[name].observed == pytest.approx(
            np.average(data.Y[mask], weights=weights[mask])
        )


def test_one_of_several_classes_is_modeled_against_the_rest():
    data = Table("iris")
    model = DriverLearner(target_class="Iris-virginica")(data)
    probabilities = model(data, model.Probs)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.mean((probabilities[:, 2] > 0.5) == (data.Y == 2)) > 0.93


def test_perfect_separation_gives_finite_effects():
    frame = pd.DataFrame({"x": np.arange(200) % 10})
    model = DriverLearner()(create_table(frame.assign(y=np.where(frame["x"] > 4, "b", "a")), "y"))
    levels = get_levels(model, "x").values()
    assert np.isfinite([level[1:] for level in levels]).all()
    assert [level.observed for level in levels] == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_class": "maybe"}, "No row has “left” “maybe”. Choose “no” or “yes”."),
        ({"forced_columns": "age"}, "no column “age”"),
        ({"bin_edges": {"tenure": [np.nan]}}, "finite numbers"),
        ({"driver_count": -1}, "0 or more"),
    ],
)
def test_invalid_option_names_its_cause(options, message):
    with pytest.raises(DataError, match=message):
        DriverLearner(**options)(create_customers(0, 200))


def test_single_class_is_rejected():
    data = create_customers(0, 200)
    with pytest.raises(DataError, match="All rows have the same “left”"):
        DriverLearner()(data[data.Y == 0])


@requires_datasets
def test_smoker_leads_insurance():
    data = load_table(DATASETS_DIRECTORY.parent / "analyst-tables" / "insurance.csv", "charges")
    effect = DriverLearner()(data).get_effects()[0]
    assert effect.feature == "smoker"
    assert 23_000 < effect.spread < 24_500


@pytest.mark.slow
@requires_datasets
@pytest.mark.parametrize(("name", "min_auc"), [("telco.csv", 0.848), ("bank.csv.gz", 0.914)])
def test_held_out_auc_on_business_tables(name, min_auc):
    data = load_table(DATASETS_DIRECTORY / "business" / name)
    assert DriverLearner().cross_validate(data).compute_class_auc(1) >= min_auc


def test_many_small_levels_on_one_side_count_in_the_difference():
    """Ten accessories are bought in pairs. Each of 150 bicycles is rare, and is bought singly."""
    rng = np.random.default_rng(0)
    products = np.append(rng.integers(10, size=6_000), rng.integers(10, 160, size=4_000))
    quantities = np.where(products < 10, 2, 1) + rng.normal(0, 0.2, len(products))
    frame = pd.DataFrame({"product": [f"p{code}" for code in products], "quantity": quantities})
    (effect,) = DriverLearner()(create_table(frame, "quantity")).get_effects()
    assert effect.spread == pytest.approx(1, abs=0.1)
