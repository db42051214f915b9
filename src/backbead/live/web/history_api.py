"""The API of the store."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from backbead.core.results import Outcome
from backbead.core.rig import Rig
from backbead.engine.parts import part_summary
from backbead.live.store import history, labels, playback
from backbead.live.store.database import Store
from backbead.live.store.export import Exported, export_campaign, zipped
from backbead.live.store.history import Filter, NotFoundError, StoredWeld, WeldDetail
from backbead.live.store.label_checks import require_fitting
from backbead.live.store.parts import stored_part
from backbead.live.store.reporting import part_report_html, report_html
from backbead.report.overlay import screen_jpeg

_MOST = 2**62
WeldId = Annotated[int, Path(ge=0, le=_MOST)]
Digest = Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
Seconds = Annotated[float, Query(ge=-1e6, le=1e6)]
Wanted = Annotated[Filter, Depends()]
_REPORT_POLICY = {
    "content-security-policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
}


class Signed(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)
    name: Annotated[str, Field(min_length=1, max_length=100)] = "the page"


class Choice(BaseModel):
    welds: Annotated[
        list[Annotated[int, Field(ge=0, le=_MOST)]], Field(min_length=1, max_length=10_000)
    ]


class Trends(BaseModel):
    points: list[history.TrendPoint]
    notes: list[labels.Note]


class PartVerdict(BaseModel):
    verdict: Outcome
    summary: str


def history_router(store: Store, rig_now: Rig) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["history"])

    @router.get("/welds")
    def welds(
        wanted: Wanted,
        before: Annotated[int | None, Query(ge=0, le=_MOST)] = None,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> list[StoredWeld]:
        """The newest first. For the next page, give the last id as `before`."""
        return history.find_welds(store, wanted, before=before, limit=limit)

    @router.get("/matches")
    def matches(wanted: Wanted) -> history.Matches:
        """How many welds match, and which of them can be exported with labels."""
        return history.matches(store, wanted)

    @router.get("/welds/{weld}")
    def one_weld(weld: WeldId) -> WeldDetail:
        return history.get_weld(store, weld)

    @router.get("/welds/{weld}/waveform")
    def waveform(
        weld: WeldId,
        start_s: Seconds = 0.0,
        end_s: Annotated[float | None, Query(gt=0, le=1e6)] = None,
        columns: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    ) -> playback.Waveform:
        recorded = playback.recorded_weld(store, history.get_weld(store, weld))
        return playback.waveform(recorded, max(start_s, 0.0), end_s, columns)

    @router.get("/welds/{weld}/frame", response_class=Response)
    def frame(weld: WeldId, time_s: Seconds) -> Response:
        """A JPEG. The headers Frame-Time and Frame-Size give its own time and recorded pixels."""
        recorded = playback.recorded_weld(store, history.get_weld(store, weld))
        image, own_s = playback.frame_near(recorded, time_s)
        about = {"Frame-Time": str(own_s), "Frame-Size": f"{image.shape[1]} {image.shape[0]}"}
        return Response(screen_jpeg(image, recorded.rig.camera, 1280), 200, about, "image/jpeg")

    @router.get("/welds/{weld}/report", response_class=HTMLResponse)
    def report(weld: WeldId) -> Response:
        return HTMLResponse(report_html(store, history.get_weld(store, weld)), 200, _REPORT_POLICY)

    @router.post("/welds/{weld}/labels", status_code=201)
    def label(weld: WeldId, new: labels.NewLabelling) -> WeldDetail:
        stored = history.get_weld(store, weld)
        require_fitting(new, stored, rig_now)
        labels.add_labelling(store, weld, new)
        return history.get_weld(store, weld)

    @router.post("/welds/{weld}/outlines", status_code=201)
    def outline(weld: WeldId, new: labels.NewOutline) -> WeldDetail:
        recorded = playback.recorded_weld(store, history.get_weld(store, weld))
        _, new.frame_s = playback.frame_near(recorded, new.frame_s)
        labels.add_outline(store, weld, new)
        return history.get_weld(store, weld)

    @router.get("/part")
    def part(part: str) -> list[WeldDetail]:
        """A part's record: each of its welds, with every labelling."""
        return history.welds_of_part(store, part)

    @router.get("/part/verdict")
    def part_verdict(part: str) -> PartVerdict:
        record = stored_part(store, part, rig_now)
        return PartVerdict(verdict=record.verdict, summary=part_summary(record))

    @router.get("/part/report", response_class=HTMLResponse)
    def part_report(part: str) -> Response:
        """For the customer."""
        return HTMLResponse(
            part_report_html(stored_part(store, part, rig_now)), 200, _REPORT_POLICY
        )

    @router.get("/models/{sha256}", response_class=FileResponse)
    def model(sha256: Digest) -> Response:
        if not (path := store.model_path(sha256)).is_file():
            raise NotFoundError("the store has no such model.")
        return FileResponse(path, filename=path.name)

    @router.get("/rigs/{sha256}", response_class=FileResponse)
    def rig(sha256: Digest) -> Response:
        if not (path := store.rig_path(sha256)).is_file():
            raise NotFoundError("the store has no such rig.")
        return FileResponse(path, media_type="text/plain")

    @router.get("/trends")
    def trends(wanted: Wanted) -> Trends:
        return Trends(
            points=history.trends(store, wanted, points=300),
            notes=labels.notes_since(store, wanted.since),
        )

    @router.post("/notes", status_code=201)
    def note(new: labels.NewNote) -> labels.NewNote:
        labels.add_note(store, new)
        return new

    @router.get("/notes")
    def notes() -> list[labels.Note]:
        """All that are not withdrawn."""
        return labels.notes_since(store, None)

    @router.post("/notes/{note}/withdrawal", status_code=201)
    def withdraw(note: WeldId, by: Signed) -> Signed:
        labels.withdraw_note(store, note, by.name)
        return by

    @router.post("/exports", status_code=201)
    def export(choice: Choice) -> Exported:
        """Write the welds as a campaign, under the store's folder `exports`."""
        return export_campaign(store, choice.welds)

    @router.get("/exports/{name}.zip", response_class=StreamingResponse)
    def download(name: Annotated[str, Path(pattern=r"^\d{4}-[a-z0-9_-]{1,40}$")]) -> Response:
        if not (folder := store.folder / "exports" / name).is_dir():
            raise NotFoundError("there is no such export.")
        return StreamingResponse(zipped(folder), media_type="application/zip")

    return router
