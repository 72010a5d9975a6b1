"""The accuracy tables of docs/models.md: `auto` against scikit-learn, with all tuning inside each fold.

    python benchmarks/accuracy.py [NAME ...]

Needs scikit-learn, and Rscript with the packages MASS and mlbench (Debian: r-cran-mass, r-cran-mlbench).
"""

import argparse
import io
import subprocess
import warnings
from functools import partial

import numpy as np
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from gdaserve.gaussian.decisions import log_odds, posteriors
from gdaserve.gaussian.fitting import fit

# Three repeats of 10 folds, except that one run of 5 is steady enough past this many rows.
MANY_ROWS = 1500


def from_sklearn(loader):
    return loader(return_X_y=True)


def from_r(package, name, target, *unused):
    """The complete rows of a data set of R's, with every column but `unused` as a number."""
    dropped = ", ".join(f"'{column}'" for column in (target, *unused))
    script = f"""
        data({name}, package = '{package}'); rows <- na.omit({name})
        x <- sapply(rows[setdiff(names(rows), c({dropped}))], function(v) as.numeric(as.character(v)))
        write.table(cbind(as.integer(factor(rows${target})) - 1, x), row.names = FALSE, col.names = FALSE)
    """
    done = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True)
    table = np.loadtxt(io.StringIO(done.stdout))
    return table[:, 1:], table[:, 0].astype(int)


DEVELOPMENT = {"breast cancer": partial(from_sklearn, datasets.load_breast_cancer)}
# No setting of `auto` was chosen with a look at these. Keep it so.
UNSEEN = {
    "crabs": partial(from_r, "MASS", "crabs", "sex", "sp", "index"),
    "digits": partial(from_sklearn, datasets.load_digits),
    "DNA": partial(from_r, "mlbench", "DNA", "Class"),
    "glass": partial(from_r, "mlbench", "Glass", "Type"),
    "letters": partial(from_r, "mlbench", "LetterRecognition", "lettr"),
    "Pima": partial(from_r, "mlbench", "PimaIndiansDiabetes", "diabetes"),
    "satellite": partial(from_r, "mlbench", "Satellite", "classes"),
    "sonar": partial(from_r, "mlbench", "Sonar", "Class"),
    "vehicle": partial(from_r, "mlbench", "Vehicle", "Class"),
    "wine": partial(from_sklearn, datasets.load_wine),
}


def auto(x, y, new):
    priors = np.bincount(y) / len(y)
    features, classes = (list(map(str, range(size))) for size in (x.shape[1], len(priors)))
    model, _ = fit("auto", x, y, features, classes)
    return posteriors(log_odds(model.density.score(new).log_densities, priors))


def peer(estimator, x, y, new):
    with warnings.catch_warnings(action="ignore"):
        return make_pipeline(StandardScaler(), estimator).fit(x, y).predict_proba(new)


def peer_qda(x, y, new):
    """Plain QDA wherever it can be fitted at all; elsewhere with scikit-learn's own automatic shrinkage."""
    try:
        return peer(QuadraticDiscriminantAnalysis(tol=1e-10), x, y, new)
    except (np.linalg.LinAlgError, ValueError):
        return peer(QuadraticDiscriminantAnalysis(solver="eigen", shrinkage="auto", tol=1e-10), x, y, new)


METHODS = {
    "`auto`": auto,
    "LDA": partial(peer, LinearDiscriminantAnalysis()),
    "QDA": peer_qda,
    "Logistic regression": partial(peer, LogisticRegression(max_iter=5000)),
}


def cross_validate(method, x, y):
    """The error in percent and the log loss, with posteriors floored at eps as scikit-learn floors them."""
    folds, repeats = (10, 3) if len(y) <= MANY_ROWS else (5, 1)
    with warnings.catch_warnings(action="ignore"):  # about a class with fewer rows than folds
        splits = list(RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=0).split(x, y))
    wrong, losses = [], []
    for train, test in splits:
        varying = x[:, np.ptp(x[train], axis=0) > 0]  # as `gdaserve fit` leaves out constant columns
        chances = method(varying[train], y[train], varying[test])
        wrong.extend(chances.argmax(axis=1) != y[test])
        losses.extend(-np.log(np.maximum(chances[np.arange(len(test)), y[test]], np.finfo(float).eps)))
    return 100 * np.mean(wrong), np.mean(losses)


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_table(sources):
    print_row("Data", "Rows × features, classes", *METHODS)
    print_row(*["---"] * (2 + len(METHODS)))
    results = []
    for name, load in sources.items():
        x, y = load()
        results.append([cross_validate(method, x, y) for method in METHODS.values()])
        print_row(name, f"{len(y):,} × {x.shape[1]}, {y.max() + 1}", *figures(results[-1]))
    if len(results) > 1:
        print_row("Mean", "", *figures(np.mean(results, axis=0)))
    print()


def figures(results):
    least = min(round(error, 2) for error, _ in results)
    for error, loss in results:
        mark = "**" if round(error, 2) == least else ""
        yield f"{mark}{error:.2f}%{mark} ({loss:.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    known = [*DEVELOPMENT, *UNSEEN]
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(known)}")
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"unknown data: {', '.join(sorted(unknown))}")
    with threadpool_limits(1):
        for group in (DEVELOPMENT, UNSEEN):
            if chosen := {name: load for name, load in group.items() if name in names}:
                print_table(chosen)


if __name__ == "__main__":
    main()
