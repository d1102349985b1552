"""Each format must give the fit of the plain file, or a message that names the cause."""

import bz2
import datetime
import gzip
import json
import lzma
import shutil

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import wmlr
from wmlr import _core

FORMULA = "y ~ x + f + day"
FLAGS = "--formula", FORMULA, "-k", "1", "--json"
WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
}


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 60)).round(3)
    days = pd.Timestamp("2019-12-20") + pd.to_timedelta(3 * random.permutation(60), "D")
    return pd.DataFrame({"y": x + noise, "x": x, "f": ["café", "thé"] * 30, "day": days}).round(
        {"y": 3}
    )


@pytest.fixture(scope="module")
def text(frame):
    return frame.to_csv(index=False)


@pytest.fixture(scope="module")
def expect_plain_fit(frame):
    days = [(day.date() - datetime.date(1970, 1, 1)).days for day in frame.day]
    design = np.column_stack([np.ones(60), frame.x, frame.f == "thé", days])
    slopes = np.linalg.lstsq(design.astype(float), frame.y)[0]

    def check(model):
        fields = json.loads(model if isinstance(model, str) else model.to_json())
        assert (fields["terms"][2], fields["rows"]) == ("f[thé]", 60)
        np.testing.assert_allclose(fields["components"][0]["coefficients"], slopes, rtol=1e-6)

    return check


def saved(folder, content, name="data.csv"):
    (folder / name).write_bytes(content)
    return folder / name


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_text_is_read_whole_or_refused(tmp_path, text, expect_plain_fit, module):
    packed = module.compress(text[:700].encode()) + module.compress(text[700:].encode())
    expect_plain_fit(wmlr.fit(FORMULA, saved(tmp_path, packed), k=1))
    for size in range(10, len(packed), 7):
        if size != len(module.compress(text[:700].encode())):
            with pytest.raises(wmlr.InputError, match="damaged or cut short"):
                wmlr.fit(FORMULA, saved(tmp_path, packed[:size]), k=1)


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "UTF-16", "utf_16", "utf-8-sig"])
def test_an_encoding_is_read_when_it_is_named(tmp_path, text, expect_plain_fit, command, encoding):
    path = saved(tmp_path, gzip.compress(text.encode(encoding)))
    expect_plain_fit(command("fit", path, *FLAGS, "--encoding", encoding))
    assert wmlr.fit(FORMULA, path, k=1, encoding=encoding).predict(path, encoding=encoding)


def test_a_character_may_straddle_two_reads(tmp_path):
    text = "y,f\n" + "".join(f"{row % 7},{'東京' if row % 2 else '大'}\n" for row in range(40_000))
    model = wmlr.fit("y ~ f", saved(tmp_path, text.encode("shift_jis")), 1, encoding="shift_jis")
    assert (model.terms[1], model.rows) == ("f[東京]", 40_000)


@pytest.mark.parametrize(
    ("written", "named", "message"),
    [
        ("latin-1", None, "line 2: .* not UTF-8 text; pass encoding"),
        ("utf-16", None, "UTF-16 text, not UTF-8; pass encoding='UTF-16'"),
        ("latin-1", "ascii", "line 2: this is not 'ascii' text"),
        ("latin-1", "ascii//IGNORE", "not known"),
        ("latin-1", "klingon", "not known"),
    ],
)
def test_a_wrong_encoding_is_named(tmp_path, text, written, named, message):
    with pytest.raises(wmlr.InputError, match=message):
        wmlr.fit(FORMULA, saved(tmp_path, text.encode(written)), k=2, encoding=named)


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_package_and_its_command_read_other_programs_files(
    tmp_path, frame, expect_plain_fit, command, suffix
):
    path = tmp_path / f"data.{suffix}"
    WRITERS[suffix](frame, path)
    model = wmlr.fit(FORMULA, path, k=1)
    expect_plain_fit(model)
    np.testing.assert_array_equal(model.predict(path).mean, model.predict(frame).mean)
    words = ["fit", path, *FLAGS, "-o", tmp_path / "model.json"]
    assert _core.run_command([str(word).encode() for word in words]) == 0
    expect_plain_fit(wmlr.load(tmp_path / "model.json"))
    assert "the command of the Python package" in command("fit", path, *FLAGS, status=2)
    with pytest.raises(wmlr.InputError, match="no column 'z'"):
        wmlr.fit("y ~ z", path, k=2)
    with pytest.raises(wmlr.InputError, match="cannot"):
        wmlr.fit(FORMULA, saved(tmp_path, path.read_bytes()[:200], f"cut.{suffix}"), k=2)


def test_a_sheet_follows_the_rules_for_text_and_its_rows_are_lines(tmp_path, frame):
    path, typed = tmp_path / "data.xlsx", frame.astype({"x": object})
    typed.loc[4, "x"] = "lost"
    typed.to_excel(path, index=False, startrow=2, startcol=1)
    with pytest.raises(wmlr.InputError, match="line 8: column 'x' holds 'lost'"):
        wmlr.fit(FORMULA, path, k=1)
    with pytest.warns(wmlr.FitWarning):
        assert wmlr.fit(FORMULA, path, k=1, na="lost").rows == 59


