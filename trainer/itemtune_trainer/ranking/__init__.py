"""From queries to ranks and top-K lists: the `Ranker` interface, and exact ranking by vectors."""
