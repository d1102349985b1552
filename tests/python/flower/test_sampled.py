"""Studies that ask a share of the sites in each round, and go on without those that are late."""

import json
import time
from collections import Counter

import pytest
from fake_grid import FORMULA, QUICK, local_fit

import wmlr
from wmlr import _noise
from wmlr.flower._loopback import LoopbackStudy, simulate_sites
from wmlr.flower._preflight import preflight
from wmlr.flower._rounds import Rounds

THIRD = ["--participation", 0.34, "--deadline", 0.01]
PRIVATE = ["--formula", "y ~ x1", "-k", "1", "--bounds", "y", -20, 20, "--bounds", "x1", -5, 5]
PRIVATE += ["--epsilon", 20, *THIRD]


def assert_near(model, expected):
    for found, wanted in zip(model["components"], expected["components"], strict=True):
        assert found["coefficients"] == pytest.approx(wanted["coefficients"], abs=0.02)


def silence(grid, name, rounds):
    grid.tamper = lambda site, question, answer: (
        None if site == name and question.round in rounds else answer
    )


def absences(model):
    return [str(warning) for warning in model["warnings"] if "sites were late" in str(warning)]


def test_one_site_in_each_round_gives_the_pooled_fit(grid):
    model = grid.fit(*FORMULA, *THIRD)
    asked = Counter(question.round for _, question, _ in grid.traffic)
    assert asked.pop(1) == 3 and set(asked.values()) == {1}
    assert_near(model, local_fit(grid.folder, grid.files.values(), *FORMULA))
    assert (model["participation"], model["rows"], model["converged"]) == (0.34, 450, True)
    assert not absences(model) and not grid.checkpoint.exists()


@pytest.mark.parametrize("first", [1, 20])
def test_it_goes_on_without_a_site_and_says_so(grid, first):
    silence(grid, "north", range(first, 10_000))
    model = grid.fit(*QUICK, *THIRD)
    assert sum(site == "north" and each.round >= first for site, each, _ in grid.traffic) == 1
    assert_near(model, local_fit(grid.folder, [grid.files["east"], grid.files["west"]], *QUICK))
    assert "1 of 3 sites" in absences(model)[0]


def test_a_site_is_asked_again_once_its_late_answer_comes(grid):
    held = []

    def delay(site, question, answer):
        if site == "north" and question.round > 10 and not held:
            return held.append((site, answer.to_bytes()))
        if question.round == 20:
            grid._replies += held
        return answer

    grid.tamper = delay
    model = grid.fit(*QUICK, *THIRD)
    assert held and not absences(model)
    assert_near(model, local_fit(grid.folder, grid.files.values(), *QUICK))


def test_a_refusal_and_the_loss_of_every_site_stop_it(grid):
    grid.tamper = lambda site, question, answer: None if question.round > 5 else answer
    with pytest.raises(wmlr.Error, match="no answer"):
        grid.fit(*QUICK, *THIRD)
    grid.mend()
    grid.start_site("north", "--min-rows", 1000)
    assert "1000" in grid.refusal(*QUICK, *THIRD)


def test_masks_are_refused_before_any_question(masked):
    with pytest.raises(wmlr.InputError, match="masks cancel only if every site"):
        masked.fit(*QUICK, *THIRD)
    assert not masked.traffic


def test_a_check_finds_the_sites_ready(grid, capfd):
    assert preflight(grid.parse(*QUICK, *THIRD), Rounds(grid, 1, True, hears_all=True), None) == 0
    assert "north: ready" in capfd.readouterr().out


def test_a_private_one_resumes_and_no_site_pays_more_than_its_budget(grid, monkeypatch):
    monkeypatch.setattr(_noise, "with_noise", lambda sums, scale: sums)
    for site in grid.files:
        grid.start_site(site, "--epsilon", 20)
    grid.tamper = lambda site, question, answer: None if question.round > 22 else answer
    with pytest.raises(wmlr.Error, match=r"no answer.*--resume"):
        grid.fit(*PRIVATE)
    grid.mend()
    model = grid.fit(*PRIVATE, "--resume")
    assert min(each.round for _, each, _ in grid.traffic if each.round > 1) > 22
    for site in grid.files:
        ledger = (grid.folder / site / "budget.jsonl").read_text().splitlines()
        spent = sum(json.loads(line)["rho"] for line in ledger)
        assert spent == pytest.approx(model["privacy"]["rho"])


def test_it_outlives_a_killed_process(tmp_path):
    names = ["east", "north", "west"]
    files = simulate_sites(tmp_path, names, "-n", "900", "-d", "2", "-k", "2")
    with LoopbackStudy(tmp_path) as study:
        for name in names:
            study.register(name)
        sites = [
            study.start_site(name, files[name], "--columns", "y", "x1", "x2") for name in names
        ]
        flags = ["--formula", "y ~ .", "-k", "2", "--participation", "0.34"]
        fit = study.start_fit(*flags, "-o", str(tmp_path / "model.json"))
        log = tmp_path / "east" / "sent.jsonl"
        while fit.poll() is None and not (log.exists() and log.read_text().count("\n") > 2):
            time.sleep(0.002)
        sites[0].kill()
        assert fit.wait(200) == 0
    model = json.loads((tmp_path / "model.json").read_text())
    assert_near(model, local_fit(tmp_path, [files["north"], files["west"]], *flags[:4]))
