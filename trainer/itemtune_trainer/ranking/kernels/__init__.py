"""The compiled loops behind exact ranking by inner product."""
