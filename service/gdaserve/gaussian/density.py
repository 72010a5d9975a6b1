"""The class densities of a model of any kind, compiled for scoring.

A density has members, each of which models every class. LDA, QDA, RDA and naive Bayes have a single one.
A mixture has several, and pools them. The first is the base model, with one normal density for each class.
It supplies the means, the covariances and the distances, and the level of a mixture's log densities.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import require
from gdaserve.gaussian.chunks import TILE, chunk_rows, chunks, padded
from gdaserve.gaussian.components import Components, DiagonalComponents, FullComponents
from gdaserve.gaussian.conditional import ConditionalNormal
from gdaserve.gaussian.pooling import Member, Pool, Pooled, Pooling
from gdaserve.gaussian.transform import PowerTransform

# Up to this squared distance, rounding moves a log density by under a thousandth.
RESOLVED = 1e-3 / np.finfo(float).eps
# Stands in for a squared distance that overflows; millions of them still add up to a finite number.
FARTHEST = 1e290
MULTIPLICATION_SECONDS = 1e-10


class Scores(NamedTuple):
    log_densities: Floats  # (rows, classes), in the features' own units
    squared_distances: Floats  # (rows, classes), Mahalanobis
    observed: Ints  # (rows,), the number of measured columns
    has_gaps: bool  # whether any row lacks one


class Cost(NamedTuple):
    """Rough seconds of scoring. A row with gaps costs `per_gap` on top of `per_row`."""

    per_call: float
    per_row: float
    per_gap: float
    explaining: float  # what contributions add, in scorings


class Inputs(NamedTuple):
    """Rows as the components take them."""

    values: Floats  # (versions, n, p): transformed, and then as they came if a member needs that; gaps are 0
    log_jacobians: Floats | None
    gaps: ConditionalNormal | None


class Evaluation(NamedTuple):
    log_densities: Floats
    squared_distances: Floats
    pooled: Pooled | None


class Density:
    """Rows are in the features' own units, and NaN means not measured.

    A ValueError says why the parameters describe no density.
    """

    def __init__(
        self,
        members: Sequence[Member],
        transform: PowerTransform | None = None,
        pooling: Pooling | None = None,
    ) -> None:
        require(len(members) == 1 or bool(members and pooling), "several members need a mixture's pooling")
        self.members, self.transform, self.pooling = tuple(members), transform, pooling
        self.base = base = members[0]
        self.means = base.means
        classes, width = base.means.shape
        is_valid = classes > 1 and base.is_transformed and not base.mixtures
        require(is_valid, "the first member must have one normal density for each of two or more classes")
        is_alike = all((each.classes, each.means.shape[1]) == (classes, width) for each in members)
        require(is_alike, "a mixture's members must have the same classes and features")
        require(
            not transform or len(transform.powers) == width,
            "the transform must have a power for each feature",
        )

        self._needs_raw = not all(member.is_transformed for member in members)
        self.components, places = _compile(members)
        self._pool = None
        if pooling:
            pooling.check(len(members), classes, width)
            self._pool = Pool(members, pooling, places)
        self.width = sum(components.width for components in self.components)  # numbers worked on for a row

    @classmethod
    def normal(cls, means: Floats, covariances: Floats, transform: PowerTransform | None = None) -> Self:
        """One normal density for each class, with covariances in any of the shapes that a Member takes."""
        return cls([Member(means, covariances)], transform)

    @cached_property
    def base_density(self) -> "Density":
        return Density([self.base], self.transform) if self.pooling else self

    @cached_property
    def centres(self) -> Floats:
        """The base model's means, in the features' own units."""
        return self.transform.invert(self.means) if self.transform else self.means

    def marginal(self, columns: list[int]) -> "Density":
        """The density of these columns alone."""
        return Density(
            [member.of_columns(columns) for member in self.members],
            self.transform and self.transform.of_columns(columns),
            self.pooling and replace(self.pooling, shares=self.pooling.shares[columns]),
        )

    def covariance_rows(self) -> list[Iterator[Floats]]:
        """Each class's covariance matrix row by row, or the one that they share."""

        def rows(diagonal: Floats) -> Iterator[Floats]:
            return (value * np.eye(1, len(diagonal), at)[0] for at, value in enumerate(diagonal))

        return [rows(each) if self.base.is_diagonal else iter(each) for each in self.base.covariances]

    def cost(self) -> Cost:
        row = sum(each.row_multiplications for each in self.components) * MULTIPLICATION_SECONDS
        gap = sum(each.gap_multiplications for each in self.components) * MULTIPLICATION_SECONDS
        if not self.pooling:
            return Cost(10 * row, row, gap, explaining=2)
        return Cost(10 * row + 3e-5, row + self.width * 4e-9, gap, explaining=2 * TILE)

    @np.errstate(all="ignore")
    def score(self, x: Floats, *, is_part: bool = False) -> Scores:
        """A row too far out for its classes to be told apart gets log densities that are not finite.

        Equal rows get equal scores, to the last bit. A single row is scored without the padding that
        ensures this, unless it `is_part` of a longer table.
        """
        scores = self._score(x, is_part)
        if not np.maximum.reduce(scores.squared_distances, axis=None, initial=0) < RESOLVED:
            _void_unresolved(scores)
        return scores

    @np.errstate(all="ignore")
    def score_finitely(self, x: Floats) -> Scores:
        """Finite scores even for a wild row, which validation has to count."""
        scores = self._score(x, is_part=True)
        np.fmax(scores.log_densities, -FARTHEST / 2, out=scores.log_densities)
        np.fmin(scores.squared_distances, FARTHEST, out=scores.squared_distances)
        return scores

    def _score(self, x: Floats, is_part: bool) -> Scores:
        count, width = x.shape
        if count == 1 and not is_part:
            inputs = self.inputs(x)
            log_densities, distances, _ = self.evaluate(inputs)
            observed = width - (np.count_nonzero(inputs.gaps.missing) if inputs.gaps else 0)
            return Scores(log_densities, distances, np.array([observed]), observed < width)
        log_densities, distances = np.empty((2, count, len(self.means)))
        gap_counts = count_gaps(x)
        for rows in self.batches(gap_counts):
            some = x[rows]
            evaluation = self.evaluate(self.inputs(padded(some, self.centres[0])))
            log_densities[rows] = evaluation.log_densities[: len(some)]
            distances[rows] = evaluation.squared_distances[: len(some)]
        return Scores(log_densities, distances, width - gap_counts, bool(gap_counts.any()))

    def batches(self, gap_counts: Ints, points_per_row: int = 1) -> Iterator[slice | Ints]:
        """The rows in batches to evaluate: the complete ones, and then the others by their number of gaps."""
        step = max(chunk_rows(self.width) // points_per_row, 1)
        if not gap_counts.any():
            yield from chunks(len(gap_counts), step)
            return
        order = np.argsort(gap_counts, kind="stable")
        for rows in np.split(order, [len(order) - np.count_nonzero(gap_counts)]):
            yield from (rows[part] for part in chunks(len(rows), step))

    def inputs(self, x: Floats) -> Inputs:
        values, log_jacobians = self.transform.apply(x) if self.transform else (x, None)
        values = np.array([values, x]) if self._needs_raw else values[None]
        if not np.count_nonzero(missing := np.isnan(x)):
            return Inputs(values, log_jacobians, None)
        return Inputs(np.where(missing, 0, values), log_jacobians, ConditionalNormal(missing))

    def evaluate(self, inputs: Inputs) -> Evaluation:
        """The one scorer: the components' log densities, pooled if there are several members."""
        values, log_jacobians, gaps = inputs
        classes, pooled = len(self.means), None
        scored = [components.score(values, gaps) for components in self.components]
        logs = [(distances + log_volumes) * -0.5 for distances, log_volumes in scored]
        log_densities = logs[0][:, :classes]
        if self._pool:
            pooled = self._pool.forward(np.concatenate(logs, axis=1), gaps.missing if gaps else None)
            log_densities = np.maximum.reduce(log_densities, axis=1, keepdims=True) + pooled.scores
        if log_jacobians is not None:
            log_densities += log_jacobians[:, None]
        return Evaluation(log_densities, scored[0][0][:, :classes], pooled)

    def gradient(self, inputs: Inputs, signs: Floats, pooled: Pooled | None = None) -> Floats:
        """The gradient of Σ_k sign_k × log density_k with respect to `inputs.values`.

        A mixture needs what was `pooled` when it evaluated these inputs, and signs that add up to 0.
        """
        weights = self._pool.backward(pooled, signs) if self._pool and pooled else signs
        gradient, start = np.zeros(inputs.values.shape), 0
        for components in self.components:
            gradient += components.gradient(
                inputs.values, weights[:, start : start + components.count], inputs.gaps
            )
            start += components.count
        return gradient


def _compile(members: Sequence[Member]) -> tuple[list[Components], list[Ints]]:
    """All full components together and all diagonal ones together, and each member's places among them.

    The base model's come first.
    """
    compiled: list[Components] = []
    places: dict[Member, Ints] = {}
    for is_diagonal in dict.fromkeys(member.is_diagonal for member in members):
        alike = [member for member in members if member.is_diagonal == is_diagonal]
        for member in alike:
            places[member] = sum(map(len, places.values())) + np.arange(len(member.means))
        means = np.vstack([member.means for member in alike])
        versions = np.concatenate([np.full(len(each.means), int(not each.is_transformed)) for each in alike])
        if len(alike) == 1 and not is_diagonal:
            covariances = alike[0].covariances
        else:
            covariances = np.concatenate([member.own_covariances() for member in alike])
        compiled.append((DiagonalComponents if is_diagonal else FullComponents)(means, covariances, versions))
    return compiled, [places[member] for member in members]


def count_gaps(x: Floats) -> Ints:
    counts = np.zeros(len(x), np.intp)
    for part in chunks(len(x), chunk_rows(x.shape[1])):
        if np.count_nonzero(missing := np.isnan(x[part])):
            counts[part] = missing.sum(axis=1)
    return counts


def _void_unresolved(scores: Scores) -> None:
    """Put NaN where rounding is over a thousandth of the lead of the best class.

    Far out, classes that share a covariance differ by a linear term that their quadratic term swamps.
    """
    best = np.sort(scores.log_densities, axis=1)[:, -2:]
    lead = np.maximum(best[:, 1] - best[:, 0], 1)
    scores.log_densities[~(scores.squared_distances.min(axis=1) / lead < RESOLVED)] = np.nan
