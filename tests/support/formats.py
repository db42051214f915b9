"""One weld, written as each kind of logger would."""

import asdf
import h5py
import numpy as np
import pandas as pd
from asdf.tagged import TaggedDict
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat, wavfile


def table(signal):
    columns = {"Time (s)": signal.time_s, "I (A)": signal.current_a, "U (V)": signal.voltage_v}
    return pd.DataFrame(columns)


def csv(path, signal):
    table(signal).to_csv(path, index=False)


def german_text(path, signal):
    table(signal).to_csv(path, index=False, sep="\t", decimal=",", encoding="utf-16")


def headerless_text(path, signal):
    np.savetxt(path, table(signal))
    return {"current": 1, "voltage": 2}


def xlsx(path, signal):
    table(signal).to_excel(path, index=False, startrow=2)


def lvm(path, signal, *, timed=False, size=1000):
    """In segments whose time counts from 0, with the clock in their headers."""
    text = "LabVIEW Measurement\t\nDecimal_Separator\t,\n***End_of_Header***\t\n"
    for start in range(0, len(signal.time_s), size):
        part = table(signal)[start : start + size].copy()
        part["Time (s)"] = signal.time_s[: len(part)] if timed else np.nan
        header = {
            "Samples": len(part),
            "Time": f"09:51:{10 + start / signal.rate_hz:.9f}",
            "X0": "0.0E+0",
            "Delta_X": 1 / signal.rate_hz,
        }
        text += "\t\nChannels\t2\t\t\nY_Unit_Label\tAmps\tVolts\t\n"
        text += "".join(f"{k}\t{v}\t{v}\t\n".replace(".", ",") for k, v in header.items())
        text += "***End_of_Header***\t\t\t\nX_Value\tai0\tai1\tComment\n"
        text += part.to_csv(sep="\t", decimal=",", header=False, index=False, lineterminator="\n")
    path.write_text(text, newline="\r\n")


def timed_lvm(path, signal):
    lvm(path, signal, timed=True)


def tdms(path, signal):
    timing = {"wf_increment": 1 / signal.rate_hz}
    with TdmsWriter(str(path)) as writer:
        channels = {"Current": signal.current_a, "Voltage": signal.voltage_v}
        writer.write_segment([ChannelObject("DAQ", *one, timing) for one in channels.items()])


def mat(path, signal):
    savemat(path, {"I": signal.current_a, "U": signal.voltage_v, "Tinterval": 1 / signal.rate_hz})


def mat73(path, signal):
    variables = {"I": signal.current_a, "U": signal.voltage_v, "Fs": [signal.rate_hz]}
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            file[name] = np.asarray(values, float)[None]
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def hdf5(path, signal):
    with h5py.File(path, "w") as file:
        file.attrs["sample_rate"] = signal.rate_hz
        file["daq/ai0"], file["daq/ai1"] = signal.current_a / 2, signal.voltage_v
        file["daq/ai0"].attrs.update(units="A", scale_factor=2.0)
        file["daq/ai1"].attrs["units"] = np.bytes_("V")
        file.create_dataset("frames", (100_000, 1024, 1280), "u1", chunks=(1, 64, 64))


def hdf5_groups(path, signal):
    with h5py.File(path, "w") as file:
        for name, values in (("current", signal.current_a), ("voltage", signal.voltage_v)):
            file[f"{name}/data"], file[f"{name}/time"] = values, signal.time_s


def hdf5_records(path, signal):
    with h5py.File(path, "w") as file:
        file["weld"] = table(signal).to_records(index=False)


def hdf5_matrix(path, signal):
    with h5py.File(path, "w") as file:
        file["log"] = np.array([signal.voltage_v, signal.current_a])
        file["log"].attrs.update(columns=["Spannung", "Strom"], dt=1 / signal.rate_hz)


def npy(path, signal):
    np.save(path, np.column_stack([signal.current_a, signal.voltage_v]))
    return {"current": 1, "voltage": 2, "rate_hz": signal.rate_hz}


def npz(path, signal):
    np.savez_compressed(path, current=signal.current_a, voltage=signal.voltage_v, fs=signal.rate_hz)


def parquet(path, signal):
    stamps = pd.Timestamp("2026-12-31 23:59:58", tz="UTC") + pd.to_timedelta(signal.time_s, "s")
    table(signal).iloc[:, 1:].set_index(stamps).assign(part="a-7").to_parquet(path)


def wav(path, signal):
    counts = np.column_stack([signal.current_a * 10, signal.voltage_v * 100]).round()
    wavfile.write(path, round(signal.rate_hz), counts.astype(np.int16))
    return {"current": {"channel": 1, "scale": 0.1}, "voltage": {"channel": 2, "scale": 0.01}}


def weldx(path, signal):
    def tagged(kind, **fields):
        return TaggedDict(fields, f"asdf://weldx.bam.de/weldx/tags/{kind}-0.1.0")

    def series(values, unit):
        ends = {"start": "P0DT0H0M0S", "end": pd.Timedelta(signal.time_s[-1], "s").isoformat()}
        time = tagged("time/time", values=tagged("time/timedeltaindex", **ends))
        return tagged("core/time_series", time=time, units=unit, values=values)

    current, voltage = series(signal.current_a, "ampere"), series(signal.voltage_v, "volt")
    tree = {"welding_current": current, "welding_voltage": voltage}
    tree["process"] = {"parameters": {"base_current": series(0 * signal.current_a, "ampere")}}
    asdf.AsdfFile(tree).write_to(path)


WRITERS = {
    csv: ".csv",
    german_text: ".txt",
    headerless_text: ".txt",
    xlsx: ".xlsx",
    lvm: ".lvm",
    timed_lvm: ".lvm",
    tdms: ".tdms",
    mat: ".mat",
    mat73: ".mat",
    hdf5: ".h5",
    hdf5_groups: ".hdf5",
    hdf5_records: ".h5",
    hdf5_matrix: ".h5",
    npy: ".npy",
    npz: ".npz",
    parquet: ".parquet",
    wav: ".wav",
    weldx: ".asdf",
}
"""Each returns what the rig has to add."""
