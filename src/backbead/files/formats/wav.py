"""Signals in WAV files. Their channels have neither names nor units."""

import io
import re
import struct
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from backbead.core.errors import parsing
from backbead.core.limits import require_samples
from backbead.files.recording import CUT_OFF, ChannelFile, channel_of

_TRAILING_BYTES = 512
"""Padding, or a tag."""


def read(path: Path) -> ChannelFile:
    with parsing("a WAV file"), path.open("rb") as file:
        head = file.read(12)
        while (chunk := struct.unpack("<4sI", file.read(8)))[0] != b"data":
            after = file.tell() + chunk[1] + chunk[1] % 2
            if chunk[0] == b"fmt ":
                channels, frame_bytes = struct.unpack("<2xH8xH", file.read(14))
            file.seek(after)
        start, declared = file.tell(), chunk[1]
        stored = path.stat().st_size - start
        # A recorder that loses power leaves the length at 0, as planned, or as last saved.
        file.seek(start + declared + declared % 2)
        goes_on = stored - declared > _TRAILING_BYTES and not re.fullmatch(
            rb"[\w ]{4}|ID3.", file.read(4)
        )
        is_whole = (0 < declared <= stored and not goes_on) or head.startswith(b"RF64")
        frames = (min(declared, stored) if is_whole else stored) // frame_bytes
        require_samples(frames, frames * channels)
        file.seek(0)
        data = bytearray(file.read() if is_whole else file.read(start + frames * frame_bytes))
        if not is_whole:
            struct.pack_into("<I", data, 4, len(data) - 8)
            struct.pack_into("<I", data, start - 4, len(data) - start)
        rate_hz, samples = wavfile.read(io.BytesIO(data))
    if frame_bytes == 3 * channels:
        samples = samples >> 8  # the library shifts 24 bits to the top of 32
    elif samples.dtype == np.uint8:
        samples = samples.astype(np.int16) - 128  # at this depth alone, the format has no sign
    unit = None if samples.dtype.kind == "f" else "counts"
    rows = np.reshape(samples, (-1, channels)).T
    return ChannelFile(
        [channel_of(f"channel {n}", row, unit, rate_hz or None) for n, row in enumerate(rows, 1)],
        None if is_whole and len(samples) >= frames else CUT_OFF,
    )
