"""What the paths on a command line stand for: files, batches of files and campaigns."""

from collections.abc import Iterable
from pathlib import Path

from backbead.campaign.log import Weld, find_logs, read_campaign
from backbead.core.errors import InputError, OnError, about, each
from backbead.core.rig import RigLike, find_rig
from backbead.files.signal import SIGNAL_SUFFIXES

Inputs = str | Path | Iterable[str | Path]


def as_paths(inputs: Inputs) -> list[Path]:
    return [Path(inputs)] if isinstance(inputs, str | Path) else [Path(path) for path in inputs]


def find_welds(inputs: Inputs, rig: RigLike, on_error: OnError) -> list[Weld]:
    """The welds of all inputs, in order. Without `rig`, each uses the rig.toml beside it."""
    named_rig = None if rig is None else find_rig(rig)
    found = each(lambda path: _welds_at(path, named_rig), as_paths(inputs), on_error)
    return [weld for welds in found for weld in welds]


def signal_path(weld: Weld) -> Path:
    if weld.signal is None:
        raise InputError(f"weld '{weld.name}' has no signal file, and only signals can be judged.")
    return weld.signal


def _welds_at(path: Path, rig: RigLike) -> list[Weld]:
    with about(path):
        is_campaign = bool(find_logs(path))
        files = [path]
        if path.is_dir() and not is_campaign:
            files = sorted(filter(_is_signal, path.iterdir()))
            if not files:
                raise InputError(f"it has no welds.csv and no {', '.join(SIGNAL_SUFFIXES)} files.")
    if is_campaign:
        return read_campaign(path, rig=rig).welds
    found_rig = find_rig(rig, files[0].parent)
    return [Weld(file.stem, found_rig, signal=file) for file in files]


def _is_signal(path: Path) -> bool:
    return path.suffix.casefold() in SIGNAL_SUFFIXES and not path.name.startswith((".", "~$"))
