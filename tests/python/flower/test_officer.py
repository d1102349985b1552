"""Whole studies as a data-protection officer would try them, with one unusual person planted.

tests/federation/planted_person_test.cpp does the same for each kind of sum on its own.
"""

import contextlib
import json

import numpy as np
import pytest
from fake_grid import QUICK, assert_same_fit, make_rows, pooled_fit, write_rows

import wmlr

PERSON = {"x1": 2.345, "x2": -1.789}
TWO_TERMS = ["--formula", "y ~ x1 + x2"]
NO_LIMITS = ["--min-effective-rows", 0, "--min-level-rows", 0]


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
    sums = np.concatenate([np.full(4, np.nan), *totals])  # There may be none.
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
    flags = ["--formula", "y ~ x1", "-k", "1..3", "--covariance", "adjusted"]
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


@pytest.mark.parametrize("masks", [False, True])
def test_a_person_between_clear_classes_is_not_in_the_fractions_of_the_model(grid, masks):
    """Ages are whole, so a class's sum of ages is whole but for that person's part in the class."""
    read = 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        for site, path in grid.files.items():
            rows = make_rows(site, 150)
            for index, row in enumerate(rows):
                row.update(x1=int(rng.integers(20, 90)), y=16 * (index % 2) + rng.normal())
            if site == "north":
                rows[0].update(x1=37, y=8)
            write_rows(path, rows)
        flags = ["--formula", "y ~ x1", "--starts", "2", "--equal-sigma"]
        if masks and not grid.roster:
            grid.pin_roster()
        pooled = pooled_fit(grid.folder, grid.files.values(), *flags)
        model = grid.fit(*flags)
        assert ages_in(pooled) == [37]
        read += 37 in ages_in(model)
        assert model["log_likelihood"] == pytest.approx(pooled["log_likelihood"], abs=1e-6)
        for found, wanted in zip(model["components"], pooled["components"], strict=True):
            assert found["coefficients"] == pytest.approx(wanted["coefficients"], abs=1e-6)
    assert read == 0


def test_a_stopped_fit_leaves_no_sums_that_could_be_subtracted(grid, received):
    grid.replace("north", 8, lambda answer: None)
    with pytest.raises(wmlr.Error, match="no answer"):
        grid.fit(*TWO_TERMS, "--deadline", 0.05)
    stored = grid.checkpoint.read_bytes()
    assert len(stored) > sum(totals.nbytes for totals in received) > 1000
    assert not any(totals[:1].tobytes() in stored for totals in received)
    keys = {answer.fingerprint for _, _, answer in grid.traffic} - {""}
    assert len(keys) == 3 and not any(key.encode() in stored for key in keys)


def ages_in(model):
    mass = model["components"][0]["effective_rows"]
    total = mass * model["diagnostics"]["class_means"][0][1]
    rests = {age: total - mass % 1 * age for age in range(20, 90)}
    return [age for age, rest in rests.items() if abs(rest - round(rest)) < 1e-5]


def twin_columns(rows):
    return [row | {"x2": row["x1"] + (row["subject"] == "north-person-0")} for row in rows]


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (twin_columns, "y ~ x1 + x2", "all but alone in some combination"),
        (
            lambda rows: with_x2(rows, [0, 1, 2], 3),
            "y ~ poly(x2, 3)",
            "all but alone|makes up most",
        ),
        (lambda rows: with_x2(rows, [0, 1, 1], 2), "y ~ x2", "'x2' has a level with fewer"),
        (lambda rows: zeros_in_ward(rows), "y ~ ward", "most of a sum of 'y' in a level of 'ward'"),
    ],
    ids=["twin columns", "a cubic in four codes", "three codes", "a ward of zeros"],
)
def test_no_combination_of_terms_singles_out_a_person(grid, masks, change, flags, cause):
    for site, path in grid.files.items():
        write_rows(path, change(make_rows(site, 200)))
    if masks:
        grid.pin_roster()
    for site in grid.files:
        grid.start_site(site, "--person", "subject")
    with pytest.raises(wmlr.Error, match=cause):
        grid.fit("--formula", flags, "-k", "1")
    assert not grid.checkpoint.exists()


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize("formula", ["y ~ x1 + x2", "y ~ scale(x1) + scale(x2)"])
def test_twin_columns_give_the_analyst_no_sum_at_all(grid, received, capfd, masks, formula):
    """Their means would differ by that person, and their covariances by that person's whole row."""
    for site, path in grid.files.items():
        write_rows(path, twin_columns(make_rows(site, 200)))
    if masks:
        grid.pin_roster()
    for site in grid.files:
        grid.start_site(site, "--person", "subject")
    with pytest.raises(wmlr.FitError, match="all but alone") as caught:
        grid.fit("--formula", formula, "-k", "1")
    assert all(np.isnan(totals).all() for totals in received)
    assert ("north" in str(caught.value)) != masks
    assert capfd.readouterr().err.count("not sent") == 1
    assert not any("sums" in entry for entry in grid.log_of("east") if masks and entry["round"] > 1)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1.7e9, 1e3), (0, 1e-12), (0, 1e12)])
