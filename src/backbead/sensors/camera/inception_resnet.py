"""The networks of "Prediction of Medium-Thick Plates Weld Penetration States in Cold Metal
Transfer Plus Pulse Welding Based on Deep Learning Model": Inception-ResNet v1, with or without
a squeeze-and-excitation block after each A, B and C block."""

import torch
from torch import Tensor, nn

_Size = int | tuple[int, int]
_SE_REDUCTION = 16
_OPEN_GATE = 3.0


def _conv(
    inputs: int, outputs: int, size: _Size, stride: int = 1, *, pad: bool = True
) -> nn.Module:
    padding = "same" if pad and stride == 1 else "valid"
    conv = nn.Conv2d(inputs, outputs, size, stride, padding, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs, eps=1e-3), nn.ReLU())


def _chain(inputs: int, *layers: tuple[int, _Size], last_stride: int = 1) -> nn.Module:
    convs = []
    for place, (outputs, size) in enumerate(layers, 1):
        convs.append(_conv(inputs, outputs, size, last_stride if place == len(layers) else 1))
        inputs = outputs
    return nn.Sequential(*convs)


class _Branches(nn.ModuleList):
    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self], dim=1)


class _Excitation(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = channels // _SE_REDUCTION
        widen = nn.Linear(narrow, channels)
        # Half-closed gates in a row would shrink the features 32-fold, and stall the learning.
        nn.init.constant_(widen.bias, _OPEN_GATE)
        self.gate = nn.Sequential(nn.Linear(channels, narrow), nn.ReLU(), widen, nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        weights: Tensor = self.gate(x.mean(dim=(2, 3)))
        return x * weights[..., None, None]


class _Block(nn.Module):
    def __init__(
        self, channels: int, width: int, tails: list[list[_Size]], scale: float, *, se: bool
    ) -> None:
        super().__init__()
        self.branches = _Branches(
            _chain(channels, *((width, size) for size in (1, *tail))) for tail in tails
        )
        self.merge, self._scale = nn.Conv2d(width * len(tails), channels, 1), scale
        self.excitation = _Excitation(channels) if se else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        mixed: Tensor = self.excitation((x + self._scale * self.merge(self.branches(x))).relu())
        return mixed


class InceptionResNet(nn.Sequential):
    """From grey pictures, shape (batch, 1, 224, 224), to 1,792 features. 5, 10 and 5 blocks."""

    features = 1792

    def __init__(self, *, se: bool) -> None:
        stem = [
            _conv(3, 32, 3, 2),
            _conv(32, 32, 3, pad=False),
            _conv(32, 64, 3),
            nn.MaxPool2d(3, 2),
            _conv(64, 80, 1),
            _conv(80, 192, 3, pad=False),
            _conv(192, 256, 3, 2),
        ]
        reduction_a = [
            _conv(256, 384, 3, 2),
            _chain(256, (192, 1), (192, 3), (256, 3), last_stride=2),
            nn.MaxPool2d(3, 2),
        ]
        reduction_b = [
            _chain(896, (256, 1), (384, 3), last_stride=2),
            _chain(896, (256, 1), (256, 3), last_stride=2),
            _chain(896, (256, 1), (256, 3), (256, 3), last_stride=2),
            nn.MaxPool2d(3, 2),
        ]
        super().__init__(
            *stem,
            *(_Block(256, 32, [[], [3], [3, 3]], 0.17, se=se) for _ in range(5)),
            _Branches(reduction_a),
            *(_Block(896, 128, [[], [(1, 7), (7, 1)]], 0.1, se=se) for _ in range(10)),
            _Branches(reduction_b),
            *(_Block(1792, 192, [[], [(1, 3), (3, 1)]], 0.2, se=se) for _ in range(5)),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Dropout(0.2),
        )

    def forward(self, x: Tensor) -> Tensor:
        features: Tensor = super().forward(x.expand(-1, 3, -1, -1))  # type: ignore[no-untyped-call]
        return features
