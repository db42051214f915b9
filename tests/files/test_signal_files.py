import numpy as np
import pandas as pd
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from backbead import InputError, Rig, read_signal
from backbead.files.kinds import SIGNAL_SUFFIXES

N = 600
TIME = np.arange(N) / 2000
CURRENT = np.round(200 + 100 * np.sin(np.arange(N)), 1)
VOLTAGE = np.round(25 + 5 * np.cos(np.arange(N)), 1)


def wiring(**signal):
    return Rig(signal=signal)


def csv_file(tmp_path, columns, **how):
    pd.DataFrame(columns).to_csv(tmp_path / "weld.csv", index=False, **how)
    return tmp_path / "weld.csv"


def assert_is_the_weld(signal):
    assert signal.rate_hz == 2000
    np.testing.assert_allclose(signal.current_a, CURRENT)
    np.testing.assert_allclose(signal.voltage_v, VOLTAGE)
    assert signal.damage is None


def tdms_file(path, *, segments=1, **properties):
    with TdmsWriter(str(path), index_file=True) as writer:
        for part in np.array_split(np.arange(N), segments):
            writer.write_segment(
                [
                    ChannelObject(
                        "DAQ",
                        name,
                        values[part],
                        {"wf_increment": 5e-4, "unit_string": unit} | more,
                    )
                    for name, unit, values, more in (
                        ("ai0", "Volts", VOLTAGE, {}),
                        ("ai1", "Amps", CURRENT, properties),
                    )
                ]
            )
    return path


@pytest.mark.parametrize(
    "columns",
    [
        {"time_s": TIME, "current_a": CURRENT, "voltage_v": VOLTAGE},
        {"U [V]": VOLTAGE, "I [kA]": CURRENT / 1000, "t [ms]": TIME * 1000},
        {"Time (µs)": TIME * 1e6, "CH1 (A)": CURRENT, "CH2 (mV)": VOLTAGE * 1000},
        {"timestamp": TIME + 1.7e6, "WeldCurrent": CURRENT, "ArcVoltage": VOLTAGE},
        {"Messzeit [min]": TIME / 60, "Schweißstrom": CURRENT, "Sollstrom": TIME, "U_V": VOLTAGE},
        {"TIME_MS": TIME * 1e3, " weld current ": CURRENT, "ArcVoltageMV": VOLTAGE * 1e3},
        {"timestamp": TIME * 1e3 + 1.8e12, "Current time": TIME, "I": CURRENT, "U": VOLTAGE},
        {"Time": TIME, "Current": CURRENT, "Time ": TIME, "Voltage": VOLTAGE},
        {"Zeit in s": TIME, "Strom/A": CURRENT, "Spannung/V": VOLTAGE, "set_current": 0 * TIME},
    ],
)
@pytest.mark.parametrize(
    "how",
    [
        {},
        {"sep": "\t", "encoding": "utf-16"},
        {"sep": ";", "decimal": ",", "encoding": "cp1252", "lineterminator": "\r\n"},
        {"encoding": "utf-8-sig", "quoting": 1},
    ],
)
def test_channels_are_found_by_name_and_unit(tmp_path, columns, how):
    assert_is_the_weld(read_signal(csv_file(tmp_path, columns, **how)))


def test_a_title_and_a_units_row_are_understood(tmp_path):
    rows = "".join(f"{t * 1000},{i},{v},\n" for t, i, v in zip(TIME, CURRENT, VOLTAGE, strict=True))
    (tmp_path / "weld.csv").write_text(f"Trial 7\n\nTime,CH1,CH2,\nms,A,V,\n{rows},,,\n\n")
    assert_is_the_weld(read_signal(tmp_path / "weld.csv"))


@pytest.mark.parametrize("above", ["Report", "Made,2026\nRate,2000", "sep=,"])
def test_notes_above_a_header_with_units_in_its_names(tmp_path, above):
    path = csv_file(tmp_path, {"time_s": TIME, "current_a": CURRENT, "voltage_v": VOLTAGE})
    path.write_text(f"{above}\n{path.read_text()}")
    assert_is_the_weld(read_signal(path))


