"""Each weld's result on disk, and whether it still holds for this model and this input."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

import backbead
from backbead.campaign.log import Weld
from backbead.core.errors import about
from backbead.core.results import Result
from backbead.files.kinds import PICTURE_SUFFIXES, files_in
from backbead.judge.model import Model

RESULT_SUFFIX = ".result.json"
_KEY = "input_sha256"
_RESULT = TypeAdapter(Result)


def input_key(model: Model, weld: Weld) -> str:
    """Of all that a result rests on. Files count by content: a copy may keep size and date."""
    paths = weld.signal, weld.camera, weld.labels, weld.scan
    contents = [(path.name, _content(path)) if path else None for path in paths]
    rest = replace(weld, signal=None, camera=None, labels=None, scan=None, campaign=None)
    facts = backbead.__version__, model.identity.sha256, model.sensors, rest, contents
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _content(path: Path) -> object:
    with about(path):
        if path.is_dir():
            return [(inner.name, _content(inner)) for inner in files_in(path, PICTURE_SUFFIXES)]
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def keyed(record: dict[str, Any], key: str) -> dict[str, Any]:
    return record | {_KEY: key}


def result_record(result: Result, model: Model, key: str) -> dict[str, Any]:
    about_run = {"model": asdict(model.identity), "software": backbead.__version__}
    return keyed(asdict(result) | about_run, key)


def earlier(path: Path, key: str, weld: Weld) -> tuple[Result, dict[str, Any]] | None:
    """The result in the file at `path`, and the whole record, if it was made from `key`."""
    try:
        record = json.loads(path.read_bytes())
        if record[_KEY] != key:
            return None
        return replace(_RESULT.validate_python(record), rig=weld.rig.source), record
    except (OSError, ValueError, KeyError, TypeError):
        return None
