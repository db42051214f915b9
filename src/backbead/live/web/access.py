"""Who may use the page and the API."""

import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from backbead.live.sockets import is_loopback

_COOKIE_S = 400 * 86_400
"""The longest that browsers allow."""
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'",
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}


class Guard:
    """Checks Host against a site that points its own name here, Origin against a site that calls
    from the operator's browser, and the token where there is one."""

    def __init__(self, app: ASGIApp, *, host: str, port: int, token: str | None) -> None:
        self._app, self._token, self._cookie = app, token, f"backbead-{port}"
        self._names = {host.casefold(), socket.gethostname().casefold()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        answer = self._answer(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await (answer or self._app)(scope, receive, with_headers)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """None to let it through."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._is_ours(host):
            return PlainTextResponse("Use the address that the monitor printed.", 403)
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if self._token is None:
            return None
        if self._is_token(request.query_params.get("token")):
            if request.scope["type"] == "websocket" or request.scope["path"] != "/":
                return None
            # The cookie takes over, so that the token leaves the address bar.
            welcome = RedirectResponse("/", 303)
            welcome.set_cookie(self._cookie, self._token, _COOKIE_S, httponly=True, samesite="lax")
            return welcome
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(bearer) or self._is_token(request.cookies.get(self._cookie)):
            return None
        return PlainTextResponse("Open the address with the token that the monitor printed.", 401)

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(), (self._token or "").encode())

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if is_loopback(name) or self._token is None:
                return is_loopback(name)
            return bool({name, name.partition(".")[0]} & self._names) or bool(
                ipaddress.ip_address(name)
            )
        except ValueError:
            return False
