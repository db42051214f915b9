import errno
import hashlib
import shutil
import signal as signals
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import cv2
import httpx
import numpy as np
import pytest
from nptdms import TdmsFile

import backbead
from backbead.live.events import LiveWeld, Setup, utc_text
from backbead.live.store import labels, weld_files
from backbead.live.store.database import Store
from backbead.live.store.result_writer import ResultWriter
from backbead.live.store.retention import Retention, make_room
from backbead.sensors.camera.reduce import reduce_frame
from helpers import filmed_weld, held_weld, push, stored, write_signal
from peers import until

GOOD = labels.NewLabelling(name="A", unit="s", spans=[{"start": 0, "end": 9, "state": "good"}])


@pytest.fixture
def welding(fused_path, filmed_trials, tmp_path):
    """A monitor in a process of its own, a good way into a weld. Gives it, and how far it is."""
    command = [sys.executable, "-m", "backbead", "monitor", fused_path, "--port", "0"]
    command += ["--replay", filmed_trials / "ramp", "--store", tmp_path / "store"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            url = run.stdout.readline().split()[-1]
            yield (
                run,
                until(
                    lambda: (s := httpx.get(f"{url}api/status").json()["now"]["time_s"]) > 4 and s
                ),
            )
        finally:
            run.kill()


def test_a_kill_loses_under_a_second_and_the_weld_is_interrupted(welding, start, fused):
    run, reached_s = welding
    with pytest.raises(backbead.InputError, match="another monitor"):
        start(fused, rate_hz=2000)
    run.kill()
    run.wait()
    monitor = start(fused, rate_hz=2000)
    (weld,) = stored(monitor, 1)
    assert (weld.interrupted, weld.alarm, weld.spans[-1].reason) == (True, "incomplete", "gap")
    assert weld.result != "ok"  # undecided, if its first spans were still held back
    (found,) = backbead.inspect(folder := monitor.store.folder / weld.folder)
    assert found.samples / 2000 > reached_s - 1
    assert found.camera.frames / 10 > reached_s - 1.3
    assert len(TdmsFile.read(folder / "weld.tdms")["weld"]["current"]) == found.samples
    assert cv2.VideoCapture(str(folder / "weld.mkv")).read()[0]
    assert fused.predict(folder)[0].result != "ok"
    assert weld.why[-1] in httpx.get(f"{monitor.url}api/welds/1/report", timeout=60).text


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
def test_ctrl_c_saves_the_weld_and_exits(welding, tmp_path):
    run, reached_s = welding
    run.send_signal(signals.SIGINT)
    out, err = run.communicate(timeout=10)
    assert (run.returncode, "Traceback" in err, "ramp: not_ok" in out) == (0, False, True)
    with Store(tmp_path / "store").transaction() as db:
        weld = db.execute("SELECT * FROM welds").fetchone()
    assert (weld["result"], weld["interrupted"], weld["bytes"] > 0) == ("not_ok", 1, True)
    assert weld["duration_s"] >= reached_s


def test_closing_mid_arc_never_gives_ok_nor_does_its_recording(start, model, good):
    monitor = start(model, rate_hz=10_000)
    push(monitor, good, 0, 5)
    monitor.close()
    (weld,) = stored(monitor := start(model, rate_hz=10_000), 1)
    assert (weld.result, weld.interrupted) == ("undecided", True)
    assert model.predict(monitor.store.folder / weld.folder)[0].result == "undecided"


@pytest.mark.parametrize("how", ["reserve", "write", "sync"])
def test_a_full_disk_stops_recording_and_not_judging(start, model, good, monkeypatch, how):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monitor = start(model, rate_hz=10_000)
    with monkeypatch.context() as patch:
        if how == "reserve":
            usage = shutil.disk_usage(monitor.store.folder)._replace(free=10**6)
            patch.setattr(shutil, "disk_usage", lambda _: usage)
        elif how == "write":
            patch.setattr("nptdms.writer.to_file", full)
        else:
            patch.setattr(weld_files, "_to_disk", full)
        push(monitor, good, idle_s=2.1)
        (weld,) = stored(monitor, 1)
        assert (weld.result, "recording has stopped" in weld.recording_note) == ("ok", True)
        assert "recording has stopped" in monitor.status().health.problems[0]
    push(monitor, good, idle_s=2.1)
    assert (stored(monitor, 2)[1].recording_note, monitor.status().health.problems) == (None, [])


def test_results_that_the_database_has_no_room_for_are_written_later(
    start, model, good, monkeypatch
):
    monitor, connect = start(model, rate_hz=10_000), Store.connect

    def cramped(store):
        (db := connect(store)).execute("PRAGMA max_page_count = 1")
        return db

    monitor.identify(part="x")
    with monkeypatch.context() as patch:
        patch.setattr(Store, "connect", cramped)
        patch.setattr(backbead, "__version__", "9" * 9000)  # a row that needs new pages
        push(monitor, good, idle_s=2.1)
        assert until(lambda: monitor.status().last).result == "ok"
        assert "full" in until(lambda: monitor.status().health.problems)[0]
    assert stored(monitor, 1)[0].result == "ok"


def test_retention_takes_only_the_recordings_of_unlabelled_ok_welds(start, model):
    monitor = start(model, rate_hz=10_000)
    for state in ("complete", "burn_through", "complete", "complete"):
        push(monitor, held_weld(state, duration_s=3), idle_s=2.1)
    before = stored(monitor, 4)
    labels.add_labelling(monitor.store, 1, GOOD)

    def kept(limits):
        make_room(monitor.store, limits, 0.0)
        return [(monitor.store.folder / weld.folder).exists() for weld in before]

    assert kept(Retention()) == kept(Retention(keep_days=1)) == [True] * 4
    room_gb = (sum(weld.bytes for weld in before) - 1) / 1e9
    assert kept(Retention(keep_gb=room_gb)) == [True, True, False, True]
    monitor.close()
    monitor = start(model, rate_hz=10_000, keep_days=1e-9)
    until(lambda: not (monitor.store.folder / before[3].folder).exists())
    assert kept(Retention()) == [True, True, False, False]
    assert [(w.result, w.spans) for w in stored(monitor, 4)] == [
        (w.result, w.spans) for w in before
    ]


@pytest.mark.parametrize(
    ("days_ago", "kept"),
    [
        ([2500.2, 2500.1, 2500], [True, True, True]),
        ([2500.1, 2500, 0.1], [True, True, True]),
        ([-900, 0.2, 0.1], [True, True, True]),
        (range(40, 0, -2), 5 * [False] + 15 * [True]),
    ],
    ids=["set just now", "set before the last weld", "set back", "truly old"],
)
def test_setting_the_clock_deletes_no_recent_recording(start, model, days_ago, kept):
    store = start(model, rate_hz=10_000).store
    with store.transaction() as db:
        for weld, days in enumerate(days_ago, 1):
            (store.folder / f"{weld}").mkdir()
            db.execute(
                "INSERT INTO welds (id, name, started, rig, software, simulated, result, folder, "
                "bytes) VALUES (?, '', ?, '', '', 1, 'ok', ?, 1)",
                [weld, utc_text(datetime.now(UTC) - timedelta(days)), f"{weld}"],
            )
    make_room(store, Retention(keep_days=31), 0.0)
    assert [(store.folder / f"{n + 1}").exists() for n in range(len(kept))] == kept


def test_results_that_are_lost_at_a_stop_are_an_error_and_their_ids_are_not_used_again(
    cli, start, model, model_path, good, tmp_path, monkeypatch
):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    def serve(run, monitor):
        with monitor:
            monitor.wait(60)

    with monkeypatch.context() as patch:
        patch.setattr(ResultWriter, "_write", full)
        patch.setattr("backbead.cli.live._serve", serve)
        replay = ["--replay", write_signal(tmp_path / "a.csv", good), "--speed", 50]
        done = cli("monitor", model_path, *replay, "--store", tmp_path / "store", "--port", 0)
    assert (done.exit_code, "could not be saved" in done.stderr) == (1, True)
    assert "weld 1: ok" in done.stderr
    push(monitor := start(model, rate_hz=10_000), good, idle_s=2.1)
    assert [weld.id for weld in stored(monitor, 1)] == [2]


def test_the_store_keeps_model_and_rig_by_hash_and_labels_for_good(start, model, model_path, good):
    rig = backbead.Rig(camera={"source": "rtsp://admin:p@ss/word@127.0.0.1/a?password=hunter2"})
    monitor = start(model, rate_hz=10_000, rig=rig)
    push(monitor, good, idle_s=2.1)
    (weld,), store = stored(monitor, 1), monitor.store
    assert store.model_path(weld.model).read_bytes() == model_path.read_bytes()
    assert hashlib.sha256(store.rig_path(weld.rig).read_bytes()).hexdigest() == weld.rig
    source = backbead.read_rig(store.rig_path(weld.rig)).camera.source
    assert source == "rtsp://***@127.0.0.1/a?password=***"
    assert weld.started.endswith("Z")
    labels.add_labelling(store, 1, GOOD)
    with store.transaction() as db:
        assert db.execute("PRAGMA journal_mode").fetchone()[0] == "wal"
        for change in ("DELETE FROM labels", "UPDATE labels SET name = 'B'"):
            with pytest.raises(sqlite3.IntegrityError):
                db.execute(change)


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("PRAGMA user_version = 99", "newer"),
        ("PRAGMA application_id = 7", "another program"),
        (None, "cannot be opened"),
    ],
)
def test_a_store_that_is_not_ours_to_open_is_left_alone(start, model, tmp_path, sql, words):
    start(model, rate_hz=10_000).close()
    path = tmp_path / "store/history.sqlite"
    if sql:
        with closing(sqlite3.connect(path)) as db:
            db.execute(sql)
    else:
        path.write_text(1000 * "words")
    before = path.read_bytes()
    with pytest.raises(backbead.InputError, match=words):
        start(model, rate_hz=10_000)
    assert path.read_bytes() == before


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("kind", ["8 bit", "12 bit", "colour", "float"])
def test_recorded_frames_show_the_networks_the_same(tmp_path, kind, raw):
    frames = filmed_weld("complete", width_px=400)[2][30:36]
    images = [cv2.resize(image, (1282, 1025)) for image, _ in frames]
    images = {
        "8 bit": images,
        "12 bit": [16 * image.astype(np.uint16) + 3 for image in images],
        "colour": [np.dstack(3 * [image]) for image in images],
        "float": [image / 255 for image in images],
    }[kind]
    rig = backbead.Rig(camera={"roi": [100, 40, 1100, 960], "mm_per_px": 0.03})
    files = weld_files.WeldFiles(
        tmp_path / "a", LiveWeld(1, Setup(None, rig), {"camera": None}), raw_frames=raw
    )
    times_s = [0.3, 0.318, 0.337, 0.5, 0.52, 0.9]
    for image, time_s in zip(images, times_s, strict=True):
        files.add_frame("camera", image, time_s)
    files.close()

    (weld,) = backbead.read_campaign(tmp_path / "a").welds
    read = list(backbead.read_frames(weld.camera))
    assert [frame.time_s + weld.camera_offset_s for frame in read] == pytest.approx(
        times_s, abs=1e-3
    )
    assert weld.rig.camera.mm_per_px * read[0].image.shape[1] == pytest.approx(0.03 * 1282)
    for frame, image in zip(read, images, strict=True):
        ours, theirs = reduce_frame(frame.image, weld.rig.camera), reduce_frame(image, rig.camera)
        assert np.abs(ours.picture - theirs.picture).mean() < 0.004
        assert ours.contrast == pytest.approx(theirs.contrast, abs=0.01)
        if raw and "bit" in kind:
            assert np.array_equal(frame.image, image)
