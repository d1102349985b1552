import dataclasses
import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from fake_grid import write_rows
from pooled_study import OFFERED, SIZES, PooledStudy, draw_rows

import wmlr
import wmlr.flower
from wmlr.flower import _command
from wmlr.flower._loopback import WMLR, LoopbackStudy

PLANES = "y ~ x1 + x2"


@pytest.fixture(params=[False, True], ids=["plain", "masked"])
def study(request, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    return PooledStudy(tmp_path, request.param)


def test_a_right_model_passes_with_no_distance_or_picture(study, capfd):
    study.fit_here(PLANES, 2)
    pooled = study.check(capfd, "--report", study.folder / "page.html")
    local = study.check_here(capfd)
    assert min(pooled["p_value"], local["p_value"]) > 0.05
    assert (pooled["rows"], pooled["fitting_data"], pooled["df"]) == (900, True, local["df"])
    assert (pooled["distance"], pooled["moves"], pooled["warnings"]) == (None, [], [])
    page = (study.folder / "page.html").read_text()
    assert "No misfit was found" in page
    assert "<svg" not in page


@pytest.mark.parametrize(
    ("extra", "kind", "term"),
    [
        (lambda row: 0.4 * row["x1"] ** 2, "bend", "x1"),
        (lambda row: 0.4 * row["x1"] * row["x2"], "interaction", "x1:x2"),
    ],
    ids=["bend", "interaction"],
)
def test_it_finds_the_fault_that_was_planted(study, capfd, extra, kind, term):
    study.change_rows(lambda row: {"y": row["y"] + extra(row)})
    study.fit_here(PLANES, 2)
    for check in study.check(capfd), study.check_here(capfd):
        assert check["p_value"] < 1e-4
        assert (check["findings"][0]["kind"], check["findings"][0]["term"]) == (kind, term)


def test_groups_and_their_weights(tmp_path, capfd):
    study = PooledStudy(tmp_path, True, per_subject=3)
    study.change_rows(lambda row: {"grade": 1 + len(row["subject"]) % 2})
    study.fit_here(PLANES, 2, "--group", "subject", "--local-groups", "--sampling-weights", "grade")
    assert study.check(capfd)["p_value"] > 0.01
    study.change_rows(lambda row: {"y": row["y"] + 0.3 * row["x2"]})
    drifted = study.check(capfd)
    assert not drifted["fitting_data"]
    assert (drifted["findings"][0]["kind"], drifted["findings"][0]["term"]) == ("line", "x2")


def test_no_sum_multiplies_a_level_by_another_term(study, capfd):
    study.fit_here("y ~ x1 + x2 + sex", 2)
    pooled = study.check(capfd)
    assert pooled["df"] == study.check_here(capfd)["df"] - 4  # Two products in each class.
    (warning,) = pooled["warnings"]
    assert "leaves out the interactions 'x1:sex', 'x2:sex', whose" in warning


def test_the_one_person_whose_class_is_in_doubt_adds_to_no_sum_alone(study, capfd):
    study.change_rows(lambda row: {"age": 40 * row["class"] + row["x1"] + row["grade"] - 2})
    study.fit_here(PLANES, 2, "--class-formula", "~ age")
    model = json.loads(study.model.read_text())
    model["components"][1]["class_coefficients"] = [-60, 1]
    study.model.write_text(json.dumps(model))
    study.rows["north"][7]["age"] = 60.25
    study.save()
    offset = 60.25 - np.mean([row["age"] for rows in study.rows.values() for row in rows])

    def shows_their_age():
        """As the ratio of their surprise times their age to their surprise."""
        study.check(capfd)
        large = [sums[np.abs(sums) > 1e-3] for sums in study.totals()]
        return any(np.isclose(sums[1:] / sums[:-1], offset, rtol=1e-4).any() for sums in large)

    assert not shows_their_age()
    if not study.roster:
        study.start_site("north", "--min-effective-rows", 0)
        assert shows_their_age()


def test_the_one_person_beyond_a_cut_is_not_the_difference_of_two_sums(study, capfd):
    study.change_rows(lambda row: {"x1": float(np.tanh(row["x1"]))})
    study.rows["north"][7]["x1"] = 2.5
    study.change_rows(lambda row: {"y": row["x1"] + row["x2"]})
    study.fit_here("y ~ x1", 1)
    study.check(capfd)
    x1 = np.array([row["x1"] for rows in study.rows.values() for row in rows])
    width = 13  # Four scores, of which the second is s x, and features, of which one is s u².
    replies = study.totals()[-1 if study.roster else -3 :]
    covariance = np.zeros((width, width))
    covariance[np.tril_indices(width)] = sum(sums[-width * (width + 1) // 2 :] for sums in replies)
    difference = covariance[1, 1] / x1.var() - covariance[10, 0]
    assert difference > 5 * ((2.5 - x1.mean()) ** 2 / x1.var() - 2.5**2)  # That person's part.


def test_an_outlier_stops_the_check_with_the_reason(study, capfd):
    study.fit_here(PLANES, 2)
    study.rows["north"][7]["y"] = 30
    study.save()
    who = "over all the sites" if study.roster else "site north"
    with pytest.raises(wmlr.InputError, match=f"withheld.*{who}: one person makes up most"):
        study.check(capfd)
    assert "north.csv, line 9: one person" in capfd.readouterr().err


def test_a_site_refuses_the_sums_of_a_local_check(study, capfd):
    study.fit_here("y ~ x1", 1)
    study.check(capfd)
    site, question, _ = study.traffic[-1]
    request = np.frombuffer(question.request).copy()
    # It is guarded. Then come the kind of weights, a scale, the line, a square's two terms and a
    # count of parts.
    assert request[-7] == 1
    request[-7] = 0
    changed = dataclasses.replace(question, request=request.tobytes())
    assert "does not answer" in study.ask(site, changed).refusal


def test_a_fit_is_checked_and_outlives_a_check_that_fails(study, capfd):
    study.start_site("east", "--approve", f"{PLANES} --start-classes sex")
    flags = ["--formula", PLANES, "--start-classes", "sex", "--starts", "1", "--check"]
    checked = study.fit(*flags)
    assert "to which the model was fitted" in capfd.readouterr().out

    def refuse_the_check(site, question, answer):
        is_check = "start_classes" not in question.specification
        return dataclasses.replace(answer, refusal="no") if is_check else answer

    study.tamper = refuse_the_check
    study.model.unlink()
    assert study.fit(*flags)["components"] == checked["components"]
    assert "chi-square" not in capfd.readouterr().out
    assert not study.checkpoint.exists()


SEVERAL = "y ~ x1 + x2 + ward", 2, "--formula", "age ~ x1", "--starts", 4


def test_several_responses_get_the_verdict_of_the_pooled_rows(study, capfd):
    study.change_rows(lambda row: {"age": "NA" if row["x1"] * 1e6 % 1 < 0.4 else row["age"]})
    study.fit_here(*SEVERAL)
    pooled, local = study.check(capfd), study.check_here(capfd)
    assert min(pooled["p_value"], local["p_value"]) > 0.05
    assert (pooled["rows"], pooled["fitting_data"], pooled["distance"]) == (900, True, None)
    assert "leaves out the interactions 'x1:ward" in pooled["warnings"][0]


def noise_of(row):
    x1, x2 = row["x1"], row["x2"]
    return row["y"] - (-2 - 2 * x1 + 2 * x2 if row["class"] == 2 else 2 + 3 * x1 - x2)


@pytest.mark.parametrize(
    ("extra", "kind", "term"),
    [
        (lambda row: 3 * row["x1"] ** 2, "bend", "x1"),
        (lambda row: 4 * noise_of(row), "linked-responses", "y and age"),
    ],
    ids=["bend", "link"],
)
def test_it_finds_the_fault_among_several_responses(study, capfd, extra, kind, term):
    study.change_rows(lambda row: {"age": row["age"] + extra(row)})
    study.fit_here(*SEVERAL)
    pooled, local = study.check(capfd), study.check_here(capfd)
    for check in pooled, local:
        assert check["p_value"] < 1e-4
        assert (check["findings"][0]["kind"], check["findings"][0]["term"]) == (kind, term)
    assert pooled["statistic"] == pytest.approx(local["statistic"], rel=0.2)


def test_visits_and_a_censored_time_of_the_group(tmp_path, capfd):
    study = PooledStudy(tmp_path, True, per_subject=3)
    rng, times = np.random.default_rng(4), {}

    def follow(row):
        time = times.setdefault(row["subject"], rng.weibull(1.5) * row["class"])
        return {"visit": min(time, 2), "grade": int(time < 2)}

    study.change_rows(follow)
    survival = "--formula", "Surv(visit, grade) ~ 1", "--family", "normal", "--family", "weibull"
    study.fit_here(PLANES, 2, *survival, "--group", "subject", "--local-groups", "--starts", 4)
    assert study.check(capfd)["p_value"] > 0.05
    study.change_rows(lambda row: {"y": row["y"] + 0.3 * np.log(row["visit"] / row["class"])})
    study.fit_here(PLANES, 2, *survival, "--group", "subject", "--local-groups", "--starts", 4)
    assert study.check(capfd)["findings"][0]["kind"] == "linked-responses"


def test_the_words_choose_between_a_rehearsal_and_a_test(capfd):
    with pytest.raises(wmlr.InputError, match="give a MODEL to test its fit, or --formula"):
        _command._check(["study"])
    with pytest.raises(wmlr.InputError, match=r"absent\.json"):
        _command._check(["study", "absent.json"])
    with pytest.raises(wmlr.InputError, match=r"absent\.json"):
        _command._check(["study", "absent.json", "--threads", "1"])
    assert _command._check(["--formula=y ~ x", "--help"]) == 0
    assert "--starts" in capfd.readouterr().out


def test_the_help_offers_no_bootstrap(capfd):
    assert _command._fit(["--help"]) == 0
    offered = capfd.readouterr().out
    assert "--check" in offered
    assert "bootstrap" not in offered


def test_the_commands_ask_sites_that_run_as_processes(tmp_path):
    def run(*words):
        command = [*WMLR, "flower", words[0], study.study.folder, *words[1:], "--deadline", "120"]
        direct = os.environ | {"no_proxy": "127.0.0.1"}
        return subprocess.run(command, stdout=subprocess.PIPE, env=direct, check=True).stdout

    model = tmp_path / "model.json"
    with LoopbackStudy(tmp_path) as study:
        for site in SIZES:
            study.register(site)
        study.study.write_roster({}, min_people=5)
        for site, count in SIZES.items():
            data = write_rows(tmp_path / f"{site}.csv", draw_rows(site, count), OFFERED)
            study.start_site(site, data, "--columns", *OFFERED, "--threads", "1")
        fitted = run("fit", "--formula", "y ~ scale(x1) + x2", "-k", "1", "--check", "-o", model)
        checked = run("check", model)
        assert b"not chance" in checked
        assert fitted.endswith(checked)
        assert b"sex,f,share," in run("profile", model, "--column", "sex", "--format", "csv")

        pooled = pd.concat(pd.read_csv(tmp_path / f"{site}.csv") for site in SIZES)
        two = wmlr.fit(PLANES, pooled, 2, starts=4)
        two.save(model)
        odds = wmlr.flower.covariates(two, study.study.folder, "age", deadline=120)
        assert run("covariates", model, "--column", "age").decode() == repr(odds)
