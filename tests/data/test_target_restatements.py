"""A feature that restates the target is left out, with its details, until that is undone."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table

from orangecontrib.infogain import DriverLearner, ID3Learner, open_source, rank
from orangecontrib.infogain.data.repair_log import get_restatement_names
from orangecontrib.infogain.data.targets import assign_target
from tests.support import load_table


@pytest.fixture
def churn_csv_path(tmp_path):
    rng = np.random.default_rng(0)
    plans = rng.choice(["annual", "monthly"], 2_000)
    has_left = rng.random(2_000) < np.where(plans == "monthly", 0.45, 0.1)
    columns = {
        "Plan": plans,
        "Churn Label": np.where(has_left, "Yes", "No"),
        "ChurnedReason": np.where(has_left, rng.choice(["price", "service"], 2_000), ""),
        "Churn Risk": (has_left + rng.normal(0, 3, 2_000)).round(2),
        "Churn Value": has_left.astype(int),
    }
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


@pytest.mark.parametrize("learner", [ID3Learner("compact"), DriverLearner()], ids=repr)
def test_model_does_not_use_restatements(churn_csv_path, learner):
    data = load_table(churn_csv_path, "Churn Value")
    names = {variable.name for variable in learner(data).get_used_features()}
    assert "Plan" in names and names <= {"Plan", "Churn Risk"}
    assert len(data.domain.attributes) == 4


def test_options_keep_restatements(churn_csv_path):
    data = load_table(churn_csv_path, "Churn Value")
    assert rank(data).names == ["Plan", "Churn Risk"]
    assert "Churn Label" in rank(data, read_as={"Churn Label": "as_is"}).names
    assert len(rank(data, repair=False).names) == 4


def test_status_with_the_target_among_its_values_is_left_out(tmp_path):
    statuses = np.resize(["Cancelled", "Delivered", "Delivered", "Pending"], 400)
    columns = {"status": statuses, "x": np.arange(400) % 7 + 0.5}
    frame = pd.DataFrame({**columns, "is_cancelled": (statuses == "Cancelled").astype(int)})
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert rank(load_table(tmp_path / "a.csv")).names == ["x"]


def test_column_named_after_the_event_class_is_left_out(tmp_path):
    columns = {
        "x": np.arange(400) % 7 + 0.5,
        "Churnreason": np.resize(["price", "", "", "moved", ""], 400),
        "Status": np.resize(["Churned", "Joined", "Stayed", "Churned", "Stayed"], 400),
    }
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    assert rank(load_table(tmp_path / "a.csv", "Status")).names == ["x"]


ROW_COUNT = 2_000


def draw_outcomes():
    return np.random.default_rng(0).random(ROW_COUNT) < 0.3


def draw_dates(seed, weekdays=0):
    """Return day-first texts of random weeks, on `weekdays`, which count from Monday."""
    days = 7 * np.random.default_rng(seed).integers(100, size=ROW_COUNT) + weekdays
    return (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y")


@pytest.fixture(params=["file", "source", "sampled source"])
def load_columns(request, tmp_path):
    """Return a function that loads columns, of which the last is the target, by one route."""

    def load_by_route(columns):
        csv_path = tmp_path / "a.csv"
        noise = np.random.default_rng(9).normal(size=ROW_COUNT).round(2)
        pd.DataFrame({"noise": noise, **columns}).to_csv(csv_path, index=False)
        target = list(columns)[-1]
        if request.param == "file":
            return load_table(csv_path, target)
        max_cells = 1_000 * (len(columns) + 1) if request.param == "sampled source" else 10**6
        return open_source(csv_path, target=target, most_cells=max_cells)

    return load_by_route


def find_restatements(data, **options):
    return set(get_restatement_names(rank(data, **options).prepared.data))


def test_details_of_a_restatement_are_left_out_with_it(load_columns):
    is_canceled = draw_outcomes()
    data = load_columns(
        {
            "status": np.where(is_canceled, "Canceled", np.resize(["In", "Out"], ROW_COUNT)),
            "status_date": draw_dates(1, 5 * is_canceled),
            "Reason for status": np.resize(["a", "b", "c"], ROW_COUNT),
            "marital_status": np.resize(["single", "married"], ROW_COUNT),
            "previous_cancellations": np.arange(ROW_COUNT) % 4,
            "is_canceled": is_canceled.astype(int),
        }
    )
    ranking = rank(data)
    assert set(ranking.names) == {"noise", "marital_status", "previous_cancellations"}
    assert ranking.prepared.structure.get_time_column() is None
    restored_names = set(rank(data, let_in=["status"]).names)
    assert {"status", "status_date", "status_date: weekday", "Reason for status"} <= restored_names


@pytest.mark.parametrize(
    ("target", "name", "is_excluded"),
    [
        ("is_cancelled", "cancel_date", True),
        ("Churned", "churn date", True),
        ("Canceled", "DateofCancellation", True),
        ("is_cancelled", "last_cancel_date", False),
        ("order_status", "order_date", False),
        ("late", "latest_date", False),
    ],
)
def test_date_of_the_event_is_left_out(load_columns, target, name, is_excluded):
    data = load_columns({name: draw_dates(1), target: np.where(draw_outcomes(), "yes", "no")})
    assert find_restatements(data) == ({name} if is_excluded else set())
    assert name in rank(data, let_in=[name]).names


def test_date_feature_of_an_earlier_widget_is_left_out_with_its_date(tmp_path):
    has_churned = draw_outcomes()
    columns = {
        "churn_date": draw_dates(1, 5 * has_churned),
        "spend": has_churned + np.random.default_rng(1).normal(size=ROW_COUNT),
        "churned": has_churned.astype(int),
    }
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    data = rank(load_table(tmp_path / "a.csv", "spend")).prepared.data
    assert "churn_date: weekday" in data.domain
    assert rank(assign_target(data, data.domain["churned"])).names == ["spend"]


def test_strong_predictors_stay():
    zoo = Table("zoo")
    for data in (Table("iris"), zoo, assign_target(zoo, zoo.domain["milk"])):
        assert find_restatements(data) == set()
