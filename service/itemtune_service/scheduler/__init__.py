"""Ray's driver: a process of its own, which can be killed at any moment and started again."""
