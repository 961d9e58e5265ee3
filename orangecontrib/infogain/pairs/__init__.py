"""Pairwise dependence between the columns of an Orange table."""
