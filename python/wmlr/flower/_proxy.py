"""The proxy that a site's environment names.

httpx would read the same variables, but it fails on entries that have no bearing on our one
address, such as a SOCKS proxy beside HTTPS_PROXY or a range of IPv6 addresses in NO_PROXY.
"""

import ipaddress
import urllib.request
from contextlib import suppress

import httpx

from wmlr._errors import InputError
from wmlr.flower._console import say


def proxy_for(address: str) -> httpx.Proxy | None:
    """Of HOST:PORT. No message quotes a variable, which may hold a password."""
    named = urllib.request.getproxies()
    if any(_exempts(entry, address) for entry in named.get("no", "").replace(",", " ").split()):
        return None
    if "https" in named:
        if proxy := _http_proxy(named["https"]):
            return proxy
        raise InputError("HTTPS_PROXY must name an HTTP proxy, such as http://proxy.example:3128")
    if "all" in named:
        if proxy := _http_proxy(named["all"]):
            return proxy
        say("warning", "ALL_PROXY names no HTTP proxy, so it is not used; see HTTPS_PROXY")
    return None


def _http_proxy(url: str) -> httpx.Proxy | None:
    with suppress(httpx.InvalidURL, ValueError):
        proxy = httpx.Proxy(url if "://" in url else f"http://{url}")
        if proxy.url.scheme in ("http", "https") and proxy.url.host:
            return proxy
    return None


def _exempts(entry: str, address: str) -> bool:
    """An entry is *, an IP address, a range of them, or a domain or address with any port."""
    host = address.rpartition(":")[0].strip("[]").lower()
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    domain = entry.rpartition("://")[2].lstrip("*.").rstrip("/").lower()
    own_names = host, address.lower()
    return entry == "*" or any(f".{name}".endswith(f".{domain}") for name in own_names)
