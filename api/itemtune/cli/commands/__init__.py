"""The commands, with one module for each command group."""
