import math
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import get_args
from xml.etree import ElementTree

import matplotlib
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from gdaserve.errors import InputError
from gdaserve.operations.options import Plot
from gdaserve.reports import plots, wording
from gdaserve.reports.marks import Mark
from tests.reports.examples import HOSTILE, curve_of, models, roc_of

PLOTS = get_args(Plot)
SVG = "{http://www.w3.org/2000/svg}"
FLOATS = st.floats(allow_nan=False, allow_infinity=False)


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def test_the_key_has_each_auc_with_its_interval():
    curves = models(["qda", "lda"])
    shown = texts(plots.draw(roc_of(*curves), "roc", "svg"))
    for curve in curves:
        assert "{value:.3f} ({lower:.3f} to {upper:.3f})".format(**curve["auc"]) in shown
    assert {"qda", "lda", "AUC (95% interval)", "Sensitivity (true positive rate)"} <= set(shown)


@pytest.mark.parametrize("plot", PLOTS)
def test_users_text_stays_text(plot):
    roc = roc_of(*models(HOSTILE), positive=HOSTILE[1])
    svg = plots.draw(roc, plot, "svg")
    shown = texts(svg)
    assert {*HOSTILE[:3], HOSTILE[4]} <= set(shown)
    assert all(text.isprintable() and len(text) < 100 for text in shown)
    assert any(text.startswith("long long") and text.endswith("long end") for text in shown)
    assert b"<script" not in svg
    assert plots.draw(roc, plot, "png").startswith(b"\x89PNG")


def test_names_that_the_font_lacks_differ_in_a_png():
    first, second = (plots.draw(roc_of(*models([name])), "roc", "png") for name in ("良性", "悪性"))
    assert first != second


def test_sixty_four_curves_are_all_in_the_key_with_the_best_first():
    curves = models([f"model{number}" for number in range(64)])
    shown = [text for text in texts(plots.draw(roc_of(*curves), "roc", "svg")) if text.startswith("model")]
    assert shown == [curve["name"] for curve in sorted(curves, key=lambda curve: -curve["auc"]["value"])]


def test_the_threshold_stands_at_its_place_on_the_asinh_axis():
    curve = curve_of("qda", [-200, -3, 4, 30_000], [0, 0, 1, 1], axis="symlog")
    svg = plots.draw_curves([curve], "histogram", "svg", "M", 0.95, [Mark(100, 0, 0.5, 1)])
    tree = ElementTree.fromstring(svg)
    ticks = {text.text: float(text.get("x")) for text in tree.iter(f"{SVG}text")}
    assert (ticks["100"] - ticks["0"]) / (ticks["10"] - ticks["0"]) == pytest.approx(
        math.asinh(100) / math.asinh(10)
    )
    uprights = re.findall(rb'd="M (\S+) \S+\s+L \1 \S+\s+" clip-path', svg)
    assert float(uprights[0]) == pytest.approx(ticks["100"])


@pytest.mark.parametrize("cut", [-math.inf, -1.0, 1e300])
def test_a_threshold_off_the_axis_is_said_to_be(cut):
    curve = curve_of("x", [1, 2, 3, 400], [0, 0, 1, 1], "higher", axis="log")
    svg = plots.draw_curves([curve], "histogram", "svg", "M", 0.95, [Mark(cut, 0, 0, None)])
    assert "Threshold used, off the axis" in texts(svg)


@pytest.mark.parametrize("scores", [[5, 5], [0, 5e-324], [1, 1 + 2**-52], [-1.7e308, 1.7e308], [2, 1]])
@pytest.mark.parametrize("plot", PLOTS[:3])
def test_two_rows_of_any_size(scores, plot):
    svg = plots.draw(roc_of(curve_of("x", scores, [0, 1], "higher")), plot, "svg")
    assert "x" in texts(svg)
    assert b"nan" not in svg


def test_calibration_gives_the_slope_and_refuses_a_score_column():
    (model,) = models(["qda"])
    slope = wording.number(model["calibration"]["slope"]["value"], 3)
    assert any(text.startswith(slope) for text in texts(plots.draw(roc_of(model), "calibration", "svg")))
    column = curve_of("radius", [1, 2], [0, 1], "higher")
    with pytest.raises(InputError, match=r"no posteriors\. Leave out 'radius'"):
        plots.draw(roc_of(model, column), "calibration", "svg")


