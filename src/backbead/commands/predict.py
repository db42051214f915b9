"""Judge recordings with a stored model."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from backbead.campaign.inputs import Inputs, as_list, path_of
from backbead.campaign.log import find_logs
from backbead.campaign.strays import welds_to_judge
from backbead.campaign.weld import Weld
from backbead.core.errors import BackbeadError, InputError, OnError, UsageError
from backbead.core.progress import Progress, silent, track
from backbead.core.results import Result, Span
from backbead.core.rig_file import RigLike
from backbead.core.words import distinct
from backbead.engine.parts import PartRecord
from backbead.files.atomic import write_atomically
from backbead.files.held import Held, held_signals
from backbead.model.judging import judge, needed_kinds
from backbead.model.model import JobModels, Model, as_model
from backbead.parallel.workers import Parallelism, Workers
from backbead.report.part_files import PartFiles
from backbead.report.result_files import Ledger, ResultFiles
from backbead.report.stamps import earlier, result_record, stamp_of
from backbead.report.steps_file import steps_path, write_steps
from backbead.sensors.recordings import HeldRecordings, WeldRecordings
from backbead.sensors.registry import Sensors

if TYPE_CHECKING:
    from backbead.report.batch_page import BatchPage
    from backbead.report.weld_page import WeldReport

log = logging.getLogger("backbead")


def predict(
    model: Model | str | Path,
    inputs: "Inputs | Held | Iterable[Held]",
    *,
    rig: RigLike = None,
    sensors: Sensors = None,
    report: str | Path | None = None,
    results: str | Path | None = None,
    steps: str | Path | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    on_error: OnError = None,
) -> list[Result]:
    """Judge recorded welds along the seam, and write their reports.

    Parameters
    ----------
    model : Model, str or Path
        A model, or its file.
    inputs : str, Path, Campaign, Signal, DataFrame or a list of them
        Recordings, folders of them, or campaigns. A DataFrame is read as a table file would be.
    rig : Rig, str or Path, optional
        By default, the rig.toml beside each input.
    sensors : str or list of str, optional
        Judge by these of the model's sensors alone. Otherwise it takes all of them to pass a weld.
    report : str or Path, optional
        A folder for each weld's and each part's report, and for the list of all.
    results : str or Path, optional
        A folder for each weld's result alone. What either folder already holds for this model and
        input is not judged again.
    steps : str or Path, optional
        A CSV or Parquet file for every result's `steps`. Each weld is then judged anew.
    jobs : int, optional
        The number of processes; by default, as many as the work repays. The result is the same.
    cluster : str, optional
        The address of a Dask scheduler, in place of `jobs`.
    on_error : callable, optional
        Gets the `InputError` of each input that cannot be used, and the rest is still done. By
        default, the first one is raised.

    Returns
    -------
    list of Result
        One for each weld, in order.
    """
    if held := held_signals(inputs, rig):
        if report or results:
            raise UsageError("reports and result files are made of recordings. Save the signal.")
        path = steps_path(steps)
        found = as_model(model, sensors).predict([*held.values()], rig=rig, on_error=on_error)
        if path:
            write_steps(path, [result.steps for result in found])
        return found
    parallelism, files = Parallelism(jobs, cluster), ResultFiles.of(results, report, steps)
    return list(
        predictions(model, sensors, cast(Inputs, inputs), rig, files, parallelism, on_error)
    )


class _Done(NamedTuple):
    result: Result
    energy: dict[str, float | None] | None = None
    is_new: bool = True


def predictions(
    model: Model | str | Path,
    sensors: Sensors,
    inputs: Inputs,
    rig: RigLike,
    files: ResultFiles,
    parallelism: Parallelism,
    on_error: OnError,
    on_unpassed: Callable[[], object] = bool,
    on_part: Callable[[PartRecord], object] = bool,
    progress: Progress = silent,
) -> Iterator[Result]:
    """As `predict`, but each as soon as it and those before it are there.

    `on_unpassed` is called for whatever does not pass, or is left out.
    """
    paths, tables = as_list(inputs), []
    places = [_place(path_of(one)) for one in paths]
    ledger, parts, has_failed, skipped = (
        Ledger(files, places),
        PartFiles(files.reports, places),
        False,
        0,
    )
    batch: BatchPage | None = None
    waiting: set[str | None] = set()

    def fail(error: InputError, weld: Weld | None = None) -> None:
        nonlocal has_failed
        has_failed = True
        if on_error is None:
            raise error
        if batch:
            batch.add_failure(weld, str(error))
        if weld:
            parts.add(weld, str(error))
        on_error(error)

    try:
        model = as_model(model, sensors)
        if files.reports:
            from backbead.report import batch_page

            batch = batch_page.BatchPage(files.reports, model)
        models, (welds, strays, unrecorded) = (
            JobModels(model, sensors),
            welds_to_judge(paths, rig, fail),
        )
        parts.expect([*welds, *unrecorded])
        for stray in strays:
            on_unpassed()
            if batch:
                batch.add_failure(None, stray)
        tasks = list(zip(welds, ledger.names(models, welds), strict=True))
        with Workers(parallelism, (models, files)) as workers:
            outcomes = workers.attempt(_finish, tasks, lambda task: task[0].recording)
            tracked = track(tasks, "Judging welds", progress)
            for (weld, name), done in zip(tracked, outcomes, strict=True):
                if isinstance(done, InputError):
                    files.remove(name)
                    fail(done, weld)
                    continue
                ledger.confirm(name)
                skipped += not done.is_new
                if batch:
                    batch.add(name, done.result, done.energy)
                parts.add(weld, done.result, models.of(weld), name)
                # A later pass is not judged, and is passed with its part.
                if done.result.result != "ok" and not (
                    weld.part and done.result.result == "not_judged"
                ):
                    on_unpassed()
                waiting |= (
                    {(weld.part or "").casefold()} if done.result.result == "not_judged" else set()
                )
                tables += [(weld.name, done.result.steps)] if files.steps else []
                yield done.result
    except BackbeadError:
        has_failed = True
        raise
    finally:
        if has_failed:
            ledger.withdraw_the_rest()
    for weld in unrecorded:
        parts.add(weld, "The trial log names no recording of it.")
    records = parts.finish()
    for record, _ in records:
        on_part(record)
        if record.verdict != "ok" and (record.kind or record.part.casefold() in waiting):
            on_unpassed()
    if files.steps:
        names = distinct([name for name, _ in tables])
        write_steps(
            files.steps, [one.assign(weld=n) for n, (_, one) in zip(names, tables, strict=True)]
        )
    if skipped:
        log.info(f"{skipped} of the welds had been judged by this model, and are unchanged.")
    if batch and files.reports:
        batch.write(records)
        log.info(f"The reports are listed in {files.reports.page('batch')}")


def _place(path: Path) -> Path:
    """A trial log stands for its folder."""
    return path.parent if path.is_file() and find_logs(path) else path


def _finish(shared: tuple[JobModels, ResultFiles], task: tuple[Weld, str]) -> _Done:
    (models, files), (weld, name) = shared, task
    model = models.of(weld)
    if not (paths := files.of_weld(name)):
        return _Done(judge(model, weld))
    stamp = stamp_of(model, weld)
    found = {path: earlier(path, stamp, weld) for path in paths if path.suffix == ".json"}
    known = [one for one in found.values() if one and not files.steps]
    if len(known) == len(found) and all(path.is_file() for path in paths):
        for path, (_, record) in zip(found, known, strict=True):
            if record != (moved := record | stamp._asdict()):
                write_atomically(path, json.dumps(moved).encode())
        return _Done(known[-1][0], known[-1][1].get("energy"), is_new=False)
    if not known:  # if this run is killed, no earlier result may be left standing
        files.remove(name)
    held = WeldRecordings(weld, needed_kinds(model, weld)).held if files.reports else None
    result = known[0][0] if known else judge(model, weld, held)
    if files.results:
        record = result_record(result, model) | stamp._asdict()
        write_atomically(paths[0], json.dumps(record).encode())
    if files.reports is None:
        return _Done(result)
    report = _report(model, weld, result, held)
    files.reports.write(name, report.html, report.rows, report.record | stamp._asdict())
    return _Done(result, cast(Any, report.record["energy"]))


def _report(
    model: Model | None, weld: Weld, result: Result, held: HeldRecordings | None
) -> "WeldReport":
    from backbead.report.details import true_spans
    from backbead.report.weld_page import weld_report

    truth: list[Span] = []
    try:
        truth = true_spans(weld, result)
    except InputError as error:
        log.warning(f"The report of '{weld.name}' shows no truth. {error}")
    return weld_report(weld, result, model, truth, held=held)
