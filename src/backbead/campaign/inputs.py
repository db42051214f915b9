"""What the paths on a command line stand for: recordings, batches of them and campaigns."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import chain
from os import PathLike
from pathlib import Path

from backbead.campaign.log import Campaign, find_logs, read_campaign, unrecorded_note
from backbead.campaign.weld import Weld
from backbead.core.errors import InputError, OnError, UsageError, about, each
from backbead.core.plugins import plugin_columns
from backbead.core.rig import Rig
from backbead.core.rig_file import RigLike, find_rig, rig_folder
from backbead.files.kinds import (
    PICTURE_SUFFIXES,
    RECORDING_SUFFIXES,
    SIGNAL_SUFFIXES,
    UNREAD,
    VIDEO_SUFFIXES,
    files_in,
    folders_in,
    is_litter,
    suffix_of,
    unpacked,
)
from backbead.files.pictures import has_several_pages
from backbead.files.reading import channel_files

Input = str | Path | Campaign | Weld
Inputs = Input | Iterable[Input]
_LOG_LEVELS = 3
"""A recording's trial log lies in its own folder, or in one of the next two above."""

log = logging.getLogger("backbead")


def as_list(inputs: Inputs) -> list[Path | Campaign | Weld]:
    given = [inputs] if isinstance(inputs, str | PathLike | Campaign | Weld) else inputs
    if not isinstance(given, Iterable) or hasattr(given, "columns"):
        raise UsageError(f"this takes files and campaigns, and no {type(inputs).__name__}.")
    return [one if isinstance(one, Campaign | Weld) else Path(one) for one in given]


def path_of(one: Path | Campaign | Weld) -> Path:
    return (
        one if isinstance(one, Path) else one.folder if isinstance(one, Campaign) else one.recording
    )


def listed_welds(one: Campaign | Weld, rig: RigLike) -> list[Weld]:
    """Those of a campaign that has been read. A rig that is named replaces theirs."""
    welds = one.welds if isinstance(one, Campaign) else [one]
    if rig is None:
        return welds
    if isinstance(one, Campaign):
        names = {weld.name for weld in welds}
        return [weld for weld in read_campaign(one.folder, rig=rig).welds if weld.name in names]
    return [_moved(one, find_rig(rig))]


def _moved(weld: Weld, rig: Rig) -> Weld:
    """On another rig, with the speed and the length that it had."""
    moved, own = weld.on_rig(rig), weld.rig.process
    if moved.job in rig.jobs:
        return moved
    return replace(moved, rig=moved.rig.for_seam(own.speed_mm_s, own.seam_length_mm))


def find_welds(
    inputs: Inputs, rig: RigLike, on_error: OnError, unrecorded: list[Weld] | None = None
) -> list[Weld]:
    """The welds of all inputs, in order. Without `rig`, each uses the rig.toml beside it.

    A recording that is named alone still gets what a trial log says about it. Rows without a
    recording are added to `unrecorded`.
    """
    finder = _Finder(None if rig is None else find_rig(rig))
    welds: list[Weld] = []
    single: dict[Path, int] = {}
    split: set[tuple[Path, ...]] = set()
    paths = as_list(inputs)
    # A shell's * takes in litter too.
    paths = [p for p in paths if not isinstance(p, Path) or p.is_dir() or not is_litter(p)] or paths
    for weld in chain.from_iterable(each(finder.welds_at, paths, on_error)):
        if not weld.campaign and weld.signal and not weld.camera:
            # The files of one recording's channels are one weld, under the first one's name.
            files = tuple(
                one.resolve() for one in channel_files(weld.signal, weld.rig.signal.encoding)
            )
            if len(files) > 1 and files in split:
                continue
            split.add(files)
        # A signal and a video with one stem are one weld. A picture beside it is only a plot.
        if not weld.campaign and not is_still(weld.recording):
            row = finder.row_of(weld.recording)
            # So are two files in one row of a trial log.
            path = row.recording if isinstance(row, Weld) else weld.recording
            place = single.setdefault(_without_suffix(path), len(welds))
            if place < len(welds) and _completes(weld, other := welds[place]):
                # Of the two, a trial log may list only one.
                listed = (
                    weld if row and not (finder.row_of(other.recording) and other.signal) else other
                )
                welds[place] = replace(listed, recordings=other.recordings | weld.recordings)
                continue
        welds.append(weld)
    if unrecorded is None:
        for weld in finder.unrecorded:
            log.warning(unrecorded_note(weld))
    else:
        unrecorded += finder.unrecorded
    return welds


def _without_suffix(path: Path) -> Path:
    return path.parent.resolve() / (path.name if path.is_dir() else unpacked(path).stem).casefold()


