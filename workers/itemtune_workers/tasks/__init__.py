"""A module for each kind of job, and the entry point that dispatches to them."""
