"""The camera's own networks by name. Each loads torch only when it is built."""

from functools import partial
from typing import Any

from backbead.learn.architectures import Architecture, BuildContext, PaperRecipe, Schedule

_FINE_TUNING = Schedule(12, 32, 2e-4, 480, decay=0.85, patience=4, validation_windows=300)
_FROM_SCRATCH = Schedule(30, 32, 5e-4, 640, decay=0.92, patience=8, validation_windows=300)
_PAPER = PaperRecipe(
    Schedule(
        10, 32, 1e-3, patience=10, sgd_weight_decay=0.005, validation_windows=1490, least_steps=300
    ),
    shares=(5810, 1490, 1002),
)


def _compact(context: BuildContext) -> Any:
    from backbead.sensors.camera.backbones import CompactBackbone
    from backbead.sensors.camera.mobilenet import find_weights

    return CompactBackbone(find_weights(context.options.weights))


def _inception(context: BuildContext, *, se: bool) -> Any:
    from backbead.sensors.camera.backbones import PaperBackbone

    return PaperBackbone(se=se)


NETWORKS = [
    Architecture("compact", "camera", "picture", _compact, _FINE_TUNING),
    *(
        Architecture(name, "camera", "picture", partial(_inception, se=se), _FROM_SCRATCH, _PAPER)
        for name, se in (("se-inception-resnet", True), ("inception-resnet", False))
    ),
]
