"""Explains the difference in a rate or mean between two tables, periods or groups."""
