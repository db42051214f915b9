"""What every command shares: output streams, progress bars and the exit status."""

import atexit
import dataclasses
import errno
import gc
import io
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn
from rich.text import Text

from backbead.core.errors import BackbeadError, UsageError
from backbead.core.text import printable


class _Terminal(Console):
    """Names come from users, and are never markup or commands to the terminal."""

    def __init__(self, *, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    def render_str(self, text: str, **how: Any) -> Text:
        return super().render_str(printable(text), **how)


class Session(logging.Handler):
    """Results go to standard output, and everything else to standard error."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self.out, self._err = _Terminal(), _Terminal(stderr=True)
        self._bars = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            MofNCompleteColumn(),
            console=self._err,
            transient=True,
            redirect_stdout=False,
        )
        self._stages: dict[str, TaskID] = {}
        self.status = 0

    def progress(self, stage: str, done: int, total: int) -> None:
        if not self._err.is_terminal:
            if done == 0 and total > 1 and stage not in self._stages:
                self._stages[stage] = TaskID(0)
                self.say(f"{stage} ...")
            return
        if stage not in self._stages:
            self._stages[stage] = self._bars.add_task(stage)
        self._bars.update(self._stages[stage], completed=done, total=total, visible=done < total)
        self._bars.start()

    def say(self, text: str, style: str | None = None) -> None:
        self._err.print(text, style=style, soft_wrap=True)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.say(f"Note: {record.getMessage()}", "yellow")
        else:
            self.say(record.getMessage())

    def problem(self, error: BackbeadError) -> None:
        self.say(f"Error: {error}", "red")
        self.status = 2 if isinstance(error, UsageError) else 1

    def show(self, record: Any, for_people: Callable[[Console, Any], None]) -> None:
        self.hide_bars()
        if self._as_json:
            plain = record if isinstance(record, dict) else dataclasses.asdict(record)
            print(json.dumps(plain, allow_nan=False), flush=True)
        else:
            for_people(self.out, record)

    def hide_bars(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()


@contextmanager
def quick_start() -> Iterator[None]:
    """Around imports: searching their objects for garbage, then and at the exit, takes 0.3 s."""
    atexit.register(gc.freeze)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def session(as_json: bool = False) -> Iterator[Session]:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console may lack a name's letters
    current, log = Session(as_json), logging.getLogger("backbead")
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(current)
    try:
        yield current
        sys.stdout.flush()
    except BackbeadError as error:
        current.problem(error)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        current.problem(BackbeadError("the disk is full, so the output is not whole. Make room."))
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the exit would try again
    finally:
        current.hide_bars()
        log.removeHandler(current)
        log.setLevel(level)
    raise typer.Exit(current.status)
