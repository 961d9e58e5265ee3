"""The additive model of Key Drivers as Orange objects and output tables."""
