import pytest

from backbead import InputError, read_rig
from backbead.core.states import parse_state

WHOLE_RIG = """
[signal]
rate_hz = 50000
current = { channel = 1, scale = 0.1, offset = 0 }
voltage = "CH2"
position = { channel = "Encoder", scale = 0.01 }
encoding = "cp949"
[process]
travel_speed_cm_min = 30
seam_length_mm = 150
weave_hz = 1.5
[scan]
excess_mm = 3
missing = "burn_through"
[judging]
hold_s = 0.3
[states]
0 = "incomplete"
"i.O." = "complete"
"""


def rig_from(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rig.toml").write_text(text, encoding=encoding)
    return read_rig(tmp_path / "rig.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_whole_rig_is_read(tmp_path, encoding):
    rig = rig_from(tmp_path, WHOLE_RIG, encoding)
    assert (rig.signal.current.channel, rig.signal.voltage.channel) == (1, "CH2")
    assert rig.process.speed_mm_s == pytest.approx(5)
    assert rig.for_seam(8.0, None).process.speed_mm_s == 8
    assert rig.for_seam(8.0, None).source == str(tmp_path / "rig.toml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[signal]\nrate = 1000", "Did you mean 'rate_hz'"),
        ("[singal]\nrate_hz = 1000", "Did you mean 'signal'"),
        ("rate_hz = 1000", r"belongs under \[signal\]"),
        ("[signal]\ncurrent = { chanel = 1 }", "Did you mean 'channel'"),
        ("[signal]\ncurrent = { channel = 0 }", "signal.current.channel"),
        ("[signal]\nrate_hz = -5", "greater than 0"),
        ("[signal]\nrate_hz = nan", "rate_hz"),
        ("[signal]\nvoltage = { scale = 0 }", "erase"),
        ("[signal]\nencoding = 'klingon'", "no encoding"),
        ("[process]\nweave_hz = 1,5", "line 2"),
        ("[process]\ntravel_speed_mm_s = 5\ntravel_speed_cm_min = 30", "two units"),
        ("[scan]\nhole_mm = 2", "must rise"),
    ],
)
def test_a_wrong_rig_names_the_file_and_the_fix(tmp_path, text, words):
    with pytest.raises(InputError, match=rf"rig\.toml.*{words}"):
        rig_from(tmp_path, text)


@pytest.mark.parametrize(
    ("word", "state"),
    [
        *[(word, "incomplete") for word in ("PJP", "ip", "Lack of  Penetration", "1.0")],
        *[(word, "complete") for word in ("CJP", "DP", "Good weld", " OK ", "I.o.")],
        *[(word, "burn_through") for word in ("BT", "Burn-through", "burnthrough")],
        ("Lack of fusion", "lack_of_fusion"),
        ("not ok", "not_ok"),
    ],
)
def test_states_are_known_by_any_of_their_names(word, state):
    assert parse_state(word, {"1": "PJP", "i.O.": "complete"}) == state


@pytest.mark.parametrize("word", ["1", "2.0", "undecided", "?", ""])
def test_bare_numbers_and_non_states_are_refused(word):
    with pytest.raises(InputError, match="state"):
        parse_state(word, {})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_rig_as_notepad_saves_it(tmp_path, encoding):
    (tmp_path / "rig.toml").write_bytes('[states]\r\n"völlig" = "complete"'.encode(encoding))
    assert read_rig(tmp_path / "rig.toml").states == {"völlig": "complete"}
