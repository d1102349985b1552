"""Each family, a point mass and random effects, against SciPy's densities."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import cross_val_score
from sklearn.utils import get_tags

import wmlr
from wmlr import MixedLinearRegression

pytestmark = pytest.mark.filterwarnings("ignore::wmlr.FitWarning")

# By the name of the response.
MODELS = {
    "heavy": {"family": "t"},
    "heavy_4": {"family": "t", "df": 4},
    "count": {"family": "poisson", "offset": "log_hours"},
    "spread": {"family": "negative-binomial"},
    "successes": {"family": "binomial", "trials": "n"},
    "inflated": {"family": "poisson", "point_mass": 0},
    "growth": {"random": "~ 1 + x", "group": "id"},
}
FLAT = [name for name in MODELS if name != "growth"]


@pytest.fixture(scope="module")
def table():
    """100 subjects of 6 rows, in two classes."""
    rng = np.random.default_rng(3)
    subject = np.arange(600) // 6
    x, log_hours, n = rng.normal(size=600), rng.uniform(0, 1, 600), rng.integers(8, 20, 600)
    eta = np.where(subject % 3, 3 + 0.3 * x, 0.5 - 0.5 * x)
    effects = rng.normal(size=(100, 2))[subject] * [0.4, 0.2]
    responses = {
        "heavy": eta + 0.2 * rng.standard_t(3, 600),
        "heavy_4": eta + 0.2 * rng.standard_t(4, 600),
        "count": rng.poisson(np.exp(eta + log_hours)),
        "spread": rng.poisson(np.exp(eta + 1) * rng.gamma(8, 1 / 8, 600)),
        "successes": rng.binomial(n, expit(eta - 2)),
        "inflated": rng.poisson(np.exp(eta + 1)) * (rng.random(600) > 0.2),
        "growth": eta + effects[:, 0] + effects[:, 1] * x + 0.2 * rng.normal(size=600),
        "event": rng.random(600) < expit(x),
    }
    return pd.DataFrame({"id": subject, "x": x, "log_hours": log_hours, "n": n, **responses})


@pytest.fixture(scope="module")
def models(table):
    return {name: wmlr.fit(f"{name} ~ x", table, starts=4, **MODELS[name]) for name in MODELS}


def laws(name, model, table):
    """Rows by components, from the model's attributes alone."""
    eta = model.coefficients[:, 0] + np.outer(table.x, model.coefficients[:, 1])
    match model.family:
        case "t":
            return stats.t(model.dfs, eta, model.sigmas)
        case "poisson":
            return stats.poisson(np.exp(eta + table[["log_hours"]].to_numpy() * (name == "count")))
        case "negative-binomial":
            return stats.nbinom(model.thetas, model.thetas / (model.thetas + np.exp(eta)))
        case "binomial":
            return stats.binom(table[["n"]].to_numpy(), expit(eta))


@pytest.mark.parametrize("name", FLAT)
def test_the_attributes_give_the_likelihood_and_the_predictions(models, table, name):
    model, y = models[name], table[[name]].to_numpy()
    law = laws(name, model, table)
    densities, means = law.pdf(y) if model.family == "t" else law.pmf(y), law.mean()
    if name == "inflated":
        densities, means = np.c_[densities, y == 0], np.c_[means, np.zeros(600)]
    joint = densities * model.weights
    assert model.log_likelihood == approx(np.log(joint.sum(1)).sum())
    scored = model.predict(table, level=0.9)
    assert scored.log_likelihood == approx(np.log(joint.sum(1)))
    assert scored.probabilities == approx(joint / joint.sum(1, keepdims=True), abs=1e-9)
    assert scored.component_means == approx(means)
    assert scored.mean == approx(means @ model.weights)
    assert 0.87 < table[name].between(scored.lower, scored.upper).mean() < 0.99
    assert scored.own_curve is None


