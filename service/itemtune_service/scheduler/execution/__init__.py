"""The workloads: a study with its stages, and the one-off tasks."""
