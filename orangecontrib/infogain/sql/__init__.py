"""Builders for sqlglot expressions, and the translation of a tree into SQL."""