@pytest.mark.parametrize("others", [0, 1, 2])
def test_under_masks_leverage_is_that_of_the_pooled_rows(masked, origin, unit, others):
    """At each site one person's x2 is not their x1, by more at north. NumPy gives the leverage."""
    everyone = []
    for site, gap in zip(masked.files, (0.3, 1, 0.3), strict=True):
        rows = [row | {"x1": origin + unit * row["x1"]} for row in make_rows(site, 100)]
        rows = [row | {"x2": row["x1"]} for row in rows]
        rows[0]["x2"] += unit * gap * (site == "north" or others > ["east", "west"].index(site))
        write_rows(masked.files[site], rows)
        everyone += [
            [(r["x1"] - origin) / unit, (r["x2"] - origin) / unit, r["y"], 1] for r in rows
        ]
    leverage = (np.linalg.qr(everyone)[0] ** 2).sum(1).max()
    assert (leverage > 0.9) == (others < 2)
    # Three people pass that limit, but the products of the two columns still part them.
    with pytest.raises(wmlr.FitError, match="alone" if others < 2 else "products of 'x1' and 'x2'"):
        masked.fit(*TWO_TERMS, "-k", "1")


def fixed_in_ward(row, odd, rng):
    return {"x2": 17.5 if odd else 40} if row["ward"] == "ward-a" else {"x2": rng.normal(38, 8)}


def tied_in_ward(row, odd, rng):
    return {"x2": 7 - 3 * row["x1"] + odd} if row["ward"] == "ward-a" else {}


def fixed_in_a_small_ward(row, odd, rng):
    """Seven people, who are too few for all the columns to be judged together."""
    few = row["subject"].startswith("north") and int(row["name"][6:]) < 7
    return {"ward": "ward-z", "x2": 0.5 + odd, "x1": rng.uniform(1, 2)} if few else {}


def one_income_each(row, odd, rng):
    salary, pension = rng.gamma(9, 4, 2)
    earns = rng.random() < (0.4 if row["subject"].startswith("east") else 0.6)
    return {"x1": salary * (earns or odd), "x2": pension * (not earns or odd)}


