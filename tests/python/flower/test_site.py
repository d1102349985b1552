import dataclasses
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
from fake_grid import COLUMNS, QUICK, SHORT, make_rows, write_rows

import wmlr
from wmlr import _core


@pytest.mark.parametrize(
    "flags",
    [
        ["--formula", "y ~ x2"],
        ["--formula", "x2 ~ x1"],
        ["--formula", "y ~ I(x1 * x2)"],
        ["--formula", "y ~ x1 - x2"],
        ["--formula", "y ~ x1", "--class-formula", "~ x2"],
        ["--formula", "y ~ x1", "--family", "t", "--parameter-formula", "df ~ x2"],
        ["--formula", "y ~ x1", "--group", "x2"],
        ["--formula", "y ~ x1", "--weights", "x2"],
    ],
    ids=" ".join,
)
def test_a_column_that_is_not_offered_is_refused_in_any_role(grid, flags):
    grid.sites = ["north"]
    grid.start_site("north", "--columns", "y", "x1")
    assert "column 'x2' is not among those that it offers" in grid.refusal(*flags)


def test_a_dot_stands_for_the_offered_columns(grid):
    for site in grid.files:
        grid.start_site(site, "--columns", "y", "x2")
    assert grid.fit("--formula", "y ~ .", "-k", "1")["terms"] == ["(Intercept)", "x2"]


@pytest.mark.parametrize(
    ("flag", "allows", "refuses", "message"),
    [
        ("--min-rows", 100, 101, "fewer than 101 people"),
        ("--min-level-rows", 50, 51, "'ward' has a level with fewer than 51 people"),
        ("--max-terms-per-row", 0.05, 0.049, "5 terms are more than 0.049 per person"),
    ],
)
def test_each_limit_holds_exactly(grid, flag, allows, refuses, message):
    grid.start_site("north", flag, allows)
    assert grid.fit(*QUICK)["rows"] == 450
    grid.start_site("north", flag, refuses)
    assert message in grid.refusal(*QUICK)


def test_a_typo_in_a_level_is_shown_to_the_operator_alone(grid, capfd):
    rows = make_rows("north", 100)
    write_rows(grid.files["north"], [rows[0] | {"ward": "wrad-a"}, *rows[1:]])
    message = grid.refusal(*QUICK)
    assert "'ward' has a level with fewer than 5 people" in message
    assert "wrad" not in message
    assert "'wrad-a' has 1" in capfd.readouterr().err


@pytest.mark.parametrize(("rare", "usual"), [(1, 0), (0, 1), (7.5, 0)])
def test_a_numeric_column_that_marks_few_rows_is_refused(grid, rare, usual):
    rows = make_rows("north", 100)
    write_rows(
        grid.files["north"], [row | {"x2": rare if row is rows[0] else usual} for row in rows]
    )
    assert "'x2' has a level with fewer than 5 people" in grid.refusal(*QUICK)


def test_a_product_that_marks_few_rows_is_refused(grid):
    rows = make_rows("north", 100)
    for row in rows[1:]:
        row["x1"], row["x2"] = (power := 2.0 ** round(3 * row["x1"])), 1 / power
    write_rows(grid.files["north"], rows)
    assert "'x1:x2' has a level with fewer than 5 people" in grid.refusal("--formula", "y ~ x1:x2")


def test_the_budget_of_rounds_spans_fits_and_restarts_for_a_day(grid):
    rounds = grid.fit(*QUICK)["communication"]["rounds"]
    grid.start_site("north", "--max-rounds", rounds + 2)
    assert re.search(f"round 3: .* at most {rounds + 2} rounds", grid.refusal(*QUICK))
    log = grid.folder / "north" / "sent.jsonl"
    log.write_text(re.sub(r'"time": "\d{4}', '"time": "2020', log.read_text()) + '{"time": "cut')
    grid.start_site("north", "--max-rounds", rounds + 2)
    assert grid.fit(*QUICK, "--resume")["rows"] == 450
    assert grid.log_of("north")[-1]["round"] == rounds


def test_group_labels_leave_only_if_the_operator_asks_and_then_as_digests(grid):
    grouped = ["--formula", "y ~ x1", "-k", "1", "--group", "subject"]
    with pytest.raises(wmlr.InputError, match="--local-groups"):
        grid.fit(*grouped)
    grid.fit(*grouped, "--local-groups")
    sent = [json.loads(answer.description) for _, _, answer in grid.traffic if answer.description]
    assert [description["group_labels"] for description in sent] == [[]] * 3
    for site in grid.files:
        grid.start_site(site, "--group-digests")
    grid.fit(*grouped)
    grid.fit(*grouped)
    sent = [entry["description"] for entry in grid.log_of("north") if "description" in entry]
    assert "person" not in json.dumps(sent)
    assert len({label for description in sent for label in description["group_labels"]}) == 2 * 20


