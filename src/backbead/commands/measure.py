"""The pool's outline and size in each frame."""

import logging
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from backbead.campaign.inputs import Inputs, find_welds
from backbead.campaign.weld import Weld
from backbead.core.arrays import Array
from backbead.core.errors import InputError, OnError, UsageError, about
from backbead.core.frame import Frame
from backbead.core.progress import Progress, silent, track
from backbead.core.rig import CameraRig
from backbead.core.rig_file import RigLike
from backbead.core.threads import in_threads
from backbead.files.frames import read_frames
from backbead.model.model import Model, load_model
from backbead.report.folder import Names
from backbead.report.overlay import VIDEO_SUFFIXES, overlay_writer
from backbead.sensors.camera.geometry import size_on_plate, size_px
from backbead.sensors.camera.health import blank
from backbead.sensors.camera.outliner import outline_px
from backbead.sensors.camera.reduce import reduce_frame

_TEACH = (
    "Untaught, that takes a pool with a sharp edge all round, which real footage seldom has. Draw "
    "the pool on a frame of each of three welds in LabelMe, and teach that with `train --outlines`."
)

log = logging.getLogger("backbead")


@dataclass(frozen=True)
class Measurement:
    """Sizes are None without a believable outline, and millimetres without a calibration."""

    weld: str
    frame: int
    time_s: float | None
    outline: list[list[float]] | None = None
    width_px: float | None = None
    length_px: float | None = None
    area_px: float | None = None
    width_mm: float | None = None
    length_mm: float | None = None
    area_mm2: float | None = None
    aspect_ratio: float | None = None
    """Length along the seam over width across it, on the plate."""
    simulated: bool = False


def measure(
    inputs: Inputs,
    *,
    model: Model | str | Path | None = None,
    rig: RigLike = None,
    overlay: str | Path | None = None,
    on_error: OnError = None,
) -> list[Measurement]:
    """Find the pool's outline and size in every frame.

    Parameters
    ----------
    inputs : str, Path or a list of them
        Videos, pictures, folders of them, or campaigns.
    model : Model, str or Path, optional
        One that was taught outlines. Without it, morphology finds pools with a sharp edge.
    rig : Rig, str or Path, optional
        By default, the rig.toml beside each input.
    overlay : str or Path, optional
        Draw the outlines into a new .mp4 or .mkv for one weld, or into a folder of pictures.
    on_error : callable, optional
        Gets the `InputError` of each input that cannot be used, and the rest is still done. By
        default, the first one is raised.

    Returns
    -------
    list of Measurement
        One for each frame. Millimetres need a calibration in the rig.
    """
    return list(measurements(inputs, model=model, rig=rig, overlay=overlay, on_error=on_error))


def measurements(
    inputs: Inputs,
    *,
    model: Model | str | Path | None = None,
    rig: RigLike = None,
    overlay: str | Path | None = None,
    on_error: OnError = None,
    progress: Progress = silent,
) -> Iterator[Measurement]:
    """As `measure`, but each as soon as it is there."""
    model = load_model(model) if isinstance(model, str | Path) else model
    if model and not model.card.outlines:
        raise UsageError(
            "this model was taught no outlines. Train with --outlines, or leave it out."
        )
    welds = find_welds(inputs, rig, on_error)
    target = None if overlay is None else Path(overlay)
    if target and len(welds) > 1 and target.suffix.casefold() in VIDEO_SUFFIXES:
        raise UsageError(f"a video shows one weld, and there are {len(welds)}. Name a folder.")
    names = Names()
    for weld in track(welds, "Measuring", progress):
        own = target / names.of(weld.name) if target and len(welds) > 1 else target
        try:
            yield from _measure_weld(weld, model, own)
        except InputError as error:
            if on_error is None:
                raise
            on_error(error)


def _measure_weld(weld: Weld, model: Model | None, overlay: Path | None) -> Iterator[Measurement]:
    if weld.camera is None:
        raise InputError(
            f"{weld.recording}: measuring needs frames, and weld '{weld.name}' has none."
        )
    footage, camera = read_frames(weld.camera, rig=weld.rig), weld.rig.camera
    simulated = weld.simulated or footage.simulated or bool(model and model.simulated)
    found, lit, segmenter = 0, 0, model.segmenter if model else None

    def outlined(frame: Frame) -> tuple[Frame, bool, Array | None]:
        with about(footage.path):
            reduced = reduce_frame(frame.image, camera)
            return frame, not blank(reduced), outline_px(reduced, segmenter)

    with overlay_writer(overlay, simulated=simulated) if overlay else nullcontext() as draw:
        for frame, is_lit, outline in in_threads(outlined, footage):
            lit += is_lit
            one = Measurement(weld.name, frame.number, frame.time_s, simulated=simulated)
            if outline is not None:
                one, found = _sized(one, outline, camera), found + 1
            if draw:
                draw(frame, outline, _caption(one))
            yield one
    if footage.damage:
        raise InputError(f"{weld.camera}: {footage.damage}. The rest was measured.")
    if found < max(lit / 2, 1):
        fix = "Draw some of these frames too, and teach them all again." if model else _TEACH
        log.warning(f"{weld.camera}: {found} of {lit} lit frames have a believable outline. {fix}")


def _sized(one: Measurement, outline: Array, camera: CameraRig) -> Measurement:
    width_px, length_px, area_px = (round(size, 1) for size in size_px(outline, camera))
    plate = size_on_plate(outline, camera)
    width_mm, length_mm, area_mm2 = (round(s, 3) if camera.is_calibrated else None for s in plate)
    return replace(
        one,
        outline=outline.round(1).tolist(),
        width_px=width_px,
        length_px=length_px,
        area_px=area_px,
        width_mm=width_mm,
        length_mm=length_mm,
        area_mm2=area_mm2,
        aspect_ratio=round(plate.length / plate.width, 3),
    )


def _caption(one: Measurement) -> str:
    if one.width_mm is not None:
        return f"{one.width_mm:.1f} mm wide, {one.length_mm:.1f} mm long"
    if one.width_px is not None:
        return f"{one.width_px:.0f} px wide, {one.length_px:.0f} px long"
    return "no outline"
