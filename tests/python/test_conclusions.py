"""Functions of coefficients, the order and names of classes, and what a paper reports."""

import html
import pickle
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import wmlr
from wmlr import _core, transport


@pytest.fixture(scope="module")
def data():
    """Three lines, of which the last has no rows beyond x = 2."""
    rng = np.random.default_rng(3)
    z, sex = rng.normal(size=600), rng.choice(["f", "m"], 600)
    label = np.argmax(np.c_[0 * z, z - 0.3, -z - 0.8] + rng.gumbel(size=(600, 3)), 1)
    x = rng.uniform(1, np.where(label == 2, 2, 4))
    y = rng.normal(np.choose(label, [x, 12 - x, 25 + 2 * x]) + (sex == "m"), 0.7)
    counts = rng.poisson(np.exp(np.where(label == 0, 0.3 * x, 3 - 0.1 * x) + 0.2 * (sex == "m")))
    return pd.DataFrame({"x": x, "z": z, "sex": sex, "y": y, "count": counts, "label": label})


@pytest.fixture(scope="module")
def model(data):
    return wmlr.fit("y ~ x + sex", data, 3, class_formula="~ z", start_classes="label")


def delta_method(model, function):
    """`function` takes the estimates by their names."""
    covariance = model.table("covariance").to_frame().set_index("parameter")
    values = model.coefficient_frame().estimate.to_numpy()

    def at(values):
        return function(pd.Series(values, covariance.index))

    slopes = np.atleast_2d(optimize.approx_fprime(values, at, 1e-7))
    return at(values), np.sqrt(np.diag(slopes @ covariance.to_numpy() @ slopes.T))


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("-sex[m]@1 / x@1", lambda b: -b["sex[m]@1"] / b["x@1"]),
        ("x@1 * x@2 = 2", lambda b: b["x@1"] * b["x@2"] - 2),
        ("-x@2^2 + 2^x@1", lambda b: -(b["x@2"] ** 2) + 2 ** b["x@1"]),
        ("exp(x@1) - sqrt(x@3)", lambda b: np.exp(b["x@1"]) - np.sqrt(b["x@3"])),
        ("log((sigma)@1 / (sigma)@2)", lambda b: np.log(b["(sigma)@1"] / b["(sigma)@2"])),
        ("plogis(class:z@2)", lambda b: special.expit(b["class:z@2"])),
    ],
)
def test_a_function_of_coefficients_has_the_delta_methods_error(model, text, function):
    estimate, (error,) = delta_method(model, function)
    test = model.test(text)
    assert (test.estimate, test.std_error) == pytest.approx((estimate, error), rel=1e-5)
    assert test.statistic == pytest.approx((estimate / error) ** 2, rel=1e-4)


def test_a_ratio_is_tested_against_1_on_the_log_scale(model):
    ratio, log = model.test("exp(class:z@2)"), model.test("class:z@2")
    assert ratio.p_value == log.p_value
    expected = np.exp([log.estimate, log.lower, log.upper])
    assert [ratio.estimate, ratio.lower, ratio.upper] == pytest.approx(expected)
    assert model.table("ratios").to_frame().loc[0, ["ratio", "lower", "upper"]].tolist() == (
        pytest.approx(expected)
    )
    for text in "log(x@2)", "x@1 / 0":
        with pytest.raises(wmlr.InputError, match="no value"):
            model.test(text)


def test_marginal_effects_are_those_of_the_closed_form(data):
    counts = wmlr.fit("count ~ x + sex", data, 2, family="poisson", class_formula="~ z", starts=4)

    def effects(b):
        def means(male):
            lines = [(b[f"(Intercept)@{j}"], b[f"x@{j}"], b[f"sex[m]@{j}"]) for j in (1, 2)]
            return np.exp([a + slope * data.x + sex * male for a, slope, sex in lines])

        second = special.expit(b["class:(Intercept)@2"] + b["class:z@2"] * data.z.to_numpy())
        priors, own = np.array([1 - second, second]), means(data.sex == "m")
        found = []
        for change in own * [[b["x@1"]], [b["x@2"]]], means(1) - means(0):
            found += [(priors * change).sum(0).mean(), *(priors * change).sum(1) / priors.sum(1)]
        return np.r_[found, np.mean(b["class:z@2"] * priors.prod(0) * (own[1] - own[0]))]

    table = counts.effects([data[:100], data[100:]]).to_frame()
    assert list(table.change[::3]) == ["slope", "f to m", "slope"]
    estimates, errors = delta_method(counts, effects)
    np.testing.assert_allclose(table.estimate[:7], estimates, rtol=1e-5)
    np.testing.assert_allclose(table.std_error[:7], errors, rtol=2e-3)
    assert list(table.estimate[7:]) == [0, 0]


