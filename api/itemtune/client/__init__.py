"""The Python client of the REST API.

This module imports nothing, so that the command line can import a submodule without loading httpx.
"""
