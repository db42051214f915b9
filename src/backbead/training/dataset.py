"""Campaigns as labelled welds, checked, for training and scoring."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from backbead.campaign.checks import Finding, Survey, check_campaign, has_named
from backbead.campaign.copies import Fingerprints, origins
from backbead.campaign.inputs import Inputs, as_list, listed_welds, path_of
from backbead.campaign.log import Campaign, read_campaign, unrecorded_note
from backbead.campaign.weld import Weld
from backbead.core.cache import ArrayCache
from backbead.core.errors import InputError, OnError
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress, track
from backbead.core.rig import BlindZones
from backbead.core.rig_file import RigLike
from backbead.core.states import COMPLETE, IGNORE, REJECT
from backbead.core.words import counted
from backbead.files.kinds import PICTURE_SUFFIXES, RECORDING_SUFFIXES
from backbead.model.card import Card
from backbead.report.folder import ReportFolder
from backbead.sensors.recordings import HeldRecordings
from backbead.sensors.registry import chosen_kinds, sensor_kinds
from backbead.training.labelled import LabelledWeld, Track, label
from backbead.training.options import training_options
from backbead.training.proof import SHORT_ZONES
from backbead.training.recordings import at_common_rates, read_weld, suited

_OF_TRAINING = ("few_welds", "absent_state", "one_setting", "untrainable")
T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger("backbead")


def load_dataset(
    campaigns: Inputs,
    purpose: Card | TrainingOptions,
    *,
    rig: RigLike,
    on_error: OnError,
    progress: Progress,
    report: ReportFolder | None = None,
    cache: ArrayCache | None = None,
) -> list[LabelledWeld]:
    """For a trained model's card, its own preprocessing. For options, what suits the recordings."""
    given, cache, welds = as_list(campaigns), cache or ArrayCache(), list[Weld]()
    for own in given:
        found = read_campaign(own, rig=rig) if isinstance(own, Path) else own
        welds += listed_welds(found, None if isinstance(own, Path) else rig)
        for weld in found.unrecorded if isinstance(found, Campaign) else ():
            log.warning(unrecorded_note(weld))
    if later := sum(not weld.rig.process.has_root for weld in welds):
        log.info(f"{later} of the welds are no root pass, and are left out.")
    welds = [weld for weld in welds if weld.rig.process.has_root]
    paths = [path_of(own) for own in given]
    has_truth = [weld for weld in welds if weld.has_truth]
    if not has_truth:
        raise InputError(
            f"{', '.join(map(str, paths))}: no weld has a label. Fill in `state`, `labels` or "
            "`scan` in the trial log; `complete` for every weld is enough to start."
        )
    if len(has_truth) < len(welds):
        log.warning(f"{len(welds) - len(has_truth)} of the welds have no label, and are left out.")
    for column, text in welds[0].notes.items():
        if Path(text).suffix.casefold() in {*RECORDING_SUFFIXES} - {*PICTURE_SUFFIXES}:
            log.warning(
                f"No sensor reads the files in the column '{column}'. Is its package missing?"
            )
    kinds = chosen_kinds(list(purpose.sensors) if isinstance(purpose, Card) else purpose.sensors)
    left_out = [unusable(weld, "it has no label.") for weld in welds if not weld.has_truth]

    def usable(work: Callable[[T], R], items: Iterable[T], welds: Iterable[Weld]) -> Iterator[R]:
        for weld, item in zip(welds, items, strict=True):
            try:
                yield work(item)
            except InputError as error:
                left_out.append(unusable(weld, error))
                if on_error is None:
                    write_checks([], left_out, report)
                    raise
                on_error(error)

    reading = track(has_truth, "Reading welds", progress)
    recorded = at_common_rates([*usable(lambda w: read_weld(w, kinds, cache), reading, has_truth)])

    preprocessing = (
        {name: card.preprocessing for name, card in purpose.sensors.items()}
        if isinstance(purpose, Card)
        else suited(purpose, recorded)
    )
    zones = purpose.blind_zones if isinstance(purpose, Card) else _tried_zones(purpose, has_truth)
    cutting, read_welds = track(recorded, "Cutting windows", progress), (r.weld for r in recorded)
    labelled = list(
        usable(lambda one: label(one, preprocessing, zones, cache), cutting, read_welds)
    )
    if not labelled:
        write_checks([], left_out, report)
        raise InputError(f"{', '.join(map(str, paths))}: none of the welds could be used.")
    numbers = origins([one.recorded.fingerprints for one in labelled]).tolist()
    labelled = [replace(one, origin=n) for one, n in zip(labelled, numbers, strict=True)]
    for one in labelled:
        _note_losses(one)
    labelled = _without_unnamed(labelled, purpose)

    surveys = [one.survey for one in labelled]
    findings = check_campaign(surveys)
    if isinstance(purpose, Card):  # these welds are only scored
        findings = [finding for finding in findings if finding.check not in _OF_TRAINING]
    report_findings(surveys, findings, left_out, report)
    if blocking := [finding for finding in findings if finding.blocks]:
        raise InputError(f"nothing was trained or scored. {blocking[0].message}")
    return labelled


