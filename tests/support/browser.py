"""A real Chromium, and the actions that the tests of the pages share."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import require_executable

CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def launch_chromium(timeout_ms):
    chromium = require_executable("chromium")
    expect.set_options(timeout=timeout_ms)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_ARGUMENTS)


@contextmanager
def open_page(browser, url, token, timeout_ms, **context_options):
    """Yield a signed-in page, which must log no error and request nothing from another host.

    A test lists the failed requests that it provokes in `page.expected_failures`.
    """
    errors = []

    def check_host(request):
        if not request.url.startswith((f"{url}/", "data:", "file:")):
            errors.append(request.url)

    def record_console_error(message):
        is_expected = any(str(failure) in message.text for failure in page.expected_failures)
        if message.type == "error" and not is_expected:
            errors.append(message.text)

    with browser.new_context(base_url=url, **context_options) as context:
        context.set_default_timeout(timeout_ms)
        page = context.new_page()
        page.expected_failures = []
        page.on("request", check_host)
        page.on("console", record_console_error)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/datasets")
        page.get_by_label("Token").fill(token)
        click_control(page, "Sign in")
        page.wait_for_url(f"{url}/datasets")
        yield page
    assert errors == []


def click_control(page, name, container_selector="body"):
    container = page.locator(container_selector)
    button = container.get_by_role("button", name=name, exact=True)
    link = container.get_by_role("link", name=name, exact=True)
    button.or_(link).click()
    page.wait_for_load_state("domcontentloaded")  # a new page's scripts have run by then


def expand_section(page, summary):
    page.locator("summary", has_text=summary).click()


def download_file(page, name, path, container_selector="body"):
    with page.expect_download() as download_info:
        click_control(page, name, container_selector)
    download_info.value.save_as(path)
    return path


def check_layout(page, figure_count):
    """Check that the page's figures load, and that it fits a mobile viewport."""
    expect(page.locator("main img")).to_have_count(figure_count)
    page.evaluate("Promise.all([...document.images].map(image => image.decode()))")
    original_size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size(original_size)
