"""What the cell tells the monitor: the job, the ids, and the handshake."""

import threading
from dataclasses import dataclass, replace

from backbead.core.errors import about
from backbead.core.rig import JobRig, Rig
from backbead.core.sensor import SensorName
from backbead.judge.model import Model, load_model
from backbead.live.events import Setup
from backbead.live.gate import Gate

LONGEST_ID = 32
_STRAY = "the arc burned while seam_active was low"


@dataclass(frozen=True)
class Inputs:
    """All that a PLC may write."""

    job: int = 0
    part: str = ""
    seam: str = ""
    seam_active: bool = False
    ack: bool = False


def job_setups(
    model: Model, rig: Rig, sensors: SensorName | None, *, simulated: bool
) -> dict[int, Setup]:
    """Job 0 is the one in force until the PLC names another. Without jobs, it is the only one."""
    models: dict[str | None, Model] = {None: model}
    setups = {}
    for number, job in (rig.jobs or {0: JobRig()}).items():
        own = None
        if not job.record_only:
            if job.model not in models:
                with about(f"{rig.source or 'the rig'}, job {number}"):
                    models[job.model] = load_model(rig.folder / (job.model or "")).only(sensors)
            own = models[job.model]
        setups[number] = Setup(
            own,
            rig.for_job(job),
            job=number if rig.jobs else None,
            record_only=job.record_only,
            simulated=simulated,
            distrust=_distrust(own, job, number) if own and not simulated else None,
        )
    return setups


def _distrust(model: Model, job: JobRig, number: int) -> str | None:
    for is_so, key, what in (
        (model.simulated, "trust_simulated", "was trained on simulated welds"),
        (model.basis == "similarity", "trust_similarity", "has seen good welds alone"),
    ):
        if is_so and not getattr(job, key):
            return f"the model {what}, and [jobs.{number}] does not say {key} = true"
    return None


class Cell:
    """Without `setups`, as in a replay, inputs are taken and only the ids have an effect."""

    def __init__(self, gate: Gate, rig: Rig, setups: dict[int, Setup]) -> None:
        self._gate, self._rig, self._setups = gate, rig, setups
        self._lock = threading.Lock()
        self._has_handshake = False
        self.inputs = Inputs()
        self.acknowledged: int | None = None
        """The weld whose result the PLC has taken."""
        self.write()

    def write(self, **changes: int | str | bool) -> None:
        with self._lock:
            before = self.inputs
            self.inputs = now = replace(before, **changes)  # type: ignore[arg-type]
            gate = self._gate
            if now.ack and not before.ack and gate.latest and not gate.is_open:
                self.acknowledged = gate.latest.id
            if not self._setups:
                return
            unknown = Setup(None, self._rig, job=now.job)
            setup = self._setups.get(now.job, unknown)
            named = replace(setup, part=now.part or None, seam=now.seam or None)
            self._has_handshake |= now.seam_active
            # Once the PLC marks its seams, an arc outside them belongs to no part.
            gate.setup = replace(setup, distrust=_STRAY) if self._has_handshake else named
            if now.seam_active and not before.seam_active:
                gate.start_seam(named)
            elif before.seam_active and not now.seam_active:
                gate.end_seam()
