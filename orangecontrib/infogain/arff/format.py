"""The `FileFormat` subclass that registers the ARFF reader and writer with Orange."""

from Orange.data import Table
from Orange.data.io import FileFormat


class ArffFormat(FileFormat):
    """Weka's ARFF file format, dense or sparse, optionally compressed with gzip, bzip2 or xz.

    Defining this class registers it with `Table` and with the File and Save Data widgets.

    Parameters
    ----------
    filename : str
        The path of the file to read.
    """

    # Orange matches extensions case-sensitively, except on Windows.
    EXTENSIONS = (".arff", ".ARFF")
    DESCRIPTION = "Weka ARFF file"
    # For a shared extension the lowest value takes precedence. OrangeARFF uses the default.
    PRIORITY = FileFormat.PRIORITY - 1
    SUPPORT_COMPRESSED = True
    SUPPORT_SPARSE_DATA = True

    def read(self) -> Table:
        """Read the file.

        Returns
        -------
        Table
            String attributes become metas. The last attribute is the target, unless it is a
            string. `X` is sparse if any row of the file is.

        Raises
        ------
        DataError
            If the file is malformed or exceeds a size limit.
        """
        from .reader import read_table  # Imported lazily, to keep Orange's startup fast.

        return read_table(self.filename)

    @classmethod
    def write_file(cls, filename: str, data: Table) -> None:
        """Write a table. An existing file is replaced only if writing succeeds.

        Parameters
        ----------
        filename : str
            The output path. The suffix .gz, .bz2 or .xz selects compression.
        data : Table
            The table. The rows are written in sparse format if `data.X` is sparse.

        Raises
        ------
        DataError
            If `data` has no columns, invalid weights or invalid categorical codes.
        """
        from .writer import write_table

        write_table(filename, data)


def _clear_extension_cache() -> None:
    """Clear the private cache of formats that Orange fills when it loads its first table."""
    cached_function = getattr(type(FileFormat), "_ext_to_attr_if_attr2", None)
    if cached_function is not None and hasattr(cached_function, "cache_clear"):
        cached_function.cache_clear()


_clear_extension_cache()
