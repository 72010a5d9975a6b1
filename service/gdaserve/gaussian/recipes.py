"""The members that a mixture may have, and how each is fitted."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.cells import Cells, Cutter
from gdaserve.gaussian.clusters import LEAST_SUBJECTS, Draws, Subjects, cluster
from gdaserve.gaussian.completion import completed
from gdaserve.gaussian.member import Components, Member
from gdaserve.gaussian.moments import Shape, class_rows
from gdaserve.gaussian.transform import fit_transform, standardise, varies

# A member takes fewer components, down to one for each class, rather than hold more numbers than this.
MEMBER_NUMBERS = 40_000
CUTTINGS = 8
MOST_CELLS = 96
# Every cell counts this many rows more, shared between the classes, so that it rules none out.
CELL_PRIOR = 0.3
LEAST_RELEVANCE = 0.02
DECIMALS = 5


@dataclass(frozen=True)
class Recipe:
    """`ridge` is a share of each feature's variance, added to every component's.

    Each class is clustered `restarts` times. A component borrows `borrowed` rows' worth of the pooled
    covariance, for each feature if it has correlations. With `by_relevance`, a feature that tells little
    about the class counts less in the clustering and gets a wider ridge. `usual_say` is the member's say
    before any row is seen.
    """

    shape: Shape | Literal["cells"]
    ridge: float
    usual_say: float
    clusters: int = 1
    restarts: int = 1
    borrowed: float = 0.5
    by_relevance: bool = False
    is_transformed: bool = True


RECIPES = (
    Recipe("separate", 0.1, 0.25, borrowed=3),
    Recipe("pooled", 0.02, 0.35),
    Recipe("separate", 0.003, 0, borrowed=0.2, is_transformed=False),
    Recipe("separate", 0.02, 0.1, clusters=4, restarts=3, borrowed=1),
    Recipe("separate", 0.05, 0.1, clusters=16, restarts=3, by_relevance=True),
    Recipe("pooled", 0.2, 0.1, clusters=16, restarts=3),
    Recipe("diagonal", 0.03, 0, clusters=40, restarts=3, borrowed=5, by_relevance=True),
    Recipe("cells", 0.03, 0.2),
)


class _Fitted(NamedTuple):
    """As in `Components`."""

    means: Floats
    covariances: Floats
    counts: Floats
    sizes: Ints


class Workbench:
    """Rows in a Sample's order, with the work on them that the recipes share.

    `spreads` are those of the whole data, for a feature that is constant in these rows.
    """

    def __init__(self, x: Floats, y: Ints, subjects: Subjects, dummies: Ints, spreads: Floats) -> None:
        self.x, self.y, self.subjects = x, y, subjects
        self.classes = class_rows(y, int(y.max()) + 1)
        transform = fit_transform(x, y, dummies)
        self.transform = replace(transform, spreads=np.where(varies(x), transform.spreads, spreads))

    def member(self, recipe: Recipe) -> Member:
        z, centres, spreads = self._transformed if recipe.is_transformed else self._raw
        draws = Draws(1 + RECIPES.index(recipe))
        build = self._of_cells if recipe.shape == "cells" else self._of_clusters
        *numbers, sizes = build(z, recipe, draws)
        means, covariances, counts = map(_rounded, numbers)
        return Member(Components(recipe.is_transformed, centres, spreads, means, covariances, counts, sizes))

    @cached_property
    def _transformed(self) -> tuple[Floats, Floats, Floats]:
        z, centres, spreads = standardise(self.transform.apply(self.x)[0])
        return completed(z, self.y), centres, spreads

    @cached_property
    def _raw(self) -> tuple[Floats, Floats, Floats]:
        z, centres, spreads = standardise(self.x)
        return completed(z, self.y), centres, np.where(varies(self.x), spreads, self.transform.spreads)

    @cached_property
    def _cuttings(self) -> list[Cells]:
        z = self._transformed[0]
        cutter = Cutter(z, self.y, self.subjects, Draws(0))
        # Most of a cell's numbers are 0 or 1, which take little room.
        room = 2 * MEMBER_NUMBERS // (CUTTINGS * (z.shape[1] + len(self.classes)))
        return [cutter.cut(min(max(room, 4), MOST_CELLS)) for _ in range(CUTTINGS)]

    @cached_property
    def _relevance(self) -> Floats:
        """About 1 for the features that the cuts lean on, and less for the others."""
        gains = np.sum([cells.gains for cells in self._cuttings], axis=0) + 1e-9
        shares: Floats = gains / gains.mean() + LEAST_RELEVANCE
        return shares * float(shares.sum() / (shares @ shares))

    def _of_cells(self, z: Floats, recipe: Recipe, draws: Draws) -> _Fitted:
        """A component for each cell, shared by all classes, and broad in the features that were not cut."""
        means, variances, counts = [], [], []
        labels, squares = np.eye(len(self.classes))[self.y], z * z
        for cells in self._cuttings:
            inside = np.eye(len(cells.cut_on))[cells.of_rows].T
            counts.append(inside @ labels + CELL_PRIOR * labels.mean(axis=0))
            inside *= draws.weights(len(z))
            inside /= inside.sum(axis=1, keepdims=True)
            mean = inside @ z
            means.append(np.where(cells.cut_on, mean, 0))
            variances.append(np.where(cells.cut_on, inside @ squares - mean**2 + recipe.ridge, 1))
        sizes = np.array([len(each) for each in means])
        return _Fitted(np.vstack(means), np.vstack(variances), np.vstack(counts), sizes)

    def _of_clusters(self, z: Floats, recipe: Recipe, draws: Draws) -> _Fitted:
        """A component for each cluster of each class."""
        relevance = self._relevance if recipe.by_relevance else np.ones(z.shape[1])
        most, restarts = _affordable(recipe, z.shape[1], len(self.classes))
        means, residuals, owners = [], [], []
        for k, rows in enumerate(self.classes):
            own, subjects = z[rows], self.subjects.of(rows)
            for _ in range(restarts):
                clusters = cluster(own * np.sqrt(relevance), most, subjects, draws)
                weights = draws.weights(len(rows)) if clusters.any() else np.ones(len(rows))
                for part in class_rows(clusters, int(clusters.max()) + 1):
                    shares = weights[part] / weights[part].mean()
                    means.append(shares @ own[part] / len(part))
                    residuals.append((own[part] - means[-1]) * np.sqrt(shares)[:, None])
                    owners.append(k)
                if not clusters.any():
                    break
        counts = np.eye(len(self.classes))[owners] * np.array([[len(each)] for each in residuals])
        is_own, is_pooled = self._scatter_shown
        covariances = _covariances(residuals, is_own[owners], is_pooled[owners], recipe, relevance)
        return _Fitted(np.array(means), covariances, counts, np.array([len(means)]))

    @cached_property
    def _scatter_shown(self) -> tuple[Flags, Flags]:
        """Whether each class's scatter enters its own covariance, and whether it enters the pooled one.

        A few subjects could be read off their scatter, so classes under the floor enter only all together.
        """
        sizes = self.subjects.count(self.y, len(self.classes))
        is_large = sizes >= LEAST_SUBJECTS
        return is_large, is_large | ((sizes[~is_large] - 1).sum() >= LEAST_SUBJECTS - 1)


def _rounded(numbers: Floats) -> Floats:
    """For a small file. The factor moves round fractions off the ties, where units could tip them."""
    return np.round(numbers * (1 + 1.37e-9), DECIMALS) + 0.0


def _affordable(recipe: Recipe, features: int, classes: int) -> tuple[int, int]:
    """The most clusters in a class, and the restarts."""
    own = features * (features + 1) // 2 if recipe.shape == "separate" else features
    room = max(1, MEMBER_NUMBERS // ((features + own + classes) * classes))
    restarts = max(1, min(recipe.restarts, room // 4))
    return min(recipe.clusters, room // restarts), restarts


def _covariances(
    residuals: list[Floats], is_own: Flags, is_pooled: Flags, recipe: Recipe, relevance: Floats
) -> Floats:
    """In the shapes that `normal_density` takes. With nothing to pool, the overall variances stand in."""
    is_diagonal, features = recipe.shape == "diagonal", len(relevance)
    unit = np.ones(features) if is_diagonal else np.eye(features)
    scatters = np.array([np.vecdot(each.T, each.T) if is_diagonal else each.T @ each for each in residuals])
    freedoms = np.array([len(each) - 1 for each in residuals])
    freedom = freedoms[is_pooled].sum()
    pooled = scatters[is_pooled].sum(axis=0) / freedom if freedom else unit
    borrowed = recipe.borrowed * (1 if is_diagonal else features)
    scatters[~is_own], freedoms[~is_own] = 0, 0
    blended = ((scatters + borrowed * pooled).T / (freedoms + borrowed)).T
    covariances: Floats = pooled[None] if recipe.shape == "pooled" else blended
    return np.ascontiguousarray(covariances + recipe.ridge / relevance * unit)
