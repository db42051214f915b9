"""Importing this makes the tests' fakes and helpers importable."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
