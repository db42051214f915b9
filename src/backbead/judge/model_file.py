"""The model file: a zip of JSON and ONNX, never a pickle."""

import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from backbead.core.errors import InputError, about
from backbead.core.limits import MAX_MODEL_BYTES
from backbead.judge.card import Card
from backbead.judge.quantities import EACH_WINDOW, SUSTAINED

FORMAT_VERSION = 1
_CARD = "model.json"


def require_model_path(path: Path) -> None:
    """A slip of the hand must not put a model in place of a recording or a trial log."""
    with about(path):
        if path.is_dir() or (path.exists() and path.stat().st_size and not _holds_a_model(path)):
            raise InputError("it exists and is no model. Name another file, such as root.backbead.")


def _holds_a_model(path: Path) -> bool:
    return path.suffix == ".backbead" or (
        zipfile.is_zipfile(path) and zipfile.Path(path, _CARD).exists()
    )


def pack_model(card: Card, onnx: dict[str, bytes]) -> bytes:
    members = {_CARD: json.dumps({"format_version": FORMAT_VERSION, **asdict(card)}).encode()}
    members |= {f"{name}.onnx": onnx[name] for name in card.networks}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            # A bare ZipInfo has a fixed date, so that one seed gives one file.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def read_model(path: Path) -> tuple[Card, dict[str, bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise InputError(
                    f"it unpacks to over {MAX_MODEL_BYTES // 2**30} GiB, which no model does."
                )
            stored = json.loads(archive.read(_CARD))
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"it is a model of format {stored['format_version']}, and this backbead reads "
                    f"up to {FORMAT_VERSION}. Upgrade backbead."
                )
            card = TypeAdapter(Card).validate_python(stored)
            if unknown := next(_unknown_parts(stored, card, archive.namelist()), None):
                raise InputError(
                    f"it has {unknown}, which this backbead does not know, and judging without "
                    "it would not be safe. Upgrade backbead."
                )
            return card, {name: archive.read(f"{name}.onnx") for name in card.networks}
    except (InputError, OSError):
        raise
    except Exception:  # a zip's codecs, JSON and the card's types each raise their own
        raise InputError(
            "it is not a backbead model, or it is damaged. Name the file that `train` wrote."
        ) from None


def _unknown_parts(stored: dict[str, Any], card: Card, members: list[str]) -> Iterator[str]:
    for limit in card.arc.limits if card.arc else ():
        if limit.quantity not in EACH_WINDOW | SUSTAINED:
            yield f"the guard '{limit.quantity}'"
    known = asdict(card) | {"format_version": FORMAT_VERSION}
    yield from (f"the entry '{key}'" for key in _unknown_keys(stored, known))
    networks = {name.removesuffix(".onnx") for name in members if name.endswith(".onnx")}
    yield from (f"the network '{name}'" for name in sorted(networks - set(card.networks)))


def _unknown_keys(stored: object, known: object) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(known, dict):
        for key, value in stored.items():
            inner = _unknown_keys(value, known[key]) if key in known else [""]
            yield from (f"{key}.{rest}".rstrip(".") for rest in inner)
    elif isinstance(stored, list) and isinstance(known, list):
        for pair in zip(stored, known, strict=False):
            yield from _unknown_keys(*pair)
