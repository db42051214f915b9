"""Judge live, with a page for the operator and a history."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from backbead.campaign.inputs import Inputs, find_welds
from backbead.core.errors import InputError, OnError, UsageError, about
from backbead.core.rig import OutputsRig, Rig, RigLike, find_rig
from backbead.core.sensor import SensorName
from backbead.judge.model import Model, load_model
from backbead.live.cell import job_setups
from backbead.live.monitor import Monitor, Plan
from backbead.live.sockets import LOOPBACK
from backbead.live.sources.replay import Replay
from backbead.live.status import WeldStatus
from backbead.live.store.retention import Retention
from backbead.live.web.server import serving

PORT = 8765
STORE = "backbead-store"

log = logging.getLogger("backbead")


def monitor(
    model: Model | str | Path,
    *,
    rig: RigLike = None,
    replay: Inputs | None = None,
    speed: float = 1.0,
    rate_hz: float | None = None,
    simulated: bool = False,
    sensors: SensorName | None = None,
    store: str | Path = STORE,
    host: str = LOOPBACK,
    port: int = PORT,
    keep_days: float | None = None,
    keep_gb: float | None = None,
    raw_frames: bool = False,
    on_result: Callable[[WeldStatus], None] | None = None,
    on_error: OnError = None,
) -> Monitor:
    """Start a monitor, and return at once. Its page is at `url`; port 0 takes any free one.

    It reads `replay`, at `speed` times the true pace, or else the rig's sources. With neither,
    push the data yourself: `rate_hz` is then the signal's, and `simulated` marks it as made up.
    """
    if not 0 < speed < math.inf:
        raise UsageError("the speed is a number above 0.")
    model = (model if isinstance(model, Model) else load_model(model)).only(sensors)
    plan = (
        _replay_plan(model, rig, replay, speed, on_error)
        if replay
        else live_plan(model, find_rig(rig), sensors, rate_hz, simulated=simulated)
    )
    retention = Retention(keep_days, keep_gb)
    running = Monitor(
        replace(plan, retention=retention, raw_frames=raw_frames, on_result=on_result), Path(store)
    )
    try:
        running.url = running.closing.enter_context(serving(running, host, port))
        running.start()
    except BaseException:
        running.close()
        raise
    return running


def _replay_plan(
    model: Model, rig: RigLike, inputs: Inputs, speed: float, on_error: OnError
) -> Plan:
    """A fault that shows only while playing has no caller left to raise it to."""
    welds = find_welds(inputs, rig, on_error)
    for weld in welds if len(welds) == 1 else ():
        model.require_recording(weld)
        if missing := [p for p in (weld.signal, weld.camera) if p and not p.exists()]:
            raise InputError(f"{missing[0]}: there is no such file.")
    if not welds:
        raise InputError("there is nothing to replay.")
    # A rig that merely lies beside the file may be that of a cell in production.
    own = welds[0].rig
    if own.has_outputs and rig is None:
        log.info(f"The outputs in {own.source} stay closed. A replay drives them only with --rig.")
        own = own.model_copy(update={"outputs": OutputsRig()})
    elif own.has_outputs:
        log.warning("This replay drives the rig's outputs. None of its welds will be OK.")
    tell = on_error or (lambda error: log.warning(str(error)))
    replay = Replay(welds, model, speed, tell, drives_outputs=own.has_outputs)
    return Plan(model=model, rig=own, replay=replay)


def live_plan(
    model: Model, rig: Rig, sensors: SensorName | None, rate_hz: float | None, *, simulated: bool
) -> Plan:
    from_hardware = bool(rig.signal.source or rig.camera.source) and rate_hz is None
    setups = job_setups(model, rig, sensors, simulated=simulated)
    models = [setup.model for setup in setups.values() if setup.model]
    if from_hardware:
        with about(rig.source or "the rig"):
            for one in models:
                _require_sources(one, rig)
    elif rate_hz is None and any("arc" in one.sensors for one in models):
        raise UsageError(
            "give `replay`, a rig with sources, or `rate_hz` to push samples yourself."
        )
    else:
        for one in models:
            one.arc_sensor(rate_hz, rig)  # refuses a rate that is too slow
    return Plan(model=model, rig=rig, setups=setups, from_hardware=from_hardware, rate_hz=rate_hz)


def _require_sources(model: Model, rig: Rig) -> None:
    for sensor, table, source in (
        ("arc", "signal", rig.signal.source),
        ("camera", "camera", rig.camera.source),
    ):
        if sensor in model.sensors and not source:
            alone = " Or judge by the other sensor alone, with --sensors." * (
                len(model.sensors) > 1
            )
            raise InputError(f"the model needs a `source` under [{table}].{alone}")
    if (rig.signal.source or "").startswith("tcp://"):
        model.arc_sensor(rig.signal.rate_hz, rig)
