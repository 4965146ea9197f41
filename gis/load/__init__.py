"""The layer of raw fixes and the report's data quality section."""
