"""A batch's files of results: which weld has which, and which of them no longer hold."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from backbead.campaign.weld import Weld
from backbead.core.errors import InputError, about
from backbead.files.kinds import REPORT_MARK
from backbead.model.model import JobModels
from backbead.report.folder import Names, ReportFolder, report_folder
from backbead.report.stamps import Stamp, input_key, read_record
from backbead.report.steps_file import steps_path

RESULT_SUFFIX = ".result.json"

log = logging.getLogger("backbead")


@dataclass(frozen=True)
class ResultFiles:
    """Where a batch's results and reports go."""

    results: Path | None
    reports: ReportFolder | None
    steps: Path | None

    @classmethod
    def of(
        cls, results: str | Path | None, report: str | Path | None, steps: str | Path | None = None
    ) -> "ResultFiles":
        if results is not None:
            with about(results := Path(results)):
                results.mkdir(parents=True, exist_ok=True)
        return cls(results, report_folder(report), steps_path(steps))

    def of_weld(self, name: str) -> list[Path]:
        own = [self.results / f"{name}{RESULT_SUFFIX}"] if self.results else []
        return own + (self.reports.files(name) if self.reports else [])

    def remove(self, name: str) -> None:
        for path in self.of_weld(name):
            with about(path):
                path.unlink(missing_ok=True)


class _Kept(NamedTuple):
    name: str
    weld: str | None
    is_ok: bool
    input: str | None
    campaign: str | None
    input_sha256: str | None


class Ledger:
    """Keeps a run from replacing another weld's files, and from leaving an `ok` that is void."""

    def __init__(self, files: ResultFiles, inputs: Sequence[Path]) -> None:
        self._files, self._kept = files, _kept(files)
        self._inputs = {path.resolve() for path in inputs}
        self._unjudged: dict[str, tuple[JobModels, Weld]] = {}
        self._judged: set[str] = set()
        files.remove("batch")

    def names(self, models: JobModels, welds: Sequence[Weld]) -> list[str]:
        """Each weld keeps the name that its files have, and a new one gets a name that is free."""
        by_input = {(one.weld, one.input): one.name for one in self._kept}
        by_content = {one.input_sha256: one.name for one in self._kept if one.input}
        titles = {one.weld for one in self._kept if one.input}
        own = [by_input.pop((weld.name, str(weld.recording.resolve())), None) for weld in welds]
        # A recording that the trial log has renamed leaves no `ok` under its old name.
        inputs = {
            (str(w.recording.resolve()), str(w.campaign.resolve())) for w in welds if w.campaign
        }
        for one in self._kept:
            if one.is_ok and (one.input, one.campaign) in inputs and one.name not in own:
                self._files.remove(one.name)
        used, free, names = set(own), Names(one.name for one in self._kept if one.input), []
        for name, weld in zip(own, welds, strict=True):
            if name is None and weld.name in titles:
                name = by_content.get(_key(models, weld))  # it may only have been moved
                if name is None or name in used:
                    name = free.of(weld.name)
                    log.warning(
                        f"'{weld.name}' is another weld's name. {weld.recording} is {name}."
                    )
            names.append(name := name or free.of(weld.name))
            used.add(name)
            self._unjudged[name] = models, weld
        return names

    def confirm(self, name: str) -> None:
        self._judged.add(name)

    def withdraw_the_rest(self) -> None:
        """After a failure, remove each `ok` of these inputs that is not known to hold."""
        for one in self._kept:
            if not (one.is_ok and one.input) or one.name in self._judged:
                continue
            if one.name in self._unjudged:
                is_void = _key(*self._unjudged[one.name]) != one.input_sha256
            else:  # the result of a recording that has been taken away is only history
                path = Path(one.input)
                places = {path, *path.parents, Path(one.campaign or path)}
                is_void = path.exists() and not places.isdisjoint(self._inputs)
            if is_void:
                self._files.remove(one.name)


def _kept(files: ResultFiles) -> list[_Kept]:
    """The welds that earlier runs have left."""
    reports = files.reports.path if files.reports else None
    return [
        _Kept(
            path.name.removesuffix(suffix),
            record.get("weld"),
            record["result"] == "ok",
            *(record.get(key) for key in Stamp._fields),
        )
        for folder, suffix in ((files.results, RESULT_SUFFIX), (reports, f"{REPORT_MARK}.json"))
        for path in (sorted(folder.glob(f"*{suffix}")) if folder else ())
        if "result" in (record := read_record(path))
    ]


def _key(models: JobModels, weld: Weld) -> str | None:
    try:
        return input_key(models.of(weld), weld)
    except InputError:
        return None
