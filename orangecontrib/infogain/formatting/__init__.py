"""Format numbers, names, thresholds and Weka-style output as text."""
