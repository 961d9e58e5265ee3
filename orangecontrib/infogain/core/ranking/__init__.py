"""Feature scoring, permutation tests, subset selection and column diagnostics."""
