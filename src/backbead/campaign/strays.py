"""Recordings that lie in an input folder, and would not be judged."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from backbead.campaign.draft import column_of, holds_frames
from backbead.campaign.inputs import Inputs, as_list, find_welds, is_still
from backbead.campaign.log import LOG_NAMES, find_logs, unrecorded_note
from backbead.campaign.weld import Weld
from backbead.core.errors import InputError, OnError
from backbead.core.rig import Rig
from backbead.core.rig_file import RigLike
from backbead.files import kinds
from backbead.files.reading import channel_files

_NO_RECORDING = re.compile(
    r"\.(toml|json|xml|ya?ml|ini|cfg|md|rst|pdf|html?|svg|docx?|odt|pptx?|py|ipynb|m|vi|sh|bat"
    r"|backbead|safetensors|sqlite|lock)"
)
_SMALLEST_BYTES = 2000
"""Of a file of an unknown kind that could hold a weld."""
_MOST_NAMED = 20

log = logging.getLogger("backbead")


class ToJudge(NamedTuple):
    welds: list[Weld]
    strays: list[str]
    """A sentence for each recording or row that is left out. Those are logged too."""
    unrecorded: list[Weld]


def welds_to_judge(inputs: Inputs, rig: RigLike, on_error: OnError) -> ToJudge:
    paths, failed = as_list(inputs), list[InputError]()

    def fail(error: InputError) -> None:
        assert on_error
        failed.append(error)
        on_error(error)

    unrecorded: list[Weld] = []
    welds = find_welds(paths, rig, on_error and fail, unrecorded)
    named = [one for one in paths if isinstance(one, Path)]
    # All recordings of an input that has failed would be strays.
    strays = _strays([p for p in named if not any(str(p) in str(e) for e in failed)], welds)
    strays += map(unrecorded_note, unrecorded)
    for stray in strays[:_MOST_NAMED]:
        log.warning(stray)
    if len(strays) > _MOST_NAMED:
        log.warning(f"Nor were {len(strays) - _MOST_NAMED:,} more recordings.")
    return ToJudge(welds, strays, unrecorded)


def _strays(inputs: Sequence[Path], welds: Sequence[Weld]) -> list[str]:
    folders = [path for path in inputs if path.is_dir()]
    if not folders:
        return []
    files = (path for weld in welds for path in (*weld.recordings.values(), weld.labels, weld.scan))
    known, rig = {path.resolve() for path in files if path}, welds[0].rig if welds else Rig()
    signals = ((weld.signal, weld.rig.signal.encoding) for weld in welds if weld.signal)
    known |= {path.resolve() for own in signals for path in channel_files(*own)}
    found: dict[Path, str] = {}
    visited: set[Path] = set()
    for folder in folders:
        logs = find_logs(folder, rig)
        known |= {path.resolve() for path in logs}
        for path in _unknown(folder, known, rig, visited):
            is_ours = logs and find_logs(path.parent, rig) in ([], logs)
            fix = "Add it to the trial log" if is_ours else "Name its folder as an input too"
            is_read = path.is_dir() or kinds.suffix_of(path) in kinds.RECORDING_SUFFIXES
            own = fix if is_read else "Unpack it or export it as a file of a known kind"
            found[path] = f"{path}: it was not judged. {own}, or move it out of {folder}."
    return list(found.values())


def _unknown(folder: Path, known: set[Path], rig: Rig, visited: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    try:
        if real not in known and holds_frames(folder):
            yield folder
        files, folders = kinds.files_in(folder, None), kinds.folders_in(folder)
    except OSError:
        yield folder
        return
    for path in files:
        if not (real in known and is_still(path)) and path.resolve() not in known:
            yield from [path] if _is_recording(path, rig) else []
    for inner in folders:
        yield from _unknown(inner, known, rig, visited)


def _is_recording(path: Path, rig: Rig) -> bool:
    suffix = kinds.suffix_of(path)
    if suffix in kinds.SIGNAL_SUFFIXES:
        return path.name.casefold() not in LOG_NAMES and column_of(path, rig) == "signal"
    if suffix in kinds.RECORDING_SUFFIXES:
        return not is_still(path)
    return not _NO_RECORDING.fullmatch(suffix) and path.stat().st_size >= _SMALLEST_BYTES
