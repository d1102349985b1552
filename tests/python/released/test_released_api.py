"""A user's program, written against release 0.1.0. It must go on passing as it stands."""

import inspect
import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx

import wmlr
from wmlr import MixedLinearRegression, Model, transport

LINES = np.array([[3, 2, -1], [-3, -1, 2]])

# Arguments before the star keep their places. Later releases may add others after them.
SIGNATURES = {
    wmlr.fit: "formula data k * symmetric sigma equal_sigma shared class_formula weights group "
    "local_groups group_by_site method starts start seed max_iterations tolerance "
    "lambda_ threads covariance level delimiter decimal skip na progress",
    wmlr.load: "path",
    wmlr.Prediction: "mean lower upper component_means priors probabilities component "
    "log_likelihood observations index",
    wmlr.Prediction.to_frame: "self backend",
    wmlr.Progress: "stage round candidates log_likelihood",
    Model.from_json: "text",
    Model.save: "self path",
    Model.coefficient_frame: "self backend",
    Model.plot: "self kind figure",
    Model.report: "self path",
    Model.predict: "self data * level threads delimiter decimal skip na",
    Model.sample: "self data * seed",
    MixedLinearRegression: "n_components * method fit_intercept symmetric sigma equal_sigma n_init "
    "max_iter tol covariance warm_start random_state n_jobs verbose",
    MixedLinearRegression.fit: "self X y sample_weight * groups",
    MixedLinearRegression.predict: "self X",
    MixedLinearRegression.predict_components: "self X",
    MixedLinearRegression.predict_interval: "self X level",
    MixedLinearRegression.class_probabilities: "self X y groups",
    MixedLinearRegression.predict_class: "self X y groups",
    MixedLinearRegression.log_likelihood: "self X y groups sample_weight",
    MixedLinearRegression.score: "self X y sample_weight groups",
    MixedLinearRegression.bic: "self X y groups sample_weight",
    MixedLinearRegression.aic: "self X y groups sample_weight",
    MixedLinearRegression.sample: "self X groups random_state",
    transport.NormalMixture: "weights means sigmas",
    transport.SoftmaxError: "classification map potential",
    transport.SoftmaxPotential: "plus minus sigma scale",
    transport.SoftmaxPotential.value: "self y",
    transport.SoftmaxPotential.slope: "self y",
    transport.SoftmaxPotential.c_transform: "self y",
    transport.conditional_laws: "model data",
    transport.optimal_potential: "source target y",
    transport.softmax_error: "source target sigma",
    transport.transport_map: "source target at",
    transport.wasserstein_distance: "source target data",
}


@pytest.mark.parametrize("function", SIGNATURES, ids=lambda function: function.__qualname__)
def test_arguments_keep_their_names_and_places(function):
    placed, _, keywords = (part.split() for part in SIGNATURES[function].partition("*"))
    signature = inspect.signature(function)
    by_place = signature.bind(*placed, **{name: name for name in keywords}).arguments
    assert by_place == {name: name for name in placed + keywords}
    assert signature.bind(**by_place).arguments == by_place


