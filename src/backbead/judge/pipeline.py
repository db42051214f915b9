"""From the sensors' readings to a weld's result: the one wiring for every way of judging."""

from collections.abc import Sequence

from backbead.core.results import Span
from backbead.core.rig import Rig
from backbead.core.sensor import Doubts, Reading, SensorName
from backbead.judge.alarm import Alarm
from backbead.judge.decision import Decision, Evidence, decide
from backbead.judge.fusion import Fusion, Views
from backbead.judge.spans import SpanBuilder
from backbead.judge.verdicts import Verdict, Verdicts


class Pipeline:
    """Judges one weld. Of the sensors that are `wanted`, the first that is `present` leads."""

    def __init__(
        self,
        classes: list[str],
        rig: Rig,
        wanted: Sequence[SensorName],
        present: Sequence[SensorName],
        *,
        is_live: bool = False,
    ) -> None:
        self._rig, self._fusion = rig, Fusion(wanted, present)
        self._verdicts = Verdicts(classes, hold_s=rig.judging.hold_s)
        self.alarm = Alarm(classes, present, hold_s=rig.judging.hold_s, is_live=is_live)
        self.spans = SpanBuilder(rig)

    def push(
        self, readings: list[Reading], *, final: bool
    ) -> tuple[list[Views], list[Verdict], list[Span]]:
        """Take final readings; the provisional ones go to `alarm`. Gives what each stage made."""
        views = self._fusion.push(readings, final=final)
        verdicts = self._verdicts.push(views, final=final)
        return views, verdicts, self.spans.push(verdicts)

    def finish(
        self, doubts: Sequence[Doubts], damage: str | None, objections: Sequence[str] = ()
    ) -> Decision:
        """`doubts` are those of the sensors that are present, in their order."""
        faults = [fault for one in doubts for fault in one.faults]
        evidence = Evidence(
            spans=self.spans.finish(damage),
            alarms=list(self.alarm.raised.values()),
            objections=[*filter(None, [damage]), *objections, *faults],
            hidden_ends=doubts[0].hidden_ends if doubts else None,
            suspect=self.spans.suspect,
            longest_step_s=self.spans.longest_step_s,
        )
        return decide(evidence, self._rig)
