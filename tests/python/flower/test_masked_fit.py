import json

import numpy as np
import pytest
from fake_grid import (
    FORMULA,
    QUICK,
    SHORT,
    assert_same_fit,
    local_fit,
    make_rows,
    pooled_fit,
    write_rows,
)

import wmlr

WARDS = ["ward-a", "ward-b", "ward-c"]


def descriptions(grid):
    return [json.loads(answer.description) for _, _, answer in grid.traffic if answer.fingerprint]


def rescale(grid, **scales):
    for site, path in grid.files.items():
        rows = make_rows(site, 150)
        write_rows(
            path, [row | {name: row[name] * by for name, by in scales.items()} for row in rows]
        )


@pytest.mark.parametrize(
    "scales",
    [{}, {"x1": 1e12, "x2": 1e-12}, *({"y": by, "x1": by, "x2": by} for by in (1e12, 1e-12))],
    ids=str,
)
def test_it_equals_the_pooled_fit_with_two_exchanges_a_round(masked, tmp_path, scales):
    rescale(masked, **scales)
    flags = [*FORMULA, "-k", "2", "--covariance", "sandwich"]
    flags += ["--tolerance", "1e-10"]  # The two start differently, so both must converge that far.
    model = masked.fit(*flags)
    assert_same_fit(model, pooled_fit(tmp_path, masked.files.values(), *flags), rel=1e-9, abs=0)
    assert model["communication"]["rounds"] * 2 + 3 == len(masked.traffic) / 3


