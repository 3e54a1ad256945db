"""Imports event logs and session files, or raises an error that names the cause and the remedy.

Data passes through the subpackages in this order: `files`, `detection`, `readers`, `selection`,
`loading` (which uses `timestamps`) and `sharding`. The module `pipeline` connects them.
"""

READING_VERSION = 2
"""Part of a dataset's id. Increment it whenever the same files and options are read differently,
or a new upload returns the dataset that the previous version produced."""
