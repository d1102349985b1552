import csv
import random
import re
from pathlib import Path

import numpy as np
import pytest
from fake_grid import (
    FORMULA,
    LOST,
    SHORT,
    assert_same_fit,
    local_fit,
    make_rows,
    pooled_fit,
    write_rows,
)

import wmlr
from wmlr import _core
from wmlr.flower._protocol import Answer

HASTY = [*SHORT, "--deadline", "0.05"]


@pytest.mark.parametrize(
    "flags",
    [
        ["-k", "2"],
        ["-k", "1..2", "--group", "subject", "--local-groups", "--starts", "4"],
        ["--method", "wmlr", "--starts", "2"],
        ["--class-formula", "~ x1", "--shared", "ward", "--covariance", "sandwich"],
    ],
    ids=" ".join,
)
def test_sites_with_other_column_orders_and_levels_give_the_pooled_fit(grid, tmp_path, flags):
    if {"--group", "sandwich"} & set(flags):  # These need more rows, to rest on enough people.
        for site, wards in zip(grid.files, ("ab", "bc", "abc"), strict=True):
            write_rows(grid.files[site], make_rows(site, 500, wards, 12 * ("--group" in flags)))
    model = grid.fit(*FORMULA, *flags)
    pooled = pooled_fit(tmp_path, grid.files.values(), *FORMULA, *flags)
    assert_same_fit(model, pooled)
    assert model["communication"]["rounds"] * 3 == len(grid.traffic)
    assert not grid.checkpoint.exists()


def test_sites_give_the_pooled_formulas_of_two_parameters(grid, tmp_path):
    whole = Path(__file__).parents[1] / "parameter_formulas/rows.csv"
    lines = whole.read_text().splitlines()
    for index, (site, path) in enumerate(grid.files.items()):
        path.write_text("\n".join([lines[0], *lines[1 + 200 * index : 201 + 200 * index], ""]))
        grid.start_site(site, "--columns", "inflated_spread", "x", "u", "f")
    flags = ["--formula", "inflated_spread ~ x", "--family", "negative-binomial", "-k", "1"]
    flags += ["--zero-inflated", "--covariance", "observed"]
    flags += ["--parameter-formula", "theta ~ u", "--parameter-formula", "zero_share ~ x + f"]
    [found] = grid.fit(*flags)["components"]
    [pooled] = local_fit(tmp_path, [whole], *flags)["components"]
    for name in "theta", "zero_share":
        expected = pooled["parameter_coefficients"][name]
        assert found["parameter_coefficients"][name] == pytest.approx(expected, abs=1e-6)


def test_a_range_stops_if_the_next_k_is_mostly_withheld_and_runs_under_masks(grid, tmp_path):
    for site, path in grid.files.items():
        write_rows(path, make_rows(site, 500, apart=12))
    flags = [*FORMULA, "-k", "1..3", "--group", "subject", "--local-groups"]
    with pytest.raises(wmlr.FitError, match="with k = 3; site "):
        grid.fit(*flags, "--starts", "4")
    grid.pin_roster()
    pooled = pooled_fit(tmp_path, grid.files.values(), *flags)
    assert_same_fit(grid.fit(*flags), pooled)


def test_one_class_per_site(grid, tmp_path):
    for path, slope in zip(grid.files.values(), (4, -4, 4), strict=True):
        rows = [row | {"y": slope * row["x1"] + row["x2"]} for row in make_rows(path.stem, 60)]
        write_rows(path, rows)
    flags = ["--formula", "y ~ x1", "--group-by-site", "--covariance", "observed"]
    model = grid.fit(*flags)
    assert [part["weight"] for part in model["components"]] == pytest.approx([2 / 3, 1 / 3])
    assert_same_fit(model, local_fit(tmp_path, grid.files.values(), *flags))


