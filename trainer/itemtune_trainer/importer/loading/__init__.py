"""Loads the selected columns of source tables into DuckDB, and validates their values."""
