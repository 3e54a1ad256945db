"""The types of requests, responses, states and stored JSON. Their names are in the OpenAPI spec."""
