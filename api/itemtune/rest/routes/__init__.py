"""The routes, by resource. They hold no logic: each passes its request to the service."""
