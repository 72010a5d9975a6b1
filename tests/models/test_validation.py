"""Whether a fit's validation tells the truth. `benchmarks/validation.py` runs the designs for longer."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import gdaserve
from benchmarks import validation as simulation
from benchmarks.validation import checklist, independent, replicates, series
from gdaserve.errors import FitError
from gdaserve.gaussian import dataset
from gdaserve.gaussian.validation import held_out
from gdaserve.gaussian.validation.folds import make_folds
from tests.gaussian.cases import problem
from tests.samples import TRAIN


def seeded(seed=0):
    return np.random.default_rng(seed)


def fit(table, **settings):
    return gdaserve.fit(table, **{"target": "label", "kind": "lda"} | settings)


def method(table, **settings):
    return fit(table, **settings).card.validation.method


@pytest.mark.parametrize("design", simulation.DESIGNS)
def test_no_design_is_flattered(design, monkeypatch):
    monkeypatch.setattr(simulation, "NEW_ROWS", 2000)
    flattery, error, coverage = simulation.simulate(design, "qda", 16)
    assert flattery < 0.02 + 2 * error
    assert coverage >= 0.75


def test_auto_finds_no_signal_in_a_checklist_of_noise():
    areas = [
        fit(checklist(seeded(seed), 700, 0, 6), kind="auto").card.validation.metrics["auc"]
        for seed in range(2)
    ]
    assert all(area.lower < 0.5 < area.upper for area in areas)


def test_equal_rows_take_folds_unless_mass_is_asked_for():
    table = checklist(seeded(), 300, 1, 3)
    assert (method(table), method(table, group="none")) == ("10-fold cross-validation", "leave-one-out")


def test_independent_rows_keep_their_validation_however_they_are_sorted():
    kept = []
    for seed in range(20):
        table = TRAIN.iloc[:, : 4 + seed].sample(100 + 15 * seed, random_state=seed)
        table = table.assign(site=seeded(seed).choice(["b", "c", "a"], len(table)))
        for keys in ([], ["diagnosis"], [table.columns[1 + seed % 3]], ["site", table.columns[-2]]):
            kept.append(method(table.sort_values(keys), target="diagnosis") == "leave-one-out")
    assert np.mean(kept) >= 0.95


def test_sorting_by_a_size_that_every_feature_follows_is_no_dependence():
    kept = []
    for seed in range(20):
        table = independent(seeded(seed), 300, 0)
        table.iloc[:, 1:6] = table.iloc[:, 1:6] / 10 + table[["x0"]].to_numpy()
        kept.append(method(table.sort_values(["label", "x0"])) == "leave-one-out")
    assert np.mean(kept) >= 0.95


SUBJECTS = np.arange(300) // 5
VISITS = replicates(seeded(), 300, 0)


def shuffled(table):
    return table.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("column", "found"),
    [
        ([f"S{subject:02}_{at % 5}" for at, subject in enumerate(SUBJECTS)], "the stem of 'label_of'"),
        ([f"{subject}-left-{at % 5}" for at, subject in enumerate(SUBJECTS)], "the stem of 'label_of'"),
        ([f"M{subject}{'abcde'[at % 5]}" for at, subject in enumerate(SUBJECTS)], "the stem of 'label_of'"),
        ([f"rec_{subject}_{at % 5}.wav" for at, subject in enumerate(SUBJECTS)], "the stem of 'label_of'"),
        (
            [f"A-B1-{subject}-{at % 5}A-{at}R" for at, subject in enumerate(SUBJECTS)],
            "the stem of 'label_of'",
        ),
        ([f"v{at % 5}_S{subject}" for at, subject in enumerate(SUBJECTS)], "the stem of 'label_of'"),
        (SUBJECTS * 7919 % 1000, "'label_of'"),
        (pd.Timestamp("2024-01-01") + pd.to_timedelta(SUBJECTS, "D"), "'label_of'"),
    ],
    ids=["stem", "first part", "letter", "file name", "barcode", "last part", "number", "date"],
)
@pytest.mark.parametrize(
    "settings", [{}, {"features": ["x0", "x1", "x2", "x3"]}, {"exclude": ["label_of"]}], ids=str
)
def test_subjects_are_found_under_any_name_and_in_any_order(column, found, settings):
    model = fit(shuffled(VISITS.assign(label_of=column)), **settings)
    assert f"The 300 rows are of 60 subjects, by {found}." in str(model)
    assert model.card.validation.method == "10-fold cross-validation by subject"
    assert "label_of" not in model.card.features


def test_a_measurement_of_the_subject_keeps_its_rows_together_and_stays_a_feature():
    model = fit(shuffled(VISITS.assign(height=seeded().normal(170, 9, 60).round(3)[SUBJECTS])))
    assert ("height" in model.card.features, "60 subjects, by 'height'" in str(model)) == (True, True)


def test_a_text_feature_that_may_be_the_subject_is_refused_with_both_remedies():
    table = shuffled(VISITS.assign(herd=[f"H{each}" for each in SUBJECTS], label=np.arange(300) % 2))
    with pytest.raises(FitError, match=r"'herd' are much alike.*group='herd'.*categorical='herd'"):
        fit(table)
    assert method(table, group="herd").endswith("by subject")
    assert "herd" in fit(table, categorical="herd").card.features


@pytest.mark.parametrize(("values", "shift"), [(30, 0), (30, 0.4), (4, 3)])
@pytest.mark.parametrize("name", ["region", "RegionID"])
def test_a_category_is_no_subject_although_it_moves_the_features(values, shift, name):
    table, regions = independent(seeded(), 600, 0.5), np.arange(600) % (values if name == "region" else 3)
    table.iloc[:, :6] += shift * seeded(1).normal(size=(values, 6))[regions]
    assert method(table.assign(**{name: [f"r{each}" for each in regions]})) == "leave-one-out"


def test_an_id_that_is_a_category_is_told():
    table = independent(seeded(), 300, 0.5).assign(PULocationID=np.arange(300) % 7 * 31)
    assert "so it names no subjects" in str(fit(table))
    assert (method(table), "PULocationID" in fit(table, categorical="PULocationID").card.features) == (
        "leave-one-out",
        True,
    )


def test_a_series_is_found_in_the_files_order_or_by_its_dates():
    table, blocks = series(seeded(), 600, 0), "5-fold cross-validation by blocks of consecutive rows"
    dated = shuffled(
        table.assign(when=pd.date_range("2024-01-01", periods=600, freq="h").strftime("%d.%m.%Y %H:%M"))
    )
    assert (method(table), method(dated), method(shuffled(table))) == (blocks, blocks, "leave-one-out")
    assert "follow each other by 'when'" in str(fit(dated))
    assert method(table, group="none") == "leave-one-out"


def test_copies_alone_are_not_called_subjects():
    table = independent(seeded(), 100, 0.5).sample(300, replace=True, random_state=0)
    assert method(table) == "10-fold cross-validation with copies kept together"


MONTHS = pd.date_range("2022-01-13", periods=24, freq="MS").repeat(20) + pd.Timedelta(days=12)


@pytest.mark.parametrize(
    "times",
    [
        np.arange(480) // 20 / 10,
        MONTHS,
        *(MONTHS.strftime(form) for form in ("%Y-%m", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%Y", "%b %Y", "%YM%m")),
    ],
    ids=range(8),
)
def test_every_validated_row_is_later_than_the_rows_of_its_model(tmp_path, times):
    table = independent(seeded(), 480, 0.5).assign(month=times)
    model = fit(mixed := shuffled(table), time="month", scores=tmp_path / "scores.csv")
    assert model.card.validation.method == "10-fold cross-validation forwards in time"
    assert model.card.training.left_out == {"month": "time"}
    scores = pd.read_csv(tmp_path / "scores.csv")
    rows = scores.assign(row=mixed.index[scores["line"] - 1]).sort_values("row").query("fold == 3")
    earlier = fit(table[: rows["row"].min()].drop(columns="month"))
    expected = earlier.predict(table.loc[rows["row"]], priors=model.card.priors)["log_odds"]
    assert (len(scores), rows["row"].min() % 20) == (240, 0)
    np.testing.assert_allclose(rows["log_odds"], expected)


@pytest.mark.parametrize("visits", [2, 10])
def test_forwards_no_subject_is_scored_by_a_model_that_saw_it(visits):
    subjects, times = np.divmod(np.arange(60 * visits), visits)
    x = seeded().normal(size=(len(times), 2))
    data = problem(x, subjects % 2, times=times * 1.0, groups=subjects).data
    folds = list(make_folds(data, 5))
    for train, test in folds:
        assert times[train.rows].max() < times[test.rows].min()
        assert not set(subjects[train.rows]) & set(subjects[test.rows])
    assert sum(len(set(subjects[test.rows])) for _, test in folds) in (range(20, 41) if visits == 2 else [60])


def test_a_group_that_never_repeats_is_told():
    assert "No two rows have the same 'scan'" in str(fit(VISITS.assign(scan=range(300)), group="scan"))


def test_a_model_of_noise_has_no_strongest_features():
    assert "Strongest" not in str(fit(independent(seeded(), 100, 0, features=50), select=3))


def test_tuning_takes_the_same_kind_of_folds():
    x, y, times = seeded().normal(size=(200, 2)), np.arange(200) % 2, np.arange(200.0)
    for train, _ in make_folds(problem(x, y, times=times).data, 5):
        for inner_train, inner_test in make_folds(train.sample(), 3):
            assert inner_train.rows.max() < inner_test.rows.min() <= inner_test.rows.max() <= train.rows.max()


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["01/02/2024", "02/01/2024"] * 50, "day or the month first"),
        (["spring", "autumn"] * 50, "only numbers, or only dates"),
        ([1] * 50 + [None] + [2] * 49, "no value on row 51"),
        ([2024] * 100, "a time before which every class has two rows"),
    ],
)
def test_times_with_no_order_are_refused(times, cause):
    with pytest.raises(FitError, match=cause):
        fit(independent(seeded(), 100, 0.5).assign(when=times), time="when")


def test_every_case_of_a_rare_class_helps_to_choose_the_cut(monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 2000)
    monkeypatch.setattr(held_out, "ENOUGH_CASES", 2000)
    for seed in range(3):
        table = independent(seeded(seed), 40_000, 1, features=3, prevalence=0.015)
        model = fit(table, kind="naive-bayes", min_sensitivity=0.8)
        assert model.card.validation.rows.used == len(table)
        cases = independent(seeded(9), 20_000, 1, features=3, prevalence=1)
        assert (model.predict(cases, allow_atypical=True)["class"] == "1").mean() == pytest.approx(
            0.8, abs=0.04
        )


def test_a_panel_counts_atypical_rows_as_if_they_were_new():
    table = independent(seeded(), 60, 1)
    table.loc[0, "x0"] = 1e4  # it drags its own class's variance along, and so looks typical in sample
    assert fit(table, kind="qda", select=6).card.validation.rows.atypical == 1


@pytest.mark.parametrize("kind", ["lda", "auto"])
def test_a_rare_flag_that_decides_the_label_is_the_strongest_feature(kind):
    table = independent(seeded(), 1000, 0, features=2, prevalence=0.01).assign(flag=np.arange(1000) < 30)
    strengths = fit(table.assign(label=table["label"] | table["flag"]), kind=kind).card.strengths
    assert (next(iter(strengths)), strengths["flag"] > 0.9) == ("flag", True)
    assert sum(strengths.values()) == pytest.approx(1, abs=0.002)


def test_strengths_are_the_shares_of_the_log_score_that_is_lost():
    random, effects = seeded(), np.array([1.2, 0.6, 0])
    y = np.arange(8000) % 2
    table = simulation.table(random.normal(size=(8000, 3)) + np.outer(y, effects), y)

    def log_loss(distance):
        return np.logaddexp(0, -distance * norm.ppf(np.arange(0.5, 999) / 999) - distance**2 / 2).mean()

    lost = np.array([log_loss(np.linalg.norm(np.delete(effects, at))) for at in range(3)])
    lost -= log_loss(np.linalg.norm(effects))
    assert list(fit(table).card.strengths.values()) == pytest.approx(lost / lost.sum(), abs=0.03)
