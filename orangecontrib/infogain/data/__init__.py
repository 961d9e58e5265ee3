"""Validation of Orange tables, and their conversion to and from the core's arrays."""
