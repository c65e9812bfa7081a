"""Zanero and Savaresi's two tiers (2004): cluster payloads, then find outliers among header fields and those classes.

`points` turns packets into numbers. `tiers` holds the state and drives `kernels`, which take one packet at a time, so
that the result cannot depend on where a pane ends. `episodes` gathers odd packets for `detector`, and `wording` tells
how they differ.
"""

from redshank.detect.two_tier.detector import TwoTier

__all__ = ["TwoTier"]
