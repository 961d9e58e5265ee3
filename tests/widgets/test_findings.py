"""The sentences at the top of the windows, and the labels beside them."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable

from benchmarks.simulations import draw_drifting, simulate_tables
from orangecontrib.infogain.core.evaluation.chronology import TimeComparison
from orangecontrib.infogain.data.row_structure import RowStructure
from orangecontrib.infogain.tree.conditions import Condition
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation
from orangecontrib.infogain.widgets.owwhatchanged import OWWhatChanged
from orangecontrib.infogain.widgets.tree.messages import summarize_conditions
from tests.tree.test_simplified_rules import convert_frame
from tests.widgets.tree.test_displayed_figures import get_table_frame


def create_condition(name, allowed_count, value_count):
    variable = DiscreteVariable(name, [f"v{index}" for index in range(value_count)])
    return Condition(variable=variable, codes=frozenset(range(allowed_count)))


@pytest.mark.parametrize(
    ("specifications", "expected"),
    [
        ([("plan", 1, 3), ("size", 2, 5)], "plan is v0 and size is v0 or v1"),
        (
            [("country", 66, 170), ("plan", 1, 3), ("agent", 70, 300)],
            "plan is v0, narrowed by country and agent",
        ),
        ([("country", 169, 170)], "country is not v169"),
        ([("country", 66, 170)], "country is one of 66 values (v0, v1, …)"),
        (
            [("a" * 50, 1, 3), ("b" * 50, 1, 3), ("plan", 1, 3)],
            f"{'a' * 50} is v0, narrowed by {'b' * 50} and plan",
        ),
    ],
)
def test_tree_finding_only_names_the_columns_of_long_conditions(specifications, expected):
    assert summarize_conditions([create_condition(*item) for item in specifications]) == expected


@pytest.mark.slow
@pytest.mark.parametrize(("small_group_size", "remark"), [(0, ""), (8, ", small groups apart")])
def test_ranker_states_when_its_range_omits_a_group(create_driver, small_group_size, remark):
    plans = ["basic"] * 500 + ["pro"] * 500 + ["trial"] * small_group_size
    frame = pd.DataFrame({"plan": plans, "age": np.random.default_rng(0).random(len(plans))})
    left_counts = frame.plan.map({"basic": 200, "pro": 50, "trial": small_group_size})
    frame["left"] = np.where(frame.groupby("plan").cumcount() < left_counts, "yes", "no")
    widget = create_driver(OWInfoGainRanker).send_input(convert_frame(frame)).widget
    assert widget.summary_label.text().startswith(
        f"“plan” tells most about left = yes: from 10% (pro) to 40% (basic){remark}, "
        f"against {(frame.left == 'yes').mean():.0%} in all {len(frame):,} rows."
    )


@pytest.mark.slow
def test_ranker_names_the_best_feature_of_several_classes(create_driver):
    widget = create_driver(OWInfoGainRanker).send_input(Table("iris")).widget
    assert widget.summary_label.text().startswith("“petal length” tells most about “iris”.")


@pytest.mark.slow
@pytest.mark.parametrize("widget_class", [OWInfoGainRanker, OWID3Tree])
def test_select_columns_is_suggested_only_if_the_data_has_another_target(
    create_driver, widget_class
):
    data = Table("heart_disease")
    driver = create_driver(widget_class, target_name="gender").send_input(data)
    assert "Select Columns" in driver.message_text
    driver.send_input(data[:, : len(data.domain.attributes)])
    assert driver.widget.target_combo.currentText() == "gender"
    assert "Select Columns" not in driver.message_text


@pytest.mark.slow
def test_moved_columns_have_worded_ranges_and_ordered_months(create_driver):
    rng = np.random.default_rng(0)
    months = ["January", "February", "March", "April"]
    domain = Domain(
        [
            DiscreteVariable("year", ["2025", "2026"]),
            DiscreteVariable("season", sorted(months)),
            ContinuousVariable("calls"),
        ],
        DiscreteVariable("left", ["no", "yes"]),
    )
    sides = np.repeat([0, 1], 500)
    x = np.column_stack([sides, rng.integers(0, 4, 1000), rng.integers(0, 20, 1000) + 5 * sides])
    data = Table.from_numpy(domain, x, rng.random(1000) < 0.3)
    driver = create_driver(OWWhatChanged).send_input(data)
    view = driver.widget.column_view
    driver.widget.tabs.setCurrentWidget(view)
    assert " or more " in driver.explanation_text
    assert "≤" not in driver.explanation_text
    view.selectRow(get_table_frame(view)["Column"].tolist().index("season"))
    assert sorted(months, key=driver.explanation_text.index) == months


@pytest.mark.slow
def test_target_tab_starts_at_its_best_pair_until_one_is_chosen(create_driver):
    driver = create_driver(OWMutualInformation).send_input(Table("heart_disease"))
    widget = driver.widget
    widget.tabs.setCurrentIndex(2)
    assert widget.interaction_view.current_item == 0
    widget.interaction_view.selectRow(3)
    widget.tabs.setCurrentIndex(0)
    assert widget.interaction_view.current_item == 3


@pytest.mark.slow
def test_findings_do_not_credit_one_class_with_the_signal_of_another(create_driver):
    """The plan tells "kept" from "upgraded". It has no effect on "returned"."""
    rng = np.random.default_rng(0)
    plans = rng.choice(["basic", "pro"], 3_000)
    is_upgraded = rng.random(len(plans)) < np.where(plans == "pro", 0.7, 0.2)
    is_returned = rng.random(len(plans)) < 0.1
    statuses = np.select([is_returned, is_upgraded], ["returned", "upgraded"], "kept")
    frame = pd.DataFrame({"plan": plans, "age": rng.random(len(plans)), "status": statuses})
    data = convert_frame(frame)
    ranker_text = create_driver(OWInfoGainRanker).send_input(data).widget.summary_label.text()
    assert ranker_text.startswith("“plan” tells most about “status”: “returned” is from ")
    tree_text = create_driver(OWID3Tree).send_input(data).widget.summary_label.text()
    assert "status = returned is highest" in tree_text
    assert tree_text.endswith("overall, which could be chance.")


@pytest.mark.slow
@pytest.mark.parametrize(("later_quality", "is_quoted"), [(0.4, True), (0.52, False)])
def test_time_notice_quotes_only_figures_that_support_it(
    create_driver, monkeypatch, later_quality, is_quoted
):
    comparison = TimeComparison(later_quality, random_quality=0.5, is_clearly_worse=True)
    monkeypatch.setattr(RowStructure, "get_time_comparison", lambda *_: comparison)
    data = simulate_tables(draw_drifting, 1200, seed=0).training
    text = create_driver(OWID3Tree).send_input(data).widget.notice_bar.combined_text
    assert "on later rows than on rows drawn at random" in text
    assert ("against 0.50" in text) == is_quoted


@pytest.mark.slow
def test_clear_segment_is_not_put_down_to_chance_because_the_level_drifts(create_driver):
    rng = np.random.default_rng(0)
    days = np.sort(rng.integers(1_000, size=6_000))
    frame = pd.DataFrame({"plan": rng.choice(["basic", "pro"], len(days))})
    frame["spend"] = (frame["plan"] == "pro") * 0.6 - days / 200 + rng.normal(size=len(days))
    data = convert_frame(frame).add_column(TimeVariable("day", have_date=1), days * 86_400.0)
    driver = create_driver(OWID3Tree).send_input(data)
    segment = driver.get_output("Model").segments()[0]
    assert segment.low < frame["spend"].mean() < segment.high
    assert "could be chance" not in driver.widget.summary_label.text()
