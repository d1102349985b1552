"""Several responses, through Python and the command."""

import json
import pickle
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.mixture import GaussianMixture

import wmlr

FORMULAS = ["y ~ x", "hits ~ 1", "answer ~ x"]
OPTIONS = {"family": ["normal", "binomial", "binomial"], "trials": [None, "tries", None]}


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(1)
    second, x = rng.random(300) < 0.35, rng.normal(size=300)
    frame = pd.DataFrame({"x": x, "y": x + 3 * second + rng.normal(size=300), "tries": 8.0})
    frame["hits"] = rng.binomial(8, np.where(second, 0.7, 0.3)).astype(float)
    frame["answer"] = np.where(rng.random(300) < np.where(second, 0.8, 0.3), "yes", "no")
    frame.loc[:29, ["hits", "tries"]] = np.nan
    frame.loc[30:59, "answer"] = None
    frame.loc[60:89, "y"] = np.nan
    return frame


@pytest.fixture(scope="module")
def model(people):
    return wmlr.fit(FORMULAS, people, 2, starts=3, **OPTIONS)


def test_latent_profiles_are_a_gaussian_mixture_with_diagonal_covariances():
    rng = np.random.default_rng(2)
    second = rng.random((400, 1)) < 0.3
    values = second * [2, -3, 1] + np.where(second, 0.6, 1) * rng.normal(size=(400, 3))
    found = wmlr.fit(
        ["a ~ 1", "b ~ 1", "c ~ 1"], pd.DataFrame(values, columns=[*"abc"]), 2, starts=3
    )
    peer = GaussianMixture(2, covariance_type="diag", tol=1e-12, reg_covar=0, random_state=0)
    assert found.log_likelihood == pytest.approx(400 * peer.fit(values).score(values), abs=1e-5)
    means = [own.coefficients[:, 0] for own in found.responses.values()]
    np.testing.assert_allclose(means, peer.means_[np.argsort(-peer.weights_)].T, atol=1e-5)


def test_the_command_takes_a_flag_for_each_response(command, people, model, tmp_path):
    data, saved = tmp_path / "people.csv", tmp_path / "model.json"
    people.to_csv(data, index=False)
    words = [word for formula in FORMULAS for word in ("--formula", formula)]
    families = [word for family in OPTIONS["family"] for word in ("--family", family)]
    trials = ["--trials", "", "--trials", "tries", "--trials", ""]
    command("fit", data, *families, *trials, *words, "-k", 2, "--starts", 3, "-o", saved)
    fields = json.loads(saved.read_text())
    assert fields["log_likelihood"] == pytest.approx(model.log_likelihood)
    assert fields["terms"] == ["(Intercept)", "x"]
    assert fields["response_rows"] == [270, 270, 270]
    assert "on answer" in command("effects", saved, data, "--response", "answer")
    assert "one for each" in command("fit", data, *words, *families[:4], status=2)
    assert "needs as many" in command("fit", data, *words[:2], *families, status=2)


def test_each_response_has_its_predictions_draws_and_plots(people, model):
    assert list(model.responses) == ["y", "hits", "answer"]
    scored = model.predict(people, response="hits")
    assert np.nansum(scored.log_likelihood) == pytest.approx(model.log_likelihood)
    chances = 1 / (1 + np.exp(-model.responses["hits"].coefficients[:, 0]))
    np.testing.assert_allclose(scored.component_means[-1], 8 * chances)
    curve = model.curves("x", people, response="answer").to_dict()["mean"]
    assert min(curve) > 0 and max(curve) < 1
    assert "mean of hits" in str(model.trajectories("x", people, response="hits"))

    drawn, classes = model.sample(people[30:])
    assert drawn.shape == (270, 3)
    assert drawn[classes == 1, 1].mean() == pytest.approx(8 * chances[1], abs=0.5)
    assert model.plot().axes[0].get_ylabel() == "y"
    assert "answer" in model.responses["answer"].plot().axes[0].get_ylabel()
    assert pickle.loads(pickle.dumps(model)).to_json() == model.to_json()


def test_only_a_logit_has_an_odds_ratio(model):
    assert set(model.table("ratios").to_dict()["term"]) == {"answer~x"}


def test_a_warning_names_its_response(people):
    typo = people.assign(z=np.where(people.index == 200, 40.5, np.cos(people.index)))
    with pytest.warns(wmlr.FitWarning, match="in the response 'z'.*row 201"):
        wmlr.fit(["y ~ x", "z ~ 1"], typo, 1)


@pytest.mark.filterwarnings("ignore:.*on its upper boundary")
def test_each_response_may_depend_within_a_group_in_its_own_way():
    rng = np.random.default_rng(2)
    second, noise = rng.random((150, 1)) < 0.4, rng.normal(size=(150, 5))
    for visit in range(1, 5):
        noise[:, visit] = 0.6 * noise[:, visit - 1] + 0.8 * noise[:, visit]
    columns = {
        "id": np.arange(150)[:, None],
        "t": np.arange(5),
        "y": 3 * second + noise + 0.5 * rng.normal(size=(150, 5)),
        "n": rng.poisson(np.exp(0.5 + second + 0.4 * rng.normal(size=(150, 1))), size=(150, 5)),
        "once": 2 * second + rng.normal(size=(150, 1)),
    }
    visits = pd.DataFrame(
        {name: np.broadcast_to(values, (150, 5)).ravel() for name, values in columns.items()}
    )
    found = wmlr.fit(
        ["y ~ 1", "n ~ 1", "once ~ 1"],
        visits,
        2,
        family=["normal", "poisson", "normal"],
        group="id",
        per_group="once",
        serial="t",
        random=[None, "~ 1", None],
        random_covariance="common",
        starts=3,
    )
    means = [own.coefficients[:, 0] for own in found.responses.values()]
    np.testing.assert_allclose(means, [[0, 3], [0.5, 1.5], [0, 2]], atol=0.35)
    assert wmlr.check(found, visits).p_value > 0.01


def test_the_printed_call_fits_the_shapes_that_were_chosen(tmp_path):
    rng = np.random.default_rng(3)
    x, second = rng.normal(size=500), rng.random(500) < 0.4
    frame = pd.DataFrame({"x": x, "y": 3 * second + x**2 + rng.normal(size=500)})
    frame["visits"] = rng.poisson(np.exp(1.5 + second)) * (rng.random(500) < 0.7)
    frame["calls"] = rng.poisson(np.exp(1 + second))
    formulas = ["y ~ x", "visits ~ 1", "calls ~ 1"]
    chosen = wmlr.fit(formulas, frame, family=[None, "poisson", "poisson"])
    assert "k=2, " in str(chosen.summary())
    assert "zero_inflated=[None, True, None]" in str(chosen.summary())
    assert np.corrcoef(chosen.predict(frame, response="y").mean, frame.y)[0, 1] > 0.8
    assert wmlr.check(chosen, frame).p_value > 0.01

    frame.to_csv(tmp_path / "rows.csv", index=False)
    words = [sys.executable, "-m", "wmlr", "fit", "rows.csv", "-o", "model.json"]
    words += [word for formula in formulas for word in ("--formula", formula)]
    words += ["--family", "", "--family", "poisson", "--family", "poisson"]
    shown = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "your own --family" not in shown
    direct = shlex.split(shown.split("Fit it directly with: ")[1].splitlines()[0])
    subprocess.run([*words, *direct], cwd=tmp_path, capture_output=True, check=True)
    again = wmlr.load(tmp_path / "model.json")
    assert again.log_likelihood == pytest.approx(chosen.log_likelihood, abs=1e-5)
