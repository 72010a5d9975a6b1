"""Gaussian mixtures for each class: one of the members whose evidence a `Mixture` adds up."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.covariances import normal_density
from gdaserve.gaussian.density import as_arrays, listed
from gdaserve.gaussian.tiles import product

# A component counts as at most this far below a row's best in log density, so that no sum underflows.
WIDEST_GAP = 600.0
MOST_RUNS = 64


@dataclass(frozen=True, eq=False)
class Components:
    """Normal densities of (x − centres) / spreads, where x is transformed or as it comes.

    `covariances` are in any shape that `normal_density` takes. `counts` (components, classes) weigh them in
    each class. They fall into runs of these `sizes`, and each run is a mixture of its own.
    """

    is_transformed: bool
    centres: Floats
    spreads: Floats
    means: Floats
    covariances: Floats
    counts: Floats
    sizes: Ints

    def __post_init__(self) -> None:
        means, covariances, counts, sizes = self.means, self.covariances, self.counts, self.sizes
        if means.ndim != 2 or covariances.ndim < 2 or counts.ndim != 2 or len(counts) != len(means):
            raise ValueError("a mixture must have means, covariances and counts for each component")
        if {self.centres.shape, self.spreads.shape, covariances.shape[-1:]} != {means.shape[1:]}:
            raise ValueError("a mixture must have a centre, a spread and a variance for each feature")
        if sizes.ndim != 1 or not ((sizes > 0) & (sizes <= len(means))).all() or sizes.sum() != len(means):
            raise ValueError("a mixture's sizes must add up to its number of components")
        if len(sizes) > MOST_RUNS:
            raise ValueError(f"a mixture may have at most {MOST_RUNS} sizes")

    def of_columns(self, columns: list[int]) -> Self:
        covariances = self.covariances[..., columns]
        return replace(
            self,
            centres=self.centres[columns],
            spreads=self.spreads[columns],
            means=self.means[:, columns],
            covariances=covariances if covariances.ndim == 2 else covariances[:, columns],
        )

    def to_data(self) -> dict[str, Any]:
        """A covariance matrix is written as its lower triangle, row after row."""
        arrays = {name: getattr(self, name) for name in ("sizes", "centres", "spreads", "counts", "means")}
        if self.covariances.ndim == 2:
            arrays["variances"] = self.covariances
        else:
            arrays["triangles"] = self.covariances[:, *np.tril_indices(len(self.centres))]
        return {"is_transformed": self.is_transformed} | listed(arrays)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        arrays = as_arrays(data)
        is_transformed, sizes = arrays.pop("is_transformed"), arrays.pop("sizes")
        if "triangles" in arrays:
            covariances = _matrices(arrays.pop("triangles"), arrays["centres"].size)
        else:
            covariances = arrays.pop("variances")
        with np.errstate(invalid="ignore"):
            return cls(bool(is_transformed), covariances=covariances, sizes=sizes.astype(np.intp), **arrays)


class Member:
    """In a run, class k has the density Σ_c w_ck N_c. A member gives the mean of its runs' log densities.

    `normal` holds the N_c, and calls them its classes.
    """

    @np.errstate(all="ignore")
    def __init__(self, components: Components) -> None:
        counts, sizes, spreads = components.counts, components.sizes, components.spreads
        self.components, self.is_transformed = components, components.is_transformed
        units = spreads**2 if components.covariances.ndim == 2 else np.outer(spreads, spreads)
        self.normal = normal_density(
            components.centres + components.means * spreads, components.covariances * units
        )
        self._starts, self._runs = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
        self.weights: Floats = counts / np.add.reduceat(counts, self._starts)[self._runs]
        if not ((counts >= 0).all() and np.isfinite(self.weights).all()):
            raise ValueError("a mixture's counts must be 0 or more, and not all 0 for a class")
        self.is_one_per_class = np.array_equal(self.weights, np.eye(counts.shape[1]))
        # One product sums every run, with a column for each run and class.
        self._blocks = (np.eye(len(sizes))[self._runs, :, None] * self.weights[:, None]).reshape(
            len(counts), -1
        )

    def mix(self, logs: Floats) -> Floats:
        """The classes' log densities (n, K) from the components'."""
        if self.is_one_per_class:
            return logs
        tops, ratios = self._ratios(logs)
        by_run = np.log(product(ratios, self._blocks)).reshape(*tops.shape, -1)
        by_run += tops[:, :, None]
        mixed: Floats = np.add.reduce(by_run, axis=1) / len(self._starts)
        return mixed

    def slopes(self, signs: Floats, values: Floats, missing: Flags, logs: Floats) -> Floats:
        """The gradient of Σ sign × log density, given the components' `logs`. A row's signs add up to 0."""
        if not self.is_one_per_class:
            ratios, runs = self._ratios(logs)[1], len(self._starts)
            pulls = np.tile(signs / runs, runs) / product(ratios, self._blocks)
            signs = ratios * product(pulls, self._blocks.T)
        return self.normal.slopes(signs, values, missing)

    def _ratios(self, logs: Floats) -> tuple[Floats, Floats]:
        """The best log density in each run, and each component's density as a share of that."""
        tops = np.maximum.reduceat(logs, self._starts, axis=1)
        ratios = logs - tops.take(self._runs, axis=1)
        return tops, np.exp(np.maximum(ratios, -WIDEST_GAP, out=ratios), out=ratios)


def _matrices(triangles: Floats, features: int) -> Floats:
    if triangles.shape[1:] != (features * (features + 1) // 2,):
        raise ValueError(f"a mixture's triangles must be those of {features}×{features} matrices")
    rows, columns = np.tril_indices(features)
    matrices = np.empty((len(triangles), features, features))
    matrices[:, rows, columns] = matrices[:, columns, rows] = triangles
    return matrices
