"""Model families, and how their models are used, saved and exported."""
