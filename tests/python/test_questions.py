"""Tests, curves, profiles and tables of a fitted model."""

import csv
import html
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import wmlr

pytestmark = pytest.mark.filterwarnings("ignore::wmlr.FitWarning")


@pytest.fixture(scope="module")
def birds(penguins):
    return pd.read_csv(penguins).dropna()


@pytest.fixture(scope="module")
def survey():
    """Two classes whose slopes of x differ, and whose effects of region do not."""
    random = np.random.default_rng(1)
    x, z = random.normal(size=(2, 800))
    region = random.choice(["a", "b", "c"], 800, p=[0.2, 0.5, 0.3])
    second = random.random(800) < special.expit(z - 0.7)
    y = np.where(second, 3 - x, x) + (region == "b") + random.normal(size=800)
    return pd.DataFrame({"y": y, "x": x, "z": z, "region": region})


@pytest.fixture(scope="module")
def model(survey):
    return wmlr.fit("y ~ x + region", survey, k=2, class_formula="~ z", starts=4)


def covariance_of(model):
    return model.table("covariance").to_frame().set_index("parameter")


# From R 4.2's glm, vcov and predict(se.fit = TRUE), with the variance of least squares over n: the
# joint test of species, the error of Chinstrap less Gentoo, and a male Gentoo's curve and band.
@pytest.mark.parametrize(
    ("formula", "family", "statistic", "df", "error", "means", "lower"),
    [
        (
            "flipper_length_mm ~ species + ns(bill_length_mm, df = 3) + sex",
            "normal",
            834.9958022,
            2,
            0.8481017126,
            [213.0583991, 217.1992391, 224.5873241],
            [208.6620235, 215.5549486, 221.9353779],
        ),
        (
            "flipper_length_mm ~ species * log(bill_length_mm) + sex",
            "poisson",
            131.1489952,
            4,
            0.6190243044,
            [206.9782306, 217.3779909, 226.0559936],
            [192.8284999, 212.723112, 219.2453505],
        ),
        (
            "sex ~ species + poly(bill_length_mm, 2)",
            "binomial",
            73.13704862,
            2,
            0.4724846245,
            [0.0001229011415, 0.1493601751, 0.9969975701],
            [1.333930028e-05, 0.08442564283, 0.9737360521],
        ),
    ],
)
def test_one_class_agrees_with_r(birds, formula, family, statistic, df, error, means, lower):
    sites = [birds[::2], birds[1::2]]
    model = wmlr.Model.from_json(
        wmlr.fit(formula, sites, 1, family=family, covariance="observed").to_json()
    )
    test = model.test("species")
    assert (test.statistic, test.df) == (pytest.approx(statistic, rel=1e-5), df)
    assert test.p_value == pytest.approx(stats.chi2.sf(statistic, df), rel=1e-2, abs=0)
    assert model.test("species[Chinstrap]@1 = species[Gentoo]@1").std_error == pytest.approx(
        error, rel=1e-5
    )
    at = {"species": "Gentoo"} | ({} if family == "binomial" else {"sex": "male"})
    curve = model.curves("bill_length_mm", lowest=35, highest=55, points=3, at=at).to_dict()
    np.testing.assert_allclose([curve["mean"], curve["lower"]], [means, lower], rtol=1e-4)


