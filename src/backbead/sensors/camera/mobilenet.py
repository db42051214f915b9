"""MobileNetV4-Conv-Small (Qin et al., "MobileNetV4: Universal Models for the Mobile Ecosystem").

Its layers are named as in the published weights, so that those load as they are.
"""

from collections import OrderedDict
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import conv2d

from backbead.core.errors import BackbeadError, InputError

HUB_MODEL = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
HUB_REVISION = "331fb803779522b685cf942e15f914fb6741c1eb"
STAGE_CHANNELS = (32, 64, 96, 128, 960)
"""At strides 4, 8, 16, 32 and 32."""


def _conv(
    inputs: int, outputs: int, size: int, stride: int = 1, *, norm: str = "bn", relu: bool = True
) -> nn.Sequential:
    """With `inputs` 0, depthwise."""
    groups = 1 if inputs else outputs
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv=nn.Conv2d(
            inputs or outputs, outputs, size, stride, size // 2, groups=groups, bias=False
        )
    )
    layers[norm] = nn.BatchNorm2d(outputs)
    if relu:
        layers["relu"] = nn.ReLU()
    return nn.Sequential(layers)


class _Bottleneck(nn.Sequential):
    """The universal inverted bottleneck. A depthwise size of 0 leaves that layer out."""

    def __init__(self, inputs: int, wide: int, outputs: int, start: int, middle: int) -> None:
        super().__init__()
        self._keeps_shape = inputs == outputs
        if start:
            self.dw_start = _conv(0, inputs, start, relu=False)
        self.pw_exp = _conv(inputs, wide, 1)
        if middle:
            self.dw_mid = _conv(0, wide, middle, 1 if self._keeps_shape else 2)
        self.pw_proj = _conv(wide, outputs, 1, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        changed: Tensor = super().forward(x)  # type: ignore[no-untyped-call]
        return x + changed if self._keeps_shape else changed


class MobileNet(nn.Module):
    """Takes grey pictures, and gives the maps of its first `stages` stages."""

    def __init__(self, weights: Path, *, stages: int = 5) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = nn.Conv2d(3, 32, 3, 2, 1, bias=False), nn.BatchNorm2d(32)
        third = [(64, 192, 96, 5, 5), *4 * [(96, 192, 96, 0, 3)], (96, 384, 96, 3, 0)]
        fourth = [(96, 576, 128, 3, 3), (128, 512, 128, 5, 5), (128, 512, 128, 0, 5)]
        fourth += [(128, 384, 128, 0, 5), *2 * [(128, 512, 128, 0, 3)]]
        blocks: list[list[nn.Module]] = [
            [_conv(32, 32, 3, 2, norm="bn1"), _conv(32, 32, 1, norm="bn1")],
            [_conv(32, 96, 3, 2, norm="bn1"), _conv(96, 64, 1, norm="bn1")],
            [_Bottleneck(*shape) for shape in third],
            [_Bottleneck(*shape) for shape in fourth],
            [_conv(128, 960, 1, norm="bn1")],
        ]
        self.blocks = nn.ModuleList(nn.Sequential(*stage) for stage in blocks[:stages])
        try:
            published = load_file(weights)
            self.load_state_dict({name: published[name] for name in self.state_dict()})
        except (OSError, SafetensorError, KeyError, RuntimeError):
            raise InputError(
                f"{weights}: these are not the weights. Expected model.safetensors of {HUB_MODEL}."
            ) from None
        self.eval()

    def train(self, mode: bool = True) -> "MobileNet":
        """Batches of near-identical frames would spoil the published batch statistics."""
        return super().train(False)

    def forward(self, x: Tensor) -> list[Tensor]:
        # Grey is three equal colours, so one sum of their weights does for all.
        stem = self.conv_stem.weight.sum(dim=1, keepdim=True)
        x, maps = self.bn1(conv2d(x, stem, stride=2, padding=1)).relu(), []
        for stage in self.blocks:
            x = stage(x)
            maps.append(x)
        return maps


def find_weights(given: str | Path | None) -> Path:
    """The file that the user named, else the published weights, downloaded once."""
    if given is not None:
        return Path(given)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(HUB_MODEL, "model.safetensors", revision=HUB_REVISION)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(HUB_MODEL, "model.safetensors", revision=HUB_REVISION))
    except Exception as error:  # the hub's client passes on its HTTP library's errors
        raise BackbeadError(
            f"The download of the pretrained weights failed ({type(error).__name__}). On a PC "
            f"with a network, fetch https://huggingface.co/{HUB_MODEL}/resolve/{HUB_REVISION}/"
            "model.safetensors, and name that file with --weights."
        ) from None
