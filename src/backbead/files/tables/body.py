"""A table's rows of data, parsed by pandas."""

import io
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from backbead.core.errors import InputError
from backbead.core.limits import MAX_SAMPLES, MAX_VALUES, require_samples
from backbead.files.tables.cells import NO_VALUE
from backbead.files.tables.rows import SPACES


@dataclass(frozen=True)
class Body:
    text: str
    span: range
    """Of the data within the text."""
    separator: str
    width: int
    """Cells beyond this many are left out."""

    def frame(self, mark: str | None, *, as_text: bool, by_row: bool) -> pd.DataFrame:
        """Each column is numbers or text. `by_row` keeps empty lines, so that rows can be named."""
        # Counting takes time, and a short text cannot be over the limit.
        if len(self.span) > min(MAX_SAMPLES, MAX_VALUES / self.width):
            rows = self.text.count("\n") or self.text.count("\r")
            require_samples(rows, rows * self.width)
        frame = self._parse(range(self.width), mark, as_text, by_row)
        # A long column that turns to words part of the way down comes as a mixture.
        if mixed := [place for place in range(self.width) if frame[place].dtype == object]:
            frame[mixed] = self._parse(mixed, mark, True, by_row)
        return frame

    def _parse(
        self, columns: Iterable[int], mark: str | None, as_text: bool, by_row: bool
    ) -> pd.DataFrame:
        header = self.separator.join(map(str, range(self.width))) + "\n"
        # Looking for spaces takes a quarter longer.
        is_padded = " " in self.text[self.span.start : self.span.start + 1000]
        try:
            with warnings.catch_warnings(action="ignore"):
                frame = pd.read_csv(
                    _Stretch(header, self.text, self.span),
                    sep=r"\s+" if self.separator == SPACES else self.separator,
                    decimal=mark or ".",
                    usecols=list(columns),
                    index_col=False,
                    dtype=str if as_text else None,
                    keep_default_na=False,
                    na_values=[""] if as_text else [*NO_VALUE, "NaN", "NA", "N/A", "#N/A"],
                    skipinitialspace=by_row or is_padded,
                    skip_blank_lines=not by_row,
                )
        except (ValueError, OverflowError) as error:
            if "out of memory" in str(error):
                raise MemoryError from None
            raise InputError(
                f"its rows cannot be told apart ({str(error).strip()}). Is a quotation mark open?"
            ) from None
        return frame.rename(columns=int)


class _Stretch(io.StringIO):
    """Gives `first`, and then a part of a text piece by piece: whole, it would be copied twice."""

    def __init__(self, first: str, text: str, span: range) -> None:
        super().__init__()
        self._first, self._text, self._rest = first, text, span

    def read(self, size: int | None = -1, /) -> str:
        piece = self._rest[:size] if size and size > 0 else self._rest
        first, self._first, self._rest = self._first, "", self._rest[len(piece) :]
        return first + self._text[piece.start : piece.stop]