@pytest.mark.parametrize(
    ("column", "cell", "flags"),
    [
        ("y", lambda row, at: "yes" if row["y"] > 0 else "no", "--family binomial -k 1"),
        ("y", lambda row, at: min(5, max(1, round(3 + row["y"] / 3))), "--group-by-site -k 1"),
        ("x2", lambda row, at: 1 + at % 4, "--weights x2"),
        ("x2", lambda row, at: 0.5 + at % 4, "--sampling-weights x2"),
        (
            "x2",
            lambda row, at: 1 + at // 5 % 4,
            "--group-weights x2 --group subject --local-groups",
        ),
        ("x2", lambda row, at: "pq"[at // 5 % 3 == 0], "--start-classes x2"),
        ("x2", lambda row, at: 0, "--nested ward@1"),
        ("x2", lambda row, at: 0, "--method wmlr"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_models_equal_the_fit_of_the_same_files(masked, tmp_path, column, cell, flags):
    for site, path in masked.files.items():
        rows = make_rows(site, 100, apart=20 * ("--group-weights" in flags))
        write_rows(path, [row | {column: cell(row, at)} for at, row in enumerate(rows)])
    flags = ["--formula", "y ~ x1 + ward", "--starts", "1", *flags.split()]
    model, local = masked.fit(*flags), local_fit(tmp_path, masked.files.values(), *flags)
    assert_same_fit(model, local)


def test_the_least_wasserstein_distance_is_the_pooled_rows(masked, tmp_path):
    for site, path in masked.files.items():  # Large enough to start on the pooled fit's subsample.
        write_rows(path, make_rows(site, 200))
    flags = ["--formula", "y ~ x1", "-k", "1", "--objective", "wasserstein", "--starts", "1"]
    model, pooled = masked.fit(*flags), pooled_fit(tmp_path, masked.files.values(), *flags)
    for key in "coefficients", "sigma":
        assert model["components"][0][key] == pytest.approx(pooled["components"][0][key], abs=1e-6)


@pytest.mark.parametrize(("scale", "cause"), [(1e40, "too large"), (1e-20, "too small")])
def test_a_scale_that_the_masks_cannot_hold_is_refused(masked, scale, cause):
    rescale(masked, x1=scale)
    with pytest.raises(wmlr.InputError, match=f"{cause} for the masks"):
        masked.fit(*FORMULA)


def test_no_sum_of_a_sites_own_is_in_what_it_sends(masked):
    masked.fit(*FORMULA)
    own = np.fromfile(masked.folder / "east" / "sent.f64")
    answers = [answer for site, _, answer in masked.traffic if site == "east"]
    for entry, answer in zip(masked.log_of("east"), answers, strict=True):
        assert (
            len(answer.sums) == 64 * entry.get("sums", entry.get("margins", {"count": 0}))["count"]
        )
    assert own[0] == 150
    sent = np.frombuffer(b"".join(answer.sums for answer in answers), np.uint8)
    sent = sent.reshape(-1, 64)[sent.reshape(-1, 64).any(axis=1)].ravel()  # Not those withheld.
    assert np.bincount(sent) == pytest.approx(len(sent) / 256, rel=0.2)


def test_the_first_rounds_counts_arrive_only_as_totals(masked, tmp_path):
    rows = make_rows("west", 200, "abc")
    write_rows(masked.files["west"], [row | {"x1": ""} for row in rows[:7]] + rows[7:])
    flags = [*QUICK, "--covariance", "none"]
    model, expected = masked.fit(*flags), pooled_fit(tmp_path, masked.files.values(), *flags)
    for key in "rows", "rows_dropped", "missing", "sites", "warnings":
        assert model[key] == (3 if key == "sites" else expected[key])
    for description in descriptions(masked):
        assert not any(
            digit in json.dumps(description).replace("x1", "").replace("x2", "")
            for digit in "123456789"
        )


@pytest.mark.parametrize("term", ["ward", "factor(ward)"])
def test_with_declared_levels_every_site_describes_itself_alike(grid, tmp_path, term):
    grid.pin_roster(ward=[*WARDS, "ward-closed"])
    flags = ["--formula", f"y ~ x1 + {term}", "-k", "1"]
    assert_same_fit(grid.fit(*flags), pooled_fit(tmp_path, grid.files.values(), *flags))
    east, north, west = descriptions(grid)
    assert east == north == west


def test_a_level_that_is_not_declared_is_named_to_the_operator_alone(grid, capfd):
    grid.pin_roster(ward=WARDS[:2])
    with pytest.raises(wmlr.InputError, match="'ward' has a level that the roster does not"):
        grid.fit(*QUICK)
    assert "ward-c" not in str([answer for _, _, answer in grid.traffic])
    assert "the roster lacks the level 'ward-c'" in capfd.readouterr().err


@pytest.mark.parametrize("flags", [QUICK, ["--formula", "y ~ x1", "--start-classes", "ward"]])
def test_a_column_whose_levels_are_not_declared_sends_none(grid, flags):
    grid.pin_roster(wrad=WARDS)
    with pytest.raises(wmlr.InputError, match="'ward' is categorical, and the roster declares no"):
        grid.fit(*flags)
    assert "ward-" not in str([answer for _, _, answer in grid.traffic])


def test_a_site_with_a_roster_insists_on_it(masked):
    masked.sites = ["north"]
    pinned, masked.roster = masked.roster, None
    assert "only under masks" in masked.refusal(*QUICK)
    masked.roster = type(pinned)(pinned.keys, {"ward": WARDS})
    assert "another roster" in masked.refusal(*QUICK)


def test_a_site_without_a_roster_sends_nothing_to_a_masked_fit(masked):
    pinned, masked.roster = masked.roster, None
    masked.start_site("north")
    masked.roster = pinned
    assert "it has no roster" in masked.refusal(*QUICK)


def test_no_digests_of_groups_leave(masked):
    grouped = ["--formula", "y ~ x1", "-k", "1", "--group", "subject"]
    with pytest.raises(wmlr.InputError, match="--local-groups"):
        masked.fit(*grouped)
    with pytest.raises(wmlr.InputError, match="--group-digests would count"):
        masked.start_site("north", "--group-digests")
    masked.fit(*grouped, "--local-groups")
    assert [description["group_labels"] for description in descriptions(masked)] == [[]] * 3


def test_sites_that_disagree_are_named_before_any_count_is_added(masked):
    for site in masked.files:
        masked.start_site(site, "--columns", "y", "x1", *["x2"] * (site != "west"))
    with pytest.raises(wmlr.InputError, match="site west: no column"):
        masked.fit("--formula", "y ~ . - x1")


def stop_in_round_six(grid):
    grid.replace("north", 6, lambda answer: None)
    with pytest.raises(wmlr.Error, match="no answer"):
        grid.fit(*SHORT, "--deadline", "0.05")
    sent = {
        (site, asked.round, asked.margins, asked.request): answer
        for site, asked, answer in grid.traffic
    }
    grid.mend()
    for site in grid.files:
        grid.start_site(site)
    return sent


def test_a_resumed_fit_repeats_its_answers_to_the_bit(masked):
    expected = masked.fit(*SHORT)
    sent = stop_in_round_six(masked)
    assert masked.fit(*SHORT, "--resume") == expected
    again = masked.traffic[:18]
    assert [asked.round for _, asked, _ in again[::3]] == [1, 0, 0, -1, -1, 6]
    for site, asked, answer in again:
        assert sent[site, asked.round, asked.margins, asked.request].sums == answer.sums


def test_a_site_with_one_more_row_does_not_count_again_under_the_same_mask(masked):
    stop_in_round_six(masked)
    write_rows(masked.files["north"], make_rows("north", 101, "bc"))
    assert "no mask may hide two answers" in masked.refusal(*SHORT, "--resume")
