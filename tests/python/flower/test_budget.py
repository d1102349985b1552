"""Sites that enforce a budget of privacy, whatever they are asked."""

import json
from dataclasses import replace

import numpy as np
import pytest
from fake_grid import QUICK, make_rows, write_rows

import wmlr
from wmlr import _core, _noise
from wmlr.flower._log_report import print_log
from wmlr.flower._preflight import preflight
from wmlr.flower._rounds import Rounds

MODEL = ["--formula", "y ~ x1", "-k", "1", "--bounds", "y", -20, 20, "--bounds", "x1", -5, 5]
PRIVATE = [*MODEL, "--epsilon", 20]


def with_budget(grid, epsilon=20, *flags):
    for site in grid.files:
        grid.start_site(site, "--epsilon", epsilon, *flags)


def ledger(grid, site="north"):
    lines = (grid.folder / site / "budget.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def asked_of_north(grid, number):
    return next(each for site, each, _ in grid.traffic if (site, each.round) == ("north", number))


def with_request(question, change):
    fields = json.loads(question.schema)
    request = json.loads(fields["request"])
    change(request)
    return replace(question, schema=json.dumps(fields | {"request": json.dumps(request)}))


@pytest.mark.parametrize("masks", [False, True])
def test_each_site_adds_all_the_noise_or_under_masks_its_share(grid, monkeypatch, masks):
    if masks:
        grid.pin_roster()
    with_budget(grid)
    scales = []
    monkeypatch.setattr(_noise, "with_noise", lambda sums, scale: scales.append(scale) or sums)
    model = grid.fit(*PRIVATE)
    variances = np.square(scales).reshape(-1, 3)
    hiding = variances.sum(1) if masks else variances[:, 0]
    assert (2.0**40 / (2 * hiding)).sum() == pytest.approx(model["privacy"]["rho"])
    assert sum(entry["rho"] for entry in ledger(grid)) == pytest.approx(model["privacy"]["rho"])
    assert (model["rows"], model["sites"]) == (450, 3)
    assert not any(answer.description or answer.withheld for *_, answer in grid.traffic)
    if masks:  # The totals are then those of the pooled rows, to the last bit.
        options = {"epsilon": 20, "bounds": {"y": (-20, 20), "x1": (-5, 5)}}
        pooled = wmlr.fit("y ~ x1", list(grid.files.values()), 1, **options)
        assert model["components"] == pooled.to_dict()["components"]


def test_the_budget_outlasts_a_restart_and_a_resumed_fit_pays_once(masked, capfd):
    with_budget(masked)
    masked.replace("north", 6, lambda answer: None)
    with pytest.raises(wmlr.Error, match=r"round 6: no answer.*--resume"):
        masked.fit(*PRIVATE, "--deadline", 0.05)
    another_fit = replace(asked_of_north(masked, 1), fit="another")
    masked.mend()
    with_budget(masked)
    assert "does not cover" in masked.ask("north", another_fit).refusal
    model = masked.fit(*PRIVATE, "--resume")
    assert sum(entry["rho"] for entry in ledger(masked)) == pytest.approx(model["privacy"]["rho"])
    with_budget(masked)
    with pytest.raises(wmlr.InputError, match="round 1: its budget of privacy does not cover"):
        masked.fit(*MODEL, "--epsilon", 0.1)
    print_log(masked.folder / "north")
    assert "In all, epsilon 20 of 20 is spent" in capfd.readouterr().out


def test_an_analyst_who_skips_round_1_or_repeats_a_question_gets_no_more(grid):
    with_budget(grid, 21)
    grid.fit(*PRIVATE)
    question, spent = asked_of_north(grid, 2), ledger(grid)
    with_budget(grid, 21)
    assert np.frombuffer(grid.ask("north", question).sums).tolist() == spent[0]["sums"]
    assert ledger(grid) == spent
    answers = [grid.ask("north", replace(question, fit=str(fit))) for fit in range(8)]
    assert answers[0].sums and "does not cover" in answers[-1].refusal
    assert _core.epsilon_of(sum(entry["rho"] for entry in ledger(grid)), 1e-9) <= 21


@pytest.mark.parametrize(
    "change",
    [
        lambda request: request["queries"][0].update(rho=0),
        lambda request: request["queries"][0].update(rho=-1),
        lambda request: request["queries"][0].update(rho=1e300),
        lambda request: request["queries"][0].update(sum=9),
        lambda request: request["queries"][0].update(sum=3),
        lambda request: request["frame"].update(turn=[1]),
        lambda request: request.pop("frame"),
    ],
)
def test_an_unsound_request_is_refused_and_costs_nothing(grid, change):
    with_budget(grid)
    grid.replace("north", 2, lambda answer: None)
    with pytest.raises(wmlr.Error):
        grid.fit(*PRIVATE, "--deadline", 0.01)
    assert "malformed" in grid.ask("north", with_request(asked_of_north(grid, 2), change)).refusal
    assert len(ledger(grid)) == 1


def test_a_site_answers_only_its_own_kind_of_fit_for_its_own_people(grid):
    with_budget(grid)
    grid.start_site("north")
    assert "has set no budget" in grid.refusal(*PRIVATE)
    grid.start_site("north", "--epsilon", 20, "--person", "subject")
    assert "that must be the model's --group" in grid.refusal(*PRIVATE)
    grid.sites = ["north"]
    assert "only private fits" in grid.refusal(*QUICK)
    grouped = [*PRIVATE, "--group", "subject", "--local-groups"]
    grid.start_site("north", "--epsilon", 20)
    assert "takes each row for a person" in grid.refusal(*grouped)
    for formula in "y ~ .", "y ~ name":
        flags = [*PRIVATE[2:], "--formula", formula, "--bounds", "name", 0, 1]
        assert "'name' is not among those that it offers" in grid.refusal(*flags)
    grid.start_site("north", "--epsilon", 20, "--approve", "y ~ x2")
    assert "has not approved" in grid.refusal(*PRIVATE)
    assert ledger(grid) == []
    write_rows(grid.files["north"], make_rows("north", 1000))
    grid.start_site("north", "--epsilon", 20, "--person", "subject")
    assert grid.fit(*grouped)["observations"] == pytest.approx(200, abs=30)


def test_no_rows_cause_a_refusal_and_a_check_spends_nothing(grid, capfd):
    write_rows(grid.files["north"], [row | {"y": "oops"} for row in make_rows("north", 1)])
    with_budget(grid)
    assert preflight(grid.parse(*PRIVATE), Rounds(grid, 1, True, hears_all=True), None) == 0
    assert "north: ready" in capfd.readouterr().out and ledger(grid) == []
    assert grid.fit(*PRIVATE)["rows"] == pytest.approx(350, abs=30)


def test_a_damaged_ledger_stops_the_site(grid):
    with_budget(grid)
    (grid.folder / "north/budget.jsonl").write_text('{"rho": -1}\n')
    with pytest.raises(wmlr.InputError, match="line 1: the ledger is damaged"):
        with_budget(grid)
