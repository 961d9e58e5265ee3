"""Edge-case tables that an Orange workflow can send to a widget.

``EDGE_CASE_TABLES`` maps ``<key>`` to ``build_<key>_table``, which builds a new,
deterministic table. The builder's docstring states the expected outcome. Gains are
in bits, as Weka's InfoGainAttributeEval computes them by default (numeric features
are discretized by MDL first). "As play_tennis" means the same gains and the same tree.
No table may cause a traceback, block the GUI thread, or be modified by a widget.

The expected outcome deliberately differs from Weka 3.9.7 in a few cases: Weka scores
`huge_values` and `adjacent_floats` 0, rejects `target_partly_missing`, and uses
weights only when its capability checks are turned off."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
    Variable,
)
from Orange.preprocess import Discretize
from Orange.preprocess.discretize import EqualFreq
from Orange.projection import PCA

type FloatArray = NDArray[np.float64]
type TableFactory = Callable[[], Table]

EDGE_CASE_TABLES: dict[str, TableFactory] = {}

_TENNIS_VALUES = {
    "Outlook": ("Sunny", "Overcast", "Rain"),
    "Temperature": ("Hot", "Mild", "Cool"),
    "Humidity": ("High", "Normal"),
    "Wind": ("Weak", "Strong"),
    "Play": ("No", "Yes"),
}
# One string per column, one digit per day: an index into the values above.
_TENNIS_CODES = (
    "00122210020112",
    "00012221211101",
    "00001110111010",
    "01000110001101",
    "00111010111110",
)


def _register_table(builder: TableFactory) -> TableFactory:
    """Add `build_<key>_table` to EDGE_CASE_TABLES under `<key>`."""
    key = builder.__name__.removeprefix("build_").removesuffix("_table")
    EDGE_CASE_TABLES[key] = builder
    return builder


def _make_binary_target() -> DiscreteVariable:
    return DiscreteVariable("class", ("no", "yes"))


def _make_labels(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{i}" for i in range(count)]


def _make_table(
    features: Sequence[Variable],
    columns: Sequence[ArrayLike],
    y: ArrayLike,
    target: Variable | None = None,
) -> Table:
    domain = Domain(features, _make_binary_target() if target is None else target)
    x = np.column_stack(columns).astype(float)
    return Table.from_numpy(domain, x, np.array(y, dtype=float))


def _make_extended_tennis_table(*extra_columns: tuple[Variable, ArrayLike]) -> Table:
    data = build_play_tennis_table()
    features = [*data.domain.attributes, *(variable for variable, _ in extra_columns)]
    columns = [*data.X.T, *(column for _, column in extra_columns)]
    return _make_table(features, columns, data.Y, data.domain.class_var)


def _set_weights(data: Table, weights: ArrayLike) -> Table:
    return Table.from_numpy(data.domain, data.X, data.Y, W=np.asarray(weights))


def _make_separable_table(low: ArrayLike, high: ArrayLike, x: Variable | None = None) -> Table:
    """Shuffle 20 "no" rows with x from `low` and 20 "yes" rows with x from `high`."""
    order = np.random.default_rng(1).permutation(40)
    column = np.concatenate([np.resize(low, 20), np.resize(high, 20)])
    feature = ContinuousVariable("x") if x is None else x
    return _make_table([feature], [column[order]], np.repeat([0, 1], 20)[order])


def _make_converted_table(convert: Callable[[FloatArray], NDArray[Any]]) -> Table:
    """Assign `convert(X)` to X directly, as a script may; `from_numpy` would normalize it."""
    y = np.repeat([0, 1], 20)
    features = [
        ContinuousVariable("x"),
        ContinuousVariable("noise"),
        DiscreteVariable("odd", ("even", "odd")),
    ]
    rows = np.arange(40)
    data = _make_table(features, [(rows + 1) / 10, rows % 5, rows % 2], y)
    with data.unlocked_reference():
        data.X = convert(np.array(data.X))
    return data


def _make_sparse_table(sparse_format: str) -> Table:
    rows = np.arange(80)
    is_positive = rows >= 40
    columns = {
        "negative": np.where(is_positive, -1.0 - rows % 3, 0),
        "stored zeros": np.where(is_positive, 2.0, 0),
        "gaps": np.where(rows % 4 == 0, np.nan, np.where(is_positive, 1.0, 0)),
        "empty": np.zeros(80),
    }
    dense = np.column_stack(list(columns.values()))
    is_stored = dense != 0
    is_stored[:20, 1] = True
    x = sp.coo_matrix((dense[is_stored], np.nonzero(is_stored)), shape=dense.shape)
    domain = Domain([ContinuousVariable(name) for name in columns], _make_binary_target())
    return Table.from_numpy(domain, x.asformat(sparse_format), is_positive.astype(float))


def _make_high_cardinality_table(count: int, overflow_period: int, n_repeats: int) -> Table:
    """Codes `overflow_period` apart have opposite classes, so integer overflow lowers the gain."""
    codes = np.tile(np.arange(count), n_repeats)
    feature = DiscreteVariable("code", _make_labels("v", count))
    return _make_table([feature], [codes], (codes + codes // overflow_period) % 2)


@_register_table
def build_play_tennis_table() -> Table:
    """Outlook 0.247, Humidity 0.152, Wind 0.048, Temperature 0.029; 5 pure leaves."""
    *features, target = (DiscreteVariable(*item) for item in _TENNIS_VALUES.items())
    *columns, y = ([int(digit) for digit in codes] for codes in _TENNIS_CODES)
    return _make_table(features, columns, y, target)


# Shape and target


@_register_table
def build_no_rows_table() -> Table:
    """A message that the data has no rows; no scores and no tree."""
    return build_play_tennis_table()[:0]


@_register_table
def build_one_row_table() -> Table:
    """Every gain is 0 and the tree is the leaf "No"; a note that there is one class."""
    return build_play_tennis_table()[:1]


@_register_table
def build_no_features_table() -> Table:
    """A message that there are no features; a tree, if any, is the leaf "Yes"."""
    data = build_play_tennis_table()
    return data.transform(Domain([], data.domain.class_var))


@_register_table
def build_no_target_table() -> Table:
    """Widgets take the last column, "Play", as the target and report it; scripts raise."""
    data = build_play_tennis_table()
    return data.transform(Domain(data.domain.variables))


@_register_table
def build_numeric_target_table() -> Table:
    """The ranker bins "Hours" and reports how; the tree reports that it needs Discretize."""
    data = build_play_tennis_table()
    hours = np.random.default_rng(2).uniform(0, 4, len(data)).round(1)
    target = ContinuousVariable("Hours")
    return _make_table(data.domain.attributes, list(data.X.T), hours, target)


@_register_table
def build_several_targets_table() -> Table:
    """Widgets select one target, report which, and never use the other as a feature."""
    data = build_play_tennis_table()
    return data.transform(Domain(data.domain.variables[:3], data.domain.variables[3:]))


@_register_table
def build_one_class_table() -> Table:
    """Gains are 0 (not -0) and the tree is the leaf "Yes"; a note about one class."""
    data = build_play_tennis_table()
    return data[data.Y == 1]


@_register_table
def build_target_all_missing_table() -> Table:
    """A message that no row has a value of "Play"; no scores and no tree."""
    data = build_play_tennis_table()
    return Table.from_numpy(data.domain, data.X, np.full(len(data), np.nan))


@_register_table
def build_target_without_values_table() -> Table:
    """A message that no row has a value of "Play"; no scores and no tree."""
    data = build_play_tennis_table()
    y = np.full(len(data), np.nan)
    return _make_table(data.domain.attributes, list(data.X.T), y, DiscreteVariable("Play"))


@_register_table
def build_target_partly_missing_table() -> Table:
    """As play_tennis, with a note that 4 rows without a target were excluded."""
    data = build_play_tennis_table()
    x = np.vstack([data.X, data.X[:4]])
    return Table.from_numpy(data.domain, x, np.append(data.Y, [np.nan] * 4))


@_register_table
def build_classes_1000_table() -> Table:
    """Gains: hundreds 3.322, parity 1.000; 20 leaves that list only classes present."""
    y = np.tile(np.arange(1000), 3)
    features = [
        DiscreteVariable("parity", ("even", "odd")),
        DiscreteVariable("hundreds", _make_labels("h", 10)),
    ]
    target = DiscreteVariable("class", _make_labels("c", 1000))
    return _make_table(features, [y % 2, y // 100], y, target)


# Columns that carry little or misleading information


@_register_table
def build_column_all_missing_table() -> Table:
    """Both all-missing columns score 0 (not NaN), rank last and are never split on."""
    missing_column = np.full(14, np.nan)
    return _make_extended_tennis_table(
        (DiscreteVariable("blank nominal", ("a", "b")), missing_column),
        (ContinuousVariable("blank numeric"), missing_column),
    )


@_register_table
def build_column_partly_missing_table() -> Table:
    """Outlook 0.193, still first; the leaves together hold all 14 rows."""
    data = build_play_tennis_table()
    x = np.array(data.X)
    x[11, 0] = np.nan
    return Table.from_numpy(data.domain, x, data.Y)


@_register_table
def build_constant_column_table() -> Table:
    """Both constant columns score 0, rank last and are never split on."""
    return _make_extended_tennis_table(
        (DiscreteVariable("constant nominal", ("a",)), np.zeros(14)),
        (ContinuousVariable("constant numeric"), np.full(14, 7.5)),
    )


@_register_table
def build_unused_values_table() -> Table:
    """Gains as play_tennis; a new "Snow" row gets the majority class, "Yes"."""
    data = build_play_tennis_table()
    outlook = DiscreteVariable("Outlook", ("Snow", *_TENNIS_VALUES["Outlook"], "Fog"))
    target = DiscreteVariable("Play", ("Maybe", "No", "Yes"))
    features = [outlook, *data.domain.attributes[1:]]
    return _make_table(features, [data.X[:, 0] + 1, *data.X.T[1:]], data.Y + 1, target)


@_register_table
def build_feature_without_values_table() -> Table:
    """The column with no declared values scores 0; the rest is as play_tennis."""
    return _make_extended_tennis_table((DiscreteVariable("purged"), np.full(14, np.nan)))


@_register_table
def build_id_nominal_table() -> Table:
    """Day scores 0.940 but is excluded as an identifier; if included, it is the root."""
    return _make_extended_tennis_table(
        (DiscreteVariable("Day", _make_labels("D", 14)), np.arange(14))
    )


@_register_table
def build_id_numeric_table() -> Table:
    """Row scores 0, as no cut passes MDL; Outlook stays first at 0.247."""
    return _make_extended_tennis_table((ContinuousVariable("Row"), np.arange(1, 15)))


@_register_table
def build_values_300_table() -> Table:
    """Gain 1.000; 300 pure leaves, and a view that stays usable."""
    return _make_high_cardinality_table(300, overflow_period=256, n_repeats=4)


@_register_table
def build_values_70000_table() -> Table:
    """Gain 1.000 in seconds; a tree too wide to draw is collapsed or shows a message."""
    return _make_high_cardinality_table(70_000, overflow_period=65_536, n_repeats=2)


@_register_table
def build_duplicated_columns_table() -> Table:
    """Outlook and both copies tie at 0.247, in column order; the root is Outlook."""
    outlook = build_play_tennis_table().X[:, 0]
    values = _TENNIS_VALUES["Outlook"]
    return _make_extended_tennis_table(
        (DiscreteVariable("Copy", values), outlook),
        (DiscreteVariable("A reversed copy", values[::-1]), 2 - outlook),
    )


@_register_table
def build_xor_table() -> Table:
    """Both gains are 0; ID3 stops at one leaf, and reports that no single feature has gain."""
    a = np.tile([0, 0, 1, 1], 5)
    b = np.tile([0, 1, 0, 1], 5)
    features = [DiscreteVariable(name, ("0", "1")) for name in "ab"]
    return _make_table(features, [a, b], a ^ b)


@_register_table
def build_contradictory_rows_table() -> Table:
    """Gain 0.189; two impure leaves, 3:1 and 1:3, each predicting its majority."""
    feature = DiscreteVariable("x", ("a", "b"))
    return _make_table([feature], [np.repeat([0, 1], 4)], [0, 0, 0, 1, 0, 1, 1, 1])


@_register_table
def build_deep_tree_table() -> Table:
    """Gain 0; a tree 2,000 deep that predicts and pickles, or a stated depth limit."""
    x = np.arange(2001)
    return _make_table([ContinuousVariable("x")], [x], x % 2)


# Numeric values


@_register_table
def build_infinities_table() -> Table:
    """Gain 1.000; one split at a finite threshold; infinities are not missing."""
    data = _make_separable_table([-3, -2, -1], [1, 2, 3])
    # Formula gives these on overflow; `from_numpy` would replace them with NaN.
    with data.unlocked():
        data.X[data.X == -3] = -np.inf
        data.X[data.X == 3] = np.inf
    return data


@_register_table
def build_tiny_values_table() -> Table:
    """Gain 1.000; one split, its threshold shown near 2.5e-12 and not as 0.000."""
    return _make_separable_table(np.linspace(1e-12, 2e-12, 20), np.linspace(3e-12, 4e-12, 20))


@_register_table
def build_huge_values_table() -> Table:
    """Gain 1.000; one split, its threshold finite and shown with an exponent."""
    return _make_separable_table(np.linspace(1e300, 1e308, 20), [1.5e308, 1.7e308])


@_register_table
def build_adjacent_floats_table() -> Table:
    """Gain 1.000; two pure leaves, although the midpoint rounds to the upper value."""
    return _make_separable_table([0.3], [0.1 + 0.2])


@_register_table
def build_time_variable_table() -> Table:
    """Gain 1.000; one split, its threshold shown as a date in January 2024."""
    days = 1_704_067_200 + 86_400 * np.arange(40)
    return _make_separable_table(days[:20], days[20:], TimeVariable("when", have_date=1))


# Metas and weights


@_register_table
def build_string_metas_table() -> Table:
    """As play_tennis; metas are not scored, and reach the data outputs unchanged."""
    data = build_play_tennis_table()
    notes = np.resize(np.array(["fine", "", "two\nlines", "日本語"], dtype=object), 14)
    metas = [StringVariable("Note"), DiscreteVariable("Answer", ("No", "Yes"))]
    domain = Domain(data.domain.attributes, data.domain.class_var, metas)
    return Table.from_numpy(domain, data.X, data.Y, np.column_stack([notes, data.Y]))


@_register_table
def build_weights_fractional_table() -> Table:
    """As play_tennis, since equal weights cancel; the root's total weight is 1."""
    return _set_weights(build_play_tennis_table(), np.full(14, 1 / 14))


