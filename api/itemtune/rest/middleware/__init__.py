"""Middleware for every request: authentication, limits and metrics."""
