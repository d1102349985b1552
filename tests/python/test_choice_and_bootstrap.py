"""Choosing k, and the two bootstraps."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import wmlr

pytestmark = pytest.mark.filterwarnings("ignore::wmlr.FitWarning")

BILLS = "bill_length_mm ~ I(body_mass_g/1000)"


def two_lines(rows, seed=0, gap=5):
    """Equal weights, so that the order of the classes is a matter of chance."""
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows))
    second = random.random(rows) < 1 / (1 + np.exp(-z))
    return pd.DataFrame({"x": x, "z": z, "y": x + gap * second + random.normal(size=rows)})


def errors_of(model):
    return model.coefficient_frame().std_error.to_numpy()


@pytest.mark.parametrize(("criterion", "k"), [("aic", 2), ("bic", 2), ("icl", 1)])
def test_each_criterion_chooses_its_least(penguins, criterion, k):
    model = wmlr.fit(BILLS, penguins, range(1, 3), criterion=criterion, starts=8)
    assert model.k == k == 1 + np.argmin(model.selection[criterion])


@pytest.mark.parametrize(("size", "k"), [(0.27, 2), (0.29, 1), (94, 2), (96, 1)])
def test_a_small_class_rules_out_its_k(penguins, size, k):
    """The second class has 27.8% of the birds, or 95."""
    model = wmlr.fit(BILLS, penguins, range(1, 3), min_class_size=size, starts=8, shape="plain")
    assert model.k == k
    assert ("small class" in model.summary().as_text()) == (k == 1)


def rows_drawn(model):
    lines = model.plot("residuals", Figure()).axes[0].lines
    return np.concatenate([line.get_xydata() for line in lines if line.get_marker() == "o"])


def test_every_k_is_kept_as_if_fitted_alone(command, penguins, tmp_path):
    kept = wmlr.fit(BILLS, penguins, range(1, 4), keep_all=True, starts=8).each_k
    command(
        "fit",
        penguins,
        "--formula",
        BILLS,
        "-k",
        "1..3",
        "--starts",
        8,
        "--keep-all",
        "-o",
        tmp_path / "m.json",
    )
    for k in 1, 2, 3:
        alone = wmlr.fit(BILLS, penguins, k, starts=8)
        for model in kept[k], wmlr.load(tmp_path / f"m.k{k}.json"):
            np.testing.assert_allclose(model.coefficients, alone.coefficients, rtol=1e-5)
            np.testing.assert_allclose(model.std_errors, alone.std_errors, rtol=1e-5)
        assert rows_drawn(kept[k]) == pytest.approx(rows_drawn(alone), abs=1e-3)


def test_bootstrap_errors_survive_label_switching():
    data = two_lines(1000)
    options = {"class_formula": "~ z", "starts": 2}
    told = []
    model = wmlr.fit(
        "y ~ x", data, covariance="bootstrap", progress=told.append, threads=1, **options
    )
    fields = model.to_dict()
    assert fields["bootstrap"]["relabelled"] > 20
    assert told[-1][:3] == ("bootstrap", 200, 200)
    wald = wmlr.fit("y ~ x", data, **options)
    np.testing.assert_allclose(errors_of(model), errors_of(wald), rtol=0.2)
    found, expected = model.coefficient_frame(), wald.coefficient_frame()
    for end in "lower", "upper":
        assert np.all(abs(found[end] - expected[end]) < 0.7 * expected.std_error)
    saved = wmlr.Model.from_json(model.to_json())
    assert saved.test("x@1").std_error == pytest.approx(model.std_errors[0, 1])

    sites = [data[:300], data[300:]]
    split = wmlr.fit("y ~ x", sites, covariance="bootstrap", threads=2, **options)
    np.testing.assert_allclose(errors_of(split), errors_of(model), rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"family": "poisson", "offset": "o"},
        {"family": "binomial", "trials": "n"},
        {"family": "negative-binomial"},
        {"family": "t", "df": 4},
        {"group": "g"},
        {"group": "g", "random": "~ 1", "group_weights": "w"},
        {"weights": "w"},
        {"sampling_weights": "w"},
        {"point_mass": 0},
    ],
    ids=str,
)
def test_the_bootstrap_agrees_with_the_sandwich(options):
    random = np.random.default_rng(3)
    g = np.arange(600) // 4
    x = random.normal(size=600) + random.normal(size=150)[g]
    y = random.poisson(np.exp(0.3 * x + 0.5 * random.normal(size=150)[g] + 1))
    data = {"y": y, "x": x, "g": g, "w": 1 + g % 3 * 4, "n": y * 0 + 60, "o": g % 2 / 4}
    bootstrap, sandwich = (
        wmlr.fit("y ~ x", data, 1, covariance=kind, **options) for kind in ("bootstrap", "sandwich")
    )
    np.testing.assert_allclose(errors_of(bootstrap), errors_of(sandwich), rtol=0.2)


def test_resamples_that_lack_a_level_are_counted():
    data = two_lines(100).assign(f=["rare"] * 2 + ["usual"] * 98)
    model = wmlr.fit("y ~ f", data, 1, covariance="bootstrap")
    assert model.to_dict()["bootstrap"]["failed"] == pytest.approx(200 * 0.98**100, abs=12)
    assert any("resamples had no fit" in text for text in model.warnings)


@pytest.mark.parametrize(
    "options",
    [{}, {"family": "poisson", "offset": "z"}, {"group": "g", "random": "~ 1"}, {"weights": "w"}],
    ids=str,
)
def test_the_bootstrap_test_finds_a_second_class(options):
    random = np.random.default_rng(4)
    g = np.arange(150) // 3
    z = random.normal(size=150) / 4
    y = random.poisson(np.exp(z + np.where(g % 2, 2.5, 4.5)))
    data = {"y": y if "family" in options else np.log(y), "z": z, "g": g, "w": 1 + g % 2}
    model = wmlr.fit(
        "y ~ 1", data, range(1, 3), criterion="bootstrap", replicates=19, starts=3, **options
    )
    assert model.k == 2
    assert model.table("criteria").to_dict()["bootstrap_p_value"][1] == 1 / 20


def test_its_p_values_are_uniform_without_one():
    """With 19 replicates it stops at the second that is as large, so P(p <= 1/2) is 1/2."""
    p_values = [
        wmlr.fit(
            "y ~ 1",
            two_lines(60, seed, gap=0),
            range(1, 3),
            criterion="bootstrap",
            replicates=19,
            equal_sigma=True,
            starts=2,
            threads=1,
        ).to_dict()["selection"][1]["bootstrap_p_value"]
        for seed in range(60)
    ]
    tested = np.array([p for p in p_values if p is not None])
    assert len(tested) > 40
    assert np.sum(tested <= 0.5) == pytest.approx(30, abs=10)
    assert np.sum(tested <= 0.05) <= 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 2, "criterion": "icl"}, "no effect without a range of k"),
        ({"replicates": 50}, "no effect without covariance='bootstrap'"),
        ({"k": range(1, 3), "criterion": "bootstrap", "level": 0.999}, "could never reject"),
        (
            {"k": range(1, 3), "criterion": "bootstrap", "sampling_weights": "w"},
            "cannot draw a survey",
        ),
        ({"covariance": "bootstrap", "weights": "w"}, "whole numbers"),
        ({"covariance": "bootstrap", "objective": "wasserstein"}, "excludes covariance"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(wmlr.InputError, match=message):
        wmlr.fit("y ~ x", two_lines(100).assign(w=2e12), starts=1, **options)


def test_organisations_are_refused_a_bootstrap_before_any_is_asked(tmp_path):
    words = ["flower", "fit", tmp_path, "--formula", "y ~ x", "--covariance", "bootstrap"]
    done = subprocess.run([sys.executable, "-m", "wmlr", *words], capture_output=True, text=True)
    assert done.returncode == 2 and "can be solved for its rows" in done.stderr


@pytest.mark.parametrize("terms", ["bill_length_mm", "bill_length_mm + sex"])
def test_no_shape_hides_the_three_species_of_penguins(penguins, terms):
    for seed in range(1, 4):
        assert wmlr.fit(f"bill_depth_mm ~ {terms}", penguins, seed=seed).k == 3
