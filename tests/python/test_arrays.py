import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import wmlr
from wmlr import MixedLinearRegression


def read_only(array):
    array.flags.writeable = False
    return array


def unaligned(array):
    records = np.zeros(array.shape, [("flag", "u1"), ("value", "f8")])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "Fortran": np.asfortranarray,
    "strided": lambda array: array.repeat(3, 0)[::3],
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "read-only": lambda array: read_only(array.copy()),
    "big-endian": lambda array: array.astype(">f8"),
    "unaligned": unaligned,
    "float32": lambda array: array.astype(np.float32),
    "int16": lambda array: array.astype(np.int16),
    "object": lambda array: array.astype(object),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_types_and_layouts_change_nothing(lines, layout):
    X, y = (np.round(100 * array) for array in lines[:2])
    expected = MixedLinearRegression().fit(X, y)
    fitted = MixedLinearRegression().fit(layout(X), layout(y))
    np.testing.assert_array_equal(fitted.coef_, expected.coef_)
    np.testing.assert_array_equal(fitted.predict(layout(X)), expected.predict(X))
    columns = {"x0": layout(X)[:, 0], "x1": layout(X)[:, 1], "y": layout(y)}
    assert wmlr.fit("y ~ x0 + x1", columns, k=2).to_json() == expected.model_.to_json()


@pytest.mark.parametrize("route", ["estimator", "dictionary", "pandas", "polars"])
def test_numpy_makes_no_copy_of_float64(route):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100_000, 4)), random.normal(size=100_000)
    columns = {"y": y} | {f"x{place}": column for place, column in enumerate(X.T)}
    data = {"pandas": pd.DataFrame, "polars": pl.DataFrame}.get(route, dict)(columns)

    def fit():
        if route == "estimator":
            return MixedLinearRegression(1).fit(X, y)
        return wmlr.fit("y ~ .", data, k=1)

    fit()  # Imports allocate.
    tracemalloc.start()
    try:
        fit()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < y.nbytes / 2


def test_the_extension_views_the_array_that_it_is_given(lines):
    X, y, _ = lines
    model = wmlr.fit("y ~ x", {"x": X[:, 0], "y": y}, k=1)
    source = wmlr._core.Source.table("X", len(X), [("x", X[:, 0])])
    X[:] = 0
    scored = wmlr._core.predict(model._fit.model, source, wmlr._core.PredictOptions())
    np.testing.assert_array_equal(scored["mean"], model.coefficients[0, 0])


def test_masked_cells_are_missing(lines):
    X, y, _ = lines
    with pytest.warns(wmlr.FitWarning, match="rows dropped"):
        model = wmlr.fit("y ~ x", {"x": X[:, 0], "y": np.ma.masked_greater(y, 6)}, k=1)
    assert model.rows_dropped == np.sum(y > 6) > 0
