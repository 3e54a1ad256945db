"""Lists the input files, and stages each one: identified, decompressed and decoded."""
