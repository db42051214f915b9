"""Feed the parsers mutated files, and stop at any error that is not our own. Needs atheris.

python benchmarks/fuzz.py csv -max_total_time=60
"""

import struct
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["backbead"]):
    import backbead
    from backbead.campaign.labels import labels_of
    from backbead.campaign.log_rows import read_log
    from backbead.campaign.scan import read_scan
    from backbead.campaign.weld import Weld
    from backbead.files.formats import columns, lvm, wav  # noqa: F401
    from backbead.files.pictures import read_pages

RIG = backbead.Rig()
ROWS = [(n / 1000, 200 + n % 7, 25 + n % 3) for n in range(12)]


def rows(form):
    return "".join(form.format(*row, n=n) + "\n" for n, row in enumerate(ROWS))


def signal(path):
    backbead.read_signal(path, rig=RIG)
    backbead.inspect(path, rig=RIG)


LVM = "Channels\t2\nSamples\t12\t12\nTime\t09:51:40.5\t09:51:40.5\nX0\t0\t0\nDelta_X\t1e-3\t1e-3\n"
WAV = struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", 52, b"WAVEfmt ", 16, 1, 2, 9, 36, 4, 16, b"data", 16)
TARGETS = {
    "csv": (
        signal,
        "Time (ms),I [A],U\n" + rows("{},{},{}"),
        "Sample rate: 1 kHz\nX;Strom;U\nSequence;A;V\n" + rows("{n};{1},5;{2} V"),
        "t I U\n" + rows("10:00:0{} {} {}"),
    ),
    "lvm": (signal, 2 * (LVM + "X_Value\tI\tU\tComment\n" + rows("\t{1}\t{2}"))),
    "wav": (signal, WAV + bytes(16)),
    "log.csv": (
        lambda path: read_log(path, None),
        'weld,signal,set_a,Travel speed\n,,,in/min\n007,a.csv,"1,5",12\n',
    ),
    "labels.csv": (
        lambda path: labels_of(Weld("", RIG, labels=path)),
        "start_s;end_s;state\n0;1,5;ok\n2;3;BT\n",
    ),
    "scan.csv": (
        lambda path: read_scan(path, RIG),
        "position_mm,height_mm\n" + rows("{n},{0}"),
        "position_mm,across_mm,height_mm\n" + rows("0,{n},{0}") + rows("1,{n},{0}"),
    ),
    "dat": (
        lambda path: list(read_pages(path)),
        struct.pack("<12i", 0, 9, 0, 0, 2, 2, 2, 12, *[1] * 4),
    ),
    "toml": (backbead.read_rig, '[signal]\nencoding = "gbk"\ncurrent = { channel = 1 }\n[jobs.1]'),
}


def main(name, *options):
    read, *seeds = TARGETS[name]
    folder = Path(tempfile.mkdtemp())
    (folder / "seeds").mkdir()
    for number, seed in enumerate(seeds):
        (folder / "seeds" / str(number)).write_bytes(
            seed.encode() if isinstance(seed, str) else seed
        )
    warnings.simplefilter("error", RuntimeWarning)

    def attempt(data):
        (path := folder / f"input.{name}").write_bytes(data)
        with suppress(backbead.InputError):
            read(path)

    atheris.Setup([sys.argv[0], str(folder / "seeds"), "-timeout=10", *options], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
