"""Single pictures and multi-page TIFF, at their full depth."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError, parsing
from backbead.core.limits import TOO_MANY_PIXELS, require_pixels
from backbead.files.kinds import TIFF_SUFFIXES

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
    from PIL import Image

    with parsing("a picture"):
        try:
            width, height = Image.open(io.BytesIO(data)).size
        except Image.DecompressionBombError:
            raise InputError(TOO_MANY_PIXELS) from None
    require_pixels(width * height)
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise InputError("it is not a picture, or it is damaged.")
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def has_several_pages(path: Path) -> bool:
    if path.suffix.casefold() not in TIFF_SUFFIXES:
        return False
    import tifffile

    try:
        with tifffile.TiffFile(path) as tiff:
            return bool(tiff.pages.is_multipage)
    except Exception:
        return False  # reading it will say what is wrong


def _tiff_pages(path: Path) -> Iterator[Array]:
    import tifffile

    try:
        with tifffile.TiffFile(path) as tiff:
            for stored in tiff.pages:
                page = stored.aspage()
                require_pixels(max(page.imagewidth * page.imagelength, page.size // 4))
                image = page.asarray()
                if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
                    image = page.colormap.T[image]
                elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
                    image = 2**page.bitspersample - 1 - image
                yield np.moveaxis(image, 0, -1) if page.axes.startswith("S") else image
            # The last page must say that it is the last.
            tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
            if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
                raise ValueError("its last pages are missing")
    except InputError:
        raise
    except Exception as error:  # the library and its codecs raise many kinds on a damaged file
        raise InputError(f"it is not a TIFF, or it is damaged: {error}.") from None


def _xiris(data: bytes) -> Array:
    """A Xiris camera's raw frame: a header of 32-bit words, and then rows."""
    header = _XIRIS_HEADER.unpack(data[: _XIRIS_HEADER.size].ljust(_XIRIS_HEADER.size, b"\0"))
    zero, words, left, top, right, bottom, stride, bits, _ = header
    width, height = right - left, bottom - top
    size = height * stride * bits // 8
    plausible = zero == 0 and words >= 9 and height > 0 and 0 < width <= stride
    if not plausible or bits not in (8, 12, 16) or height * stride * bits % (2 * bits):
        raise InputError(
            "it is not a Xiris raw frame of 8, 12 or 16 bits. If it is a signal in text, rename "
            "it to .txt."
        )
    require_pixels(width * height)
    if len(data) < 4 * words + size:
        raise InputError(f"it is cut off: expected {4 * words + size} bytes, found {len(data)}.")
    pixels = np.frombuffer(data[4 * words :][:size], "<u2" if bits == 16 else np.uint8)
    if bits == 12:
        a, b, c = pixels.reshape(-1, 3).astype(np.uint16).T
        pixels = np.column_stack([a << 4 | b & 15, c << 4 | b >> 4])
    return pixels.reshape(height, stride)[:, :width]
