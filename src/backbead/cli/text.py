"""Results as people read them in a terminal."""

from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

from backbead.core.results import Result

if TYPE_CHECKING:
    from backbead.scoring.metrics import Scores
    from backbead.tasks.inspect import Inspection

_SIMILARITY = (
    "Basis: similarity. The model has seen good welds alone, so 'complete' only means "
    "'like those welds'."
)
_SPLITS = {
    "weld": "split by weld",
    "setting": "split by setting",
    "random": "split at random, which is optimistic",
    "held_out": "all new to the model",
}


def _table(*headers: str, numbers: range = range(0)) -> Table:
    table = Table(box=None, pad_edge=False, show_header=any(headers))
    for place, header in enumerate(headers):
        table.add_column(header, justify="right" if place in numbers else "left", overflow="fold")
    return table


def _figure(value: float | None, form: str, unit: str = "") -> str:
    return "-" if value is None else f"{value:{form}} {unit}".strip()


def _origin(simulated: bool) -> str:
    return " (simulated)" if simulated else ""


def _line(out: Console, text: str, style: str | None = None) -> None:
    out.print(text, style=style, soft_wrap=True)


def show_result(out: Console, result: Result) -> None:
    colour = {"ok": "green", "not_ok": "red", "undecided": "yellow"}[result.result]
    _line(out, f"{result.weld}: {result.result}{_origin(result.simulated)}", f"bold {colour}")
    table = _table("from s", "to s", "from mm", "to mm", "state", "", numbers=range(4))
    for span in result.spans:
        why = ": ".join(filter(None, (span.reason, span.detail)))
        table.add_row(
            *(f"{time_s:.2f}" for time_s in (span.start_s, span.end_s)),
            *(_figure(position_mm, ".1f") for position_mm in (span.start_mm, span.end_mm)),
            span.state,
            why or ("" if span.confidence is None else f"confidence {span.confidence:.0%}"),
            style="red" if span.is_defect else None,
        )
    out.print(table)
    unjudged = "" if result.unjudged_mm is None else f"Unjudged: {result.unjudged_mm:.1f} mm. "
    _line(out, f"{unjudged}Rig: {result.rig or 'none'}")
    if result.basis == "similarity":
        _line(out, _SIMILARITY)
    out.line()


def show_inspection(out: Console, found: "Inspection") -> None:
    _line(out, f"{found.weld}{_origin(found.simulated)}", "bold")
    rows = {"Samples": f"{found.samples:,} at {found.rate_hz:,.6g} Hz", "Damage": found.damage}
    if found.arc_on_s is not None:
        rows["Arc on"] = ", ".join(f"{a:.2f} to {b:.2f} s" for a, b in found.arc_on_s) or "never"
    if found.power_w is not None:
        rows["Means"] = f"{found.current_a:.1f} A, {found.voltage_v:.2f} V, {found.power_w:,.0f} W"
        rows["Arc energy"] = (
            "needs a travel speed"
            if found.arc_energy_kj_mm is None
            else f"{found.arc_energy_kj_mm:.3f} kJ/mm; "
            f"heat input {found.heat_input_kj_mm:.3f} kJ/mm"
        )
    if shorts := found.shorts:
        each = "" if shorts.mean_ms is None else f", {shorts.mean_ms:.2f} ms each"
        rows["Shorts"] = f"{shorts.per_s:.1f} a second{each}"
    if pulse := found.pulse:
        rows["Pulse period"] = f"{pulse.period_ms:.2f} ms"
        for name, *levels in (
            ("Peak", pulse.peak_a, pulse.peak_a_ms, pulse.peak_v, pulse.peak_v_ms),
            ("Base", pulse.base_a, pulse.base_a_ms, pulse.base_v, pulse.base_v_ms),
        ):
            rows[name] = "{:.0f} A for {:.2f} ms; {:.1f} V for {:.2f} ms".format(*levels)
    rows["Trial log"] = ", ".join(f"{k} {v}" for k, v in (found.settings | found.notes).items())
    rows["Rig"] = found.rig or "none"
    figures = _table("", "")
    for name, text in rows.items():
        if text:
            figures.add_row(name, text)
    channels = _table("", "channel", "unit", "min", "mean", "max", numbers=range(3, 6))
    for place, one in enumerate(found.channels, 1):
        stored = (_figure(value, ".5g") for value in (one.min, one.mean, one.max))
        channels.add_row(str(place), one.name, one.unit or "-", *stored)
    out.print(figures, channels, "")


def show_scores(out: Console, scores: "Scores") -> None:
    data = "simulated" if scores.simulated else "real"
    _line(out, f"{scores.welds} {data} welds, {_SPLITS[scores.split]}", "bold")
    interval = scores.accuracy_interval
    figures = _table("", "", "", numbers=range(1, 2))
    for name, share, remark in (
        (
            "Accuracy",
            scores.accuracy,
            interval and "95% interval {:.1%} to {:.1%}".format(*interval),
        ),
        ("  before guards", scores.accuracy_before_guards, ""),
        ("  from the settings alone", scores.settings_only_accuracy, ""),
        ("  by chance", scores.chance_accuracy, "always naming the commonest state"),
        ("Defects passed as complete", scores.defects_passed, ""),
        ("Undecided", scores.undecided, "counted as wrong"),
    ):
        figures.add_row(name, _figure(share, ".1%"), remark or "")
    classes = _table("", "precision", "recall", "F1", "steps", numbers=range(1, 5))
    for name, one in scores.classes.items():
        shares = (_figure(share, ".1%") for share in (one.precision, one.recall, one.f1))
        classes.add_row(name, *shares, f"{one.support:,}")
    said = list(next(iter(scores.confusion.values())))
    confusion = _table("true \\ said", *said, numbers=range(1, len(said) + 1))
    for name, counts in scores.confusion.items():
        confusion.add_row(name, *(f"{count:,}" for count in counts.values()))
    out.print(figures, "", classes, "", confusion, "")
    if scores.basis == "similarity":
        _line(out, _SIMILARITY)
    elif scores.accuracy <= max(scores.chance_accuracy, scores.settings_only_accuracy or 0):
        _line(out, "This is no better than guessing without a sensor. Do not rely on it.", "red")


def show_model(out: Console, model: dict[str, Any]) -> None:
    _line(out, f"Wrote {model['model']}{_origin(model['simulated'])}", "bold")
    _line(
        out, f"{model['welds']} welds at {model['rate_hz']:,.6g} Hz: {', '.join(model['classes'])}"
    )
    if model["basis"] == "similarity":
        _line(out, _SIMILARITY)
    else:
        left_out = model["validation_left_out"].replace("_", " ")
        _line(
            out,
            f"{model['validation_accuracy']:.1%} right on the {left_out} left out for validation. "
            "These also tuned the model: `evaluate` gives a fair score.",
        )
    if model["limits_left_out"] == "time_blocks":
        _line(
            out,
            "With so few welds, the limits of 'unfamiliar' were set on blocks of time, and a "
            "normal new weld may exceed them.",
        )


def show_campaign(out: Console, campaign: dict[str, Any]) -> None:
    _line(out, f"Wrote {campaign['welds']} simulated welds to {campaign['folder']}")
