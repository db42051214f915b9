"""Opening the sources that the rig names."""

from contextlib import ExitStack

from backbead.core.errors import InputError, about
from backbead.core.rig import Rig
from backbead.core.secrets import redacted
from backbead.live.sources.source import Source


def open_sources(rig: Rig, model_rate_hz: float | None, closing: ExitStack) -> list[Source]:
    sources = []
    with about(rig.source or "the rig"):
        camera = _camera(rig)  # first: it holds nothing that a later fault would leave open
        for source in (_signal(rig, model_rate_hz), camera):
            if source:
                sources.append(source)
                closing.callback(source.close)
    return sources


def _signal(rig: Rig, model_rate_hz: float | None) -> Source | None:
    address = rig.signal.source
    if address is None:
        return None
    if address.startswith("tcp://"):
        from backbead.live.sources.tcp import TcpSource

        return TcpSource(address, rig.signal)
    if address.startswith("ni://"):
        from backbead.live.sources.ni import NiSource

        return NiSource(address, rig.signal, rig.signal.rate_hz or model_rate_hz or 10_000.0)
    raise InputError(
        f"the signal's source is tcp://:PORT or ni://MODULE, not '{redacted(address)}'."
    )


def _camera(rig: Rig) -> Source | None:
    from backbead.live.sources.camera import SCHEMES, CameraSource
    from backbead.live.sources.folder import FolderSource

    address = rig.camera.source
    if address is None:
        return None
    if "://" not in address:
        return FolderSource(rig.folder / address)
    if address.partition("://")[0] not in SCHEMES:
        raise InputError(
            f"the camera's source is a folder, or starts with {'://, '.join(SCHEMES)}://; not "
            f"'{redacted(address)}'."
        )
    if address.startswith("genicam://"):
        from backbead.live.sources.genicam import GenicamSource

        return GenicamSource(address, rig)
    return CameraSource(address, rig)
