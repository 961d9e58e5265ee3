"""Out-of-core data sources: tables in files or databases that are aggregated with SQL."""
