"""Additive models: a sum of one step function for each of the columns that shorten the code.

A column is cut into fine levels (`candidates`), whose effects have a prior that keeps neighbors
close (`priors`). Columns are selected by the code length that they save (`selection`), and their
levels are merged into a few steps (`fitting`).
"""
