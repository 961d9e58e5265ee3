"""Base classes, controls and rendering code shared by the widgets."""
