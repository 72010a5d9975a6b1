"""Rows and files made from seeds. A file is written once, and kept in .work/inputs."""

import gzip
import shutil
import sys
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from harness.places import TARGET, TRAINING, work

BLOCK = 100_000
# Made-up populations: their features, their classes, and the rows of their training file.
SHAPES = {"500-features": (500, 2, 4_000), "50-classes": (30, 50, 10_000)}


@cache
def _training():
    return pd.read_csv(TRAINING)


def _biopsies(count, rng):
    """Training rows, each moved a little within its class's own spread, to about five digits."""
    table = _training().iloc[rng.integers(len(_training()), size=count)].reset_index(drop=True)
    labels = table.pop(TARGET)
    x = table.to_numpy(copy=True)
    for label, group in _training().groupby(TARGET):
        spread, rows = np.linalg.cholesky(group[table.columns].cov()), (labels == label).to_numpy()
        x[rows] += 0.3 * rng.standard_normal((rows.sum(), len(spread))) @ spread.T
    scale = 10.0 ** (4 - np.floor(np.log10(_training()[table.columns].mean().to_numpy())))
    return labels, pd.DataFrame(np.rint(x * scale) / scale, columns=table.columns)


def _made_up(shape, count, rng):
    """Overlapping classes, each with a mean and spreads of its own, and a few factors in common."""
    features, classes, _ = SHAPES[shape]
    population = np.random.default_rng(0)
    means = population.normal(10, 2.5 / features**0.5, (classes, features))
    spreads = population.uniform(0.9, 1.1, (classes, features))
    factors = population.normal(0, 0.5, (5, features))
    y = rng.permutation(count) % classes
    x = means[y] + spreads[y] * rng.standard_normal((count, features)) + rng.normal(size=(count, 5)) @ factors
    labels = np.array([f"c{number:02}" for number in range(classes)])[y]
    return labels, pd.DataFrame(x.round(3), columns=[f"x{number}" for number in range(features)])


def rows(count, shape="wdbc", seed=1):
    """The label, then the features.

    The shape `gaps` is `wdbc` with 5% of the cells missing. In `study`, five of its columns are text as well.
    """
    rng = np.random.default_rng(seed)
    labels, table = _made_up(shape, count, rng) if shape in SHAPES else _biopsies(count, rng)
    for name in table.columns[10:15] if shape == "study" else ():
        grades = np.searchsorted(_training()[name].quantile([0.25, 0.5, 0.75]), table[name])
        table[name] = np.array(["low", "fair", "raised", "high"])[grades]
    if shape in ("gaps", "study"):
        table = table.mask(rng.random(table.shape) < 0.05)
    table.insert(0, TARGET, labels)
    return table


def file(count, shape="wdbc", form="csv", seed=1):
    """`form` is csv, ssv (semicolons and decimal commas), csv.gz, xlsx or parquet. All hold the same rows."""
    path = work("inputs", f"{shape}-{count}-{seed}.{form}")
    if not path.exists():
        print(f"Writing {path.name} ...", file=sys.stderr, flush=True)
        partial = path.with_name(f"partial-{path.name}")
        if form == "csv":
            _write_csv(partial, count, shape, seed)
        else:
            _convert(file(count, shape, seed=seed), partial, form)
        partial.rename(path)
    return path


def training_file(shape):
    return file(SHAPES[shape][2], shape, seed=2)


def _write_csv(path, count, shape, seed):
    with path.open("wb") as out:
        for start in range(0, count, BLOCK):
            table = rows(min(BLOCK, count - start), shape, [seed, start])
            if not start:
                out.write(",".join(table.columns).encode() + b"\n")
            plain = csv.WriteOptions(include_header=False, quoting_style="none")
            csv.write_csv(pa.Table.from_pandas(table), out, plain)


def _convert(source, path, form):
    if form == "ssv":
        path.write_bytes(source.read_bytes().translate(bytes.maketrans(b",.", b";,")))
    elif form == "csv.gz":
        with source.open("rb") as plain, gzip.open(path, "wb", compresslevel=6) as packed:
            shutil.copyfileobj(plain, packed)
    elif form == "xlsx":
        pd.read_csv(source).to_excel(path, index=False)
    else:
        pd.read_csv(source).to_parquet(path)
