"""The parts among a batch's welds, and their reports."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from backbead.campaign.labels import is_labelled_bad
from backbead.campaign.weld import Weld
from backbead.core.errors import InputError, about
from backbead.core.results import Result
from backbead.engine.parts import PartRecord, PartWeld, part_record
from backbead.files.content import file_content
from backbead.files.kinds import REPORT_MARK
from backbead.model.model import Model
from backbead.report.folder import Names, ReportFolder
from backbead.report.stamps import read_record

_MARK = ".part"
"""No weld's report has a dot in its name."""
_PARTIAL = "The trial log has further welds of this part, which were not among the inputs."


class PartFiles:
    """A part's report rests on one run alone, and so an earlier run's is removed first."""

    def __init__(self, folder: ReportFolder | None, inputs: Sequence[Path]) -> None:
        self._folder, self._inputs = folder, [path.resolve() for path in inputs]
        self._welds = defaultdict[str, list[tuple[Weld, PartWeld]]](list)
        self._kept: dict[str, str] = {}
        """These two are by the part's id, in lower case."""
        for path in sorted(folder.path.glob(f"*{_MARK}{REPORT_MARK}.json")) if folder else ():
            record, name = read_record(path), path.name.removesuffix(f"{_MARK}{REPORT_MARK}.json")
            self._kept[str(record.get("part")).casefold()] = name
            sources = [Path(source) for source in record.get("inputs", ())]
            if any(s.is_relative_to(p) for s in sources for p in self._inputs):
                self._remove(name)

    def expect(self, welds: Sequence[Weld]) -> None:
        for part in {(weld.part or "").casefold() for weld in welds} & self._kept.keys():
            self._remove(self._kept[part])

    def _remove(self, name: str) -> None:
        for path in self._folder.files(name + _MARK) if self._folder else ():
            with about(path):
                path.unlink(missing_ok=True)

    def add(
        self, weld: Weld, found: Result | str, model: Model | None = None, name: str | None = None
    ) -> None:
        """`found` is its result, or why it has none. `name` is that of its report."""
        if not weld.part:
            return
        result, problem = (None, found) if isinstance(found, str) else (found, None)
        try:
            if result and is_labelled_bad(weld):
                problem = "The trial log labels it with a defect."
        except InputError as error:
            result, problem = None, str(error)
        link = f"./{self._folder.page(name).name}" if self._folder and name else None
        identity = (model.identity.file, model.identity.sha256) if model else None
        own = PartWeld(
            weld.name, weld.seam, weld.job, weld.rig, result, problem, identity, link=link
        )
        self._welds[weld.part.casefold()].append((weld, own))

    def finish(self) -> list[tuple[PartRecord, str | None]]:
        """Each part's record, and the name of its page."""
        contents = {
            weld.recording: file_content(weld.recording)
            for own in self._welds.values()
            for weld, one in own
            if one.result
        }
        found = [w.recording for own in self._welds.values() for w, one in own if one.result]
        counts = Counter(str(contents[path]) for path in found)
        shared = {path for path, content in contents.items() if counts[str(content)] > 1}
        records = [_record(own, shared) for own in self._welds.values()]
        if not (folder := self._folder):
            return [(record, None) for record in records]
        from backbead.report.part_page import part_html, part_json, part_rows

        free, pages = Names(self._kept.values()), list[str | None]()
        for record, (key, own) in zip(records, self._welds.items(), strict=True):
            name = (self._kept.get(key) or free.of(record.part)) + _MARK
            sources = {w.recording if w.recordings else w.campaign or Path() for w, _ in own}
            facts = part_json(record) | {"inputs": sorted(str(one.resolve()) for one in sources)}
            folder.write(name, part_html(record), part_rows(record), facts)
            pages.append(folder.page(name).name)
        return list(zip(records, pages, strict=True))


def _record(welds: list[tuple[Weld, PartWeld]], shared: set[Path]) -> PartRecord:
    """Each trial log gives the order of its own welds. `shared` recordings serve several welds."""
    rows = [weld.row for weld, _ in welds if weld.row]
    logs = [*dict.fromkeys(row.log for row in rows)]
    welds = sorted(
        welds, key=lambda one: (logs.index(r.log), r.number) if (r := one[0].row) else (0, 0)
    )
    seen = Counter(row.log for row in set(rows))
    doubts = [_PARTIAL] * any(seen[row.log] < row.of_part for row in rows)
    doubts += [
        f"The recording of {weld.name} is also that of another weld."
        for weld, _ in welds
        if weld.recordings and weld.recording in shared
    ]
    first, last = welds[0][0], welds[-1][0]
    return part_record(first.part or "", [own for _, own in welds], last.rig, doubts)
