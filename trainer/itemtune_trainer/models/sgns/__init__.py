"""Skip-gram with negative sampling."""

KERNEL_VERSION = 3
"""Increment it when the same corpus, parameters and seed produce different vectors."""
