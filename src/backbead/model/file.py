"""The model file: a zip of JSON and ONNX, never a pickle."""

import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter

from backbead.core.errors import BackbeadError, InputError, about
from backbead.core.limits import MAX_MODEL_BYTES
from backbead.model.card import Card
from backbead.model.upgrade import Json, upgraded
from backbead.sensors.kind import SensorCard
from backbead.sensors.registry import sensor_kinds

FORMAT_VERSION = 2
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


def read_model(data: bytes) -> tuple[Card, dict[str, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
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
            names = [name for name in archive.namelist() if name.endswith(".onnx")]
            graphs = {name.removesuffix(".onnx"): archive.read(name) for name in names}
        stored, graphs = upgraded(stored, graphs)
        card = _card(stored)
        known = asdict(card) | {"format_version": FORMAT_VERSION}
        for key in _unknown_keys(stored, known):
            raise _unknown(f"the entry '{key}'")
        for name in sorted(graphs.keys() - set(card.networks)):
            raise _unknown(f"the network '{name}'")
        return card, {name: graphs[name] for name in card.networks}
    except (BackbeadError, OSError):
        raise
    except Exception:  # a zip's codecs, JSON and the card's types each raise their own
        raise InputError(
            "it is not a backbead model, or it is damaged. Name the file that `train` wrote."
        ) from None


def _card(stored: Json) -> Card:
    card, kinds = TypeAdapter(Card).validate_python(stored), sensor_kinds()
    for name in sorted(card.sensors.keys() - kinds.keys()):
        raise _unknown(f"the sensor '{name}'", "Install the package that adds it")
    sensors = {}
    for name, kind in ((name, kinds[name]) for name in kinds if name in card.sensors):
        own: SensorCard = TypeAdapter(kind.card_type).validate_python(card.sensors[name])
        for guard in sorted(set(own.named_guards) - set(kind.guards)):
            raise _unknown(f"the guard '{guard}'")
        ours, theirs = kind.feature_set(own.preprocessing), own.features
        if replace(theirs, columns=theirs.columns or ours.columns) != ours:
            fix = "Use the version that trained it, or train it again"
            other = sorted(set(theirs.columns) ^ set(ours.columns))
            differs = f"differs in '{other[0]}'" if other else f"has version {ours.version}"
            raise InputError(
                f"it has version {theirs.version} of the features '{theirs.name}', and what is "
                f"installed {differs}. {fix}."
            )
        sensors[name] = replace(own, features=ours)
    return replace(card, sensors=sensors)


def _unknown(part: str, fix: str = "Upgrade backbead") -> InputError:
    return InputError(
        f"it has {part}, which this backbead does not know, and judging without it would not be "
        f"safe. {fix}."
    )


def _unknown_keys(stored: object, known: object) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(known, dict):
        for key, value in stored.items():
            inner = _unknown_keys(value, known[key]) if key in known else [""]
            yield from (f"{key}.{rest}".rstrip(".") for rest in inner)
    elif isinstance(stored, list) and isinstance(known, list):
        for pair in zip(stored, known, strict=False):
            yield from _unknown_keys(*pair)