@pytest.fixture
def frame(lines):
    X, y, classes = lines
    # Rows of one class are grouped in turn, four to a group.
    group = 2 * (pd.Series(classes).groupby(classes).cumcount() // 4) + classes
    return pd.DataFrame({"y": y, "a": X[:, 0], "b": X[:, 1], "g": group, "w": 2.0})


@pytest.fixture
def model(frame):
    return wmlr.fit("y ~ a + b", frame)


def test_errors_keep_their_bases(frame):
    assert isinstance(wmlr.__version__, str)
    assert {wmlr.Error, ValueError} <= set(wmlr.InputError.__mro__)
    assert {wmlr.Error, RuntimeError} <= set(wmlr.FitError.__mro__)
    assert issubclass(wmlr.FitWarning, UserWarning)
    with pytest.raises(wmlr.InputError):
        wmlr.fit("y ~ absent", frame)


def test_a_model_has_its_attributes(model):
    assert (model.formula, model.terms) == ("y ~ a + b", ["(Intercept)", "a", "b"])
    assert (model.k, model.parameters, model.rows, model.rows_dropped) == (2, 9, 1000, 0)
    assert (model.converged, model.warnings, model.class_terms) == (True, [], [])
    assert model.coefficients == approx(LINES, abs=0.2)
    assert model.std_errors.shape == (2, 3)
    assert model.class_coefficients.shape == (2, 0)
    assert model.sigmas == approx([0.5, 1], abs=0.1)
    assert model.weights == approx([0.7, 0.3], abs=0.05)
    assert model.aic == approx(18 - 2 * model.log_likelihood)
    assert model.bic == approx(9 * math.log(1000) - 2 * model.log_likelihood)
    assert {"log_likelihood", "step", "model_gradient", "critic_gradient"} <= set(model.history)
    criteria = {"k", "parameters", "log_likelihood", "aic", "bic", "icl", "entropy", "degenerate"}
    assert criteria <= set(model.selection)


def test_a_model_is_saved_and_shown(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert wmlr.load(tmp_path / "model.json").to_dict() == model.to_dict()
    assert Model.from_json(model.to_json()).to_dict()["k"] == 2
    assert model.report(tmp_path / "a.html") == (tmp_path / "a.html").read_text() == model.report()
    summary = model.summary()
    assert isinstance(summary, wmlr.Summary)
    assert "y ~ a + b" in summary.as_text() and "<table" in summary.as_html()
    columns = ["component", "kind", "term", "estimate", "std_error", "z", "p_value"]
    for table in model.coefficient_frame(), model.coefficient_frame("polars"):
        assert list(table.columns)[:9] == [*columns, "lower", "upper"]
        assert set(table["kind"]) == {"coefficient", "sigma", "weight"}


@pytest.mark.filterwarnings("ignore::wmlr.FitWarning")
def test_every_plot_is_drawn(frame):
    model = wmlr.fit("y ~ a + b", frame, range(1, 3))
    kinds = "data", "coefficients", "residuals", "noise", "certainty", "criteria", "convergence"
    for kind in kinds:
        figure = Figure()
        assert model.plot(kind, figure) is figure and figure.axes


def test_a_model_predicts_and_samples(model, frame, lines):
    scored = model.predict(frame, level=0.9, threads=1)
    assert isinstance(scored, wmlr.Prediction)
    means = np.column_stack([np.ones(1000), lines[0]]) @ model.coefficients.T
    assert scored.component_means == approx(means)
    assert scored.mean == approx(means @ model.weights)
    assert scored.priors[0] == approx(model.weights)
    assert np.array_equal(scored.component, scored.probabilities.argmax(axis=1))
    assert np.mean((scored.lower < frame.y) & (frame.y < scored.upper)) == approx(0.9, abs=0.04)
    assert scored.log_likelihood.sum() == approx(model.log_likelihood)
    assert scored.observations == 1000 and scored.index.equals(frame.index)
    columns = ["mean", "mean_1", "mean_2", "probability_1", "probability_2", "component"]
    for table in scored.to_frame(), scored.to_frame("polars"):
        assert list(table.columns) == [*columns, "lower", "upper"]
    response, classes = model.sample(frame, seed=2)
    assert response == approx(means[np.arange(1000), classes], abs=5)


@pytest.mark.filterwarnings("ignore::wmlr.FitWarning")
@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"symmetric": True, "sigma": 2.0}, {"parameters": 3}),
        ({"k": 2, "equal_sigma": True}, {"parameters": 8}),
        ({"shared": "b"}, {"shared_terms": ["b"]}),
        ({"class_formula": "~ a"}, {"class_terms": ["(Intercept)", "a"]}),
        ({"weights": "w"}, {"observations": 2000}),
        ({"group": "g", "local_groups": True}, {"group": "g", "group_scope": "local"}),
        ({"k": 1, "group_by_site": True}, {"observations": 2}),
        ({"method": "em", "starts": 2, "seed": 5, "threads": 1}, {"method": "em"}),
        ({"method": "gem", "max_iterations": 1, "tolerance": 1e-12}, {"converged": False}),
        ({"method": "wmlr"}, {"method": "wmlr"}),
        (
            {"method": "wmlr-paper", "symmetric": True, "sigma": 2.0, "lambda_": 0.5},
            {"method": "wmlr-paper"},
        ),
        ({"covariance": "sandwich", "level": 0.9}, {"covariance": "sandwich", "level": 0.9}),
        ({"covariance": "none", "progress": True}, {"covariance": "none"}),
    ],
)
def test_keywords_reach_the_fit(frame, keywords, expected):
    fields = wmlr.fit("y ~ a + b", [frame[:500], frame[500:]], **keywords).to_dict()
    assert {key: fields[key] for key in expected} == expected


