import zipfile
from dataclasses import replace

import h5py
import numpy as np
import openpyxl
import pytest
import tifffile
from PIL import Image

import backbead
import formats
from backbead import InputError, Rig, read_signal
from backbead.core.rig import SignalRig
from backbead.files.signal import read_recording
from helpers import held_weld, judge


@pytest.fixture(scope="module")
def weld():
    signal = held_weld("complete", duration_s=2.5)
    current_a, voltage_v = signal.current_a.round(1), signal.voltage_v.round(2)
    return replace(signal, current_a=current_a, voltage_v=voltage_v)


def written(folder, write, signal):
    path = folder / f"Naht é 용접{formats.WRITERS[write]}"
    return path, Rig(signal=write(path, signal) or {})


@pytest.mark.parametrize("write", formats.WRITERS)
def test_one_weld_gives_the_same_spans_in_every_format(tmp_path, model, weld, write):
    path, rig = written(tmp_path, write, weld)
    signal = read_signal(path, rig=rig)
    assert (signal.rate_hz, signal.damage) == (weld.rate_hz, None)
    np.testing.assert_allclose(signal.current_a, weld.current_a, atol=1e-9)
    np.testing.assert_allclose(signal.voltage_v, weld.voltage_v, atol=1e-9)
    assert model.predict(path, rig=rig)[0].spans == judge(model, weld).spans


@pytest.mark.parametrize("write", formats.WRITERS)
def test_a_cut_file_gives_its_sound_part_or_a_plain_error(tmp_path, weld, write):
    short = replace(weld, current_a=weld.current_a[:3000], voltage_v=weld.voltage_v[:3000])
    path, rig = written(tmp_path, write, short)
    whole = path.read_bytes()
    end = len(whole) * 3 // 5 // 2 * 2
    if path.suffix in (".csv", ".txt", ".lvm"):
        end = whole.index(b"\n", end) + 10
    path.write_bytes(whole[:end])
    if path.suffix not in (".csv", ".txt", ".lvm", ".tdms", ".wav"):
        with pytest.raises(InputError, match=r"Naht.*damaged or cut off"):
            read_signal(path, rig=rig)
        return
    signal = read_signal(path, rig=rig)
    assert "cut off" in signal.damage
    assert 500 < len(signal.current_a) < 3000
    np.testing.assert_allclose(signal.voltage_v, short.voltage_v[: len(signal.voltage_v)])


def test_an_lvm_that_lacks_a_segment_has_a_gap(tmp_path, weld):
    path, _ = written(tmp_path, formats.lvm, weld)
    parts = path.read_bytes().split(b"Channels")
    path.write_bytes(b"Channels".join(parts[:3] + parts[4:]))
    assert np.flatnonzero(np.isnan(read_signal(path).current_a)).tolist() == [*range(2000, 3000)]


def test_counts_in_a_wav_are_never_taken_for_amperes(tmp_path, weld):
    path, _ = written(tmp_path, formats.wav, weld)
    with pytest.raises(InputError, match=r"(?s)'counts'.*scale = FACTOR"):
        read_signal(path, rig=Rig(signal={"current": 1, "voltage": 2}))


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array({"current": [1, 2]}, dtype=object))
    with pytest.raises(InputError, match="pickled"):
        read_signal(tmp_path / "a.npy")


