from fake_grid import FORMULA, make_rows, write_rows

from wmlr.flower._preflight import preflight
from wmlr.flower._rounds import Rounds


def check(grid, capfd):
    status = preflight(grid.parse(*FORMULA), Rounds(grid, grid.nodes, 0.05, True), grid.roster)
    return status, dict(line.split(": ", 1) for line in capfd.readouterr().out.splitlines())


def test_sites_that_are_ready_send_no_sums(grid, capfd):
    assert check(grid, capfd) == (0, dict.fromkeys(grid.files, "ready"))
    assert not any(answer.sums for _, _, answer in grid.traffic)


def test_every_sites_problems_are_listed_at_once(masked, capfd):
    write_rows(masked.files["east"], make_rows("east", 50), ["y", "ward"])
    masked.start_site("east", "--columns", "x1", "x2", "ward")
    masked.start_site("north", "--max-terms-per-row", 0.01)
    masked.offline = {"west"}
    status, lines = check(masked, capfd)
    assert status == 2
    for problem in "'y' is not among those that it offers", "no column 'x1'", "no column 'x2'":
        assert problem in lines["east"]
    assert "terms are more than 0.01 per row" in lines["north"]
    assert lines["west"] == "no answer within 0.05 s; it is not connected"


def test_a_disagreement_is_listed_beside_a_refusal(grid, capfd):
    write_rows(grid.files["west"], [row | {"ward": row["x1"]} for row in make_rows("west", 50)])
    grid.start_site("north", "--min-rows", 500, "--min-level-rows", 60)
    status, lines = check(grid, capfd)
    assert status == 2
    assert "fewer than 500 complete rows; 'ward' has a level with fewer" in lines["north"]
    assert "'ward' is text in site east but numeric in site west" in lines["east, west together"]
