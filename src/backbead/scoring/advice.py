"""What the scores mean for someone about to rely on the model, in plain sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from backbead.core.states import COMPLETE
from backbead.core.words import SIMILARITY, unvalidated
from backbead.scoring.metrics import Scores

_MANY_PASSED, _MANY_STOPPED = 0.05, 0.25


def advised(scores: Scores, drift_advice: Sequence[str] = ()) -> Scores:
    """With `usable` and `advice`, whose first sentence is the verdict.

    `drift_advice` says for each of its drift scores what to do if defects pass.
    """
    usable, verdict = _verdict(scores)
    sentences = [verdict, *_cautions(scores, drift_advice)]
    sentences += map(unvalidated, scores.unvalidated_classes)
    sentences += (one.advice for one in scores.next_welds)
    if scores.basis == "similarity":
        sentences.append(SIMILARITY)
    if scores.simulated:
        sentences.append("These figures rest on simulated welds, and say nothing of real ones.")
    return replace(scores, usable=usable, advice=sentences)


def _verdict(scores: Scores) -> tuple[bool | None, str]:
    if scores.optimistic:
        return None, (
            "These figures are optimistic: the model trained on near copies of every window or "
            "frame that it is scored on. Only a split by weld tells whether to use it."
        )
    if scores.defects_passed is None:
        return None, "No weld here has a defect, so nothing shows that the model would find one."
    if scores.basis == "similarity":
        return None, f"{scores.defects_passed:.1%} of the defect steps pass as complete."
    if COMPLETE not in scores.confusion:
        return None, "No weld here is good, so nothing shows that the model would pass one."

    settings, chance = scores.settings_only_accuracy or 0.0, scores.chance_accuracy
    guess = "a guess from the settings alone" if settings > chance else "chance"
    figures = f"{scores.accuracy:.1%} against {max(settings, chance):.1%}"
    if scores.accuracy <= chance:
        return False, (
            f"Do not use this model. On welds that it has not seen, it does not beat chance: "
            f"{scores.accuracy:.1%} against {chance:.1%}. The sensor may not see what the labels "
            "mark, or the labels may be out of place."
        )
    if scores.accuracy <= settings:
        return False, (
            f"Do not use this model. It does not beat {guess}: {figures}. It may have learnt the "
            "settings in place of penetration. It needs welds in which one setting gives several "
            "states."
        )
    if scores.lead_interval is None or scores.lead_interval[0] <= 0:
        return False, (
            f"Do not use this model yet. With so few welds, its lead over {guess} may be luck: "
            f"{figures}."
        )
    return True, f"On welds that it has not seen, the model clearly beats {guess}: {figures}."


def _cautions(scores: Scores, drift_advice: Sequence[str]) -> Iterator[str]:
    passed, results = scores.defects_passed or 0.0, scores.weld_results
    if passed > _MANY_PASSED and scores.basis == "labels":
        yield f"{passed:.1%} of the defect steps pass as complete."
    if results and results.bad_passed_at_most is not None:
        yield (
            f"{results.bad['ok']} of {sum(results.bad.values())} bad welds came out ok. With "
            f"this number of welds, the true share could be up to {results.bad_passed_at_most:.0%}."
        )
    if results and (escaped := results.bad_in_unjudged_zones["ok"]):
        yield f"{escaped} of those have their defects where nothing is scored, as in a crater."
    good = sum(results.good.values()) if results else 0
    if results and (stopped := good - results.good["ok"]) > _MANY_STOPPED * good:
        yield f"{stopped} of {good} good welds did not come out ok."
        for one in [one for one in scores.worst_welds if one.why and not one.bad][-1:]:
            yield f"One of them is '{one.weld}'. {' '.join(one.why)}"
    for cause in dict.fromkeys(drift_advice):
        changes = [one for one, own in zip(scores.drift, drift_advice, strict=True) if own == cause]
        worst = max(changes, key=lambda one: one.defects_passed or 0.0)
        if (worst.defects_passed or 0.0) > passed + _MANY_PASSED:
            yield (
                f"With {worst.change}, {worst.defects_passed:.0%} of the defect steps pass as "
                f"complete. {cause}"
            )
