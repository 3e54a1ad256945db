"""Infers a file's format, separator, header and column roles from a sample of its rows."""
