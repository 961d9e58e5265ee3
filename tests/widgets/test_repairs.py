"""Tests of the repairs as the widgets make, list, undo and store them."""

import pickle

import numpy as np
import pytest
from Orange.data import Table

from orangecontrib.infogain import ID3Learner, InfoGainScorer, rank
from orangecontrib.infogain.data.repairs import repair_table
from orangecontrib.infogain.data.targets import assign_target, infer_default_target
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation
from tests.data.parsing.helpers import read_rows
from tests.support import TEST_FILES_DIRECTORY

ORDER_FILES = [
    "currency-text.csv",
    "decimal-comma-orders.csv",
    "title-row.xlsx",
    "total-row-with-losses.xlsx",
]


def read_case(file_name):
    return Table(str(TEST_FILES_DIRECTORY / "cases" / file_name))


def select_notice_action(driver, text, caption=None):
    """Show the notice that contains `text`, and press its button or its menu's `caption`."""
    bar = driver.widget.notice_bar
    for _ in bar.notices:
        if text not in bar.message_label.text():
            bar.next_button.click()
    assert text in bar.message_label.text()
    if caption is None:
        bar.action_button.click()
    else:
        (action,) = (action for action in bar.action_menu.actions() if action.text() == caption)
        action.trigger()
    return driver.wait_until_idle()


@pytest.mark.parametrize("file_name", ORDER_FILES)
def test_every_spelling_of_the_orders_gives_the_same_segments(create_driver, file_name):
    data = read_case(file_name)
    original = data.copy()
    model = create_driver(OWID3Tree).send_input(data).get_output("Model")
    segments = [(segment.rows, round(segment.rate, 1)) for segment in model.segments()]
    assert (model.target.name, segments) == ("Profit", [(144, 120.6), (56, -43.5)])
    np.testing.assert_array_equal(data.X, original.X)
    assert data.domain == original.domain and data.attributes == original.attributes


@pytest.mark.parametrize("training_file", ORDER_FILES)
@pytest.mark.parametrize("new_file", ["currency-text.csv", "decimal-comma-orders.csv"])
def test_saved_model_repairs_new_data(create_driver, training_file, new_file):
    model = create_driver(OWID3Tree).send_input(read_case(training_file)).get_output("Model")
    expected = model(model.original_data)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(read_case(new_file)), expected)


def test_model_takes_a_code_in_new_data_as_missing():
    data = read_case("sentinel-feature.csv")
    data = assign_target(data, data.domain["default"])
    model = pickle.loads(pickle.dumps(ID3Learner("c45")(data)))
    blank_data = data.copy()
    with blank_data.unlocked():
        blank_data.X[blank_data.X == -999] = np.nan
    np.testing.assert_array_equal(model(data[:9], model.Probs), model(blank_data[:9], model.Probs))
    assert (data.X[:9] == -999).any()


@pytest.mark.parametrize(
    ("file_name", "summary", "notice"),
    [
        ("survey-second-header.csv", "29% of 400 rows", "1 further header row"),
        ("sentinel-target.csv", "69.5 in all 742 rows", "-999 in “satisfaction” (58 rows)"),
        ("one-outlier.csv", "from 100.5 (basic) to 198.8 (pro)", "“revenue” of 250,000"),
        ("open-ended-date.csv", "“plan” tells most", "9999-12-31 in “end_date”"),
        ("thousands-dot.csv", "Kündigung", "it seems to mean 2374"),
    ],
)
def test_ranker_gives_the_right_result_and_a_script_the_same(
    create_driver, file_name, summary, notice
):
    data = read_case(file_name)
    widget = create_driver(OWInfoGainRanker).send_input(data).widget
    assert summary in widget.summary_label.text()
    assert notice in widget.notice_bar.combined_text
    ranking = rank(assign_target(data, infer_default_target(data)[0]), measure="auto")
    np.testing.assert_array_equal(ranking.scores, widget.state.ranking.scores)


def test_undone_repair_is_stored_and_can_be_redone(create_driver):
    data = read_case("sentinel-target.csv")
    driver = select_notice_action(create_driver(OWInfoGainRanker).send_input(data), "-999")
    assert "−7.97 in all 800 rows" in driver.widget.summary_label.text()
    tree_driver = create_driver(OWID3Tree).send_input(driver.get_output("Reduced Data"))
    assert sum(segment.rows for segment in tree_driver.get_output("Model").segments()) == 800

    driver = create_driver(OWInfoGainRanker, **driver.get_saved_settings()).send_input(data)
    assert "in all 800 rows" in driver.widget.summary_label.text()
    select_notice_action(driver, "Not repaired")
    assert "742 rows" in driver.widget.summary_label.text()


@pytest.mark.parametrize("widget_class", [OWInfoGainRanker, OWID3Tree, OWMutualInformation])
def test_one_of_several_repairs_is_undone_from_the_menu(create_driver, widget_class):
    driver = create_driver(widget_class).send_input(read_case("currency-text.csv"))
    domain = select_notice_action(driver, "Read as numbers", "Undo “Price”").widget.data.domain
    assert domain["Price"].is_string and domain["Profit"].is_continuous


def test_ambiguous_date_offers_both_readings(create_driver, tmp_path):
    rows = [(f"{i % 11 + 2:02}/{i % 12 + 1:02}/2024", "ab"[i % 2], "yn"[i % 2]) for i in range(132)]
    driver = create_driver(OWInfoGainRanker)
    driver.send_input(read_rows(tmp_path, [("due", "plan", "late"), *rows]))
    select_notice_action(driver, "may be 2 Jan 2024 or 1 Feb 2024", "It is 1 Feb 2024")
    assert str(driver.widget.data[0]["due"]) == "2024-02-01"


