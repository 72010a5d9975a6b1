"""What a fitted model keeps of its cross-validated log-odds: enough for a curve, and no row's own score."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import require
from gdaserve.gaussian.decisions import posteriors
from gdaserve.metrics.auc import area_and_variance
from gdaserve.metrics.curves import HIGH_SPECIFICITY, average_precision, best_point, chances_of, partial_area
from gdaserve.metrics.logistic import Estimate, fit_line
from gdaserve.metrics.ranking import LARGEST, Ranking, require_both_classes

NO_SUBJECTS = "Its interval would count subjects, and the model keeps no row's subject."


@dataclass(frozen=True, eq=False)
class Summary:
    """Log-odds rounded up to a grid, beside the statistics of the exact ones.

    Each score in `ranking` is an edge of the grid, so the rows above it are exactly those of the later
    scores. An edge's posterior cuts off the same rows if the edge lies strictly between `posterior_floor`
    and `posterior_ceiling`, where None is no bound, and is not `posterior_gap`. `slope` and `intercept`
    are those of the calibration. `degrees` is there if the variance and the errors count subjects.
    `is_by_folds` if the AUC compares only rows of the same fold.
    """

    ranking: Ranking
    auc: float
    variance: float | None
    average_precision: float
    partial_auc: float
    slope: float | None = None
    slope_error: float | None = None
    intercept: float | None = None
    intercept_error: float | None = None
    posterior_floor: float | None = None
    posterior_ceiling: float | None = None
    posterior_gap: float | None = None
    degrees: float | None = None
    is_by_folds: bool = False

    def __post_init__(self) -> None:
        edges, positives, negatives = self.ranking.scores, self.ranking.positives, self.ranking.negatives
        require(edges.shape == positives.shape == negatives.shape == (edges.size,), "a summary lacks counts")
        is_valid = (edges[:-1] < edges[1:]).all() and (np.minimum(positives, negatives) >= 0).all()
        require(bool(is_valid), "a summary's edges are out of order, or a count is negative")

    def line(self) -> tuple[Estimate | None, Estimate | None]:
        slope, intercept = (
            None if value is None or error is None else Estimate(value, error)
            for value, error in ((self.slope, self.slope_error), (self.intercept, self.intercept_error))
        )
        return slope, intercept

    def gaps(self, points: Ints) -> tuple[Floats, Floats, Floats]:
        """For each point of the curve, the start, middle and end of the stretch known to hold no row.

        It runs from the point's edge to the foot of the next cell that has rows, and may have no length.
        """
        edges = self.ranking.scores[::-1]
        start = edges[points]
        end = np.maximum(start, edge_below(edges[np.maximum(points - 1, 0)]))
        return start, (start / 2 + end / 2).clip(start, end) + 0.0, end

    def posterior_cuts(self, points: Ints) -> Floats:
        """Each gap's middle as a posterior, or else its start; NaN where both may cut off other rows."""
        gaps = self.gaps(points)
        edges, (start, middle, end) = gaps[0], map(posteriors, gaps)
        floor = -np.inf if self.posterior_floor is None else self.posterior_floor
        ceiling = np.inf if self.posterior_ceiling is None else self.posterior_ceiling
        sharp = (floor < edges) & (edges < ceiling) & (edges != self.posterior_gap)
        return np.where((start < middle) & (middle < end), middle, np.where(sharp, start, np.nan))


@cache
def grid() -> Floats:
    """Under 1,000 round numbers: tenths up to 10, two digits up to 100,000, and then powers of ten."""
    upper = [
        *(tenths / 10 for tenths in range(1, 100)),
        *(digits * 10.0**power for power in range(4) for digits in range(10, 100)),
        *(float(f"1e{power}") for power in (*range(5, 16), *range(20, 301, 20))),
        LARGEST,
    ]
    edges = np.array([*(-edge for edge in reversed(upper)), 0.0, *upper])
    edges.flags.writeable = False
    return edges


def edge_below(scores: Floats) -> Floats:
    """The highest edge of the grid that is below each score."""
    return grid()[np.maximum(np.searchsorted(grid(), scores) - 1, 0)]


def summarise(ranking: Ranking) -> Summary:
    require_both_classes(*ranking.totals())
    tp, fp = ranking.tallies()
    precision, partial = average_precision(tp, fp), partial_area(tp, fp, HIGH_SPECIFICITY)
    best, _ = best_point(tp, fp)
    del tp, fp

    edges = grid()
    if best:
        below, above = ranking.scores[::-1][[best, best - 1]].tolist()
        edges = np.union1d(edges, _short_decimal(below, above))
    stops = np.searchsorted(ranking.scores, edges, side="right")
    filled = np.diff(stops, prepend=0) > 0
    edges, starts = edges[filled], np.append(0, stops[filled][:-1])
    coarse = Ranking(
        edges, np.add.reduceat(ranking.positives, starts), np.add.reduceat(ranking.negatives, starts)
    )

    chances, cuts = chances_of(ranking.scores), posteriors(edges)
    blurred = np.maximum.reduceat(chances, starts) > cuts
    blurred[:-1] |= np.minimum.reduceat(chances, starts)[1:] <= cuts[:-1]
    # Posteriors merge towards both ends, and perhaps once in the middle: 0 and 1e-17 both give 0.5.
    merged = sorted(edges[blurred].tolist(), key=abs)

    area, variance = area_and_variance(ranking)
    slope, intercept = fit_line(ranking)
    return Summary(
        coarse,
        auc=area,
        variance=variance,
        average_precision=precision,
        partial_auc=partial,
        slope=slope.value if slope else None,
        slope_error=slope.error if slope else None,
        intercept=intercept.value if intercept else None,
        intercept_error=intercept.error if intercept else None,
        posterior_floor=next((edge for edge in merged[1:] if edge < 0), None),
        posterior_ceiling=next((edge for edge in merged[1:] if edge >= 0), None),
        posterior_gap=merged[0] if merged else None,
        degrees=ranking.degrees if ranking.members else None,
    )


def _short_decimal(below: float, above: float) -> list[float]:
    """The roundest number strictly between two scores; none if they are neighbouring floats."""
    if below < 0 < above:
        return [0.0]
    middle = below / 2 + above / 2
    roundings = (float(f"{middle:.{digits}e}") for digits in range(17))
    return [number for number in roundings if below < number < above][:1]
