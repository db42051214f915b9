"""An NI-DAQmx module, such as the NI-9229 in a cDAQ-9174."""

import threading
from importlib.util import find_spec
from typing import Any

import numpy as np

from backbead.core.errors import BackbeadError, InputError, missing_extra
from backbead.core.rig import SignalRig
from backbead.core.sensor import STEPS_PER_S
from backbead.live.intake import Intake
from backbead.live.sources.wiring import Wiring
from backbead.sensors.registry import SIGNAL

_OVERRUNS = (-200279, -200361)
_BUFFER_S, _TIMEOUT_S = 5, 1.0


class NiSource:
    sensor = SIGNAL
    rate_hz: float | None

    def __init__(self, address: str, rig: SignalRig, rate_hz: float) -> None:
        """The module takes the nearest rate that it can do at or above `rate_hz`."""
        if not find_spec("nidaqmx"):
            raise BackbeadError(missing_extra("An NI source", "ni"))
        self.name, self._device = address, address.removeprefix("ni://").strip("/")
        self._wiring, self.rate_hz = Wiring(rig), rate_hz
        if not self._device or "/" in self._device:
            raise InputError(f"'{address}' must name a module alone, such as ni://cDAQ1Mod1.")
        import nidaqmx

        try:
            nidaqmx.Task().close()
        except (nidaqmx.errors.DaqNotFoundError, nidaqmx.errors.DaqNotSupportedError):
            raise InputError(
                "NI's driver is not installed. Install NI-DAQmx from ni.com."
            ) from None

    def read(self, intake: Intake, stop: threading.Event) -> None:
        import nidaqmx

        try:
            with nidaqmx.Task() as task:
                self._acquire(task, intake, stop)
        except nidaqmx.errors.DaqError as error:
            raise InputError(
                f"{str(error).splitlines()[0].rstrip('.')} ({error.error_code})"
            ) from None

    def _acquire(self, task: Any, intake: Intake, stop: threading.Event) -> None:
        import nidaqmx.system

        # The widest range: the default of ±5 V would clip an arc's voltage.
        ranges_v = nidaqmx.system.Device(self._device).ai_voltage_rngs
        for channel in self._wiring.channels:
            name = f"ai{channel - 1}" if isinstance(channel, int) else channel
            task.ai_channels.add_ai_voltage_chan(
                f"{self._device}/{name}", min_val=min(ranges_v), max_val=max(ranges_v)
            )
        task.timing.cfg_samp_clk_timing(
            self.rate_hz,
            sample_mode=nidaqmx.constants.AcquisitionType.CONTINUOUS,
            samps_per_chan=round(_BUFFER_S * (self.rate_hz or 0)),
        )
        rate_hz = task.timing.samp_clk_rate
        intake.segmenter.set_rate(SIGNAL, rate_hz)
        task.start()
        is_new = True
        while not stop.is_set():
            try:
                raw = task.read(round(rate_hz / STEPS_PER_S), timeout=_TIMEOUT_S)
            except nidaqmx.errors.DaqError as error:
                if error.error_code not in _OVERRUNS:
                    raise
                task.stop()
                task.start()
                is_new = True
                continue
            intake.push_samples(SIGNAL, self._wiring.scaled(np.array(raw)), after_a_gap=is_new)
            is_new = False

    def close(self) -> None:
        """The task ends with `read`."""
