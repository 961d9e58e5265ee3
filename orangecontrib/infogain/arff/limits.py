"""Input size limits, which turn memory exhaustion into an error message."""

#: The maximum size of a file after decompression.
MAX_FILE_BYTES = 1_000_000_000
#: The maximum size of the header, and of a single row.
MAX_LINE_BYTES = 50_000_000
#: The maximum number of densely stored values. In a sparse file: the string and target columns.
MAX_DENSE_VALUES = 250_000_000


def format_megabytes(n_bytes: int) -> str:
    """Format `n_bytes` in decimal megabytes, such as 1,000 MB."""
    return f"{n_bytes / 1e6:,g} MB"
