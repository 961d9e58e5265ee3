"""On Spark, the exported SQL predicts what the model does."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from orangecontrib.infogain import ID3Learner, open_source
from tests.tree.test_sql_differential import CASES

SPARK_TYPES = {
    "decimal codes": "DECIMAL(30, 18)",
    "float codes": "FLOAT",
    "computed codes": "DOUBLE",
    "boolean": "BOOLEAN",
    "padded text": "STRING",
    "letter case": "STRING",
    "punctuation": "STRING",
    "floats": "FLOAT",
    "dates as text": "STRING",
    "zoned timestamps": "TIMESTAMP",
}


@pytest.mark.parametrize("name", SPARK_TYPES)
def test_spark_sql_equals_model(spark, tmp_path, name):
    arguments, session = spark
    case = CASES[name]
    texts = [*map(str, case.values), None]
    frame = pd.DataFrame({"x": texts, "y": [f"c{index}" for index in range(len(texts))]})
    path = tmp_path / "rows.parquet"
    duckdb.from_df(pd.concat([frame] * 6)).write_parquet(str(path))
    query = f"SELECT CAST(x AS {SPARK_TYPES[name]}) AS x, y FROM parquet.`{path}`"
    data = open_source(
        arguments["location"], "y", query=query, types={"x": case.column_type}
    ).table()
    model = ID3Learner("cart", prune=False)(data)
    assert model.get_used_features()
    predictions = session.sql(f"SELECT {model.to_sql('spark')} FROM ({query})").collect()
    expected = np.take(data.domain.class_var.values, model(data).astype(int)).tolist()
    assert [prediction for (prediction,) in predictions] == expected
