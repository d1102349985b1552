import json

from fake_grid import QUICK, make_rows, write_rows

from wmlr.flower._log_report import print_log


def report(grid, capfd):
    capfd.readouterr()
    print_log(grid.folder / "north")
    return [" ".join(line.split()) for line in capfd.readouterr().out.splitlines()]


def test_it_shows_what_left_and_the_fewest_rows_behind_it(grid, capfd):
    assert report(grid, capfd) == ["Nothing has left this site."]
    for site in grid.files:
        grid.start_site(site, "--group-digests", "--max-terms-per-row", 1)
    grid.fit(*QUICK, "--group", "subject")
    sums = [answer.sums for site, _, answer in grid.traffic if site == "north" and answer.sums]
    grid.start_site("north", "--min-rows", 101)
    grid.refusal(*QUICK)
    lines = report(grid, capfd)
    fewest = min(entry.get("fewest_rows") or 1e9 for entry in grid.log_of("north"))
    assert 5 <= fewest <= 100
    assert any(line.startswith(f"fewest people {fewest:.1f} behind any sum") for line in lines)
    assert {
        "formula y ~ x1 + x2 + ward",
        "masks none: the analyst saw this site's own sums",
        "rows 100 complete, 0 dropped",
        "levels ward: ward-b (50), ward-c (50)",
        "group digests 20",
        f"sums {sum(map(len, sums)) // 8} numbers in {len(sums)} answers",
        "refused the site's policy refuses the fit: it has fewer than 101 people in complete rows",
    } <= set(lines)


def test_it_shows_the_columns_of_a_dot_and_each_warning_that_left(grid, capfd):
    rows = [row | {"subject": row["subject"].upper()} for row in make_rows("north", 5)]
    write_rows(grid.files["north"], rows + make_rows("north", 150))
    grid.sites = ["north"]
    model = grid.fit("--formula", "y ~ .", "-k", "1", "--group", "subject", "--local-groups")
    (warning,) = (text for text in model["warnings"] if text.startswith("site north: "))
    wanted = {"'.' stands for x1, x2, ward", warning.replace("site north:", "warning")}
    assert wanted <= set(report(grid, capfd))


def test_under_masks_it_shows_no_counts_as_sent(masked, capfd):
    masked.fit(*QUICK)
    lines = report(masked, capfd)
    assert {f"masks roster {masked.roster.fingerprint}", "levels ward: ward-b, ward-c"} <= set(
        lines
    )
    assert not any(line.startswith("rows") for line in lines)


def test_it_reads_the_first_releases_log_and_prints_no_control_character(grid, capfd):
    entry = {
        "time": "2026-01-02T03:04:05+00:00",
        "counted": True,
        "fit": "0f",
        "round": 2,
        "specification": json.dumps({"formula": "y ~ \x1b[2Jx"}),
        "request": {"offset": 0, "count": 9},
        "sums": {"offset": 72, "count": 4},
    }
    (grid.folder / "north" / "sent.jsonl").write_text(json.dumps(entry) + "\n")
    lines = report(grid, capfd)
    assert "fewest people not recorded by the release that answered" in lines
    assert "\x1b" not in "".join(lines)
