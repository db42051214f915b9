"""A campaign's checks, and each scan with the labels derived from it."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from backbead.campaign.checks import Finding, Survey
from backbead.campaign.scan import read_scan
from backbead.core.arrays import equal_runs
from backbead.core.states import IGNORE, in_order
from backbead.report.figures import PAGE_WIDTH_IN, chart
from backbead.report.folder import ReportFolder
from backbead.report.pages import render
from backbead.report.styles import Style, styles_of

_SCANS_PER_CHART = 3
_ROW_IN = 1.15


def write_campaign_page(
    folder: ReportFolder, surveys: Sequence[Survey], findings: Sequence[Finding]
) -> None:
    states = in_order(state for survey in surveys for state in survey.states)
    styles = styles_of([*states, IGNORE])
    scanned = [survey for survey in surveys if survey.weld.scan]
    groups = [scanned[n : n + _SCANS_PER_CHART] for n in range(0, len(scanned), _SCANS_PER_CHART)]
    welds: list[dict[str, object]] = [
        {
            "weld": survey.weld.name,
            "current_a": survey.levels.current_a,
            "voltage_v": survey.levels.voltage_v,
            "steps": {state: int(np.sum(survey.truth == state)) for state in states},
            "checks": [one.check for one in findings if survey.weld.name in one.welds],
            "simulated": survey.simulated,
        }
        for survey in surveys
    ]
    named = {weld["weld"] for weld in welds}
    welds += [
        dict.fromkeys(["current_a", "voltage_v", "simulated"])
        | {"weld": name, "steps": dict.fromkeys(states, 0), "checks": [finding.check]}
        for finding in findings
        for name in finding.welds
        if name not in named
    ]
    html = render(
        "campaign.html",
        findings=findings,
        welds=welds,
        states=states,
        styles=styles,
        simulated=any(survey.simulated for survey in surveys),
        charts=[([one.weld.name for one in some], _scan_chart(some, styles)) for some in groups],
    )
    rows = [(one.check, weld, one.message) for one in findings for weld in one.welds]
    record = {"findings": [asdict(one) for one in findings], "welds": welds}
    folder.write("campaign", html, [("check", "weld", "message"), *rows], record)


@chart
def _scan_chart(surveys: Sequence[Survey], styles: dict[str, Style]) -> Figure:
    height_in = _ROW_IN * len(surveys)
    figure = Figure(figsize=(PAGE_WIDTH_IN, height_in))
    margins = {"left": 0.08, "right": 0.97, "top": 1 - 0.22 / height_in, "bottom": 0.22 / height_in}
    rows = figure.subplots(len(surveys), squeeze=False, gridspec_kw={"hspace": 0.62, **margins})
    for axes, survey in zip(rows[:, 0], surveys, strict=True):
        _draw_scan(axes, survey, styles)
    return figure


def _draw_scan(axes: Axes, survey: Survey, styles: dict[str, Style]) -> None:
    weld, limits = survey.weld, survey.weld.rig.scan
    assert weld.scan
    scan = read_scan(weld.scan, weld.rig)
    axes.plot(scan.position_mm + weld.scan_offset_mm, scan.height_mm, color="black", lw=0.8)
    for limit_mm in (limits.complete_mm, limits.hole_mm, limits.excess_mm):
        if limit_mm is not None:
            axes.axhline(limit_mm, color="0.45", lw=0.6, linestyle="--")
    low_mm, high_mm = axes.get_ylim()
    axes.set(ylim=(low_mm - 0.32 * (high_mm - low_mm), high_mm))
    axes.yaxis.set_major_formatter("{x:g} mm")
    steps, across = survey.steps, axes.get_xaxis_transform()
    runs = [
        (steps[first].start_mm or 0.0, steps[after - 1].end_mm or 0.0, survey.truth[first])
        for first, after in equal_runs(survey.truth)
    ]
    for state, style in styles.items():
        bars = [(start, end - start) for start, end, own in runs if own == state]
        hatch = 3 * style.hatch
        axes.broken_barh(bars, (0, 0.2), transform=across, fc=style.colour, hatch=hatch, lw=0)
    axes.margins(x=0.005)
    axes.xaxis.set_major_formatter("{x:g} mm")
    axes.set_title(weld.name, pad=2, fontweight="bold")
