"""The running monitor: its threads, and what Python users call."""

import sqlite3
import threading
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from backbead.core.errors import BackbeadError, InputError, UsageError
from backbead.core.options import require_choice
from backbead.live.aftermath import Aftermath
from backbead.live.cell import TIP_CHANGED, Cell
from backbead.live.events import Event, Opened, Setup
from backbead.live.flow import Flow
from backbead.live.intake import Intake
from backbead.live.judgement import Listener
from backbead.live.judging import Judge
from backbead.live.latency import low_latency
from backbead.live.model_files import ModelFiles
from backbead.live.outputs.opening import open_outputs
from backbead.live.outputs.record import OutputState
from backbead.live.plan import Plan
from backbead.live.preview import Preview
from backbead.live.references import References
from backbead.live.segmenter import WeldSegmenter
from backbead.live.sources.opening import open_sources
from backbead.live.sources.source import keep_reading
from backbead.live.status import Health, Status, latencies_ms, vitals, weld_status
from backbead.live.store.database import own_store
from backbead.live.store.history import get_weld
from backbead.live.store.journal import Journal
from backbead.live.store.recorder import Recorder
from backbead.live.store.result_writer import ResultWriter, mark_interrupted
from backbead.live.worker import NOTES, join_by, start_thread
from backbead.model.stream import signal_rows
from backbead.sensors.registry import FRAMES, SIGNAL

_TICK_S = 0.05
_CLOSING_S = 4.0
_PYTHON = "your own loop"


