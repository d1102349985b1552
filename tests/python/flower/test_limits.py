"""The limits that a site keeps whatever it is asked: cells, effective rows, formulas and time."""

import dataclasses
from datetime import date, timedelta

import numpy as np
import pytest
from fake_grid import COLUMNS, FORMULA, QUICK, assert_same_fit, make_rows, pooled_fit, write_rows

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
    assert "fewer than 5 rows" in grid.refusal(*flags)
    assert not any(answer.sums for _, _, answer in grid.traffic)


def test_the_limit_on_cells_holds_exactly_and_allows_an_empty_one(grid):
    flags = ["--formula", "y ~ x1 + sex + ward", "-k", "1"]
    for women in 0, 5:
        with_women(grid, women, "ward-a")
        assert grid.fit(*flags)["rows"] == 150
    with_women(grid, 4, "ward-a")
    assert "'sex' by 'ward' has a cell with fewer than 5 rows" in grid.refusal(*flags)


def test_no_sum_of_a_whole_fit_rests_on_fewer_rows_than_the_limit(grid):
    flags = [*FORMULA, "-k", "1..3"]
    fewest = {}
    for limit in 0, 5:
        for site in grid.files:
            grid.start_site(site, "--min-effective-rows", limit)
        model = grid.fit(*flags)
        assert len(model["components"]) == 2
        log = grid.log_of("north")[1 - model["communication"]["rounds"] :]
        fewest[limit] = min(entry["fewest_rows"] or np.inf for entry in log)
    assert fewest[0] < 5 <= fewest[5]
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


def test_a_class_that_one_site_lacks_draws_a_warning_and_is_found_under_masks(grid, tmp_path):
    for site, path in grid.files.items():
        rows = make_rows(site, 150)
        first = [row | {"y": row["y"] + 8} for index, row in enumerate(rows) if index // 5 % 3]
        second = [row for index, row in enumerate(rows) if index // 5 % 3 == 0]
        write_rows(path, first if site == "north" else first + second)
    assert "a site withheld sums" in grid.fit(*FORMULA)["warnings"][-1]
    grid.pin_roster()
    model = grid.fit(*FORMULA)
    assert_same_fit(model, pooled_fit(tmp_path, grid.files.values(), *FORMULA))
    assert model["warnings"] == []


@pytest.mark.parametrize(
    ("flags", "unapproved"),
    [
        (["--formula", "y~x1+x2 + ward"], None),
        ([*FORMULA, "--class-formula", "~x1", "--shared", "ward"], None),
        (["--formula", "y ~ log(x1 - 40)"], "y ~ log(x1 - 40)"),
        ([*FORMULA, "--class-formula", "~ log(x2)"], "~ log(x2)"),
    ],
)
def test_only_approved_formulas_reach_the_table(grid, flags, unapproved):
    grid.start_site("north", "--approve", FORMULA[1], "--approve", "~ x1")
    grid.nodes = {"north": grid.nodes["north"]}
    if unapproved:
        grid.files["north"].unlink()
        assert f"has not approved '{unapproved}'" in grid.refusal(*flags)
    else:
        assert grid.fit(*flags)["rows"] == 100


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