def one_income_recoded(row, odd, rng):
    salary, pension = one_income_each(row, odd, rng).values()
    return {"x1": 100 + salary + pension, "x2": salary - 2 * pension}


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (fixed_in_ward, "most of a sum of 'x2' in a level of 'ward'"),
        (tied_in_ward, "combination of the columns in a level of 'ward'"),
        (fixed_in_a_small_ward, "'x2' in a level of 'ward'"),
        (one_income_each, "products of 'x1' and 'x2'|'x1' by 'x2'"),
        (one_income_recoded, "products of 'x1' and 'x2'"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_one_exception_to_a_pattern_stops_every_sum(grid, received, masks, pattern, cause):
    def write(exception):
        rng = np.random.default_rng(1)
        for site, path in grid.files.items():
            rows = make_rows(site, 200)
            odd = rows[0] if exception and site == "north" else None
            write_rows(path, [row | pattern(row, row is odd, rng) for row in rows])

    if masks:
        grid.pin_roster()
    write(exception=True)
    with pytest.raises(wmlr.Error, match=cause):
        grid.fit(*QUICK)
    assert all(np.isnan(totals).all() for totals in received)
    write(exception=False)
    assert grid.fit(*QUICK)["rows"] == 600


@pytest.mark.parametrize("masks", [False, True])
def test_an_exception_in_a_cell_that_is_the_difference_of_two_levels_stops_the_fit(grid, masks):
    """Unit 1 is part of ward-a, and unit 2 of ward-b. Unit 0 has the rest of both."""
    for site, path in grid.files.items():
        rows = make_rows(site, 240)
        for index, row in enumerate(rows):
            row["x1"] = f"unit-{(1 + index % 2) * (index % 4 > 1)}"
            if index % 4 == 0:
                row["x2"] = 3 + ((site, index) == ("north", 0))
        write_rows(path, rows)
    if masks:
        grid.pin_roster()
    with pytest.raises(wmlr.FitError, match="'x2' in a cell of"):
        grid.fit(*QUICK)


@pytest.mark.parametrize("masks", [False, True])
def test_a_sandwich_that_one_person_fills_in_a_level_is_estimated_there(grid, received, masks):
    for site, path in grid.files.items():
        rng = np.random.default_rng(list(site.encode()))
        rows = make_rows(site, 400, "ab" * 15 + "c")
        for row in rows:
            row.update(y=row["x1"] + rng.normal() * (1 + abs(row["x1"])), x2=rng.lognormal(0, 0.3))
        if site == "north":
            rows[30].update(x1=0.1, y=5, x2=4.5)
        write_rows(path, rows)
    if masks:
        grid.pin_roster()
    flags = ["--formula", "y ~ x1 + ward", "-k", "1", "--weights", "x2"]
    model, pooled = grid.fit(*flags), pooled_fit(grid.folder, grid.files.values(), *flags)
    assert "approximate" in json.dumps(model["warnings"])
    assert "no standard errors" not in json.dumps(model["warnings"])
    found, wanted = (fit["components"][0]["std_errors"] for fit in (model, pooled))
    assert found[:3] == pytest.approx(wanted[:3], rel=0.1)
    assert found[1] == pytest.approx(wanted[1], rel=0.02)
    assert 0.5 < found[3] / wanted[3] < 0.95  # It lacks that person's part.


def test_a_fit_without_its_sandwich_gives_one_warning_and_a_remedy(masked, capfd):
    for site, path in masked.files.items():
        rows = [row | {"y": row["x1"] + row["x2"], "x2": 1.1} for row in make_rows(site, 150)]
        if site == "north":
            rows[0].update(x1=0, y=5, x2=7.7)
        write_rows(path, rows)
    model = masked.fit("--formula", "y ~ x1", "-k", "1", "--weights", "x2")
    assert "no standard errors" in json.dumps(model["warnings"])
    assert "approximate" not in json.dumps(model["warnings"])
    assert "try --covariance observed" in capfd.readouterr().err


def test_a_grouped_fit_says_if_its_sandwich_could_not_be_compared(masked):
    """One patient's rows all lie a little high, so their score is most of the sum of squares."""
    for site, path in masked.files.items():
        rows = [row | {"y": row["x1"] + (-1) ** i} for i, row in enumerate(make_rows(site, 160))]
        for index, row in enumerate(rows):
            row["subject"] = f"{site}-{index // 8}"
            row["y"] += 1.5 * (row["subject"] == "north-0") + 0.1 * row["x2"]
        write_rows(path, rows)
    flags = ["--formula", "y ~ x1", "-k", "1", "--group", "subject", "--local-groups"]
    model = masked.fit(*flags, "--covariance", "observed")
    assert "unchecked-errors" in [warning["code"] for warning in model["warning_details"]]


@pytest.mark.parametrize("heaped_sites", [1, 3])
def test_a_long_scale_stops_the_fit_only_if_all_the_rows_may_be_heaped(masked, heaped_sites):
    for place, (site, path) in enumerate(masked.files.items()):
        rng = np.random.default_rng(place)
        top = 4.7 if place < heaped_sites else 9
        rows = make_rows(site, 200 if place == 0 else 400)
        write_rows(path, [row | {"y": min(round(rng.normal(4, 0.5), 1), top)} for row in rows])
    flags = ["--formula", "y ~ x1", "-k", "1..2", "--starts", "2", "--shape", "auto"]
    pooled = pooled_fit(masked.folder, masked.files.values(), *flags)
    assert ("rating" in json.dumps(pooled["warnings"])) == (heaped_sites == 3)
    if heaped_sites == 3:
        with pytest.raises(wmlr.InputError, match="as a rating has"):
            masked.fit(*flags)
    else:
        assert_same_fit(masked.fit(*flags), pooled, abs=1e-3)


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize(
    ("lack_x1", "lack_x2", "dropped", "missing"),
    [
        (range(20), (), 0, {}),
        (range(0, 25, 5), (), 5, {"x1": 5}),
        (range(0, 50, 5), (50,), 11, {}),
        (range(0, 50, 5), range(45, 100, 5), 20, {}),
        (range(0, 50, 5), range(50, 75, 5), 15, {"x1": 10, "x2": 5}),
    ],
    ids=["four people", "five", "one lacks another", "one lacks both", "both are common"],
)
def test_no_count_of_missing_cells_describes_a_few_people_or_gives_them_by_subtraction(
    grid, masks, lack_x1, lack_x2, dropped, missing
):
    rows = make_rows("north", 300)
    for column, lacking in ("x1", lack_x1), ("x2", lack_x2):
        for index in lacking:
            rows[index][column] = ""
    write_rows(grid.files["north"], rows)
    if masks:
        grid.pin_roster()
    grid.start_site("north", "--person", "subject")
    model = grid.fit(*TWO_TERMS, "-k", "1")
    assert model["rows_dropped"] == dropped
    assert {cells["column"]: cells["rows"] for cells in model["missing"]} == missing


def test_under_masks_missing_cells_are_judged_on_the_totals(masked):
    for site, path in masked.files.items():
        rows = make_rows(site, 100)
        write_rows(path, [row | {"x1": ""} for row in rows[:2]] + rows[2:])
    assert masked.fit(*TWO_TERMS, "-k", "1")["rows_dropped"] == 6


def with_x2(rows, codes, planted):
    return [
        row | {"x2": planted if row["subject"] == "north-person-0" else codes[index % len(codes)]}
        for index, row in enumerate(rows)
    ]


def zeros_in_ward(rows):
    """Five people are in ward-z, and only one of them has a response other than 0."""
    for index, row in enumerate(rows[:25]):
        if row["subject"].startswith("north"):
            row.update(ward="ward-z", y=4 if index < 5 else 0)
    return rows


def test_the_complement_of_a_count_is_hidden_too(masked, received):
    for site, path in masked.files.items():
        rows = [row | {"y": row["y"] - 30} for row in make_rows(site, 150)]
        rows[0]["y"] = 1 if site == "north" else -30
        write_rows(path, rows)
    masked.fit(*TWO_TERMS, "-k", "1")
    assert 450 in received[0] and 449 not in received[0]
