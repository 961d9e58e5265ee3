"""Rows in the order of a model's predictions, and how many of them are worth contacting."""
