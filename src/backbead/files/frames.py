"""Frames from a video, a picture, a multi-page TIFF or a folder."""

import re
from collections.abc import Iterator
from itertools import count, pairwise
from pathlib import Path

from backbead.core.errors import InputError, about
from backbead.core.frame import Frame
from backbead.core.rig import CameraRig
from backbead.core.rig_file import RigLike, find_rig, rig_folder
from backbead.files.kinds import (
    PICTURE_SUFFIXES,
    UNREAD,
    VIDEO_SUFFIXES,
    files_in,
    natural,
    suffix_of,
    unread_message,
)
from backbead.files.pictures import has_several_pages, read_pages, stack_fps

_RATES_AGREE = 0.1


class Footage:
    """Frames, read one at a time as they are iterated over."""

    def __init__(self, path: Path, camera: CameraRig) -> None:
        self.path, self._fps, self._slowness = path, camera.fps, 1.0
        self.damage: str | None = None
        """After iterating: what was lost, if the footage broke off."""
        self.simulated = False
        self._is_video = path.is_file() and path.suffix.casefold() in VIDEO_SUFFIXES
        if not path.exists():
            raise InputError("there is no such file or folder.")
        if self._is_video:
            from backbead.files.video import is_simulated_video, stated_rates_hz

            self.simulated = is_simulated_video(path)
            self._slowness = _slowness(*stated_rates_hz(path), camera)
        elif path.is_file() and has_several_pages(path) and (stamped_hz := stack_fps(path)):
            self._fps = stamped_hz * _slowness(stamped_hz, None, camera)
        elif path.is_file() and path.suffix.casefold() not in PICTURE_SUFFIXES:
            endings = ", ".join(VIDEO_SUFFIXES + PICTURE_SUFFIXES)
            usual = f"it is no video or picture. Those end in {endings}."
            raise InputError(unread_message(path) if suffix_of(path) in UNREAD else usual)

    def __iter__(self) -> Iterator[Frame]:
        read = 0
        with about(self.path):
            try:
                for frame in self._frames():
                    read += 1
                    yield frame
            except InputError as error:
                if not read:
                    raise
                self.damage = str(error).rstrip(".")
            if not read:
                raise InputError(self.damage or "it holds no frames.")

    def _frames(self) -> Iterator[Frame]:
        if self._is_video:
            from backbead.files.video import read_video

            for number, (image, time_s) in enumerate(read_video(self.path)):
                yield Frame(image, time_s / self._slowness, number)
        elif self.path.is_dir():
            yield from self._folder_frames()
        elif has_several_pages(self.path):
            for number, image in enumerate(read_pages(self.path)):
                yield Frame(image, number / self._fps if self._fps else None, number)
        else:
            yield from (Frame(image, None, 0, self.path.stem) for image in read_pages(self.path))

    def _folder_frames(self) -> Iterator[Frame]:
        paths = sorted(files_in(self.path, PICTURE_SUFFIXES), key=natural)
        numbers = _frame_numbers(paths)
        if self._fps and paths and numbers is None:
            raise InputError(
                "its pictures' names hold no rising frame number, so their times are not known. "
                "Number them, or take `fps` out of rig.toml to judge them as stills."
            )
        for path, number in zip(paths, numbers or count(), strict=False):
            try:
                with about(path.name):
                    image, *more = read_pages(path)
                    if more:
                        raise InputError("it has several pages. Give it as an input of its own.")
            except InputError as error:
                self.damage = self.damage or str(error).rstrip(".")
                continue
            time_s = (number - numbers[0]) / self._fps if self._fps and numbers else None
            yield Frame(image, time_s, number, path.stem)


def _slowness(stamped_hz: float | None, filmed_hz: float | None, camera: CameraRig) -> float:
    """How many times longer it plays than it took. A high-speed camera stamps the former."""
    true_hz = camera.fps or filmed_hz
    if camera.video_time == "fps" and true_hz:
        if not stamped_hz:
            raise InputError(
                'its stamps are uneven, so they are its own. Set video_time = "stamps".'
            )
        return true_hz / stamped_hz
    if (
        stamped_hz
        and true_hz
        and abs(stamped_hz / true_hz - 1) > _RATES_AGREE
        and not camera.video_time
    ):
        source = "the rig" if camera.fps else "its own note"
        raise InputError(
            f"it is stamped at {stamped_hz:.4g} frames a second, and {source} says {true_hz:g}. "
            f"Say which is true in rig.toml:\n  [camera]\n  fps = {true_hz:g}\n"
            '  video_time = "fps"  # or "stamps"'
        )
    return 1.0


def read_frames(path: str | Path, *, rig: RigLike = None) -> Footage:
    """Open a video, a picture, a multi-page TIFF or a folder of pictures.

    Parameters
    ----------
    path : str or Path
        The file or folder.
    rig : Rig, str or Path, optional
        A folder or a TIFF has times only with its `fps`. By default, the rig.toml in the folder,
        or else beside it.

    Returns
    -------
    iterable of Frame
        Each with `image`, `time_s` and `number`. They are read one at a time.
    """
    path = Path(path)
    camera = find_rig(rig, rig_folder(path)).camera
    with about(path):
        return Footage(path, camera)


def _frame_numbers(paths: list[Path]) -> list[int] | None:
    """The first number in the names that rises from each picture to the next."""
    rows = [[int(digits) for digits in re.findall(r"\d+", path.stem)] for path in paths]
    for column in zip(*rows, strict=False):
        if all(first < second for first, second in pairwise(column)):
            return list(column)
    return None
