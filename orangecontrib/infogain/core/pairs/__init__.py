"""Pairwise mutual information between columns."""
