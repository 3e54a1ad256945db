"""Client calls against the API harness, whose tasks run in the test's own process."""

from concurrent.futures import ThreadPoolExecutor, wait

from itemtune import Client


def read_admin_token(harness):
    return harness.service.settings.admin_token_file.read_text()


def run_with_scheduler(harness, function, *args, **kwargs):
    """Call `function` in a thread, and run the scheduler until it returns."""
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(function, *args, **kwargs)
        while wait([future], timeout=0.05).not_done:
            harness.run_until_idle()
    return future.result()


def call_client(harness, method, *args, **kwargs):
    """Call an unbound `method`, such as `Client.upload`, on the administrator's client."""
    with Client(harness.url, read_admin_token(harness)) as client:
        return run_with_scheduler(harness, method, client, *args, **kwargs)
