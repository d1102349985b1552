"""Whole studies as a data-protection officer would try them, with one unusual person planted.

tests/federation/planted_person_test.cpp does the same for each kind of sum on its own.
"""

import contextlib
import json

import numpy as np
import pytest
from fake_grid import assert_same_fit, make_rows, pooled_fit, write_rows

import wmlr
from wmlr.flower._consortium import Consortium

PERSON = {"x1": 2.345, "x2": -1.789}
TWO_TERMS = ["--formula", "y ~ x1 + x2"]
NO_LIMITS = ["--min-effective-rows", 0, "--min-level-rows", 0]


@pytest.fixture
def received(monkeypatch):
    """Every total that the analyst gets, which are all that a checkpoint or model is made from."""
    totals = []
    add = Consortium.sums
    monkeypatch.setattr(
        Consortium, "sums", lambda *arguments: totals.append(add(*arguments)) or totals[-1]
    )
    return totals


def plant(grid, seed, excess, visits=1):
    """Gives the pooled means of x1 and x2, which the analyst knows."""
    everyone = []
    for site, path in grid.files.items():
        rows = make_rows(f"{site}{seed}", 150)
        for visit in range(visits if site == "north" else 0):
            rows[visit].update(PERSON, y=10 + excess + visit / 3, subject="planted")
        everyone += rows
        write_rows(path, rows)
    return np.mean([[row["x1"], row["x2"]] for row in everyone], axis=0)


def is_read(totals, means):
    """Whether some sums Σ m, Σ m x1 and Σ m x2 give the person's terms as their ratios."""
    sums = np.concatenate(totals)
    wanted = np.array(list(PERSON.values())) - means
    with np.errstate(all="ignore"):
        return any(
            np.any(
                (abs(sums[first:][: len(sums) - 3] / sums[:-3] - wanted[0]) < 0.02)
                & (abs(sums[second:][: len(sums) - 3] / sums[:-3] - wanted[1]) < 0.02)
            )
            for first, second in ((1, 2), (1, 3))  # In a vector, and in a triangle.
        )


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    ("excess", "visits", "flags"),
    [
        (300, 1, ["-k", "1", "--covariance", "sandwich"]),
        (40, 1, ["-k", "3", "--starts", "12"]),
        (25, 5, ["-k", "3", "--starts", "12", "--group", "subject", "--local-groups"]),
    ],
    ids=["a sandwich", "a class of one row", "a class of one patient"],
)
def test_a_planted_person_is_read_only_without_the_limits(
    grid, received, seed, excess, visits, flags
):
    means = plant(grid, seed, excess, visits)
    for site in grid.files:
        grid.start_site(site, *NO_LIMITS)
    grid.fit(*TWO_TERMS, *flags)
    assert is_read(received, means)
    for masks in False, True:
        received.clear()
        for site in grid.files:
            grid.start_site(site)
        if masks:
            grid.pin_roster()
        with contextlib.suppress(wmlr.FitError):
            model = grid.fit(*TWO_TERMS, *flags)
            assert min(part["effective_rows"] for part in model["components"]) >= 5 * visits
        assert not is_read(received, means)


def test_the_operator_is_told_an_outliers_line_and_the_analyst_only_that_there_is_one(
    masked, capfd
):
    plant(masked, 1, 300)
    with pytest.raises(wmlr.FitError, match="one person makes up most of a sum of 'y'") as caught:
        masked.fit(*TWO_TERMS)
    assert "north" not in str(caught.value)
    assert "north.csv, line 2: one person" in capfd.readouterr().err
    assert len({answer.withheld for _, _, answer in masked.traffic[-3:]}) == 1


@pytest.mark.parametrize("declared", [False, True])
def test_a_level_of_one_patient_is_never_named_or_counted(grid, received, declared):
    rows = make_rows("north", 150)
    write_rows(grid.files["north"], [row | {"ward": "ward-rare"} for row in rows[:5]] + rows[5:])
    grid.pin_roster(**{"ward": ["ward-a", "ward-b", "ward-c", "ward-rare"]} if declared else {})
    flags = ["--formula", "y ~ ward", "-k", "1"]
    with pytest.raises(
        wmlr.InputError, match=r"'ward' has a level .*fewer than 5 people"
    ) as caught:
        grid.fit(*flags, "--group", "subject", "--local-groups")
    assert "rare" not in str(caught.value)
    assert not received
    named = {"rare" in answer.description for _, _, answer in grid.traffic if answer.description}
    assert named == {declared}
    assert grid.fit(*flags)["rows"] == 500  # As five people, the same rows pass.


def test_under_masks_a_level_that_is_rare_at_one_site_stops_nothing(masked, tmp_path):
    rows = make_rows("east", 150)
    write_rows(masked.files["east"], [rows[0] | {"ward": "ward-c"}, *rows[1:]])
    flags = ["--formula", "y ~ x1 + x2 + ward", "--starts", "4"]
    assert_same_fit(masked.fit(*flags), pooled_fit(tmp_path, masked.files.values(), *flags))
    described = next(answer for site, _, answer in masked.traffic if site == "east")
    assert "ward-c" not in described.description


def test_a_roster_can_ask_for_more_people(grid):
    grid.pin_roster()
    fields = json.loads((grid.folder / "roster.json").read_text()) | {"min_people": 130}
    (grid.folder / "roster.json").write_text(json.dumps(fields))
    earlier, grid.roster = grid.roster, type(grid.roster).read(grid.folder / "roster.json")
    assert grid.roster.fingerprint != earlier.fingerprint
    for site in grid.files:
        grid.start_site(site)
    assert grid.fit(*TWO_TERMS, "-k", "1")["rows"] == 450
    with pytest.raises(wmlr.FitError, match="a class has fewer than 130 people"):
        grid.fit(*TWO_TERMS, "-k", "4", "--starts", "2")


def test_without_masks_a_skewed_study_gives_the_pooled_fit_or_stops(grid, tmp_path):
    flags = ["--formula", "y ~ x1", "-k", "1..3"]
    outcomes = set()
    for seed, spread in enumerate([0.2, 0.4, 0.6, 0.8]):
        rng = np.random.default_rng(seed)
        for site, path in grid.files.items():
            rows = make_rows(site, 150)
            noise = rng.normal(scale=spread, size=len(rows))
            write_rows(path, [row | {"y": np.exp(e)} for row, e in zip(rows, noise, strict=True)])
        try:
            model = grid.fit(*flags)
        except wmlr.FitError as error:
            assert "site " in str(error)
            outcomes.add("stopped")
        else:
            assert_same_fit(model, pooled_fit(tmp_path, grid.files.values(), *flags), abs=1e-3)
            outcomes.add("pooled")
    assert outcomes == {"stopped", "pooled"}
