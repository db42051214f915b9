"""Which files in a folder make up which weld, for a first trial log."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from backbead.campaign.inputs import column_by_name, is_still
from backbead.campaign.log import LOG_NAMES, find_logs
from backbead.campaign.profile_tables import holds_profiles
from backbead.campaign.scan import SCAN_KEYS
from backbead.core.errors import InputError
from backbead.core.rig import Rig
from backbead.core.states import PENETRATION_STATES, parse_state
from backbead.core.text import folded
from backbead.core.words import distinct
from backbead.files import kinds
from backbead.files.reading import channel_files
from backbead.files.tables.table import peek

_ROLE_WORD = (
    r"(?:signals?|daq|data|log|arc|ui|vi|cam(?:era)?s?|videos?|pool|frames|images|scans?|labels?"
    r"|recordings?|raw)"
)
_MAX_DEPTH = 5
_FRAMES_A_FILE = 3
_MIN_SIGNAL_ROWS = 50


@dataclass
class Draft:
    weld: str
    state: str
    files: dict[str, Path] = field(default_factory=dict)
    """By the trial log's column."""


def draft_welds(folder: Path, rig: Rig) -> tuple[list[Draft], list[Path]]:
    """The welds, and the label tables and scans that belong to none of them."""
    found = sorted(_found(folder, rig, _MAX_DEPTH), key=lambda one: kinds.natural(one[1]))
    names = [_name_parts(path.relative_to(folder), path.is_dir()) for _, path in found]
    states = _states(kinds.folders_in(folder), rig)
    drafts: dict[tuple[str, ...], list[Draft]] = {}
    for (column, path), parts in zip(found, names, strict=True):
        alike = drafts.setdefault(tuple(map(folded, parts)), [])
        draft = next((one for one in alike if column not in one.files), None)
        if draft is None:
            state = states.get(parts[0], "") if parts else ""
            alike.append(draft := Draft("/".join(parts) or folder.resolve().name, state))
        draft.files[column] = path
    everything = [draft for alike in drafts.values() for draft in alike]
    welds = [draft for draft in everything if draft.files.keys() & {"signal", "camera"}]
    _shorten_names(welds)
    return welds, [path for one in everything if one not in welds for path in one.files.values()]


def _found(folder: Path, rig: Rig, depth: int) -> Iterator[tuple[str, Path]]:
    """Each recording, label table and scan, with its column."""
    for path in kinds.files_in(folder, kinds.SIGNAL_SUFFIXES):
        if path.name.casefold() not in LOG_NAMES and (column := column_of(path, rig)):
            is_first = column != "signal" or channel_files(path, rig.signal.encoding)[0] == path
            yield from [(column, path)] * is_first
    films = kinds.files_in(folder, kinds.VIDEO_SUFFIXES + kinds.TIFF_SUFFIXES)
    yield from (("camera", path) for path in films if not is_still(path))
    if holds_frames(folder):
        yield "camera", folder
    for inner in kinds.folders_in(folder) if depth else ():
        if not find_logs(inner):  # a campaign of its own
            yield from _found(inner, rig, depth - 1)


def holds_frames(folder: Path) -> bool:
    """Unlike a plot beside each signal, or pictures with their drawn outlines."""
    pictures = kinds.files_in(folder, kinds.PICTURE_SUFFIXES)
    others = kinds.files_in(folder, (*kinds.SIGNAL_SUFFIXES, *kinds.VIDEO_SUFFIXES, ".json"))
    return len(pictures) > _FRAMES_A_FILE * len(others) and is_still(pictures[0])


def column_of(path: Path, rig: Rig) -> str | None:
    """A table is told by its header. Notes are no signal; any other fault is for `inspect`."""
    if kinds.suffix_of(path) not in kinds.TABLE_SUFFIXES:
        return column_by_name(path)
    try:
        if holds_profiles(path, rig):
            return "scan"
        names, rows_of_numbers = peek(path, rig.signal.encoding)
    except InputError:
        return "signal"
    if names & set(SCAN_KEYS) and any(name.startswith("position") for name in names):
        return "scan"
    if "state" in names and any(name.startswith("end") for name in names):
        return "labels"
    if {"frame", "framenumber", "frameno"} & names:  # a camera's own record
        return None
    return "signal" if rows_of_numbers >= _MIN_SIGNAL_ROWS else None


def _name_parts(path: Path, is_folder: bool) -> list[str]:
    """Without the words that tell one weld's files apart, as in videos/root-1_cam.mp4."""
    parts = (
        [*path.parts[:-1], path.name if is_folder else kinds.unpacked(path).stem]
        if path.parts
        else []
    )
    trimmed = rf"^{_ROLE_WORD}(?:[ _.-]+|$)|[ _.-]+{_ROLE_WORD}$"
    parts = [re.sub(trimmed, "", part, flags=re.IGNORECASE) for part in parts]
    parts = [part for part in parts if part]
    return [part for n, part in enumerate(parts) if parts[n + 1 : n + 2] != [part]]


def _states(folders: list[Path], rig: Rig) -> dict[str, str]:
    """The state that each top folder stands for, if the folders are named after states."""
    names = [folder.name for folder in folders if not re.fullmatch(_ROLE_WORD, folded(folder.name))]
    known = {}
    for name in names:
        try:
            known[name] = parse_state(name, rig.states)
        except InputError:
            continue
    if set(known.values()) & {*PENETRATION_STATES, *rig.states.values()}:
        return known
    # Numbers are left as they are: the rig has to say what they mean.
    are_classes = len(names) > 1 and all(re.fullmatch(r"\d", name) for name in names)
    holds_welds = all(len(kinds.folders_in(folder)) > 1 for folder in folders)
    return {name: name for name in names} if are_classes and holds_welds else {}


def _shorten_names(welds: list[Draft]) -> None:
    """Each weld takes the last part of its path, or as much more as tells it from the others."""
    for weld in welds:
        stems = {
            path.name if path.is_dir() else kinds.unpacked(path).stem
            for path in weld.files.values()
        }
        # Where its files agree, a word such as 'arc' in 'arc_01' is part of the name.
        if len(stems) == 1 and not re.fullmatch(_ROLE_WORD, folded(stem := stems.pop())) and stem:
            weld.weld = "/".join([*weld.weld.split("/")[:-1], stem])
    short = Counter(lasts := [weld.weld.rpartition("/")[2] for weld in welds])
    names = [
        last if short[last] == 1 else weld.weld.replace("/", "-")
        for weld, last in zip(welds, lasts, strict=True)
    ]
    for weld, name in zip(welds, distinct(names), strict=True):
        weld.weld = name
