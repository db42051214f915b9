"""The network of Table 3 in "Application of Convolutional Neural Networks for Classifying
Penetration Conditions in GMAW Processes Using STFT of Welding Data"."""

import numpy as np
import torch
from matplotlib import colormaps
from torch import Tensor, nn

from backbead.learn.members import Members


class StftCnn(Members):
    """Takes the pictures of `arc.picture`. With three classes it has 19,099,203 parameters."""

    colours: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.folds, self.kinds = [0], [0]
        colours = colormaps["viridis"](np.arange(256))[:, :3]
        self.register_buffer("colours", torch.tensor(colours, dtype=torch.float32))
        self.layers = nn.Sequential(
            nn.Conv2d(3, 32, 3),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(32, 64, 3),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(64, 128, 3),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(148_480, 128),
            nn.ReLU(),
            nn.Dropout(0.3),
            nn.Linear(128, classes),
        )
        # The paper's network was built in Keras, which starts like this.
        for name, parameter in self.layers.named_parameters():
            (nn.init.zeros_ if name.endswith("bias") else nn.init.xavier_uniform_)(parameter)

    def forward(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.layers(self.colours[windows.long()].permute(0, 3, 1, 2))
        return logits[None]
