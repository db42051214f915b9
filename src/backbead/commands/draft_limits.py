"""Draft the limits of a procedure from good welds."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tomli_w

from backbead.campaign.inputs import Inputs, find_welds
from backbead.campaign.labels import is_labelled_bad
from backbead.campaign.weld import Weld
from backbead.core.errors import InputError, OnError, each
from backbead.core.results import Measured
from backbead.core.rig_file import RigLike
from backbead.core.words import counted
from backbead.engine.seam_decision import CheckedPass
from backbead.model.procedure import check_procedure, signal_of
from backbead.sensors.recordings import require_recording
from backbead.sensors.registry import SIGNAL, sensor_kinds

_MARGIN = 0.05
_ENOUGH_WELDS = 3

log = logging.getLogger("backbead")


@dataclass(frozen=True)
class DraftedLimits:
    """The limits for one job and pass.

    Attributes
    ----------
    job : int or None
    pass_name : str or None
    welds : list of str
        Those that they were drafted from.
    efficiency : float
        That of the heat input.
    limits : dict
        For each quantity, its lowest and its highest.
    simulated : bool
    toml : str
        The same as lines for rig.toml.
    """

    job: int | None
    pass_name: str | None
    welds: list[str]
    efficiency: float
    limits: dict[str, list[float]]
    simulated: bool
    toml: str


def draft_limits(
    inputs: Inputs, *, rig: RigLike = None, on_error: OnError = None
) -> list[DraftedLimits]:
    """Draft limits that good welds keep: the range of their running means, and 5% either side.

    Parameters
    ----------
    inputs : str, Path, Campaign or a list of them
        Recordings, folders of them, or campaigns. Welds that are labelled with a defect are left
        out, and all others are taken as good.
    rig : Rig, str or Path, optional
        By default, the rig.toml beside each input.
    on_error : callable, optional
        Gets the `InputError` of each input that cannot be used, and the rest is still done. By
        default, the first one is raised.

    Returns
    -------
    list of DraftedLimits
        One for each job and pass.
    """
    groups = defaultdict[tuple[Any, ...], list[tuple[Weld, CheckedPass, bool]]](list)
    for found in each(_measured, find_welds(inputs, rig, on_error), on_error):
        for weld, one, is_simulated in found:
            process = one.rig.process
            groups[weld.job, process.pass_name, process.efficiency].append(
                (weld, one, is_simulated)
            )
    if not groups:
        raise InputError("there is no good weld with a settled arc to draft limits from.")
    ordered = sorted(groups.items(), key=lambda one: not one[1][0][1].rig.process.has_root)
    return [_drafted(*key, *zip(*own, strict=True)) for key, own in ordered]


def _measured(weld: Weld) -> list[tuple[Weld, CheckedPass, bool]]:
    if weld.broke_off or is_labelled_bad(weld):
        log.info(f"Weld '{weld.name}' is not a good one, and is left out.")
        return []
    require_recording(weld, {SIGNAL: sensor_kinds()[SIGNAL]})
    files = signal_of(weld)
    passes = check_procedure(files.prepared(SIGNAL), files.rates_hz[SIGNAL], weld.rig)
    if not (usable := [one for one in passes if any(m.min is not None for m in one.measured)]):
        raise InputError(f"{weld.recording}: it has too little settled arc at 1,000 Hz or more.")
    return [(weld, one, files.simulated) for one in usable]


def _drafted(
    job: int | None,
    name: str | None,
    efficiency: float,
    welds: Sequence[Weld],
    passes: Sequence[CheckedPass],
    simulated: Sequence[bool],
) -> DraftedLimits:
    by_quantity = defaultdict[str, list[Measured]](list)
    for measured in (m for one in passes for m in one.measured if m.min is not None):
        by_quantity[measured.quantity].append(measured)
    limits = {
        key: [
            _rounded(max(min(one.min or 0.0 for one in own), 0.0) * (1 - _MARGIN), math.floor),
            _rounded(max(one.max or 0.0 for one in own) * (1 + _MARGIN), math.ceil),
        ]
        for key, own in by_quantity.items()
        if len(own) == len(passes)
    }
    process, source = (
        passes[0].rig.process,
        counted(len(welds), "simulated weld" if any(simulated) else "weld"),
    )
    lines = [f"# Drafted from {source}. Check them against your procedure."]
    if len(welds) < _ENOUGH_WELDS:
        lines.append("# With so few, a normal new weld may break them.")
    table = "" if job is None else f"jobs.{job}."
    is_own_job = job in passes[0].rig.jobs and passes[0].rig.jobs[job].pass_name
    if name and not is_own_job:
        quoted = tomli_w.dumps({"name": name}).strip()
        lines += ["# These tables take the place of a list of `passes`."] * bool(
            process.passes and process.has_root
        )
        lines += [
            f"[[{table or 'process.'}passes]]",
            quoted,
            f"[{table or 'process.'}passes.limits]",
        ]
    else:
        lines.append(f"[{table}limits]")
    for key, (lowest, highest) in limits.items():
        note = f"  # at an efficiency of {efficiency:g}" * (key == "heat_input_kj_mm")
        lines.append(f"{key} = [{lowest:g}, {highest:g}]{note}")
    names = [weld.name for weld in welds]
    return DraftedLimits(job, name, names, efficiency, limits, any(simulated), "\n".join(lines))


def _rounded(value: float, way: Any) -> float:
    """To three digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 2) if value > 0 else 1.0
    return float(f"{way(value / unit) * unit:.3g}")
