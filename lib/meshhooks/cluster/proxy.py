"""Which proxy leads to a server, by Go's rules. Python's own know no address ranges."""

import os
from base64 import b64encode
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from meshhooks.errors import InputError


class Proxy(NamedTuple):
    host: str
    port: int
    authorization: str = ""

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def headers(self) -> dict[str, str]:
        """The headers that log in to the proxy."""
        return {"Proxy-Authorization": self.authorization} if self.authorization else {}


def choose(server: str, configured: str = "") -> Proxy | None:
    """Return the proxy for a URL: the kubeconfig's `proxy-url`, or else the environment's."""
    if configured:
        return _parse(configured, "proxy-url")
    url = urlsplit(server)
    variable = f"{url.scheme.upper()}_PROXY"
    address = _variable(variable)
    port = url.port or (443 if url.scheme == "https" else 80)
    if not address or _is_direct(url.hostname or "", port):
        return None
    return _parse(address, variable)


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _parse(address: str, origin: str) -> Proxy:
    """The address may hold a password, so no error shows it."""
    malformed = f"{origin} is not a URL; write http://HOST:PORT, and percent-encode a password"
    try:
        url = urlsplit(address if "://" in address else f"http://{address}")
        port = url.port or 80
    except ValueError:
        raise InputError(malformed) from None
    if url.scheme in ("https", "socks5", "socks5h"):
        fix = "run `kubectl proxy` and use its address as the server"
        raise InputError(f"{origin}: only http:// proxies work, not {url.scheme}://; {fix}")
    if url.scheme != "http" or not url.hostname or "@" in url.path + url.query + url.fragment:
        raise InputError(malformed)
    if url.username is None:
        return Proxy(url.hostname, port)
    login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
    return Proxy(url.hostname, port, f"Basic {b64encode(login).decode()}")


def _is_direct(host: str, port: int) -> bool:
    address = _address(host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    rules = [rule.strip() for rule in _variable("NO_PROXY").lower().split(",")]
    return any(_matches(rule, host, port) for rule in rules if rule)


def _matches(rule: str, host: str, port: int) -> bool:
    address = _address(host)
    if rule == "*":
        return True
    if "/" in rule:
        return address is not None and _in_range(address, rule)
    if ":" in rule and not _address(rule):
        rule, _, only_port = rule.rpartition(":")
        if only_port not in ("", str(port)):
            return False
    if address:
        return address == _address(rule.strip("[]"))
    if rule.startswith((".", "*.")):  # subdomains only
        return host.endswith(rule.removeprefix("*"))
    return host == rule or host.endswith(f".{rule}")


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


def _in_range(address: IPv4Address | IPv6Address, rule: str) -> bool:
    try:
        return address in ip_network(rule, strict=False)
    except ValueError:
        return False
