"""Denning's operational model: each metric against a fixed limit."""

import numpy as np

from redshank.detect.baseline.methods.method import Method, Verdict, Window


class Threshold(Method):
    """The limit is what is ordinary for any host, times the metric's margin. Nothing is learnt."""

    scales = (0, 1, 2)
    usual_is = "up to {} is ordinary for any host"

    def judge(self, window: Window) -> Verdict:
        ordinary = np.broadcast_to(self.profiles.ordinary[window.scale], window.values.shape)
        return Verdict(self.profiles.margins_above(window.values, ordinary), ordinary)
