"""The height, the warning and the trim, on steerable welds that the model has not seen."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import backbead
from backbead.engine.foresight import why_no_trim
from backbead.simulator.steering import LEAD_S
from helpers import judge, relog, shifted, write_signal
from steered import joint_of, steered

pytestmark = pytest.mark.slow


def joint(kind, number=0, **cell):
    return replace(joint_of(kind, number, **cell), duration_s=12)


@pytest.fixture(scope="module")
def untrimmed(steerable):
    kinds = ("opening", "closing", "even")
    return [steered(steerable, joint(kinds[n % 3], n), [9, n], apply=False) for n in range(12)]


def test_the_height_follows_the_bead_within_its_interval(untrimmed):
    error_mm, coverage = np.hstack([one.height_misses for one in untrimmed]).mean(axis=1)
    assert error_mm < 0.25
    assert coverage > 0.8


def test_most_onsets_are_warned_of_and_no_bad_joint_passes(untrimmed):
    leads_s = [lead_s for one in untrimmed for lead_s in one.leads_s]
    assert len(leads_s) >= 6
    assert np.median(leads_s) >= 0.5
    assert sum(one.false_warnings for one in untrimmed) <= 1
    assert not any(one.result.result == "ok" for one in untrimmed if one.defective_mm)


def test_advice_that_nobody_follows_is_bounded_and_limited_in_rate(untrimmed):
    for one in untrimmed:
        trims = np.array([now.trim for now in one.nows], float)
        assert np.nanmax(np.abs(trims)) <= 0.1
        assert np.nanmax(np.abs(np.diff(trims))) <= 0.1 * 0.05 + 2e-4
        assert all(now.trim is None for now in one.nows if now.state == "undecided")


@pytest.mark.parametrize("cell", [{}, {"feeder_lag_s": 0.5, "gain": 2}], ids=str)
@pytest.mark.parametrize(("kind", "sign"), [("opening", -1), ("closing", 1)])
def test_the_trim_mends_a_bad_joint_without_swinging(steerable, kind, sign, cell):
    own = joint(kind, 1, **cell)
    trimmed = steered(steerable, own, [9, 1])
    assert trimmed.defective_mm < 0.1 * steered(None, own, [9, 1]).defective_mm
    assert sign * trimmed.trims[-20] > 0.02
    assert trimmed.reversals <= 3
    assert any("followed the trim" in why for why in trimmed.result.why)


def test_a_trim_that_keeps_tripping_a_guard_comes_back_slowly_and_then_ends(steerable):
    def lose_some(time_s, chunk):
        return chunk * np.nan if time_s > 9 and time_s % 3 < 0.06 else chunk

    loop = steered(steerable, joint_of("closing", 1), [9, 1], spoil=lose_some)
    assert np.diff(loop.trims).max() <= 0.1 * 0.05 + 2e-4
    assert loop.trims[:180].max() > 0.02
    assert loop.nows[-20].trim is None


def test_a_model_that_cannot_see_a_shift_advises_no_trim_even_after_a_reference(steerable):
    height = steerable.card.height
    level_alone = replace(height, gauges=[g for g in height.gauges if g.is_level], reference=(0, 3))
    assert "only clear cue" in why_no_trim(level_alone, ["arc"])


@pytest.mark.parametrize("tip_v", [-1.5, 0, 1.5])
def test_the_trim_leaves_a_good_joint_good(steerable, tip_v):
    assert not steered(steerable, joint("even", tip_v=tip_v), [9, 2]).defective_mm


@pytest.mark.parametrize("number", [11, 19])
def test_a_defect_that_the_trim_hides_under_a_shift_does_not_pass(steerable, number):
    loop = steered(steerable, joint_of("closing", number, tip_v=0.6), [7, number])
    assert loop.result.result != "ok" or not loop.defective_mm


@pytest.mark.parametrize("channel", [0, 1])
@pytest.mark.parametrize("value", [0.0, 27.0, np.nan])
def test_a_dead_sensor_ends_the_height_and_the_advice(steerable, channel, value):
    def spoil(time_s, chunk):
        if time_s > 6:
            chunk[channel] = value
        return chunk

    loop = steered(steerable, joint("even"), [9, 2], spoil=spoil)
    assert loop.nows[110].trim is not None
    assert {(now.height_mm, now.warning, now.trim) for now in loop.nows[130:]} == {(None,) * 3}
    assert not loop.defective_mm
    assert loop.result.result != "ok"


def test_the_trim_keeps_to_the_limits_and_to_the_feeds_of_the_trials(steerable):
    closing = joint("closing", 1)
    rig = {"limits": {"current_a": [270, 310]}}
    bounded = steered(steerable, closing, [9, 1], rig=rig)
    assert 0 < bounded.trims.max() < 0.06 < steered(steerable, closing, [9, 1]).trims.max()
    assert not bounded.result.out_of_limits
    hottest = replace(closing, feed_m_min=12, gap_mm=0.2)
    assert steered(steerable, hottest, [9, 1]).trims.max() < 0.015
    off = steered(steerable, closing, [9, 1], rig={"control": {"max_trim": 0}})
    assert {now.trim for now in off.nows} == {None}


def test_any_chunking_gives_the_same_heights(steerable, untrimmed):
    whole = judge(steerable, untrimmed[0].weld.signal).steps
    assert whole.height_mm.notna().mean() > 0.3
    columns = ["height_mm", "height_low_mm", "height_high_mm"]
    np.testing.assert_allclose(whole[columns], untrimmed[0].result.steps[columns], atol=2e-3)
    assert whole.height_mm[whole.time_s < LEAD_S + 0.4].isna().all()


def test_a_reference_takes_a_shift_out_of_the_height(steerable, untrimmed, tmp_path):
    good, other = (one.weld.signal for one in untrimmed[2::3][:2])
    write_signal(tmp_path / "good.csv", shifted(good, 1.2))
    zeroed = backbead.reference(steerable, tmp_path / "good.csv")
    usual_mm = judge(steerable, other).steps.height_mm.mean()
    assert judge(zeroed, shifted(other, 1.2)).steps.height_mm.mean() == pytest.approx(
        usual_mm, abs=0.3
    )


def test_a_sudden_defect_is_found_by_the_depth_too(steerable, untrimmed):
    good = next(one.weld.signal for one in untrimmed if one.result.result == "ok")
    for gap_mm, state in ((3.4, "burn_through"), (-0.3, "incomplete")):
        bad = steered(None, replace(joint("even"), gap_mm=gap_mm), [9, 2]).weld.signal
        during = (good.time_s > 6) & (good.time_s < 6.6)
        channels = {
            name: np.where(during, getattr(bad, name), getattr(good, name))
            for name in ("current_a", "voltage_v")
        }
        result = judge(steerable, good, **channels)
        assert result.result != "ok"
        assert {span.state for span in result.spans if span.is_defect} <= {state}


@pytest.mark.long
def test_evaluate_scores_them_and_the_reports_show_them(steerable, tmp_path, cli):
    new = backbead.simulate(
        tmp_path / "new", preset="steel-steerable", welds=8, seed=5, duration_s=12
    )
    scores = backbead.evaluate(new, model=steerable, report=tmp_path, steps=tmp_path / "steps.csv")
    steps = pd.read_csv(tmp_path / "steps.csv").query("truth == 'complete'")
    own = scores.height
    assert (steps.height_mm - steps.scan_height_mm).abs().mean() == pytest.approx(
        own.error_mm, abs=2e-3
    )
    assert own.error_mm < own.settings_only_error_mm
    assert own.warnings.onsets
    assert "Mean error" in (tmp_path / "model.report.html").read_text("utf-8")
    backbead.predict(steerable, new.welds[:1], report=tmp_path)
    assert 'id="height"' in (tmp_path / f"{new.welds[0].name}.report.html").read_text("utf-8")


@pytest.mark.long
def test_a_campaign_without_the_cue_gives_no_height_and_no_trim(steerable_trials, tmp_path):
    def with_another_welds_signal(log):
        same_feed = log.groupby("wire_feed_m_min").signal
        return log.assign(signal=same_feed.transform(partial(np.roll, shift=1))).head(25)

    model = backbead.train(
        relog(tmp_path / "none", steerable_trials, with_another_welds_signal), epochs=2
    )
    loop = steered(model, joint("opening"), [9, 1])
    assert {(now.height_mm, now.warning, now.trim) for now in loop.nows} == {(None,) * 3}
