"""Groups events into shards of sessions, and prepares and profiles each shard."""
