"""What a signal file says about itself is obeyed."""

import gzip
import struct
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from scipy.io import savemat, wavfile

import backbead
from backbead import InputError, read_signal
from backbead.campaign.inputs import find_welds
from backbead.campaign.scan import read_scan
from backbead.report.stamps import input_key

RATE_HZ = 2000
TIME_S = np.arange(9000) / RATE_HZ
CURRENT_A = (180 + 30 * np.sin(900 * TIME_S)).round(1)
VOLTAGE_V = (22 + 2 * np.sin(900 * TIME_S)).round(2)


def table(path, *columns, head="t,I,U", fmt="%s"):
    rows = (
        ",".join(fmt % cell if n == 0 else str(cell) for n, cell in enumerate(row))
        for row in zip(*columns, strict=True)
    )
    path.write_text("\n".join([head, *rows, ""]), "utf-8")
    return path


def assert_whole(signal):
    assert (signal.rate_hz, signal.damage) == (RATE_HZ, None)
    np.testing.assert_allclose(
        [signal.current_a, signal.voltage_v], [CURRENT_A, VOLTAGE_V], atol=0.011
    )


@pytest.mark.parametrize(
    ("name", "rate_hz", "count", "missing"),
    [
        *(
            (name, 5000, 600, 0)
            for name in (
                "keyence_nr.csv",
                "keysight.h5",
                "mat_with_object.mat",
                "yoko_sl.csv",
                "simulink_struct.mat",
                "tdm.csv",
                "lecroy_pair/C2Trace00000.csv",
            )
        ),
        ("keyence_nr_gap.csv", 1000, 1300, 4),
        ("zone_change.csv", 1000, 600, 0),
        ("overload.csv", 5000, 600, 3),
        ("yoko_two_rates.csv", 2500, 300, 0),
        ("sci3.csv", 5000, 2000, 0),
    ],
)
def test_instruments_layouts(samples_of_cases, name, rate_hz, count, missing):
    rig = (path := samples_of_cases / name).with_suffix(".rig.toml")
    signal = read_signal(path, rig=rig if rig.exists() else None)
    assert (signal.rate_hz, len(signal.current_a), signal.damage) == (rate_hz, count, None)
    assert np.isnan(signal.voltage_v).sum() == missing
    is_usual = (rate_hz, count, missing) == (5000, 600, 0)
    means = np.nanmean([signal.current_a, signal.voltage_v], axis=1)
    assert means == pytest.approx([180.695, 22.0375], rel=1e-5 if is_usual else 5e-3)


