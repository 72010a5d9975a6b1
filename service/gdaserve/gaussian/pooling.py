"""The members of a density, and how their evidence is pooled.

A member gives each class k a score l_k. If it has one normal density N_k for each class, that is log N_k.
Otherwise it is a product of mixtures whose components N_c the classes share, with weights of their own:

    l_k = power × Σ_mixtures log Σ_c weight_ck N_c

Normal tails are too thin, so a class's shortfall s_k = max l − l_k counts only by its logarithm once it is
beyond the member's softness t. The pool adds up that evidence over the members:

    score_k = intercept_k − Σ_members weight × t log(1 + s_k / t)

Members agree more as fewer features are measured, and then deserve other weights. So weights and intercepts
move in a straight line from those of a complete row to those of an empty one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import require
from gdaserve.gaussian.chunks import product

# A component counts as at most this far below its mixture's best in log density, so that no sum underflows.
LEAST_LOG_RATIO = -600.0
MOST_MIXTURES = 256
LARGEST_WEIGHT = 1e3


@dataclass(frozen=True, eq=False)
class Mixtures:
    """How a member's C components fall into consecutive mixtures, and their weights (C, K) in each class."""

    sizes: Ints
    weights: Floats
    power: float

    def __post_init__(self) -> None:
        sizes, weights = self.sizes, self.weights
        require(weights.ndim == 2, "a mixture must have a weight for each component and class")
        is_whole = sizes.ndim == 1 and ((sizes > 0) & (sizes <= len(weights))).all()
        require(bool(is_whole and sizes.sum() == len(weights)), "a mixture's sizes must count its components")
        require(0 < len(sizes) <= MOST_MIXTURES, f"a member must have from 1 to {MOST_MIXTURES} mixtures")
        totals = np.add.reduceat(weights.clip(0, 2), np.cumsum(sizes) - sizes)
        is_valid = (weights >= 0).all() and np.allclose(totals, 1, atol=1e-3)
        require(bool(is_valid), "a mixture's weights must add up to 1 in each class")
        require(0 < self.power <= LARGEST_WEIGHT, "a mixture's power must be above 0")


@dataclass(frozen=True, eq=False)
class Member:
    """C normal densities on p columns. Without `mixtures`, there is one for each class.

    `covariances` are matrices (C, p, p) or only their diagonals (C, p), with 1 in place of C if they are
    shared. A ValueError says what is wrong with the parameters.
    """

    means: Floats
    covariances: Floats
    is_transformed: bool = True
    mixtures: Mixtures | None = None
    softness: float = 5.0

    def __post_init__(self) -> None:
        means, covariances = self.means, self.covariances
        is_valid = means.ndim == 2 and means.size > 0 and np.isfinite(means).all()
        require(bool(is_valid), "the means must be a row of finite numbers for each class or component")
        count, width = means.shape
        require(
            covariances.shape[1:] in ((width,), (width, width)) and len(covariances) in (1, count),
            f"the covariances must be {width}×{width} matrices or their diagonals, one in all or one each",
        )
        require(bool(np.isfinite(covariances).all()), "the covariances must be finite")
        is_positive = (self.variances >= np.finfo(float).tiny).all()
        require(bool(is_positive), "a covariance matrix is not positive definite")
        require(not self.mixtures or len(self.mixtures.weights) == count, "a mixture lacks some weights")
        require(0 < self.softness <= LARGEST_WEIGHT, "a mixture's softness must be above 0")

    @property
    def classes(self) -> int:
        return self.mixtures.weights.shape[1] if self.mixtures else len(self.means)

    @property
    def is_diagonal(self) -> bool:
        return self.covariances.ndim == 2

    @property
    def form(self) -> str:
        return "diagonal" if self.is_diagonal else "pooled" if len(self.covariances) == 1 else "separate"

    @property
    def variances(self) -> Floats:
        return self.covariances if self.is_diagonal else np.diagonal(self.covariances, axis1=1, axis2=2)

    def own_covariances(self) -> Floats:
        """The covariances with an entry for each component, even if they share one."""
        return np.broadcast_to(self.covariances, (len(self.means), *self.covariances.shape[1:]))

    def of_columns(self, columns: list[int]) -> Self:
        covariances = self.covariances[..., columns]
        covariances = covariances if self.is_diagonal else covariances[:, columns]
        return replace(self, means=self.means[:, columns], covariances=covariances)


