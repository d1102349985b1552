"""Whole fits with the notation whose designs tests/table/model_matrix_test.cpp compares with R."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import wmlr

CURVE = "y ~ ns(x, df = 4) + poly(z, 2) + scale(w)"


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    x, (z, w, noise) = random.uniform(0, 20, 300), random.normal(size=(3, 300))
    n = random.integers(5, 30, 300)
    return pd.DataFrame(
        {"x": x, "z": z, "w": w, "n": n, "y": np.sin(x / 4) + z + 0.2 * noise}
        | {"s": random.binomial(n, 1 / (1 + np.exp(-z))), "f": np.resize(["lo", "mid", "hi"], 300)}
    ).assign(rest=lambda frame: frame.n - frame.s)


def test_what_is_learned_is_saved_and_does_not_depend_on_the_sites(rows):
    whole = wmlr.fit(CURVE, rows, k=1)
    split = wmlr.fit(CURVE, [rows[rows.x < 3], rows[rows.x >= 3]], k=1)
    for model in whole, split:
        spline, polynomial, scaled = model.to_dict()["schema"]["learned"]
        assert spline["knots"] == pytest.approx(np.quantile(rows.x, np.linspace(0, 1, 5)), 1e-15)
        assert polynomial["centres"][0] == pytest.approx(rows.z.mean(), 1e-12)
        assert scaled["scales"] == pytest.approx([rows.w.std()], 1e-14)
    np.testing.assert_allclose(split.coefficients, whole.coefficients, atol=1e-7)
    saved = wmlr.Model.from_json(whole.to_json())
    np.testing.assert_array_equal(saved.predict(rows[:2]).mean, whole.predict(rows).mean[:2])


def test_a_random_term_is_the_arguments_group_and_random(rows):
    rows = rows.assign(y=rows.y + np.sin(rows.n))[["y", "z", "n"]]
    written = wmlr.fit("y ~ . + (1 | n)", rows, k=1)
    assert written.to_dict() == wmlr.fit("y ~ .", rows, k=1, group="n", random="~ 1").to_dict()
    with pytest.raises(wmlr.InputError, match="excludes group, group_by_site and random"):
        wmlr.fit("y ~ (1 | n)", rows, k=2, group="z")


def test_a_file_without_what_was_learned_is_damaged(rows):
    fields = wmlr.fit(CURVE, rows, k=1).to_dict()
    del fields["schema"]["learned"]
    with pytest.raises(wmlr.InputError, match=r"damaged: schema\.learned"):
        wmlr.Model.from_json(json.dumps(fields))


@pytest.mark.parametrize(
    ("formula", "plain", "family", "option"),
    [
        ("s ~ z + offset(log(n))", "s ~ z", "poisson", {"offset": "log(n)"}),
        ("y ~ offset(z) + x + offset(w / 2)", "y ~ x", "normal", {"offset": "I(z + w/2)"}),
        ("cbind(s, rest) ~ z", "s ~ z", "binomial", {"trials": "n"}),
        ("cbind(s, n - s) ~ z", "s ~ z", "binomial", {"trials": "n"}),
    ],
)
def test_offset_and_cbind_are_their_options(rows, formula, plain, family, option):
    found = wmlr.fit(formula, rows, k=1, family=family)
    expected = wmlr.fit(plain, rows, k=1, family=family, **option)
    assert found.log_likelihood == expected.log_likelihood
    np.testing.assert_array_equal(found.predict(rows).mean, expected.predict(rows).mean)
    assert next(iter(option)).title() in str(found.summary())


def test_new_rows_without_counts_are_one_trial_each(rows):
    model = wmlr.fit("cbind(s, rest) ~ z", rows, k=1, family="binomial")
    np.testing.assert_allclose(model.predict(rows[["z"]]).mean, model.predict(rows).mean / rows.n)


def test_a_scaled_response_gives_correlations(rows):
    model = wmlr.fit("scale(y) ~ scale(z)", rows, k=1)
    np.testing.assert_allclose(model.coefficients, [[0, rows.y.corr(rows.z)]], atol=1e-7)


@pytest.mark.parametrize(
    "terms", ["ns(x, df = 4)", "poly(x, 3)", "pmin(x, 6) + pmax(x - 6, 0)", "x + log(x)"]
)
def test_a_plot_runs_along_the_variable(rows, terms):
    model = wmlr.fit(f"y ~ {terms}", rows, k=1)
    (axes,) = model.plot().axes
    dots, curve = axes.lines
    assert axes.get_xlabel() == "x"
    np.testing.assert_allclose(dots.get_xydata(), rows[["x", "y"]], atol=1e-9)
    x, y = curve.get_data()
    np.testing.assert_allclose(y, model.predict({"x": x}).mean, atol=1e-9)


@pytest.mark.parametrize(
    ("terms", "panels"),
    [
        ("f/x", {"f": ["hi", "lo", "mid"], "x": None}),
        ("f:I(z > 0)", {"f": ["hi", "lo", "mid"], "I(z > 0)": ["FALSE", "TRUE"]}),
        ("log(x) + I(log(x)^2)", {"log(x)": None}),
    ],
)
@pytest.mark.filterwarnings("ignore::wmlr.FitWarning")
def test_a_plot_has_a_panel_for_each_predictor(rows, terms, panels):
    drawn = {axes.get_xlabel(): axes for axes in wmlr.fit(f"y ~ {terms}", rows, k=1).plot().axes}
    assert drawn.keys() == panels.keys()
    for name, levels in panels.items():
        assert not levels or [tick.get_text() for tick in drawn[name].get_xticklabels()] == levels


def test_nested_terms_are_drawn_as_the_same_model_crossed(rows):
    nested, crossed = (wmlr.fit(f"y ~ {terms}", rows, k=1) for terms in ("f/x", "f * x"))
    for one, other in zip(
        *(sorted(m.plot().axes, key=lambda a: a.get_xlabel()) for m in (nested, crossed)),
        strict=True,
    ):
        for line, same in zip(one.lines, other.lines, strict=True):
            np.testing.assert_allclose(line.get_xydata(), same.get_xydata(), atol=1e-6)
    pd.testing.assert_frame_equal(nested.curves("x").to_frame(), crossed.curves("x").to_frame())


def test_the_means_of_a_basis_are_those_of_its_variable(rows):
    model = wmlr.fit(CURVE + " + f", rows, k=2, starts=2)
    p = model.predict(rows).probabilities
    means = model.table("means").to_frame().set_index("term")
    assert list(means.index) == ["x", "z", "w", "f[lo]", "f[mid]"]
    np.testing.assert_allclose(
        means.iloc[:3, 1:], rows[["x", "z", "w"]].T @ p / p.sum(0), atol=1e-7
    )


def test_curves_and_plots_show_dates(rows):
    dated = rows.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300), "D"))
    plain, marked = (wmlr.fit(f"y ~ ns({day}, 3)", dated, k=1) for day in ("day", "as.Date(day)"))
    days = ["2024-01-01", "2024-05-29", "2024-10-26"]
    for table in (
        plain.curves("day", dated, points=3),
        plain.curves("day", lowest=days[0], highest=dated.day.max(), points=3),
        marked.curves("day", points=3),
    ):
        assert table.to_dict()["day"] == days
        np.testing.assert_allclose(table.to_dict()["mean"], plain.predict({"day": days}).mean)
    assert ">2024-03<" in marked.report()
    assert "Mar" in [tick.get_text() for tick in marked.plot().axes[0].get_xticklabels()]
    with pytest.raises(
        wmlr.InputError, match="lowest is '1/2/2024', but must be a number or a date"
    ):
        plain.curves("day", lowest="1/2/2024")


@pytest.mark.filterwarnings("ignore::wmlr.FitWarning")
def test_curves_take_a_column_in_any_of_its_roles(rows):
    tested = wmlr.fit("y ~ x * I(f == 'mid')", rows, k=1)
    curve = tested.curves("f", at={"x": 3}).to_dict()
    assert curve["f"] == ["(other)", "mid"]
    np.testing.assert_allclose(
        curve["mean"], tested.predict({"f": ["lo", "mid"], "x": [3, 3]}).mean
    )
    assert "f = (other)" in repr(tested.curves("x"))
    both = wmlr.fit("y ~ dose + z:factor(dose)", rows.assign(dose=rows.n % 3), k=1)
    expected = both.predict({"dose": [0, 1, 2], "z": [1, 1, 1]}).mean
    np.testing.assert_allclose(both.curves("dose", at={"z": 1}).to_dict()["mean"], expected)
    held = both.curves("z", lowest=1, highest=1, at={"dose": 2.0})
    assert held.to_dict()["mean"] == pytest.approx(expected[2:])


def test_an_interaction_is_tested_under_any_of_its_names(rows):
    model = wmlr.fit("y ~ f * poly(x, 2)", rows, k=1)
    tests = [model.test(name) for name in ("f:poly(x, 2)", "poly(x, 2):f", "x:f")]
    assert {(test.df, test.statistic) for test in tests} == {(4, tests[0].statistic)}
    with pytest.raises(wmlr.InputError, match="write 'a; b'"):
        wmlr.fit("y ~ f + poly(x, 2)", rows, k=1).test("f + x")


def test_a_plot_puts_each_row_at_its_level_whatever_the_base(rows):
    (axes,) = wmlr.fit("y ~ relevel(f, ref = 'mid')", rows, k=1).plot().axes
    ticks = np.array([tick.get_text() for tick in axes.get_xticklabels()])
    assert list(ticks[np.round(axes.lines[0].get_xdata()).astype(int)]) == list(rows.f)


@pytest.mark.parametrize(
    "declare",
    [
        lambda rows, order: rows.astype({"f": pd.CategoricalDtype(order)}),
        lambda rows, order: pa.table(rows.astype({"f": pd.CategoricalDtype(order, True)})),
        lambda rows, order: pl.from_pandas(rows).cast({"f": pl.Enum(order)}),
    ],
)
def test_a_frames_own_order_is_not_dropped_in_silence(rows, declare):
    ordered = declare(rows, ["unused", "lo", "mid", "hi"])
    with pytest.warns(wmlr.FitWarning, match=r"base level is 'hi'.*relevel\(f, ref = \"lo\"\)"):
        assert wmlr.fit("y ~ z + f", ordered, k=1).terms[2:] == ["f[lo]", "f[mid]"]
    assert not wmlr.fit("y ~ z + relevel(f, ref = 'lo')", ordered, k=1).warnings
    assert not wmlr.fit("y ~ z + f", rows.astype({"f": "category"}), k=1).warnings


def test_quoted_numbers_do_not_become_a_slope_in_silence(rows, tmp_path):
    path, coded = tmp_path / "coded.csv", rows.assign(f=np.resize(["1", "2", "3"], 300))
    coded.to_csv(path, quoting=2)  # As R's write.csv saves a factor.
    with pytest.warns(wmlr.FitWarning, match=r"'f' has its numbers in quotes.*factor\(f\)"):
        wmlr.fit("y ~ z + f", path, k=1)
    assert not wmlr.fit("y ~ z + factor(f)", path, k=1).warnings
    coded.to_csv(path, quoting=1)  # Quotes around every cell say nothing.
    assert not wmlr.fit("y ~ z + f", path, k=1).warnings


@pytest.mark.parametrize("k", [[1, 2, 3], (3, 1, 2), np.arange(1, 4)])
def test_k_may_be_a_list(rows, k):
    assert list(wmlr.fit("y ~ z", rows, k=k, starts=1).selection["k"]) == [1, 2, 3]
    with pytest.raises(wmlr.InputError, match=r"k is \[1, 3\], but must be .* no gap"):
        wmlr.fit("y ~ z", rows, k=[1, 3])
