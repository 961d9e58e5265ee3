"""Fuzz test: a mutated file yields a valid table or a DataError, compiled and interpreted."""

import random
import re

import numpy as np
import pytest

from orangecontrib.infogain import DataError
from orangecontrib.infogain.arff import rows, tokens
from orangecontrib.infogain.core.runtime import kernels

from .helpers import ARFF_FILES_DIRECTORY, snapshot_table

SEED_CORPUS = [path.read_bytes() for path in sorted(ARFF_FILES_DIRECTORY.glob("*.arff*"))]
MUTATION_TOKENS = [
    *(bytes([byte]) for byte in b"{}'\"\\%,?;@ \t\r\n-+.:eE019\0\xe9\x81"),
    *(
        b"{}",
        b"''",
        b"{0 ?}",
        b",{2}",
        b"\\377",
        b"1e999",
        b"9" * 25,
        "é".encode(),
        b"\xef\xbb\xbf",
    ),
    *(b"\n@data\n", b"\n@attribute z string\n", b" date ", b"yy", b"MMM", b"Z", b"a", b"NaN"),
]
ERROR_MESSAGE_REGEX = re.compile(r"(Line \d+: |The (file|compressed file) ).+\. [A-Z].+", re.DOTALL)


def mutate_sample(rng):
    """Return a random file of `SEED_CORPUS` with 1 to 5 random mutations."""
    content = bytearray(rng.choice(SEED_CORPUS))
    for _ in range(rng.choice([1, 1, 2, 5])):
        # Bias mutations toward the rows, which are not parsed if the header is invalid.
        start = int(len(content) * rng.random() ** 0.4)
        replacement = rng.choice(
            [b"", rng.choice(MUTATION_TOKENS), rng.choice(SEED_CORPUS)[start : start + 9]]
        )
        content[start : start + rng.choice([0, 0, 1, 1, 4, 30])] = replacement
    return bytes(content)


def get_snapshot_or_error(read_arff, content):
    """Read `content`, validate the result, and return its snapshot or the error message."""
    try:
        table = read_arff(content)
    except DataError as error:
        assert ERROR_MESSAGE_REGEX.fullmatch(str(error)), content
        return str(error)
    for variable in table.domain.variables:
        if variable.is_discrete:
            codes = table.get_column(variable)
            assert set(codes[~np.isnan(codes)]) <= set(range(len(variable.values))), content
    return snapshot_table(table)


@pytest.mark.slow
def test_mutated_files_parse_consistently_and_round_trip(read_arff, round_trip, monkeypatch):
    rng = random.Random(0)
    files = [mutate_sample(rng) for _ in range(1_000)]
    monkeypatch.setattr(kernels, "MAX_INTERPRETED_JOB_SIZE", -1)
    compiled_results = [get_snapshot_or_error(read_arff, content) for content in files]

    # In interpreted mode, an out-of-bounds access raises IndexError.
    monkeypatch.setattr(kernels, "MAX_INTERPRETED_JOB_SIZE", np.inf)
    monkeypatch.setattr(kernels, "MAX_INTERPRETED_SECONDS", np.inf)
    for kernel in (tokens._scan_tokens, rows._parse_rows):
        monkeypatch.setattr(kernel, "_compiled", None)
    assert [get_snapshot_or_error(read_arff, content) for content in files] == compiled_results

    valid_cases = [
        (content, result)
        for content, result in zip(files, compiled_results, strict=True)
        if isinstance(result, dict)
    ]
    assert 100 < len(valid_cases) < 900
    for content, expected in valid_cases:
        assert snapshot_table(round_trip(read_arff(content))) == expected, content
