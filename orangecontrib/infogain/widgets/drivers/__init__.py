"""Views and background tasks of the Key Drivers widget."""
