"""The limits that a site keeps whatever it is asked: cells, effective rows, formulas and time."""

import dataclasses
import re
from datetime import date, timedelta

import numpy as np
import pytest
from fake_grid import (
    COLUMNS,
    FORMULA,
    QUICK,
    assert_same_fit,
    local_fit,
    make_rows,
    pooled_fit,
    write_rows,
)

import wmlr
from wmlr.flower._consent import Consent, specification_of
from wmlr.flower._protocol import LEVERAGE_ROUND
from wmlr.flower._roster import fingerprint_of


def with_women(grid, women, ward, codes=("f", "m")):
    """North alone, with that many women in one ward and twenty in each of the others."""
    rows = make_rows("north", 150, "abc")
    for index, row in enumerate(rows):
        row["sex"] = codes[index // 3 >= (women if row["ward"] == ward else 20)]
    write_rows(grid.files["north"], rows, [*COLUMNS, "sex"])
    grid.sites = ["north"]
    grid.start_site("north", "--columns", *COLUMNS, "sex")


@pytest.mark.parametrize("ward", ["ward-a", "ward-b"])
@pytest.mark.parametrize("codes", [("f", "m"), ("w", "m"), (1, 0), (1, 2)], ids=str)
@pytest.mark.parametrize(
    "flags",
    [
        ["--formula", "y ~ x1 + sex * ward"],
        ["--formula", "y ~ sex + ward"],
        ["--formula", "y ~ x1:sex + ward"],
        ["--formula", "y ~ ward", "--class-formula", "~ sex"],
        ["--formula", "y ~ ward", "--family", "t", "--parameter-formula", "df ~ sex"],
    ],
    ids=" ".join,
)
def test_one_woman_in_a_ward_is_refused_whichever_levels_are_the_base(grid, flags, codes, ward):
    with_women(grid, 1, ward, codes)
    assert "fewer than 5 people" in grid.refusal(*flags)
    assert not any(answer.sums for _, _, answer in grid.traffic)


def with_a_class_in_a_cell(grid, women, ward):
    """The high class is large, and so is each cell. It has so many of the women in one ward."""
    for site, path in grid.files.items():
        rows = make_rows(site, 240, "ab")
        for index, row in enumerate(rows):
            row["sex"] = "fm"[index // 2 % 2]
            few = (row["sex"], row["ward"]) == ("f", ward)
            high = index // 4 < (women * (site == "north") if few else 25)
            row["y"] = 100 * high + row["x2"]
        write_rows(path, rows, [*COLUMNS, "sex"])


def start_sites(grid, masks, *flags):
    if masks:
        grid.pin_roster()
    for site in grid.files:
        grid.start_site(site, "--columns", *COLUMNS, "sex", *flags)


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize(("women", "ward"), [(1, "ward-a"), (1, "ward-b"), (8, "ward-a")])
def test_a_class_with_one_person_in_a_cell_has_no_sum_there_and_is_fitted(
    grid, received, masks, women, ward
):
    with_a_class_in_a_cell(grid, women, ward)
    start_sites(grid, masks)
    flags = ["--formula", "y ~ x1 + sex + ward", "--starts", "2", "--covariance", "observed"]
    model = grid.fit(*flags)
    # In the information, sex times ward is once in each class, and twice between the classes.
    assert np.isnan(received[-1]).sum() == (4 if women == 1 else 0)
    pooled = local_fit(grid.folder, grid.files.values(), *flags)
    assert model["components"][1]["weight"] == pytest.approx((225 + women) / 720)
    for found, wanted in zip(model["components"], pooled["components"], strict=True):
        assert found["coefficients"] == pytest.approx(wanted["coefficients"], abs=1e-5)


def test_a_cell_that_is_the_difference_of_two_levels_is_judged_as_a_level(grid):
    """Ward A loses its men, so the women of ward B are all the women less that ward."""
    with_a_class_in_a_cell(grid, 1, "ward-b")
    grid.sites = ["north"]
    start_sites(grid, False)
    grid.fit("--formula", "y ~ x1 + sex + ward", "--starts", "2")
    last = grid.traffic[-1][1]
    assert not grid.ask("north", last).withheld
    lines = grid.files["north"].read_text().splitlines(keepends=True)
    grid.files["north"].write_text("".join(row for row in lines if not re.search("-a,.*m$", row)))
    opened = grid.ask("north", dataclasses.replace(last, round=1))
    answer = grid.ask("north", dataclasses.replace(last, fingerprint=opened.fingerprint))
    assert "a class has fewer than 5 people in a cell of 'sex' by 'ward'" in answer.withheld


@pytest.mark.parametrize("base", ["y ~ ", "y ~ 0 + "])
@pytest.mark.parametrize("cell", range(9))
def test_no_combination_of_the_sums_that_leave_is_a_classs_small_cell(grid, received, base, cell):
    """The sums that leave are linear in the class's table of cells, which NumPy then solves."""
    rows = make_rows("north", 540, "abc")
    for index, row in enumerate(rows):
        high = index // 9 < (1 if index % 9 == cell else 25)
        row.update(sex="fmx"[index // 3 % 3], y=100 * high + row["x2"], x1=int(high))
    write_rows(grid.files["north"], rows, [*COLUMNS, "sex"])
    grid.sites = ["north"]
    start_sites(grid, False)
    flags = ["--start-classes", "x1", "--starts", "1"]
    model = grid.fit("--formula", base + "sex + ward", *flags)
    names = [name for name in model["terms"] if "[" in name]
    levels = [(f"sex[{sex}]", f"ward[ward-{ward}]") for sex in "fmx" for ward in "abc"]
    design = np.array([[1, *(name in pair for name in names)] for pair in levels], float)
    first, second = np.tril_indices(design.shape[1])
    grams = next(sums for sums in received if np.isnan(sums).any())[-len(first) :]
    known = (design[:, first] * design[:, second])[:, ~np.isnan(grams)]
    assert 0 < np.isnan(grams).sum() <= 4
    assert np.linalg.lstsq(known, np.eye(9)[cell])[0] @ known[cell] < 0.9


def test_a_subsample_that_thins_out_a_level_gives_way_to_all_rows(grid, tmp_path):
    rows = make_rows("north", 24000, "a")
    write_rows(grid.files["north"], [row | {"ward": "ward-b"} for row in rows[:45]] + rows[45:])
    grid.sites = ["north"]
    flags = [*FORMULA, "--starts", "3"]
    assert_same_fit(grid.fit(*flags), local_fit(tmp_path, [grid.files["north"]], *flags))
    assert sum(entry.get("withheld", 0) for entry in grid.log_of("north")) >= 3


def test_the_limit_on_cells_holds_exactly_and_allows_an_empty_one(grid):
    flags = ["--formula", "y ~ x1 + sex + ward", "-k", "1"]
    for women in 0, 5:
        with_women(grid, women, "ward-a")
        assert grid.fit(*flags)["rows"] == 150
    with_women(grid, 4, "ward-a")
    assert "'sex' by 'ward' has a cell with fewer than 5 people" in grid.refusal(*flags)


def test_no_sum_of_a_whole_fit_rests_on_fewer_rows_than_the_limit(grid):
    flags = [*FORMULA, "-k", "2..5", "--starts", "2", "--max-iterations", "25"]
    fewest = {}
    for limit in 0, 10:
        for site in grid.files:
            grid.start_site(site, "--min-effective-rows", limit)
        model = grid.fit(*flags)
        assert len(model["components"]) == 2
        log = grid.log_of("north")[1 - model["communication"]["rounds"] :]
        fewest[limit] = min(entry["fewest_rows"] or np.inf for entry in log)
    assert fewest[0] < 10 <= fewest[10]
    assert sum(entry["withheld"] for entry in log) > 0


def test_a_fit_that_cannot_do_without_a_withheld_sum_says_why(grid):
    grid.start_site("north", "--min-effective-rows", 101)
    with pytest.raises(wmlr.FitError, match="rows"):
        grid.fit(*QUICK)
    sums = [answer.sums for site, _, answer in grid.traffic if site == "north"]
    assert np.isnan(np.frombuffer(b"".join(sums))).all()


@pytest.mark.parametrize(("masks", "scale"), [(False, 1), (False, 1e-200), (True, 1)])
def test_weights_that_fall_on_one_row_get_no_sum(grid, masks, scale):
    for site, path in grid.files.items():
        rows = [row | {"x2": scale if site == "north" else 1} for row in make_rows(site, 100)]
        rows[9]["x2"] *= 1e6 if site == "north" else 1
        write_rows(path, rows)
    if masks:
        grid.pin_roster()
        grid.start_site("north", "--min-effective-rows", 5)
    with pytest.raises(wmlr.FitError):
        grid.fit("--formula", "y ~ x1", "--weights", "x2")
    last = grid.log_of("north")[-1]
    assert (last["round"], last["fewest_rows"]) == (LEVERAGE_ROUND if masks else 2, None)
    sent = np.fromfile(grid.folder / "north" / "sent.f64", offset=last["sums"]["offset"])
    assert np.isnan(sent).all()


def test_equal_weights_count_every_row_however_tiny(grid):
    for site, path in grid.files.items():
        weight = 1e-200 if site == "north" else 1
        write_rows(path, [row | {"x2": weight} for row in make_rows(site, 100)])
    grid.fit("--formula", "y ~ x1", "--weights", "x2", "-k", "1")
    assert grid.log_of("north")[1]["fewest_rows"] == pytest.approx(100)


def test_a_class_that_one_site_lacks_stops_the_fit_and_is_found_under_masks(grid, tmp_path):
    for site, path in grid.files.items():
        rows = make_rows(site, 150)
        first = [row | {"y": row["y"] + 8} for index, row in enumerate(rows) if index // 5 % 3]
        second = [row for index, row in enumerate(rows) if index // 5 % 3 == 0]
        write_rows(path, first if site == "north" else first + second)
    with pytest.raises(
        wmlr.FitError, match=r"site north: a class has fewer than 5 people.*try masks"
    ):
        grid.fit(*FORMULA)
    grid.pin_roster()
    model = grid.fit(*FORMULA)
    # The doubt about these classes rests on under five people, and is left out of the errors.
    assert_same_fit(model, pooled_fit(tmp_path, grid.files.values(), *FORMULA), errors=0.03)
    assert model["warnings"] == []


@pytest.mark.parametrize(
    "flags",
    [
        ["--formula", "y ~ log(x1 - 40)"],
        ["--class-formula", "~ log(x2)"],
        *([flag, "x1"] for flag in ("--class-formula", "--shared", "--offset", "--start-classes")),
        *([flag, "x1"] for flag in ("--weights", "--sampling-weights")),
        ["--group", "ward"],
        ["--nested", "x1@1"],
        ["--trials", "x1", "--family", "binomial"],
        ["--parameter-formula", "df ~ x1", "--family", "t"],
        *([flag, "x1", "--group", "subject"] for flag in ("--random", "--group-weights")),
    ],
    ids=" ".join,
)
def test_no_option_reaches_the_table_unless_it_is_approved(grid, flags):
    grid.start_site("north", "--approve", "y ~ x1", "--approve", "y ~ x1 --group subject")
    grid.sites = ["north"]
    grid.files["north"].unlink()
    formula = [] if "--formula" in flags else ["--formula", "y ~ x1"]
    named = flags[0][2:].replace("-", " ")
    assert re.search(f"not approved this model's .*{named}", grid.refusal(*formula, *flags))


def test_an_approved_model_is_fitted_whatever_its_spaces_but_two_do_not_combine(grid):
    models = "y ~ x1 --class-formula '~ x2' --shared x1", "y ~ x2"
    grid.start_site("north", *(word for model in models for word in ("--approve", model)))
    flags = ["--class-formula", "~x2", "--shared", "x1", "--starts", "1"]
    assert grid.fit("--formula", "y~x1", *flags)["rows"] == 450
    assert "not approved" in grid.refusal("--formula", "y ~ x2", *flags[:2])
    with pytest.raises(wmlr.InputError, match=r"--approve 'y ~ x --grop a': .*--grop"):
        grid.start_site("north", "--approve", "y ~ x --grop a")


@pytest.mark.parametrize("masks", [False, True])
def test_a_far_value_in_the_formula_of_a_parameter_alone_stops_the_fit(grid, masks):
    flags = ["--formula", "y ~ x1", "-k", "1", "--family", "t", "--parameter-formula", "df ~ x2"]
    if masks:
        grid.pin_roster()
    assert grid.fit(*flags)["rows"] == 450
    rows = make_rows("north", 100)
    write_rows(grid.files["north"], [rows[0] | {"x2": 400}, *rows[1:]])
    with pytest.raises(wmlr.Error, match="one person"):
        grid.fit(*flags)


def test_a_formula_for_a_parameter_is_approved_term_by_term():
    model = "y ~ x1 --family t --parameter-formula '{}'".format
    consent = Consent([specification_of(model("df ~ x1 + x2"))], None, None, [])
    for formula, objections in [("df~x1+x2", 0), ("df ~ x1", 1), ("sigma ~ x1 + x2", 1)]:
        assert len(list(consent.objections(specification_of(model(formula)), ""))) == objections


def test_approved_weights_stay_so_when_the_fit_takes_them_for_a_surveys():
    consent = Consent([specification_of("y ~ x1 --weights w")], None, None, [])
    for model, objections in [("--sampling-weights w", 0), ("--sampling-weights x2", 1)]:
        asked = specification_of(f"y ~ x1 {model}")
        assert len(list(consent.objections(asked, fingerprint_of(None)))) == objections


@pytest.mark.parametrize("number", [0, 1, 3])
def test_consent_is_checked_in_every_round(grid, number):
    grid.start_site("north", "--expires", date.today() + timedelta(days=1))
    grid.fit(*QUICK)
    question = [question for site, question, _ in grid.traffic if site == "north"][2]
    asked = dataclasses.replace(question, round=number)
    assert not grid.ask("north", asked).refusal
    for flags, cause in (
        (["--expires", "2020-02-29"], "ended on 2020-02-29"),
        (["--approve", "y~1"], "not approved"),
    ):
        grid.start_site("north", *flags)
        assert cause in grid.ask("north", asked).refusal


@pytest.mark.parametrize("covariance", ["observed", "sandwich"])
def test_errors_without_a_cells_sums_are_near_the_pooled_ones_and_say_so(grid, covariance):
    """The class is rare among women and in ward C, so the terms are not as they are overall.

    The few in doubt there are left out too."""
    for site, path in grid.files.items():
        rng = np.random.default_rng(list(site.encode()))
        rows = make_rows(site, 400, "aaabbc")
        for row in rows:
            row["sex"] = rng.choice(["f", "m"], p=[0.3, 0.7])
            odds = 0.25 ** ((row["sex"] == "f") + (row["ward"] == "ward-c"))
            high = rng.random() < odds / (1 + odds)
            row["y"] = row["x1"] + 5 * high + row["x2"]
        write_rows(path, rows, [*COLUMNS, "sex"])
    start_sites(grid, True)
    flags = ["--formula", "y ~ x1 + sex + ward", "--starts", "2", "--covariance", covariance]
    model, pooled = grid.fit(*flags), local_fit(grid.folder, grid.files.values(), *flags)
    assert "the standard errors are approximate" in str(model["warnings"])
    for found, wanted in zip(model["components"], pooled["components"], strict=True):
        assert found["coefficients"] == pytest.approx(wanted["coefficients"], abs=1e-4)
        assert found["std_errors"] == pytest.approx(wanted["std_errors"], rel=0.15)


def test_a_small_cell_of_a_term_with_a_random_effect_withholds_the_whole_sum(grid):
    """Such a term enters the scores of the effects' covariance too, and not only the products."""
    rows = make_rows("north", 1200, "a")
    for index, row in enumerate(rows):
        person, visit = divmod(index, 5)
        high = person % 4 < 2
        treated = visit > 2 and (person < 2 or not (high and person % 2))
        row.update(ward=f"ward-{person % 2}", sex=int(treated), y=100 * high + row["x2"])
    write_rows(grid.files["north"], rows, [*COLUMNS, "sex"])
    grid.sites = ["north"]
    start_sites(grid, False, "--min-effective-rows", 0)
    flags = ["--formula", "y ~ sex + ward", "--group", "subject", "--local-groups", "--starts", "4"]
    for random, whole in ("~ 1", False), ("~ sex", True):
        grid.fit(*flags, "--random", random)
        last = grid.traffic[-1][1]
        start_sites(grid, False)
        assert ("in a cell of 'sex' by 'ward'" in grid.ask("north", last).withheld) == whole
        start_sites(grid, False, "--min-effective-rows", 0)
