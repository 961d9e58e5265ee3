"""The views and background tasks of the Data Source widget."""
