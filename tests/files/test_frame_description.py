"""What a video or a picture says about itself is obeyed."""

import json
from fractions import Fraction

import av
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import backbead
from backbead import InputError, read_frames
from backbead.files.labelme import outline_readers
from backbead.files.video import frame_at

PICTURE = np.kron(np.arange(24, dtype=np.uint8).reshape(4, 6) * 10, np.ones((16, 16), np.uint8))
STACK = np.array([PICTURE + n for n in range(6)])


def film(path, *, fps=30, frames=30, coding=None, prepare=lambda stream: None):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", fps, coding or {"qp": "0"})
        stream.height, stream.width = PICTURE.shape
        prepare(stream)
        for n in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(PICTURE // 2 + 4 * n, "gray")))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "shape", "count", "last_s"),
    [
        ("imagej_one_ifd.tif", (64, 80), 6, 0.01),
        ("phone_rotated.mp4", (128, 160), 6, 1 / 6),
        ("anamorphic.mp4", (128, 160), 6, 1 / 6),
        ("phantom.cine", (64, 80), 4, 0.0015),
    ],
)
def test_cameras_layouts(samples_of_cases, name, shape, count, last_s):
    rig = (path := samples_of_cases / name).with_suffix(".rig.toml")
    frames = list(footage := read_frames(path, rig=rig if rig.exists() else None))
    assert (frames[0].image.shape, len(frames), footage.damage) == (shape, count, None)
    assert frames[-1].time_s == pytest.approx(last_s)
    if shape == (128, 160):
        upright = next(iter(read_frames(samples_of_cases / "control_upright.mp4"))).image
        assert np.abs(frames[0].image.astype(int) - upright).mean() < 3


def test_the_frame_on_show_in_a_variable_rate(samples_of_cases):
    for time_s, number in ((0.76, 21), (1.86, 32)):
        assert frame_at(samples_of_cases / "vfr_seek.mp4", time_s)[0].mean() == pytest.approx(
            20 + 3 * number, abs=1.4
        )


@pytest.mark.parametrize("imagej", [True, False])
def test_a_stack_with_one_page_is_read_whole_or_known_to_be_cut(tmp_path, imagej):
    metadata = {"axes": "TYX", "finterval": 0.002}
    tifffile.imwrite(
        path := tmp_path / "a.tif",
        STACK.astype(">u2"),
        imagej=imagej,
        truncate=True,
        metadata=metadata,
        byteorder=">",
    )
    frames = list(read_frames(path))
    assert np.array_equal([frame.image for frame in frames], STACK)
    assert frames[-1].time_s == (pytest.approx(0.01) if imagej else None)
    path.write_bytes(path.read_bytes()[: -3 * PICTURE.size])
    footage = read_frames(path)
    assert (len(list(footage)), bool(footage.damage)) == (4, True)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_as_it_says(tmp_path, suffix, orientation):
    picture = Image.fromarray(PICTURE)
    picture.getexif()[274] = orientation
    picture.save(tmp_path / f"a{suffix}", exif=picture.getexif())
    (frame,) = read_frames(tmp_path / f"a{suffix}")
    np.testing.assert_allclose(
        frame.image.astype(int), np.array(ImageOps.exif_transpose(picture)), atol=3
    )


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp"])
def test_a_pictures_pixels_become_square_and_its_outline_follows(tmp_path, suffix):
    Image.fromarray(PICTURE).save(tmp_path / f"a{suffix}", dpi=(100, 150))
    image = {"id": 1, "file_name": f"a{suffix}", "width": 96, "height": 64}
    drawn = {"image_id": 1, "category_id": 2, "segmentation": [[10, 10, 40, 10, 40, 30]]}
    kinds = [{"id": 1, "name": "wire"}, {"id": 2, "name": "Weld pool"}]
    coco = {
        "images": [image],
        "categories": kinds,
        "annotations": [drawn | {"category_id": 1}, drawn],
    }
    (tmp_path / "all.json").write_text(json.dumps(coco))
    ((picture, outline_px),) = (read() for read in outline_readers(tmp_path / "all.json"))
    assert picture.shape == (64, 144)
    np.testing.assert_allclose(outline_px, [[15, 10], [60, 10], [60, 30]], atol=0.1)


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_video_is_turned_as_it_says(tmp_path, degrees, is_mirrored):
    def prepare(stream):
        stream.set_display_rotation(degrees, hflip=is_mirrored)
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    (frame,) = read_frames(film(tmp_path / "a.mp4", frames=1, prepare=prepare))
    wanted = np.rot90(np.repeat(PICTURE // 2, 2, axis=1), degrees // 90)[:, :: 1 - 2 * is_mirrored]
    np.testing.assert_allclose(frame.image.astype(int), wanted, atol=3)


def test_b_frames_in_an_avi_keep_their_order(tmp_path):
    path = film(tmp_path / "a.avi", coding={"bf": "3", "b_strategy": "0", "crf": "10"})
    frames = list(footage := read_frames(path))
    assert footage.damage is None
    np.testing.assert_allclose([one.time_s for one in frames], np.arange(30) / 30, atol=1e-6)
    np.testing.assert_allclose(np.diff([one.image.mean() for one in frames]), 4, atol=1.5)
    assert frame_at(path, 0.5)[0].mean() == pytest.approx(frames[15].image.mean())


@pytest.mark.parametrize("suffix", [".avi", ".mkv", ".mp4"])
def test_a_playback_rate_is_not_taken_for_the_rigs(tmp_path, suffix):
    path = film(tmp_path / f"a{suffix}")

    def last_s(**camera):
        return list(read_frames(path, rig=backbead.Rig(camera=camera)))[-1].time_s

    with pytest.raises(InputError, match="video_time"):
        last_s(fps=2000)
    assert last_s(fps=2000, video_time="fps") == pytest.approx(29 / 2000, rel=1e-3)
    assert (
        last_s(fps=2000, video_time="stamps") == last_s(fps=29) == pytest.approx(29 / 30, abs=1e-3)
    )


def test_an_animation_is_not_taken_for_a_still(tmp_path):
    first, *rest = map(Image.fromarray, STACK)
    first.save(tmp_path / "a.png", save_all=True, append_images=rest)
    with pytest.raises(InputError, match="animated"):
        list(read_frames(tmp_path / "a.png"))


def test_coco_polygons(samples_of_cases):
    (read,) = outline_readers(samples_of_cases / "coco/instances.json")
    assert [one.shape[:2] for one in read()] == [(128, 160), (12, 2)]
