"""Gamma, limits, rounding and a formula for sigma, against SciPy's laws."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.linear_model import GammaRegressor

import wmlr
from wmlr import MixedLinearRegression

pytestmark = pytest.mark.filterwarnings("ignore::wmlr.FitWarning")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(5)
    x, u = rng.normal(size=(2, 500))
    value = 3.5 + 0.8 * x + np.exp(0.3 * u) * rng.normal(size=500)
    cost = rng.gamma(3, np.exp(1 + 0.5 * x) / 3)
    return pd.DataFrame(
        {"x": x, "u": u, "value": value, "rating": value.round().clip(1, 5), "cost": cost}
    )


def test_one_gamma_class_is_the_generalised_linear_model(table):
    model = wmlr.fit("cost ~ x", table, k=1, family="gamma")
    peer = GammaRegressor(alpha=0, tol=1e-10).fit(table[["x"]], table.cost)
    assert model.coefficients[0] == approx([peer.intercept_, *peer.coef_], abs=1e-5)
    shape, _, _ = stats.gamma.fit(table.cost / peer.predict(table[["x"]]), floc=0)
    assert model.sigmas[0] ** -2 == approx(shape, rel=1e-4)


def test_limits_and_a_formula_for_sigma_have_scipys_likelihood(table):
    fitted = wmlr.fit("value ~ x", table, k=1, upper_limit=4.5, sigma_formula="~ u")
    model = pickle.loads(pickle.dumps(fitted))
    assert (model.lower_limit, model.upper_limit) == (None, 4.5)
    assert model.sigma_terms == ["(Intercept)", "u"]
    law = stats.norm(
        np.polyval(model.coefficients[0, ::-1], table.x),
        np.exp(np.polyval(model.sigma_coefficients[0, ::-1], table.u)),
    )
    parts = np.where(table.value >= 4.5, law.logsf(4.5), law.logpdf(table.value))
    assert model.log_likelihood == approx(parts.sum())
    assert model.sigma_coefficients[0] == approx([0, 0.3], abs=0.1)


def test_a_range_of_k_takes_a_rating_as_the_flags_would(table):
    chosen = wmlr.fit("rating ~ x", table, k=[1, 2], sigma_formula="~ u")
    scale = {"rounded_to": 1, "lower_limit": 1, "upper_limit": 5}
    assert {name: getattr(chosen, name) for name in scale} == scale
    lines = MixedLinearRegression(1, sigma_formula="~ u", **scale)
    lines.fit(table[["x", "u"]], table.rating)
    told = wmlr.fit("rating ~ x + u", table, k=1, sigma_formula="~ u", **scale)
    assert lines.log_likelihood_ == approx(told.log_likelihood)
    assert 0 <= told.log_likelihood - chosen.log_likelihood < 4
    far = lines.predict(pd.DataFrame({"x": [-30, 30], "u": 0}))
    assert far == approx([1, 5])


def test_the_estimator_takes_fractions_as_sampling_weights(table):
    weights = np.exp(table.u / 2)
    fits = [
        MixedLinearRegression(1).fit(table[["x"]], table.value, scale * weights)
        for scale in (1, 100)
    ]
    assert fits[0].model_.std_errors == approx(fits[1].model_.std_errors)
    assert fits[0].predict(table[["x"]]) == approx(fits[1].predict(table[["x"]]))
