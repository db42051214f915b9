"""What fitting and export ask of a network."""

import torch
from torch import Tensor, nn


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
