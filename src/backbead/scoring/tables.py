"""The scores as tables of text, for the terminal and the report alike."""

from typing import NamedTuple

from backbead.core.words import figure, percent
from backbead.scoring.height import LEAST_LEAD_S
from backbead.scoring.metrics import DriftScores, Scores
from backbead.scoring.shop import Errors, WeldResults
from backbead.scoring.steps import NEAR_CHANGE_S

_WORST_SHOWN = 5


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def score_tables(scores: Scores) -> dict[str, TextTable]:
    """Those that have something to show."""
    tables = {
        "figures": _figures(scores),
        "shop": _shop(scores),
        "height": _height(scores),
        "warnings": _warnings(scores),
        "drift": _drift(scores),
        "rules": _rules(scores),
        "classes": _classes(scores),
        "confusion": _confusion(scores),
        "lengths": _lengths(scores),
        "changes": _changes(scores),
        "calibration": _calibration(scores),
        "worst": _worst(scores),
    }
    mark = " (optimistic)" if scores.optimistic else ""
    return {name: one._replace(title=one.title + mark) for name, one in tables.items() if one.rows}


def _figures(scores: Scores) -> TextTable:
    columns = {**scores.sensors, "fused" if scores.sensors else "": scores}
    figures = {
        "Accuracy": "accuracy",
        "  95% interval": "accuracy_interval",
        "  before guards": "accuracy_before_guards",
        "  of each window or frame alone": "accuracy_unsmoothed",
        "  from the settings alone": "settings_only_accuracy",
        "  by chance": "chance_accuracy",
        "Defects passed as complete": "defects_passed",
        "  its 95% interval": "defects_passed_interval",
        "Undecided, counted as wrong": "undecided",
    }
    rows = [
        [name, *(percent(getattr(one, key)) for one in columns.values())]
        for name, key in figures.items()
    ]
    return TextTable("Steps", ["", *columns], rows)


def _ok(results: WeldResults | None, kind: str) -> str:
    counts = getattr(results, kind, {})
    return f"{counts['ok']} of {sum(counts.values())}" if any(counts.values()) else "-"


def _shop(scores: Scores) -> TextTable:
    spans, alarms = scores.defect_spans, scores.false_alarms
    rows = {
        "Bad welds that came out ok": _ok(scores.weld_results, "bad"),
        "  with defects in unjudged zones alone": _ok(scores.weld_results, "bad_in_unjudged_zones"),
        "Good welds that came out ok": _ok(scores.weld_results, "good"),
        "Defect spans missed": f"{spans.missed} of {spans.total}",
        "  called complete throughout": str(spans.passed),
        "False alarms": str(alarms.total),
        "  for each weld": f"{alarms.per_weld:.2f}",
        "  for each metre of good seam": figure(alarms.per_m, ".1f"),
    }
    if delay := scores.delay:
        for name, delay_ms, delay_mm in (
            (f"Delay to the alarm, median of {delay.defects}", delay.median_ms, delay.median_mm),
            ("  at worst", delay.worst_ms, delay.worst_mm),
        ):
            rows[name] = f"{delay_ms:,.0f} ms" + (f", {delay_mm:.1f} mm" if delay_mm else "")
    return TextTable("Welds and defects", ["", ""], [list(row) for row in rows.items()])


def _height(scores: Scores) -> TextTable:
    rows = []
    if own := scores.height:
        errors_mm = own.error_mm, own.settings_only_error_mm
        rows = [
            ["Mean error", *(figure(error_mm, ".2f", "mm") for error_mm in errors_mm)],
            ["Within the 90% interval", percent(own.coverage), percent(own.settings_only_coverage)],
            ["Steps with a height", percent(own.given), "-"],
        ]
        if shifted := [one.height_error_mm for one in scores.drift if one.height_error_mm]:
            rows.append(["Mean error under the worst change", f"{max(shifted):.2f} mm", "-"])
    return TextTable(
        "The back bead's height, over complete stretches", ["", "model", "settings alone"], rows
    )


