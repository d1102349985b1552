"""Files of format version 2 that release 0.2.0 wrote, with what it predicted from them for
rows.csv. They were fitted to simulated rows. Never write them anew.
"""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import wmlr

HERE = Path(__file__).with_name("v2")
STORED = json.loads((HERE / "predictions.json").read_text())
ROWS = pd.read_csv(HERE / "rows.csv")
MODELS = [name for name in STORED if name != "estimator"]

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def assert_as_stored(found, stored):
    for name, values in stored.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-9, atol=1e-12, err_msg=name)


def assert_holds(found, stored, key=""):
    """A later release may add keys at any depth, but must keep each value."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(found[name], value, f"{key}.{name}")
    elif isinstance(stored, list):
        for place, (item, value) in enumerate(zip(found, stored, strict=True)):
            assert_holds(item, value, f"{key}[{place}]")
    else:
        assert found == stored, key


def assert_whole(model, name):
    stored = json.loads((HERE / f"{name}.json").read_text())
    assert stored.pop("format_version") == 2
    del stored["essential_keys"]
    assert_holds(model.to_dict(), stored)
    assert model.formula in model.summary().as_text()
    assert_as_stored(vars(model.predict(ROWS, level=0.9)), STORED[name])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_file_opens_whole_and_predicts_what_it_did(name):
    assert_whole(wmlr.load(HERE / f"{name}.json"), name)


@pytest.mark.parametrize("name", MODELS)
def test_the_command_predicts_the_same_from_it(command, name):
    printed = command("predict", HERE / f"{name}.json", HERE / "rows.csv", "--level", 0.9)
    stored = {column: STORED[name][column] for column in ("mean", "lower", "upper")}
    assert_as_stored(pd.read_csv(io.StringIO(printed)), stored)


def test_a_pickled_model_opens_whole_and_predicts_what_it_did():
    assert_whole(pickle.loads((HERE / "model.pickle").read_bytes()), "random")


def test_a_pickled_estimator_predicts_what_it_did_and_is_shown_and_cloned():
    estimator = pickle.loads((HERE / "estimator.pickle").read_bytes())
    X, y, offset = ROWS[["x", "z"]], ROWS["count"], ROWS.log_w
    found = {
        "coef_": estimator.coef_,
        "class_coef_": estimator.class_coef_,
        "predict": estimator.predict(X, offset=offset),
        "predict_interval": estimator.predict_interval(X, offset=offset),
        "class_probabilities": estimator.class_probabilities(X, y, offset=offset),
        "score": estimator.score(X, y, offset=offset),
        "bic": estimator.bic(X, y, offset=offset),
    }
    assert_as_stored(found, STORED["estimator"])
    assert "family='poisson'" in repr(estimator)
    assert clone(estimator).get_params()["class_formula"] == "~ z"