def test_the_rig_beside_a_file_counts_channels_without_the_time(tmp_path):
    path = csv_file(tmp_path, {"a (mV)": VOLTAGE / 10, "time": TIME, "b (V)": CURRENT * 10 - 50})
    (tmp_path / "rig.toml").write_text(
        "[signal]\nrate_hz = 7777\nvoltage = { channel = 1, scale = 10 }\n"
        'current = { channel = "B", scale = 0.1, offset = 5 }'
    )
    assert_is_the_weld(read_signal(path))


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"current": CURRENT, "voltage": VOLTAGE}, "never assumed.*rate_hz"),
        (
            {"t": TIME, "MigCurrent": CURRENT, "TigCurrent": CURRENT, "voltage": VOLTAGE},
            "1 'MigCurrent', 2 'TigCurrent'.*current = { channel = \"MigCurrent\" }",
        ),
        ({"t": TIME, "Channel A": CURRENT, "Channel B": VOLTAGE}, "no channel is the current"),
        ({"t": TIME, "current (V)": CURRENT, "voltage": VOLTAGE}, "'V'.*scale = FACTOR"),
        ({"time (ticks)": TIME, "current": CURRENT, "voltage": VOLTAGE}, "'ticks'"),
        ({"t": TIME, "current_cA": CURRENT, "voltage": VOLTAGE}, "'cA'"),
        ({"t": TIME, "Current in Skt": CURRENT, "voltage": VOLTAGE}, "'Skt'"),
        ({"t": TIME, "I [0.1 A]": CURRENT, "voltage": VOLTAGE}, "'0.1 A'"),
        ({"t": TIME, "current": CURRENT, "voltage_raw": VOLTAGE}, "'raw'"),
        ({"time": TIME * 1000, "current": CURRENT, "voltage": VOLTAGE}, "no unit.*scale = 0.001"),
        ({"t": np.roll(TIME, 9), "current": CURRENT, "voltage": VOLTAGE}, "backwards"),
        ({"t": TIME**2 / 3, "current": CURRENT, "voltage": VOLTAGE}, "stray"),
        ({"t": ["start", *TIME[1:]], "I": CURRENT, "U": VOLTAGE}, "row 2 has 'start'"),
        ({"t": TIME, "current": ["#REF!", *CURRENT[1:]], "voltage": VOLTAGE}, "row 2 has '#REF!'"),
        ({"t": TIME, "current": [*CURRENT[1:], "OVER"], "voltage": VOLTAGE}, "row 601 has 'OVER'"),
    ],
)
def test_what_is_not_certain_stops_with_the_fix(tmp_path, columns, words):
    with pytest.raises(InputError, match=rf"(?s)weld\.csv.*{words}"):
        read_signal(csv_file(tmp_path, columns))


