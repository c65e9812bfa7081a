"""Dense layers, and networks of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from redshank.learn.scorers.products import check_numbers, floats, in_blocks
from redshank.learn.scorers.scorer import Matrix, Scorer, require

_MOST_LAYERS, _MOST_UNITS = 32, 1 << 12
_LARGEST_SUM = 1e12  # so that no depth of layers can overflow


def _softmax(sums: np.ndarray) -> np.ndarray:
    powers = np.exp(sums - sums.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda sums: sums,
    "relu": lambda sums: np.maximum(sums, 0),
    "tanh": np.tanh,
    "logistic": lambda sums: 0.5 + 0.5 * np.tanh(0.5 * sums),
    "softmax": _softmax,
}


@dataclass(frozen=True)
class DenseLayer(Scorer):
    """`activation(rows @ weights + bias)`."""

    weights: Matrix  # (inputs, outputs)
    bias: Matrix
    activation: str

    @classmethod
    def of_probabilities(cls, weights: np.ndarray, bias: np.ndarray) -> "DenseLayer":
        """A softmax layer. A single column holds the log-odds of the second of two classes."""
        if len(bias) == 1:
            weights, bias = np.pad(weights, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
        return cls(floats(weights), floats(bias), "softmax")

    def __call__(self, rows: Matrix) -> np.ndarray:
        weights = self.weights.astype(np.float64)  # the rounding of 32 bits would grow from layer to layer
        sums = in_blocks(lambda block: block @ weights + self.bias, rows)
        return _ACTIVATIONS[self.activation](np.clip(sums, -_LARGEST_SUM, _LARGEST_SUM, out=sums))

    def check(self, inputs: int) -> int:
        _, outputs = check_numbers("weights", self.weights, inputs, None)
        check_numbers("biases", self.bias, outputs)
        require(outputs <= _MOST_UNITS, f"a layer may have at most {_MOST_UNITS:,} units")
        require(self.activation in _ACTIVATIONS, f"the activation must be one of {', '.join(_ACTIVATIONS)}")
        return outputs


@dataclass(frozen=True)
class Network(Scorer):
    """Each layer, which may be any scorer, takes the outputs of the one before."""

    layers: tuple[Scorer, ...]

    def __call__(self, rows: Matrix) -> np.ndarray:
        values: np.ndarray = rows
        for layer in self.layers:
            values = layer(floats(values))
        return values

    def check(self, inputs: int) -> int:
        require(0 < len(self.layers) <= _MOST_LAYERS, f"a network must have 1 to {_MOST_LAYERS} layers")
        for layer in self.layers:
            inputs = layer.check(inputs)
        return inputs
