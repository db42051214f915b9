"""Pool outlines drawn in LabelMe, or saved as COCO polygons."""

import base64
import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError, about
from backbead.files.pictures import decode_picture, picture_display, read_pages

_MALFORMED = (ValueError, KeyError, TypeError, AttributeError)


def find_outlines(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*.json") if not path.name.startswith("."))
    if not paths:
        raise InputError(
            f"{folder}: found no LabelMe or COCO files (.json) in this folder or below it."
        )
    return paths


def outline_readers(path: Path) -> list[Callable[[], tuple[Array, Array]]]:
    """One for each picture that the file has an outline on."""
    with about(path):
        try:
            stored = json.loads(path.read_bytes())
            if "annotations" not in stored:
                return [partial(read_outline, path)]
            pools = {
                c["id"] for c in stored.get("categories", ()) if "pool" in c["name"].casefold()
            }
            by_image = defaultdict[object, list[Any]](list)
            for one in stored["annotations"]:
                if one["category_id"] in pools or not pools:
                    by_image[one["image_id"]] += one.get("segmentation") or ()
            return [
                partial(
                    _coco_outline,
                    path,
                    image["file_name"].replace("\\", "/"),
                    (image.get("width"), image.get("height")),
                    by_image[image["id"]],
                )
                for image in stored["images"]
                if by_image[image["id"]]
            ]
        except _MALFORMED:
            raise InputError("it is neither a LabelMe file nor one of COCO polygons.") from None


def _coco_outline(
    path: Path, name: str, size_px: tuple[Any, Any], polygons: list[Any]
) -> tuple[Array, Array]:
    with about(f"{path}, {name}"):
        try:
            outlines = [np.array(polygon, float).reshape(-1, 2) for polygon in polygons]
        except _MALFORMED:
            raise InputError("its pool is a mask, or malformed. Export it as a polygon.") from None
        homes = (
            path.parent,
            path.parent / "images",
            path.parent.parent / "images",
            path.parent.parent,
        )
        picture = next(
            (home / name for home in homes if (home / name).is_file()), path.parent / name
        )
        return _on_picture(outlines, picture, b"", size_px)


def _on_picture(
    outlines: list[Array], picture: Path, embedded: bytes, drawn_on: tuple[Any, Any]
) -> tuple[Array, Array]:
    if len(outlines) != 1 or len(outlines[0]) < 3 or not np.isfinite(outlines[0]).all():
        raise InputError(f"expected one polygon named 'pool'; found {len(outlines)}.")
    with about(picture):
        image = decode_picture(embedded) if embedded else next(read_pages(picture))
        stretch = np.ones(2)
        if (
            picture.suffix.casefold() != ".dat"
        ):  # drawing programs show the pixels as they are stored
            display = picture_display(embedded or picture.read_bytes())
            stretch[int(display.is_transposed)] = display.aspect
    if all(drawn_on) and not np.allclose(stretch * drawn_on, image.shape[1::-1], 0.01, 0.5):
        raise InputError(f"it was drawn on {drawn_on} pixels, and its picture has another size.")
    return image, outlines[0] * stretch


def read_outline(path: Path) -> tuple[Array, Array]:
    """The picture, and the pool's polygon in its pixels, shape (points, 2)."""
    with about(path):
        try:
            stored = json.loads(path.read_bytes())
            polygons = [s for s in stored["shapes"] if s.get("shape_type", "polygon") == "polygon"]
            pools = [s for s in polygons if "pool" in s["label"].casefold()] or polygons
            outlines = [np.array(shape["points"], float).reshape(-1, 2) for shape in pools]
            embedded = base64.b64decode(stored.get("imageData") or "")
            picture = path.parent / stored["imagePath"].replace("\\", "/")
        except _MALFORMED:
            raise InputError("it is not a LabelMe file.") from None
        drawn_on = stored.get("imageWidth"), stored.get("imageHeight")
        return _on_picture(outlines, picture, embedded, drawn_on)


def is_simulated_outline(path: Path) -> bool:
    return bool((json.loads(path.read_bytes()).get("flags") or {}).get("simulated"))


def write_outline(path: Path, image: Array, outline: Array, *, simulated: bool) -> None:
    """With its grey picture beside it, as PNG."""
    picture, shape = path.with_suffix(".png"), image.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.write_bytes(cv2.imencode(".png", image)[1].tobytes())
    pool = {"label": "pool", "points": outline.round(1).tolist(), "shape_type": "polygon"}
    stored: dict[str, object] = {
        "shapes": [pool | {"group_id": None, "flags": {}}],
        "flags": {"simulated": simulated},
        "imageData": None,
    }
    sizes = {"imagePath": picture.name, "imageHeight": shape[0], "imageWidth": shape[1]}
    path.write_text(json.dumps({"version": "5.4.1", **stored, **sizes}), encoding="utf-8")
