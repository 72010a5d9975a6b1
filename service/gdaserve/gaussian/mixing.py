"""The kinds `mixture` and `auto`: fitting the members, and giving each its say."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.calibration import choose_says
from gdaserve.gaussian.clusters import Subjects
from gdaserve.gaussian.covariances import Tuning
from gdaserve.gaussian.estimators import Estimate, Task, tuned
from gdaserve.gaussian.folds import deal, split
from gdaserve.gaussian.mixture import Mixture
from gdaserve.gaussian.recipes import RECIPES, Recipe, Workbench
from gdaserve.gaussian.tuning import SCORED_ROWS
from gdaserve.phrases import count

FOLDS = 5
# From so many rows up, three folds choose the says about as well.
MANY_ROWS = 600
# Outside these bounds, `auto` tunes one normal density for each class.
LEAST_ROWS = 50
MOST_ROWS = 200_000
MOST_COLUMNS = 256
MOST_CLASSES = 50
MOST_COVARIANCE_NUMBERS = 500_000

Prepare = Callable[[Floats, Ints, Ints | None], Workbench]


def automatic(task: Task) -> Estimate:
    """A wide table stays wide when screened: its best columns flatter a model on the rows that chose them."""
    rows, columns, classes = len(task.x), max(task.x.shape[1], task.chosen_from), len(task.counts)
    suits = (
        max(LEAST_ROWS, columns) <= rows <= MOST_ROWS
        and columns <= MOST_COLUMNS
        and classes <= MOST_CLASSES
        and classes * columns**2 <= MOST_COVARIANCE_NUMBERS
    )
    return mixed(task) if suits else tuned(task, may_transform=True)


def mixed(task: Task) -> Estimate:
    replace(task.checks, is_tuned=True).size(task.counts, Tuning(blend=0.5, shrinkage=0.5))
    survey = task.survey("diagonal")
    sample, spreads = survey.sample, survey.moments.overall()[1]

    def prepare(x: Floats, y: Ints, groups: Ints | None) -> Workbench:
        return Workbench(x, y, Subjects(groups), task.coding.dummies, spreads)

    def outline(x: Floats, y: Ints, groups: Ints | None) -> Mixture:
        return _assemble(prepare(x, y, groups), RECIPES[:1], np.ones(1))

    def fit(x: Floats, y: Ints, groups: Ints | None) -> Mixture:
        says = _says(x, y, groups, prepare)
        kept = [at for at, say in enumerate(says) if say or at == 0]
        return _assemble(prepare(x, y, groups), [RECIPES[at] for at in kept], says[kept])

    task.progress(f"Fitting mixtures to {count(len(sample.rows), 'row')}")
    density = fit(task.x[sample.rows], task.y[sample.rows], sample.subjects)
    return Estimate(density, survey, outline, None, fit, FOLDS)


def _assemble(bench: Workbench, recipes: Sequence[Recipe], says: Floats) -> Mixture:
    return Mixture([bench.member(recipe) for recipe in recipes], says, bench.transform)


def _says(x: Floats, y: Ints, groups: Ints | None, prepare: Prepare) -> Floats:
    """Chosen on rows that the members did not see."""
    usual = np.array([recipe.usual_say for recipe in RECIPES])
    gaps: list[Floats] = []
    labels: list[Ints] = []
    for held in deal(y, FOLDS if len(y) < MANY_ROWS else 3, groups):
        train, scored = split(x, held)
        bench = prepare(train, y[~held], None if groups is None else groups[~held])
        gaps.append(_assemble(bench, RECIPES, usual).gaps(scored))
        labels.append(y[held])
        if sum(map(len, labels)) >= SCORED_ROWS:
            break
    return choose_says(np.concatenate(gaps), np.concatenate(labels), np.bincount(y), usual) if gaps else usual
