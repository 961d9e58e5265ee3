"""Numerical algorithms on NumPy and SciPy arrays, independent of Orange and Qt."""
