"""One weld's recordings, written so that they open even if they are cut off.

The folder is a campaign of that one weld, so every command reads it.
"""

import os
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from nptdms import ChannelObject, TdmsWriter

from backbead.core.arrays import Array
from backbead.core.rig import CameraRig, PositionRig, Rig, SignalRig
from backbead.core.rig_file import RIG_NAME
from backbead.files.atomic import write_atomically
from backbead.files.recording import SIMULATED_COLUMN
from backbead.files.sheets import table_bytes
from backbead.live.events import LiveWeld
from backbead.live.store.video import VideoFile
from backbead.sensors.registry import FRAMES, SIGNAL, sensor_kinds

_CHANNELS = (("current", "A"), ("voltage", "V"), ("position", "mm"))
_MOST_BYTES_PER_S = 4.6e6


class WeldFiles:
    """Samples go into TDMS, and frames into video."""

    def __init__(self, folder: Path, weld: LiveWeld, *, raw_frames: bool) -> None:
        self._folder, self._weld, self._is_raw = folder, weld, raw_frames
        self._stack = ExitStack()
        self._files: dict[str, BinaryIO] = {}
        self._waiting: dict[str, list[Array]] = defaultdict(list)
        self._writers: dict[str, TdmsWriter] = {}
        self._videos: dict[str, VideoFile] = {}
        self._samples = Counter[str]()
        self._has_position = False
        self._broke_off: str | None = "it was not recorded to its end"
        folder.mkdir(parents=True)

    def add_samples(self, sensor: str, values: Array) -> None:
        self._waiting[sensor].append(values)

    def add_frame(self, sensor: str, image: Array, time_s: float) -> None:
        if sensor not in self._videos:
            setup, signal_bytes = self._weld.setup, 8 * 3 * (self._weld.rates_hz.get(SIGNAL) or 0)
            self._videos[sensor] = video = VideoFile(
                # Matroska cannot hold uncompressed frames of 16 bits.
                self._opened(sensor, ".nut" if self._is_raw else ".mkv"),
                image,
                time_s,
                setup.rig.camera if sensor == FRAMES else CameraRig(),
                None if self._is_raw else max(_MOST_BYTES_PER_S - signal_bytes, 1e6),
                simulated=setup.simulated,
            )
            self._stack.callback(video.close)
            self._describe()
        self._videos[sensor].write(image, time_s)

    def save(self) -> None:
        """Put all so far on the disk itself."""
        while self._waiting:
            sensor, pieces = self._waiting.popitem()
            self._write_segment(sensor, np.hstack(pieces))
        for file in self._files.values():
            _to_disk(file)

    def close(self, broke_off: str | None = None) -> None:
        with self._stack:
            self.save()
        self._broke_off = broke_off
        if self._files:
            self._describe()

    def _opened(self, sensor: str, suffix: str) -> BinaryIO:
        stem = "weld" if sensor in (SIGNAL, FRAMES) else f"weld-{sensor}"
        file = self._stack.enter_context((self._folder / f"{stem}{suffix}").open("wb"))
        self._stack.callback(_to_disk, file)
        self._files[sensor] = file
        return file

    def _write_segment(self, sensor: str, values: Array) -> None:
        if sensor not in self._writers:
            writer = TdmsWriter(self._opened(sensor, ".tdms"))
            self._writers[sensor] = self._stack.enter_context(writer)
            self._has_position |= sensor == SIGNAL and len(values) > 2
            self._describe()
        self._samples[sensor] += values.shape[1]
        timing = {
            "wf_increment": 1 / (self._weld.rates_hz[sensor] or 1.0),
            "wf_start_offset": 0.0,
            "wf_samples": self._samples[sensor],  # without these three, NI's tools see no waveform
            "wf_xname": "Time",
            "wf_xunit_string": "s",
        }
        names = (
            _CHANNELS if sensor == SIGNAL else [(f"{sensor} {n}", "") for n in range(len(values))]
        )
        channels = [
            ChannelObject("weld", name, row, timing | {"unit_string": unit})
            for (name, unit), row in zip(names, values, strict=False)
        ]
        if self._weld.setup.simulated:
            channels.append(ChannelObject("weld", SIMULATED_COLUMN, np.ones(1, np.uint8)))
        self._writers[sensor].write_segment(channels)

    def _describe(self) -> None:
        weld, rig, kinds = self._weld, self._weld.setup.rig, sensor_kinds()
        wiring = SignalRig(arc_on_a=rig.signal.arc_on_a, short_v=rig.signal.short_v)
        if self._has_position:
            wiring = wiring.model_copy(update={"position": PositionRig(channel="position")})
        camera = self._videos[FRAMES].camera if FRAMES in self._videos else CameraRig()
        # What picks a channel from another file does not hold for these.
        others: dict[str, Any] = {
            n: {k: v for k, v in t.items() if k != "channel"}
            for n, t in (rig.model_extra or {}).items()
        }
        own = Rig(
            signal=wiring,
            camera=camera,
            process=rig.process,
            judging=rig.judging,
            limits=rig.limits,
            control=rig.control,
            states=rig.states,
            **others,
        )
        row: dict[str, object] = {
            "weld": weld.name,
            **{kinds[sensor].column: Path(file.name).name for sensor, file in self._files.items()},
            **{f"{kinds[s].column}_offset_s": round(v.first_s, 4) for s, v in self._videos.items()},
            SIMULATED_COLUMN: "yes" if weld.setup.simulated else "no",
            "broke_off": self._broke_off,
        }
        write_atomically(self._folder / RIG_NAME, own.to_toml().encode())
        write_atomically(self._folder / "welds.csv", table_bytes([list(row), list(row.values())]))


def _to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
