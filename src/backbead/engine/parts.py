"""A part's verdict, from the welds of its seams and from what the rig expects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from backbead.core.passes import ROOT, is_root_name, pass_key
from backbead.core.procedure import PartRig
from backbead.core.results import Outcome, PassResult, Result, Span
from backbead.core.rig import Rig
from backbead.core.ring import Ring
from backbead.core.words import RESULTS, counted

_UNLISTED = (
    "The rig does not list this part's seams, so a missing one would not be noticed. List them "
    "under [parts]."
)


@dataclass(frozen=True)
class PartWeld:
    """One weld of a part."""

    name: str
    seam: str | None
    job: int | None
    rig: Rig
    result: Result | None
    problem: str | None = None
    """Why it has no result; or, with one, why an inspector has rejected it."""
    model: tuple[str | None, str] | None = None
    """The name and the SHA-256."""
    started: str | None = None
    link: str | None = None


@dataclass(frozen=True)
class Run:
    """One pass, as it was welded once."""

    weld: str
    result: Outcome
    why: list[str]
    is_sound: bool
    """Nothing more could be asked of it."""
    job: int | None
    started: str | None
    model: tuple[str | None, str] | None
    link: str | None
    simulated: bool = False
    basis: str | None = None
    checked: PassResult | None = None
    spans: Sequence[Span] = ()
    unjudged_mm: float | None = None
    ring: Ring | None = None
    is_replaced: bool = False
    order: int = 0


@dataclass(frozen=True)
class SeamPass:
    seam: str | None
    name: str | None
    is_expected: bool
    runs: list[Run] = field(default_factory=list)
    """The oldest first."""

    @property
    def current(self) -> Run | None:
        return next((run for run in self.runs if not run.is_replaced), None)

    @property
    def title(self) -> str:
        seam = f"Seam {self.seam}" if self.seam else f"Weld {self.runs[0].weld}"
        return seam + (f", pass {self.name}" if self.name else "")


@dataclass(frozen=True)
class PartRecord:
    part: str
    kind: str | None
    """Its name under [parts]."""
    verdict: Outcome
    why: list[str]
    repairs: int
    simulated: bool
    passes: list[SeamPass]


def kind_of(part: str, rig: Rig) -> tuple[str, PartRig] | None:
    return next(((name, one) for name, one in rig.parts.items() if one.is_for(part)), None)


def part_record(
    part: str, welds: Sequence[PartWeld], rig: Rig, doubts: Sequence[str] = ()
) -> PartRecord:
    """`welds` are in the order of welding, so that a repair comes after what it replaces."""
    kind, listed = kind_of(part, rig) or (None, None)
    expected = (
        {name.casefold(): (name, jobs) for name, jobs in listed.seams.items()} if listed else {}
    )
    by_seam: dict[object, list[PartWeld]] = {key: [] for key in expected}
    for number, weld in enumerate(welds):
        by_seam.setdefault(weld.seam.casefold() if weld.seam else number, []).append(weld)
    lines, doubts = list[SeamPass](), [*doubts, *[_UNLISTED] * (not listed)]
    for key, own in by_seam.items():
        seam, jobs = expected[key] if key in expected else (own[0].seam, ())
        names = _expected_passes(jobs, own, rig)
        found = _seam_passes(seam, names, own, is_expected=key in expected or not listed)
        lines += found
        if listed and not names and any(line.name for line in found):
            doubts.append(
                f"The rig does not list the passes of seam {seam}, so one may be missing."
            )
        for line in found:
            if jobs and (run := line.current) and run.job not in jobs:
                job = "no job" if run.job is None else f"job {run.job}"
                doubts.append(f"{line.title} was welded under {job}, which is not listed for it.")
    faults = list(_faults(lines))
    runs = [run for line in lines if (run := line.current)]
    doubts = [*_doubts(lines), *doubts]
    if faults or doubts:
        verdict: Outcome = "not_ok" if faults else "undecided"
    else:
        seams = {line.seam for line in lines if (run := line.current) and run.result == "ok"}
        is_judged = all(run.is_sound for run in runs) and len(seams) == len(by_seam)
        verdict = "ok" if is_judged else "not_judged"
        doubts = [] if is_judged else ["Not every seam was judged for penetration."]
    # The passes above a repair are part of it.
    by_line = [(line.seam, len(line.runs) - 1) for line in lines if line.current]
    repairs = sum(max(n for own, n in by_line if own == seam) for seam in dict(by_line))
    simulated = any(run.simulated for line in lines for run in line.runs)
    return PartRecord(part, kind, verdict, faults + doubts, repairs, simulated, lines)


def part_summary(record: PartRecord) -> str:
    if record.verdict != "ok":
        return " ".join(record.why)
    repaired = f", after {counted(record.repairs, 'repair')}" * bool(record.repairs)
    return f"Every expected seam was welded, and nothing was found against it{repaired}."


def _faults(lines: Sequence[SeamPass]) -> Iterator[str]:
    for line in lines:
        if line.current is None:
            again = ": it was not welded after the pass below it" * bool(line.runs)
            yield f"{line.title} is missing{again}."
        elif line.current.result == "not_ok":
            yield f"{line.title} is {RESULTS['not_ok']}."


def _doubts(lines: Sequence[SeamPass]) -> Iterator[str]:
    for line in lines:
        if line.current and line.current.result == "undecided":
            yield f"{line.title} is undecided."
        if not line.is_expected:
            yield f"{line.title} is not on the rig's list for this part."


def _expected_passes(jobs: Sequence[int], welds: Sequence[PartWeld], rig: Rig) -> list[str]:
    own = [rig.jobs[number] for number in jobs]
    names = [name for job in own for name in job.welded_passes]
    names = names or [name for weld in welds for name in weld.rig.process.pass_names]
    return list(dict.fromkeys(names))


def _seam_passes(
    seam: str | None, names: list[str], welds: Sequence[PartWeld], *, is_expected: bool
) -> list[SeamPass]:
    has_root = not names or is_root_name(names[0]) is not False
    lines = {
        ROOT if has_root and not number else pass_key(name or ""): SeamPass(seam, name, is_expected)
        for number, name in enumerate([*names] or [None])
    }
    for order, (name, is_root, run) in enumerate(one for weld in welds for one in _runs(weld)):
        key = ROOT if is_root else pass_key(name or "")
        line = lines.setdefault(key, SeamPass(seam, name, is_expected and not names))
        line.runs.append(replace(run, order=order))
        lines[key] = replace(line, name=line.name or name)
    if not names:  # numbered passes, in their order
        lines = dict(
            sorted(
                lines.items(),
                key=lambda one: (one[0] != ROOT, int(one[0]) if one[0].isdecimal() else 0),
            )
        )
    if ROOT in lines and len(lines) > 1:
        lines[ROOT] = replace(lines[ROOT], name=lines[ROOT].name or ROOT)
    # A pass takes away those above it.
    latest = -1
    for line in lines.values():
        for place, run in enumerate(line.runs):
            is_old = place < len(line.runs) - 1 or run.order < latest
            line.runs[place] = replace(run, is_replaced=is_old)
        latest = max([latest, *(run.order for run in line.runs)])
    return [line for line in lines.values() if seam or line.runs]


def _runs(weld: PartWeld) -> Iterator[tuple[str | None, bool, Run]]:
    """Each of its passes, with that one's name and whether it is the root."""
    process, result = weld.rig.pass_rigs[0].process, weld.result
    why = [weld.problem or ""]
    blank = Run(weld.name, "undecided", why, False, weld.job, weld.started, weld.model, weld.link)
    if result is None:
        yield process.pass_name, process.has_root, blank
        return
    blank = replace(blank, simulated=result.simulated, basis=result.basis, ring=process.ring)
    for number, own in enumerate([*result.passes] or [None]):
        whole = own if own and len(weld.rig.pass_rigs) > 1 else result
        outcome, why = whole.result, whole.why
        if weld.problem and not number:
            outcome, why = "not_ok", [weld.problem, *why]
        is_root = own.is_root if own else process.has_root
        is_sound = outcome == "ok" or (outcome == "not_judged" and not is_root and own is not None)
        run = replace(blank, result=outcome, why=why, is_sound=is_sound, checked=own)
        run = run if number else replace(run, spans=result.spans, unjudged_mm=result.unjudged_mm)
        run = run if is_root else replace(run, model=None, basis=None)
        yield own.name if own else process.pass_name, is_root, run
