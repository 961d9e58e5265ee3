"""The dataset, its presorted columns and its cross-validation folds."""
