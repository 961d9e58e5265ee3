"""The Quality tab's plot of a metric on training rows and on unseen rows, by leaf count."""

import numpy as np
import pytest
from Orange.data import Table
from sklearn.tree import DecisionTreeRegressor

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from tests.support import EXAMPLES_DIRECTORY, load_weather, make_random_table

pytestmark = pytest.mark.slow


def load_seedlings():
    return Table(str(EXAMPLES_DIRECTORY / "seedlings.arff"))


def get_plot(driver):
    return driver.widget.tabs.evaluation_tab.size_plot_view.plot_data


@pytest.mark.parametrize(
    ("preset", "load_data", "metric"),
    [
        ("id3", load_seedlings, "accuracy"),
        ("c45", lambda: Table("heart_disease"), "accuracy"),
        ("cart", lambda: make_random_table(3, with_weights=True, n_rows=200), "accuracy"),
        ("cart", lambda: Table("housing"), "r2"),
        ("compact", load_seedlings, "auc"),
    ],
)
def test_curves_equal_separately_fitted_trees(create_driver, preset, load_data, metric):
    data = load_data()
    driver = create_driver(OWID3Tree, method=preset).send_input(data)
    result = driver.widget.state
    curve = result.checks.size_curve
    assert len(curve.leaf_counts) > 3
    size_option = "leaves" if preset == "compact" else "max_leaves"
    for index, leaf_count in enumerate(curve.leaf_counts.tolist()):
        is_own_size = leaf_count == result.fit_result.size_path.best_size
        learner = ID3Learner(preset, **{size_option: None if is_own_size else leaf_count})
        expected_training = getattr(learner.evaluate(data), metric)
        expected_test = getattr(learner.cross_validate(data), metric)
        assert curve.training_values[index] == pytest.approx(expected_training), leaf_count
        assert curve.metric_values[index] == pytest.approx(expected_test), leaf_count


def test_training_curve_equals_scikit_learn(create_driver):
    data = Table("housing")
    curve = create_driver(OWID3Tree, method="cart").send_input(data).widget.state.checks.size_curve
    expected = [
        DecisionTreeRegressor(max_leaf_nodes=count, random_state=0)
        .fit(data.X, data.Y)
        .score(data.X, data.Y)
        for count in curve.leaf_counts[1:6].tolist()
    ]
    assert curve.training_values[1:6] == pytest.approx(expected)


def test_plot_scales_the_curves_and_marks_the_displayed_tree(create_driver):
    driver = create_driver(OWID3Tree, method="id3").send_input(load_seedlings())
    plot = get_plot(driver)
    assert plot.y_tick_labels == ["50%", "75%", "100%"]
    assert 0.5 + plot.comparison.y[-1] / 2 == pytest.approx(295 / 300)
    assert plot.highlighted_point == pytest.approx((1, (229 / 300 - 0.5) * 2))
    tick_counts = [int(label) for label in plot.tick_labels]
    assert 143 ** np.array(plot.x_ticks) == pytest.approx(tick_counts)

    driver.widget.method_controls.option_controls["Most leaves"].setValue(3)
    x, y = get_plot(driver.wait_until_idle()).highlighted_point
    assert (143**x, 0.5 + y / 2) == pytest.approx((3, 0.85))


def test_title_states_that_the_cut_off_is_not_applied(create_driver):
    driver = create_driver(OWID3Tree, method="id3", look_for="yes", cut_off=["yes", 0.2])
    title = get_plot(driver.send_input(load_seedlings())).axis_labels[1]
    assert title == "Accuracy by size of tree, without the cut-off"


def test_plot_is_hidden_for_a_single_leaf_and_in_the_first_step_of_a_quiz(create_driver):
    driver = create_driver(OWID3Tree, method="id3", min_gain=0.9).send_input(load_weather())
    assert get_plot(driver) is None
    edits = [{"action": "steps", "target": "play", "count": 0}]
    driver = create_driver(OWID3Tree, method="id3", quiz=True, edits=edits)
    assert get_plot(driver.send_input(load_weather())) is None
