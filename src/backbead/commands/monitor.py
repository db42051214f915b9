"""Judge live, with a page for the operator and a history."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from backbead.campaign.inputs import Inputs, find_welds
from backbead.core.cell_rig import OutputsRig
from backbead.core.errors import InputError, OnError, UsageError, about
from backbead.core.rig import Rig
from backbead.core.rig_file import RigLike, find_rig
from backbead.live.cell import job_setups
from backbead.live.monitor import Monitor
from backbead.live.plan import Plan
from backbead.live.sockets import LOOPBACK
from backbead.live.sources.replay import Replay
from backbead.live.status import WeldStatus
from backbead.live.store.retention import Retention
from backbead.live.web.server import serving
from backbead.model.judging import require_judgeable
from backbead.model.model import JobModels, Model, RateLike, pushed_rates
from backbead.sensors.registry import FRAMES, SIGNAL, Sensors

PORT = 8765
STORE = "backbead-store"

log = logging.getLogger("backbead")


def monitor(
    model: Model | str | Path | None = None,
    *,
    rig: RigLike = None,
    replay: Inputs | None = None,
    speed: float = 1.0,
    rate_hz: RateLike = None,
    simulated: bool = False,
    sensors: Sensors = None,
    store: str | Path = STORE,
    host: str = LOOPBACK,
    port: int = PORT,
    keep_days: float | None = None,
    keep_gb: float | None = None,
    raw_frames: bool = False,
    on_result: Callable[[WeldStatus], None] | None = None,
    on_error: OnError = None,
) -> Monitor:
    """Start a monitor with its page and its history, and return at once.

    It reads `replay`, or else the rig's sources. With neither, push the data yourself.

    Parameters
    ----------
    model : Model, str or Path, optional
        A model, or its file. Without one, welds are recorded and checked against the rig's limits.
        A file that is replaced serves from the next weld on.
    rig : Rig, str or Path, optional
        With the sources, the outputs and the jobs.
    replay : str, Path or a list of them, optional
        Recordings, folders or campaigns to play once.
    speed : float, default 1
        Of the replay, against the true pace.
    rate_hz : float or dict, optional
        For data that you push: the rate of current and voltage, or each sampled sensor's by name.
    simulated : bool, default False
        Marks the data that you push as made up.
    sensors : str or list of str, optional
        Judge by these of the model's sensors alone. Otherwise it takes all of them to pass a weld.
    store : str or Path, default "backbead-store"
        The folder of the history.
    host : str, default "127.0.0.1"
        The page's address. Any but loopback gets a token.
    port : int, default 8765
        The page's port. 0 takes any free one.
    keep_days, keep_gb : float, optional
        Beyond this age or size, the recordings of unlabelled `ok` welds are removed.
    raw_frames : bool, default False
        Record frames without compressing them.
    on_result : callable, optional
        Gets each weld's status when it has ended, on a thread of the monitor's.
    on_error : callable, optional
        Gets the `InputError` of each recording that cannot be replayed. By default it is logged.

    Returns
    -------
    Monitor
        Its page is at `url`. Close it, or use it in a `with` block.
    """
    if not 0 < speed < math.inf:
        raise UsageError("the speed is a number above 0.")
    models = JobModels(model, sensors)
    plan = (
        _replay_plan(models, rig, replay, speed, on_error)
        if replay
        else live_plan(models, find_rig(rig), rate_hz, simulated=simulated)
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
    models: JobModels, rig: RigLike, inputs: Inputs, speed: float, on_error: OnError
) -> Plan:
    """A fault that shows only while playing has no caller left to raise it to."""
    welds = find_welds(inputs, rig, on_error)
    for weld in welds if len(welds) == 1 else ():
        require_judgeable(models.of(weld), weld, None)
        if missing := [p for p in weld.recordings.values() if not p.exists()]:
            raise InputError(f"{missing[0]}: there is no such file.")
    if not welds:
        raise InputError("there is nothing to replay.")
    if not any(weld.rig.has_procedure or weld.job is not None for weld in welds):
        _require_model(models)
    # A rig that merely lies beside the file may be that of a cell in production.
    own = welds[0].rig
    if own.has_outputs and rig is None:
        log.info(f"The outputs in {own.source} stay closed. A replay drives them only with --rig.")
        own = own.model_copy(update={"outputs": OutputsRig()})
    elif own.has_outputs:
        log.warning("This replay drives the rig's outputs. None of its welds will be OK.")
    tell = on_error or (lambda error: log.warning(str(error)))
    replay = Replay(welds, models, speed, tell, drives_outputs=own.has_outputs)
    return Plan(model=models.usual, rig=own, replay=replay)


def _require_model(models: JobModels) -> None:
    if models.usual is None:
        raise UsageError(
            "give a model, or a rig with [limits]. `backbead inspect --draft-limits` drafts those."
        )


def live_plan(models: JobModels, rig: Rig, rate_hz: RateLike, *, simulated: bool) -> Plan:
    from_hardware = bool(rig.signal.source or rig.camera.source) and rate_hz is None
    setups = job_setups(models, rig, simulated=simulated)
    if not any(setup.sensors for setup in setups.values()):
        _require_model(models)
    model = models.usual or next((one.model for one in setups.values() if one.model), None)
    rates_hz = {} if from_hardware else pushed_rates(model, rate_hz)
    has_signal = rig.signal.source if from_hardware else SIGNAL in rates_hz
    if not has_signal and any(setup.rig.has_procedure for setup in setups.values()):
        raise UsageError(
            "limits and passes need current and voltage. Give a `source` under [signal], `replay`, "
            "or `rate_hz` to push samples yourself."
        )
    for one in (setup.model for setup in setups.values() if setup.model):
        if from_hardware:
            with about(rig.source or "the rig"):
                _require_sources(one, rig)
        elif lacking := [n for n, k in one.kinds.items() if k.is_sampled and n not in rates_hz]:
            own = f" It needs a rate for '{lacking[0]}'." * (lacking != [SIGNAL])
            raise UsageError(
                f"give `replay`, a rig with sources, or `rate_hz` to push samples yourself.{own}"
            )
        one.require_rates(rates_hz, rig)
    return Plan(
        model=models.usual,
        rig=rig,
        setups=setups,
        from_hardware=from_hardware,
        rates_hz=rates_hz,
        files=models.by_file,
        reopened=lambda path: live_plan(models.reopened(path), rig, rate_hz, simulated=simulated),
    )


def _require_sources(model: Model, rig: Rig) -> None:
    sources = {SIGNAL: rig.signal.source, FRAMES: rig.camera.source}
    alone = " Or judge by the other sensor alone, with --sensors." * (len(model.sensors) > 1)
    for name, kind in model.kinds.items():
        if name not in sources:
            raise InputError(f"the sensor '{name}' has no live source. Push it from Python.{alone}")
        if not sources[name]:
            raise InputError(f"the model needs a `source` under [{kind.column}].{alone}")
    if (rig.signal.source or "").startswith("tcp://"):
        model.require_rates({SIGNAL: rig.signal.rate_hz}, rig)
