"""The list of a batch's welds, the worst first."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from backbead.campaign.weld import Weld
from backbead.core.results import Outcome, Result
from backbead.core.words import summary
from backbead.engine.parts import PartRecord, part_summary
from backbead.model.model import Model
from backbead.report.folder import ReportFolder
from backbead.report.pages import render
from backbead.report.strip import Strip, strip_of
from backbead.report.styles import styles_of

_RANKS = {"not_ok": 0, None: 1, "undecided": 2, "not_judged": 3, "ok": 4}


@dataclass(frozen=True)
class Entry:
    weld: str | None
    result: Outcome | None
    """None for an input that could not be used."""
    summary: str
    indications: int | None = None
    indicated_mm: float | None = None
    unjudged_mm: float | None = None
    arc_energy_kj_mm: float | None = None
    simulated: bool | None = None
    report: str | None = None
    part: str | None = None
    seam: str | None = None
    passes: str | None = None
    job: int | None = None
    out_of_limits: int | None = None


class BatchPage:
    """Keeps only each weld's line of the list."""

    def __init__(self, folder: ReportFolder, model: Model) -> None:
        self._folder, self._model = folder, model
        self._lines: list[tuple[Entry, Strip | None]] = []

    def add(self, name: str, result: Result, energy: dict[str, float | None] | None) -> None:
        """`name` is that of the weld's report, and `energy` is as in its JSON."""
        lengths_mm = [span.length_mm or 0.0 for span in result.spans if span.is_defect]
        entry = Entry(
            weld=result.weld,
            result=result.result,
            summary=summary(result.result, result.why, result.spans),
            indications=len(lengths_mm),
            indicated_mm=None if result.unjudged_mm is None else round(sum(lengths_mm), 3),
            unjudged_mm=result.unjudged_mm,
            arc_energy_kj_mm=energy["arc_energy_kj_mm"] if energy else None,
            simulated=result.simulated,
            report=self._folder.page(name).name,
            part=result.part,
            seam=result.seam,
            passes=", ".join(filter(None, (own.name for own in result.passes))) or None,
            job=result.job,
            out_of_limits=len(result.out_of_limits),
        )
        self._lines.append((entry, strip_of(result.spans)))

    def add_failure(self, weld: Weld | None, message: str) -> None:
        """A list that left it out would look complete."""
        entry = Entry(weld.name if weld else None, None, message)
        ids = replace(entry, part=weld.part, seam=weld.seam, job=weld.job) if weld else entry
        self._lines.append((ids, None))

    def write(self, parts: Sequence[tuple[PartRecord, str | None]]) -> None:
        """`parts` come with the names of their pages."""

        def badness(entry: Entry) -> tuple[float, ...]:
            sizes = entry.indicated_mm, entry.indications, entry.unjudged_mm
            return _RANKS[entry.result], *(-(size or 0.0) for size in sizes)

        lines = sorted(self._lines, key=lambda line: badness(line[0]))
        records = [asdict(entry) for entry, _ in lines]
        listed = [
            {"part": one.part, "verdict": one.verdict, "summary": part_summary(one), "report": page}
            for one, page in sorted(parts, key=lambda pair: _RANKS[pair[0].verdict])
        ]
        html = render(
            "batch.html",
            lines=lines,
            listed=listed,
            ranks=_RANKS,
            model=self._model,
            simulated=self._model.simulated or any(entry.simulated for entry, _ in lines),
            styles=styles_of([*self._model.classes, "undecided"]),
        )
        rows = [list(Entry.__annotations__), *(list(record.values()) for record in records)]
        self._folder.write(
            "batch",
            html,
            rows,
            {"model": asdict(self._model.identity), "welds": records, "parts": listed},
        )
