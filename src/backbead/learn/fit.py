"""The training loop."""

import copy
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from backbead.core.arrays import Array
from backbead.core.errors import UsageError
from backbead.core.progress import Progress
from backbead.learn.architectures import Schedule
from backbead.learn.examples import Examples, Rows, class_weights, edge_weights
from backbead.learn.members import Members


def find_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("torch finds no CUDA GPU here. Leave the device out, or choose cpu.")
    return torch.device(name)


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Seed torch and rule out its unrepeatable kernels, leaving the caller's settings alone."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    with torch.random.fork_rng(), torch.backends.cudnn.flags(enabled=True, deterministic=True):
        torch.manual_seed(seed)
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """A small network gains nothing from more, and its last digits would depend on how many."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def fit(
    network: Members,
    examples: Examples,
    rows: Array,
    folds: Array,
    schedule: Schedule,
    progress: Progress,
) -> dict[str, list[float]]:
    """Fit each member on the `rows` outside its fold. Gives the curves of a `Validation`."""
    device = next(network.parameters()).device
    may_fit = folds[None] != np.array(network.folds)[:, None]
    left_out = rows[~may_fit.all(axis=0)[rows]]
    left_out = left_out[:: len(left_out) // schedule.validation_windows + 1]
    fitted = rows[may_fit.any(axis=0)[rows]]
    chances = class_weights(examples.labels[fitted]) * edge_weights(examples)[fitted]
    optimiser = (
        torch.optim.Adam(network.parameters(), fused=True)
        if schedule.sgd_weight_decay is None
        else torch.optim.SGD(
            network.parameters(), momentum=0.9, weight_decay=schedule.sgd_weight_decay
        )
    )

    curves: dict[str, list[float]] = defaultdict(list)
    losses, best = curves["loss_by_epoch"], None
    for epoch in range(schedule.epochs):
        progress("Training", epoch, schedule.epochs)
        network.train()
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * schedule.decay**epoch
        batch_scores = []
        for batch in _batches(fitted, chances, schedule):
            logits = network(torch.from_numpy(examples.inputs[batch]).to(device))
            labels = torch.from_numpy(examples.labels[batch]).to(device).expand(len(logits), -1)
            each = cross_entropy(
                logits.transpose(1, 2),
                labels,
                reduction="none",
                label_smoothing=schedule.label_smoothing,
            )
            weights = torch.from_numpy(may_fit[:, batch]).to(device)
            by_member = (each * weights).sum(dim=1) / weights.sum(dim=1).clamp(min=1)
            optimiser.zero_grad(set_to_none=False)  # new ones would have to be paged in
            torch.autograd.backward(by_member.sum() + network.penalty())
            optimiser.step()
            right = (logits.argmax(dim=2) == labels)[weights].float().mean()
            batch_scores.append((by_member.mean().item(), right.item()))
        fit_loss, fit_accuracy = np.nanmean(batch_scores, axis=0).tolist()
        curves["fit_loss_by_epoch"].append(fit_loss)
        curves["fit_accuracy_by_epoch"].append(fit_accuracy)

        logits = left_out_logits(network, examples.inputs, left_out, folds)
        mean, truth = logits.mean(axis=0), examples.labels[left_out]
        losses.append(balanced_loss(mean, truth))
        curves["accuracy_by_epoch"].append(float(np.mean(mean.argmax(axis=1) == truth)))
        if schedule.patience is not None:
            if losses[-1] <= min(losses):
                best = copy.deepcopy(network.state_dict())
            elif epoch - int(np.argmin(losses)) >= schedule.patience:
                break
    if best is not None:
        network.load_state_dict(best)
    progress("Training", schedule.epochs, schedule.epochs)
    return curves


def _batches(rows: Array, chances: Array, schedule: Schedule) -> list[Array]:
    if schedule.epoch_windows is None:
        drawn = rows[torch.randperm(len(rows)).numpy()]
    else:
        bounds = np.cumsum(chances)
        draws = torch.rand(schedule.epoch_windows, dtype=torch.float64).numpy()
        drawn = rows[np.searchsorted(bounds, draws * bounds[-1])]
    return [drawn[start : start + schedule.batch] for start in range(0, len(drawn), schedule.batch)]


def balanced_loss(logits: Array, labels: Array) -> float:
    shifted = logits - logits.max(axis=1, keepdims=True)
    each = np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(labels)), labels]
    return float(np.average(each, weights=class_weights(labels)))


@torch.no_grad()
def run(network: torch.nn.Module, inputs: Rows, rows: Array) -> Iterator[Tensor]:
    """The network's output for `rows`, in batches that fit in memory."""
    network.eval()
    device = next(network.parameters()).device
    size = max(2**18 // inputs[0].size, 8)
    for start in range(0, len(rows), size):
        yield network(torch.from_numpy(inputs[rows[start : start + size]]).to(device)).cpu()


def left_out_logits(network: Members, inputs: Rows, rows: Array, folds: Array) -> Array:
    """Shape (kinds, rows, classes): each row from the members that were not fitted on it."""
    logits = torch.cat(list(run(network, inputs, rows)), dim=1).numpy()
    by_kind = logits.reshape(len(set(network.kinds)), -1, *logits.shape[1:])
    return np.asarray(by_kind[:, folds[rows], np.arange(len(rows))], dtype=float)
