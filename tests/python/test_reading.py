"""The options that say how a table is meant, for frames and arrays as for files."""

import gzip
import lzma

import numpy as np
import pandas as pd
import pytest

import wmlr


@pytest.fixture
def shops():
    random = np.random.default_rng(3)
    x = random.uniform(0, 5, 60).round(2)
    return pd.DataFrame({"x": x, "y": (10 + 2 * x + random.normal(size=60)).round(2)})


def expect_line_of(clean, model):
    assert model.coefficients[0] == pytest.approx(np.polyfit(clean.x, clean.y, 1)[::-1])


def test_a_frames_total_is_dropped_or_kept_on_request(shops):
    frame = pd.concat([shops, shops.sum().to_frame("Total").T])
    with pytest.raises(wmlr.InputError, match=r"row 61: .* totals='drop' .* totals='keep'"):
        wmlr.fit("y ~ x", frame, k=1)
    with pytest.warns(wmlr.FitWarning, match="row 61: left out"):
        expect_line_of(shops, wmlr.fit("y ~ x", frame, k=1, totals="drop"))
    with pytest.warns(wmlr.FitWarning):
        expect_line_of(frame, wmlr.fit("y ~ x", frame, k=1, totals="keep"))
    with pytest.raises(wmlr.InputError, match="totals is 'sum', but must be drop or keep"):
        wmlr.fit("y ~ x", frame, k=2, totals="sum")


@pytest.mark.filterwarnings("ignore::wmlr.FitWarning")
@pytest.mark.parametrize("code", [-999, "x=-999", {"x": -999}, {"x": [99, -999.0]}, [-999]])
def test_a_frames_code_is_missing_or_real_on_request(shops, code):
    frame = shops.assign(x=shops.x.mask(shops.index == 4, -999))
    with pytest.raises(wmlr.InputError, match=r"row 5: .* na='x=-999', .* real='x=-999'"):
        wmlr.fit("y ~ x", frame, k=1)
    model = wmlr.fit("y ~ x", frame, k=1, na=code)
    expect_line_of(shops.drop(4), model)
    assert np.flatnonzero(np.isnan(model.predict(frame, na=code).mean)).tolist() == [4]
    expect_line_of(frame, wmlr.fit("y ~ x", frame, k=1, real=code))
    for option, rows in ("na", shops.drop(4)), ("real", frame):
        estimator = wmlr.MixedLinearRegression(1, **{option: code})
        expect_line_of(rows, estimator.fit(frame[["x"]], frame.y).model_)


def test_a_frames_dates_are_told_from_numbers_however_many_there_are(tmp_path):
    days = np.arange(1500)
    frame = pd.DataFrame({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")})
    frame["y"] = 0.1 * days + np.random.default_rng(1).normal(size=len(days))
    frame.to_csv(path := tmp_path / "days.csv", index=False, date_format="%d.%m.%Y")
    wmlr.fit("y ~ day", [frame, path], k=1).save(tmp_path / "model.json")
    model = wmlr.load(tmp_path / "model.json")
    assert model.coefficients[0, 1] == pytest.approx(np.polyfit(days, frame.y, 1)[0])
    assert model.predict(frame).mean == pytest.approx(model.predict(path).mean)
    serials = frame.assign(day=days + 43831)
    with pytest.raises(wmlr.InputError, match=r"dates in data\[0\] but numbers in data\[1\]"):
        wmlr.fit("y ~ day", [frame, serials], k=1)
    with pytest.raises(wmlr.InputError, match="holds numbers, but the model was fitted on dates"):
        model.predict(serials)


def test_a_sound_file_that_cannot_be_unpacked_is_not_called_damaged(shops, tmp_path):
    text = shops.to_csv(index=False).encode()
    large = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 128 << 20}]
    for content, cause in (
        (gzip.compress(text) + bytes(512), "padding .* `zcat`"),
        (lzma.compress(text, filters=large), "dictionary of over 100 MiB.* `xzcat`"),
    ):
        (path := tmp_path / "rows").write_bytes(content)
        with pytest.raises(wmlr.InputError, match=cause):
            wmlr.fit("y ~ x", path, k=1)
