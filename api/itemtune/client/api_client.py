"""The client of the REST API."""

from itemtune.client.resources.datasets import DatasetClient
from itemtune.client.resources.models import ModelClient
from itemtune.client.resources.studies import StudyClient
from itemtune.client.resources.users import UserClient


class Client(DatasetClient, StudyClient, ModelClient, UserClient):
    """A client of an itemtune service.

    Every method raises `ServiceError` if the service rejects the request or cannot be reached.
    Methods that wait show a progress bar in a terminal or a notebook. Use `call` and `download`
    for the routes that have no method of their own.
    """
