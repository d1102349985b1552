"""Studies that choose the shape which the classes share."""

import json
from dataclasses import replace

import numpy as np
import pytest
from fake_grid import assert_same_fit, make_rows, pooled_fit, write_rows

import wmlr
from wmlr import _core
from wmlr.flower._log_report import print_log
from wmlr.flower._protocol import SHAPES_ROUND
from wmlr.flower._questions import pooled_check
from wmlr.flower._rounds import Rounds

ONE_LINE = ["--formula", "y ~ x1", "-k", "1", "--shape", "auto"]


def draw(grid, response, north=lambda row: {}, seed=0):
    """`north` changes that site's first row."""
    rng = np.random.default_rng(seed)
    for site, path in grid.files.items():
        rows = [row | {"x1": rng.uniform(-2, 2)} for row in make_rows(site, 200)]
        rows = [row | {"y": response(row["x1"], rng)} for row in rows]
        if site == "north":
            rows[0].update(north(rows[0]))
        write_rows(path, rows)


def bend(x, rng):
    return x + x**2 + rng.normal()


def wave(x, rng):
    return np.sin(3 * x) + 0.3 * rng.normal()


def funnel(x, rng):
    return x + np.exp(0.4 * x) * rng.normal()


def product(x, rng):
    return np.exp(1 + 0.5 * x + 0.3 * rng.normal())


def floor(x, rng):
    return max(0, 1 + x + rng.normal())


def percentage(x, rng):
    mean = 1 / (1 + np.exp(-x / 4))
    return 1e-3 + 99.998 * rng.beta(1.5 * mean, 1.5 * (1 - mean))


def two_bent_classes(x, rng):
    return bend(x, rng) + 8 * (rng.random() < 0.4)


def added(model):
    return json.dumps(model["shape"]["added"])


@pytest.mark.parametrize(
    ("response", "option", "masks"),
    [
        (bend, "bends", False),
        (wave, "bends", True),
        (funnel, "sigma_formula", True),
        (product, "lognormal|gamma", True),
        (floor, "lower_limit", False),
    ],
)
def test_a_study_chooses_the_shape_of_the_pooled_rows(grid, response, option, masks):
    draw(grid, response)
    if masks:
        grid.pin_roster()
    model, pooled = grid.fit(*ONE_LINE), pooled_fit(grid.folder, grid.files.values(), *ONE_LINE)
    assert any(name in added(model) for name in option.split("|"))
    assert added(model) == added(pooled)
    assert_same_fit(model, pooled, abs=1e-4)


def draw_two_responses(grid):
    rng = np.random.default_rng(1)
    for site, path in grid.files.items():
        rows = [row | {"x1": rng.uniform(-2, 2)} for row in make_rows(site, 200)]
        rows = [row | {"y": product(row["x1"], rng), "x2": bend(row["x1"], rng)} for row in rows]
        write_rows(path, rows)
    return [*ONE_LINE, "--formula", "x2 ~ x1"]


def test_each_of_several_responses_gets_the_shape_of_the_pooled_rows(masked):
    words = draw_two_responses(masked)
    model, pooled = masked.fit(*words), pooled_fit(masked.folder, masked.files.values(), *words)
    assert model["family"] in ("lognormal", "gamma")
    assert model["other_responses"][0]["bend_terms"]
    assert added(model) == added(pooled)
    assert model["log_likelihood"] == pytest.approx(pooled["log_likelihood"], abs=1e-4)


def test_a_second_response_may_have_no_other_variant_than_a_shape(grid):
    grid.fit(*draw_two_responses(grid))
    site, question, _ = next(each for each in grid.traffic if each[1].shapes and each[1].round > 1)
    listed = json.loads(question.shapes)
    shape = json.loads(listed[0][0])
    shape["other_formulas"][0]["sigma_formula"] = "~ I(x1 > 1.99)"
    listed[0][0] = json.dumps(shape)
    assert "no shape of" in grid.ask(site, replace(question, shapes=json.dumps(listed))).refusal


def test_a_study_tries_the_ends_of_a_percentage_and_may_ask_for_no_others(grid):
    draw(grid, percentage)
    model = grid.fit("--formula", "y ~ x1", "-k", "1..2", "--shape", "auto")
    assert (model["k"], model["family"], model["scale_max"]) == (1, "beta", 100)
    site, question, _ = next(each for each in grid.traffic if "scale_max" in (each[1].shapes or ""))
    listed = json.loads(question.shapes)
    entry = next(entry for entry in listed if "scale_max" in entry[0])
    entry[0] = json.dumps(json.loads(entry[0]) | {"scale_max": 99})
    assert "no shape of" in grid.ask(site, replace(question, shapes=json.dumps(listed))).refusal


def test_it_chooses_k_with_the_shape_and_resumes(masked):
    draw(masked, two_bent_classes)
    flags = ["--formula", "y ~ x1", "-k", "1..2", "--shape", "auto", "--starts", "2"]
    masked.tamper = lambda site, question, answer: None if question.round == 40 else answer
    with pytest.raises(wmlr.Error, match="round 40: no answer"):
        masked.fit(*flags, "--deadline", 0.05)
    masked.mend()
    masked.start_site("north")
    model = masked.fit(*flags, "--resume")
    assert min(asked.round for _, asked, _ in masked.traffic if asked.round > 1) == 40
    assert len(model["components"]) == 2 and "bends" in added(model)
    pooled = pooled_fit(masked.folder, masked.files.values(), *flags)
    # The classes are clear, so the sites hide a few people's doubt. That lowers an error by up to
    # 2%, and the noise moves it by about 1% more, anew for the last bits of each fit.
    assert_same_fit(model, pooled, abs=1e-3, errors=0.06)


