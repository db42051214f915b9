"""The network of Table 3 in "Application of Convolutional Neural Networks for Classifying
Penetration Conditions in GMAW Processes Using STFT of Welding Data"."""

import numpy as np
import torch
from matplotlib import colormaps
from torch import Tensor, nn

from backbead.learn.members import Members
from backbead.sensors.arc.design import Layers
from backbead.sensors.arc.picture import COLUMNS, ROWS


class StftCnn(Members):
    """Takes the pictures of `arc.picture`. The paper's layers have 19,099,203 parameters."""

    colours: Tensor

    def __init__(self, classes: int, layers: Layers) -> None:
        super().__init__()
        self.folds, self.kinds = [0], [0]
        colours = colormaps["viridis"](np.arange(256))[:, :3]
        self.register_buffer("colours", torch.tensor(colours, dtype=torch.float32))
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

    def forward(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.layers(self.colours[windows.long()].permute(0, 3, 1, 2))
        return logits[None]
