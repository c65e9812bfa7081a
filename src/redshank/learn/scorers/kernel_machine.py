"""Weighted sums of Gaussian bumps: support vector machines and RBF networks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from redshank.learn.scorers.products import check_numbers, floats, in_blocks, squared_norms
from redshank.learn.scorers.scorer import Matrix, Scorer, require

_LEAST_EXPONENT = -60.0  # below it the products turn denormal, which is many times slower
_MOST_CENTRES, _MOST_OUTPUTS, _LARGEST_GAMMA = 1 << 16, 1 << 12, 1e6


@dataclass(frozen=True)
class KernelMachine(Scorer):
    """`exp(-gamma * |row - centre|²) @ weights + bias`."""

    centres: Matrix
    gamma: float
    weights: Matrix  # (centres, outputs)
    bias: Matrix

    def __call__(self, rows: Matrix) -> np.ndarray:
        sums = in_blocks(lambda block: self._bumps(block) @ self.weights, rows, spare=2)
        return sums.astype(np.float64) + self.bias

    def _bumps(self, block: Matrix) -> Matrix:
        block[:, -1] = squared_norms(block[:, :-2])
        exponents = block @ self._expanded
        np.exp(np.clip(exponents, _LEAST_EXPONENT, 0, out=exponents), out=exponents)
        return exponents

    @cached_property
    def _expanded(self) -> Matrix:
        """Times (row, 1, |row|²), this gives the whole exponent in one product."""
        terms = [2 * self.centres.T, -squared_norms(self.centres), np.full(len(self.centres), -1)]
        return floats(self.gamma * np.vstack(terms))

    def check(self, inputs: int) -> int:
        centres, _ = check_numbers("centres", self.centres, None, inputs)
        _, outputs = check_numbers("weights", self.weights, centres, None)
        check_numbers("biases", self.bias, outputs)
        require(centres <= _MOST_CENTRES and outputs <= _MOST_OUTPUTS, "the kernel machine is too large")
        require(0 < self.gamma <= _LARGEST_GAMMA, f"gamma must lie between 0 and {_LARGEST_GAMMA:g}")
        return outputs
