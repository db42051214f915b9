"""A part's report, for the customer."""

from dataclasses import asdict

import backbead
from backbead.core.states import OUT_OF_LIMITS, UNDECIDED
from backbead.engine.parts import PartRecord, Run, part_summary
from backbead.report.pages import render
from backbead.report.ring import ring_of
from backbead.report.strip import strip_of
from backbead.report.styles import styles_of

_COLUMNS = (
    "part",
    "verdict",
    "seam",
    "pass",
    "weld",
    "result",
    "replaced",
    "why",
    "job",
    "model_sha256",
    "simulated",
)


def part_html(record: PartRecord) -> str:
    runs = [run for line in record.passes for run in line.runs]
    states = [span.state for run in runs for span in run.spans]
    states += [OUT_OF_LIMITS] * any(run.checked and run.checked.out_of_limits for run in runs)

    def drawings(run: Run) -> tuple[object, object]:
        passes = [run.checked] if run.checked else []
        ring = ring_of(run.ring, run.spans, passes)
        return ring, strip_of(run.spans, passes=passes) if run.spans and not ring else None

    return render(
        "part.html",
        record=record,
        summary=part_summary(record),
        styles=styles_of([*states, UNDECIDED]),
        drawings=drawings,
        models=dict.fromkeys(run.model for run in runs if run.model),
        has_similarity=any(run.basis == "similarity" for run in runs),
    )


def part_rows(record: PartRecord) -> list[list[object]]:
    """A row for each run of each pass, and for each that is missing."""
    rows: list[list[object]] = [[*_COLUMNS]]
    for line in record.passes:
        where = record.part, record.verdict, line.seam, line.name
        for run in line.runs:
            found = run.weld, run.result, run.is_replaced, " ".join(run.why), run.job
            rows.append([*where, *found, run.model and run.model[1], record.simulated])
        if line.current is None:
            rows.append([*where, None, "missing", False, None, None, None, record.simulated])
    return rows


def part_json(record: PartRecord) -> dict[str, object]:
    return asdict(record) | {"software": backbead.__version__}
