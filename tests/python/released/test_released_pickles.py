"""Pickles that release 0.1.0 wrote, with what it predicted from them. Never write them anew.

Both were fitted to the `lines` fixture, with the columns a and b. The Model's formula also has a
factor, sign, and its class weights depend on b.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

HERE = Path(__file__).parent
STORED = json.loads((HERE / "predictions_v1.json").read_text())
ROWS = pd.DataFrame(STORED["rows"])

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def unpickled(name):
    return pickle.loads((HERE / name).read_bytes())


def assert_stored(found, stored):
    np.testing.assert_allclose(found, stored, rtol=1e-9, atol=1e-12)


def test_a_pickled_model_predicts_what_it_did():
    model = unpickled("model_v1.pickle")
    prediction = model.predict(ROWS, level=0.9)
    for name, stored in STORED["prediction"].items():
        assert_stored(getattr(prediction, name), stored)
    for name, stored in STORED["model"].items():
        assert_stored(getattr(model, name), stored)
    assert model.formula in model.summary().as_text()


def test_a_pickled_estimator_predicts_what_it_did():
    estimator, stored = unpickled("estimator_v1.pickle"), STORED["estimator"]
    X = ROWS[["a", "b"]]
    assert_stored(estimator.coef_, stored["coef_"])
    assert_stored(estimator.predict(X), stored["predict"])
    assert_stored(estimator.predict_interval(X), stored["predict_interval"])
    assert_stored(estimator.class_probabilities(X, ROWS.y), stored["class_probabilities"])
    assert_stored(estimator.score(X, ROWS.y), stored["score"])
    assert_stored(estimator.bic(X, ROWS.y), stored["bic"])


def test_a_pickled_estimator_is_shown_cloned_and_fitted_again(lines):
    """Each of these reads every parameter, also those that later releases add."""
    estimator = unpickled("estimator_v1.pickle")
    assert "n_init=4" in repr(estimator)
    X, y = pd.DataFrame(lines[0], columns=["a", "b"]), lines[1]
    for again in clone(estimator), estimator.set_params(warm_start=True):
        np.testing.assert_allclose(again.fit(X, y).coef_, STORED["estimator"]["coef_"], atol=1e-4)
