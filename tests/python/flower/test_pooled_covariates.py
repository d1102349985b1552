import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from pooled_study import PooledStudy
from scipy import optimize, special, stats

import wmlr

PLANES = "y ~ x1 + x2"


def blurred(study, *flags):
    """With so much noise that many people's class is in doubt."""
    rng = np.random.default_rng(1)
    study.change_rows(lambda row: {"y": row["y"] + 2.5 * rng.normal()})
    study.fit_here(PLANES, 2, "--starts", 4, *flags)
    return study


@pytest.fixture(autouse=True)
def without_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


@pytest.fixture(params=[False, True], ids=["plain", "masked"])
def study(request, tmp_path):
    return blurred(PooledStudy(tmp_path, request.param))


def bch_of_the_rows(study, terms, weights=1):
    """The log odds, and their errors by the infinitesimal jackknife and the delta method.

    A row without terms counts only in the rates of misclassification.
    """
    model, rows = wmlr.load(study.model), study.frame()
    lines = np.c_[np.ones(len(rows)), rows.x1, rows.x2]
    c = np.c_[np.ones(len(rows)), terms].astype(float)
    complete = np.isfinite(c).all(1)
    c[~complete] = 0
    weights = np.ones(len(rows)) * weights

    def scores(odds, estimates, of_rows):
        classes = estimates.reshape(model.k, -1)
        p = classes[:, 4] * stats.norm.pdf(
            rows.y.to_numpy()[:, None], lines @ classes[:, :3].T, classes[:, 3]
        )
        p /= p.sum(1)[:, None]
        overlap = p.T @ (of_rows[:, None] * p)
        bch = p @ np.linalg.inv(overlap / overlap.sum(1)[:, None])
        chances = special.softmax(np.c_[0 * of_rows, c @ odds.reshape(model.k - 1, -1).T], 1)
        return ((bch - chances)[:, 1:].T @ (of_rows[:, None] * c)).ravel()

    estimates = model.coefficient_frame().estimate.to_numpy()
    start = np.zeros((model.k - 1) * c.shape[1])
    odds = optimize.root(scores, start, (estimates, weights), tol=1e-12).x
    slopes = optimize.approx_fprime
    inverse = np.linalg.inv(slopes(odds, scores, 1e-8, estimates, weights))
    by_row = inverse @ slopes(weights, lambda w: scores(odds, estimates, w), 1e-6) * weights
    drift = inverse @ slopes(estimates, lambda t: scores(odds, t, weights), 1e-7)
    first_step = model.table("covariance").to_frame().iloc[:, 1:].to_numpy()
    return odds, np.sqrt(np.diag(by_row @ by_row.T + drift @ first_step @ drift.T))


def test_sums_give_the_odds_of_the_pooled_rows_and_about_their_errors(study):
    study.change_rows(lambda row: {"age": "NA" if row["x1"] * 1e6 % 1 < 0.2 else row["age"]})
    rows = study.frame()
    found = study.covariates("age", "sex", "ward")
    terms = np.c_[rows.age, rows.sex == "m", rows.ward == "ward-b", rows.ward == "ward-c"]
    odds, errors = bch_of_the_rows(study, terms)
    np.testing.assert_allclose(found.estimate, odds, rtol=1e-6)
    np.testing.assert_allclose(found.std_error, errors, rtol=0.1)

    by_ml = wmlr.load(study.model).covariates(rows, ["age", "sex", "ward"]).to_frame()
    assert list(found.term) == list(by_ml.term)
    assert (abs(found.estimate - by_ml.estimate) < by_ml.std_error / 2).all()


def test_three_classes_of_a_survey(tmp_path):
    study = PooledStudy(tmp_path, True)
    rng = np.random.default_rng(3)

    def redraw(row):
        level = rng.integers(3)
        y = 3.5 * level + row["x1"] + rng.normal()
        return {"y": y, "age": rng.normal(0.6 * level), "visit": rng.choice([0.5, 1.5, 4])}

    study.change_rows(redraw)
    study.fit_here(PLANES, 3, "--starts", 4, "--sampling-weights", "visit")
    rows = study.frame()
    found = study.covariates("age", "factor(grade)")
    terms = np.c_[rows.age, pd.get_dummies(rows.grade, drop_first=True)]
    odds, errors = bch_of_the_rows(study, terms, rows.visit.to_numpy())
    # Few people are in doubt between the outer classes, and the sites hide that.
    np.testing.assert_allclose(found.estimate, odds, atol=1e-4)
    # The rows' own errors rest on the few with large weights, and scatter about those of the sums.
    np.testing.assert_allclose(found.std_error, errors, rtol=0.15)


