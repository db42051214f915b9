"""From torch to ONNX."""

import logging
import warnings

import torch

from backbead.core.arrays import Array


def to_onnx(network: torch.nn.Module, example: Array) -> bytes:
    """A graph for one row at a time, with its weights inside. `example` is one row."""
    # The exporter reports, among others, every optional package that it lacks.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.cpu().eval(),
            (torch.from_numpy(example[None]),),
            input_names=["windows"],
            output_names=["probabilities"],
            external_data=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # These hold stack traces, with the paths of the machine that trained.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")
    return bytes(model.SerializeToString())
