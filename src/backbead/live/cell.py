"""What the cell tells the monitor: the job, the ids, and the handshake."""

import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace

from backbead.core.cell_rig import LONGEST_ID
from backbead.core.procedure import JobRig
from backbead.core.rig import Rig
from backbead.live.events import Setup
from backbead.live.references import References
from backbead.live.seams import Ids
from backbead.live.segmenter import WeldSegmenter
from backbead.model.model import JobModels, Model

TIP_CHANGED = "The tip was changed"
_TRUSTED_INPUTS = {"job", "part", "seam", "seam_active"}
_STRAY = (
    "the arc burned while seam_active was low. If the cell no longer uses it, set "
    "handshake = false under [cell]"
)
_UNDER_WAY = "the seam may have begun before the monitor did: seam_active was never seen low"


@dataclass(frozen=True)
class Inputs:
    """All that a PLC may write."""

    job: int = 0
    part: str = ""
    seam: str = ""
    seam_active: bool = False
    ack: bool = False
    tip_changed: bool = False
    simulated: bool = False
    """Marks the next seam's data as made up."""


def job_setups(models: JobModels, rig: Rig, *, simulated: bool) -> dict[int, Setup]:
    """Job 0 is the one in force until the PLC names another. Without jobs, it is the only one."""
    setups = {}
    # A live weld is no excerpt, whatever the rig says of files.
    rig = rig.with_judging(excerpts=False)
    for number, job in (rig.jobs or {0: JobRig()}).items():
        own = rig.for_job(job)
        model = models.for_job(rig, number) if own.process.has_root else None
        setups[number] = Setup(
            model,
            own,
            job=number if rig.jobs else None,
            simulated=simulated,
            objections=distrust(model, job, number)
            if model and rig.has_outputs and not simulated
            else (),
        )
    return setups


def distrust(model: Model, job: JobRig, number: int) -> tuple[str, ...]:
    """Why a model may not pass real parts in a cell."""
    return tuple(
        f"the model {what}, and [jobs.{number}] does not say {key} = true"
        for is_so, key, what in (
            (model.simulated, "trust_simulated", "was trained on simulated welds"),
            (model.basis == "similarity", "trust_similarity", "has seen good welds alone"),
        )
        if is_so and not getattr(job, key)
    )


def id_fault(text: str, rig: Rig) -> str | None:
    """Why the outputs could not tell this id from another."""
    if len(text) > LONGEST_ID:
        return f"it has {len(text)} characters, and an id has at most {LONGEST_ID}"
    if rig.outputs.modbus and not all(0 < ord(letter) < 256 for letter in text):
        return "Modbus can carry only Western letters (Latin-1)"
    return None


