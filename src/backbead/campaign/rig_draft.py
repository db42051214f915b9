"""A first rig.toml: every key as a comment, with what the first recording lacks."""

import re
import textwrap
from pathlib import Path

import tomli_w

from backbead.campaign.draft import Draft
from backbead.campaign.log_rows import measure_units
from backbead.campaign.own_log import OwnLog
from backbead.core.errors import InputError
from backbead.core.rig import SignalRig
from backbead.files import channels as roles
from backbead.files.clocks import timed_channels
from backbead.files.reading import read_recording
from backbead.files.signal import checked, to_signal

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
# travel_speed_cm_min = 30                  # unless the trial log gives it
# seam_length_mm = 150                      # a weld that stops short of it is not ok
# efficiency = 0.8                          # of the heat input: 0.6 for TIG, 1.0 for submerged arc

# For the procedure's [limits], see `backbead inspect --draft-limits`.
"""
_STATES = """
[states]
# Your own words and numbers for incomplete, complete and burn_through.
"""


def draft_rig(welds: list[Draft], own: OwnLog) -> str:
    signal = next((weld.files["signal"] for weld in welds if "signal" in weld.files), None)
    numbers = sorted({weld.state for weld in welds if weld.state.isdecimal()})
    return (
        _TOP
        + (_SIGNAL.format(found=_comment(_findings(signal))) if signal else "")
        + (_CAMERA if any("camera" in weld.files for weld in welds) else "")
        + _REST
        + draft_log_tables(own)
        + ("" if own.states else _STATES)
        + "".join(f'# {word} = "..."\n' for word in numbers if not own.states)
        + ("" if numbers or own.states else '# "i.O." = "complete"\n')
    )


def draft_log_tables(own: OwnLog) -> str:
    """The tables that make an engineer's own log and marks readable."""
    tables = {"log": own.log, "columns": own.columns, "marks": own.marks}
    tables["marks.columns"] = own.marks_columns if own.marks else {}
    text = ""
    for name, table in tables.items():
        text += f"\n[{name}]\n" if table else ""
        for key, value in table.items():
            hint = "  # add its unit to the key, as in travel_speed_cm_min"
            text += _line(key, value) + hint * (key in measure_units()) + "\n"
    if own.states:
        text += _STATES
    for word, state in own.states.items():
        hint = "  # else it is taken as a further kind of defect"
        text += f"{_line(word, state)}\n" if state else f"# {_line(word, '...')}{hint}\n"
    return text


def _line(key: str, value: object) -> str:
    return tomli_w.dumps({key: value}).rstrip("\n")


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
