"""Parsing of any supported format into bounded batches of typed columns with line numbers."""
