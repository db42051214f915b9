"""Addresses in the rig, and listening on them."""

import asyncio
import ipaddress
import socket
from collections.abc import Coroutine
from typing import Any
from urllib.parse import urlsplit

from backbead.core.cell_rig import Peers
from backbead.core.errors import InputError
from backbead.core.secrets import redacted
from backbead.live.worker import warn

LOOPBACK = "127.0.0.1"
_MOST_REFUSED = 100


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


class ListeningSocket(socket.socket):
    """Hangs up on a stranger before any of its bytes are read."""

    peers: Peers | None
    purpose: str
    refused: set[str]

    def accept(self) -> tuple[socket.socket, Any]:
        link, address = super().accept()
        peer = ipaddress.ip_address(address[0])
        if self.peers is None or any(peer in network for network in self.peers):
            return link, address
        link.close()
        if address[0] not in self.refused and len(self.refused) < _MOST_REFUSED:
            self.refused.add(address[0])
            warn(f"{peer} was refused for {self.purpose}, since it is not among the rig's peers.")
        raise ConnectionAbortedError


def listen(host: str, port: int, purpose: str, peers: Peers | None = None) -> ListeningSocket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = ListeningSocket(
            fileno=socket.create_server((host, port), family=family).detach()
        )
    except (OSError, OverflowError, UnicodeError) as error:
        raise cannot_listen(host, port, purpose, error) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
    listener.setblocking(False)  # a client may have gone again before it is accepted
    listener.peers, listener.purpose, listener.refused = peers, purpose, set()
    return listener


def serve(work: Coroutine[Any, Any, None], listener: socket.socket) -> None:
    """Run a library's server on our own socket, whichever address it asks for."""

    # The usual loop of Windows closes a server for good when one client resets its connection.
    class Loop(asyncio.SelectorEventLoop):
        async def create_server(self, factory: Any, *_: Any, **__: Any) -> asyncio.Server:  # type: ignore[override]
            return await super().create_server(factory, sock=listener)

    with listener, asyncio.Runner(loop_factory=Loop) as runner:
        runner.run(work)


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
