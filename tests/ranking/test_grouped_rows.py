"""Rankings of tables in which a customer has several rows."""

import numpy as np
import pytest
from Orange.data import Domain

from orangecontrib.infogain import KeepFeatures, cross_validate_ranking, rank
from orangecontrib.infogain.data.preparation import prepare_data
from orangecontrib.infogain.ranking.selection import SelectedFeatures, SelectionRule
from tests.support import TEST_FILES_DIRECTORY, load_table


@pytest.fixture(scope="module")
def customers():
    return load_table(TEST_FILES_DIRECTORY / "cases" / "repeated-customers.csv")


@pytest.mark.parametrize("has_id", [True, False])
def test_income_is_not_cut_into_a_range_per_customer(customers, has_id):
    domain = customers.domain
    data = customers.transform(Domain(domain.attributes[not has_id :], domain.class_var))
    column = data.domain.index("income")
    ranking = rank(data)
    assert ranking.cut_points[column] == []
    assert ranking.feature_scores.tables.get_table(column).sum() == len(data)
    assert cross_validate_ranking(data).merit_mean[column] == 0
    assert len(rank(data, group_column=None).cut_points[column]) > 20


@pytest.mark.parametrize("mode", ["best", "all"])
def test_outputs_keep_the_groups(customers, mode):
    ranking = rank(customers)
    rule = SelectionRule(mode=mode, k=2)
    selected = SelectedFeatures(ranking, rule, rule.select_columns(ranking))
    for table in (selected.build_reduced_table(), selected.build_discretized_table()):
        assert np.array_equal(table.get_column("customer_id"), customers.get_column("customer_id"))
        assert prepare_data(table).structure.get_groups().group_count == 150


def test_dropped_time_column_becomes_a_meta():
    data = load_table(TEST_FILES_DIRECTORY / "cases" / "daily-random-walk.csv")
    name = prepare_data(data).structure.get_time_column().name
    other_names = [variable.name for variable in data.domain.attributes if variable.name != name]
    reduced_data = KeepFeatures("by_hand", names=other_names)(data)
    assert [meta.name for meta in reduced_data.domain.metas] == [name]
    assert prepare_data(reduced_data).structure.get_time_column().name == name
