"""A frame's pool outline: taught where the model has been, and else by morphology."""

from backbead.core.arrays import Array
from backbead.engine.network import Network
from backbead.sensors.camera.health import blank
from backbead.sensors.camera.mask import outline_of
from backbead.sensors.camera.morphology import find_outline
from backbead.sensors.camera.reduce import ReducedFrame, network_input


def outline_px(frame: ReducedFrame, segmenter: Network | None) -> Array | None:
    """Points in the full frame's pixels, or None where there is no believable pool."""
    if blank(frame):
        return None
    if segmenter is None:
        points = find_outline(frame)
    else:
        points = outline_of(segmenter.run(network_input(frame.picture))[0])
    return None if points is None else frame.to_frame_px(points)
