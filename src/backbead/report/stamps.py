"""Each weld's result on disk, and whether it still holds for this model and this input."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

import backbead
from backbead.campaign.weld import Weld
from backbead.core.results import Result
from backbead.files.content import file_content
from backbead.files.reading import channel_files
from backbead.model.model import Model

_RESULT = TypeAdapter(Result)


def input_key(model: Model | None, weld: Weld) -> str:
    """Of all that a result rests on. Files count by content: a copy may keep size and date."""
    channels = channel_files(weld.signal, weld.rig.signal.encoding) if weld.signal else []
    paths = *dict.fromkeys([*weld.recordings.values(), *channels]), weld.labels, weld.scan
    contents = [(path.name, file_content(path)) if path else None for path in paths]
    rest = replace(weld, recordings={}, labels=None, scan=None, campaign=None)
    columns = list(weld.recordings)
    facts = (
        backbead.__version__,
        model and (model.identity.sha256, model.sensors),
        columns,
        rest,
        contents,
    )
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


class Stamp(NamedTuple):
    """What ties a file of results to its weld."""

    input: str
    """The recording's full path."""
    campaign: str | None
    input_sha256: str


def stamp_of(model: Model | None, weld: Weld) -> Stamp:
    campaign = str(weld.campaign.resolve()) if weld.campaign else None
    return Stamp(str(weld.recording.resolve()), campaign, input_key(model, weld))


def result_record(result: Result, model: Model | None) -> dict[str, Any]:
    return asdict(result) | {
        "model": model and asdict(model.identity),
        "software": backbead.__version__,
    }


def earlier(path: Path, stamp: Stamp, weld: Weld) -> tuple[Result, dict[str, Any]] | None:
    """The result in the file at `path`, and the whole record, if it was made from that input."""
    record = read_record(path)
    if record.get("input_sha256") != stamp.input_sha256:
        return None
    try:
        return replace(_RESULT.validate_python(record), rig=weld.rig.source), record
    except ValueError:
        return None


def read_record(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