def test_unsplit_rows_name_the_separator(create_driver, tmp_path):
    rows = [[f"{index};{index % 3};yes"] for index in range(30)]
    driver = create_driver(OWID3Tree).send_input(read_rows(tmp_path, [["a;b;c"], *rows]))
    assert "separated by semicolons" in driver.message_text
    assert "Data Source" in driver.message_text


def test_chart_keeps_the_order_of_a_scale(create_driver):
    driver = create_driver(OWInfoGainRanker, look_for="no")
    driver.send_input(read_case("likert-labels.csv"))
    expected = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
    assert driver.widget.explanation_panel.explanation.chart.bar_labels == expected


def test_chosen_target_carries_downstream(create_driver):
    data = read_case("likert-labels.csv")
    output = create_driver(OWID3Tree, target_name="income").send_input(data).get_output("Data")
    ranker = create_driver(OWInfoGainRanker).send_input(output).widget
    assert ranker.target_combo.currentText() == "income"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Age", "Attrition", "Tenure"], "Attrition"),
        (["Sales", "Profit", "Year"], "Profit"),
        (["Price", "Size", "Flag"], "Flag"),
        (["Age", "Size", "Year"], "Size"),
    ],
)
def test_default_target_is_the_likeliest_outcome(tmp_path, names, expected):
    rng = np.random.default_rng(0)
    columns = [
        rng.choice(["Yes", "No"], 60) if name in ("Attrition", "Flag") else rng.normal(size=60)
        for name in names
    ]
    data = read_rows(tmp_path, [names, *zip(*columns, strict=True)])
    assert infer_default_target(data)[0].name == expected


@pytest.mark.parametrize("suffix", ["T18:38:08Z", "T18:38", " 18:38:08+00", "T18:38:08.1234567"])
@pytest.mark.parametrize("day_count", [5, 400])
def test_iso_dates_that_file_leaves_as_text_are_read(create_driver, tmp_path, suffix, day_count):
    days = np.datetime64("2024-01-01") + np.arange(400) % day_count
    rows = [[f"{day}{suffix}", "ab"[index % 2]] for index, day in enumerate(days)]
    data = read_rows(tmp_path, [["booked", "y"], *rows])
    driver = create_driver(OWInfoGainRanker, target_name="y").send_input(data)
    minutes = driver.widget.data.get_column("booked") // 60
    expected = days.astype("datetime64[m]").astype(int) + 18 * 60 + 38
    assert minutes.tolist() == expected.tolist()
    assert not select_notice_action(driver, "Read as dates").widget.data.domain["booked"].is_time


def test_first_column_of_many_categories_does_not_become_the_target(create_driver, tmp_path):
    rows = [[f"land {index % 130}", index % 7, index * 37 % 101 / 4] for index in range(1300)]
    data = read_rows(tmp_path, [["country", "size", "schooling"], *rows])
    widget = create_driver(OWInfoGainRanker).send_input(data).widget
    assert widget.data.domain["country"].is_discrete
    assert widget.target_combo.variable.name == "schooling"


@pytest.mark.parametrize("title", [[], [["Orders", "", "", ""]]], ids=["plain", "titled"])
def test_repaired_text_column_does_not_become_the_target_by_moving_last(tmp_path, title):
    rows = [[f"${index * 7}.50", index % 17, index * 3, "abc"[index % 3]] for index in range(200)]
    data = read_rows(tmp_path, [*title, ["fee", "size", "stock", "grade"], *rows])
    assert infer_default_target(repair_table(data))[0].name == "grade"


def test_last_column_below_a_title_is_the_target_although_it_was_text(tmp_path):
    rows = [["ab"[index % 2], "abc"[index % 3], f"${index * 7}.50"] for index in range(200)]
    data = read_rows(tmp_path, [["Orders", "", ""], ["plan", "grade", "fee"], *rows])
    assert infer_default_target(repair_table(data))[0].name == "fee"


@pytest.mark.parametrize(
    "file_name",
    [*ORDER_FILES, "sentinel-target.csv", "sentinel-feature.csv", "one-outlier.csv"],
)
def test_scorer_gives_the_scores_of_rank(file_name):
    data = read_case(file_name)
    data = assign_target(data, data.domain.attributes[-1])
    ranking = rank(data, measure="auto")
    expected = {
        getattr(variable.compute_value, "variable", variable).name: score
        for variable, score in zip(ranking.prepared.attributes, ranking.scores, strict=True)
    }
    scores = InfoGainScorer(measure="auto")(data)
    assert scores.tolist() == [expected[variable.name] for variable in data.domain.attributes]


def test_scorer_does_not_average_a_code_unless_told_to():
    data = read_case("sentinel-target.csv")
    data = assign_target(data, data.domain["satisfaction"])
    expected = InfoGainScorer(measure="variance")(data[data.Y != -999])
    np.testing.assert_allclose(InfoGainScorer(measure="variance")(data), expected)
    unrepaired_scores = InfoGainScorer(measure="variance", repair=False)(data)
    assert (
        unrepaired_scores.tolist() == rank(data, measure="variance", repair=False).scores.tolist()
    )
    assert unrepaired_scores.max() < expected.max()


@pytest.mark.parametrize(("blank", "has_hint"), [("NULL", False), ("NA", True)])
def test_na_hint_is_not_given_for_repaired_missing_values(create_driver, tmp_path, blank, has_hint):
    rows = f"Spain,yes\nChile,no\n{blank},no\nPeru,yes\nSpain,no\n"
    (tmp_path / "a.csv").write_text("country,left\n" + rows * 20)
    driver = create_driver(OWInfoGainRanker).send_input(Table(str(tmp_path / "a.csv")))
    assert ("the value NA" in driver.message_text) == has_hint
