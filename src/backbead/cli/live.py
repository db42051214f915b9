"""The commands that run a monitor."""

import signal
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import backbead
from backbead.cli import text
from backbead.cli.options import (
    Port,
    Sensors,
    Weights,
)
from backbead.cli.session import Session, session
from backbead.core.errors import UsageError

if TYPE_CHECKING:
    from backbead.live.monitor import Monitor


def demo(
    folder: Annotated[
        Path | None, Argument(help="A new folder for its files; else a temporary one.")
    ] = None,
    no_monitor: Annotated[bool, Option("--no-monitor", help="End with the reports.")] = False,
    weights: Weights = None,
    port: Port = 0,
) -> None:
    """Simulate a campaign, train, score, report, and open the monitor."""
    with session() as run:
        shown = backbead.demo(folder, weights=weights, progress=run.progress)
        run.show(shown.scores, text.show_scores)
        run.show(shown.result, text.show_result)
        run.say(f"All of this was simulated. The welds, model and reports are in {shown.folder}")
        if not no_monitor:
            replay, store = shown.replay, shown.folder / "store"
            running = backbead.monitor(shown.model, replay=replay, store=store, port=port)
            _serve(run, running, browse=True)


def monitor(
    model: Annotated[
        Path | None, Argument(help="A model file; else only limits are checked.")
    ] = None,
    rig: Annotated[Path | None, Option(help="The rig, with the sources and outputs.")] = None,
    replay: Annotated[
        list[Path] | None, Option(help="Play this recording, folder or campaign once.")
    ] = None,
    speed: Annotated[float, Option(help="Of the replay, against the true pace.")] = 1.0,
    check: Annotated[bool, Option("--check", help="Try the sources and outputs, and end.")] = False,
    seconds: Annotated[float, Option(help="How long --check listens.")] = 5.0,
    sensors: Sensors = None,
    store: Annotated[Path, Option(help="The folder of the history.")] = Path("backbead-store"),
    host: Annotated[str, Option(help="Any address but loopback gets a token.")] = "127.0.0.1",
    port: Port = 8765,
    keep_days: Annotated[
        float | None, Option(help="Then remove the recordings of unlabelled ok welds.")
    ] = None,
    keep_gb: Annotated[float | None, Option(help="Likewise, beyond this much in all.")] = None,
    raw_frames: Annotated[bool, Option("--raw-frames", help="Record without compressing.")] = False,
) -> None:
    """Judge live, with a page for the operator and a history."""
    with session() as run:
        if check and replay:
            raise UsageError("--check tries a rig's sources, and a replay has none.")
        if not replay:
            from backbead.core.rig_file import find_rig

            found = find_rig(rig, Path())
            if not (found.signal.source or found.camera.source):
                raise UsageError("give --replay INPUT, or a --rig with a `source`.")
            run.say(f"Rig: {(rig := Path(found.source or ''))}")
        if check:
            checks = backbead.check_cell(model, rig, seconds=seconds, sensors=sensors)
            run.show(checks, text.show_checks)
            run.status = int(any(one.ok is False for one in checks))
            return
        running = backbead.monitor(
            model,
            rig=rig,
            replay=replay,
            speed=speed,
            sensors=sensors,
            store=store,
            host=host,
            port=port,
            keep_days=keep_days,
            keep_gb=keep_gb,
            raw_frames=raw_frames,
            on_result=lambda weld: run.show(weld, text.show_weld),
            on_error=run.problem,
        )
        _serve(run, running)


def _serve(run: Session, monitor: "Monitor", *, browse: bool = False) -> None:
    """Until Ctrl-C, or until a service manager asks it to stop."""
    with monitor, suppress(KeyboardInterrupt):
        for stop in (signal.SIGINT, signal.SIGTERM):  # a script's background job ignores the first
            signal.signal(stop, signal.default_int_handler)
        run.hide_bars()
        print(f"The monitor is at {monitor.url}", flush=True)
        run.say(f"The history is in {monitor.store.folder}. Ctrl-C stops it.")
        if browse:
            webbrowser.open(monitor.url)
        has_ended = False
        while True:
            # In short waits, which Ctrl-C can end on Windows too.
            if has_ended:
                time.sleep(0.5)
            elif has_ended := monitor.wait(0.5):
                run.say("The replay has ended. The page stays up.")
