"""Filling the templates. Pictures go inside the page, so that it is one file."""

import base64
import functools
import hashlib
from datetime import UTC, datetime

import cv2
from jinja2 import Environment, PackageLoader, StrictUndefined

import backbead
from backbead.core import words
from backbead.core.arrays import Array
from backbead.core.states import ISO_6520
from backbead.core.words import QUANTITIES

_JPEG_WIDTH_PX = 360


@functools.cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("backbead.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "figure": words.figure,
        "percent": words.percent,
        "spoken": words.spoken,
        "kind": words.kind,
        "css_text": _css_text,
    }
    script = hashlib.sha256(templates.get_template("sort.js").render().encode())
    templates.globals |= {
        "version": backbead.__version__,
        "words": words,
        "quantities": QUANTITIES,
        "iso": ISO_6520,
        "script_sha256": base64.b64encode(script.digest()).decode(),
    }
    return templates


def _css_text(text: str) -> str:
    """For a CSS string, whatever a user has written."""
    return "".join(letter if letter.isalnum() else f"\\{ord(letter):06x} " for letter in text[:120])


def render(template: str, **values: object) -> str:
    written = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    return _templates().get_template(template).render(written=written, **values)


def data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def jpeg_url(image: Array) -> str:
    """Of an 8-bit RGB picture, made small."""
    scale = min(_JPEG_WIDTH_PX / max(image.shape[:2]), 1.0)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    _, data = cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 75])
    return data_url("jpeg", data.tobytes())
