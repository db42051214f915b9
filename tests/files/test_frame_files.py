import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import tifffile

from backbead import InputError, Rig, read_frames
from backbead.campaign.inputs import find_welds
from backbead.files.video import video_writer

DEEP = np.random.default_rng(0).integers(4096, size=(6, 32, 48), dtype=np.uint16)
FPS = Rig(camera={"fps": 50})


def save(path, image):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
    return path


def lossless_video(path, times_ms, images=DEEP):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", width=48, height=32, pix_fmt="gray16le")
        stream.codec_context.time_base = Fraction(1, 1000)
        for number, time_ms in enumerate(times_ms):
            frame = av.VideoFrame.from_ndarray(images[number % len(images)], "gray16le")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_video_keeps_its_timestamps_and_its_12_bits(tmp_path):
    frames = list(read_frames(lossless_video(tmp_path / "a.mkv", [500, 520, 530, 900, 920, 940])))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.02, 0.03, 0.4, 0.42, 0.44])
    assert (np.array([frame.image for frame in frames]) == DEEP).all()


def test_no_frame_of_h264_is_dropped_and_the_simulated_mark_stays(tmp_path):
    with video_writer(tmp_path / "ü 溶接.mp4", simulated=True) as write:
        for number in range(40):
            write(np.full((32, 48), 6 * number, np.uint8), number / 55)
    footage = read_frames(tmp_path / "ü 溶接.mp4")
    assert [frame.image.mean() for frame in footage] == pytest.approx(range(0, 240, 6), abs=1.5)
    assert (footage.simulated, footage.damage) == (True, None)


def test_a_cut_video_gives_its_sound_part_and_says_so(tmp_path):
    path = lossless_video(tmp_path / "a.mkv", range(0, 4000, 20))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    footage = read_frames(path)
    assert 60 < len(list(footage)) < 110
    assert "cut off" in footage.damage


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.ts", "libx264", {}),
        ("a.avi", "mjpeg", {}),
        ("a.avi", "libx264", {}),
        ("a.wmv", "wmv2", {}),
        ("a.mp4", "libx264", {"movflags": "faststart"}),
        ("a.mkv", "libx264", {"live": "1"}),
    ],
)
def test_a_cut_is_noticed_in_each_container(tmp_path, name, codec, options):
    path, rng = tmp_path / name, np.random.default_rng(0)
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, rate=25, width=64, height=48)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for image in rng.integers(0, 255, (150, 48, 64), np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray")))
        container.mux(stream.encode())
    whole = read_frames(path)
    assert (len(list(whole)), bool(whole.damage)) == (150, "live" in options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10 + 1])
    cut = read_frames(path)
    assert 60 < len(list(cut)) < 130
    assert cut.damage


def test_a_playlist_named_like_a_video_opens_no_other_file(tmp_path):
    lossless_video(tmp_path / "other.mkv", [0, 20])
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mkv\n")
    with pytest.raises(InputError, match="not a video"):
        read_frames(tmp_path / "a.mp4")


def test_a_folder_is_in_natural_order_with_time_from_the_frame_number(tmp_path):
    for number, image in zip((9, 10, 100), DEEP, strict=False):
        save(tmp_path / "é" / f"cam2_{number}.png", image)
    (tmp_path / "é" / "._cam2_9.png").write_bytes(b"\0")
    frames = list(read_frames(tmp_path / "é", rig=FPS))
    assert [(f.number, f.time_s) for f in frames] == [(9, 0), (10, 0.02), (100, 1.82)]
    assert (frames[2].image == DEEP[2]).all()
    assert {frame.time_s for frame in read_frames(tmp_path / "é")} == {None}


def test_a_bad_picture_in_a_folder_is_damage_and_the_rest_is_read(tmp_path):
    for number in range(3):
        save(tmp_path / f"{number}.png", DEEP[number])
    (tmp_path / "1.png").write_bytes(b"half")
    footage = read_frames(tmp_path)
    assert [frame.number for frame in footage] == [0, 2]
    assert "1.png" in footage.damage


@pytest.mark.parametrize("compression", [None, "lzw"])
def test_a_multi_page_tiff_and_a_cut_one(tmp_path, compression):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for image in DEEP:
            tiff.write(image, compression=compression)
    footage = read_frames(tmp_path / "a.tif", rig=FPS)
    assert (np.array([frame.image for frame in footage]) == DEEP).all()
    assert (list(footage)[-1].time_s, footage.damage) == (0.1, None)
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        fourth_page = tiff.pages[3].offset
    (tmp_path / "cut.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:fourth_page])
    cut = read_frames(tmp_path / "cut.tif")
    assert len(list(cut)) == 3
    assert cut.damage


def test_colour_comes_as_rgb(tmp_path):
    (frame,) = read_frames(save(tmp_path / "a.png", np.full((20, 20, 3), [1, 2, 300], np.uint16)))
    assert frame.image[0, 0].tolist() == [300, 2, 1]


def test_a_xiris_frame_is_unpacked(tmp_path):
    first, second = DEEP[0].reshape(-1, 2).T
    packed = np.column_stack([first >> 4, first & 15 | (second & 15) << 4, second >> 4])
    header = struct.pack("<9i", 0, 9, 0, 0, 40, 32, 48, 12, 1)
    (tmp_path / "a.dat").write_bytes(header + packed.astype(np.uint8).tobytes())
    (frame,) = read_frames(tmp_path / "a.dat")
    assert (frame.image == DEEP[0, :, :40]).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.dat", "a.mkv", "a.gif"])
@pytest.mark.parametrize("content", [b"", b"II*\0\xff\xff", bytes(range(256)) * 9, None])
def test_foreign_files_get_our_own_error(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        list(read_frames(tmp_path / name))


def test_what_a_folder_stands_for(tmp_path):
    for name in ("a.csv", "a.mp4", "b.mp4", "c.csv"):
        (tmp_path / name).touch()
    save(tmp_path / "c.png", DEEP[0])
    save(tmp_path / "d" / "1.png", DEEP[0])
    found = [(w.name, bool(w.signal), bool(w.camera)) for w in find_welds(tmp_path, None, None)]
    both, signal, camera = (True, True), (True, False), (False, True)
    assert found == [("a", *both), ("b", *camera), ("c", *signal), ("c", *camera), ("d", *camera)]
    assert len(find_welds([tmp_path / "a.mp4", tmp_path / "a.csv"], None, None)) == 1
    assert find_welds(tmp_path / "d", None, None)[0].camera == tmp_path / "d"
