"""The network of Table 3 in "Application of Convolutional Neural Networks for Classifying
Penetration Conditions in GMAW Processes Using STFT of Welding Data"."""

import numpy as np
import torch
from matplotlib import colormaps
from torch import Tensor, nn

from backbead.core.arrays import Array
from backbead.learn.members import Members
from backbead.sensors.arc.design import Layers
from backbead.sensors.arc.picture import COLUMNS, ROWS

_BROAD_ROWS = 15
_STEADY_NOISE = 0.2


class _Viridis(nn.Module):
    table: Tensor

    def __init__(self) -> None:
        super().__init__()
        table = colormaps["viridis"](np.arange(256))[:, :3]
        self.register_buffer("table", torch.tensor(table, dtype=torch.float32))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.table[pictures.long()]


class _RowColours(nn.Module):
    """The level; that against its frequency's usual level; and against its mean in this picture.

    On one colour scale, the tenths of a decibel that a volt makes are lost.
    """

    usual: Tensor
    scale: Tensor

    def __init__(self, pictures: Array) -> None:
        super().__init__()
        levels = torch.from_numpy(pictures).float()
        self.register_buffer("usual", levels.mean(dim=(0, 1)))
        self.register_buffer("scale", 1 / (levels.std(dim=(0, 1)) + 1))

    def forward(self, pictures: Tensor) -> Tensor:
        levels = pictures.float()
        own = levels.mean(dim=1, keepdim=True)
        channels = levels / 128 - 1, (levels - self.usual) * self.scale, (levels - own) * self.scale
        return torch.stack(channels, dim=-1)


class _Contrasts(nn.Module):
    """What is steady in a picture, what is brief, and what is brief over a broad band.

    The steady part is whitened. A volt moves it by far less than the settings do, and gradient
    descent would take very long to find that among strongly correlated rows.
    """

    usual: Tensor
    whitening: Tensor
    scale: Tensor
    broadening: Tensor

    def __init__(self, pictures: Array, labels: Array) -> None:
        super().__init__()
        levels, states = torch.from_numpy(pictures).float(), torch.from_numpy(labels)
        steady = levels.mean(dim=1)
        within = torch.cat(
            [steady[states == n] - steady[states == n].mean(0) for n in {*labels.tolist()}]
        )
        variances, axes = torch.linalg.eigh((within.T @ within).double() / len(within))
        self.register_buffer("usual", steady.mean(dim=0))
        self.register_buffer("whitening", (axes * (variances + 0.3).rsqrt() @ axes.T).float())
        self.register_buffer("scale", 1 / ((levels - steady[:, None]).std(dim=(0, 1)) + 1))
        rows = torch.arange(ROWS)
        bell = torch.exp(-0.5 * ((rows[:, None] - rows) / _BROAD_ROWS) ** 2)
        self.register_buffer("broadening", 2 * bell / bell.sum(dim=0))

    def forward(self, pictures: Tensor) -> Tensor:
        levels = pictures.float()
        own = levels.mean(dim=1, keepdim=True)
        steady, brief = (own - self.usual) @ self.whitening, (levels - own) * self.scale
        if self.training:  # or it would know each training weld by its spectrum
            steady = steady + _STEADY_NOISE * torch.randn_like(steady)
        return torch.stack([steady.expand_as(levels), brief, brief @ self.broadening], dim=-1)


class _MeanOverTime(nn.Module):
    """Before a dense layer, this gives that layer the same weights at every time."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.mean(dim=2)


class StftCnn(Members):
    """Takes the pictures of `arc.picture`. The paper's layers have 19,099,203 parameters."""

    def __init__(self, classes: int, layers: Layers, pictures: Array, labels: Array) -> None:
        """`pictures` are some of those that it will learn from."""
        super().__init__()
        self.folds, self.kinds = [0], [0]
        self.colours = (
            _Contrasts(pictures, labels)
            if layers.colours == "contrasts"
            else _RowColours(pictures)
            if layers.colours == "rows"
            else _Viridis()
        )
        stack: list[nn.Module] = []
        channels, size = 3, np.array([COLUMNS, ROWS])
        for number, filters in enumerate(layers.filters):
            if number:
                stack.insert(-1, nn.MaxPool2d(2))  # before the ReLU: the same, for a quarter of it
                size //= 2
            stack += [nn.Conv2d(channels, filters, layers.kernel), nn.ReLU()]
            channels, size = filters, size - layers.kernel + 1
        if layers.is_tied_in_time:
            stack.append(_MeanOverTime())
            size[0] = 1
        stack.append(nn.Flatten())
        inputs = channels * int(size.prod())
        for _ in range(layers.depth):
            stack += [nn.Linear(inputs, layers.width), nn.ReLU(), nn.Dropout(layers.dropout)]
            inputs = layers.width
        self.layers = nn.Sequential(*stack, nn.Linear(inputs, classes))
        # The paper's network was built in Keras, which starts like this.
        for name, parameter in self.layers.named_parameters():
            (nn.init.zeros_ if name.endswith("bias") else nn.init.xavier_uniform_)(parameter)
        self.layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.layers(self.colours(windows).permute(0, 3, 1, 2))
        return logits[None]
