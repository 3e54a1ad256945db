"""Evaluation of rankers: protocols, splits and metrics."""
