"""Stata, SPSS, Excel and Parquet files mean what their own programs show."""

import datetime
import subprocess
import sys
import warnings

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt
from odf import opendocument, style, table, text
from sklearn.linear_model import LogisticRegression

import wmlr
from wmlr import _core

pytestmark = pytest.mark.filterwarnings("error::wmlr.FitWarning")

WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav}
X, NOISE = np.random.default_rng(1).normal(size=(2, 120))
CODES = np.resize([1, 2, 3, 4], 120)
ROWS = pd.DataFrame({"y": X + CODES**2 + NOISE, "x": X, "g": CODES})


@pytest.fixture(params=WRITERS)
def save(request, tmp_path):
    def write(frame, **labels):
        path = tmp_path / f"data.{request.param}"
        WRITERS[request.param](frame, str(path), variable_value_labels=labels)
        return path

    return write


def least_squares(y, *columns):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), *columns]), y)[0]


def assert_line(model, y, *columns):
    np.testing.assert_allclose(model.coefficients[0], least_squares(y, *columns), rtol=1e-6)


def dropping(*arguments, **options):
    with pytest.warns(wmlr.FitWarning, match="dropped"):
        return wmlr.fit(*arguments, k=1, **options)


def test_codes_that_share_a_label_stay_apart(save):
    path = save(ROWS, g={1: "east", 2: "other (3)", 3: "other", 4: "other"})
    model = wmlr.fit("y ~ g", path, k=1)
    effects = dict(zip(model.terms[1:], model.coefficients[0, 1:], strict=True))
    means = ROWS.groupby("g").y.mean()
    names = {2: "other (3) (2)", 3: "other (3) (3)", 4: "other (4)"}
    assert effects == pytest.approx({f"g[{names[c]}]": means[c] - means[1] for c in names})


