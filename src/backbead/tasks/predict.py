"""Judge recordings with a stored model."""

import logging
from collections.abc import Iterator
from pathlib import Path

from backbead.campaign.inputs import Inputs, find_welds
from backbead.core.errors import InputError, OnError, each
from backbead.core.progress import Progress, silent, track
from backbead.core.results import Result, Span
from backbead.core.rig import RigLike
from backbead.core.sensor import SensorName
from backbead.judge.model import Model, load_model
from backbead.report.folder import ReportFolder

log = logging.getLogger("backbead")


def predict(
    model: Model | str | Path,
    inputs: Inputs,
    *,
    rig: RigLike = None,
    sensors: SensorName | None = None,
    report: str | Path | None = None,
    on_error: OnError = None,
) -> list[Result]:
    """`Model.predict`, for a model or its file. `report` is a folder for each weld's report."""
    return list(results(model, inputs, rig=rig, sensors=sensors, report=report, on_error=on_error))


def results(
    model: Model | str | Path,
    inputs: Inputs,
    *,
    rig: RigLike = None,
    sensors: SensorName | None = None,
    report: str | Path | None = None,
    on_error: OnError = None,
    progress: Progress = silent,
) -> Iterator[Result]:
    """As `predict`, but each as soon as it is there."""
    model = (model if isinstance(model, Model) else load_model(model)).only(sensors)
    if report is not None:
        return _reported(model, inputs, rig, ReportFolder(Path(report)), on_error, progress)
    welds = track(find_welds(inputs, rig, on_error), "Judging welds", progress)
    return each(model.judge, welds, on_error)


def _reported(
    model: Model,
    inputs: Inputs,
    rig: RigLike,
    folder: ReportFolder,
    on_error: OnError,
    progress: Progress,
) -> Iterator[Result]:
    from backbead.report.batch_page import Batch
    from backbead.report.evidence import true_spans
    from backbead.report.weld_page import weld_report

    batch = Batch(folder, model)

    def fail(error: InputError, weld: str | None = None) -> None:
        if on_error is None:
            raise error
        batch.add_failure(weld, str(error))
        on_error(error)

    for weld in track(find_welds(inputs, rig, fail), "Judging welds", progress):
        try:
            yield (result := model.judge(weld))
            truth: list[Span] = []
            try:
                truth = true_spans(weld, result)
            except InputError as error:
                log.warning(f"The report of '{weld.name}' shows no truth. {error}")
            batch.add(result, weld_report(weld, result, model, truth))
        except InputError as error:
            fail(error, weld.name)
    batch.write()
    log.info(f"The reports are listed in {folder.page('batch')}")
