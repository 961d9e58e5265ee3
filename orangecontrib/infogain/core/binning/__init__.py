"""Discretization of numeric columns, bin encoding and contingency tables."""
