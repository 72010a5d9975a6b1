"""What the moments of dummies say about their text features, and how their variances are smoothed."""

from dataclasses import replace

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.moments import Moments


def first_shares(moments: Moments, coding: Coding) -> Floats:
    """(K, p): at each dummy, the class's share of the feature's first value, which has no dummy."""
    return np.clip(1 - coding.fold(moments.means)[:, coding.owners], 0, 1)


def smoothed(moments: Moments, coding: Coding | None) -> Moments:
    """Raise the variance of a value that is rare in a class to that of the class where it varies most.

    A variance v costs such a value 1 / 2v in log density, whereas n rows justify about log n. So no variance
    needs to be raised beyond 1 / (2 log n).
    """
    if coding is None or not coding.has_text:
        return moments
    enough = 0.5 / np.log(moments.counts.sum() + 2)

    def lack(shares: Floats, variances: Floats) -> Floats:
        wanted = np.minimum(enough, variances.max(axis=0) + enough * np.ptp(shares, axis=0))
        lacking: Floats = np.maximum(wanted - variances, 0)
        return lacking

    at = coding.dummies
    firsts, widths = first_shares(moments, coding)[:, at], np.bincount(coding.owners)[coding.owners[at]]
    # The first value varies as the sum of the dummies does, so they share what it lacks.
    shared = lack(firsts, firsts * (1 - firsts)) / widths * (widths > 1)
    own = lack(moments.means[:, at], moments.variances[:, at])
    squares = moments.squares.copy()
    squares[:, at] += np.maximum(own, shared) * np.maximum(moments.counts - 1, 1)[:, None]
    return replace(moments, squares=squares)


def overall_by_feature(moments: Moments, coding: Coding) -> tuple[Floats, Floats]:
    """Each feature's mean and standard deviation. For text, they are those of its values' positions."""
    shares, deviations = moments.overall()
    centres, spreads, text = shares[coding.starts], deviations[coding.starts], coding.is_text
    positions = (np.arange(len(shares)) - coding.starts[coding.owners] + 1) * text[coding.owners]
    means, squares = coding.fold(np.array([positions, positions**2]) * shares)[:, text]
    rows = moments.measured.sum(axis=0)[coding.starts[text]]
    centres[text], spreads[text] = means, np.sqrt((squares - means**2) * rows / (rows - 1))
    return centres, spreads
