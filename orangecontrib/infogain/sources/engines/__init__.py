"""Query engines for files and database servers. Each driver is imported on first use."""
