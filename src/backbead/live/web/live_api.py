"""The API of what is happening now."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from fastapi import APIRouter, Response, WebSocket, WebSocketDisconnect
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from pydantic_core import to_json

import backbead
from backbead.core.states import EXCESS, IGNORE, OUT_OF_LIMITS, PENETRATION_STATES, UNDECIDED
from backbead.core.words import DISCLAIMER, QUANTITIES, REASONS, RESULTS, SIMILARITY, spoken
from backbead.live.monitor import Monitor
from backbead.live.preview import EVERY_S
from backbead.live.status import Health, Status
from backbead.live.web.history_api import Signed, WeldId
from backbead.live.web.metrics import metrics_text
from backbead.report.styles import styles_of

_DEAF_S = 5.0


class NewIds(BaseModel):
    part: str = ""
    seam: str = ""


@dataclass(frozen=True)
class Zeroed:
    finding: str


@dataclass(frozen=True)
class Checkup:
    ok: bool
    fault: str | None
    health: Health


def live_router(monitor: Monitor) -> APIRouter:
    router = APIRouter(tags=["live"])

    @router.get("/api/status")
    def status() -> Status:
        """The state now, the weld in progress, the last result and the monitor's health."""
        return monitor.status()

    @router.get("/health", responses={503: {"model": Checkup}})
    def health(response: Response) -> Checkup:
        """503 while a source is lost or judging has stalled."""
        now = monitor.status()
        response.status_code = 503 if now.fault else 200
        return Checkup(not now.fault, now.fault, now.health)

    @router.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """For Prometheus."""
        text = metrics_text(monitor.status(), dict(monitor.judge.results))
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    @router.put("/api/ids")
    def identify(ids: NewIds) -> NewIds:
        """Name the part and the seam of the welds that start from now on."""
        monitor.identify(part=ids.part, seam=ids.seam)
        return ids

    @router.post("/api/welds/{weld}/reference", status_code=201)
    def reference(weld: WeldId, by: Signed) -> Zeroed:
        """This weld was checked and is good: use it as the reference, from the next weld on."""
        return Zeroed(monitor.use_as_reference(weld, name=by.name))

    @router.post("/api/tip-changed", status_code=201)
    def tip_changed(by: Signed) -> Signed:
        """Void every model's reference."""
        monitor.tip_changed(name=by.name)
        return by

    @router.get("/api/words")
    def words() -> dict[str, object]:
        """How states, results and reasons are worded and drawn."""
        classes = [state for model in monitor.model_files.plan.models for state in model.classes]
        styles = styles_of(
            [*PENETRATION_STATES, EXCESS, *classes, UNDECIDED, IGNORE, OUT_OF_LIMITS]
        )
        return {
            "states": {
                state: {"name": spoken(state), **style._asdict()} for state, style in styles.items()
            },
            "results": RESULTS,
            "reasons": REASONS,
            "quantities": QUANTITIES,
            "similarity": SIMILARITY,
            "disclaimer": DISCLAIMER,
            "version": backbead.__version__,
        }

    @router.websocket("/ws")
    async def feed(socket: WebSocket) -> None:
        """Each message is made when it can be sent, so nothing piles up for a slow page."""
        await socket.accept()
        number = 0

        def message() -> str:
            nonlocal number
            columns, pool = monitor.preview.since(number)
            number = columns[-1].number if columns else number
            return to_json(
                {"status": monitor.status(), "columns": columns, "pool": pool}, inf_nan_mode="null"
            ).decode()

        with suppress(WebSocketDisconnect, TimeoutError, RuntimeError):
            while True:
                await asyncio.wait_for(socket.send_text(await asyncio.to_thread(message)), _DEAF_S)
                await asyncio.sleep(EVERY_S)

    return router