def test_the_table_is_a_local_fits_and_a_site_scores_its_own_rows(grid, tmp_path, capfd):
    for site in grid.files:  # Or the table would count the starts that they cut short.
        grid.start_site(site, "--min-effective-rows", 0)
    local_fit(tmp_path, grid.files.values(), *FORMULA)
    table = capfd.readouterr().out
    grid.fit(*FORMULA, "--report", tmp_path / "report.html")
    # Starts are wider for other organisations' sites, so the search's own counts differ.
    starts = re.compile(r"\d+ of \d+ reached|\d+, with \d+ numbers")
    assert starts.sub("", capfd.readouterr().out) == starts.sub("", table)
    assert "ward[ward-c]" in (tmp_path / "report.html").read_text()
    assert (
        _core.run_command([b"predict", bytes(tmp_path / "model.json"), bytes(grid.files["east"])])
        == 0
    )
    classes = [row["component"] for row in csv.DictReader(capfd.readouterr().out.splitlines())]
    truth = ["1" if index // 5 % 3 else "2" for index in range(150)]
    assert np.mean(np.array(classes) == truth) > 0.85


def test_the_order_of_replies_changes_no_bit(grid):
    first = grid.fit(*SHORT)
    grid.shuffler = random.Random(1)
    assert grid.fit(*SHORT) == first


def test_a_slow_site_is_waited_for(grid):
    expected = grid.fit(*FORMULA, "-k", "1")
    pull, held, polls = grid.replies, [], iter(range(10**6))

    def one_reply_at_every_other_poll():
        held.extend(pull())
        return [held.pop()] if held and next(polls) % 2 else []

    grid.replies = one_reply_at_every_other_poll
    assert grid.fit(*FORMULA, "-k", "1") == expected


def test_a_silent_site_is_named_at_the_deadline_and_no_model_is_written(grid, tmp_path):
    (tmp_path / "model.json").write_text("earlier")
    grid.replace("north", 4, lambda answer: None)
    with pytest.raises(
        wmlr.Error, match=r"^site north, round 4: no answer within 0.05 s.*--resume"
    ):
        grid.fit(*HASTY)
    assert (tmp_path / "model.json").read_text() == "earlier"


def test_sites_that_never_connect_are_named(grid):
    grid.offline = {"north", "west"}
    with pytest.raises(wmlr.Error, match=r"site north, round 1: .*not connected; nor from west$"):
        grid.fit(*HASTY)


def test_a_site_that_restarts_within_the_deadline_is_asked_again(grid):
    expected = grid.fit(*SHORT)

    def crash(answer):
        grid.mend()
        grid.start_site("north")
        return LOST

    grid.replace("north", 5, crash)
    assert grid.fit(*SHORT) == expected


def infinite_first(answer):
    return Answer(answer.round, sums=np.float64("inf").tobytes() + answer.sums[8:])


@pytest.mark.parametrize(
    ("number", "make", "cause"),
    [
        (3, infinite_first, "not finite"),
        (3, lambda answer: Answer(3, sums=answer.sums[:-8]), "numbers asked for"),
        (3, lambda answer: Answer(3, sums=answer.sums[:-1]), "numbers asked for"),
        (3, lambda answer: Answer(2, sums=answer.sums), "another round"),
        (3, lambda answer: Answer(3, sums="a cell"), "malformed"),
        (3, lambda answer: b"", "malformed"),
        (3, lambda answer: b'{"version": 1}\n', "one release"),
        (3, lambda answer: "its node failed", "failed"),
        (1, lambda answer: Answer(1, description="a cell"), "malformed"),
        (1, lambda answer: Answer(1, description='{"site": "a cell"}'), "malformed"),
    ],
)
def test_a_bad_reply_names_the_site_and_round_and_quotes_nothing(grid, number, make, cause):
    grid.replace("north", number, make)
    with pytest.raises(wmlr.Error, match=f"^site north, round {number}: .*{cause}") as caught:
        grid.fit(*FORMULA)
    assert "a cell" not in str(caught.value)


@pytest.mark.parametrize("value", [0, -1e300, 1e300])
def test_finite_nonsense_in_any_round_gives_a_fit_or_an_error(grid, value):
    flags = [*FORMULA, "--starts", "1", "--max-iterations", "3"]
    last = grid.fit(*flags)["communication"]["rounds"]
    for number in range(2, last + 1):
        grid.replace(
            "north",
            number,
            lambda answer: Answer(
                answer.round, sums=np.full(len(answer.sums) // 8, float(value)).tobytes()
            ),
        )
        try:
            assert np.isfinite(grid.fit(*flags)["log_likelihood"])
        except wmlr.Error:
            assert not grid.checkpoint.exists()


def test_a_group_at_two_sites_is_refused_unless_labels_are_local(grid):
    write_rows(grid.files["west"], make_rows("east", 100))
    for site in grid.files:
        grid.start_site(site, "--group-digests")
    flags = ["--formula", "y ~ x1", "--group", "subject"]
    with pytest.raises(wmlr.InputError, match=r"both site east and site west.*--local-groups"):
        grid.fit(*flags)
    assert grid.fit(*flags, "--local-groups", "-k", "1")["rows"] == 350


def test_a_column_of_another_type_names_both_sites(grid):
    write_rows(grid.files["west"], [row | {"ward": row["x1"]} for row in make_rows("west", 50)])
    with pytest.raises(
        wmlr.InputError, match="'ward' is text in site east but numeric in site west"
    ):
        grid.fit(*FORMULA)


def test_a_fit_that_cannot_succeed_leaves_no_checkpoint(grid):
    with pytest.raises(wmlr.InputError, match="collinear"):
        grid.fit("--formula", "y ~ x1 + I(2 * x1)")
    assert not grid.checkpoint.exists()


@pytest.fixture
def stopped(grid):
    """A fit that lost a site in round 6, and the model that it would have given."""
    expected = grid.fit(*SHORT)
    grid.replace("north", 6, lambda answer: None)
    with pytest.raises(wmlr.Error):
        grid.fit(*HASTY)
    grid.mend()
    for name in grid.files:
        grid.start_site(name)
    return expected


def rounds_asked(grid):
    return [question.round for site, question, _ in grid.traffic if site == "east"]


def test_a_resumed_fit_repeats_no_round_and_changes_no_bit(grid, stopped):
    assert grid.fit(*SHORT, "--resume") == stopped
    assert rounds_asked(grid)[:3] == [1, 6, 7]


@pytest.mark.parametrize("damage", [lambda data: data[:-5], lambda data: data[:-50] + bytes(50)])
def test_a_record_torn_by_a_crash_is_asked_again(grid, stopped, damage):
    grid.checkpoint.write_bytes(damage(grid.checkpoint.read_bytes()))
    assert grid.fit(*SHORT, "--resume") == stopped
    assert rounds_asked(grid)[:3] == [1, 5, 6]


def change_one_cell(path):
    path.write_text(re.sub(r"\n[^,]*", "\n0.125", path.read_text(), count=1))


def test_no_resuming_once_a_cell_has_changed(grid, stopped):
    original = grid.files["west"].read_bytes()
    change_one_cell(grid.files["west"])
    with pytest.raises(wmlr.InputError, match="site west, round 1: its data has changed"):
        grid.fit(*SHORT, "--resume")
    grid.files["west"].write_bytes(original)
    assert grid.fit(*SHORT, "--resume") == stopped


def test_a_site_that_restarts_on_other_data_stops_the_fit(grid):
    def swap(answer):
        change_one_cell(grid.files["west"])
        grid.start_site("west")
        return answer

    grid.replace("west", 3, swap)
    with pytest.raises(wmlr.InputError, match="site west, round 4: its data has changed"):
        grid.fit(*SHORT)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (SHORT, "pass --resume"),
        (["--formula", "y ~ x1", "--resume"], "another model"),
    ],
)
def test_another_fit_leaves_the_checkpoint_alone(grid, stopped, flags, message):
    before = grid.checkpoint.read_bytes()
    with pytest.raises(wmlr.InputError, match=message):
        grid.fit(*flags)
    assert grid.checkpoint.read_bytes() == before


@pytest.mark.parametrize("flags", [["--equal-sigma"], ["-k", "1"]], ids=" ".join)
def test_resuming_with_other_options_gives_the_fit_of_those_options(grid, stopped, flags):
    resumed = grid.fit(*SHORT, "--resume", *flags)
    assert resumed == grid.fit(*SHORT, *flags) != stopped


def test_a_checkpoint_of_the_first_release_names_the_same_model(grid):
    assert grid.parse("--formula", "y ~ x").specification == (
        '{"formula":"y ~ x","class_formula":"","shared":"","row_weights":"","group":"",'
        '"group_scope":"global"}'
    )


def test_no_resuming_without_a_site(grid, stopped):
    grid.sites.remove("north")
    with pytest.raises(wmlr.InputError, match="for other sites: east, north, west"):
        grid.fit(*FORMULA, "--resume")