def test_random_effects_give_the_likelihood_and_each_subjects_own_curve(models, table):
    model, total, curves = models["growth"], 0, []
    assert model.random_terms == ["(Intercept)", "x"]
    for _, rows in table.groupby("id"):
        design, y = np.c_[np.ones(6), rows.x], rows.growth.to_numpy()
        joint, own = model.weights.copy(), np.empty((6, 2))
        for j in range(2):
            mean = design @ model.coefficients[j]
            between = design @ model.random_covariances[j] @ design.T
            covariance = between + model.sigmas[j] ** 2 * np.eye(6)
            joint[j] *= stats.multivariate_normal(mean, covariance).pdf(y)
            own[:, j] = mean + between @ np.linalg.solve(covariance, y - mean)
        total += np.log(joint.sum())
        curves.extend(own @ joint / joint.sum())
    assert model.log_likelihood == approx(total)
    assert model.predict(table).own_curve == approx(curves)


@pytest.mark.parametrize("name", MODELS)
def test_what_a_family_lacks_is_nan_or_empty(models, name):
    model, options = models[name], MODELS[name]
    assert model.family == options.get("family", "normal")
    assert model.point_mass == options.get("point_mass")
    assert model.k == 2 and model.coefficients.shape == model.std_errors.shape == (2, 2)
    assert len(model.weights) == len(model.class_coefficients) == 2 + (name == "inflated")
    for values, families in (
        (model.sigmas, ["normal", "t"]),
        (model.dfs, ["t"]),
        (model.thetas, ["negative-binomial"]),
    ):
        assert list(np.isfinite(values)) == [model.family in families] * 2
    assert model.random_covariances.shape == ((2, 2, 2) if name == "growth" else (2, 0, 0))


@pytest.mark.parametrize("name", MODELS)
def test_the_frame_of_predictions_is_the_commands(models, table, name, command, tmp_path):
    models[name].save(tmp_path / "model.json")
    table.to_csv(tmp_path / "rows.csv", index=False)
    text = command("predict", tmp_path / "model.json", tmp_path / "rows.csv", "--level", 0.8)
    found, expected = models[name].predict(table, level=0.8), pd.read_csv(io.StringIO(text))
    pd.testing.assert_frame_equal(found.to_frame(), expected, check_dtype=False)


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_predicts_the_same_and_draws_return_to_the_model(models, table, name):
    model = pickle.loads(pickle.dumps(models[name]))
    assert model.to_json() == models[name].to_json()
    assert np.array_equal(model.predict(table).mean, models[name].predict(table).mean)
    drawn = table.assign(**{name: model.sample(table, seed=2)[0]})
    again = wmlr.fit(model.formula, drawn, start=model, **MODELS[name])
    assert np.all(abs(again.coefficients - model.coefficients) < 4 * again.std_errors)
    assert again.weights == approx(model.weights, abs=0.12)


@pytest.mark.parametrize("name", MODELS)
def test_tables_and_plots_show_the_familys_parameters(models, name):
    model = models[name]
    frame, text = model.coefficient_frame(), model.summary().as_text()
    upper_triangles = model.random_covariances[:, *np.triu_indices(len(model.random_terms))]
    for kind, values in {
        "coefficient": model.coefficients,
        "sigma": model.sigmas,
        "df": model.dfs,
        "theta": model.thetas,
        "random_covariance": upper_triangles,
        "weight": model.weights,
    }.items():
        assert list(frame.estimate[frame.kind == kind]) == list(values[np.isfinite(values)])
    assert all(term in text for term in frame.term)
    assert (f"Family          {model.family}" in text) == (name != "growth")
    assert ("(always 0)" in text) == (name == "inflated")
    for kind in "data", "coefficients", "residuals", "noise", "certainty":
        lines = [line for axes in model.plot(kind, Figure()).axes for line in axes.lines]
        assert lines and not any(np.isinf(line.get_xydata()).any() for line in lines)


def test_a_nested_term_is_shared_by_its_components_and_absent_from_the_others(table):
    model = wmlr.fit("heavy ~ x", table, k=3, nested="x@1,3", starts=4)
    first, second, third = model.coefficients[:, 1]
    assert first == approx(third) and first != 0 and second == 0


