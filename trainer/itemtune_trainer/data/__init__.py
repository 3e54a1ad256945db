"""Sessions in memory and on disk, and their statistics."""