@_register_table
def build_weights_zero_table() -> Table:
    """As play_tennis: the 14 contradicting rows weigh 0 and change nothing."""
    data = build_play_tennis_table()
    x = np.vstack([data.X, data.X])
    y = np.append(data.Y, 1 - data.Y)
    return _set_weights(Table.from_numpy(data.domain, x, y), np.repeat([1.0, 0.0], 14))


@_register_table
def build_weights_all_zero_table() -> Table:
    """A message that every row has weight 0; no scores and no tree."""
    return _set_weights(build_play_tennis_table(), np.zeros(14))


@_register_table
def build_weights_huge_table() -> Table:
    """Days 1 and 5 weigh 1e12 each: Outlook, Temperature, Humidity 1.000; Wind 0."""
    weights = np.ones(14)
    weights[[0, 4]] = 1e12
    return _set_weights(build_play_tennis_table(), weights)


# Storage


@_register_table
def build_sparse_csr_table() -> Table:
    """As when dense: negative and stored zeros 1.000, gaps 0.456, empty 0."""
    return _make_sparse_table("csr")


@_register_table
def build_sparse_csc_table() -> Table:
    """As when dense: negative and stored zeros 1.000, gaps 0.456, empty 0."""
    return _make_sparse_table("csc")


@_register_table
def build_sparse_nominal_table() -> Table:
    """As play_tennis: an element that is not stored is the first value, not missing."""
    data = build_play_tennis_table()
    return Table.from_numpy(data.domain, sp.csr_matrix(data.X), data.Y)


