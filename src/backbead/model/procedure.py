"""Checking a weld against its procedure as its samples arrive, pass by pass. It needs no model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from backbead.campaign.weld import Weld
from backbead.core.arrays import Array
from backbead.core.errors import InputError
from backbead.core.results import Span
from backbead.core.rig import Rig
from backbead.core.sensor import Step
from backbead.core.signal import MIN_RATE_HZ, RATE_TOLERANCE
from backbead.core.states import COMPLETE, UNDECIDED
from backbead.engine.alarm import Raised
from backbead.engine.decision import Evidence
from backbead.engine.pipeline import Now
from backbead.engine.procedure_limits import LimitCheck
from backbead.engine.seam_decision import CheckedPass
from backbead.engine.spans import SpanBuilder
from backbead.engine.verdicts import Verdict
from backbead.sensors.arc.extractor import MeansExtractor
from backbead.sensors.arc.passes import NO_LENGTH, PassEnd
from backbead.sensors.kind import Chunk
from backbead.sensors.recordings import WeldRecordings
from backbead.sensors.registry import SIGNAL, sensor_kinds

_NO_SIGNAL = f"the procedure cannot be checked without current and voltage at {MIN_RATE_HZ:,.0f} Hz"


class _Pass:
    """Its times are the weld's, and its positions its own."""

    def __init__(self, rate_hz: float, rig: Rig, start_s: float, *, is_last: bool) -> None:
        self.rig, self.start_s = rig, start_s
        self.extractor, self.limits = MeansExtractor(rate_hz, rig), LimitCheck(rig)
        self.end = None if is_last else PassEnd(rate_hz, rig)
        self.spans, self._means = SpanBuilder(rig), list[list[float]]()
        self.latest: Step | None = None
        self.has_arc = False

    def advance(self, *, final: bool) -> None:
        steps, batch = self.extractor.provisional(final=final)
        self._means += [row.tolist() for row in batch.inputs]
        self.latest = steps[-1] if steps else self.latest
        for own in self.extractor.take(final=final):
            start_s, end_s = (round(self.start_s + s, 6) for s in (own.start_s, own.end_s))
            step = replace(own, start_s=start_s, end_s=end_s)
            self.has_arc |= step.settled or step.reason == "settling"
            self.limits.push(step, None if step.row is None else self._means[step.row])
            self.spans.push(
                [Verdict(step, UNDECIDED if step.reason else COMPLETE, None, (SIGNAL,))]
            )
        if final:
            self.limits.interrupt()


