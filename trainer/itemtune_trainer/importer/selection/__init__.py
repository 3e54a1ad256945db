"""Selects each role's column: names rank the candidates, and their values decide between them."""
