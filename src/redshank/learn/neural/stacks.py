"""Plain stacks of dense layers."""

from itertools import pairwise

from torch import nn


def dense_stack(*widths: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """From the first width to the last. The last layer is linear."""
    layers = [part for below, above in pairwise(widths) for part in (nn.Linear(below, above), activation())]
    return nn.Sequential(*layers[:-1])
