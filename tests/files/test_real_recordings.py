import pytest

import backbead
from helpers import seconds, settled_share

MIG = [f"Sample {number}.csv" for number in (" 0", 1, 7, 12, 20, 28)]


def trained_on(tmp_path, folder, names):
    rows = "".join(f"{folder / name},complete\n" for name in names)
    (tmp_path / "welds.csv").write_text(f"signal,state\n{rows}", encoding="utf-8")
    return backbead.train(tmp_path, rig=folder / "rig.toml")


@pytest.fixture
def mig(samples):
    return samples / "arc/mig-1khz"


@pytest.fixture
def short_circuit(samples):
    return samples / "arc/short-circuit-50khz"


@pytest.mark.parametrize(
    ("name", "count", "arc_on_s", "means"),
    [
        ("short-circuit-50khz/log1.mat", 349_478, [0.27, 6.99], [190.3, 18.75, 3482]),
        ("short-circuit-50khz/features3_cut.mat", 299_482, [0, 5.99], [192.9, 18.80, 3537]),
        ("short-circuit-50khz/features110_cut.mat", 299_482, [0, 5.99], [192.7, 18.85, 3544]),
        ("mig-1khz/Sample  0.csv", 61_183, [45.9, 60.7], [40.7, 16.77, 680]),
        ("mig-1khz/Sample 12.csv", 18_757, [0.55, 18.3], [44.5, 16.83, 747]),
        ("mig-1khz/Sample 20.csv", 26_067, [10.1, 25.6], [51.2, 17.31, 877]),
    ],
)
def test_inspect_gives_the_known_values(samples, name, count, arc_on_s, means):
    (found,) = backbead.inspect(samples / "arc" / name)
    assert (found.samples, found.arc_on_s) == (count, [pytest.approx(arc_on_s, abs=0.2)])
    assert [found.current_a, found.voltage_v, found.power_w] == pytest.approx(means, rel=0.02)
    assert (found.pulse, found.simulated) == (None, False)


def test_shorts_agree_with_the_loggers_own_flag(short_circuit):
    (found,) = backbead.inspect(short_circuit / "log1.mat")
    flagged_ms_per_s = 1000 * found.channels[2].mean * 6.99 / 6.72
    assert found.shorts.per_s == pytest.approx(133, rel=0.07)
    assert found.shorts.mean_ms == pytest.approx(flagged_ms_per_s / 133, rel=0.07)


@pytest.mark.parametrize(
    ("name", "rate_hz", "count"), [("raw1.tdms", 50_000, 2000), ("big_endian.tdms", 1000, 3500)]
)
def test_public_tdms_files_are_listed(samples, name, rate_hz, count):
    (found,) = backbead.inspect(samples / "formats/tdms" / name)
    assert (found.rate_hz, found.samples, found.damage) == (rate_hz, count, None)
    assert found.current_a is None
    assert all(abs(channel.max) < 11 for channel in found.channels)


@pytest.mark.parametrize("left_out", MIG)
def test_a_normal_weld_left_out_is_complete(tmp_path, mig, left_out):
    model = trained_on(tmp_path, mig, [name for name in MIG if name != left_out])
    (result,) = model.predict(mig / left_out)
    assert settled_share(result, "complete") >= 0.95
    assert (result.basis, result.simulated) == ("similarity", False)


def test_a_real_disturbance_is_unfamiliar(tmp_path, short_circuit):
    model = trained_on(tmp_path, short_circuit, ["log1.mat"])
    (result,) = model.predict(short_circuit / "features3_cut.mat")
    flagged = [span for span in result.spans if span.reason == "unfamiliar"]
    assert result.result == "undecided"
    assert any(span.start_s <= 3.66 <= span.end_s for span in flagged)
    assert seconds(result, "unfamiliar") <= 0.3 * 5.99


def test_another_rigs_weld_is_never_complete(tmp_path, model, mig, short_circuit):
    results = [
        *backbead.train(mig).predict(short_circuit),
        *model.predict(short_circuit),
        # Claimed to be faster, so that the guard has to answer, and not the rate check.
        *model.predict(mig, rig=_mig_at(10_000)),
        *trained_on(tmp_path, short_circuit, ["log1.mat"]).predict(mig, rig=_mig_at(10_000)),
    ]
    assert len(results) == 18
    assert {span.state for result in results for span in result.spans} == {"undecided"}
    with pytest.raises(backbead.InputError, match="1,000 Hz"):
        model.predict(mig)


def _mig_at(rate_hz):
    return backbead.Rig(
        signal={"rate_hz": rate_hz, "current": "MigCurrent", "voltage": "MigVolatge"}
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("current-only.csv", "no channel is the voltage"),
        ("slow-held-values.csv", "3.3 times a second"),
    ],
)
def test_an_unusable_file_gets_no_verdict(cli, samples, model_path, name, cause):
    done = cli("predict", model_path, samples / "arc/unusable" / name, "--json")
    assert (done.exit_code, done.records) == (1, [])
    assert name in done.stderr
    assert cause in done.stderr
