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


class StftCnn(Members):
    """Takes the pictures of `arc.picture`. The paper's layers have 19,099,203 parameters."""

    def __init__(self, classes: int, layers: Layers, pictures: Array) -> None:
        """`pictures` are some of those that it will learn from."""
        super().__init__()
        self.folds, self.kinds = [0], [0]
        self.colours = _RowColours(pictures) if layers.colours == "rows" else _Viridis()
        stack: list[nn.Module] = []
        channels, size = 3, np.array([COLUMNS, ROWS])
        for number, filters in enumerate(layers.filters):
            if number:
                stack.append(nn.MaxPool2d(2))
                size //= 2
            stack += [nn.Conv2d(channels, filters, layers.kernel), nn.ReLU()]
            channels, size = filters, size - layers.kernel + 1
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
