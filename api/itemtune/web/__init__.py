"""The web pages. They read from the service, and modify resources only through the REST API."""