def test_threads_draw_the_same_bytes_and_change_no_setting():
    jobs = [(roc_of(*models([plot, format])), plot, format) for plot in PLOTS for format in ("svg", "png")]
    before = repr(matplotlib.rcParams)
    alone = [plots.draw(*job) for job in jobs]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda job: plots.draw(*job), jobs * 2)) == alone * 2
    assert repr(matplotlib.rcParams) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and /dev/shm")
def test_it_draws_with_no_home_no_temporary_folder_and_a_stray_matplotlibrc(tmp_path):
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nlines.marker: x\n")
    roc = roc_of(*models(["qda"], rows=9))
    code = (
        "import sys, tempfile; tempfile.tempdir = '/proc/none'\n"
        "from gdaserve.reports import plots\n"
        "assert 'matplotlib.pyplot' not in sys.modules\n"
        "import os; assert 'MPLCONFIGDIR' not in os.environ\n"
        f"sys.stdout.buffer.write(plots.draw({roc!r}, 'roc', 'svg'))"
    )
    env = {"HOME": "/proc/none", "PATH": os.environ["PATH"], "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    run = subprocess.run([sys.executable, "-c", code], env=env, cwd=tmp_path, capture_output=True, check=True)
    assert run.stdout == plots.draw(roc, "roc", "svg")


def test_importing_and_drawing_leave_the_process_as_it_was():
    roc = roc_of(*models(["良性"], rows=9))
    code = f"""
import logging, os, sys, warnings, matplotlib, gdaserve.operations.schemas
matplotlib.rcParams.update({{"font.size": 30, "savefig.bbox": "tight", "savefig.format": "pdf"}})
def state():
    loggers = [(log.level, *log.handlers, *log.filters) for log in map(logging.getLogger, ["", "matplotlib"])]
    return dict(matplotlib.rcParams.copy()), dict(os.environ), warnings.filters[:], loggers
before = state()
from gdaserve.reports import plots
for format in ("svg", "png"):
    sys.stdout.buffer.write(plots.draw({roc!r}, "histogram", format))
assert state() == before and "matplotlib.pyplot" not in sys.modules
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert run.stdout == plots.draw(roc, "histogram", "svg") + plots.draw(roc, "histogram", "png")
    assert b"Glyph" not in run.stderr


def test_names_that_the_font_lacks_keep_their_own_text_in_an_svg():
    names = ["良性", "悪性", "<b>良</b> & \\1", 'id="name0">', "सौम्य"]
    shown = texts(plots.draw(roc_of(*models(names)), "roc", "svg"))
    assert [text for text in shown if text in names] == names


def ticks(start, end, scale):
    """The labels along a histogram of two scores, and how far across each stands."""
    svg = plots.draw(roc_of(curve_of("x", [start, end], [0, 1], "higher", axis=scale)), "histogram", "svg")
    groups = [each for each in ElementTree.fromstring(svg).iter(f"{SVG}g") if "xtick" in each.get("id", "")]
    assert b"nan" not in svg
    return [(text.text, float(text.get("x"))) for group in groups for text in group.iter(f"{SVG}text")]


@pytest.mark.parametrize(
    ("axis", "labels"),
    [
        ((0, 1, "linear"), "0 0.2 0.4 0.6 0.8 1"),
        ((0.7, 22, "log"), "1 2 5 10 20"),
        ((-200, 30_000, "symlog"), "−100 −10 0 10 100 1,000 10,000"),
        ((1e6, 1e6 + 0.002, "linear"), "1,000,000 1,000,000.001 1,000,000.002"),
        ((-1.7e308, 1.7e308, "linear"), "−1.7e308 0 1.7e308"),
    ],
)
def test_ticks_are_round_and_plain(axis, labels):
    assert [label for label, _ in ticks(*axis)] == labels.split()


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.sampled_from(["linear", "log", "symlog"]), FLOATS, FLOATS, st.booleans())
@example("log", 1e-300, 1e308, False)
@example("log", 1e-100, 1e100, False)
@example("symlog", -1e100, 1e100, False)
def test_any_scores_have_an_axis_with_labels_in_order(scale, start, end, neighbours):
    start, end = sorted([start, math.nextafter(start, sys.float_info.max) if neighbours else end])
    assume(scale != "log" or start > 0)
    labels, places = zip(*ticks(start, end, scale), strict=True)
    values = [float(label.replace(",", "").replace("−", "-")) for label in labels]
    assert len(values) >= 2
    assert (values, list(places)) == (sorted(set(values)), sorted(set(places)))
