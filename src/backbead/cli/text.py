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


_FIGURES = {
    "Accuracy": "accuracy",
    "  95% interval": "accuracy_interval",
    "  before guards": "accuracy_before_guards",
    "  from the settings alone": "settings_only_accuracy",
    "  by chance": "chance_accuracy",
    "Defects passed as complete": "defects_passed",
    "Undecided, counted as wrong": "undecided",
}


def _share(share: float | tuple[float, float] | None) -> str:
    if isinstance(share, tuple):
        return f"{100 * share[0]:.1f}-{share[1]:.1%}"
    return _figure(share, ".1%")


def _unvalidated(out: Console, states: list[str]) -> None:
    for state in states:
        _line(out, f"Only one weld has {state}, so that class cannot be validated.", "yellow")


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
    are_stills = result.spans[0].start_s is None
    places = ("frame",) if are_stills else ("from s", "to s", "from mm", "to mm")
    table = _table(*places, "state", "by", "", numbers=range(0 if are_stills else 4))
    for span in result.spans:
        why = ": ".join(filter(None, (span.reason, span.detail)))
        times = [_figure(time_s, ".2f") for time_s in (span.start_s, span.end_s)]
        positions = [_figure(position_mm, ".1f") for position_mm in (span.start_mm, span.end_mm)]
        table.add_row(
            *([span.frame] if are_stills else times + positions),
            span.state,
            "both" if len(span.sensors) > 1 else "".join(span.sensors),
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
    rows = {"Damage": found.damage}
    if found.samples is not None:
        rows["Samples"] = f"{found.samples:,} at {found.rate_hz:,.6g} Hz"
    if camera := found.camera:
        pace = "as stills" if camera.fps is None else f"at {camera.fps:.4g} a second"
        rows["Frames"] = f"{camera.frames:,} of {camera.width_px} x {camera.height_px} {pace}"
        rows["Levels"] = f"{camera.min:g} to {camera.max:g}, taking {camera.white:g} as white"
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
    out.print(figures, *([channels] if found.channels else []), "")


def show_scores(out: Console, scores: "Scores") -> None:
    data = "simulated" if scores.simulated else "real"
    _line(out, f"{scores.welds} {data} welds, {_SPLITS[scores.split]}", "bold")
    columns = {**scores.sensors, "fused" if scores.sensors else "": scores}
    figures = _table("", *columns, numbers=range(1, len(columns) + 1))
    for name, attribute in _FIGURES.items():
        figures.add_row(name, *(_share(getattr(one, attribute)) for one in columns.values()))
    classes = _table("", "precision", "recall", "F1", "steps", numbers=range(1, 5))
    for name, one in scores.classes.items():
        shares = (_figure(share, ".1%") for share in (one.precision, one.recall, one.f1))
        classes.add_row(name, *shares, f"{one.support:,}")
    said = list(next(iter(scores.confusion.values())))
    confusion = _table("true \\ said", *said, numbers=range(1, len(said) + 1))
    for name, counts in scores.confusion.items():
        confusion.add_row(name, *(f"{count:,}" for count in counts.values()))
    out.print(figures, "", classes, "", confusion, "")
    _unvalidated(out, scores.unvalidated_classes)
    if scores.basis == "similarity":
        _line(out, _SIMILARITY)
    elif scores.accuracy <= max(scores.chance_accuracy, scores.settings_only_accuracy or 0):
        _line(out, "This is no better than guessing without a sensor. Do not rely on it.", "red")


def show_model(out: Console, model: dict[str, Any]) -> None:
    _line(out, f"Wrote {model['model']}{_origin(model['simulated'])}", "bold")
    if model["welds"]:
        rate = f" at {model['rate_hz']:,.6g} Hz" if model["rate_hz"] else ""
        _line(out, f"{model['welds']} welds{rate}: {', '.join(model['classes'])}")
    if model["outlines"]:
        _line(out, f"Taught {model['outlines']} outlines.")
    for name, sensor in model["sensors"].items():
        if sensor["validation_left_out"]:
            _line(
                out,
                f"The {name} is {sensor['validation_accuracy']:.1%} right on the "
                f"{sensor['validation_left_out'].replace('_', ' ')} left out for validation. "
                "These also tuned it: `evaluate` gives a fair score.",
            )
        if sensor["limits_left_out"] == "time_blocks":
            _line(
                out,
                f"With so few welds, the {name}'s limits of 'unfamiliar' were set on blocks of "
                "time, and a normal new weld may exceed them.",
            )
    if model["basis"] == "similarity":
        _line(out, _SIMILARITY)
    else:
        _unvalidated(out, model["unvalidated_classes"])


def show_campaign(out: Console, campaign: dict[str, Any]) -> None:
    _line(out, f"Wrote {campaign['welds']} simulated welds to {campaign['folder']}")
