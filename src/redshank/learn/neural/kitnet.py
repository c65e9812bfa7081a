"""KitNET, after Mirsky et al.'s Kitsune: small autoencoders on correlated inputs, and one on their errors."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
from scipy.spatial.distance import squareform
from sklearn.utils.validation import check_consistent_length, column_or_1d
from torch import Tensor, nn

from redshank.learn.cleaning import clean
from redshank.learn.contract import Training
from redshank.learn.matching import match_columns
from redshank.learn.neural.detector import NeuralOneClass
from redshank.learn.neural.export import export
from redshank.learn.neural.loop import train
from redshank.learn.neural.parts import REACH, misfit
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.scorers.tiers import Stretched, Tiers
from redshank.learn.settings import Positive, Share, Units, checked_settings
from redshank.schema.dataset import benign_candidates

_TINY = 1e-6
_NEGLIGIBLE_MISFIT = 1e-3  # below it, the root would magnify rounding
_HELD_OUT_SHARE, _FEWEST_REMEMBERED = 0.3, 5_000


def correlated_groups(rows: Matrix, most: int) -> list[list[int]]:
    """Cut the dendrogram of correlation distances until no branch has more than `most` inputs."""
    centred = rows - rows.mean(axis=0, dtype=np.float64)
    norms = np.linalg.norm(centred, axis=0)
    varying, constant = np.flatnonzero(norms > _TINY), np.flatnonzero(norms <= _TINY)
    groups = [constant[first : first + most].tolist() for first in range(0, len(constant), most)]
    if len(varying) < 2:
        return groups + [[index] for index in varying.tolist()]
    units = centred[:, varying] / norms[varying]
    distances = squareform(np.maximum(1 - np.abs(units.T @ units), 0), checks=False)
    branches: list[ClusterNode] = [to_tree(linkage(distances, "complete"))]
    while branches:
        branch = branches.pop()
        if branch.count > most:
            branches += [branch.left, branch.right]
        else:
            groups.append(varying[branch.pre_order()].tolist())
    return groups


class Autoencoders(nn.Module):
    """One for each group, with tied weights and a tanh code. Padded to one size, they all run in one product."""

    def __init__(self, groups: list[list[int]], code_share: float) -> None:
        super().__init__()
        sizes = torch.tensor([len(group) for group in groups])[:, None, None]
        # Rounded down: a code as wide as its group would copy any row.
        codes, width = (sizes * code_share).floor(), max(map(len, groups))
        self.members = nn.Buffer(torch.tensor([group + [0] * (width - len(group)) for group in groups]))
        self.shares = nn.Buffer((torch.arange(width)[:, None] < sizes) / sizes)
        self.wired = nn.Buffer(((self.shares > 0) & (torch.arange(max(int(codes.max()), 1)) < codes)).float())
        self.weights = nn.Parameter((2 * torch.rand_like(self.wired) - 1) / sizes.sqrt())
        self.code_bias = nn.Parameter(torch.zeros(len(groups), self.wired.shape[2], 1))
        self.bias = nn.Parameter(torch.zeros_like(self.shares))

    def forward(self, columns: Tensor) -> Tensor:
        """From (inputs, rows) to each group's root mean misfit, (groups, rows)."""
        given, weights = columns[self.members], self.weights * self.wired
        rebuilt = (
            weights @ torch.tanh(weights.transpose(1, 2) @ given.clamp(-REACH, REACH) + self.code_bias) + self.bias
        )
        return ((misfit(rebuilt, given) * self.shares).sum(dim=1) + _NEGLIGIBLE_MISFIT).sqrt()


class Kit(nn.Module):
    def __init__(self, groups: list[list[int]], code_share: float) -> None:
        super().__init__()
        self.ensemble = Autoencoders(groups, code_share)
        self.output = Autoencoders([list(range(len(groups)))], code_share)

    def loss(self, rows: Tensor) -> Tensor:
        """Each autoencoder minimises its own error alone."""
        errors = self.ensemble(rows.T)
        loss: Tensor = errors.mean() + self.output(errors.detach()).mean()
        return loss

    def forward(self, rows: Tensor) -> Tensor:
        score: Tensor = self.output(self.ensemble(rows.T)).T.log()
        return score


@dataclass(kw_only=True, repr=False, eq=False)
class KitNet(NeuralOneClass):
    """The one detector that can go on learning, with `partial_fit`."""

    group_size: Units = 10
    code_share: Share = 0.75  # of each autoencoder's inputs
    learning_rate: Positive = 0.01

    def fit_network(self, training: Training) -> Kit:
        self.network_ = Kit(correlated_groups(training.rows, self.group_size), self.code_share)
        train(self.network_, self.network_.loss, [training.rows], self, training)
        return self.network_

    def partial_fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """The first call is `fit`, and fixes the encoding and the groups. Each later one makes one pass over its rows.

        Some are held out instead, and push out the oldest of the rows that the threshold is set on.
        """
        if not hasattr(self, "model_"):
            return self.fit(X, y)
        settings, rows = checked_settings(self), self._benign_rows(X, y)
        learned = sum(self._about["rows"].values()) + len(rows)
        random = np.random.default_rng(None if self.random_state is None else [self.random_state, learned])
        batch = Training(rows, np.zeros(len(rows), np.int64), 1, random, [])
        aside = random.random(len(rows)) < _HELD_OUT_SHARE
        fresh, held = batch.only(~aside), np.vstack([self._held, rows[aside]])
        held = held[-max(len(self._held), _FEWEST_REMEMBERED) :]
        network, cleaned = self._after_a_pass(self.network_, fresh), None
        if isinstance(tiers := self.model_.scorer, Tiers) and isinstance(tiers.lower, Stretched):
            factors = tiers.lower.factors
            kept = clean(fresh._replace(rows=fresh.rows * factors))
            self._cleaned: Kit = self._after_a_pass(self._cleaned, kept)
            cleaned = Stretched(factors, export(self._cleaned, held * factors))
        scorer, threshold = self._calibrate(export(network, held), cleaned, held, batch)
        benign, counts = self.model_.classes[0], self._about["rows"]
        self._about |= {"settings": settings, "rows": counts | {benign: counts[benign] + len(rows)}}
        self.network_, about = network, self._about | {"notes": ["it went on learning online", *batch.notes]}
        self.model_ = replace(self.model_, scorer=scorer, threshold=threshold, about=about)
        return self

    def _after_a_pass(self, network: Kit, fresh: Training) -> Kit:
        network = copy.deepcopy(network)  # a pass that diverges changes nothing
        if len(fresh.rows):
            train(network, network.loss, [fresh.rows], replace(self, epochs=1, patience=0), fresh)
        return network

    def _benign_rows(self, table: Any, labels: Any) -> Matrix:
        encoder = self.model_.encoder
        rows = encoder(match_columns(self._frame(table, reset=False), encoder))
        if labels is None:
            return rows
        names = column_or_1d(labels).astype(str)
        check_consistent_length(rows, names)
        return rows[np.isin(names, [self.model_.classes[0], *map(str, benign_candidates(set(names)))])]

    def _fit_cleaned(self, fitted: Training) -> Stretched | None:
        if cleaned := super()._fit_cleaned(fitted):
            self._cleaned = self.network_  # until the fit on all rows, which comes next
        return cleaned

    def _calibrate(
        self, scorer: Scorer, cleaned: Scorer | None, held: Matrix, training: Training
    ) -> tuple[Scorer, float]:
        self._held = held
        return super()._calibrate(scorer, cleaned, held, training)
