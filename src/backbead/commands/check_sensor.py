"""The check that a sensor from another package can run on itself."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from backbead.core.cache import ArrayCache
from backbead.core.errors import BackbeadError, InputError, about
from backbead.core.rig_file import RigLike, find_rig
from backbead.core.sensor import Step
from backbead.sensors.kind import Batch, Chunk, SensorKind
from backbead.sensors.windows import joined
from backbead.training.options import training_options

_DAMAGED_S = 0.6


def check_sensor(kind: SensorKind, path: str | Path, *, rig: RigLike = None) -> None:
    """Check that a sensor keeps the promises that judging rests on. This needs no model.

    Any chunking must give the same steps and inputs. A stretch that is lost, frozen or dead must
    be guarded, and so must not pass.

    Parameters
    ----------
    kind : SensorKind
        The sensor.
    path : str or Path
        One of its recordings of a whole, undisturbed weld of at least 4 s.
    rig : Rig, str or Path, optional
        By default, the rig.toml beside it.

    Raises
    ------
    BackbeadError
        With each promise that is broken.
    """
    own_rig = find_rig(rig, Path(path).parent)
    with about(path):
        recording = kind.open(Path(path), own_rig)
        summary = kind.summarize(recording, own_rig, ArrayCache())
    preprocessing = kind.preprocessing([summary], kind.checked(training_options({})))

    def extracted(chunks: Iterable[Chunk], *, at_once: bool = False) -> tuple[list[Step], Batch]:
        extractor, steps, batches = (
            kind.extractor(preprocessing, own_rig, recording.rate_hz),
            [],
            [],
        )
        for chunk in chunks:
            extractor.push(chunk._replace(data=kind.prepare(chunk.data, own_rig)))
            if not at_once:
                batches.append(extractor.provisional(final=False)[1])
                steps += extractor.take(final=False)
        batches.append(extractor.provisional(final=True)[1])
        return steps + extractor.take(final=True), joined(batches)

    steps, batch = extracted(recording.chunks(), at_once=True)
    judged = [step for step in steps if step.settled and not step.reason]
    if len(judged) < 0.9 * sum(step.settled for step in steps) or not _lasts(judged, 2.0):
        raise InputError(f"{path}: too little of it is settled and free of guards to check with.")
    odd = [name for name, values in batch.features.items() if not np.isfinite(values).all()]
    faults = [f"the feature '{name}' is not finite" for name in odd]
    for duration_s in (0.013, 0.05, 0.37):
        other_steps, other = extracted(recording.chunks(duration_s))
        if other_steps != steps or not _same(other.inputs, batch.inputs):
            faults.append(f"chunks of {duration_s} s give other steps or inputs than the whole")
    start_s = judged[len(judged) // 2].start_s
    for damage in ("lost", "frozen", "dead"):
        damaged = extracted(_damaged(recording.chunks(0.05), start_s, damage, kind.is_sampled))[0]
        within = [s for s in damaged if start_s + 0.3 < s.end_s and s.start_s < start_s + 0.5]
        if not within or any(step.reason in (None, "settling") for step in within):
            faults.append(f"a {damage} stretch at {start_s:.2f} s is not guarded")
    stored = TypeAdapter(type(preprocessing))
    if stored.validate_json(stored.dump_json(preprocessing)) != preprocessing:
        faults.append(f"its preprocessing {asdict(preprocessing)} does not outlast JSON")
    if faults:
        raise BackbeadError(f"The sensor '{kind.name}' fails its check: {'; '.join(faults)}.")


def _lasts(steps: list[Step], least_s: float) -> bool:
    return sum(step.end_s - step.start_s for step in steps) >= least_s


def _same(first: Any, second: Any) -> bool:
    if not isinstance(first, np.ndarray):
        return len(first) == len(second)
    return first.shape == second.shape and np.allclose(
        first, second, rtol=1e-4, atol=1e-4, equal_nan=True
    )


def _damaged(
    chunks: Iterable[Chunk], start_s: float, damage: str, is_sampled: bool
) -> Iterator[Chunk]:
    last = None
    for chunk in chunks:
        if last is None or not start_s < (chunk.time_s or 0.0) <= start_s + _DAMAGED_S:
            yield (last := chunk)
        elif damage != "lost":
            yield chunk._replace(data=last.data if damage == "frozen" else 0 * chunk.data)
        elif is_sampled:
            yield chunk._replace(data=np.nan * chunk.data)
