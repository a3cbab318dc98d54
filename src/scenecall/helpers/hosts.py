"""Tell whether a host is this machine."""

import ipaddress


def is_loopback(host: str | None) -> bool:
    """Return whether the host is `localhost` or a loopback address. No name is looked up."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