@pytest.mark.parametrize(
    ("head", "per_s", "clock"),
    [
        ("Time,ms", 1e3, True),
        ("Time,part", 1e6, True),
        ("time_s,nanos", 1e9, False),
        ("seconds,frac", 1, False),
        ("sec,nanosec", 1e9, False),
        ("tv_sec,tv_nsec", 1e9, False),
        ("Time,us", 1e6, True),
    ],
)
def test_a_fraction_in_the_next_column_shows_lost_rows(tmp_path, head, per_s, clock):
    micros = np.delete(np.arange(9000) * 1000 + 57_400_000, range(3000, 3004))
    whole = [f"09:{10 + s // 60}:{s % 60:02}" if clock else s % 60 for s in micros // 10**6]
    part = micros % 10**6 * per_s / 1e6
    signal = read_signal(
        table(tmp_path / "a.csv", whole, part, CURRENT_A[4:], VOLTAGE_V[4:], head=f"{head},I,U")
    )
    assert (signal.rate_hz, np.flatnonzero(np.isnan(signal.current_a)).tolist()) == (
        1000,
        [3000, 3001, 3002, 3003],
    )


@pytest.mark.parametrize("rows", [1500, 9000])
def test_a_stated_rate_corrects_a_coarse_clock(tmp_path, rows):
    clock = [f"09:10:{int(s + 11.6)}" for s in TIME_S[:rows]]
    columns = clock, CURRENT_A[:rows], VOLTAGE_V[:rows]
    assert (
        read_signal(
            table(tmp_path / "a.csv", *columns, head="Period,x\nInterval,0.5 ms\nTime,I,U")
        ).rate_hz
        == RATE_HZ
    )
    if rows == 1500:
        with pytest.raises(InputError, match="ticks only once"):
            read_signal(table(tmp_path / "a.csv", *columns))


def test_rows_that_a_coarse_clock_shows_to_be_lost_are_damage(tmp_path):
    kept = np.delete(np.arange(9000), range(5000, 5030))
    clock = [f"09:10:{int(s + 11.6)}" for s in TIME_S[kept]]
    assert (
        "30 samples"
        in read_signal(table(tmp_path / "a.csv", clock, CURRENT_A[kept], VOLTAGE_V[kept])).damage
    )


@pytest.mark.parametrize("fmt", ["%.2E", "%.3g", "%.3E"])
@pytest.mark.parametrize("start_s", [0, -0.5])
def test_stamps_with_few_significant_digits(tmp_path, fmt, start_s):
    assert_whole(
        read_signal(table(tmp_path / "a.csv", TIME_S + start_s, CURRENT_A, VOLTAGE_V, fmt=fmt))
    )


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe"])
def test_the_end_of_summer_time_is_no_gap(tmp_path, zone):
    hours = pd.date_range("2026-01-01", "2027-01-01", freq="30min", tz=zone)
    offsets = np.array([one.utcoffset() for one in hours])
    change = hours[1:][offsets[1:] < offsets[:-1]][0]
    stamps = [
        one.isoformat(timespec="microseconds")
        for one in change + pd.to_timedelta(np.arange(-4000, 5000) * 500, "us")
    ]
    assert_whole(read_signal(table(tmp_path / "a.csv", stamps, CURRENT_A, VOLTAGE_V)))


@pytest.mark.parametrize("is_packed", [True, False])
def test_each_channel_has_its_own_rate(tmp_path, is_packed):
    slow = np.full(9000, "", object)
    slow[np.s_[:4500] if is_packed else np.s_[::2]] = VOLTAGE_V[::2]
    head = "TraceName,Current,Voltage\nHResolution,5e-4,1e-3\nHUnit,s,s"
    signal = read_signal(table(tmp_path / "a.csv", [""] * 9000, CURRENT_A, slow, head=head))
    assert (signal.rate_hz, signal.voltage_v.tolist()) == (1000, VOLTAGE_V[::2].tolist())


@pytest.mark.parametrize(
    "head",
    [
        "# columns: Time Voltage Current\n# units: ms V A",
        "# names: Time,Voltage,Current\n# units: ms,V,A",
        "# name: Time,name: Voltage,name: Current\n# unit: ms,unit: V,unit: A",
        "# Time,Voltage,Current\n# ms,V,A",
    ],
)
def test_names_and_units_in_comments(tmp_path, head):
    assert_whole(
        read_signal(table(tmp_path / "a.csv", 1000 * TIME_S, VOLTAGE_V, CURRENT_A, head=head))
    )


def test_a_preamble_as_wide_as_the_data(tmp_path):
    head = "TraceName,Voltage,Current\nVUnit,V,kA\nCoupling,DC,DC"
    assert_whole(
        read_signal(table(tmp_path / "a.csv", TIME_S, VOLTAGE_V, CURRENT_A / 1000, head=head))
    )


@pytest.mark.parametrize(
    "names",
    [
        ("scale_factor", "add_offset"),
        ("YInc", "YOrg"),
        ("scale", "offset"),
        ("scale_factor", "offset"),
        ("gain", "bias"),
    ],
)
def test_a_groups_scale_is_applied_or_asked_for(tmp_path, names):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs["fs"] = RATE_HZ
        for name, unit, values, offset in (
            ("current", "A", CURRENT_A, 100),
            ("voltage", "V", VOLTAGE_V, 20),
        ):
            file[f"{name}/data"] = ((values - offset) * 100).round().astype(np.int16)
            file[name].attrs.update({"unit": unit, names[0]: 0.01, names[1]: offset})
    if names[0] == "gain":
        with pytest.raises(InputError, match="in 'counts'"):
            read_signal(tmp_path / "a.h5")
    else:
        assert_whole(read_signal(tmp_path / "a.h5"))


@pytest.mark.filterwarnings("ignore:duration_to_mat")
@pytest.mark.parametrize("version", ["v7", "v7.3"])
@pytest.mark.parametrize("kind", ["timetable", "table", "vectors"])
def test_matlabs_tables_are_read_and_its_other_objects_passed_over(
    tmp_path, monkeypatch, version, kind
):
    frame = pd.DataFrame({"I": CURRENT_A, "U": VOLTAGE_V})
    data = {
        "timetable": {
            "T": frame.set_index(
                pd.Timestamp("2026-02-03")
                + pd.to_timedelta(np.arange(9000) * 500, "us").rename("Time")
            )
        },
        "table": {"trial": {"T": frame.assign(t=TIME_S)}},
        "vectors": {"I": CURRENT_A, "U": VOLTAGE_V, "Fs": np.array(2000.0)},
    }[kind]
    others = {
        "by": np.array(["Ä"], np.dtypes.StringDType()),
        "day": np.array(["2026-02-03"], "M8[s]"),
    }
    pytest.importorskip("matio").save_to_mat(tmp_path / "a.mat", data | others, version=version)
    assert_whole(read_signal(tmp_path / "a.mat"))
    assert len(backbead.inspect(tmp_path / "a.mat")[0].channels) == 2
    monkeypatch.setattr("backbead.files.formats.mat.find_spec", lambda _: None)
    with pytest.raises(InputError, match="pip install mat-io"):
        read_signal(tmp_path / "a.mat")


@pytest.mark.parametrize("with_mat_io", [True, False])
def test_simulinks_labels_name_the_channels(tmp_path, monkeypatch, with_mat_io):
    if not with_mat_io:
        monkeypatch.setattr("backbead.files.formats.mat.find_spec", lambda _: None)
    signals = np.array(
        [(VOLTAGE_V, "voltage"), (CURRENT_A, "current")], [("values", "O"), ("label", "O")]
    )
    savemat(tmp_path / "a.mat", {"out": {"time": TIME_S, "signals": signals}})
    assert_whole(read_signal(tmp_path / "a.mat"))


def test_a_wav_of_eight_bits_with_data_in_its_title(tmp_path):
    wavfile.write(
        path := tmp_path / "a.wav", RATE_HZ, np.full((900, 2), [128 + 90, 128 + 22], np.uint8)
    )
    data, title = (
        path.read_bytes(),
        b"LIST" + struct.pack("<I", 21) + b"INFOINAM\x09\0\0\0raw data\0\0",
    )
    path.write_bytes(
        b"RIFF" + struct.pack("<I", len(data) + len(title) - 8) + data[8:36] + title + data[36:]
    )
    wiring = {"current": {"channel": 1, "scale": 2}, "voltage": {"channel": 2, "scale": 1}}
    signal = read_signal(path, rig=backbead.Rig(signal=wiring))
    assert ({*signal.current_a}, {*signal.voltage_v}, signal.damage) == ({180}, {22}, None)


def test_an_excel_error_among_the_samples_is_named(tmp_path):
    book = Workbook()
    for n, row in enumerate(
        [("t", "I", "U"), *zip(TIME_S[:300], CURRENT_A, VOLTAGE_V, strict=False)]
    ):
        book.active.append([*row[:2], "#DIV/0!"] if n == 100 else row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="row 101 has '#DIV/0!'"):
        read_signal(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    "names",
    [("C2--a", "C1--a"), ("F0001CH1", "F0001CH2"), ("a_current", "a_voltage"), ("a-I", "a-U")],
)
def test_a_file_for_each_channel_is_one_weld(tmp_path, names, cli):
    for name, values in zip(names, (CURRENT_A, VOLTAGE_V), strict=True):
        table(tmp_path / f"{name}.csv", TIME_S, values, head="Time,Ampl")
    assert_whole(read_signal(tmp_path / f"{names[1]}.csv"))
    assert len(backbead.inspect(tmp_path)) == len(backbead.inspect(sorted(tmp_path.iterdir()))) == 1
    assert cli("init", tmp_path, "--json").records[0]["welds"] == 1


def test_a_result_rests_on_each_channels_file(tmp_path):
    table(tmp_path / "ch1.csv", TIME_S, CURRENT_A, head="t,x")
    keys = set()
    for shift_v in (0, 1):
        table(tmp_path / "ch2.csv", TIME_S, VOLTAGE_V + shift_v, head="t,x")
        keys.add(input_key(None, *find_welds(tmp_path, None, None)))
    assert len(keys) == 2


def test_whole_welds_that_are_named_like_channels_stay_apart(tmp_path):
    for name in ("C1-root", "C2-root"):
        table(tmp_path / f"{name}.csv", TIME_S, CURRENT_A, VOLTAGE_V)
    assert [one.weld for one in backbead.inspect(tmp_path)] == ["C1-root", "C2-root"]


def test_a_gzipped_table(tmp_path):
    packed = gzip.compress(
        (plain := table(tmp_path / "a.csv", TIME_S, CURRENT_A, VOLTAGE_V)).read_bytes()
    )
    plain.unlink()
    (path := tmp_path / "a.csv.gz").write_bytes(packed)
    assert_whole(read_signal(path))
    assert [one.weld for one in backbead.inspect(tmp_path)] == ["a"]
    path.write_bytes(packed[:-500])
    with pytest.raises(InputError, match="cut off"):
        read_signal(path)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.mraw", "Photron.*AVI"),
        ("a.seq", "TIFF"),
        ("a.raw", "imc.*CSV"),
        ("a.bin", "catman.*CSV"),
        ("a.dat", "imc.*CSV"),
    ],
)
def test_a_makers_format_is_told_what_to_export(tmp_path, name, words):
    (tmp_path / name).write_bytes(b"|CF,2,1,1;" * 50)
    with pytest.raises(InputError, match=words):
        backbead.inspect(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "scan", "words"),
    [
        ("scan_distance.csv", {"readings": "distance"}, "readings ="),
        ("scan_keyence_matrix.csv", {"along_mm": 0.5, "across_mm": 0.25}, "along_mm ="),
        ("scan_gocator.csv", {}, None),
    ],
)
def test_a_profilers_own_export(samples_of_cases, name, scan, words):
    labels = read_scan(samples_of_cases / name, backbead.Rig(scan=scan)).labels
    assert [(one.state, one.end) for one in labels] == [
        ("complete", 9.75),
        ("incomplete", 19.75),
        ("complete", 29.75),
    ]
    if words:
        with pytest.raises(InputError, match=words):
            read_scan(samples_of_cases / name, backbead.Rig())


