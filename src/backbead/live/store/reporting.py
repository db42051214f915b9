"""A stored weld's or part's report, drawn in a process of its own so that judging never waits."""

import pickle
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np

from backbead.campaign.weld import Weld
from backbead.core.errors import BackbeadError, InputError
from backbead.core.results import Span
from backbead.core.rig_file import read_rig
from backbead.core.states import IGNORE
from backbead.engine.parts import PartRecord
from backbead.live.store.database import Store
from backbead.live.store.history import NotFoundError, WeldDetail
from backbead.live.store.playback import recorded_weld
from backbead.model.model import load_model

_ONE_AT_A_TIME = threading.Lock()


def report_html(store: Store, stored: WeldDetail) -> bytes:
    if stored.result is None or not stored.spans:
        raise NotFoundError(f"{stored.title} has no result to report on.")
    return _drawn_apart((store, stored))


def part_report_html(record: PartRecord) -> bytes:
    return _drawn_apart(record)


def _drawn_apart(subject: object) -> bytes:
    with _ONE_AT_A_TIME:
        command = [sys.executable, "-P", "-m", __name__]
        done = subprocess.run(
            command, capture_output=True, input=pickle.dumps(subject), check=False
        )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"the report could not be made: {cause}")
    return done.stdout


def _draw(subject: PartRecord | tuple[Store, WeldDetail]) -> str:
    if isinstance(subject, PartRecord):
        from backbead.report.part_page import part_html

        return part_html(subject)
    return _draw_weld(*subject)


def _draw_weld(store: Store, stored: WeldDetail) -> str:
    from backbead.report.weld_page import weld_report

    model, result = None, stored.as_result()
    assert result
    if stored.model:
        model = load_model(store.model_path(stored.model)).named(stored.model_name)
        model = model.only(stored.sensors)
    try:
        weld = recorded_weld(store, stored)
    except NotFoundError:
        weld = Weld(stored.name, read_rig(store.rig_path(stored.rig)))
    notes = dict[str, object](started=stored.started)
    notes |= {"labelled by": stored.labels[-1].name if stored.labelled else None}
    notes |= {"frames skipped": stored.frames_skipped or None, "note:": stored.recording_note}
    weld = replace(
        weld, notes={name: str(text) for name, text in notes.items() if text is not None}
    )
    return weld_report(weld, result, model, _truth(stored), interrupted=stored.interrupted).html


def _truth(stored: WeldDetail) -> list[Span]:
    if not stored.labels:
        return []
    edges = [[(s.start_s, s.start_mm), (s.end_s, s.end_mm)] for s in stored.spans]
    times_s, places_mm = np.array(edges, float).reshape(-1, 2).T
    labelling, spans = stored.labels[-1], []
    for true in labelling.spans:
        ends = np.array([true.start, true.end])
        known = times_s if labelling.unit == "s" else places_mm
        in_s, in_mm = (np.interp(ends, known, axis).tolist() for axis in (times_s, places_mm))
        start_mm, end_mm = (None, None) if np.isnan(in_mm).any() else in_mm
        spans.append(Span(in_s[0], in_s[1], start_mm, end_mm, true.state))
    return [span for span in spans if span.state != IGNORE]


if __name__ == "__main__":
    try:
        # Only the monitor that has started this process writes to its input.
        sys.stdout.buffer.write(_draw(pickle.load(sys.stdin.buffer)).encode(errors="replace"))
    except BackbeadError as error:
        sys.exit(str(error))
