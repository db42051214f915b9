"""Judge recordings with a stored model."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from backbead.campaign.inputs import Inputs, find_welds
from backbead.campaign.log import Weld
from backbead.core.errors import InputError, OnError, about
from backbead.core.progress import Progress, silent, track
from backbead.core.results import Result, Span
from backbead.core.rig import RigLike
from backbead.core.sensor import SensorName
from backbead.files.atomic import write_atomically
from backbead.judge.model import Model, load_model
from backbead.report.folder import Names, ReportFolder, report_folder
from backbead.tasks.finished import RESULT_SUFFIX, earlier, input_key, keyed, result_record
from backbead.tasks.workers import Spread, Workers, named

if TYPE_CHECKING:
    from backbead.report.batch_page import Batch

log = logging.getLogger("backbead")


def predict(
    model: Model | str | Path,
    inputs: Inputs,
    *,
    rig: RigLike = None,
    sensors: SensorName | None = None,
    report: str | Path | None = None,
    results: str | Path | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    on_error: OnError = None,
) -> list[Result]:
    """`Model.predict`, for a model or its file, in `jobs` processes or on a Dask `cluster`.

    `report` is a folder for each weld's report, and `results` one for its result alone. What
    either already holds for this model and input is not judged again.
    """
    judge = Judge.of(model, sensors, report=report, results=results)
    return list(predictions(judge, inputs, rig, Spread(jobs, cluster), on_error))


@dataclass(frozen=True)
class Judge:
    """A model, and where its results go."""

    model: Model
    reports: ReportFolder | None
    results: Path | None

    @classmethod
    def of(
        cls,
        model: Model | str | Path,
        sensors: SensorName | None,
        *,
        report: str | Path | None,
        results: str | Path | None,
    ) -> "Judge":
        model = (model if isinstance(model, Model) else load_model(model)).only(sensors)
        if results is not None:
            with about(results := Path(results)):
                results.mkdir(parents=True, exist_ok=True)
        return cls(model, report_folder(report), results)

    def files(self, name: str) -> list[Path]:
        own = [self.results / f"{name}{RESULT_SUFFIX}"] if self.results else []
        return own + (self.reports.files(name) if self.reports else [])


class _Done(NamedTuple):
    result: Result
    report: dict[str, Any] | None = None
    is_new: bool = True


def predictions(
    judge: Judge,
    inputs: Inputs,
    rig: RigLike,
    spread: Spread,
    on_error: OnError,
    progress: Progress = silent,
) -> Iterator[Result]:
    """As `predict`, but each as soon as it and those before it are there."""
    batch: Batch | None = None
    if judge.reports:
        from backbead.report import batch_page

        batch = batch_page.Batch(judge.reports, judge.model)

    def fail(error: InputError, weld: str | None = None) -> None:
        if on_error is None:
            raise error
        if batch:
            batch.add_failure(weld, str(error))
        on_error(error)

    names, skipped = Names(), 0
    tasks = [(weld, names.of(weld.name)) for weld in find_welds(inputs, rig, fail)]
    with Workers(spread, judge) as workers:
        outcomes = workers.map(_finish, tasks)
        for (weld, name), done in zip(
            track(tasks, "Judging welds", progress), outcomes, strict=True
        ):
            if isinstance(done, InputError):
                fail(named(done, weld.signal or weld.camera), weld.name)
                continue
            skipped += not done.is_new
            if batch and done.report:
                batch.add(name, done.result, done.report["energy"])
            yield done.result
    if skipped:
        log.info(f"{skipped} of the welds had been judged by this model, and are unchanged.")
    if batch and judge.reports:
        batch.write()
        log.info(f"The reports are listed in {judge.reports.page('batch')}")


def _finish(judge: Judge, task: tuple[Weld, str]) -> _Done:
    (weld, name), model = task, judge.model
    if not (files := judge.files(name)):
        return _Done(model.judge(weld))
    key = input_key(model, weld)
    found = [earlier(path, key, weld) for path in files if path.suffix == ".json"]
    if all(found) and all(path.is_file() for path in files) and (last := found[-1]):
        return _Done(last[0], last[1] if judge.reports else None, is_new=False)
    known = next((one[0] for one in found if one), None)
    if known is None:
        # If this weld now fails, no earlier OK may be left standing for it.
        for path in files:
            with about(path):
                path.unlink(missing_ok=True)
    result = known or model.judge(weld)
    if judge.results:
        write_atomically(files[0], json.dumps(result_record(result, model, key)).encode())
    if judge.reports is None:
        return _Done(result)
    return _Done(result, _report(judge.reports, model, weld, name, result, key))


def _report(
    folder: ReportFolder, model: Model, weld: Weld, name: str, result: Result, key: str
) -> dict[str, Any]:
    from backbead.report.evidence import true_spans
    from backbead.report.weld_page import weld_report

    truth: list[Span] = []
    try:
        truth = true_spans(weld, result)
    except InputError as error:
        log.warning(f"The report of '{weld.name}' shows no truth. {error}")
    report = weld_report(weld, result, model, truth)
    folder.write(name, report.html, report.rows, keyed(report.record, key))
    return report.record
