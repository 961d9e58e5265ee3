"""Impurity criteria, contingency table measures, significance and confidence intervals."""
