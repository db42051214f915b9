import json
import os
import re
import shutil
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from typer.testing import CliRunner

import backbead
from backbead.cli.app import app
from helpers import held_weld

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


_SLOW_FIXTURES = {
    "trials",
    "full_model",
    "steerable_trials",
    "filmed_trials",
    "weights",
    "browser",
    "mosquitto",
    "mediamtx",
}


class _StaysQuick:
    @staticmethod
    def find_spec(name, *_):
        if name in ("torch", "playwright"):
            raise ImportError(f"a test that needs {name} must be marked slow")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="no training, torch, browser or server")
    parser.addoption("--all", action="store_true", help="also the long end-to-end runs")


def pytest_configure(config):
    if config.getoption("--quick"):
        sys.meta_path.insert(0, _StaysQuick)


def pytest_ignore_collect(collection_path, config):
    if config.getoption("--quick") and collection_path.suffix == ".py":
        text = collection_path.read_text("utf-8")
        return bool(re.search(r"(?m)^pytestmark = pytest.mark.slow", text)) or None
    return None


def pytest_collection_modifyitems(config, items):
    for item in items:
        if _SLOW_FIXTURES & set(item.fixturenames) or item.get_closest_marker("long"):
            item.add_marker("slow")
    if config.getoption("--quick") or not config.getoption("--all"):
        mark = "slow" if config.getoption("--quick") else "long"
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker(mark)])
        items[:] = [item for item in items if not item.get_closest_marker(mark)]


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


@pytest.fixture(scope="session")
def samples():
    folder = os.environ.get("BACKBEAD_SAMPLES")
    if not folder:
        lacking("BACKBEAD_SAMPLES does not name the folder of real recordings")
    return Path(folder)


@pytest.fixture(scope="session")
def samples_of_cases(samples):
    """Small files in the layouts of real instruments."""
    return samples / "cases"


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """Makes a file or a folder for all of a run's processes, by `make(path)`."""
    base = tmp_path_factory.getbasetemp()
    base = base if worker_id == "master" else base.parent

    def made(name, make):
        with FileLock(base / f"{name}.lock"):
            if not (base / name).exists():
                make(base / name)
        return base / name

    return made


@pytest.fixture(scope="session")
def trials(once):
    return once("trials", partial(backbead.simulate, welds=24, duration_s=12, seed=3))


@pytest.fixture(scope="session")
def few_trials(home):
    return backbead.simulate(home / "few", welds=6, duration_s=5, rate_hz=2000, seed=4).folder


@pytest.fixture(scope="session")
def model_path(once, trials):
    return once("model.backbead", partial(backbead.train, trials))


@pytest.fixture(scope="session")
def model(model_path):
    return backbead.load_model(model_path)


@pytest.fixture(scope="session")
def full_model(once):
    """From the default campaign. A smaller one gives a model that misses faint, brief defects."""
    trials = once("full", backbead.simulate)
    return backbead.load_model(once("full.backbead", partial(backbead.train, trials)))


@pytest.fixture(scope="session")
def steerable_trials(once):
    return once("steerable", partial(backbead.simulate, preset="steel-steerable"))


@pytest.fixture(scope="session")
def steerable(once, steerable_trials):
    path = once("steerable.backbead", partial(backbead.train, steerable_trials))
    return backbead.load_model(path)


@pytest.fixture(scope="session")
def good_trials(home):
    return backbead.simulate(home / "good", welds=12, duration_s=6, hold="complete").folder


@pytest.fixture(scope="session")
def similarity_model(good_trials):
    return backbead.train(good_trials)


@pytest.fixture(scope="session")
def weights():
    from backbead.sensors.camera.mobilenet import find_weights

    try:
        return find_weights(None)
    except backbead.BackbeadError as error:
        lacking(str(error))


@pytest.fixture(scope="session")
def filmed_trials(once):
    how = {"welds": 16, "duration_s": 5, "rate_hz": 2000, "fps": 10, "frame_width_px": 240}
    return once("filmed", partial(backbead.simulate, preset="aluminium-cmt", seed=1, **how))


@pytest.fixture(scope="session")
def fused_path(once, filmed_trials, weights):
    return once("fused.backbead", partial(backbead.train, filmed_trials))


@pytest.fixture(scope="session")
def fused(fused_path):
    return backbead.load_model(fused_path)


def program(name):
    # Debian puts servers where an ordinary user's PATH doesn't lead.
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return found or lacking(f"there is no {name} on the PATH")


@pytest.fixture(scope="session")
def mosquitto():
    return program("mosquitto")


@pytest.fixture(scope="session")
def mediamtx():
    return program("mediamtx")


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails the test on any script error, blocked content or dialog."""
    context, faults = browser.new_context(viewport={"width": 1920, "height": 1080}), []
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield page
    context.close()
    assert not faults


@pytest.fixture
def start(tmp_path):
    """Starts monitors on a store in the test's folder, and closes them afterwards."""
    with ExitStack() as running:

        def monitor(model, **options):
            options = {"store": tmp_path / "store", "port": 0} | options
            return running.enter_context(backbead.monitor(model, **options))

        yield monitor


@pytest.fixture
def good():
    """Six seconds of complete penetration that no model has seen."""
    return held_weld("complete")


@pytest.fixture
def cli():
    def run(*words):
        done = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
        if "--json" in words:
            done.records = [json.loads(line) for line in done.stdout.splitlines()]
        return done

    return run
