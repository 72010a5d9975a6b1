"""Normal densities whose features are independent within each class. No matrix is ever held."""

from collections.abc import Iterator

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.density import Cost
from gdaserve.gaussian.normal import EXPANDABLE, Normal, check_variances, squared_lengths, tight_centre
from gdaserve.gaussian.tiles import blank, product, tiled_product
from gdaserve.gaussian.transform import PowerTransform


class Diagonal(Normal):
    tag = "diagonal"

    @np.errstate(all="ignore")
    def __init__(self, means: Floats, variances: Floats, transform: PowerTransform | None = None) -> None:
        super().__init__(means, transform)
        if variances.shape not in (means.shape, (1, means.shape[1])):
            raise ValueError(f"the variances must be one row of {means.shape[1]}, or one for each class")
        check_variances(variances)
        self.variances, by_class = variances, np.broadcast_to(variances, means.shape)
        self.scales = np.sqrt(by_class)
        self.log_variances = np.ascontiguousarray(np.log(by_class).T)
        self.log_determinants = self.log_variances.sum(axis=0)
        self.centre = tight_centre(means, self.scales)
        self.width = sum(means.shape) + means.shape[1]
        offsets = means - self.centre
        self.squares = np.ascontiguousarray(1 / by_class.T)
        self.cross = np.ascontiguousarray(-2 * (offsets / variances).T)
        self.terms = np.ascontiguousarray(((offsets / self.scales) ** 2).T)
        self.lengths = self.terms.sum(axis=0)
        self.expand = bool(self.lengths.max() < EXPANDABLE)

    def parameters(self) -> dict[str, Floats]:
        return {"means": self.means, "variances": self.variances}

    def marginal(self, columns: list[int]) -> "Diagonal":
        transform = self.transform and self.transform.of_columns(columns)
        return Diagonal(self.means[:, columns], self.variances[:, columns], transform)

    def covariance_rows(self) -> list[Iterator[Floats]]:
        def rows(diagonal: Floats) -> Iterator[Floats]:
            return (value * np.eye(1, len(diagonal), at)[0] for at, value in enumerate(diagonal))

        return list(map(rows, self.variances))

    def cost(self) -> Cost:
        cells = 2 * self.means.size + 20 * self.means.shape[1]  # passes over the row outweigh the products
        return Cost(cells * 1e-9, cells * 1e-10, cells * 4e-10)

    @np.errstate(all="ignore")
    def surprises(self, x: Floats, nearest: Ints) -> Floats:
        deviations = np.where(np.isnan(x), 0, self._transformed(x) - self.means[nearest])
        return (deviations / self.scales[nearest]) ** 2

    def _complete(self, values: Floats) -> Floats:
        if not self.expand:
            return self._by_class(values, np.zeros(values.shape, dtype=bool))
        padded = blank(*values.shape)
        np.subtract(values, self.centre, out=padded[: len(values)])
        return self._expanded(padded, len(values), self.lengths)

    def _incomplete(self, values: Floats, missing: Flags) -> tuple[Floats, Floats]:
        observed = np.where(missing, 0.0, 1.0)
        if self.expand:
            padded = blank(*values.shape)
            padded[: len(values)] = np.where(missing, 0, values - self.centre)
            distances = self._expanded(padded, len(values), product(observed, self.terms))
        else:
            distances = self._by_class(values, missing)
        return distances, product(observed, self.log_variances)

    def _slopes(self, signs: Floats, offsets: Floats, steps: Floats, missing: Flags) -> Floats:
        precisions = np.ascontiguousarray(self.squares.T)
        return product(signs, offsets / self.variances) - steps / 2 * product(signs, precisions)

    def _expanded(self, padded: Floats, rows: int, lengths: Floats) -> Floats:
        distances = tiled_product(padded, self.cross)[:rows]
        distances += lengths
        padded *= padded
        distances += tiled_product(padded, self.squares)[:rows]
        return np.maximum(distances, 0.0, out=distances)

    def _by_class(self, values: Floats, missing: Flags) -> Floats:
        pairs = zip(self.means, self.scales, strict=True)
        return np.column_stack(
            [squared_lengths(np.where(missing, 0, (values - mean) / scales)) for mean, scales in pairs]
        )
