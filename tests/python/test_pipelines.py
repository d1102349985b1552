import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, SplineTransformer

import wmlr
from wmlr import MixedLinearRegression


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("default", "full_rank"),
    [
        (OneHotEncoder(), OneHotEncoder(drop="first", sparse_output=False)),
        (PolynomialFeatures(), PolynomialFeatures(include_bias=False)),
        (SplineTransformer(), SplineTransformer(include_bias=False)),
    ],
)
def test_redundant_columns_change_nothing(lines, default, full_rank):
    X, y, _ = lines
    X = np.digitize(X, [-0.5, 0.5]) if isinstance(default, OneHotEncoder) else np.tanh(X)
    found = make_pipeline(default, MixedLinearRegression()).fit(X, y)
    expected = make_pipeline(full_rank, MixedLinearRegression()).fit(X, y)
    assert found[-1].model_.bic == pytest.approx(expected[-1].model_.bic, abs=1e-5)
    np.testing.assert_allclose(found.predict(X), expected.predict(X), atol=1e-4)
    one = make_pipeline(default, MixedLinearRegression(1)).fit(X, y)
    least_squares = make_pipeline(full_rank, LinearRegression()).fit(X, y)
    np.testing.assert_allclose(one.predict(X), least_squares.predict(X), atol=1e-6)


@pytest.mark.parametrize(
    ("class_only", "formula"), [(False, "y ~ age + a + b"), (True, "y ~ a + b")]
)
def test_class_covariates_and_shared_terms_are_those_of_a_formula(lines, class_only, formula):
    X, y, classes = lines
    age = classes + np.random.default_rng(1).normal(size=1000)
    X = pd.DataFrame({"age": age, "a": X[:, 0], "b": X[:, 1]})
    roles = {"class_formula": "~ age", "shared": "b"}
    fitted = clone(MixedLinearRegression(class_only=class_only, **roles)).fit(X, y)
    model = wmlr.fit(formula, X.assign(y=y), k=2, **roles)
    np.testing.assert_array_equal(fitted.coef_[:, class_only:], model.coefficients[:, 1:])
    np.testing.assert_array_equal(fitted.class_coef_, model.class_coefficients)
    np.testing.assert_array_equal(fitted.class_probabilities(X), model.predict(X).probabilities)
    assert fitted.coef_[0, 2] == fitted.coef_[1, 2]
    assert fitted.coef_[:, 0].any() != class_only
    assert fitted.class_coef_[1, 1] == pytest.approx(1, abs=0.3)


def test_a_list_of_components_and_messages_without_flags(lines):
    assert MixedLinearRegression([1, 2, 3], n_init=4).fit(*lines[:2]).n_components_ == 2
    with pytest.raises(wmlr.InputError, match=r"^shared names 'x0:x1'"):
        MixedLinearRegression(shared="x0:x1").fit(*lines[:2])