def test_a_column_of_people_is_counted_though_no_fit_may_use_it(grid):
    flags = ["--columns", "y", "x1", "--person", "subject", "--min-rows"]
    grid.start_site("north", *flags, 20)
    assert grid.fit("--formula", "y ~ x1", "-k", "1")["rows"] == 450
    grid.start_site("north", *flags, 21)
    assert "fewer than 21 people" in grid.refusal("--formula", "y ~ x1")
    grid.start_site("north", "--person", "patient")
    assert "does not suit the fit" in grid.refusal("--formula", "y ~ x1")


def test_a_missing_column_is_named_and_the_others_are_not(grid):
    write_rows(grid.files["north"], make_rows("north", 50), ["y", "x1", "ward", "name"])
    message = grid.refusal(*QUICK)
    assert "no column 'x2'" in message
    assert "'name'" not in message


@pytest.mark.parametrize("converted", [False, True])
def test_a_site_can_give_its_columns_the_studys_names(grid, converted):
    flags = ["--formula", "y ~ . - subject", "-k", "1"]
    expected = grid.fit(*flags)
    path = grid.files["west"]
    header, rows = path.read_text().split("\n", 1)
    assert header == "y,x1,x2,ward,subject,name"
    path.write_text("outcome,x2,x1,Station Nr,subject,y\n" + rows)
    if converted:
        grid.files["west"] = path.with_suffix(".wmlr")
        assert _core.run_command([b"convert", bytes(path), b"-qo", bytes(grid.files["west"])]) == 0
    names = {"outcome": "y", "x2": "x1", "x1": "x2", "Station Nr": "ward"}
    grid.start_site("west", *(word for pair in names.items() for word in ("--rename", *pair)))
    assert grid.fit(*flags) == expected


def test_a_renamed_column_that_the_file_lacks_is_not_replaced_by_its_namesake(grid):
    grid.start_site("north", "--rename", "dose", "x1")
    assert "no column 'x1'" in grid.refusal(*QUICK)


def test_an_empty_site_is_named(grid):
    write_rows(grid.files["north"], [])
    assert "fewer than 20 people" in grid.refusal(*QUICK)
    grid.start_site("north", "--min-rows", "0")
    with pytest.raises(wmlr.InputError, match="site north: no rows to fit"):
        grid.fit(*QUICK)


@pytest.mark.parametrize(
    ("cell", "flags"),
    [
        ("Zebedee", ["--formula", "y ~ x1"]),
        ("inf", ["--formula", "y ~ x1"]),
        ("1,2", ["--formula", "y ~ x1"]),
        ("-73519", ["--formula", "y ~ log(x1)"]),
        ("39", ["--formula", "y ~ log(x1 - 40)"]),
        ("-73519", ["--formula", "y ~ x2", "--weights", "x1"]),
    ],
)
def test_every_bad_cell_gives_one_refusal_and_the_site_alone_sees_its_line(
    grid, capfd, cell, flags
):
    grid.sites = ["north"]
    rows = [row | {"x1": 50 + row["x1"]} for row in make_rows("north", 50)]
    rows[7]["x1"] = cell
    write_rows(grid.files["north"], rows)
    grid.refusal(*flags)
    assert (
        grid.traffic[-1][2].refusal
        == "its data does not suit the fit; its operator sees why: (withheld)"
    )
    assert "line 9" in capfd.readouterr().err


@pytest.mark.parametrize("masks", [False, True])
def test_a_warning_stays_at_the_site(grid, capfd, masks):
    rows = [row | {"subject": row["subject"].upper()} for row in make_rows("north", 5)]
    write_rows(grid.files["north"], rows + make_rows("north", 150))
    if masks:
        grid.pin_roster()
    flags = [*QUICK, "--group", "subject", "--local-groups"]
    (warning,) = (text for text in grid.fit(*flags)["warnings"] if text.startswith("site"))
    assert warning == "site north: its operator has been shown a warning about its file"
    assert "differ only in case" in capfd.readouterr().err


def test_a_file_without_a_header_gives_away_no_row(grid):
    lines = write_rows(grid.files["north"], make_rows("north", 50)).read_text().splitlines()
    grid.files["north"].write_text("\n".join(lines[1:]))
    message = grid.refusal(*QUICK)
    assert not any(cell in message for cell in lines[1].split(","))


