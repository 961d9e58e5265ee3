"""Table model, background tasks and messages of the Info Gain Ranker widget."""
