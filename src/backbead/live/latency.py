"""Setting the process up so that no frame waits for long."""

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import cv2

from backbead.model.model import Model

_SWITCH_S = 0.001
"""Python's usual 5 ms between threads would be a third of a frame's time."""


def warm_up(model: Model) -> None:
    for name, kind in model.kinds.items():
        kind.warm_up(model.fitted(name))


@contextmanager
def low_latency(models: Iterable[Model]) -> Iterator[None]:
    with ExitStack() as undo:
        undo.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_S)
        # OpenCV's pool of threads would only compete with ours.
        undo.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)
        for model in models:
            warm_up(model)
        # Going through the libraries' objects would stop all threads for 0.1 s at a time.
        undo.callback(gc.unfreeze)
        gc.freeze()
        yield
