"""The rendering of a report in a notebook."""

import html
from collections.abc import Callable, Mapping
from typing import Any

_IFRAME_STYLE = "width: 100%; height: 40rem; border: 0"


class NotebookReport(dict[str, Any]):
    """A report dict that a notebook renders as the report's HTML page.

    Args:
        report: The report's JSON content.
        fetch_html: Returns the HTML page. It is called only when a notebook renders the report.
    """

    def __init__(self, report: Mapping[str, Any], fetch_html: Callable[[], str]) -> None:
        super().__init__(report)
        self._fetch_html = fetch_html

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy is a plain dict, because `_fetch_html` holds a connection that cannot be pickled.
        return dict, (dict(self),)

    def _repr_html_(self) -> str:
        escaped_page = html.escape(self._fetch_html())
        return f'<iframe sandbox style="{_IFRAME_STYLE}" srcdoc="{escaped_page}"></iframe>'
