import html
import json
import pickle
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import t

import wmlr

pytestmark = pytest.mark.filterwarnings("ignore::wmlr.FitWarning")

KINDS = ["data", "coefficients", "residuals", "noise", "certainty", "criteria", "convergence"]
MARKUP = r"<script>$\nope{$" + "\x1b[2J"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def marked_up(penguins):
    frame = pd.read_csv(penguins).replace({"male": MARKUP})
    frame[MARKUP] = frame["bill_depth_mm"]
    name = MARKUP.replace("\\", "\\\\")
    return wmlr.fit(f"`{name}` ~ bill_length_mm + sex", frame, k=range(1, 3))


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_the_frame_of_one_component_is_that_of_least_squares(lines, backend):
    X, y = lines[0][:40], lines[1][:40]
    model = wmlr.fit(
        "y ~ a + b", {"a": X[:, 0], "b": X[:, 1], "y": y}, k=1, level=0.9, covariance="adjusted"
    )
    design = np.column_stack([np.ones(40), X])
    beta, squares, *_ = np.linalg.lstsq(design, y)
    errors = np.sqrt(squares / 37 * np.diag(np.linalg.inv(design.T @ design)))
    frame = model.coefficient_frame(backend)
    assert list(frame["term"]) == ["(Intercept)", "a", "b", "(sigma)", "(weight)"]
    for name, expected in {
        "estimate": beta,
        "std_error": errors,
        "z": beta / errors,
        "p_value": 2 * t.sf(abs(beta / errors), 37),
        "lower": beta - t.ppf(0.95, 37) * errors,
        "upper": beta + t.ppf(0.95, 37) * errors,
    }.items():
        np.testing.assert_allclose(frame[name].to_numpy()[:3], expected, rtol=1e-6)
    assert np.isnan(frame["p_value"].to_numpy()[3:]).all()
    np.testing.assert_allclose(model.std_errors, [errors], rtol=1e-6)


def test_the_summary_shows_every_row_of_the_frame(penguins):
    model = wmlr.fit("bill_depth_mm ~ bill_length_mm", penguins, k=2, class_formula="~ sex")
    text = str(model.summary())
    own, _ = text.split("Do the classes differ?")
    rows = re.findall(
        r"^ +(\((?:Intercept|sigma|weight)\)|bill_length_mm|sex\[male\]) +(.*)", own, re.M
    )
    frame = model.coefficient_frame()
    assert [term for term, _ in rows] == list(frame["term"])
    assert list(frame["kind"]).count("class") == 2
    numbers = frame[["estimate", "std_error", "lower", "upper", "p_value"]].to_numpy()
    for (_, cells), row in zip(rows, numbers, strict=True):
        shown = [float(cell.removeprefix("<")) for cell in cells.split() if cell != "\N{EN DASH}"]
        np.testing.assert_allclose(shown, row[~np.isnan(row)], rtol=1e-3, atol=1e-3)
    assert f"{model.log_likelihood:.2f}" in text
    assert "Warning: 11 rows dropped" in text


def test_a_fit_without_errors_shows_none(penguins):
    model = wmlr.fit("bill_depth_mm ~ bill_length_mm", penguins, k=2, covariance="none")
    assert model.std_errors is None
    assert model.coefficient_frame()["std_error"].isna().all()
    assert re.search(r"^  bill_length_mm +[\d.]+$", str(model.summary()), re.MULTILINE)


def test_one_coefficient_may_lack_its_error(bills):
    fields = bills.to_dict()
    first = fields["components"][0]
    first["uncertainty"]["coefficients"][1] = dict.fromkeys(("std_error", "lower", "upper"))
    first["std_errors"][1] = None
    model = wmlr.Model.from_json(json.dumps(fields))
    assert np.argwhere(np.isnan(model.std_errors)).tolist() == [[0, 1]]
    assert np.flatnonzero(model.coefficient_frame()["std_error"].isna()).tolist() == [1]
    assert re.search(r"^  bill_length_mm +-?[\d.]+ +\u2013$", str(model.summary()), re.MULTILINE)
    assert model.plot("coefficients", Figure()).axes


