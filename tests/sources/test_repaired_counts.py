"""In every engine, counts, samples and scored rows agree with the repairs and the date features."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from Orange.data import Domain, Table

from orangecontrib.infogain import ID3Learner, open_source, rank
from orangecontrib.infogain.core.runtime.parallel import ignore_progress
from orangecontrib.infogain.core.tree.predict import find_leaf_indices
from orangecontrib.infogain.data.date_variables import DatePart, DaysBetween
from orangecontrib.infogain.data.tables import build_features
from orangecontrib.infogain.data.targets import assign_target
from orangecontrib.infogain.sources.scoring import write_scores
from orangecontrib.infogain.sources.variable_expressions import build_variable_expression
from orangecontrib.infogain.sql.queries import build_select
from tests.sources.reports import (
    HEADER,
    build_orders,
    build_total,
    format_report_rows,
    format_rows,
    to_csv,
    write_file,
)
from tests.sources.test_engines import assert_same_table

pytestmark = pytest.mark.slow
ORDERS = build_orders(3000)


def build_messy_rows():
    rows = format_report_rows(ORDERS)
    for row in rows[::9]:
        row[2] = row[2].upper()
        row[5] = "-999"
    for row in rows[::50]:
        row[6] = "NULL"
    return rows


@pytest.fixture(scope="module")
def clean_table(tmp_path_factory):
    rows = format_rows(ORDERS)
    for row in rows[::9]:
        row[5] = ""
    for row in rows[::50]:
        row[6] = ""
    table = Table(str(write_file(tmp_path_factory.mktemp("clean"), to_csv([HEADER, *rows]))))
    return assign_target(table, table.domain["Returned"])


@pytest.fixture(scope="module", params=["csv", "parquet", "postgres", "spark"])
def messy_backend(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("messy")
    rows = build_messy_rows()
    if request.param == "csv":
        content = to_csv([["Orders"], HEADER, *rows, build_total(ORDERS)])
        return {"location": write_file(directory, content)}
    path = directory / "orders.parquet"
    duckdb.from_df(pd.DataFrame(rows, columns=HEADER, dtype=object)).write_parquet(str(path))
    if request.param == "parquet":
        return {"location": path}
    arguments, connection = request.getfixturevalue(request.param)
    if request.param == "spark":
        return {"location": arguments["location"], "query": f"SELECT * FROM parquet.`{path}`"}
    columns = ", ".join(f'"{name}" TEXT' for name in HEADER)
    connection.execute(f"CREATE TABLE messy_orders ({columns}, position SERIAL UNIQUE)")
    names = ", ".join(f'"{name}"' for name in HEADER)
    with connection.cursor().copy(f"COPY messy_orders ({names}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
    request.addfinalizer(lambda: connection.execute("DROP TABLE messy_orders"))
    query = f"SELECT {names} FROM messy_orders ORDER BY position"
    return {"location": arguments["location"], "query": query}


@pytest.fixture(scope="module")
def sampled_source(messy_backend):
    return open_source(**messy_backend, target="Returned", most_cells=10_000)


def test_messy_source_equals_the_clean_table(messy_backend, clean_table):
    source = open_source(**messy_backend, target="Returned")
    assert_same_table(source.table(), clean_table)
    assert_array_equal(rank(source).scores, rank(clean_table).scores)
    assert "Ordered: weekday" in rank(source).prepared.data.domain


def test_sampled_tree_counts_all_rows_by_date_features(sampled_source, clean_table):
    model = ID3Learner("compact")(sampled_source)
    rules = " ".join(segment.rule for segment in model.segments())
    assert "Ordered: weekday" in rules and "Days from Ordered to Shipped" in rules
    labeled = clean_table[~np.isnan(clean_table.Y)]
    variables = model.domain.attributes
    features = build_features(labeled.transform(Domain(variables)).X, variables)
    leaves = find_leaf_indices(model.tree, features)
    assert sum(segment.rows for segment in model.segments()) == len(labeled)
    for segment in model.segments():
        outcomes = labeled.Y[leaves == segment.leaf]
        assert (segment.rows, segment.rate) == (len(outcomes), pytest.approx(outcomes.mean()))


def test_sampled_ranking_has_the_gain_of_all_rows(sampled_source, clean_table):
    def get_scores(ranking):
        names = [variable.name for variable in ranking.prepared.data.domain.attributes]
        return [ranking.scores[names.index(name)] for name in ("Region", "Ordered: weekday")]

    assert_allclose(get_scores(rank(sampled_source)), get_scores(rank(clean_table)))


def test_date_features_in_sql_equal_those_in_memory(messy_backend):
    source = open_source(**messy_backend, types={"Price": "numeric"})
    ordered = source.domain["Ordered"]
    transformations = [
        *(DatePart(ordered, part) for part in ("weekday", "month", "hour")),
        *(DaysBetween(ordered, source.domain["Shipped"], unit) for unit in ("days", "minutes")),
    ]
    variables = [transformation.create_variable() for transformation in transformations]
    expressions = [build_variable_expression(source, item).expression for item in variables]
    query = build_select(expressions, source.engine.relation)
    actual = source.engine.fetch_frame(query, ignore_progress).to_numpy(float)
    assert_array_equal(actual, source.table().transform(Domain(variables)).X)


@pytest.mark.parametrize("server", ["postgres", "spark"])
def test_server_reads_compact_dates(request, server):
    arguments, _ = request.getfixturevalue(server)
    days = pd.date_range("2024-02-15", periods=20)
    rows = ", ".join(f"({day:%Y%m%d}, {day.day})" for day in days)
    query = f"SELECT * FROM (VALUES {rows}) AS orders (order_date, amount)"
    seconds = open_source(arguments["location"], query=query).table().get_column("order_date")
    assert_array_equal(sorted(seconds), (days - pd.Timestamp(0)).total_seconds())


def test_model_from_file_scores_a_source(sampled_source, clean_table, tmp_path):
    table = Table(str(write_file(tmp_path, to_csv([HEADER, *build_messy_rows()]))))
    model = ID3Learner("cart", max_depth=5)(assign_target(table, table.domain["Returned"]))
    write_scores(sampled_source, model.tree, model.domain, tmp_path / "scored.parquet")
    scored = duckdb.read_parquet(str(tmp_path / "scored.parquet")).df()
    assert_allclose(scored["Probability of yes"], model(clean_table, model.Probs)[:, 1])


def test_model_applies_its_own_codes_and_formats_to_an_unrepaired_source(clean_table, tmp_path):
    path = write_file(tmp_path, to_csv([HEADER, *build_messy_rows()]))
    table = Table(str(path))
    model = ID3Learner("cart", prune=False, max_depth=7)(
        assign_target(table, table.domain["Returned"])
    )
    assert "Units" in model.to_text() and "Price" in model.to_text()
    write_scores(open_source(path, repair=False), model.tree, model.domain, tmp_path / "a.parquet")
    scored = duckdb.read_parquet(str(tmp_path / "a.parquet")).df()
    assert_allclose(scored["Probability of yes"], model(clean_table, model.Probs)[:, 1])


def test_server_names_what_it_cannot_read(postgres):
    query = (
        "SELECT TO_CHAR(DATE '2024-01-01' + i, 'DD Mon YYYY') AS day FROM GENERATE_SERIES(0, 200) i"
    )
    with pytest.warns(UserWarning, match="“day” is left as it is. PostgreSQL cannot read dates"):
        open_source(postgres[0]["location"], query=query)
