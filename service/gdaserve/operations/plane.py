"""A model on two of its features: each class's ellipse, and where each class is predicted."""

import math
from typing import cast

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.errors import InputError
from gdaserve.gaussian.decisions import decision_function, log_odds
from gdaserve.gaussian.density import Density
from gdaserve.models.model import Model
from gdaserve.operations.options import PlaneOptions
from gdaserve.operations.predictor import identify
from gdaserve.operations.schemas import Axis, Plane, Territory
from gdaserve.phrases import names, quote

GRID = 120
RADIUS = math.sqrt(-2 * math.log(0.05))  # a circle of this radius holds 95% of a standard normal in the plane


def plane(model: Model, options: PlaneOptions) -> Plane:
    from contourpy import contour_generator

    if model.is_partial:
        raise model.partial_error("A plane")
    pair = [_feature(model, options.x, "x"), _feature(model, options.y, "y")]
    if pair[0] == pair[1]:
        raise InputError("'x' and 'y' are the same feature.", "choose two")
    marginal = model.fit.density.marginal(model.encoder.coding.starts[pair].tolist())
    centres, ellipses = _ellipses(marginal)
    low, high = np.min(ellipses, axis=(0, 1)), np.max(ellipses, axis=(0, 1))
    start, end = low - (high - low) / 10, high + (high - low) / 10
    xs, ys = np.meshgrid(*np.linspace(start, end, GRID).T)
    odds = log_odds(marginal.score(np.column_stack([xs.ravel(), ys.ravel()])).log_densities, model.priors)
    odds = decision_function(odds, model.decision.rule(model.positive))
    second, first = np.partition(odds, -2, axis=1)[:, -2:].T

    classes: dict[str, Territory] = {}
    for name, centre, ellipse, own in zip(model.classes, centres, ellipses, odds.T, strict=True):
        lead = np.where(own == first, own - second, own - first).reshape(xs.shape)
        contours = contour_generator(xs, ys, lead, fill_type="OuterOffset").filled(0, np.inf)
        shapes = zip(*cast("tuple[list[Floats], list[list[int]]]", contours), strict=True)
        rings = [ring.tolist() for points, offsets in shapes for ring in np.split(points, offsets[1:-1])]
        classes[name] = {"centre": centre.tolist(), "ellipse": ellipse.tolist(), "region": rings}
    x, y = (
        Axis(feature=model.features[pair[at]], start=float(start[at]), end=float(end[at])) for at in (0, 1)
    )
    return {"model": identify(model), "x": x, "y": y, "classes": classes}


def _ellipses(density: Density) -> tuple[Floats, list[Floats]]:
    """The classes' centres, and a ring round 95% of each, in the two features' own units."""
    angles = np.linspace(0, 2 * np.pi, 97)
    circle = RADIUS * np.column_stack([np.cos(angles), np.sin(angles)])
    roots = np.linalg.cholesky(np.array([list(rows) for rows in density.covariance_rows()]))
    in_units = density.transform.invert if density.transform else np.asarray
    return density.centres, [in_units(ring) for ring in density.means[:, None] + circle @ roots.mT]


def _feature(model: Model, name: str | None, option: str) -> int:
    numbers = [column.name for column in model.columns("number")]
    if len(numbers) < 2:
        has = "one feature" if len(model.features) == 1 else "fewer than two features that are numbers"
        raise InputError(f"The model {quote(model.name)} has {has}, and a plane needs two.")
    if (name := name or numbers["xy".index(option)]) not in numbers:
        raise InputError(
            f"{quote(option)} is {quote(name)}, not one of {names(numbers, 10)}.", "choose one of them"
        )
    return model.features.index(name)
