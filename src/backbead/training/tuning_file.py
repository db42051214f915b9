"""What `tune` writes: the best design for `train`, and every trial, to go on from."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from backbead.core.errors import InputError, about
from backbead.files.atomic import write_atomically
from backbead.sensors.arc.design import ArcDesign
from backbead.sensors.arc.search_space import SPACES, Choices

FORMAT_VERSION = 2


@dataclass(frozen=True)
class SearchTrial:
    choices: dict[str, float | int | str]
    score: float
    """Accuracy less the share of defects passed, by weld among the searched welds."""


@dataclass(frozen=True)
class Tuning:
    design: ArcDesign
    trials: list[SearchTrial]
    search: str
    """A digest of the recordings, labels and options. Only the same search can go on."""
    searched: list[list[int]]
    """The fingerprints of the welds that the search saw."""


def read_tuning(path: Path) -> Tuning:
    with about(path):
        try:
            stored = json.loads(path.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError("a newer backbead wrote it. Upgrade backbead.")
            tuning = TypeAdapter(Tuning).validate_python(stored)
            return tuning if stored["format_version"] > 1 else _upgraded(tuning)
        except InputError:
            raise
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None
        except (KeyError, TypeError, ValueError):
            raise InputError("it is not a file that `tune` wrote. Name another.") from None


def _upgraded(tuning: Tuning) -> Tuning:
    """Format 1 had no floor and one way of colouring, and gave `compact` an STFT."""
    trials = []
    for trial in tuning.trials:
        every: Choices = {"floor_share": 0.0, "colours": "viridis", **trial.choices}
        kept = {key: value for key, value in every.items() if key in SPACES[tuning.design.net]}
        trials.append(replace(trial, choices=kept))
    return replace(tuning, trials=trials)


def write_tuning(path: Path, tuning: Tuning) -> None:
    fields = {"format_version": FORMAT_VERSION, **asdict(tuning)}
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items())
    write_atomically(path, f"{{\n{lines}\n}}\n".encode())
