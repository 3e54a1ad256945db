"""The sources of a hybrid's candidates and features: the query, counts, side values, vectors."""
