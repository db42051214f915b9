"""The camera networks, up to their features. Each takes `network_input`."""

from pathlib import Path

import torch
from torch import Tensor, nn

from backbead.sensors.camera.inception_resnet import InceptionResNet
from backbead.sensors.camera.mobilenet import STAGE_CHANNELS, MobileNet


class CompactBackbone(nn.Module):
    """Mean and spread of MobileNetV4's maps at five depths, on the picture's local contrast."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        self.mobilenet = MobileNet(weights)
        self.groups = [channels for channels in STAGE_CHANNELS for _ in ("mean", "spread")]
        """How many features of each kind it gives, in order."""

    def forward(self, inputs: Tensor) -> Tensor:
        parts = []
        for stage, maps in enumerate(self.mobilenet(inputs[:, 1:])):
            mean = maps.mean(dim=(2, 3), keepdim=True)
            apart = maps - mean
            spread = ((apart * apart).mean(dim=(2, 3), keepdim=True) + 1e-6).sqrt()
            # These stages end in a ReLU, and a root evens out their few large values.
            is_rectified = stage not in (2, 3)
            parts += [(part + 1e-4).sqrt() if is_rectified else part for part in (mean, spread)]
        return torch.cat(parts, dim=1).flatten(1)


class PaperBackbone(nn.Module):
    """Inception-ResNet on the picture itself."""

    def __init__(self, *, se: bool) -> None:
        super().__init__()
        self.network = InceptionResNet(se=se)

    def forward(self, inputs: Tensor) -> Tensor:
        features: Tensor = self.network(inputs[:, :1])
        return features
