"""Analysis of a study's results: its report, parameter effects, figures and files."""
