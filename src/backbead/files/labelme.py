"""Pool outlines drawn in LabelMe."""

import base64
import json
from pathlib import Path

import cv2
import numpy as np

from backbead.core.arrays import Array
from backbead.core.errors import InputError, about
from backbead.files.pictures import decode_picture, read_pages


def find_outlines(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*.json") if not path.name.startswith("."))
    if not paths:
        raise InputError(f"{folder}: found no LabelMe files (.json) in this folder or below it.")
    return paths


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
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError("it is not a LabelMe file.") from None
        if len(outlines) != 1 or len(outlines[0]) < 3 or not np.isfinite(outlines[0]).all():
            raise InputError(f"expected one polygon named 'pool'; found {len(outlines)}.")
        with about(picture):
            image = decode_picture(embedded) if embedded else next(read_pages(picture))
        drawn_on = stored.get("imageWidth"), stored.get("imageHeight")
        if all(drawn_on) and drawn_on != image.shape[1::-1]:
            raise InputError(
                f"it was drawn on {drawn_on} pixels, and its picture has another size."
            )
    return image, outlines[0]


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
