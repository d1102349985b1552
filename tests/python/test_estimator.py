import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_regressors_no_decision_function,
    parametrize_with_checks,
)

import wmlr
from wmlr import MixedLinearRegression

EXEMPTIONS = {
    "check_regressors_no_decision_function": "its 10 rows cannot fit two lines in 4 features",
    "check_sample_weight_equivalence_on_dense_data": "it has more features than rows",
    "check_sample_weight_equivalence_on_sparse_data": "it has more features than rows",
}


@pytest.mark.filterwarnings("ignore::wmlr.FitWarning")
@parametrize_with_checks(
    [MixedLinearRegression()], expected_failed_checks=lambda _: EXEMPTIONS, xfail_strict=True
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::wmlr.FitWarning")
def test_the_check_on_ten_rows_passes_with_one_component():
    check_regressors_no_decision_function("MixedLinearRegression", MixedLinearRegression(1))


def densities(fitted, X, y):
    return norm.pdf(y[:, None], X @ fitted.coef_.T + fitted.intercept_, fitted.sigma_)


def test_recovers_two_lines(lines):
    X, y, classes = lines
    fitted = MixedLinearRegression().fit(X, y)
    np.testing.assert_allclose(fitted.coef_, [[2, -1], [-1, 2]], atol=0.2)
    np.testing.assert_allclose(fitted.intercept_, [3, -3], atol=0.2)
    np.testing.assert_allclose(fitted.sigma_, [0.5, 1], rtol=0.15)
    np.testing.assert_allclose(fitted.weights_, [0.7, 0.3], atol=0.05)
    assert fitted.converged_
    assert np.mean(fitted.predict_class(X, y) == classes) > 0.95


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_one_component_is_least_squares(lines, fit_intercept):
    X, y, _ = lines
    fitted = MixedLinearRegression(1, fit_intercept=fit_intercept).fit(X, y)
    expected = LinearRegression(fit_intercept=fit_intercept).fit(X, y)
    np.testing.assert_allclose(fitted.coef_, [expected.coef_], rtol=1e-8)
    np.testing.assert_allclose(fitted.intercept_, [expected.intercept_], rtol=1e-8)
    np.testing.assert_allclose(fitted.predict(X), expected.predict(X), atol=1e-8)


def test_scores_of_new_rows_follow_their_formulas(lines):
    X, y, _ = lines
    fitted = MixedLinearRegression().fit(X[300:], y[300:])
    X, y = X[:300], y[:300]
    means = X @ fitted.coef_.T + fitted.intercept_
    joint = fitted.weights_ * densities(fitted, X, y)
    total = np.log(joint.sum(1)).sum()
    np.testing.assert_allclose(fitted.predict_components(X), means)
    np.testing.assert_allclose(fitted.predict(X), means @ fitted.weights_)
    np.testing.assert_allclose(fitted.class_probabilities(X), np.tile(fitted.weights_, (300, 1)))
    np.testing.assert_allclose(
        fitted.class_probabilities(X, y), joint / joint.sum(1, keepdims=True), atol=1e-12
    )
    assert fitted.log_likelihood(X, y) == pytest.approx(total)
    assert fitted.score(X, y) == pytest.approx(total / 300)
    assert fitted.aic(X, y) == pytest.approx(-2 * total + 2 * 9)
    assert fitted.bic(X, y) == pytest.approx(-2 * total + np.log(300) * 9)
    ends = fitted.predict_interval(X, 0.9)
    below = norm.cdf(ends[:, :, None], means[:, None], fitted.sigma_) @ fitted.weights_
    np.testing.assert_allclose(below, np.tile([0.05, 0.95], (300, 1)), atol=1e-8)


@pytest.mark.parametrize("label", [int, str, lambda group: 2**62 + group])
def test_groups_share_a_class(lines, label):
    X, y, classes = lines
    numbers = 2 * (np.arange(1000) % 50) + classes
    groups = [label(int(number)) for number in numbers]
    fitted = MixedLinearRegression().fit(X, y, groups=groups)
    each = densities(fitted, X, y)
    total = sum(np.log(each[numbers == group].prod(0) @ fitted.weights_) for group in set(numbers))
    assert fitted.log_likelihood_ == pytest.approx(total)
    assert fitted.bic(X, y, groups) == pytest.approx(-2 * total + 9 * np.log(len(set(groups))))
    assert fitted.bic(X, y, groups) == pytest.approx(fitted.model_.bic)
    _, drawn = fitted.sample(X, groups)
    assert len(set(zip(groups, drawn, strict=True))) == len(set(groups))


def test_whole_weights_repeat_rows(lines):
    X, y, _ = lines
    counts = np.arange(1000) % 4
    repeated = X.repeat(counts, 0), y.repeat(counts)
    weighted = MixedLinearRegression().fit(X, y, sample_weight=counts)
    expected = MixedLinearRegression().fit(*repeated)
    np.testing.assert_allclose(weighted.coef_, expected.coef_, atol=1e-6)
    np.testing.assert_allclose(weighted.model_.std_errors, expected.model_.std_errors, rtol=1e-5)
    assert weighted.bic(X, y, sample_weight=counts) == pytest.approx(expected.model_.bic)
    assert expected.score(X, y, counts) == pytest.approx(expected.score(*repeated))


def test_samples_follow_the_model(lines):
    X, y, _ = lines
    fitted = MixedLinearRegression().fit(X, y)
    X = X.repeat(20, 0)
    drawn, classes = fitted.sample(X, random_state=3)
    noise = (drawn - fitted.predict_components(X)[np.arange(len(X)), classes]) / fitted.sigma_[
        classes
    ]
    assert classes.mean() == pytest.approx(fitted.weights_[1], abs=0.015)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.03)
    np.testing.assert_array_equal(fitted.sample(X, random_state=3)[0], drawn)
    assert not np.any(fitted.sample(X, random_state=4)[0] == drawn)


