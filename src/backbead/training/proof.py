"""What the welds that were left out of fitting show of a sensor."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from backbead.core.arrays import Array, true_runs
from backbead.core.rig import BlindZones
from backbead.core.sensor import Step
from backbead.learn.guessing import best_guesses
from backbead.scoring.shares import resampled
from backbead.sensors.kind import Fitted, Proof
from backbead.training.labelled import LabelledWeld

SHORT_ZONES = BlindZones(settle_s=0.5, crater_s=0.25)
_MOST_LOSS = 0.1
"""Of accuracy in what shorter zones would add, against the rest of the arc."""
_FEWEST_WELDS = 5


def _left_out(
    fitted: Fitted, welds: list[LabelledWeld], sensor: str
) -> Iterator[tuple[LabelledWeld, Array, Array]]:
    """For each weld that was left out: those of its steps, and whether each was right."""
    validation = fitted.card.validation
    if fitted.left_out is None or not validation or validation.left_out != "welds":
        return
    places = [np.flatnonzero(weld.tracks[sensor].learnable) for weld in welds]
    parts = np.split(fitted.left_out, np.cumsum([len(own) for own in places])[:-1])
    for weld, own, found in zip(welds, places, parts, strict=True):
        if len(own := own[found >= 0]):
            states = np.array(fitted.classes)[found[found >= 0]]
            yield weld, own, states == weld.tracks[sensor].truth[own]


def proof_of(fitted: Fitted, welds: list[LabelledWeld], sensor: str) -> Proof | None:
    """By the rule of `evaluate`: its lead over the better guess is above 0, with 95% confidence."""
    if len(fitted.classes) == 1:
        return None
    truths = [one.truth[one.learnable] for one in (weld.tracks[sensor] for weld in welds)]
    counts = [(w.weld.settings, Counter(truth)) for w, truth in zip(welds, truths, strict=True)]
    guesses = dict(zip(welds, best_guesses(counts), strict=True))
    scored = {
        weld: (right.sum(), (weld.tracks[sensor].truth[own] == guesses[weld]).sum(), len(own))
        for weld, own, right in _left_out(fitted, welds, sensor)
    }
    if not scored:
        guessed = sum(own[guesses[w]] for w, (_, own) in zip(welds, counts, strict=True))
        return Proof(False, None, guessed / sum(map(len, truths)))
    right, guessed, total = np.array(list(scored.values()), float).T
    lead = resampled([weld.origin for weld in scored], np.column_stack([right - guessed, total]))
    shares = (float(one.sum() / total.sum()) for one in (right, guessed))
    return Proof(bool(lead and lead[0] > 0), next(shares), next(shares))


def supported_zones(fitted: Fitted, welds: list[LabelledWeld], sensor: str) -> BlindZones:
    """The short ones, at each end where left-out welds were judged about as well as elsewhere."""
    usual, scored = BlindZones(), list(_left_out(fitted, welds, sensor))
    if not (scored and fitted.card.proof.beats_guessing):
        return usual
    is_right = np.concatenate([right for *_, right in scored])
    inside_s = [
        _inside_s(weld.lead.steps, weld.tracks[sensor].steps)[own] for weld, own, _ in scored
    ]
    for end, key in enumerate(("settle_s", "crater_s")):
        gain_s = getattr(BlindZones(), key) - getattr(SHORT_ZONES, key)
        within = [own[:, end] < gain_s for own in inside_s]
        is_covered = sum(own.any() for own in within) >= _FEWEST_WELDS
        if is_covered and is_right[np.concatenate(within)].mean() >= is_right.mean() - _MOST_LOSS:
            usual = replace(usual, **{key: getattr(SHORT_ZONES, key)})
    return usual


def _inside_s(lead: list[Step], steps: list[Step]) -> Array:
    """For each step, how far it lies from the start and from the end of its settled stretch."""
    middles_s = np.array([(step.start_s + step.end_s) / 2 for step in steps])
    inside_s = np.full((len(steps), 2), np.inf)
    for first, after in true_runs(np.array([step.settled for step in lead])):
        both_s = np.column_stack(
            [middles_s - lead[first].start_s, lead[after - 1].end_s - middles_s]
        )
        # Where a recording starts or ends mid-arc, it shows no ignition or crater.
        has_ends = [first > 0, after < len(lead)]
        own = (both_s > 0).all(axis=1)
        inside_s[own] = np.where(has_ends, both_s[own], np.inf)
    return inside_s
