"""The web server, on a thread of its own."""

import mimetypes
import os
import secrets
import socket
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

import backbead
from backbead.core.errors import BackbeadError, UsageError, about
from backbead.live.monitor import Monitor
from backbead.live.sockets import is_loopback, listen, serve
from backbead.live.store.history import NotFoundError
from backbead.live.store.labels import ConflictError
from backbead.live.web.access import Guard
from backbead.live.web.history_api import history_router
from backbead.live.web.live_api import live_router
from backbead.live.worker import start_thread

TOKEN_VARIABLE = "BACKBEAD_TOKEN"
_SHORTEST_TOKEN = 16
_STATUSES = {
    NotFoundError: 404,
    ConflictError: 409,
    BackbeadError: 422,
    OverflowError: 422,
    sqlite3.OperationalError: 507,
}
_FAULTS = {
    "value_error": "{error}",
    "missing": "the field '{name}' is missing.",
    "extra_forbidden": "there is no field '{name}'.",
    "string_too_short": "the field '{name}' is empty. Fill it in.",
    "string_too_long": "the field '{name}' takes at most {max_length} characters.",
    "too_short": "choose some {name} first.",
    "too_long": "at most {max_length} {name} can be taken at once.",
    "greater_than_equal": "the field '{name}' takes a number from {ge} up.",
    "less_than_equal": "the field '{name}' takes a number up to {le}.",
}


def make_app(monitor: Monitor) -> FastAPI:
    # FastAPI's own pages of docs come from a CDN.
    app = FastAPI(
        title="backbead monitor", version=backbead.__version__, docs_url=None, redoc_url=None
    )
    app.include_router(live_router(monitor))
    app.include_router(history_router(monitor.store, monitor.plan.rig))
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise
    app.mount("/", StaticFiles(packages=[("backbead.live.web", "static")], html=True))
    for kind in (*_STATUSES, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        name = next((part for part in reversed(fault["loc"]) if isinstance(part, str)), "")
        wording = _FAULTS.get(fault["type"], "the field '{name}' cannot be understood.")
        text = wording.format(name=name, **fault.get("ctx", {}) if fault["type"] in _FAULTS else {})
        return JSONResponse({"detail": text.encode(errors="replace").decode()}, 422)
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return JSONResponse({"detail": str(error)}, status)


def _kept_token(folder: Path) -> str:
    """The same after a restart, so that tablets and bookmarks go on working."""
    with about(path := folder / "token"):
        path.touch(0o600)
        if len(token := path.read_text("ascii", "ignore").strip()) < _SHORTEST_TOKEN:
            path.write_text(token := secrets.token_urlsafe(18))
    return token


@contextmanager
def serving(monitor: Monitor, host: str, port: int) -> Iterator[str]:
    """Gives the page's address, with its token if it has one."""
    token = os.environ.get(TOKEN_VARIABLE) or (
        None if is_loopback(host) else _kept_token(monitor.store.folder)
    )
    if token and not (
        len(token) >= _SHORTEST_TOKEN and token.replace("-", "").replace("_", "").isalnum()
    ):
        raise UsageError(f"{TOKEN_VARIABLE} needs {_SHORTEST_TOKEN} or more letters and digits.")
    with listen(host, port, "the page (--port)") as listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            Guard(make_app(monitor), host=host, port=port, token=token),
            log_config=None,
            log_level="critical",
            access_log=False,
            lifespan="off",
            proxy_headers=False,
            ws="websockets-sansio",
            ws_per_message_deflate=False,
            ws_max_size=1024,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = start_thread("web", lambda: serve(server.serve([listener]), listener), yields=True)
        while not server.started and thread.is_alive():
            time.sleep(0.01)
        name = (
            socket.gethostname()
            if host in ("0.0.0.0", "::")
            else f"[{host}]"
            if ":" in host
            else host
        )
        try:
            yield f"http://{name}:{port}/" + (f"?token={token}" if token else "")
        finally:
            server.should_exit = True
            thread.join(2)
