"""One weld's report."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace

import backbead
from backbead.campaign.weld import Weld
from backbead.core.results import Result, Span, mean_speed_mm_s
from backbead.core.states import ISO_6520, OUT_OF_LIMITS, UNDECIDED
from backbead.core.words import reason_of, summary
from backbead.model.model import Model
from backbead.report.details import gather
from backbead.report.pages import render
from backbead.report.ring import ring_of
from backbead.report.strip import restarts, strip_of
from backbead.report.styles import styles_of
from backbead.report.weld_chart import height_chart, weld_chart
from backbead.sensors.recordings import HeldRecordings

_ROUND_PIPE = ("start_deg", "end_deg", "start_clock", "end_clock")


@dataclass(frozen=True)
class WeldReport:
    html: str
    rows: list[list[object]]
    record: dict[str, object]


def weld_report(
    weld: Weld,
    result: Result,
    model: Model | None,
    truth: Sequence[Span] = (),
    *,
    interrupted: bool = False,
    held: HeldRecordings | None = None,
) -> WeldReport:
    model = model if weld.rig.process.has_root else None
    details, spans = gather(weld, result, model, held), result.spans
    indications = [span for span in spans if span.is_defect]
    states = [*(model.classes if model else ()), *(span.state for span in (*spans, *truth))]
    styles = styles_of(states + [OUT_OF_LIMITS] * bool(result.out_of_limits))
    names = ", ".join(filter(None, (own.name for own in result.passes)))
    ids = {"Part": result.part, "seam": result.seam, "pass": names or None, "job": result.job}
    has_traces = details.signal or details.traces or any(size for _, size in details.sizes)
    size_unit = "mm" if weld.rig.camera.is_calibrated else "px"
    html = render(
        "weld.html",
        weld=weld,
        result=result,
        interrupted=interrupted,
        summary=summary(result.result, result.why, result.spans),
        model=model,
        styles=styles,
        strip=(strip := strip_of(spans, truth, result.passes)),
        ring=ring_of(weld.rig.process.ring, spans, result.passes),
        ids=[(name, text) for name, text in ids.items() if text is not None],
        indications=indications,
        unjudged=_unjudged(spans),
        details=details,
        chart=weld_chart(spans, details, styles, size_unit) if has_traces else None,
        height=height_chart(details, model.window_mm, strip.unit)
        if model and model.window_mm and details.heights is not None
        else None,
        speed_mm_s=weld.rig.pass_rigs[0].fixed_speed_mm_s or mean_speed_mm_s(spans),
    )
    keys = [field.name for field in fields(Span) if field.name not in _ROUND_PIPE]
    header = ["weld", "result", *keys, "length_mm", "iso_6520", "simulated", *_ROUND_PIPE]
    rows: list[list[object]] = [[*header]]
    for span in spans:
        values = asdict(span) | {"sensors": " ".join(span.sensors)}
        extra = _length_mm(span), ISO_6520.get(span.state), result.simulated
        own, round_pipe = ([values[key] for key in some] for some in (keys, _ROUND_PIPE))
        rows.append([result.weld, result.result, *own, *extra, *round_pipe])
    record = asdict(result) | {
        "indications": [
            asdict(span) | {"length_mm": _length_mm(span), "iso_6520": ISO_6520.get(span.state)}
            for span in indications
        ],
        "restarts": [asdict(span) for span in restarts(spans)],
        "truth": [{key: getattr(span, key) for key in keys[:5]} for span in truth] or None,
        "energy": details.energy and asdict(details.energy),
        "model": model and asdict(model.identity),
        "software": backbead.__version__,
    }
    return WeldReport(html, rows, record)


def _unjudged(spans: Sequence[Span]) -> list[tuple[Span, str]]:
    pauses, listed = restarts(spans), []
    for place, span in enumerate(spans):
        before = spans[place - 1] if place else None
        if span in pauses:
            listed.append((span, f"restart, after {span.duration_s:.1f} s"))
        elif span.reason == "settling" and before in pauses:
            listed.append((span, "the arc is settling after the restart"))
        elif span.reason == "not_judged" and span.detail:  # a later pass has no place of its own
            nowhere = dict.fromkeys(("start_mm", "end_mm", *_ROUND_PIPE))
            listed.append((replace(span, **nowhere), reason_of(span)))  # type: ignore[arg-type]
        elif span.state == UNDECIDED and (span.reason != "no_arc" or len(spans) == 1):
            listed.append((span, reason_of(span)))
    return listed


def _length_mm(span: Span) -> float | None:
    return None if span.length_mm is None else round(span.length_mm, 3)
