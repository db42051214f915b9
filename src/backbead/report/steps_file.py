"""The file of `--steps`."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from backbead.core.errors import InputError, UsageError, about
from backbead.core.words import spreadsheet_text
from backbead.files.atomic import write_atomically

if TYPE_CHECKING:
    from pandas import DataFrame

_FIRST_COLUMNS = ["weld", "time_s", "position_mm", "state", "reason"]


def steps_path(given: str | Path | None) -> Path | None:
    """Checked at once, so that a slip costs no waiting, and no recording."""
    if given is None:
        return None
    path = Path(given)
    if path.suffix.casefold() not in (".csv", ".parquet"):
        raise UsageError(f"{path}: the steps go into a .csv or a .parquet file.")
    with about(path):
        if path.exists() and path.stat().st_size and _columns(path)[:5] != _FIRST_COLUMNS:
            raise InputError("it exists and is no file of steps. Name another.")
    return path


def _columns(path: Path) -> list[str]:
    from pyarrow import ArrowException, parquet

    try:
        return list(parquet.read_schema(path).names)
    except ArrowException:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.readline(1000).strip().split(",")


def write_steps(path: Path, frames: Sequence["DataFrame"]) -> None:
    import pandas as pd

    table = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=_FIRST_COLUMNS)
    data = io.BytesIO()
    if path.suffix.casefold() == ".parquet":
        table.to_parquet(data, index=False)
    else:
        texts = {
            name: table[name].map(spreadsheet_text)
            for name in ("weld", "state", "truth")
            if name in table
        }
        table.assign(**texts).to_csv(data, index=False, encoding="utf-8-sig", errors="replace")
    write_atomically(path, data.getvalue())
