import json
import operator
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client

import backbead
from backbead.commands.predict import predictions
from backbead.core.cache import ArrayCache, CachedRows
from backbead.model.judging import judge
from backbead.model.model import Model
from backbead.parallel import helpers
from backbead.parallel.workers import Parallelism, Workers
from backbead.report.result_files import ResultFiles
from backbead.training import search
from helpers import held_weld, relog, write_signal
from peers import free_port, until
from processes import write_campaign

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for number, state in enumerate(["complete", "incomplete", "burn_through"]):
        write_signal(folder / f"w{number}.csv", held_weld(state, duration_s=3))
    for number in range(3, 30):
        shutil.copy(folder / f"w{number % 3}.csv", folder / f"w{number}.csv")
    (folder / "w15.csv").write_text("no weld")
    return folder


def predicted(model, folder, **options):
    errors = []
    results = backbead.predict(model, folder, on_error=errors.append, **options)
    return results, [str(error) for error in errors]


@pytest.fixture(scope="module")
def serial(model, archive):
    return predicted(model, archive, jobs=1)


def test_processes_give_the_results_of_a_serial_run(cli, model_path, archive, serial):
    done = cli("predict", model_path, archive, "--jobs", 2, "--json")
    assert done.records == cli("predict", model_path, archive, "--json").records
    assert (done.exit_code, len(done.records)) == (1, 29)
    assert serial[1][0] in done.stderr


@pytest.fixture
def helped(monkeypatch):
    """Any work gets a helper. This process waits until that is up, so that it takes items too."""
    monkeypatch.setattr(helpers, "cores", lambda: 2)
    monkeypatch.setattr(helpers, "_REPAYING_S", 1e-9)
    here = helpers.Helpers._here

    def patient(self, number):
        until(lambda: not self._pools or self._taken > 2, 60)
        return here(self, number)

    monkeypatch.setattr(helpers.Helpers, "_here", patient)


def test_helpers_give_the_results_of_a_serial_run(model, archive, serial, helped):
    assert predicted(model, archive) == serial


def test_helpers_take_items_in_order_and_one_that_dies_loses_none(helped):
    def process_of(home, number):
        if number == 6 and os.getpid() != home:
            os._exit(1)
        time.sleep(0.05 * (os.getpid() == home))
        return number, os.getpid()

    with Workers(Parallelism(), os.getpid(), least_item_s=1) as workers:
        numbers, processes = zip(*workers.map(process_of, range(12), str), strict=True)
    assert (numbers, len(set(processes))) == (tuple(range(12)), 2)
    until(lambda: not any(map(psutil.pid_exists, set(processes) - {os.getpid()})))


@pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
@pytest.mark.long
def test_workers_end_quietly_with_their_command(model_path, archive, stop):
    words = [sys.executable, "-m", "backbead", "predict", model_path, archive, "--jobs", "2"]
    with psutil.Popen(words, stderr=subprocess.PIPE, start_new_session=True) as main:
        until(lambda: len(main.children()) >= 4)  # two of them track resources
        time.sleep(0.2)
        os.killpg(main.pid, signal.SIGINT) if stop == "ctrl-c" else main.kill()
        said = main.communicate(timeout=20)[1]  # the pipe stays open while any worker lives
    assert b"Traceback" not in said
    assert main.returncode in (130, -signal.SIGKILL)


def test_brief_work_starts_no_helper(monkeypatch):
    monkeypatch.setattr(helpers, "cores", lambda: 2)
    monkeypatch.setattr(helpers, "Processes", lambda *_: pytest.fail("a process was started"))
    with Workers(Parallelism(), 2) as workers:
        assert list(workers.map(operator.mul, range(50), str)) == list(range(0, 100, 2))


@pytest.mark.long
def test_folds_with_a_helper_score_alike(small, helped):
    how = {"folds": 4, "epochs": 1, "drift": False}
    assert backbead.evaluate(small, **how) == backbead.evaluate(small, jobs=1, **how)


def test_inspect_in_processes_checks_the_campaign_too(tmp_path, few_trials):
    folder = relog(tmp_path, few_trials, lambda log: log.assign(signal=log.signal[0]))
    found = backbead.inspect(folder, jobs=2)
    assert found == backbead.inspect(folder)
    assert all(one.findings for one in found)


@pytest.fixture
def small(tmp_path):
    return write_campaign(tmp_path / "a", "spray", "level", welds=9, duration_s=3.5, rate_hz=1000)


@pytest.mark.long
def test_folds_in_processes_score_alike_and_leave_no_cache(tmp_path, small):
    how = {"folds": 2, "epochs": 1, "drift": False, "cache": tmp_path / "cache"}
    assert backbead.evaluate(small, jobs=2, **how) == backbead.evaluate(small, **how)
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.long
def test_a_search_in_processes_is_the_same_search(tmp_path, small, monkeypatch):
    monkeypatch.setattr(search, "_FOLDS", 2)
    monkeypatch.setattr("backbead.commands.tune.design_scores", lambda *_: None)
    for jobs in (1, 2):
        backbead.tune(small, tmp_path / f"{jobs}.json", trials=2, epochs=1, jobs=jobs)
    assert (tmp_path / "1.json").read_text() == (tmp_path / "2.json").read_text()


