"""The values that a study's parameters may take."""