def test_the_covariance_is_the_inverse_of_the_likelihoods_curvature(survey):
    model = wmlr.fit("y ~ x", survey, k=2, class_formula="~ z", starts=4, covariance="observed")
    (one, two), odds = np.c_[model.coefficients, model.sigmas], model.class_coefficients[1]
    names = [f"{term}@{j}" for j in (1, 2) for term in ("(Intercept)", "x", "(sigma)")]
    names += ["class:(Intercept)@2", "class:z@2"]
    y, x, z = survey[["y", "x", "z"]].to_numpy().T

    def log_likelihood(t):
        second = special.expit(t[6] + t[7] * z)
        first_law, second_law = (stats.norm.pdf(y, a + b * x, s) for a, b, s in (t[:3], t[3:6]))
        return np.log((1 - second) * first_law + second * second_law).sum()

    def f(step):
        return log_likelihood(np.r_[one, two, odds] + step)

    steps = 1e-4 * np.eye(8)
    curvature = [
        [(f(a - b) + f(b - a) - f(a + b) - f(-a - b)) / 4e-8 for a in steps] for b in steps
    ]
    found = covariance_of(model).loc[names, names]
    np.testing.assert_allclose(found, np.linalg.inv(curvature), rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize(
    "options",
    [
        {"family": "t"},
        {"family": "negative-binomial", "point_mass": 9},
        {"group": "continent", "random": "~ 1 + t", "k": 1},
        {"shared": "t", "equal_sigma": True, "covariance": "sandwich"},
    ],
)
def test_the_diagonal_holds_each_parameters_error(gapminder, options):
    data = pd.read_csv(gapminder)[::5].assign(
        t=lambda d: (d.year - 1980) / 10, y=lambda d: d.lifeExp**2 // 150
    )
    model = wmlr.fit("y ~ t", data, starts=2, **options)
    errors = model.coefficient_frame().std_error
    np.testing.assert_allclose(np.sqrt(np.diag(covariance_of(model))), errors, rtol=1e-9)


@pytest.mark.parametrize(
    ("hypothesis", "rows", "constants"),
    [
        ("x@1 = x@2", [{"x@1": 1, "x@2": -1}], [0]),
        ("(x@1+x@2)/2 == -0.1 + 2*(sigma)@1", [{"x@1": 0.5, "x@2": 0.5, "(sigma)@1": -2}], [-0.1]),
        ("x@1 = 1; x@2 = -1, x@1 + x@2 = 0", [{"x@1": 1}, {"x@2": 1}], [1, -1]),
        ("region", [{f"region[{level}]@{j}": 1} for level in "bc" for j in (1, 2)], [0] * 4),
        ("region@2", [{"region[b]@2": 1}, {"region[c]@2": 1}], [0, 0]),
        (
            "region@1 = region@2",
            [{f"region[{r}]@1": 1, f"region[{r}]@2": -1} for r in "bc"],
            [0, 0],
        ),
        ("region[b]@1 = region[b]@2 = 1", [{"region[b]@1": 1}, {"region[b]@2": 1}], [1, 1]),
        ("z", [{"class:z@2": 1}], [0]),
    ],
)
def test_a_hypothesis_is_the_quadratic_form_that_it_says(model, hypothesis, rows, constants):
    covariance = covariance_of(model)
    R = pd.DataFrame(rows, columns=covariance.index).fillna(0).to_numpy(float)
    gap = R @ model.coefficient_frame().estimate.to_numpy() - constants
    test = model.test(hypothesis)
    assert test.df == len(rows)
    assert test.statistic == pytest.approx(
        gap @ np.linalg.solve(R @ covariance.to_numpy() @ R.T, gap)
    )
    assert test.estimate == (pytest.approx(gap[0]) if len(rows) == 1 else None)


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [
        ("", "at its end: expected a number"),
        ("xx@1", "such as '\\(Intercept\\)@1', 'x@1'"),
        ("x@3", "from 1 to 2"),
        ("x@1 / 0", "no value"),
        ("x@1 = region@1", "pairs 1 parameters with 2"),
        ("x@1 = x@1", "by construction"),
        ("x@1 = 1; x@1 = 2", "contradicts"),
        ("(weight)@2", "edge of the range"),
        ("z@1", "against component 1"),
        ("(" * 5000, "too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_hypothesis_is_refused(model, hypothesis, message):
    with pytest.raises(wmlr.InputError, match=message):
        model.test(hypothesis)


def test_a_shared_term_counts_once(survey):
    model = wmlr.fit("y ~ x + region", survey, k=2, shared="region", starts=4)
    assert model.test("region").df == 2
    assert model.table("differences").to_dict()["term"] == ["(Intercept)", "x", "(sigma)"]
    with pytest.raises(wmlr.InputError, match="by construction"):
        model.test("region@1 = region@2")


def test_the_summary_says_which_terms_differ(model):
    table = model.table("differences").to_frame().set_index("term")
    assert table.p_value["x"] < 1e-20 and table.p_value["region"] > 0.05
    assert table.statistic["region"] == pytest.approx(model.test("region@1 = region@2").statistic)
    assert "Do the classes differ?" in model.summary().as_text()


def test_tests_and_bands_keep_their_level():
    """200 data sets of 400 rows, in which the two classes have the same slope."""
    random = np.random.default_rng(2)
    rejected, covered = [], []
    for _ in range(200):
        x = random.normal(size=400)
        y = x + 4 * (random.random(400) < 0.3) + random.normal(size=400)
        model = wmlr.fit("y ~ x", {"x": x, "y": y}, k=2, starts=2, threads=1)
        rejected.append(model.test("x@1 = x@2").p_value < 0.1)
        band = model.curves("x", lowest=2, highest=2, level=0.9).to_dict()
        covered += [
            low < truth < high
            for low, truth, high in zip(band["lower"], (2, 6), band["upper"], strict=True)
        ]
    assert np.mean(rejected) == pytest.approx(0.1, abs=0.05)
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)


def test_curves_hold_the_rest_at_typical_values(survey):
    model = wmlr.fit("y ~ x * region + I(z^2) + z", survey, k=2, class_formula="~ z", starts=2)
    table = model.curves("x", survey.drop(columns="y"), points=2)
    assert "region = b" in repr(table)
    ends = pd.DataFrame({"x": [survey.x.min(), survey.x.max()], "region": "b"})
    averaged = [
        model.predict(survey.assign(**row)).component_means.mean(0) for _, row in ends.iterrows()
    ]
    np.testing.assert_allclose(table.to_dict()["mean"], np.ravel(averaged, "F"))
    assert model.curves("region").to_dict()["region"] == list("abcabc")
    assert model.curves("z").to_dict()["z"][0] == pytest.approx(
        survey.z.mean() - 2 * survey.z.std(ddof=0)
    )
    for options, message in [
        ({"along": "y"}, "along is 'y'.*region, x, z"),
        ({"along": "x", "at": {"region": "d"}}, "level 'd'"),
        ({"along": "x", "at": {"x": 1}}, "not yet set"),
        ({"along": "x", "lowest": 9}, "check lowest and highest"),
        ({"along": "x", "points": 0}, "points is 0"),
    ]:
        with pytest.raises(wmlr.InputError, match=message):
            model.curves(**options)


def test_a_curve_of_counts_is_a_rate(birds):
    model = wmlr.fit(
        "flipper_length_mm ~ bill_depth_mm + offset(log(body_mass_g))", birds, 1, family="poisson"
    )
    curve = model.curves("bill_depth_mm", lowest=15, highest=15).to_dict()
    assert curve["mean"] == pytest.approx(np.exp(model.coefficients @ [1, 15]))


def test_assignments_and_profiles_are_those_of_the_predictions(model, survey):
    scored = model.predict(survey)
    p = pd.DataFrame(scored.probabilities)
    classes = model.table("classes").to_frame()
    assert list(classes.assigned) == list(np.bincount(scored.component))
    np.testing.assert_allclose(
        classes.filter(like="probability"), p.groupby(scored.component).mean()
    )

    outside = survey.assign(time=1.7e9 + survey.y, big=(survey.y > 1).astype(int))
    without_response = outside.assign(y=np.nan, time=0.0)
    sites = [outside[:100], outside[100:], without_response]
    profile = model.profiles(sites, ["time", "region", "factor(big)"], corrected=False).to_frame()
    means = p.T @ survey.y / p.sum()
    deviations = np.sqrt(p.T @ survey.y**2 / p.sum() - means**2)
    shares = [p.groupby(outside[name]).sum() / p.sum() for name in ("region", "big")]
    found = profile.filter(like="component").to_numpy().copy()
    found[0] -= 1.7e9
    np.testing.assert_allclose(found, np.vstack([means, deviations, *shares]), atol=1e-6)
    assert list(profile.level) == ["", "", "a", "b", "c", "0", "1"]
    means = model.table("means").to_frame().set_index("term")
    np.testing.assert_allclose(means.loc["x"], [survey.x.mean(), *(p.T @ survey.x / p.sum())])


def test_a_profile_counts_each_group_once(gapminder):
    data = pd.read_csv(gapminder).query("continent != 'Europe' or year > 1990")
    model = wmlr.fit("lifeExp ~ year", data, k=2, group="country", starts=4)
    shares = model.profiles(data, "continent").to_frame().set_index("level")["all"]
    assert shares["Europe"] == pytest.approx(30 / 142)
    assert sum(model.table("classes").to_dict()["assigned"]) == 142


def test_weights_are_repeated_rows_in_a_profile(survey):
    counted = survey.assign(w=1 + np.arange(800) % 3)
    repeated = counted.loc[counted.index.repeat(counted.w)].assign(w=1)
    model = wmlr.fit("y ~ x", counted, k=2, weights="w", starts=2)
    pd.testing.assert_frame_equal(
        *(model.profiles(d, ["z", "region"]).to_frame() for d in (counted, repeated))
    )


def test_names_stay_text_in_every_format(survey):
    name = r'=a|<b>*_[c](d) $\input{e}$ & 5% #,"'
    model = wmlr.fit(
        f"y ~ `{name}`".replace("\\", "\\\\"), survey.assign(**{name: survey.x}), k=2, starts=2
    )
    table = model.table("differences")
    assert list(csv.reader(io.StringIO(table.as_csv())))[2][0] == "'" + name
    cell = r'=a\|\<b\>\*\_\[c\](d) \$\\input{e}\$ \& 5% \#,"'
    assert f"\n| {cell} |" in table.as_markdown()
    cell = r"=a\textbar{}\textless{}b\textgreater{}{*}\_{[}c{]}(d) "
    cell += r'\$\textbackslash{}input\{e\}\$ \& 5\% \#,"'
    assert f"\n{cell} & " in table.as_latex()
    assert "<b>" not in table._repr_html_()
    assert re.search(r" & \$-\$[01]\.\d+ \(", model.table("coefficients").as_latex())
    levelled = wmlr.fit("y ~ f", survey.assign(f=np.resize(["<b>", "<i>"], 800)), k=1).report()
    assert "><b></text>" in html.unescape(levelled) and "<b>" not in levelled
    assert model.test(f"`{name}`@1 = {name}@2").statistic == table.to_dict()["statistic"][1]


def test_the_command_answers_from_the_saved_file(command, survey, tmp_path):
    data, saved, page = tmp_path / "d.csv", tmp_path / "m.json", tmp_path / "m.html"
    survey.to_csv(data, index=False)
    printed = command(
        "fit", data, "--formula", "y ~ x + region", "--starts", 4, "-o", saved, "-k", 2
    )
    model = wmlr.load(saved)
    assert command("show", saved, "--report", page) == printed
    assert re.search(r"\n  x .* <0\.001\n", printed)
    assert "confidence intervals for the means" in page.read_text()
    assert "each site" not in printed + page.read_text() and "Critic" not in page.read_text()
    assert command("show", "-", stdin=saved.read_text()) == printed
    assert command("show", saved, "--json") == saved.read_text()
    exported = pd.read_csv(io.StringIO(command("show", saved, "--format", "csv")))
    pd.testing.assert_frame_equal(exported, model.coefficient_frame())
    assert (
        json.loads(command("test", saved, "x@1 = x@2", "--json"))["statistic"]
        == model.test("x@1 = x@2").statistic
    )
    assert (
        command("curves", saved, "--along", "x", "--at", "region=c", "--format", "latex")
        == model.curves("x", at={"region": "c"}).as_latex()
    )
    assert (
        command("profile", saved, data, "--column", "z", "--format", "markdown")
        == model.profiles(data, "z").as_markdown()
    )
    assert "m.json" in command("show", saved, "-o", saved, status=2)


def test_a_model_without_its_matrix_says_so(model):
    fields = model.to_dict()
    fields["covariance_matrix"]["lower"][3].pop()
    with pytest.raises(wmlr.InputError, match="damaged"):
        wmlr.Model.from_json(json.dumps(fields)).test("x")
    del fields["covariance_matrix"]
    released = wmlr.Model.from_json(json.dumps(fields))
    with pytest.raises(wmlr.InputError, match="fit again"):
        released.test("x")
    assert "no band" in repr(released.curves("x"))


def test_predict_keeps_columns_and_marks_rows_without_a_response(command, model, tmp_path):
    saved, data = tmp_path / "m.json", tmp_path / "d.csv"
    model.save(saved)
    data.write_text('id,y,x,z,region,mean\n007,1,0,0,a,-1.50\n"=1+1,""",,0,0,b,@a\n-2-3,1,,0,a,\n')
    plain = command("predict", saved, data).splitlines()[0]
    assert plain == "mean,mean_1,mean_2,probability_1,probability_2,component"
    assert command("predict", saved, data, "--mark").startswith(plain + ",responses\n")
    output = command("predict", saved, data, "--keep", "id", "--keep", "mean")
    assert [(*row[:2], row[-1]) for row in csv.reader(io.StringIO(output))] == [
        ("id", "data_mean", "responses"),
        ("007", "-1.50", "1"),
        ("'=1+1,\"", "'@a", "0"),
        ("'-2-3", "", "0"),
    ]
    with pytest.warns(wmlr.FitWarning, match="1 row has no response.*; mark tells which"):
        model.predict(data)
    frame = pd.read_csv(data, dtype={"id": str})
    assert list(model.predict(frame, keep="id").to_frame().id) == list(frame.id)
    assert "no column 'absent'" in command("predict", saved, data, "--keep", "absent", status=2)
    assert "--group" in command("predict", saved, data, "--by-group", status=2)


def test_predict_by_group(command, gapminder, tmp_path):
    data = pd.read_csv(gapminder).sample(frac=1, random_state=1)
    model = wmlr.fit("lifeExp ~ year", data, k=2, group="country", starts=4)
    data.loc[data.country == "Peru", "lifeExp"] = np.nan
    rows = model.predict(data, keep="country").to_frame().groupby("country", sort=False)
    groups = model.predict(data, by_group=True, keep="continent").to_frame()
    assert list(groups) == [
        "country",
        "continent",
        "probability_1",
        "probability_2",
        "component",
        "responses",
    ]
    assert list(groups.country) == list(data.country.unique())
    assert list(groups.probability_1) == list(rows.probability_1.first())
    assert list(groups.responses) == list(np.where(groups.country == "Peru", 0, 12))
    model.save(tmp_path / "m.json")
    data.to_csv(tmp_path / "d.csv")
    output = command(
        "predict", tmp_path / "m.json", tmp_path / "d.csv", "--by-group", "--keep", "continent"
    )
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(output)), groups, check_dtype=False)
    with pytest.raises(wmlr.InputError, match="'year' varies"):
        model.predict(data, by_group=True, keep="year")