class Monitor:
    """A running monitor. Get one from `monitor`, and use it in a `with` block.

    Attributes
    ----------
    url : str
        The address of its page.
    """

    def __init__(self, plan: Plan, store: Path) -> None:
        self.plan, self.url = plan, ""
        self._stop, self._ended = threading.Event(), threading.Event()
        self._threads: list[threading.Thread] = []
        self._unsaved: list[str] = []
        self.closing = ExitStack()
        try:
            self._assemble(store)
        except BaseException:
            self.close()
            raise

    def _assemble(self, store: Path) -> None:
        plan, closing = self.plan, self.closing
        self.store = closing.enter_context(own_store(store))
        try:
            last_id = mark_interrupted(self.store)
        except sqlite3.Error as error:
            raise InputError(f"{store}: the store cannot be used: {error}.") from None
        # These close only after the last weld has been judged and told.
        peers = closing.enter_context(ExitStack())
        rate_hz = plan.models[0].rate_hz if plan.models else None
        self._sources = open_sources(plan.rig, rate_hz, peers) if plan.from_hardware else []
        named = {one.sensor: one.name for one in self._sources} | dict.fromkeys(
            plan.rates_hz, _PYTHON
        )
        first = Setup(plan.model, plan.rig)
        self._journal = Journal(self.store.folder)
        past = self._journal.read()
        past.last_id = max(past.last_id, last_id)
        segmenter = WeldSegmenter(
            first,
            self._send,
            past=past,
            from_hardware=plan.from_hardware,
            clock=plan.clock,
        )
        self.intake = Intake(segmenter, from_hardware=plan.from_hardware)
        self.intake.begin(
            first, named, plan.rates_hz | {s.sensor: s.rate_hz for s in self._sources}
        )
        self.references = References(self.store, plan.models)
        self.cell = Cell(segmenter, plan.rig, plan.setups, self.references)
        self.model_files = ModelFiles(plan, self.cell, self.store, segmenter.rates_hz)
        self._aftermath = Aftermath(plan, self.store, self.references)
        self.preview = Preview(self.intake)

        self._writer = ResultWriter(self.store, self._journal)
        self._recorder = Recorder(self.store, self._writer, raw_frames=plan.raw_frames)
        listeners: list[Listener] = [self._writer.notify, self._aftermath.notify]
        self.judge = Judge(listeners, plan.clock)
        closing.callback(self._drain)
        self.state = OutputState(
            self.intake, self.judge, self.cell, self.model_files, is_replay=bool(plan.replay)
        )
        self._outputs = open_outputs(plan.rig, self.state, self.store, peers)
        listeners[:0] = [output.notify for output in self._outputs]

    def start(self) -> None:
        """Begin to read the sources."""
        self.closing.enter_context(
            low_latency(set(map(self.references.in_force, self.plan.models)))
        )
        self._threads = [
            start_thread("ticker", self._tick),
            start_thread("tidier", self._aftermath.run),
            start_thread("models", partial(self.model_files.follow, self._stop), yields=True),
        ]
        for source in self._sources:
            reading = partial(keep_reading, source, self.intake, self._stop)
            self._threads.append(start_thread(source.sensor, reading))
        if self.plan.replay:
            self._threads.append(start_thread("replay", self._replay))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def push_signal(
        self, current_a: ArrayLike, voltage_v: ArrayLike, position_mm: ArrayLike | None = None
    ) -> None:
        """Add the next samples, idle time included. Returns at once.

        Parameters
        ----------
        current_a, voltage_v : array_like, shape (n,)
            Amperes and volts at the monitor's rate. Use NaN, or a mask, for a lost sample.
        position_mm : array_like, shape (n,), optional
            The torch's position. Without it, position comes from the travel speed.
        """
        self.push(SIGNAL, signal_rows(current_a, voltage_v, position_mm))

    def push_frame(self, image: ArrayLike, time_s: float | None = None) -> None:
        """Add the next frame. Returns at once.

        Parameters
        ----------
        image : array_like, shape (height, width) or (height, width, 3)
            Grey or RGB, as the camera gives it.
        time_s : float, optional
            From the first sample. Without it, the frame is timed by its arrival.
        """
        self.push(FRAMES, image, time_s)

    def push(self, sensor: str, data: ArrayLike, time_s: float | None = None) -> None:
        """Add the next data of any sensor. Returns at once.

        Parameters
        ----------
        sensor : str
            Its name.
        data : array_like
            Samples of shape (n,) or (channels, n), or one frame. All sensors' first samples must
            be from the same instant.
        time_s : float, optional
            A frame's time from the first sample. Without it, the frame is timed by its arrival.
        """
        self._require_pushing()
        require_choice("sensor", sensor, (intake := self.intake).kinds)
        if not (kind := intake.kinds[sensor]).is_sampled:
            intake.flows.setdefault(sensor, Flow(_PYTHON, self.plan.clock))
            intake.push_frame(sensor, np.array(data), time_s)
            return
        if sensor not in intake.flows:
            raise UsageError(f"this monitor takes no {kind.column}. That needs `rate_hz`.")
        try:
            intake.push_samples(sensor, kind.prepare(data, self.plan.rig))
        except InputError:
            intake.segmenter.miss(sensor, "gave samples that were refused")
            raise

    def identify(self, *, part: str = "", seam: str = "") -> None:
        """Name the part and the seam of the welds that start from now on.

        Parameters
        ----------
        part, seam : str
            Up to 32 characters each. After a weld that was not `ok`, no weld under the same
            ids is, until this is called again.

        Raises
        ------
        UsageError
            If the outputs cannot carry an id. No weld is `ok` until a good one is given.
        """
        for name, cause in self.cell.identify(str(part).strip(), str(seam).strip()).items():
            raise UsageError(f"the {name}'s id is refused: {cause}.")

    def use_as_reference(self, weld: int, *, name: str = "Python") -> str:
        """Zero the model that judged a weld on that weld, from the next weld on.

        Parameters
        ----------
        weld : int
            The id of a recorded weld that was checked, and is good from end to end.
        name : str, default "Python"
            Who says so, for the note on Trends.

        Returns
        -------
        str
            What was measured.

        Raises
        ------
        InputError
            If the weld is from before the last tip change, is labelled with a defect, or differs
            from the training welds in more than a shift.
        """
        return self.references.adopt(get_weld(self.store, weld), name)

    def tip_changed(self, *, name: str = "Python") -> None:
        """Say that the contact tip was changed, which voids every model's reference.

        Parameters
        ----------
        name : str, default "Python"
            Who says so, for the note on Trends.
        """
        self.references.void(TIP_CHANGED, name)

    def wait(self, timeout_s: float | None = None) -> bool:
        """Wait until the replay has been judged to its end, or the monitor is closed.

        Parameters
        ----------
        timeout_s : float, optional
            Wait no longer than this.

        Returns
        -------
        bool
            False if the time ran out.
        """
        return self._ended.wait(timeout_s)

    def status(self) -> Status:
        """Give the state now, the weld in progress, the last result and the monitor's health.

        Returns
        -------
        Status
            With the fields of the API's `/api/status`.
        """
        now, judge, recorder = vitals(self.intake, self.judge), self.judge, self._recorder
        setup = now.current.weld.setup if now.current else self.intake.segmenter.setup
        replay, inputs = self.plan.replay, self.cell.inputs
        problems = [recorder.problem, self._writer.problem, replay.problem if replay else None]
        problems.append(self.model_files.problem)
        median_ms, p99_ms = latencies_ms(judge)
        health = Health(
            sources={sensor: flow.health() for sensor, flow in list(self.intake.flows.items())},
            outputs={output.name: output.problem for output in self._outputs},
            heartbeat=judge.heartbeat,
            frames_judged=judge.frames,
            frames_skipped=judge.frames_skipped,
            frames_unrecorded=recorder.frames_dropped,
            frames_lost=sum(flow.lost for flow in list(self.intake.flows.values())),
            samples_lost=judge.samples_lost,
            latency_ms=median_ms,
            latency_p99_ms=p99_ms,
            disk_free_gb=round(recorder.free_bytes / 1e9, 1),
            problems=[problem for problem in problems if problem],
        )
        model = (
            setup.model if now.current else setup.model and self.references.in_force(setup.model)
        )
        objections = [
            *(setup.objections if now.current else self.cell.objections),
            *(model.card.objections(setup.rig) if model else ()),
        ]
        has_ended = now.mode == "waiting" and self._ended.is_set()
        return Status(
            time_s=time.monotonic(),
            mode="ended" if has_ended else now.mode,
            fault=now.fault,
            now=now.now,
            weld=weld_status(now.current) if now.current else None,
            last=weld_status(now.last) if now.last else None,
            is_waiting_for_ack=bool(now.last and self.state.is_news(now.last)),
            may_be_another_part=bool(now.last and self.state.may_be_another_part(now.last)),
            simulated=setup.is_simulated,
            replay=bool(replay),
            model=setup.model.identity.file if setup.model else None,
            model_sha256=setup.model_sha256,
            cell=self.state.name,
            basis=setup.model.basis if setup.model else None,
            distrust="; ".join(objections) or None,
            reference=model.card.reference.time if model and model.card.reference else None,
            part=inputs.part,
            seam=inputs.seam,
            health=health,
        )

    def close(self) -> None:
        """Save the weld in progress, and stop. If its arc still burns, it is interrupted.

        Raises
        ------
        BackbeadError
            If results could not be saved. The message lists them.
        """
        self._stop.set()
        self.closing.close()
        NOTES.finish(0.5)
        self._ended.set()
        unsaved, self._unsaved = self._unsaved, []
        if unsaved:
            raise BackbeadError(
                f"{self.store.folder}: these results could not be saved, and are lost. Is the "
                f"disk full? {'; '.join(unsaved)}."
            )

    def _require_pushing(self) -> None:
        if self._stop.is_set():
            raise UsageError("this monitor is closed.")
        if self.plan.replay or self.plan.from_hardware:
            raise UsageError("this monitor has sources of its own, and takes no other data.")

    def _send(self, event: Event) -> None:
        if isinstance(event, Opened):
            self._writer.remember(self.intake.segmenter.memory)
        self.judge.inbox.put(event)
        self._recorder.inbox.put(event)

    def _tick(self) -> None:
        while not self._stop.wait(_TICK_S):
            self.intake.tick()
            self._writer.remember(self.intake.segmenter.memory)

    def _replay(self) -> None:
        assert self.plan.replay
        self.plan.replay.run(self.intake, self.cell, self._stop)
        latest = self.intake.segmenter.latest
        while not self._stop.wait(0.01):
            last = self.judge.last
            is_judged = latest is None or (last is not None and last.weld is latest)
            if (
                is_judged
                and self._recorder.is_idle
                and self._writer.is_idle
                and self._aftermath.is_idle
            ):
                break
        for flow in self.intake.flows.values():
            flow.resting = "ended"
        self._ended.set()

    def _drain(self) -> None:
        deadline_s = time.monotonic() + _CLOSING_S
        self.intake.flush()
        self.intake.segmenter.stop()
        self.judge.inbox.close()
        self._recorder.inbox.close()
        join_by(deadline_s - 1, self.judge.thread, self._recorder.thread)
        self._writer.remember(self.intake.segmenter.memory)
        self._writer.close()
        join_by(deadline_s, self._writer.thread)
        self._unsaved = self._writer.unsaved
        self._aftermath.close()
        join_by(time.monotonic() + 0.5, *self._threads)
