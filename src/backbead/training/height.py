"""The model of the back bead's height, from the welds that were scanned."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.states import BURN_THROUGH, COMPLETE, EXCESS, INCOMPLETE, PENETRATION_STATES
from backbead.engine.foresight import sees_a_shift, sensors_key
from backbead.engine.height import DepthFilter, FeedResponse, Gauge, HeightCalibration, HeightModel
from backbead.learn.gauges import Scanned, censored_fit, fit_gauge
from backbead.learn.guessing import height_from_settings
from backbead.learn.splits import numbered
from backbead.scoring.shares import resampled
from backbead.sensors.kind import Batch, BeadInputs, Fitted
from backbead.sensors.registry import sensor_kinds
from backbead.training.labelled import LabelledWeld

_FEWEST_WELDS, _MOST_WELDS, _FOLDS = 6, 80, 4
_FEWEST_STEPS = 20
_SPACING_S = 0.1
_MOST_FRAMES = 3000
_SIDES = {INCOMPLETE: -1, COMPLETE: 0, BURN_THROUGH: 1, EXCESS: 1}
_CLEARLY = 0.01
_FEED = "wire_feed_m_min"


class _Rows(NamedTuple):
    """One sensor's readings of the scanned welds, about ten a second."""

    inputs: BeadInputs
    height_mm: Array
    side: Array
    """Below the window, in it or above it, as -1, 0 and 1."""
    welds: Array
    time_s: Array


def with_height(
    parts: dict[str, Fitted], by_sensor: dict[str, list[LabelledWeld]], *, seed: int
) -> tuple[dict[str, Fitted], HeightModel | None]:
    """Where the cues follow the depth smoothly, that tells the states better than a network."""
    welds = [*dict.fromkeys(weld for name in parts for weld in by_sensor[name])]
    if not (found := _fit_height(parts, welds, seed)):
        return parts, None
    height, depths = found
    for name in (gauge.sensor for gauge in height.gauges if gauge.is_level):
        fitted, own = parts[name], by_sensor[name]
        if fitted.classes != [*PENETRATION_STATES] or fitted.left_out is None:
            continue
        edges_mm, left_out = height.calibrations[name].edges_mm, []
        for weld in own:
            time_s = np.array([step.end_s for step in weld.tracks[name].steps])[
                weld.tracks[name].learnable
            ]
            known = depths[name].get(weld)
            left_out.append(
                np.full(len(time_s), -1)
                if known is None
                else np.digitize(np.interp(time_s, *known), edges_mm)
            )
        tracks, by_depth = [weld.tracks[name] for weld in own], np.concatenate(left_out)
        truth = np.concatenate([one.truth[one.learnable] for one in tracks])
        both = (by_depth >= 0) & (fitted.left_out >= 0)
        ours, theirs = (
            (np.array(fitted.classes)[one] == truth)[both].sum() / max(both.sum(), 1)
            for one in (by_depth, fitted.left_out)
        )
        if ours > theirs + _CLEARLY and fitted.card.validation.left_out == "welds":
            validation = replace(fitted.card.validation, accuracy=float(ours))
            card = replace(fitted.card, level_model=None, validation=validation)
            card = replace(card, needs_reference=not sees_a_shift(height, [name]))
            parts = parts | {name: fitted._replace(card=card, left_out=by_depth)}
            height = replace(height, judges=name)
    return parts, height