def _without_unnamed(
    welds: list[LabelledWeld], purpose: Card | TrainingOptions
) -> list[LabelledWeld]:
    """Beside named defects, a rejected weld may have any of them. It only counts as a bad weld."""
    states = {state for weld in welds for state in weld.lead.truth}
    is_class = REJECT in purpose.classes if isinstance(purpose, Card) else not has_named(states)
    if is_class or REJECT not in states:
        return welds
    log.info("What is only marked as rejected is not learnt from. Such a weld is scored as bad.")

    def unlabelled(track: Track) -> Track:
        return replace(track, truth=np.where(track.truth == REJECT, IGNORE, track.truth))

    return [replace(w, tracks={n: unlabelled(one) for n, one in w.tracks.items()}) for w in welds]


def _tried_zones(options: TrainingOptions, welds: list[Weld]) -> BlindZones:
    """Short ones, unless it is plain that no left-out welds with defects could support them."""
    has_defects = any(weld.labels or weld.scan or weld.state != COMPLETE for weld in welds)
    return SHORT_ZONES if has_defects and options.recipe != "paper" else BlindZones()


def survey_weld(weld: Weld, held: HeldRecordings) -> tuple[Survey, Fingerprints] | Finding:
    """What the checks before training need of a weld, or why it is not fit for it."""
    try:
        recorded = read_weld(weld, sensor_kinds(), cache := ArrayCache(), held)
        preprocessing = suited(training_options({}), [recorded])
        labelled = label(recorded, preprocessing, BlindZones(), cache, with_inputs=False)
        return labelled.survey, recorded.fingerprints
    except InputError as error:
        return unusable(weld, error)


def unusable(weld: Weld, cause: object) -> Finding:
    return Finding("unusable", [weld.name], f"Weld '{weld.name}' is not fit for training: {cause}")


def check_surveyed(
    surveyed: list[tuple[Survey, Fingerprints] | Finding],
) -> tuple[list[Survey], list[Finding]]:
    usable = [one for one in surveyed if not isinstance(one, Finding)]
    numbers = origins([fingerprints for _, fingerprints in usable]).tolist()
    surveys = [replace(one, origin=n) for (one, _), n in zip(usable, numbers, strict=True)]
    return surveys, [one for one in surveyed if isinstance(one, Finding)] + check_campaign(surveys)


def report_findings(
    surveys: list[Survey],
    findings: list[Finding],
    left_out: list[Finding],
    report: ReportFolder | None,
) -> None:
    """Put the findings, and the labels that scans gave, before the user.

    `left_out` are the welds that could not be used. The user has been told why already.
    """
    for finding in findings:
        log.warning(finding.message)
    if left_out:
        log.warning(f"The checks leave out {counted(len(left_out), 'weld')} that cannot be used.")
    elif not findings:
        log.info("The campaign's checks found nothing amiss.")
    if report:
        write_checks(surveys, left_out + findings, report)
    elif any(survey.weld.scan for survey in surveys):
        log.info("To approve the labels that the scans give, plot them with `--report FOLDER`.")


def write_checks(
    surveys: list[Survey], findings: list[Finding], report: ReportFolder | None
) -> None:
    if report:
        from backbead.report.campaign_page import write_campaign_page

        write_campaign_page(report, surveys, findings)
        log.info(f"The checks are in {report.page('campaign')}")


def scorable(welds: list[LabelledWeld]) -> list[LabelledWeld]:
    """A bad weld counts even where none of its steps is scored."""
    if all((weld.lead.truth == IGNORE).all() for weld in welds):
        raise InputError("no weld has a label within its settled arc time, so nothing is scored.")
    return [weld for weld in welds if weld.is_bad or (weld.lead.truth != IGNORE).any()]


def seen_before(welds: Sequence[LabelledWeld], seen: Sequence[Fingerprints]) -> list[bool]:
    """Which of the welds are among the `seen` recordings, or copies of one."""
    numbers = origins([*seen, *(weld.recorded.fingerprints for weld in welds)]).tolist()
    known = set(numbers[: len(seen)])
    return [number in known for number in numbers[len(seen) :]]


def _note_losses(weld: LabelledWeld) -> None:
    for damage in weld.recorded.damage:
        log.warning(f"{damage}. The rest is used.")
    for sensor, one in weld.tracks.items():
        subject, settled = f"Weld '{weld.weld.name}', {sensor}", [s for s in one.steps if s.settled]
        if not settled:
            log.warning(f"{subject}: nothing of it is settled, so it is left out.")
        elif (one.truth == IGNORE).all() and weld.weld.state != IGNORE:
            log.warning(f"{subject}: no label lies within its settled arc, so it is left out.")
        elif faults := [step for step in settled if step.reason]:
            share, cause = len(faults) / len(settled), faults[0].detail
            log.warning(f"{subject}: {share:.1%} cannot be judged or learnt from: {cause}.")