def test_a_single_precision_level_is_spelt_as_it_was_typed(tmp_path, frame):
    path = tmp_path / "data.dta"
    frame.assign(dose=np.float32(np.resize([0.1, 0.2, 0.3], 60))).to_stata(path)
    assert wmlr.fit("y ~ factor(dose)", path, k=1).terms[1] == "factor(dose)[0.2]"


@pytest.mark.parametrize("suffix", WRITERS)
def test_dates_mean_the_same_in_every_format(tmp_path, frame, suffix):
    waves = ["2020-01-31", "2021-01-31", "2022-01-31"] * 20
    rows, path = frame.assign(wave=pd.to_datetime(waves)), tmp_path / f"data.{suffix}"
    WRITERS[suffix](rows, path)
    model = wmlr.fit("y ~ day + wave", saved(tmp_path, rows.to_csv().encode()), k=1)
    for source in path, rows:
        assert wmlr.fit(model.formula, source, k=1).terms == model.terms
        scored = model.predict(source, keep="day").to_frame()
        assert list(scored.day) == list(rows.day.dt.strftime("%Y-%m-%d"))
        assert scored["mean"].mean() == pytest.approx(rows.y.mean())


def test_many_times_in_a_frame_are_days_and_are_kept_as_times():
    rows = {"y": np.arange(2000) / 24 + np.resize([0.1, -0.1, -0.1, 0.1], 2000)}
    rows["time"] = np.datetime64("1970-01-01T00") + np.arange(2000)
    model = wmlr.fit("y ~ time", rows, k=1)
    np.testing.assert_allclose(model.coefficients, [[0, 1]], atol=1e-7)
    assert model.predict(rows, keep="time").to_frame().time[25] == "1970-01-02T01:00"


def test_a_level_is_its_date_however_that_is_spelt(frame):
    """Release 0.1.0 saved a data frame's dates with their midnights."""
    days = pd.to_datetime(["2020-01-31", "2021-01-31"] * 30)
    model = wmlr.fit("y ~ factor(day)", frame.assign(day=days.strftime("%FT%T.000000000")), k=1)
    assert model.predict(frame.assign(day=days)).mean[1] == pytest.approx(frame.y[1::2].mean())


def test_truth_values_in_a_file_are_numbers_in_arithmetic(tmp_path, frame):
    rows = frame.assign(on=np.resize([True, False, False], 60))
    text, formula = rows.to_csv(), "y ~ I(!on) + I(on * x)"
    found = wmlr.fit(formula, saved(tmp_path, text.encode()), k=1)
    np.testing.assert_allclose(found.coefficients, wmlr.fit(formula, rows, k=1).coefficients)
    with pytest.raises(wmlr.InputError, match="line 62: column 'x' holds 'TRUE'"):
        wmlr.fit(formula, saved(tmp_path, f"{text}60,1,TRUE,thé,2021-02-28,True\n".encode()), k=2)


@pytest.mark.parametrize(("kind", "message"), [("zip", "zip archive"), ("gztar", "tar archive")])
def test_a_format_that_is_not_read_is_named(tmp_path, text, kind, message):
    saved(tmp_path, text.encode())
    with pytest.raises(wmlr.InputError, match=f"{message}, which wmlr does not read; extract"):
        wmlr.fit(FORMULA, shutil.make_archive(tmp_path / "all", kind, tmp_path, "data.csv"), k=2)


@pytest.mark.parametrize(
    "spell",
    [
        lambda days: days,
        lambda days: days.dt.date,
        lambda days: days.dt.strftime("%Y-%m-%d"),
        lambda days: days.dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata"),
        lambda days: days.dt.strftime("%Y-%m-%dT05:30:00.0+05:30"),
    ],
)
def test_dates_are_days_since_1970_at_sites_of_any_size(frame, expect_plain_fit, spell):
    rows = frame.assign(day=spell(frame.day))
    expect_plain_fit(wmlr.fit(FORMULA, [rows[:3], rows[3:]], k=1))
    expect_plain_fit(wmlr.fit(FORMULA, [rows[at : at + 6] for at in range(0, 60, 6)], k=1))


def test_a_few_dates_stay_levels_and_a_bad_one_is_named(tmp_path, frame, text):
    waves = frame.assign(day=["2020-01-31", "2021-01-31", "2022-01-31"] * 20)
    assert wmlr.fit("y ~ day", waves, k=1).terms[1:] == ["day[2021-01-31]", "day[2022-01-31]"]
    assert len(wmlr.fit("y ~ as.numeric(day)", waves, k=1).terms) == 2
    with pytest.raises(wmlr.InputError, match="line 62: column 'day' holds '2021-02-29' among"):
        wmlr.fit(FORMULA, saved(tmp_path, f"{text}1,1,thé,2021-02-29\n".encode()), k=2)


def test_times_have_no_limit_on_their_number(tmp_path):
    minutes = np.arange(60_000)
    times = np.datetime64("2024-02-28T00:00:00") + 60 * minutes
    pd.DataFrame({"y": minutes + minutes % 2, "at": times}).to_csv(tmp_path / "long.csv")
    model = wmlr.fit("y ~ at", tmp_path / "long.csv", k=1)
    assert (model.rows, model.coefficients[0, 1]) == (60_000, pytest.approx(24 * 60))
