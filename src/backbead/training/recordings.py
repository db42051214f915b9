"""A weld's recordings, looked through once for training and scoring."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from backbead.campaign.checks import Levels
from backbead.campaign.weld import Weld
from backbead.core.cache import ArrayCache
from backbead.core.errors import InputError, about
from backbead.core.options import TrainingOptions
from backbead.model.procedure import root_of
from backbead.sensors.kind import Chunk, Perturbation, SensorKind, Summary
from backbead.sensors.recordings import HeldRecordings, WeldRecordings, on_the_clock


@dataclass(frozen=True, eq=False)
class Recorded:
    """What is kept of a weld's recordings. Those that are quick to read are read again."""

    weld: Weld
    kinds: dict[str, SensorKind]
    summaries: dict[str, Summary]
    simulated: bool
    damage: tuple[str, ...]
    whole: Weld
    """With any passes after the root, which `weld` leaves out."""
    held: HeldRecordings | None = None

    def holding(self) -> "Recorded":
        """For work that goes through the same samples several times."""
        sampled = {name: kind for name, kind in self.kinds.items() if kind.is_sampled}
        return replace(self, held=WeldRecordings(self.weld, sampled).held)

    @property
    def fingerprints(self) -> frozenset[int]:
        return frozenset().union(*(one.fingerprints for one in self.summaries.values()))

    @property
    def levels(self) -> Levels:
        known = {name: v for one in self.summaries.values() for name, v in one.levels.items()}
        return Levels(*map(known.get, Levels._fields))

    def prepared(
        self, sensor: str, change: Perturbation | None = None
    ) -> tuple[float | None, Iterator[Chunk]]:
        """One sensor's rate and its chunks, as its extractor takes them."""
        kind, weld, kept = self.kinds[sensor], self.weld, self.summaries[sensor].chunks
        if kept is not None and change is None:
            rate_hz = self.summaries[sensor].rate_hz
            return rate_hz, on_the_clock(iter(kept), weld, kind, rate_hz)
        files = WeldRecordings(weld, {sensor: kind}, self.held)
        return files.rates_hz[sensor], files.prepared(sensor, change=change)


def read_weld(
    weld: Weld,
    kinds: Mapping[str, SensorKind],
    cache: ArrayCache,
    held: HeldRecordings | None = None,
) -> Recorded:
    whole, weld = weld, root_of(weld)
    files, summaries = WeldRecordings(weld, kinds, held), {}
    if not files.opened:
        raise InputError(f"weld '{weld.name}' has no recording of the model's sensor.")
    damage = [f"Weld '{weld.name}': {weld.broke_off}"] if weld.broke_off else []
    for name, recording in files.opened.items():
        with about(files.paths[name]):
            summaries[name] = summary = kinds[name].summarize(recording, weld.rig, cache)
            if len(files.opened) > 1 and summary.chunks and summary.chunks[0].time_s is None:
                raise InputError(
                    "its frames have no times, so they cannot be lined up with the signal. Give "
                    "`fps` under [camera] in rig.toml."
                )
        damage += [f"{files.paths[name]}: {recording.damage}"] if recording.damage else []
    own = {name: kinds[name] for name in summaries}
    return Recorded(weld, own, summaries, files.simulated, tuple(damage), whole, held)


def at_common_rates(recorded: Sequence[Recorded]) -> list[Recorded]:
    """Each with the campaign's slowest rates, so that any fold's model can score every weld."""

    def slowed(name: str, summary: Summary) -> Summary:
        if summary.rate_hz is None or summary.chunks is not None:
            return summary
        return replace(summary, rate_hz=slowest_hz[name])

    slowest_hz: dict[str, float] = {}
    for name, summary in (pair for one in recorded for pair in one.summaries.items()):
        if rate_hz := summary.rate_hz:
            slowest_hz[name] = min(slowest_hz.get(name, rate_hz), rate_hz)
    return [
        replace(r, summaries={n: slowed(n, s) for n, s in r.summaries.items()}) for r in recorded
    ]


def suited(options: TrainingOptions, recorded: Sequence[Recorded]) -> dict[str, Any]:
    """Each sensor's preprocessing that suits these recordings."""
    kinds = {name: kind for one in recorded for name, kind in one.kinds.items()}
    return {
        name: kind.preprocessing([r.summaries[name] for r in recorded if name in r.kinds], options)
        for name, kind in kinds.items()
    }