@pytest.mark.parametrize("has_header", [False, True])
def test_a_matrix_of_more_points_than_a_table_has_columns(tmp_path, has_header):
    across_mm = np.linspace(-8, 8, 1601)
    heights_mm = np.outer([1.0] * 5 + [-0.5] * 5, np.abs(across_mm) < 2)
    frame = pd.DataFrame(heights_mm, np.arange(10) * 0.5, across_mm.round(3))
    frame.to_csv(tmp_path / "a.csv", sep=";", decimal=",", header=has_header, index=has_header)
    rig = backbead.Rig(scan={} if has_header else {"along_mm": 0.5, "across_mm": 0.01})
    assert read_scan(tmp_path / "a.csv", rig).height_mm.tolist() == [1.0] * 5 + [-0.5] * 5


def test_a_huge_rig_is_not_read(tmp_path):
    with (tmp_path / "rig.toml").open("wb") as file:
        file.truncate(2**25)
    with pytest.raises(InputError, match="too large"):
        backbead.read_rig(tmp_path / "rig.toml")


def test_a_lack_of_memory_is_named(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise pd.errors.ParserError("Error tokenizing data. C error: out of memory")

    monkeypatch.setattr(pd, "read_csv", fail)
    with pytest.raises(InputError, match="not enough memory"):
        read_signal(table(tmp_path / "a.csv", TIME_S, CURRENT_A, VOLTAGE_V))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
@pytest.mark.parametrize("more", [[], ["--json"]])
def test_a_full_disk_under_the_output_is_an_error_without_a_traceback(tmp_path, more):
    words = [
        sys.executable,
        "-m",
        "backbead",
        "inspect",
        table(tmp_path / "a.csv", TIME_S, CURRENT_A, VOLTAGE_V),
    ]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*words, *more], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (
        1,
        "Error: the disk is full, so the output is not whole. Make room.\n",
    )


