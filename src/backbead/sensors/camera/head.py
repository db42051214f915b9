"""What turns a frame's embedding into probabilities, and into distances for `unfamiliar`."""

from typing import NamedTuple

import numpy as np
import onnx.numpy_helper
import onnx.parser
from scipy import linalg

from backbead.core.arrays import Array
from backbead.learn.calibrate import best_inverse_temperature
from backbead.learn.examples import class_weights
from backbead.learn.fit import balanced_loss
from backbead.sensors.camera.reduce import THUMBNAIL

_LAYOUT = THUMBNAIL**2
_RIDGE = 0.1
_LAYOUT_WEIGHTS = (0.0, 2.0)
_CAUTION = 0.2
"""Taken off the score of `complete`. Good welds vary most, so new defects drift towards them."""
_REFERENCES = 200
_DRAWS = 4
_USUAL_MARGINS = np.array([1.4, 3.5])
"""For detail and for layout, which varies more from weld to weld."""

_GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
head (float[1, D] input) => (float[1, C] probabilities, float[1, 4] distances) {
    logits = Gemm(input, weights, bias)
    probabilities = Softmax(logits)
    apart = Sub(references, input)
    squares = Mul(apart, apart)
    by_part = MatMul(squares, parts)
    among_complete = Add(by_part, not_complete)
    both = Concat<axis = 1>(by_part, among_complete)
    nearest = ReduceMin<axes = [0]>(both)
    distances = Sqrt(nearest)
}
"""


class Embedded(NamedTuple):
    """A row a frame, or a varied copy of one."""

    rows: Array
    labels: Array
    groups: Array
    """Its weld, or its block of time."""
    checked: Array
    """True for real frames that the backbone was not fitted on: these set confidence and limits."""
    is_copy: Array
    is_overexposed: Array
    """Such copies are familiar too, so that a change of exposure withholds no verdict."""
    feature_groups: list[int]


class Linear(NamedTuple):
    weights: Array
    bias: Array


class LinearFit(NamedTuple):
    linear: Linear
    accuracy: float | None
    """Leaving out one group at a time, where that can be had."""
    accuracy_by_groups: list[tuple[int, float]]
    """Fitted on fewer groups, and checked on the others."""
    left_out: Array
    """The class of each checked row by the other groups, and else -1."""


def fit_linear(data: Embedded, classes: int, complete: int) -> LinearFit:
    """Ridge regression."""
    mean = data.rows.mean(axis=0, dtype=float)
    scale = _scale(data)
    targets = np.eye(classes)[data.labels]
    # A long weld counts for more than a short one, though not in proportion.
    weights = np.bincount(data.groups)[data.groups] ** -0.5
    weights /= np.bincount(data.labels, weights)[data.labels]
    ridge = _RIDGE * len(weights) / np.count_nonzero(~data.is_copy) * weights.mean() / weights
    caution = _CAUTION * np.eye(classes)[complete]
    # A class that one group alone has cannot be right when that group is left out.
    groups_with = np.array([len(np.unique(data.groups[data.labels == n])) for n in range(classes)])
    checked = data.checked & (groups_with[data.labels] > 1)
    labels = data.labels[checked]

    tried = []
    for layout_weight in _LAYOUT_WEIGHTS:
        factors = scale * np.where(np.arange(len(scale)) < len(scale) - _LAYOUT, 1, layout_weight)
        x = (data.rows - mean) * factors
        size = np.sqrt(np.mean(np.sum(x**2, axis=1)))
        x, factors = x / size, factors / size
        kernel = x @ x.T + 1 + np.diag(ridge)
        inverse = linalg.inv(kernel, assume_a="pos")
        dual, left_out = inverse @ targets, np.empty_like(targets)
        for group in np.unique(data.groups):
            own = np.flatnonzero(data.groups == group)
            left_out[own] = targets[own] - linalg.solve(inverse[np.ix_(own, own)], dual[own])
        slopes = factors[:, None] * (x.T @ dual)
        bias = dual.sum(axis=0) - mean @ slopes - caution
        if len(np.unique(labels)) < 2:
            return LinearFit(Linear(5 * slopes, 5 * bias), None, [], np.full(len(checked), -1))
        scores = left_out[checked] - caution
        inverse_temperature = best_inverse_temperature(scores, labels, most=20)
        # The layout also tells one camera set-up from another, so it has to win clearly.
        loss = balanced_loss(inverse_temperature * scores, labels) * (1.5 if layout_weight else 1.0)
        tried.append(
            (
                loss,
                Linear(inverse_temperature * slopes, inverse_temperature * bias),
                np.where(checked, (left_out - caution).argmax(axis=1), -1),
                kernel,
            )
        )
    _, linear, found, kernel = min(tried, key=lambda one: one[0])
    accuracy = float(np.mean(found[checked] == labels))

    names, rng, curve = np.unique(data.groups), np.random.default_rng(0), []
    for count in sorted({len(names) // 8, len(names) // 4, len(names) // 2} - {0}):
        right = []
        for _ in range(_DRAWS):
            fitted = np.isin(data.groups, rng.choice(names, count, replace=False))
            dual = linalg.solve(kernel[np.ix_(fitted, fitted)], targets[fitted], assume_a="pos")
            scores = kernel[np.ix_(checked & ~fitted, fitted)] @ dual - caution
            right += (scores.argmax(axis=1) == data.labels[checked & ~fitted]).tolist()
        curve += [(count, float(np.mean(right)))] if right else []
    return LinearFit(linear, accuracy, [*curve, (len(names) - 1, accuracy)], found)


def _scale(data: Embedded) -> Array:
    """Each feature counts the same, but a kind with many counts less for each."""
    sizes = [*data.feature_groups, _LAYOUT]
    spread = data.rows.std(axis=0, dtype=float)
    return np.asarray(np.repeat(sizes, sizes) ** -0.25 / (spread + 0.02 * spread.mean() + 1e-9))


def build_head(data: Embedded, linear: Linear, complete: int) -> tuple[bytes, list[float]]:
    """The head as ONNX, and the limits of its four distances."""
    real = _references(data, np.flatnonzero(~data.is_copy), _REFERENCES)
    chosen = np.r_[real, _references(data, np.flatnonzero(data.is_overexposed), _REFERENCES // 2)]
    references, is_complete = data.rows[chosen], data.labels[chosen] == complete
    parts = np.zeros((references.shape[1], 2))
    parts[:-_LAYOUT, 0], parts[-_LAYOUT:, 1] = _scale(data)[:-_LAYOUT] ** 2, 1.0

    rows, groups = data.rows[data.checked].astype(float), data.groups[data.checked]
    apart = np.sqrt(np.array([(rows - one) ** 2 @ parts for one in references]))
    apart[data.groups[chosen][:, None] == groups] = np.inf
    own = data.labels[data.checked] == complete
    overall = _limits(apart.min(axis=0), groups)
    # Good frames must fit closely. With too few good welds to say how closely, any weld's fit does.
    has_good_welds = len(np.unique(data.groups[chosen][is_complete])) > 1 and own.any()
    closely = (
        _limits(apart[is_complete].min(axis=0)[own], groups[own]) if has_good_welds else overall
    )

    model = onnx.parser.parse_model(_GRAPH)
    for name, values in {
        **linear._asdict(),
        "references": references,
        "parts": parts,
        "not_complete": np.where(is_complete, 0, 1e30)[:, None],
    }.items():
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(values.astype(np.float32), name)
        )
    return bytes(model.SerializeToString()), [*overall, *closely]


def _references(data: Embedded, rows: Array, count: int) -> Array:
    """About as many of each group and class."""
    cells = data.groups[rows] * (data.labels.max() + 1) + data.labels[rows]
    chance = np.cumsum(class_weights(cells))
    return rows.take(np.unique(np.searchsorted(chance, np.linspace(0, 0.999, count) * chance[-1])))


def _limits(distances: Array, groups: Array) -> list[float]:
    """Beyond the farthest left-out group, unless that one is itself far beyond the usual.

    The fewer groups there are, the wider the margin.
    """
    names = np.unique(groups)
    by_group = [np.quantile(distances[groups == name], 0.98, axis=0) for name in names]
    usual, farthest = np.quantile(by_group, [0.7, 1], axis=0)
    margin = len(names) ** -0.5
    limits = np.minimum(farthest * (1 + margin), usual * (1 + _USUAL_MARGINS * margin))
    return [max(float(limit), 1e-3) for limit in limits]
