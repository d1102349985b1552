"""Formulas for any parameter, against SciPy's laws and the results that make.R stored from R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import wmlr

pytestmark = pytest.mark.filterwarnings("ignore::wmlr.FitWarning")

STORED = Path(__file__).parent / "parameter_formulas"
ROWS = pd.read_csv(STORED / "rows.csv")
COUNTS = {"family": "negative-binomial"}
BOTH = COUNTS | {"zero_inflated": True, "parameter_formula": ["theta ~ u", "zero_share ~ x + f"]}
ZEROS = {"family": "poisson", "zero_inflated": True, "parameter_formula": "zero_share ~ x + f"}
MODELS = {
    "theta": ("spread ~ x", COUNTS | {"parameter_formula": "theta ~ u + f"}),
    "both": ("inflated_spread ~ x", BOTH),
    "zeros": ("inflated ~ x", ZEROS | {"weights": "w"}),
    "successes": (
        "cbind(successes, 15 - successes) ~ x",
        {"family": "beta-binomial", "parameter_formula": "theta ~ u"},
    ),
    "shares": ("share ~ x", {"family": "beta", "parameter_formula": "sigma ~ u"}),
    "heavy": ("heavy ~ x", {"family": "t", "sigma_formula": "~ x", "parameter_formula": "df ~ u"}),
    "lopsided": (
        "lopsided ~ x",
        {"family": "skewed", "parameter_formula": ["tail ~ x", "skew ~ u"]},
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_one_class_has_the_likelihood_coefficients_and_errors_of_r(name):
    formula, options = MODELS[name]
    model = wmlr.fit(formula, ROWS, k=1, covariance="observed", **options)
    found = model.coefficient_frame()
    found = found[found.kind.str.contains("coefficient|log|linear|^sigma")]
    if name == "lopsided":  # R has the log of sigma.
        found.loc[found.kind == "sigma", "std_error"] /= model.sigmas[0]
        found.loc[found.kind == "sigma", "estimate"] = np.log(model.sigmas[0])
    else:
        found = found[found.kind != "sigma"]
    if name == "shares":  # R has the log of the precision.
        found.loc[found.kind == "log_sigma", ["estimate", "std_error"]] *= [-2, 2]
    expected = pd.read_csv(STORED / "expected.csv").query("model == @name")
    assert model.converged
    assert model.parameters == len(expected)
    assert model.log_likelihood == approx(expected.log_likelihood.iloc[0], abs=1e-5)
    assert list(found.estimate) == approx(list(expected.estimate), abs=2e-4)
    assert list(found.std_error) == approx(list(expected.std_error), rel=1e-3)


@pytest.fixture(scope="module")
def both():
    return wmlr.fit("inflated_spread ~ x", ROWS, k=1, **BOTH)


def law_of(model, rows, j=0):
    """The chance of an extra zero, and the law of the other counts."""
    of = {name: own[j] for name, own in model.parameter_coefficients.items()}
    mean = np.exp(model.coefficients[j] @ [np.ones(len(rows)), rows.x])
    theta = np.exp(of["theta"] @ [np.ones(len(rows)), rows.u])
    logit = of["zero_share"] @ [np.ones(len(rows)), rows.x, rows.f == "b", rows.f == "c"]
    return special.expit(logit), stats.nbinom(theta, theta / (theta + mean))


def test_a_saved_model_predicts_and_draws_by_each_rows_parameters(both, tmp_path):
    both.save(tmp_path / "model.json")
    model = wmlr.load(tmp_path / "model.json")
    assert model.parameter_terms["theta"] == ["(Intercept)", "u"]
    zero, counts = law_of(model, ROWS)
    found = model.predict(ROWS[["x", "u", "f"]], level=0.8)
    assert found.mean == approx((1 - zero) * counts.mean())
    assert found.upper == approx(counts.ppf(np.maximum((0.9 - zero) / (1 - zero), 1e-9)))

    two = pd.DataFrame({"x": [-1, 1], "u": [0, 4], "f": ["a", "b"]})
    drawn = model.sample(two.loc[[0, 1] * 20_000])[0].reshape(-1, 2)
    zero, counts = law_of(model, two)
    for y in 0, 5:
        assert (drawn <= y).mean(0) == approx(zero + (1 - zero) * counts.cdf(y), abs=0.01)


def test_curves_follow_a_formula_whose_terms_they_know():
    options = ZEROS | {"parameter_formula": "zero_share ~ x"}
    model = wmlr.fit("inflated ~ x", ROWS, k=1, covariance="observed", **options)
    curve = pd.DataFrame(model.curves("x", lowest=-1, highest=2, points=3).to_dict())
    terms = np.c_[np.ones(3), curve.x]
    zero = special.expit(terms @ model.parameter_coefficients["zero_share"][0])
    assert list(curve["mean"]) == approx((1 - zero) * np.exp(terms @ model.coefficients[0]))
    lower = json.loads(model.to_json())["covariance_matrix"]["lower"]
    covariance = np.array([[lower[max(a, b)][min(a, b)] for a in range(5)] for b in range(5)])
    slopes = np.c_[terms, np.zeros(3), -zero[:, None] * terms]  # Of the log of the mean.
    errors = np.sqrt(np.diag(slopes @ covariance @ slopes.T))
    assert list(np.log(curve.upper / curve["mean"])) == approx(1.959964 * errors, rel=1e-4)


def test_the_summary_and_the_report_show_each_formula(both):
    for page in str(both.summary()), both.report():
        assert "theta ~ u; zero_share ~ x + f" in page
        assert "logit zero_share: f[b]" in page
    assert both.test("(log theta: u)@1 = 0").p_value < 1e-6


def test_the_check_passes_the_true_model_on_its_own_rows_and_on_new_ones(both):
    assert wmlr.check(both, ROWS).p_value > 0.05
    fresh = ROWS.assign(inflated_spread=both.sample(ROWS, seed=2)[0])
    assert wmlr.check(both, fresh).p_value > 0.05
    assert wmlr.check(both, fresh.assign(u=4 - fresh.u)).p_value < 0.001


def test_classes_of_groups_at_two_sites_share_the_zeros_and_have_their_own_theta():
    rows = ROWS.assign(id=np.arange(600) // 5)
    second = rows.id % 3 == 0
    rows["y"] = np.where(second, np.random.default_rng(1).negative_binomial(3, 0.75, 600), 0)
    rows["y"] = np.where(second, rows.y * (rows.inflated > 0), rows.inflated_spread)
    model = wmlr.fit("y ~ x", [rows[:250], rows[250:]], k=2, group="id", **BOTH)
    joint = []
    for j in 0, 1:
        zero, counts = law_of(model, rows, j)
        logs = np.log(zero * (rows.y == 0) + (1 - zero) * counts.pmf(rows.y))
        joint.append(logs.groupby(rows.id).sum() + np.log(model.weights[j]))
    assert model.log_likelihood == approx(special.logsumexp(joint, 0).sum())
    assert model.parameters == 2 * (2 + 2) + 4 + 1
    assert model.weights == approx([2 / 3, 1 / 3], abs=0.03)
    tied = wmlr.fit("y ~ x", rows, k=2, group="id", equal_shape=True, **BOTH)
    assert tied.parameters == model.parameters - 2
    again = wmlr.fit("y ~ x", rows, k=2, group="id", start=model, **BOTH)
    assert again.log_likelihood == approx(model.log_likelihood)


def test_a_level_without_extra_zeros_leaves_the_line_and_gets_a_warning():
    rows = ROWS.assign(y=np.where(ROWS.f == "a", ROWS.inflated + 1, ROWS.inflated))
    model = wmlr.fit("y ~ x", rows, k=1, **ZEROS | {"parameter_formula": "zero_share ~ f"})
    assert model.converged and np.isfinite(model.std_errors).all()
    [warning] = [each for each in model.warning_details if each.code == "not-estimable"]
    assert "zero_share: f[b]" in warning.terms


@pytest.mark.parametrize(("family", "name"), [("t", "df"), ("flat", "power")])
def test_a_formula_loses_no_likelihood_where_its_shape_ends_on_a_bound(family, name):
    rows = ROWS.assign(y=ROWS.x + np.random.default_rng(0).uniform(-1, 1, 600))
    constant = wmlr.fit("y ~ x", rows, k=1, family=family)
    assert "upper-boundary" in [each.code for each in constant.warning_details]
    model = wmlr.fit("y ~ x", rows, k=1, family=family, parameter_formula=f"{name} ~ u")
    assert model.converged
    assert model.log_likelihood >= constant.log_likelihood - 1e-6


def test_among_several_responses_a_formula_is_for_each_that_it_names():
    several = wmlr.fit(
        ["spread ~ x", "heavy ~ x", "cbind(successes, 15 - successes) ~ x", "inflated ~ x"],
        ROWS,
        k=1,
        family=["negative-binomial", "t", "beta-binomial", "poisson"],
        sigma_formula="~ x",
        parameter_formula=["theta[spread] ~ u + f", "df ~ u", "theta[successes] ~ u"],
    )
    alone = pd.read_csv(STORED / "expected.csv").groupby("model").log_likelihood.first()
    plain = wmlr.fit("inflated ~ x", ROWS, k=1, family="poisson").log_likelihood
    expected = alone[["theta", "heavy", "successes"]].sum() + plain
    assert several.log_likelihood == approx(expected, abs=1e-4)
    assert several.test("spread~(log theta: u)@1 = 0").p_value < 1e-6


def test_the_command_and_the_estimator_take_the_formulas(both, command):
    flags = ["--family", "negative-binomial", "--zero-inflated", "-k", 1, "-q", "-o", "-"]
    for formula in BOTH["parameter_formula"]:
        flags += ["--parameter-formula", formula]
    saved = command("fit", STORED / "rows.csv", "--formula", "inflated_spread ~ x", *flags)
    assert json.loads(saved)["log_likelihood"] == approx(both.log_likelihood)
    options = COUNTS | {"parameter_formula": "theta ~ u"}
    lines = wmlr.MixedLinearRegression(1, **options).fit(ROWS[["x", "u"]], ROWS.spread)
    told = wmlr.fit("spread ~ x + u", ROWS, k=1, **options)
    assert lines.log_likelihood_ == approx(told.log_likelihood)


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("~ u", COUNTS, "must name its parameter"),
        ("theta ~ 1", COUNTS, "names no term"),
        ("theta ~ 0 + u", COUNTS, "always has an intercept"),
        ("theta ~ successes", COUNTS, "cannot also be a predictor"),
        (["theta ~ u", "theta ~ x"], COUNTS, "a second formula"),
        ("sigma ~ u", {"sigma_formula": "~ x"}, "a second formula"),
        ("df ~ u", COUNTS, "only its mean and 'theta'"),
        ("zero_share ~ u", COUNTS, "zero_inflated"),
        ("threshold_2 ~ u", {"family": "ordinal-logit"}, "keep their order"),
        ("serial_rate ~ u", {"group": "f", "serial": "u"}, "how rows go together"),
        ("df ~ u", {"family": "t", "df": 4}, "fixes df"),
        ("df ~ u", {"family": "t", "objective": "wasserstein"}, "one law of noise"),
        (
            "df ~ u",
            {"family": "t", "epsilon": 1, "delta": 1e-6, "bounds": {"x": (-3, 3)}},
            "no other option of a model",
        ),
    ],
)
def test_a_formula_without_a_meaning_is_refused_with_the_reason(formula, options, cause):
    with pytest.raises(wmlr.InputError, match=cause):
        wmlr.fit("successes ~ x", ROWS, k=1, parameter_formula=formula, **options)


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file["parameter_formulas"].pop("theta"),
        lambda file: file["parameter_terms"].pop("theta"),
        lambda file: file["components"][0]["parameter_coefficients"]["theta"].pop(),
        lambda file: file["components"][0]["uncertainty"].pop("parameter_coefficients"),
    ],
)
def test_a_file_whose_formulas_and_coefficients_differ_is_refused(both, damage, tmp_path):
    file = json.loads(both.to_json())
    damage(file)
    (tmp_path / "model.json").write_text(json.dumps(file))
    with pytest.raises(wmlr.InputError, match="parameter_"):
        wmlr.load(tmp_path / "model.json")


def test_a_column_of_the_extra_zeros_is_tested_and_has_an_effect_on_the_mean():
    options = ZEROS | {"parameter_formula": "zero_share ~ x + u"}
    model = wmlr.fit("inflated ~ x", ROWS, k=1, **options)
    assert (model.test("x").df, model.test("u").df) == (2, 1)
    above, below = (model.predict(ROWS.assign(u=ROWS.u + by)).mean for by in (1e-4, -1e-4))
    effects = model.effects(ROWS, "u").to_frame()
    assert effects.estimate.iloc[0] == approx(np.mean(above - below) / 2e-4, rel=1e-3)