def test_a_name_cannot_command_the_terminal(tmp_path, cli):
    table(tmp_path / "a.csv", TIME_S, CURRENT_A, VOLTAGE_V, head="t,I,U")
    (tmp_path / "welds.csv").write_text("weld,signal\nA\x1b[2J,a.csv\nB\x1b]0;x,gone.csv\n")
    output = cli("inspect", tmp_path).output
    assert ("\x1b" in output, "A\\x1b[2J" in output) == (False, True)


def test_rates_that_cannot_be_matched_to_channels_are_not_taken_for_one(tmp_path):
    head = "TraceName,Current,Voltage\nSampleRate,2000,1000\n"
    with pytest.raises(InputError):
        read_signal(
            table(tmp_path / "a.csv", [""] * 9000, CURRENT_A, VOLTAGE_V, VOLTAGE_V, head=head)
        )


def test_either_channels_file_gets_the_welds_row(tmp_path):
    table(tmp_path / "a_current.csv", TIME_S, CURRENT_A, head="t,x")
    table(tmp_path / "a_voltage.csv", TIME_S, VOLTAGE_V, head="t,x")
    (tmp_path / "welds.csv").write_text("weld,signal,broke_off\na,a_current.csv,wire jam\n")
    (weld,) = find_welds(tmp_path / "a_voltage.csv", None, None)
    assert "wire jam" in weld.broke_off


