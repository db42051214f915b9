"""From stored welds to a campaign. Its truth is what people labelled, and nothing else."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from backbead.campaign.log_rows import recording_columns
from backbead.campaign.weld import Weld
from backbead.core.errors import InputError, about
from backbead.core.procedure import ProcessRig
from backbead.core.rig import Rig
from backbead.core.rig_file import RIG_NAME
from backbead.files.labelme import write_outline
from backbead.files.recording import SIMULATED_COLUMN
from backbead.files.sheets import table_bytes
from backbead.live.store.database import Store
from backbead.live.store.history import WeldDetail, get_weld
from backbead.live.store.playback import frame_near, recorded_weld

_CHUNK_BYTES = 2**20


class Exported(BaseModel):
    name: str
    folder: str
    welds: int
    labelled: int
    outlines: int


def export_campaign(store: Store, ids: list[int]) -> Exported:
    stored = [get_weld(store, weld) for weld in sorted(set(ids))]
    if running := [one for one in stored if one.result is None]:
        raise InputError(f"{running[0].title} is still being welded.")
    welds = [recorded_weld(store, one) for one in stored]
    rig = _shared_rig(stored, welds)
    with about(exports := store.folder / "exports"):
        exports.mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{datetime.now(UTC):%Y-%m-%d-%H%M}-", dir=exports))
        try:
            folder.chmod(exports.stat().st_mode)
            rows = [_export_weld(folder, *pair) for pair in zip(stored, welds, strict=True)]
            (folder / RIG_NAME).write_text(rig.to_toml(), encoding="utf-8")
            table: list[list[object]] = [[*rows[0]], *([*row.values()] for row in rows)]
            (folder / "welds.csv").write_bytes(table_bytes(table))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    return Exported(
        name=folder.name,
        folder=str(folder),
        welds=len(rows),
        labelled=sum(bool(row["labels"]) for row in rows),
        outlines=sum(len(one.outlines) for one in stored),
    )


def _shared_rig(stored: list[WeldDetail], welds: list[Weld]) -> Rig:
    """A sensor's table counts only for the welds that have that sensor."""
    first: dict[str, tuple[object, WeldDetail]] = {}
    for one, weld in zip(stored, welds, strict=True):
        # The trial log holds these for each weld.
        own = (key for key in ProcessRig.model_fields if key.startswith(("travel", "seam")))
        for name, table in weld.rig.with_process(**dict.fromkeys(own)):
            if name in ("signal", "camera") and name not in weld.recordings:
                continue
            usual, other = first.setdefault(name, (table, one))
            if _plain(table) != _plain(usual):
                raise InputError(
                    f"{one.title} and {other.title} were recorded with different [{name}] "
                    "settings, and a campaign has one rig. Export them apart: `train` takes "
                    "several campaigns."
                )
    return Rig().model_copy(update={name: table for name, (table, _) in first.items()})


def _plain(table: object) -> object:
    return table.model_dump() if isinstance(table, BaseModel) else table


def _export_weld(folder: Path, stored: WeldDetail, weld: Weld) -> dict[str, object]:
    name = f"weld-{stored.id}"
    row: dict[str, object] = {"weld": name}
    for column in recording_columns():
        source = weld.recordings.get(column)
        row[column] = copy = source and name + source.name.removeprefix("weld")
        if source and copy:
            try:
                os.link(source, folder / copy)  # takes no room
            except OSError:
                shutil.copyfile(source, folder / copy)
    truth = stored.labels[-1] if stored.labels and stored.labels[-1].spans else None
    if truth:
        (folder / "labels").mkdir(exist_ok=True)
        header = f"start_{truth.unit}", f"end_{truth.unit}", "state"
        spans = [(span.start, span.end, span.state) for span in truth.spans]
        (folder / f"labels/{name}.csv").write_bytes(table_bytes([header, *spans]))
    for outline in stored.outlines:
        image, time_s = frame_near(weld, outline.frame_s)
        path = folder / f"outlines/{name}-{round(1000 * time_s)}ms.json"
        write_outline(path, image, np.array(outline.points), simulated=weld.simulated)
    return row | {
        "labels": truth and f"labels/{name}.csv",
        "label_tolerance_mm": truth.tolerance_mm if truth and truth.unit == "mm" else None,
        **{f"{name}_offset_s": weld.offsets_s.get(name, 0.0) for name in recording_columns()[1:]},
        "travel_speed_mm_s": weld.rig.process.speed_mm_s,
        "seam_length_mm": weld.rig.process.seam_length_mm,
        "set_job": stored.job,
        SIMULATED_COLUMN: "yes" if weld.simulated else "no",
        "broke_off": weld.broke_off,
        "recorded_as": stored.name,
        "started": stored.started,
        "part": stored.part,
        "seam": stored.seam,
        "labelled_by": truth and truth.name,
    }


class _Pipe(BytesIO):
    def seek(self, *_: int) -> int:
        raise OSError  # so that the zip is written front to back

    def tell(self) -> int:
        raise OSError

    def drain(self) -> bytes:
        data = self.getvalue()
        super().seek(0)
        self.truncate()
        return data


def zipped(folder: Path) -> Iterator[bytes]:
    """A piece at a time: a campaign may be larger than memory."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            entry = zipfile.ZipInfo.from_file(path, path.relative_to(folder.parent))
            with path.open("rb") as source, archive.open(entry, "w") as target:
                while chunk := source.read(_CHUNK_BYTES):
                    target.write(chunk)
                    yield pipe.drain()
    yield pipe.drain()