@pytest.mark.parametrize("name", [f"a{suffix}" for suffix in (*SIGNAL_SUFFIXES, ".docx")])
@pytest.mark.parametrize("content", [b"", b"just words\n", bytes(range(256)) * 9, None])
def test_foreign_files_get_our_own_error(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_signal(tmp_path / name)


def test_a_missing_stretch_stays_a_gap(tmp_path):
    kept = np.r_[0:200, 300:N]
    columns = {"time": TIME[kept], "current": CURRENT[kept], "voltage": VOLTAGE[kept]}
    signal = read_signal(csv_file(tmp_path, columns))
    assert np.flatnonzero(np.isnan(signal.current_a)).tolist() == list(range(200, 300))
    np.testing.assert_allclose(signal.current_a[kept], CURRENT[kept])


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_mat_matrix_of_integers_does_not_overflow(tmp_path, turn):
    stored = np.round(np.array([CURRENT, VOLTAGE]) * 10).astype(np.uint16)
    savemat(tmp_path / "a.mat", {"log": turn(stored), "gains": [1.0, 2.0]})
    scales = {"current": {"channel": 1, "scale": 0.1}, "voltage": {"channel": 2, "scale": 0.1}}
    assert_is_the_weld(read_signal(tmp_path / "a.mat", rig=wiring(rate_hz=2000, **scales)))


@pytest.mark.parametrize("time_base", [{"Fs": 2000}, {"t": TIME}])
def test_mat_variables_are_found_by_name(tmp_path, time_base):
    savemat(tmp_path / "a.mat", {"weld": {"I": CURRENT, "U": VOLTAGE, **time_base}})
    assert_is_the_weld(read_signal(tmp_path / "a.mat"))


def test_a_stale_tdms_index_is_ignored(tmp_path):
    path = tdms_file(tmp_path / "a.tdms", segments=2)
    index = tmp_path / "a.tdms_index"
    stored = index.read_bytes()
    index.write_bytes(stored[: stored.rindex(b"TDSh")])
    assert_is_the_weld(read_signal(path))


@pytest.mark.parametrize("past_header", [10, 60, 1000])
def test_a_cut_tdms_gives_its_sound_part_and_says_so(tmp_path, past_header):
    path = tdms_file(tmp_path / "a.tdms", segments=2)
    stored = path.read_bytes()
    path.write_bytes(stored[: stored.rindex(b"TDSm") + past_header])
    signal = read_signal(path)
    assert "cut off" in signal.damage
    np.testing.assert_allclose(signal.current_a, CURRENT[: N // 2])


def test_a_tdms_scale_that_is_not_applied_is_refused(tmp_path):
    scale = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Map"}
    with pytest.raises(InputError, match="scale"):
        read_signal(tdms_file(tmp_path / "a.tdms", **scale))


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("시간(초),용접전류,아크 전압", "cp949"),
        ("时间(毫秒),焊接电流\uff08A\uff09,电弧电压", "gbk"),
        ("時間[ms],溶接電流,電圧", "cp932"),
    ],
)
def test_east_asian_names_in_unicode_or_in_the_rigs_code_page(tmp_path, header, encoding):
    time = TIME if "초" in header else TIME * 1000
    text = csv_file(tmp_path, dict(zip(header.split(","), (time, CURRENT, VOLTAGE), strict=True)))
    assert_is_the_weld(read_signal(text))
    assert_is_the_weld(read_signal(text, rig=wiring(encoding=encoding)))
    text.write_bytes(text.read_text("utf-8").encode(encoding))
    assert_is_the_weld(read_signal(text, rig=wiring(encoding=encoding)))
    with pytest.raises(InputError, match="encoding"):
        read_signal(text)


SHAPES = {
    "counter and step": (
        "X,CH1,CH2,Start,Increment,\nSequence,Amp,Volt,-1e-3,5e-04,\n",
        "{n},{i},{v},\n",
    ),
    "numbers for names": ("x-axis,1,2\nsecond,Ampere,Volt\n", "{t:+.5E},{i:+},{v:+}\n"),
    "rate in a note": ("# Sample rate: 2 kHz\n# current voltage\n", "{i:.6e} {v:.6e}\n"),
    "step in a note": ("Sample Interval;500;µs\n\nStrom;Spannung\n", "{i};{v}\n"),
    "units in a note": ("TraceName,CH1,CH2\nVUnit,A,V\nHResolution,5E-4,5E-4\n", ",{i},{v}\n"),
    "aligned with spaces": ("  Time (s)  Arc current (A)  U (V)\n", "{t:10.4f} {i:9} {v:9}\n"),
    "units in the cells": ("Time|CH1|CH2\n", "{ms} ms|{i} A|{v}V\n"),
    "date and clock": ("Date,Time,I,U\n", "31.12.2026,10:00:{t:07.4f},{i},{v}\n"),
    "iso stamps": ("when,I,U\n", "2026-12-31T10:00:{t:09.6f}Z,{i},{v}\n"),
    "an index and a comment": (",t,I,U,Comment\n", "{n},{t},{i},{v},fine\n"),
    "units within names": ("millis,kA current,voltage_mV_ch2\n", "{ms},{i}e-3,{v}e3\n"),
    "names on two lines": ('"Time\n(ms)","Current\n(kA)",U\n', "{ms},{i}e-3,{v}\n"),
    "types below the units": ("t,I,U\nms,kA,V\nfloat,float,float\n", "{ms},{i}e-3,{v}\n"),
    "units above the names": ("ms,kA,V\nt,I,U\n", "{ms},{i}e-3,{v}\n"),
    "a summary above": ("Mean,Max,Min\n1,2,3\n4,5,6\n7,8,9\n\nt,I,U\n", "{t},{i},{v}\n"),
    "row names as from R": ('"t","I","U"\n', '"{row}",{t},{i},{v}\n'),
    "days as in Excel": ("Time,I,U\n", "{days:.11f},{i},{v}\n"),
    "signs set apart": ("No.,t,I,U\n", "{n},{t},+ {i},+  {v}\n"),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("footer", ["", "\nEnd of data\n", "Mean,200.1,25.0\n"])
def test_the_shapes_of_loggers_exports(tmp_path, shape, footer):
    head, row = SHAPES[shape]
    values = enumerate(zip(TIME, CURRENT, VOLTAGE, strict=True))
    rows = [
        row.format(n=n, row=n + 1, t=t, ms=n / 2, days=46_000 + t / 86_400, i=i, v=v)
        for n, (t, i, v) in values
    ]
    footer = "" if shape == "units in a note" and "Mean" in footer else footer
    (tmp_path / "a.txt").write_text(head + "".join(rows) + footer, "utf-8")
    assert_is_the_weld(read_signal(tmp_path / "a.txt"))


def test_a_header_written_again_is_passed_over(tmp_path):
    lines = csv_file(tmp_path, {"t": TIME, "I": CURRENT, "U": VOLTAGE}).read_text().splitlines(True)
    (tmp_path / "weld.csv").write_text(
        "".join([*lines[:400], lines[0], "# on again\n", *lines[400:]])
    )
    assert_is_the_weld(read_signal(tmp_path / "weld.csv"))


@pytest.mark.parametrize("zeros", [b"", bytes(500)])
def test_a_csv_cut_within_a_row_gives_the_rows_before_and_says_so(tmp_path, zeros):
    path = csv_file(tmp_path, {"t": TIME, "I": CURRENT, "U": VOLTAGE}, lineterminator="\n")
    whole = path.read_bytes().rstrip()
    path.write_bytes(whole)
    assert_is_the_weld(read_signal(path))
    for end in range(whole.rindex(b"\n") + 2, len(whole)):
        path.write_bytes(whole[:end] + zeros)
        signal = read_signal(path)
        assert "cut off" in signal.damage
        np.testing.assert_allclose(signal.voltage_v, VOLTAGE[:-1])


@pytest.mark.parametrize("header", ["I,U", "I,U,,"])
def test_commas_as_both_separator_and_decimal_mark_are_refused(tmp_path, header):
    (tmp_path / "a.csv").write_text(f"{header}\n" + "212,5,26,4\n" * 9)
    with pytest.raises(InputError, match="both the separator and the decimal mark"):
        read_signal(tmp_path / "a.csv", rig=wiring(rate_hz=2000))


def test_empty_cells_without_a_time_column_stay_a_gap(tmp_path):
    holed = np.where(np.arange(N) // 100 == 2, np.nan, [CURRENT, VOLTAGE])
    path = csv_file(tmp_path, {"I": holed[0], "U": holed[1]})
    np.testing.assert_allclose(read_signal(path, rig=wiring(rate_hz=2000)).current_a, holed[0])


@pytest.mark.parametrize(("last_a", "samples"), [(0, N), (200, N + 2000)])
def test_empty_rows_at_the_end_are_a_gap_only_within_the_arc(tmp_path, last_a, samples):
    rows = "210,25\n" * (N - 200) + f"{last_a},25\n" * 200 + ",\n" * 2000
    (tmp_path / "a.csv").write_text(rows)
    signal = read_signal(tmp_path / "a.csv", rig=wiring(rate_hz=2000, current=1, voltage=2))
    assert np.count_nonzero(~np.isnan(signal.current_a)) == N
    assert N + (samples - N) / 2 <= len(signal.current_a) <= samples


@pytest.mark.parametrize(
    ("note", "rate_hz"), [("Fs,500", 500), ("Sample rate: 2,000 Hz", 2000), ("Interval,1", 2000)]
)
def test_a_files_own_rate_outranks_the_rigs_unless_it_is_doubtful(tmp_path, note, rate_hz):
    path = csv_file(tmp_path, {"I": CURRENT, "U": VOLTAGE})
    path.write_text(f"{note}\n{path.read_text()}")
    assert read_signal(path, rig=wiring(rate_hz=2000)).rate_hz == rate_hz


def test_a_counter_that_skips_shows_a_gap(tmp_path):
    kept = np.r_[0:200, 300:N]
    path = csv_file(tmp_path, {"Sample": kept, "I": CURRENT[kept], "U": VOLTAGE[kept]})
    signal = read_signal(path, rig=wiring(rate_hz=2000))
    assert np.flatnonzero(np.isnan(signal.current_a)).tolist() == list(range(200, 300))
