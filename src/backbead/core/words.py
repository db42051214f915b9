"""Wording that the terminal, reports and pages share."""

SIMILARITY = (
    "Basis: similarity. The model has seen good welds alone, so 'complete' only means "
    "'like those welds'."
)
SPLITS = {
    "weld": "split by weld",
    "setting": "split by setting",
    "random": "split at random, which is optimistic",
    "held_out": "all new to the model",
}
RESULTS = {"ok": "OK", "not_ok": "NOT OK", "undecided": "UNDECIDED", "not_judged": "NOT JUDGED"}
REASONS = {
    "no_arc": "no arc",
    "settling": "ignition or crater",
    "gap": "a gap in the recording",
    "clipped": "a clipped signal",
    "frozen": "frozen input",
    "no_picture": "no picture",
    "unfamiliar": "unlike the training welds",
    "unsure": "unsure",
    "not_welded": "not welded",
}


def unvalidated(state: str) -> str:
    return f"Only one weld has {state}, so that class cannot be validated."


def figure(value: float | None, form: str, unit: str = "") -> str:
    return "-" if value is None else f"{value:{form}} {unit}".strip()


def percent(share: float | tuple[float, float] | None) -> str:
    if isinstance(share, tuple):
        # Where every weld agrees, resampling them says nothing.
        return "-" if share[0] == share[1] else f"{100 * share[0]:.1f} to {share[1]:.1%}"
    return figure(share, ".1%")


def spreadsheet_text(value: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{value}" if is_formula else value