def _fit_height(
    parts: dict[str, Fitted], welds: Sequence[LabelledWeld], seed: int
) -> tuple[HeightModel, dict[str, dict[LabelledWeld, tuple[Array, Array]]]] | None:
    """Also gives each sensor's times and depths, by fits without that weld.

    None with too few scanned welds that are complete somewhere.
    """
    scanned = [w for w in welds if (w.lead.learnable & np.isfinite(w.lead.heights_mm)).any()]
    scanned = scanned[:: len(scanned) // _MOST_WELDS + 1]
    has_bead = [
        (w.lead.truth[w.lead.learnable] == COMPLETE).sum() >= _FEWEST_STEPS for w in scanned
    ]
    origins = numbered([weld.origin for weld in scanned])
    if len(good := np.unique(origins[has_bead])) < _FEWEST_WELDS:
        return None
    folds = np.zeros(origins.max() + 1, int)
    folds[np.random.default_rng(seed).permutation(good)] = np.arange(len(good)) % _FOLDS
    found = ((name, _rows(fitted, name, scanned)) for name, fitted in parts.items())
    rows = {
        name: own
        for name, own in found
        if own and len({*folds[origins[own.welds[own.side == 0]]]}) == _FOLDS
    }
    gauges, scores_mm = [], dict[str, list[Array]]()
    for name, own in rows.items():
        for is_level in (False, True)[: 1 + (own.inputs.level_v is not None)]:
            values = own.inputs.of(is_level=is_level), own.inputs.current_a
            one = Scanned(*values, own.height_mm, own.side == 0, own.welds, own.time_s)
            if gauge := fit_gauge(name, one, folds[origins[own.welds]], is_level=is_level):
                gauges.append(gauge[0])
                scores_mm.setdefault(name, []).append(gauge[1])
    if not gauges:
        return None
    gauges = [_levelling_off(one, rows[one.sensor], scores_mm[one.sensor]) for one in gauges]
    lead = rows[gauges[0].sensor]
    misses_mm = _baseline_misses_mm(lead, scanned)
    height = replace(_uncalibrated(lead, scanned), gauges=gauges)
    height = replace(
        height, settings_reach_mm=float(np.quantile(misses_mm[0][lead.side == 0], 0.9))
    )
    calibrations, alone = {}, {}
    for sensors in {(name,) for name in scores_mm} | {tuple(scores_mm)}:
        first = rows[sensors[0]]
        depths = _followed(height, {name: (rows[name], scores_mm[name]) for name in sensors})
        own_mm = misses_mm if first is lead else _baseline_misses_mm(first, scanned)
        calibrations[sensors_key(sensors)] = _calibration(height, first, depths, own_mm, origins)
        alone[sensors_key(sensors)] = {
            scanned[n]: (first.time_s[first.welds == n], depths[first.welds == n, 0])
            for n in np.unique(first.welds)
        }
    return replace(height, calibrations=dict(sorted(calibrations.items()))), alone


def _levelling_off(gauge: Gauge, rows: _Rows, scores_mm: list[Array]) -> Gauge:
    """Outside the window no scan gives the depth, so a cue is set against the level there."""
    if gauge.is_level or len(scores_mm) < 2:
        return gauge
    slopes = []
    for side, edge_mm in zip((-1, 1), _window_mm(rows), strict=True):
        cue_mm, level_mm = (side * (one[rows.side == side] - edge_mm).sum() for one in scores_mm)
        slopes.append(float(np.clip(cue_mm / level_mm, 0.1, 1.0)) if level_mm > 0 else 1.0)
    return replace(gauge, outside=(slopes[0], slopes[1]))


def _window_mm(rows: _Rows) -> list[float]:
    return [*np.quantile(rows.height_mm[rows.side == 0], [0.01, 0.99]).tolist()]


def _rows(fitted: Fitted, sensor: str, welds: Sequence[LabelledWeld]) -> _Rows | None:
    kind, parts = sensor_kinds()[sensor], []
    tracks = {n: weld.tracks[sensor] for n, weld in enumerate(welds) if sensor in weld.tracks}
    total_s = sum(one.steps[-1].end_s for one in tracks.values())
    spacing_s = _SPACING_S if kind.is_sampled else max(_SPACING_S, total_s / _MOST_FRAMES)
    for number, track in tracks.items():
        places = np.flatnonzero(
            track.learnable & np.isfinite(track.heights_mm) & np.isin(track.truth, [*_SIDES])
        )
        # A window across a change of state shows both, and the scan may jump there.
        is_mixed = np.convolve(track.truth[1:] != track.truth[:-1], [1, 1]) > 0
        places = places[~is_mixed[places]]
        time_s = np.array([track.steps[n].end_s for n in places])
        _, firsts = np.unique((time_s / spacing_s + 0.01).astype(int), return_index=True)
        if not len(places := places[firsts]):
            continue
        chosen, (inputs, features) = [track.steps[n].row or 0 for n in places], track.batch()
        inputs = inputs[chosen] if isinstance(inputs, np.ndarray) else [inputs[n] for n in chosen]
        batch = Batch(inputs, {name: values[chosen] for name, values in features.items()})
        if not (own := kind.bead_inputs(fitted, batch, partial(kind.reader(fitted), batch))):
            return None
        sides = [_SIDES[state] for state in track.truth[places]]
        parts.append(
            (*own, track.heights_mm[places], sides, [number] * len(places), time_s[firsts])
        )
    if not parts:
        return None
    cues, level_v, means, *rest = (
        None if one[0] is None else np.concatenate(one) for one in zip(*parts, strict=True)
    )
    return _Rows(BeadInputs(cues, level_v, means), *rest)  # type: ignore[arg-type]


def _uncalibrated(rows: _Rows, welds: Sequence[LabelledWeld]) -> HeightModel:
    """What the scans and the settings alone say."""
    good, current_a = rows.side == 0, rows.inputs.current_a
    low_mm, high_mm = _window_mm(rows)
    bounded_mm = np.select([good, rows.side > 0], [rows.height_mm, high_mm], low_mm)
    spread_a = max(current_a.std(), 0.02 * abs(current_a.mean()))
    design = np.column_stack([np.ones(len(good)), (current_a - current_a.mean()) / spread_a])
    # Over a narrow range of currents, a slope is only noise.
    design[:, 1] *= current_a.std() > 0.02 * abs(current_a.mean())
    (mean_mm, slope), spread_mm = censored_fit(design, bounded_mm, rows.side)
    apart = round(1 / np.median(np.diff(rows.time_s)[np.diff(rows.welds) == 0])) or 1
    is_pair = good[apart:] & good[:-apart] & (rows.welds[apart:] == rows.welds[:-apart])
    changes_mm = (rows.height_mm[apart:] - rows.height_mm[:-apart])[is_pair]
    trend_mm_s = np.sqrt((changes_mm**2).sum() / max(len(changes_mm), 1))
    return HeightModel(
        gauges=[],
        window_mm=(low_mm, high_mm),
        start_mm=float(mean_mm - slope / spread_a * current_a.mean()),
        depth_per_a=float(slope / spread_a),
        spread_mm=(spread_mm, float(np.hypot(spread_mm, slope))),
        # A gap in production may open faster than any of the trials did.
        trend_mm_s=float(max(trend_mm_s, 0.08 * (high_mm - low_mm))),
        defects=[s for s in (INCOMPLETE, BURN_THROUGH) if (rows.side == _SIDES[s]).any()],
        settings_reach_mm=0.0,
        feed=_feed_response(rows, bounded_mm, welds),
    )


def _feed_response(
    rows: _Rows, bounded_mm: Array, welds: Sequence[LabelledWeld]
) -> FeedResponse | None:
    """None unless the feed clearly moves the depth, and the current clearly shows the feed."""
    settings = [weld.weld.settings for weld in welds]
    numbers = {
        key
        for one in settings
        for key in one
        if all(isinstance(s.get(key), float | int) for s in settings)
    }
    if _FEED not in numbers or rows.inputs.means is None:
        return None
    table = np.array(
        [[one[key] for key in [_FEED, *sorted(numbers - {_FEED})]] for one in settings], float
    )
    feeds, spreads = table[:, 0], table.std(axis=0)
    if len(np.unique(feeds)) < 2:
        return None
    varied = spreads > 1e-9
    design = np.column_stack([(table - table.mean(axis=0))[:, varied] / spreads[varied], feeds**0])
    slopes, spread_mm = censored_fit(design[rows.welds], bounded_mm, rows.side)
    # Each weld counts once, and only what the other settings do not explain tells of the feed.
    seen = design[np.unique(rows.welds[rows.side == 0])]
    own = seen[:, 0] - seen[:, 1:] @ np.linalg.lstsq(seen[:, 1:], seen[:, 0])[0]
    if abs(slopes[0]) * np.linalg.norm(own) < 2 * spread_mm:
        return None
    per_feed, at_zero = np.polyfit(feeds[rows.welds], rows.inputs.means, 1)
    current_a = rows.inputs.current_a
    misses_a = current_a - at_zero[0] - per_feed[0] * feeds[rows.welds]
    if not misses_a.std() < 0.04 * per_feed[0] * feeds.mean():
        return None
    ends = float(feeds.min()), float(feeds.max())
    low_a, high_a = (float(at_zero[0] + per_feed[0] * feed) for feed in ends)
    return FeedResponse(
        float(slopes[0] / spreads[0]), tuple(per_feed.tolist()), ends, (low_a, high_a)
    )


def _baseline_misses_mm(rows: _Rows, welds: Sequence[LabelledWeld]) -> list[Array]:
    """Of guesses from the other welds: by the settings, and by the mean current."""
    by_current = {
        n: {"current_a": float(rows.inputs.current_a[rows.welds == n].mean())}
        for n in np.unique(rows.welds)
    }
    found = []
    for settings in ({n: welds[n].weld.settings for n in by_current}, by_current):
        guesses_mm = np.zeros(len(welds))
        for number, own in settings.items():
            others = (n for n in settings if welds[n].origin != welds[number].origin)
            known = [
                (settings[n], mm)
                for n in others
                if (mm := welds[n].lead.mean_height_mm) is not None
            ]
            guesses_mm[number] = height_from_settings(own, known)
        found.append(np.abs(guesses_mm[rows.welds] - rows.height_mm))
    return found


def _followed(height: HeightModel, sensors: dict[str, tuple[_Rows, list[Array]]]) -> Array:
    """The depth and its deviation at each row of the first sensor, as a live run has them."""
    names, (lead, _) = list(sensors), next(iter(sensors.values()))
    found = np.zeros((len(lead.welds), 2))
    for weld in np.unique(lead.welds):
        own, events = DepthFilter(height, names), []
        for rank, (rows, _) in enumerate(sensors.values()):
            places = np.flatnonzero(rows.welds == weld)
            seen_s = (
                float(np.median(np.diff(rows.time_s[places]))) if len(places) > 1 else _SPACING_S
            )
            events += [(rows.time_s[n], rank, n, seen_s) for n in places]
        for time_s, rank, n, seen_s in sorted(events):
            rows, scores_mm = sensors[names[rank]]
            current_a = None if rows.inputs.means is None else rows.inputs.means[n, 0]
            own.push(names[rank], [one[n] for one in scores_mm], current_a, time_s, seen_s)
            if not rank:
                found[n] = own.likeliest[0:3:2]
    return found


def _calibration(
    height: HeightModel, rows: _Rows, depths: Array, baselines_mm: list[Array], origins: Array
) -> HeightCalibration:
    (depth_mm, deviation_mm), good, has_bead = depths.T, rows.side == 0, rows.side <= 0
    # Few knots within the window, so that no weld's own offset bends the curve.
    slope, start_mm = np.polyfit(depth_mm[good], rows.height_mm[good], 1)
    low_mm, high_mm = height.window_mm
    slope = max(slope, 0.1)
    edges_mm = [
        _edge_mm(rows, depth_mm, side, usual) for side, usual in ((-1, low_mm), (1, high_mm))
    ]
    if edges_mm[1] - edges_mm[0] < (high_mm - low_mm) / 2:
        edges_mm = [low_mm, high_mm]
    knots = {
        mm: start_mm + slope * mm
        for mm in (edges_mm[0], max((high_mm - start_mm) / slope, edges_mm[1]))
    }
    below = np.sort(depth_mm[has_bead & (depth_mm < edges_mm[0])])
    for some in np.array_split(below, 4) if len(below) >= 4 * _FEWEST_STEPS else ():
        within = has_bead & (depth_mm >= some[0]) & (depth_mm <= some[-1])
        knots[float(np.median(some))] = np.median(rows.height_mm[within])
    depths_mm = sorted(knots)
    heights_mm = np.minimum.accumulate([knots[mm] for mm in depths_mm][::-1])[::-1]

    misses_mm = np.abs(np.interp(depth_mm, depths_mm, heights_mm) - rows.height_mm)[good]
    baseline_mm = min((one[good] for one in baselines_mm), key=np.mean)
    own, count = origins[rows.welds[good]], len(np.unique(rows.welds[good]))
    lead = resampled(own.tolist(), np.column_stack([baseline_mm - misses_mm, misses_mm**0]))
    return HeightCalibration(
        depths_mm=[float(mm) for mm in depths_mm],
        heights_mm=heights_mm.tolist(),
        reach=float(np.quantile(misses_mm / deviation_mm[good], min(0.9 + 0.3 / count, 1))),
        edges_mm=(edges_mm[0], edges_mm[1]),
        error_mm=round(float(misses_mm.mean()), 4),
        baseline_error_mm=round(float(baseline_mm.mean()), 4),
        beats_settings=bool(lead and lead[0] > 0),
    )


def _edge_mm(rows: _Rows, depth_mm: Array, side: int, usual_mm: float) -> float:
    """The depth that was read where welds crossed into that side. A few crossings count little."""
    is_crossing = (rows.side[1:] + rows.side[:-1] == side) & (np.diff(rows.side) != 0)
    is_crossing &= (np.diff(rows.welds) == 0) & (np.diff(rows.time_s) < 0.5)
    welds, found_mm = rows.welds[1:][is_crossing], depth_mm[1:][is_crossing]
    by_weld_mm = [found_mm[welds == weld].mean() for weld in np.unique(welds)]
    return float(np.mean([*by_weld_mm, *[usual_mm] * 3]))
