"""The compact arc network: small perceptrons on the features of `arc.features`.

A campaign has thousands of windows and only tens of welds, and welds differ in ways that mean
nothing. So each input is taken at equal current, weighted by how well it tells states apart
against the scatter between welds, and in training gets offset noise of that same scatter.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from backbead.core.arrays import Array
from backbead.learn.effects import fit_effects
from backbead.learn.examples import Examples
from backbead.learn.members import Members
from backbead.sensors.arc.design import Layers
from backbead.sensors.arc.features import current_slopes

_CLIP = 6.0
_SIGNIFICANCE = 6.0
_NOISE_ROWS = 2048
_SCATTER_WINDOWS = 50_000
"""Of a larger campaign, an even share is enough to measure the scatter."""


class _Kind(NamedTuple):
    focus: float
    """How strongly inputs that say little on their own are turned down."""
    noise_scale: float
    """In units of that scatter. Above 1, since smoothing averages out noise, and not a weld."""
    sparsity: float


# Which suits depends on the cue, so all are fitted, and left-out welds weigh them.
_KINDS = (_Kind(0.0, 1.5, 6e-3), _Kind(1.0, 2.5, 2e-3), _Kind(2.0, 3.0, 1e-3))


class _Scatter(NamedTuple):
    """What one fold's fitting welds say of each input."""

    base: Array
    slope: Array
    scale: Array
    relevance: Array
    weld_offsets: Array
    between: Array


class Compact(Members):
    base: Tensor
    slope: Tensor
    scale: Tensor
    focus: Tensor
    offset_noise: Tensor
    sparsity: Tensor

    def __init__(self, examples: Examples, folds: Array, layers: Layers) -> None:
        super().__init__()
        self._width = width = layers.width
        scatters = [_scatter(examples, folds != fold) for fold in range(max(folds.max() + 1, 1))]
        self.folds = [fold for _ in _KINDS for fold in range(len(scatters))]
        self.kinds = [kind for kind in range(len(_KINDS)) for _ in scatters]
        members = [(kind, scatter) for kind in _KINDS for scatter in scatters]
        for name, rows in {
            "base": [scatter.base for _, scatter in members],
            "slope": [scatter.slope for _, scatter in members],
            "scale": [scatter.scale for _, scatter in members],
            "focus": [scatter.relevance**kind.focus for kind, scatter in members],
        }.items():
            self.register_buffer(name, torch.tensor(np.array(rows), dtype=torch.float32)[:, None])
        self.register_buffer(
            "offset_noise",
            torch.stack([k.noise_scale * _offset_noise(s) for k, s in members]),
            False,
        )
        self.register_buffer("sparsity", torch.tensor([kind.sparsity for kind, _ in members]))

        count, inputs, classes = len(members), examples.inputs[0].size, examples.classes
        self.gate = nn.Parameter(torch.ones(count, 1, inputs))
        # One product feeds both the hidden layer and a straight path to the logits.
        self.first = nn.Parameter(0.03 * torch.randn(count, inputs, width + classes))
        self.further = nn.ParameterList(
            torch.randn(count, width, width) / width**0.5 for _ in range(layers.depth - 1)
        )
        self.last = nn.Parameter(0.3 * torch.randn(count, width, classes) / width**0.5)
        self.first_bias = nn.Parameter(torch.zeros(count, 1, width + classes))
        self.further_bias = nn.ParameterList(torch.zeros(count, 1, width) for _ in self.further)

    def forward(self, windows: Tensor) -> Tensor:
        current_a = windows[:, :1]
        x = ((windows - self.base - self.slope * current_a) * self.scale).clamp(-_CLIP, _CLIP)
        if self.training:
            start = int(torch.randint(_NOISE_ROWS - len(windows), ()))
            x += self.offset_noise[:, start : start + len(windows)]
        mixed = x @ (self.first * (self.focus * self.gate).transpose(1, 2)) + self.first_bias
        hidden = silu(mixed[..., : self._width])
        for weights, bias in zip(self.further, self.further_bias, strict=True):
            hidden = hidden + silu(hidden @ weights + bias)
        return hidden @ self.last + mixed[..., self._width :]

    def penalty(self) -> Tensor:
        """Together, these two terms switch off whole inputs."""
        return self.sparsity @ (self.gate.abs().sum((1, 2)) + self.first.square().sum((1, 2)))


def _scatter(examples: Examples, fitted: Array) -> _Scatter:
    fitted = np.flatnonzero(fitted)[:: fitted.sum() // _SCATTER_WINDOWS + 1]
    inputs = examples.inputs[fitted].astype(float)
    labels, welds = examples.labels[fitted], examples.welds[fitted]
    current_a = inputs[:, 0].copy()
    effects = fit_effects(inputs, np.eye(examples.classes)[labels], welds, current_a)
    slope = current_slopes(current_a, inputs, labels)
    slope[0] = 0.0  # the current itself
    floor = 0.01 * inputs.std(axis=0) + 1e-4
    inputs -= current_a[:, None] * slope
    base, scale = inputs.mean(axis=0), 1 / (inputs.std(axis=0) + floor)
    inputs = ((inputs - base) * scale).clip(-_CLIP, _CLIP)

    class_means, own_class = _means(inputs, labels)
    inputs -= own_class
    weld_offsets, own_weld = _means(inputs, welds)
    within = (inputs - own_weld).var(axis=0)
    # Class means soak up some of the scatter, and with a weld a class, all of it.
    weld_offsets /= np.sqrt(max(len(weld_offsets) - len(class_means), 1))
    between = (weld_offsets**2).sum(axis=0) + 0.02 * within
    clarity = class_means.var(axis=0) / (between + within / 4 + 1e-3) + 1e-9
    relevance = clarity / (clarity + np.quantile(clarity, 0.9))
    # What only tells one setting from another must not pass for a cue.
    trust = effects.trust(_SIGNIFICANCE)
    trust[0], relevance = 0.0, relevance * (trust > 0) + 1e-9
    scale, weld_offsets, between = scale * trust, weld_offsets * trust, between * trust**2
    return _Scatter(base, slope, scale, relevance / relevance.max(), weld_offsets, between)


def _means(values: Array, groups: Array) -> tuple[Array, Array]:
    """Each group's mean, and for each row that of its group."""
    names, rows = np.unique(groups, return_inverse=True)
    means = np.array([values[groups == name].mean(axis=0) for name in names])
    return means, means[rows]


def _offset_noise(scatter: _Scatter) -> Tensor:
    """Offsets of made-up welds: mixtures of the real ones, and a little of their own."""
    offsets = torch.tensor(scatter.weld_offsets, dtype=torch.float32)
    own = torch.tensor(np.sqrt(scatter.between), dtype=torch.float32)
    return torch.randn(_NOISE_ROWS, len(offsets)) @ offsets + 0.4 * own * torch.randn(
        _NOISE_ROWS, len(own)
    )
