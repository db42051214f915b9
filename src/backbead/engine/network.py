"""Running a stored network with ONNX Runtime."""

import hashlib
import os
import tempfile
from functools import cached_property

from backbead.core.arrays import Array
from backbead.core.errors import InputError


class Network:
    """A stored ONNX graph, ready to run.

    Parameters
    ----------
    onnx : bytes
        The graph, with its weights inside.
    """

    def __init__(self, onnx: bytes) -> None:
        self.onnx = onnx
        # Read at import: without it, the library sends telemetry.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # A graph may name outside files as its weights. It finds none here.
        with tempfile.TemporaryDirectory() as empty:
            options.add_session_config_entry(
                "session.model_external_initializers_file_folder_path", empty
            )
            try:
                self._session = onnxruntime.InferenceSession(
                    onnx, options, providers=["CPUExecutionProvider"]
                )
                self._input = self._session.get_inputs()[0].name
            except Exception:  # the library's errors share no narrower base
                raise InputError("its network is damaged. Copy the model again.") from None
        self._outputs = [output.name for output in self._session.get_outputs()]

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.onnx).hexdigest()

    def __reduce__(self) -> tuple[type["Network"], tuple[bytes]]:
        """For workers."""
        return Network, (self.onnx,)

    def run(self, row: Array) -> list[Array]:
        """Every output for one row. Never a batch: its size would change the last digits."""
        try:
            outputs = self._session.run(self._outputs, {self._input: row[None]})
        except Exception:
            raise InputError(
                "the model's network does not fit the rest of it. Copy or train it again."
            ) from None
        return [output[0] for output in outputs]
