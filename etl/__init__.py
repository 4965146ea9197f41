"""Readers that parse and validate input files into typed data frames."""
