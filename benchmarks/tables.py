"""Printing a benchmark's parts as Markdown tables."""

import sys
import tempfile
from pathlib import Path


def row(*cells):
    texts = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def run(*parts):
    """Run the parts named on the command line, or all, each with an empty folder."""
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        with tempfile.TemporaryDirectory() as scratch:
            by_name[name](Path(scratch))
        print()