def _completes(weld: Weld, other: Weld) -> bool:
    return weld.recordings.keys().isdisjoint(other.recordings)


def column_by_name(path: Path) -> str:
    """An installed sensor takes a signal format only where the weld has another signal file."""
    if (suffix := suffix_of(path)) in UNREAD and not any(
        suffix in own for own in plugin_columns().values()
    ):
        return UNREAD[suffix][0]
    for column, suffixes in plugin_columns().items():
        others = (path.with_suffix(other) for other in SIGNAL_SUFFIXES if other not in suffixes)
        if suffix in suffixes and (
            suffix not in RECORDING_SUFFIXES or any(map(Path.exists, others))
        ):
            return column
    return "camera" if path.is_dir() or suffix in VIDEO_SUFFIXES + PICTURE_SUFFIXES else "signal"


def is_still(path: Path) -> bool:
    return path.suffix.casefold() in PICTURE_SUFFIXES and not has_several_pages(path)


class _Finder:
    """Reads each folder's rig and trial log once."""

    def __init__(self, rig: Rig | None) -> None:
        self._rig, self.unrecorded = rig, list[Weld]()
        self._rig_in = cache(lambda folder: find_rig(rig, folder))
        self._rows_in = cache(self._read_rows)

    def welds_at(self, path: Path | Campaign | Weld) -> list[Weld]:
        if not isinstance(path, Path):
            self.unrecorded += path.unrecorded if isinstance(path, Campaign) else []
            return listed_welds(path, self._rig)
        with about(path):
            if not find_logs(path, self._rig):
                return [
                    self._weld(one) for one in (_recordings_in(path) if path.is_dir() else [path])
                ]
        campaign = read_campaign(path, rig=self._rig)
        self.unrecorded += campaign.unrecorded
        return campaign.welds

    def row_of(self, path: Path) -> Weld | InputError | None:
        """The recording's row in the nearest trial log that lists it, or why that is not known."""
        path = Path(os.path.abspath(path))  # noqa: PTH100 - a link's row is beside the link
        for folder in path.parents[:_LOG_LEVELS]:
            rows = self._rows_in(folder)
            if isinstance(rows, InputError):
                return rows
            stem = _without_suffix(path)
            if found := rows.get(path.resolve()) or rows.get(stem) or rows.get(Path(stem.name)):
                return found
        return None

    def _read_rows(self, folder: Path) -> dict[Path, Weld] | InputError:
        try:
            welds = (
                read_campaign(folder, rig=self._rig).welds if find_logs(folder, self._rig) else []
            )
        except OSError:
            return {}
        except InputError as error:
            return error
        # If two rows share a file, one that broke off counts.
        welds.sort(key=lambda weld: bool(weld.broke_off))
        listed = [(path, weld) for weld in welds for path in weld.recordings.values()]
        channels = ((w, channel_files(w.signal, w.rig.signal.encoding)) for w in welds if w.signal)
        beside = {path.resolve(): weld for weld, files in channels for path in files}
        # A row also speaks of its file in another format, and of one that has been moved.
        rows = {_without_suffix(path): weld for path, weld in listed}
        rows |= {Path(path.stem.casefold()): weld for path, weld in listed if not path.exists()}
        return rows | beside | {path.resolve(): weld for path, weld in listed}

    def _weld(self, path: Path) -> Weld:
        rig, row = self._rig_in(rig_folder(path)), self.row_of(path)
        listed = row.recordings.items() if isinstance(row, Weld) else ()
        column = next((name for name, own in listed if own.resolve() == path.resolve()), None)
        recordings = {column or column_by_name(path): path}
        weld = Weld(path.resolve().name if path.is_dir() else unpacked(path).stem, rig, recordings)
        if isinstance(row, InputError):
            return replace(weld, broke_off=f"a trial log that may list it cannot be read: {row}")
        if row is None:
            return weld
        row = row if column or not rig.source else _moved(row, rig)
        return replace(row, name=weld.name, recordings=recordings, campaign=None)


def _recordings_in(folder: Path) -> list[Path]:
    if _is_frames(folder):
        return [folder]
    # A link to an archive that is not mounted must give an error, and not be passed over.
    found = files_in(folder, sum(plugin_columns().values(), RECORDING_SUFFIXES), broken_links=True)
    found += [inner for inner in folders_in(folder) if _is_frames(inner)]
    if not found:
        raise InputError("it has no welds.csv, and no signal files, videos or pictures.")
    return sorted(found)


def _is_frames(folder: Path) -> bool:
    pictures = files_in(folder, PICTURE_SUFFIXES)
    others = files_in(folder, SIGNAL_SUFFIXES + VIDEO_SUFFIXES)
    return bool(pictures) and not others and is_still(pictures[0])
