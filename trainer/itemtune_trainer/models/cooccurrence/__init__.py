"""Recommenders that count co-occurrences. They are the baselines of every report."""
