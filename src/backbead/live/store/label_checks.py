"""Labels that training would refuse or misread are refused as they are entered."""

from backbead.campaign.checks import OVERRUN_MM, OVERRUN_S, OVERRUN_SHARE
from backbead.core.errors import InputError
from backbead.core.rig import Rig
from backbead.core.states import IGNORE, STATE_BY_WORD, near_word, parse_state
from backbead.core.words import spoken
from backbead.live.store.history import WeldDetail
from backbead.live.store.labels import NewLabelling


def require_fitting(new: NewLabelling, weld: WeldDetail, rig: Rig) -> None:
    if weld.result is None:
        raise InputError("this weld has not ended yet.")
    if new.unit == "s":
        end, slack = weld.duration_s or 0.0, OVERRUN_S
    elif end := max((span.end_mm or 0.0 for span in weld.spans), default=0.0):
        slack = max(OVERRUN_MM, OVERRUN_SHARE * end, new.tolerance_mm)
    else:
        raise InputError("this weld has no positions. Label it in seconds.")
    words = STATE_BY_WORD | {IGNORE: IGNORE}
    meant = {*words.values(), *(parse_state(word, rig.states) for word in rig.states)}
    meant |= {span.state for span in weld.spans}
    for span in new.spans:
        if span.end > end + slack:
            raise InputError(
                f"a span ends at {span.end:g} {new.unit}, and the weld at {end:.1f} {new.unit}."
            )
        if span.state not in meant and (near := near_word(span.state.replace("_", ""), [*words])):
            raise InputError(
                f"'{spoken(span.state)}' looks like a typo of '{spoken(words[near])}'. Choose "
                "that, or give the defect a name that is less alike."
            )