def test_a_fit_keeps_the_order_of_another_and_relabelling_gives_the_same(model, data):
    named = model.relabel([3, 1, 2], ["high", "low", "middle"])
    assert named.coefficients == pytest.approx(model.coefficients[[2, 0, 1]])
    for options in {"start": named}, {"class_order": named, "start_classes": "label"}:
        again = wmlr.fit("y ~ x + sex", data, class_formula="~ z", **options)
        assert again.class_names == ["high", "low", "middle"]
        for name in "estimates", "covariance", "classes", "means":
            pd.testing.assert_frame_equal(
                again.table(name).to_frame(), named.table(name).to_frame(), rtol=1e-3, atol=1e-5
            )
    assert "Component 1: high" in named.summary().as_text()
    for options in {"order": [1, 1, 2]}, {"order": [0, 1, 2]}, {"names": ["a", "a", "b"]}:
        with pytest.raises(wmlr.InputError, match="each of the"):
            model.relabel(**options)
    with pytest.raises(wmlr.InputError, match="class_order has the terms"):
        wmlr.fit("y ~ x", data, class_order=named)


@pytest.mark.filterwarnings("ignore:BIC chose")
def test_each_k_has_its_relative_entropy(data):
    fitted = wmlr.fit("count ~ x", data, range(1, 3), family="poisson", starts=4, criterion="bic")
    entropy = special.entr(fitted.predict(data).probabilities).sum()
    expected = [np.nan, 1 - entropy / (600 * np.log(2))]
    np.testing.assert_allclose(fitted.selection["relative_entropy"], expected)
    np.testing.assert_allclose(fitted.table("criteria").to_dict()["relative_entropy"], expected)
    assert fitted.to_dict()["relative_entropy"] == fitted.relative_entropy


def test_a_curve_ends_with_its_classs_rows(model, data):
    ends = model.curves("x", data).to_frame().groupby("component").x.agg(["min", "max"])
    np.testing.assert_allclose(ends, data.groupby("label").x.agg(["min", "max"]))
    assert model.curves("x", data, highest=9).to_dict()["x"][-1] == 9


def test_observed_and_fitted_means_are_over_the_same_rows(model, data):
    visits = data.assign(wave=data.x.round())
    scored = model.predict(visits)
    table = model.trajectories("wave", visits).to_frame()
    assert list(table["at"]) == [1, 2, 3, 4] * 2 + [1, 2]
    for row in table.itertuples():
        j = int(row.component) - 1
        weights = scored.probabilities[:, j] * (visits.wave == row.at)
        means = np.average([data.y, scored.component_means[:, j]], 1, weights)
        assert [row.rows, row.observed, row.fitted] == pytest.approx([weights.sum(), *means])
    assert model.trajectories("z", data, points=3).to_frame().rows[1::3].sum() == pytest.approx(200)


def test_censored_times_have_no_observed_mean(data):
    lives = data.assign(time=data.x.clip(upper=3), died=1 * (data.x < 3))
    fitted = wmlr.fit("Surv(time, died) ~ z", lives, 1, family="weibull")
    with pytest.raises(wmlr.InputError, match="censored"):
        fitted.trajectories("z", lives)


@pytest.mark.filterwarnings("ignore::wmlr.FitWarning")
def test_a_fitted_trajectory_averages_over_random_effects():
    rng = np.random.default_rng(1)
    visits = pd.DataFrame({"id": np.repeat(range(60), 3), "t": np.tile(range(3), 60)})
    visits["y"] = rng.poisson(np.exp(1 + 0.2 * visits.t + rng.normal(size=60)[visits.id]))
    fitted = wmlr.fit("y ~ t + (1 | id)", visits, 1, family="poisson")
    logs = fitted.coefficients[0] @ [[1, 1, 1], [0, 1, 2]] + fitted.random_covariances.item() / 2
    assert fitted.trajectories("t", visits).to_dict()["fitted"] == pytest.approx(np.exp(logs))


