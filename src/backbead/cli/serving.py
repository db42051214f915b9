"""Keeping a monitor running from the command line."""

import signal
import time
import webbrowser
from contextlib import suppress
from typing import TYPE_CHECKING

from backbead.cli.session import Session

if TYPE_CHECKING:
    from backbead.live.monitor import Monitor


def serve(run: Session, monitor: "Monitor", *, browse: bool = False) -> None:
    """Until Ctrl-C, or until a service manager asks it to stop."""
    with monitor, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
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
