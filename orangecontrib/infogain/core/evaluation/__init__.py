"""Cross-validation and evaluation metrics."""
