"""The four methods together, after the combination that labels MAWILab (Fontugne et al. 2010)."""

import numpy as np

from redshank.detect.backbone.backbone import Backbone
from redshank.detect.backbone.blame import merged
from redshank.detect.backbone.hough import Lines
from redshank.detect.backbone.kl_divergence import Histograms
from redshank.detect.backbone.method import Mark
from redshank.detect.backbone.sketch_gamma import GammaLaws
from redshank.detect.backbone.sketch_pca import Subspace
from redshank.detect.backbone.window import BINS, Window
from redshank.detect.site import Site
from redshank.schema.errors import UsageError
from redshank.schema.settings import Settings


class Vote(Backbone):
    name = "backbone-vote"
    methods = (Subspace, GammaLaws, Lines, Histograms)

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        if not 1 <= settings.backbone.votes <= len(self.methods):
            raise UsageError(f"backbone.votes must be from 1 to {len(self.methods)}")

    def verdict(self, window: Window, marks: list[Mark]) -> Mark | None:
        """Where enough methods name the party in the same bin, the mean score of that many of the surest."""
        votes, names = self.settings.backbone.votes, [method.name for method in self.methods]
        scores = np.zeros((len(names), BINS))
        for mark in marks:
            row, bins = scores[names.index(mark.reasons[0].method)], window.bins[mark.pieces]
            row[bins] = np.maximum(row[bins], mark.score)
        surest = np.sort(scores, axis=0)[-votes:]
        is_agreed = surest[0] > 0
        agreeing = [mark for mark in marks if is_agreed[window.bins[mark.pieces]].any()]
        return merged(agreeing, float(surest.mean(axis=0)[is_agreed].max())) if agreeing else None