@dataclass(frozen=True, eq=False)
class Pooling:
    """`weights` (2, members) and `intercepts` (2, K) have a row for a complete row and one for an empty row.

    `shares` (p,) say how much of the way from the second to the first each measured column makes.
    """

    weights: Floats
    intercepts: Floats
    shares: Floats

    def check(self, members: int, classes: int, width: int) -> None:
        shapes = self.weights.shape, self.intercepts.shape, self.shares.shape
        require(shapes == ((2, members), (2, classes), (width,)), "a mixture's pooling has the wrong shapes")
        is_valid = ((self.weights >= 0) & (self.weights <= LARGEST_WEIGHT)).all()
        require(bool(is_valid), f"a mixture's members must have weights from 0 to {LARGEST_WEIGHT:g}")
        is_valid = (np.abs(self.intercepts) <= LARGEST_WEIGHT).all() and (self.shares >= 0).all()
        require(bool(is_valid and self.shares.sum() < 1.001), "a mixture's pooling is out of range")

    def completeness(self, missing: Flags) -> Floats:
        """(n, 1): from 0 for an empty row to 1 for a complete one."""
        return np.vecdot(np.where(missing, 0.0, 1.0), self.shares)[:, None]  # type: ignore[no-any-return]

    def at(self, completeness: Floats) -> tuple[Floats, Floats]:
        """The weights (n, members, 1) and the intercepts (n, K) of rows that are so complete."""
        weights, intercepts = (
            completeness * ends[0] + (1 - completeness) * ends[1] for ends in (self.weights, self.intercepts)
        )
        return weights[:, :, None], intercepts


class Pooled(NamedTuple):
    """The classes' scores (n, K), less the best one's, and the steps that led to them."""

    scores: Floats
    evidence: Floats  # (n, members, K): minus the softened shortfalls
    weights: Floats
    ratios: Floats  # (mixtures, n, size): each component's density over that of its mixture's best
    sums: Floats  # (mixtures, n, K): those, weighted for each class


class Pool:
    """The members and their pooling, compiled. `places` are each member's columns among all components."""

    def __init__(self, members: Sequence[Member], pooling: Pooling, places: Sequence[Ints]) -> None:
        self._pooling, self._components = pooling, sum(map(len, places))
        self._when_complete = pooling.at(pooling.completeness(np.zeros((1, len(pooling.shares)), bool)))
        self._softness = np.array([[member.softness] for member in members])
        # Members with one component for each class come first, so their scores are simply picked out.
        mixed = [member.mixtures for member in members if member.mixtures]
        plain = len(members) - len(mixed)
        require(not any(each.mixtures for each in members[:plain]), "mixtures must be the last members")
        self._plain = np.array(places[:plain])
        # All mixtures are laid out on one grid. A small one is filled up with weightless repeats.
        sizes = np.concatenate([np.zeros(0, np.intp), *(each.sizes for each in mixed)])
        steps = np.arange(sizes.max(initial=1))
        self._is_real = steps < sizes[:, None]
        cells = (np.cumsum(sizes) - sizes)[:, None] + steps * self._is_real
        weights = np.vstack([np.zeros((0, members[0].classes)), *(each.weights for each in mixed)])
        # It has a column for each mixture, since numpy is slow to reduce along a short last axis.
        self._grid = np.concatenate(places)[self._plain.size :][cells].T.copy()
        self._weights = weights[cells] * self._is_real[:, :, None]
        owners = np.repeat(np.arange(len(mixed)), [len(each.sizes) for each in mixed])
        self._powers = np.eye(len(mixed))[:, owners] * np.array([each.power for each in mixed])[:, None]

    def forward(self, log_densities: Floats, missing: Flags | None) -> Pooled:
        """Pool the components' log densities (n, C)."""
        ratios = log_densities.take(self._grid, axis=1)
        ratios -= np.maximum.reduce(ratios, axis=1, keepdims=True)
        ratios = np.exp(np.maximum(ratios, LEAST_LOG_RATIO, out=ratios), out=ratios).transpose(2, 0, 1)
        sums = product(ratios, self._weights)
        mixed = self._powers @ np.log(sums.swapaxes(0, 1), order="C")
        by_member = np.concatenate([log_densities.take(self._plain, axis=1), mixed], axis=1)

        shortfalls = np.maximum.reduce(by_member, axis=2, keepdims=True) - by_member
        evidence = np.log1p(shortfalls / self._softness) * -self._softness
        pooling = self._pooling
        weights, intercepts = (
            self._when_complete if missing is None else pooling.at(pooling.completeness(missing))
        )
        scores = np.add.reduce(evidence * weights, axis=1) + intercepts
        scores -= np.maximum.reduce(scores, axis=1, keepdims=True)
        return Pooled(scores, evidence, weights, ratios, sums)

    def backward(self, pooled: Pooled, signs: Floats) -> Floats:
        """The derivatives (n, C) of Σ_k sign_k score_k by the components' log densities.

        Each row's signs add up to 0.
        """
        by_member = signs[:, None] * pooled.weights * np.exp(pooled.evidence / self._softness)
        # Raising the score of a member's best class raises every other class's shortfall.
        is_best = pooled.evidence.argmax(axis=2)[:, :, None] == np.arange(signs.shape[1])
        by_member -= is_best * by_member.sum(axis=2, keepdims=True)
        by_mixture = (self._powers.T @ by_member[:, len(self._plain) :]).swapaxes(0, 1) / pooled.sums
        by_cell = pooled.ratios * product(np.ascontiguousarray(by_mixture), self._weights.mT)
        derivatives = np.empty((len(signs), self._components))
        derivatives[:, self._plain] = by_member[:, : len(self._plain)]
        derivatives[:, self._grid.T[self._is_real]] = by_cell.swapaxes(0, 1)[:, self._is_real]
        return derivatives