def test_a_site_may_lack_a_column_and_a_number_may_have_levels_at_one_site_only(study):
    def change(row):
        site = row["subject"].partition("-")[0]
        return {"age": {"east": "NA", "north": 45 + row["grade"]}.get(site, row["age"])}

    study.change_rows(change)
    rows = study.frame()
    odds, errors = bch_of_the_rows(study, np.c_[rows.age, rows.sex == "m"])
    found = study.covariates("age", "sex")
    np.testing.assert_allclose(found.estimate, odds, rtol=1e-6)
    np.testing.assert_allclose(found.std_error, errors, rtol=0.1)


def test_a_group_counts_once(tmp_path):
    study = PooledStudy(tmp_path, True, per_subject=3)
    ages = {}
    study.change_rows(lambda row: {"age": ages.setdefault(row["subject"], row["age"])})
    blurred(study, "--group", "subject", "--local-groups")
    found = study.covariates("age")
    by_ml = wmlr.load(study.model).covariates(study.frame(), "age").to_frame()
    assert (abs(found.estimate - by_ml.estimate) < by_ml.std_error / 2).all()
    np.testing.assert_allclose(found.std_error, by_ml.std_error, rtol=0.15)


def last_round(study):
    return sum(study.totals()[-1 if study.roster else -3 :])


@pytest.mark.parametrize("age", [400, 1e5])
def test_no_sum_is_mostly_that_of_one_very_old_person(study, age):
    study.rows["north"][7]["age"] = age
    study.save()
    with pytest.raises(wmlr.InputError, match="one person makes up most"):
        study.covariates("age")
    seen = study.totals() if study.roster else study.totals()[1::3]  # The totals, or north's sums.
    # The first are not yet about the mean, and hold no squares.
    assert np.isnan(seen[-1]).any()
    assert not any((np.abs(sums) > age**2 / 10).any() for sums in seen[1:])


def test_no_odds_leave_if_two_columns_differ_by_one_person(study):
    study.change_rows(lambda row: {"visit": row["age"] + (row["subject"] == "north-7")})
    with pytest.raises(wmlr.InputError, match=r"withheld sums that the odds need.*all but alone"):
        study.covariates("age", "visit")
    assert np.isnan(last_round(study)).all()


def test_odds_so_steep_that_they_single_out_the_oldest_get_no_answer(tmp_path):
    study = blurred(PooledStudy(tmp_path, False))
    study.covariates("age")
    question = next(asked for site, asked, _ in reversed(study.traffic) if site == "north")
    packed = json.loads(question.schema)
    opening, brace, rest = packed["request"].partition("{")
    request = json.loads(brace + rest)
    origin = json.loads(request["columns"])[0]["origin"]
    second, oldest = sorted(row["age"] for row in study.rows["north"])[-2:]

    def ask(log_odds):
        packed["request"] = opening + json.dumps(request | {"log_odds": log_odds})
        return study.ask("north", dataclasses.replace(question, schema=json.dumps(packed)))

    slope = 40 / (oldest - second)
    steep = [0, 0, -slope * ((oldest + second) / 2 - origin), slope]
    assert np.isnan(np.frombuffer(ask(steep).sums)).all()
    assert "malformed" in ask(steep[1:]).refusal
    study.start_site("north", "--min-effective-rows", 0, "--min-level-rows", 0)
    assert np.frombuffer(ask(steep).sums)[-2] + origin == pytest.approx(oldest)


def test_what_cannot_be_answered_is_refused(study):
    study.change_rows(lambda row: {"visit": 12 * row["age"], "grade": 7})
    model = wmlr.load(study.model)
    sure = iter(model.predict(study.frame()).probabilities[:, 1] > 0.5)
    study.change_rows(lambda row: {"sex": "fm"[int(next(sure))]})
    for columns, error, message in [
        (["y"], wmlr.InputError, "'y' is the response"),
        (["grade"], wmlr.InputError, "'grade' (has only one value|cannot be profiled)"),
        (["age", "visit"], wmlr.InputError, "'visit' is a combination"),
        (["sex"], wmlr.FitError, "a class has nobody in the level 'f' of 'sex'"),
    ]:
        with pytest.raises(error, match=message):
            study.covariates(*columns)


def test_covariates_need_the_consent_of_a_profile(study):
    study.start_site("north", "--approve", f"{PLANES} --column sex --column x1")
    assert list(study.covariates("sex", "x1").term) == ["(Intercept)", "sex[m]", "x1"]
    with pytest.raises(wmlr.InputError, match="has not approved this model's profile"):
        study.covariates("age")
