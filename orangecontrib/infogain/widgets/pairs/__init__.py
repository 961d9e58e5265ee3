"""Heat map, table columns and background task of the Mutual Information widget."""
