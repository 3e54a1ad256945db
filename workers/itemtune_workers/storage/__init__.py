"""The store that the service and the workers share: a directory or an S3 bucket."""
