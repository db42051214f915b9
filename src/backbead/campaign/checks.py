"""What is wrong with a campaign as a whole, found before anything is trained on it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from backbead.campaign.labels import labels_of
from backbead.campaign.scan import Label, read_scan
from backbead.campaign.weld import Weld
from backbead.core.arrays import Array
from backbead.core.sensor import Step
from backbead.core.states import (
    COMPLETE,
    IGNORE,
    PENETRATION_STATES,
    REJECT,
    STATE_BY_WORD,
    in_order,
    near_word,
    parse_state,
)

Check = Literal[
    "unusable",
    "untrainable",
    "copy",
    "few_welds",
    "absent_state",
    "one_setting",
    "labels_overrun",
    "scan_holes",
    "typo",
    "levels",
]

_ENOUGH_WELDS, _NEARLY_ALL = 3, 0.9
OVERRUN_S, OVERRUN_MM, OVERRUN_SHARE = 0.5, 5.0, 0.05
_FEWEST_STEPS = 20
_FAR = 4.0
"""In units of the welds' scatter."""


class Levels(NamedTuple):
    """A weld's means while the arc burns."""

    current_a: float | None = None
    voltage_v: float | None = None
    brightness: float | None = None
    """Of the picture's brightest parts, as a share of white."""


@dataclass(frozen=True, eq=False)
class Survey:
    """What the checks need to know of one weld."""

    weld: Weld
    origin: int
    """Copies of one recording share a number."""
    steps: list[Step]
    truth: Array
    levels: Levels
    simulated: bool
    learnable: dict[str, Counter[str]] = field(default_factory=dict)
    """For each sensor, how many steps of each state it could learn from."""
    fewest_complete: dict[str, int] = field(default_factory=dict)

    @property
    def states(self) -> set[str]:
        return set(self.truth) - {IGNORE}


@dataclass(frozen=True)
class Finding:
    check: Check
    welds: list[str]
    message: str
    blocks: bool = False
    """Training stops at it, since it would give a wrong model."""


def check_campaign(surveys: Sequence[Survey]) -> list[Finding]:
    typos = dict(_typos(surveys))
    return [
        *typos.values(),
        *_untrainable(surveys),
        *_copies(surveys),
        *_few_welds(surveys, but=set(typos)),
        *_coverage(surveys),
        *(finding for survey in surveys for finding in _labels(survey)),
        *_far_levels(surveys),
    ]


def has_named(states: Collection[str]) -> bool:
    """Whether a defect among them has a name."""
    return bool({*states} - {COMPLETE, IGNORE, REJECT})


def training_fault(counts: Mapping[str, Counter[str]], fewest: Mapping[str, int]) -> str | None:
    """Why no model can be made of that many steps of each state, by the sensor."""
    classes = in_order(state for states in counts.values() for state in states)
    if not classes:
        return (
            "no weld has a label within its settled arc. Fill in `state`, `labels` or `scan` in "
            "the trial log; `complete` for every weld is enough to start."
        )
    if not any(states[COMPLETE] >= fewest[name] for name, states in counts.items()):
        return (
            "too little settled arc is labelled complete for a model to know a good weld. "
            f"States found: {', '.join(classes)}. If your word for good is among "
            "them, name it under [states] in rig.toml."
        )
    if not any(set(states) == set(classes) for states in counts.values()):
        return "no sensor has recorded every state. Train them one at a time."
    return None


def _untrainable(surveys: Sequence[Survey]) -> Iterator[Finding]:
    counts = defaultdict[str, Counter[str]](Counter)
    for survey in surveys:
        for name, states in survey.learnable.items():
            counts[name] += states
    fewest = {name: n for survey in surveys for name, n in survey.fewest_complete.items()}
    if surveys and (fault := training_fault(counts, fewest)):
        yield Finding("untrainable", _names(surveys), f"No model can be trained: {fault}", True)
    total = sum(counts.values(), Counter[str]())
    for state in (state for state in in_order(total) if total[state] < _FEWEST_STEPS):
        holders = [survey for survey in surveys if state in survey.states]
        if any(step.still is None for survey in holders for step in survey.steps[:1]):
            yield Finding(
                "few_welds",
                _names(holders),
                f"Very little {state} is labelled, in {_quoted(holders)}. Label more of it.",
            )


def _names(surveys: Sequence[Survey]) -> list[str]:
    return [survey.weld.name for survey in surveys]


