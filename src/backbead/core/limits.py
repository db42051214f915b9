"""How large an input may be. Each limit is checked before the memory is taken."""

from backbead.core.errors import InputError

MAX_SAMPLES = 100_000_000
"""Of one channel: over half an hour at 50 kHz."""
MAX_VALUES = 400_000_000
"""Of all the channels in a file."""
MAX_COLUMNS = 1000
MAX_SHEET_CELLS = 50_000_000
MAX_TABLE_BYTES = 2**31
MAX_PIXELS = 8192 * 8192
TOO_MANY_PIXELS = f"its frames are over the limit of {MAX_PIXELS:,} pixels. Crop them to the pool."
MAX_MODEL_BYTES = 2**30


def require_samples(longest: int, values: int) -> None:
    """`longest` is the length of the longest channel, and `values` counts them all."""
    if longest > MAX_SAMPLES or values > MAX_VALUES:
        raise InputError(
            f"it holds {longest:,} samples a channel and {values:,} in all; the limits are "
            f"{MAX_SAMPLES:,} and {MAX_VALUES:,}. Save each weld as a file of its own, with "
            "only the channels that are needed."
        )


def require_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"it has {count:,} columns; the limit is {MAX_COLUMNS:,}. Give each channel a column "
            "and each sample a row."
        )


def require_table_bytes(count: int) -> None:
    if count > MAX_TABLE_BYTES:
        raise InputError(
            f"it holds {count / 2**30:.1f} GiB of text; the limit is {MAX_TABLE_BYTES // 2**30} "
            "GiB. Save each weld as a file of its own, or use a binary format."
        )


def require_pixels(count: int) -> None:
    if count > MAX_PIXELS:
        raise InputError(TOO_MANY_PIXELS)