def test_a_task_that_kills_its_process_fails_alone():
    tasks = ["1", "2", "__import__('os')._exit(1)", "4"]
    with Workers(Parallelism(jobs=2), eval) as workers:
        found = list(workers.attempt(operator.call, tasks, repr))
    assert found[:2] + found[3:] == [1, 2, 4]
    assert f"{tasks[2]!r}: each worker that took it stopped" in str(found[2])


@pytest.mark.parametrize("option", ["results", "report"])
def test_a_rerun_skips_only_what_is_unchanged(tmp_path, model, archive, monkeypatch, option):
    folder, judged = tmp_path / "welds", []
    folder.mkdir()
    for name in ("w0.csv", "w1.csv"):
        shutil.copy(archive / name, folder)

    def noted(model, weld, *held):
        judged.append(weld.name)
        return judge(model, weld, *held)

    monkeypatch.setattr("backbead.commands.predict.judge", noted)
    monkeypatch.setattr("backbead.model.model.judge", noted)

    def rerun(model=model):
        judged.clear()
        return predicted(model, folder, **{option: tmp_path / "out"})

    first = rerun()
    assert (rerun(), judged) == (first, [])

    # Another weld under the same name, size and date.
    before = (folder / "w0.csv").stat()
    (folder / "w0.csv").write_bytes((folder / "w0.csv").read_bytes().replace(b",2", b",3"))
    os.utime(folder / "w0.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rerun() == (backbead.predict(model.named("copy"), folder), [])
    assert judged == ["w0", "w0", "w1"]

    (folder / "w1.csv").write_text("spoilt")
    (folder / "rig.toml").write_text("[process]\ntravel_speed_cm_min = 30")
    # A report opens its recording first, so the spoilt one fails before it is judged.
    tried = ["w0", "w1"] if option == "results" else ["w0"]
    assert (len(rerun()[1]), judged) == (1, tried)
    assert not list((tmp_path / "out").glob("w1.*"))

    rerun(Model(replace(model.card, seed=9), model.networks))
    assert judged == tried


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and two workers that start in another folder."""
    address = f"tcp://127.0.0.1:{free_port()}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--no-nanny", "--nthreads", "2", "--local-directory", tmp_path]
    commands = [["scheduler", "--port", address.rpartition(":")[2]], worker, worker]
    with ExitStack() as running:
        processes = []
        for words in commands:
            command = [sys.executable, "-m", "dask", *words, *local]
            processes.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            running.callback(processes[-1].wait)
            running.callback(processes[-1].kill)
        yield address, processes


@pytest.mark.long
def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(
    tmp_path, model, archive, serial, cluster, small, monkeypatch
):
    address, (scheduler, *workers) = cluster
    with Client(address, timeout=60, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)
    monkeypatch.chdir(archive.parent)
    files, errors, spread = ResultFiles.of(tmp_path / "out", None), [], Parallelism(cluster=address)
    coming = predictions(model, None, Path(archive.name), None, files, spread, errors.append)
    results = [next(coming)]
    workers[0].kill()
    assert until(lambda: workers[0].poll() is not None)
    assert len(list((tmp_path / "out").glob("*.json"))) < 29
    assert (results + list(coming), list(map(str, errors))) == serial
    stored = json.loads((tmp_path / "out/w29.result.json").read_bytes())
    assert stored["result"] == "not_ok"

    how = {"folds": 2, "epochs": 1, "drift": False}
    assert backbead.evaluate(small, cluster=address, **how) == backbead.evaluate(small, **how)

    coming = predictions(model, None, archive, None, ResultFiles.of(None, None), spread, print)
    next(coming)
    scheduler.kill()
    with pytest.raises(backbead.BackbeadError, match="went away"):
        list(coming)


def test_wrong_workers_are_a_plain_error(cli, model_path, archive, monkeypatch):
    monkeypatch.setattr("backbead.parallel.cluster._CONNECT_S", 0.3)
    assert cli("predict", model_path, archive, "--jobs", 0).exit_code == 2
    done = cli("predict", model_path, archive, "--cluster", f"tcp://127.0.0.1:{free_port()}")
    assert (done.exit_code, "No Dask scheduler answers" in done.stderr) == (1, True)


def test_a_cache_gives_back_arrays_and_chosen_rows(tmp_path):
    cache, table = ArrayCache(tmp_path), np.arange(24, dtype="f4").reshape(4, 2, 3)
    empty, stored = cache.put(np.zeros((0, 0))), cache.put(table[:, ::-1])
    assert empty.load().shape == (0, 0)
    rows = CachedRows(stored.rows([0, 2, 3]))
    np.testing.assert_array_equal(rows[np.array([2, 0])], table[[3, 0], ::-1])


def test_a_cache_that_cannot_be_written_names_the_option(tmp_path, cli, few_trials):
    (tmp_path / "file").touch()
    done = cli("train", few_trials, "-o", tmp_path / "m", "--cache", tmp_path / "file/inner")
    assert (done.exit_code, "--cache" in done.stderr) == (1, True)
