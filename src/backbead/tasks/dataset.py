"""Campaigns as labelled welds, checked, for training and scoring."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from backbead.campaign.checks import Finding, Survey, check_campaign
from backbead.campaign.copies import Marks, origins
from backbead.campaign.inputs import Inputs, as_paths
from backbead.campaign.log import Weld, read_campaign
from backbead.core.errors import InputError, OnError
from backbead.core.progress import Progress, track
from backbead.core.rig import RigLike
from backbead.core.states import IGNORE
from backbead.core.words import counted
from backbead.judge.card import Card
from backbead.report.folder import ReportFolder
from backbead.tasks.labelled import LabelledWeld, label, preprocessing_of, suited
from backbead.tasks.options import Options
from backbead.tasks.recordings import read_weld
from backbead.tasks.shelf import Shelf

T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger("backbead")


def load_dataset(
    campaigns: Inputs,
    purpose: Card | Options,
    *,
    rig: RigLike,
    on_error: OnError,
    progress: Progress,
    report: ReportFolder | None = None,
    shelf: Shelf | None = None,
) -> list[LabelledWeld]:
    """For a trained model's card, its own preprocessing. For options, what suits the recordings."""
    paths, shelf = as_paths(campaigns), shelf or Shelf()
    welds = [weld for path in paths for weld in read_campaign(path, rig=rig).welds]
    has_truth = [weld for weld in welds if weld.has_truth]
    if not has_truth:
        raise InputError(
            f"{', '.join(map(str, paths))}: no weld has a label. Fill in `state`, `labels` or "
            "`scan` in the trial log; `complete` for every weld is enough to start."
        )
    if len(has_truth) < len(welds):
        log.warning(f"{len(welds) - len(has_truth)} of the welds have no label, and are left out.")
    arc, camera = (name in purpose.sensors for name in ("arc", "camera"))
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
    read = partial(read_weld, shelf=shelf, arc=arc, camera=camera)
    recorded = list(usable(read, reading, has_truth))

    how = preprocessing_of(purpose) if isinstance(purpose, Card) else suited(purpose, recorded)
    cutting, read_welds = track(recorded, "Cutting windows", progress), (r.weld for r in recorded)
    labelled = list(usable(lambda one: label(one, how, shelf), cutting, read_welds))
    if not labelled:
        write_checks([], left_out, report)
        raise InputError(f"{', '.join(map(str, paths))}: none of the welds could be used.")
    numbers = origins([one.recorded.marks for one in labelled]).tolist()
    labelled = [replace(one, origin=n) for one, n in zip(labelled, numbers, strict=True)]
    for one in labelled:
        _note_losses(one)

    surveys = [one.survey for one in labelled]
    findings = check_campaign(surveys)
    if isinstance(purpose, Card):  # these welds are only scored
        findings = [finding for finding in findings if finding.check != "few_welds"]
    tell(surveys, findings, left_out, report)
    if blocking := [finding for finding in findings if finding.blocks]:
        raise InputError(f"nothing was trained or scored. {blocking[0].message}")
    return labelled


def survey_weld(weld: Weld) -> tuple[Survey, Marks] | Finding:
    """What the checks before training need of a weld, or why it is not fit for it."""
    try:
        recorded = read_weld(weld, shelf := Shelf(), arc=True, camera=True)
        return label(recorded, suited(Options(), [recorded]), shelf).survey, recorded.marks
    except InputError as error:
        return unusable(weld, error)


def unusable(weld: Weld, cause: object) -> Finding:
    return Finding("unusable", [weld.name], f"Weld '{weld.name}' is not fit for training: {cause}")


def check_surveyed(
    surveyed: list[tuple[Survey, Marks] | Finding],
) -> tuple[list[Survey], list[Finding]]:
    usable = [one for one in surveyed if not isinstance(one, Finding)]
    numbers = origins([marks for _, marks in usable]).tolist()
    surveys = [replace(one, origin=n) for (one, _), n in zip(usable, numbers, strict=True)]
    return surveys, [one for one in surveyed if isinstance(one, Finding)] + check_campaign(surveys)


def tell(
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


def seen_before(welds: Sequence[LabelledWeld], seen: Sequence[Marks]) -> list[bool]:
    """Which of the welds are among the `seen` recordings, or copies of one."""
    numbers = origins([*seen, *(weld.recorded.marks for weld in welds)]).tolist()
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
