"""A weld's result from those of its passes: the root's penetration, and each one's limits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from backbead.core.results import Measured, Outcome, OutOfLimits, PassResult
from backbead.core.rig import Rig
from backbead.core.words import breach, sentence
from backbead.engine.decision import Decision, Evidence, decide
from backbead.engine.spans import welded_mm

RECORDED_ONLY = "This job is only recorded."
_ANY_NUMBER = 10**6


@dataclass(frozen=True)
class CheckedPass:
    """What current and voltage say of one pass."""

    rig: Rig
    evidence: Evidence
    """Its spans are `complete` wherever the signal was sound."""
    unchecked: Sequence[str] = ()
    measured: Sequence[Measured] = ()
    out_of_limits: Sequence[OutOfLimits] = ()


class SeamDecision(NamedTuple):
    result: Outcome
    why: list[str]
    passes: list[PassResult]


def decide_seam(
    root: Evidence | None, checked: Sequence[CheckedPass], rig: Rig, *, has_signal: bool = True
) -> SeamDecision:
    """`root` is a model's evidence on the first pass, and `has_signal` whether it has judged by
    current and voltage. `checked` are the passes that were welded, if the rig has a procedure.
    """
    first, *_ = expected = rig.pass_rigs
    if not checked:
        assert root
        own = decide(root, first)
        named = [_result(CheckedPass(first, root), own)] if first.process.pass_name else []
        return SeamDecision(*own, named)
    passes = [
        _result(one, _decide_pass(one, None if number else root, has_signal=has_signal))
        for number, one in enumerate(checked)
    ]
    if len(expected) == 1:
        return SeamDecision(passes[0].result, passes[0].why, passes)

    doubted = [one for one in passes if one.result in ("not_ok", "undecided")]
    common = [text for text in passes[0].why if all(text in one.why for one in passes)]
    common = common if len(passes) > 1 and doubted else []
    why = [*common]
    for one in doubted:
        why += [f"Pass {one.name}: {text}" for text in one.why if text not in common]
    if missing := [one.process.pass_name or "" for one in expected[len(passes) :]]:
        why.append(
            f"No arc was found for the pass{'es' * (len(missing) > 1)} {', '.join(missing)}."
        )
    if any(one.result == "not_ok" for one in passes):
        return SeamDecision("not_ok", why, passes)
    if why:
        return SeamDecision("undecided", why, passes)
    return SeamDecision(passes[0].result, passes[0].why, passes)


def _decide_pass(one: CheckedPass, root: Evidence | None, *, has_signal: bool) -> Decision:
    rig, limits = one.rig, one.rig.limits.ranges
    breaches = [breach(o, limits[o.quantity], rig.process.efficiency) for o in one.out_of_limits]
    own = replace(one.evidence, objections=[*one.evidence.objections, *one.unchecked])
    if root:
        doubts = one.unchecked if has_signal else decide(own, rig).why
        return decide(replace(root, objections=[*root.objections, *doubts], breaches=breaches), rig)
    cause = "only the root is judged for penetration"
    if rig.process.has_root:  # it cannot be ok, so it need not have been seen whole
        rig = rig.with_judging(excerpts=True, restarts=_ANY_NUMBER)
        cause = "its penetration is not judged without a model"
    decision = decide(replace(own, breaches=breaches), rig)
    if decision.result != "ok":
        return decision
    return Decision("not_judged", ["It kept within its limits."] * bool(limits) + [sentence(cause)])


def _result(one: CheckedPass, decision: Decision) -> PassResult:
    spans, process = one.evidence.spans, one.rig.process
    return PassResult(
        process.pass_name,
        process.has_root,
        *decision,
        start_s=spans[0].start_s,
        end_s=spans[-1].end_s,
        length_mm=(length_mm := welded_mm(spans)) and round(length_mm, 3),
        efficiency=process.efficiency,
        measured=[*one.measured],
        out_of_limits=[*one.out_of_limits],
    )
