"""The code that runs on Ray: its tasks, their messages, and the store."""
