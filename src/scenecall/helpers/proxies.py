"""Which proxy the environment names for a URL. Its value may hold a password, and is never shown.

httpx2 can read the variables itself. But it refuses `socks://`, it fails on a proxy that the URL
would not use, and its errors do not say that there was a proxy.
"""

import contextlib
import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies

from scenecall.errors import ConfigError
from scenecall.helpers.hosts import is_loopback
from scenecall.helpers.text import without_secret

_SCHEMES = ("http", "https", "socks5", "socks5h")


@dataclass(frozen=True)
class Proxy:
    variable: str
    url: str = field(repr=False)

    def explain(self, problem: str) -> str:
        """Return a request's problem with the variable's name, and without the password."""
        password = urlsplit(self.url).password or ""
        for secret in filter(None, [password, unquote(password)]):
            problem = without_secret(problem, secret, "[password]")
        return f"through the proxy in {self.variable}: {problem}"


def proxy_for(url: str) -> Proxy | None:
    """Return the proxy for a URL, or None to connect directly. Raise ConfigError for a bad one."""
    target, settings = urlsplit(url), getproxies()
    scheme = next((s for s in (target.scheme, "all") if settings.get(s, "").strip()), None)
    exceptions = re.findall(r"[^\s,;]+", settings.get("no", "").lower())
    if scheme is None or _is_this_machine(target.hostname or ""):
        return None
    if any(_covers(entry, target) for entry in exceptions):
        return None
    names = (n for n in os.environ if n.lower() == f"{scheme}_proxy" and os.environ[n])
    variable = max(names, default="the system's settings")  # Lower case sorts last, and wins.
    return Proxy(variable, _checked_url(variable, settings[scheme].strip()))


def _checked_url(variable: str, value: str) -> str:
    scheme, _, address = value.partition("://") if "://" in value else ("http", "", value)
    scheme = "socks5" if scheme.lower() == "socks" else scheme.lower()  # As desktops write it.
    if scheme not in _SCHEMES:
        raise ConfigError(
            f"{variable} names a kind of proxy that cannot be used. "
            "Start it with http://, https://, socks5:// or socks5h://, or unset it."
        )
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"{scheme}://{address}")
        is_whole = "@" not in parts.path + parts.query + parts.fragment
        if is_whole and parts.port != 0 and re.fullmatch(r"[\w.:%-]+", parts.hostname or ""):
            return f"{scheme}://{parts.netloc}"
    raise ConfigError(
        f"{variable} is not a proxy's URL, such as socks5://user:password@host:1080. "
        "Percent-encode any punctuation in the password."
    )


def _is_this_machine(host: str) -> bool:
    """Return whether the host is this machine, as the simulator is. No proxy could reach it."""
    return is_loopback(host) or host.endswith(".localhost") or host in ("0.0.0.0", "::")


def _covers(entry: str, target: SplitResult) -> bool:
    """Return whether an entry of NO_PROXY covers a URL. One that makes no sense covers none."""
    host = target.hostname or ""
    with contextlib.suppress(ValueError):
        network = ipaddress.ip_network(re.sub(r"[][]", "", entry), strict=False)
        return ipaddress.ip_address(host) in network
    with contextlib.suppress(ValueError):
        named = urlsplit(entry if "://" in entry else f"//{entry}")
        port = target.port or (443 if target.scheme == "https" else 80)
        if named.scheme not in ("", "all", target.scheme) or named.port not in (None, port):
            return False
        name = named.hostname or ""
        if name.startswith(("*.", ".")):
            return host.endswith(name.lstrip("*"))
        if name.endswith("*"):  # Every host, or as in 192.168.*
            return host.startswith(name[:-1])
        return f".{host}".endswith(f".{name.lstrip('*')}")
    return False