@pytest.mark.filterwarnings("ignore::wmlr.FitWarning")
def test_random_state_sets_the_start(lines):
    def stopped_early(state):
        estimator = MixedLinearRegression(4, n_init=8, max_iter=1, random_state=state)
        return estimator.fit(*lines[:2]).log_likelihood_

    assert stopped_early(5) == stopped_early(5)
    assert stopped_early(np.random.RandomState(5)) == stopped_early(np.random.RandomState(5))
    assert len({stopped_early(state) for state in range(8)}) > 1


def test_grid_search_over_a_pipeline_finds_k(lines):
    pipeline = make_pipeline(StandardScaler(), MixedLinearRegression())
    grid = {"mixedlinearregression__n_components": [1, 2]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(*lines[:2])
    assert search.best_estimator_[-1].n_components_ == 2


def test_groups_are_routed_through_a_search(lines):
    X, y, classes = lines
    groups = 2 * (np.arange(1000) % 50) + classes
    with sklearn.config_context(enable_metadata_routing=True):
        estimator = MixedLinearRegression().set_fit_request(groups=True)
        estimator.set_score_request(groups=True)
        search = GridSearchCV(estimator, {"n_components": [1, 2]}, cv=GroupKFold(3))
        search.fit(X, y, groups=groups)
    assert search.best_estimator_.model_.to_dict()["observations"] == len(set(groups))


def test_a_range_is_settled_by_bic(lines):
    assert MixedLinearRegression(range(1, 4)).fit(*lines[:2]).coef_.shape == (2, 2)


def test_pickle_keeps_the_fit_and_clone_does_not(lines):
    X, y, _ = lines
    fitted = MixedLinearRegression(method="em", equal_sigma=True).fit(X, y)
    copy = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(copy.class_probabilities(X, y), fitted.class_probabilities(X, y))
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)
    np.testing.assert_array_equal(clone(fitted).fit(X, y).coef_, fitted.coef_)


def test_warm_start_goes_on_from_the_last_fit(lines):
    fitted = MixedLinearRegression(warm_start=True).fit(*lines[:2])
    first = fitted.coef_
    assert fitted.fit(*lines[:2]).model_.to_dict()["search"]["starts"] == 1
    np.testing.assert_allclose(fitted.coef_, first, atol=1e-6)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("names", [["body mass", "a`b\\"], ["y", "groups"], ["Unnamed: 0", "."]])
