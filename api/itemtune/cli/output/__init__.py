"""The output of the commands: results on standard output, status messages on standard error."""
