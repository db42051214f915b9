import cv2
import numpy as np
import pytest

import backbead

SIGNAL = "t,I,U\n" + "".join(f"{n / 1000},{200 + n % 7},25\n" for n in range(99))
CONTENT = {"scan": "position_mm,height_mm\n0,1\n1,1", "label": "start_s,end_s,state\n0,1,ok"}


def drafted(folder, *names):
    for name in names:
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".png":
            path.write_bytes(cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1])
        else:
            text = next((text for word, text in CONTENT.items() if word in name), SIGNAL)
            path.write_text("Welded on Monday" if "notes" in name else text)
    backbead.init(folder)
    return {
        weld.name: [
            *(
                path.relative_to(folder).as_posix()
                for path in (weld.signal, weld.camera, weld.labels, weld.scan)
                if path
            ),
            *filter(None, [weld.state]),
        ]
        for weld in backbead.read_campaign(folder).welds
    }


def test_files_are_paired_by_name_and_litter_is_passed_over(tmp_path):
    litter = ["Thumbs.db", ".DS_Store", "._007.csv", "~$w10.xlsx", "w2.tdms_index", "notes.txt"]
    files = ["007.csv", "007.MP4", "w2.tdms", "videos/W2_cam.mkv", "scans/w2.csv", "w10.csv"]
    welds = drafted(tmp_path, *litter, *files, "w10_labels.csv", "=1+1 é.csv", "__MACOSX/a.csv")
    assert {name.casefold(): files for name, files in welds.items()} == {
        "007": ["007.csv", "007.MP4"],
        "=1+1 é": ["=1+1 é.csv"],
        "w2": ["w2.tdms", "videos/W2_cam.mkv", "scans/w2.csv"],
        "w10": ["w10.csv", "w10_labels.csv"],
    }
    assert "\n=" not in (tmp_path / "welds.csv").read_text("utf-8")
    assert "007.csv is read as it is, at 1,000 Hz" in (tmp_path / "rig.toml").read_text("utf-8")


def test_folders_give_the_state_and_the_weld(tmp_path):
    files = ["Good weld/1/a.png", "Good weld/2/frames/a.png", "Good weld/2/signal.csv"]
    assert drafted(tmp_path, *files, "BT/1/a.png", "contamination/x/a.png") == {
        "BT-1": ["BT/1", "burn_through"],
        "x": ["contamination/x", "contamination"],
        "Good weld-1": ["Good weld/1", "complete"],
        "2": ["Good weld/2/signal.csv", "Good weld/2/frames", "complete"],
    }


def test_a_simulated_campaign_is_drafted_as_it_was_written(tmp_path):
    small = {"welds": 2, "duration_s": 6, "rate_hz": 1000, "fps": 10, "frame_width_px": 160}
    written = backbead.simulate(tmp_path, preset="aluminium-cmt", **small).welds
    (tmp_path / "welds.csv").unlink()
    backbead.init(tmp_path)
    files = [
        [(weld.name, weld.signal, weld.camera, weld.labels) for weld in welds]
        for welds in (written, backbead.read_campaign(tmp_path).welds)
    ]
    assert files[0] == files[1]


def test_frames_may_lie_beside_their_signal_and_a_plot_is_none(tmp_path):
    frames = [f"w1/{number}.png" for number in range(5)]
    welds = drafted(tmp_path, *frames, "w1/signal.csv", "arc_2.csv", "arc_2.png")
    assert welds == {"w1": ["w1/signal.csv", "w1"], "arc_2": ["arc_2.csv"]}


def test_other_folders_give_no_state(tmp_path):
    welds = drafted(tmp_path, "monday/a.csv", "tuesday/a.csv", "tuesday/a.mat")
    assert list(welds.values()) == [["monday/a.csv"], ["tuesday/a.csv"], ["tuesday/a.mat"]]


def test_numbered_states_wait_for_the_rig(tmp_path):
    with pytest.raises(backbead.InputError, match="bare number"):
        drafted(tmp_path, "0/a/1.png", "0/b/1.png", "1/c/1.png", "1/d/1.png")
    assert '# 0 = "..."' in (tmp_path / "rig.toml").read_text()


@pytest.mark.parametrize("name", ["welds.csv", "Welds.xlsx", "rig.toml"])
def test_nothing_is_overwritten(tmp_path, cli, name):
    (tmp_path / "a.csv").write_text(SIGNAL)
    (tmp_path / name).write_text("# mine")
    (found,) = cli("init", tmp_path, "--json").records
    assert (found["kept"], len(found["written"])) == ([name], 1)
    assert (tmp_path / name).read_text() == "# mine"


def test_every_line_of_the_drafted_rig_can_be_switched_on(tmp_path):
    drafted(tmp_path, "a.csv", "a.mp4")
    lines = (rig := tmp_path / "rig.toml").read_text().splitlines()
    rig.write_text("\n".join(x.removeprefix("# ") if " = " in x[:24] else x for x in lines))
    assert backbead.read_rig(rig).camera.fps == 55


def test_a_folder_without_recordings_is_left_alone(tmp_path, cli):
    assert cli("init", tmp_path).exit_code == 1
    assert not list(tmp_path.iterdir())
