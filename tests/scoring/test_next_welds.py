import numpy as np
import pytest
from scipy.stats import binom

from backbead.scoring.next_welds import next_welds
from backbead.scoring.predictions import Predictions, StepPredictions


def advice(*welds):
    """Each weld is its wire feed, its states, and optionally its result."""
    made = [
        Predictions(
            str(n),
            n,
            [],
            np.array(states.split(), object),
            StepPredictions.nothing(0),
            next(iter(result), "not_ok"),
            settings={"wire_feed_m_min": float(feed), "root_gap_mm": 0.5},
        )
        for n, (feed, states, *result) in enumerate(welds)
    ]
    return {(one.reason, *one.states): one for one in next_welds(made)}


def test_it_names_settings_and_counts():
    found = advice(*[(7, "incomplete")] * 2, *[(9, "complete")] * 5, (10, "complete"))
    thin, absent = found["thin_state", "incomplete"], found["thin_state", "burn_through"]
    assert thin.advice == "Only 2 welds have incomplete. Weld 3 more at a wire feed of 7 m/min."
    assert (absent.welds, absent.settings) == (5, {"wire_feed_m_min": 11, "root_gap_mm": 0.5})
    assert found["untried_boundary", "incomplete", "complete"].settings["wire_feed_m_min"] == 8
    assert ("thin_state", "complete") not in found


def test_a_setting_that_gives_both_states_has_tried_the_boundary():
    found = advice((7, "incomplete"), (8, "incomplete complete"), (9, "complete"))
    assert not any(key[0] == "untried_boundary" for key in found)


@pytest.mark.parametrize("escapes", [0, 1, 3])
def test_so_many_more_bad_welds_bring_the_bound_under_5_percent(escapes):
    found = advice(*[(7, "incomplete")] * 10, *[(7, "incomplete", "ok")] * escapes)
    total = 10 + escapes + found["escape_bound", "incomplete"].welds
    assert binom.cdf(escapes, total, 0.05) < 0.05 < binom.cdf(escapes, total - 1, 0.05)
