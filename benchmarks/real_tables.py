"""Loading of the public datasets in ../shared/tables, and their encoding for scikit-learn."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from Orange.data import Domain, Table

from orangecontrib.infogain.data.preparation import prepare_data
from orangecontrib.infogain.data.targets import assign_target, infer_default_target

DATASETS_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "tables"
#: Paths relative to DATASETS_DIRECTORY, listed explicitly so that new files change no result.
CLASSIFICATION_TABLES = [
    "classes/anneal.arff.gz",
    "classes/autos.arff.gz",
    "classes/balance.scale.arff.gz",
    "classes/breast.cancer.arff.gz",
    "classes/car.arff.gz",
    "classes/cmc.arff.gz",
    "classes/colic.arff.gz",
    "classes/credit.a.arff.gz",
    "classes/dermatology.arff.gz",
    "classes/diabetes.arff.gz",
    "classes/glass.arff.gz",
    "classes/haberman.arff.gz",
    "classes/hepatitis.arff.gz",
    "classes/iris.arff.gz",
    "classes/lymph.arff.gz",
    "classes/page.blocks.arff.gz",
    "classes/sonar.arff.gz",
    "classes/soybean.arff.gz",
    "classes/tic-tac-toe.arff.gz",
    "classes/vehicle.arff.gz",
    "classes/vote.arff.gz",
    "classes/waveform5000.arff.gz",
]
REGRESSION_TABLES = [
    "numbers/abalone.arff.gz",
    "numbers/autompg.arff.gz",
    "numbers/cal.housing.arff.gz",
    "numbers/cholesterol.arff.gz",
    "numbers/cpu.arff.gz",
    "numbers/fishcatch.arff.gz",
]
BUSINESS_TABLES = [
    "business/ames.csv",
    "business/bank.csv.gz",
    "business/colic.orig.arff.gz",
    "business/telco.csv",
]
HOTEL_PATH = DATASETS_DIRECTORY.parent / "analyst-tables" / "hotel.csv.gz"
_TARGET_BY_FILE_NAME = {
    "telco.csv": "Churn",
    "bank.csv.gz": "y",
    "ames.csv": "SalePrice",
    "hotel.csv.gz": "is_canceled",
}


def load_table(path: Path) -> Table:
    """Load `path`, assign its target, and drop the rows whose target is missing."""
    data = Table(str(path))
    if path.name in _TARGET_BY_FILE_NAME:
        target = data.domain[_TARGET_BY_FILE_NAME[path.name]]
    elif data.domain.class_var is not None:
        target = data.domain.class_var
    else:
        target, _ = infer_default_target(data)
    data = assign_target(data, target)
    data = data[~np.isnan(data.Y)]
    data.name = path.name.removesuffix(".gz").rpartition(".")[0]
    return data


def load_tables(*names: str) -> Iterator[Table]:
    """Lazily load the tables whose paths relative to `DATASETS_DIRECTORY` are `names`."""
    return (load_table(DATASETS_DIRECTORY / name) for name in names)


def load_hotel() -> Table:
    """Load the hotel bookings without the two columns that record the outcome."""
    data = load_table(HOTEL_PATH)
    features = [v for v in data.domain.attributes if not v.name.startswith("reservation_status")]
    data = data.transform(Domain(features, data.domain.class_var))
    data.name = "hotel"
    return data


def load_business_tables() -> list[Table]:
    """Load the business tables that have two classes."""
    return [*load_tables("business/telco.csv", "business/bank.csv.gz"), load_hotel()]


def encode_for_sklearn(data: Table) -> np.ndarray:
    """Return the features one-hot encoded and median-imputed, without identifier columns."""
    columns = []
    for index in np.flatnonzero(~prepare_data(data).dataset.is_excluded):
        variable = data.domain.attributes[index]
        values = data.X[:, index]
        if variable.is_discrete:
            columns += [values == code for code in range(len(variable.values))]
        else:
            non_missing = values[~np.isnan(values)]
            median = np.median(non_missing) if len(non_missing) else 0
            columns.append(np.nan_to_num(values, nan=median))
    return np.column_stack(columns).astype(float)