def test_any_feature_names_become_the_terms(lines, library, names):
    X, y, _ = lines
    frame = library.DataFrame(dict(zip(names, X.T, strict=True)))
    fitted = MixedLinearRegression().fit(frame, y)
    assert list(fitted.feature_names_in_) == names
    np.testing.assert_array_equal(fitted.coef_, MixedLinearRegression().fit(X, y).coef_)
    np.testing.assert_array_equal(fitted.model_.predict(frame).mean, fitted.predict(frame))
    with pytest.raises(wmlr.InputError, match="same order"):
        fitted.predict(frame[names[::-1]])
    assert not hasattr(fitted.fit(X, y), "feature_names_in_")


def test_gives_the_fit_of_the_command(command, gapminder):
    frame = pd.read_csv(gapminder)
    fitted = MixedLinearRegression(3).fit(
        frame[["year", "gdpPercap"]], frame["lifeExp"], groups=frame["country"]
    )
    flags = ["--formula", "lifeExp ~ year + gdpPercap", "-k", 3, "--group", "country", "--json"]
    expected = json.loads(command("fit", gapminder, *flags))
    assert fitted.model_.to_dict()["components"] == expected["components"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_components": 0}, "^n_components is 0"),
        ({"n_components": 2.5}, "n_components is 2.5"),
        ({"n_components": -1}, "is -1, but must be a whole number"),
        ({"method": "newton"}, "newton"),
        ({"tol": "small"}, "^tol is 'small', but must be a number"),
        ({"n_init": 0}, "^n_init is 0, but must be from 1"),
        ({"fit_intercept": "no"}, "fit_intercept"),
        ({"random_state": -1}, "is -1"),
        ({"random_state": "a"}, "cannot be used to seed"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_parameters_are_named(lines, parameters, message):
    with pytest.raises(wmlr.InputError, match=message):
        MixedLinearRegression(**parameters).fit(*lines[:2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.full((1000, 3), 1e300)}, "too large"),
        ({"X": np.full((1000, 2), np.nan)}, "NaN"),
        ({"y": np.full(1000, None)}, "NaN"),
        ({"y": np.zeros(999)}, "inconsistent"),
        ({"groups": [1, 2]}, "groups has the shape"),
        ({"groups": [None, "a"] * 500}, "missing label"),
        ({"groups": [np.nan, 1] * 500}, "missing label"),
        ({"groups": [np.nan, "a"] * 500}, "missing label"),
        ({"groups": np.ma.masked_equal(np.arange(1000) % 50, 3)}, "missing label"),
        ({"groups": [[1], [1, 2]] * 500}, "no label"),
        ({"X": np.ma.masked_equal(np.eye(1000, 2), 1)}, "X has masked cells"),
        ({"y": np.ma.masked_equal(np.arange(1000), 1)}, "y has masked cells"),
        ({"sample_weight": np.ma.masked_equal(np.arange(1000), 1)}, "sample_weight has masked"),
        ({"sample_weight": -np.ones(1000)}, "negative"),
        ({"sample_weight": np.zeros(1000)}, "zero in every row"),
    ],
)
def test_bad_data_leaves_the_earlier_fit(lines, change, message):
    X, y, _ = lines
    fitted = MixedLinearRegression().fit(X, y)
    before = fitted.predict(X)
    with pytest.raises(wmlr.InputError, match=message):
        fitted.fit(**({"X": X, "y": y} | change))
    np.testing.assert_array_equal(fitted.predict(X), before)


def test_the_third_argument_is_the_weights_as_in_other_regressors(lines):
    X, y, _ = lines
    weights = np.resize([1, 2, 3], 1000)
    fitted = MixedLinearRegression(1).fit(X, y, weights)
    slopes = np.linalg.lstsq(
        np.c_[np.ones(1000), X].repeat(weights, axis=0), np.repeat(y, weights), rcond=None
    )[0][1:]
    np.testing.assert_allclose(fitted.coef_[0], slopes, rtol=1e-6)
