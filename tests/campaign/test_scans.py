import numpy as np
import pandas as pd
import pytest

from backbead import InputError, Rig
from backbead.campaign.scan import read_scan

STATES = ["complete", "incomplete", "burn_through", "complete"]
HEIGHTS_MM = np.array([0.8, -0.3, -3.0, 0.4])


def height_at(position_mm):
    return HEIGHTS_MM[(position_mm // 20).astype(int)]


def scanned(tmp_path, columns, **rig):
    pd.DataFrame(columns).to_csv(tmp_path / "scan.csv", index=False)
    return read_scan(tmp_path / "scan.csv", Rig(scan=rig))


def assert_is_the_seam(scan, within_mm):
    assert [label.state for label in scan.labels] == STATES
    assert [label.end for label in scan.labels] == pytest.approx([20, 40, 60, 80], abs=within_mm)


@pytest.mark.parametrize(("unit", "mm"), [("mm", 1), ("µm", 1e-3), ("in", 25.4)])
def test_an_uneven_descending_scan_in_any_unit(tmp_path, unit, mm):
    position_mm = np.r_[np.arange(0, 45, 0.1), np.arange(45, 80, 1.5)][::-1]
    columns = {"Position": position_mm, "Height": height_at(position_mm)}
    assert_is_the_seam(scanned(tmp_path, {f"{k} ({unit})": v / mm for k, v in columns.items()}), 1)


@pytest.mark.parametrize("nothing", [np.nan, -99.9999, 9999])
def test_a_short_drop_out_is_bridged_and_a_long_one_is_not(tmp_path, nothing):
    position_mm = np.arange(0, 80, 0.1)
    height_mm = height_at(position_mm)
    height_mm[[50, 51, 52, 300, *range(700, 706)]] = nothing
    columns = {"position_mm": position_mm, "height_mm": height_mm}
    assert_is_the_seam(scanned(tmp_path, columns, missing="burn_through"), 0.1)
    height_mm[100:130] = nothing
    assert scanned(tmp_path, columns).missing_mm == pytest.approx(3)


def profiles(*, step_mm, fold, tilt):
    rng = np.random.default_rng(0)
    along, across = np.meshgrid(np.arange(0, 80, 0.5), np.arange(-10, 10, 0.1), indexing="ij")
    from_joint = across - 0.7
    plates = 85 + tilt * across + 0.02 * along + fold * abs(from_joint) + step_mm * (from_joint > 0)
    height = plates + height_at(along) * np.clip(1 - (from_joint / 2.5) ** 2, 0, 1)
    height += rng.normal(0, 0.02, height.shape) + 2 * (rng.random(height.shape) < 0.005)
    height[rng.random(height.shape) < 0.02] = np.nan
    return {"position_mm": along, "across_mm": across, "height_mm": height}


@pytest.mark.parametrize("step_mm", [0, 0.6, -0.6])
@pytest.mark.parametrize(("fold", "tilt"), [(0, 0), (0.04, 0.1), (-0.04, -0.05)])
def test_cross_profiles_are_measured_from_each_sides_plate(tmp_path, step_mm, fold, tilt):
    columns = profiles(step_mm=step_mm, fold=fold, tilt=tilt)
    scan = scanned(
        tmp_path, {name: values.ravel() for name, values in columns.items()}, readings="height"
    )
    assert_is_the_seam(scan, 0.5)
    np.testing.assert_allclose(scan.height_mm, height_at(scan.position_mm), 0.03, 0.15)


@pytest.mark.filterwarnings("error")
def test_a_profile_of_one_point_gives_no_reading(tmp_path):
    columns = {k: np.r_[v.ravel(), 85] for k, v in profiles(step_mm=0, fold=0, tilt=0).items()}
    assert np.isnan(scanned(tmp_path, columns, readings="height").height_mm[-1])


def test_a_profile_with_no_return_from_its_middle_stays_unlabelled(tmp_path):
    columns = profiles(step_mm=0, fold=0, tilt=0)
    columns["height_mm"][10:20, 95:115] = np.nan
    flat = {k: v.ravel() for k, v in columns.items()}
    assert scanned(tmp_path, flat, readings="height").missing_mm == 5


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"position_mm": [0, 1], "height (mil)": [9, 9]}, "'mil'"),
        ({"position_mm": [0, 1], "height": [1, 1]}, "no unit"),
        ({"position_mm": [0, 1], "height_mm": [800, 750]}, "above the plate"),
        ({"position_mm": [0] * 9 + [1] * 9, "y": range(18), "height_mm": 1}, "across_mm"),
        ({"position_mm": [0, 1], "across_mm": [0, 1], "height_mm": 1}, "fewer than 8 points"),
    ],
)
def test_a_scan_that_would_be_misread_is_refused(tmp_path, columns, words):
    with pytest.raises(InputError, match=rf"scan\.csv.*{words}"):
        scanned(tmp_path, columns)


def test_a_scan_is_read_anew_when_its_content_or_its_rig_changes(tmp_path):
    def states(height_mm, **rig):
        scan = scanned(tmp_path, {"position_mm": [0, 1], "height_mm": height_mm}, **rig)
        return [label.state for label in scan.labels]

    found = states(0.8), states(0.1), states(0.1, complete_mm=0.05)
    assert found == (["complete"], ["incomplete"], ["complete"])