@_register_table
def build_float32_table() -> Table:
    """Gains: x 1.000, the others 0; one split on x, between 2.0 and 2.1."""
    return _make_converted_table(lambda x: x.astype(np.float32))


@_register_table
def build_fortran_order_table() -> Table:
    """Gains: x 1.000, the others 0; one split on x, between 2.0 and 2.1."""
    return _make_converted_table(np.asfortranarray)


@_register_table
def build_non_contiguous_table() -> Table:
    """Gains: x 1.000, the others 0; one split on x, between 2.0 and 2.1."""
    return _make_converted_table(lambda x: x.repeat(2, axis=0).repeat(2, axis=1)[::2, ::2])


# Names and derived columns


@_register_table
def build_awkward_names_table() -> Table:
    """As play_tennis, each name shown verbatim: never as markup or as a formula."""
    data = build_play_tennis_table()
    features = [
        DiscreteVariable("<b>sky</b> & <cloud>", ("<5", "a<b", 'it\'s "wet"')),
        DiscreteVariable("=SUM(A1:A3)", ("=1+1", "?", "50%, {x}")),
        DiscreteVariable("two\nlines", ("back\\slash", " padded ")),
        DiscreteVariable("風 رياح Ветер", ("弱い", "قوي 🌬")),
    ]
    target = DiscreteVariable("Play's <i>on</i>?", ("<no>", "yes &amp; more"))
    return _make_table(features, list(data.X.T), data.Y, target)


@_register_table
def build_output_names_table() -> Table:
    """As play_tennis; added output columns get unique names and replace nothing."""
    data = build_play_tennis_table()
    names = ("Selected", "Feature", "Info Gain", "Rank")
    features = [
        DiscreteVariable(name, variable.values)
        for name, variable in zip(names, data.domain.attributes, strict=True)
    ]
    target = DiscreteVariable("Selected (1)", ("No", "Yes"))
    return _make_table(features, list(data.X.T), data.Y, target)


@_register_table
def build_after_discretize_table() -> Table:
    """Gain 1.000; labels like "< 2.05" show in full; the tree accepts raw rows."""
    return Discretize(EqualFreq(n=2))(_make_separable_table([1.0, 2.0], [2.1, 3.0]))


@_register_table
def build_after_pca_table() -> Table:
    """PC1 1.000, PC2 0; outputs keep compute_value, so the tree accepts raw rows."""
    y = np.repeat([0, 1], 20)
    columns = np.random.default_rng(3).normal(size=(3, 40)) + 10 * y
    data = _make_table([ContinuousVariable(name) for name in "abc"], list(columns), y)
    return PCA(n_components=2, random_state=0)(data)(data)
