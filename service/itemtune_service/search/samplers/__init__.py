"""The search methods: one small interface, and a module for each method."""
