"""Finding and reading rig.toml."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from backbead.core.errors import InputError
from backbead.core.rig import Rig
from backbead.core.rig_table import first_fault
from backbead.core.text import decode

RIG_NAME = "rig.toml"
_NEAR_RIG_NAMES = ("rig.toml.txt", "rig.toml.toml", "rig.tml", "rig.tmol", "rig.tom")
_MOST_BYTES = 2**24
RigLike = Rig | str | Path | None


def read_rig(path: str | Path) -> Rig:
    """Read a rig.toml.

    Parameters
    ----------
    path : str or Path
        The file.

    Returns
    -------
    Rig

    Raises
    ------
    InputError
        For a wrong value, or an unknown key. The message suggests the nearest known one.
    """
    if Path(path).is_file() and Path(path).stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: it is too large to be a rig. Name the rig.toml.")
    try:
        # Lines copied from a page bring no-break spaces with them.
        text = decode(Path(path).read_bytes()).replace("\xa0", " ")
        rig = Rig.model_validate(tomllib.loads(text))
    except OSError as error:
        raise InputError(f"{path}: cannot open the rig: {error.strerror}.") from None
    except InputError:
        raise InputError(f"{path}: TOML is UTF-8 text. Save the rig as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path}: not valid TOML: {error}. Put text in straight quotes, a path with "
            "backslashes in single ones, and write 0.5, not 0,5."
        ) from None
    except ValidationError as error:
        raise InputError(f"{path}: {first_fault(error)}") from None
    rig._source = str(path)
    return rig


def find_rig(rig: RigLike, folder: Path | None = None) -> Rig:
    """The rig that the user named, else the one in `folder`, else the defaults."""
    if isinstance(rig, Rig):
        return rig
    if rig is None and folder is not None:
        rig = rig_in(folder)
    return Rig() if rig is None else read_rig(rig)


def rig_in(folder: Path) -> Path | None:
    """The folder's rig.toml, in any case. A near miss of that name must not go unnoticed."""
    found = [path for path in sorted(folder.glob("[Rr][Ii][Gg].*")) if path.is_file()]
    rigs = [path for path in found if path.name.casefold() == RIG_NAME]
    if len(rigs) > 1:
        raise InputError(f"{folder}: it has both {rigs[0].name} and {rigs[1].name}. Keep one.")
    near = [path for path in found if path.name.casefold() in _NEAR_RIG_NAMES]
    if near and not rigs:
        raise InputError(f"{near[0]}: under this name it would not be used. Rename it {RIG_NAME}.")
    return next(iter(rigs), None)


def rig_folder(path: Path) -> Path:
    """Where an input's rig is looked for. A folder of frames may hold its own."""
    if not path.is_dir():
        return path.parent
    return path if rig_in(path) else path.resolve().parent
