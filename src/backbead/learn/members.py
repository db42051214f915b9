"""What fitting and export ask of a network."""

import torch
from torch import Tensor, nn

from backbead.core.errors import UsageError


class Members(nn.Module):
    """One or more classifiers side by side, each with its own validation fold.

    `forward` takes (batch, ...) and gives logits of shape (members, batch, classes).
    """

    folds: list[int]
    """The fold that each member must not be fitted on."""
    kinds: list[int]
    """Members of one kind differ only in their fold."""

    def penalty(self) -> Tensor | float:
        return 0.0


class Single(Members):
    """A module that gives features, with a last layer. Its inputs are standardised."""

    mean: Tensor
    scale: Tensor

    def __init__(self, body: nn.Module, inputs: Tensor, classes: int) -> None:
        super().__init__()
        self.folds, self.kinds, inputs = [0], [0], inputs.float()
        axes = 0 if inputs.ndim == 2 else None  # a picture has one scale for all its pixels
        self.register_buffer("mean", inputs.mean(dim=axes))
        self.register_buffer("scale", 1 / (inputs.std(dim=axes) + 1e-3))
        self.body, self.last = body, nn.Linear(feature_count(body, inputs[:2]), classes)

    def forward(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.last(self.body((windows.float() - self.mean) * self.scale))
        return logits[None]


def feature_count(body: nn.Module, inputs: Tensor) -> int:
    features = body.eval()(inputs)
    if features.ndim != 2:
        raise UsageError(f"a network must give (batch, features), not {tuple(features.shape)}.")
    return int(features.shape[1])


class Vote(nn.Module):
    """The stored network: the members' logits, weighted, as probabilities."""

    weights: Tensor

    def __init__(self, members: Members, weights: Tensor) -> None:
        super().__init__()
        if weights.any() and not weights.all():
            _keep(members, weights != 0)
            weights = weights[weights != 0]
        self.members = members
        self.register_buffer("weights", weights[:, None, None])

    def forward(self, windows: Tensor) -> Tensor:
        return torch.softmax((self.members(windows) * self.weights).sum(dim=0), dim=-1)


def _keep(members: Members, voting: Tensor) -> None:
    """A member without a vote would only cost time. Every tensor has a row for each member."""
    members.zero_grad()
    for tensor in (*members.parameters(), *members.buffers()):
        tensor.data = tensor.data[voting]
