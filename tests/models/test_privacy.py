"""Attempts to compute training rows from a mixture's file, with full knowledge of how it was fitted."""

import json
import logging
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import mannwhitneyu

import gdaserve
from gdaserve.gaussian.fit import mixture
from gdaserve.limits import Limits
from gdaserve.models import file
from gdaserve.models.file import load_model
from tests.samples import FEATURES, TRAIN
from tests.servers import ROOT

OLD = ROOT / "tests/fixtures/format-2-biopsies.json"
BIOPSIES = TRAIN[100:200]  # what the release fitted that file on
ROWS = BIOPSIES.iloc[:, 1:].to_numpy()


def flats(means, covariances, freedoms, ridge, borrowed, pooled=None):
    """Each component's mean and the span of its rows, once the ridge and the pooled covariance are off."""
    mixed = (covariances - ridge * np.eye(means.shape[1])) * (freedoms + borrowed)[:, None, None]
    pooled = mixed.sum(axis=0) / (freedoms + borrowed).sum() if pooled is None else pooled
    for mean, scatter, freedom in zip(means, mixed - borrowed * pooled, freedoms.astype(int), strict=True):
        if freedom < len(mean) - 1:
            yield mean, np.linalg.eigh(scatter)[1][:, -freedom:]


def meeting_points(found):
    """Where two flats come nearest to each other."""
    for (first, span), (second, other) in combinations(found, 2):
        steps = np.linalg.lstsq(np.hstack([span, -other]), second - first, rcond=1e-3)[0]
        yield first + span @ steps[: span.shape[1]]


def on_a_flat(rows, found):
    offsets = [(rows - mean) - (rows - mean) @ span @ span.T for mean, span in found]
    return np.abs(offsets).max(axis=2).min(axis=0) < 0.02


def test_rows_are_recovered_from_a_mixture_of_format_2():
    clusters = json.loads(OLD.read_text())["density"]["parameters"]["members"][2]
    covariances = np.empty((len(clusters["means"]), 30, 30))
    lower, upper = np.tril_indices(30)
    covariances[:, lower, upper] = covariances[:, upper, lower] = clusters["triangles"]
    found = list(
        flats(np.array(clusters["means"]), covariances, np.sum(clusters["counts"], axis=1) - 1, 0.02, 30)
    )
    transformed = load_model(OLD, Limits()).fit.density.transform.apply(ROWS)[0]
    rows = (transformed - clusters["centres"]) / clusters["spreads"]
    assert on_a_flat(rows, found).mean() > 0.5
    assert (cdist(rows, list(meeting_points(found)), "chebyshev").min(axis=1) < 0.01).sum() >= 5


@pytest.fixture
def every_member(monkeypatch):
    monkeypatch.setattr(mixture, "stack", lambda data, fit, usual: usual)


def saved_density(folder, table, **settings):
    gdaserve.fit(table, target="diagnosis", **settings).save(folder / "new.json")
    return load_model(folder / "new.json", Limits()).fit.density


@pytest.mark.usefixtures("every_member")
@pytest.mark.parametrize("small", [2, 6, 12])
def test_no_row_lies_on_a_flat_of_a_new_mixture(tmp_path, small):
    """Clusters are gone, so the attack turns to a class that has fewer rows than features."""
    table = BIOPSIES.assign(diagnosis=["A"] * small + list(BIOPSIES["diagnosis"][small:]))
    density = saved_density(tmp_path, table)
    freedoms = table["diagnosis"].value_counts().sort_index().to_numpy() - 1
    assert [member.form for member in density.members] == [
        "separate",
        "pooled",
        "separate",
        *["diagonal"] * 2,
    ]
    for member, recipe in zip(density.members[:3:2], (mixture.SEPARATE, mixture.RAW), strict=True):
        rows = density.transform.apply(ROWS)[0] if recipe.is_transformed else ROWS
        spreads = rows.std(axis=0)
        covariances = member.covariances / np.outer(spreads, spreads)
        found = list(flats(member.means / spreads, covariances, freedoms, recipe.ridge, 30 * recipe.borrowed))
        assert len(found) == 1
        assert not on_a_flat(rows / spreads, found).any()


@pytest.mark.usefixtures("every_member")
@pytest.mark.parametrize("elsewhere", [0, 1])
def test_the_only_row_with_some_flag_is_not_read_from_the_covariances(tmp_path, elsewhere):
    """In a plain covariance, the regression on a count that only one row of a class has is that row."""
    classes = (BIOPSIES["diagnosis"] == "M").to_numpy().astype(int)
    counts = np.where(classes == classes[0], 0, np.arange(100) % 3 * elsewhere)
    counts[0] = 1
    table, secret = BIOPSIES.assign(count=counts), ROWS[0] - ROWS[classes == classes[0]].mean(axis=0)

    def resemblance(covariance):
        guess, row = covariance[-1, :-1] / ROWS.std(axis=0), secret / ROWS.std(axis=0)
        return guess @ row / max(np.linalg.norm(guess) * np.linalg.norm(row), 1e-6)

    assert resemblance(np.cov(table.iloc[classes == classes[0], 1:].T)) > 0.999
    raw = saved_density(tmp_path, table).members[2]
    spreads, freedoms = table.iloc[:, 1:].std(ddof=0).to_numpy(), np.bincount(classes) - 1
    mixed = (raw.covariances - 0.003 * np.diag(spreads**2)) * (freedoms + 0.2 * 31)[:, None, None]
    assert resemblance(mixed[classes[0]] - 0.2 * 31 * mixed.sum(axis=0) / (freedoms + 0.2 * 31).sum()) < 0.8


@pytest.mark.usefixtures("every_member")
@pytest.mark.parametrize("features", [FEATURES, FEATURES[:3]], ids=["30", "3"])
def test_components_lie_as_far_from_training_rows_as_from_fresh_ones(tmp_path, features):
    table = TRAIN[["diagnosis", *features]].sample(frac=1, random_state=0)
    density = saved_density(tmp_path, table[:100])
    rows = density.transform.apply(table[features].to_numpy())[0]
    means = np.vstack([member.means for member in density.members if member.mixtures])
    distances = cdist(rows, means, "seuclidean", V=rows.var(axis=0))
    trained, fresh = distances[:100], distances[100:200]
    assert np.median(trained.min(axis=0)) == pytest.approx(np.median(fresh.min(axis=0)), rel=0.2)
    nearest = distances.min(axis=1)
    assert mannwhitneyu(nearest[:100], nearest[100:]).statistic / (100 * 355) == pytest.approx(0.5, abs=0.08)


def test_loading_an_old_mixture_says_once_to_fit_again_even_after_saving_it(tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr(logging.getLogger("gdaserve"), "warning", lambda *parts, **_: said.append(parts))
    file._warn_once.cache_clear()
    for path in (OLD, OLD, OLD.with_name("format-2-rda.json")):
        gdaserve.load(path)
    gdaserve.load(OLD).save(tmp_path / "copy.json")
    gdaserve.load(tmp_path / "copy.json")
    assert [name for _, name in said] == ["'format-2-biopsies'", "'copy'"]
    assert "fit it again before you share" in said[0][0]
