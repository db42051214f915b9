"""Errors that a user can put right, and how a batch carries on past them."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


class BackbeadError(Exception):
    """The message is for the user: it names the cause and the fix."""


class InputError(BackbeadError, ValueError):
    """A file, or data handed over in Python, cannot be used."""


class UsageError(BackbeadError, ValueError):
    """The call itself is wrong."""


OnError = Callable[[InputError], None] | None
"""Receives each input that cannot be used, so that the rest is still done. None raises."""


def each(work: Callable[[T], R], items: Iterable[T], on_error: OnError) -> Iterator[R]:
    """Map `work` over `items`, handing the unusable ones to `on_error`."""
    for item in items:
        try:
            yield work(item)
        except InputError as error:
            if on_error is None:
                raise
            on_error(error)


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Around another library's parser: on a damaged file, those raise errors of every kind."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (BackbeadError, PermissionError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:120] or type(error).__name__
        raise InputError(
            f"it is not {kind}, or it is damaged or cut off ({cause}). Copy or export it again."
        ) from None


@contextmanager
def blaming(part: str) -> Iterator[None]:
    """Around code that a user or another package has written."""
    try:
        yield
    except BackbeadError:
        raise
    except Exception as error:
        raise BackbeadError(f"{part} has failed: {type(error).__name__}: {error}") from error


def missing_extra(what: str, extra: str) -> str:
    return f'{what} needs more packages. Add them with: pip install "backbead[{extra}]"'


def require_training_extra() -> None:
    needed = "torch", "onnx", "onnxscript", "safetensors", "huggingface_hub", "optuna"
    if not all(map(find_spec, needed)):
        raise BackbeadError(missing_extra("Training a network", "train"))


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Start the message of any input error inside with the file or weld that it is about."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(subject)):
            raise
        raise InputError(f"{subject}: {error}") from None
    except MemoryError:
        raise InputError(
            f"{subject}: there is not enough memory for it. Close other programs, or save each "
            "weld as a file of its own."
        ) from None
    except OSError as error:
        raise InputError(f"{subject}: cannot open it: {error.strerror or error}.") from None
