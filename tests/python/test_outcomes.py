"""The classes and columns outside the model, by the three-step method."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import wmlr
from wmlr import _core


def people(n, seed=1, gap=2.5):
    """Two lines with a relative entropy of about 0.6."""
    rng = np.random.default_rng(seed)
    second = rng.random(n) < 0.4
    x, age = rng.uniform(0, 1, n), rng.normal(0.8 * second)
    columns = {
        "second": second * 1,
        "x": x,
        "y": rng.normal(gap * second * (0.5 + x)),
        "age": 50 + 10 * age,
        "cost": rng.normal(second + 0.5 * age),
        "ill": 1 * (rng.random(n) < special.expit(1.5 * second - 1 + 0.5 * age)),
        "grade": np.array(list("abc"))[rng.binomial(2, 0.3 + 0.3 * second)],
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def data():
    return people(800)


@pytest.fixture(scope="module")
def model(data):
    return wmlr.fit("y ~ x", data, 2, starts=4)


def assignment(model, data):
    p = model.predict(data).probabilities
    return p, p.T @ p / p.sum(0)[:, None]


def test_bch_is_a_regression_on_the_probabilities_plus_the_first_steps_error(model, data):
    def regression(t):
        joint = [w * stats.norm.pdf(data.y, a + b * data.x, s) for a, b, s, w in t.reshape(2, 4)]
        p = (joint / np.sum(joint, 0)).T
        return p, np.linalg.lstsq(p, data.cost, rcond=None)[0]

    estimates = model.coefficient_frame().estimate.to_numpy()
    p, means = regression(estimates)
    influence = np.linalg.solve(p.T @ p, p.T * (data.cost - p @ means).to_numpy())
    slopes = optimize.approx_fprime(estimates, lambda t: regression(t)[1], 1e-7)
    first_step = model.table("covariance").to_frame().iloc[:, 1:].to_numpy()
    covariance = influence @ influence.T + slopes @ first_step @ slopes.T

    found = model.outcome([data[:300], data[300:]], "cost")
    np.testing.assert_allclose(found.means, means, rtol=1e-6)
    np.testing.assert_allclose(found.std_errors, np.sqrt(np.diag(covariance)), rtol=1e-3)
    np.testing.assert_allclose(found.uncorrected, p.T @ data.cost / p.sum(0))
    statistic = np.diff(means)[0] ** 2 / ([1, -1] @ covariance @ [1, -1])
    assert (found.statistic, found.df) == (pytest.approx(statistic, rel=1e-3), 1)
    assert found.p_value == pytest.approx(stats.chi2.sf(found.statistic, 1), rel=1e-6, abs=0)
    assert model.profiles(data, "cost").to_dict()["component_2"][0] == pytest.approx(means[1])


def test_an_interval_allows_for_the_error_of_its_own_variance():
    """Satterthwaite's degrees of freedom, from the variance as a function of the first step.

    The information at other estimates reweighs the rows by their likelihood there.
    """
    data = people(500, gap=2)
    model = wmlr.fit("y ~ x", data, 2, starts=4, covariance="observed")
    estimates = model.coefficient_frame().estimate.to_numpy()
    covariance = model.table("covariance").to_frame().iloc[:, 1:].to_numpy()
    values, vectors = np.linalg.eigh(covariance)
    axes = vectors[:, 1:] * np.sqrt(values[1:])  # The weights add to 1.
    x, y, cost = data[["x", "y", "cost"]].to_numpy().T

    def step(shift):
        classes = (estimates + axes @ shift).reshape(2, 4)
        joint = np.array([w * stats.norm.pdf(y, a + b * x, s) for a, b, s, w in classes])
        p = joint / joint.sum(0)
        loadings = np.linalg.solve(p @ p.T, p)
        means = loadings @ cost
        return means, ((loadings * (cost - means @ p)) ** 2).sum(1), np.log(joint.sum(0))

    def slopes(function, at):
        return np.array([function(at + d) - function(at - d) for d in 1e-3 * np.eye(7)]) / 2e-3

    origin = np.zeros(7)

    def information(shift):
        scores = slopes(lambda near: step(near)[2], shift)
        return scores * np.exp(step(shift)[2] - step(origin)[2]) @ scores.T

    def variance(shift, j):
        g, g0 = (slopes(lambda near: step(near)[0][j], at) for at in (shift, origin))
        growth = g0 @ information(shift) @ g0 / (g0 @ information(origin) @ g0)
        return step(shift)[1][j] + g @ g / growth

    found = model.outcome(data, "cost")
    for j in range(2):
        change = slopes(lambda shift, j=j: variance(shift, j), origin)
        degrees = 2 * variance(origin, j) ** 2 / (change @ change)
        reach = (found.upper[j] - found.means[j]) / found.std_errors[j]
        assert reach - 1.96 == pytest.approx(stats.t.ppf(0.975, degrees) - 1.96, rel=0.05)
        assert reach > 1.97


def maximum(model, data, joint, size):
    """Of the three-step likelihood, where `joint` gives classes by rows."""
    p, rates = assignment(model, data)
    return optimize.minimize(
        lambda b: -(p * np.log(joint(b).T @ rates)).sum(), np.zeros(size), jac="3-point", tol=1e-9
    ).x


def test_ml_maximises_its_likelihood(model, data):
    age = (data.age - data.age.mean()).to_numpy() / 10
    cost, ill = data.cost.to_numpy(), data.ill.to_numpy()

    def classes(b):
        return special.softmax([0 * age, b[0] + b[1] * age], 0)

    odds = model.covariates(data, "age").to_dict()
    b = maximum(model, data, classes, 2)
    expected = [b[0] - b[1] * data.age.mean() / 10, b[1] / 10]
    np.testing.assert_allclose(odds["estimate"], expected, rtol=1e-3)
    assert odds["odds_ratio"][1] == pytest.approx(np.exp(odds["estimate"][1]))
    assert odds["column_p_value"][1] == pytest.approx(odds["p_value"][1], rel=1e-6, abs=0)

    def normal(b):
        return classes(b) * stats.norm.pdf(cost, b[2:4, None] + b[4] * age, np.exp(b[5:, None]))

    found = model.outcome(data, "cost", adjust="age", method="ml")
    np.testing.assert_allclose(found.means, maximum(model, data, normal, 7)[2:4], atol=1e-4)

    def chances(b):
        return special.expit(b[2:4, None] + b[4] * age)

    b = maximum(model, data, lambda b: classes(b) * stats.bernoulli.pmf(ill, chances(b)), 5)
    found = model.outcome(data, "ill", adjust="age")
    assert found.method == "ml"
    np.testing.assert_allclose(found.means, chances(b).mean(1), atol=1e-4)


def test_the_correction_finds_the_truth_where_the_plain_means_do_not(model):
    many = people(20_000, seed=2)
    many.loc[(many.second == 1) & (many.index % 2 == 0), "cost"] = np.nan  # By class alone.
    fitted = wmlr.fit("y ~ x", many, start=model)
    found = fitted.outcome(many, "cost")
    assert found.means == pytest.approx([0, 1.4], abs=0.06)
    assert found.uncorrected[1] < 1.1
    assert np.diff(fitted.outcome(many, "cost", adjust="age").means) == pytest.approx(1, abs=0.07)
    levels = fitted.outcome(many, "grade")
    assert (levels.levels, levels.df) == (list("abc"), 2)
    truth = stats.binom.pmf(range(3), 2, [[0.3], [0.6]])
    np.testing.assert_allclose(levels.means, truth, atol=0.02)


def test_shares_stay_between_0_and_1(model, data):
    p, rates = assignment(model, data)
    extreme = data.assign(ill=1 * (p[:, 1] > 0.9), word=np.where(p[:, 1] > 0.9, "yes", "no"))
    found = model.outcome(extreme, "ill")
    counts = p.T @ np.c_[1 - extreme.ill, extreme.ill]

    def loss(b):
        sizes = np.array([[1 - b[0]], [b[0]]])
        return -(counts * np.log(rates.T @ (sizes * np.c_[1 - b[1:], b[1:]]))).sum()

    best = optimize.minimize(loss, np.full(3, 0.5), bounds=[(1e-9, 0.99)] * 3, tol=1e-14).x[1:]
    assert found.method == "ml"
    assert found.means == pytest.approx(best, abs=1e-4)
    assert found.lower[0] == pytest.approx(0)
    assert found.means[0] == 0 < found.upper[0]
    assert model.outcome(extreme, "word").means == pytest.approx(found.means)
    profile = model.profiles(extreme, ["ill", "word"]).to_frame().filter(like="component")
    np.testing.assert_allclose(profile.iloc[[0, 3]], [found.means] * 2, atol=1e-9)
    for method in "ml", "bch":
        adjusted = model.outcome(data, "grade", adjust="age", method=method)
        assert adjusted.means.sum(1) == pytest.approx([1, 1])
        assert 0 < adjusted.lower.min() < adjusted.upper.max() < 1


def test_with_sure_classes_a_share_has_wilsons_interval():
    apart = people(60, gap=40)
    found = wmlr.fit("y ~ x", apart, 2, starts=4).outcome(apart, "ill")
    for j, (_, ill) in enumerate(apart.groupby("second").ill):
        expected = stats.binomtest(ill.sum(), len(ill)).proportion_ci(method="wilson")
        assert (found.lower[j], found.upper[j]) == pytest.approx(expected, abs=1e-6)


def test_a_profile_corrects_only_the_columns_outside_the_model(model, data):
    corrected, plain = (
        model.profiles(data, ["x", "y", "age"], corrected=flag).to_frame().component_2
        for flag in (True, False)
    )
    assert list(corrected == plain) == [True] * 4 + [False] * 2
    assert "three-step method: age." in repr(model.profiles(data, ["x", "age"]))


@pytest.mark.parametrize("options", [{}, {"method": "ml", "adjust": ["age", "grade"]}])
def test_weights_are_repeated_rows(data, options):
    counted = data.assign(w=1 + np.arange(len(data)) % 3)
    repeated = counted.loc[counted.index.repeat(counted.w)].assign(w=1)
    model = wmlr.fit("y ~ x", counted, 2, weights="w", starts=4)
    one, other = (model.outcome(rows, "cost", **options) for rows in (counted, repeated))
    np.testing.assert_allclose([one.means, one.std_errors], [other.means, other.std_errors], 1e-4)


def test_the_scale_of_survey_weights_changes_nothing(data):
    weighted = data.assign(w=0.5 + np.arange(len(data)) % 3)
    model = wmlr.fit("y ~ x", weighted, 2, sampling_weights="w", starts=4)
    one, other = (model.outcome(weighted.assign(w=s * weighted.w), "ill") for s in (1, 1000))
    np.testing.assert_allclose([one.means, one.upper], [other.means, other.upper], 1e-4)


def test_a_group_counts_once_and_has_one_value(data):
    visits = data[:200].loc[np.repeat(range(200), 3)].reset_index(names="id")
    visits["y"] += np.random.default_rng(1).normal(size=600)
    model = wmlr.fit("y ~ x", visits, 2, group="id", starts=4)
    whole = model.outcome(visits, "cost")
    once = model.outcome(visits.assign(cost=visits.cost.where(visits.index % 3 == 1)), "cost")
    assert whole.observations == 200
    np.testing.assert_allclose([once.means, once.std_errors], [whole.means, whole.std_errors])
    with pytest.raises(wmlr.InputError, match="'cost' varies within one, at row 2"):
        model.outcome(visits.assign(cost=visits.index), "cost")


def test_what_cannot_be_answered_is_refused(model, data):
    odd = data.assign(one=1, months=12 * data.age, none=np.nan)
    for column, options, message in [
        ("y", {}, "the model uses 'y'"),
        ("cost", {"adjust": "y"}, "'y' is the response"),
        ("one", {}, "'one' has only one value"),
        ("none", {}, "no row has"),
        ("cost", {"adjust": ["age", "months"]}, "'months' is a combination"),
        ("cost", {"method": "modal"}, "method is 'modal'"),
    ]:
        with pytest.raises(wmlr.InputError, match=message):
            model.outcome(odd, column, **options)
    with pytest.raises(wmlr.InputError, match="one class"):
        wmlr.fit("y ~ x", data, 1).outcome(data, "cost")
    with pytest.raises(wmlr.InputError, match="'age' is in the model's class_formula"):
        wmlr.fit("y ~ x", data, 2, class_formula="~ age", starts=2).covariates(data, "age")


def test_the_command_gives_the_same(model, data, tmp_path, capfd):
    saved, rows = tmp_path / "m.json", tmp_path / "d.csv"
    model.save(saved)
    data.to_csv(rows, index=False)

    def command(*words):
        assert _core.run_command([str(word).encode() for word in words]) == 0
        return capfd.readouterr().out

    found = json.loads(command("outcome", saved, rows, "--column", "ill", "--json"))
    expected = model.outcome(data, "ill")
    for key in "means", "std_errors", "p_value":
        assert found[key] == pytest.approx(getattr(expected, key), rel=1e-4)
    command("relabel", saved, "--order", "2,1", "--names", "high, low", "-o", saved)
    named = model.relabel([2, 1], ["high", "low"])
    assert saved.read_text() == named.to_json()
    for words, table in [
        (["covariates", "--column", "grade"], named.covariates(rows, "grade")),
        (["effects"], named.effects(rows)),
        (["trajectories", "--along", "x"], named.trajectories("x", rows)),
    ]:
        assert command(words[0], saved, rows, *words[1:]) == repr(table)
        assert " low " in repr(table)
