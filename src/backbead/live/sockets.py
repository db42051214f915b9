"""Addresses in the rig, and listening on them."""

import ipaddress
import socket
from urllib.parse import urlsplit

from backbead.core.errors import InputError
from backbead.core.secrets import redacted

LOOPBACK = "127.0.0.1"


def host_and_port(address: str, usual_port: int | None) -> tuple[str, int]:
    """From `scheme://host:port`, or any end of that. Without a host, loopback."""
    text = f":{address}" if address.isdecimal() else address
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        host, port = parts.hostname or LOOPBACK, parts.port or usual_port
    except ValueError:
        port = None
    if port is None:
        raise InputError(
            f"'{redacted(address)}' is no address with a port, such as {LOOPBACK}:5020."
        )
    return host, port


def listen(host: str, port: int, purpose: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, UnicodeError) as error:
        raise cannot_listen(host, port, purpose, error) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
    return listener


def cannot_listen(host: str, port: int, purpose: str, error: Exception) -> InputError:
    cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
    return InputError(
        f"cannot listen on {host}:{port} for {purpose}: {cause}. Choose another address."
    )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
