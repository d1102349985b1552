"""Each way to hold a table gives the fit of its CSV file, or an error that names the cause."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import wmlr

pytestmark = pytest.mark.filterwarnings("ignore::wmlr.FitWarning")

FORMULA = "bill_depth_mm ~ body_mass_g + sex + factor(year)"


def in_polars(path):
    return pl.read_csv(path, null_values="NA")


FORMS = {
    "pandas": pd.read_csv,
    "pandas nullable": lambda path: pd.read_csv(path, dtype_backend="numpy_nullable"),
    "pandas on Arrow": lambda path: pd.read_csv(path, dtype_backend="pyarrow"),
    "pandas objects": lambda path: pd.read_csv(path).astype(object),
    "pandas categories": lambda path: pd.read_csv(path).astype(
        {"sex": pd.CategoricalDtype(["unused", "female", "male"]), "year": "category"}
    ),
    "polars": in_polars,
    "polars categories": lambda path: in_polars(path).cast({"sex": pl.Categorical}),
    "polars decimals": lambda path: in_polars(path).cast({"body_mass_g": pl.Decimal(9, 2)}),
    "NA as text": lambda path: in_polars(path).with_columns(pl.col("sex").fill_null("NA")),
    "Arrow": lambda path: in_polars(path).to_arrow(),
    "lists": lambda path: in_polars(path).to_dict(as_series=False),
    "series": lambda path: dict(pd.read_csv(path).items()),
}


@pytest.fixture(scope="module")
def expected(penguins):
    return wmlr.fit(FORMULA, penguins, k=2)


@pytest.mark.parametrize("read", FORMS.values(), ids=FORMS)
def test_tables_in_memory(penguins, expected, read):
    assert wmlr.fit(FORMULA, read(penguins), k=2).to_dict() == expected.to_dict()
    np.testing.assert_array_equal(
        expected.predict(read(penguins)).probabilities, expected.predict(penguins).probabilities
    )


def test_parquet_leaves_the_index_of_pandas_out_of_the_dot(penguins, tmp_path):
    frame = pd.read_csv(penguins)[["bill_depth_mm", "body_mass_g", "sex"]].sample(
        frac=1, random_state=0
    )
    frame.to_parquet(path := tmp_path / "rows.parquet")
    formula = "bill_depth_mm ~ ."
    assert wmlr.fit(formula, path, k=2).to_dict() == wmlr.fit(formula, frame, k=2).to_dict()


@pytest.mark.parametrize("index", [["id"], ["id", "ward"]])
def test_a_named_index_in_parquet_counts_only_where_it_is_named(table, tmp_path, index):
    frame = pd.DataFrame(table | {"id": np.arange(1000) // 5, "ward": "a"})[["x", "y", *index]]
    frame.set_index(index).to_parquet(path := tmp_path / "rows.parquet")
    assert (
        wmlr.fit("y ~ .", path, k=2).to_dict()
        == wmlr.fit("y ~ .", frame.set_index(index), k=2).to_dict()
    )
    assert wmlr.fit("y ~ . - id", path, k=1).terms == ["(Intercept)", "x"]
    assert wmlr.fit("y ~ .", path, k=1, group="id").to_dict()["observations"] == 200


def test_sites_of_every_kind_give_the_pooled_fit(penguins, expected, tmp_path):
    frame = pd.read_csv(penguins)
    frame[:80].to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    frame[80:160].to_parquet(tmp_path / "b.parquet")
    sites = [str(tmp_path / "a.csv"), tmp_path / "b.parquet", frame.iloc[160:240, ::-1]]
    model = wmlr.fit(FORMULA, [*sites, in_polars(penguins)[240:]], k=2)
    assert model.to_dict()["sites"] == 4
    np.testing.assert_allclose(model.coefficients, expected.coefficients, rtol=1e-6, atol=1e-6)


@pytest.fixture
def table(lines):
    X, y, _ = lines
    return {"x": X[:, 0], "y": y}


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_truth_values_are_levels_unless_arithmetic_needs_numbers(table, make):
    flags = [None, *(table["x"][1:] > 0).tolist()]
    numbers = wmlr.fit("y ~ on", table | {"on": np.array(flags, float)}, k=1)
    levels = wmlr.fit("y ~ on", make(table | {"on": flags}), k=1)
    assert levels.terms == ["(Intercept)", "on[True]"]
    np.testing.assert_allclose(levels.coefficients, numbers.coefficients)
    doubled = wmlr.fit("y ~ I(2 * on)", make(table | {"on": flags}), k=1)
    np.testing.assert_allclose(doubled.coefficients * [1, 2], numbers.coefficients)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "labels",
    [
        2**62 + np.arange(1000) % 10,
        (np.arange(1000) % 10).astype("datetime64[D]").astype("datetime64[ns]"),
    ],
)
def test_long_numbers_and_dates_label_groups(table, make, labels):
    model = wmlr.fit("y ~ x", make(table | {"id": labels}), k=1, group="id")
    assert model.to_dict()["observations"] == 10


def test_truth_values_score_alike_however_they_are_held(table, tmp_path):
    on = table["x"] > 0
    (path := tmp_path / "rows.csv").write_text(
        pd.DataFrame(table | {"on": np.where(on, "TRUE", "FALSE")}).to_csv(index=False)
    )
    forms = [path, pd.DataFrame(table | {"on": on}), table | {"on": on.astype(int)}]
    means = [wmlr.fit("y ~ on", fitted, k=1).predict(new).mean for fitted in forms for new in forms]
    expected = np.where(on, table["y"][on].mean(), table["y"][~on].mean())
    np.testing.assert_allclose(means, [expected] * 9, atol=1e-6)


@pytest.mark.parametrize(
    "hold",
    [
        np.asarray,
        list,
        pl.Series,
        np.ma.masked_invalid,
        lambda doses: pd.Series(doses, dtype="Float32"),
        lambda doses: pd.Series(doses).astype("category"),
    ],
)
def test_levels_do_not_depend_on_precision(table, hold):
    doses = np.resize([0.1, 0.3, np.nan], 1000)
    sites = [table | {"dose": doses}, table | {"dose": hold(doses.astype(np.float32))}]
    assert wmlr.fit("y ~ factor(dose)", sites, k=1).terms == ["(Intercept)", "factor(dose)[0.3]"]


def test_labels_that_single_precision_may_have_merged_are_refused(table):
    ids = np.arange(1000) % 10
    below = table | {"id": (2**24 - 10 + ids).astype(np.float32)}
    assert wmlr.fit("y ~ x", below, k=1, group="id").to_dict()["observations"] == 10
    with pytest.raises(wmlr.InputError, match="'id' has numbers too long for float32"):
        wmlr.fit("y ~ x", table | {"id": (2**24 + ids).astype(np.float32)}, k=2, group="id")


def test_a_frame_is_warned_of_as_a_file_is(table):
    frame = pd.DataFrame(table | {"price": [f"CHF {row % 20}" for row in range(1000)]})
    with pytest.warns(wmlr.FitWarning) as caught:
        wmlr.fit("y ~ .", frame, k=1)
    text = " ".join(str(warning.message) for warning in caught)
    assert "'price' is read as 20 levels" in text


def test_columns_that_the_formula_leaves_out_may_hold_anything(table):
    frame = pd.DataFrame(table | {"notes": [[1, 2]] * 1000, 7: 1j})
    assert wmlr.fit("y ~ . - notes - `7`", frame, k=1).terms == ["(Intercept)", "x"]


def test_series_are_not_paired_against_their_indexes(table):
    frame = pd.DataFrame(table)
    with pytest.raises(wmlr.InputError, match="'x' and 'y' have different indexes"):
        wmlr.fit("y ~ x", {"x": frame["x"].sort_values(), "y": frame["y"]}, k=2)


def test_scores_join_the_frame_that_they_came_from(table):
    frame = pd.DataFrame(table).sort_values("x")[100:]
    model = wmlr.fit("y ~ x", frame, k=1)
    joined = frame.join(model.predict(frame).to_frame())
    intercept, slope = model.coefficients[0]
    np.testing.assert_allclose(joined["mean"], intercept + slope * frame["x"])


def test_scoring_stops_at_quotes_that_swallow_rows(table, tmp_path):
    (path := tmp_path / "new.csv").write_text('x,note\n1,a\n2,"\n3,"\n')
    model = wmlr.fit("y ~ x", table, k=1)
    with pytest.raises(wmlr.InputError, match=r"line 3: .* quotes='text'"):
        model.predict(path)
    assert len(model.predict(path, quotes="text").mean) == 3


def test_rows_with_a_missing_predictor_keep_their_place(table):
    prediction = wmlr.fit("y ~ x", table, k=2).predict({"x": [1, None, decimal.Decimal(1)]})
    assert prediction.mean[0] == prediction.mean[2]
    assert np.isnan(prediction.mean[1])
    assert prediction.component[1] == -1
    assert prediction.lower is None


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1.5", "2", "oops", "4"] * 250, "row 3: column 'x' holds 'oops' among numbers"),
        ([1.5, "oops"] * 500, "row 2: column 'x' holds 'oops' among numbers"),
        (["1", "2"] * 500, r"numbers stored as text.*factor\(x\)"),
        ([1.0, np.inf] * 500, "row 2: column 'x' holds an infinite value"),
        ([1, 10**400] * 500, "row 2: column 'x' holds an infinite value"),
        (np.arange(1000) * 1j, "'x' has the type complex"),
        ([datetime.time(12)] * 1000, "'x' has the type time"),
        ([[1, 2]] * 1000, "'x' has the type list"),
        ([b"a", b"b"] * 500, "'x' has the type bytes"),
        (["a", "\ud800"] * 500, "'x' holds a value that is no label"),
        (np.ones((1000, 2)), r"'x' has the shape \(1000, 2\)"),
        ([1, 2], r"'x' has the shape \(2,\)"),
        ([f"id{row}" for row in range(1000)], "identifier"),
    ],
)
def test_bad_columns_are_named(table, column, message):
    with pytest.raises(wmlr.InputError, match=message):
        wmlr.fit("y ~ .", {"y": table["y"], "x": column}, k=2)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no data"),
        ({}, "no column 'y'"),
        ({"y": 1}, "not a sequence"),
        (None, "the type NoneType"),
        (np.ones((9, 2)), "the type ndarray"),
        (pl.LazyFrame({"y": [1]}), "the type LazyFrame"),
        (pd.DataFrame({"x": [], "y": []}), "no .*rows|too few rows"),
        (pd.DataFrame([[1, 2, 3]], columns=["y", "x", "x"]), "'x'"),
        ([{"y": [1], "x": [1]}, {"y": [1]}], r"data\[1\]: no column 'x'"),
        ("absent.csv", "absent.csv"),
        ("absent.parquet", "absent.parquet"),
        ("absent\udcff.csv", "absent"),
        ("a\0b", "not a path"),
    ],
)
def test_bad_tables_are_named(data, message):
    with pytest.raises(wmlr.InputError, match=message):
        wmlr.fit("y ~ x", data, k=2)


def test_a_truncated_parquet_file_is_named(table, tmp_path):
    pl.DataFrame(table).write_parquet(path := tmp_path / "rows.parquet")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(wmlr.InputError, match=r"rows\.parquet: cannot be read as Parquet"):
        wmlr.fit("y ~ x", path, k=2)


def test_a_csv_option_is_not_ignored_for_a_frame(table):
    with pytest.raises(wmlr.InputError, match="skip applies to CSV files"):
        wmlr.fit("y ~ x", table, k=2, skip=1)
