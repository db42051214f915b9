"""A frame's pool outline: taught where the model has been, and else by morphology."""

from backbead.core.arrays import Array
from backbead.judge.network import Network
from backbead.pool.health import blank
from backbead.pool.mask import outline_of
from backbead.pool.morphology import find_outline
from backbead.pool.reduce import Reduced, network_input


def outline_px(frame: Reduced, segmenter: Network | None) -> Array | None:
    """Points in the full frame's pixels, or None where there is no believable pool."""
    if blank(frame):
        return None
    if segmenter is None:
        points = find_outline(frame)
    else:
        points = outline_of(segmenter.run(network_input(frame.picture))[0])
    return None if points is None else frame.to_frame_px(points)
