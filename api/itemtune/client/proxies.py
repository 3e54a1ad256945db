"""Selection of a proxy from the environment variables.

httpx's own selection is not used, because it parses every proxy variable and raises on values that
do not apply to the requested URL.
"""

import ipaddress
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from itemtune_trainer.errors import InputError


def build_http_transport(url: httpx.URL) -> httpx.HTTPTransport:
    """Return a transport for `url`, through the proxy that the environment selects, if any.

    Raises:
        InputError: The selected proxy's URL is invalid, or needs a package that is not installed.
    """
    proxy_urls = getproxies()
    scheme = url.scheme if proxy_urls.get(url.scheme) else "all"
    proxy_url = proxy_urls.get(scheme)
    # A proxy must not receive a local service's token.
    if not proxy_url or _is_local_host(url.host) or _is_excluded(url, proxy_urls.get("no", "")):
        return httpx.HTTPTransport()

    if "://" not in proxy_url:
        proxy_url = f"http://{proxy_url}"
    try:
        return httpx.HTTPTransport(proxy=proxy_url)
    except ImportError:
        reason = "is a SOCKS proxy, which needs the package socksio. Install it"
    except ValueError, httpx.InvalidURL:
        reason = "is not an http://, https:// or socks5:// URL. Correct it"
    # The message omits the variable's value, which may contain a password.
    raise InputError(f"{scheme.upper()}_PROXY {reason}, or add {url.host} to NO_PROXY.")


def _is_local_host(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _is_excluded(url: httpx.URL, no_proxy: str) -> bool:
    """Return whether `no_proxy`, the value of `NO_PROXY`, matches `url`."""
    entries = [entry.strip().removeprefix(f"{url.scheme}://") for entry in no_proxy.split(",")]
    if "*" in entries:
        return True
    proxy_settings = {"no": ",".join(entries)}
    hosts = (url.host, url.netloc.decode())
    return any(proxy_bypass_environment(host, proxy_settings) for host in hosts)
