"""When a weld is `ok`: the one function that decides, for files, streams and the monitor."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from backbead.core.results import Outcome, Span, mean_speed_mm_s
from backbead.core.rig import Rig
from backbead.core.sensor import MISSING
from backbead.core.states import COMPLETE, OUT_OF_LIMITS, UNDECIDED
from backbead.core.words import counted, detail_of, kind, reason_of, sentence, spoken
from backbead.engine.alarm import Raised
from backbead.engine.spans import is_idle, shows_no_arc, welded_mm

_UNSEEN_S = 0.25
"""The most arc time that may pass unseen: between two frames, or beyond a cut recording."""
_TOUCH_S = 0.15
"""Arcs that add up to no more are the wire touching, before the weld or after it."""
_EXCERPTS = "If it is an excerpt on purpose, set excerpts = true under [judging] in the rig"


@dataclass(frozen=True)
class Evidence:
    """All that is known of one weld."""

    spans: Sequence[Span]
    alarms: Sequence[Raised] = ()
    objections: Sequence[str] = ()
    """What its files, its sensors or the cell hold against it."""
    hidden_ends: str | None = None
    """Why the idle at its ends may not be the arc's start and end."""
    suspect: Span | None = None
    """Where a sensor was sure of a defect that did not become an indication."""
    longest_step_s: float = 0.0
    is_live: bool = False
    alarmed_mm: float = math.inf
    """The longest defect that the alarm has seen."""
    breaches: Sequence[str] = ()
    """The limits of the procedure that it broke."""


class Decision(NamedTuple):
    result: Outcome
    why: list[str]


def decide(evidence: Evidence, rig: Rig) -> Decision:
    """A defect or a broken limit gives `not_ok`. `ok` needs that nothing is left to say."""
    evidence = replace(evidence, spans=_without_dropouts(evidence.spans))
    evidence = _without_short_defects(evidence, rig.judging.min_defect_mm)
    defects = [*_defects(spans := evidence.spans), *evidence.breaches]
    clauses = [*defects, *_alarms(evidence), *evidence.objections, *_guards(evidence, rig)]
    if all(span.reason == "no_arc" or is_idle(span, spans) for span in spans):
        clauses.append("no arc burned")
    elif spans[0].start_s is None:
        clauses += [] if rig.judging.excerpts else [f"stills do not show a whole weld. {_EXCERPTS}"]
    else:
        clauses += [*_unseen(evidence, rig), *_too_little(spans, rig), *_too_long(spans, rig)]
    if not clauses and not any(span.state == COMPLETE for span in spans):
        clauses.append("no part of it was judged complete")
    why = list(dict.fromkeys(map(sentence, clauses)))
    is_bad = defects or any(alarm.state == OUT_OF_LIMITS for alarm in evidence.alarms)
    return Decision("not_ok" if is_bad else "undecided" if why else "ok", why)


def _without_dropouts(spans: Sequence[Span]) -> Sequence[Span]:
    """Amid idle time, samples that are missing for no longer than a wire touches hide no arc."""
    reasons = ["no_arc", *(span.reason for span in spans), "no_arc"]
    amid = [
        span
        for span, before, after in zip(spans, reasons, reasons[2:], strict=False)
        if span.detail == MISSING and before == after == "no_arc"
    ]
    if sum(span.duration_s for span in amid) > _TOUCH_S + 1e-6:
        return spans
    return [replace(span, reason="no_arc") if span in amid else span for span in spans]


def _without_short_defects(evidence: Evidence, least_mm: float) -> Evidence:
    """As if those were good weld. Indications that adjoin count as one.

    One without good weld on both sides may go on where nothing was judged, and so is not short.
    """
    if not least_mm or evidence.spans[0].start_mm is None:
        return evidence
    spans, suspect = list[Span](), evidence.suspect
    for is_doubted, run in groupby(evidence.spans, lambda s: s.is_defect or s.reason == "unsure"):
        own = list(run)
        sides = [*spans[-1:], *evidence.spans[len(spans) + len(own) :][:1]]
        is_enclosed = [span.state for span in sides] == 2 * [COMPLETE]
        if is_doubted and is_enclosed and sum(s.length_mm or 0.0 for s in own) < least_mm - 1e-6:
            own = [replace(span, state=COMPLETE, reason=None, detail=None) for span in own]
        spans += own
    suspect = suspect if any(span.reason == "unsure" for span in spans) else None
    alarms = evidence.alarms if evidence.alarmed_mm >= least_mm else ()
    return replace(evidence, spans=spans, suspect=suspect, alarms=alarms)


def _place(span: Span) -> str:
    if span.start_s is None:
        return f"in frame {span.frame}" if span.frame else "in a still"
    return f"at {span.start_s:.2f} s" if not span.length_mm else f"at {span.start_mm:.1f} mm"


def _defects(spans: Sequence[Span]) -> Iterator[str]:
    by_state = defaultdict(list)
    for span in spans:
        if span.is_defect:
            by_state[span.state].append(span)
    for state, some in by_state.items():
        length_mm = sum(span.length_mm or 0.0 for span in some)
        extent = f", {length_mm:.1f} mm long" + " in all" * (len(some) > 1) if length_mm else ""
        extent += f", from {some[0].start_clock} o'clock" if some[0].start_clock else ""
        yield f"{counted(len(some), 'indication')} of {kind(state)}{extent}"


