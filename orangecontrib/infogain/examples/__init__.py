"""The example workflows under Help > Example Workflows, and their datasets."""
