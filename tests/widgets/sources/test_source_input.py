"""Tests of the Ranker, tree and Mutual Information widgets with the outputs of Data Source."""

from threading import Event

import duckdb
import numpy as np
import pytest
from AnyQt.QtWidgets import QFileDialog
from Orange.data import Table

from orangecontrib.infogain import ID3Learner, open_source, rank
from orangecontrib.infogain.sources import counts, tree_statistics
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation
from tests.sources import backends
from tests.sources.backends import N_ROWS, TARGET_COLUMN

pytestmark = pytest.mark.slow
for_each_source_widget = pytest.mark.parametrize("widget_class", [OWInfoGainRanker, OWID3Tree])


@pytest.fixture(scope="module")
def csv_path(tmp_path_factory):
    return backends.create_csv_backend(tmp_path_factory.mktemp("source"))["location"]


@pytest.fixture(scope="module")
def large_source(csv_path):
    return open_source(csv_path, target=TARGET_COLUMN, most_cells=18_000)


@for_each_source_widget
def test_small_source_gives_same_result_as_table(create_driver, widget_class, csv_path):
    from_file = create_driver(widget_class).send_input(Table(str(csv_path)))
    from_source = create_driver(widget_class).send_input(open_source(csv_path), "source")
    assert from_source.widget.summary_label.text() == from_file.widget.summary_label.text()
    assert from_source.explanation_text == from_file.explanation_text


def test_ranker_counts_all_rows_and_outputs_the_sample(create_driver, large_source):
    driver = create_driver(OWInfoGainRanker).send_input(large_source, "source")
    assert "All rows are counted" in driver.widget.summary_label.text()
    ranking = rank(large_source)
    assert driver.get_output("Scores").X[:, 0].tolist() == ranking.scores[ranking.order].tolist()
    assert len(driver.get_output("Reduced Data")) == len(large_source.table())
    assert driver.send_input(None, "source").get_output("Scores") is None


def test_tree_counts_all_rows(create_driver, large_source):
    driver = create_driver(OWID3Tree).send_input(large_source, "source")
    assert "tree's shape comes from a sample" in driver.widget.summary_label.text()
    assert driver.get_output("Model").to_text() == ID3Learner("compact")(large_source).to_text()
    n_labeled = backends.build_customers_frame()[TARGET_COLUMN].notna().sum()
    assert driver.get_output("Rules").get_column("Rows covered").sum() == n_labeled
    driver.widget.apply_settings(leaves=2)
    assert (
        driver.wait_until_idle().get_output("Rules").get_column("Rows covered").sum() == n_labeled
    )
    assert len(driver.get_output("Rules")) == 2 and "sample" in driver.create_report()
    assert "Selected Data" not in driver.widget.notice_bar.combined_text
    driver.widget.tree_view.select_nodes([1])
    selected_data = driver.wait_until_idle().get_output("Selected Data")
    assert len(selected_data) < driver.get_output("Model").tree.weight[1]
    assert "only the selected rows of a sample" in driver.widget.notice_bar.message_label.text()


@for_each_source_widget
def test_preliminary_result_is_displayed_and_counting_can_be_canceled(
    create_driver, qtbot, widget_class, large_source, monkeypatch
):
    stop_event = Event()

    def block_until_canceled(*arguments):
        progress = arguments[-1]
        try:
            while not stop_event.wait(0.01):
                progress(0)
        finally:
            stop_event.set()

    monkeypatch.setattr(counts, "compute_exact_counts", block_until_canceled)
    monkeypatch.setattr(tree_statistics, "compute_tree_counts", block_until_canceled)
    driver = create_driver(widget_class).send_input(large_source, "source", wait=False)
    qtbot.waitUntil(lambda: "A first answer" in driver.widget.summary_label.text(), timeout=60_000)
    assert driver.widget.isInvalidated() and driver.get_output("Model") is None
    assert driver.get_output("Scores") is None
    driver.widget.cancel()
    assert stop_event.wait(10) and driver.widget.state is None


def test_scored_rows_are_exported_to_parquet(create_driver, large_source, tmp_path, monkeypatch):
    driver = create_driver(OWID3Tree, look_for="yes").send_input(large_source, "source")

    def export_rows(caption, name):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / name), ""))
        driver.trigger_export(caption)
        return duckdb.sql("FROM read_parquet(?)", params=[str(tmp_path / f"{name}.parquet")]).df()

    all_rows = export_rows("All rows, scored…", "all")
    assert len(all_rows) == N_ROWS and "Wrote 6,000 rows" in driver.message_text
    driver.widget.tree_view.select_nodes([int(driver.widget.state.segments.leaf_indices[0])])
    driver.wait_until_idle()
    top_segment_rows = export_rows("Rows of the selected segments…", "best")
    assert 0 < len(top_segment_rows) == np.sum(all_rows["Segment"] == 1) and set(
        top_segment_rows["Segment"]
    ) == {1}


def test_mutual_information_shows_sample_notice(create_driver, large_source):
    driver = create_driver(OWMutualInformation).send_input(large_source.table())
    assert "of 6,000 rows" in driver.widget.notice_bar.combined_text
