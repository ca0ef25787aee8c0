"""Chooses the proxy for a URL by Go's rules, which are kubectl's."""

import ipaddress
import os
import re
from contextlib import suppress
from urllib.parse import urlsplit

from footprint.connection.flags import ConfigError

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def proxy_for(url: str, proxy_url: str = "") -> str | None:
    """Returns the kubeconfig's `proxy_url` if there is one, else the environment's proxy, or None to go direct."""
    if proxy_url:
        return _checked(proxy_url, "proxy-url")
    target = urlsplit(url)
    variable = f"{target.scheme.upper()}_PROXY"
    proxy = _environment(variable)
    port = str(target.port or (443 if target.scheme == "https" else 80))
    if not proxy or _goes_direct(target.hostname or "", port):
        return None
    return _checked(proxy if "://" in proxy else f"http://{proxy}", variable)


def _environment(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _checked(proxy: str, source: str) -> str:
    if not re.fullmatch(r"(https?|socks5h?)://([^/\s]*@)?([^/\s:\[\]]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?/?", proxy):
        raise ConfigError(f"{source} must be like http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT")
    return proxy


def _goes_direct(host: str, port: str) -> bool:
    address = _as_address(host)
    if host == "localhost" or (address is not None and address.is_loopback):
        return True
    entries = (entry.strip() for entry in _environment("NO_PROXY").lower().split(","))
    return any(_matches(entry, host, address, port) for entry in entries if entry)


def _matches(entry: str, host: str, address: _Address | None, port: str) -> bool:
    """Whether one entry of NO_PROXY covers the host."""
    if entry == "*":
        return True
    if "/" in entry:
        with suppress(ValueError):
            return address is not None and address in ipaddress.ip_network(entry, strict=False)
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):([0-9]+)", entry):
        if with_port[2] != port:
            return False
        entry = with_port[1].strip("[]")
    if address is not None:
        return address == _as_address(entry)
    if entry.startswith((".", "*.")):  # only the subdomains
        return host.endswith(entry.removeprefix("*"))
    return host == entry or host.endswith(f".{entry}")


def _as_address(host: str) -> _Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
