"""The limits that a site keeps whatever it is asked: cells, effective rows, formulas and time."""

import dataclasses
import math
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


def with_women(grid, women, ward, codes=("f", "m")):
    """North alone, with that many women in one ward and twenty in each of the others."""
    rows = make_rows("north", 150, "abc")
    for index, row in enumerate(rows):
        row["sex"] = codes[index // 3 >= (women if row["ward"] == ward else 20)]
    write_rows(grid.files["north"], rows, [*COLUMNS, "sex"])
    grid.nodes = {"north": grid.nodes["north"]}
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
    ],
    ids=" ".join,
)
def test_one_woman_in_a_ward_is_refused_whichever_levels_are_the_base(grid, flags, codes, ward):
    with_women(grid, 1, ward, codes)
    assert "fewer than 5 people" in grid.refusal(*flags)
    assert not any(answer.sums for _, _, answer in grid.traffic)


@pytest.mark.parametrize(("women", "ward"), [(1, "ward-a"), (1, "ward-b"), (8, "ward-a")])
def test_a_class_that_holds_one_row_of_a_cell_gets_no_sum(grid, women, ward):
    """The class is large, and so is the cell. Its sums in that cell would be one woman's values."""
    rows = make_rows("north", 240, "ab")
    for index, row in enumerate(rows):
        row["sex"] = "fm"[index // 2 % 2]
        few = (row["sex"], row["ward"]) == ("f", ward)
        high = index // 4 < (women if few else 25)
        row["y"] = 100 * high + row["x2"]
    write_rows(grid.files["north"], rows, [*COLUMNS, "sex"])
    grid.nodes = {"north": grid.nodes["north"]}
    flags = ["--formula", "y ~ x1 + sex + ward", "--starts", "2"]
    grid.start_site("north", "--columns", *COLUMNS, "sex", "--min-effective-rows", 0)
    assert grid.fit(*flags)["components"][1]["weight"] == pytest.approx((75 + women) / 240)
    last = grid.traffic[-1][1]
    grid.start_site("north", "--columns", *COLUMNS, "sex")
    sums = np.frombuffer(grid.sites["north"].answer(last.to_records()).sums)
    information = math.comb(2 * 6 + 1, 2)  # Only it multiplies two terms.
    assert np.isnan(sums).sum() == (information if women == 1 else 0)


def test_a_subsample_that_thins_out_a_level_gives_way_to_all_rows(grid, tmp_path):
    rows = make_rows("north", 24000, "a")
    write_rows(grid.files["north"], [row | {"ward": "ward-b"} for row in rows[:45]] + rows[45:])
    grid.nodes = {"north": grid.nodes["north"]}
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
    assert (last["round"], last["fewest_rows"]) == (2, None)
    assert np.isnan(np.fromfile(grid.folder / "north" / "sent.f64")[-last["sums"]["count"] :]).all()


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
    assert_same_fit(model, pooled_fit(tmp_path, grid.files.values(), *FORMULA))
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
        *([flag, "x1", "--group", "subject"] for flag in ("--random", "--group-weights")),
    ],
    ids=" ".join,
)
def test_no_option_reaches_the_table_unless_it_is_approved(grid, flags):
    grid.start_site("north", "--approve", "y ~ x1", "--approve", "y ~ x1 --group subject")
    grid.nodes = {"north": grid.nodes["north"]}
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


@pytest.mark.parametrize("number", [0, 1, 3])
def test_consent_is_checked_in_every_round(grid, number):
    grid.start_site("north", "--expires", date.today() + timedelta(days=1))
    grid.fit(*QUICK)
    question = [question for site, question, _ in grid.traffic if site == "north"][2]
    records = dataclasses.replace(question, round=number).to_records()
    assert not grid.sites["north"].answer(records).refusal
    for flags, cause in (
        (["--expires", "2020-02-29"], "ended on 2020-02-29"),
        (["--approve", "y~1"], "not approved"),
    ):
        grid.start_site("north", *flags)
        assert cause in grid.sites["north"].answer(records).refusal
