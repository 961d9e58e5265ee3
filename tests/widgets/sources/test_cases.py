"""The analysts' files give their known results through a source."""

import numpy as np
import pytest

from orangecontrib.infogain import open_source
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from tests.sources.reports import HEADER, build_orders, format_report_rows, to_csv, write_file
from tests.support import TEST_FILES_DIRECTORY
from tests.widgets.test_repairs import ORDER_FILES, read_case

pytestmark = pytest.mark.slow


def open_case(file_name, **keywords):
    return open_source(TEST_FILES_DIRECTORY / "cases" / file_name, **keywords)


def get_segments(create_driver, data, input_name):
    model = create_driver(OWID3Tree).send_input(data, input_name).get_output("Model")
    return [(segment.rows, round(segment.rate, 2)) for segment in model.segments()]


@pytest.mark.parametrize("file_name", ORDER_FILES)
def test_every_spelling_of_the_orders_gives_the_same_segments(create_driver, file_name):
    segments = get_segments(create_driver, open_case(file_name), "source")
    assert [(rows, round(rate, 1)) for rows, rate in segments] == [(144, 120.6), (56, -43.5)]


def test_points_between_thousands_are_read_as_such(create_driver):
    source = open_case("thousands-dot.csv")
    assert source.table().get_column("Umsatz").mean() == pytest.approx(1599.3, abs=0.05)
    assert get_segments(create_driver, source, "source") == [(207, 0.69), (193, 0.11)]


@pytest.mark.parametrize(
    ("file_name", "summary"),
    [
        ("survey-second-header.csv", "29% of 400 rows"),
        ("sentinel-target.csv", "69.5 in all 742 rows"),
        ("sentinel-feature.csv", "“bureau_score”"),
        ("one-outlier.csv", "from 100.5 (basic) to 198.8 (pro)"),
        ("open-ended-date.csv", "“plan” tells most"),
        ("weekend-orders.csv", "weekday”"),
        ("repeated-customers.csv", "1,800 rows"),
        ("daily-random-walk.csv", "730 rows"),
        ("post-outcome-columns.csv", "“plan” tells most"),
        ("likert-labels.csv", "57%"),
    ],
)
def test_source_gives_the_result_of_the_route_from_file(create_driver, file_name, summary):
    inputs = {"source": open_case(file_name), "data": read_case(file_name)}
    for widget_class in (OWID3Tree, OWInfoGainRanker):
        actual, expected = (
            create_driver(widget_class).send_input(data, name).widget.summary_label.text()
            for name, data in inputs.items()
        )
        assert actual == expected
    assert summary in actual


def test_ranker_does_not_repair_what_the_source_was_told_to_keep(create_driver):
    source = open_case("sentinel-target.csv", read_as={"satisfaction": "as_is"})
    for name, data in {"source": source, "data": source.table()}.items():
        ranker = create_driver(OWInfoGainRanker).send_input(data, name).widget
        assert "−7.97 in all 800 rows" in ranker.summary_label.text()


def test_sampled_source_sends_its_date_features_on(create_driver, tmp_path):
    path = write_file(tmp_path, to_csv([HEADER, *format_report_rows(build_orders(3000))]))
    source = open_source(path, "Returned", most_cells=10_000)
    driver = create_driver(OWInfoGainRanker).send_input(source, "source")
    assert "“Ordered: weekday” tells most" in driver.widget.summary_label.text()
    output = driver.get_output("Reduced Data")
    days = source.table().get_column("Ordered") // 86_400
    np.testing.assert_array_equal(output.get_column("Ordered: weekday"), (days + 3) % 7)
    tree_driver = create_driver(OWID3Tree).send_input(source, "source")
    assert len(tree_driver.get_output("Data")) == len(source.table())
