"""The views and tasks of the What Changed widget."""
