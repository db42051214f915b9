"""A model's report: its scores, how it learnt, and what it looks at."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import numpy as np

from backbead.core.arrays import Array
from backbead.core.states import in_order
from backbead.learn.examples import Validation
from backbead.learn.guessing import Counts, Settings
from backbead.model.model import Model
from backbead.report import model_charts as charts
from backbead.report.folder import ReportFolder
from backbead.report.pages import render
from backbead.report.styles import styles_of
from backbead.scoring.metrics import Scores
from backbead.scoring.tables import score_tables
from backbead.sensors.camera.geometry import Size
from backbead.sensors.camera.reduce import ReducedFrame

_TOPICS_SHOWN = 10


class HeatMap(NamedTuple):
    weld: str
    truth: str
    predicted: str
    frame: ReducedFrame
    heat: Array


@dataclass
class Insight:
    """What the report shows besides the scores."""

    welds: list[tuple[Settings, Counts]] = field(default_factory=list)
    networks: dict[str, str] = field(default_factory=dict)
    learning: dict[str, list[Validation]] = field(default_factory=lambda: defaultdict(list))
    reliance: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    heat_maps: list[HeatMap] = field(default_factory=list)
    sizes: dict[str, list[Size | None]] = field(default_factory=dict)
    size_unit: str = "px"


def write_model_page(
    folder: ReportFolder, scores: Scores, insight: Insight, model: Model | None
) -> None:
    """`model` is the trained one that was scored, if it wasn't a cross-validation."""
    styles = styles_of(state for _, counts in insight.welds for state in counts)
    settings = charts.window_settings(insight.welds)
    reliance = sorted(((float(np.mean(f)), t) for t, f in insight.reliance.items()), reverse=True)
    pools = {state: _spread(insight.sizes[state]) for state in in_order(insight.sizes)}
    html = render(
        "model.html",
        scores=scores,
        tables=score_tables(scores),
        model=model,
        networks=insight.networks,
        calibration=charts.calibration_chart(scores.calibration) if scores.calibration else None,
        learning=[charts.learning_chart(name, runs) for name, runs in insight.learning.items()],
        window=charts.window_chart(insight.welds, settings, styles) if settings else None,
        pools=pools,
        size_unit=insight.size_unit,
        reliance=reliance[:_TOPICS_SHOWN],
        heat_maps=[(one, *charts.heat_pictures(one.frame, one.heat)) for one in insight.heat_maps],
    )
    record = asdict(scores) | {
        "model": model and asdict(model.identity),
        "reliance": {topic: fall for fall, topic in reliance},
        "pool_unit": insight.size_unit if pools else None,
        "pools": pools,
    }
    folder.write("model", html, [("figure", "value"), *_flat(record, "")], record)


def _spread(sizes: list[Size | None]) -> dict[str, object]:
    """The 5%, 50% and 95% points of each size."""
    found = [(s.width, s.length, s.length / s.width, s.area) for s in sizes if s]
    points = (
        np.quantile(found, [0.05, 0.5, 0.95], axis=0).T.round(2).tolist() if found else 4 * [None]
    )
    names = "width", "length", "aspect_ratio", "area"
    return {"frames": len(sizes), "outlined": len(found), **dict(zip(names, points, strict=True))}


def _flat(value: object, path: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _flat(inner, f"{path}.{key}" if path else str(key))
    else:
        yield path, value
