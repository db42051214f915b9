"""From torch to ONNX."""

import logging
import warnings

import numpy as np
import torch

from backbead.core.arrays import Array
from backbead.core.errors import BackbeadError
from backbead.engine.network import Network

_TOLERANCE = 1e-3


def to_onnx(network: torch.nn.Module, example: Array) -> bytes:
    """A graph for one row at a time, with its weights inside. `example` is one row."""
    # The exporter reports, among others, every optional package that it lacks.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.cpu().eval(),
            (torch.from_numpy(example[None]),),
            input_names=["input"],
            output_names=["output"],
            external_data=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # These hold stack traces, with the paths of the machine that trained.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")
    onnx = bytes(model.SerializeToString())
    with torch.no_grad():
        require_parity(
            Network(onnx).run(example)[0], network(torch.from_numpy(example[None]))[0].numpy()
        )
    return onnx


def require_parity(exported: Array, trained: Array) -> None:
    apart = np.abs(exported - trained).max() / max(np.abs(trained).max(), 1.0)
    if not apart <= _TOLERANCE:
        raise BackbeadError(
            f"The exported network differs from the trained one by {apart:.2g}, so no model was "
            "written. Install the versions in constraints.txt, and train again."
        )
