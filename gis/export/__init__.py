"""Export results as GeoPackage, GeoJSON, Parquet and CSV files."""