@pytest.mark.parametrize(
    "coded",
    [
        lambda event: event,
        lambda event: event.astype("boolean"),
        lambda event: event.astype("category"),
        lambda event: event.astype(int).astype("category"),
        lambda event: event.map({False: "no", True: "yes"}),
        lambda event: event.map({False: "no", True: "yes"}).astype("category"),
        lambda event: pl.Series(np.where(event, "yes", "no"), dtype=pl.Enum(["yes", "no"])),
    ],
)
def test_a_binomial_takes_a_response_of_two_levels(table, coded):
    rows = {"x": table.x, "y": coded(table.event)}
    model = wmlr.fit("y ~ x", rows, k=1, family="binomial")
    expected = LogisticRegression(C=np.inf, tol=1e-10).fit(table[["x"]], table.event)
    assert model.coefficients[0] == approx([*expected.intercept_, *expected.coef_[0]], abs=1e-5)
    assert model.predict(rows).log_likelihood.sum() == approx(model.log_likelihood)


def test_a_response_that_is_no_count_is_refused_with_its_row(table):
    rows = table.assign(y=np.where(table.index == 7, 2.5, 1))
    with pytest.raises(wmlr.InputError, match=r"row 8: .* 2\.5, is not a count"):
        wmlr.fit("y ~ x", rows, family="poisson")


@pytest.mark.parametrize("name", MODELS)
def test_the_estimator_gives_the_fit_by_formula(models, table, name):
    model, options, X, y = models[name], MODELS[name].copy(), table[["x"]], table[name]
    beside = {key: table[options.pop(key)] for key in ("offset", "trials") if key in options}
    groups = table.get(options.pop("group", None))
    fitted = MixedLinearRegression(n_init=4, **options).fit(X, y, groups=groups, **beside)
    fitted = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_allclose(np.c_[fitted.intercept_, fitted.coef_], model.coefficients)
    np.testing.assert_allclose(
        [fitted.sigma_, fitted.df_, fitted.theta_], [model.sigmas, model.dfs, model.thetas]
    )
    np.testing.assert_allclose(fitted.random_covariance_, model.random_covariances)
    assert fitted.n_components_ == 2 and fitted.weights_ == approx(model.weights)

    unseen, seen = model.predict(table.drop(columns=name), level=0.9), model.predict(table)
    assert fitted.predict(X, **beside) == approx(unseen.mean)
    assert fitted.predict_components(X, **beside) == approx(unseen.component_means)
    assert fitted.predict_interval(X, 0.9, **beside) == approx(np.c_[unseen.lower, unseen.upper])
    assert fitted.class_probabilities(X, y, groups, **beside) == approx(seen.probabilities)
    assert np.array_equal(fitted.predict_class(X, y, groups, **beside), seen.component)
    assert fitted.aic(X, y, groups, **beside) == approx(model.aic)
    assert fitted.bic(X, y, groups, **beside) == approx(model.bic)
    assert fitted.sample(X, groups, **beside)[0] == approx(model.sample(table)[0])
    assert get_tags(fitted).target_tags.positive_only == np.isnan(model.sigmas).all()
    if name == "growth":
        assert fitted.predict_own_curve(X, y, groups) == approx(seen.own_curve)
    else:
        with pytest.raises(wmlr.InputError, match=r"random effects|needs trials"):
            fitted.predict_own_curve(X, y, table.id, beside.get("offset"))


def test_one_poisson_component_with_an_offset_is_scikit_learns_fit_of_rates(table):
    X, y, hours = table[["x"]], table["count"], np.exp(table.log_hours)
    fitted = MixedLinearRegression(1, family="poisson").fit(X, y, offset=table.log_hours)
    expected = PoissonRegressor(alpha=0, tol=1e-10).fit(X, y / hours, sample_weight=hours)
    assert fitted.predict(X, offset=0) == approx(expected.predict(X), rel=1e-5)
    with sklearn.config_context(enable_metadata_routing=True):
        fitted.set_fit_request(offset=True).set_score_request(offset=True)
        scores = cross_val_score(fitted, X, y, cv=2, params={"offset": table.log_hours})
    fitted.fit(X[300:], y[300:], offset=table.log_hours[300:])
    assert scores[0] == approx(fitted.score(X[:300], y[:300], offset=table.log_hours[:300]))