def test_the_log_holds_exactly_what_was_sent_and_no_copy_of_the_rows_is_left(grid):
    grid.fit(*QUICK)
    numbers = (grid.folder / "east" / "sent.f64").read_bytes()
    sent = [(question, answer) for site, question, answer in grid.traffic if site == "east"]
    first, *later = grid.log_of("east")
    assert first["description"] == json.loads(sent[0][1].description)
    assert {variable["name"] for variable in first["description"]["variables"]} == set(COLUMNS[:4])
    for entry, (question, answer) in zip(later, sent[1:], strict=True):
        for name, packed in ("request", question.request), ("sums", answer.sums):
            assert numbers[entry[name]["offset"] :][: 8 * entry[name]["count"]] == packed
    assert {path.name for path in (grid.folder / "east").iterdir()} == {
        "key",
        "key.pub",
        "sent.jsonl",
        "sent.f64",
    }


def test_only_the_operator_can_read_the_log(masked):
    masked.fit(*QUICK)
    for name in "sent.jsonl", "sent.f64", "used-masks":
        assert (masked.folder / "east" / name).stat().st_mode & 0o077 == 0


def test_an_answer_that_cannot_be_logged_does_not_leave(grid):
    (grid.folder / "east" / "sent.f64").mkdir()
    with pytest.raises(IsADirectoryError):
        grid.fit(*QUICK)
    assert not any(answer.sums for site, _, answer in grid.traffic if site == "east")


def test_the_same_rows_have_another_fingerprint_at_each_site_and_in_each_fit(grid):
    for path in grid.files.values():
        write_rows(path, make_rows("east", 50))
    for _ in range(2):
        grid.fit(*QUICK)
    assert len({answer.fingerprint for _, _, answer in grid.traffic if answer.round == 1}) == 6


def mapped_files(folder):
    lines = Path("/proc/self/maps").read_text().splitlines()
    return {line.partition(f"{folder}/")[2] for line in lines} - {""}


def test_the_rows_are_mapped_between_rounds_and_a_converted_file_is_not_copied(grid):
    flags = ["--formula", "y ~ x1 + x2"]
    expected = grid.fit(*flags, "--starts", "1")
    converted = grid.folder / "east.wmlr"
    words = ["convert", grid.files["east"], "-q", "-o", converted, *flags]
    assert _core.run_command([str(word).encode() for word in words]) == 0
    grid.files["east"] = converted
    grid.start_site("east")
    assert grid.fit(*flags, "--starts", "1") == expected
    if Path("/proc/self/maps").exists():
        copies = {f"{site}/design (deleted)" for site in ("north", "west")}
        assert mapped_files(grid.folder) == {"east.wmlr", *copies}


@pytest.fixture
def question(grid):
    grid.sites = ["east"]
    grid.fit(*SHORT, "--max-iterations", "3")
    return [question for site, question, _ in grid.traffic if site == "east"][4]


@pytest.mark.parametrize(
    "fields",
    [
        {"request": b""},
        {"request": b"12345"},
        {"request": np.full(40, np.nan).tobytes()},
        {"request": np.array([1, 1, 0, 0, 2, 0, 0], float).tobytes()},
        {"schema": "{"},
        {"schema": '{"dot_columns": [], "factors": []}'},
        {"schema": '{"dot_columns": ["name"], "factors": []}'},
        {"specification": "__import__('os')"},
        {"fingerprint": "0"},
        {"round": "5"},
        {"roster": "0"},
    ],
    ids=lambda fields: str(fields)[:40],
)
def test_a_malformed_question_is_refused_and_the_site_goes_on(grid, question, fields):
    expected = grid.ask("east", question)
    answer = grid.ask("east", dataclasses.replace(question, **fields))
    assert answer.refusal
    assert "it failed with" not in answer.refusal
    assert not answer.sums
    assert grid.ask("east", b"").refusal == "the message is malformed"
    assert grid.ask("east", question) == expected


def test_no_change_to_a_request_crashes_the_site(grid, question):
    chooser = random.Random(3)
    outcomes = set()
    for _ in range(200):
        numbers = np.frombuffer(question.request).copy()
        numbers[chooser.randrange(20)] = chooser.choice([-1, 0, 0.5, 1, 2, 3, 8, 51, 1e9, 1e300])
        changed = dataclasses.replace(question, request=numbers.tobytes())
        answer = grid.ask("east", changed)
        assert "it failed with" not in answer.refusal
        outcomes.add(bool(answer.sums))
    assert outcomes == {True, False}