def test_a_wav_that_goes_on_beyond_its_header_is_read_and_not_trusted(tmp_path):
    samples = np.column_stack([CURRENT_A, VOLTAGE_V]).astype("<f4")
    wavfile.write(path := tmp_path / "a.wav", RATE_HZ, samples[:4000])
    path.write_bytes(path.read_bytes() + samples[4000:].tobytes())
    signal = read_signal(path, rig=backbead.Rig(signal={"current": 1, "voltage": 2}))
    assert (len(signal.current_a), bool(signal.damage)) == (9000, True)


def test_a_coarse_clock_that_is_slower_than_the_header_shows_a_loss(tmp_path):
    kept = np.arange(9000) % 2000 < 1900
    clock = [f"09:10:{int(s + 11)}" for s in TIME_S[kept]]
    path = table(
        tmp_path / "a.csv",
        clock,
        CURRENT_A[kept],
        VOLTAGE_V[kept],
        head="Sampling period,500us\nTime,I,U",
    )
    assert "header says 2,000" in read_signal(path).damage


@pytest.mark.parametrize(
    ("note", "is_damaged"),
    [
        ({"LostSamples": 1e4}, True),
        ({"status": "aborted"}, True),
        ({"dropped_samples": 0, "missing_data": -999}, False),
    ],
)
def test_an_attribute_that_states_a_loss(tmp_path, note, is_damaged):
    savemat(tmp_path / "a.mat", {"I": CURRENT_A, "U": VOLTAGE_V, "Fs": RATE_HZ} | note)
    assert bool(read_signal(tmp_path / "a.mat").damage) == is_damaged


def test_no_return_is_no_bead(tmp_path):
    distances_mm = np.full((20, 41), 30.0)
    distances_mm[5:15, 15:26] = 0
    np.savetxt(tmp_path / "a.csv", distances_mm, delimiter=",")
    rig = backbead.Rig(scan={"along_mm": 0.5, "across_mm": 0.25, "readings": "distance"})
    assert [one.state for one in read_scan(tmp_path / "a.csv", rig).labels] == [
        "incomplete",
        "ignore",
        "incomplete",
    ]
