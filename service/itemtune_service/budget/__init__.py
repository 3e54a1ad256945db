"""The budget policy: pure functions of a study's spec, its usage and its cost model."""
