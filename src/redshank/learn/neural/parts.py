"""Small parts that several networks share."""

from itertools import pairwise

from torch import Tensor, nn

REACH = 5.0
"""Inputs are clamped at this many standard deviations, or one rare value would swamp all that a network sees."""


def misfit(rebuilt: Tensor, rows: Tensor) -> Tensor:
    """Each input's error, as a Cauchy law's surprise: many odd inputs then count for more than one wild one."""
    return (1 + (rebuilt - rows).square()).log()


def dense_stack(*widths: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """From the first width to the last. The last layer is linear."""
    layers = [part for below, above in pairwise(widths) for part in (nn.Linear(below, above), activation())]
    return nn.Sequential(*layers[:-1])
