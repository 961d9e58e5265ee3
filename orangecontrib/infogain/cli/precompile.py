"""Compile every numba kernel into the disk cache ahead of its first use."""

import os
import sys
import tempfile
import threading
import time
from contextlib import suppress

import numpy as np
import scipy.sparse as sp
from filelock import FileLock
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from ..core.runtime import kernel_cache, kernels
from ..core.tree.predict import compute_node_fractions
from ..drivers.learner import DriverLearner
from ..pairs.pairwise import PairwiseInformation, discretize_columns
from ..ranking.chance import run_significance_test
from ..ranking.column_diagnostics import ColumnDiagnostics
from ..ranking.scores import rank
from ..tree.learner import ID3Learner


def _create_sample_table(n_values: int) -> Table:
    """Create a table of two numeric and two categorical features, with missing values.

    The categorical features have 4 and `n_values` values.
    """
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=(600, 2)), rng.integers([4, n_values], size=(600, 2))]
    y = x[:, 0] + x[:, 2] + rng.normal(size=len(x)) > 1.5
    x[rng.random(x.shape) < 0.05] = np.nan
    features = [ContinuousVariable(name) for name in "ab"]
    for cardinality in (4, n_values):
        values = [str(code) for code in range(cardinality)]
        features.append(DiscreteVariable(f"c{cardinality}", values))
    return Table.from_numpy(Domain(features, DiscreteVariable("y", "ab")), x, y)


def compile_all_kernels() -> None:
    """Compile all kernels by running them, in the order in which a new user likely needs them."""
    kernels.force_compilation()
    data = _create_sample_table(3)
    high_cardinality_data = _create_sample_table(400)
    ranking = rank(data)
    ColumnDiagnostics(ranking, [])
    run_significance_test(ranking)
    for preset in ("compact", "id3", "c45"):
        model = ID3Learner(preset)(data)
        _ = model.tree.gain
        compute_node_fractions(model.tree, model.extract_features(data), 1)
        ID3Learner(preset).cross_validate(data, folds=2)
    DriverLearner()(data)
    ID3Learner("compact")(high_cardinality_data)  # Its codes have another type.
    sparse_data = Table.from_numpy(data.domain, sp.csr_matrix(data.X), data.Y)
    for table in (data, high_cardinality_data, sparse_data):
        rank(table).build_discretized_table(np.arange(4))
        PairwiseInformation.from_discretized(discretize_columns(table)).rank_pairs(normalized=False)
    rank(data, numeric="knn")
    with tempfile.TemporaryDirectory() as directory:
        path = os.path.join(directory, "table.arff")
        data.save(path)
        Table(path)
    kernel_cache.mark_complete()


def _exit_with_parent() -> None:
    """Exit when a write to stdout fails, which means that the parent process has ended.

    A blocking read of the parent's pipe would hang imports on Windows.
    """
    try:
        while True:
            os.write(sys.stdout.fileno(), b".")
            time.sleep(0.25)
    except OSError:
        os._exit(0)


if __name__ == "__main__":  # `widgets.warm_up` runs this module in a subprocess.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Skip compilation if another process holds the lock, or if the cache is not writable.
    with (
        suppress(OSError),
        FileLock(kernel_cache.create_kernel_directory("warm-up") / "lock", timeout=0),
    ):
        compile_all_kernels()
