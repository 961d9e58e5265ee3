"""Reads the text of a file's cells as numbers, dates and blanks, for tables and sources alike."""
