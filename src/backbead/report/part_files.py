"""The parts among a batch's welds, and their reports."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from backbead.campaign.log import Weld
from backbead.core.errors import about
from backbead.core.results import Result
from backbead.engine.parts import PartRecord, PartWeld, part_record
from backbead.files.kinds import REPORT_MARK
from backbead.model.model import Model
from backbead.report.folder import Names, ReportFolder
from backbead.report.stamps import read_record

_MARK = ".part"
"""No weld's report has a dot in its name."""


class PartFiles:
    """A part's report rests on one run alone, and so an earlier run's is removed first."""

    def __init__(self, folder: ReportFolder | None, inputs: Sequence[Path]) -> None:
        self._folder, self._inputs = folder, [path.resolve() for path in inputs]
        self._welds = defaultdict[str, list[PartWeld]](list)
        self._sources = defaultdict[str, set[str]](set)
        self._kept: dict[str, str] = {}
        for path in sorted(folder.path.glob(f"*{_MARK}{REPORT_MARK}.json")) if folder else ():
            record, name = read_record(path), path.name.removesuffix(f"{_MARK}{REPORT_MARK}.json")
            self._kept[str(record.get("part"))] = name
            sources = [Path(source) for source in record.get("inputs", ())]
            if any(s.is_relative_to(p) for s in sources for p in self._inputs):
                self._remove(name)

    def expect(self, welds: Sequence[Weld]) -> None:
        for part in {weld.part for weld in welds} & self._kept.keys():
            self._remove(self._kept[part or ""])

    def _remove(self, name: str) -> None:
        for path in self._folder.files(name + _MARK) if self._folder else ():
            with about(path):
                path.unlink(missing_ok=True)

    def add(
        self, weld: Weld, found: Result | str, model: Model | None = None, name: str | None = None
    ) -> None:
        """`found` is its result, or why it has none. `name` is that of its report."""
        if weld.part:
            result, problem = (None, found) if isinstance(found, str) else (found, None)
            link = f"./{self._folder.page(name).name}" if self._folder and name else None
            identity = (model.identity.file, model.identity.sha256) if model else None
            own = PartWeld(
                weld.name, weld.seam, weld.job, weld.rig, result, problem, identity, link=link
            )
            self._welds[weld.part].append(own)
            source = weld.recording if weld.recordings else weld.campaign or Path()
            self._sources[weld.part].add(str(source.resolve()))

    def finish(self) -> list[tuple[PartRecord, str | None]]:
        """Each part's record, and the name of its page."""
        records = [part_record(part, own, own[-1].rig) for part, own in self._welds.items()]
        if not (folder := self._folder):
            return [(record, None) for record in records]
        from backbead.report.part_page import part_html, part_json, part_rows

        free, pages = Names(self._kept.values()), list[str | None]()
        for record in records:
            name = (self._kept.get(record.part) or free.of(record.part)) + _MARK
            facts = part_json(record) | {"inputs": sorted(self._sources[record.part])}
            folder.write(name, part_html(record), part_rows(record), facts)
            pages.append(folder.page(name).name)
        return list(zip(records, pages, strict=True))
