"""`plan_contacts`, against a simulation whose true probabilities are known."""

import numpy as np
import pytest
from Orange.data import Table
from scipy.special import expit

from orangecontrib.infogain import DataError, DriverLearner, ID3Learner, plan_contacts
from orangecontrib.infogain.contacts.messages import ContactTerms, describe_plan
from orangecontrib.infogain.contacts.plan import ContactPlan, RowRanking
from tests.drivers.simulations import create_customers, create_table, simulate_customers

LEARNERS = {
    "drivers": DriverLearner,
    "compact": lambda: ID3Learner("compact"),
    "overfitted": lambda: ID3Learner("cart", prune=False),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_expected_cases_hold_on_new_rows(name):
    model = LEARNERS[name]()(create_customers(0))
    frame, log_odds = simulate_customers(1)
    plan = plan_contacts(model, create_table(frame, "left"), max_rows=500)
    assert len(plan.row_indices) == 500
    assert plan.expected_cases == pytest.approx(expit(log_odds[plan.row_indices]).sum(), rel=0.1)


def test_best_number_maximizes_the_gain():
    model = DriverLearner()(create_customers(0))
    data = create_customers(1)
    plan = plan_contacts(model, data, cost=30, value=100)
    probabilities = model(data, model.Probs)[:, 1]
    assert plan.best_row_count == np.sum(probabilities > 0.3) == plan.profit_curve.argmax()
    assert plan.expected_profit == pytest.approx(np.maximum(probabilities * 100 - 30, 0).sum())
    assert len(plan_contacts(model, data, cost=100, value=100).row_indices) == 0


def test_equal_rows_keep_the_order_of_the_table():
    data = create_customers(0)
    plan = plan_contacts(ID3Learner("compact")(data), data)
    for probability in np.unique(plan.probabilities):
        assert (np.diff(plan.row_indices[plan.probabilities == probability]) > 0).all()


@pytest.mark.parametrize(
    ("table_name", "options", "message"),
    [
        ("housing", {}, "needs classes"),
        ("iris", {}, "Give one of the target's classes"),
        ("heart_disease", {"cost": -1}, "cost is -1"),
    ],
)
def test_invalid_plan_names_its_cause(table_name, options, message):
    data = Table(table_name)
    with pytest.raises(DataError, match=message):
        plan_contacts(DriverLearner()(data), data, **options)


def test_fractional_row_limit_is_rounded_down():
    data = Table("heart_disease")
    plan = plan_contacts(DriverLearner()(data), data, max_rows=0.1 * len(data))
    assert len(plan.row_indices) == 30


def test_plan_without_expected_cases_says_so():
    ranking = RowRanking(np.arange(9), expected=np.full(9, 0.05), held_out_rates=np.zeros(9))
    plan = ContactPlan.from_ranking(ranking, max_rows=5, cost=0, value=1)
    text = describe_plan(plan, ContactTerms(max_rows=5, cost=0, value=0))
    assert text == "No case is expected among these rows."
