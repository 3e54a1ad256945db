"""The cookie and the header that authenticate a browser, and the check against CSRF."""

from fastapi import Request

from itemtune_service.errors import ForbiddenError

COOKIE_NAME = "itemtune_session"
WRITE_KEY_HEADER = "X-Itemtune-Write-Key"


def require_same_origin(request: Request) -> None:
    """Reject a cross-origin request. `SameSite` alone allows other ports of the same host."""
    if site := request.headers.get("sec-fetch-site"):  # sent over HTTPS and to localhost only
        is_same_origin = site == "same-origin"
    else:
        origin_host = request.headers.get("origin", "").partition("://")[2]
        is_same_origin = origin_host == request.headers.get("host")
    if not is_same_origin:
        raise ForbiddenError("This request was rejected because it came from another origin.")