def test_a_study_tries_shapes_by_default_just_if_it_chooses_k():
    for flags, tries in ([], True), ([b"-k", b"1..3"], True), ([b"-k", b"2"], False):
        assert _core.FlowerFit.parse([b".", b"--formula", b"y ~ x", *flags]).tries_shapes == tries


def test_a_shape_that_one_row_rules_out_is_dropped_as_in_the_pooled_rows(masked):
    """The sites hide a count of one negative response, so the analyst tries the logarithm."""
    draw(masked, product, north=lambda row: {"y": -0.1})
    model = masked.fit(*ONE_LINE)
    asked = [each for each in masked.traffic if each[1].round == SHAPES_ROUND]
    assert any("lognormal" in question.shapes for _, question, _ in asked)
    assert not any(answer.withheld for *_, answer in asked)  # So it does not learn the site.
    assert_same_fit(model, pooled_fit(masked.folder, masked.files.values(), *ONE_LINE), abs=1e-3)


@pytest.mark.parametrize("masks", [False, True])
def test_a_person_whom_only_a_shape_singles_out_stops_the_fit(grid, received, capfd, masks):
    """A response near 0 is nothing beside the others, but its logarithm is most of a sum."""
    draw(grid, product, north=lambda row: {"y": 1e-30})
    if masks:
        grid.pin_roster()
    with pytest.raises(
        wmlr.FitError, match=r"the shape .*--family (lognormal|gamma).*--shape plain"
    ):
        grid.fit(*ONE_LINE)
    assert "north.csv, line 2: one person" in capfd.readouterr().err
    assert not grid.checkpoint.exists()
    assert grid.fit(*ONE_LINE[:-1], "plain")["rows"] == 600


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize("first", [[], ["--formula", "x2 ~ 1"]], ids=["alone", "second"])
def test_no_bend_gives_the_sums_of_a_rare_value(grid, masks, first):
    for site, path in grid.files.items():
        rows = make_rows(site, 200)
        for index, row in enumerate(rows):
            row.update(x1=5 if site == "north" and index < 3 else index % 5)
        write_rows(path, rows)
    if masks:
        grid.pin_roster()
    with pytest.raises(wmlr.FitError, match="a bend would single out a value of 'x1'"):
        grid.fit(*first, *ONE_LINE)
    assert not any("bend(" in asked.shapes for _, asked, _ in grid.traffic if asked.round > 1)


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (lambda x, rng: min(1.5, x + rng.normal()), "may be heaped"),
        (lambda x, rng: rng.choice([0, 1, 2, 5, 20, 100]), "has few levels"),
    ],
    ids=["a ceiling", "uneven levels"],
)
def test_a_response_whose_values_would_decide_the_shape_stops_the_fit(masked, response, cause):
    draw(masked, response)
    with pytest.raises(wmlr.InputError, match=cause):
        masked.fit("--formula", "y ~ x1", "-k", "1..2", "--shape", "auto")


def test_only_an_approval_that_names_shapes_covers_them_and_their_check(grid, capfd):
    draw(grid, bend)
    grid.start_site("north", "--approve", "y ~ x1")
    assert "only as written, so fit it with --shape plain" in grid.refusal(*ONE_LINE)
    grid.start_site("north", "--approve", "y ~ x1 --shape auto")
    assert grid.fit(*ONE_LINE[:-1], "plain")["rows"] == 600
    model = _core.StudyModel.from_json(json.dumps(grid.fit(*ONE_LINE)))
    assert "bend(x1" in model.specification
    assert pooled_check(model, Rounds(grid, 60, True), None).done
    for flags in ["--bends", "bend(x2)"], ["--sigma-formula", "~ ward"], ["--upper-limit", "3"]:
        assert "has not approved" in grid.refusal("--formula", "y ~ x1", "-k", "1", *flags)
    capfd.readouterr()
    print_log(grid.folder / "north")
    assert "shape tried     family t\n" in capfd.readouterr().out


@pytest.mark.parametrize(
    "change",
    [
        {"formula": "y ~ I(x1 > 1.99)"},
        {"sigma_formula": "~ I(x1 > 1.99)"},
        {"bends": "bend(I(1/x1))"},
        {"lower_limit": 3.0},
    ],
)
def test_a_site_sums_for_no_other_variant_than_a_shape(grid, change):
    draw(grid, bend)
    grid.fit(*ONE_LINE)
    site, question, _ = next(each for each in grid.traffic if each[1].shapes and each[1].round > 1)
    listed = json.loads(question.shapes)
    listed[0][0] = json.dumps(json.loads(listed[0][0]) | change)
    assert "no shape of" in grid.ask(site, replace(question, shapes=json.dumps(listed))).refusal
    plain = json.loads(question.specification)
    del plain["shape"]
    assert grid.ask(site, replace(question, specification=json.dumps(plain))).refusal
