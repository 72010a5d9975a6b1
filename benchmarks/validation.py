"""The validation table of docs/validation.md: what a fit says of itself, against how it does on new subjects.

python benchmarks/validation.py [DESIGN ...] [--kinds KIND ...] [--runs N]

Each design draws a small table to fit on and a large one of new subjects, from one seeded distribution. The
tests run a quick form of it.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit
from threadpoolctl import threadpool_limits

import gdaserve

KINDS = ["lda", "qda", "naive-bayes", "rda", "auto"]
NEW_ROWS = 4000


def table(x, y, **columns):
    return pd.DataFrame(x.round(4)).add_prefix("x").assign(label=y.astype(int), **columns)


def independent(random, rows, effect, features=6, prevalence=0.5):
    """The first three features differ between the classes, by `effect` standard deviations."""
    y = random.random(rows) < prevalence
    return table(random.normal(size=(rows, features)) + effect * np.outer(y, np.arange(features) < 3), y)


def checklist(random, rows, effect, features):
    x = random.integers(2, size=(rows, features))
    return table(x, random.random(rows) < expit(effect * (x - 0.5).sum(axis=1)))


def gappy(random, rows):
    whole = independent(random, rows, 0.6)
    return whole.mask((random.random(whole.shape) < 0.2) & (whole.columns != "label"))


def replicates(random, rows, effect, shuffled=False, resemblance=0.8):
    """Five rows for each subject. A shuffled table names the subject in a column that no rule would know."""
    subjects = np.arange(rows) // 5
    own = independent(random, subjects[-1] + 1, effect).to_numpy()[subjects]
    x = own[:, :-1] + random.normal(0, (1 / resemblance - 1) ** 0.5, (rows, 6))
    if not shuffled:
        return table(x, own[:, -1])
    codes = random.permutation(10 * rows)[subjects]
    return table(x, own[:, -1], Proband=codes).sample(frac=1, random_state=random)


def sessions(random, rows):
    """Subjects of forty rows in both classes. Each has a level of its own, which hides the effect."""
    subjects, whole = np.arange(rows) // 40, independent(random, rows, 0.8)
    whole.iloc[:, :6] += 1.5 * random.normal(size=(subjects[-1] + 1, 6))[subjects]
    return whole.assign(subject=subjects)


def series(random, rows, effect):
    """Slow signals, and a state that lasts some fifteen rows."""
    y = np.cumsum(random.random(rows) < 1 / 15) % 2
    x = lfilter([(1 - 0.9**2) ** 0.5], [1, -0.9], random.normal(size=(rows, 6)), axis=0)
    return table(x + effect * np.outer(y, np.arange(6) < 3), y)


def stationary(draw, rows, **settings):
    return lambda random: (draw(random, rows), draw(random, NEW_ROWS), settings)


def drifting(random):
    """Twelve months, over which the classes' difference wanders. The new rows are of many a 13th month."""

    def of_months(shifts, months):
        y = random.random(len(months)) < 0.5
        return table(random.normal(size=shifts.shape) + (y - 0.5)[:, None] * (0.4 + shifts), y, month=months)

    shifts, months = lfilter([0.2], [1, -0.7], random.normal(size=(12, 6)), axis=0), np.arange(480) // 40
    next_shifts = 0.7 * shifts[-1] + 0.2 * random.normal(size=(NEW_ROWS, 6))
    return of_months(shifts[months], months), of_months(next_shifts, np.full(NEW_ROWS, 12)), {"time": "month"}


DESIGNS = {
    "noise": stationary(partial(independent, effect=0), 200),
    "signal": stationary(partial(independent, effect=0.6), 200),
    "ties, noise": stationary(partial(checklist, effect=0, features=6), 400),
    "ties, signal": stationary(partial(checklist, effect=0.8, features=3), 200),
    "replicates in order, noise": stationary(partial(replicates, effect=0), 300),
    "replicates in order, signal": stationary(partial(replicates, effect=0.8), 300),
    "weak replicates in order, noise": stationary(partial(replicates, effect=0, resemblance=0.5), 300),
    "replicates shuffled, noise": stationary(partial(replicates, effect=0, shuffled=True), 300),
    "replicates shuffled, signal": stationary(partial(replicates, effect=0.8, shuffled=True), 300),
    "few subjects, in both classes": stationary(sessions, 480),
    "time series, noise": stationary(partial(series, effect=0), 600),
    "time series, signal": stationary(partial(series, effect=0.8), 600),
    "drift, forwards": drifting,
    "rare class": stationary(partial(independent, effect=0.6, prevalence=0.04), 800),
    "gaps": stationary(gappy, 200),
    "selection, noise": stationary(partial(independent, effect=0, features=100), 100, select=3),
    "selection, signal": stationary(partial(independent, effect=0.8, features=100), 100, select=3),
}


def run(design, kind, seed):
    """How far the validation's AUC is above the true one, and whether its interval holds the true one."""
    train, new, settings = DESIGNS[design](np.random.default_rng(seed))
    model = gdaserve.fit(train, target="label", kind=kind, **settings)
    said = model.card.validation.metrics["auc"]
    truth = model.evaluate(new, allow_atypical=True).metrics["auc"].value
    return said.value - truth, said.lower <= truth <= said.upper


def simulate(design, kind, runs):
    """The mean flattery, its standard error, and the coverage."""
    flattery, covered = np.transpose([run(design, kind, seed) for seed in range(runs)])
    return flattery.mean(), flattery.std(ddof=1) / runs**0.5, covered.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help="the start of a design's name")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--runs", type=int, default=200, help="for each design and kind; auto gets a fifth")
    options = parser.parse_args()
    print("| Design |", " | ".join(options.kinds), "|\n|---" + "|---" * len(options.kinds) + "|")
    for design in [name for name in DESIGNS if name.startswith(tuple(options.designs or [""]))]:
        found = [
            simulate(design, kind, options.runs // (5 if kind == "auto" else 1)) for kind in options.kinds
        ]
        cells = [f"{mean:+.3f} ± {error:.3f}, {coverage:.0%}" for mean, error, coverage in found]
        print("|", design, "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