def test_groups_that_share_a_label_stay_apart(save):
    rows = ROWS.assign(y=X + NOISE, id=np.arange(120) // 5)
    path = save(rows, id={code: f"clinic {code // 2}" for code in range(20)})
    assert wmlr.fit("y ~ x", path, k=1, group="id").to_dict()["observations"] == 24


def test_a_label_on_some_values_leaves_the_column_numbers(save):
    rows = ROWS.assign(age=np.minimum(np.arange(120) // 4 + 65, 90))
    path = save(rows, age={90: "90 or older"}, g={1: "never", 4: "always"})
    assert_line(wmlr.fit("y ~ age + g", path, k=1), rows.y, rows.age, rows.g)
    assert shown(path, "g")[:4] == ["never", "2", "3", "always"]


def test_where_numbers_are_needed_a_labelled_value_is_its_code(save):
    rows = ROWS.assign(g=CODES * 10)
    path = save(rows, g={10: "d", 20: "c", 30: "b", 40: "a"})
    assert_line(wmlr.fit("y ~ as.numeric(g)", path, k=1), rows.y, rows.g)
    with warnings.catch_warnings(action="ignore"):  # Four values are no normal response.
        assert_line(wmlr.fit("g ~ x", path, k=1), rows.g, rows.x)


@pytest.mark.parametrize("na", ["99", "age=99.0", "refused"])
def test_a_labelled_code_is_missing_if_the_user_says_so(save, na):
    rows = ROWS.assign(age=np.where(np.arange(120) < 5, 99, np.arange(120) // 2 + 20))
    path = save(rows, age={99: "refused"})
    assert_line(dropping("y ~ age", path, na=na), rows.y[5:], rows.age[5:])


@pytest.mark.parametrize(("code", "label"), [(80, "Refused"), (19, "19. n/a"), (99, "verweigert")])
def test_a_labelled_code_among_amounts_stops_the_fit(save, tmp_path, code, label):
    rows = ROWS.assign(age=np.where(np.arange(120) < 5, code, np.arange(120) // 2 + 18))
    path = save(rows, age={code: label})
    with pytest.raises(wmlr.InputError, match=f"'{label}' counts as .* na='age={code}'.* real="):
        wmlr.fit("y ~ age", path, k=1)
    assert_line(wmlr.fit("y ~ age", path, k=1, real=f"age={code}"), rows.y, rows.age)
    words = ["convert", path, "-qo", tmp_path / "rows.wmlr", "--real", f"age={code}"]
    assert _core.run_command([str(word).encode() for word in words]) == 0


def test_every_code_for_no_answer_on_a_scale_is_named(save):
    labels = {0: "No answer", 1: "low", 2: "middle", 3: "high", 4: "Don't know"}
    path = save(ROWS.assign(g=np.arange(120) % 5), g=labels)
    with pytest.raises(wmlr.InputError, match=r"na='g=0'.* The same goes for 'g=4'"):
        wmlr.fit("g ~ x", path, k=1)


def test_a_labelled_amount_a_little_apart_is_pointed_out_unless_it_is_an_open_end(save):
    rows = ROWS.assign(age=np.where(np.arange(120) < 5, 85, np.arange(120) // 2 + 20))
    with pytest.warns(wmlr.FitWarning, match="'verweigert' counts as 85.* na='age=85'"):
        wmlr.fit("y ~ age", save(rows, age={85: "verweigert"}), k=1)
    rows = rows.replace({"age": {85: 110}})
    assert_line(wmlr.fit("y ~ age", save(rows, age={110: "110 or older"}), k=1), rows.y, rows.age)


def test_a_code_that_lacks_its_label_does_not_make_a_slope_in_silence(save):
    path = save(ROWS, g={1: "east", 2: "north", 4: "west"})
    with pytest.warns(wmlr.FitWarning, match=r"since 3 has no label.* factor\(g\)"):
        wmlr.fit("y ~ g", path, k=1)
    assert_line(wmlr.fit("y ~ as.numeric(g)", path, k=1), ROWS.y, CODES)


def test_a_level_is_missing_by_its_code(save):
    path = save(ROWS, g={1: "a", 2: "b", 3: "c", 4: "no answer"})
    model = dropping("y ~ g", path, na="g=4")
    assert (model.terms[1:], model.rows) == (["g[b]", "g[c]"], 90)


def test_the_files_own_missing_values_are_missing(tmp_path):
    labels = {"g": {1: "a", 2: "b", 3: "c", "a": "refused"}}
    stata, spss = str(tmp_path / "data.dta"), str(tmp_path / "data.sav")
    rows = ROWS.assign(g=pd.Series([1, 2, 3, "a"] * 30, dtype=object))
    pyreadstat.write_dta(
        rows, stata, variable_value_labels=labels, missing_user_values={"g": ["a"]}
    )
    labels = {"g": {1: "a", 2: "b", 3: "c", 4: "refused"}}
    pyreadstat.write_sav(ROWS, spss, variable_value_labels=labels, missing_ranges={"g": [4]})
    for path in stata, spss:
        model = dropping("y ~ g", path)
        assert (model.terms[1:], model.rows) == (["g[b]", "g[c]"], 90)


def test_spss_labels_text_too(tmp_path):
    rows, path = ROWS.assign(g=np.resize(["1", "2", "3", ""], 120)), str(tmp_path / "data.sav")
    pyreadstat.write_sav(rows, path, variable_value_labels={"g": {"1": "a", "2": "b", "3": "b"}})
    model = dropping("y ~ g", path)
    assert (model.terms[1:], model.rows) == (["g[b (2)]", "g[b (3)]"], 90)


@pytest.mark.parametrize(
    "labels",
    [{0: "survived", 1: "died"}, {0: "no", 1: "yes", 9: "don't know"}, {1: "well", 2: "ill"}],
)
def test_a_labelled_outcome_keeps_the_sign_of_its_codes(save, labels):
    rows = ROWS.assign(y=min(labels) + (X + NOISE > 0))
    reference = LogisticRegression(C=np.inf, tol=1e-10).fit(rows[["x"]], rows.y)
    path = save(rows, y=labels)
    model = wmlr.fit("y ~ x", path, k=1, family="binomial")
    assert model.coefficients[0, 1] == pytest.approx(reference.coef_[0, 0], rel=1e-5)
    assert model.predict(path).log_likelihood.sum() == pytest.approx(model.log_likelihood)
    parts = rows.groupby("y")
    sites = [save(part, y=labels).rename(path.with_stem(f"site{code}")) for code, part in parts]
    apart = wmlr.fit("y ~ x", sites, k=1, family="binomial")
    np.testing.assert_allclose(apart.coefficients, model.coefficients, rtol=1e-5)


def test_a_model_of_words_scores_a_file_that_has_them_as_labels(save):
    rows = ROWS.assign(y=CODES % 2)
    words = rows.assign(y=np.where(rows.y, "died", "survived"))
    model = wmlr.fit("y ~ x", words, k=1, family="binomial")
    scored = model.predict(save(rows, y={0: "survived", 1: "died"}))
    np.testing.assert_array_equal(scored.log_likelihood, model.predict(words).log_likelihood)


def test_codes_give_the_order_of_levels_in_a_fit_its_file_and_a_converted_table(save, tmp_path):
    path = save(ROWS, g={1: "d", 2: "c", 3: "b", 4: "a"})
    model = wmlr.fit("y ~ g", path, k=1)
    assert model.terms[1:] == ["g[c]", "g[b]", "g[a]"]
    by_code = wmlr.fit("y ~ factor(g)", ROWS, k=1)
    np.testing.assert_allclose(model.coefficients, by_code.coefficients)
    model.save(tmp_path / "model.json")
    again = wmlr.load(tmp_path / "model.json").predict(path)
    np.testing.assert_allclose(again.mean, by_code.predict(ROWS).mean)
    converted = tmp_path / "rows.wmlr"
    assert wmlr._core.run_command([b"convert", bytes(path), b"-qo", bytes(converted)]) == 0
    assert wmlr.fit("y ~ g", converted, k=1).terms == model.terms


def test_files_that_code_their_labels_in_other_orders_are_refused(save):
    first = save(ROWS, g={1: "d", 2: "c", 3: "b", 4: "a"})
    first = first.rename(first.with_stem("first"))
    with pytest.raises(wmlr.InputError, match="codes in different orders"):
        wmlr.fit("y ~ g", [first, save(ROWS, g={1: "c", 2: "d", 3: "b", 4: "a"})], k=1)


def test_files_must_take_their_labels_from_one_codebook(save, tmp_path):
    labels = {1: "a", 2: "b", 3: "c", 4: "d"}
    first = save(ROWS, g=labels)
    first = first.rename(first.with_stem("first"))
    ROWS.to_csv(bare := tmp_path / "bare.csv", index=False)
    for other, cause in (save(ROWS, g=labels | {4: "e"}), "other labels"), (bare, "bare codes"):
        for formula in "y ~ g", "y ~ factor(g)":
            for files in [first, other], [other, first]:
                with pytest.raises(wmlr.InputError, match=f"has the label .* but {cause} in"):
                    wmlr.fit(formula, files, k=1)
        assert_line(wmlr.fit("y ~ as.numeric(g)", [first, other], k=1), ROWS.y, CODES)
    words = ROWS.assign(g=ROWS.g.map(labels))
    files = [first, words, save(ROWS, g=labels | {5: "added"})]
    assert_line(wmlr.fit("y ~ g", files, k=1), ROWS.y, *indicators())


def shown(path, column="when"):
    model = wmlr.fit("y ~ x", ROWS, k=1)
    return list(model.predict(path, keep=column).kept[column])


def stored(folder, suffix, display, values):
    rows, path = ROWS[: len(values)].assign(when=values), str(folder / f"data.{suffix}")
    WRITERS[suffix](rows, path, variable_format={"when": display})
    return path


def seconds_since(origin, *time):
    return (datetime.datetime(*time) - datetime.datetime(*origin)).total_seconds()


STATA_MS = 1000 * seconds_since((1960, 1, 1), 2021, 3, 25, 14, 30)
SPSS_SECONDS = seconds_since((1582, 10, 14), 2021, 4, 1)


@pytest.mark.parametrize(
    ("suffix", "displays", "value", "expected"),
    [
        ("dta", "%td %d %-td %tdnn/dd/CCYY %dD_m_Y %tdMon_CCYY", 22364, "2021-03-25"),
        ("dta", "%td", -0.5, "1959-12-31"),
        ("dta", "%tc %tcDDmonCCYY_HH:MM:SS %tcHH:MM", STATA_MS, "2021-03-25T14:30"),
        ("dta", "%tC", STATA_MS + 27_000, "2021-03-25T14:30"),
        ("dta", "%tC", 1000 * seconds_since((1960, 1, 1), 1972, 7, 1) + 1000, "1972-07-01"),
        ("dta", "%tw", 61 * 52 + 51, "2021-12-24"),
        ("dta", "%tm %tmMon_CCYY", 61 * 12 + 2, "2021-03-01"),
        ("dta", "%tq", -1, "1959-10-01"),
        ("dta", "%th", 61 * 2 + 1, "2021-07-01"),
        ("dta", "%ty %tg %9.0g %9.0gc", 2021, "2021"),
        ("dta", "%tcHH:MM %tchh:MM_am", 6 * 3600_000, "0.25"),
        (
            "sav",
            "DATE11 ADATE10 EDATE8 JDATE7 SDATE10 MOYR8 QYR8 WKYR10",
            SPSS_SECONDS,
            "2021-04-01",
        ),
        ("sav", "DATETIME23.2 YMDHMS19", SPSS_SECONDS + 90.25, "2021-04-01T00:01:30.250"),
        ("sav", "TIME8 DTIME11 MTIME8", 36 * 3600, "1.5"),
        ("sav", "WKDAY3 MONTH3 DOLLAR8.2", 3, "3"),
    ],
)
def test_a_date_is_the_one_that_its_format_shows(tmp_path, suffix, displays, value, expected):
    for display in displays.split():
        assert shown(stored(tmp_path, suffix, display, [value, np.nan])) == [expected, None], (
            display
        )


@pytest.mark.parametrize("storage", ["int16", "int32", "float32", "float64"])
def test_statas_dates_may_be_stored_in_any_type(tmp_path, storage):
    days, path = np.arange(120) * 3 + 22000, tmp_path / "data.dta"
    ROWS.assign(day=days.astype(storage))[["y", "day"]].to_stata(path, write_index=False)
    content = path.read_bytes()
    second = content.index(b"%10.0g") + 49  # The formats are in fields of this width.
    path.write_bytes(content[:second] + b"%td".ljust(49, b"\0") + content[second + 49 :])
    assert_line(wmlr.fit("y ~ day", path, k=1), ROWS.y, days - 3653)


@pytest.mark.parametrize(
    ("display", "message"), [("%td", "row 2 holds no date"), ("%tbnyse", "business calendar")]
)
def test_a_number_that_is_no_date_is_named(tmp_path, display, message):
    with pytest.raises(wmlr.InputError, match=f"column 'when' .*{message}"):
        shown(stored(tmp_path, "dta", display, [1, 1e30]))


def test_the_library_judges_a_stata_file(tmp_path, command):
    path = tmp_path / "data.dta"
    ROWS.to_stata(path, write_index=False, version=114)
    content = bytearray(path.read_bytes())
    content[3] = 1  # Stata leaves anything in this spare byte.
    path.write_bytes(content)
    assert_line(wmlr.fit("y ~ x", path, k=1), ROWS.y, X)
    assert "is a Stata file" in command("fit", path, "--formula", "y ~ x", "-k", 2, status=2)
    path.write_bytes(b"\0" * 600)
    with pytest.raises(wmlr.InputError, match="cannot be read as a Stata file"):
        wmlr.fit("y ~ x", path, k=2)


@pytest.mark.parametrize("suffix", ["dta", "sav", "xls", "xlsx"])
def test_text_is_text_under_any_name(tmp_path, suffix):
    ROWS.rename(columns={"y": "PAR1"}).to_csv(path := tmp_path / f"data.{suffix}", index=False)
    assert_line(wmlr.fit("PAR1 ~ x", path, k=1), ROWS.y, X)


def write_xlsx(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "draft" else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(sheets) - 1
    book.save(path)


def write_xls(path, sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        sheet.visibility = int(name == "draft")
        for at, row in enumerate(rows):
            for column, cell in enumerate(row):
                if str(cell).startswith("#"):
                    sheet.row(at).set_cell_error(column, {"#N/A": 0x2A}.get(cell, cell))
                else:
                    display = "yyyy-mm-dd" if isinstance(cell, datetime.date) else "General"
                    sheet.write(at, column, cell, xlwt.easyxf(num_format_str=display))
    book.save(path)


def ods_cell(value):
    if isinstance(value, datetime.date):
        return table.TableCell(valuetype="date", datevalue=value.isoformat())
    if not isinstance(value, str):
        return table.TableCell(valuetype="float", value=value)
    cell = table.TableCell(valuetype="string")
    if value in ("WAHR", "FALSCH"):
        cell = table.TableCell(valuetype="boolean", booleanvalue=value == "WAHR")
    if value.startswith("#"):
        cell = table.TableCell(valuetype="float", value=0)
        calc = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
        cell.setAttrNS(calc, "value-type", "error")
    cell.addElement(text.P(text=value))
    return cell


def write_ods(path, sheets):
    book = opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        look = style.Style(name=name, family="table")
        look.addElement(style.TableProperties(display=name != "draft"))
        book.automaticstyles.addElement(look)
        book.spreadsheet.addElement(sheet := table.Table(name=name, stylename=look))
        for row in rows:
            sheet.addElement(line := table.TableRow())
            for value in row:
                line.addElement(ods_cell(value))
    book.save(str(path))


@pytest.fixture(params=[write_xlsx, write_xls, write_ods])
def workbook(request, tmp_path):
    def write(**sheets):
        path = tmp_path / request.param.__name__.replace("_", ".")
        request.param(path, sheets)
        return path

    return write


def sheet_of(y, x):
    return [["y", "x"], *map(list, zip(y, x, strict=True))]


def test_the_first_visible_sheet_is_read_unless_another_is_named(workbook, tmp_path):
    lines = {"draft": NOISE - X, "data": NOISE + X, "more": NOISE + 5 * X}
    path = workbook(**{name: sheet_of(y.tolist(), X.tolist()) for name, y in lines.items()})
    assert_line(wmlr.fit("y ~ x", path, k=1), lines["data"], X)
    for name, y in lines.items():
        assert_line(wmlr.fit("y ~ x", path, k=1, sheet=name), y, X)
    saved = tmp_path / "model.json"
    words = ["fit", path, "--formula", "y ~ x", "-k", 1, "--sheet", "more", "-q", "-o", saved]
    assert _core.run_command([str(word).encode() for word in words]) == 0
    assert_line(wmlr.load(saved), lines["more"], X)
    with pytest.raises(wmlr.InputError, match="no sheet 'Data'; its sheets are 'draft', 'data'"):
        wmlr.fit("y ~ x", path, k=2, sheet="Data")


def test_an_error_in_a_cell_is_what_it_is_in_csv(workbook):
    path = workbook(data=sheet_of(NOISE.tolist(), ["#N/A", "#DIV/0!", *X[2:].tolist()]))
    with pytest.raises(wmlr.InputError, match="line 3: column 'x' holds '#DIV/0!'"):
        wmlr.fit("y ~ x", path, k=2)
    assert_line(dropping("y ~ x", path, na="#DIV/0!"), NOISE[2:], X[2:])


def test_a_sheets_dates_are_days_since_1970(workbook):
    days = [datetime.date(1970, 1, 1) + datetime.timedelta(18_000 + day) for day in range(120)]
    model = wmlr.fit("y ~ x", workbook(data=sheet_of(NOISE.tolist(), days)), k=1)
    assert_line(model, NOISE, 18_000 + np.arange(120))


def test_truth_values_in_another_language_are_not_all_false(tmp_path):
    words = ["WAHR" if x > 0 else "FALSCH" for x in X]
    write_ods(path := tmp_path / "data.ods", {"data": sheet_of(NOISE.tolist(), words)})
    assert_line(wmlr.fit("y ~ x", path, k=1), NOISE, X > 0)


def test_a_formula_without_its_value_is_not_missing(tmp_path):
    write_xlsx(path := tmp_path / "data.xlsx", {"data": sheet_of(NOISE, ["=A2*2", *X[1:]])})
    with pytest.raises(wmlr.InputError, match=r"line 2: .*a formula that was never computed"):
        wmlr.fit("y ~ x", path, k=2)


def indicators():
    return [code == CODES for code in (2, 3, 4)]


@pytest.mark.parametrize(
    "write",
    [
        lambda path: ROWS.astype({"g": "category"}).to_parquet(path),
        lambda path: ROWS.assign(g=pd.Categorical(CODES / 2)).to_parquet(path),
        lambda path: pq.write_table(
            pa.table({"y": ROWS.y, "g": pa.array(CODES).dictionary_encode()}), path
        ),
        lambda path: pl.DataFrame(
            {"y": ROWS.y, "g": pl.Series(CODES.astype(str), dtype=pl.Enum(list("1234")))}
        ).write_parquet(path),
    ],
    ids=["pandas", "fractions", "arrow", "polars"],
)
def test_parquets_categories_are_levels_whatever_their_type(tmp_path, write):
    write(path := tmp_path / "data.parquet")
    assert_line(wmlr.fit("y ~ g", path, k=1), ROWS.y, *indicators())


def test_parquets_periods_are_not_taken_for_numbers(tmp_path):
    """Arrow knows their type only in a process where pandas has told it."""
    path = tmp_path / "data.parquet"
    ROWS.assign(month=pd.period_range("2001-01", periods=120, freq="M")).to_parquet(path)
    with pytest.raises(wmlr.InputError, match=r"'month' has the type pandas\.period"):
        wmlr.fit("y ~ month", path, k=2)
    words = [sys.executable, "-m", "wmlr", "fit", path, "--formula", "y ~ month"]
    assert b"has the type pandas.period" in subprocess.run(words, capture_output=True).stderr


def test_parquets_old_timestamps_reach_any_year(tmp_path):
    when = np.array(["1500-01-01", "9999-12-31"], "datetime64[us]")
    rows = pa.table({"x": X[:2], "when": when})
    pq.write_table(rows, path := tmp_path / "data.parquet", use_deprecated_int96_timestamps=True)
    assert shown(path) == ["1500-01-01", "9999-12-31"]


def test_categories_that_print_alike_are_not_merged():
    rows = ROWS.assign(g=pd.Categorical.from_codes(CODES - 1, [1, "1", "a", "b"]))
    with pytest.raises(wmlr.InputError, match="column 'g' has two categories that are written '1'"):
        wmlr.fit("y ~ g", rows, k=2)
