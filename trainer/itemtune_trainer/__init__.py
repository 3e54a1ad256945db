"""Data and numerics: model families, evaluation, ranking, the importer and the corpus."""
