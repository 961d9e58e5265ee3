"""Controls, views and background tasks of the ID3 Tree widget."""