def test_a_fit_reads_a_file_from_a_start_and_reports_progress(model, frame, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("title\n" + frame.to_csv(sep=";", decimal=",", index=False) + "lost;1;1;1;1\n")
    reading = {"delimiter": ";", "decimal": ",", "skip": 1, "na": "lost"}
    seen = []
    with pytest.warns(wmlr.FitWarning):
        again = wmlr.fit("y ~ a + b", path, start=model, progress=seen.append, **reading)
    assert again.rows_dropped == 1
    assert again.coefficients == approx(model.coefficients, abs=1e-5)
    assert model.predict(path, **reading).mean[:-1] == approx(model.predict(frame).mean)
    stage, round, candidates, log_likelihood = seen[-1]
    assert seen[-1] == wmlr.Progress(stage, round, candidates, log_likelihood)


def test_the_estimator_keeps_its_defaults():
    released = {
        "n_components": 2,
        "method": "auto",
        "fit_intercept": True,
        "symmetric": False,
        "sigma": None,
        "equal_sigma": False,
        "n_init": None,
        "max_iter": None,
        "tol": 1e-7,
        "warm_start": False,
        "random_state": 1,
        "n_jobs": -1,
        "verbose": False,
    }
    assert released.items() <= MixedLinearRegression().get_params().items()


def test_the_estimator_takes_its_arguments_by_place(frame, lines):
    X, y, groups, weights = frame[["a", "b"]], frame.y, frame.g, np.ones(1000)
    fitted = MixedLinearRegression(2, n_init=4, max_iter=500, n_jobs=1)
    assert fitted.fit(X, y, weights, groups=groups) is fitted
    assert fitted.coef_ == approx(LINES[:, 1:], abs=0.2)
    assert fitted.intercept_ == approx(LINES[:, 0], abs=0.2)
    assert fitted.sigma_ == approx([0.5, 1], abs=0.1)
    assert fitted.weights_ == approx([0.7, 0.3], abs=0.05)
    assert (fitted.n_components_, fitted.n_features_in_, fitted.converged_) == (2, 2, True)
    assert list(fitted.feature_names_in_) == ["a", "b"]
    assert fitted.n_iter_ >= 1 and isinstance(fitted.model_, Model)

    assert fitted.predict(X) == approx(fitted.predict_components(X) @ fitted.weights_)
    assert fitted.predict_interval(X, 0.9).shape == (1000, 2)
    assert fitted.class_probabilities(X)[0] == approx(fitted.weights_)
    classes = fitted.predict_class(X, y, groups)
    assert np.array_equal(classes, fitted.class_probabilities(X, y, groups).argmax(axis=1))
    assert np.mean(classes == lines[2]) > 0.99
    total = fitted.log_likelihood_
    assert fitted.log_likelihood(X, y, groups, weights) == approx(total)
    assert fitted.score(X, y, weights, groups) == approx(total / groups.nunique())
    assert fitted.aic(X, y, groups, weights) == approx(fitted.model_.aic)
    assert fitted.bic(X, y, groups, weights) == approx(fitted.model_.bic)
    response, drawn = fitted.sample(X, groups, 3)
    assert response.shape == (1000,) and pd.Series(drawn).groupby(groups).nunique().max() == 1


def test_laws_and_models_are_transported(model, frame):
    source, target = transport.NormalMixture([1], [0], [1]), transport.NormalMixture([1], [3], [1])
    assert transport.transport_map(source, target, [1]) == approx([4])
    assert transport.optimal_potential(source, target, [1]) == approx([-6])
    assert transport.wasserstein_distance(source, target) == approx(3)
    phi = transport.SoftmaxPotential([0], [3], 1, 2)  # (y - 3)^2 - y^2
    assert [phi.value(1), phi.slope(1), phi.c_transform(1)] == approx([3, -6, 12])
    classification, map_error, potential = transport.softmax_error([0], [3], 1)
    assert [classification, map_error, potential] == approx([0, 0, 0], abs=1e-6)

    rows = frame[:5]
    weights, _, sigmas = transport.conditional_laws(model, rows)[0]
    assert weights == approx(model.weights) and sigmas == approx(model.sigmas)
    raised = wmlr.fit("y ~ a + b", frame.assign(y=frame.y + 3))
    assert transport.transport_map(model, raised, rows) == approx(rows.y.to_numpy() + 3, abs=1e-3)
    assert transport.wasserstein_distance(model, raised, rows) == approx(3, abs=1e-3)
