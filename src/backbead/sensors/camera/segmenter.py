"""Learning the pool's outline from about ten drawn ones."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate

from backbead.core.arrays import Array
from backbead.core.progress import Progress, track
from backbead.learn.export import to_onnx
from backbead.learn.fit import find_device, repeatable
from backbead.sensors.camera.augment import random_warp, warped, with_disturbances
from backbead.sensors.camera.mobilenet import STAGE_CHANNELS, MobileNet
from backbead.sensors.camera.reduce import SIZE, network_input

_GRID = SIZE // 8
_WIDTH = 48
_BEND = 0.11
_COPIES, _STEPS, _BATCH = 1120, 700, 16


def _layer(inputs: int, size: int, dilation: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, _WIDTH, size, padding=dilation * (size // 2), dilation=dilation)
    return nn.Sequential(conv, nn.BatchNorm2d(_WIDTH), nn.ReLU())


class _Head(nn.Module):
    """Dilated layers see the whole pool at stride 16, and a last one places its edge at 8."""

    def __init__(self) -> None:
        super().__init__()
        self.coarse, self.fine = _layer(STAGE_CHANNELS[2], 1), _layer(STAGE_CHANNELS[1], 1)
        self.context = nn.ModuleList(_layer(_WIDTH, 3, dilation) for dilation in (1, 2, 4, 2))
        self.edge = nn.Conv2d(_WIDTH, 1, 3, padding=1)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        x = self.coarse(coarse)
        for layer in self.context:
            x = x + layer(x)
        logits: Tensor = self.edge(interpolate(x, _GRID, mode="bilinear") + self.fine(fine))
        return logits[:, 0]


class Segmenter(nn.Module):
    """From `network_input` to logits on a grid of 28 × 28."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        self.backbone, self.head = MobileNet(weights, stages=3), _Head()

    def maps(self, inputs: Tensor) -> list[Tensor]:
        level = 4 * inputs[:, :1].sqrt() - 2
        return list(self.backbone(level)[1:])

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.head(*self.maps(inputs))
        return logits


def train_segmenter(
    taught: Sequence[tuple[Array, Array]],
    weights: Path,
    *,
    seed: int,
    device: str,
    progress: Progress,
) -> bytes:
    """`taught` has reduced pictures, each with its outline in that picture's pixels."""
    rng, where = np.random.default_rng(seed), find_device(device)
    with repeatable(seed):
        network = Segmenter(weights).to(where)
        cached: list[list[Tensor]] = []
        for start in track(range(0, _COPIES, _BATCH), "Varying outlines", progress):
            copies = [_varied(rng, *taught[n % len(taught)]) for n in range(start, start + _BATCH)]
            inputs, masks = (
                torch.from_numpy(np.array(part)).to(where) for part in zip(*copies, strict=True)
            )
            with torch.no_grad():
                cached.append([*network.maps(inputs), masks])
        fine, coarse, masks = (torch.cat(part) for part in zip(*cached, strict=True))

        optimiser = torch.optim.AdamW(network.head.parameters(), weight_decay=0.05)
        rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=_STEPS)
        for _ in track(range(_STEPS), "Learning outlines", progress):
            batch = torch.randint(_COPIES, (_BATCH,))
            loss = binary_cross_entropy_with_logits(
                network.head(fine[batch], coarse[batch]), masks[batch]
            )
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            rates.step()
    return to_onnx(network, network_input(taught[0][0]))


def _varied(rng: np.random.Generator, picture: Array, outline: Array) -> tuple[Array, Array]:
    """Moved, scaled and bent hard, or the network would learn the place and not the looks."""
    if rng.random() < 0.5:
        picture, outline = picture[:, ::-1].copy(), outline * [-1, 1] + [SIZE - 1, 0]
    if rng.random() < 0.5:  # as from farther off, with the camera turned
        view = cv2.getRotationMatrix2D(
            (SIZE / 2, SIZE / 2), rng.uniform(-30, 30), rng.uniform(0.67, 1)
        )
        picture = cv2.warpAffine(picture, view, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
        outline = outline @ view[:, :2].T + view[:, 2]
    warp = random_warp(rng, shift=0.18, zoom=0.3, bend=_BEND)
    mask = np.zeros((SIZE, SIZE), np.float32)
    cv2.fillPoly(mask, [np.round(outline * 16).astype(np.int32)], 1.0, shift=4)
    picture, mask = with_disturbances(rng, warped(picture, warp)), warped(mask, warp)
    return network_input(picture), cv2.resize(mask, (_GRID, _GRID), interpolation=cv2.INTER_AREA)
