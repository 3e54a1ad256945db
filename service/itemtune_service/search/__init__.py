"""Selection of a study's trials: the search space, and the samplers that draw from it."""
