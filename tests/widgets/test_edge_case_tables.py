"""Messages, explanation, report and outputs of each widget for each edge-case table."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QTextDocumentFragment
from AnyQt.QtWidgets import QAbstractButton, QAbstractSpinBox, QApplication, QComboBox, QLabel
from Orange.data import Domain, Table
from Orange.data.sql.table import SqlTable

from orangecontrib.infogain import ID3Learner, rank
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import load_weather

WIDGET_CLASSES = [OWInfoGainRanker, OWID3Tree, OWMutualInformation]
TENNIS_GAINS = [0.247, 0.029, 0.152, 0.048]
TENNIS_OUTCOME = (TENNIS_GAINS, 5)
SEPARABLE_OUTCOME = ([1], 2)
#: The information gains in column order and the ID3 leaf count, by table. None is not checked.
EXPECTED_OUTCOMES = {
    **dict.fromkeys(
        [
            "play_tennis",
            "no_target",
            "target_partly_missing",
            "string_metas",
            "weights_fractional",
            "weights_zero",
            "sparse_nominal",
            "awkward_names",
            "output_names",
        ],
        TENNIS_OUTCOME,
    ),
    **dict.fromkeys(
        [
            "infinities",
            "tiny_values",
            "huge_values",
            "adjacent_floats",
            "time_variable",
            "after_discretize",
        ],
        SEPARABLE_OUTCOME,
    ),
    **dict.fromkeys(["float32", "fortran_order", "non_contiguous"], ([1, 0, 0], 2)),
    **dict.fromkeys(["sparse_csr", "sparse_csc"], ([1, 1, 0.456, 0], 2)),
    **dict.fromkeys(["one_row", "one_class"], ([0] * 4, 1)),
    **dict.fromkeys(["column_all_missing", "constant_column"], ([*TENNIS_GAINS, 0, 0], 5)),
    "several_targets": ([0.006, 0.039, 0], None),
    "numeric_target": (None, None),
    "classes_1000": ([1, 3.322], 20),
    "column_partly_missing": ([0.193, *TENNIS_GAINS[1:]], None),
    "unused_values": (TENNIS_GAINS, 7),
    "feature_without_values": ([*TENNIS_GAINS, 0], 5),
    "id_nominal": ([*TENNIS_GAINS, 0.94], 5),
    "id_numeric": ([*TENNIS_GAINS, 0], 5),
    "values_300": ([1], 300),
    "values_70000": ([1], 70_000),
    "duplicated_columns": ([*TENNIS_GAINS, 0.247, 0.247], 5),
    "xor": ([0, 0], 1),
    "contradictory_rows": ([0.189], 2),
    "deep_tree": ([0], 2001),
    "weights_huge": ([1, 1, 1, 0], None),
    "after_pca": ([1, 0], 2),
}
EXPECTED_ERRORS = {
    "no_rows": "no rows",
    "no_features": "no features",
    "target_all_missing": "No row has a value of “Play”",
    "target_without_values": "No row has a value of “Play”",
    "weights_all_zero": "Every row has weight 0",
}
_ONE_CLASS_MESSAGE = "All rows are of one class, “{}”, so there is nothing to explain."
#: The complete message text of the ranker and the tree, by table. It is empty for other tables.
EXPECTED_MESSAGES = {
    "one_row": _ONE_CLASS_MESSAGE.format("No"),
    "one_class": _ONE_CLASS_MESSAGE.format("Yes"),
    "no_target": "The data has no target, so its last usable column, “Play”, is used.",
    "several_targets": "The data has several targets; “Wind” is used. {target_hint}",
    "numeric_target": (
        "“Hours” is numeric, so for the scores it is cut into 2 ranges with about equally many "
        "rows: ≤ 1.45; > 1.45."
    ),
    "target_partly_missing": "Left out: 4 rows without a value of “Play”.",
    "column_partly_missing": (
        "Orange reads the value NA as a blank. If it means something in “Outlook”, such as North "
        "America or “none”, give it another name in the file."
    ),
    "id_nominal": "Set aside as an identifier: “Day”.",
    "id_numeric": "Set aside as an identifier: “Row”.",
    "string_metas": (
        "Not used, being text: “Note”. To use such a column, make it a categorical or numeric "
        "feature in File or Data Source."
    ),
    "weights_zero": "Left out: 14 rows of weight 0.",
}
_FAST_TABLES = ("no_rows",)
parametrize_tables = pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in _FAST_TABLES else pytest.mark.slow)
        for name in EDGE_CASE_TABLES
    ],
)
parametrize_widgets = pytest.mark.parametrize("widget_class", WIDGET_CLASSES)


def get_expected_message(name, hint_prefix):
    target_hint = f"{hint_prefix} given: set it with Select Columns."
    return EXPECTED_MESSAGES.get(name, "").format(target_hint=target_hint)


def serialize_table(data):
    x = data.X.copy()
    dense_x = x.toarray() if sp.issparse(x) else x
    return pickle.dumps([data.domain, dense_x, data.Y, data.metas, data.W])


def get_column_names(data):
    return {variable.name for variable in (*data.domain.variables, *data.domain.metas)}


def run_widget(create_driver, widget_class, name, **settings):
    """Send the table `name` to a new widget and return the driver, the table and the outputs.

    The widget receives another table first, so that stale results are detected.
    """
    driver = create_driver(widget_class, **settings).send_input(load_weather())
    data = EDGE_CASE_TABLES[name]()
    snapshot = serialize_table(data)
    driver.send_input(data, wait=False)
    if name == "deep_tree" and widget_class is OWID3Tree:
        # Skip the cross-validation: ten folds of depth 2,000 would add little coverage.
        driver.qtbot.waitUntil(lambda: not driver.widget.primary_job.is_running, timeout=180_000)
        driver.widget.secondary_job.cancel()
    driver.wait_until_idle()
    output_names = [signal.name for signal in widget_class.get_signals("outputs")]
    outputs = {output_name: driver.get_output(output_name) for output_name in output_names}
    driver.widget.grab()
    driver.widget.copy_to_clipboard()
    assert "outlook" not in driver.create_report() + driver.explanation_text
    assert not driver.widget.Warning.task_failed.is_shown(), driver.message_text
    assert "failed" not in driver.message_text
    assert serialize_table(data) == snapshot
    return driver, data, outputs


def test_every_table_has_an_expected_outcome():
    assert sorted([*EXPECTED_OUTCOMES, *EXPECTED_ERRORS]) == sorted(EDGE_CASE_TABLES)
    assert len(EDGE_CASE_TABLES) == 45


@parametrize_tables
def test_ranker_matches_expected_outcome(create_driver, name):
    driver, data, outputs = run_widget(
        create_driver, OWInfoGainRanker, name, cross_validate=name != "one_row"
    )
    if name in EXPECTED_ERRORS:
        assert EXPECTED_ERRORS[name] in driver.message_text
        assert outputs["Reduced Data"] is outputs["Scores"] is outputs["Features"] is None
        return
    hint_prefix = "Preprocessor and Scorer use the target of the data they are"
    assert driver.message_text == get_expected_message(name, hint_prefix)
    scores = driver.widget.state.ranking.scores
    expected_gains, _ = EXPECTED_OUTCOMES[name]
    if name != "numeric_target":
        assert scores.round(3).tolist() == expected_gains
    for output in (outputs["Reduced Data"], outputs["Discretized Data"]):
        assert output.ids.tolist() == data.ids.tolist()
        assert output.is_sparse() == data.is_sparse()
    for _ in scores[1:]:
        driver.press_keys(driver.widget.feature_view, Qt.Key_Down)
        assert "The arithmetic" in driver.explanation_text
    for mode in ("chance", "subset"):
        driver.set_selection_mode(mode)
        assert driver.get_output("Reduced Data") is not None, driver.message_text


@parametrize_tables
@pytest.mark.parametrize("method", ["id3", "c45", "cart", "compact"])
def test_tree_matches_expected_outcome(create_driver, name, method):
    driver, data, outputs = run_widget(create_driver, OWID3Tree, name, method=method)
    if name in EXPECTED_ERRORS or (name, method) == ("numeric_target", "c45"):
        assert EXPECTED_ERRORS.get(name, "Discretize") in driver.message_text
        assert outputs["Model"] is outputs["Data"] is outputs["Rules"] is None
        return
    model = outputs["Model"]
    if model.node_count() > 1000:
        expected_message = f"With {model.node_count():,} nodes, Orange's Tree Viewer would be slow."
    elif name == "numeric_target":
        expected_message = ""
    else:
        hint_prefix = "Learner predicts the target of the data it is"
        expected_message = get_expected_message(name, hint_prefix)
    assert driver.message_text == expected_message

    _, expected_leaf_count = EXPECTED_OUTCOMES[name]
    expects_perfect_fit = EXPECTED_OUTCOMES[name] == SEPARABLE_OUTCOME and method != "compact"
    if method == "id3" or expects_perfect_fit:
        assert expected_leaf_count in (None, model.leaf_count())
    assert len(outputs["Rules"]) == sum(rule.coverage > 0 for rule in model.rules())
    added_names = get_column_names(outputs["Data"]) - get_column_names(data)
    assert ("Selected (2)" if name == "output_names" else "Selected") in added_names
    assert len(added_names) == 3
    assert len(outputs["Data"].domain) == len(data.domain) + 3

    for tab_index in (4, 3, 2, 1, 0):
        driver.widget.tabs.setCurrentIndex(tab_index)
        driver.wait_until_idle()
        driver.widget.grab()
    driver.press_keys(driver.widget.tree_view, Qt.Key_Down, Qt.Key_Down)
    driver.send_input(data, "test_data")
    assert driver.explanation_text.startswith(("The root", "This ", "All "))
    assert "failed" not in driver.message_text
    predictions = driver.get_output("Predictions").metas[:, len(data.domain.metas)]
    restored_model = pickle.loads(pickle.dumps(model))
    assert predictions.tolist() == restored_model(data).tolist()
    if expects_perfect_fit:
        assert predictions.tolist() == data.Y.tolist()


@parametrize_tables
def test_mutual_information_outputs_are_valid(create_driver, name):
    driver, _, outputs = run_widget(create_driver, OWMutualInformation, name)
    if name in ("no_rows", "no_features", "weights_all_zero"):
        assert driver.widget.Error.active
        assert set(outputs.values()) == {None}
        return
    assert np.isfinite(outputs["Distances"]).all()
    assert " share " in driver.explanation_text
    assert (outputs["Pairs"].get_column("Mutual information") >= 0).all()


@pytest.mark.slow
def test_scripting_api_handles_edge_cases():
    def fit_tree(name, **options):
        return ID3Learner(**options)(EDGE_CASE_TABLES[name]())

    assert fit_tree("one_row").to_text().endswith(": No")
    assert fit_tree("one_class").to_text().endswith(": Yes")
    assert "x <= 2.5e-12" in fit_tree("tiny_values").to_text()
    assert "x <= 1.25e+308" in fit_tree("huge_values").to_text()
    assert "x <= 0:" in fit_tree("infinities").to_text()
    assert "x <= 2.05" in fit_tree("float32").to_text()
    assert "x = < 2.05" in fit_tree("after_discretize").to_text()
    assert fit_tree("id_nominal", skip_identifiers=False).root.attr.name == "Day"
    assert fit_tree("duplicated_columns").root.attr.name == "Outlook"
    assert rank(EDGE_CASE_TABLES["duplicated_columns"]()).order[:3].tolist() == [0, 4, 5]
    assert fit_tree("unused_values")(np.zeros(4)) == 2
    rules = fit_tree("column_partly_missing").rules()
    assert sum(rule.coverage for rule in rules) == pytest.approx(14)
    assert fit_tree("deep_tree").depth() == 2000
    for name in ("after_discretize", "after_pca"):
        data = EDGE_CASE_TABLES[name]()
        compute_value = data.domain[0].compute_value
        if name == "after_discretize":
            original_variables = [compute_value.variable]
        else:
            original_variables = compute_value.compute_shared.projection.orig_domain.attributes
        x = np.array([[0.0], [10.0]]).repeat(len(original_variables), 1)
        test_data = Table.from_numpy(Domain(original_variables), x)
        assert fit_tree(name)(test_data).tolist() == [0, 1]
    with pytest.raises(ValueError, match="no target"):
        rank(EDGE_CASE_TABLES["no_target"]())
    with pytest.raises(ValueError, match="several targets"):
        fit_tree("several_targets")


@parametrize_widgets
def test_column_names_are_html_escaped(create_driver, widget_class):
    driver, _, _ = run_widget(create_driver, widget_class, "awkward_names")
    widget = driver.widget
    name = "<b>sky</b> & <cloud>"
    if widget_class is OWMutualInformation:
        widget.heat_map.pair_selected.emit(0, 4)
        driver.wait_until_idle()
        tooltip = widget.heat_map.format_cell_tooltip(*widget.heat_map.current_cell)
    elif widget_class is OWID3Tree:
        tooltip = widget.tree_view.format_item_tooltip(1)
    else:
        tooltip = widget.feature_model.index(0, 1).data(Qt.ToolTipRole)
    for html in (tooltip, driver.create_report()):
        assert name in QTextDocumentFragment.fromHtml(html).toPlainText()
        assert "<cloud>" not in html
        assert "<i>on" not in html
    assert name in driver.explanation_text
    for label in widget.mainArea.findChildren(QLabel):
        assert label.textFormat() == Qt.PlainText or not label.text()


def test_messages_are_html_escaped(create_driver):
    data = EDGE_CASE_TABLES["awkward_names"]()
    data = Table.from_numpy(data.domain, data.X, np.r_[np.nan, data.Y[1:]])
    driver = create_driver(OWInfoGainRanker, keep="chance").send_input(data)
    assert "<i>on</i>" in driver.message_text
    assert "<i>on" not in driver.widget.message_bar.summarize().asHtml()


@pytest.mark.slow
def test_clipboard_copy_escapes_spreadsheet_formulas(create_driver):
    driver, _, _ = run_widget(create_driver, OWInfoGainRanker, "awkward_names")
    driver.qtbot.keyClick(driver.widget.feature_view, Qt.Key_C, Qt.ControlModifier)
    rows = [line.split("\t") for line in QApplication.clipboard().text().splitlines()]
    assert len(rows) == 5
    assert rows[-1][1] == "'=SUM(A1:A3)"


@parametrize_widgets
@pytest.mark.slow
def test_large_sql_table_shows_download_error(create_driver, widget_class):
    class LargeSqlTable(SqlTable):
        def __len__(self):
            return 10**9

        approx_len = __len__

    table = object.__new__(LargeSqlTable)
    table.domain = load_weather().domain
    table.name = "huge"
    driver = create_driver(widget_class).send_input(load_weather())
    driver.widget.set_data(table)
    driver.widget.handleNewSignals()
    driver.wait_until_idle()
    assert driver.widget.Error.download_sql_data.is_shown()
    assert driver.widget.data is None


@parametrize_widgets
@pytest.mark.slow
def test_widget_fits_small_screen_and_controls_accept_tab_focus(create_driver, widget_class):
    driver = create_driver(widget_class, more_options_open=True, builder_open=True)
    widget = driver.send_input(Table("iris")).widget
    assert widget.minimumSizeHint().width() < 1100
    assert widget.minimumSizeHint().height() < 700
    assert widget.sizeHint().width() <= 1366
    assert widget.sizeHint().height() <= 700
    visible_controls = [
        control
        for area in (widget.controlArea, widget.mainArea)
        for control in area.findChildren((QAbstractButton, QComboBox, QAbstractSpinBox))
        if control.isVisible()
    ]
    assert len(visible_controls) > 5
    assert [
        control for control in visible_controls if not control.focusPolicy() & Qt.TabFocus
    ] == []


@parametrize_widgets
def test_workflow_settings_do_not_change_defaults(create_driver, widget_class):
    modified = create_driver(widget_class, skip_identifiers=False, keep="best", prune=True).widget
    modified.settingsHandler.update_defaults(modified)
    new_widget = create_driver(widget_class).widget
    assert new_widget.skip_identifiers
    assert getattr(new_widget, "keep", "all") == "all"
    assert not getattr(new_widget, "prune", None)
