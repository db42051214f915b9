"""A folder into which a camera's own software writes frames."""

import os
import queue
import threading
import time
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer

from backbead.core.errors import InputError
from backbead.files.kinds import PICTURE_SUFFIXES
from backbead.files.pictures import read_pages
from backbead.live.intake import Intake
from backbead.sensors.registry import FRAMES

_RETRY_S = 0.02
_TOO_OLD_S = 0.5
_REWATCH_S = 3.0
"""A folder that was deleted and made again falls silent, so a silent one is watched anew."""


class _Changes(FileSystemEventHandler):
    def __init__(self) -> None:
        self.paths: queue.SimpleQueue[tuple[Path, float]] = queue.SimpleQueue()

    def on_any_event(self, event: FileSystemEvent) -> None:
        path = Path(os.fsdecode(event.dest_path or event.src_path))
        is_frame = path.suffix.casefold() in PICTURE_SUFFIXES and not path.name.startswith(".")
        if is_frame and event.event_type in ("created", "modified", "moved"):
            self.paths.put((path, time.monotonic()))


class FolderSource:
    """Frames that were there before are left alone, and nothing is ever deleted."""

    sensor = FRAMES
    rate_hz: float | None = None

    def __init__(self, folder: Path) -> None:
        self.name, self._folder = str(folder), folder

    def read(self, intake: Intake, stop: threading.Event) -> None:
        if not self._folder.is_dir():
            raise InputError("there is no such folder")
        observer, changes = Observer(), _Changes()
        observer.schedule(changes, str(self._folder), recursive=True)
        observer.start()
        try:
            self._follow(changes, intake, stop)
        finally:
            observer.stop()
            observer.join(1)

    def _follow(self, changes: _Changes, intake: Intake, stop: threading.Event) -> None:
        waiting: dict[Path, float] = {}
        delivered: dict[tuple[Path, int, int], None] = {}
        heard_s = time.monotonic()
        while not stop.is_set():
            try:
                path, heard_s = changes.paths.get(timeout=_RETRY_S)
                waiting.setdefault(path, heard_s)
                if not changes.paths.empty():
                    continue
            except queue.Empty:
                if time.monotonic() - heard_s > _REWATCH_S:
                    raise InputError("no new frames come") from None
            for path, seen_s in list(waiting.items()):
                if time.monotonic() - seen_s > _TOO_OLD_S:
                    del waiting[path]
                    continue
                try:
                    version = path, (stat := path.stat()).st_mtime_ns, stat.st_size
                    image = None if version in delivered else [*read_pages(path)][-1]
                    if version != (path, (stat := path.stat()).st_mtime_ns, stat.st_size):
                        continue
                except (InputError, OSError, IndexError):  # half written
                    continue
                # Any before it that are still not whole would now come out of order.
                waiting = {other: own_s for other, own_s in waiting.items() if own_s > seen_s}
                if image is not None:
                    delivered = dict.fromkeys([*list(delivered)[-100:], version])
                    intake.push_camera_frame(image, seen_s)

    def close(self) -> None:
        """Watching ends with `read`."""
