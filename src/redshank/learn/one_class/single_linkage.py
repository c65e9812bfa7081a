"""Single-linkage clustering, after Portnoy, Eskin and Stolfo."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist

from redshank.learn.contract import OneClass, Training
from redshank.learn.sampling import sampled
from redshank.learn.scorers.neighbours import NeighbourDistance
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.settings import Share


@dataclass(kw_only=True, repr=False, eq=False)
class SingleLinkage(OneClass):
    """The distance to the nearest member of a large cluster, which is the link that would join a row to it."""

    linked_share: Share = 0.8  # of the links that would join all rows, the shortest are made
    small_share: Share = 0.06
    max_rows: Annotated[int, Field(ge=1, le=20_000)] = 4_000  # memory grows with its square

    def fit_scorer(self, training: Training) -> Scorer:
        points = sampled(training, self.max_rows).rows
        members = points[self._in_large_clusters(points)] if len(points) > 1 else points
        return NeighbourDistance(members, 1, np.zeros(len(members), np.float32), leave_self_out=True)

    def _in_large_clusters(self, points: Matrix) -> np.ndarray:
        links = linkage(pdist(points), "single")
        clusters = fcluster(links, np.quantile(links[:, 2], self.linked_share), "distance")
        sizes = np.bincount(clusters)[clusters]
        return sizes >= min(self.small_share * len(points), sizes.max())  # type: ignore[no-any-return]
