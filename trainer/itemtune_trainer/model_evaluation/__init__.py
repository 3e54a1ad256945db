"""Evaluating finished models on new data, alone or against each other."""
