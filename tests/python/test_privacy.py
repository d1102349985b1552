"""Private fits on local rows. Their noise has no seed, so each bound is many deviations wide."""

import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import wmlr
from wmlr import _noise

BOUNDS = {"y": (-20, 20), "x": (-5, 5)}
LEVELS = {"ward": ["b", "a"]}
PUBLIC = {"bounds": BOUNDS, "public_levels": LEVELS}


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    x, ward = random.normal(size=800), random.choice(["a", "b"], 800)
    y = 1 + 2 * x + (ward == "a") + random.normal(size=800)
    return pd.DataFrame({"y": y, "x": x, "ward": ward, "id": np.arange(800) // 2})


@pytest.fixture
def no_noise(monkeypatch):
    monkeypatch.setattr(_noise, "with_noise", lambda sums, scale: sums)


def test_the_noise_has_its_scale_and_is_never_repeated():
    first, second = (np.array(_noise.with_noise([7] * 4000, 1e6)) for _ in range(2))
    assert first.std() == pytest.approx(1e6, rel=0.08)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1


def test_a_fit_is_near_the_truth_says_what_it_spent_and_ignores_the_seed(rows):
    model, again = (wmlr.fit("y ~ x + ward", rows, 1, epsilon=8, seed=1, **PUBLIC) for _ in "12")
    assert model.terms == ["(Intercept)", "x", "ward[a]"]
    assert model.coefficients[0] == pytest.approx([1, 2, 1], abs=0.6)
    assert (model.coefficients != again.coefficients).all()
    assert (model.privacy["epsilon"], model.privacy["delta"]) == (8, 1e-9)
    assert math.isnan(model.log_likelihood) and "nan" not in str(model.summary())
    assert "epsilon 8 and delta 1e-09, for each row" in str(model.summary())
    assert wmlr.Model.from_json(model.to_json()).predict(rows).mean.shape == (800,)


def test_no_value_leaves_a_trace_but_through_the_sums(rows, tmp_path, no_noise):
    """Each of these would stop a plain fit, or get a warning."""

    def fit(*lines):
        path = tmp_path / "rows.csv"
        path.write_text(rows.to_csv(index=False) + "".join(line + "\n" for line in lines))
        return wmlr.fit("y ~ x + ward", path, 1, epsilon=8, **PUBLIC).to_json()

    assert fit("1,oops,a,1", "1,,a,1", "1,1,secret,1", '"1,234",1,a,1', "Total,1,a,1") == fit()
    assert fit("-999,1e300,a,1") == fit("-20,5,a,1") != fit()


def test_a_group_is_one_person_in_all_the_tables(rows, no_noise):
    halves = [rows[::2], rows[1::2]]
    options = {"epsilon": 8, "group": "id", "bounds": BOUNDS}
    assert wmlr.fit("y ~ x", halves, 1, **options).to_dict()["observations"] == 400
    apart = wmlr.fit("y ~ x", halves, 1, local_groups=True, **options)
    assert apart.to_dict()["observations"] == 800


@pytest.mark.parametrize(
    ("formula", "options", "reason"),
    [
        ("y ~ x + id", {}, "values of 'id', so give its bounds or public_levels"),
        ("y ~ log(x)", {}, "make it a column of its own"),
        ("y ~ x", {"family": "t"}, "normal, binomial and poisson"),
        ("y ~ x", {"weights": "id"}, "no other option of a model"),
        ("y ~ x", {"equal_sigma": True}, "takes no equal_sigma"),
        ("y ~ x", {"k": range(1, 6)}, "at most 4"),
        ("y ~ x", {"epsilon": None}, "needs epsilon"),
        ("y ~ x", {"epsilon": 0}, "from 0.01 to 1000"),
        ("y ~ x", {"delta": 0.5}, "from 1e-30"),
        ("y ~ x", {"bounds": BOUNDS | {"x": (5, -5)}}, "a low number and then"),
        ("y ~ x", {"bounds": {"x": 3}}, "two numbers"),
    ],
)
def test_what_it_cannot_pay_for_is_refused(rows, formula, options, reason):
    with pytest.raises(wmlr.InputError, match=reason):
        wmlr.fit(formula, rows, **{"epsilon": 1, **PUBLIC, **options})


def test_a_sampled_fit_is_the_plain_fit_and_refuses_what_it_lacks(rows):
    formula = "y ~ exp(x) + x + ward"
    model = wmlr.fit(formula, rows, 1, participation=0.25, covariance="none")
    assert model.coefficients == pytest.approx(wmlr.fit(formula, rows, 1).coefficients, abs=0.01)
    assert "25% of the rows" in str(model.summary()) and "nan" not in str(model.summary())
    for text, options, reason in [
        ("y ~ x", {"participation": 0}, "from 0.0001 to 1"),
        ("y ~ x", {"family": "t"}, "a sampled fit has steps only for family"),
        ("y ~ x + (1 | id)", {}, "no other option of a model"),
        ("y ~ poly(x, 2)", {}, "learns from every site"),
        ("y ~ x", {"epsilon": 1, **PUBLIC}, "participation needs group"),
    ]:
        with pytest.raises(wmlr.InputError, match=reason):
            wmlr.fit(text, rows, 1, **{"participation": 0.5, **options})


def test_a_person_changes_nobody_elses_turn_in_a_sampled_private_fit(rows, monkeypatch):
    def counts(frame):
        """Of the people in each round of the first lap."""
        seen = []
        monkeypatch.setattr(_noise, "with_noise", lambda sums, scale: seen.append(sums[0]) or sums)
        options = {"bounds": BOUNDS, "group": "id", "participation": 0.2, "covariance": "none"}
        wmlr.fit("y ~ x", frame, 1, epsilon=100, **options)
        return np.round(np.array(seen[:5]) / 2**19.5)

    assert sorted(counts(rows) - counts(rows[rows.id != 0])) == [0, 0, 0, 0, 1]


def test_the_packages_command_fits_and_the_plain_one_says_what_it_lacks(rows, tmp_path, command):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    words = ["fit", "--formula", "y ~ x + ward", "-k", "1", "--epsilon", "8", "--delta", "1e-6"]
    words += ["--bounds", "y", "-20", "20", "--public-levels", "ward", "b,a"]
    words += ["--bounds", "x", "-5", "5", str(tmp_path / "rows.csv"), "--json"]
    done = subprocess.run([sys.executable, "-m", "wmlr", *words], capture_output=True, check=True)
    model = json.loads(done.stdout)
    assert model["privacy"]["delta"] == 1e-6
    assert model["components"][0]["coefficients"] == pytest.approx([1, 2, 1], abs=0.6)
    assert "the Python package" in command(*words, status=2)
    assert "a private fit takes none" in command(*words, "--check", status=2)
