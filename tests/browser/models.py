"""Made-up models with the shapes and names that strain a page."""

import csv
import io

import numpy as np

from gdaserve.models.file import save_model
from gdaserve.models.given import from_parameters
from tests.servers import gdaserve

HOSTILE_MODEL = "<b>m&'$x$ #?%41"
HOSTILE_FEATURES = ["<img src=x onerror=alert(1)>", 'a&amp;b "q" $x^2$', "${x}{{y}}"]
HOSTILE_CLASSES = ["<i>no</i> & 'so'", '<script>alert("$y$")</script>,:']
HOSTILE_TARGET = "</td><u>label"
HOSTILE_FILE = "<s>a&b '$1$'.csv"


DESCRIPTION = (
    "A demonstration of three made-up kinds. "
    "It tells 1 from 2 and 10 by two made-up measurements, named u and v, and has no use."
)


def table(features, classes, rows_each, target="kind", seed=0):
    """CSV text in which the classes overlap a little."""
    random = np.random.default_rng(seed)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([target, *features])
    for at, name in enumerate(classes):
        centre = 1.5 * np.cos(2.4 * at + np.arange(len(features)))
        rows = random.normal(centre, 1, (rows_each, len(features))).round(4)
        writer.writerows([name, *row] for row in rows.tolist())
    return text.getvalue()


def hostile_table(features=HOSTILE_FEATURES, classes=HOSTILE_CLASSES):
    return table(features, classes, 30, HOSTILE_TARGET, seed=1)


def three_table():
    return table(["u", "v"], ["2", "10", "1"], 30, seed=1)


def wide_table():
    return table([f"gene{at}" for at in range(300)], [f"type{at}" for at in range(40)], 5)


def text_table():
    header, *rows = table(["u"], ["a", "b"], 40).splitlines()
    sites = ["north", "south", "<b>west"] * 26 + ["Atlantis", "Lemuria"]
    return "\n".join(map(",".join, zip([header, *rows], ["site", *sites], strict=True)))


def blank_table():
    """Half of one class lacks `v`."""
    header, *rows = table(["u", "v"], ["a", "b"], 60).splitlines()
    return "\n".join([header, *(row.rpartition(",")[0] + "," for row in rows[:30]), *rows[30:]])


def write_models(folder):
    for name, kind, text in [
        ("texts", "lda", text_table()),
        ("blanks", "auto", blank_table()),
        ("single", "qda", table(["__proto__"], ["long", "short"], 40)),
        ("three", "lda", table(["u", "v"], ["2", "10", "1"], 40)),
        ("long", "lda", table([f"gene{at}" for at in range(45)], ["a", "b"], 60)),
        ("wide", "naive-bayes", wide_table()),
    ]:
        (folder / f"{name}.csv").write_text(text)
        (folder / f"{name}.toml").write_text(f'data = "{name}.csv"\ntarget = "kind"\nkind = "{kind}"\n')
    three = (folder / "three.toml").read_text()
    (folder / "three.toml").write_text(f'{three}description = "{DESCRIPTION}"\n')
    (folder / "ruled.toml").write_text(f'{three}positive = "1"\nthreshold = 0.2\n')
    (folder / "twin.csv").write_text(table(["u"], ["a", "b"], 40, target="stage"))
    (folder / "twin.toml").write_text('data = "twin.csv"\ntarget = "stage"\nkind = "lda"\n')
    given = from_parameters("given", "lda", ["u", "v"], ["no", "yes"], [0.5, 0.5], np.eye(2), np.eye(2))
    save_model(given, folder / "given.json")
    data = folder / HOSTILE_FILE
    data.write_text(table(HOSTILE_FEATURES, HOSTILE_CLASSES, 40, HOSTILE_TARGET))
    options = ["--target", HOSTILE_TARGET, "--kind", "lda", "--positive", HOSTILE_CLASSES[1]]
    fitted = gdaserve("fit", data, *options, "--out", folder / f"{HOSTILE_MODEL}.json")
    assert fitted.returncode == 0, fitted.stderr
    return folder
