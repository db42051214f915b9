"""Zeroing a model on welds that are known to be good."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from backbead.campaign.weld import Weld
from backbead.core.errors import InputError, about
from backbead.core.results import Result
from backbead.core.states import COMPLETE
from backbead.core.words import reason_of, spoken
from backbead.model.card import Reference
from backbead.model.judging import judge
from backbead.model.model import Model
from backbead.model.procedure import root_of
from backbead.sensors.kind import Batch
from backbead.sensors.recordings import WeldRecordings, require_recording
from backbead.sensors.windows import joined, run_through

_SHORTEST_S = 1.0
_LEAST_COMPLETE = 0.85

log = logging.getLogger("backbead")


def with_reference(model: Model, welds: Sequence[Weld]) -> Model:
    """Raises `InputError` if they differ from the training welds in more than a shift."""
    welds = [root_of(weld) for weld in welds]
    for weld in welds:
        require_recording(weld, model.kinds)
        if weld.state not in (None, COMPLETE):
            raise InputError(f"{weld.recording}: its trial log says {spoken(weld.state or '')}.")
        for kind in (kind for kind in model.kinds.values() if kind.column not in weld.recordings):
            raise InputError(
                f"{weld.recording}: a reference needs {kind.wording.data} too. Or choose the "
                "sensors with --sensors."
            )
    cards, shifts = {}, {}
    with about(", ".join(str(weld.recording) for weld in welds)):
        for name, kind in model.kinds.items():
            measure = partial(_settled_inputs, model, name, welds)
            cards[name], shifts[name] = kind.zeroed(model.fitted(name), measure)
    time = datetime.now(UTC).isoformat(timespec="seconds")
    reference = Reference([weld.name for weld in welds], time, shifts)
    zeroed = model.with_card(replace(model.card, sensors=cards, reference=reference))
    by_depth = bool(model.card.height and model.card.height.judges)
    for weld in welds:
        with about(weld.recording):
            _require_complete(judge(zeroed, weld), by_depth=by_depth)
            before = judge(model, weld)
            if any(span.is_defect for span in before.spans):
                log.warning(
                    f"Without the shift, '{weld.name}' reads as bad: {before.why[0]} If it is, "
                    "this reference lets such welds pass."
                )
    return zeroed


def _settled_inputs(
    model: Model, sensor: str, welds: Sequence[Weld], preprocessing: Any
) -> list[Batch]:
    kind, found = model.kinds[sensor], []
    for weld in welds:
        files, rig = WeldRecordings(weld, {sensor: kind}), model.on_rig(weld.rig)
        extractor = kind.extractor(preprocessing, rig, files.rates_hz[sensor])
        inputs, features = joined([b for _, b in run_through(extractor, files.prepared(sensor))])
        steps = [s for s in extractor.take(final=True) if s.settled and not s.reason]
        if not steps or (
            steps[0].still is None and sum(s.end_s - s.start_s for s in steps) < _SHORTEST_S
        ):
            raise InputError(f"weld '{weld.name}' has too little settled arc. Give a longer one.")
        rows = [step.row for step in steps if step.row is not None]
        own = [inputs[row] for row in rows] if isinstance(inputs, list) else inputs[rows]
        found.append(Batch(own, {name: values[rows] for name, values in features.items()}))
    return found


def _require_complete(result: Result, *, by_depth: bool) -> None:
    judged = [s for s in result.spans if s.reason in (None, "unsure", "unfamiliar")]
    # A depth is unsure in many a good weld that lies near an edge of its window.
    others = [s for s in judged if s.state != COMPLETE and not (by_depth and s.reason == "unsure")]
    share = sum(s.duration_s or 1 for s in others) / sum(
        s.duration_s or 1 for s in judged or result.spans
    )
    if share > 1 - _LEAST_COMPLETE or any(span.is_defect for span in others):
        worst = max(others, key=lambda span: (span.is_defect, span.duration_s))
        found = spoken(worst.state) if worst.is_defect else reason_of(worst)
        raise InputError(
            f"it differs from the training welds in more than a shift. With the shift taken out, "
            f"{share:.0%} of it is still not complete ({found}). If it is good, train again."
        )
