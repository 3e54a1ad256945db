"""Exports: the formats, their writers, and the recognition of their files."""
