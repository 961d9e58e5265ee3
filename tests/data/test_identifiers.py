"""Detection and exclusion of identifier columns."""

import numpy as np
import pytest
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
)

from benchmarks.real_tables import BUSINESS_TABLES, CLASSIFICATION_TABLES, REGRESSION_TABLES
from orangecontrib.infogain import ID3Learner, rank
from orangecontrib.infogain.data.identifiers import find_name_column
from tests.support import (
    DATASETS_DIRECTORY,
    load_case,
    load_table,
    requires_datasets,
)

RNG = np.random.default_rng(0)
N_ROWS = 500
IDENTIFIERS = {
    "User Phone": 923_000_000_000 + 7_919 * np.arange(N_ROWS) ** 2,
    "x": np.arange(N_ROWS),
    "shuffled": RNG.permutation(N_ROWS) + 1,
    "sampled": RNG.permutation(4 * N_ROWS)[:N_ROWS],
    "from 1001": np.arange(N_ROWS) + 1001,
    "in tens": 526_300_000 + 10 * np.cumsum(RNG.geometric(0.5, N_ROWS)),
    "CustomerID": RNG.integers(10**7, 10**8, N_ROWS),
    "account_no": RNG.integers(10**5, 10**6, N_ROWS),
}
MEASUREMENTS = {
    "x": RNG.integers(100_000, 900_000, N_ROWS),
    "paid": RNG.integers(100, 5_000, N_ROWS),
    "number of visitors": RNG.integers(10**4, 10**6, N_ROWS),
    "price": np.arange(N_ROWS) + 1001,
    "when": 1_700_000_000 + 86_400 * np.arange(N_ROWS),
    "day": np.array(
        [f"{day}".replace("-", "") for day in np.datetime64("2020-01-01") + np.arange(N_ROWS)], int
    ),
    "length": np.arange(N_ROWS) / 4,
    "store_id": RNG.integers(20, size=N_ROWS),
}


def get_excluded_names(data, **options):
    ranking = rank(data, **options)
    return [ranking.names[index] for index in np.flatnonzero(ranking.feature_scores.is_excluded)]


def make_table_with_noise(variable, values):
    domain = Domain([variable, ContinuousVariable("noise")], DiscreteVariable("y", ("a", "b")))
    return Table.from_numpy(domain, np.c_[values, np.sin(np.arange(N_ROWS))], np.arange(N_ROWS) % 2)


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_row_numbers_and_numeric_ids_are_excluded(name):
    data = make_table_with_noise(ContinuousVariable(name), IDENTIFIERS[name])
    assert get_excluded_names(data) == get_excluded_names(data.to_sparse()) == [name]
    assert get_excluded_names(data, let_in=[name]) == []
    assert get_excluded_names(data[:, [name, "y"]]) == []


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_prices_dates_and_measurements_are_included(name):
    data = make_table_with_noise(ContinuousVariable(name), MEASUREMENTS[name])
    assert get_excluded_names(data) == []


def test_time_is_included_and_nearly_unique_categorical_id_is_excluded():
    assert get_excluded_names(make_table_with_noise(TimeVariable("t"), np.arange(N_ROWS))) == []
    patient = DiscreteVariable("patient", [f"p{index}" for index in range(N_ROWS)])
    assert get_excluded_names(make_table_with_noise(patient, np.r_[: N_ROWS - 30, :30])) == [
        "patient"
    ]
    ward = patient.renamed("ward")
    assert get_excluded_names(make_table_with_noise(ward, np.arange(N_ROWS) // 3)) == []


def test_excluding_numbered_days_gives_the_textbook_tree():
    model = ID3Learner()(load_case("tennis-day-numbered"))
    assert [v.name for v in model.get_used_features()] == ["Outlook", "Humidity", "Wind"]
    assert "Day <= 8.5" in ID3Learner(let_in="Day")(load_case("tennis-day-numbered")).to_text()


@requires_datasets
@pytest.mark.slow
def test_only_true_identifiers_are_excluded_from_public_datasets():
    paths = [
        DATASETS_DIRECTORY / name
        for name in (*BUSINESS_TABLES, *CLASSIFICATION_TABLES, *REGRESSION_TABLES)
    ]
    excluded_by_file = {path.name: get_excluded_names(load_table(path)) for path in paths}
    assert {name: columns for name, columns in excluded_by_file.items() if columns} == {
        "ames.csv": ["Order", "PID"],
        "colic.orig.arff.gz": ["Hospital Number"],
    }


def test_rows_are_named_by_the_customer_rather_than_by_a_more_varied_id():
    names = ["Note", "Product ID", "Customer ID"]
    metas = [[f"n{index}", f"p{index}", f"c{index // 5}"] for index in range(50)]
    domain = Domain([], metas=[*map(StringVariable, names)])
    data = Table.from_numpy(domain, np.empty((50, 0)), metas=np.array(metas, object))
    assert find_name_column(data, {"Customer ID"}).name == "Customer ID"
    assert find_name_column(data, ()).name == "Product ID"