class ProcedureCheck:
    """Any chunking gives the same passes."""

    def __init__(self, rate_hz: float | None, rig: Rig, *, is_live: bool = False) -> None:
        is_fast = rate_hz and rate_hz >= MIN_RATE_HZ * (1 - RATE_TOLERANCE)
        self._rate_hz, self._rigs = rate_hz if is_fast and rate_hz else 0.0, rig.pass_rigs
        self._is_live, self._passes, self._samples = is_live, list[_Pass](), 0
        if self._rate_hz:
            self._begin_pass()

    @property
    def time_s(self) -> float:
        return self._samples / (self._rate_hz or 1.0)

    @property
    def root_end_s(self) -> float | None:
        """Once that is known: when the rest of the recording belongs to later passes."""
        return self._passes[1].start_s if len(self._passes) > 1 else None

    @property
    def may_go_on(self) -> bool:
        """Whether the first pass has yet to end, and another is to follow."""
        return len(self._passes) == 1 < len(self._rigs)

    @property
    def awaits_pass(self) -> bool:
        """Whether the last pass has yet to be struck."""
        return sum(one.has_arc for one in self._passes) < len(self._rigs) > 1

    @property
    def raised(self) -> Raised | None:
        return next(filter(None, (one.limits.raised for one in self._passes)), None)

    def _begin_pass(self) -> None:
        number = len(self._passes)
        is_last = number + 1 == len(self._rigs)
        self._passes.append(_Pass(self._rate_hz, self._rigs[number], self.time_s, is_last=is_last))

    def push(self, samples: Array) -> None:
        """Take prepared samples. Nothing is checked until `advance`."""
        while self._passes and samples.shape[1]:
            own = self._passes[-1]
            count = own.end.push(samples) if own.end else None
            own.extractor.push(Chunk(taken := samples[:, :count]))
            self._samples, samples = self._samples + taken.shape[1], samples[:, taken.shape[1] :]
            if count is not None:
                own.advance(final=True)
                self._begin_pass()

    def advance(self) -> None:
        for own in self._passes[-1:]:
            own.advance(final=False)

    def now(self) -> Now:
        own = self._passes[-1] if self._passes else None
        if not (own and (step := own.latest)):
            return Now(time_s=round(self.time_s, 3))
        name = own.rig.process.pass_name
        detail = step.detail or (name and f"pass {name}")
        place = round(self.time_s, 3), step.end_mm
        return Now(UNDECIDED, None, step.reason or "not_judged", detail, *place)

    def spans(self, root: list[Span] | None) -> list[Span]:
        """The weld's, with or without a model's for the first pass.

        A later pass adds no length to the seam, and is one span.
        """
        if root is None:
            own = self._passes[0].spans.so_far() if self._passes else []
            root = [
                replace(s, state=UNDECIDED, reason="not_judged") if s.state == COMPLETE else s
                for s in own
            ]
        spans = [*root]
        for one in self._passes[1:]:
            if spans and (own := one.spans.so_far()):
                last, name = spans[-1], one.rig.process.pass_name
                ends = last.end_s, own[-1].end_s, last.end_mm, last.end_mm
                span = Span(*ends, UNDECIDED, None, "no_arc", None, (SIGNAL,))
                own_pass = replace(span, reason="not_judged", detail=f"pass {name}")
                spans.append(own_pass if one.has_arc else span)
        return spans

    def finish(self, damage: str | None, objections: Sequence[str]) -> list[CheckedPass]:
        """The first pass, and each later one in which an arc burned."""
        common = [*filter(None, [damage]), *objections]
        if not self._passes:
            nothing = Span(0.0, 0.0, None, None, UNDECIDED, None, "gap", _NO_SIGNAL)
            evidence = Evidence([nothing], objections=[*common, _NO_SIGNAL])
            return [CheckedPass(self._rigs[0], evidence, [_NO_SIGNAL])]
        self._passes[-1].advance(final=True)
        is_sure = all(one.end.is_sure for one in self._passes if one.end)
        checked = []
        for one in self._passes[:1] + [later for later in self._passes[1:] if later.has_arc]:
            spans = one.spans.finish(damage if one is self._passes[-1] else None)
            doubts, limits = one.extractor.doubts(), one.limits
            evidence = Evidence(spans, (), [*common, *doubts.faults], is_live=self._is_live)
            unchecked = [*limits.unchecked(), *[NO_LENGTH] * (not is_sure)]
            found = limits.measured, limits.out_of_limits
            checked.append(CheckedPass(one.rig, evidence, unchecked, *found))
        return checked


def check_procedure(
    chunks: Iterable[Chunk], rate_hz: float | None, rig: Rig, damage: str | None = None
) -> list[CheckedPass]:
    """Of a whole recording of current and voltage."""
    check = ProcedureCheck(rate_hz, rig)
    for chunk in chunks:
        check.push(chunk.data)
        check.advance()
    return check.finish(damage, ())


def signal_of(weld: Weld) -> WeldRecordings:
    return WeldRecordings(weld, {SIGNAL: sensor_kinds()[SIGNAL]})


def root_of(weld: Weld) -> Weld:
    """The weld with its first pass alone, to learn penetration from."""
    first, *later = weld.rig.pass_rigs
    if not first.process.has_root:
        raise InputError(f"weld '{weld.name}' is no root pass, so it shows no penetration.")
    if not later:
        return replace(weld, rig=first)
    files = signal_of(weld)
    if not (rate_hz := files.rates_hz.get(SIGNAL)):
        raise InputError(f"weld '{weld.name}': its passes cannot be told apart without a signal.")
    end, samples = PassEnd(rate_hz, first), 0
    for chunk in files.chunks(SIGNAL):
        count = end.push(chunk.data)
        samples += chunk.data.shape[1] if count is None else count
        if count is not None:
            break
    if not end.is_sure:
        raise InputError(f"weld '{weld.name}': {NO_LENGTH}.")
    return replace(weld, rig=first, until_s=samples / rate_hz)