def test_two_welds_in_one_workbook_are_not_taken_for_one(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Weld 2")):
        for row in [("t", "I", "U"), *((n / 1000, 200, 25) for n in range(300))]:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="'Weld 2' could each be the signal"):
        read_signal(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("name", "rate_hz", "count", "channel", "begins"),
    [
        ("tdms/raw1.tdms", 50e3, 2000, "First  Channel", [-0.18402661, 0.14801477]),
        ("tdms/big_endian.tdms", 1e3, 3500, "Phase sweep", [0, 0.0634176]),
        ("lvm/short.lvm", 25_600, 10, "Excitation (Trigger)", [0.914018]),
        ("lvm/with_comments.lvm", None, 9, "Pressão ABS. (MPa)", [1.833787]),
        ("lvm/no_decimal_separator.lvm", 4e3, 4, "az", [0.021503]),
        ("lvm/multi_time_column.lvm", 51_200, 3, "Acceleration", [0.532608]),
        ("scope/picoscope-3206.csv", 399_361, 19_972, "Channel A", [12.12598419]),
        ("scope/DS2072A-1.csv", 200e3, 1400, "CH1", [0.024]),
        ("scope/DS1054Z-A.csv", 2e9, 1200, "CH1", [3.28]),
        ("scope/DS1052E.csv", 500e6, 8192, "Voltage (V)", [1.72]),
        ("scope/DS1102E-D.csv", 500e3, 600, "CH1", [-1.28]),
        ("scope/TEK0000.CSV", 25e3, 2500, "CH1", [-0.58]),
        ("scope/tektronix-mso64.csv", 25e9, 50_000, "REF7", [-0.148]),
        ("weldx/asdf_ref_00000.asdf", 200, 2001, "welding_voltage", [20.499]),
    ],
)
def test_public_sample_files(samples, name, rate_hz, count, channel, begins):
    (found,) = backbead.inspect(path := samples / "formats" / name)
    assert (found.rate_hz, found.samples) == (rate_hz, count)
    assert channel in [one.name for one in found.channels]
    stored = next(one for one in read_recording(path, SignalRig()).channels if one.name == channel)
    np.testing.assert_allclose(stored.values[: len(begins)], begins, atol=1e-4 * abs(begins[-1]))


def test_a_scope_export_without_a_time_base_asks_for_the_rate(samples):
    with pytest.raises(InputError, match="rate_hz = RATE"):
        backbead.inspect(samples / "formats/scope/rs_rtp_02.Wfm.csv")


def endless_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("current", (10**11,), "f8", chunks=(1000,))


def endless_npy(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**11, 2)}
        np.lib.format.write_array_header_1_0(file, header)


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(path)


def vast_tiff(path):
    tifffile.imwrite(path, shape=(9000, 9000), dtype="u1")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.h5", endless_hdf5),
        ("a.mat", endless_hdf5),
        ("a.npy", endless_npy),
        ("a.xlsx", far_cell),
        ("a.csv", lambda path: path.write_text("1.5," * 5000 + "1\n")),
        ("a.png", lambda path: Image.new("1", (9000, 9000)).save(path)),
        ("a.png", lambda path: Image.new("1", (20_000, 20_000)).save(path)),
        ("a.tif", vast_tiff),
    ],
)
def test_a_file_past_a_limit_is_refused_unread(tmp_path, name, write):
    write(tmp_path / name)
    with pytest.raises(InputError, match="limit"):
        backbead.inspect(tmp_path / name)


def test_a_model_that_unpacks_past_the_limit_is_refused(tmp_path, model_path, monkeypatch):
    size = sum(member.file_size for member in zipfile.ZipFile(model_path).infolist())
    monkeypatch.setattr("backbead.model.file.MAX_MODEL_BYTES", size - 1)
    with pytest.raises(InputError, match="unpacks to over"):
        backbead.load_model(model_path)


def test_litter_and_bad_files_do_not_stop_a_batch(tmp_path, cli, model_path, weld):
    formats.csv(tmp_path / "good.csv", weld)
    litter = ["Thumbs.db", ".DS_Store", "._good.csv", "~$good.xlsx", "good.tdms_index"]
    for name in [*litter, "bad.h5", "bad2.xlsx", "bad3.parquet"]:
        (tmp_path / name).write_bytes(b"\0\5\26\7 junk")
    for inputs in ([tmp_path], sorted(tmp_path.iterdir())):
        done = cli("predict", model_path, *inputs, "--json")
        assert (done.exit_code, [one["weld"] for one in done.records]) == (1, ["good"])
        assert done.stderr.count("Error:") == 3
