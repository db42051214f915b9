"""Single pictures and multi-page TIFF, at their full depth."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError, parsing
from backbead.core.limits import TOO_MANY_PIXELS, require_pixels
from backbead.files.geometry import Display
from backbead.files.kinds import TIFF_SUFFIXES
from backbead.files.units import SECONDS

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPage

_XIRIS_HEADER = struct.Struct("<9i")

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def read_pages(path: Path) -> Iterator[Array]:
    """The file's pictures, one at a time."""
    suffix = path.suffix.casefold()
    if suffix in TIFF_SUFFIXES:
        yield from _tiff_pages(path)
    else:
        yield _xiris(path.read_bytes()) if suffix == ".dat" else decode_picture(path.read_bytes())


def decode_picture(data: bytes) -> Array:
    """From bytes, since OpenCV cannot open non-ASCII paths on Windows."""
    display = picture_display(data)
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise InputError("it is not a picture, or it is damaged.")
    return display(image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB))


def picture_display(data: bytes) -> Display:
    from PIL import ExifTags, Image

    with parsing("a picture"):
        try:
            picture = Image.open(io.BytesIO(data))
        except Image.DecompressionBombError:
            raise InputError(TOO_MANY_PIXELS) from None
        require_pixels(picture.width * picture.height)
        if picture.format == "PNG" and getattr(picture, "is_animated", False):
            raise InputError("it is an animated PNG. Save it as a video, or as a multi-page TIFF.")
        # For a PNG without any, looking for EXIF would decode the picture.
        has_exif = picture.format != "PNG" or b"eXIf" in data
        exif, tags = picture.getexif() if has_exif else Image.Exif(), ExifTags.Base
        densities = (picture.info.get(key) for key in ("jfif_density", "aspect"))
        stated = [
            *densities,
            (exif.get(tags.XResolution), exif.get(tags.YResolution)),
            picture.info.get("dpi"),
        ]
        # A default of 1 to 1 in one place does not undo what another says.
        uneven = (one for one in stated if one and all(one) and one[0] != one[1])
        return Display.by_exif(exif.get(tags.Orientation, 1), *next(uneven, (1, 1)))


def has_several_pages(path: Path) -> bool:
    if path.suffix.casefold() not in TIFF_SUFFIXES:
        return False
    import tifffile

    try:
        with tifffile.TiffFile(path) as tiff:
            return bool(tiff.pages.is_multipage) or _stated_frames(tiff) > 1
    except Exception:
        return False  # reading it will say what is wrong


def stack_fps(path: Path) -> float | None:
    """The rate at which an ImageJ stack says that it was recorded."""
    import tifffile

    with parsing("a TIFF"), tifffile.TiffFile(path) as tiff:
        stated = tiff.imagej_metadata or {}
        factor = SECONDS.factor(stated.get("tunit", "s").replace("\\u00B5", "u"))
        return 1 / (stated["finterval"] * factor) if factor and stated.get("finterval") else None


def _stated_frames(tiff: "TiffFile") -> int:
    """A large stack has one page, after whose pixels those of the other frames follow."""
    if stated := tiff.imagej_metadata:
        return int(stated.get("images", 1))
    if tiff.pages.is_multipage or not (tiff.is_shaped or tiff.is_stk):
        return 1
    return tiff.series[0].size // tiff.pages.first.size


def _tiff_pages(path: Path) -> Iterator[Array]:
    import tifffile

    try:
        with tifffile.TiffFile(path) as tiff:
            if (channels := (tiff.imagej_metadata or {}).get("channels", 1)) > 1:
                raise InputError(f"each of its frames has {channels} channels. Save one of them.")
            count = 0
            for page, image in _stored_frames(tiff):
                if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
                    image = page.colormap.T[image]
                elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
                    image = 2**page.bitspersample - 1 - image
                display = Display.by_exif(page.tags.valueof("Orientation", 1), *page.resolution)
                yield display(np.moveaxis(image, 0, -1) if page.axes.startswith("S") else image)
                count += 1
            # The last page must say that it is the last.
            tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
            if any(tiff.filehandle.read(tiff.tiff.offsetsize)) or count < _stated_frames(tiff):
                raise ValueError("its last pages are missing")
    except InputError:
        raise
    except Exception as error:  # the library and its codecs raise many kinds on a damaged file
        raise InputError(f"it is not a TIFF, or it is damaged: {error}.") from None


def _stored_frames(tiff: "TiffFile") -> Iterator[tuple["TiffPage", Array]]:
    for stored in tiff.pages:
        page = stored.aspage()
        require_pixels(max(page.imagewidth * page.imagelength, page.size // 4))
        yield page, page.asarray()
    if not tiff.pages.is_multipage and (page := tiff.pages.first).is_final and page.dtype:
        for number in range(1, _stated_frames(tiff)):
            tiff.filehandle.seek(page.dataoffsets[0] + number * page.nbytes)
            pixels = tiff.filehandle.read_array(tiff.byteorder + page.dtype.char, page.size)
            yield page, pixels.reshape(page.shape)


def _xiris(data: bytes) -> Array:
    """A Xiris camera's raw frame: a header of 32-bit words, and then rows."""
    if data.startswith(b"|CF,"):
        raise InputError("it is an imc recording, which backbead does not read. Export CSV or MAT.")
    header = _XIRIS_HEADER.unpack(data[: _XIRIS_HEADER.size].ljust(_XIRIS_HEADER.size, b"\0"))
    zero, words, left, top, right, bottom, stride, bits, _ = header
    width, height = right - left, bottom - top
    size = height * stride * bits // 8
    plausible = zero == 0 and words >= 9 and height > 0 and 0 < width <= stride
    if not plausible or bits not in (8, 12, 16) or height * stride * bits % (2 * bits):
        raise InputError(
            "a .dat file is read only as a Xiris raw frame of 8, 12 or 16 bits, and this is none. "
            "If it is a signal in text, rename it to .txt. From imc, DIAdem or catman, export CSV."
        )
    require_pixels(width * height)
    if len(data) < 4 * words + size:
        raise InputError(f"it is cut off: expected {4 * words + size} bytes, found {len(data)}.")
    pixels = np.frombuffer(data[4 * words :][:size], "<u2" if bits == 16 else np.uint8)
    if bits == 12:
        a, b, c = pixels.reshape(-1, 3).astype(np.uint16).T
        pixels = np.column_stack([a << 4 | b & 15, c << 4 | b >> 4])
    return pixels.reshape(height, stride)[:, :width]
