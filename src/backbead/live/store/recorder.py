"""The thread that records. A full disk stops it, and nothing else."""

import shutil
import time
from contextlib import suppress

from backbead.core.errors import InputError
from backbead.core.words import counted
from backbead.live.events import Closed, Event, LiveWeld, Opened, Picture, Samples
from backbead.live.store.database import Store
from backbead.live.store.result_writer import ResultWriter
from backbead.live.store.weld_files import WeldFiles
from backbead.live.worker import Inbox, start_thread, warn

RESERVE_BYTES = 200e6
"""Left free for the results."""
_SAVE_EVERY_S = 0.3
_MOST_FRAMES = 20


class Recorder:
    def __init__(self, store: Store, writer: ResultWriter, *, raw_frames: bool) -> None:
        self._store, self._writer, self._raw_frames = store, writer, raw_frames
        self.inbox = Inbox(_MOST_FRAMES, self._count_dropped)
        self.problem: str | None = None
        self.frames_dropped = 0
        self.free_bytes = shutil.disk_usage(store.folder).free
        self._weld: LiveWeld | None = None
        self._files: WeldFiles | None = None
        self._dropped_before, self._saved_s = 0, 0.0
        self._lost_samples = self._is_busy = False
        self.thread = start_thread("recorder", self._run, yields=True)

    @property
    def is_idle(self) -> bool:
        return self.inbox.is_empty and not self._is_busy

    def _count_dropped(self, event: Picture | Samples) -> None:
        self.frames_dropped += isinstance(event, Picture)
        self._lost_samples |= isinstance(event, Samples)

    def _run(self) -> None:
        while (events := self.inbox.take(_SAVE_EVERY_S / 3)) is not None:
            self._is_busy = bool(events)
            for event in [*events, None]:
                try:
                    self._take(event)
                    if time.monotonic() - self._saved_s >= _SAVE_EVERY_S:
                        self._save()
                except Exception as error:  # whatever it was, the next weld gets a fresh start
                    self._stop(getattr(error, "strerror", None) or str(error).rstrip("."))
            self._is_busy = False

    def _take(self, event: Event | None) -> None:
        files = self._files
        if isinstance(event, Opened):
            self._open(event.weld)
        elif files and isinstance(event, Samples):
            for number, piece in enumerate(event.pieces()):
                files.add_samples(event.sensor, piece)
                if number:
                    files.save()
        elif files and isinstance(event, Picture) and event.image is not None:
            files.add_frame(event.sensor, event.image, event.time_s)
        elif files and isinstance(event, Closed):
            files.close(event.damage or event.weld.partial)
            dropped = self.frames_dropped - self._dropped_before
            lacks = [counted(dropped, "frame")] * bool(dropped) + [
                "some samples"
            ] * self._lost_samples
            self._finish(f"the disk was too slow for {' and '.join(lacks)}" if lacks else None)

    def _open(self, weld: LiveWeld) -> None:
        self._weld, self._dropped_before, self._lost_samples = weld, self.frames_dropped, False
        self._require_room()
        self._files = WeldFiles(
            self._store.folder / _folder(weld), weld, raw_frames=self._raw_frames
        )
        self._writer.note(weld, folder=_folder(weld))
        self.problem = None

    def _save(self) -> None:
        self._saved_s = time.monotonic()
        if self._files:
            self._files.save()
        self._require_room()
        if self.problem == _stopped("the disk is full"):
            self.problem = None

    def _require_room(self) -> None:
        self.free_bytes = shutil.disk_usage(self._store.folder).free
        if self.free_bytes < RESERVE_BYTES:
            raise InputError("the disk is full")

    def _stop(self, cause: str) -> None:
        if self.problem != _stopped(cause):
            warn(f"Judging goes on, but {_stopped(cause)}.")
        self.problem = _stopped(cause)
        if self._files:
            with suppress(Exception):  # its writers may be half closed
                self._files.close(self.problem)
        self._finish(self.problem)

    def _finish(self, note: str | None) -> None:
        weld, self._weld, self._files = self._weld, None, None
        if weld:
            folder, size = self._store.folder / _folder(weld), 0
            with suppress(OSError):
                if (folder / "welds.csv").exists():
                    size = sum(path.stat().st_size for path in folder.iterdir())
                else:
                    folder.rmdir()
            self._writer.note(
                weld, folder=_folder(weld) if size else None, bytes=size, recording_note=note
            )


def _stopped(cause: str) -> str:
    return f"recording has stopped: {cause}"


def _folder(weld: LiveWeld) -> str:
    day, clock = weld.started[:10], weld.started[11:19].replace(":", "")
    return f"welds/{day}/{clock}-{weld.id}"
