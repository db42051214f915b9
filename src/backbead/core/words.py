"""Wording that the terminal, reports and pages share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from backbead.core.results import OutOfLimits, Span
from backbead.core.states import BURN_THROUGH, IGNORE, INCOMPLETE, REJECT

SIMILARITY = (
    "Basis: similarity. The model has seen good welds alone, so 'complete' only means "
    "'like those welds'."
)
DISCLAIMER = (
    "These are indications inferred from the front of the weld. They are no inspection, and no "
    "statement of conformance to any standard."
)
SHIFT_KEYS = ("shift_v", "current_a", "resistance_ohm", "right_px", "down_px")
_SPLITS = {
    "random": "split at random, which is optimistic",
    "held_out": "all new to the model",
}
QUANTITIES = {
    "current_a": ("current", "A"),
    "voltage_v": ("voltage", "V"),
    "heat_input_kj_mm": ("heat input", "kJ/mm"),
    "travel_speed_cm_min": ("travel speed", "cm/min"),
    "travel_speed_mm_s": ("travel speed", "mm/s"),
    "travel_speed_m_min": ("travel speed", "m/min"),
    "travel_speed_in_min": ("travel speed", "in/min"),
}
"""What a limit may bound, each with its name and its unit."""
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
    "not_judged": "not judged for penetration",
}


def spoken(state: str) -> str:
    return {BURN_THROUGH: "burn-through", IGNORE: "unlabelled"}.get(state, state.replace("_", " "))


def kind(state: str) -> str:
    """A defect's full name."""
    names = {INCOMPLETE: "incomplete root penetration", REJECT: "a defect of unnamed kind"}
    return names.get(state, spoken(state))


def stretch(one: Span | OutOfLimits) -> str:
    """From where to where."""
    if one.start_mm is None or one.end_mm is None:
        return f"from {one.start_s:.2f} to {one.end_s:.2f} s"
    round_pipe = f" ({one.start_clock} to {one.end_clock} o'clock)" if one.start_clock else ""
    return f"from {one.start_mm:.1f} to {one.end_mm:.1f} mm{round_pipe}"


def quantity(key: str, efficiency: float) -> str:
    """A heat input means nothing without its efficiency."""
    name = QUANTITIES[key][0]
    return f"{name} (efficiency {efficiency:g})" if key == "heat_input_kj_mm" else name


def amount(key: str, value: float | None) -> str:
    return figure(value, ".3f" if key in ("heat_input_kj_mm", "travel_speed_m_min") else ".1f")


def breach(one: OutOfLimits, limits: tuple[float, float], efficiency: float) -> str:
    unit, is_high = QUANTITIES[one.quantity][1], one.value > sum(limits) / 2
    return (
        f"the {quantity(one.quantity, efficiency)} was {'above' if is_high else 'below'} its "
        f"limit of {limits[is_high]:g} {unit} {stretch(one)}, and reached "
        f"{amount(one.quantity, one.value)} {unit}"
    )


def detail_of(span: Span) -> str:
    """That of an unsure span names states."""
    detail = span.detail or ""
    return " ".join(map(spoken, detail.split())) if span.reason == "unsure" else detail


def reason_of(span: Span) -> str:
    """Why a span has no state."""
    return ": ".join(filter(None, (REASONS[span.reason or "unsure"], detail_of(span))))


def summary(outcome: str, why: Sequence[str], spans: Sequence[Span]) -> str:
    """A weld's result in words."""
    if outcome != "not_ok" and (count := sum(span.is_defect for span in spans)):
        short = f"{counted(count, 'indication')}, shorter than the rig's min_defect_mm."
        return " ".join([short, *["Not passed."] * (outcome != "ok"), *why])
    if outcome == "ok":
        return "No indication in the part that was judged."
    return " ".join(["No indication, but not passed."] * (outcome == "undecided") + [*why])


def shift_in_words(found: Mapping[str, Any]) -> str:
    """What a reference has measured, by `SHIFT_KEYS`."""
    parts = []
    if found.get("shift_v") is not None:
        parts.append(
            f"At {found['current_a']:.0f} A, the voltage is {found['shift_v']:+.2f} V from that of "
            "the complete training welds."
        )
    if found.get("right_px") is not None:
        x, y = found["right_px"], found["down_px"]
        parts.append(
            f"The pool lies {abs(x):.0f} px {'left of' if x < 0 else 'right of'} and "
            f"{abs(y):.0f} px {'above' if y < 0 else 'below'} its mean place in training."
        )
    return " ".join(parts) or "This model has nothing that a reference could move."


def proof_in_words(card: Mapping[str, Any]) -> list[str]:
    """From a card's summary: whether, and on what terms, its model may pass welds."""
    proofs = {
        True: "It has beaten guessing on welds that it was not fitted on.",
        False: "It has NOT beaten guessing on welds that it was not fitted on, so it passes no "
        "weld. Add welds, or set trust_unproven = true under [judging].",
    }
    sentences = [proofs[card["proven"]]] if card["proven"] is not None else []
    if card["reference_time"]:
        sentences.append(f"Its reference is from {card['reference_time']}.")
    elif card["needs_reference"]:
        sentences.append(
            "The voltage level is its only clear cue, so it passes no weld until it has a "
            "reference: see `backbead reference`."
        )
    if (height := card["height"]) and height["is_given"]:
        sentences.append(
            f"It gives the back bead's height, which was off by {height['error_mm']:.2f} mm on "
            f"left-out welds, against {height['settings_only_error_mm']:.2f} mm from the settings. "
            + (
                f"It advises no trim: {cause}."
                if (cause := height["no_trim"])
                else "It can advise a trim."
            )
        )
    elif height:
        sentences.append("It gives no height of the back bead: the settings alone did as well.")
    if shift_v := card["smallest_shift_v"]:
        sentences.append(
            f"The smallest shift of the voltage that it would notice is {shift_v:.1f} V."
        )
    return sentences


def tested_on(welds: int, simulated: bool, split: str) -> str:
    data = "simulated" if simulated else "real"
    return f"{counted(welds, f'{data} weld')}, {_SPLITS.get(split, f'split by {split}')}"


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


def distinct(names: Sequence[str]) -> list[str]:
    """A name that comes again gets a number, so that tables can be joined on it."""
    seen, found = Counter[str](), []
    for name in names:
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found
