"""Feature ranking and selection for Orange tables."""