def _warnings(scores: Scores) -> TextTable:
    rows = []
    if scores.height and (own := scores.height.warnings):
        lead = figure(own.median_lead_ms, ",.0f", "ms"), figure(own.median_lead_mm, ".1f", "mm")
        rows = [
            [f"Of {own.onsets} onsets, warned of {LEAST_LEAD_S} s ahead", percent(own.warned)],
            ["Median lead", ", ".join(lead)],
            ["False warnings", str(own.false_warnings)],
            ["  for each metre of good seam", figure(own.false_per_m, ".1f")],
        ]
    return TextTable("Warnings", ["", ""], rows)


def _drift(scores: Scores) -> TextTable:
    is_usual = all(one.offset_v or one.exposure != 1 for one in scores.drift)
    named: list[tuple[str, Scores | DriftScores]]
    named = [("none", scores), *((one.change, one) for one in scores.drift)] if scores.drift else []
    return TextTable(
        "If the voltage or the exposure changes" if is_usual else "If the recordings change",
        ["change", "accuracy", "defects passed", "undecided", "bad welds ok", "good welds ok"],
        [
            [
                name,
                *map(percent, (one.accuracy, one.defects_passed, one.undecided)),
                *(_ok(one.weld_results, kind) for kind in ("bad", "good")),
            ]
            for name, one in named
        ],
    )


def _rules(scores: Scores) -> TextTable:
    def cells(errors: Errors | None) -> list[str]:
        if errors is None:
            return []
        return [f"{errors.false_rejects} of {errors.good}", f"{errors.escapes} of {errors.bad}"]

    with_drift = ["false rejects with drift", "escapes with drift"] * bool(scores.drift)
    return TextTable(
        "False rejects against escapes, by weld",
        ["[judging]", "false rejects", "escapes", *with_drift],
        [
            [f"{one.key} = {one.value:g}", *cells(one.as_recorded), *cells(one.with_drift)]
            for one in scores.rules
        ],
    )


def _classes(scores: Scores) -> TextTable:
    return TextTable(
        "Classes",
        ["", "precision", "recall", "95% interval", "F1", "steps"],
        [
            [
                name,
                *map(percent, (s.precision, s.recall, s.recall_interval, s.f1)),
                f"{s.support:,}",
            ]
            for name, s in scores.classes.items()
        ],
    )


def _confusion(scores: Scores) -> TextTable:
    rows = [
        [name, *(f"{n:,}" for n in predicted.values())]
        for name, predicted in scores.confusion.items()
    ]
    return TextTable(
        "Confusion matrix", ["true \\ predicted", *next(iter(scores.confusion.values()))], rows
    )


def _lengths(scores: Scores) -> TextTable:
    rows = []
    for one in scores.found_by_length:
        upper = f"{one.unit} or more" if one.longest is None else f"to {one.longest:g} {one.unit}"
        rows.append([f"{one.shortest:g} {upper}", str(one.defects), f"{one.found:.0%}"])
    return TextTable("Defects found, by length", ["length", "defects", "found"], rows)


def _changes(scores: Scores) -> TextTable:
    parts = {"near": scores.near_changes, "steady": scores.steady}
    return TextTable(
        f"Within {NEAR_CHANGE_S} s of a change of state",
        ["", "steps", "accuracy", "defects passed", "undecided"],
        [
            [name, f"{s.steps:,}", *map(percent, (s.accuracy, s.defects_passed, s.undecided))]
            for name, s in parts.items()
            if scores.near_changes.steps
        ],
    )


def _calibration(scores: Scores) -> TextTable:
    return TextTable(
        f"Confidence: off by {100 * (scores.calibration_error or 0):.1f} points on average",
        ["claimed", "right", "steps"],
        [[percent(b.confidence), percent(b.accuracy), f"{b.steps:,}"] for b in scores.calibration],
    )


def _worst(scores: Scores) -> TextTable:
    return TextTable(
        "Worst welds",
        ["weld", "result", "accuracy", "defect steps passed", "spans missed", "false alarms"],
        [
            [
                one.weld,
                one.result or "-",
                percent(one.accuracy),
                f"{one.defect_steps_passed} of {one.defect_steps}",
                f"{one.defect_spans_missed} of {one.defect_spans}",
                str(one.false_alarms),
            ]
            for one in scores.worst_welds[:_WORST_SHOWN]
            if one.accuracy != 1 or (one.bad and one.result == "ok")
        ],
    )
