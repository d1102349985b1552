from collections import defaultdict
from dataclasses import replace

import pytest
from fake_grid import COLUMNS, FORMULA, QUICK, SHORT, make_rows, write_rows

from wmlr.flower._preflight import preflight
from wmlr.flower._rounds import Rounds


def check(grid, capfd, *flags):
    rounds = Rounds(grid, 0.05, True, hears_all=True)
    status = preflight(grid.parse(*(flags or FORMULA)), rounds, grid.roster)
    lines = defaultdict(str)
    for line in capfd.readouterr().out.splitlines():
        who, _, what = line.partition(": ")
        lines[who] += what
    return status, lines


def test_sites_that_are_ready_were_asked_only_what_the_fit_asks(grid, capfd):
    assert check(grid, capfd, *SHORT) == (0, dict.fromkeys(grid.files, "ready"))
    assert not grid.checkpoint.exists() and not (grid.folder / "model.json").exists()
    rehearsed = [(site, answer.sums) for site, _, answer in grid.traffic]
    grid.mend()
    grid.fit(*SHORT)
    assert sorted(rehearsed) == sorted((site, answer.sums) for site, _, answer in grid.traffic)


def with_rare_cells(grid):
    """North has one person with x2 = 1, and three women in ward-c."""
    for site, path in grid.files.items():
        rows = make_rows(site, 150, "abc")
        for index, row in enumerate(rows):
            rare = site == "north" and row["ward"] == "ward-c"
            row["sex"] = "fm"[index >= 9 if rare else index % 2]
            row["x2"] = int(index < (1 if site == "north" else 60))
        write_rows(path, rows, [*COLUMNS, "sex"])
    for site in grid.files:
        grid.start_site(site, "--columns", *COLUMNS, "sex")


def test_every_small_cell_of_a_site_is_listed_with_its_terms(grid, capfd):
    with_rare_cells(grid)
    status, lines = check(grid, capfd, "--formula", "y ~ x1 + x2 + sex + ward")
    assert status == 2
    assert "'x2' has a level with fewer than 5 people" in lines["north"]
    assert "'sex' by 'ward' has a cell with fewer than 5 people" in lines["north"]
    assert "ready" not in lines.values()


def test_a_level_that_is_too_small_for_two_classes_is_not_ready(grid, capfd):
    rows = make_rows("north", 100, "b")
    write_rows(grid.files["north"], [row | {"ward": "ward-c"} for row in rows[:8]] + rows[8:])
    assert check(grid, capfd, *QUICK)[0] == 0
    status, lines = check(grid, capfd)
    assert status == 2
    assert "a class has fewer than 5 people in a level of 'ward'" in lines["site north"]


def test_every_sites_problems_are_listed_at_once(masked, capfd):
    write_rows(masked.files["east"], make_rows("east", 50), ["y", "ward"])
    masked.start_site("east", "--columns", "x1", "x2", "ward")
    masked.start_site("north", "--max-terms-per-row", 0.01)
    masked.offline = {"west"}
    status, lines = check(masked, capfd)
    assert status == 2
    for problem in "'y' is not among those that it offers", "no column 'x1'", "no column 'x2'":
        assert problem in lines["east"]
    assert "terms are more than 0.01 per person" in lines["north"]
    assert lines["west"] == "no answer within 0.05 s; it is not connected"


def test_a_disagreement_is_listed_beside_a_refusal(grid, capfd):
    write_rows(grid.files["west"], [row | {"ward": row["x1"]} for row in make_rows("west", 50)])
    grid.start_site("north", "--min-rows", 500, "--min-level-rows", 60)
    status, lines = check(grid, capfd)
    assert status == 2
    assert "fewer than 500 people in complete rows; 'ward' has a level with fewer" in lines["north"]
    assert "'ward' is text in site east but numeric in site west" in lines["east, west together"]


@pytest.mark.parametrize("fault", ["a column", "a level", "silence"])
def test_under_masks_one_sites_fault_hides_no_rare_level_of_the_others(masked, capfd, fault):
    for site, path in masked.files.items():
        rows = [row | {"x2": 0} for row in make_rows(site, 150)]
        rows[0].update(x2=1, ward="ward-z" if site == "west" else "ward-a")
        rows[1].update(ward="ward-y" if (site, fault) == ("north", "a level") else "ward-b")
        write_rows(path, rows, COLUMNS[1:] if (site, fault) == ("north", "a column") else COLUMNS)
    masked.offline = {"north"} if fault == "silence" else set()
    status, lines = check(masked, capfd)
    assert status == 2
    assert lines["north"] != lines["east"] == "it has described its table"
    assert "'ward' has a level that the model lacks" in lines["west"]
    assert ("'x2' has a level with fewer" in lines["east together"]) == (fault != "silence")
    assert not any(answer.description for _, asked, answer in masked.traffic if asked.round < 1)


def test_a_site_that_takes_part_never_sends_blanks(masked):
    masked.fit(*QUICK)
    site, question, answer = next(each for each in masked.traffic if each[1].margins)
    assert masked.ask(site, replace(question, blanks=3)) == answer
    assert masked.ask(site, replace(question, blanks=3, fingerprint="0")).refusal