def _alarms(evidence: Evidence) -> Iterator[str]:
    """Those that no indication explains. One in the crater is no less true for being unjudged."""
    if not any(span.is_defect for span in evidence.spans):
        for alarm in evidence.alarms:
            place = "" if alarm.position_mm is None else f", {alarm.position_mm:.1f} mm"
            yield f"the alarm was raised for {spoken(alarm.state)} at {alarm.time_s:.2f} s{place}"


def _guards(evidence: Evidence, rig: Rig) -> Iterator[str]:
    """A clause for each reason that left a stretch unjudged."""
    spans, by_reason = evidence.spans, defaultdict(list)
    for span in spans:
        is_harmless = span.reason == "settling" or is_idle(span, spans)
        if span.state == UNDECIDED and not is_harmless and span.detail not in evidence.objections:
            by_reason[span.reason].append(span)
    for reason, some in by_reason.items():
        time_s, worst = sum(span.duration_s for span in some), max(some, key=lambda s: s.duration_s)
        if reason == "not_welded":
            yield worst.detail or reason_of(worst)
        elif worst.start_s is None:
            yield f"{counted(len(some), 'still')} could not be judged: {reason_of(worst)}"
        elif reason != "unsure" or time_s > rig.judging.unsure_s + 1e-6:
            place = f"in {len(some)} stretches, the longest " * (len(some) > 1) + _place(worst)
            cause = reason_of(worst)
            yield f"{time_s:.2f} s could not be judged {place}. {cause[0].upper()}{cause[1:]}"
    if evidence.suspect and not any(span.is_defect for span in spans):
        yield f"there is {detail_of(evidence.suspect)} {_place(evidence.suspect)}"
    if evidence.longest_step_s > _UNSEEN_S + 1e-3:
        yield f"its frames are up to {evidence.longest_step_s:.2f} s apart, which can hide a defect"


def _unseen(evidence: Evidence, rig: Rig) -> Iterator[str]:
    spans, seam_mm = evidence.spans, rig.process.length_mm
    slack_mm = min(rig.end_tolerance_mm, _UNSEEN_S * (mean_speed_mm_s(spans) or 0.0))
    if rig.judging.excerpts or (seam_mm and (welded_mm(spans) or 0.0) >= seam_mm - slack_mm):
        return
    timed = [span for span in spans if span.duration_s] or spans
    # An end that is marked as lost, dead or not welded has its own clause.
    ends = {"starts": timed[0], "ends": timed[-1]}
    cut = [
        word
        for word, span in ends.items()
        if not shows_no_arc(span, spans) and span.reason not in ("gap", "not_welded", "frozen")
    ]
    if cut:
        hint = "" if evidence.is_live else f". {_EXCERPTS}"
        yield f"the recording {' and '.join(cut)} while the arc burns{hint}"
    elif evidence.hidden_ends and not seam_mm:
        yield f"{evidence.hidden_ends}. Give the seam's length and the travel speed"
    elif evidence.hidden_ends and timed[-1].reason != "not_welded":
        yield f"{evidence.hidden_ends}, and the weld falls short of the seam's {seam_mm:g} mm"


def _too_little(spans: Sequence[Span], rig: Rig) -> Iterator[str]:
    runs = groupby(spans, lambda span: is_idle(span, spans) or span.reason == "not_welded")
    arcs = [list(run) for is_pause, run in runs if not is_pause]
    arcs_s = [sum(span.duration_s for span in arc) for arc in arcs]
    judged_s = sum(s.duration_s for s in spans if s.reason in (None, "unsure"))
    if judged_s < sum(arcs_s) / 2 - 1e-6:
        yield f"only {judged_s:.2f} s of {sum(arcs_s):.2f} s of arc were judged: under half"

    spare_s = _TOUCH_S + 1e-6
    # A gap has its own clause, and is not known to be an arc.
    arcs_s = [s for s, arc in zip(arcs_s, arcs, strict=True) if {a.reason for a in arc} != {"gap"}]
    for end in (0, -1):
        while len(arcs_s) > 1 and arcs_s[end] <= spare_s:
            spare_s -= arcs_s.pop(end)
    if (restarts := len(arcs_s) - 1) > rig.judging.restarts:
        yield (
            f"it has {counted(restarts, 'restart')}, and the rig allows {rig.judging.restarts}. "
            "Each leaves a stretch unjudged. To accept that, set `restarts` under [judging]"
        )


def _too_long(spans: Sequence[Span], rig: Rig) -> Iterator[str]:
    seam_mm, longest_mm, length_mm = rig.process.length_mm, rig.process.longest_mm, welded_mm(spans)
    if longest_mm and length_mm and length_mm > longest_mm + 1e-6:
        yield (
            f"it is {length_mm:,.1f} mm long, and the seam {seam_mm:g} mm. Check the travel "
            "speed, its unit and the seam's length"
        )
