"""What the paths on a command line stand for: recordings, batches of them and campaigns."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from backbead.campaign.log import Weld, find_logs, read_campaign
from backbead.core.errors import InputError, OnError, about, each
from backbead.core.rig import Rig, RigLike, find_rig, rig_folder
from backbead.files.kinds import (
    PICTURE_SUFFIXES,
    SIGNAL_SUFFIXES,
    VIDEO_SUFFIXES,
    files_in,
    folders_in,
    is_litter,
)
from backbead.files.pictures import has_several_pages

Inputs = str | Path | Iterable[str | Path]


def as_paths(inputs: Inputs) -> list[Path]:
    return [Path(inputs)] if isinstance(inputs, str | Path) else [Path(path) for path in inputs]


def find_welds(inputs: Inputs, rig: RigLike, on_error: OnError) -> list[Weld]:
    """The welds of all inputs, in order. Without `rig`, each uses the rig.toml beside it."""
    named_rig = None if rig is None else find_rig(rig)
    welds: list[Weld] = []
    single: dict[Path, int] = {}
    paths = as_paths(inputs)
    # A shell's * takes in litter too.
    paths = [path for path in paths if path.is_dir() or not is_litter(path)] or paths
    for found, is_campaign in each(lambda p: _welds_at(p, named_rig), paths, on_error):
        for weld in found:
            path = weld.signal or weld.camera
            # A signal and a video with one stem are one weld. A picture beside it is only a plot.
            if path and not is_campaign and not is_still(path):
                place = single.setdefault(path.parent / weld.name, len(welds))
                if place < len(welds) and _completes(weld, other := welds[place]):
                    signal, camera = other.signal or weld.signal, other.camera or weld.camera
                    welds[place] = replace(other, signal=signal, camera=camera)
                    continue
            welds.append(weld)
    return welds


def _completes(weld: Weld, other: Weld) -> bool:
    return not (weld.signal and other.signal) and not (weld.camera and other.camera)


def is_still(path: Path) -> bool:
    return path.suffix.casefold() in PICTURE_SUFFIXES and not has_several_pages(path)


def _welds_at(path: Path, rig: RigLike) -> tuple[list[Weld], bool]:
    with about(path):
        is_campaign = bool(find_logs(path))
        recordings = _recordings_in(path) if path.is_dir() and not is_campaign else [path]
    if is_campaign:
        return read_campaign(path, rig=rig).welds, True
    rig_in = cache(lambda folder: find_rig(rig, folder))
    return [_weld(one, rig_in(rig_folder(one))) for one in recordings], False


def _recordings_in(folder: Path) -> list[Path]:
    if _is_frames(folder):
        return [folder]
    found = files_in(folder, SIGNAL_SUFFIXES + VIDEO_SUFFIXES + PICTURE_SUFFIXES)
    found += [inner for inner in folders_in(folder) if _is_frames(inner)]
    if not found:
        raise InputError("it has no welds.csv, and no signal files, videos or pictures.")
    return sorted(found)


def _is_frames(folder: Path) -> bool:
    pictures = files_in(folder, PICTURE_SUFFIXES)
    others = files_in(folder, SIGNAL_SUFFIXES + VIDEO_SUFFIXES)
    return bool(pictures) and not others and is_still(pictures[0])


def _weld(path: Path, rig: Rig) -> Weld:
    if path.is_dir():
        return Weld(path.resolve().name, rig, camera=path)
    if path.suffix.casefold() in VIDEO_SUFFIXES + PICTURE_SUFFIXES:
        return Weld(path.stem, rig, camera=path)
    return Weld(path.stem, rig, signal=path)