class Cell:
    """Without `setups`, as in a replay, only the ids that a person gives have an effect."""

    def __init__(
        self, segmenter: WeldSegmenter, rig: Rig, setups: dict[int, Setup], references: References
    ) -> None:
        self.references, references.on_change = references, self._refresh
        self._segmenter, self._rig, self._setups = segmenter, rig, setups
        self._lock = threading.RLock()
        self._past = past = segmenter.past
        if rig.cell.handshake is not None:
            past.has_handshake = rig.cell.handshake
        self._was_low = self._uses_ack = False
        self._seams = 0
        self._writers: dict[str, str] = {}
        self._doubts: dict[str, str] = {}
        """For each input that cannot be trusted until it is written again, why not."""
        if past.job and 0 in setups:
            self._doubts["job"] = f"the job was {past.job} before the monitor was restarted"
        kept = past.in_force if setups or past.by_person else Ids()
        self.inputs = Inputs(part=kept.part, seam=kept.seam)
        if kept.part and segmenter.can_miss_welds:  # the part may have changed meanwhile
            self._doubts["part"] = "the monitor was restarted"
        self.acknowledged: int | None = None
        """The weld whose result the PLC has taken."""
        self.objections: tuple[str, ...] = ()
        """Why the next seam cannot be ok."""
        self._apply()

    @property
    def problem(self) -> str | None:
        """What keeps the next weld from being ok."""
        is_unknown = bool(self._setups) and self.inputs.job not in self._setups
        unknown = [f"job {self.inputs.job} is not in the rig"] * is_unknown
        return "; ".join([*self._objections(), *unknown]) or None

    def identify(self, part: str, seam: str) -> dict[str, str]:
        """From a person or a caller, who thereby also says that the next weld is a new seam."""
        with self._lock:
            self._segmenter.stop_waiting()
            if not (self._past.precedent and self._past.precedent.by_handshake):
                self._segmenter.acknowledge()
            return self._write("", {"part": part, "seam": seam})

    def write(self, writer: str, **changes: int | str | bool) -> dict[str, str]:
        """From the output named `writer`. Gives the inputs that are refused, with the cause."""
        with self._lock:
            # A replay has nothing to do with the part that is in the cell.
            kept = {k: value for k, value in changes.items() if self._setups or k == "ack"}
            return self._write(writer, kept)

    def distrust(self, writer: str, cause: str, *, since_s: float) -> None:
        """What `writer` was sent in the last `since_s` may have been lost."""
        with self._lock:
            own = {name for name, last in self._writers.items() if last == writer} & _TRUSTED_INPUTS
            if own and len(self._setups) > 1 and "job" not in self._writers:
                own.add("job")
            self._doubt(own, cause, since_s)

    def refuse(self, names: Iterable[str], cause: str) -> None:
        """A write of these inputs has failed, so their old values must not stay in force."""
        with self._lock:
            self._doubt({name for name in names if self._setups} & _TRUSTED_INPUTS, cause, 0.0)

    def _doubt(self, names: set[str], cause: str, since_s: float) -> None:
        self._doubts = dict.fromkeys(names, cause) | self._doubts
        if names:
            after_s = -math.inf if "seam_active" in names else self._segmenter.clock() - since_s
            self._segmenter.object_to_open(f"{cause} during the weld", opened_after_s=after_s)
        self._apply()

    def _write(self, writer: str, changes: dict[str, int | str | bool]) -> dict[str, str]:
        before, segmenter = self.inputs, self._segmenter
        # An edge may have been lost.
        was_active = before.seam_active and "seam_active" not in self._doubts
        faults = {k: id_fault(v, self._rig) for k, v in changes.items() if isinstance(v, str)}
        refused = {name: fault for name, fault in faults.items() if fault}
        # The id before a refused one must not stay in force.
        self.inputs = now = replace(before, **changes | dict.fromkeys(refused, ""))  # type: ignore[arg-type]
        self._writers |= dict.fromkeys(changes, writer)
        self._doubts = {name: why for name, why in self._doubts.items() if name not in changes}
        self._doubts |= {name: f"an id was refused: {fault}" for name, fault in refused.items()}
        if changes.keys() & {"part", "seam"}:
            self._past.in_force, self._past.by_person = Ids(0, now.part, now.seam), not writer
        self._past.has_handshake |= now.seam_active
        self._past.job = now.job if "job" in changes else self._past.job
        if changes.get("seam_active") is False:
            self._was_low = True
            segmenter.end_seam()
        if now.ack and not before.ack:
            segmenter.stop_waiting()
            self._uses_ack, self.acknowledged = True, segmenter.acknowledge() or self.acknowledged
        if now.tip_changed and not before.tip_changed:
            self.references.void(TIP_CHANGED, writer)
        named = self._apply()
        if changes.get("seam_active") and not was_active:
            self._seams += 1
            segmenter.start_seam(named, expects_ack=self._uses_ack)
            self.inputs = replace(self.inputs, simulated=False)
        elif changes.get("seam_active") and self._seams == 1 and not self._was_low:
            # A PLC that writes in every cycle would have shown it low.
            segmenter.object_to_open(_UNDER_WAY)
        return refused

    def use(self, setups: dict[int, Setup]) -> None:
        """For the welds that start from now on."""
        with self._lock:
            self._setups = setups
            self._apply()

    def _refresh(self) -> None:
        with self._lock:
            self._apply()

    def _apply(self) -> Setup:
        """Tell the segmenter how to judge an arc that starts now. Gives how to judge a seam."""
        now = self.inputs
        setup = self._setups.get(now.job, Setup(None, self._rig, job=now.job, is_unknown_job=True))
        model = setup.model and self.references.in_force(setup.model)
        setup = replace(setup, model=model, ids=Ids(now.job, now.part, now.seam))
        setup = replace(setup, simulated=setup.simulated or now.simulated)
        objections = (*setup.objections, *self._objections())
        named = replace(setup, part=now.part or None, seam=now.seam or None, objections=objections)
        self.objections = objections if self._setups else self._segmenter.setup.objections
        if self._setups:
            # Once the PLC marks its seams, an arc outside them belongs to no part.
            stray = replace(setup, objections=(_STRAY, *setup.objections))
            self._segmenter.configure(stray if self._past.has_handshake else named)
        return named

    def _objections(self) -> list[str]:
        names: dict[str, list[str]] = {}
        for name, why in sorted(self._doubts.items()):
            names.setdefault(why, []).append(f"`{name}`")
        return [f"{why}. Write {' and '.join(some)} again" for why, some in names.items()]
