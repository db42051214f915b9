"""A first rig.toml: every key as a comment, with what the first recording lacks."""

import re
import textwrap
from pathlib import Path

from backbead.campaign.draft import Draft
from backbead.core.errors import InputError
from backbead.core.rig import SignalRig
from backbead.files import channels as roles
from backbead.files.clocks import timed_channels
from backbead.files.signal import checked, read_recording, to_signal

_TOP = """\
# The hardware and the process. Every key is optional: take the # off those that you need.
"""
_SIGNAL = """
[signal]
{found}
# rate_hz = 10000                           # only where a file has no time base
# current = {{ channel = 1, scale = 100 }}    # a name, or a number; stored x scale = amperes
# voltage = {{ channel = 2, scale = 10 }}     # stored x scale = volts
# encoding = "cp949"                        # where names look garbled
"""
_CAMERA = """
[camera]
# fps = 55                                  # without it, a folder of frames is independent stills
# roi = [200, 0, 900, 700]                  # x, y, width, height of the part to look at
# travel = "right"                          # where the torch is heading in the picture
# mm_per_px = 0.03                          # to measure the pool in millimetres
"""
_REST = """
[process]
# travel_speed_cm_min = 30                  # unless welds.csv gives it
# seam_length_mm = 150                      # a weld that stops short of it is not ok

[states]
# Your own words and numbers for incomplete, complete and burn_through.
"""


def draft_rig(welds: list[Draft]) -> str:
    signal = next((weld.files["signal"] for weld in welds if "signal" in weld.files), None)
    numbers = sorted({weld.state for weld in welds if weld.state.isdecimal()})
    return (
        _TOP
        + (_SIGNAL.format(found=_comment(_findings(signal))) if signal else "")
        + (_CAMERA if any("camera" in weld.files for weld in welds) else "")
        + _REST
        + "".join(f'# {word} = "..."\n' for word in numbers)
        + ("" if numbers else '# "i.O." = "complete"\n')
    )


def _findings(path: Path) -> str:
    wiring, listing = SignalRig(), ""
    try:
        recording = read_recording(path, wiring)
        listing = roles.listing(timed_channels(recording, wiring))
        rate_hz = checked(to_signal(recording, wiring), wiring).rate_hz
    except InputError as error:
        cause = str(error).partition("\n")[0]
        return f"{path.name} cannot be read yet: {cause} {'' if listing in cause else listing}"
    return f"{path.name} is read as it is, at {rate_hz:,.9g} Hz. {listing}"


def _comment(text: str) -> str:
    """Names come from users' files, and must stay within the comment."""
    plain = re.sub(r"[\x00-\x1f\x7f]", " ", text)
    return textwrap.fill(plain, 100, initial_indent="# ", subsequent_indent="# ")
