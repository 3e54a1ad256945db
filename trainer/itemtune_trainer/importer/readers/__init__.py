"""One reader for each table format. Each returns a `SourceTable` that DuckDB can scan."""
