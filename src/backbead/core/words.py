"""Wording that the terminal, reports and pages share."""

from collections.abc import Sequence

from backbead.core.results import Span
from backbead.core.states import BURN_THROUGH, IGNORE, INCOMPLETE

SIMILARITY = (
    "Basis: similarity. The model has seen good welds alone, so 'complete' only means "
    "'like those welds'."
)
DISCLAIMER = (
    "These are indications inferred from the front of the weld. They are no inspection, and no "
    "statement of conformance to any standard."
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


def spoken(state: str) -> str:
    return {BURN_THROUGH: "burn-through", IGNORE: "unlabelled"}.get(state, state.replace("_", " "))


def kind(state: str) -> str:
    """A defect's full name."""
    return "incomplete root penetration" if state == INCOMPLETE else spoken(state)


def reason_of(span: Span) -> str:
    """Why a span has no state."""
    names_states = span.reason == "unsure" and span.detail
    detail = " ".join(map(spoken, (span.detail or "").split())) if names_states else span.detail
    return ": ".join(filter(None, (REASONS[span.reason or "unsure"], detail)))


def summary(outcome: str, why: Sequence[str]) -> str:
    """A weld's result in words."""
    if outcome == "ok":
        return "No indication in the part that was judged."
    return " ".join(["No indication, but not passed."] * (outcome == "undecided") + [*why])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def sentence(text: str) -> str:
    """A clause as a sentence. One that starts with a file's name or a key keeps its case."""
    first = text.partition(" ")[0]
    text = text[:1].upper() + text[1:] if first.isalpha() else text
    return text if text.endswith((".", "?")) else f"{text}."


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
