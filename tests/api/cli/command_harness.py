"""Commands against the API harness, whose tasks run in the test's own process."""

from tests.api.client.client_harness import read_admin_token, run_with_scheduler
from tests.support.service_process import run_itemtune


def get_connection_variables(harness):
    return {"ITEMTUNE_URL": harness.url, "ITEMTUNE_TOKEN": read_admin_token(harness)}


def run_command(harness, *arguments):
    """Run `itemtune` with `arguments` as the administrator, and return the completed process."""
    variables = get_connection_variables(harness)
    return run_with_scheduler(harness, run_itemtune, *arguments, **variables)
