"""Parses the time column in SQL, and resolves its date order or its unit."""
