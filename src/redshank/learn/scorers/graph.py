"""A neural network as an ONNX graph, scored by ONNX Runtime."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from redshank.learn.scorers.scorer import Matrix, Scorer, require

_LARGEST = 1e12


@dataclass(frozen=True)
class Graph(Scorer):
    """The graph takes blocks of a fixed number of rows, so that the size of every tensor is known before it runs."""

    onnx: bytes

    def __call__(self, rows: Matrix) -> Matrix:
        (taken,), (given,) = self._session.get_inputs(), self._session.get_outputs()
        size, wanted, name = taken.shape[0], [given.name], taken.name
        outputs = np.empty((len(rows), self._widths[1]), np.float32)
        for first in range(0, len(rows), size):
            part = rows[first : first + size]
            block = part if len(part) == size else np.pad(part, ((0, size - len(part)), (0, 0)))
            outputs[first : first + size] = self._session.run(wanted, {name: block})[0][: len(part)]
        # Only a row far outside all that was learned can overflow, so it counts as extreme.
        return np.clip(np.nan_to_num(outputs, copy=False, nan=_LARGEST), -_LARGEST, _LARGEST, out=outputs)

    def check(self, inputs: int) -> int:
        require(self._widths[0] == inputs, "the graph does not take the model's inputs")
        try:
            self(np.zeros((1, inputs), np.float32))
        except Exception as error:  # ONNX Runtime's errors have no other base
            raise ValueError(f"the graph cannot be run: {' '.join(str(error).split())}") from None
        return self._widths[1]

    @cached_property
    def _widths(self) -> tuple[int, int]:
        from redshank.learn.scorers.graph_checks import checked_widths  # other models need no ONNX

        return checked_widths(self.onnx)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        self._widths  # noqa: B018  (nothing unchecked reaches the runtime)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # `Model.outputs` already has a block on every core
        options.log_severity_level = 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        return onnxruntime.InferenceSession(self.onnx, options, ["CPUExecutionProvider"], enable_fallback=False)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Graph, (self.onnx,)  # without the session
