"""Write a simulated campaign."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from backbead.campaign.log import Campaign, read_campaign
from backbead.core.errors import InputError, UsageError, about
from backbead.core.progress import Progress, silent
from backbead.core.signal import MIN_RATE_HZ
from backbead.simulator.campaigns import write_aluminium, write_steel, write_steerable
from backbead.simulator.pool import HELD_DEPTH
from backbead.simulator.steel_pulse import Trial

# Each preset's writer, number of welds and arc time.
_PRESETS: dict[str, tuple[Callable[..., None], int, float]] = {
    "steel-pulse": (write_steel, 36, 30.0),
    "steel-published": (write_steel, 36, 30.0),
    "steel-steerable": (write_steerable, 45, 20.0),
    "aluminium-cmt": (write_aluminium, 32, 9.0),
}


def simulate(
    folder: str | Path,
    *,
    preset: Literal[
        "steel-pulse", "steel-published", "steel-steerable", "aluminium-cmt"
    ] = "steel-pulse",
    welds: int | None = None,
    duration_s: float | None = None,
    rate_hz: float = 10_000.0,
    weave_hz: float | None = None,
    tacks: bool = False,
    restart: bool = False,
    fps: float = 30.0,
    frame_width_px: int = 400,
    hold: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Campaign:
    """Write a campaign of simulated welds, with their truth.

    Parameters
    ----------
    folder : str or Path
        A new or empty one.
    preset : {'steel-pulse', 'steel-published', 'steel-steerable', 'aluminium-cmt'}
        The process of the arc's paper, or of the camera's. Only the latter is filmed. In
        `steel-published`, as in the paper, ten of the twelve settings give a single state. In
        `steel-steerable`, the cues follow the depth smoothly, which is an assumption.
    welds : int, optional
        By default 36 of steel, 45 of steerable steel, or 32 of aluminium.
    duration_s : float, optional
        Each weld's arc time. By default 30 s, 20 s or 9 s.
    rate_hz : float, default 10000
        The sample rate of current and voltage.
    weave_hz : float, optional
        Weave at this frequency. For steel.
    tacks, restart : bool, default False
        Weld over two tack welds; stop and restart mid-seam. For steel.
    fps : float, default 30
        The camera's rate.
    frame_width_px : int, default 400
        The picture's width.
    hold : str, optional
        Keep this state along every seam.
    seed : int, default 0
        The same seed gives the same welds.
    progress : callable, optional
        Gets a stage's name, the parts done and the parts in all.

    Returns
    -------
    Campaign
    """
    if preset not in _PRESETS:
        raise UsageError(f"the preset is {' or '.join(_PRESETS)}, not '{preset}'.")
    write, usual_welds, usual_s = _PRESETS[preset]
    welds = usual_welds if welds is None else welds
    duration_s = usual_s if duration_s is None else duration_s
    for wrong, message in (
        (hold not in (None, *HELD_DEPTH), f"hold must be one of {', '.join(HELD_DEPTH)}."),
        (welds < 1 or seed < 0, "welds must be at least 1, and the seed at least 0."),
        (not 0.5 <= duration_s <= 3600, "the duration must be from 0.5 s to an hour."),
        (not MIN_RATE_HZ <= rate_hz <= 1e5, "the rate must be from 1,000 to 100,000 Hz."),
        (weave_hz is not None and not 0.2 <= weave_hz <= 20, "weaving is from 0.2 to 20 Hz."),
        (not 5 <= fps <= 500, "fps must be from 5 to 500."),
        (frame_width_px not in range(160, 4001, 10), "the frame width is 160 to 4,000, in tens."),
        (
            write is not write_steel and (weave_hz or tacks or restart),
            "weaving, tacks and restarts are for steel-pulse and steel-published.",
        ),
        (write is write_steerable and hold, "steel-steerable cannot hold a state."),
    ):
        if wrong:
            raise UsageError(message)
    folder = Path(folder)
    trial = Trial(duration_s, rate_hz, weave_hz, tacks, restart, hold, fps, frame_width_px)
    trial = replace(trial, as_published=preset == "steel-published")
    with about(folder):
        if folder.exists() and any(folder.iterdir()):
            raise InputError("it is not empty, and nothing is overwritten. Name a new folder.")
        write(folder, welds, trial, seed=seed, progress=progress)
    return read_campaign(folder)
