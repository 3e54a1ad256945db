"""The use cases of stored models, their names and their evaluations."""