def _quoted(surveys: Sequence[Survey]) -> str:
    names = [f"'{name}'" for name in _names(surveys)]
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def _copies(surveys: Sequence[Survey]) -> Iterator[Finding]:
    by_origin = defaultdict(list)
    for survey in surveys:
        by_origin[survey.origin].append(survey)
    for copies in by_origin.values():
        if len(copies) > 1:
            message = (
                f"{_quoted(copies)} are one recording, whole or cut. They count as one weld, and "
                "stay on one side of every split."
            )
            states = [one.states for one in copies if one.states]
            if len(states) > 1 and not set.intersection(*states):
                message += " Their labels contradict each other: check the trial log."
            yield Finding("copy", _names(copies), message)


def _few_welds(surveys: Sequence[Survey], *, but: set[str]) -> Iterator[Finding]:
    but |= {REJECT} if any(has_named(survey.states) for survey in surveys) else set()
    for state in in_order(state for survey in surveys for state in survey.states - but):
        holders = [survey for survey in surveys if state in survey.states]
        count = len({survey.origin for survey in holders})
        if count < _ENOUGH_WELDS:
            how_many = "one weld has" if count == 1 else f"{count} welds have"
            yield Finding(
                "few_welds",
                _names(holders),
                f"Only {how_many} {state}: {_quoted(holders)}. That is too few to learn a state "
                "and to check it on another weld. Aim for five.",
            )


def _coverage(surveys: Sequence[Survey]) -> Iterator[Finding]:
    """Good welds alone make a model of their own kind, which says so."""
    states = {state for survey in surveys for state in survey.states}
    states -= {REJECT} if has_named(states) else set()
    for state in PENETRATION_STATES if len(states) > 1 else ():
        if state not in states:
            yield Finding(
                "absent_state",
                [],
                f"No weld has {state}. The model cannot name it, and has to take any drift of "
                f"its sensors for a fault. Add welds with {state}.",
            )
    kinds: dict[str, Callable[[Survey], Hashable]] = {
        "wire feed": lambda survey: survey.weld.settings.get("wire_feed_m_min"),
        "setting": lambda survey: frozenset(survey.weld.settings.items()),
    }
    for state in in_order(states) if len(states) > 1 else ():
        for kind, key in kinds.items():
            steps = Counter[Hashable]()
            for survey in surveys:
                steps[key(survey)] += int((survey.truth == state).sum())
            ((main, most),) = steps.most_common(1)
            if len(steps) > 1 and most > _NEARLY_ALL * steps.total():
                holders = [one for one in surveys if key(one) == main and state in one.states]
                yield Finding(
                    "one_setting",
                    _names(holders),
                    f"Nearly all {state} is seen at one {kind} only: {_quoted(holders)}. The model "
                    "may miss it at any other. Provoke it at a second one.",
                )
                break


def _labels(survey: Survey) -> Iterator[Finding]:
    weld = survey.weld
    if weld.labels:
        yield from _overrun(survey, "labels run", *labels_of(weld)[:2], 0.0)
    if weld.scan:
        scan = read_scan(weld.scan, weld.rig)
        yield from _overrun(survey, "scan runs", scan.labels, "mm", weld.scan_offset_mm)
        if scan.missing_mm:
            yield Finding(
                "scan_holes",
                [weld.name],
                f"{weld.scan}: {scan.missing_mm:.1f} mm have no reading and stay unlabelled. If "
                'those are holes, set missing = "burn_through" under [scan] in rig.toml.',
            )


def _overrun(
    survey: Survey, what: str, labels: list[Label], unit: str, offset: float
) -> Iterator[Finding]:
    labels = [label for label in labels if label.state != IGNORE]
    if not labels:
        return
    start, end = min(one.start for one in labels) + offset, max(one.end for one in labels) + offset
    if unit == "s":
        first, last, slack = survey.steps[0].start_s, survey.steps[-1].end_s, OVERRUN_S
        extent, causes = "the recording lasts", "their unit, and that they are this weld's"
    else:
        first, last = 0.0, max(step.end_mm or 0.0 for step in survey.steps)
        slack = max(OVERRUN_MM, OVERRUN_SHARE * last, survey.weld.label_tolerance_mm)
        extent, causes = "the arc travelled", "the travel speed, the unit and scan_offset_mm"
    if end > last + slack or start < min(first, 0.0) - slack:
        yield Finding(
            "labels_overrun",
            [survey.weld.name],
            f"Weld '{survey.weld.name}': its {what} from {round(start, 1) + 0:.1f} to {end:.1f} "
            f"{unit}, and {extent} {last:.1f} {unit}. Check {causes}.",
        )


