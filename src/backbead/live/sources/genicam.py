"""A GigE Vision or USB3 Vision camera, through its maker's GenTL producer."""

import logging
import re
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import BackbeadError, InputError, missing_extra
from backbead.core.rig import Rig
from backbead.live.intake import Intake
from backbead.sensors.registry import FRAMES

_POLL_S, _FIRST_WITHIN_S, _NEXT_WITHIN_S = 0.2, 3.0, 1.0
_BUFFERS = 4
"""Frames are timed by their arrival, so few may wait."""
_MOST_MISSED = 1000
"""A larger step of the frames' ids is a wrap."""
_FORMAT = re.compile(r"(Mono|Bayer[RGB]{2}|RGBa?|BGRa?)(8|10|12|14|16)(p|Packed)?")
_TO_GREY = {
    "RGB": cv2.COLOR_RGB2GRAY,
    "RGBa": cv2.COLOR_RGBA2GRAY,
    "BGR": cv2.COLOR_BGR2GRAY,
    "BGRa": cv2.COLOR_BGRA2GRAY,
    "BayerRG": cv2.COLOR_BayerRGGB2GRAY,
    "BayerGR": cv2.COLOR_BayerGRBG2GRAY,
    "BayerGB": cv2.COLOR_BayerGBRG2GRAY,
    "BayerBG": cv2.COLOR_BayerBGGR2GRAY,
}

logging.getLogger("harvesters.core").disabled = True  # it would print by itself


def grey_picture(part: Any, bits: int | None) -> Array:
    """A copy of a buffer's picture. A deep one gets `bits`, as in the files of the trials."""
    if not (match := _FORMAT.fullmatch(part.data_format)):
        raise InputError(
            f"{part.data_format} cannot be judged. Give a `pixel_format` such as Mono8"
        )
    layout, depth = match[1], int(match[2])
    colours = len(layout) if layout.startswith(("RGB", "BGR")) else 1
    rows = part.data.reshape(part.height, -1)[:, : part.width * colours]  # a row may be padded
    image: Any = np.array(rows).reshape(part.height, part.width, colours)
    image = cv2.cvtColor(image, _TO_GREY[layout]) if layout in _TO_GREY else image[..., 0]
    spare = depth - (bits or 12) if depth > 8 else 0
    return np.asarray(image >> spare if spare >= 0 else image << -spare)


class GenicamSource:
    sensor = FRAMES
    rate_hz: float | None = None

    def __init__(self, address: str, rig: Rig) -> None:
        if not find_spec("harvesters"):
            raise BackbeadError(missing_extra("A GenICam camera", "genicam"))
        self.name, self._serial, self._rig = (
            address,
            address.removeprefix("genicam://").strip("/"),
            rig.camera,
        )
        self._producer = rig.folder / (rig.camera.producer or "")
        if not self._producer.is_file():
            raise InputError(
                f"there is no GenTL producer '{rig.camera.producer or ''}'. Under [camera], give "
                "as `producer` the .cti file that comes with the camera's driver."
            )

    def read(self, intake: Intake, stop: threading.Event) -> None:
        from genicam import genapi, gentl
        from harvesters.core import Harvester

        try:
            # All anew each time: a camera that was unplugged comes back as another device.
            with Harvester() as system:
                system.add_file(str(self._producer), check_existence=True, check_validity=True)
                system.update()
                with system.create(self._chosen(system.device_info_list)) as camera:
                    self._set_up(camera.remote_device.node_map)
                    camera.num_buffers = max(_BUFFERS, camera.min_num_buffers)
                    camera.start()
                    self._deliver(camera, intake, stop)
        except (genapi.GenericException, gentl.GenericException, OSError) as error:
            raise InputError(str(error).splitlines()[0]) from None

    def _chosen(self, devices: list[Any]) -> int:
        serials = [one.property_dict.get("serial_number") for one in devices]
        places = [n for n, serial in enumerate(serials) if self._serial in ("", serial)]
        # One camera shows once for each network card that reaches it.
        if len({serials[n] for n in places}) == 1:
            return places[0]
        found = f"It finds {', '.join(map(str, serials))}" if serials else "It finds none"
        if places:
            raise InputError(f"name one camera, as genicam://SERIAL. {found}")
        raise InputError(f"the producer does not find this camera. {found}")

    def _set_up(self, nodes: Any) -> None:
        own = self._rig
        _write(nodes, ["AcquisitionMode"], "Continuous", None)
        _write(nodes, ["PixelFormat"], own.pixel_format, "pixel_format")
        for name, extent_px in zip(("Width", "Height"), own.size_px or (), strict=False):
            _write(nodes, [name], extent_px, "size_px")
        # Older GigE cameras have the second names.
        _write(nodes, ["ExposureAuto"], own.exposure_us and "Off", None)
        _write(nodes, ["ExposureTime", "ExposureTimeAbs"], own.exposure_us, "exposure_us")
        _write(nodes, ["AcquisitionFrameRateEnable"], own.fps and True, None)
        _write(nodes, ["AcquisitionFrameRate", "AcquisitionFrameRateAbs"], own.fps, None)

    def _deliver(self, camera: Any, intake: Intake, stop: threading.Event) -> None:
        due_s, last_id, incomplete = time.monotonic() + _FIRST_WITHIN_S, None, 0
        while not stop.is_set():
            asked_s = time.monotonic()
            # This queues an incomplete buffer again, and then gives None at once.
            buffer, arrived_s = camera.try_fetch(timeout=_POLL_S), time.monotonic()
            if buffer is None:
                incomplete += arrived_s - asked_s < _POLL_S
                if arrived_s > due_s:
                    raise InputError(
                        "its frames are incomplete. Check the cable and the packet size"
                        if incomplete
                        else "it sends nothing. Is it waiting for a trigger?"
                    )
                continue
            with buffer:
                if not (parts := buffer.payload.components):
                    raise InputError("it sends no plain pictures. Turn its compression off")
                image, frame_id = grey_picture(parts[0], self._rig.bits), buffer.module.frame_id
            missed = 0 if last_id is None else frame_id - last_id - 1
            intake.flows[FRAMES].lost += missed if 0 < missed < _MOST_MISSED else incomplete
            due_s, last_id, incomplete = (
                arrived_s + max(_NEXT_WITHIN_S, 3 / (self._rig.fps or 3)),
                frame_id,
                0,
            )
            intake.push_camera_frame(image, arrived_s)

    def close(self) -> None:
        """The camera is let go when `read` ends."""


def _write(nodes: Any, names: list[str], value: object, key: str | None) -> None:
    """Set a feature, unless the value is None. Without the rig's `key`, the camera may refuse."""
    from genicam import genapi

    if value is None:
        return
    node = next((getattr(nodes, name) for name in names if nodes.has_node(name)), None)
    if node is None:
        if key:
            raise InputError(f"it has no feature {names[0]}. Leave `{key}` out")
        return
    with suppress(genapi.GenericException):
        if node.value != value:
            node.value = value
        return
    if key:
        choices = (
            ", ".join(node.symbolics)
            if hasattr(node, "symbolics")
            else f"{node.min:g} to {node.max:g}"
        )
        raise InputError(f"it refuses {value} as `{key}`. It takes {choices}")
