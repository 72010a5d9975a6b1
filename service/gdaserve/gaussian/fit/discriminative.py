"""Discriminative training of a product of Gaussian mixtures, as in speech recognition.

Each of M mixtures has C components with diagonal covariances, which all classes share with weights of their
own. On standardised columns z, of which those with o = 1 are measured:

    a_c  = ½ Σ_j o_j (log τ_cj − τ_cj (z_j − μ_cj)²)     a component's log density, but for a constant
    f_mk = Σ_c w_ck exp(a_c)                              class k's density in mixture m
    l_k  = power × Σ_m log f_mk

The means μ, the log precisions log τ and the logits of w are trained together by AdamW, to minimise the log
loss of softmax(l + log priors). With g as that loss's derivative by l, the derivative by a_c is
power × exp(a_c) Σ_k g_k w_ck / f_mk. As a is linear in (z², z, o), one product gives a for a whole batch,
and one more carries the derivatives back.

Within a mixture, all means and log precisions of a column are multiplied by one gate, which is trained too.
Weight decay on both factors acts as a group lasso, and so switches off the columns that are of no use.

Leaving a column out of the sum integrates it out exactly. So gaps need no filling, and hiding cells at
random regularises the fit as dropout would. Components start at random points, never at rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdaserve.arrays import Floats
from gdaserve.gaussian.chunks import CHUNK_NUMBERS, chunks
from gdaserve.gaussian.dataset import SEED, Dataset
from gdaserve.gaussian.pooling import Member, Mixtures

Singles = NDArray[np.float32]

MIXTURES = 16
POWER = 0.45
ROWS_PER_COMPONENT, LEAST_COMPONENTS, MOST_COMPONENTS = 100, 4, 16
MOST_MEANS = 50_000  # a wide table gets fewer components, rather than more numbers than this in its means
LEAST_STEPS = 250
AVERAGED_STEPS = 0.2  # the last share of the steps, whose mean is the result
ADAM_DECAYS = 0.9, 0.99
LEAST_LOG_RATIO = -40.0  # of a component's density to the best one's, so that no sum underflows
SOFTNESS = 100.0  # trained scores are about as sure as they should be, so only far rows are softened


@dataclass(frozen=True)
class Training:
    """The learning rate falls to 0 in a straight line. The other settings regularise."""

    learning_rate: float
    weight_decay: float  # for 400 steps; it falls with their square root, as Loshchilov and Hutter advise
    hidden_cells: float  # the mean share of a row's features that are hidden from a step
    dropped_mixtures: float  # the share of the mixtures that are left out of a row's score in a step
    closed_gates: float  # the share of the features that each mixture never sees


class Parameters:
    """Views of one vector, which the optimiser moves as a whole."""

    def __init__(self, mixtures: int, components: int, columns: int, classes: int) -> None:
        ungated, gates = 2 * mixtures * components * columns, mixtures * columns
        self.flat: Singles = np.zeros(ungated + gates + mixtures * components * classes, np.float32)
        self.ungated = self.flat[:ungated].reshape(2, mixtures, components, columns)  # μ, and log τ
        self.gates = self.flat[ungated : ungated + gates].reshape(mixtures, 1, columns)
        self.logits = self.flat[ungated + gates :].reshape(mixtures, components, classes)

    def components(self) -> tuple[Singles, Singles, Singles]:
        """The means and log precisions (M × C, p), and the weights (M, C, K)."""
        means, log_precisions = (self.ungated * self.gates).reshape(2, -1, self.gates.shape[2])
        weights = np.exp(self.logits)
        weights /= np.add.reduce(weights, axis=1, keepdims=True)
        return means, log_precisions, weights


class Batch(NamedTuple):
    design: Singles  # (rows, 3p): −z² / 2, z and o
    targets: Singles  # (K, rows): 1 at each row's class
    powers: Singles  # (M, 1, rows): the power of each mixture, which is 0 where it is dropped


def train(z: Singles, data: Dataset, training: Training, restarts: int) -> Member:
    """The mean score of several products, each trained from a start of its own.

    `z` are the rows of `data`, standardised.
    """
    random = np.random.default_rng(SEED)
    products = [_train_product(z, data, training, random) for _ in range(restarts)]
    means, log_precisions, weights = (
        np.concatenate(each, dtype=float) for each in zip(*products, strict=True)
    )
    mixtures = Mixtures(
        np.full(len(weights), weights.shape[1]), weights.reshape(-1, data.classes), POWER / restarts
    )
    return Member(means, np.exp(-log_precisions), mixtures=mixtures, softness=SOFTNESS)


def _train_product(
    z: Singles, data: Dataset, training: Training, random: np.random.Generator
) -> tuple[Singles, Singles, Singles]:
    (rows, columns), classes, owners = z.shape, data.classes, data.coding.owners
    room = max(MOST_MEANS // (MIXTURES * columns), 2)
    components = min(max(rows // ROWS_PER_COMPONENT, LEAST_COMPONENTS), MOST_COMPONENTS, room)
    # The steps follow the rows up to 10,000 of them, and then their fourth root.
    steps = max(int(min(0.4 * rows, 400 * rows**0.25)), LEAST_STEPS)
    parameters, gradient = (Parameters(MIXTURES, components, columns, classes) for _ in range(2))
    # A gate that starts at 0, with all that it multiplies, has no gradient and stays there.
    parameters.gates[:] = (random.random((MIXTURES, 1, owners[-1] + 1)) >= training.closed_gates)[
        :, :, owners
    ]
    spread = 0.5 * min(1, (10 / columns) ** 0.5)
    parameters.ungated[0] = random.normal(0, spread, parameters.ungated.shape[1:]) * parameters.gates
    parameters.logits[:] = random.normal(0, 0.3, parameters.logits.shape)

    # Batches favour a rare class. The priors of the loss follow them, so l stays a likelihood.
    shares = np.sqrt(data.counts)
    shares /= shares.sum()
    log_priors = np.log(shares).astype(np.float32)[:, None]
    optimiser = _AdamW(parameters.flat, training.weight_decay * (400 / steps) ** 0.5)
    rate, averaged = training.learning_rate * min(1, (30 / columns) ** 0.5), int(AVERAGED_STEPS * steps)
    total = np.zeros(len(parameters.flat))
    for step, batch in enumerate(_batches(z, data, shares, steps, training, random)):
        log_loss_gradient(parameters, batch, log_priors, gradient)
        optimiser.step(gradient.flat, rate * (1 - step / steps))
        if step >= steps - averaged:
            total += parameters.flat
    parameters.flat[:] = total / averaged
    return parameters.components()


def _batches(
    z: Singles,
    data: Dataset,
    shares: Floats,
    steps: int,
    training: Training,
    random: np.random.Generator,
) -> Iterator[Batch]:
    """Random rows, with the classes in these `shares`. Many batches are made at once, to save calls."""
    size = 128 if len(z) < 4000 else 256 if len(z) < 100_000 else 512
    y, counts, owners = data.y, data.counts, data.coding.owners
    shown_anyway = (1 - data.evening_chances).astype(np.float32)
    drawn = random.choice(len(z), (steps, size), p=(shares / counts)[y])
    for part in chunks(steps, 1 + CHUNK_NUMBERS // (size * (z.shape[1] + MIXTURES))):
        rows = drawn[part]
        # Most rows lose few cells, but some lose nearly all, so that the member learns to do without.
        hidden = random.random((*rows.shape, 1), np.float32) ** np.float32(1 / training.hidden_cells - 1)
        hidden = 1 - (1 - hidden) * shown_anyway[y[rows]]
        is_shown = (random.random(hidden.shape, np.float32) >= hidden)[
            :, :, owners
        ]  # a feature goes as a whole
        values = z[rows]
        is_shown &= ~np.isnan(values)
        values = np.where(is_shown, values, 0)
        designs = np.concatenate([values * values * -0.5, values, is_shown], axis=2, dtype=np.float32)
        targets = (y[rows][:, None] == np.arange(len(counts))[:, None]).astype(np.float32)
        is_kept = random.random((len(rows), MIXTURES, 1, size), np.float32) >= training.dropped_mixtures
        yield from map(Batch, designs, targets, is_kept * np.float32(POWER / (1 - training.dropped_mixtures)))


def log_loss_gradient(
    parameters: Parameters, batch: Batch, log_priors: Singles, gradient: Parameters
) -> None:
    """Write the gradient of the batch's summed log loss into `gradient`."""
    means, log_precisions, weights = parameters.components()
    precisions = np.exp(log_precisions)
    slopes = precisions * means
    lengths = slopes * means
    coefficients = np.concatenate([precisions, slopes, 0.5 * (log_precisions - lengths)], axis=1)
    ratios = (coefficients @ batch.design.T).reshape(*weights.shape[:2], -1)
    ratios -= np.maximum.reduce(ratios, axis=1, keepdims=True)
    np.exp(np.maximum(ratios, LEAST_LOG_RATIO, out=ratios), out=ratios)
    densities = weights.mT @ ratios
    joint = np.add.reduce(np.log(densities) * batch.powers) + log_priors
    chances = np.exp(np.maximum(joint - np.maximum.reduce(joint), LEAST_LOG_RATIO))
    chances /= np.add.reduce(chances)

    by_density = (chances - batch.targets) * batch.powers / densities
    by_log_weight = (ratios @ by_density.mT) * weights
    gradient.logits[:] = by_log_weight - weights * np.add.reduce(by_log_weight, axis=1, keepdims=True)
    ratios *= weights @ by_density
    by_design = (ratios.reshape(len(means), -1) @ batch.design).reshape(len(means), 3, -1)
    by_square, by_value, by_presence = np.ascontiguousarray(by_design.swapaxes(0, 1))
    by_means, by_log_precisions = gradient.ungated.reshape(2, *means.shape)
    by_means[:] = precisions * by_value - slopes * by_presence
    by_log_precisions[:] = precisions * by_square + slopes * by_value + 0.5 * by_presence * (1 - lengths)
    gradient.gates[:, 0] = np.einsum("vmcp,vmcp->mp", gradient.ungated, parameters.ungated)
    gradient.ungated *= parameters.gates


class _AdamW:
    """Adam with decoupled weight decay (Loshchilov and Hutter 2019). It moves `parameters` in place."""

    def __init__(self, parameters: Singles, weight_decay: float) -> None:
        self._parameters, self._weight_decay, self._steps = parameters, weight_decay, 0
        self._mean, self._square = np.zeros((2, len(parameters)), np.float32)

    def step(self, gradient: Singles, rate: float) -> None:
        first, second = ADAM_DECAYS
        self._steps += 1
        # Both are decaying sums, which `correction` turns into means.
        self._mean *= first
        self._mean += gradient
        self._square *= second
        self._square += np.square(gradient)
        correction = (
            (1 - first) / (1 - first**self._steps) / ((1 - second) / (1 - second**self._steps)) ** 0.5
        )
        self._parameters *= 1 - rate * self._weight_decay
        self._parameters -= rate * correction * self._mean / (np.sqrt(self._square) + 1e-5)
