"""The routes of the web pages, by resource."""