@pytest.mark.filterwarnings("ignore:1 row has an outlying")
def test_the_estimator_has_a_density_a_distribution_and_quantiles(data):
    X, y = data[["x"]], data.y.to_numpy()
    fitted = wmlr.MixedLinearRegression(3, n_init=4).fit(X, y)
    laws = stats.norm(fitted.predict_components(X), fitted.sigma_)
    np.testing.assert_allclose(
        fitted.score_samples(X, y), np.log(laws.pdf(y[:, None]) @ fitted.weights_)
    )
    np.testing.assert_allclose(fitted.cdf(X, y), laws.cdf(y[:, None]) @ fitted.weights_)
    for probability, column in zip([0.05, 0.5, 0.95], fitted.predict_quantiles(X).T, strict=True):
        np.testing.assert_allclose(fitted.cdf(X, column), probability)
    at_median = fitted.score_samples(X, fitted.predict_quantiles(X, 0.5))
    np.testing.assert_array_equal(fitted.score_samples(X), at_median)
    with pytest.raises(wmlr.InputError, match="between 0 and 1"):
        fitted.predict_quantiles(X, 50)

    counts = wmlr.MixedLinearRegression(1, family="poisson", point_mass=0, n_init=2)
    counts.fit(X, data["count"])
    for probability in 0.3, 0.5, 0.8:
        quantile = counts.predict_quantiles(X, probability)
        assert counts.cdf(X, quantile - 1).max() < probability <= counts.cdf(X, quantile).min()


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_every_result_pickles(model, data, protocol):
    results = [
        model.relabel(names=list("abc")).table(),
        model.summary(),
        model.test("x@1 / x@2"),
        model.curves("x"),
        model.outcome(data, "count"),
        model.predict(data, keep="sex"),
        wmlr.check(model, data),
        transport.conditional_laws(model, data)[0],
        transport.SoftmaxPotential(plus=[-2, 2], minus=[-3, 3], scale=2),
        wmlr.InputError("a failure in another process"),
    ]
    for result in results:
        assert str(pickle.loads(pickle.dumps(result, protocol))) == str(result)


@pytest.mark.filterwarnings("ignore:the score chose")
def test_the_summary_and_the_report_open_with_the_finding_and_spell_a_call_that_runs(
    tmp_path, capfd
):
    rng = np.random.default_rng(1)
    x = rng.uniform(-2, 2, 400)
    rows = {"it's": x, "y": rng.normal(np.where(np.arange(400) % 2, 12, x), np.exp(0.6 * x - 1))}
    chosen = wmlr.fit("y ~ `it's`", rows, range(1, 3), shape="auto", threads=1)
    summary = chosen.summary()
    finding = summary.as_text().splitlines()[0]
    assert finding.startswith("Two classes")
    (call,) = re.findall("Fit it directly with: (.*)", summary.as_text())
    assert "equal_shape=True" in call
    direct = eval(f"wmlr.fit(chosen.formula, rows, threads=1, {call})")
    assert direct.log_likelihood == pytest.approx(chosen.log_likelihood, abs=1e-3)
    for page in map(html.unescape, [summary.as_html(), chosen.report()]):
        assert page.index(finding) < page.index("Plain score") < page.index(call)
        assert page.index(call) < page.index("Formula")
        assert "--sigma-formula" not in page

    chosen.save(tmp_path / "m.json")
    assert _core.run_command([b"show", bytes(tmp_path / "m.json")]) == 0
    (flags,) = re.findall("Fit it directly with: (.*)", capfd.readouterr().out)
    assert shlex.split(flags) == ["-k", "2", "--sigma-formula", "~ `it's`", "--equal-shape"]


def test_the_report_gives_the_shares_first_and_in_its_legends(model):
    page = model.relabel(names=["low", "middle", "high"]).report()
    low, middle, high = (f"{weight:.0%}" for weight in model.weights)
    opening = f"Three classes hold {low} (low), {middle} (middle) and {high} (high) of the 600 rows"
    assert page.index(opening) < page.index("<table") < page.index("What was fitted")
    assert f"Component 3: high, {high}</text>" in page


@pytest.mark.filterwarnings("ignore::wmlr.FitWarning")
def test_the_report_draws_a_term_of_0_and_1_as_two_categories(data):
    rows = data.assign(far=1 * (data.label == 2))
    fitted = wmlr.fit("y ~ far", rows, 1)
    page = fitted.report(check=wmlr.check(fitted, rows))
    for picture in re.findall("<svg.*?</svg>", page, re.DOTALL)[:2]:
        assert {"far", "0", "1"} <= set(labels := re.findall(">([^<]+)</text>", picture))
        assert not any(label.startswith("0.") for label in labels)
