"""Export results in file formats of other programs."""
