"""Reader and writer for Weka's ARFF format. Importing this package registers them with Orange.

`reader` drives reading: `file_io` loads the text, `tokens` tokenizes it and `header` parses the
attributes. `blocks` then parses the data section, with `rows` for the row structure and `values`
and `dates` for conversion. `writer` writes a table, with `value_formatting` for single values.
"""

from .format import ArffFormat

__all__ = ["ArffFormat"]