def test_names_stay_text(marked_up):
    for page in (marked_up._repr_html_(), marked_up.report()):
        assert "<script>" in html.unescape(page)
        assert "<script>" not in page
    assert "\x1b" not in str(marked_up.summary())


@pytest.mark.parametrize("kind", KINDS)
def test_each_plot_is_drawn_whatever_the_names(marked_up, kind):
    figure = marked_up.plot(kind)
    figure.canvas.draw()
    assert figure.axes
    assert all(axes.lines for axes in figure.axes)


def test_the_data_plot_shows_the_rows_and_the_lines(lines):
    X, y, _ = lines
    model = wmlr.fit("y ~ x", {"x": X[:, 0], "y": y}, k=2)
    (axes,) = model.plot(figure=Figure()).axes
    assert not plt.get_fignums()
    dots = np.concatenate([line.get_xydata() for line in axes.lines[:2]])
    np.testing.assert_allclose(dots[dots[:, 0].argsort()], np.c_[X[:, 0], y][X[:, 0].argsort()])
    for line, (intercept, slope) in zip(axes.lines[2:], model.coefficients, strict=True):
        np.testing.assert_allclose(line.get_ydata(), intercept + slope * line.get_xdata())


def test_a_plot_that_cannot_be_drawn_says_why(bills):
    with pytest.raises(wmlr.InputError, match="a range of k"):
        bills.plot("criteria")
    with pytest.raises(wmlr.InputError, match="one of data, coefficients"):
        bills.plot("pie")


def test_the_report_is_that_of_the_command(command, bills, penguins, tmp_path):
    bills.report(path := tmp_path / "report.html")
    assert path.read_text() == command(
        "fit", penguins, "--formula", bills.formula, "--report", "-", "-k", 2
    )


def test_a_pickle_holds_the_model_and_no_rows(bills):
    copy = pickle.loads(pickle.dumps(bills))
    assert copy.to_json() == bills.to_json()
    with pytest.raises(wmlr.InputError, match="rows"):
        copy.plot("residuals")


def test_histories_belong_to_their_solvers(penguins):
    formula = "bill_depth_mm ~ bill_length_mm"
    em = wmlr.fit(formula, penguins, k=2, method="em")
    assert em.history["log_likelihood"][-1] == pytest.approx(em.log_likelihood)
    assert not em.history["critic_gradient"].any()
    critic = wmlr.fit(formula, penguins, k=2, method="wmlr").history["critic_gradient"]
    assert critic[-1] < 1e-3 * critic.max()


def test_the_selection_lists_each_k(marked_up, bills):
    assert list(marked_up.selection["k"]) == [1, 2]
    assert marked_up.selection["bic"].min() == marked_up.bic
    assert list(bills.selection["aic"]) == [bills.aic]


def test_a_fit_to_drawn_responses_returns_to_the_model(bills, penguins):
    frame = pd.concat([pd.read_csv(penguins).dropna()] * 30)
    frame["bill_depth_mm"], classes = bills.sample(frame, seed=2)
    assert np.bincount(classes) / len(frame) == pytest.approx(bills.weights, abs=0.02)
    refit = wmlr.fit(bills.formula, frame, start=bills)
    assert np.all(abs(refit.coefficients - bills.coefficients) < 4 * refit.std_errors)


def test_bad_model_files_are_refused(bills, tmp_path):
    with pytest.raises(wmlr.InputError, match=r"absent\.json"):
        wmlr.load(tmp_path / "absent.json")
    with pytest.raises(wmlr.InputError, match="absent"):
        bills.save(tmp_path / "absent/model.json")
    for text in (bills.to_json()[:500], '{"format_version": 99}', "", None):
        with pytest.raises(wmlr.InputError):
            wmlr.Model.from_json(text)
