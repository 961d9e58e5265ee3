"""The ranker with a numeric target."""

import pytest
from Orange.data import Table

from orangecontrib.infogain import rank
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from tests.support import TEST_FILES_DIRECTORY, load_table


def test_new_ranker_scores_a_quantity_by_its_share_of_variance(create_driver):
    data = Table("housing")
    ranker = create_driver(OWInfoGainRanker).send_input(data)
    expected = sorted(rank(data, "variance").scores, reverse=True)
    assert ranker.get_output("Scores").get_column("Share of variance") == pytest.approx(expected)
    assert ranker.get_output("Scorer").name == "Share of variance"
    assert "Share of variance" in ranker.create_report()
    assert "cut into" not in ranker.message_text
    ranker.send_input(Table("iris"))
    assert "Information gain" in ranker.get_output("Scores").domain


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("settings", [{}, {"measure": "info_gain"}, {"measure": "gini"}])
def test_stored_workflow_keeps_its_measure(create_driver, version, settings):
    ranker = create_driver(OWInfoGainRanker, __version__=version, **settings)
    assert ranker.widget.measure == settings.get("measure", "info_gain")


def test_summary_gives_the_means_with_and_without_an_outlier(create_driver):
    data = load_table(TEST_FILES_DIRECTORY / "cases" / "one-outlier.csv")
    driver = create_driver(OWInfoGainRanker, measure="auto", keep_rows=["outliers"]).send_input(
        data
    )
    summary = driver.widget.summary_label.text()
    assert "“plan” tells most about “revenue”: a mean from 199 (pro) to 617 (basic)," in summary
    assert "With 1 extreme value capped, as for the scores: from 101 (basic) to 199" in summary