def test_the_estimator_neither_forgets_nor_ignores_an_offset_or_trials(table):
    X, y = table[["x"]], table.successes
    fitted = MixedLinearRegression(1, family="binomial").fit(X, y, trials=table.n)
    assert fitted.predict(X) * table.n.to_numpy() == approx(fitted.predict(X, trials=table.n))
    with pytest.raises(wmlr.InputError, match="needs trials"):
        fitted.score(X, y)
    with pytest.raises(wmlr.InputError, match="fit had no offset"):
        fitted.predict(X, offset=1)
    with pytest.raises(wmlr.InputError, match="needs offset"):
        fitted.fit(X, table.event, offset=table.log_hours).predict(X)
    with pytest.raises(wmlr.InputError, match="trials needs family"):
        MixedLinearRegression().fit(X, y, trials=table.n)
    with pytest.raises(wmlr.InputError, match="random needs groups"):
        MixedLinearRegression(random="~ 1").fit(X, y)


def test_serial_noise_and_a_common_covariance_give_their_likelihood(table):
    options = {"random": "~ 1", "random_covariance": "common", "serial": "x"}
    estimator = MixedLinearRegression(n_init=2, equal_sigma=True, **options)
    model = estimator.fit(table[["x"]], table.growth, groups=table.id).model_
    values = model.coefficient_frame().set_index(["component", "term"]).estimate
    share, rate = values[1, "(serial_share)"], values[1, "(serial_rate)"]
    total = 0
    for _, rows in table.groupby("id"):
        x = rows.x.to_numpy()
        noise = share * np.exp(-rate * abs(x - x[:, None])) + (1 - share) * np.eye(6)
        covariance = model.random_covariances[0] + model.sigmas[0] ** 2 * noise
        laws = (stats.multivariate_normal(a + b * x, covariance) for a, b in model.coefficients)
        total += np.log(model.weights @ [law.pdf(rows.growth) for law in laws])
    assert share > 0.1
    assert model.log_likelihood == approx(total)


def test_group_weights_repeat_groups(table):
    table = table.assign(times=table.id % 4 + 1)
    copies = [table[table.times > copy].eval(f"id = id + {100 * copy}") for copy in range(4)]
    options = {"starts": 4, **MODELS["growth"]}
    weighted = wmlr.fit("growth ~ x", table, group_weights="times", **options)
    repeated = wmlr.fit("growth ~ x", pd.concat(copies), **options)
    for name in "log_likelihood", "bic", "coefficients", "std_errors", "random_covariances":
        assert getattr(weighted, name) == approx(getattr(repeated, name), rel=1e-5)
    assert weighted.predict(table).log_likelihood.sum() == approx(weighted.log_likelihood)


@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_sampling_weights_of_any_scale_give_weighted_least_squares_and_a_sandwich(table, scale):
    model = wmlr.fit("heavy ~ x", table.assign(w=scale * table.n), k=1, sampling_weights="w")
    design, w, y = np.c_[np.ones(600), table.x], table.n.to_numpy(), table.heavy.to_numpy()
    bread = np.linalg.inv(design.T * w @ design)
    beta = bread @ design.T @ (w * y)
    influence = bread @ design.T * w * (y - design @ beta)
    assert model.coefficients[0] == approx(beta)
    assert model.std_errors[0] == approx(np.linalg.norm(influence, axis=1), rel=1e-3)


def test_a_response_of_two_words_suggests_the_binomial(tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text("x,vote\n1,yes\n2,no\n3,NA\n4,no\n5,yes\n")
    with pytest.raises(wmlr.InputError, match=r"'vote' is text with two values.*binomial"):
        wmlr.fit("vote ~ x", path, k=1)
