"""Training rows with their gaps drawn afresh, for the fits that need every value."""

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.em import TUNING_FOLD, expected, fillers
from gdaserve.gaussian.filling import Block
from gdaserve.gaussian.moments import class_rows, has_gaps

PASSES = 3


def completed(z: Floats, y: Ints) -> Floats:
    """Standardised rows in a shuffled order, with each gap drawn given the row's class and measured values.

    A gap gets its expected value, plus what the same regression fails to predict of the class's next row.
    Expected values alone would make the classes too tight.
    """
    if not has_gaps(z):
        return z
    classes = int(y.max()) + 1
    models = fillers(expected(z, y, classes, "separate", TUNING_FOLD), TUNING_FOLD)
    result = np.nan_to_num(_next_measured(z))  # stands where a class never has the feature
    for rows, model in zip(class_rows(y, classes), models, strict=True):
        own, found = z[rows], _next_measured(z[rows])
        found = np.where(np.isnan(found), result[rows], found)
        for _ in range(PASSES):  # the next row had gaps too, which each pass brings into line
            donors = np.roll(found, -1, axis=0)
            drawn = donors + Block(own - donors).filled(np.zeros(z.shape[1]), model)[0]
            found = np.where(np.isnan(own), drawn, own)
        result[rows] = found
    return result


def _next_measured(z: Floats) -> Floats:
    """Each gap takes the next value down its column, going round at the end."""
    places = np.where(np.isnan(z), len(z), np.arange(len(z))[:, None])
    places = np.minimum.accumulate(places[::-1])[::-1]
    return np.take_along_axis(z, np.where(places < len(z), places, places[0] % len(z)), axis=0)
