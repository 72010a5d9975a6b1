"""From several models' log densities to one calibrated verdict."""

import numpy as np

from gdaserve.arrays import Floats, Ints

# Normal tails are too thin, so beyond about this a gap in log density counts only by its logarithm.
SOFTNESS = 5.0
# The precision of a normal prior that holds each say near its usual value, which matters on small tables.
FIRMNESS = 25.0
LEAST_SAY = 0.03
# One wild row must not outweigh all the others.
WILD_GAP = 600.0


def soften(gaps: Floats) -> Floats:
    """The evidence against a class whose log density is `gaps` below the best."""
    return SOFTNESS * np.log1p(gaps / SOFTNESS)


def soft_slopes(gaps: Floats) -> Floats:
    return 1 / (1 + gaps / SOFTNESS)


def choose_says(gaps: Floats, y: Ints, counts: Ints, usual: Floats) -> Floats:
    """Each model's say, 0 or more, by the least log loss of held-out `gaps` (rows, classes, models).

    `counts` are the classes' rows, which stand in for priors. A model with hardly any say is given none,
    so that it need be neither kept nor scored.
    """
    evidence = soften(np.fmin(gaps, WILD_GAP))
    log_shares = np.log(counts / counts.sum())
    leads = evidence[np.arange(len(y)), y][:, None] - evidence
    says = _minimise(leads, log_shares, usual)
    heard = says >= min(LEAST_SAY, says.max())
    says[~heard] = 0
    says[heard] = _minimise(leads[:, :, heard], log_shares, usual[heard])
    return says


def _minimise(leads: Floats, log_shares: Floats, usual: Floats) -> Floats:
    """Newton's method on a convex loss. `leads` is each class's lead over the true one."""
    flat = leads.reshape(-1, len(usual))

    def loss(says: Floats) -> tuple[float, Floats]:
        joint = (flat @ says).reshape(len(leads), -1) + log_shares
        top = joint.max(axis=1, keepdims=True)
        chances = np.exp(joint - top)
        totals = chances.sum(axis=1, keepdims=True)
        return (top + np.log(totals)).sum() + FIRMNESS / 2 * ((says - usual) ** 2).sum(), chances / totals

    says = usual.copy()
    least, chances = loss(says)
    for _ in range(30):
        expected = np.einsum("nk,nkm->nm", chances, leads)
        gradient = expected.sum(axis=0) + FIRMNESS * (says - usual)
        hessian = (
            (flat * chances.reshape(-1, 1)).T @ flat - expected.T @ expected + FIRMNESS * np.eye(len(says))
        )
        step = _nonnegative(hessian, hessian @ says - gradient) - says
        while (found := loss(says + step))[0] > least + 1e-7:
            step /= 2
        says, (least, chances) = says + step, found
        if np.abs(step).max() < 1e-6:
            break
    return says


def _nonnegative(matrix: Floats, side: Floats) -> Floats:
    """The least of w·matrix·w / 2 − side·w for w ≥ 0, by Murty's pivoting."""
    free = np.ones(len(side), bool)
    for _ in range(2 ** len(side)):
        found = np.zeros(len(side))
        found[free] = np.linalg.solve(matrix[free][:, free], side[free])
        wrong = np.where(free, found < 0, matrix @ found - side < -1e-9)
        if not wrong.any():
            break
        free[wrong.argmax()] ^= True
    return np.maximum(found, 0)