def _typos(surveys: Sequence[Survey]) -> Iterator[tuple[str, Finding]]:
    holders = defaultdict(list)
    for survey in surveys:
        for state in survey.states:
            holders[state].append(survey)
    words = STATE_BY_WORD | {IGNORE: IGNORE}
    # The commoner spelling is taken for the right one.
    for state in sorted(holders, key=lambda state: (-len(holders[state]), state)):
        own, word = holders[state], state.replace("_", "")
        declared = own[0].weld.rig.states
        is_meant = word in words or state in {parse_state(name, declared) for name in declared}
        near = None if is_meant else near_word(word, list(words))
        if near is None and not is_meant and {*re.findall(r"[a-z]+", state)} & STATE_BY_WORD.keys():
            message = (
                f"The state '{state}' of {_quoted(own)} is taken as a further kind of defect. If "
                "it is not, say under [states] in rig.toml what it means."
            )
            yield state, Finding("typo", _names(own), message)
        if near is None:
            words.setdefault(word, state)
            continue
        message = (
            f"The state '{state}' of {_quoted(own)} looks like a typo of '{words[near]}'. Correct "
            f'it. If it is a defect class of its own, add "{state}" = "{state}" under [states] in '
            "rig.toml."
        )
        blocks = near in STATE_BY_WORD or near == IGNORE
        yield state, Finding("typo", _names(own), message, blocks)


def _robust_slope(x: Array, y: Array) -> float:
    """Siegel's repeated median. Importing SciPy's would double the start of `inspect`."""
    slopes = [(y - own_y)[x != own_x] / (x - own_x)[x != own_x] for own_x, own_y in np.c_[x, y]]
    return float(np.median([np.median(own) for own in slopes]))


def _far_levels(surveys: Sequence[Survey]) -> Iterator[Finding]:
    current_a, voltage_v, brightness = np.array([s.levels for s in surveys], float).reshape(-1, 3).T
    known = ~np.isnan(current_a)
    far_current = _far(np.log(np.abs(current_a)), least=0.04)
    usual_v = np.full(len(surveys), math.nan)
    if (usual := known & ~far_current).sum() > _ENOUGH_WELDS:
        # Over a few amperes, a slope is only noise.
        has_slope = np.ptp(current_a[usual]) > 0.1 * np.median(current_a[usual])
        slope = _robust_slope(current_a[usual], voltage_v[usual]) if has_slope else 0.0
        usual_v[usual] = slope * current_a[usual]
        usual_v += np.nanmedian(voltage_v - usual_v)
    # The states themselves lie a volt or two apart.
    far_voltage = _far(voltage_v - usual_v, least=0.7)
    far_light = _far(np.log(brightness), least=0.3)
    for n, survey in enumerate(surveys):
        found = []
        if far_current[n]:
            found.append(f"{current_a[n]:.4g} A against {np.nanmedian(current_a):.4g} A")
        if far_voltage[n]:
            found.append(f"{voltage_v[n]:.1f} V against {usual_v[n]:.1f} V at equal current")
        if far_light[n]:
            usual_share = np.nanmedian(brightness)
            found.append(f"a picture at {brightness[n]:.0%} of white against {usual_share:.0%}")
        if found:
            yield Finding(
                "levels",
                [survey.weld.name],
                f"Weld '{survey.weld.name}' lies far from the rest: {'; '.join(found)}. Check its "
                "channels, scales and set-up: trained on, it widens what passes as familiar.",
            )


def _far(values: Array, *, least: float) -> Array:
    """True for the few values far from all the rest. `least` is a scatter that means nothing."""
    known = values[np.isfinite(values)]
    if len(known) <= _ENOUGH_WELDS:
        return np.zeros(len(values), bool)
    middle = np.median(known)
    reach = _FAR * max(1.48 * float(np.median(np.abs(known - middle))), least)
    # Many welds out there together are another setting.
    alike = (np.abs(values[:, None] - known) < reach / 2).sum(axis=1)
    return np.asarray((np.abs(values - middle) > reach) & (alike <= max(len(known) // 8, 1)))
