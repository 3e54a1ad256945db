"""The use cases behind the REST API, with their permissions: a module for each resource."""
