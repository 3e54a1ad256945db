"""Running as processes: supervision, Ray nodes, logging, metrics and secret files."""
