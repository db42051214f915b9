"""Results as people read them in a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

from backbead.core.results import PassResult, Result
from backbead.core.words import (
    QUANTITIES,
    SIMILARITY,
    amount,
    counted,
    figure,
    percent,
    proof_in_words,
    quantity,
    shift_in_words,
    tested_on,
    unvalidated,
)

if TYPE_CHECKING:
    from backbead.commands.draft_limits import DraftedLimits
    from backbead.commands.init import Drafted
    from backbead.commands.inspect import Inspection
    from backbead.commands.tune import Tuned
    from backbead.engine.parts import PartRecord
    from backbead.live.checkup import Check
    from backbead.live.status import WeldStatus
    from backbead.live.virtual_cell import PlayedPart
    from backbead.scoring.metrics import Scores

_COLOURS = {"ok": "green", "not_ok": "red"}


def _unvalidated(out: Console, states: list[str]) -> None:
    for state in states:
        _line(out, unvalidated(state), "yellow")


def _table(*headers: str, numbers: range = range(0)) -> Table:
    table = Table(box=None, pad_edge=False, show_header=any(headers))
    for place, header in enumerate(headers):
        table.add_column(header, justify="right" if place in numbers else "left", overflow="fold")
    return table


def _origin(simulated: bool) -> str:
    return " (simulated)" if simulated else ""


def _line(out: Console, text: str, style: str | None = None) -> None:
    out.print(text, style=style, soft_wrap=True)


def show_result(out: Console, result: Result) -> None:
    colour = _COLOURS.get(result.result, "yellow")
    _line(out, f"{result.weld}: {result.result}{_origin(result.simulated)}", f"bold {colour}")
    for why in result.why:
        _line(out, why, colour)
    are_stills = result.spans[0].start_s is None
    places = ("frame",) if are_stills else ("from s", "to s", "from mm", "to mm")
    round_pipe = ["o'clock"] * bool(result.spans[0].start_clock)
    table = _table(*places, *round_pipe, "state", "by", "", numbers=range(0 if are_stills else 4))
    for span in result.spans:
        why = ": ".join(filter(None, (span.reason, span.detail)))
        times = [figure(time_s, ".2f") for time_s in (span.start_s, span.end_s)]
        positions = [figure(position_mm, ".1f") for position_mm in (span.start_mm, span.end_mm)]
        table.add_row(
            *([span.frame] if are_stills else times + positions),
            *(
                f"{span.start_clock} to {span.end_clock}" if span.start_clock else ""
                for _ in round_pipe
            ),
            span.state,
            "+".join(span.sensors),
            why or ("" if span.confidence is None else f"confidence {span.confidence:.0%}"),
            style="red" if span.is_defect else None,
        )
    out.print(table)
    _show_passes(out, result.passes)
    unjudged = "" if result.unjudged_mm is None else f"Unjudged: {result.unjudged_mm:.1f} mm. "
    _line(out, f"{unjudged}Rig: {result.rig or 'none'}")
    if result.basis == "similarity":
        _line(out, SIMILARITY)
    out.line()


def _show_passes(out: Console, passes: Sequence[PassResult]) -> None:
    table = _table("pass", "quantity", "limits", "mean", "min", "max", "", numbers=range(2, 6))
    for own in passes:
        for one in (one for one in own.measured if one.highest or len(passes) > 1):
            is_broken = any(found.quantity == one.quantity for found in own.out_of_limits)
            table.add_row(
                own.name or "-",
                f"{quantity(one.quantity, own.efficiency)}, {QUANTITIES[one.quantity][1]}",
                f"{one.lowest:g} to {one.highest:g}" if one.highest else "-",
                *(amount(one.quantity, value) for value in (one.mean, one.min, one.max)),
                "broken" * is_broken,
                style="red" if is_broken else None,
            )
    if table.rows:
        out.print(table)


def part_line(part: "PartRecord") -> str:
    return " ".join([f"Part {part.part}: {part.verdict}{_origin(part.simulated)}.", *part.why])


def show_limits(out: Console, drafted: "DraftedLimits") -> None:
    _line(out, f"\n{drafted.toml}")


def show_drafted(out: Console, drafted: "Drafted") -> None:
    _line(out, f"Welds found in {drafted.folder}: {drafted.welds}", "bold")
    for name in drafted.kept:
        _line(out, f"{name} was there already, and is unchanged.")
    if drafted.written:
        _line(out, f"Wrote {' and '.join(drafted.written)}.")
    if drafted.to_add:
        _line(out, f"Add this to the rig, joining any tables that it has:\n\n{drafted.to_add}\n")
    elif drafted.log:
        _line(out, f"Check in rig.toml how the columns and words of {drafted.log} are read.")
    if ("welds.csv" in drafted.written or drafted.log) and drafted.without_truth:
        _line(out, f"Welds that still need a state, labels or a scan: {drafted.without_truth}")
    _line(out, "Next, run `backbead inspect` on the folder.")


def show_inspection(out: Console, found: "Inspection") -> None:
    _line(out, f"{found.weld}{_origin(found.simulated)}", "bold")
    rows = {"Damage": found.damage}
    if found.samples is not None:
        rate = f"{found.rate_hz:,.11g} Hz" if found.rate_hz else "no even rate"
        rows["Samples"] = f"{found.samples:,} at {rate}"
    if camera := found.camera:
        pace = "as stills" if camera.fps is None else f"at {camera.fps:.4g} a second"
        rows["Frames"] = f"{camera.frames:,} of {camera.width_px} x {camera.height_px} {pace}"
        rows["Levels"] = f"{camera.min:g} to {camera.max:g}, taking {camera.white:g} as white"
    if found.arc_on_s is not None:
        rows["Arc on"] = ", ".join(f"{a:.2f} to {b:.2f} s" for a, b in found.arc_on_s) or "never"
    if found.power_w is not None:
        rows["Means of the first pass" if len(found.passes) > 1 else "Means"] = (
            f"{found.current_a:.1f} A, {found.voltage_v:.2f} V, {found.power_w:,.0f} W"
        )
        rows["Arc energy"] = (
            "needs a travel speed"
            if found.arc_energy_kj_mm is None
            else f"{found.arc_energy_kj_mm:.3f} kJ/mm; "
            f"heat input {found.heat_input_kj_mm:.3f} kJ/mm at an efficiency of {found.efficiency}"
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
        stored = (figure(value, ".5g") for value in (one.min, one.mean, one.max))
        channels.add_row(str(place), one.name, one.unit or "-", *stored)
    out.print(figures, *([channels] if found.channels else []))
    _show_passes(out, found.passes)
    for own in (own for own in found.passes if own.result in ("not_ok", "undecided")):
        for why in own.why:
            _line(
                out, f"Pass {own.name}: " * bool(own.name) + why, _COLOURS.get(own.result, "yellow")
            )
    out.line()


def show_scores(out: Console, scores: "Scores") -> None:
    from backbead.scoring.tables import score_tables

    _line(out, _tested_on(scores), "bold")
    for title, header, rows in score_tables(scores).values():
        table = _table(*header, numbers=range(1, len(header)))
        for row in rows:
            table.add_row(*row)
        _line(out, f"\n{title}", "bold")
        out.print(table)
    verdict, *cautions = scores.advice
    _line(
        out, f"\n{verdict}", {True: "bold", False: "bold red", None: "bold yellow"}[scores.usable]
    )
    for sentence in cautions:
        _line(out, sentence)
    out.line()


def _tested_on(scores: "Scores") -> str:
    return tested_on(scores.welds, scores.simulated, scores.split)


def show_tuned(out: Console, tuned: "Tuned") -> None:
    _line(
        out,
        f"Wrote {tuned.output}: {counted(tuned.trials, 'trial')} on "
        f"{len(tuned.searched_welds)} welds",
        "bold",
    )
    table = _table("", "untuned", "best", numbers=range(1, 3))
    for name, value in tuned.choices.items():
        table.add_row(name, str(tuned.default_choices[name]), str(value))
    both = tuned.default_scores, tuned.scores
    for name, key in (
        ("Accuracy", "accuracy"),
        ("  95% interval", "accuracy_interval"),
        ("Defects passed as complete", "defects_passed"),
    ):
        table.add_row(name, *(percent(getattr(scores, key)) for scores in both))
    out.print(table)
    _line(out, f"Scored on {_tested_on(tuned.scores)}, which the search never saw.")
    low, high = tuned.default_scores.accuracy_interval or (0.0, 1.0)
    if tuned.scores.accuracy <= high:
        worse = "worse" if tuned.scores.accuracy < low else "not clearly better"
        _line(out, f"There, the best design is {worse} than the untuned one.", "yellow")
    _line(out, f"To use it, give `train` the option --tuned {tuned.output}")


def show_model(out: Console, model: dict[str, Any]) -> None:
    _line(out, f"Wrote {model['model']}{_origin(model['simulated'])}", "bold")
    if model["welds"]:
        rate = f" at {model['rate_hz']:,.6g} Hz" if model["rate_hz"] else ""
        _line(out, f"{counted(model['welds'], 'weld')}{rate}: {', '.join(model['classes'])}")
    if model["outlines"]:
        _line(out, f"Taught {counted(model['outlines'], 'outline')}.")
    for name, sensor in model["sensors"].items():
        if sensor["validation_left_out"]:
            _line(
                out,
                f"The {name} is {sensor['validation_accuracy']:.1%} right on the "
                f"{sensor['validation_left_out'].replace('_', ' ')} left out for validation. "
                "That is optimistic: `evaluate` gives a fair score.",
            )
        if sensor["limits_left_out"] == "time_blocks":
            _line(
                out,
                f"With so few welds, the {name}'s limits of 'unfamiliar' were set on blocks of "
                "time, and a normal new weld may exceed them.",
            )
    if model["basis"] == "similarity":
        _line(out, SIMILARITY)
    else:
        _unvalidated(out, model["unvalidated_classes"])
    for one in proof_in_words(model):
        _line(out, one)
    if model["sensors"]:
        zones = f"the first {model['settle_s']:g} s and the last {model['crater_s']:g} s"
        _line(out, f"It leaves {zones} of each arc unjudged.")


def show_reference(out: Console, found: dict[str, Any]) -> None:
    _line(out, f"Wrote {found['model']}{_origin(found['simulated'])}", "bold")
    _line(out, shift_in_words(found))
    _line(out, f"It allows for that, by {', '.join(found['welds'])}. Nothing was scored.")


def show_weld(out: Console, weld: "WeldStatus") -> None:
    colour = _COLOURS.get(weld.result or "", "yellow")
    _line(out, f"{weld.name}: {weld.result}{_origin(weld.simulated)}. {weld.summary}", colour)


def show_played(out: Console, one: "PlayedPart") -> None:
    events = {"Warned": one.warned_mm, "Stopped": one.stopped_mm}
    said = [f"{name} at {at_mm:.1f} mm." for name, at_mm in events.items() if at_mm]
    said += [f"Trimmed by up to {one.most_trim:+.1%}."] * bool(one.most_trim)
    truth = f"Its gap is {one.joint}, and {one.defective_mm:.1f} mm are defective."
    line = " ".join([f"{one.part}: {one.result} (simulated).", truth, *said])
    _line(out, line, _COLOURS.get(one.result, "yellow"))


def show_checks(out: Console, checks: "list[Check]") -> None:
    for check in checks:
        word, colour = {True: ("fine ", None), False: ("FAULT", "red"), None: ("note ", "yellow")}[
            check.ok
        ]
        _line(out, f"{word}  {check.subject}: {check.finding}", colour)


def show_campaign(out: Console, campaign: dict[str, Any]) -> None:
    _line(out, f"Wrote {campaign['welds']} simulated welds to {campaign['folder']}")
