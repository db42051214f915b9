from collections import Counter, defaultdict

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import backbead
from backbead.simulator import aluminium_cmt
from backbead.simulator.pool import SETTINGS, simulate_pool
from backbead.simulator.pulse import TABLE_2
from helpers import held_weld

PAPER = {7: (212, 26.4, 5.77), 8: (241, 27.4, 5.12), 9: (267, 28.1, 4.79)}
PAPER |= {10: (289, 29.2, 4.46), 11: (314, 29.8, 4.13), 12: (351, 31.1, 3.85)}


def test_inspect_gives_back_the_papers_table_2(good_trials):
    found = backbead.inspect(good_trials)
    assert {one.settings["wire_feed_m_min"] for one in found} == set(PAPER)
    for one in found:
        feed, pulse = one.settings["wire_feed_m_min"], one.pulse
        assert (one.current_a, one.voltage_v, pulse.period_ms) == pytest.approx(
            PAPER[feed], rel=0.03
        )
        row = TABLE_2[feed]
        assert (pulse.peak_a, pulse.peak_v) == pytest.approx((row.peak_a, row.peak_v), rel=0.03)
        assert (pulse.base_a, pulse.base_v) == pytest.approx((row.base_a, row.base_v), rel=0.08)
        durations_ms = row.peak_a_ms, row.base_a_ms
        assert (pulse.peak_a_ms, pulse.base_a_ms) == pytest.approx(durations_ms, abs=0.15)
        assert one.power_w > 1.03 * one.current_a * one.voltage_v
        assert one.heat_input_kj_mm == pytest.approx(0.8 * one.power_w / 5000)
        assert one.simulated


def test_the_cue_is_the_papers():
    levels_v = [
        held_weld(state).voltage_v[20_000:50_000].mean()
        for state in ("incomplete", "complete", "burn_through")
    ]
    assert np.diff(levels_v) == pytest.approx([0.9, 1.4], abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_the_settings_alone_predict_at_most_85_percent(seed):
    rng, counts = np.random.default_rng(seed), defaultdict(Counter)
    plain = {"duration_s": 30, "held_depth": None, "tacks": False, "restart_s": None}
    for feed, gap_mm in 3 * SETTINGS:
        pool = simulate_pool(rng, wire_feed_m_min=feed, root_gap_mm=gap_mm, **plain)
        counts[feed, gap_mm].update(pool.level[100:-50].tolist())
    assert sum(max(one.values()) for one in counts.values()) <= 0.85 * 36 * 2850
    assert min(sum(counts.values(), Counter())[level] for level in range(3)) > 0.05 * 36 * 2850


@pytest.mark.parametrize("seed", range(3))
def test_neither_settings_nor_width_alone_predict_85_percent_of_aluminium(seed):
    rng = np.random.default_rng(seed)
    feeds = [np.full(900, feed) for feed, _ in 4 * aluminium_cmt.SETTINGS]
    pools = [aluminium_cmt.simulate_pool(rng, feed, held_depth=None) for feed in feeds]
    levels = np.concatenate([pool.level for pool in pools])
    for clue in (np.concatenate(feeds), np.concatenate([pool.width_mm for pool in pools])):
        rule = DecisionTreeClassifier(max_leaf_nodes=8).fit(clue[:, None], levels)
        assert rule.score(clue[:, None], levels) <= 0.85


def test_a_seed_repeats_and_nothing_is_overwritten(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        backbead.simulate(tmp_path / name, welds=1, duration_s=1, seed=seed)
    with pytest.raises(backbead.InputError, match="not empty"):
        backbead.simulate(tmp_path / "a", welds=1, duration_s=1, seed=2)
    first, again, other = ((tmp_path / name / "sim-01.csv").read_bytes() for name in "abc")
    assert first == again != other
